"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Charts

const drawn = new Map();

function draw(chart) {
  if (!drawn.has(chart)) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    const config = { displayModeBar: false, responsive: true, doubleClick: "reset", showTips: false };
    drawn.set(chart, Plotly.newPlot(chart, data, layout, config));
  }
  return drawn.get(chart);
}

function zoomTogether(charts) {
  for (const chart of charts) {
    chart.on("plotly_relayout", (change) => {
      if (!Object.keys(change).some((key) => key.startsWith("xaxis."))) return;
      const { range, autorange } = chart.layout.xaxis;
      const same = autorange ? { "xaxis.autorange": true } : { "xaxis.range": [...range] };
      for (const other of charts) if (other !== chart) Plotly.update(other, {}, same);
    });
  }
}

function fitToPaper(printing) {
  document.body.classList.toggle("printing", printing);
  for (const chart of drawn.keys()) {
    if (chart.clientWidth) Plotly.relayout(chart, { width: printing ? chart.clientWidth : null });
  }
}

// Lists

function choose(body, open = !body.querySelector(".detail")) {
  body.querySelector(".detail")?.remove();
  if (open) body.append(body.querySelector("template").content.cloneNode(true));
  body.rows[0].setAttribute("aria-expanded", open);
}

function enliven(list) {
  const [table, search, more] = ["table", "input", ".more"].map((part) => list.querySelector(part));
  let most = Number(list.dataset.first);
  const show = () => {
    const wanted = search.value.trim().toLowerCase();
    let found = 0;
    for (const body of table.tBodies) {
      const text = body.rows[0].textContent.toLowerCase();
      body.hidden = !`${text} ${text.replaceAll(",", "")}`.includes(wanted) || ++found > most;
    }
    more.hidden = found <= most;
  };
  search.oninput = show;
  more.onclick = () => {
    most = Infinity;
    show();
  };
  all("th", table).forEach((heading, column, headings) => {
    heading.onclick = () => {
      const rising = heading.ariaSort !== "ascending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = rising ? "ascending" : "descending";
      const compare = (a, b) =>
        a.dataset.order ? a.dataset.order - b.dataset.order : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      const cell = (body) => body.rows[0].cells[column];
      table.append(...[...table.tBodies].sort((a, b) => compare(cell(a), cell(b)) * (rising ? 1 : -1)));
      show();
    };
  });
  for (const body of all("tbody[data-row]", table)) {
    body.rows[0].onclick = () => choose(body);
    body.rows[0].onkeydown = (event) => event.key === "Enter" && choose(body);
  }
  show();
}

function reveal({ points }) {
  const body = document.querySelector(`tbody[data-row="${Number(points[0].customdata)}"]`);
  if (!body) return;
  body.hidden = false;
  choose(body, true);
  body.rows[0].focus();
}

async function start() {
  all(".list").forEach(enliven);
  for (const fold of all("details")) fold.ontoggle = () => fold.open && draw(fold.querySelector(".chart"));
  for (const chart of all(".chart")) if (!chart.closest("details:not([open])")) await draw(chart);
  zoomTogether(all('[data-name="scores"], [data-name="columns"], [data-name="correlations"]'));
  document.querySelector('[data-name="map"]')?.on("plotly_click", reveal);
  onbeforeprint = () => fitToPaper(true);
  onafterprint = () => fitToPaper(false);
  document.body.dataset.ready = "";
}

start();
