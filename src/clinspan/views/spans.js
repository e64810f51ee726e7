// Drawing a text with its spans, and their scores on hover or focus.

/** Offsets count code points, while a JavaScript string counts an emoji twice. */
class CodePoints {
  constructor(text) {
    this.points = /[\ud800-\udbff]/.test(text) ? Array.from(text) : text;
    this.length = this.points.length;
  }

  slice(start, end) {
    const part = this.points.slice(start, end);
    return typeof part === "string" ? part : part.join("");
  }
}

class Legend {
  constructor({ name, labels, attributes, hues, defaults, meanings, plain }) {
    Object.assign(this, { name, labels, attributes, plain, hues: new Map(hues), defaults: new Map(defaults) });
    this.meanings = new Map(meanings.map(([name, value, meaning]) => [`${name}=${value}`, meaning]));
  }

  hue(label) {
    if (!this.hues.has(label)) this.hues.set(label, (this.hues.size * 137.5) % 360);
    return this.hues.get(label);
  }

  /** A word for each value that is not a plain one, with what it means. */
  remarks(entity) {
    const speaks = (name, value) => this.defaults.has(name) && !/^(true|false|yes|no|\d+)$/i.test(value);
    return Object.entries(entity.attributes)
      .map(([name, value]) => ({
        word: speaks(name, value) ? value : `${name}=${value}`,
        meaning: this.meanings.get(`${name}=${value}`) ?? "unknown",
      }))
      .filter(({ meaning }) => !this.plain.includes(meaning));
  }

  status(entity) {
    return this.remarks(entity).map(({ word }) => word);
  }

  /** A label's name beside its colour. */
  swatch(label) {
    const node = element("span", { className: "swatch" }, label);
    node.style.setProperty("--hue", this.hue(label));
    return node;
  }
}

const entityOf = new WeakMap();
const blanks = new WeakMap();

/** A report has tens of thousands of spans of a few kinds, and copying a mark is much faster than making one. */
function createMark(entity, legend) {
  let blank = blanks.get(entity.attributes);
  if (blank?.getAttribute("data-label") !== entity.label) {
    blank = element("mark", { tabIndex: 0 });
    blank.style.setProperty("--hue", legend.hue(entity.label));
    const meaning = legend.remarks(entity).map((remark) => remark.meaning).join(" ");
    Object.assign(blank.dataset, { status: legend.status(entity).join(" "), meaning, label: entity.label });
    blanks.set(entity.attributes, blank);
  }
  const mark = blank.cloneNode();
  entityOf.set(mark, entity);
  return mark;
}

/** The text with a mark for each span. Marks nest, and a span that crosses another's end is drawn in two pieces. */
function drawText(text, entities, legend) {
  // One character for one, so that the offsets stand.
  const asNewlines = (run) => (run.endsWith("\n") ? run : "\n".repeat(run.length));
  const points = new CodePoints(text.replace(/\r+\n?|[\v\f\x85\u2028\u2029]/g, asNewlines));
  const pieces = entities
    .flatMap((entity) => {
      const ranges = entity.fragments?.length ? entity.fragments : [[entity.start, entity.end]];
      return ranges.map(([start, end]) => ({ start, end, entity }));
    })
    .sort((a, b) => a.start - b.start || b.end - a.end);
  const cuts = [...new Set([0, points.length, ...pieces.flatMap(({ start, end }) => [start, end])])];
  const root = element("div", { className: "clinspan-text" });
  const stack = [];
  const innermost = () => stack.at(-1)?.mark ?? root;
  const enter = (piece) => {
    piece.mark = innermost().appendChild(createMark(piece.entity, legend));
    stack.push(piece);
  };
  let next = 0;
  cuts.sort((a, b) => a - b);
  cuts.forEach((cut, index) => {
    const ended = stack.findIndex((piece) => piece.end === cut);
    for (const piece of ended < 0 ? [] : stack.splice(ended)) {
      if (piece.end === cut) continue;
      piece.mark.removeAttribute("data-label"); // only the last piece is named
      enter(piece);
      piece.mark.tabIndex = -1;
    }
    while (pieces[next]?.start === cut) enter(pieces[next++]);
    if (cut < points.length) innermost().append(points.slice(cut, cuts[index + 1]));
  });
  return root;
}

function showTooltip(mark) {
  const tooltip = byId("tooltip");
  const entity = entityOf.get(mark);
  document.querySelector("mark[aria-describedby]")?.removeAttribute("aria-describedby");
  tooltip.hidden = !entity;
  if (!entity) return;
  const scores = new Map(Object.entries(entity.attribute_scores ?? {}));
  const rows = [
    ["label", entity.label, entity.score],
    ...Object.entries(entity.attributes).map(([name, value]) => [name, value, scores.get(name)]),
    ...(Array.isArray(entity.details) ? entity.details : []),
  ];
  const cells = rows.flatMap(([name, value, score]) => [name, value, score?.toFixed?.(2) ?? ""]);
  tooltip.replaceChildren(...cells.map((cell) => element("span", {}, cell)));
  mark.setAttribute("aria-describedby", "tooltip");
  const { left, top, bottom } = mark.getBoundingClientRect();
  const fitsBelow = bottom + 8 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${scrollX + Math.max(8, Math.min(left, innerWidth - tooltip.offsetWidth - 24))}px`;
  tooltip.style.top = `${scrollY + (fitsBelow ? bottom + 8 : top - 8 - tooltip.offsetHeight)}px`;
}

for (const type of ["mouseover", "focusin"]) addEventListener(type, (event) => showTooltip(event.target));
addEventListener("keydown", (event) => event.key === "Escape" && showTooltip(null));
