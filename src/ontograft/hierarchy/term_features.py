"""Features of terms' texts alone: sentence vectors, weighted bags of words, and hashed names.

A term's *gloss* is its definition past any restated label and article, and a text's *opening* is
its first noun phrase; see `ontograft.text.phrases`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.encoding import TextEncoder
from ontograft.ontology import Term
from ontograft.runtime.cache import Arrays
from ontograft.text.lexical import BUCKETS, HashedTokens, PhraseIndex, character_bags, name_hashes
from ontograft.text.phrases import ChunkedTokens, gloss
from ontograft.text.tokens import humanize, singular, words

# How many words of a gloss are encoded as its genus, and as part of the whole term.
GENUS_WORDS = 6
DEFINITION_WORDS = 24
MAX_GAPPED_WORDS = 6
# A name that more terms have picks none of them out, and comparing them all takes quadratic time.
MAX_NAMESAKES = 100
LABEL_WEIGHT = 1.0
SYNONYM_WEIGHTS = {"exact": 0.8, "narrow": 0.5, "broad": 0.5, "related": 0.5}

# In a bag, a word's weight falls by this factor with each word from the head or the start.
_LABEL_DECAY = 0.4
_GLOSS_DECAY = 0.7
_GLOSS_BIGRAM_DECAY = 0.6
_OPENING_BONUS = 0.3


class EncoderPair(NamedTuple):
    """The pretrained encoder and, after `train place`, the one fine-tuned on the hierarchy."""

    frozen: TextEncoder
    tuned: TextEncoder | None = None


def term_text(term: Term) -> str:
    """The text that is encoded for a term as a whole.

    >>> term_text(Term("", "rye_bread", "A bread made with rye."))
    'rye bread: bread made with rye.'
    """
    label = humanize(term.label)
    return _full_text(label, gloss(label, term.definition))


def _full_text(label: str, gloss: str) -> str:
    return f"{label}: {_first_words(gloss, DEFINITION_WORDS)}" if gloss else label


def _first_words(text: str, count: int) -> str:
    return " ".join(text.split(maxsplit=count)[:count])


@dataclass(frozen=True)
class HashedNames:
    """Arrays with an entry for each name: all the labels, and then the synonyms.

    Attributes:
        hashes: Of the name's stemmed words.
        exact_hashes: Of its words in the singular.
        lengths: Its number of words.
        terms: The row of the term that has it.
        weights: How surely it stands for that term.
    """

    hashes: np.ndarray
    exact_hashes: np.ndarray
    lengths: np.ndarray
    terms: np.ndarray
    weights: np.ndarray


class DistinctNames(NamedTuple):
    """Each name once, and the pairs (`name_ids[i]`, `terms[i]`) of a name and a term that has it.

    The pairs are sorted by name.
    """

    names: HashedNames
    name_ids: np.ndarray
    terms: np.ndarray


@dataclass(frozen=True)
class FieldIndex(PhraseIndex):
    """An index of the word n-grams in all labels, or in all glosses.

    Attributes:
        text: For each token, the row of its term.
        place: For each token, its offset in its text.
        exact_codes: For each token, a hash of its singular.
        pause_after: For each token, whether a phrase ends with it.
        lengths: For each text, its number of words.
        opening_lengths: For each text, the number of words in its opening.
    """

    text: np.ndarray
    place: np.ndarray
    exact_codes: np.ndarray
    pause_after: np.ndarray
    lengths: np.ndarray
    opening_lengths: np.ndarray

    @classmethod
    def from_tokens(cls, tokens: ChunkedTokens) -> "FieldIndex":
        index = PhraseIndex.of(tokens)
        return cls(
            hashes=index.hashes,
            firsts=index.firsts,
            text=tokens.text,
            place=tokens.place,
            exact_codes=tokens.in_form(singular).codes,
            pause_after=tokens.pause_after,
            lengths=tokens.lengths,
            opening_lengths=tokens.opening_lengths,
        )


@dataclass(frozen=True)
class GappedLabels(PhraseIndex):
    """An index of the labels with one inner word left out (their skip-grams).

    Attributes:
        terms: For each token, the row of its term.
        lengths: For each token, the number of words in its shortened label.
    """

    terms: np.ndarray
    lengths: np.ndarray


# The attributes of `TermFeatures` that are dataclasses of arrays.
_ARRAY_GROUPS = {
    "names": HashedNames,
    "label_index": FieldIndex,
    "gloss_index": FieldIndex,
    "gapped_labels": GappedLabels,
}
_CSR_PARTS = ("data", "indices", "indptr")


class TermFeatures:
    """The text features of some terms, each with a row per term. Most are computed on first use.

    Args:
        terms: The terms.
        encoders: What encodes their texts.
        arrays: The result of `to_arrays` for the same terms and encoders, to spare all the work.

    Attributes:
        vectors: Unit vectors by field: the "label"; the "genus", which is the start of the gloss;
            the "full" `term_text`; the label's "head" word; and, with a tuned encoder, its
            vector of the full text, as "tuned".
    """

    def __init__(
        self, terms: Sequence[Term], encoders: EncoderPair, arrays: Arrays | None = None
    ) -> None:
        self.terms = terms
        self.has_tuned_vectors = encoders.tuned is not None
        if arrays:
            self._restore(arrays)
        else:
            self.vectors = self._encode(encoders)

    def __len__(self) -> int:
        return len(self.terms)

    def _encode(self, encoders: EncoderPair) -> dict[str, np.ndarray]:
        pairs = list(zip(self._labels, self._glosses, strict=True))
        texts = {
            "label": self._labels,
            "genus": [_first_words(gloss, GENUS_WORDS) or label for label, gloss in pairs],
            "full": [_full_text(label, gloss) for label, gloss in pairs],
            "head": [opening[-1] if opening else "" for opening in self.label_tokens.openings],
        }
        stacked = encoders.frozen.encode([text for field in texts.values() for text in field])
        vectors = dict(zip(texts, np.split(stacked, len(texts)), strict=True))
        if encoders.tuned:
            vectors["tuned"] = encoders.tuned.encode(texts["full"])
        return vectors

    def to_arrays(self) -> Arrays:
        """All that a `QueryComparison` reads, in arrays named "group.field"."""
        groups = {name: vars(getattr(self, name)) for name in _ARRAY_GROUPS}
        groups["vectors"] = self.vectors
        for part in _CSR_PARTS:
            groups[part] = {field: getattr(bags, part) for field, bags in self.bags.items()}
        return {
            f"{group}.{field}": array
            for group, arrays in groups.items()
            for field, array in arrays.items()
        }

    def _restore(self, arrays: Arrays) -> None:
        """Set the cached properties from the result of `to_arrays`."""
        groups: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for name, array in arrays.items():
            group, _, field = name.partition(".")
            groups[group][field] = array
        for name, array_class in _ARRAY_GROUPS.items():
            setattr(self, name, array_class(**groups[name]))
        self.vectors = groups["vectors"]
        shape = (len(self), BUCKETS)
        self.bags = {
            field: sparse.csr_array(tuple(groups[part][field] for part in _CSR_PARTS), shape)
            for field in groups["data"]
        }

    @cached_property
    def _labels(self) -> list[str]:
        return [humanize(term.label) for term in self.terms]

    @cached_property
    def _glosses(self) -> list[str]:
        pairs = zip(self._labels, self.terms, strict=True)
        return [gloss(label, term.definition) for label, term in pairs]

    @cached_property
    def label_tokens(self) -> ChunkedTokens:
        return ChunkedTokens(self._labels)

    @cached_property
    def gloss_tokens(self) -> ChunkedTokens:
        return ChunkedTokens(self._glosses)

    @cached_property
    def names(self) -> HashedNames:
        texts = list(self._labels)
        rows = list(range(len(self)))
        weights = [LABEL_WEIGHT] * len(self)
        for row, term in enumerate(self.terms):
            for synonym in term.synonyms:
                texts.append(humanize(synonym.text))
                rows.append(row)
                weights.append(SYNONYM_WEIGHTS[synonym.scope])
        tokens = HashedTokens([words(text) for text in texts])
        return HashedNames(
            hashes=name_hashes(tokens),
            exact_hashes=name_hashes(tokens.in_form(singular)),
            lengths=tokens.lengths,
            terms=np.array(rows, np.int64),
            weights=np.array(weights, np.float32),
        )

    @cached_property
    def distinct_names(self) -> DistinctNames:
        names = self.names
        keys = [names.hashes, names.exact_hashes, names.weights]
        order = np.lexsort(keys)
        is_first = np.ones(len(order), bool)
        is_first[1:] = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
        firsts = order[is_first]
        distinct = HashedNames(**{field: array[firsts] for field, array in vars(names).items()})
        return DistinctNames(distinct, name_ids=np.cumsum(is_first) - 1, terms=names.terms[order])

    @cached_property
    def bags(self) -> dict[str, sparse.csr_array]:
        """Hashed bags for TF-IDF, by field.

        "words" has the label and the gloss, "label" the label alone, and "letters" its character
        n-grams. The others have words and bigrams, weighted by how near they are to the label's
        "head", to the label's "start", or to the gloss's "opening".
        """
        labels = self.label_tokens
        glosses = self.gloss_tokens
        label_words = labels.bags()
        distance_to_head = np.abs(labels.opening_lengths[labels.text] - 1 - labels.place)
        near_head = _LABEL_DECAY**distance_to_head
        near_start = _LABEL_DECAY**labels.place
        in_opening = glosses.place < glosses.opening_lengths[glosses.text]
        opening_words = glosses.bags(_GLOSS_DECAY**glosses.place + _OPENING_BONUS * in_opening)
        opening_bigrams = glosses.bags(_GLOSS_BIGRAM_DECAY**glosses.place, n=2)
        return {
            "words": 2 * label_words + glosses.bags(),
            "label": label_words,
            "letters": character_bags([" ".join(label) for label in labels.words]),
            "head": labels.bags(near_head) + labels.bags(near_head, n=2),
            "start": labels.bags(near_start) + labels.bags(near_start, n=2),
            "opening": opening_words + opening_bigrams,
        }

    @cached_property
    def label_index(self) -> FieldIndex:
        return FieldIndex.from_tokens(self.label_tokens)

    @cached_property
    def gloss_index(self) -> FieldIndex:
        return FieldIndex.from_tokens(self.gloss_tokens)

    @cached_property
    def gapped_labels(self) -> GappedLabels:
        rows = []
        shortened = []
        for row, label in enumerate(self.label_tokens.words):
            if len(label) <= MAX_GAPPED_WORDS:
                for gap in range(1, len(label) - 1):
                    rows.append(row)
                    shortened.append([*label[:gap], *label[gap + 1 :]])
        tokens = HashedTokens(shortened, singular)
        index = PhraseIndex.of(tokens)
        return GappedLabels(
            hashes=index.hashes,
            firsts=index.firsts,
            terms=np.array(rows, np.int64)[tokens.text],
            lengths=tokens.lengths[tokens.text],
        )

    @cached_property
    def length_features(self) -> np.ndarray:
        """The log lengths of each term's label, label opening, gloss and gloss opening."""
        lengths = [
            self.label_index.lengths,
            self.label_index.opening_lengths,
            self.gloss_index.lengths,
            self.gloss_index.opening_lengths,
        ]
        return np.log1p(np.column_stack(lengths), dtype=np.float32)
