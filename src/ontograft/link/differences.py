"""Features of the words by which a phrase and a candidate's name differ.

Whether two names mean the same turns on the words that only one of them has. The ontology itself
says what such a word does: "trait" may come and go among one term's names, while "root" is what
tells a term from its parent and its siblings. These counts adapt the verdict to each ontology.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Indel, JaroWinkler, LCSseq
from rapidfuzz.process import cpdist
from scipy import sparse

from ontograft.grounding.features import CandidateFinder, Columns
from ontograft.grounding.index import QueryBatch, WordArrays
from ontograft.runtime.index import stored_attributes
from ontograft.text.lexical import expand_ranges, incidence_matrix, values_at
from ontograft.text.names import NormalizedName
from ontograft.text.typos import typo_cost
from ontograft.text.words import FUNCTION_WORDS

# The rates of a word that no name has.
_UNKNOWN = {"omitted": 0.2, "swapped": 0.0}
_LOOKALIKE_EDITS = 3
# A name may itself be misspelt: a word this long is, if it is one common slip from the text's.
_MIN_MISSPELT_LETTERS = 9
_COMMON_SLIP = 2.0
# A word adds nothing if this many pairs of one term's names differ only in it.
_OFTEN_OMITTED = 3
_COORDINATOR = re.compile(r" (?:&|and|or|and/or) ")


class _OwnWords(NamedTuple):
    """The words that one side of each pair has and the other lacks, in order of pair.

    Attributes:
        pair: Each word's pair.
        place: Its place in its side's `WordArrays`.
        word: Its number in those arrays.
        similarity: That of the nearest word on the other side.
        pair_count: The number of pairs.
    """

    pair: np.ndarray
    place: np.ndarray
    word: np.ndarray
    similarity: np.ndarray
    pair_count: int

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.pair, values, self.pair_count)

    def most(self, values: np.ndarray) -> np.ndarray:
        """For each pair the highest of its words' values, which are not negative; or else 0."""
        highest = np.zeros(self.pair_count, np.float32)
        np.maximum.at(highest, self.pair, values.astype(np.float32))
        return highest

    def least(self, values: np.ndarray) -> np.ndarray:
        """For each pair the lowest of its words' values, which are at most 1; or else 1."""
        return 1 - self.most(1 - values.astype(np.float32))

    def joined(self, vocabulary: Sequence[str]) -> list[list[str]]:
        words: list[list[str]] = [[] for _ in range(self.pair_count)]
        for pair, word in zip(self.pair.tolist(), self.word.tolist(), strict=True):
            words[pair].append(vocabulary[word])
        return words


