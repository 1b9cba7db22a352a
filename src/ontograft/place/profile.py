"""Everything that placement reads from the text of some terms, with no regard to the graph."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.ontology import Term
from ontograft.place.phrases import Phrases, gloss
from ontograft.search.lexical import PhraseIndex, Tokens, character_bags, name_hashes
from ontograft.text import readable, singular, words
from ontograft.training.examples import Encodes

GENUS_WORDS = 6
DEFINITION_WORDS = 24
MAX_GAPPED_WORDS = 6
NAME_WEIGHTS = {"exact": 0.8, "narrow": 0.5, "broad": 0.5, "related": 0.5}


class Models(NamedTuple):
    """The encoder as it came and, after `train place`, the one that learnt the hierarchy."""

    frozen: Encodes
    tuned: Encodes | None = None


def describe(term: Term) -> str:
    """The text that stands for a term as a whole."""
    label = readable(term.label)
    return _joined(label, gloss(label, term.definition))


def _joined(label: str, gloss: str) -> str:
    return f"{label}: {' '.join(gloss.split()[:DEFINITION_WORDS])}" if gloss else label


class Profile:
    """Vectors, bags of words and names, each with a row per term."""

    def __init__(self, terms: Sequence[Term], models: Models) -> None:
        self.terms, self.tuned = terms, models.tuned is not None
        labels = [readable(term.label) for term in terms]
        glosses = [gloss(label, term.definition) for label, term in zip(labels, terms, strict=True)]
        self.labels, self.glosses = Phrases(labels), Phrases(glosses)
        texts = {
            "label": labels,
            "genus": [
                " ".join(text.split(None, GENUS_WORDS)[:GENUS_WORDS]) or label
                for label, text in zip(labels, glosses, strict=True)
            ],
            "full": list(map(_joined, labels, glosses)),
            "head": [opening[-1] if opening else "" for opening in self.labels.openings],
        }
        vectors = models.frozen.encode([text for field in texts.values() for text in field])
        self.vectors = dict(zip(texts, np.split(vectors, len(texts)), strict=True))
        if models.tuned:
            self.vectors["tuned"] = models.tuned.encode(texts["full"])

        names = [(row, label, 1.0) for row, label in enumerate(labels)] + [
            (row, readable(synonym.text), NAME_WEIGHTS[synonym.scope])
            for row, term in enumerate(terms)
            for synonym in term.synonyms
        ]
        tokens = Tokens([words(name) for _, name, _ in names])
        self.name_hashes, self.name_lengths = name_hashes(tokens), tokens.lengths
        self.exact_hashes = name_hashes(tokens.in_form(singular))
        self.name_owners = np.array([row for row, _, _ in names], np.int64)
        self.name_weights = np.array([weight for _, _, weight in names], np.float32)

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def bags(self) -> dict[str, sparse.csr_array]:
        labels, glosses = self.labels, self.glosses
        label = labels.bags()
        to_head = np.abs(labels.opening_lengths[labels.text] - 1 - labels.place)
        in_opening = glosses.place < glosses.opening_lengths[glosses.text]
        return {
            "words": 2 * label + glosses.bags(),
            "label": label,
            "letters": character_bags([" ".join(text) for text in labels.words]),
            "head": labels.bags(0.4**to_head) + labels.bags(0.4**to_head, 2),
            "start": labels.bags(0.4**labels.place) + labels.bags(0.4**labels.place, 2),
            "opening": glosses.bags(0.7**glosses.place + 0.3 * in_opening)
            + glosses.bags(0.6**glosses.place, 2),
        }

    @cached_property
    def phrase_indexes(self) -> list[tuple[Phrases, PhraseIndex]]:
        return [(texts, PhraseIndex(texts)) for texts in (self.glosses, self.labels)]

    @cached_property
    def gapped(self) -> tuple[np.ndarray, Tokens, PhraseIndex]:
        """The labels again with one inner word left out: each one's row, words and index."""
        variants = [
            (row, [*label[:gap], *label[gap + 1 :]])
            for row, label in enumerate(self.labels.words)
            for gap in range(1, len(label) - 1)
            if len(label) <= MAX_GAPPED_WORDS
        ]
        tokens = Tokens([text for _, text in variants], singular)
        return np.array([row for row, _ in variants], np.int64), tokens, PhraseIndex(tokens)

    @cached_property
    def traits(self) -> np.ndarray:
        """The lengths of each term's label and definition, and of their first phrases."""
        counts = [self.labels.lengths, self.labels.opening_lengths]
        counts += [self.glosses.lengths, self.glosses.opening_lengths]
        return np.log1p(np.column_stack(counts), dtype=np.float32)
