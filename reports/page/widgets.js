// What the sections are made of. Text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function onPress(node, action) {
  node.tabIndex = 0;
  node.onclick = action;
  node.onkeydown = (event) => event.key === "Enter" && action();
  return node;
}

const figure = (value) => (value >= 99.95 ? value.toFixed(0) : value.toPrecision(3));
const formatTime = (time) =>
  !time ? "–" : time < 999.5 ? `${figure(time)} µs` : time < 999.5e3 ? `${figure(time / 1e3)} ms` : `${figure(time / 1e6)} s`;
const formatChange = (ratio) => (!ratio ? "–" : `${ratio < 1 ? "−" : "+"}${(Math.abs(ratio - 1) * 100).toFixed(Math.abs(ratio - 1) < 0.1 ? 1 : 0)}%`);
const formatAdded = (time) => (time ? `${time < 0 ? "−" : "+"}${formatTime(Math.abs(time))}` : "–");
const formatDate = (date) => `${date.slice(0, 16).replace("T", " ")} UTC`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const pill = (text, tone) => make("span", { className: `pill ${tone}` }, text);
const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function fillList(list, items, textOf, picked, onPick) {
  list.replaceChildren(...items.map((item) => make("option", {}, textOf(item))));
  list.selectedIndex = items.indexOf(picked);
  list.onchange = () => onPick(items[list.selectedIndex]);
  return list;
}

function commandBox(command) {
  const code = make("code", {}, command);
  const onclick = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).catch(() => {}); // It stays selected.
  };
  return make("div", { className: "command" }, code, make("button", { onclick }, "Copy"));
}

// A column is {title, text(row)}, and may have key(row) to sort by, node(row) to show, and className.
// A filter's words must all be in a row's text.
function showTable(holder, columns, rows, onPick) {
  const page = 12;
  const texts = new Map(rows.map((row) => [row, columns.map((column) => column.text(row)).join(" ").toLowerCase()]));
  const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: () => draw(page) });
  const count = make("span", { className: "quiet" });
  const body = make("tbody", {});
  const more = make("button", { onclick: () => draw(body.rows.length * 4) }, "Show more");
  const headings = columns.map((column) => {
    const heading = make("th", { className: column.className ?? "" });
    const onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const key = column.key ?? column.text;
      const order = new Intl.Collator("en", { numeric: true }).compare;
      rows = [...rows].sort((first, second) => {
        const [a, b] = [key(first), key(second)];
        if (a == null || b == null) return (a == null) - (b == null);
        return sign * (column.key ? a - b : order(a, b));
      });
      draw(Math.max(body.rows.length, page));
    };
    heading.append(make("button", { onclick }, column.title));
    return heading;
  });

  function draw(limit) {
    const words = filter.value.toLowerCase().split(/\s+/);
    const kept = rows.filter((row) => words.every((word) => texts.get(row).includes(word)));
    body.replaceChildren(...kept.slice(0, limit).map((row) => {
      const cells = columns.map((column) => make("td", { className: column.className ?? "" }, (column.node ?? column.text)(row)));
      return onPick ? onPress(make("tr", {}, ...cells), () => onPick(row)) : make("tr", {}, ...cells);
    }));
    count.textContent = `${body.rows.length} of ${kept.length}`;
    more.hidden = kept.length <= limit;
  }

  const table = make("table", { className: "rows" }, make("thead", {}, make("tr", {}, ...headings)), body);
  holder.replaceChildren(make("div", { className: "tools" }, filter, count), make("div", { className: "scroll" }, table), more);
  draw(page);
}

const numberColumn = (title, key, format) => ({ title, key, text: (row) => format(key(row)), className: "number" });

function showChart(id, config) {
  Chart.getChart(id)?.destroy();
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: colour("quiet"), borderColor: colour("line") });
  Chart.defaults.font.family = "system-ui, sans-serif";
  Object.assign(Chart.defaults.plugins.legend, { align: "end" }).labels.boxWidth = 12;
  return new Chart(id, config);
}
