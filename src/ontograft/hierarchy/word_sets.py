"""Names as sets of content words, and the difference between two such sets.

A set's hash is the sum of its words' hashes, so the words that are lost and gained from one label
to another can be counted and looked up as one integer. A coordinated name is read as several.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ontograft.ontology import Term
from ontograft.text.coordination import conjuncts
from ontograft.text.languages import ENGLISH
from ontograft.text.lexical import incidence_matrix
from ontograft.text.phrases import ChunkedTokens, gloss
from ontograft.text.reading import NEGATORS
from ontograft.text.tokens import fold, humanize, stem, words

# A longer name keeps its last words.
MAX_WORDS = 12
# The number that fills a row of words up.
NO_WORD = 0
_IGNORED = (ENGLISH.articles | ENGLISH.prepositions | {"and", "or", "s"}) - NEGATORS
_QUALIFIER = re.compile(r" \([^()]*\)")
_APPOSITION = re.compile(r"(?: \([^()]*\))?(?:, which is|,| is) (?=(?:an?|the|any) )")
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Vocabulary:
    """Numbers for stems, from 1 on.

    Args:
        known: Another vocabulary, whose numbers this one keeps and continues.

    Attributes:
        spellings: For each number that this vocabulary added, the first word that had it.
    """

    _known: dict[str, int]
    _numbers: dict[str, int]
    spellings: list[str]

    def __init__(self, known: "Vocabulary | None" = None) -> None:
        self._known = known._numbers if known else {}
        self._numbers, self.spellings = {}, []

    def __len__(self) -> int:
        return 1 + len(self._known) + len(self._numbers)

    def find(self, word: str) -> int:
        """A word's number, or `NO_WORD`."""
        key = stem(word)
        return self._known.get(key) or self._numbers.get(key, NO_WORD)

    def add(self, word: str) -> int:
        if number := self.find(word):
            return number
        number = self._numbers[stem(word)] = len(self)
        self.spellings.append(word)
        return number

    def add_names(self, names: Sequence[str]) -> np.ndarray:
        """A row for each name, with the numbers of its distinct content words in their order."""
        rows = np.full((len(names), MAX_WORDS), NO_WORD, np.int32)
        for row, name in zip(rows, names, strict=True):
            numbers = list(dict.fromkeys(map(self.add, content_words(name))))[-MAX_WORDS:]
            row[: len(numbers)] = numbers
        return rows


def content_words(text: str) -> list[str]:
    """A text's words without articles, prepositions and conjunctions, unless they are at an end.

    >>> content_words("ON cell of layer A")
    ['on', 'cell', 'layer', 'a']
    """
    found = words(text)
    ends = (0, len(found) - 1)
    return [word for place, word in enumerate(found) if place in ends or word not in _IGNORED]


def unqualified(label: str) -> list[str]:
    """The label without its qualifiers in brackets, if it has any.

    >>> unqualified("cone cell (sensu Mus)"), unqualified("cone cell")
    (['cone cell'], [])
    """
    bare = _QUALIFIER.sub("", label)
    return [bare] if bare != label else []


def genus_phrase(term: Term) -> str:
    """The noun phrase with which a definition says what kind of thing its term is.

    That is its opening or, where it restates the label later on, the phrase in apposition.

    >>> genus_phrase(Term("", "rye", "A diet whose main part is rye, a hardy grain of the north."))
    'hardy grain'
    """
    label = humanize(term.label)
    text = gloss(label, term.definition)
    _, restated, rest = fold(text).partition(fold(label) or "\n")
    if restated and (apposition := _APPOSITION.match(rest)):
        text = gloss("", rest[apposition.end() :])
    return " ".join(ChunkedTokens([text]).openings[0])


class TermWords:
    """The word sets of some terms' names.

    Attributes:
        labels: A row of word numbers for each term.
        heads: The number of each label's head word.
        other_names: By kind, "conjunct" or "synonym": the term of each such name, and its words.
    """

    def __init__(self, terms: Sequence[Term], vocabulary: Vocabulary) -> None:
        labels = [humanize(term.label) for term in terms]
        self.labels = vocabulary.add_names(labels)
        openings = ChunkedTokens(labels).openings
        self.heads = np.array([vocabulary.add(own[-1]) if own else NO_WORD for own in openings])
        self.label_vocabulary_size = len(vocabulary)

        def numbered(names: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray]:
            pairs = [(row, name) for row, own in enumerate(names) for name in own]
            rows = np.array([row for row, _ in pairs], np.int64)
            return rows, vocabulary.add_names([name for _, name in pairs])

        synonyms = (
            [*unqualified(label), *(humanize(synonym.text) for synonym in term.synonyms)]
            for label, term in zip(labels, terms, strict=True)
        )
        self.other_names = {
            "conjunct": numbered(map(conjuncts, labels)),
            "synonym": numbered(synonyms),
        }


def word_matrix(rows: np.ndarray, vocabulary_size: int) -> sparse.csr_array:
    """Rows of word numbers as a matrix, with a 1 for each word of each row."""
    row, place = np.nonzero(rows)
    return incidence_matrix((row, rows[row, place]), len(rows), vocabulary_size)


def word_hashes(numbers: np.ndarray) -> np.ndarray:
    """Well-mixed hashes of word numbers. That of `NO_WORD` is 0."""
    mixed = numbers.astype(np.uint64) * _MIX
    return (mixed ^ mixed >> np.uint64(29)) * _MIX


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A hash of each ordered pair of hashes or numbers."""
    return word_hashes(first.astype(np.uint64) + np.uint64(1)) + second.astype(np.uint64)


class Difference:
    """For pairs of labels, the words that are lost and gained from the first to the second.

    Attributes:
        lost, kept: The first label's word numbers, with `NO_WORD` in place of the others.
        gained: The same for the second label.
    """

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        in_second = np.zeros(first.shape, bool)
        in_first = np.zeros(second.shape, bool)
        for place in range(second.shape[1]):
            in_second |= first == second[:, place, None]
        for place in range(first.shape[1]):
            in_first |= second == first[:, place, None]
        self.kept = first * in_second
        self.lost = first * ~in_second
        self.gained = second * ~in_first

    @cached_property
    def lost_key(self) -> np.ndarray:
        return word_hashes(self.lost).sum(axis=1)

    @cached_property
    def gained_key(self) -> np.ndarray:
        return word_hashes(self.gained).sum(axis=1)

    @cached_property
    def key(self) -> np.ndarray:
        return pair_keys(self.lost_key, self.gained_key)


class KeyCounts:
    """How often each of some integer keys occurs.

    >>> KeyCounts(np.array([7, 3, 7]))[np.array([7, 5])].tolist()
    [2.0, 0.0]
    """

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, counts = np.unique(keys, return_counts=True)
        self._counts = counts.astype(np.float32)

    def __getitem__(self, keys: np.ndarray) -> np.ndarray:
        if not len(self._keys):
            return np.zeros(keys.shape, np.float32)
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return self._counts[places] * (self._keys[places] == keys)
