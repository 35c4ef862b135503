"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Names only ever go in as text nodes.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function explained(text, meaning) {
  const button = element("button", { type: "button", className: "explained" }, text);
  button.dataset.meaning = meaning;
  return button;
}

// A value is a number, or else a list that holds the index of the reason why there is none.
const isNumber = (value) => typeof value === "number";
const errorOf = (pair, column) => {
  const value = pair.values?.[column];
  return isNumber(value) ? Math.abs(value - data.metrics[column].ideal) : null;
};

function valueNode(value, metric, unit = "") {
  if (!isNumber(value)) {
    const [word, reason] = data.reasons[value[0]];
    return explained(word, `No value: ${reason}.`);
  }
  const size = Math.abs(value);
  const digits = metric.anySize && size && size < 0.1 ? size.toPrecision(3) : size.toFixed(size < 2 ? 3 : size < 10 ? 2 : 1);
  const sign = !Number(digits) ? "" : value < 0 ? "-" : metric.signed ? "+" : "";
  return sign + digits + unit;
}

// The controls and the content are both drawn from this, so they cannot disagree.
// It is kept with the page's entry in the history, for Back and for reloading.
const state = { pair: null, wipe: 50, exposure: 0, only: -1, find: "", sort: "", reversed: false, page: 0 };
let drawers = [];
let saving;

function update(changes) {
  Object.assign(state, changes);
  for (const draw of drawers) draw();
  // Browsers limit how often the history may be written, and a slider would exceed that.
  clearTimeout(saving);
  saving = setTimeout(save, 50);
}

function save() {
  history.replaceState({ ...state }, "");
}

function start(parts) {
  drawers = parts;
  labelCells();
  update(history.state);
  addEventListener("popstate", (event) => update(event.state));
  addEventListener("pageshow", () => update({}));
  addEventListener("pagehide", save);
}

// On a narrow screen a table's rows become cards, in which each cell carries its heading.
function labelCells() {
  for (const table of document.querySelectorAll("table.summary")) {
    const headings = [...table.tHead.rows[0].cells];
    for (const cell of table.querySelectorAll("td.number")) {
      const copies = [...headings[cell.cellIndex].childNodes].map((node) => node.cloneNode(true));
      cell.prepend(element("span", { className: "label" }, ...copies));
    }
  }
}

function explain(button) {
  const box = byId("meaning");
  const anchor = button.getBoundingClientRect();
  box.textContent = button.dataset.meaning;
  box.style.left = "0";
  box.showPopover();
  const room = document.documentElement.clientWidth - box.offsetWidth - 8;
  const fitsBelow = anchor.bottom + box.offsetHeight + 8 < innerHeight;
  box.style.left = `${scrollX + Math.max(8, Math.min(anchor.left, room))}px`;
  box.style.top = `${scrollY + (fitsBelow ? anchor.bottom + 4 : anchor.top - box.offsetHeight - 4)}px`;
}

// A page served over plain HTTP has no navigator.clipboard, but this works anywhere.
function copy(button) {
  getSelection().selectAllChildren(byId(button.dataset.copies));
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.meaning) explain(target);
  if (target.dataset.copies) copy(target);
});
