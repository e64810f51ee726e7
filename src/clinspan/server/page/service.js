// Waiting for the service, and telling the user how that goes.

// Like the notes, the token stays in this tab's memory.
let token = null;
let tasks = Promise.resolve();
let running = null;

/** The service would not take one note, and may well take the next. */
class Refusal extends Error {}

function say(message) {
  byId("message").textContent = message;
}

function complain(message) {
  byId("trouble").hidden = false;
  byId("problems").append(element("p", {}, message));
}

/** A message with a button that goes on from it. */
function offer(message, name, task) {
  complain(message);
  Object.assign(byId("retry"), { hidden: false, textContent: name, onclick: () => queue(task) });
  byId("dismiss").textContent = "Cancel";
}

function dismiss() {
  byId("trouble").hidden = byId("retry").hidden = true;
  byId("dismiss").textContent = "Dismiss";
  byId("problems").replaceChildren();
}

function setBusy(busy) {
  byId("tag").disabled = byId("scheme").disabled = busy;
  byId("cancel").hidden = !busy;
}

/**
 * Tasks that wait for the service run one at a time, so that none sees another's half-made change.
 * A task must be safe to run again after it has failed. What it returns is said when it ends.
 */
function queue(task) {
  tasks = tasks.then(async () => {
    dismiss();
    setBusy(true);
    running = new AbortController();
    try {
      say((await task()) ?? "");
    } catch (error) {
      say(running.signal.aborted ? "Cancelled." : "");
      if (!running.signal.aborted) offer(error.message, "Retry", task);
    }
    setBusy(false);
  });
}

function askForToken() {
  byId("unlock").hidden = false;
  say(token ? "That token was refused." : "");
  byId("token").focus();
  const entered = new Promise((resolve, reject) => {
    running.signal.onabort = reject;
    byId("unlock").onsubmit = (event) => {
      event.preventDefault();
      resolve(byId("token").value.trim());
    };
  });
  return entered.finally(() => {
    byId("unlock").hidden = true;
    byId("token").value = "";
  });
}

async function ask(route, body) {
  const response = await fetch(route, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    signal: running.signal,
  }).catch(() => Promise.reject(new Error("The service does not answer. Is clinspan serve still running?")));
  if (response.status === 401) {
    token = await askForToken();
    return ask(route, body);
  }
  const answer = await response.json().catch(() => null); // a proxy's error is a page
  if (response.ok && answer) return answer;
  const cause = answer?.detail ?? `status ${response.status}`;
  throw [413, 422].includes(response.status) ? new Refusal(`The service refused it: ${cause}`) : new Error(`The service failed: ${cause}`);
}

/** A note with the spans, relations and sections that the service finds in a record's text. */
async function tagged(record, legend) {
  const answer = await ask("v1/tag", { documents: [{ text: record.text }], scheme: legend.name });
  const { entities, relations, sections } = answer.documents[0];
  const own = { ...record, meta: { ...record.meta, reviewed: false }, entities };
  // The old relations were between the old spans.
  if (isListOf(record.relations ?? [], isRelation)) own.relations = relations;
  if (isListOf(record.sections ?? [], isSection)) own.sections = sections ?? record.sections;
  return new Note(own, legend, true);
}

byId("cancel").onclick = () => running.abort();
byId("dismiss").onclick = dismiss;
