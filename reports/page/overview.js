// The first screen: the verdict, each unit's state, and what needs a look.
const stateTones = { finished: "good", unfinished: "warn", silent: "warn", dead: "bad", failed: "bad" };

const isMurky = (list) => 2 * list.filter((series) => series.finding.verdict === "inconclusive").length > list.length;

function showVerdict() {
  const header = byId("verdict");
  const isClean = news.length === 0 && !isMurky(judged) && data.units.every((unit) => unit.latest.state === "finished");
  header.className = data.status === 3 || data.status === 4 ? "bad" : isClean ? "good" : "warn";
  const headline = data.units.length ? data.headline : `${counted(data.choices.length, "tuned layer")}, and no nightly run yet`;
  header.firstChild.textContent = headline;
  document.title = `hone: ${headline}`;
  const tally = Object.entries(verdicts).map(([verdict, tone]) => {
    const count = judged.filter((series) => series.finding.verdict === verdict).length;
    return count > 0 && pill(`${count} ${verdict}`, tone);
  });
  const started = data.units.map((unit) => unit.latest.started).sort().pop();
  header.lastChild.append(make("span", {}, started ? `${formatDate(started)} · ${counted(judged.length, "benchmark")}` : "`hone nightly` starts a history."), ...tally.filter(Boolean));
}

function unitCard({ latest, runs }) {
  const own = news.filter((series) => series.device.unit === latest.unit);
  const worst = own[0]?.finding.verdict;
  const [state, tone] = latest.state !== "finished" ? [latest.state, stateTones[latest.state]]
    : worst ? [`${own.filter((series) => series.finding.verdict === worst).length} ${worst}`, verdicts[worst]]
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

function storyOf({ old_seconds: was, new_seconds: is, ratio, since, detail }) {
  const times = ratio && `${formatTime(was * 1e6)} → ${formatTime(is * 1e6)}${since ? ` since ${since}` : ""}`;
  return [times, detail].filter(Boolean).join(": ");
}

// A layer whose choice is its default regresses twice over, and is one piece of news.
function showNews() {
  const isEcho = (series) => series.purpose === "default" && news.includes(series.layer.series.tuned) &&
    series.layer.series.tuned.config === series.config;
  const items = news.filter((series) => !isEcho(series));
  const card = (series) => {
    const { verdict, ratio, cause } = series.finding;
    const twin = series.layer.series.default;
    const purpose = twin !== series && news.includes(twin) && isEcho(twin) ? "tuned and default" : series.purpose;
    return onPress(make("div", { className: `card news ${verdicts[verdict]}` },
      make("b", { className: ratio ? "" : "word" }, ratio ? formatChange(ratio) : verdict),
      make("div", {},
        make("code", {}, series.problem.key),
        make("p", { className: "quiet" }, cause && pill(cause, verdicts[verdict]), ` ${series.device.title} · ${purpose} · ${storyOf(series.finding)}`)),
      sparkline(series)), () => pickSeries(series));
  };
  const show = (limit) => byId("news-list").replaceChildren(...items.slice(0, limit).map(card),
    make("button", { hidden: items.length <= limit, onclick: () => show(items.length) }, `Show all ${items.length}`));
  byId("news").hidden = items.length === 0;
  show(6);
}

function showOverview() {
  showVerdict();
  byId("units").append(...data.units.map(unitCard));
  showNews();
}
