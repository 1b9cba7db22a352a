"""The names as arrays, and the search for the names that are nearest to a phrase."""

from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np
from scipy import sparse

from ontograft.link.names import Key, Names, Phrase
from ontograft.link.thesaurus import Thesaurus
from ontograft.search.lexical import spans
from ontograft.search.topk import top_k
from ontograft.text import readable
from ontograft.training import Encodes

DENSE, LEXICAL = 24, 16
_MAX_PARTED = 6


def encoded(text: str) -> str:
    """A name or phrase as the encoder gets it."""
    return readable(text).lower()


class Runs:
    """The words of several phrases in flat arrays. `word` indexes a vocabulary."""

    def __init__(
        self, phrases: Sequence[Phrase], ids: dict[str, int], thesaurus: Thesaurus
    ) -> None:
        self.counts = np.array([len(phrase.words) for phrase in phrases], np.int64)
        self.starts = np.cumsum(self.counts) - self.counts
        self.word = np.array([ids[word] for p in phrases for word in p.words], np.int64)
        self.phrase = np.repeat(np.arange(len(phrases)), self.counts)
        self.weight = np.array([thesaurus.weight(word) for word in ids], np.float32)[self.word]
        self.optional = np.array([thesaurus.optional(word) for word in ids], np.float32)[self.word]
        self.mass = np.bincount(self.phrase, self.weight, len(phrases))
        self.is_head = self.word == np.array([ids.get(p.head, -1) for p in phrases])[self.phrase]
        self.is_mark = np.array([len(word) == 1 or word.isdigit() for word in ids], bool)[self.word]
        self._shape = len(phrases), len(ids)

    def matrix(self) -> sparse.csr_array:
        """Unit rows, whose products weigh each shared word by its weight."""
        values = np.sqrt(self.weight / self.mass[self.phrase]).astype(np.float32)
        places = self.phrase.astype(np.int32), self.word.astype(np.int32)
        return sparse.csr_array((values, places), shape=self._shape)

    def of(self, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each word of these phrases: which of them it is in, and its place in the arrays."""
        return spans(self.starts[phrases], self.counts[phrases])


class Queries:
    """Phrases to search for, with how like each of their words is to each word of the names."""

    def __init__(self, phrases: Sequence[Phrase], thesaurus: Thesaurus) -> None:
        self.phrases = phrases
        self.vocabulary = list(dict.fromkeys(word for phrase in phrases for word in phrase.words))
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        self.runs = Runs(phrases, ids, thesaurus)
        self.likeness = thesaurus.likeness(self.vocabulary)


class Index:
    """Names, with their vectors and their words."""

    def __init__(self, names: Names, encoder: Encodes) -> None:
        self.names, self.encoder = names, encoder
        self.vectors = encoder.encode([encoded(phrase.text) for phrase in names.phrases])
        self.thesaurus = Thesaurus(names, encoder)
        self.runs = Runs(names.phrases, self.thesaurus.ids, self.thesaurus)
        self._postings = self.runs.matrix().T.tocsr()

    def vectors_of(self, phrases: Sequence[Phrase]) -> np.ndarray:
        """A phrase with the words of a name takes that name's vector, which saves encoding it."""

        def same(phrase: Phrase) -> int:
            names = self.names.by_key.get(phrase.key, ())
            return next((n for n in names if self.names.phrases[n].words == phrase.words), -1)

        names = np.array(list(map(same, phrases)))
        vectors = self.vectors[names]
        vectors[names < 0] = self.encoder.encode(
            [encoded(phrases[at].text) for at in np.flatnonzero(names < 0).tolist()]
        )
        return vectors

    def search(
        self, queries: Queries, cosines: np.ndarray, labels: np.ndarray, k: int
    ) -> tuple[np.ndarray, ...]:
        """Pairs of a query and a name, in order: near by vector, near by words, or part of it.

        Each query gets names of at least `k` terms, which `labels` gives one name each of.
        """
        count = len(self.vectors)
        dense = _highest(cosines, DENSE)
        terms = np.unique(
            dense // count * count + np.searchsorted(labels, dense % count, "right") - 1
        )
        few = np.flatnonzero(np.bincount(terms // count, minlength=len(cosines)) < k)
        lexical = self.nearest_words(queries, LEXICAL)
        parts = [
            row * count + name
            for row, phrase in enumerate(queries.phrases)
            for key in _parts(phrase)
            for name in self.names.by_key.get(key, ())
        ]
        pairs = (
            dense,
            (labels[top_k(cosines[few[:, None], labels], k)] + few[:, None] * count).ravel(),
            lexical[0] * count + lexical[1],
            np.array(parts, np.int64),
        )
        return np.divmod(np.unique(np.concatenate(pairs)), count)

    def nearest_words(self, queries: Queries, k: int) -> tuple[np.ndarray, ...]:
        """The query, name and score of each query's best names by their words, like words too."""
        likeness = queries.likeness.copy()
        likeness.data[likeness.data < 0.5] = 0
        likeness.eliminate_zeros()
        scores = queries.runs.matrix() @ likeness @ self._postings
        sizes = np.diff(scores.indptr)
        best = np.zeros(len(sizes), np.float32)
        best[sizes > 0] = np.maximum.reduceat(scores.data, scores.indptr[:-1][sizes > 0])
        kept = np.flatnonzero(scores.data >= np.repeat(best * (0.6 if k > 1 else 1), sizes))
        row = np.searchsorted(scores.indptr, kept, "right") - 1
        name, score = scores.indices[kept], scores.data[kept]
        order = np.lexsort((name, -score, row))
        order = order[np.arange(len(row)) - np.searchsorted(row, row) < k]
        return row[order], name[order].astype(np.int64), score[order]


def _highest(scores: np.ndarray, k: int) -> np.ndarray:
    """The flat places of each row's `k` highest scores, and perhaps a few more.

    The k-th highest among the maxima of groups is a bar that is much quicker to find.
    """
    size = min(max(scores.shape[1] // (20 * k), 1), 32)
    width = scores.shape[1] // size
    maxima = scores[:, : size * width].reshape(len(scores), size, width).max(axis=1)
    place = max(width - k, 0)
    return np.flatnonzero(scores >= np.partition(maxima, place, axis=1)[:, place, None])


def _parts(phrase: Phrase) -> list[Key]:
    """The phrase's key, and the keys that leave some of its words out."""
    key, words = phrase.key, phrase.words
    if len(key) <= _MAX_PARTED:
        return list(chain.from_iterable(combinations(key, n + 1) for n in range(len(key))))
    sizes = range(1, _MAX_PARTED)
    return [key, *(tuple(sorted(words[i : i + n])) for n in sizes for i in range(len(words)))]
