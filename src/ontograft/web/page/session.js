// The batch under review: its queue, the item on show, and following what others decide.

import * as api from "./api.js";
import { drawCard, drawEnd, verdictInWords } from "./card.js";
import { $, warn } from "./dom.js";
import { drawProgress, drawQueue, filter, setFilter } from "./queue.js";
import * as selection from "./selection.js";
import { memory, session } from "./state.js";

const MILLISECONDS_BETWEEN_LOOKS = 1500;

const isOpen = (entry) => ["waiting", "stale"].includes(entry.state);
const needsDecision = (entry) => isOpen(entry) || entry.state === "skipped";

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
    if (error.status === 409 && session.card) await show(session.card.id).catch(warn);
    await catchUp().catch(() => {});
    warn(error);
  }
  session.busy -= 1;
  $("card").setAttribute("aria-busy", session.busy > 0);
}

export async function openBatch() {
  const { counts } = session.batch;
  const isFinished = !["waiting", "stale", "skipped"].some((state) => counts[state]);
  setFilter(memory("filter").read() ?? { text: "", state: isFinished ? "all" : "open", sort: "confidence" });
  $("filter").oninput = () => holdingKeys(reload);
  drawProgress();
  await holdingKeys(() => reload(memory("item").read()));
  $("card").focus();
}

// Replies may come in any order, and only the latest request's counts.
let loads = 0, shows = 0, looks = 0;

/** Fetch the queue, and show the item with this id if it is there, or else the first to decide. */
export async function reload(id) {
  const load = ++loads;
  memory("filter").write(filter());
  const queue = await api.get(`/batches/${session.batch.id}/queue`, filter());
  if (load !== loads) return;
  session.queue = queue;
  await show((queue.find((entry) => entry.id === id) ?? queue.find(isOpen) ?? queue[0])?.id);
}

export async function browse() {
  setFilter({ ...filter(), text: "", state: "all" });
  await reload();
}

/** Show an item, which need not be in the queue; with none, that the queue is done. */
export async function show(id) {
  const turn = ++shows;
  const card = id ? await api.get(`/items/${id}`) : null;
  if (turn === shows) display(card);
}

function display(card) {
  selection.load(card);
  const at = session.queue.findIndex((entry) => entry.id === card?.id);
  if (at >= 0 || !card) session.at = at;
  if (at >= 0) session.queue[at].state = card.state;
  memory("item").write(card?.id ?? null);
  card ? drawCard() : drawEnd();
  drawQueue();
}

/** Open the item that was clicked: in the queue, in a family, or in a text. */
export async function openClicked({ target }) {
  const id = Number(target.closest("[data-item]")?.dataset.item);
  if (!id || (target.closest(".passage") && !getSelection().isCollapsed)) return;
  await act(() => show(id));
  $("card").focus();
}

export async function step(by) {
  const from = session.card ? session.at + by : by > 0 ? 0 : session.queue.length - 1;
  if (session.queue[from]) await show(session.queue[from].id);
}

/** On to the next item that needs a decision, past any that a colleague has just decided. */
export async function advance() {
  const turn = ++shows;
  for (let next = nextEntry(); next; next = nextEntry()) {
    const card = await api.get(`/items/${next.id}`);
    if (turn !== shows) return;
    const wasListedAs = next.state;
    next.state = card.state;
    if (card.state === wasListedAs || needsDecision(card)) return display(card);
  }
  display(null);
}

/** Skipped items come after the place, never before it. */
function nextEntry() {
  const { queue, at, card } = session;
  const later = queue.slice(at + 1);
  const isBrowsing = !["open", "all", "stale"].includes(filter().state);
  const here = queue[at]?.id === card?.id ? [] : queue.slice(at, at + 1);
  const next = isBrowsing ? later[0] : [...here, ...later].find(needsDecision);
  return next ?? queue.find((entry) => isOpen(entry) && entry.id !== card?.id);
}

/** Take in the entries that a step has changed. Any that now need a decision join the queue. */
export function follow(changed) {
  looks += 1; // A reply that is on its way is older than this.
  const states = new Map(changed.map(({ id, state }) => [id, state]));
  for (const entry of session.queue) entry.state = states.get(entry.id) ?? entry.state;
  const listed = new Set(session.queue.map((entry) => entry.id));
  const isOwn = (entry) => entry.batch === session.batch.id && !listed.has(entry.id);
  if (filter().state === "open" && !filter().text) session.queue.push(...changed.filter((entry) => isOpen(entry) && isOwn(entry)));
}

/** Learn what has been decided since the last look, by anyone. */
export async function catchUp() {
  const { id, revision } = session.batch;
  const look = ++looks;
  const batch = await api.get(`/batches/${id}`, { since: revision });
  if (!batch || look !== looks || id !== session.batch?.id) return;
  const wasRemoved = session.batch.removed;
  session.batch = batch;
  drawProgress();
  if (batch.removed) {
    session.queue = [];
    return display(null);
  }
  if (wasRemoved) return reload();
  follow(batch.changed);
  drawQueue();
  const { card } = session;
  if (!card) return drawEnd();
  const entry = batch.changed.find((each) => each.id === card.id);
  if (entry && (entry.version !== card.version || entry.state !== card.state)) await noteChange(card);
}

/** The card stays as it was seen, so a decision on it meets the conflict and does not overrule. */
async function noteChange(card) {
  const now = await api.get(`/items/${card.id}`);
  if (session.card !== card) return;
  if (now.version === card.version) return session.busy || display(now);
  $("meanwhile").textContent = `Meanwhile, ${now.decision ? verdictInWords(now.decision, now) : "this was reopened"}.`;
  $("meanwhile").hidden = false;
}

setInterval(() => session.batch && !session.busy && catchUp().catch(() => {}), MILLISECONDS_BETWEEN_LOOKS);
