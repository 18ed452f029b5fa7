// One benchmark's history, and the table that picks it.

// Draws a dashed line before the first run of each new level, with its cause if one is known.
function changeMarks(changes) {
  const afterDraw = ({ ctx, chartArea, scales }) => {
    let free = 0;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("warn");
    ctx.font = "12px system-ui, sans-serif";
    ctx.setLineDash([4, 4]);
    for (const [place, cause] of changes) {
      const x = (scales.x.getPixelForValue(place - 1) + scales.x.getPixelForValue(place)) / 2;
      ctx.beginPath();
      ctx.moveTo(x, chartArea.top);
      ctx.lineTo(x, chartArea.bottom);
      ctx.stroke();
      const text = cause === "unknown" ? "shift" : cause;
      if (x - ctx.measureText(text).width - 5 < free) continue;
      ctx.fillText(text, x - ctx.measureText(text).width - 5, chartArea.top + 13);
      free = x;
    }
    ctx.restore();
  };
  return { id: "changes", afterDraw };
}

function drawHistory(id, series, onPick) {
  const { runs, layer } = series;
  const line = (each) => ({
    label: each.purpose, data: each.times, spanGaps: true, borderWidth: each === series ? 2 : 1,
    pointRadius: runs.length > 60 ? 0 : 2.5, pointHoverRadius: 4,
    borderColor: colour(each.purpose), backgroundColor: colour(each.purpose),
  });
  const title = ([{ dataIndex }]) => {
    const [label, date, commit, state] = runs[dataIndex];
    return [label, [formatDate(date), commit, state !== "finished" && state].filter(Boolean).join(" · ")];
  };
  showChart(id, {
    type: "line",
    data: { labels: runs.map(([label]) => label.slice(0, 20)), datasets: [layer.series.tuned, layer.series.default].filter(Boolean).map(line) },
    plugins: [changeMarks(series.changes)],
    options: {
      onClick: (event, [point]) => point && onPick && setTimeout(onPick, 0, point.index),
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { offset: runs.length < 10, ticks: { maxRotation: 0, maxTicksLimit: Math.min(9, Math.floor(innerWidth / 150)) }, grid: { display: false } },
        y: { beginAtZero: !series.isNetwork, suggestedMin: 0.85 * layer.time, grace: "8%", ticks: { maxTicksLimit: 6, callback: (time) => (time ? formatTime(time) : 0) } },
      },
      plugins: { tooltip: { callbacks: { title, label: (item) => `${item.dataset.label}: ${formatTime(item.raw)}` } } },
    },
  });
}

function showSeries(series) {
  const { finding } = series;
  byId("history-title").replaceChildren(make("code", {}, series.problem.key), ` · ${series.device.title} · ${series.purpose} `, pill(verdictOf(series), toneOf(series)));
  byId("history-story").textContent = storyOf(finding);
  byId("history-command").replaceChildren(finding.command ? commandBox(finding.command) : "");
  drawHistory("history-chart", series);
}

function pickSeries(series) {
  if (series.isNetwork) return pickNetwork(series.layer.series.tuned ?? series);
  showSeries(series);
  pickDevice(series.device, series.layer);
  byId("history").scrollIntoView();
}

function showHistory() {
  const all = [...judged, ...idle].filter((series) => !series.isNetwork);
  if (data.left_out > 0) byId("left-out").textContent = `${counted(data.left_out, "benchmark")} didn't fit in the page. A report with --unit has them.`;
  byId("history").hidden = all.length === 0;
  if (all.length === 0) return;
  const interval = ({ finding }) => (finding.ratio ? `${formatChange(finding.ratio_low)} to ${formatChange(finding.ratio_high)}` : "–");
  showTable(byId("benchmarks"), [
    { title: "Verdict", text: verdictOf, key: gravity, node: (series) => pill(verdictOf(series), toneOf(series)) },
    { title: "Device", text: (series) => series.device.title },
    { title: "Problem", text: (series) => series.problem.key, className: "code" },
    { title: "Config", text: (series) => series.purpose },
    numberColumn("Time", ({ finding }) => finding.new_seconds && finding.new_seconds * 1e6, formatTime),
    numberColumn("Change", ({ finding }) => finding.ratio, formatChange),
    { title: "Interval", text: interval, key: ({ finding }) => finding.ratio_low, className: "number quiet" },
    numberColumn("Detects", ({ finding }) => finding.detectable, (least) => (least ? `${(least * 100).toFixed(0)}%` : "–")),
    { title: "Cause", text: ({ finding }) => finding.cause ?? "" },
  ], all, pickSeries);
  showSeries(all[0]);
}
