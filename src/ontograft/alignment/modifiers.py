"""Whether a modifier that only one of two labels has narrows its meaning.

In a taxonomy it does: "goat milk" is not "milk". But a data model of conferences may well call its
broadest class of documents "conference document", where another says "document".
"""

from collections import defaultdict

import numpy as np

from ontograft.alignment.nodes import Nodes
from ontograft.ontology import Ontology
from ontograft.text.words import is_mark

# An ontology is wholly a data model if this share of its classes are a domain or a range.
_DATA_MODEL_SHARE = 0.25
# Words that more labels than this have together name no one class.
_MAX_LABELS_WITH_WORDS = 50


class Modifiers:
    """Compares the pairs in which one label is the other plus modifiers."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        labels = nodes.names.first_name[:-1]
        self._labels = [nodes.names.normalized[name] for name in labels.tolist()]
        self._lengths = nodes.names.lengths[labels]
        heads, sides = [label.head for label in self._labels], nodes.side.tolist()
        self._head_ids = np.unique(heads, return_inverse=True)[1]
        self._heads = set(zip(sides, heads, strict=True))
        self._with_word: dict[tuple[int, str], set[int]] = defaultdict(set)
        for node, label in enumerate(self._labels):
            for word in label.words:
                self._with_word[sides[node], word].add(node)
        share = np.mean(list(map(_share_of_property_ends, nodes.ontologies)))
        self._is_data_model = min(float(share) / _DATA_MODEL_SHARE, 1)

    def compare(self, pairs: np.ndarray) -> dict[str, np.ndarray]:
        sole, scoped, one_of_several = np.zeros((3, len(pairs)))
        heads, lengths = self._head_ids[pairs.T], self._lengths[pairs.T]
        may_extend = (heads[0] == heads[1]) & (lengths[0] != lengths[1]) & lengths.all(axis=0)
        for at in np.flatnonzero(may_extend).tolist():
            short, long = sorted(pairs[at].tolist(), key=self._lengths.__getitem__)
            words, longer = (set(self._labels[node].words) for node in (short, long))
            modifiers = longer - words
            if not words < longer or any(map(is_mark, modifiers)):
                continue
            kinds = self._other_kinds(long, words)
            if kinds is not None and all(self._is_below(kind, long) for kind in kinds):
                sole[at] = 1
                scoped[at] = self._is_data_model * self._go_without_saying(modifiers, long, kinds)
            else:
                one_of_several[at] = 1
        return {"sole": sole, "scoped": scoped, "one_of_several": one_of_several}

    def _other_kinds(self, node: int, words: set[str]) -> list[int] | None:
        """The other terms of a node's ontology with its head and these words; None if many."""
        side = int(self._nodes.side[node])
        rarest, *others = sorted((self._with_word[side, word] for word in words), key=len)
        if len(rarest) > _MAX_LABELS_WITH_WORDS:
            return None
        with_words = rarest.intersection(*others) - {node}
        return [other for other in with_words if self._head_ids[other] == self._head_ids[node]]

    def _is_below(self, node: int, above: int) -> bool:
        terms = self._nodes.terms
        return terms[above].id in self._nodes.ontology(node).ancestors(terms[node].id)

    def _go_without_saying(self, modifiers: set[str], node: int, kinds: list[int]) -> bool:
        """Whether a subclass drops the modifiers, or they name what both ontologies are about."""
        side = int(self._nodes.side[node])
        return any(modifiers.isdisjoint(self._labels[kind].words) for kind in kinds) or all(
            (side, word) in self._heads and self._with_word[1 - side, word] for word in modifiers
        )


def _share_of_property_ends(ontology: Ontology) -> float:
    """The share of its terms that are some property's domain or range."""
    ends = {id for own in ontology.properties.values() for id in (*own.domain, *own.range)}
    return len(ends & ontology.terms.keys()) / len(ontology.terms)
