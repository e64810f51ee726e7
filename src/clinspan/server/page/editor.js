// Correcting the open note, by mouse or by keyboard.

const editor = {
  note: null,
  chosen: null,
  /** New spans take the label that was last given, because missed ones come in runs. */
  lastLabel: null,
  /** Whether the keyboard took the focus to a list or a row of values. Only then do the keys stay with it. */
  keyed: false,
  /** The span as it was when the label list got the focus, since typing passes over other labels on its way. */
  relabelled: null,
  /** The span that waits for the other end of a new relation. */
  relating: null,

  open(note) {
    Object.assign(this, { note, chosen: null, relabelled: null });
    byId("sheet").hidden = byId("tools").hidden = !note;
    if (note) this.draw();
  },

  draw() {
    const { note } = this;
    const labels = [...new Set(note.entities.map((entity) => entity.label))].sort();
    byId("title").textContent = note.name;
    byId("undo").disabled = !note.history.length;
    const sections = isListOf(note.record.sections, isSection) ? note.record.sections : [];
    byId("note").replaceChildren(drawText(note.record.text, note.entities, note.legend, { sections }));
    byId("key").replaceChildren(...(labels.length ? labels.map((label) => note.legend.swatch(label)) : ["No spans."]));
    byId("add").hidden = true;
    showTooltip(null);
    this.awaitOtherEnd(null);
    this.choose(this.chosen);
  },

  choose(entity) {
    this.chosen = entity;
    const links = entity ? linksOf(entity, this.note) : [];
    outline(byId("note"), "chosen", [entity]);
    outline(byId("note"), "related", links.map(({ other }) => other));
    byId("span").hidden = !entity;
    byId("hint").hidden = Boolean(entity);
    if (!entity) return;
    const labels = new Set([...this.note.legend.labels, ...this.note.entities.map(({ label }) => label)]);
    byId("mention").textContent = entity.text;
    byId("label").replaceChildren(...[...labels].map((label) => new Option(label, label, false, label === entity.label)));
    byId("attributes").replaceChildren(...this.note.attributesOf(entity.label).map((a, n) => this.drawAttribute(a, n)));
    drawFacts(entity, links);
  },

  drawAttribute({ name, values }, number) {
    const choices = values.map((value, index) => {
      const checked = this.chosen.attributes[name] === value;
      const input = element("input", { type: "radio", id: `value-${number}-${index}`, name, value, checked });
      input.onchange = () => this.changed(this.note.setAttribute(this.chosen, name, value), input.id);
      return element("label", {}, input, value);
    });
    const heading = element("legend", {}, `${name} `, element("kbd", {}, number + 1));
    return element("fieldset", {}, heading, element("div", { className: "chips" }, ...choices));
  },

  /** Redraw after a correction, with the focus on the span, or on the control that the keyboard is working. */
  changed(chosen, controlId) {
    this.chosen = chosen;
    this.draw();
    if (controlId && this.keyed) byId(controlId).focus();
    else this.resume();
    dispatchEvent(new Event("corrected"));
  },

  focus(entity = this.chosen) {
    [...byId("note").querySelectorAll("mark")].find((mark) => entityOf.get(mark) === entity)?.focus();
  },

  /** Leave whichever control has the keys. */
  resume() {
    this.keyed = false;
    document.activeElement.blur();
    this.focus();
    showTooltip(null);
  },

  step(by) {
    const { entities } = this.note;
    this.focus(entities.at(this.chosen ? (entities.indexOf(this.chosen) + by) % entities.length : Math.min(by, 0)));
  },

  cycle(number) {
    const { name, values } = (this.chosen && this.note.attributesOf(this.chosen.label)[number]) ?? {};
    if (!values) return;
    const next = values[(values.indexOf(this.chosen.attributes[name]) + 1) % values.length];
    this.changed(this.note.setAttribute(this.chosen, name, next));
  },

  relabel(label) {
    if (this.relabelled) this.note.undo();
    const entity = (this.relabelled ??= this.chosen);
    this.lastLabel = label;
    if (label === entity.label || !this.keyed) this.relabelled = null;
    this.changed(label === entity.label ? entity : this.note.relabel(entity, label), "label");
  },

  awaitOtherEnd(entity) {
    this.relating = entity;
    outline(byId("note"), "relating", [entity]);
    byId("relate").ariaPressed = Boolean(entity);
    byId("other-end").hidden = !entity;
  },

  /** The first call names one end of a relation, and the second the other. */
  relate() {
    const { relating, chosen } = this;
    if (!chosen || byId("relate").hidden) return;
    this.awaitOtherEnd(relating ? null : chosen);
    this.resume();
    if (!relating || relating === chosen) return;
    const refusal = this.note.relate(relating, chosen);
    this.changed(relating);
    say(refusal ?? "Added a relation.");
  },

  add({ start, end }) {
    const { legend } = this.note;
    const replaced = this.note.overlapping(start, end).length;
    const label = legend.labels.includes(this.lastLabel) ? this.lastLabel : legend.ranks.keys().next().value;
    getSelection().removeAllRanges();
    this.changed(this.note.add(start, end, label, this.chosen));
    say(["Added a span.", "Moved the span's edges."][replaced] ?? `Added a span in place of ${replaced}.`);
  },

  remove() {
    if (!this.chosen) return;
    const index = this.note.entities.indexOf(this.chosen);
    this.note.swap([this.chosen]);
    this.changed(this.note.entities[index] ?? this.note.entities.at(-1));
    say("Removed a span.");
  },

  undo() {
    if (!this.note.history.length) return;
    const undone = new Set(this.note.entities);
    this.note.undo();
    const { entities } = this.note;
    this.changed(entities.find((entity) => !undone.has(entity)) ?? entities.find((entity) => entity === this.chosen));
    say("Undone.");
  },

  /** The words that are selected in the note, without white space at their ends. */
  selection() {
    const root = byId("note").firstChild;
    if (!this.note || !getSelection().rangeCount) return null;
    const range = getSelection().getRangeAt(0);
    if (range.collapsed || !range.intersectsNode(root)) return null;
    const offset = (node, at) => {
      const before = new Range();
      before.selectNodeContents(root);
      const side = before.comparePoint(node, at); // a drag may begin or end outside the note
      if (side <= 0) before.setEnd(node, at);
      return new CodePoints(before.toString()).length;
    };
    let [start, end] = [offset(range.startContainer, range.startOffset), offset(range.endContainer, range.endOffset)];
    const words = this.note.points.slice(start, end);
    start += words.length - words.trimStart().length;
    end -= words.length - words.trimEnd().length;
    return start < end ? { start, end, box: range.getBoundingClientRect() } : null;
  },

  addSelection() {
    const selected = this.selection();
    if (selected) this.add(selected);
    else byId("words").focus();
  },
};

document.addEventListener("selectionchange", () => {
  const selected = editor.selection();
  byId("add").hidden = !selected;
  if (!selected) return;
  showTooltip(null);
  Object.assign(byId("add").style, { left: `${scrollX + selected.box.left}px`, top: `${scrollY + selected.box.bottom + 8}px` });
});

byId("note").addEventListener("focusin", ({ target }) => editor.choose(entityOf.get(target)));
byId("note").onclick = ({ target }) => editor.relating && entityOf.has(target.closest("mark")) && editor.relate();
addEventListener("pointerdown", () => (editor.keyed = false));
byId("add").onmousedown = (event) => event.preventDefault(); // which would clear the selection
byId("add").onclick = () => editor.addSelection();
byId("remove").onclick = () => editor.remove();
byId("undo").onclick = () => editor.undo();
byId("show-labels").onchange = ({ target }) => byId("note").classList.toggle("with-labels", target.checked);
byId("label").onchange = ({ target }) => editor.relabel(target.value);
byId("span").addEventListener("focusout", () => (editor.relabelled = null));
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const words = byId("words").value.trim();
  const place = words && editor.note.find(words, editor.chosen);
  if (!place) return say("Those words are not in the note.");
  byId("words").value = "";
  editor.add(place);
};
