// Drawing a text with its spans.

/** More colours than this cannot be told apart at a glance, so the labels are written out. */
const MANY_LABELS = 16;

class Legend {
  constructor({ name, labels, attributes, relations, ranks, paints, defaults, meanings, plain }) {
    Object.assign(this, { name, labels, attributes, relations, paints, plain });
    Object.assign(this, { ranks: new Map(ranks), defaults: new Map(defaults) });
    this.meanings = new Map(meanings.map(([name, value, meaning]) => [`${name}=${value}`, meaning]));
  }

  /** The style that gives a label its colour. */
  paint(label) {
    if (!this.ranks.has(label)) this.ranks.set(label, this.ranks.size);
    return this.paints[this.ranks.get(label) % this.paints.length];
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
    return element("span", { className: "swatch", style: this.paint(label) }, label);
  }
}

const entityOf = new WeakMap();
const blanks = new WeakMap();

/** A report has tens of thousands of spans of a few kinds, and copying a mark is much faster than making one. */
function createMark(entity, legend) {
  let blank = blanks.get(entity.attributes);
  if (blank?.getAttribute("data-label") !== entity.label) {
    blank = element("mark", { tabIndex: 0, style: legend.paint(entity.label) });
    const meaning = legend.remarks(entity).map((remark) => remark.meaning).join(" ");
    Object.assign(blank.dataset, { status: legend.status(entity).join(" "), meaning, label: entity.label });
    blanks.set(entity.attributes, blank);
  }
  const mark = blank.cloneNode();
  entityOf.set(mark, entity);
  return mark;
}

/**
 * The text with a mark for each span. Marks nest, and a span that crosses another's end is drawn in two pieces.
 * Each of the `sections` is named where it starts, and the `hits` of a search, which are in order, are lit.
 */
function drawText(text, entities, legend, { sections = [], hits = [] } = {}) {
  // One character for one, so that the offsets stand.
  const asNewlines = (run) => (run.endsWith("\n") ? run : "\n".repeat(run.length));
  const points = new CodePoints(text.replace(/\r+\n?|[\v\f\x85\u2028\u2029]/g, asNewlines));
  const pieces = entities
    .flatMap((entity) => {
      const ranges = entity.fragments?.length ? entity.fragments : [[entity.start, entity.end]];
      return ranges
        .toSorted((a, b) => a[0] - b[0])
        .map(([start, end], index) => ({ start, end, entity, continued: index > 0, continues: index < ranges.length - 1 }));
    })
    .sort((a, b) => a.start - b.start || b.end - a.end);
  const names = new Map(sections.filter(({ start, name }) => name && start < points.length).map(({ start, name }) => [start, name]));
  const cuts = [...new Set([0, points.length, ...names.keys(), ...[...pieces, ...hits].flatMap(({ start, end }) => [start, end])])];
  const root = element("div", { className: "clinspan-text" });
  const stack = [];
  const innermost = () => stack.at(-1)?.mark ?? root;
  const holders = new Set();
  const enter = (piece) => {
    if (stack.length) holders.add(innermost());
    // A span is one stop for Tab, and only its last piece is named.
    const [isFirst, mark] = [!piece.mark, innermost().appendChild(createMark(piece.entity, legend))];
    if (!isFirst || piece.continued) mark.tabIndex = -1;
    if (isFirst && piece.continued) mark.dataset.continued = "";
    if (piece.continues) mark.removeAttribute("data-label");
    stack.push(Object.assign(piece, { mark }));
  };
  let next = 0, hit = 0;
  cuts.sort((a, b) => a - b);
  cuts.forEach((cut, index) => {
    const ended = stack.findIndex((piece) => piece.end === cut);
    for (const piece of ended < 0 ? [] : stack.splice(ended)) {
      if (piece.end === cut && piece.continues) piece.mark.dataset.continues = "";
      if (piece.end === cut) continue;
      piece.mark.removeAttribute("data-label");
      enter(piece);
    }
    if (names.has(cut)) innermost().appendChild(element("small", { className: "section" })).dataset.name = names.get(cut);
    while (pieces[next]?.start === cut) enter(pieces[next++]);
    while (hits[hit]?.end <= cut) hit++;
    const words = points.slice(cut, cuts[index + 1]);
    if (words) innermost().append(hits[hit]?.start <= cut ? element("span", { className: "hit" }, words) : words);
  });
  // So that a style can reach a span's own words, and leave those of the spans inside it.
  for (const node of [...holders].flatMap((mark) => [...mark.childNodes])) {
    if (node instanceof Text) node.replaceWith(element("span", {}, node.data));
  }
  return root;
}

/** Give a class to the marks of some spans, and take it from all others. */
function outline(root, className, entities) {
  for (const mark of root.querySelectorAll("mark")) mark.classList.toggle(className, entities.includes(entityOf.get(mark)));
}
