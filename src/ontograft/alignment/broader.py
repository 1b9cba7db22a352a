"""Broad matches: for each source term with no equivalent, a class above it in the target.

A logistic model gives each candidate the probability that it is above the term, from the term's
placement and from where its mapped relatives went. The deepest that is likely is chosen.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ontograft.alignment.decisions import MappingConstraints
from ontograft.alignment.mappings import Entity, Mapping
from ontograft.alignment.nodes import is_nameless
from ontograft.alignment.ranker import shipped_weights
from ontograft.encoding import Encoder
from ontograft.export.sssom import BROAD
from ontograft.ontology import Ontology, Term
from ontograft.place import MAX_LABEL, Placer, Position
from ontograft.ranking.calibration import sigmoid
from ontograft.ranking.linear import LinearRanker

_POSITIONS = 10
_LIKELY = 0.6
# A class that fewer of a term's mapped siblings or children are below is no candidate.
_MIN_SHARE_OF_RELATIVES = 0.2
# How far two hierarchies are taken to agree, and how many mapped terms such a prior counts as.
_PRIOR_AGREEMENT = 0.8
_PRIOR_TERMS = 2
# The placement's probability is kept this far from 0 and 1, since it knows no mapped relatives.
_PLACEMENT_DOUBT = 0.02


class BroadEvidence(NamedTuple):
    """The features of a class of the target, as a broad match of a term.

    Attributes:
        placement: The log odds, by `Placer`, that the term goes somewhere below it.
        entailed: If it is at or above the equivalent of one of the term's ancestors, the share of
            that ancestor's mapped descendants whose equivalents are below its own.
        siblings_below: The share of the term's mapped siblings whose equivalents are below it.
        siblings_elsewhere: The share whose equivalents are not.
        children_below: As for the siblings.
        children_elsewhere: Likewise.
    """

    placement: float
    entailed: float
    siblings_below: float
    siblings_elsewhere: float
    children_below: float
    children_elsewhere: float
    bias: float = 1.0


class _Votes(NamedTuple):
    """Of some mapped terms, how many have their equivalent below each class that enough do."""

    below: Counter[str]
    common: list[str]
    total: int

    def shares(self, id: str) -> tuple[float, float]:
        return self.below[id] / (self.total + 1), (self.total - self.below[id]) / (self.total + 1)


class BroadMatcher:
    """Finds and weighs the classes of the target that may be above a term of the source."""

    def __init__(self, source: Ontology, target: Ontology, mappings: Iterable[Mapping]) -> None:
        self._source, self._target = source, target
        self._equivalences = {
            m.subject.id: m
            for m in mappings
            if m.is_equivalence and m.subject.id in source.terms and m.object.id in target.terms
        }
        self._above = cache(lambda id: frozenset(target.ancestors(id)))
        self._votes_of_children = cache(self._count_votes)
        # For each class, the equivalents of its mapped descendants.
        self._mapped_below: dict[str, list[str]] = defaultdict(list)
        nearest_agree = []
        for id, mapping in self._equivalences.items():
            ancestors = source.ancestors(id)
            for ancestor in ancestors:
                self._mapped_below[ancestor].append(mapping.object.id)
            if nearest := next(filter(None, map(self._equivalences.get, ancestors)), None):
                nearest_agree.append(nearest.object.id in self._above(mapping.object.id))
        self._overall_agreement = _smoothed(nearest_agree, _PRIOR_AGREEMENT)
        self._agreement = cache(self._measure_agreement)

    def candidates(self, id: str, positions: Sequence[Position]) -> dict[str, BroadEvidence]:
        """The classes that may be above a term, less those that would make a cycle."""
        placed: dict[str, float] = defaultdict(float)
        for position in positions:
            for above in self._lineage(position.parent.id) if position.parent else ():
                placed[above] += position.confidence
        entailed: dict[str, float] = defaultdict(float)
        for ancestor in self._mapped_ancestors(id):
            for above in self._lineage(ancestor.object.id):
                entailed[above] = max(entailed[above], self._agreement(ancestor.subject.id))
        siblings = self._votes_of_children(self._source.terms[id].parents)
        children = self._votes_of_children((id,))
        below = set(self._mapped_below.get(id, ()))
        return {
            found: BroadEvidence(
                _log_odds(placed.get(found, 0)),
                entailed.get(found, 0),
                *siblings.shares(found),
                *children.shares(found),
            )
            for found in sorted({*placed, *entailed, *siblings.common, *children.common})
            if below.isdisjoint(self._lineage(found))
        }

    def choose(
        self, candidates: dict[str, BroadEvidence], ranker: LinearRanker
    ) -> tuple[str, float]:
        """The deepest candidate that is likely, or else the likeliest; with its probability."""
        columns = np.array(list(candidates.values())).T
        features = dict(zip(BroadEvidence._fields, columns, strict=True))
        # What the source entails holds even if the term's text suggests another place as well.
        probabilities = np.maximum(sigmoid(ranker.score(features)), features["entailed"])
        probability = dict(zip(candidates, probabilities.tolist(), strict=True))

        def preference(id: str) -> tuple[int, float]:
            return len(self._above(id)) if probability[id] >= _LIKELY else -1, probability[id]

        best = max(candidates, key=preference)
        return best, probability[best]

    def explain(self, id: str, found: str, evidence: BroadEvidence) -> str:
        """Why a class may be above a term, in words."""
        reasons = []
        ancestors = (m for m in self._mapped_ancestors(id) if found in self._lineage(m.object.id))
        if ancestor := next(ancestors, None):
            where = "to it" if ancestor.object.id == found else "below it"
            reasons.append(f"its ancestor {ancestor.subject} is mapped {where}")
        if evidence.siblings_below > evidence.siblings_elsewhere:
            reasons.append("most of its mapped siblings are below it")
        if evidence.children_below > evidence.children_elsewhere:
            reasons.append("most of its mapped children are below it")
        if evidence.placement > 0 or not reasons:
            reasons.append("placed below it by its text")
        return "; ".join(reasons)

    def _lineage(self, id: str) -> tuple[str, ...]:
        return id, *self._above(id)

    def _mapped_ancestors(self, id: str) -> Iterator[Mapping]:
        return filter(None, map(self._equivalences.get, self._source.ancestors(id)))

    def _measure_agreement(self, id: str) -> float:
        """How often what is below a mapped term is also below its equivalent."""
        mapping, below = self._equivalences[id], self._mapped_below[id]
        agree = [mapping.object.id in self._above(each) for each in below]
        return _smoothed(agree, self._overall_agreement) * mapping.confidence

    def _count_votes(self, parents: tuple[str, ...]) -> _Votes:
        children = {child for parent in parents for child in self._source.children(parent)}
        mapped = [self._equivalences[id].object.id for id in children if id in self._equivalences]
        below = Counter(above for id in mapped for above in self._above(id))
        enough = _MIN_SHARE_OF_RELATIVES * len(mapped)
        return _Votes(below, [id for id, count in below.items() if count >= enough], len(mapped))


def broad_matches(
    source: Ontology,
    target: Ontology,
    mappings: Sequence[Mapping],
    decisions: MappingConstraints,
    encoder: Encoder,
    seed: int,
) -> Iterator[Mapping]:
    """A broad match for each class that has neither an equivalent nor an accepted one."""
    done = {m.subject.id for m in mappings if m.is_equivalence or m.predicate == BROAD}
    terms = [term for id, term in source.terms.items() if id not in done]
    positions = placed_positions(terms, target, encoder, seed)
    matcher = BroadMatcher(source, target, mappings)
    ranker = shipped_weights().linear("broader", BroadEvidence._fields)
    for term in terms:
        candidates = {
            id: evidence
            for id, evidence in matcher.candidates(term.id, positions.get(term.id, ())).items()
            if ((term.id, id), BROAD) not in decisions.rejected
        }
        if candidates:
            id, confidence = matcher.choose(candidates, ranker)
            ends = Entity.from_id(term.id, source), Entity.from_id(id, target)
            reason = matcher.explain(term.id, id, candidates[id])
            yield Mapping(*ends, BROAD, round(confidence, 3), reason)


def placed_positions(
    terms: Collection[Term], target: Ontology, encoder: Encoder, seed: int = 0
) -> dict[str, Sequence[Position]]:
    """Where each of some terms would go in the target, if it has a name to go by."""
    named = [term for term in terms if term.label.strip() and not is_nameless(term)]
    sheet = [Term("", term.label[:MAX_LABEL], term.definition, term.synonyms) for term in named]
    placer = Placer(target, encoder, seed=seed, proposals=False)
    placements = placer.place_all(sheet, k=_POSITIONS, independent=True)
    return {term.id: found.positions for term, found in zip(named, placements, strict=True)}


def _smoothed(agree: Sequence[bool], prior: float) -> float:
    return (sum(agree) + _PRIOR_TERMS * prior) / (len(agree) + _PRIOR_TERMS)


def _log_odds(probability: float) -> float:
    probability = min(probability, 1)
    return float(np.log((probability + _PLACEMENT_DOUBT) / (1 - probability + _PLACEMENT_DOUBT)))
