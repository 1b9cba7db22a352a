// What differs between the kinds of item: the question, a choice's name, the picture beside it,
// and the keys that only this kind has. A kind that is not listed gets a plain view.

import { h, quoted, tag } from "./dom.js";
import { entryButton } from "./queue.js";
import { session } from "./state.js";
import { branch, node, tree } from "./tree.js";

const termName = ({ option }) => option.label || (option.id === "sssom:NoTermFound" ? "No term" : option.id);
const pane = (title, ...body) => h("section.pane", h("h3", title), body);
const termPane = ({ term, option }) => pane("The term", term ? tree(term) : [node(option, "main"), h("p.quiet", "It is not in this ontology.")]);
const source = (subject) => subject.doc && subject.doc !== "unknown" && h("p.quiet.small", `From ${subject.doc}`);
const matchName = (predicate) => predicate.replace(/^skos:(.*)Match$/, "$1 match");
const BROAD = "skos:broadMatch";
const DIRECTIONS = { [BROAD]: "is narrower than this", "skos:narrowMatch": "is broader than this" };

const STATUS = {
  exists: (other) => `The ontology seems to have this already, as ${other}. Reject it, unless it is another term.`,
  obsolete: (other) => `An obsolete term had this name; see ${other}.`,
  duplicate: (other) => `This repeats ${other} in the same sheet.`,
  homonym: (other) => `${other} has this name with another meaning.`,
  "no fit": () => "Nothing in the ontology is much like it.",
};

const placement = {
  title: "New term",
  reject: "Reject term",
  keys: ["m", "g", "i"],
  head({ subject, other }) {
    const warning = STATUS[subject.status]?.(`${quoted(subject.other_label)} (${subject.other_id})`);
    return [
      h("h1", subject.text, !subject.id.startsWith("new:") && h("code", subject.id)),
      subject.definition && h("p.lead", subject.definition),
      subject.synonyms.length > 0 && h("p.quiet", `Also: ${subject.synonyms.join(", ")}`),
      subject.request.length > 0 && h("p.quiet.small", `Requested with ${subject.request.map(([name, cell]) => `${name}: ${cell}`).join("; ")}`),
      warning && h("p.notice", warning, other?.definition && ` Its definition: ${other.definition}`),
    ];
  },
  name: ({ option }) => [option.label || "A new root", option.child_id && h("span.quiet", ` above ${option.child_label}`)],
  picture({ subject }, { term, child }) {
    const moved = child && branch(node(child, "moved", tag("would move here", "doubt")));
    const graft = branch(node({ label: subject.text }, "graft"), moved);
    return pane("Where it would go", term ? tree(term, { extra: graft, without: child?.id }) : h("ul.tree", graft));
  },
  below: ({ family }) => family.size > 1 && h("section.family",
    h("h2", `Its family: ${family.size} new terms`),
    h("ul", family.members.map((member) => h("li", entryButton(member))))),
};

function inContext({ text, context }) {
  const at = context.indexOf(text);
  return at < 0 ? context : [context.slice(0, at), h("mark.current", text), context.slice(at + text.length)];
}

const link = {
  title: "Text",
  changesAre: "synonyms",
  keys: ["p"],
  predicateName: ({ predicate }) => (predicate === BROAD ? " as broader" : ""),
  reject: "None of these",
  head: ({ subject }) => [
    h(subject.text.length > 90 ? "h1.long" : "h1", subject.text, subject.status === "no match" && tag("probably no match", "doubt")),
    subject.context && h("p.lead", inContext(subject)),
    source(subject),
  ],
  name: (choice) => [termName(choice), choice.ticked && tag(choice.option.predicate === BROAD ? "the text is a kind of this" : "the same thing")],
  picture: (card, choice) => termPane(choice),
};

function piece({ id, text, state }) {
  if (!id) return text;
  const isCurrent = id === session.card?.id;
  return h(`mark.${isCurrent ? "current" : state}`, { title: state, "data-item": id }, text);
}

