"""New terms on the review page: they are numbered across batches, and decisions rerank the rest.

Where a curator overruled the ranker, the chosen parent is put to similar new terms by a weighted
vote of their nearest neighbours.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import exp, sqrt
from typing import NamedTuple

import numpy as np

from ontograft.core.assistant import (
    HIT_COUNT,
    Assistant,
    open_options,
)
from ontograft.core.ids import (
    PLACEHOLDER,
    ids_in_text,
    iris_in_use,
    placeholder_number,
    with_ids,
    with_ids_in_text,
)
from ontograft.core.state import DerivedIndex, GrownHierarchy, ReviewState, is_same_label, new_term
from ontograft.core.status import current_option
from ontograft.core.term_search import Hit, TermSearch
from ontograft.decisions import Item, Option
from ontograft.encoding import Encoder
from ontograft.errors import DecisionError, InputError, OptionError
from ontograft.hierarchy.indexed_ontology import base_encoder, trained_on
from ontograft.hierarchy.term_features import term_text
from ontograft.ranking.topk import top_k
from ontograft.text.tokens import fold, fold_label

NEIGHBOURS = 5
# A correction to a term with this cosine weighs as much as the ranker's whole opinion. Its weight
# falls by a factor of e with each `COSINE_DECAY` below that.
EQUAL_WEIGHT_COSINE = 0.8
COSINE_DECAY = 0.15
# A weight or a probability below this changes nothing that a curator would see.
_NEGLIGIBLE = 0.02
_MOST_REASONS = 3


class NewTermAssistant(Assistant):
    """Serves any kind whose items are new terms."""

    def prepare(self, items: Sequence[Item]) -> None:
        self._encoder.encode([term_text(new_term(item)) for item in items])

    def admit(self, items: list[Item], name: str, was_run: bool, state: ReviewState) -> list[Item]:
        # A job that ran here numbered its terms after the store's, and may name those as parents.
        numbers = (placeholder_number(item.subject.id) for item in items)
        first = min(filter(None, numbers), default=last_placeholder(state) + 1) if was_run else 1
        items = _renumbered(items, state, first)
        for subject in (item.subject for item in items):
            other = state.new_terms.get(subject.id)
            if other and not is_same_label(other.subject.text, subject.text):
                there = f"“{other.subject.text}” in {state.batches[other.batch].name}"
                raise InputError(name, f"{subject.id} is “{subject.text}” here, but {there}")
        return items

    def rerank(self, items: Sequence[Item], state: ReviewState) -> list[list[Option]]:
        hierarchy, corrections = state.derived(GrownHierarchy), state.derived(_Corrections)
        ranked = []
        for item in items:
            options = _reranked(item, state, corrections.votes(item, self._encoder))
            ranked.append([o for o in options if not hierarchy.makes_cycle(item.subject.id, [o])])
        return ranked

    def search(self, item: Item, query: str, state: ReviewState) -> list[Hit]:
        """The ontology's terms, and the other new terms that may still be added."""
        terms, start = state.ontology.terms, fold(query.strip())[:3]
        known = super().search(item, query, state)
        new = [
            new_term(other)
            for other in state.new_terms.values()
            if start in fold(f"{other.subject.text} {other.subject.id}")
            and not (other.is_rejected or state.released(other))
        ]
        # The search for both finds nothing by an IRI or an obsolete id.
        hits = TermSearch([*new, *(terms[hit.id] for hit in known)])(query, HIT_COUNT) or known
        return [hit for hit in hits if hit.id != item.subject.id]

    def bulk_objection(self, state: ReviewState) -> Callable[[Item, Option], str]:
        def objection(item: Item, option: Option) -> str:
            return "decided in another batch" if state.new_terms[item.subject.id].is_decided else ""

        return objection

    def id_change(self, item: Item, id: str, state: ReviewState) -> Callable[[Item], Item]:
        old, ontology = item.subject, state.ontology
        if placeholder_number(id) or len(id.split()) > 1:
            raise OptionError(f"{id!r} is not an id such as EX:0001000")
        if id and (id in state.new_terms or ontology.iri(id) in iris_in_use(ontology)):
            raise DecisionError(f"the id {id} is in use")
        ids = {old.id: id or f"{PLACEHOLDER}{last_placeholder(state) + 1}"}

        def option_with_id(option: Option) -> Option:
            """An option that means the ontology's term of that id stays as it is."""
            label = option.label if option.id == old.id else option.child_label
            return with_ids(option, ids) if is_same_label(label or old.text, old.text) else option

        def changed(other: Item) -> Item:
            subject = with_ids_in_text(other.subject, ids)
            if subject.id == old.id:
                subject = replace(subject, id=ids[old.id])
            decision = other.decision
            if decision and decision.parts:
                keys = zip(other.subject.proposals, subject.proposals, strict=True)
                parts = tuple(new.key for stated, new in keys if stated.key in decision.parts)
                decision = replace(decision, parts=parts)
            return replace(other, subject=subject, decision=decision).map_options(option_with_id)

        return changed

    def refuse_clashes(self, items: Sequence[Item], state: ReviewState) -> None:
        """Each term is put in place before the next is tried. On failure that is undone."""
        hierarchy = state.derived(GrownHierarchy)
        for item in items:
            if hierarchy.makes_cycle(item.subject.id, item.accepted):
                raise DecisionError(f"“{item.subject.text}” would be its own ancestor")
            hierarchy.place(item.subject.id, item.accepted)

    @cached_property
    def _encoder(self) -> Encoder:
        """A model that was trained to place terms tells less of how alike two are than its base."""
        encoder = self.workspace.encoder
        return base_encoder(encoder) if trained_on(encoder) else encoder