class WordDifferences:
    """What one ontology's names show about its words, for comparing phrases with those names."""

    def __init__(self, finder: CandidateFinder) -> None:
        self._finder, self._index = finder, finder.index
        stored_attributes(self, finder.index.index_key, self._count_words)

    def _count_words(self) -> None:
        finder, index, thesaurus = self._finder, self._index, self._index.thesaurus
        self._roots = finder.root_columns(thesaurus.words)
        places = index.words.phrase, self._roots[index.words.word]
        by_name = incidence_matrix(places, len(index.term_of), finder.name_roots.shape[1])
        name_counts = np.bincount(index.term_of)
        self._name_shares = sparse.csr_array(index.members @ by_name / name_counts[:, None])
        labels, parents = by_name[index.labels], finder.parents
        above = finder.parent_roots + parents @ finder.parent_roots
        self._above = (above + parents @ (parents @ finder.parent_roots)).sign()
        self._below = (parents.T @ labels).tocsr()
        self._parent_definitions = parents @ finder.definition_roots
        for matrix in (self._name_shares, self._above, self._below, self._parent_definitions):
            matrix.sort_indices()
        self._first_parent = np.where(
            np.diff(parents.indptr) > 0, np.append(parents.indices, 0)[parents.indptr[:-1]], -1
        )
        self._labelled = labels.sum(axis=0)
        self._two_below = (self._below + parents.T @ self._below).sorted_indices()
        self._by_root = self._root_rates(labels, name_counts)
        pairs = thesaurus.minimal_pairs
        omitted, required = pairs.omitted.sum(), pairs.required.sum()
        self._is_omitted = pairs.omitted >= _OFTEN_OMITTED
        self._is_coordinated = _are_coordinated(index.names.phrases)
        self._omission_rate = (omitted + 10) / (omitted + required + 40)
        self._by_word = {
            "omitted": (pairs.omitted + 0.2) / (pairs.omitted + pairs.required + 1),
            "swapped": (pairs.swaps.sum(axis=1) - pairs.swaps.diagonal()) / (pairs.uses + 2),
        }

    def _root_rates(self, labels: sparse.csr_array, name_counts: np.ndarray) -> Columns:
        """For each root, smoothed shares of the terms that have it."""
        finder = self._finder
        with_synonyms = self._name_shares[name_counts > 1]
        in_every_name = (with_synonyms > 0.999).sum(axis=0)
        in_some_name = (with_synonyms > 0).sum(axis=0)
        uses = labels.sum(axis=0)
        inherited = labels.multiply(finder.parent_roots).sum(axis=0)
        # Roots that a parent's label has, and a child's label keeps.
        passed = (finder.parents @ labels).sign()
        kept = passed.multiply(labels).sum(axis=0)
        return {
            "varies": (in_some_name - in_every_name + 0.4) / (in_some_name + 1),
            "inherited": (inherited + 0.3) / (uses + 1),
            "dropped": (passed.sum(axis=0) - kept + 0.4) / (passed.sum(axis=0) + 1),
            "common": np.log1p(finder.name_roots.sum(axis=0)) / np.log(2 + len(name_counts)),
        }

    def features(
        self, phrases: Sequence[NormalizedName], query: np.ndarray, name: np.ndarray
    ) -> Columns:
        """For pairs of a phrase's row and a name, which are in order of row."""
        index, thesaurus = self._index, self._index.thesaurus
        queries = QueryBatch(phrases, thesaurus)
        ids = np.array([thesaurus.ids.get(word, -1) for word in queries.vocabulary])
        text, named, shared = self._own_words(queries, ids, query, name)
        term = index.term_of[name]
        roots = self._finder.root_columns(queries.vocabulary)
        sides = {
            "text_only": self._side(text, queries.words, queries.vocabulary, ids, roots, term),
            "name_only": self._side(
                named, index.words, thesaurus.words, np.arange(len(self._roots)), self._roots, term
            ),
        }
        columns = {f"{side}_{f}": v for side, own in sides.items() for f, v in own.items()}
        # As "lemon juice" is to "lemon": the whole name, and a head that the term is no kind of.
        columns["added_head"] = columns["text_only_foreign_head"] * (named.total() == 0)
        columns["name_only_coordinated"] = (
            self._is_coordinated[name] & ~_are_coordinated(phrases)[query]
        )
        columns["omission_rate"] = np.full(len(query), self._omission_rate)
        columns |= self._inheritance(name, term)
        return columns | shared | self._swap(queries, ids, text, named)

    def _inheritance(self, name: np.ndarray, term: np.ndarray) -> Columns:
        """Whether the labels that have a name's words tend to be just below its term."""
        words = self._index.words
        pair, place = words.places_of(name)
        root = self._roots[words.word[place]]
        own = _OwnWords(pair, place, root, np.zeros(0), len(name))
        below = values_at(self._two_below, term[pair], root)
        shares = (below + 0.5) / np.maximum(self._labelled[root], 1 + below)
        children = self._finder.parents.sum(axis=0)[term[pair]]
        kept = (values_at(self._below, term[pair], root) + 0.5) / (children + 1)
        return {
            "owns_word": own.most(shares),
            "owns_head": own.most(shares * words.is_head[place]),
            "children_keep_words": own.least(kept),
            "children_keep_head": own.most(kept * words.is_head[place]),
        }

    def _own_words(
        self, queries: QueryBatch, ids: np.ndarray, query: np.ndarray, name: np.ndarray
    ) -> tuple[_OwnWords, _OwnWords, Columns]:
        """The words that only the phrase has; those that only the name has; and the rest."""
        texts, names = queries.words, self._index.words
        text_pair, text_place = texts.places_of(query)
        name_pair, name_place = names.places_of(name)
        # Every word of a phrase against every word of the name that it is paired with.
        left, opposite = names.places_of(name[text_pair])
        firsts = np.cumsum(names.counts[name]) - names.counts[name]
        right = opposite + (firsts - names.starts[name])[text_pair[left]]
        own, other = texts.word[text_place[left]], names.word[opposite]
        similarity = np.where(
            ids[own] == other, 2, values_at(queries.similarity.sorted_indices(), own, other)
        )
        similarity = similarity.astype(np.float32)

        def unshared(
            pair: np.ndarray, place: np.ndarray, words: WordArrays, at: np.ndarray
        ) -> _OwnWords:
            nearest = np.zeros(len(pair), np.float32)
            np.maximum.at(nearest, at, similarity)
            kept = nearest < 2
            return _OwnWords(
                pair[kept], place[kept], words.word[place[kept]], nearest[kept], len(query)
            )

        text = unshared(text_pair, text_place, texts, left)
        named = unshared(name_pair, name_place, names, right)
        shared_weight = texts.total_weight[query] - text.total(texts.weight[text.place])
        shared = {
            "shared_words": texts.counts[query] - text.total(),
            "shared_weight": shared_weight / self._index.thesaurus.max_weight,
        }
        return text, named, shared

    def _side(
        self,
        own: _OwnWords,
        arrays: WordArrays,
        vocabulary: Sequence[str],
        ids: np.ndarray,
        roots: np.ndarray,
        terms: np.ndarray,
    ) -> Columns:
        finder = self._finder
        term, root, id = terms[own.pair], roots[own.word], ids[own.word]
        weight = arrays.weight[own.place] / self._index.thesaurus.max_weight
        phrase = arrays.phrase[own.place]
        at = own.place - arrays.starts[phrase]
        distinct, which = np.unique(own.word, return_inverse=True)
        words = [vocabulary[word] for word in distinct.tolist()]
        is_function = np.array([word in FUNCTION_WORDS for word in words], bool)[which]
        letters = np.array(list(map(len, words)), int)[which]
        in_names = values_at(self._name_shares, term, root)
        in_definition = values_at(finder.definition_roots, term, root)
        above = values_at(self._above, term, root)
        below = values_at(self._below, term, root) > 0
        parent = self._first_parent[term]
        in_siblings = values_at(self._below, np.maximum(parent, 0), root) * (parent >= 0)
        in_parent_definition = values_at(self._parent_definitions, term, root) > 0
        is_omitted = self._is_omitted[id] & (id >= 0)
        is_head = arrays.is_head[own.place]
        lost = (1 - own.similarity) * ~is_function
        unexplained = lost * (in_names == 0) * (in_definition == 0) * (above == 0)
        columns = {
            "words": own.total(~is_function),
            "function_words": own.total(is_function),
            "lost": own.total(lost),
            "weight": own.total(weight),
            "least_similar": own.least(np.maximum(own.similarity, is_function)),
            "head": own.total(is_head),
            "last": own.total(at == arrays.counts[phrase] - 1),
            "shortest": own.least(np.minimum(letters / 12, 1)),
            "not_in_names": own.total(lost * (in_names == 0)),
            "share_of_names": own.most(lost * in_names),
            "not_in_definition": own.total(lost * (in_definition == 0)),
            "not_above": own.total(lost * (above == 0)),
            "not_in_parent_definition": own.total(lost * ~in_parent_definition),
            "below": own.most(lost * below),
            "in_siblings": own.most(lost * np.log1p(in_siblings)),
            "unvouched": own.most(lost * (in_names == 0) * (above == 0) * ~is_omitted),
            "foreign_head": own.most(lost * (in_names == 0) * (above == 0) * is_head),
            "unexplained": own.total(unexplained),
            "unexplained_weight": own.most(unexplained * weight),
        }
        rates = {rate: values[root] for rate, values in self._by_root.items()}
        rates |= {
            rate: np.where(id < 0, _UNKNOWN[rate], values[id])
            for rate, values in self._by_word.items()
        }
        for rate, values in rates.items():
            values = np.minimum(values, 1)
            columns[f"{rate}_most"] = own.most(lost * values)
            columns[f"{rate}_least"] = 1 - own.most(lost * (1 - values))
        return columns

    def _swap(
        self, queries: QueryBatch, ids: np.ndarray, text: _OwnWords, named: _OwnWords
    ) -> Columns:
        """How alike the two sides' own words are, taken as one swap."""
        thesaurus, count = self._index.thesaurus, text.pair_count
        # Each of the text's own words against each of the name's.
        counts = named.total().astype(np.int64)
        left, right = expand_ranges((np.cumsum(counts) - counts)[text.pair], counts[text.pair])
        known = ids[text.word[left]] >= 0
        left, right = left[known], right[known]
        words = ids[text.word[left]], named.word[right]
        pairs = thesaurus.minimal_pairs

        def most(values: np.ndarray) -> np.ndarray:
            highest = np.zeros(count)
            np.maximum.at(highest, text.pair[left], values)
            return highest

        first, second = text.joined(queries.vocabulary), named.joined(thesaurus.words)
        letters = [["".join(words) for words in side] for side in (first, second)]
        initials = [
            ["".join(word[0] for word in words) for words in side] for side in (first, second)
        ]
        lengths = np.array([list(map(len, side)) for side in letters])
        is_initials = np.maximum(
            cpdist(letters[0], initials[1], scorer=Indel.normalized_similarity) * (lengths[0] > 1),
            cpdist(initials[0], letters[1], scorer=Indel.normalized_similarity) * (lengths[1] > 1),
        )
        is_lookalike = [
            len(own) == len(theirs) == 1 and self._only_looks_like(own[0], theirs[0])
            for own, theirs in zip(first, second, strict=True)
        ]
        synonymous = most(pairs.synonymous(*words))
        return {
            "lookalike": np.array(is_lookalike) & (synonymous == 0),
            "swap_synonymous": synonymous,
            "swap_contrasting": most(pairs.contrasting(*words)),
            "swap_start": cpdist(*letters, scorer=JaroWinkler.normalized_similarity),
            "swap_within": cpdist(*letters, scorer=LCSseq.similarity)
            / np.maximum(lengths.min(axis=0), 1),
            "swap_initials": is_initials,
        }

    def _only_looks_like(self, word: str, other: str) -> bool:
        """Whether a word is spelt nearly as another, but is no form of it and no typo for it.

        Such words, as "prednisone" and "prednisolone", have near vectors whatever they mean. Words
        that end differently are more often derived from one stem.
        """
        root = self._index.names.forms.root
        return (
            word[-2:] == other[-2:]
            and OSA.distance(word, other) <= min(_LOOKALIKE_EDITS, len(word) // 3)
            and root(word) != root(other)
            and other not in self._index.thesaurus.corrections(word)
            and (len(other) < _MIN_MISSPELT_LETTERS or typo_cost(other, word) > _COMMON_SLIP)
        )


def _are_coordinated(phrases: Sequence[NormalizedName]) -> np.ndarray:
    return np.array([bool(_COORDINATOR.search(phrase.text)) for phrase in phrases])
