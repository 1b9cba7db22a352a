"""An item as the page shows it: its choices in their hierarchy, and search results for more.

Call each of these within `ReviewSession.current`.
"""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from rapidfuzz import fuzz, process

from ontograft.core.assistant import HIT_COUNT, PICKED
from ontograft.core.earlier import EarlierVerdicts
from ontograft.core.state import GrownHierarchy, ReviewState, is_same_label
from ontograft.core.status import (
    choice_fault,
    current_option,
    decision_status,
    kind_of,
    subject_fault,
)
from ontograft.core.term_search import Hit, TermSearch
from ontograft.core.workspace import file_name
from ontograft.decisions import Decision, Item, Option
from ontograft.ontology import Ontology, Property, Term
from ontograft.review.queue import Families
from ontograft.review.session import ReviewSession

Json = dict[str, Any]

# How many of each a card shows.
SHOWN_OPTIONS = 10
SHOWN_ANCESTORS = 3
SHOWN_CHILDREN = 6
SHOWN_SYNONYMS = 8
SHOWN_FAMILY = 40
SHOWN_MOVABLE_CHILDREN = 60
LONGEST_ENTRY = 120
_LONGEST_COMPARED = 200
_OPTION_FIELDS = [field.name for field in fields(Option) if field.compare]


def card(session: ReviewSession, item: Item) -> Json:
    """An item with all that a curator needs to judge it."""
    state, assistant = session.state, session.assistant(item.kind)
    status = decision_status(item, state)
    earlier = [other for other in state.derived(EarlierVerdicts).of(item) if other.decision]
    subject_term = assistant.subject_term(item, state)
    return {
        "id": item.id,
        "version": item.version,
        "kind": item.kind,
        "state": status.state,
        "reason": status.reason or subject_fault(item, state),
        "subject": asdict(item.subject),
        "decision": item.decision and _decision(item.decision),
        "comments": [_decision(comment) for comment in item.comments],
        "earlier": [_decision(o.decision) | {"batch": o.batch} for o in earlier if o.decision],
        "choices": _choices(session, item, item if item.is_decided else (earlier or [item])[-1]),
        "term": subject_term and _Neighbourhood(state, subject_term[0], item).of(subject_term[1]),
        "other": _Neighbourhood(state, state.ontology, item).of(item.subject.other_id),
        "family": _family(state, item),
        **assistant.details(item, state),
    }


def _choices(session: ReviewSession, item: Item, answered: Item) -> list[Json]:
    """The suggestions, with the verdicts of `answered` laid over them.

    That is the item itself or, while it is undecided, the same question in another batch.
    """
    state, kind = session.state, kind_of(item)
    suggested = session.suggestions([item])[0]
    if not kind.judges_every_option:
        suggested = suggested[:SHOWN_OPTIONS]
    shown: list[tuple[Option, Option | None, bool]] = [(each, each, False) for each in suggested]
    verdicts = answered.verdicts() if answered.is_decided else []
    for stored, is_right in verdicts:
        option = current_option(item, stored, state)
        if not option or state.is_rejected_term(option.id):
            continue
        if not (is_right or kind.judges_every_option):
            continue
        # A choice whose predicate was changed is still the suggestion that it was made from.
        same = [at for at, (other, _, _) in enumerate(shown) if other.key == option.key]
        same += (
            at
            for at, (other, _, is_ticked) in enumerate(shown)
            if other.id
            and (other.id, other.child_id, is_ticked) == (option.id, option.child_id, False)
        )
        if same:
            shown[same[0]] = option, shown[same[0]][1], is_right
        else:
            shown.append((option, None, is_right))
    return [
        _choice(session, item, option)
        | {"suggested": original and option_json(original), "ticked": is_ticked}
        for option, original, is_ticked in shown
    ]


def search(session: ReviewSession, item: Item, query: str, under: str | None = None) -> list[Json]:
    """Other choices for an item. With `under`, the positions above that parent's children."""
    state, assistant = session.state, session.assistant(item.kind)
    if under is None:
        picks = [
            (hit, assistant.picked_option(hit)) for hit in assistant.search(item, query, state)
        ]
    else:
        hits = _children_like(state.ontology, under, query)
        picks = [(hit, Option(under, evidence=PICKED, child_id=hit.id)) for hit in hits]
    return [
        _choice(session, item, current) | {"label": hit.label, "name": hit.name}
        for hit, option in picks
        if (current := current_option(item, option, state))
    ]


