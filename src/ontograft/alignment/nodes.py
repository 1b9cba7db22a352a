"""The terms of both ontologies as numbered nodes, with their names and neighbours in arrays."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.ontology import Ontology, Term
from ontograft.ontology.ids import local_name
from ontograft.text.lexical import expand_ranges, incidence_matrix
from ontograft.text.names import (
    NormalizedName,
    Words,
    name_words,
    order_changes_meaning,
    same_name,
    without_qualifier,
)
from ontograft.text.words import classical_plurals, is_adjective

NodePair = tuple[int, int]
"""A node of the first ontology, and one of the second."""

# How many of a term's names count, and how many of a name's words.
_MAX_NAMES = 12
_MAX_WORDS = 40
_OPAQUE_CODE = re.compile(
    r"(?i)(?:\d\d|[_:]\d?|\A[a-z]?\d?|(?:class|concept|term)\d?)\d\Z|(?=[a-f]{0,31}\d)[\da-f]{8}"
)


class NameScope(IntEnum):
    """How surely a name stands for its term, the surest first."""

    LABEL = 0
    EXACT = 1
    RELATED = 2
    INEXACT = 3


_SYNONYM_SCOPES = {"exact": NameScope.EXACT, "related": NameScope.RELATED}


class Nodes:
    """The first ontology's terms are numbered below `split`, and the second's from there on.

    Attributes:
        terms: For each node, its term.
        side: For each node, 0 or 1.
        is_labelled: For each node, whether its label has a word.
        of_id: For each side, the node of each id.
    """

    def __init__(self, first: Ontology, second: Ontology) -> None:
        self.ontologies = first, second
        # In order of their text, so that ids decide nothing but exact ties.
        first_terms, second_terms = (
            sorted(ontology.terms.values(), key=lambda term: (term.label, term.definition))
            for ontology in self.ontologies
        )
        self.terms = first_terms + second_terms
        self.split = len(first_terms)
        self.count = len(self.terms)
        self.side = (np.arange(self.count) >= self.split).astype(np.int64)
        self.of_id = [
            {term.id: node for node, term in enumerate(first_terms)},
            {term.id: node for node, term in enumerate(second_terms, self.split)},
        ]
        self.names = NodeNames(self.terms)
        self.is_labelled = self.names.lengths[self.names.scope == NameScope.LABEL] > 0

    def ontology(self, node: int) -> Ontology:
        return self.ontologies[node >= self.split]

    def pair_codes(self, pairs: np.ndarray) -> np.ndarray:
        """One number for each pair, in the order of the pairs' nodes."""
        return pairs[:, 0] * self.count + pairs[:, 1]

    @cached_property
    def up(self) -> sparse.csr_array:
        """From each node to its parents, and to what it is part of or otherwise related to."""
        edges = [
            (node, above)
            for node, term in enumerate(self.terms)
            for id in (*term.parents, *(r.filler for r in term.restrictions))
            if (above := self.of_id[node >= self.split].get(id, node)) != node
        ]
        return incidence_matrix(as_pairs(edges).T, self.count, self.count)


class _NodeName(NamedTuple):
    node: int
    scope: NameScope
    name: NormalizedName


