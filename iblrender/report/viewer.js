// One pair: its scores, its causes, and its pictures under a wipe. Returns what draws it.
function viewer() {
  const RANKING = data.metrics.findIndex((metric) => metric.ranks);
  const SHADOWS = { missed: "missed", spurious: "spurious", both: "cast", neither: "none in either" };
  const TOUCH_SLOP = 8; // pixels that a finger moves sideways before it counts as a wipe
  let shown = null;
  let painters = [];
  let paintedAt = null;

  // A picture's codes are the inverse hyperbolic sine of its radiance.
  function picture(index, ariaLabel) {
    const [png, top] = data.images[index];
    const srgb = (x) => (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);
    const canvas = element("canvas", { role: "img", ariaLabel, ariaBusy: "true", width: 1, height: 1 });
    const image = element("img", { src: `data:image/png;base64,${png}` });
    const own = painters;
    image.decode().then(() => {
      const { width, height } = Object.assign(canvas, { width: image.width, height: image.height, ariaBusy: null });
      const context = canvas.getContext("2d", { willReadFrequently: true });
      context.drawImage(image, 0, 0);
      const codes = context.getImageData(0, 0, width, height).data;
      const paint = () => {
        const gain = data.knee * 2 ** state.exposure;
        const levels = Array.from({ length: 256 }, (_, code) => 255 * srgb(gain * Math.sinh((code * top) / 255)));
        const pixels = codes.map((code, at) => (at % 4 === 3 ? 255 : levels[code]));
        context.putImageData(new ImageData(pixels, width, height), 0, 0);
      };
      own.push(paint);
      paint();
    });
    return canvas;
  }

  // The picture on which a drag began keeps it. A finger that scrolls the page moves nothing.
  function followDrags(box) {
    let from = null;
    const moveTo = ({ clientX }) => {
      const { left, width } = box.getBoundingClientRect();
      update({ wipe: Math.round(Math.max(0, Math.min(100, (100 * (clientX - left)) / width))) });
    };
    box.onpointerdown = (event) => {
      if (event.button) return;
      from = { x: event.clientX, y: event.clientY, wiping: event.pointerType !== "touch" };
      box.setPointerCapture(event.pointerId);
      if (from.wiping) moveTo(event);
    };
    box.onpointermove = (event) => {
      if (!from) return;
      from.wiping ||= Math.abs(event.clientX - from.x) > Math.max(TOUCH_SLOP, Math.abs(event.clientY - from.y));
      if (from.wiping) moveTo(event);
    };
    box.onpointerup = box.onpointercancel = () => (from = null);
  }

  function view([name, reference, candidate], method) {
    const side = (className, index, label) =>
      element("div", { className }, picture(index, `${name}, ${label}`), element("span", {}, label));
    const box = element("div", { className: "wipe" }, side("left", reference, "Reference"), side("right", candidate, method));
    followDrags(box);
    return element("figure", {}, box, element("figcaption", {}, name));
  }

  function scores(pair, wanted, title) {
    return data.metrics.flatMap((metric, column) =>
      wanted(metric) ? [[explained(title(metric), metric.meaning), valueNode(pair.values[column], metric, metric.unit)]] : [],
    );
  }

  const facts = (entries) =>
    element("dl", { className: "facts" }, ...entries.map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value))));

  function remarks(pair) {
    const causes = (pair.causes ?? []).map(([, text, option]) => [
      `${text[0].toUpperCase()}${text.slice(1)}.`,
      ...(option ? [" To take it out: ", element("code", {}, option)] : []),
    ]);
    const missing = new Map();
    data.metrics.forEach(({ title }, column) => {
      const [reason] = isNumber(pair.values[column]) ? [] : pair.values[column];
      if (reason !== undefined) missing.set(reason, [...(missing.get(reason) ?? []), title]);
    });
    const reasons = [...missing].map(([reason, titles]) => [`No value for ${titles.join(", ")}: ${data.reasons[reason][1]}.`]);
    return element("ul", {}, ...[...causes, ...reasons].map((parts) => element("li", {}, ...parts)));
  }

  function command(pair) {
    if (!data.hasFiles) return element("p", { className: "note" }, "These skies were scored in memory, so there are no pictures.");
    const quoted = (text) => (/^[\w%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
    const choice = `--method=${quoted(data.methods[pair.method].name)} --sky=${quoted(pair.sky)}`;
    const button = element("button", { type: "button" }, "Copy");
    button.dataset.copies = "command";
    return element(
      "p",
      { className: pair.views ? "note on-screen" : "warning" },
      pair.views ? "For a figure of this pair," : "The report has no room for this pair's pictures. To draw them,",
      " run this in the run's folder: ",
      element("code", { id: "command" }, `iblrender figure grid . ${choice} --out pair.png`),
      " ",
      button,
    );
  }

  function content(pair) {
    const method = data.methods[pair.method].label;
    const title = element("h3", {}, `${method}: ${pair.sky}`);
    if (pair.failure) return [title, element("p", { className: "warning" }, `Failed: ${pair.failure}`)];
    const headline = scores(pair, (metric) => metric.headline, (metric) => metric.short);
    if (pair.shadow) headline.push(["Shadow", SHADOWS[pair.shadow]]);
    if ("sun" in pair) headline.push(["Sun's elevation", `${pair.sun}°`]);
    const views = (pair.views ?? []).map((each) => view(each, method));
    const all = facts(scores(pair, () => true, (metric) => metric.name));
    return [
      title,
      facts(headline),
      element("div", { className: "views" }, ...views),
      remarks(pair),
      command(pair),
      element("details", { className: "on-screen" }, element("summary", {}, "All scores of this pair"), all),
    ];
  }

  const indices = [...data.pairs.keys()];
  const error = (index) => errorOf(data.pairs[index], RANKING) ?? -1;
  const ofMethod = (method) => indices.filter((index) => data.pairs[index].method === method).sort((a, b) => error(b) - error(a));

  const worstOf = (method) => ofMethod(method).find((index) => data.pairs[index].place === "worst") ?? ofMethod(method)[0];

  function showPair(index) {
    const { method } = data.pairs[index];
    const option = (value) => {
      const { sky, place, views } = data.pairs[value];
      return element("option", { value }, `${sky}${place ? ` (${place})` : ""}${views ? " ◧" : ""}`);
    };
    if (data.pairs[shown]?.method !== method) byId("sky").replaceChildren(...ofMethod(method).map(option));
    [shown, painters] = [index, []];
    byId("pair").replaceChildren(...content(data.pairs[index]));
  }

  const methods = [...data.methods.keys()].filter((method) => data.pairs.some((pair) => pair.method === method));
  byId("method").append(...methods.map((value) => element("option", { value }, data.methods[value].label)));
  // Another method is shown on the same sky, if it has it.
  byId("method").onchange = ({ target }) => {
    const own = ofMethod(Number(target.value));
    update({ pair: own.find((index) => data.pairs[index].sky === data.pairs[shown].sky) ?? own[0] });
  };
  byId("sky").onchange = ({ target }) => update({ pair: Number(target.value) });
  byId("wipe").oninput = ({ target }) => update({ wipe: target.valueAsNumber });
  byId("exposure").oninput = ({ target }) => update({ exposure: target.valueAsNumber });

  return () => {
    if (!data.pairs[state.pair]) state.pair = worstOf(methods[0]);
    if (state.pair !== shown) showPair(state.pair);
    if (state.exposure !== paintedAt) for (const paint of painters) paint();
    paintedAt = state.exposure;
    byId("method").value = data.pairs[shown].method;
    byId("sky").value = shown;
    byId("wipe").value = state.wipe;
    byId("exposure").value = state.exposure;
    byId("exposure-ev").value = `${state.exposure} EV`;
    byId("pair").style.setProperty("--wipe", `${state.wipe}%`);
  };
}