class _Neighbourhood:
    """Shows a term below a few of its ancestors, and above the children that are most like an item.

    The server's own ontology is shown as the accepted new terms have grown it.
    """

    def __init__(self, state: ReviewState, ontology: Ontology, item: Item) -> None:
        self._state, self._ontology, self._item = state, ontology, item
        self._grown = state.derived(GrownHierarchy) if ontology is state.ontology else None

    def of(self, id: str) -> Json | None:
        """None if the ontology has no such class or property."""
        term = self._find(id)
        if not term:
            return None
        path = [term]
        while len(path) <= SHOWN_ANCESTORS and (above := self._parents(path[0])):
            path.insert(0, above[0])
        children = self._children(term)
        return self._described(term) | {
            "ontology": file_name(self._ontology),
            "path": [self._described(ancestor) for ancestor in path[:-1]],
            "other_parents": [parent.label for parent in self._parents(term)[1:]],
            "children": [self._described(child) for child in self._most_like_item(children)],
            "child_count": len(children),
        }

    def _find(self, id: str) -> Term | Property | None:
        term = self._state.term(id) if self._grown else self._ontology.terms.get(id)
        return term or self._ontology.properties.get(id)

    def _parents(self, term: Term | Property) -> list[Term | Property]:
        ids: Sequence[str] = term.parents
        if self._grown and isinstance(term, Term):
            ids = self._grown.parents(term.id)
            new = self._state.new_terms.get(term.id)
            if not ids and new and not new.decision:  # It is shown where it is likely to go.
                ids = [option.id for option in new.options[:1]]
        return list(filter(None, map(self._find, ids)))

    def _children(self, term: Term | Property) -> list[Term | Property]:
        new = self._grown.new_children(term.id) if self._grown else []
        ids = [*new, *self._ontology.children(term.id)]
        return [child for id in ids if id != self._item.subject.id and (child := self._find(id))]

    def _most_like_item(self, terms: Sequence[Term | Property]) -> list[Term | Property]:
        text = self._item.subject.text[:_LONGEST_COMPARED].casefold()
        labels = [term.label.casefold() for term in terms]
        best = process.extract(text, labels, scorer=fuzz.token_ratio, limit=SHOWN_CHILDREN)
        return sorted((terms[at] for _, _, at in best), key=lambda term: term.label.casefold())

    def _described(self, term: Term | Property) -> Json:
        """`new` is the state of a term that is under review."""
        is_new = self._grown and term.id not in self._ontology.terms
        item = self._state.new_terms.get(term.id) if is_new else None
        return _term(term) | {"new": item and decision_status(item, self._state).state}


def _choice(session: ReviewSession, item: Item, option: Option) -> Json:
    """An option, with its term's neighbourhood if that is known."""
    state = session.state
    assistant = session.assistant(item.kind)
    ontology = assistant.option_ontology(item, state)
    term = None if ontology is None else _Neighbourhood(state, ontology, item).of(option.id)
    if term and option.label and not is_same_label(term["label"], option.label):
        term = None  # A release has given this new term's id to another.
    child = state.term(option.child_id)
    return {
        "option": option_json(option),
        "fault": choice_fault(item, option, state),
        "warning": assistant.warning(item, option, state),
        "term": term,
        "child": child and _term(child),
    }


def _children_like(ontology: Ontology, parent: str, query: str) -> list[Hit]:
    children = [ontology.terms[id] for id in ontology.children(parent)]
    if query.strip():
        return TermSearch(children)(query, HIT_COUNT)
    return [Hit(term.id, term.label, term.label) for term in children[:SHOWN_MOVABLE_CHILDREN]]


def _family(state: ReviewState, item: Item) -> Json:
    members = state.derived(Families).family(item)
    first = max([member.id for member in members].index(item.id) - SHOWN_FAMILY // 2, 0)
    shown = members[first : first + SHOWN_FAMILY]
    entries = [queue_entry(state, state.items[id], depth) for id, depth in shown]
    return {"size": len(members), "members": entries}


def _term(term: Term | Property) -> Json:
    synonyms = [synonym.text for synonym in term.synonyms[:SHOWN_SYNONYMS]]
    return {"id": term.id, "label": term.label, "definition": term.definition, "synonyms": synonyms}


def option_json(option: Option) -> Json:
    return {name: getattr(option, name) for name in _OPTION_FIELDS}


def _decision(decision: Decision) -> Json:
    options = {
        name: list(map(option_json, getattr(decision, name))) for name in ("accepted", "rejected")
    }
    return asdict(decision) | options


def queue_entry(state: ReviewState, item: Item, depth: int = 0) -> Json:
    """An item as a line of a list."""
    text, status = item.subject.text[:LONGEST_ENTRY], decision_status(item, state)
    answer = ", ".join(option.label for option in item.accepted)[:LONGEST_ENTRY]
    return {"id": item.id, "text": text, "state": status.state, "depth": depth, "answer": answer}
