// What both reports need: their spans, long lists, and the filters over those.

const PAGE = 1000;
const FIRST_STEP = 25;

const legend = new Legend(data.legend);
for (const kind of data.kinds) {
  kind.attributes = Object.fromEntries(kind.pairs);
  kind.status = legend.status(kind);
}

/** A row of SpanPacker in records.py. */
class PackedSpan {
  constructor([start, end, place, scores, fragments, details]) {
    const kind = data.kinds[place];
    this.start = start;
    this.end = end;
    this.label = kind.label;
    this.attributes = kind.attributes;
    this.status = kind.status;
    this.score = scores[0];
    this.fragments = fragments;
    this.details = details;
    this.scores = scores;
    this.kind = kind;
  }

  get attribute_scores() {
    return Object.fromEntries(this.kind.pairs.map(([name], index) => [name, this.scores[index + 1]]));
  }
}

const unpack = (rows) => rows.map((row) => new PackedSpan(row));

/** Draws a list in steps, so that the page answers at once, and waits to be asked after every thousand items. */
class Listing {
  constructor(container, draw) {
    Object.assign(this, { container, draw });
    this.more = element("button", { className: "more", hidden: true, onclick: () => this.extend(this.drawn + PAGE) });
    container.after(this.more);
  }

  show(items) {
    Object.assign(this, { items, drawn: 0 });
    this.container.replaceChildren();
    this.extend(PAGE);
  }

  extend(goal) {
    // The steps grow, because each costs a layout of the page.
    const step = this.items.slice(this.drawn, Math.min(goal, Math.max(FIRST_STEP, 8 * this.drawn)));
    this.container.append(...step.map(this.draw));
    this.drawn += step.length;
    const busy = this.drawn < Math.min(goal, this.items.length);
    this.container.ariaBusy = busy;
    this.more.hidden = busy || this.drawn === this.items.length;
    this.more.textContent = `Show more (${numbers.format(this.items.length - this.drawn)} left)`;
    // The next step waits until this one is painted, and lapses if a filter has changed the list by then.
    const { items } = this;
    if (busy) requestAnimationFrame(() => setTimeout(() => items === this.items && this.extend(goal)));
  }
}

function tally(values, counts = new Map()) {
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

const commonestFirst = (counts) => [...counts].sort((a, b) => b[1] - a[1]);

/** A row of toggles, one for each of the values. With none pressed, everything passes. */
class Facet {
  constructor(container, values, onChange, draw = (value) => value) {
    this.chosen = new Set();
    this.buttons = commonestFirst(tally(values)).map(([value, count]) => {
      const amount = element("span", { className: "count" }, numbers.format(count));
      const button = element("button", { className: "chip", value, ariaPressed: "false" }, draw(value), amount);
      button.onclick = () => {
        if (!this.chosen.delete(value)) this.chosen.add(value);
        button.ariaPressed = this.chosen.has(value);
        onChange();
      };
      return container.appendChild(button);
    });
  }

  passes(values) {
    return !this.chosen.size || values.some((value) => this.chosen.has(value));
  }

  clear() {
    this.chosen.clear();
    for (const button of this.buttons) button.ariaPressed = false;
  }
}
