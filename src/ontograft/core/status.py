"""Whether a stored decision still holds, after a new release or another decision."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ontograft.core.earlier import EarlierVerdicts, RetiredTerms
from ontograft.core.kind import Kind
from ontograft.core.registry import find_kind
from ontograft.core.scope import IS_A, Scope
from ontograft.core.state import DecisionStatus, ReviewState
from ontograft.decisions import Item, Option, Store
from ontograft.errors import option as option_name

logger = logging.getLogger(__name__)

_PLAIN_STATUSES = {
    "": DecisionStatus("waiting"),
    "skipped": DecisionStatus("skipped"),
    "accepted": DecisionStatus("accepted"),
    "rejected": DecisionStatus("rejected"),
}


def load_state(scope: Scope, store: Store | None = None) -> ReviewState:
    """Read a store's batches and items. With no store, the review is empty."""
    return ReviewState(scope, store, adds_terms=lambda name: find_kind(name).adds_terms)


def kind_of(item: Item) -> Kind[Any]:
    """The kind that says what an item means."""
    return find_kind(item.kind)


def current_option(item: Item, option: Option, state: ReviewState) -> Option | None:
    """An option with today's ids and labels, or None if a term of it is gone."""
    return kind_of(item).current_option(item, option, state)


def decision_status(item: Item, state: ReviewState) -> DecisionStatus:
    """An item's verdict, unless it was accepted and that is now stale, released or superseded."""
    verdict = item.decision.verdict if item.decision else ""
    if verdict != "accepted":
        return _PLAIN_STATUSES[verdict]
    kind = kind_of(item)
    if settled := kind.settled_status(item, state):
        return settled
    earlier = state.derived(EarlierVerdicts)
    overruling = [earlier.overruling(item, option, is_right=True) for option in item.accepted]
    if not kind.adds_terms and all(overruling) and (later := overruling[0]):
        return DecisionStatus("superseded", f"it was decided again in batch {later.batch}")
    faults = (
        choice_fault(item, option, state) or kind.option_fault(item, option, state)
        for option in item.accepted
    )
    fault = subject_fault(item, state) or next(filter(None, faults), "")
    return DecisionStatus("stale", fault) if fault else _PLAIN_STATUSES[verdict]


def subject_fault(item: Item, state: ReviewState) -> str:
    """Why an item cannot be accepted at all; empty if it can."""
    kind, relation = kind_of(item), state.batches[item.batch].relation
    if kind.follows_hierarchy and relation != (state.ontology.relation or ""):
        return f"it was made along {relation or IS_A}; see {option_name('relation')}"
    return kind.subject_fault(item, state)


def choice_fault(item: Item, option: Option, state: ReviewState) -> str:
    """Why an option cannot be accepted as the other decisions stand; empty if it can."""
    kind, retired = kind_of(item), state.derived(RetiredTerms)
    if kind.changes_ontology and not kind.retires_terms:
        for id, label in ((option.id, option.label), (option.child_id, option.child_label)):
            if replacement := retired.replacement_label(id):
                return f"an accepted finding merges “{label}” into “{replacement}”"
    return kind.choice_fault(item, option, state)


def still_holding(items: Iterable[Item], state: ReviewState) -> list[Item]:
    """Those of some judged items whose verdicts still hold. A warning counts the others."""
    statuses = [(item, decision_status(item, state)) for item in items]
    counts = Counter(status.state for _, status in statuses)
    if counts["stale"]:
        item, status = next(pair for pair in statuses if pair[1].state == "stale")
        message = "left out, as stale: %d, such as “%s”: %s"
        logger.warning(message, counts["stale"], item.subject.text, status.reason)
    if counts["released"]:
        logger.warning("left out, as already in the ontology: %d", counts["released"])
    if counts["superseded"]:
        logger.warning("left out, as decided again in a later step: %d", counts["superseded"])
    void = ("stale", "released", "superseded")
    earlier = state.derived(EarlierVerdicts)
    return [
        item if kind_of(item).adds_terms else earlier.without_overruled(item)
        for item, status in statuses
        if status.state not in void
    ]
