// Changes to the card's choices, which are saved when it is accepted.

import { edit } from "./card.js";
import { ask } from "./dialog.js";
import { quoted } from "./dom.js";
import { add } from "./selection.js";
import { focused, session } from "./state.js";

export async function addMissing() {
  const fields = [{ label: "Its name" }, { label: "A note, such as why it is needed", optional: true }];
  const [label, note] = (await ask("Add a term that the ontology lacks", fields)) ?? [];
  if (label) edit(() => add({ option: { id: "", label, note, evidence: session.server.picked } }));
}

export async function addNote() {
  const option = focused()?.option;
  const answer = option && (await ask(`A note on ${quoted(option.label)}`, [{ label: "Note", value: option.note, optional: true }]));
  if (answer) edit(() => ([option.note] = answer));
}

export function changePredicate() {
  const { predicates } = session.batch;
  const option = focused()?.option;
  if (option) edit(() => (option.predicate = predicates[(predicates.indexOf(option.predicate) + 1) % predicates.length]));
}
