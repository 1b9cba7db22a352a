// Every action, with its keys, its button and its line of help.

import { acceptInBulk, showTable } from "./bulk.js";
import { move, tick } from "./card.js";
import { accept, changeId, comment, discard, reject, restore, skip, undo } from "./deciding.js";
import { dialog } from "./dialog.js";
import { $, fill, h } from "./dom.js";
import { addMissing, addNote, changePredicate } from "./edits.js";
import { exportDecisions } from "./export.js";
import { viewOf } from "./kinds.js";
import { pickChild, pickTerm } from "./search.js";
import { act, browse, step } from "./session.js";
import { session } from "./state.js";
import { showTexts } from "./texts.js";

const DIGITS = [..."1234567890"];
const SIGNS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", " ": "Space" };

// One with no `button` is a click on a choice. `optional` keeps an action to the kinds that list its key,
// `always` needs no item on show, and only one that `repeats` follows a held key or a double click.
const ACTIONS = [
  { keys: ["Enter", "a"], button: "Accept", help: "Accept what is ticked", run: () => accept() },
  { keys: DIGITS, shown: ["1", "…", "9", "0"], help: "Accept that choice alone; for a sentence, tick it", run: byNumber },
  { keys: ["r"], button: "Reject", help: "Reject the new term, or all the choices", run: reject },
  { keys: ["s"], button: "Skip", help: "Skip for now", run: skip },
  { keys: ["u"], button: "Undo", help: "Undo your last step in this batch", run: undo, always: true },
  { keys: ["ArrowDown", "j"], help: "Next choice", run: () => move(1), repeats: true },
  { keys: ["ArrowUp", "k"], help: "Previous choice", run: () => move(-1), repeats: true },
  { keys: [" ", "x"], help: "Tick a choice, to accept several", run: () => tick() },
  { keys: ["ArrowLeft", "h"], button: "Previous", help: "Previous item", run: () => step(-1), repeats: true, always: true },
  { keys: ["ArrowRight", "l"], button: "Next", help: "Next item, deciding nothing", run: () => step(1), repeats: true, always: true },
  { keys: ["/"], button: "Search", help: "Search for any other term", run: pickTerm },
  { keys: ["c"], button: "Comment", help: "Comment", run: comment },
  { keys: ["m"], optional: true, button: "Move child", help: "Move a child of the parent below the new term", run: pickChild },
  { keys: ["g"], optional: true, button: "Family", help: "Accept the whole family, after a preview", run: () => acceptInBulk(session.card.id) },
  { keys: ["i"], optional: true, button: "Id", help: "Change the new term's id", run: changeId },
  { keys: ["t"], optional: true, button: "Add term", help: "Add a term that the ontology lacks", run: addMissing },
  { keys: ["n"], optional: true, button: "Note", help: "Put a note on the highlighted term", run: addNote },
  { keys: ["p"], optional: true, button: "Predicate", help: "Change how the two are related", run: changePredicate, repeats: true },
  { keys: ["w"], optional: true, button: "Add mention", help: "Add the selected words as a mention, or look at every text", run: showTexts, always: true },
  { keys: ["d"], button: "Discard", help: "Discard what you changed and did not save", run: discard },
  { keys: ["f"], help: "Filter; Tab leads on to state and order", run: () => $("filter-text").focus(), always: true },
  { keys: ["v"], button: "Table", help: "View the batch as a table, and accept many rows", run: showTable, always: true },
  { keys: ["b"], button: "Bulk", help: "Accept all above a threshold, after a preview", run: () => acceptInBulk(), always: true },
  { keys: ["e"], button: "Export", help: "Export", run: exportDecisions, always: true },
];
const AT_THE_END = { export: exportDecisions, browse, restore, texts: showTexts };

function byNumber(key) {
  const at = DIGITS.indexOf(key);
  return session.batch.judges_every_option ? tick(at) : accept(at);
}

const offered = () => ACTIONS.filter(({ optional, keys }) => !optional || !session.batch || viewOf(session.batch.kind).keys?.includes(keys[0]));

async function perform(action, key) {
  if (action.always || session.card) await act(() => action.run(key));
}

export function drawActions() {
  fill($("actions"), offered().filter((action) => action.button).map((action, at) => {
    const [key] = action.keys;
    const text = action.button === "Reject" ? viewOf(session.batch.kind).reject : action.button;
    const onclick = () => perform(action).then(() => $("card").focus());
    const attributes = { type: "button", title: action.help, "data-key": key, "data-repeats": action.repeats, onclick };
    return h(at ? "button" : "button.primary", attributes, `${text} `, h("kbd", SIGNS[key] ?? key));
  }));
}

export function showKeys() {
  const keys = (action) => (action.shown ?? action.keys).map((key) => (key === "…" ? " … " : h("kbd", SIGNS[key] ?? key)));
  const rows = offered().map((action) => h("div", h("dt", keys(action)), h("dd", action.help)));
  return dialog("Keys", h("dl.keys", { tabindex: 0, autofocus: true }, rows));
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (target.closest("#filter") && ["Enter", "Escape"].includes(key)) {
    event.preventDefault();
    return $("card").focus();
  }
  if (target.closest('input:not([type="checkbox"]), textarea, select')) return;
  if (key === "?") return showKeys();
  const isOwnKey = key === " " ? target.closest("a, button, input") : key === "Enter" && target.closest("a, button");
  if (!session.batch || isOwnKey) return;
  const action = offered().find(({ keys }) => keys.includes(key.length > 1 ? key : key.toLowerCase()));
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide a run of items.
  if (action.repeats || !event.repeat) perform(action, key);
}

/** The second click of a double click would land on the next item, or undo a tick. */
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button, .choice") || event.target.closest("[data-repeats], .pager")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function listen() {
  addEventListener("keydown", onKey);
  addEventListener("click", dropSecondClick, { capture: true });
  $("card").addEventListener("click", ({ target }) => target.dataset.action && act(AT_THE_END[target.dataset.action]));
}
