// A problem's trials: a heat map for each variant.
function heatMap({ variant, names, x, y, tried, cells }, best, onPick) {
  const trials = cells.map(([time, values]) => ({ time, values: values.split(" ") }));
  const valuesOf = (axis) => [...new Set(trials.map(({ values }) => values[axis]))].sort(new Intl.Collator("en", { numeric: true }).compare);
  const cell = (across, down) => {
    const trial = trials.find(({ values }) => values[x] === across && values[y] === down);
    if (!trial) return make("td", {});
    const config = [variant, ...names.map((name, i) => `${name}=${trial.values[i]}`)].join(" ");
    const share = trial.time ? best / trial.time : 0;
    const button = make("button", { title: `${config}: ${trial.time ? formatTime(trial.time) : "failed"}`, onclick: () => onPick(config) },
      trial.time ? `${(share * 100).toFixed(0)}%` : "failed");
    button.style.background = `hsl(218 72% ${95 - 55 * share ** 2}%)`;
    button.style.color = !trial.time ? "#c62f3b" : share > 0.8 ? "#fff" : "#1b2230";
    return make("td", {}, button);
  };
  const corner = [y, x].filter((axis) => axis !== null).map((axis) => names[axis]).join(" \\ ");
  return make("table", { className: "map" },
    make("caption", {}, make("b", {}, variant), make("span", { className: "quiet" }, ` ${tried} tried, best ${formatTime(cells[0][0])}`)),
    make("tr", {}, make("th", {}, corner), ...valuesOf(x).map((across) => make("th", {}, across))),
    ...valuesOf(y).map((down) => make("tr", {}, make("th", {}, down), ...valuesOf(x).map((across) => cell(across, down)))));
}

function showMaps(choice) {
  const showCommand = (config) => byId("trials-command").replaceChildren(
    commandBox(choice.command.replace(/--config ('[^']*'|\S+)/, () => `--config ${shellQuote(config)}`)));
  const maps = choice?.maps ?? [];
  byId("trials-story").textContent = maps.length === 0 ? "There are no trials to show. `hone tune` makes them."
    : "Each cell is the fastest trial at those values, as a share of the fastest of all. Press one for the command that repeats it.";
  byId("maps").replaceChildren(...maps.map((map) => heatMap(map, maps[0].cells[0][0], showCommand)));
  if (choice) showCommand(choice.config);
  else byId("trials-command").replaceChildren();
}

function showTrials(device, wanted) {
  const layers = [...device.layers.values()].filter((layer) => layer.choice || layer === wanted)
    .sort((a, b) => a.problem.key.localeCompare(b.problem.key, "en", { numeric: true }));
  const list = byId("trial-problem");
  list.replaceChildren(...layers.map((layer) => make("option", {}, layer.problem.key)));
  list.hidden = layers.length === 0;
  list.selectedIndex = Math.max(layers.indexOf(wanted), 0);
  list.onchange = () => showMaps(layers[list.selectedIndex]?.choice);
  list.onchange();
}