# Reranking


class _Correction(NamedTuple):
    """`surprise` is the probability that the ranker did not give to the accepted parents."""

    item: Item
    probabilities: dict[str, float]
    surprise: float


class _Corrections(DerivedIndex):
    """The new terms that a curator put, one by one, under parents that the ranker doubted."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._corrections: dict[str, _Correction] = {}
        self._vectors: dict[str, np.ndarray] = {}
        self._matrix: np.ndarray | None = None
        self.update(list(state.accepted_terms()))

    def update(self, items: Sequence[Item]) -> None:
        for id in self.state.proposed_ids(items):
            item, self._matrix = self.state.new_terms[id], None
            self._corrections.pop(id, None)
            if item.accepted and not item.bulk:
                probabilities = _by_parent(item.options)
                expected = sum(probabilities.get(parent, 0) for parent in _by_parent(item.accepted))
                if 1 - expected > _NEGLIGIBLE:
                    self._corrections[id] = _Correction(item, probabilities, 1 - expected)

    def votes(self, item: Item, encoder: Encoder) -> Iterator[tuple[Item, float]]:
        """The corrections of the most similar terms, each weighed against the ranker's as 1."""
        corrections = list(self._corrections.values())
        if not corrections:
            return
        if self._matrix is None:
            self._matrix = self._encode([correction.item for correction in corrections], encoder)
        cosines, own = self._matrix @ self._encode([item], encoder)[0], _by_parent(item.options)
        for at in top_k(cosines[None], min(NEIGHBOURS, len(corrections)))[0].tolist():
            other, probabilities, surprise = corrections[at]
            # It carries over as far as the ranker thought alike of the two terms, by the
            # Bhattacharyya coefficient of their parents' probabilities.
            agreement = sum(sqrt(p * probabilities.get(parent, 0)) for parent, p in own.items())
            weight = exp((cosines[at] - EQUAL_WEIGHT_COSINE) / COSINE_DECAY) * surprise * agreement
            if weight > _NEGLIGIBLE and other.subject.id != item.subject.id:
                yield other, weight

    def _encode(self, items: Sequence[Item], encoder: Encoder) -> np.ndarray:
        texts = [term_text(new_term(item)) for item in items]
        if missing := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(missing, encoder.encode(missing), strict=True))
        return np.array([self._vectors[text] for text in texts])


