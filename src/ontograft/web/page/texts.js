// Adding a mention that the job missed, by selecting its words in a text.

import * as api from "./api.js";
import { dialog, submitButton } from "./dialog.js";
import { $, fill, h } from "./dom.js";
import { passage } from "./kinds.js";
import { catchUp, reload, show } from "./session.js";
import { session } from "./state.js";

/** The selected part of a passage, counted in characters from the start of its whole text. */
function selectedSpan(element) {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!element || !range || range.collapsed || !element.contains(range.commonAncestorContainer)) return undefined;
  const before = new Range();
  before.setStart(element, 0);
  before.setEnd(range.startContainer, range.startOffset);
  // The server counts code points, where JavaScript counts halves of some.
  const start = Number(element.dataset.start) + [...before.toString()].length;
  return { start, end: start + [...range.toString()].length };
}

const addMention = (number, span) => api.post(`/batches/${session.batch.id}/items`, { number, ...span });

/** Add the words that are selected on the card, or else offer every text of the batch. */
export async function showTexts() {
  const { card } = session;
  const span = selectedSpan($("card").querySelector(".passage"));
  const item = span ? await addMention(Number(card.subject.id), span) : await pickWords(Number(card?.subject.id ?? 1));
  if (!item) return;
  await reload(item.id);
  await show(item.id);
  await catchUp();
}

function pickWords(first) {
  let latest, shown;
  const view = h("div.preview", { role: "group", "aria-label": "The text", tabindex: 0 });
  const total = h("span");
  const input = h("input", { type: "number", min: 1, value: first, required: true, oninput: look });
  const turn = (by, text) => h("button", { type: "button", onclick: () => (input.stepUp(by), look()) }, text);

  function look() {
    if (!input.validity.valid) return;
    const request = api.get(`/batches/${session.batch.id}/texts/${input.value}`).then(
      (text) => request === latest && draw(text),
      (error) => fill(view, h("p.problem", error.message)));
    latest = request;
  }

  function draw(text) {
    shown = text.number;
    input.max = text.count;
    total.textContent = `of ${text.count.toLocaleString("en")}`;
    fill(view, passage(text.pieces, 0));
  }

  function submit() {
    const span = selectedSpan(view.querySelector(".passage"));
    if (!span) throw new Error("First select the words in the text.");
    return addMention(shown, span);
  }

  look();
  const pager = h("div.row.pager", turn(-1, "Previous"), h("label.row", "Text", input, total), turn(1, "Next"));
  return dialog("Select the words of a mention", [pager, view], { button: submitButton("Add mention"), submit, wide: true });
}
