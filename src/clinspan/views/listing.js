// Long lists, and the filters over them.

const PAGE = 1000;
const FIRST_STEP = 25;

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

/** A row of toggles, one for each of the values that the items have. With none pressed, everything passes. */
class Facet {
  constructor(container, items, valuesOf, onChange, draw = (value) => value) {
    Object.assign(this, { valuesOf, chosen: new Set() });
    this.buttons = commonestFirst(tally(items.flatMap(valuesOf))).map(([value]) => {
      const button = element("button", { className: "chip", value }, draw(value), element("span", { className: "count" }));
      button.onclick = () => {
        if (!this.chosen.delete(value)) this.chosen.add(value);
        onChange();
      };
      return container.appendChild(button);
    });
  }

  passes(item) {
    return !this.chosen.size || this.valuesOf(item).some((value) => this.chosen.has(value));
  }

  /** The items that pass every facet. A button counts those of its value that the other facets pass. */
  static narrow(facets, items) {
    const passing = (some) => some.reduce((left, facet) => left.filter((item) => facet.passes(item)), items);
    const active = facets.filter((facet) => facet.chosen.size);
    const passed = passing(active);
    for (const facet of facets) {
      const counts = new Map();
      for (const item of facet.chosen.size ? passing(active.filter((other) => other !== facet)) : passed) {
        tally(facet.valuesOf(item), counts);
      }
      for (const button of facet.buttons) {
        button.ariaPressed = facet.chosen.has(button.value);
        button.lastChild.textContent = numbers.format(counts.get(button.value) ?? 0);
        button.classList.toggle("empty", !counts.has(button.value));
      }
    }
    return passed;
  }
}
