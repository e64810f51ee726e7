// The review page: getting notes in, going through them, and downloading them.

const EXAMPLE = `A 67-year-old woman has had a productive cough and fever for two days. She denies chest pain.
Chest x-ray shows a right lower lobe opacity, concerning for pneumonia.

History of appendectomy. Her father had colon cancer.

PLAN: Start levofloxacin 750 mg PO daily. Return if shortness of breath develops.`;

const legends = new Map(data.legends.map((own) => [own.name, new Legend(own)]));
/** The scheme of the open note, and of the next new one. */
let legend = legends.get(data.scheme);
// Notes are patient data: they stay in this tab's memory.
let notes = [];
let pasted = 0;

const listed = () => (byId("order").value === "doubt" ? notes.toSorted((a, b) => a.certainty - b.certainty) : notes);

function drawEntry(note) {
  const words = `${note.history.length ? "edited, " : ""}${note.entities.length}`;
  const tick = element("span", { className: "tick", role: "img", ariaLabel: "reviewed", hidden: !note.reviewed }, "\u2713");
  const properties = { ariaCurrent: note === editor.note, title: note.name, onclick: () => show(note) };
  return element("button", properties, element("span", {}, note.name), element("span", { className: "count" }, words), tick);
}

function drawProgress() {
  const done = notes.filter((note) => note.reviewed).length;
  byId("progress").hidden = byId("download-all").disabled = !notes.length;
  byId("done").textContent = `${numbers.format(done)} of ${numbers.format(notes.length)} reviewed`;
  byId("share").value = done / (notes.length || 1);
  byId("download").disabled = !done;
  byId("download").textContent = `Download ${numbers.format(done)} reviewed`;
  byId("reviewed").checked = editor.note?.reviewed;
}

function drawList() {
  const entries = new DocumentFragment();
  for (const note of listed()) entries.append(drawEntry(note));
  const { scrollTop } = byId("list");
  byId("list").replaceChildren(entries);
  byId("list").scrollTop = scrollTop;
  drawProgress();
}

