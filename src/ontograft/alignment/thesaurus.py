"""What two ontologies teach about their own words, with no encoder.

Two words are similar by their spelling, or by the minimal pairs among the names. The mappings found
so far add to that evidence, so the thesaurus and the alignment improve each other in turn.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

import numpy as np
from rapidfuzz.distance import OSA, Postfix, Prefix
from rapidfuzz.process import cpdist
from scipy import sparse

from ontograft.alignment.nodes import NameScope, Nodes, as_pairs
from ontograft.text.contrasts import MinimalPairs, TermName
from ontograft.text.lexical import incidence_matrix, values_at
from ontograft.text.opposites import opposite_pairs
from ontograft.text.words import FUNCTION_WORDS, is_mark, root

WordEdit = tuple[tuple[int, ...], tuple[int, ...]]
"""The words that only one of two names has, and those that only the other has."""

_LATIN_ENDING = re.compile(r"(?:u[sm]|i[sc]|a[lr]|[aeio])\Z")
_SAME_SOUND = str.maketrans("kyz", "cis")


class AlignmentThesaurus:
    """Each word's weight, how readily names do without it, and the words that it may stand for.

    Words are given by their ids in `nodes.names`. The methods take two arrays of them, and compare
    them pair by pair.

    Args:
        nodes: Both ontologies.
        partner: For each node, the one that it is known to equal, or itself.

    Attributes:
        weights: For each word, from 0 to 1, how much it says about which term is meant.
        optional: For each word, from 0 to 1, how readily a name keeps its meaning without it.
        essential: For each word, from 0 to 1, how surely a name changes its meaning without it.
        roots: For each word, a number for its root.
        is_mark: For each word, whether it is a number, a letter or a sign.
    """

    def __init__(self, nodes: Nodes, partner: np.ndarray) -> None:
        names = nodes.names
        words = names.vocabulary
        size = len(words)
        self._texts = np.array(words, object)
        self._lengths = np.fromiter(map(len, words), np.int64, size)
        self._initials = np.array([ord(word[0]) for word in words], np.int64)
        sounds = [word.replace("ph", "f").translate(_SAME_SOUND) for word in words]
        self._sounds = np.array(sounds, object)
        self._sorted_letters = np.array(["".join(sorted(sound)) for sound in sounds], object)
        self._latin_stems = np.array([_LATIN_ENDING.sub("", sound) for sound in sounds], object)
        self.roots = np.unique([root(word) for word in words], return_inverse=True)[1]
        self._is_number = np.array([word.isdigit() for word in words], bool)
        self.is_mark = np.array(list(map(is_mark, words)), bool)
        self._is_minor = np.array([w in FUNCTION_WORDS and len(w) > 1 for w in words], bool)

        ids = names.word_ids
        opposed = as_pairs((ids[first], ids[second]) for first, second in opposite_pairs(ids)).T
        self._opposed = incidence_matrix(np.hstack([opposed, opposed[::-1]]), size, size)

        node_counts = incidence_matrix([names.word, names.owner], size, nodes.count).sum(axis=1)
        rarity = np.log(2 + (nodes.count + 100) / node_counts) / np.log(nodes.count + 102)
        self.weights = np.where(self._is_minor, 0.3, 1) * (0.3 + 0.7 * rarity)

        terms = np.minimum(partner, np.arange(nodes.count))[names.node].tolist()
        sides = nodes.side[names.node].tolist()
        usable = np.flatnonzero(names.scope < NameScope.INEXACT).tolist()
        self._minimal_pairs = MinimalPairs(
            (TermName(names.keys[name], terms[name], sides[name]) for name in usable), ids
        )
        self.learn((), ())

    def learn(self, likely: Iterable[tuple[WordEdit, float]], rejected: Iterable[WordEdit]) -> None:
        """Add the edits of likely mappings and of rejected ones, in place of any earlier ones.

        An edit's likeliest use does not count, so that no mapping is its own support.
        """
        uses = defaultdict(list)
        for edit, probability in likely:
            for swap, share in _swaps(edit):
                uses[swap].append(probability * share)
        support = self._matrix({swap: sum(own) - max(own) for swap, own in uses.items()})
        self._rejected = self._matrix(
            Counter(swap for edit in rejected for swap, _ in _swaps(edit))
        )

        omitted = self._minimal_pairs.omitted + support.diagonal()
        required = self._minimal_pairs.required + self._rejected.diagonal()
        self.optional = np.maximum(omitted / (omitted + required + 2), 0.5 * self._is_minor)
        self.essential = required / (omitted + required + 2)

        same = sparse.triu(self._minimal_pairs.swaps + support, 1).tocoo()
        synonymy = same.data / (same.data + self.contrasts(same.row, same.col) + 0.7)
        upper = sparse.csr_array((synonymy, same.coords), same.shape)
        self._synonymy = (upper + upper.T).sorted_indices()

    def _matrix(self, values: Mapping[tuple[int, int], float]) -> sparse.csr_array:
        data = np.fromiter(values.values(), float)
        return sparse.csr_array((data, as_pairs(values).T), shape=self._opposed.shape)

    def contrasts(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How often swapping two words gives another term of one ontology, or was rejected."""
        rejected = values_at(self._rejected, np.minimum(first, second), np.maximum(first, second))
        return self._minimal_pairs.contrasting(first, second) + rejected

    def similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """From 0 to 1, how well each word may stand for the other."""
        similarity = values_at(self._synonymy, first, second)
        # Only words with one initial are compared by spelling, and each distinct pair once.
        near = np.flatnonzero((self._initials[first] == self._initials[second]) & (first != second))
        size = len(self._texts)
        distinct, which = np.unique(first[near] * size + second[near], return_inverse=True)
        by_spelling = self._spelling_similarity(*np.divmod(distinct, size))[which]
        similarity[near] = np.maximum(similarity[near], by_spelling)
        return np.where(first == second, 1, similarity)

    def are_lookalikes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether two words differ as "nitrate" and "nitrite" do, and no synonym joins them.

        Forms of one word have endings of other lengths. Its spellings sound the same, lack a
        letter, or have two letters turned round.
        """
        sounds = self._sounds[first], self._sounds[second]
        length_gap = np.abs(self._lengths[first] - self._lengths[second])
        edits = cpdist(*sounds, scorer=OSA.distance)
        spellings = self._texts[first], self._texts[second]
        edits = np.minimum(edits, cpdist(*spellings, scorer=OSA.distance))
        shared_ending = cpdist(*sounds, scorer=Postfix.similarity)
        is_anagram = self._sorted_letters[first] == self._sorted_letters[second]
        is_one_word = (
            ((is_anagram | (length_gap == 1)) & (edits <= 1))
            | (self.roots[first] == self.roots[second])
            | (self._latin_stems[first] == self._latin_stems[second])
        )
        is_synonym = values_at(self._synonymy, first, second) != 0
        return ((length_gap == 0) | (shared_ending > 1)) & ~is_one_word & ~is_synonym

    def _spelling_similarity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        texts = self._texts[first], self._texts[second]
        short, long = np.sort([self._lengths[first], self._lengths[second]], axis=0)
        prefix = cpdist(*texts, scorer=Prefix.similarity)
        edits = cpdist(*texts, scorer=OSA.distance)
        by_edits = np.clip((1 - edits / long - 0.55) * 3, 0, 0.9) * (short > 4)
        by_prefix = np.clip((2 * prefix / (short + long) - 0.3) * 2, 0, 0.8) * (prefix > 2)
        by_root = 0.9 * (self.roots[first] == self.roots[second])
        by_sound = 0.9 * (self._sounds[first] == self._sounds[second]) * (short > 4)
        by_initial = 0.6 * (short == 1)
        similarity = np.maximum.reduce([by_edits, by_prefix, by_root, by_sound, by_initial])
        similarity[self._is_number[first] | (values_at(self._opposed, first, second) > 0)] = 0
        some = np.flatnonzero(similarity)
        similarity[some] /= 1 + 0.5 * self.contrasts(first[some], second[some])
        return similarity


def _swaps(edit: WordEdit) -> Iterator[tuple[tuple[int, int], float]]:
    """The swaps that an edit may hold, with their shares. A dropped word is paired with itself."""
    first, second = edit
    if first and second:
        share = (len(first) * len(second)) ** -0.5
        for pair in product(first, second):
            yield (min(pair), max(pair)), share
    else:
        for word in first or second:
            yield (word, word), 1.0
