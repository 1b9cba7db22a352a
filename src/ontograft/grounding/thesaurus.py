"""The similarity of words, from the encoder, their spelling, and the ontology's minimal pairs.

The encoder's cosine is the prior. Minimal pairs among the names then raise it, as for "renal" and
"kidney", or lower it, as for "upper" and "lower". A word that no name has takes the place of the
words with its root, or of those that it may be a typo for.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, pairwise
from threading import Lock

import numpy as np
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cpdist
from scipy import sparse

from ontograft.encoding import Encoder, TextEncoder
from ontograft.grounding.names import NameIndex, NameKind
from ontograft.ranking.topk import top_k_unordered
from ontograft.runtime.index import stored_attributes
from ontograft.runtime.parallel import thread_map
from ontograft.text.contrasts import MinimalPairs, TermName
from ontograft.text.forms import InflectedForms
from ontograft.text.lexical import incidence_matrix
from ontograft.text.opposites import are_opposites
from ontograft.text.typos import typo_corrections
from ontograft.text.words import FUNCTION_WORDS, POLARITIES

_NEAREST_WORDS = 12
_RELATED_SIMILARITY = 0.9
_MIN_SIMILARITY = 0.15
_MAX_CACHED_WORDS = 50_000
_WORDS_AT_ONCE = 1024
# How alike two words can be that differ by more than their endings, if neither is a typo.
_LOOKALIKE_SIMILARITY = 0.5
_MAX_ENDING_LETTERS = 3
# Outside English an encoder cuts a rare word into pieces, and takes it for any word that has them.
_FOREIGN_COSINE_WEIGHT = 0.5


def baseline_cosine(vectors: np.ndarray) -> float:
    """The cosine of unrelated texts, which differs widely between encoders.

    A few texts are all taken to be related, so they count for little against a typical value.
    """
    mean = vectors.mean(axis=0)
    return min(float(mean @ mean * len(vectors) + 0.2 * 10) / (len(vectors) + 10), 0.95)


class WordSimilarity:
    """The words of the names, each with its weight and with the words that are similar to it.

    Attributes:
        words: The names' words, sorted.
        ids: Each word's place in `words`.
        vectors: The encoder's vector for each.
        max_weight: The weight of a word that only one term has.
        known_similarity: What `look_up` gives for `words`, if that has been computed already.
    """

    minimal_pairs: MinimalPairs
    _by_root: Mapping[str, list[int]]

    def __init__(self, names: NameIndex, encoder: TextEncoder, index_key: str = "") -> None:
        self._encoder = encoder
        self._root = names.forms.root
        self._cosine_weight = (
            _FOREIGN_COSINE_WEIGHT if isinstance(names.forms, InflectedForms) else 1
        )
        self.words = names.words
        self.ids = {word: index for index, word in enumerate(self.words)}
        self.known_similarity: sparse.csr_array | None = None
        stored_attributes(self, index_key, lambda: self._index_words(names))
        # The caches are all that linking changes, so they alone need the lock.
        self._lock = Lock()
        self._similar: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._out_of_vocabulary: dict[str, np.ndarray] = {}
        self._corrections: dict[str, list[int]] = {}

    def __getstate__(self) -> dict[str, object]:
        """A worker's copy has caches that agree, though another thread may be filling them."""
        with self._lock:
            caches = "_similar", "_out_of_vocabulary", "_corrections"
            return vars(self) | {name: vars(self)[name].copy() for name in caches}

    def _index_words(self, names: NameIndex) -> None:
        self.vectors = self._encoder.encode(self.words)
        self._baseline = baseline_cosine(self.vectors)
        by_root = defaultdict(list)
        for index, word in enumerate(self.words):
            by_root[self._root(word)].append(index)
        self._by_root = by_root
        self._count_uses(names)

    def _count_uses(self, names: NameIndex) -> None:
        term_ids: dict[str, int] = {}
        entries = [
            TermName(phrase.key, term_ids.setdefault(name.term, len(term_ids)))
            for name, phrase in zip(names.names, names.phrases, strict=True)
        ]
        is_phrase = [name.kind != NameKind.SENTENCE for name in names.names]
        self.minimal_pairs = MinimalPairs(compress(entries, is_phrase), self.ids)
        self._optional = np.sqrt(self.minimal_pairs.omitted / (self.minimal_pairs.uses + 3))

        # The weight is the inverse document frequency, with each term's names as one document.
        uses = np.array([(self.ids[word], term) for key, term, _ in entries for word in key])
        term_counts = incidence_matrix(uses.T, len(self.words), len(term_ids)).sum(
            axis=1, dtype=float
        )
        self.max_weight = float(np.log(2 + len(term_ids)))
        self._weights = np.log(2 + len(term_ids) / term_counts).astype(np.float32)
        minor = FUNCTION_WORDS - {"a"}  # As in "vitamin A".
        self._weights[[word in minor for word in self.words]] *= 0.4

    def weight(self, word: str) -> float:
        """How much a word says about which term is meant."""
        if word in self.ids:
            return self._weights[self.ids[word]]
        return 1.0 if word in FUNCTION_WORDS else 0.8 * self.max_weight

    def optional(self, word: str) -> float:
        """From 0 to 1, how readily a term's names do without a word."""
        if word in FUNCTION_WORDS:
            return 0.5
        return self._optional[self.ids[word]] if word in self.ids else 0.0

    def prepare(self, words: Iterable[str]) -> None:
        """Look up these words together, which is quicker than a few at a time."""
        with self._lock:
            self._prepare(list(dict.fromkeys(words)))

    def _prepare(self, words: Sequence[str]) -> None:
        if len(self._out_of_vocabulary) > _MAX_CACHED_WORDS:
            self._clear()
        new = [word for word in words if word not in self._similar]
        unknown = [word for word in new if word not in self.ids]
        if self.known_similarity is not None and len(unknown) < len(new):
            known = [word for word in new if word in self.ids]
            self._remember(known, self.known_similarity[[self.ids[word] for word in known]])
            new = unknown
        for word in unknown:
            if self._root(word) not in self._by_root:
                self._corrections[word] = typo_corrections(word, self.words, self.ids, self.is_word)
            if related := self._related_words(word):
                total = self.vectors[related].sum(axis=0)
                self._out_of_vocabulary[word] = total / np.linalg.norm(total)
        if unknown := [word for word in unknown if word not in self._out_of_vocabulary]:
            self._out_of_vocabulary.update(zip(unknown, self._encoder.encode(unknown), strict=True))
        parts = [
            new[start : start + _WORDS_AT_ONCE] for start in range(0, len(new), _WORDS_AT_ONCE)
        ]
        for part, similarity in zip(parts, thread_map(self._compare, parts), strict=True):
            self._remember(part, similarity)

    def is_word(self, word: str) -> bool:
        """A model in training cannot say, so with one, nothing is taken for a typo."""
        encoder = self._encoder
        return not isinstance(encoder, Encoder) or any(
            map(encoder.is_single_token, (word, f"{word}s"))
        )

    def _related_words(self, word: str) -> list[int]:
        """The known words with the same root, or else those that it may be a typo for."""
        return self._by_root.get(self._root(word)) or self._corrections.get(word, [])

    def corrections(self, word: str) -> list[str]:
        """The known words that a word, which has been looked up, is likely a typo for."""
        return [self.words[at] for at in self._corrections.get(word, ())]

    def clear_cache(self) -> None:
        """Clear the out-of-vocabulary cache, so that results do not depend on batching."""
        with self._lock:
            self._clear()

    def _clear(self) -> None:
        self._corrections.clear()
        while self._out_of_vocabulary:
            self._similar.pop(self._out_of_vocabulary.popitem()[0], None)

    def _remember(self, words: Sequence[str], similarity: sparse.csr_array) -> None:
        """Cache some words' rows of similarities."""
        for word, (start, end) in zip(words, pairwise(similarity.indptr.tolist()), strict=True):
            self._similar[word] = similarity.data[start:end], similarity.indices[start:end]

    def look_up(self, words: Sequence[str]) -> tuple[sparse.csr_array, dict[str, np.ndarray]]:
        """These words' similarity, from 0 to 1, to each known word; and unknown ones' vectors."""
        with self._lock:
            self._prepare(words)
            values, columns = zip(*(self._similar[word] for word in words), strict=True)
            unknown = {
                word: self._out_of_vocabulary[word] for word in words if word not in self.ids
            }
        starts = np.cumsum([0, *map(len, values)], dtype=np.int32)
        entries = np.concatenate(values), np.concatenate(columns), starts
        return sparse.csr_array(entries, shape=(len(words), len(self.words))), unknown

    def _compare(self, words: Sequence[str]) -> sparse.csr_array:
        """Each word's similarity to the known words that are near to it in any way."""
        size = len(self.words)
        ids = np.array([self.ids.get(word, -1) for word in words])
        vectors = self.vectors[ids]
        for at in np.flatnonzero(ids < 0).tolist():
            vectors[at] = self._out_of_vocabulary[words[at]]
        cosines = vectors @ self.vectors.T

        # A pair of words is held as one number, `row * size + column`.
        swaps = self.minimal_pairs.swaps[ids[ids >= 0]].tocoo()
        swapped = np.flatnonzero(ids >= 0)[swaps.row] * size + swaps.col
        related = np.array(
            [row * size + id for row, word in enumerate(words) for id in self._related_words(word)],
            np.int64,
        )
        nearest = top_k_unordered(cosines, _NEAREST_WORDS)
        pairs = np.unique(np.concatenate([nearest, swapped, related]))
        row, column = np.divmod(pairs, size)

        texts = [words[r] for r in row.tolist()], [self.words[c] for c in column.tolist()]
        prior = np.clip(1 - 1.5 * (1 - cosines[row, column]) / (1 - self._baseline), 0, 0.8)
        prior *= self._cosine_weight
        spelling = cpdist(*texts, scorer=Indel.normalized_similarity)
        by_spelling = np.where(ids[row] < 0, (spelling - 0.7) * 4, 0).clip(0, 0.85)
        shorter = np.minimum(*(np.fromiter(map(len, side), int, len(row)) for side in texts))
        shares_stem = cpdist(*texts, scorer=Prefix.similarity) >= shorter - _MAX_ENDING_LETTERS
        prior = np.maximum(
            prior, by_spelling.clip(0, np.where(shares_stem, 1, _LOOKALIKE_SIMILARITY))
        )
        prior[list(map(_cosine_misleads, *texts))] = 0
        prior[np.isin(pairs, related)] = _RELATED_SIMILARITY

        alike = np.flatnonzero(prior >= _MIN_SIMILARITY).tolist()
        prior[[at for at in alike if are_opposites(texts[0][at], texts[1][at])]] = 0

        is_known = ids[row] >= 0
        known = ids[row[is_known]], column[is_known]
        synonymous, contrasting = np.zeros((2, len(row)))
        synonymous[is_known] = self.minimal_pairs.synonymous(*known)
        contrasting[is_known] = self.minimal_pairs.contrasting(*known)
        # The prior counts as two minimal pairs.
        similarity = (2 * prior + 0.95 * synonymous) / (2 + synonymous + 0.5 * contrasting)
        similarity[ids[row] == column] = 1

        kept = similarity >= _MIN_SIMILARITY
        places = row[kept].astype(np.int32), column[kept].astype(np.int32)
        values = similarity[kept].astype(np.float32)
        return sparse.csr_array((values, places), shape=(len(words), size))


def _cosine_misleads(word: str, other: str) -> bool:
    """An encoder takes all numbers for alike, and all short codes, and plus and minus."""
    return min(len(word), len(other)) < 3 or word.isdigit() or {word, other} == POLARITIES
