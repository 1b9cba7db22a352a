"""The search for the names that are nearest to a phrase: by words, and failing that by vector.

The lexical search is a soft cosine of IDF-weighted words, in which similar words count too. For the
dense search a phrase's vector is a weighted sum of static word vectors, which are distilled from
the encoder's vectors of the names. That costs a small part of encoding the phrase.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from ontograft.encoding import TextEncoder
from ontograft.grounding.names import NameIndex
from ontograft.grounding.thesaurus import WordSimilarity
from ontograft.ranking.neighbours import VectorIndex
from ontograft.ranking.topk import top_k
from ontograft.runtime.cache import WORDS, Arrays, digest
from ontograft.runtime.index import stored_attributes, subkey
from ontograft.runtime.parallel import one_blas_thread
from ontograft.text.lexical import expand_ranges
from ontograft.text.names import NormalizedName
from ontograft.text.tokens import encoder_input
from ontograft.text.words import is_mark

# How many names each search finds for a phrase.
_DENSE_NAMES = 16
_LEXICAL_NAMES = 24
# A phrase whose words come this near to a name's is not also searched for by its vector.
_NEAR_BY_WORDS = 0.55
_MIN_WORD_SIMILARITY = 0.5
_MIN_SHARE_OF_BEST = 0.35
_SCORE_LEVELS = 0xFFFF
_MAX_COMPOSED_WORDS = 10

# A word's share of a name's vector is about this much of its own vector.
_WORD_SHARE = 0.7
_RIDGE_PENALTY = 0.3
_CONJUGATE_GRADIENT_STEPS = 8


def distil(words: np.ndarray, members: sparse.csr_array, names: np.ndarray) -> np.ndarray:
    """Word vectors whose weighted sums come nearest to the vectors of the names.

    `members` has each name's weights for `words`. It is ridge regression towards the words' own
    vectors, solved by a few steps of conjugate gradients with a Jacobi preconditioner.
    """
    ridge = _RIDGE_PENALTY * sparse.eye_array(len(words), dtype=np.float32)
    normal_matrix = (members.T @ members + ridge).tocsr()
    preconditioner = 1 / normal_matrix.diagonal()[:, None]
    fitted = _WORD_SHARE * words
    residual = members.T @ (names - members @ fitted)
    direction = np.zeros_like(words)
    last_error = 1.0
    for _ in range(_CONJUGATE_GRADIENT_STEPS):
        step = preconditioner * residual
        if (error := np.vdot(residual, step)) < 1e-9:
            break
        direction = step + error / last_error * direction
        change = normal_matrix @ direction
        length = error / np.vdot(direction, change)
        fitted = fitted + length * direction
        residual = residual - length * change
        last_error = error
    return fitted / _WORD_SHARE


def compose(words: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """For each row of weights, the weighted sum of the vectors, scaled to unit length."""
    sums = members @ words
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)


class WordArrays:
    """The words of several phrases, one after another in flat arrays.

    Attributes:
        counts: For each phrase, its number of words.
        starts: For each phrase, the place of its first word.
        total_weight: For each phrase, the sum of its words' weights.
        word: For each place, the word's number in `ids`.
        phrase: For each place, its phrase.
        weight: For each place, `WordSimilarity.weight`.
        optional: For each place, `WordSimilarity.optional`.
        is_head: For each place, whether it has its phrase's head word.
        is_mark: For each place, whether it has a number, a letter or a sign.
    """

    def __init__(
        self, phrases: Sequence[NormalizedName], ids: Mapping[str, int], thesaurus: WordSimilarity
    ) -> None:
        self.counts = np.array([len(phrase.words) for phrase in phrases], np.int64)
        self.starts = np.cumsum(self.counts) - self.counts
        self.word = np.array([ids[word] for p in phrases for word in p.words], np.int64)
        self.phrase = np.repeat(np.arange(len(phrases)), self.counts)
        self.weight = np.array([thesaurus.weight(word) for word in ids], np.float32)[self.word]
        self.optional = np.array([thesaurus.optional(word) for word in ids], np.float32)[self.word]
        self.total_weight = np.bincount(self.phrase, self.weight, len(phrases))
        self.is_head = self.word == np.array([ids.get(p.head, -1) for p in phrases])[self.phrase]
        self.is_mark = np.array(list(map(is_mark, ids)), bool)[self.word]
        self._shape = len(phrases), len(ids)

    def matrix(self) -> sparse.csr_array:
        """A unit row for each phrase, whose products weigh each shared word by its weight."""
        values = np.sqrt(self.weight / self.total_weight[self.phrase]).astype(np.float32)
        places = self.phrase.astype(np.int32), self.word.astype(np.int32)
        return sparse.csr_array((values, places), shape=self._shape)

    def places_of(self, phrases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each word of these phrases: which of them it is in, and its place in the arrays."""
        return expand_ranges(self.starts[phrases], self.counts[phrases])


