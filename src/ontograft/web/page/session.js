// The batch under review: its queue, the item on show, and what each action does to them.

import * as api from "./api.js";
import { drawCard, drawEnd } from "./card.js";
import { ask, reviewer } from "./dialog.js";
import { $, count, quoted, say, warn } from "./dom.js";
import { drawProgress, drawQueue, filter } from "./queue.js";
import { focused, session } from "./state.js";

const isOpen = (entry) => ["waiting", "stale"].includes(entry.state);

/** Run one action at a time. A key pressed meanwhile is dropped: it would decide an unseen item. */
export async function act(action) {
  if (!session.busy) await holdingKeys(action);
}

async function holdingKeys(action) {
  session.busy += 1;
  $("card").setAttribute("aria-busy", "true");
  try {
    await action();
  } catch (error) {
    if (error.status === 409 && session.card) await show(session.card.id).then(recount).catch(warn);
    warn(error);
  }
  session.busy -= 1;
  $("card").setAttribute("aria-busy", session.busy > 0);
}

export async function openBatch(server) {
  session.server = server;
  $("filter").reset();
  $("filter").oninput = () => holdingKeys(reload);
  drawProgress();
  await holdingKeys(reload);
  $("card").focus();
}

// Replies may come in any order, and only the latest request's counts.
let loads = 0, shows = 0;

export async function reload() {
  const load = ++loads;
  const queue = await api.get(`/batches/${session.batch.id}/queue`, filter());
  if (load !== loads) return;
  session.queue = queue;
  await show((queue.find(isOpen) ?? queue[0])?.id);
}

/** Show an item, which need not be in the queue; with none, that the queue is done. */
export async function show(id) {
  const turn = ++shows;
  const card = id ? await api.get(`/items/${id}`) : null;
  if (turn !== shows) return;
  session.card = card;
  const at = session.queue.findIndex((entry) => entry.id === id);
  if (at >= 0 || !id) session.at = at;
  if (at >= 0) session.queue[at].state = session.card.state;
  session.focus = Math.max(session.card?.choices.findIndex((choice) => choice.ticked) ?? 0, 0);
  session.card ? drawCard() : drawEnd();
  drawQueue();
}

/** Open the item that was clicked: in the queue, in a family, or in a text. */
export async function openClicked({ target }) {
  const id = Number(target.closest("[data-item]")?.dataset.item);
  if (!id) return;
  await act(() => show(id));
  $("card").focus();
}

export async function step(by) {
  const from = session.card ? session.at + by : by > 0 ? 0 : session.queue.length - 1;
  if (session.queue[from]) await show(session.queue[from].id);
}

/** Accept one choice, or else those that are ticked, or else the highlighted one. */
export async function accept(only) {
  const { choices, subject } = session.card;
  const ticked = choices.filter((choice) => choice.ticked);
  const chosen = only != null ? [choices[only]] : ticked.length ? ticked : [focused()];
  if (!chosen[0]) return;
  // Unless every option is judged, only what was passed over is known to be wrong.
  const seen = session.batch.judges_every_option ? choices : choices.slice(0, choices.indexOf(chosen[0]));
  const wrong = seen.filter((choice) => !chosen.includes(choice) && canBeWrong(choice) && chosen.some((own) => areRivals(own, choice)));
  const names = chosen.map(({ option }) => quoted(option.label || "no parent")).join(", ");
  await decide("accepted", chosen, wrong, `Accepted ${quoted(subject.text)} → ${names}`);
}

// A new term may have several parents, so one that is passed over is not wrong. Nor is the curator's own pick.
const canBeWrong = ({ option }) => !session.batch.adds_terms && option.evidence !== session.server.picked;

// A term may have an exact match and a broad one, so mappings are rivals only by one predicate or to one term.
const areRivals = ({ option: one }, { option: other }) => !other.iri || one.predicate === other.predicate || one.id === other.id;

export function reject() {
  const { choices, subject } = session.card;
  return decide("rejected", [], choices.filter(canBeWrong), `Rejected ${quoted(subject.text)}`);
}

export const skip = () => (session.card.state === "waiting" ? decide("skipped", [], [], `Skipped ${quoted(session.card.subject.text)}`) : advance());

async function decide(verdict, accepted, rejected, message) {
  const { id, version } = session.card;
  const options = (choices) => choices.map((choice) => choice.option);
  await save([{ item: id, version, verdict, accepted: options(accepted), rejected: options(rejected) }]);
  say(message);
  await advance();
  recount();
}

export async function save(answers, bulk = false) {
  const { entries } = await api.post("/decisions", { reviewer: await reviewer(), answers, bulk });
  follow(entries);
}

function follow(changed) {
  const states = new Map(changed.map(({ id, state }) => [id, state]));
  for (const entry of session.queue) entry.state = states.get(entry.id) ?? entry.state;
  const listed = new Set(session.queue.map((entry) => entry.id));
  const isOwn = (entry) => entry.batch === session.batch.id && !listed.has(entry.id);
  if (filter().state === "open") session.queue.push(...changed.filter((entry) => entry.state === "stale" && isOwn(entry)));
}

/** On to the next item that needs a decision. Skipped ones come after the place, never before it. */
export async function advance() {
  const { queue, at, card } = session;
  const later = queue.slice(at + 1);
  const isBrowsing = !["open", "all", "stale"].includes(filter().state);
  const here = queue[at]?.id === card?.id ? [] : queue.slice(at, at + 1);
  const next = isBrowsing ? later[0] : [...here, ...later].find((e) => isOpen(e) || e.state === "skipped");
  await show((next ?? queue.find((entry) => isOpen(entry) && entry.id !== card?.id))?.id);
}

export async function comment() {
  const { id, version, subject } = session.card;
  await reviewer();
  const saved = await ask(`Comment on ${quoted(subject.text)}`, [{ label: "Comment" }], async ([comment]) => {
    await save([{ item: id, version, verdict: "comment", comment }]);
    return true;
  });
  if (!saved) return;
  // The version stays the one that was seen, and the ticks stay too.
  session.card.comments = (await api.get(`/items/${id}`)).comments;
  drawCard();
  say("Comment saved");
}

export async function undo() {
  const { entries, count: undone } = await api.post(`/batches/${session.batch.id}/undo`, { reviewer: await reviewer() });
  if (!undone) return say("Nothing of yours to undo in this batch");
  follow(entries);
  const listed = new Set(session.queue.map((entry) => entry.id));
  if (!entries.slice(0, undone).every((entry) => listed.has(entry.id))) await reload();
  await show(entries[0].id);
  say(`Undone: ${undone > 1 ? count(undone, "decision") : quoted(entries[0].text)}`);
  recount();
}

export async function recount() {
  const batch = await api.get(`/batches/${session.batch.id}`).catch(warn);
  if (batch?.id !== session.batch?.id || !batch) return;
  session.batch = batch;
  drawProgress();
  if (!session.card) drawEnd();
}
