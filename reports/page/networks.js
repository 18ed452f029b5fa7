// The networks by devices, and one network's history and steps. A workload's total is shown as a network is.
const networks = [...judged, ...idle].filter((series) => series.nights);
const nameOf = (series) => series.problem.key.replace(/^\w+\//, "");
const formatShare = (share) => (share ? `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%` : "–");
const onDevices = (series) => networks.filter((each) => each.problem === series.problem).sort((a, b) => a.device.title.localeCompare(b.device.title));
const nightTitle = (series, [place]) => series.runs[place][0];
const nightNear = (series, place) => series.nights.reduce((best, night) => (Math.abs(night[0] - place) < Math.abs(best[0] - place) ? night : best));

// A time is of all of a step's occurrences.
const stepsOf = ([, set, , , times, least]) => data.step_sets[set].map(([problem, count, config, nodes], i) => ({
  problem: data.texts[problem], count, config: data.texts[config], nodes: data.texts[nodes], time: count * times[i], ofLimit: least[i] && times[i] && least[i] / times[i],
}));
const totalOf = (steps) => steps.reduce((sum, step) => sum + step.time, 0);

const stepColumn = {
  title: "Step", className: "code", text: (step) => `${step.problem} ${step.nodes}`,
  node: (step) => make("div", { title: step.config ?? "" }, step.problem, step.note && make("b", {}, ` ${step.note}`), make("div", { className: "quiet nodes" }, step.nodes)),
};

function meterColumn(title, key, full) {
  const node = (row) => {
    const meter = make("span", { className: "meter" }, formatShare(key(row)));
    meter.style.setProperty("--fill", `${Math.min((100 * key(row)) / full, 100) || 0}%`);
    return meter;
  };
  return { ...numberColumn(title, key, formatShare), node };
}

// The rows and the columns with news come first, as `networks` has the gravest first.
function showFleet() {
  const withNews = (part) => [...new Set(networks.filter((series) => news.includes(series)).map(part))];
  const ordered = (part, title) => [...new Set([...withNews(part), ...networks.map(part).sort((a, b) => title(a).localeCompare(title(b), "en", { numeric: true }))])];
  const devices = ordered((series) => series.device, (device) => device.title);
  const cell = (series) => {
    if (!series) return make("td", {});
    const { ratio, verdict } = series.finding;
    const isPlain = verdictOf(series) === "same" || verdictOf(series) === "slower" || verdictOf(series) === "faster";
    return make("td", {}, make("button", { className: toneOf(series), title: verdict, onclick: () => pickNetwork(series) },
      make("b", {}, verdict === "failed" || verdict === "wrong" ? "–" : formatTime(series.layer.time)), make("span", {}, isPlain ? formatChange(ratio) : verdictOf(series))));
  };
  byId("fleet").append(make("table", {},
    make("tr", {}, make("th", {}), ...devices.map((device) => make("th", { title: device.name }, device.owner, make("div", { className: "quiet" }, device.kind)))),
    ...ordered((series) => series.problem, (problem) => problem.key).map((problem) => make("tr", {},
      make("th", {}, nameOf({ problem })), ...devices.map((device) => cell(device.layers.get(problem)?.series.tuned))))));
}

function showFigures({ finding, layer }) {
  const time = (seconds) => seconds && formatTime(seconds * 1e6);
  const figures = {
    "Time": formatTime(layer.time), "Median": time(finding.median_seconds), "99th percentile": time(finding.p99_seconds),
    "Limit": time(finding.limit_seconds), "First result": time(finding.first_seconds),
    "Peak memory": finding.peak_bytes && `${figure(finding.peak_bytes / 2 ** 20)} MiB`, "Error": finding.error?.toExponential(1),
  };
  byId("network-figures").replaceChildren(...Object.entries(figures).filter(([, value]) => value)
    .map(([name, value]) => make("div", {}, make("dt", { className: "quiet" }, name), make("dd", {}, value))));
}

function showCauses({ finding }) {
  const line = ({ problem, old_problem: was, nodes, cause, old_count: before, new_count: now, added_seconds: added }) => {
    const notes = [!before ? "new" : !now ? "gone" : before !== now && `runs ${counted(now, "time")}, was ${before}`, was && `was ${was}`, nodes[0]];
    return make("p", { className: added > 0 ? "bad" : "good" }, pill(formatAdded(added * 1e6), ""), " ", make("code", {}, problem),
      make("span", { className: "quiet" }, ` ${[cause !== "unknown" && cause, ...notes].filter(Boolean).join(" · ")}`));
  };
  byId("network-causes").replaceChildren(...(finding.steps ?? []).slice(0, 6).map(line));
}

function showSteps(series, night) {
  fillList(byId("steps-night"), [...series.nights].reverse(), (each) => nightTitle(series, each), night, (each) => showSteps(series, each));
  const steps = stepsOf(night).sort((a, b) => b.time - a.time);
  const total = totalOf(steps);
  showTable(byId("steps-table"), [
    meterColumn("Share", (step) => step.time / total, steps[0]?.time / total),
    meterColumn("Of limit", (step) => step.ofLimit, 1),
    numberColumn("Time", (step) => step.time, formatTime),
    numberColumn("Runs", (step) => step.count, String),
    stepColumn,
  ], steps);
}

// Each side is {series, night}. Steps match by their problems.
function showPair(sides) {
  const picker = ({ series, night }, i) => make("p", {}, make("b", {}, "AB"[i]),
    fillList(make("select", { ariaLabel: "Device" }), onDevices(series).filter((each) => each.nights.length), (each) => each.device.title, series,
      (each) => showPair(sides.with(i, { series: each, night: each.nights.at(-1) }))),
    fillList(make("select", { ariaLabel: "Night" }), [...series.nights].reverse(), (each) => nightTitle(series, each), night,
      (each) => showPair(sides.with(i, { series, night: each }))));
  byId("pair").replaceChildren(...sides.map(picker));
  const rows = new Map();
  const [before, after] = sides.map(({ night }, i) => {
    const steps = stepsOf(night);
    for (const step of steps) {
      if (!rows.has(step.problem)) rows.set(step.problem, { ...step, sides: [] });
      rows.get(step.problem).sides[i] = step;
    }
    return totalOf(steps);
  });
  for (const row of rows.values()) {
    const [a, b] = row.sides;
    row.added = (b?.time ?? 0) - (a?.time ?? 0);
    row.note = !a ? "only in B" : !b ? "only in A" : a.count !== b.count ? `runs ${a.count} → ${b.count}` : a.config !== b.config && "another config";
    if (a && b && a.config !== b.config) row.config = `A: ${a.config}\nB: ${b.config}`;
  }
  byId("pair-story").textContent = `A takes ${formatTime(before)} and B ${formatTime(after)} (${formatChange(after / before)}). ` +
    `Their medians are ${formatTime(sides[0].night[2])} and ${formatTime(sides[1].night[2])}.`;
  showTable(byId("pair-table"), [
    numberColumn("B − A", (row) => row.added, formatAdded),
    numberColumn("A", (row) => row.sides[0]?.time, formatTime),
    numberColumn("B", (row) => row.sides[1]?.time, formatTime),
    stepColumn,
  ], [...rows.values()].sort((a, b) => Math.abs(b.added) - Math.abs(a.added)));
}

function showNetwork(series) {
  const firsts = [...new Map([...networks].reverse().map((each) => [each.problem, each])).values()].sort((a, b) => nameOf(a).localeCompare(nameOf(b), "en", { numeric: true }));
  fillList(byId("network-name"), firsts, nameOf, firsts.find((each) => each.problem === series.problem),
    (each) => showNetwork(series.device.layers.get(each.problem)?.series.tuned ?? each));
  fillList(byId("network-device"), onDevices(series), (each) => each.device.title, series, showNetwork);
  byId("network-verdict").replaceChildren(pill(verdictOf(series), toneOf(series)));
  byId("network-story").textContent = storyOf(series.finding);
  showFigures(series);
  showCauses(series);
  const hasSteps = series.nights?.length > 0;
  for (const id of ["steps-table", "pair-table"]) byId(id).parentNode.hidden = !hasSteps;
  const showNight = (place) => {
    if (!hasSteps) return;
    showSteps(series, nightNear(series, place));
    showPair([{ series, night: nightNear(series, series.baseline ?? 0) }, { series, night: nightNear(series, place) }]);
  };
  drawHistory("network-chart", series, showNight);
  showNight(series.runs.length);
}

function pickNetwork(series) {
  showNetwork(series);
  byId("network").scrollIntoView();
}

function showNetworks() {
  byId("fleet").hidden = byId("network").hidden = networks.length === 0;
  if (networks.length === 0) return;
  showFleet();
  showNetwork(networks[0]);
}
