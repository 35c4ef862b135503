"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const ROWS_PER_PAGE = 25;

// Names only ever go in as text nodes.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setUpTable() {
  const columns = [{ name: "Method" }, { name: "Sky" }, ...data.columns];
  const rows = data.rows.map(([method, ...rest]) => [data.methods[method], ...rest]);
  const names = new Intl.Collator(undefined, { numeric: true });
  let page = 0;

  function draw() {
    const wanted = byId("find").value.toLowerCase();
    const found = rows.filter((row) => `${row[0]} ${row[1]}`.toLowerCase().includes(wanted));
    const pages = Math.max(1, Math.ceil(found.length / ROWS_PER_PAGE));
    page = Math.max(0, Math.min(page, pages - 1));
    const cell = (value, column) =>
      column < 2
        ? element("td", {}, value)
        : element("td", { className: "number" }, value === null ? "–" : value.toFixed(3));
    const shown = found.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE);
    byId("skies").tBodies[0].replaceChildren(...shown.map((row) => element("tr", {}, ...row.map(cell))));
    byId("page").value = `Page ${page + 1} of ${pages}`;
  }

  function sortBy(column, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    rows.sort(({ [column]: a }, { [column]: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (column < 2 ? names.compare(a, b) : a - b);
    });
    page = 0;
    draw();
  }

  columns.forEach(({ name, title = "" }, column) => {
    const heading = element("th", { scope: "col", className: column < 2 ? "" : "number" });
    heading.append(element("button", { title, onclick: () => sortBy(column, heading) }, name));
    byId("skies").tHead.rows[0].append(heading);
  });
  const turn = (pages) => () => {
    page += pages;
    draw();
  };
  byId("find").oninput = turn(-Infinity);
  byId("back").onclick = turn(-1);
  byId("next").onclick = turn(1);
  draw();
}

function setUpCases() {
  const srgb = (x) => (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);
  let painters = [];

  // A picture's codes are the inverse hyperbolic sine of its radiance.
  function picture(name, ariaLabel) {
    const { png, knee, top } = data.images[name];
    const canvas = element("canvas", { role: "img", ariaLabel });
    const image = element("img", { src: `data:image/png;base64,${png}` });
    const own = painters;
    image.decode().then(() => {
      const { width, height } = Object.assign(canvas, { width: image.width, height: image.height });
      const context = canvas.getContext("2d", { willReadFrequently: true });
      context.drawImage(image, 0, 0);
      const codes = context.getImageData(0, 0, width, height).data;
      const paint = () => {
        const gain = knee * 2 ** byId("exposure").valueAsNumber;
        const levels = Array.from({ length: 256 }, (_, code) => 255 * srgb(gain * Math.sinh((code * top) / 255)));
        const pixels = codes.map((code, index) => (index % 4 === 3 ? 255 : levels[code]));
        context.putImageData(new ImageData(pixels, width, height), 0, 0);
      };
      own.push(paint);
      paint();
    });
    return canvas;
  }

  function view([name, reference, candidate]) {
    const pair = [picture(reference, `${name}, reference`), picture(candidate, `${name}, candidate`)];
    const wipe = element("div", { className: "wipe" }, ...pair);
    wipe.onpointerdown = wipe.onpointermove = (event) => {
      if (!event.buttons) return;
      const box = wipe.getBoundingClientRect();
      byId("wipe").value = (100 * (event.clientX - box.left)) / box.width;
      moveWipe();
    };
    return element("figure", {}, wipe, element("figcaption", {}, name));
  }

  function article({ place, sky, score, findings, views }) {
    const heading = element("h3", {}, `${place ? `${place}: ` : ""}${sky} (${score})`);
    const causes = findings.map((text) => element("p", { className: "note" }, text));
    return element("article", {}, heading, ...causes, element("div", { className: "views" }, ...views.map(view)));
  }

  const methods = [...new Set(data.cases.map((each) => each.method))];
  function showMethod() {
    painters = [];
    const chosen = data.cases.filter((each) => each.method === methods[byId("method").selectedIndex]);
    byId("case-list").replaceChildren(...chosen.map(article));
  }
  const moveWipe = () => byId("cases").style.setProperty("--wipe", `${byId("wipe").value}%`);

  byId("method").append(...methods.map((method) => element("option", {}, method)));
  byId("method").onchange = showMethod;
  byId("wipe").oninput = moveWipe;
  byId("exposure").oninput = () => {
    byId("exposure-ev").value = `${byId("exposure").value} EV`;
    for (const paint of painters) paint();
  };
  moveWipe();
  showMethod();
}

setUpTable();
if (data.cases.length) setUpCases();
