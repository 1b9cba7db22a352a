// The actions that save something: verdicts, comments, undoing, and a new term's id.

import * as api from "./api.js";
import { drawCard, edit, verdictInWords } from "./card.js";
import { ask, confirm, reviewer } from "./dialog.js";
import { count, quoted, say, warn } from "./dom.js";
import * as selection from "./selection.js";
import { advance, catchUp, follow, reload, show } from "./session.js";
import { session } from "./state.js";

/** Accept the selection. With `only`, that choice first becomes the whole of it. */
export async function accept(only) {
  const { choices, subject } = session.card;
  if (only != null && !choices[only]) return;
  if (only != null) edit(() => selection.select(only));
  const answer = selection.acceptance();
  if (!answer.accepted.length) throw new Error("Nothing is ticked, so nothing was saved.");
  const names = answer.accepted.map((option) => quoted(option.label || "no parent")).join(", ");
  await decide(answer, `Accepted ${quoted(subject.text)} → ${names}`);
}

export const reject = () => decide(selection.rejection(), `Rejected ${quoted(session.card.subject.text)}`);

export function skip() {
  const { state, subject } = session.card;
  return state === "waiting" ? decide({ verdict: "skipped" }, `Skipped ${quoted(subject.text)}`) : advance();
}

async function decide(answer, message) {
  const { card } = session;
  const name = await reviewer();
  const isColleagues = card.decision && card.decision.verdict !== "skipped" && card.decision.reviewer !== name;
  if (isColleagues && !(await confirm("Overrule this decision?", `${verdictInWords(card.decision, card)}.`, "Overrule"))) return;
  await save([{ item: card.id, version: card.version, ...answer }]);
  if (answer.verdict !== "skipped") selection.discard(card.id);
  say(message);
  await advance();
  catchUp().catch(warn);
}

export async function save(answers, bulk = false) {
  const { entries } = await api.post("/decisions", { reviewer: await reviewer(), answers, bulk });
  follow(entries);
}

export async function comment() {
  const { id, version, subject } = session.card;
  await reviewer();
  const saved = await ask(`Comment on ${quoted(subject.text)}`, [{ label: "Comment" }], async ([comment]) => {
    await save([{ item: id, version, verdict: "comment", comment }]);
    return true;
  });
  if (!saved) return;
  // The version stays the one that was seen.
  session.card.comments = (await api.get(`/items/${id}`)).comments;
  drawCard();
  say("Comment saved");
}

export async function undo() {
  const { entries, undone, comment, standing } = await api.post(`/batches/${session.batch.id}/undo`, { reviewer: await reviewer() });
  if (!undone.length) return say("Nothing of yours to undo in this batch");
  follow(entries);
  const listed = new Set(session.queue.map((entry) => entry.id));
  if (!entries.slice(0, undone.length).every((entry) => listed.has(entry.id))) await reload();
  await show(entries[0].id);
  const step = { accepted: "acceptance of", rejected: "rejection of", skipped: "skipping of", comment: `comment ${quoted(comment)} on` }[undone[0]];
  const what = `Undone: your ${step} ${undone.length > 1 ? count(undone.length, "item") : quoted(entries[0].text)}`;
  say(standing.length ? `${what}. The later decision of ${standing.join(" and ")} stands` : what);
  catchUp().catch(warn);
}

export async function discard() {
  selection.discard(session.card.id);
  await show(session.card.id);
}

export async function changeId() {
  const { id, subject } = session.card;
  const field = { label: "Its id. With none, an export gives it one from a range", value: subject.id.startsWith("new:") ? "" : subject.id, optional: true };
  const change = ([new_id]) => api.post(`/items/${id}/id`, { new_id }).then(() => true);
  if (!(await ask(`The id of ${quoted(subject.text)}`, [field], change))) return;
  await show(id);
  await catchUp();
}

export async function restore() {
  await api.post(`/batches/${session.batch.id}/restore`, {});
  await catchUp();
}
