// The item on show: what it asks, its choices, and the picture of the highlighted one.

import { $, bar, fill, h, percent, quoted, tag, when } from "./dom.js";
import { viewOf } from "./kinds.js";
import { drawQueue } from "./queue.js";
import * as selection from "./selection.js";
import { session } from "./state.js";

const TONES = { accepted: "good", released: "good", rejected: "bad", stale: "doubt" };
const PARTS = { relations: "Relation", equivalent_to: "Logical definition", drafted_definition: "Drafted definition" };

export function drawCard() {
  const { card, queue, at } = session;
  const kind = viewOf(card.kind);
  const place = queue[at]?.id === card.id && ` · ${(at + 1).toLocaleString("en")} of ${queue.length.toLocaleString("en")}`;
  const hadFocus = $("card").contains(document.activeElement) || document.activeElement === document.body;
  fill($("card"),
    h("header",
      h("p.eyebrow", kind.title, place, h("span.record", { id: "record" })),
      kind.head(card),
      card.reason && h("p.notice", card.state === "stale" && h("strong", "Decide again: "), `${card.reason[0].toUpperCase()}${card.reason.slice(1)}.`),
      h("p.notice", { id: "meanwhile", hidden: true }),
      card.earlier.map((decision) => h("p.earlier.small", `In batch ${decision.batch}, ${verdictInWords(decision, card)}.`)),
      card.comments.map((c) => h("p.comment", h("span.quiet.small", `${c.reviewer && `${c.reviewer}, `}${when(c.time)} `), c.comment))),
    h(`div.body.${card.kind}`,
      h("div",
        h("h2", { id: "choices-title" }, kind.hint ?? "Suggestions"),
        h("p.quiet", { id: "no-choices" }, "There are none. Search for a term with ", h("kbd", "/"), "."),
        h("ul", { id: "choices", role: "listbox", tabindex: 0, "aria-multiselectable": "true", "aria-labelledby": "choices-title" }),
        card.subject.proposals.length > 0 && h("fieldset.parts", h("legend", "Tick what else the term should state"), card.subject.proposals.map(partRow)),
        kind.below?.(card)),
      h("div", { id: "picture" })));
  $("card").dataset.shown = card.id;
  $("card").scrollTop = 0;
  drawChoices();
  if (hadFocus) (card.choices.length ? $("choices") : $("card")).focus({ preventScroll: true });
}

/** Such as: Ann accepted “sauce”, on 2 May. */
export function verdictInWords({ reviewer, verdict, accepted, bulk, time }, card) {
  const answer = (option) => quoted(option.label || "no parent") + (viewOf(card.kind).predicateName?.(option) ?? "");
  const what = verdict === "accepted" ? accepted.map(answer).join(" and ") : "this";
  return `${reviewer || "someone"} ${verdict} ${what}${bulk ? " in bulk" : ""}${time && `, ${when(time)}`}`;
}

function drawRecord() {
  const { state, decision } = session.card;
  const how = decision && `${decision.bulk ? "in bulk " : ""}by ${decision.reviewer}, ${when(decision.time)}`;
  const saved = decision && [tag(state, TONES[state]), h("span", { title: `Model: ${decision.model}` }, how)];
  fill($("record"), selection.isUnsaved() ? [tag("unsaved", "doubt"), decision && h("span", `was ${decision.verdict} ${how}`)] : saved);
}

function drawChoices() {
  const { card, focus } = session;
  const kind = viewOf(card.kind);
  const wrong = selection.passedOver();
  fill($("choices"), card.choices.map((choice, at) => choiceRow(choice, at, kind, wrong.includes(choice))));
  $("choices").hidden = !card.choices.length;
  $("no-choices").hidden = card.choices.length > 0;
  drawRecord();
  if (!card.choices.length) return;
  $("choices").setAttribute("aria-activedescendant", `choice-${focus}`);
  fill($("picture"), kind.picture(card, card.choices[focus]));
  if (focus) $(`choice-${focus}`).scrollIntoView({ block: "nearest" });
}

/** Make a change to the selection, keep it as a draft, and show it. */
export function edit(change) {
  change();
  selection.remember();
  drawChoices();
  drawQueue();
}

function choiceRow(choice, at, kind, isWrong) {
  const { confidence, evidence } = choice.option;
  const isFocused = at === session.focus;
  const onclick = ({ target }) => {
    const ticks = target.closest(".box") || selection.isTicking();
    if (!session.busy) edit(() => (ticks ? selection.toggle(at) : selection.select(at)));
  };
  const doubt = choice.fault || (choice.option.predicate === "skos:exactMatch" && choice.warning);
  return h(`li.choice.${isFocused ? "focused" : ""}`,
    { id: `choice-${at}`, role: "option", "aria-selected": String(Boolean(choice.ticked)), "data-id": choice.option.id, onclick },
    h("kbd", at < 10 ? String((at + 1) % 10) : "·"),
    h("span.box"),
    h("span.name", kind.name(choice), choice.term?.new && tag("new", "good"), isWrong && tag(kind.wrong ?? "marked wrong", "bad")),
    confidence != null && [bar([confidence < 0.5 ? "skipped" : "accepted", confidence]), h("span.figure", percent(confidence))],
    doubt && h("span.evidence.doubt", `${choice.fault ? "Cannot be accepted" : "Mind"}: ${doubt}.`),
    isFocused && evidence && h("span.evidence", evidence));
}

function partRow(proposal) {
  const { part, value, label, confidence, evidence, accepted } = proposal;
  const onchange = ({ target }) => edit(() => (proposal.accepted = target.checked));
  return h("label.option", h("input", { type: "checkbox", checked: Boolean(accepted), onchange }),
    h("span", h("span", h("span.quiet", `${PARTS[part]}: `), label || value), h("span.quiet.small", [percent(confidence), evidence].filter(Boolean).join(" · "))));
}

export function move(by) {
  const last = session.card.choices.length - 1;
  if (last >= 0) edit(() => selection.highlight(Math.min(Math.max(session.focus + by, 0), last)));
}

export function tick(at = session.focus) {
  if (session.card.choices[at]) edit(() => selection.toggle(at));
}

/** The screen after the last item. Its buttons name an action through `data-action`. */
export function drawEnd() {
  const { counts, removed } = session.batch;
  const open = (counts.waiting ?? 0) + (counts.stale ?? 0);
  const isEmpty = !Object.keys(counts).length;
  const title = isEmpty ? "Nothing was found" : !session.queue.length && open ? "Nothing fits the filter" : open ? "That is all in this list" : "All reviewed";
  const button = (action, text) => h("button", { type: "button", "data-action": action }, text);
  delete $("card").dataset.shown;
  fill($("card"), h("div.end",
    removed ? [h("h1", "This batch has been removed"), button("restore", "Restore it")] : [
      h("h1", title),
      counts.skipped && h("p", `You skipped ${counts.skipped}; choose “Skipped” in the filter to see them.`),
      h("p.row", isEmpty ? button("texts", "Look at the texts") : [button("export", "Export"), button("browse", "Look through the batch")]),
    ],
    h("p", h("a", { href: "#" }, "Back to your batches"))));
  if (document.activeElement === document.body) $("card").focus();
}
