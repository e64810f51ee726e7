// The review page: getting notes in, having them tagged, and downloading them.

const EXAMPLE = `A 67-year-old woman has had a productive cough and fever for two days. She denies chest pain.
Chest x-ray shows a right lower lobe opacity, concerning for pneumonia.

History of appendectomy. Her father had colon cancer.

PLAN: Start levofloxacin 750 mg PO daily. Return if shortness of breath develops.`;

const legends = new Map(data.legends.map((own) => [own.name, new Legend(own)]));
let legend = legends.get(data.scheme);
// Notes are patient data: they stay in this tab's memory, and so does the token.
let notes = [];
let token = null;
let pasted = 0;
let tasks = Promise.resolve();

function complain(message) {
  byId("problems").hidden = false;
  byId("problems").append(element("p", {}, message));
}

/** Tasks that wait for the service run one at a time, so that none sees another's half-made change. */
function queue(task) {
  tasks = tasks.then(async () => {
    byId("problems").hidden = true;
    byId("problems").replaceChildren();
    byId("tag").disabled = byId("scheme").disabled = true;
    await task().catch((error) => complain(error.message));
    byId("tag").disabled = byId("scheme").disabled = false;
    byId("message").textContent = "";
  });
}

function askForToken() {
  byId("unlock").hidden = false;
  byId("message").textContent = token ? "That token was refused." : "";
  byId("token").focus();
  return new Promise((resolve) => {
    byId("unlock").onsubmit = (event) => {
      event.preventDefault();
      byId("unlock").hidden = true;
      resolve(byId("token").value.trim());
    };
  });
}

async function tagged(record, { name }) {
  const response = await fetch("v1/tag", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ documents: [{ text: record.text }], scheme: name }),
  }).catch(() => Promise.reject(new Error("The service does not answer. Is clinspan serve still running?")));
  if (response.status === 401) {
    token = await askForToken();
    return tagged(record, { name });
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(`Not tagged: ${answer.detail}`);
  return new Note(record, answer.documents[0].entities, legends.get(name));
}

function drawEntry(note) {
  const count = element("span", { className: "count" }, `${note.history.length ? "edited, " : ""}${note.entities.length}`);
  const properties = { ariaCurrent: note === editor.note, title: note.name, onclick: () => show(note) };
  return element("button", properties, element("span", {}, note.name), count);
}

function drawList() {
  const entries = new DocumentFragment();
  for (const note of notes) entries.append(drawEntry(note));
  const focused = byId("list").contains(document.activeElement);
  byId("list").replaceChildren(entries);
  if (focused) byId("list").querySelector("[aria-current=true]")?.focus();
  byId("download").disabled = !notes.length;
}

/** A note, or with none the box for a new one. */
function show(note) {
  editor.open(note);
  byId("compose").hidden = Boolean(note);
  if (!note) byId("text").focus();
  // A hidden box keeps the focus until the browser next draws the page, and until then would swallow the keys.
  else if (byId("compose").contains(document.activeElement)) document.activeElement.blur();
  drawList();
}

function tagPasted() {
  queue(async () => {
    const text = byId("text").value;
    if (!text.trim()) throw new Error("Paste a note first.");
    byId("message").textContent = "Tagging\u2026";
    do pasted++;
    while (notes.some((note) => note.name === `note-${pasted}`));
    const note = await tagged({ id: `note-${pasted}`, text }, legend);
    notes.push(note);
    byId("text").value = "";
    byId("example").disabled = false;
    show(note);
  });
}

function openFiles(files) {
  queue(async () => {
    let opened = 0;
    for (const file of files) {
      const records = await readFile(file, complain).catch((error) => complain(`${file.name}: ${error.message}`) ?? []);
      // A file with spans is earlier work, to go on with. Its notes without any were left so on purpose.
      const annotated = records.some((record) => record.entities.length);
      for (const [index, record] of records.entries()) {
        byId("message").textContent = `${file.name}: note ${index + 1} of ${records.length}\u2026`;
        try {
          notes.push(annotated ? new Note(record, record.entities, legend) : await tagged(record, legend));
        } catch (error) {
          complain(`${file.name}, note ${index + 1}: ${error.message}`);
          continue;
        }
        if (opened++) byId("list").append(drawEntry(notes.at(-1)));
        else show(notes.at(-1));
      }
    }
  });
}

function changeScheme() {
  const wanted = legends.get(byId("scheme").value);
  byId("scheme").value = legend.name;
  if (notes.some((note) => note.unsaved) && !confirm("Tag every note again, and lose your corrections?")) return;
  queue(async () => {
    byId("message").textContent = "Tagging\u2026";
    const again = new Map();
    for (const note of notes) again.set(note, await tagged(note.record, wanted));
    notes = notes.map((note) => again.get(note));
    legend = wanted;
    byId("scheme").value = legend.name;
    show(again.get(editor.note));
  });
}

function closeNote() {
  if (editor.note.unsaved && !confirm("Close this note, and lose your corrections to it?")) return;
  const index = notes.indexOf(editor.note);
  notes = notes.toSpliced(index, 1);
  show(notes[index] ?? notes.at(-1));
}

function download() {
  const href = URL.createObjectURL(new Blob(notes.map((note) => note.toLine()), { type: "application/jsonl" }));
  element("a", { href, download: "reviewed.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  for (const note of notes) note.saved = note.entities;
  byId("message").textContent = `Downloaded ${counted(notes.length, "note")}.`;
}

const turn = (by) => show(notes.at((notes.indexOf(editor.note) + by) % notes.length));
const KEYS = new Map([
  ["arrowleft", () => editor.step(-1)],
  ["arrowright", () => editor.step(1)],
  ["l", () => byId("label").focus()],
  ["a", () => editor.addSelection()],
  ["delete", () => editor.remove()],
  ["backspace", () => editor.remove()],
  ["u", () => editor.undo()],
  ["p", () => turn(-1)],
  ["n", () => turn(1)],
  ...Array.from({ length: 9 }, (_, number) => [`${number + 1}`, () => editor.cycle(number)]),
]);

function onKey(event) {
  const { target, altKey, shiftKey } = event;
  const [key, command] = [event.key?.toLowerCase(), event.ctrlKey || event.metaKey];
  const isArrow = key?.startsWith("arrow");
  const typing = target.matches("textarea, select, [type=text], [type=password]") || (isArrow && target.type === "radio");
  let action = null;
  if (!editor.note) action = command && key === "enter" && tagPasted;
  else if (key === "escape") action = () => editor.resume();
  else if (typing || altKey || (shiftKey && isArrow)) return;
  else action = command ? key === "z" && !shiftKey && KEYS.get("u") : KEYS.get(key);
  if (!action) return;
  event.preventDefault();
  action();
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
byId("close").onclick = closeNote;
byId("download").onclick = download;
addEventListener("keydown", onKey);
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
