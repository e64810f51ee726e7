// Correcting the open note, by mouse or by keyboard.

const editor = {
  note: null,
  chosen: null,
  /** New spans take the label that was last given, because missed ones come in runs. */
  lastLabel: null,

  open(note) {
    Object.assign(this, { note, chosen: null });
    byId("sheet").hidden = byId("tools").hidden = !note;
    if (note) this.draw();
  },

  draw() {
    const { note } = this;
    const labels = [...new Set(note.entities.map((entity) => entity.label))].sort();
    byId("title").textContent = note.name;
    byId("undo").disabled = !note.history.length;
    byId("note").replaceChildren(drawText(note.record.text, note.entities, note.legend));
    byId("key").replaceChildren(...(labels.length ? labels.map((label) => note.legend.swatch(label)) : ["No spans."]));
    byId("add").hidden = true;
    showTooltip(null);
    this.choose(this.chosen);
  },

  marksOf(entity) {
    return [...byId("note").querySelectorAll("mark")].filter((mark) => entityOf.get(mark) === entity);
  },

  choose(entity) {
    this.chosen = entity;
    for (const mark of byId("note").querySelectorAll(".chosen")) mark.classList.remove("chosen");
    byId("span").hidden = !entity;
    byId("hint").hidden = Boolean(entity);
    if (!entity) return;
    for (const mark of this.marksOf(entity)) mark.classList.add("chosen");
    const labels = new Set([...this.note.legend.labels, ...this.note.entities.map(({ label }) => label)]);
    byId("mention").textContent = entity.text;
    byId("label").replaceChildren(...[...labels].map((label) => new Option(label, label, false, label === entity.label)));
    byId("attributes").replaceChildren(...this.note.attributesOf(entity.label).map((a, n) => this.drawAttribute(a, n)));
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

  /** Redraw after a correction, with the focus on the control that made it or else on the span. */
  changed(chosen, controlId) {
    this.chosen = chosen;
    this.draw();
    if (controlId) byId(controlId).focus();
    else this.focus();
    dispatchEvent(new Event("corrected"));
  },

  focus(entity = this.chosen) {
    this.marksOf(entity)[0]?.focus();
  },

  /** Leave whichever control has the keys. */
  resume() {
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

  add({ start, end }) {
    const { legend } = this.note;
    const replaced = this.note.overlapping(start, end).length;
    const label = legend.labels.includes(this.lastLabel) ? this.lastLabel : legend.hues.keys().next().value;
    getSelection().removeAllRanges();
    this.changed(this.note.add(start, end, label));
    byId("message").textContent = replaced ? `Added a span in place of ${counted(replaced, "span")}.` : "Added a span.";
  },

  remove() {
    if (!this.chosen) return;
    const index = this.note.entities.indexOf(this.chosen);
    this.note.swap([this.chosen]);
    this.changed(this.note.entities[index] ?? this.note.entities.at(-1));
    byId("message").textContent = "Removed a span.";
  },

  undo() {
    if (!this.note.history.length) return;
    const undone = new Set(this.note.entities);
    this.note.undo();
    this.changed(this.note.entities.find((entity) => !undone.has(entity)));
    byId("message").textContent = "Undone.";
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
byId("add").onmousedown = (event) => event.preventDefault(); // which would clear the selection
byId("add").onclick = () => editor.addSelection();
byId("remove").onclick = () => editor.remove();
byId("undo").onclick = () => editor.undo();
byId("show-labels").onchange = ({ target }) => byId("note").classList.toggle("with-labels", target.checked);
byId("label").onchange = ({ target }) => {
  editor.lastLabel = target.value;
  editor.changed(editor.note.relabel(editor.chosen, target.value), "label");
};
byId("find").onsubmit = (event) => {
  event.preventDefault();
  const words = byId("words").value.trim();
  const place = words && editor.note.find(words, editor.chosen?.start ?? 0);
  byId("message").textContent = "Those words are not in the note.";
  if (!place) return;
  byId("words").value = "";
  editor.add(place);
};
