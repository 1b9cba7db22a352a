"""The parents that a sheet asks for, weighed against the ranker's by Bayes' rule.

A requested parent is usually right. When it is not, it is mostly true but too general, and seldom
in another branch. So only a much likelier term below it is ranked before it. A likely term
elsewhere lowers its confidence, so that no threshold takes it unreviewed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ontograft.hierarchy.graph import NO_TERM, Hierarchy
from ontograft.hierarchy.namesakes import TermsByName
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.ontology import Ontology, Term
from ontograft.text.tokens import fold_label

# The probability of a request for some term, if the true parent is that term, one below it, or
# any other.
IF_RIGHT = 0.9
IF_TOO_GENERAL = 0.05
IF_ELSEWHERE = 0.002
# However unlikely the ranker finds a requested parent, it may have overlooked it.
MIN_PROBABILITY = 0.004
# The ranker's own first parent is named if it is this probable, and twice as probable.
MIN_RIVAL_PROBABILITY = 0.3
_WORD_OF_ID = re.compile(r"[^\s()\[\]<>]+")


@dataclass(frozen=True)
class ParentHint:
    """What a row asks for.

    Attributes:
        nodes: The requested parents that can be parents.
        notes: Why any other request is left out.
    """

    nodes: Sequence[int] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Disagreement:
    """The ranker's own first parent, where it is not a requested one.

    Attributes:
        parent: Its node.
        probability: Its probability without the request.
        is_more_specific: Whether it lies below a requested parent.
    """

    parent: int
    probability: float
    is_more_specific: bool


@dataclass
class HintReader:
    """Finds the terms and rows that requests name, by id, label or synonym."""

    ontology: Ontology
    terms: Sequence[Term] = field(repr=False)

    @cached_property
    def _node_of(self) -> dict[str, int]:
        return {term.id: node for node, term in enumerate(self.terms) if node != NO_TERM}

    @cached_property
    def _by_name(self) -> TermsByName:
        return TermsByName([*self.ontology.terms.values(), *self.ontology.obsolete.values()])

    def read(
        self, sheet: Sequence[Term], is_allowed: np.ndarray, together: bool
    ) -> list[ParentHint]:
        """Each row's hint. `is_allowed` masks the ontology's nodes, and then the rows."""
        if not any(term.parents for term in sheet):
            return [ParentHint()] * len(sheet)
        first_new = len(self.terms)
        rows: dict[str, int] = {}
        for node, term in enumerate(sheet if together else (), first_new):
            if is_allowed[node]:
                rows.setdefault(term.id, node)
                rows.setdefault(fold_label(term.label), node)
        hints = []
        for own_node, term in enumerate(sheet, first_new):
            nodes, notes = [], []
            for text in term.parents:
                row = rows.get(text) or rows.get(fold_label(text))
                found, note = ([row], "") if row and row != own_node else self._find(text)
                allowed = [node for node in found if is_allowed[node]]
                if found and not allowed:
                    note = "is outside the chosen branches"
                nodes += allowed
                if note:
                    notes.append(f'the requested parent "{text}" {note}')
            hints.append(ParentHint(list(dict.fromkeys(nodes)), notes))
        return hints

    def _find(self, text: str) -> tuple[list[int], str]:
        """The live terms that a text stands for, and what is amiss with it."""
        ontology = self.ontology
        ids = (id for word in _WORD_OF_ID.findall(text) for id in (word, ontology.id(word)))
        by_id = (ontology.terms.get(id) or ontology.obsolete.get(id) for id in ids)
        named = self._by_name.namesakes(Term("", text))
        with_label = [term for term in named if fold_label(term.label) == fold_label(text)]
        live = [term for term in with_label if term.id in ontology.terms]
        found = live or named or [term for term in by_id if term][:1]
        if text in ontology.terms:
            found = [ontology.terms[text]]
        if nodes := [self._node_of[term.id] for term in found if term.id in ontology.terms]:
            return nodes, f"is the name of {len(nodes)} terms" if len(nodes) > 1 else ""
        if not found:
            return [], "was not found"
        if new := ontology.replacement(found[0].id):
            return [self._node_of[new.id]], f"is obsolete, and replaced by {new.label}"
        return [], "is obsolete"


def weigh_hints(
    rankings: Sequence[PositionRanking], hints: Sequence[ParentHint], hierarchy: Hierarchy
) -> list[tuple[PositionRanking, Disagreement | None]]:
    """Each ranking given its hint, and where the ranker alone would have put the term."""
    first_new = len(hierarchy)

    def ancestors(node: int) -> set[int]:
        """A row is taken to go under its requested parent, or else under its first."""
        rows: set[int] = set()
        while node >= first_new and node not in rows:
            rows.add(node)
            node = next(iter(hints[node - first_new].nodes), rankings[node - first_new].parents[0])
        return rows | {node} | (hierarchy.ancestors(node) if node < first_new else set())

    weighed: list[tuple[PositionRanking, Disagreement | None]] = []
    for ranking, hint in zip(rankings, hints, strict=True):
        if hint.nodes:
            parents = set(ranking.parents.tolist())
            below = {node for node in parents if not ancestors(node).isdisjoint(hint.nodes)}
            weighed.append(_weigh(ranking, hint.nodes, below))
        else:
            weighed.append((ranking, None))
    return weighed


def _weigh(
    ranking: PositionRanking, requested: Sequence[int], below: set[int]
) -> tuple[PositionRanking, Disagreement | None]:
    is_leaf_slot = ranking.children == NO_TERM
    missing = np.setdiff1d(requested, ranking.parents[is_leaf_slot])
    parents = np.concatenate([ranking.parents, missing])
    children = np.pad(ranking.children, (0, len(missing)))
    prior = np.pad(ranking.confidence, (0, len(missing)))
    is_requested = np.isin(parents, requested)
    is_below = np.isin(parents, list(below)) & ~is_requested
    prior = np.where(is_requested & (children == NO_TERM), prior.clip(MIN_PROBABILITY), prior)

    for_request = prior[is_requested].max()
    for_below = min(prior[is_below & (children == NO_TERM)].sum(), 1 - for_request)
    rival = int(np.argmax(prior * ~is_requested))
    # A ranker that has no better idea says little against the request.
    against = IF_TOO_GENERAL * for_below + IF_ELSEWHERE * prior[rival]
    likelihood = np.select([is_requested, is_below], [IF_RIGHT, IF_TOO_GENERAL], IF_ELSEWHERE)
    # Each requested parent is weighed alone, since a term may have several.
    own = np.where(is_requested & (children == NO_TERM), prior, for_request)
    confidence = np.minimum(likelihood * prior / (IF_RIGHT * own + against), 1)
    order = np.argsort(-confidence, kind="stable")
    weighed = replace(
        ranking, parents=parents[order], children=children[order], confidence=confidence[order]
    )
    is_overruled = not is_requested[order[0]]
    if is_overruled:
        rival = order[0]
    elif prior[rival] < max(MIN_RIVAL_PROBABILITY, 2 * for_request) or is_requested[rival]:
        return weighed, None
    return weighed, Disagreement(int(parents[rival]), float(prior[rival]), bool(is_below[rival]))