/** A part of a text with its mentions marked. `start` is where it begins in the whole text. */
export const passage = (pieces, start) => h("p.passage", { "data-start": String(start) }, pieces.map(piece));

const mention = {
  title: "Mention",
  reject: "Not a mention",
  keys: ["w"],
  head: ({ subject, pieces }) => [
    h("h1", subject.text, subject.status && tag(subject.status, "doubt")),
    subject.context === subject.text
      ? h("p.quiet", `In text ${subject.id}, at ${subject.start}.`)
      : passage(pieces, subject.context_start),
    source(subject),
  ],
  name: termName,
  picture: (card, choice) => termPane(choice),
};

const proposal = {
  title: "Sentence",
  reject: "None of these",
  noun: "sentence",
  keys: ["t", "n"],
  wrong: "negative",
  hint: "Tick each term that the sentence is about. The others become its negatives.",
  head: ({ subject }) => [h("h1.long", subject.text), source(subject)],
  name: ({ option }) => [option.label, !option.id && tag("missing term", "doubt"), option.note && h("span.quiet", ` ${option.note}`)],
  picture: (card, choice) => termPane(choice),
};

function side(term, id, label) {
  if (term) return pane(term.ontology, tree(term));
  return pane("Not loaded", node({ id, label }, "main"), h("p.quiet", "To see its neighbours, start the server with --target and its ontology."));
}

function mappingName(choice) {
  const { predicate, status } = choice.option;
  const was = choice.suggested?.predicate ?? predicate;
  return [
    termName(choice),
    tag(matchName(predicate)),
    DIRECTIONS[predicate] && h("span.quiet.small", ` ${quoted(session.card.label)} ${DIRECTIONS[predicate]}`),
    was !== predicate && choice.ticked && tag(`${matchName(was)} marked wrong`, "bad"),
    status === "removed" && tag("conflicts", "bad"),
  ];
}

const mapping = {
  title: "Mapping",
  keys: ["p"],
  reject: "None of these",
  predicateName: ({ predicate }) => ` (${matchName(predicate)})`,
  head: ({ subject, label }) => h("h1", label, h("code", subject.id)),
  name: mappingName,
  picture: ({ subject, term }, choice) => [side(term, subject.id, subject.text), side(choice.term, choice.option.id, choice.option.label)],
};

// These findings only drop a parent, and their choice is a parent that stays.
const REMOVALS = ["extra parent", "redundant parent", "disjoint parents"];

function fixName({ status, other_label }) {
  if (status === "duplicate") return "Merge into";
  if (REMOVALS.includes(status)) return `Take out of ${other_label}, and keep under`;
  return other_label ? "Move under" : "Also put under";
}

const finding = {
  title: "Finding",
  reject: "Leave as it is",
  head: ({ subject, term }) => [
    h("h1", subject.text, h("code", subject.id), tag(subject.status, "doubt")),
    term?.definition && h("p.lead", term.definition),
  ],
  name: (choice) => [h("span.quiet", `${choice.option.child_id ? `Merge ${choice.option.child_label} into` : fixName(session.card.subject)} `), termName(choice)],
  picture({ subject, term, other }, choice) {
    const own = (role) => branch(node({ label: subject.text }, role));
    const now = other ? tree(other, { extra: own("leaving"), without: subject.id }) : term && tree(term);
    const isMerge = subject.status === "duplicate";
    const then = choice.term && tree(choice.term, isMerge ? { note: tag(`replaces ${choice.option.child_label || subject.text}`, "good") } : { extra: own("graft") });
    return [pane("Now", now), pane("Proposed", then)];
  },
};

const plain = {
  title: "Item",
  reject: "None of these",
  head: ({ subject }) => [h("h1", subject.text, subject.status && tag(subject.status, "doubt")), subject.definition && h("p.lead", subject.definition)],
  name: termName,
  picture: (card, choice) => termPane(choice),
};

const VIEWS = { placement, term: placement, link, mention, proposal, mapping, finding };

export const viewOf = (kind) => VIEWS[kind] ?? plain;