class QueryBatch:
    """Phrases to search for.

    Attributes:
        vocabulary: Their distinct words.
        words: Their words, numbered by `vocabulary`.
        similarity: From each word of `vocabulary` to each word of the names.
        out_of_vocabulary: The vectors of their words that no name has.
    """

    def __init__(self, phrases: Sequence[NormalizedName], thesaurus: WordSimilarity) -> None:
        self.phrases = phrases
        self.vocabulary = list(dict.fromkeys(word for phrase in phrases for word in phrase.words))
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        self.words = WordArrays(phrases, ids, thesaurus)
        self.similarity, self.out_of_vocabulary = thesaurus.look_up(self.vocabulary)


class SearchIndex:
    """Names, with their vectors and their words.

    With a `cache_key` that stands for the names and the encoder, all their words are compared with
    each other at once, and that is cached. Otherwise a word is compared when it is first met.

    Attributes:
        vectors: For each name, the encoder's vector.
        vector_index: Finds the nearest of those.
        term_of: For each name, its term's number.
        labels: For each term, its first name.
        members: A row for each term, which marks its names.
        centroids: For each term, the mean direction of its names.
        index_key: Stands for the names, their ontology and the encoder.
    """

    vector_index: VectorIndex
    words: WordArrays
    _word_similarity: Any

    def __init__(self, names: NameIndex, encoder: TextEncoder, cache_key: str = "") -> None:
        self.names = names
        self.encoder = encoder
        self.index_key = cache_key and subkey(names.index_key, cache_key)
        self.thesaurus = WordSimilarity(names, encoder, self.index_key)
        stored_attributes(self, self.index_key, lambda: self._index_names(cache_key))
        self.thesaurus.known_similarity = self._word_similarity

    def _index_names(self, cache_key: str) -> None:
        names, encoder = self.names, self.encoder
        self.vectors = encoder.encode([encoder_input(phrase.text) for phrase in names.phrases])
        with one_blas_thread:
            self.vector_index = VectorIndex(self.vectors)
        terms = [name.term for name in names.names]
        self.labels = np.flatnonzero([a != b for a, b in pairwise(["", *terms])])
        self.term_of = np.searchsorted(self.labels, np.arange(len(terms)), "right") - 1
        entries = np.ones(len(terms), np.float32), (self.term_of, np.arange(len(terms)))
        self.members = sparse.csr_array(entries)
        self.centroids = compose(self.vectors, self.members)
        self.words = WordArrays(names.phrases, self.thesaurus.ids, self.thesaurus)
        self._postings = self.words.matrix().T.tocsr()
        words = self._load_words(cache_key) if cache_key else (self._distil_words(), None)
        self._word_vectors, self._word_similarity = words

    def _distil_words(self) -> np.ndarray:
        """Each name aims halfway to its term's centroid, which draws synonyms' words together."""
        targets = self.vectors + self.centroids[self.term_of]
        targets /= np.linalg.norm(targets, axis=1, keepdims=True)
        return distil(self.thesaurus.vectors, self.words.matrix(), targets)

    def _load_words(self, cache_key: str) -> tuple[np.ndarray, sparse.csr_array]:
        """The distilled vectors, and the similarity of each word to the others, from the cache."""
        words = self.thesaurus.words

        def compute() -> Arrays:
            similarity, _ = self.thesaurus.look_up(words)
            return {
                "vectors": self._distil_words(),
                "values": similarity.data,
                "columns": similarity.indices,
                "starts": similarity.indptr,
            }

        stored = WORDS.arrays(digest(cache_key, words), compute)
        entries = stored["values"], stored["columns"], stored["starts"]
        return stored["vectors"], sparse.csr_array(entries, shape=(len(words), len(words)))

    def query_vectors(self, queries: QueryBatch, composed: bool) -> np.ndarray:
        """A name's own vector, or one `composed` from the words'. A long text is always encoded."""
        ids = self.thesaurus.ids
        words = [
            self._word_vectors[ids[word]] if word in ids else queries.out_of_vocabulary[word]
            for word in queries.vocabulary
        ]
        vectors = compose(np.array(words), queries.words.matrix())
        to_encode = []
        for row, phrase in enumerate(queries.phrases):
            for name in self.names.by_key.get(phrase.key, ()):
                if self.names.phrases[name].words == phrase.words:
                    vectors[row] = self.vectors[name]
                    break
            else:
                if not composed or len(phrase.words) > _MAX_COMPOSED_WORDS:
                    to_encode.append(row)
        if to_encode:
            texts = [encoder_input(queries.phrases[row].text) for row in to_encode]
            vectors[to_encode] = self.encoder.encode(texts)
        return vectors

    def search(self, queries: QueryBatch, vectors: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        """Pairs of a query and a name, in order. Each query gets names of at least `k` terms."""
        name_count, query_count = len(self.vectors), len(vectors)
        query, name, score = self.nearest_by_words(queries, max(_LEXICAL_NAMES, 2 * k))
        # A pair is held as one number, `query * name_count + name`.
        same_words = [
            row * name_count + name
            for row, phrase in enumerate(queries.phrases)
            for name in self.names.by_key.get(phrase.key, ())
        ]
        pairs = np.concatenate([query * name_count + name, np.array(same_words, np.int64)])

        def has_too_few_terms(pairs: np.ndarray) -> np.ndarray:
            query, name = np.divmod(pairs, name_count)
            terms = np.unique(query * name_count + self.term_of[name])
            return np.bincount(terms // name_count, minlength=query_count) < k

        has_near_name = np.bincount(query, score >= _NEAR_BY_WORDS, query_count) > 0
        far = np.flatnonzero(has_too_few_terms(pairs) | ~has_near_name)
        if not len(far):
            return np.divmod(np.unique(pairs), name_count)
        row, name = self.vector_index.nearest(vectors[far], _DENSE_NAMES)
        pairs = np.concatenate([pairs, far[row] * name_count + name])

        if len(short := np.flatnonzero(has_too_few_terms(pairs))):
            cosines = self.vector_index.cosines(vectors[short])[:, self.labels]
            filling = short[:, None] * name_count + self.labels[top_k(cosines, k)]
            pairs = np.concatenate([pairs, filling.ravel()])
        return np.divmod(np.unique(pairs), name_count)

    def searchable_words(self, words: Sequence[str]) -> set[str]:
        """Those of some distinct words by which `nearest_by_words` can find a name."""
        if not words:
            return set()
        rows, _ = (self.thesaurus.look_up(words)[0] >= _MIN_WORD_SIMILARITY).nonzero()
        return {words[row] for row in rows.tolist()}

    def nearest_by_words(self, queries: QueryBatch, k: int) -> tuple[np.ndarray, ...]:
        """The query, name and soft cosine of each query's `k` best names."""
        similarity = queries.similarity.copy()
        similarity.data[similarity.data < _MIN_WORD_SIMILARITY] = 0
        similarity.eliminate_zeros()
        scores = queries.words.matrix() @ similarity @ self._postings
        sizes = np.diff(scores.indptr)
        best = np.zeros(len(sizes), np.float32)
        best[sizes > 0] = np.maximum.reduceat(scores.data, scores.indptr[:-1][sizes > 0])
        threshold = best * (_MIN_SHARE_OF_BEST if k > 1 else 1)
        kept = np.flatnonzero(scores.data >= np.repeat(threshold, sizes))
        row = np.repeat(np.arange(len(sizes)), np.diff(np.searchsorted(kept, scores.indptr)))
        # Sorting one number is many times quicker than lexsort. It holds 16 bits of the row, 16 of
        # how far the score is below the row's best, and 32 of the name.
        level = _SCORE_LEVELS - (scores.data[kept] / best[row] * _SCORE_LEVELS).astype(np.int64)
        keys = np.sort(row << 48 | level << 32 | scores.indices[kept])
        rank = np.arange(len(row)) - np.searchsorted(row, np.arange(len(sizes)))[row]
        keys = keys[rank < k]
        row, level, name = keys >> 48, keys >> 32 & _SCORE_LEVELS, keys & 0xFFFFFFFF
        return row, name, best[row] * (1 - level / _SCORE_LEVELS)
