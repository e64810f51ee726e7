// The report of `clinspan tag`: the notes, their filters and the commonest mentions.

const MENTIONS = 30;
const NO_STATUS = "no status";

for (const note of data.notes) {
  const points = new CodePoints(note.text);
  note.entities = unpack(note.entities);
  for (const entity of note.entities) {
    entity.mention = points.slice(entity.start, entity.end).replace(/\s+/g, " ").toLowerCase();
  }
}
const everyEntity = data.notes.flatMap((note) => note.entities);
const statusesOf = (entity) => (entity.status.length ? entity.status : [NO_STATUS]);
const meaningOf = new Map(data.kinds.flatMap((kind) => legend.remarks(kind)).map(({ word, meaning }) => [word, meaning]));

/** A status as it is drawn in the notes, so that the filter is the key as well. */
function drawStatus(status) {
  const sample = element("mark", {}, status);
  sample.dataset.status = status === NO_STATUS ? "" : status;
  sample.dataset.meaning = meaningOf.get(status) ?? "";
  return element("span", { className: "clinspan-text sample" }, sample);
}

function drawNote({ note, entities }) {
  const details = note.details.map(([name, value]) => element("span", { className: "quiet" }, `${name}: ${value}`));
  const heading = element("header", {}, element("h3", {}, note.id), ...details);
  return element("article", { className: "card" }, heading, drawText(note.text, entities, legend));
}

const listing = new Listing(byId("notes"), drawNote);
const labels = new Facet(byId("labels"), everyEntity.map((entity) => entity.label), update, (l) => legend.swatch(l));
const statuses = new Facet(byId("statuses"), everyEntity.flatMap(statusesOf), update, drawStatus);
let chosenMention = null;

const mentionKey = (entity) => `${entity.label}\n${entity.mention}`;

function drawMentions(entities) {
  const groups = new Map();
  for (const entity of entities) {
    const key = mentionKey(entity);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(entity);
  }
  const commonest = [...groups].sort((a, b) => b[1].length - a[1].length).slice(0, MENTIONS);
  const rows = commonest.map(([key, group]) => {
    const { label, mention } = group[0];
    const button = element("button", { className: "link", ariaPressed: key === chosenMention }, mention);
    button.onclick = () => {
      chosenMention = key === chosenMention ? null : key;
      update();
      byId("mentions").querySelector("button")?.focus();
    };
    const split = commonestFirst(tally(group.flatMap((entity) => entity.status)));
    const words = split.map(([status, count]) => `${numbers.format(count)} ${status}`).join(", ");
    const name = element("div", {}, button, element("div", { className: "quiet" }, words));
    return [name, legend.swatch(label), numbers.format(group.length)];
  });
  byId("mentions").replaceChildren(table(["mention", "label", "count"], rows));
}

function update() {
  const lowest = byId("score").valueAsNumber;
  const query = byId("search").value.trim().toLowerCase();
  const narrowed = Boolean(labels.chosen.size || statuses.chosen.size || lowest || chosenMention);
  const passes = (entity) =>
    labels.passes([entity.label]) &&
    statuses.passes(statusesOf(entity)) &&
    (entity.score ?? 1) >= lowest &&
    (!chosenMention || mentionKey(entity) === chosenMention);
  const shown = data.notes
    .filter((note) => !query || [note.id, note.text].some((text) => text.toLowerCase().includes(query)))
    .map((note) => ({ note, entities: narrowed ? note.entities.filter(passes) : note.entities }))
    .filter(({ entities }) => entities.length || !narrowed);
  const entities = shown.flatMap((item) => item.entities);
  const filtered = narrowed || query;
  const share = (part, whole, noun) => (filtered ? `${numbers.format(part.length)} of ` : "") + counted(whole.length, noun);
  byId("summary").textContent = `${share(shown, data.notes, "note")}, ${share(entities, everyEntity, "span")}`;
  byId("lowest").value = lowest.toFixed(2);
  byId("clear").hidden = !filtered;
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
  labels.clear();
  statuses.clear();
  chosenMention = null;
  byId("search").value = "";
  byId("score").value = 0;
  update();
};
updateBadges();
update();
