// The latest times of the layers: against their defaults, each other, and the device's ceilings.
const gainOf = (layer) => (layer.defaultTime ? layer.defaultTime / layer.time : null);
const formatGain = (gain) => (gain ? `${gain.toFixed(2)}×` : "–");
const formatRate = ({ problem, time }) => `${figure((problem.flops || problem.bytes) / time / 1e3)} ${problem.flops ? "GFLOP/s" : "GB/s"}`;

function pickLayer(layer) {
  pickDevice(layer.device, layer);
  byId("trials").scrollIntoView();
}

function showGains(device) {
  const layers = timedLayers(device).filter(gainOf).sort((a, b) => b.defaultTime - a.defaultTime);
  const longest = layers.slice(0, 10);
  const mean = Math.exp(layers.reduce((sum, layer) => sum + Math.log(gainOf(layer)), 0) / layers.length);
  byId("gains-story").textContent = layers.length === 0 ? "Nothing has been timed on this device."
    : `Tuned is ${formatGain(mean)} as fast as the default, in geometric mean over ${counted(layers.length, "layer")}.` +
      (layers.length > longest.length ? ` The chart has the ${longest.length} that take longest.` : "");
  byId("gains-chart").parentNode.style.height = `${70 + 32 * longest.length}px`;
  const bars = (label, times) => ({ label, data: times, backgroundColor: colour(label), borderRadius: 2 });
  showChart("gains-chart", {
    type: "bar",
    data: {
      labels: longest.map(({ problem }) => problem.key.match(/\S.{0,55}(?=\s|$)|\S+/g).slice(0, 2)),
      datasets: [bars("default", longest.map((layer) => layer.defaultTime)), bars("tuned", longest.map((layer) => layer.time))],
    },
    options: {
      indexAxis: "y",
      onClick: (event, [bar]) => bar && setTimeout(pickLayer, 0, longest[bar.index]),
      scales: { x: { ticks: { maxTicksLimit: 7, callback: (time) => (time ? formatTime(time) : 0) } }, y: { grid: { display: false } } },
      plugins: { tooltip: { callbacks: { label: (item) => `${item.dataset.label}: ${formatTime(item.raw)}` } } },
    },
  });
  showTable(byId("gains-table"), [
    { title: "Problem", text: (layer) => layer.problem.key, className: "code" },
    numberColumn("Default", (layer) => layer.defaultTime, formatTime),
    numberColumn("Tuned", (layer) => layer.time, formatTime),
    numberColumn("Gain", gainOf, formatGain),
    { title: "Speed", text: formatRate, key: ({ problem, time }) => (problem.flops || problem.bytes) / time, className: "number" },
    { title: "Config", text: (layer) => layer.config, className: "code quiet" },
  ], layers, pickLayer);
}

function showSides() {
  const rows = new Map();
  const columns = [];
  for (const device of data.devices) {
    const layers = timedLayers(device);
    const layouts = [...new Set(layers.map((layer) => layer.problem.layout))].filter(Boolean).sort();
    for (const layout of layouts.length || !layers.length ? layouts : [""]) {
      const place = columns.length;
      for (const { problem, time } of layers.filter((layer) => [layout, ""].includes(layer.problem.layout))) {
        if (!rows.has(problem.layer)) rows.set(problem.layer, { name: problem.layer, times: [] });
        rows.get(problem.layer).times[place] = time;
      }
      const node = ({ times }) => make("span", { className: times[place] === Math.min(...times.filter(Boolean)) ? "best" : "" }, formatTime(times[place]));
      columns.push({ ...numberColumn(`${device.owner}\n${device.kind} ${layout}`, ({ times }) => times[place], formatTime), node });
    }
  }
  showTable(byId("sides-table"), [{ title: "Layer", text: (row) => row.name, className: "code" }, ...columns],
    [...rows.values()].sort((a, b) => b.times.filter(Boolean).length - a.times.filter(Boolean).length));
}

function showRoofline(device) {
  const layers = timedLayers(device).filter((layer) => layer.flops > 0);
  const dots = (label, timeOf, flopsOf) => ({
    label, backgroundColor: colour(label), borderWidth: 0, pointRadius: label === "tuned" ? 4.5 : 3, pointHoverRadius: 7,
    data: layers.filter(timeOf).map((layer) => ({ x: flopsOf(layer) / layer.problem.bytes, y: flopsOf(layer) / timeOf(layer) / 1e3, layer })),
  });
  const datasets = [
    dots("tuned", (layer) => layer.time, (layer) => layer.flops),
    dots("default", (layer) => layer.defaultTime, (layer) => layer.defaultFlops || layer.flops),
  ];
  const { compute, cache, memory } = device.ceilings;
  const hasRoof = compute && memory;
  const hasCache = cache > memory; // On a GPU, a copy that small is mostly its launch.
  const ranges = { x: {}, y: { suggestedMax: 1.4 * Math.max(compute / 1e3 || 0, ...datasets[0].data.map(({ y }) => y)) } };
  if (hasRoof) {
    const roofs = hasCache ? [["roof in cache", cache, []], ["roof from memory", memory, [6, 4]]] : [["roof", memory, []]];
    const marks = [...roofs.map(([, rate]) => compute / rate), ...datasets.flatMap((set) => set.data.map(({ x }) => x))];
    ranges.x = { min: Math.min(...marks) / 2, max: Math.max(...marks) * 2 };
    datasets.push(...roofs.map(([label, rate, borderDash]) => ({
      label, borderDash, showLine: true, pointRadius: 0, pointHitRadius: 0, borderWidth: 2, borderColor: colour("text"), backgroundColor: colour("text"),
      data: [ranges.x.min, compute / rate, ranges.x.max].map((x) => ({ x, y: Math.min(compute, rate * x) / 1e3 })),
    })));
  }
  byId("roofline-story").textContent = !hasRoof ? "The roof appears once a nightly run has calibrated this device."
    : `The calibrations reached ${figure(compute / 1e3)} GFLOP/s, and copied ${hasCache ? `${figure(cache / 1e3)} GB/s in cache and ` : ""}${figure(memory / 1e3)} GB/s in memory. ` +
      "Operations are those that each config needs: Winograd's own, and none over padding.";
  const axis = (text, range) => ({
    ...range, type: "logarithmic", title: { display: true, text },
    afterBuildTicks: (scale) => { scale.ticks = scale.ticks.filter(({ value }) => /^[125]e/.test(value.toExponential())); },
    ticks: { callback: (value) => value.toLocaleString("en", { maximumSignificantDigits: 1 }) },
  });
  showChart("roofline-chart", {
    type: "scatter",
    data: { datasets },
    options: {
      onClick: (event, [dot]) => dot?.element.$context.raw.layer && setTimeout(pickLayer, 0, dot.element.$context.raw.layer),
      scales: { x: axis("operations a byte", ranges.x), y: axis("GFLOP/s", ranges.y) },
      plugins: { tooltip: { callbacks: { label: ({ raw }) => `${raw.layer?.problem.key ?? "roof"}: ${figure(raw.y)} GFLOP/s` } } },
    },
  });
}
