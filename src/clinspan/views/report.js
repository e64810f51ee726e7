// The report of `clinspan tag`: the notes, their filters and the commonest mentions.

const MENTIONS = 30;
const WORDINGS = 4;
const NO_STATUS = "no status";

for (const note of data.notes) {
  const points = new CodePoints(note.text);
  note.entities = unpack(note.entities);
  for (const entity of note.entities) {
    entity.note = note;
    entity.text = (entity.fragments ?? [[entity.start, entity.end]]).map((range) => points.slice(...range)).join(" \u2026 ");
    entity.mention = entity.text.replace(/\s+/g, " ").toLowerCase();
    // Wordings of one code are one mention. Without a code, only the same words are.
    entity.group = `${entity.label}\n${entity.coding.key ? `\n${entity.coding.key}` : entity.mention}`;
  }
}
const everyEntity = data.notes.flatMap((note) => note.entities);
const codedLabels = new Set(everyEntity.filter(({ coding }) => coding.key).map(({ label }) => label));
const meaningOf = new Map(data.kinds.flatMap((kind) => legend.remarks(kind)).map(({ word, meaning }) => [word, meaning]));

/** A status as it is drawn in the notes, so that the filter is the key as well. */
function drawStatus(status) {
  const sample = element("mark", {}, status);
  sample.dataset.status = status === NO_STATUS ? "" : status;
  sample.dataset.meaning = meaningOf.get(status) ?? "";
  return element("span", { className: "clinspan-text sample" }, sample);
}

const hasFacts = (entity) => entity.value || entity.coding.key || entity.links.some((link) => link.head === entity);

