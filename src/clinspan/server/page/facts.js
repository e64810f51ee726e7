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
  byId("choices").replaceChildren();
  byId("code").value = "";

  const parts = Object.entries(entity.value?.constructor === Object ? entity.value : {}).map((pair) => pair.join(" "));
  byId("value").replaceChildren(...(parts.length ? [drawRow("value", () => alter({ value: undefined }), parts.join(", "))] : []));
}

/** A clear term sets the code. Otherwise the user chooses, since a wrong code is worse than none. */
async function lookUp(term, entity) {
  const { meanings, nearest } = await ask("v1/review/codes", { term, label: entity.label });
  if (editor.chosen !== entity) return "The code was not set, since another span was chosen.";
  const set = (codes) => editor.changed(editor.note.swap([entity], { ...entity, codes }));
  if (meanings.length === 1) return set(meanings[0]);
  const [, system, code] = term.match(/^([^\s:]+):\s*(\S+)$/) ?? [];
  const choices = meanings.length ? meanings : code ? [[{ system, code }]] : nearest.map((concept) => [concept]);
  const draw = (codes) => element("button", { type: "button", onclick: () => set(codes) }, codes.map(spellCode).join(" + "));
  const unknown = `No code is known for it.${nearest.length ? " The nearest:" : ""}`;
  const lead = meanings.length ? "It has several meanings:" : code ? "No vocabulary has it. Set it as typed:" : unknown;
  byId("choices").replaceChildren(element("p", { className: "quiet", role: "status" }, lead), ...choices.map(draw));
  byId("choices").scrollIntoView({ block: "nearest" });
}

byId("relate").onclick = () => editor.relate();
byId("coding").onsubmit = (event) => {
  event.preventDefault();
  const [term, entity] = [byId("code").value.trim(), editor.chosen];
  queue(() => lookUp(term, entity));
};
