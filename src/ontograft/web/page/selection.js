// The card's selection: its ticks, which are all that Accept saves, for mouse and keyboard alike.
//
// At first there is one tick, and it follows the highlight. Once a choice has been ticked on
// purpose the card is `ticking`: the highlight moves alone, and a click adds or removes a tick.
// What has been changed and not saved is a draft, which this tab keeps.

import { memory, session } from "./state.js";

const draft = (id) => memory(`draft ${id}`);
const ticks = (card = session.card) => card.choices.filter((choice) => choice.ticked);
export const isTicking = () => session.batch.judges_every_option || session.card.ticking;

/** All that a curator can change, in a form that can be compared. */
function signature({ choices, subject }) {
  const edited = choices.filter((choice) => choice.ticked || choice.added || choice.option.note);
  const answers = edited.map(({ ticked, option }) => JSON.stringify([Boolean(ticked), keyOf(option), option.predicate, option.note ?? ""]));
  return JSON.stringify([answers.toSorted(), subject.proposals.map((each) => Boolean(each.accepted))]);
}

/** Take a card from the server, with this tab's draft of it if there is one. */
export function load(card) {
  session.card = card;
  if (!card) return;
  const first = card.choices.find((choice) => !choice.fault);
  const isOpen = !["accepted", "rejected"].includes(card.decision?.verdict);
  if (first && isOpen && !ticks().length && !session.batch.judges_every_option) first.ticked = true;
  card.asItCame = signature(card);
  const kept = draft(card.id).read();
  if (kept) {
    const current = (choice) => card.choices.find((other) => keyOf(other.option) === keyOf(choice.option));
    card.choices = kept.choices.map((choice) => ({ ...choice, fault: current(choice)?.fault, warning: current(choice)?.warning }));
    card.ticking = kept.ticking;
    for (const each of card.subject.proposals) each.accepted = kept.parts.includes(partKey(each));
  }
  session.focus = Math.max(card.choices.findIndex((choice) => choice.ticked), 0);
}

export const isUnsaved = () => signature(session.card) !== session.card.asItCame;
export const hasDraft = (id) => draft(id).read() !== null;
export const discard = (id) => draft(id).forget();

/** Call it after any change to the card's choices or parts. */
export function remember() {
  const { id, choices, ticking } = session.card;
  if (isUnsaved()) draft(id).write({ choices, ticking, parts: parts() });
  else discard(id);
}

/** Make one choice the whole selection. */
export function select(at) {
  for (const [index, choice] of session.card.choices.entries()) choice.ticked = index === at;
  session.card.ticking = false;
  session.focus = at;
}

export function highlight(at) {
  if (isTicking() || ticks().length > 1) session.focus = at;
  else select(at);
}

/** Add or remove a tick. The first use on the one selected choice keeps its tick, and fixes it. */
export function toggle(at) {
  const choice = session.card.choices[at];
  const isOnlyFollowing = !isTicking() && choice.ticked && ticks().length === 1;
  choice.ticked = isOnlyFollowing || !choice.ticked;
  session.card.ticking = true;
  session.focus = at;
}

const keyOf = ({ id, label, child_id }) => JSON.stringify([id || label.toLowerCase(), child_id ?? ""]);

/** Choose a term from outside the list. One that is listed already gains its note. */
export function add(choice) {
  const { choices } = session.card;
  const { id, label, note } = choice.option;
  const isSame = ({ option }) => keyOf(option) === keyOf(choice.option) || (!id && option.label.toLowerCase() === label.toLowerCase());
  let at = choices.findIndex(isSame);
  if (at < 0) at = choices.push({ ...choice, added: true }) - 1;
  else if (note) choices[at].option.note = note;
  if (!isTicking()) return select(at);
  choices[at].ticked = true;
  session.focus = at;
}

export const partKey = ({ part, value }) => `${part} ${value}`;
const parts = () => session.card.subject.proposals.filter((each) => each.accepted).map(partKey);

/** The statement that a choice would be rejected as: the suggested one, whatever was edited since. */
function rejectable({ option, suggested }) {
  if (session.batch.judges_every_option) return option;
  // A new term may have several parents, so one that is passed over is not wrong.
  return session.batch.adds_terms ? null : suggested;
}

/** The choices that Accept would mark as wrong: those above the first tick, or all without one. */
export function passedOver() {
  const { choices } = session.card;
  const first = choices.findIndex((choice) => choice.ticked);
  const seen = session.batch.judges_every_option ? choices : choices.slice(0, Math.max(first, 0));
  return seen.filter((choice) => !choice.ticked && rejectable(choice) && ticks().some((own) => areRivals(own, choice)));
}

// A term may have an exact match and a broad one, so mappings are rivals only by one predicate or to one term.
function areRivals(own, other) {
  const { iri, id, predicate } = other.suggested ?? other.option;
  return !iri || own.option.predicate === predicate || own.option.id === id;
}

export const acceptance = () => ({
  verdict: "accepted",
  accepted: ticks().map((choice) => choice.option),
  rejected: passedOver().map(rejectable),
  parts: parts(),
});

export const rejection = () => ({ verdict: "rejected", rejected: session.card.choices.map(rejectable).filter(Boolean) });
