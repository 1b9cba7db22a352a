"""From the probabilities of edges to findings: which parent to drop, which to add, and why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ontograft.checking.features import EdgeFeatures, EdgeTable
from ontograft.checking.logic import Disjointness, removable_parents
from ontograft.checking.patterns import MIN_RULE_SHARE, MIN_SUPPORT, Tally
from ontograft.checking.ranker import EdgeProbabilities
from ontograft.checking.results import (
    BROAD_PARENT,
    DEFINITION_MISMATCH,
    EXTRA_PARENT,
    MISSING_PARENT,
    WRONG_PARENT,
    Finding,
)
from ontograft.export import Edge
from ontograft.hierarchy.mentions import parent_evidence
from ontograft.ontology import Ontology, Term
from ontograft.ontology.ids import local_name
from ontograft.text.meaning import contrast
from ontograft.text.words import normalize_word

SIBLINGS_AS_EVIDENCE = 2
# A move needs somewhere to go: its removal counts for at most so many times its addition.
MAX_REMOVAL_TO_ADDITION = 2
# Privative modifiers: a "granule cell precursor" is no granule cell, though it has that name.
_PRIVATIVE_WORDS = "precursor progenitor primordium primordia anlage presumptive future former like"
# These hold the other way too: a "smoked sausage" is no "imitation sausage".
_IMITATION_WORDS = "artificial imitation substitute analog analogue"
_IMITATIONS = frozenset(map(normalize_word, _IMITATION_WORDS.split()))
_PRIVATIVE_MODIFIERS = _IMITATIONS.union(map(normalize_word, _PRIVATIVE_WORDS.split()))
_PRIVATIVE_PREFIXES = ("pre", "pro", "post")


class Choice(NamedTuple):
    """A parent to drop or to add."""

    probability: float
    parent: int


class LearntFindings:
    """Each term's likeliest removal and addition, alone or together as a move.

    Args:
        ontology: As it is stated. Only its edges can be dropped, and no implied one.
        features: Those of the same ontology with its implied edges.
    """

    def __init__(
        self,
        ontology: Ontology,
        disjointness: Disjointness,
        features: EdgeFeatures,
        stated: EdgeTable,
        new: EdgeTable,
        probabilities: EdgeProbabilities,
    ) -> None:
        self._ontology, self._disjointness, self._features = ontology, disjointness, features
        self._taxonomy = features.taxonomy
        self._removed = _by_term(stated, probabilities.removed)
        self._misplaced = _by_term(stated, probabilities.misplaced)
        self._added = _by_term(new, probabilities.added)

    def doubts(self) -> dict[Edge, float]:
        """The probability that each edge would be removed, or that it misplaces its term."""
        terms, doubts = self._taxonomy.terms, defaultdict[Edge, float](float)
        for node, choices in (*self._removed.items(), *self._misplaced.items()):
            for probability, parent in choices:
                edge = Edge(terms[node].id, terms[parent].id)
                doubts[edge] = max(doubts[edge], probability)
        return dict(doubts)

    def removal_of(self, edge: Edge) -> Finding | None:
        """The finding that drops an edge, if that may be proposed."""
        node = self._nodes[edge.child]
        choices = [c for c in self._removed[node] if c.parent == self._nodes[edge.parent]]
        return self._removal(node, choices)

    @cached_property
    def _nodes(self) -> dict[str, int]:
        return {term.id: node for node, term in enumerate(self._taxonomy.terms)}

    def __iter__(self) -> Iterator[Finding]:
        for node in filter(self._is_named, self._taxonomy.nodes):
            removal = self._removal(node, self._removed[node])
            if removal:
                yield removal
            possible = (c for c in self._added[node] if self._may_add(node, c.parent))
            best = next(possible, None)
            genus = self._features.disagreeing_genus(node)
            named = (c for c in self._added[node] if c.parent in genus)
            by_definition = next((c for c in named if self._may_add(node, c.parent)), None)
            for choice in filter(None, dict.fromkeys([best, by_definition])):
                yield self._addition(node, choice)

    def _removal(self, node: int, choices: Iterable[Choice]) -> Finding | None:
        doubted = next((c for c in choices if self._may_drop(node, c.parent)), None)
        if not doubted:
            return None
        probability, current = doubted
        others = [parent for parent in self._taxonomy.parents[node] if parent != current]
        instead = next((c for c in self._added[node] if self._may_move(node, current, c)), None)
        if instead and not others:
            probability = min(probability, MAX_REMOVAL_TO_ADDITION * instead.probability)
            misplaced = self._misplaced[node][0].probability
            probability += (1 - probability) * misplaced
        if instead and (not others or probability <= MAX_REMOVAL_TO_ADDITION * instead.probability):
            evidence = self._evidence(node, instead.parent)
            return self._finding(node, WRONG_PARENT, probability, evidence, current, instead.parent)
        staying = [parent for parent in others if not self._is_less_specific(parent, current)]
        if not staying:
            return None
        # The parent to name is one that the file states, so that accepting adds no edge.
        stated = self._term(node).parents
        kept = max(staying, key=lambda p: (self._term(p).id in stated, self._cosine(node, p)))
        evidence = f"of its {len(others) + 1} parents, its texts and its neighbours"
        evidence += f' give little support to "{self._term(current).label}"'
        return self._finding(node, EXTRA_PARENT, probability, evidence, current, kept)

    def _addition(self, node: int, choice: Choice) -> Finding:
        """A parent that the new one is below would be redundant, so it is dropped."""
        above = self._taxonomy.above[choice.parent]
        broader = (p for p in self._taxonomy.parents[node] if p in above)
        current = next((p for p in broader if self._is_removable(node, p)), None)
        if choice.parent in self._features.disagreeing_genus(node):
            kind = DEFINITION_MISMATCH
        else:
            kind = BROAD_PARENT if current else MISSING_PARENT
        evidence = self._evidence(node, choice.parent)
        return self._finding(node, kind, choice.probability, evidence, current, choice.parent)

    def _finding(
        self, node: int, kind: str, confidence: float, evidence: str, current: int | None, new: int
    ) -> Finding:
        dropped = self._term(current) if current else None
        return Finding(self._term(node), kind, confidence, evidence, dropped, self._term(new))

    # What may be proposed

    def _term(self, node: int) -> Term:
        return self._ontology.terms[self._taxonomy.terms[node].id]

    def _is_named(self, node: int) -> bool:
        """A term of a missing import has only a serial number, which says nothing of its place."""
        term = self._term(node)
        is_serial = term.label == local_name(term.id) and term.label[-1:].isdigit()
        return bool(term.labels) or not is_serial

    def _is_removable(self, node: int, parent: int) -> bool:
        return self._term(parent).id in removable_parents(self._term(node), self._ontology)

    def _may_drop(self, node: int, parent: int) -> bool:
        is_free = self._is_named(parent) and self._is_removable(node, parent)
        return is_free and not self._is_left_to_logic(node, parent)

    def _is_left_to_logic(self, node: int, parent: int) -> bool:
        """Whether a parent's logical definition decides the edge, in a way that no text shows.

        That is so where a defined class is one of several parents, and so a facet of the term. It
        is also so where the term has a link along each relation of the definition.
        """
        definitions = self._term(parent).defined_as
        if len(self._taxonomy.parents[node]) > 1:
            return bool(definitions)
        relations = {restriction.property for restriction in self._term(node).restrictions}
        wanted = ({restriction.property for restriction in e.restrictions} for e in definitions)
        return any(own and own <= relations for own in wanted)

    def _may_add(self, node: int, parent: int, instead_of: int | None = None) -> bool:
        """A parent must not contradict the term's label, nor be disjoint with its other parents."""
        kept = (p for p in self._taxonomy.parents[node] if p != instead_of)
        if not self._is_named(parent) or self._is_privative(node, parent):
            return False
        if self._disjointness.find(self._term(p).id for p in (parent, *kept)):
            return False
        found = contrast(self._term(node).label, self._term(parent).label, self._ontology.language)
        return not (found and found.is_conflict)

    def _is_privative(self, node: int, parent: int) -> bool:
        """Whether such a modifier tells a label from a parent's, unless defined as its kind."""
        features, words = self._features, self._taxonomy.word_sets
        if parent in features.genus.get(node, ()):
            return False
        extra, missing = words[node] - words[parent], words[parent] - words[node]
        if any(prefix + word in extra for prefix in _PRIVATIVE_PREFIXES for word in missing):
            return True
        if missing and missing <= _IMITATIONS and _PRIVATIVE_MODIFIERS.isdisjoint(extra):
            return True
        return parent in features.contained.of[node] and not _PRIVATIVE_MODIFIERS.isdisjoint(extra)

    def _may_move(self, node: int, current: int, choice: Choice) -> bool:
        is_narrowing = current in self._taxonomy.above[choice.parent]
        if is_narrowing or self._is_less_specific(choice.parent, current):
            return False
        return self._may_add(node, choice.parent, instead_of=current)

    def _is_less_specific(self, parent: int, than: int) -> bool:
        """By the hierarchy or, where that has a gap, by the other's label or definition."""
        features = self._features
        broader = self._taxonomy.above[than], features.contained.of[than]
        return any(parent in nodes for nodes in (*broader, features.genus.get(than, ())))

    # Evidence

    def _cosine(self, node: int, other: int) -> float:
        vectors = self._features.vectors["full"]
        return float(vectors[node] @ vectors[other])

    def _evidence(self, node: int, parent: int) -> str:
        features, terms = self._features, self._taxonomy.terms
        children = list(self._taxonomy.children[parent])
        vectors = features.vectors["full"]
        nearest = np.argsort(-(vectors[children] @ vectors[node]), kind="stable")
        siblings = [terms[children[at]] for at in nearest[:SIBLINGS_AS_EVIDENCE]]
        reasons = [parent_evidence(terms[node], terms[parent], True, siblings)]
        example = features.analogies.example(node, parent)
        if example and features.analogies.tallies(node, parent)[0].share >= 0.5:
            reasons.append('as "{}" is below "{}"'.format(*(terms[n].label for n in example)))
        tally, words = features.word_rules.best(node, parent)
        if _is_habit(tally):
            reasons.append(f'{_count(tally)} other terms with "{words}" are below it')
        tally, shared = features.parent_rules.best(node, parent)
        if _is_habit(tally) and isinstance(shared, int):
            reasons.append(
                f'{_count(tally)} other children of "{terms[shared].label}" are below it'
            )
        return "; ".join(reasons)


def _is_habit(tally: Tally) -> bool:
    return tally.agreeing >= MIN_SUPPORT and tally.share >= MIN_RULE_SHARE


def _count(tally: Tally) -> str:
    return f"{tally.agreeing} of {tally.total}"


def _by_term(edges: EdgeTable, probabilities: np.ndarray) -> dict[int, list[Choice]]:
    """Each term's edges, the likeliest first. A term with none has an empty list."""
    choices = defaultdict(list)
    for at in np.argsort(-probabilities, kind="stable"):
        choices[int(edges.terms[at])].append(
            Choice(float(probabilities[at]), int(edges.parents[at]))
        )
    return choices
