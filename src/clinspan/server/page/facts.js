// The chosen span's relations, codes and value, in the panel of corrections.

function drawRow(what, onRemove, ...parts) {
  // Of another type, it would be the button that Enter presses in its form.
  const remove = element("button", { type: "button", className: "link", ariaLabel: `Remove this ${what}`, onclick: onRemove }, "\u00d7");
  return element("li", {}, element("span", {}, ...parts), remove);
}

function drawLink(link, number) {
  const { note, chosen } = editor;
  const { relation, other } = link;
  const types = [...new Set([relation.label, ...note.typesOf(link)])];
  const list = element("select", { id: `relation-${number}`, ariaLabel: "Relation" }, ...types.map((type) => new Option(type, type)));
  const retype = (label) => {
    note.retype(relation, label);
    editor.changed(chosen, label && list.id);
  };
  list.onchange = () => retype(list.value);
  const words = element("b", {}, other.text);
  return drawRow("relation", () => retype(null), types.length > 1 ? list : relation.label, other === link.head ? " of " : ": ", words);
}

function drawFacts(entity, links) {
  const { note } = editor;
  const alter = (fields) => editor.changed(note.swap([entity], { ...entity, ...fields }));
  byId("relations").replaceChildren(...links.map(drawLink));
  byId("relate").hidden = !isListOf(note.record.relations ?? [], isRelation);

  byId("coding").hidden = !isListOf(entity.codes ?? [], isCode);
  const codes = byId("coding").hidden ? [] : (entity.codes ?? []);
  const without = (code) => () => alter({ codes: codes.filter((own) => own !== code) });
  byId("codes").replaceChildren(...codes.map((code) => drawRow("code", without(code), spellCode(code))));
  const alike = note.entities.find(({ label, codes }) => label === entity.label && isListOf(codes, isCode) && codes.length);
  byId("system").value = (codes[0] ?? alike?.codes[0])?.system ?? USUAL_SYSTEMS.get(entity.label) ?? "";
  byId("code").value = "";

  const parts = Object.entries(entity.value?.constructor === Object ? entity.value : {}).map((pair) => pair.join(" "));
  byId("value").replaceChildren(...(parts.length ? [drawRow("value", () => alter({ value: undefined }), parts.join(", "))] : []));
}

const USUAL_SYSTEMS = new Map(data.systems.flatMap(([system, labels]) => labels.map((label) => [label, system])));
byId("systems").append(...data.systems.map(([system]) => new Option(system)));
byId("relate").onclick = () => editor.relate();
byId("coding").onsubmit = (event) => {
  event.preventDefault();
  const codes = byId("code").value.match(/[^\s,;+]+/g) ?? [];
  editor.changed(editor.note.setCodes(editor.chosen, byId("system").value.trim(), codes));
};
