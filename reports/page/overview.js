// The first screen: the verdict, what needs a look, and each unit's state.
const stateTones = { finished: "good", unfinished: "warn", silent: "warn", dead: "bad", failed: "bad" };

const isMurky = (list) => 2 * list.filter((series) => series.finding.verdict === "inconclusive").length > list.length;

function showVerdict() {
  const header = byId("verdict");
  const isClean = news.length === 0 && !isMurky(judged) && data.units.every((unit) => unit.latest.state === "finished");
  header.className = data.status === 3 || data.status === 4 ? "bad" : isClean ? "good" : "warn";
  const headline = data.units.length ? data.headline : `${counted(data.choices.length, "tuned layer")}, and no nightly run yet`;
  header.firstChild.textContent = headline;
  document.title = `hone: ${headline}`;
  const tally = Object.entries(data.tally).map(([verdict, count]) => count > 0 && pill(`${count} ${verdict}`, verdicts[verdict]));
  const benchmarks = Object.values(data.tally).reduce((sum, count) => sum + count);
  const started = data.units.map((unit) => unit.latest.started).sort().pop();
  header.lastChild.append(make("span", {}, started ? `${formatDate(started)} · ${counted(benchmarks, "benchmark")}` : "`hone nightly` starts a history."), ...tally.filter(Boolean));
}

function unitCard({ latest, runs }) {
  const own = news.filter((series) => series.device.unit === latest.unit);
  const worst = own[0] && verdictOf(own[0]);
  const [state, tone] = latest.state !== "finished" ? [latest.state, stateTones[latest.state]]
    : worst ? [`${own.filter((series) => verdictOf(series) === worst).length} ${worst}`, toneOf(own[0])]
    : isMurky(judged.filter((series) => series.device.unit === latest.unit)) ? ["noisy", "warn"] : ["fine", "good"];
  const line = (...parts) => parts.some(Boolean) && make("p", { className: "quiet" }, parts.filter(Boolean).join(" · "));
  const devices = new Map(data.devices.filter((device) => device.unit === latest.unit).map((device) => [device.backend, device]));
  const nights = runs.slice(-30).map(([label, , , ending]) => make("i", { className: ending === "finished" ? "plain" : stateTones[ending], title: `${label}: ${ending}` }));
  return make("div", { className: `card ${tone}` },
    make("h3", {}, make("span", {}, latest.unit), pill(state, tone)),
    latest.message && make("p", { className: "alarm" }, latest.message),
    ...[...devices.values()].map((device) => make("p", { title: device.driver }, `${device.backend}: ${device.name}`)),
    line(latest.label, latest.commit),
    line(latest.governor, latest.clocks, latest.celsius && `${latest.celsius.toFixed(0)} °C`),
    line(latest.waiting >= 0.1 && `${(latest.waiting * 100).toFixed(0)}% waiting for a core`, latest.retaken && `${counted(latest.retaken, "repetition")} retaken for heat`),
    make("div", { className: "nights" }, ...nights));
}

function sparkline(series) {
  const times = series.times.filter(Boolean).slice(-60);
  const [low, high] = [Math.min(...times), Math.max(...times)];
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const line = svg.appendChild(document.createElementNS(svg.namespaceURI, "polyline"));
  if (times.length > 1) {
    line.setAttribute("points", times.map((time, i) => `${(170 * i) / (times.length - 1)},${38 - (38 * (time - low)) / Math.max(high - low, low / 5)}`).join(" "));
  }
  return svg;
}

function storyOf({ old_seconds: was, new_seconds: is, ratio, since, detail, over_limit: isOver, median_seconds: median, limit_seconds: limit }) {
  const times = ratio && `${formatTime(was * 1e6)} → ${formatTime(is * 1e6)}${since ? ` since ${since}` : ""}`;
  const over = isOver && `its median of ${formatTime(median * 1e6)} is over its limit of ${formatTime(limit * 1e6)}`;
  return [[times, detail].filter(Boolean).join(": "), over].filter(Boolean).join("; ");
}

// A network, or a layer whose choice is its default, regresses twice over and is one piece of news.
function showNews() {
  const isEcho = (series) => series.purpose === "default" && news.includes(series.layer.series.tuned) &&
    (series.isNetwork || series.layer.series.tuned.config === series.config);
  const items = news.filter((series) => !isEcho(series));
  const card = (series) => {
    const { verdict, ratio, cause, steps } = series.finding;
    const twin = series.layer.series.default;
    const purpose = twin !== series && news.includes(twin) && isEcho(twin) ? "tuned and default" : series.purpose;
    return onPress(make("div", { className: `card news ${toneOf(series)}` },
      make("b", { className: ratio ? "" : "word" }, ratio ? formatChange(ratio) : verdict),
      make("div", {},
        make("code", {}, series.problem.key),
        make("p", { className: "quiet" }, cause && pill(cause, toneOf(series)), ` ${series.device.title} · ${purpose} · ${storyOf(series.finding)}`),
        steps?.[0] && make("p", {}, `${formatAdded(steps[0].added_seconds * 1e6)} in `, make("code", {}, steps[0].nodes[0] ?? steps[0].problem))),
      sparkline(series)), () => pickSeries(series));
  };
  const show = (limit) => byId("news-list").replaceChildren(...items.slice(0, limit).map(card),
    make("button", { hidden: items.length <= limit, onclick: () => show(items.length) }, `Show all ${items.length}`));
  byId("news").hidden = items.length === 0;
  show(6);
}

function showOverview() {
  showVerdict();
  // In a large fleet, those that are fine wait behind a button.
  const cards = data.units.map(unitCard);
  const fine = cards.length > 10 ? cards.filter((card) => card.classList.contains("good")) : [];
  const showFine = ({ target }) => target.replaceWith(...fine);
  byId("units").append(...cards.filter((card) => !fine.includes(card)), make("button", { hidden: fine.length === 0, onclick: showFine }, `Show ${fine.length} that are fine`));
  byId("units").previousElementSibling.hidden = cards.length === 0;
  showNews();
}