def _reranked(item: Item, state: ReviewState, votes: Iterable[tuple[Item, float]]) -> list[Option]:
    """A mixture of the ranker's positions and the parents that were voted for, the best first."""
    options = list(_bypass_rejected(item, item, state, seen={item.subject.id}))
    total_weight = 1.0
    for other, weight in votes:
        reason = f"the similar “{other.subject.text}” was placed here"
        for id, label in {option.id: option.label for option in other.accepted}.items():
            parent = current_option(item, Option(id, label, weight, reason), state)
            if parent and not state.is_rejected_term(parent.id):
                options.append(parent)
        total_weight += weight
    by_position = defaultdict(list)
    for option in options:
        by_position[option.key].append(option)
    merged = (_summed(group, total_weight) for group in by_position.values())
    return sorted(merged, key=lambda option: -(option.confidence or 0))


def _summed(options: Sequence[Option], total_weight: float) -> Option:
    probability = min(sum(option.confidence or 0 for option in options) / total_weight, 1)
    reasons = list(dict.fromkeys(option.evidence for option in options if option.evidence))
    evidence = "; ".join(reasons[:_MOST_REASONS])
    return replace(options[0], confidence=probability or options[0].confidence, evidence=evidence)


def _bypass_rejected(
    item: Item, source: Item, state: ReviewState, seen: set[str], share: float = 1, reason: str = ""
) -> Iterator[Option]:
    """The options of `source`. A rejected new parent hands its probability on to its own."""
    for stored in open_options(source):
        if stored.id in seen or not (option := current_option(item, stored, state)):
            continue
        probability = share * (option.confidence or 0)
        if not state.is_rejected_term(option.id):
            yield Option(option.id, option.label, probability, reason) if reason else option
        elif probability > _NEGLIGIBLE:
            why = reason or f"a likely parent of “{option.label}”, which was rejected"
            parent = state.new_terms[option.id]
            yield from _bypass_rejected(item, parent, state, {*seen, option.id}, probability, why)


def _by_parent(options: Iterable[Option]) -> dict[str, float]:
    probabilities: dict[str, float] = {}
    for option in options:
        probabilities[option.id] = probabilities.get(option.id, 0) + (option.confidence or 0)
    return probabilities


# Placeholders


def last_placeholder(state: ReviewState) -> int:
    """The highest number in use. A removed term keeps its own for as long as an item names it."""
    items = (item for item in state.items.values() if item.subject.id in state.new_terms)
    return max((placeholder_number(id) for item in items for id in _named_ids(item)), default=0)


def _renumbered(items: Sequence[Item], state: ReviewState, first: int) -> list[Item]:
    """Every sheet has its own new:1, and the store must tell them apart.

    The items' own numbers start at `first`. A term that the store has already, with the same label
    and definition, takes the number that it has there.
    """
    shift = last_placeholder(state) + 1 - first
    named = {id for item in items for id in _named_ids(item)}
    numbers = {id: placeholder_number(id) for id in named}
    ids = {
        id: f"{PLACEHOLDER}{number + shift}" for id, number in numbers.items() if number >= first
    }
    known = {_meaning(item): id for id, item in state.new_terms.items() if placeholder_number(id)}
    for item in items:
        if item.subject.id in ids and (id := known.pop(_meaning(item), None)):
            ids[item.subject.id] = id
    # An exported sheet names another sheet's term by its label.
    unknown = {id for id in named - {item.subject.id for item in items} if not state.term(id)}
    ids |= {i.subject.text: id for id, i in state.new_terms.items() if i.subject.text in unknown}
    return [_renamed(item, ids) for item in items]


def _meaning(item: Item) -> tuple[str, str]:
    return fold_label(item.subject.text), fold_label(item.subject.definition)


def _named_ids(item: Item) -> list[str]:
    options = (*item.options, *item.accepted)
    positions = (id for option in options for id in (option.id, option.child_id))
    return [item.subject.id, *positions, *filter(placeholder_number, ids_in_text(item.subject))]


def _renamed(item: Item, ids: Mapping[str, str]) -> Item:
    item, subject = item.map_options(lambda option: with_ids(option, ids)), item.subject
    id, other_id = (ids.get(old, old) for old in (subject.id, subject.other_id))
    return replace(item, subject=with_ids_in_text(replace(subject, id=id, other_id=other_id), ids))
