// Every pair, filtered and sorted. Returns what draws it.
function table() {
  const ROWS_PER_PAGE = 25;
  const PRINTED_ROWS = 200;
  const PRINTED_COLUMNS = 7;
  const natural = new Intl.Collator(undefined, { numeric: true });
  const methodNames = data.methods.map(({ name }) => name.toLowerCase());
  const causesOf = (pair) => (pair.causes ?? []).map(([kind]) => kind).join(", ");

  // `order` gives what a column is sorted by, largest first; or null where a pair has none.
  const columns = data.metrics.map((metric, column) => ({
    ...metric,
    order: (pair) => errorOf(pair, column),
    cell: (pair) => valueNode(pair.values[column], metric),
  }));
  if (data.pairs.some((pair) => "sun" in pair)) {
    const meaning = "The elevation of the reference's sun.";
    const cell = (pair) => pair.sun?.toFixed(1) ?? explained("n/a", "The reference has no sun.");
    columns.push({ name: "sun_elevation_deg", title: "Sun's elevation (°)", meaning, order: (pair) => pair.sun ?? null, cell });
  }
  if (data.pairs.some((pair) => pair.causes)) {
    const meaning = "The likely faults. Choose the row for their evidence.";
    columns.push({ name: "causes", title: "Likely causes", meaning, order: (pair) => pair.causes?.length ?? null, cell: causesOf });
  }
  columns.sort((a, b) => Boolean(b.headline) - Boolean(a.headline));

  // Every word must match. One that is a method's whole name matches only that method.
  function found() {
    const text = state.find.trim().toLowerCase();
    const words = methodNames.includes(text) ? [text] : text.split(/\s+/);
    const matches = (pair, word) =>
      methodNames.includes(word)
        ? methodNames[pair.method] === word || pair.sky.toLowerCase() === word
        : `${methodNames[pair.method]} ${pair.sky} ${causesOf(pair)} ${pair.failure ? "failed" : ""}`.toLowerCase().includes(word);
    const pairs = data.pairs.filter((pair) => [-1, pair.method].includes(state.only) && words.every((word) => matches(pair, word)));
    const column = columns.find(({ name }) => name === state.sort);
    const sign = state.reversed ? -1 : 1;
    if (!column) return pairs.sort((a, b) => sign * (natural.compare(a.sky, b.sky) || a.method - b.method));
    return pairs.sort((first, second) => {
      const [a, b] = [column.order(first), column.order(second)];
      return a === null || b === null ? (a === null) - (b === null) : sign * (b - a);
    });
  }

  function row(pair, shown) {
    const method = element("small", {}, data.methods[pair.method].label);
    const names = element(data.paired ? "button" : "span", { className: "pair" }, `${pair.sky}${pair.views ? "\u00a0◧" : ""}`, method);
    const cells = pair.failure
      ? [element("td", { colSpan: shown.length, className: "failure" }, element("span", {}, `Failed: ${pair.failure}`))]
      : shown.map((column) => element("td", { className: classOf(column) }, column.cell(pair)));
    const made = element("tr", {}, element("th", { scope: "row" }, names), ...cells);
    if (data.paired) made.onclick = ({ target }) => target.dataset.meaning || study(pair);
    return made;
  }

  // A narrow screen shows only the sorted column, and the viewer the rest.
  const chosenColumn = () => columns.find(({ name }) => name === state.sort) ?? columns[0];
  const classOf = (column) => (column === chosenColumn() ? "number chosen" : "number");

  // With an entry of its own in the history, so that Back returns to the table.
  function study(pair) {
    save();
    history.pushState(null, "");
    update({ pair: data.pairs.indexOf(pair) });
    byId("viewer").scrollIntoView();
    byId("sky").focus({ preventScroll: true });
  }

  function heading({ name, title, meaning }) {
    const onclick = () => update({ sort: name, reversed: state.sort === name && !state.reversed, page: 0 });
    const sorter = element("button", { type: "button", className: "sorter", name, onclick }, title, element("small", {}, name));
    const help = meaning ? [Object.assign(explained("?", meaning), { ariaLabel: `What ${name} means` })] : [];
    return element("th", { scope: "col" }, sorter, ...help);
  }

  // Paper cannot scroll, so it gets several tables of a few columns each.
  function drawForPrint() {
    const pairs = found();
    const parts = [];
    for (let at = 0; at < columns.length; at += PRINTED_COLUMNS) {
      const shown = columns.slice(at, at + PRINTED_COLUMNS);
      const headings = shown.map(({ name, title }) => element("th", { className: "number" }, title, element("small", {}, name)));
      const head = element("thead", {}, element("tr", {}, element("th", {}, "Sky"), ...headings));
      parts.push(element("table", {}, head, element("tbody", {}, ...pairs.slice(0, PRINTED_ROWS).map((pair) => row(pair, shown)))));
    }
    const count = `${Math.min(pairs.length, PRINTED_ROWS)} of ${data.pairs.length} rows are printed.`;
    byId("printed").replaceChildren(element("p", { className: "note" }, count), ...parts);
  }

  const sortable = [{ name: "", title: "Sky" }, ...columns];
  const headings = sortable.map(heading);
  byId("skies").tHead.rows[0].append(...headings);
  byId("only").append(...data.methods.map(({ label }, value) => element("option", { value }, label)));
  byId("sort").append(...sortable.map(({ name, title }) => element("option", { value: name }, name ? `${title}: ${name}` : title)));
  byId("only").onchange = ({ target }) => update({ only: Number(target.value), page: 0 });
  byId("find").oninput = ({ target }) => update({ find: target.value, page: 0 });
  byId("sort").onchange = ({ target }) => update({ sort: target.value, reversed: false, page: 0 });
  byId("previous").onclick = () => update({ page: state.page - 1 });
  byId("next").onclick = () => update({ page: state.page + 1 });
  addEventListener("beforeprint", drawForPrint);

  let drawn = null;
  return () => {
    for (const id of ["only", "find", "sort"]) if (byId(id).value !== String(state[id])) byId(id).value = state[id];
    const wanted = JSON.stringify([state.only, state.find, state.sort, state.reversed, state.page]);
    if (wanted === drawn) return;
    drawn = wanted;

    const pairs = found();
    const first = state.page * ROWS_PER_PAGE;
    const page = pairs.slice(first, first + ROWS_PER_PAGE);
    byId("skies").tBodies[0].replaceChildren(...page.map((pair) => row(pair, columns)));
    sortable.forEach((column, at) => {
      const rises = state.reversed === Boolean(column.name);
      headings[at].ariaSort = column.name !== state.sort ? null : rises ? "ascending" : "descending";
      headings[at].className = at ? classOf(column) : "";
    });
    const range = pairs.length > ROWS_PER_PAGE ? `, showing ${first + 1} to ${first + page.length}` : "";
    byId("count").value = pairs.length ? `${pairs.length} of ${data.pairs.length} rows${range}` : "No row matches.";
    byId("previous").disabled = !first;
    byId("next").disabled = first + page.length >= pairs.length;
  };
}