class NodeNames:
    """Every node's distinct names, in order of node and then of scope.

    Attributes:
        node: For each name, its node.
        scope: For each name, its `NameScope`.
        normalized: For each name, its words and its head.
        texts: For each name, how it was written.
        words: For each name, its normalised words.
        keys: For each name, those in sorted order.
        lengths: For each name, its number of words.
        vocabulary: All the words, sorted.
        word_ids: Each word's place in `vocabulary`.
        word: The ids of all the names' words, one name after another.
        owner: For each of those, its node.
        first_name: For each node, where its names start, which is at its label.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        stated = [sorted(set(_stated_names(term))) for term in terms]
        normalized = _normalize({text for own in stated for _, text in own})
        entries: list[_NodeName] = []
        for node, own in enumerate(stated):
            distinct: dict[Words, _NodeName] = {}
            for scope, text in own:
                name = normalized[text]
                if name.words or scope == NameScope.LABEL:
                    distinct.setdefault(name.words, _NodeName(node, scope, name))
            entries += list(distinct.values())[:_MAX_NAMES]
        self.normalized = [entry.name for entry in entries]
        self.node = np.array([entry.node for entry in entries], np.int64)
        self.scope = np.array([entry.scope for entry in entries], np.int64)
        self.texts = [name.text for name in self.normalized]
        self.words = [name.words for name in self.normalized]
        self.keys = [name.key for name in self.normalized]
        self.lengths = np.fromiter(map(len, self.words), np.int64, len(entries))
        self.vocabulary = sorted({word for words in self.words for word in words})
        self.word_ids = {word: id for id, word in enumerate(self.vocabulary)}
        self.word = np.array([self.word_ids[w] for words in self.words for w in words], np.int64)
        self.owner = np.repeat(self.node, self.lengths)
        self.first_name = np.searchsorted(self.node, np.arange(len(terms) + 1))
        self._first_word = np.cumsum(self.lengths) - self.lengths

    def names_of(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each name of these nodes: which of them has it, and the name."""
        starts = self.first_name[nodes]
        return expand_ranges(starts, self.first_name[nodes + 1] - starts)

    def words_of(self, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each word of these names: which of them it is in, and the word."""
        which, place = expand_ranges(self._first_word[names], self.lengths[names])
        return which, self.word[place]

    def are_same(self, first: int, second: int) -> bool:
        return same_name(self.normalized[first], self.normalized[second])

    def plainly_differ(self, first: int, second: int) -> bool:
        """For two names that have the same words and are not the same name.

        They do unless only an adjective has moved, as in "eye anterior segment".
        """
        own, theirs = self.normalized[first], self.normalized[second]
        moved = [a for a, b in zip(own.words, theirs.words, strict=False) if a != b]
        return order_changes_meaning(own, theirs) or not any(map(is_adjective, moved))

    @cached_property
    def by_key(self) -> dict[Words, list[int]]:
        """The names that have the same words, in any order."""
        names = defaultdict(list)
        for name, key in enumerate(self.keys):
            names[key].append(name)
        return dict(names)


def as_pairs(pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    """An array of two columns, even of no pairs."""
    return np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)


def is_nameless(term: Term) -> bool:
    """Whether its label is only a code from its id, which says nothing of what it means.

    >>> [is_nameless(Term(f"http://a.org/{name}", name)) for name in ("C0042", "Calcium", "CO2")]
    [True, False, False]
    """
    is_from_id = not term.labels and term.label == local_name(term.id)
    return is_from_id and bool(_OPAQUE_CODE.search(term.label))


def _stated_names(term: Term) -> Iterator[tuple[NameScope, str]]:
    yield NameScope.LABEL, "" if is_nameless(term) else term.label
    if (bare := without_qualifier(term.label)) != term.label:
        yield NameScope.RELATED, bare
    # A name in another language may be the only one that the two ontologies share.
    for label in term.labels:
        yield NameScope.EXACT, label.text
    for synonym in (*term.synonyms, *term.foreign_synonyms):
        yield _SYNONYM_SCOPES.get(synonym.scope, NameScope.INEXACT), synonym.text


def _normalize(texts: Iterable[str]) -> dict[str, NormalizedName]:
    """The texts with each word spelt one way: "gall bladders" as "gallbladder", if that is used."""
    words_of = {text: name_words(text)[:_MAX_WORDS] for text in texts}
    vocabulary = {word for words in words_of.values() for word in words}
    plurals = classical_plurals(vocabulary)
    return {
        text: NormalizedName.from_words(
            text, [plurals.get(word, word) for word in _join_compounds(words, vocabulary)]
        )
        for text, words in words_of.items()
    }


def _join_compounds(words: list[str], vocabulary: set[str]) -> Iterator[str]:
    place = 0
    while place < len(words):
        pair = words[place : place + 2]
        is_compound = len(pair) == 2 and min(map(len, pair)) > 2 and "".join(pair) in vocabulary
        yield "".join(pair) if is_compound else words[place]
        place += 2 if is_compound else 1
