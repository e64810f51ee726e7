// What the keys do, and which presses count.

function workLabelList() {
  editor.keyed = true;
  byId("label").focus();
}

const KEYS = new Map([
  ["arrowleft", () => editor.step(-1)],
  ["arrowright", () => editor.step(1)],
  ["l", workLabelList],
  ["a", () => editor.addSelection()],
  ["r", () => editor.relate()],
  ["c", () => byId("code").focus()],
  ["delete", () => editor.remove()],
  ["backspace", () => editor.remove()],
  ["u", () => editor.undo()],
  ["enter", () => (editor.relating ? editor.relate() : accept())],
  ["p", () => turn(-1)],
  ["n", () => turn(1)],
  ...Array.from({ length: 9 }, (_, number) => [`${number + 1}`, () => editor.cycle(number)]),
]);
/** Held down, these would go on to spans and notes that the user has not seen. */
const ONCE = ["delete", "backspace", "enter"];

function leave() {
  editor.awaitOtherEnd(null);
  editor.resume();
}

function onKey(event) {
  const { target, altKey, shiftKey } = event;
  const [key, command] = [event.key?.toLowerCase(), event.ctrlKey || event.metaKey];
  if (key === "tab") editor.keyed = true;
  const isArrow = key?.startsWith("arrow");
  const choosing = editor.keyed && (target.matches("select") || (target.type === "radio" && (isArrow || key === "enter")));
  const typing = target.matches("textarea, [type=text], [type=password]");
  const pressing = key === "enter" && editor.keyed && target.matches("button");
  let action = null;
  if (!editor.note) action = command && key === "enter" && !byId("tag").disabled && tagPasted;
  else if (key === "escape" || (key === "enter" && choosing)) action = leave;
  else if (typing || choosing || pressing || altKey || (shiftKey && isArrow) || byId("work").inert) return;
  else action = command ? key === "z" && !shiftKey && KEYS.get("u") : KEYS.get(key);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && ONCE.includes(key))) action();
}

/** A double click is one press: its second click would fall on whichever span or note came next. Undo may be hurried. */
function onClick(event) {
  if (event.detail > 1 && event.target.closest("button:not(#undo)")) event.stopPropagation();
}

addEventListener("keydown", onKey);
addEventListener("click", onClick, { capture: true });
