// The page's data, which reports/page.cpp writes, with its places turned into references.
// Times are in microseconds.
//
//   units     {latest, runs: [[label, date, commit, state]]}
//   devices   {unit, mode, backend, name, driver, threads}; no unit if it has only been tuned
//   problems  {key, layer, layout, flops, bytes}
//   series    {device, problem, purpose, config, flops, first, times, changes: [[place, cause]],
//             baseline, finding}, with a time or null for each of its unit's runs from the `first`.
//             A tuned network adds nights: [[place, step set, median, p99, times, least times]].
//   step_sets [[problem, count, config, nodes]], whose texts are places in `texts`
//   choices   {devices, problem, config, flops, time, default_time, command, maps}
//
// A problem's flops are the plain algorithm's, and the others are the config's own.
const data = JSON.parse(document.getElementById("data").textContent);
const unitsByName = new Map(data.units.map((unit) => [unit.latest.unit, unit]));

for (const device of data.devices) {
  const twins = data.devices.filter((other) => ["unit", "mode", "backend"].every((key) => other[key] === device[key]));
  const detail = twins.length > 1 && (device.threads ? `${device.threads} threads` : device.unit && device.name);
  device.owner = device.unit || device.name;
  device.kind = [device.backend, detail, device.mode].filter(Boolean).join(" ");
  device.title = `${device.owner} · ${device.kind}`;
  device.layers = new Map(); // For each problem, the latest that is known of it here.
  device.ceilings = {}; // Operations or bytes a microsecond.
}

function layerOf(device, problem) {
  if (!device.layers.has(problem)) device.layers.set(problem, { device, problem, series: {} });
  return device.layers.get(problem);
}

for (const choice of data.choices) {
  choice.problem = data.problems[choice.problem];
  for (const place of choice.devices) {
    const { config, flops, time, default_time: defaultTime } = choice;
    Object.assign(layerOf(data.devices[place], choice.problem), { choice, config, flops, time, defaultTime });
  }
}

for (const series of data.series) {
  const device = (series.device = data.devices[series.device]);
  const problem = (series.problem = data.problems[series.problem]);
  series.runs = unitsByName.get(device.unit).runs;
  series.times = Array(series.first).fill(null).concat(series.times);
  const latest = series.times.findLast((time) => time !== null);
  if (series.purpose !== "tuned" && series.purpose !== "default") {
    if (latest) device.ceilings[series.purpose] = (problem.flops || problem.bytes) / latest;
    continue;
  }
  series.isNetwork = /^(network|workload)\//.test(problem.key);
  const layer = (series.layer = layerOf(device, problem));
  layer.isNetwork = series.isNetwork;
  layer.series[series.purpose] = series;
  if (!latest) continue;
  Object.assign(layer, series.purpose === "tuned" ? { time: latest, config: series.config, flops: series.flops } : { defaultTime: latest, defaultFlops: series.flops });
}

data.devices.sort((a, b) => a.title.localeCompare(b.title));

const verdicts = { wrong: "bad", slower: "bad", failed: "bad", vanished: "warn", inconclusive: "plain", faster: "good", new: "plain", same: "plain", "not run": "plain" };
const ranks = Object.fromEntries(Object.keys(verdicts).map((verdict, rank) => [verdict, rank]));
const gravity = ({ finding }) => Math.min(ranks[finding.verdict], finding.over_limit ? ranks.slower : Infinity);
const toneOf = ({ finding }) => (finding.over_limit ? "bad" : finding.accepted ? "warn" : verdicts[finding.verdict]);
const verdictOf = ({ finding }) => (finding.over_limit && finding.verdict !== "slower" ? "over limit" : finding.accepted ? "accepted" : finding.verdict);
const change = (series) => Math.abs(Math.log(series.finding.ratio ?? 1));
const judged = data.series.filter((series) => series.finding)
  .sort((a, b) => gravity(a) - gravity(b) || b.isNetwork - a.isNetwork || change(b) - change(a));
const news = judged.filter((series) => gravity(series) <= 3 && (!series.finding.accepted || series.finding.over_limit));

// A dead unit's benchmarks, and those long gone, have a history but no verdict.
const idle = data.series.filter((series) => series.layer && !series.finding);
for (const series of idle) series.finding = { verdict: "not run" };

const timedLayers = (device) => [...device.layers.values()].filter((layer) => layer.time && !layer.isNetwork);
