// Accepting many first suggestions at once: those above a threshold, or those checked in a table.

import * as api from "./api.js";
import { save } from "./deciding.js";
import { dialog, reviewer, submitButton } from "./dialog.js";
import { count, fill, h, percent, say } from "./dom.js";
import { viewOf } from "./kinds.js";
import { filter } from "./queue.js";
import { advance, catchUp, show } from "./session.js";
import { session } from "./state.js";

const NOTE = "These are marked as accepted in bulk, and never count as a gold test set. One undo takes them all back.";

const preview = (wanted) => api.get(`/batches/${session.batch.id}/bulk`, wanted);
const answerInWords = (options) => options.map((option) => (option.label || "no parent") + (viewOf(session.batch.kind).predicateName?.(option) ?? "")).join(", ");

/** A table with a box in each row that has an `answer`. `chosen` gives the checked answers. */
function answerTable(rows, { caption, checked, onchange }) {
  const boxes = new Map();
  const line = (row) => {
    const { text, answer, note } = row;
    if (answer) boxes.set(row, h("input", { type: "checkbox", checked, "aria-label": `Accept ${text}` }));
    const onclick = ({ target }) => target.matches("td") && boxes.get(row)?.click();
    return h(answer ? "tr" : "tr.quiet", { onclick },
      h("td", boxes.get(row)), h("td", text), h("td", answer ? answerInWords(answer.accepted) : note),
      h("td.figure", answer && percent(answer.accepted.at(-1).confidence)));
  };
  const checkAll = ({ target }) => boxes.forEach((box) => (box.checked = target.checked));
  const all = h("input", { type: "checkbox", checked, "aria-label": "Check all", onchange: checkAll });
  const head = h("thead", h("tr", h("th", all), h("th", "Item"), h("th", "Answer"), h("th.figure", "Confidence")));
  const body = h("tbody");
  for (const row of rows) body.append(line(row));
  return {
    element: h("table", { onchange }, h("caption", caption), head, body),
    chosen: () => [...boxes].filter(([, box]) => box.checked).map(([row]) => row.answer),
  };
}

/**
 * A dialog that accepts the checked rows of a table.
 * `load` gives {rows, caption, checked, remark}, and is called again whenever `controls` change.
 */
async function acceptFromTable(title, controls, load) {
  await reviewer();
  let table, remark, latest;
  const result = h("div.preview", { role: "group", "aria-label": "Preview", tabindex: 0 });
  const sum = h("p", { role: "status" });
  const button = submitButton("Accept");

  function tally() {
    const number = table.chosen().length;
    button.disabled = !number;
    button.firstChild.textContent = `Accept ${number.toLocaleString("en")}`;
    fill(sum, h("strong", `${count(number, "item")} would be accepted.`), remark);
  }

  function draw(loaded) {
    table = answerTable(loaded.rows, { ...loaded, onchange: tally });
    remark = loaded.remark;
    fill(result, loaded.rows.length > 0 && table.element);
    tally();
  }

  function look() {
    table = undefined;
    button.disabled = true;
    sum.textContent = "Looking…";
    const request = load().then(
      (loaded) => request === latest && loaded && draw(loaded),
      (error) => (sum.textContent = error.message));
    latest = request;
  }

  // What is sent is what was shown, with its versions, so nothing unseen slips in.
  async function submit() {
    const answers = table?.chosen();
    if (!answers?.length) return undefined;
    await save(answers, true).catch((error) => {
      look();
      throw error;
    });
    return answers.length;
  }

  controls?.addEventListener("input", look);
  look();
  const accepted = await dialog(title, [controls, sum, result, h("p.quiet.small", NOTE)], { button, submit, wide: true });
  if (!accepted) return;
  say(`Accepted ${count(accepted, "item")} in bulk`);
  const entry = session.queue[session.at];
  await (entry?.state === "waiting" ? show(entry.id) : advance());
  await catchUp();
}

/** `family` is an item whose family alone is wanted. */
export function acceptInBulk(family) {
  const input = h("input", { type: "number", min: 0, max: 100, step: "any", required: true, value: family ? 50 : 90 });
  return acceptFromTable(family ? "Accept this family" : "Accept in bulk", h("label", "The least confidence, in percent", input), async () => {
    if (!input.validity.valid) return undefined;
    const { answers, texts, left } = await preview({ ...(family ? { family } : filter()), threshold: input.value / 100 });
    const reasons = Object.entries(left).map(([reason, number]) => `${number.toLocaleString("en")} ${reason}`);
    const rows = answers.map((answer, at) => ({ text: texts[at], answer }));
    return { rows, caption: "The least sure first", checked: true, remark: reasons.length > 0 && ` Left for you: ${reasons.join(", ")}.` };
  });
}

/** Every item that fits the filter, with its decision or else its first suggestion. */
export function showTable() {
  return acceptFromTable("The batch as a table", undefined, async () => {
    const threshold = session.batch.judges_every_option ? 0.5 : 0;
    const [queue, { answers }] = await Promise.all([api.get(`/batches/${session.batch.id}/queue`, filter()), preview({ ...filter(), threshold })]);
    const offered = new Map(answers.map((answer) => [answer.item, answer]));
    const note = ({ state, answer }) => (state === "waiting" ? "Needs a closer look" : [state, answer].filter(Boolean).join(": "));
    const rows = queue.map((entry) => ({ text: entry.text, answer: offered.get(entry.id), note: note(entry) }));
    return { rows, caption: "Check the rows that are right", checked: false };
  });
}