/** A note from its beginning, or with none the box for a new one. */
function show(note) {
  editor.open(note);
  legend = note?.legend ?? legend;
  byId("scheme").value = legend.name;
  // A box that is hidden keeps the focus until the browser next draws the page, and until then would swallow the keys.
  editor.resume();
  byId("compose").hidden = Boolean(note);
  if (!note) byId("text").focus();
  drawList();
  byId("list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  scrollTo(0, 0);
}

function tagPasted() {
  queue(async () => {
    const text = byId("text").value;
    if (!text.trim()) return "Paste a note first.";
    say("Tagging\u2026");
    let number = pasted + 1;
    while (notes.some((note) => note.name === `note-${number}`)) number++;
    notes.push(await tagged({ id: `note-${number}`, text }, legend));
    pasted = number;
    // Whatever was typed during the wait stays in the box.
    if (byId("text").value === text) byId("text").value = "";
    byId("example").disabled = Boolean(byId("text").value);
    show(notes.at(-1));
  });
}

/** The scheme that has the most of the spans' labels. `likeliest` wins a tie. */
function schemeOf(entities, likeliest) {
  const known = ({ labels }) => entities.filter(({ label }) => labels.includes(label)).length;
  return [...legends.values()].reduce((best, other) => (known(other) > known(best) ? other : best), likeliest);
}

function openFiles(files) {
  queue(async () => {
    const opened = [];
    let repeated = 0;
    const key = (record) => JSON.stringify([nameOf(record), record.text]);
    try {
      for (const file of files) {
        const records = await readFile(file, complain).catch((error) => complain(`${file.name}: ${error.message}`) ?? []);
        const usual = schemeOf(records.flatMap((record) => record.entities ?? []), legend);
        const twins = new Map(notes.map((note) => [key(note.record), note]));
        for (const [index, record] of records.entries()) {
          say(`${file.name}: note ${index + 1} of ${records.length}\u2026`);
          const twin = twins.get(key(record));
          // Reviewed work takes the place of the same note unread, which is how a review is resumed.
          if (twin && !(record.entities && record.meta.reviewed && twin.untouched)) {
            repeated++;
            continue;
          }
          const own = schemeOf(record.entities ?? [], legends.get(record.meta?.review_scheme) ?? usual);
          const note = record.entities ? new Note(record, own) : await tagged(record, own).catch((error) => {
            if (!(error instanceof Refusal)) throw error;
            complain(`${file.name}, note ${index + 1}: ${error.message}`);
          });
          if (!note) continue;
          if (twin) notes[notes.indexOf(twin)] = note;
          else notes.push(note);
          twins.delete(key(record));
          if (opened.push(note) === 1 || twin === editor.note) show(note);
          else if (note.fresh) byId("list").append(drawEntry(note));
          if (note.fresh) drawProgress();
        }
      }
    } finally {
      drawList();
    }
    offerToTag(opened.filter((note) => !note.fresh && !note.entities.length && note.untouched));
    return `Opened ${counted(opened.length, "note")}${repeated ? `, and left ${numbers.format(repeated)} already open` : ""}.`;
  });
}

/** An empty list of spans may be someone's verdict, and is also what clinspan convert writes for a plain note. */
function offerToTag(bare) {
  if (!bare.length) return;
  offer(`Opened with an empty list of spans, and not tagged: ${counted(bare.length, "note")}.`, "Tag them", () =>
    tagAgain(bare.filter((note) => note.untouched && notes.includes(note))));
}

/** All of them or none, under `wanted` or else under their own schemes. */
async function tagAgain(chosen, wanted) {
  const again = new Map();
  // A correction made during the wait would be lost.
  byId("work").inert = true;
  try {
    for (const note of chosen) {
      say(`Tagging note ${again.size + 1} of ${chosen.length}\u2026`);
      again.set(note, await tagged(note.record, wanted ?? note.legend));
    }
  } finally {
    byId("work").inert = false;
  }
  notes = notes.map((note) => again.get(note) ?? note);
  legend = wanted ?? legend;
  show(again.get(editor.note) ?? editor.note);
}

function changeScheme() {
  const wanted = legends.get(byId("scheme").value);
  byId("scheme").value = legend.name;
  queue(async () => {
    const others = notes.filter((note) => note.legend !== wanted);
    const work = others.filter((note) => !note.untouched || !note.fresh).length;
    const loss = `This replaces the spans of ${counted(work, "note")} that you corrected, reviewed or opened with spans.`;
    if (!work || confirm(`Tag the notes again as ${wanted.name}? ${loss}`)) await tagAgain(others, wanted);
  });
}

function closeNote() {
  if (editor.note.unsaved && !confirm("Close this note, and lose your work on it?")) return;
  const index = listed().indexOf(editor.note);
  notes = notes.filter((note) => note !== editor.note);
  show(listed()[index] ?? listed().at(-1));
}

function accept() {
  editor.note.mark = true;
  const order = listed(), index = order.indexOf(editor.note);
  const next = [...order.slice(index), ...order].find((note) => !note.reviewed);
  say(next ? "" : "Every note is reviewed.");
  if (next) show(next);
  else drawList();
}

function download(chosen, name) {
  const href = URL.createObjectURL(new Blob(chosen.map((note) => note.toLine()), { type: "application/jsonl" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  for (const note of chosen) note.saved = note.state;
  say(`Downloaded ${numbers.format(chosen.length)} of ${counted(notes.length, "note")}.`);
}

function turn(by) {
  const order = listed();
  show(order.at((order.indexOf(editor.note) + by) % order.length));
}

byId("scheme").append(...[...legends.keys()].map((name) => new Option(name, name, false, name === legend.name)));
byId("scheme").onchange = changeScheme;
byId("tag").onclick = tagPasted;
byId("example").onclick = () => {
  byId("text").value = EXAMPLE;
  tagPasted();
};
byId("text").oninput = ({ target }) => (byId("example").disabled = Boolean(target.value));
byId("new").onclick = () => show(null);
byId("open").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  openFiles([...target.files]);
  target.value = "";
};
byId("order").onchange = () => show(listed().find((note) => !note.reviewed) ?? editor.note);
byId("accept").onclick = accept;
byId("reviewed").onchange = ({ target }) => {
  editor.note.mark = target.checked;
  drawList();
};
byId("close").onclick = closeNote;
byId("download").onclick = () => download(notes.filter((note) => note.reviewed), "reviewed.jsonl");
byId("download-all").onclick = () => download(notes, "all-notes.jsonl");
addEventListener("corrected", drawList);
addEventListener("beforeunload", (event) => notes.some((note) => note.unsaved) && event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") openFiles([...event.dataTransfer.files]);
  });
}
