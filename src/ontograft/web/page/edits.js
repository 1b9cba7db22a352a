// Changes to the card's choices, which are saved when it is accepted.

import { add, drawChoices } from "./card.js";
import { ask } from "./dialog.js";
import { quoted } from "./dom.js";
import { viewOf } from "./kinds.js";
import { focused, session } from "./state.js";

export async function addMissing() {
  const fields = [{ label: "Its name" }, { label: "A note, such as why it is needed", optional: true }];
  const [label, note] = (await ask("Add a term that the ontology lacks", fields)) ?? [];
  if (label) add({ option: { id: "", label, note, evidence: session.server.picked } });
}

export async function addNote() {
  const option = focused()?.option;
  const answer = option && (await ask(`A note on ${quoted(option.label)}`, [{ label: "Note", value: option.note, optional: true }]));
  if (!answer) return;
  [option.note] = answer;
  drawChoices();
}

export function changePredicate() {
  const predicates = viewOf(session.batch.kind).predicates ?? session.server.predicates;
  const option = focused()?.option;
  if (!option) return;
  option.predicate = predicates[(predicates.indexOf(option.predicate || predicates[0]) + 1) % predicates.length];
  drawChoices();
}