/** A row for each span with a value, a code or a relation that it heads. It is drawn when it is first opened. */
function drawFacts(entities) {
  const lines = (texts) => element("div", {}, ...texts.map((text) => element("div", {}, text)));
  const row = (entity) => [
    entity.text,
    entity.status.join(", "),
    entity.section ?? "",
    entity.value ?? "",
    lines(entity.links.filter((link) => link.head === entity).map(({ relation, child }) => `${relation.label}: ${child.text}`)),
    lines(entity.coding.codes.map(spellCode)),
  ];
  const details = element("details", { className: "facts" }, element("summary", { className: "quiet" }, "Values, relations and codes"));
  const fill = () => details.append(table(["mention", "status", "section", "value", "relations", "code"], entities.filter(hasFacts).map(row)));
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

function drawNote({ note, entities, hits }) {
  const details = note.details.map(([name, value]) => element("span", { className: "quiet" }, `${name}: ${value}`));
  const heading = element("header", {}, element("h3", {}, note.id), ...details);
  const text = drawText(note.text, entities, legend, { sections: note.sections, hits });
  return element("article", { className: "card" }, heading, text, ...(entities.some(hasFacts) ? [drawFacts(entities)] : []));
}

const listing = new Listing(byId("notes"), drawNote);
const facet = (id, valuesOf, draw) => new Facet(byId(id), everyEntity, valuesOf, update, draw);
const facets = [
  facet("presence", (entity) => [entity.kind.present ? "present" : "not present"]),
  facet("labels", (entity) => [entity.label], (label) => legend.swatch(label)),
  facet("statuses", (entity) => (entity.status.length ? entity.status : [NO_STATUS]), drawStatus),
  facet("sections", (entity) => [entity.section ?? "no section"]),
];
/** One span of the group that is chosen under the commonest mentions. */
let chosenMention = null;

const titleOf = ({ coding, mention }) => coding.codes.map(({ code, name }) => name ?? code).join(" + ") || mention;
const spellTally = (counts) => counts.map(([words, count]) => `${numbers.format(count)} ${words}`).join(", ");

function drawMentions(entities) {
  const groups = new Map();
  for (const entity of entities) {
    if (!groups.has(entity.group)) groups.set(entity.group, []);
    groups.get(entity.group).push(entity);
  }
  // Otherwise "daily" and "by mouth" would head every list.
  const isMain = ([{ label }]) => codedLabels.has(label);
  const commonest = [...groups.values()].sort((a, b) => isMain(b) - isMain(a) || b.length - a.length).slice(0, MENTIONS);
  const rows = commonest.map((group) => {
    const [first] = group;
    const pressed = first.group === chosenMention?.group;
    const button = element("button", { className: "link", ariaPressed: pressed }, titleOf(first));
    button.onclick = () => {
      chosenMention = pressed ? null : first;
      update();
      byId("mentions").querySelector("button")?.focus();
    };
    const wordings = commonestFirst(tally(group.map((entity) => entity.mention))).map(([words]) => words);
    const coded = `${first.coding.key}: ${wordings.slice(0, WORDINGS).join(", ")}${wordings.length > WORDINGS ? ", \u2026" : ""}`;
    const statuses = spellTally(commonestFirst(tally(group.flatMap((entity) => entity.status))));
    const lines = [[first.coding.key && coded], [legend.swatch(first.label), statuses && `: ${statuses}`]];
    const name = element("div", {}, button, ...lines.map((line) => element("div", { className: "quiet" }, ...line)));
    return [name, numbers.format(group.length)];
  });
  byId("mentions").replaceChildren(table(["mention", "count"], rows));
}

/** The notes that a search finds, each with its hits and with the spans that are found: by words, code, or the note's id. */
function search(query) {
  if (!query) return data.notes.map((note) => ({ note, entities: note.entities, hits: [] }));
  const pattern = searchPattern(query);
  const names = (text) => text.search(pattern) >= 0;
  const isCode = (code) => code.toLowerCase().startsWith(query.toLowerCase());
  const coded = new Set(data.codings.filter(({ codes }) => codes.some(({ code, name }) => isCode(code) || names(name ?? ""))));
  return data.notes.flatMap((note) => {
    const hits = occurrences(note.text, pattern);
    const whole = names(note.id);
    const inHit = new Uint8Array(hits.at(-1)?.end ?? 0);
    for (const { start, end } of hits) inHit.fill(1, start, end);
    const touched = (entity) => (entity.fragments ?? [[entity.start, entity.end]]).some((range) => inHit.subarray(...range).includes(1));
    // A short number is part of many ids, so an id stands for all of a note's spans only where the text has no hit.
    const entities = note.entities.filter((entity) => (hits.length ? touched(entity) : whole) || coded.has(entity.coding));
    return whole || hits.length || entities.length ? [{ note, entities, hits }] : [];
  });
}

/** Each filter that is on, with how to take it off. */
function activeFilters() {
  const [query, lowest] = [byId("search").value.trim(), byId("score").valueAsNumber];
  return [
    query && [`\u201c${query}\u201d`, () => (byId("search").value = "")],
    ...facets.flatMap(({ chosen }) => [...chosen].map((value) => [value, () => chosen.delete(value)])),
    lowest && [`score from ${lowest.toFixed(2)}`, () => (byId("score").value = 0)],
    chosenMention && [titleOf(chosenMention), () => (chosenMention = null)],
  ].filter(Boolean);
}

function drawActive([name, takeOff]) {
  const onclick = () => {
    takeOff();
    update();
  };
  return element("button", { className: "chip", ariaLabel: `Take off the filter ${name}`, onclick }, `${name} \u00d7`);
}

function update() {
  const [query, lowest] = [byId("search").value.trim(), byId("score").valueAsNumber];
  const active = activeFilters();
  const narrowed = active.length > (query ? 1 : 0);
  const found = search(query);
  const candidates = found
    .flatMap((item) => item.entities)
    .filter((entity) => (entity.score ?? 1) >= lowest && (!chosenMention || entity.group === chosenMention.group));
  const entities = Facet.narrow(facets, candidates);
  const passed = new Set(narrowed ? entities : []);
  const keepPassed = (item) => ({ ...item, entities: item.entities.filter((entity) => passed.has(entity)) });
  const shown = narrowed ? found.map(keepPassed).filter((item) => item.entities.length) : found;
  const share = (part, whole, noun) => (active.length ? `${numbers.format(part.length)} of ` : "") + counted(whole.length, noun);
  byId("summary").textContent = `${share(shown, data.notes, "note")}, ${share(entities, everyEntity, "span")}`;
  byId("lowest").value = lowest.toFixed(2);
  byId("clear").hidden = !active.length;
  byId("active").replaceChildren(...active.map(drawActive));
  byId("nothing").hidden = shown.length || !active.length;
  listing.show(shown);
  drawMentions(entities);
}

function updateBadges() {
  byId("notes").classList.toggle("with-labels", byId("show-labels").checked);
  byId("notes").classList.toggle("without-status", !byId("show-status").checked);
}

byId("search").oninput = byId("score").oninput = update;
byId("show-labels").onchange = byId("show-status").onchange = updateBadges;
byId("clear").onclick = () => {
  for (const [, takeOff] of activeFilters()) takeOff();
  update();
};
byId("by-section").hidden = data.sections.length < 2;
byId("show-labels").checked = new Set(data.kinds.map(({ label }) => label)).size > MANY_LABELS;
updateBadges();
update();
