"""An ontology's habits of naming: which differences of words mark a parent, and which a sibling.

From a label to another, some words are lost and some gained. The ontology's own edges say how
often that difference leads up, and its families how often it leads sideways. Analogy is the same
look-up: "X of Y" and "X of Z" differ as Y and Z do, so they are counted as above one another when
Y is below Z by any relation.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ontograft.encoding import TextEncoder
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.hierarchy.word_sets import (
    NO_WORD,
    Difference,
    KeyCounts,
    TermWords,
    Vocabulary,
    pair_keys,
    word_hashes,
    word_matrix,
)
from ontograft.ontology import Term
from ontograft.runtime.index import stored_attributes, stored_property
from ontograft.text.lexical import incidence_matrix

# How many steps up, by any relation, still make an analogy.
ANALOGY_STEPS = 3
# In a large family, each term is compared with so many of the next ones.
SIBLINGS_COMPARED = 5
# The most pairs of each kind that are counted; more are sampled evenly.
MAX_PAIRS = 300_000
# A rate starts from the ontology's mean, as if from so many observations.
PRIOR_COUNT = 2
GLOSS_START_WORDS = 8


class _DifferenceCounts:
    """How often each difference occurs among some pairs of labels, whole and by side."""

    whole: KeyCounts
    lost: KeyCounts
    gained: KeyCounts

    def __init__(self, difference: Difference) -> None:
        self.whole = KeyCounts(difference.key)
        self.lost = KeyCounts(difference.lost_key)
        self.gained = KeyCounts(difference.gained_key)


class OntologyWords:
    """The words of an ontology's names, which stay the same whichever terms are held out.

    Attributes:
        words: The terms' word sets, by node.
        vectors: The vector of each word of a label, by number.
    """

    vocabulary: Vocabulary
    words: TermWords

    def __init__(self, terms: Sequence[Term], encoder: TextEncoder, index_key: str = "") -> None:
        self.encoder = encoder
        stored_attributes(self, index_key, lambda: self._number_words(terms))

    def _number_words(self, terms: Sequence[Term]) -> None:
        self.vocabulary = Vocabulary()
        self.words = TermWords(terms, self.vocabulary)
        spellings = self.vocabulary.spellings[: self.words.label_vocabulary_size - 1]
        self.vectors = self.encoder.encode(["", *spellings])


class LabelHabits:
    """What an ontology's labels and edges say about words. It is computed once.

    Attributes:
        parents, siblings: The differences from a term to its parent, and to a sibling.
        above: The differences to any term within `ANALOGY_STEPS` up, by any relation.
        keep_rate: For each word, how often a parent keeps it when its child has it.
        gain_rate: For each word, how often a child lacks it when its parent has it.
    """

    parents: _DifferenceCounts
    siblings: _DifferenceCounts
    above: KeyCounts
    label_counts: KeyCounts
    frame_counts: KeyCounts
    gained_by_parent: KeyCounts
    head_pairs: KeyCounts
    head_counts: KeyCounts
    cue_counts: dict[str, KeyCounts]
    parents_by_cue: dict[str, KeyCounts]

    def __init__(self, index: TaxonomyIndex, known: OntologyWords) -> None:
        self.index, self.index_key = index, index.index_key
        self.known = known
        self.vocabulary, self.words = known.vocabulary, known.words
        stored_attributes(self, self.index_key, self._count_habits)

    def _count_habits(self) -> None:
        index = self.index
        labels = self.labels = self.words.labels * index.is_present[:, None]
        self.label_matrix = word_matrix(labels, len(self.vocabulary))
        self.frequency = self.label_matrix.sum(axis=0)
        self.label_counts = KeyCounts(word_hashes(labels).sum(axis=1))
        self.frame_counts = KeyCounts(label_frames(labels))

        child, parent = _sampled_pairs(index.parent_matrix)
        edges = Difference(labels[child], labels[parent])
        self.parents = _DifferenceCounts(edges)
        self.siblings = _DifferenceCounts(Difference(*labels[self._sibling_pairs()]))
        self.above = KeyCounts(Difference(*labels[_sampled_pairs(self._related())]).key)
        self.gained_by_parent = KeyCounts(pair_keys(parent, edges.gained_key))
        self.as_child = self._count(labels[child])
        self.keep_rate = _rates(self._count(edges.kept), self.as_child)
        self.gain_rate = _rates(self._count(edges.gained), self._count(labels[parent]))
        size = len(self.vocabulary)
        self.replacements = (
            word_matrix(labels[child], size).T @ word_matrix(edges.gained, size)
        ).tocsr()
        self.replacements.sort_indices()
        heads = self.words.heads
        self.head_pairs = KeyCounts(pair_keys(heads[child], heads[parent]))
        self.head_counts = KeyCounts(heads[child])
        cues = sibling_cues(index.features, labels, heads)
        self.cue_counts = {name: KeyCounts(keys[index.is_present]) for name, keys in cues.items()}
        self.parents_by_cue = {
            name: KeyCounts(pair_keys(keys[child], parent[:, None])) for name, keys in cues.items()
        }
        shared = (edges.kept > 0).sum(axis=1) / np.maximum((labels[parent] > 0).sum(axis=1), 1)
        children = np.bincount(parent, minlength=len(labels))
        mean_shared = shared.mean() if len(shared) else 0.5
        self.repeated_by_children = (np.bincount(parent, shared, len(labels)) + mean_shared) / (
            children + 1
        )

    def _count(self, numbers: np.ndarray) -> np.ndarray:
        return np.bincount(numbers[numbers != NO_WORD], minlength=len(self.vocabulary))

    def _sibling_pairs(self) -> np.ndarray:
        parent, child = self.index.child_matrix.nonzero()
        pairs = []
        for step in range(1, SIBLINGS_COMPARED + 1):
            same_family = (parent[:-step] == parent[step:]) & (parent[step:] != NO_TERM)
            pairs.append(np.stack([child[:-step], child[step:]])[:, same_family])
        one_way = np.hstack(pairs)
        one_way = one_way[:, :: 2 * one_way.shape[1] // MAX_PAIRS + 1]
        return np.hstack([one_way, one_way[::-1]])

    def _related(self) -> sparse.csr_array:
        """A row for each node, with the terms a few steps up by is-a or any other relation."""
        terms = self.index.features.terms
        node_of = {term.id: node for node, term in enumerate(terms)}
        links = [
            (node, node_of[link.filler])
            for node, term in enumerate(terms)
            for link in term.restrictions
            if link.filler in node_of
        ]
        others = incidence_matrix(np.array(links, int).reshape(-1, 2).T, len(terms), len(terms))
        up = self.index.parent_matrix
        reached = up + others
        for _ in range(ANALOGY_STEPS - 1):
            reached = up + others + reached @ up
        return reached

    @stored_property
    def family_words(self) -> sparse.csr_array:
        """For each node and word, how many of its children's labels have the word."""
        return _sorted(self.index.child_matrix @ self.label_matrix)

    @stored_property
    def path_words(self) -> sparse.csr_array:
        """For each node and word, how many of its ancestors' labels have the word."""
        return _sorted(self.index.ancestor_matrix @ self.label_matrix)

    @stored_property
    def subtree_words(self) -> sparse.csr_array:
        """For each node and word, how many of its descendants' labels have the word."""
        return _sorted(self.index.ancestor_matrix.T.tocsr() @ self.label_matrix)


def sibling_cues(
    features: TermFeatures, labels: np.ndarray, heads: np.ndarray
) -> dict[str, np.ndarray]:
    """Hashes of what a term may share with its siblings, a row for each term; 0 stands for none."""
    hashes = word_hashes(labels)
    lengths = np.count_nonzero(labels, axis=1)[:, None]
    from_end = lengths - np.arange(labels.shape[1])
    glosses = features.gloss_index
    from_head = glosses.opening_lengths[glosses.text] - glosses.place

    def of_gloss(is_counted: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(labels), np.uint64)
        np.add.at(sums, glosses.text[is_counted], glosses.exact_codes[is_counted])
        return sums[:, None]

    return {
        "head": word_hashes(heads)[:, None],
        "first_word": hashes[:, :1],
        "first_words": hashes[:, :2].sum(axis=1, keepdims=True),
        "last_words": (hashes * (from_end <= 2)).sum(axis=1, keepdims=True),
        "frame": (hashes.sum(axis=1, keepdims=True) - hashes) * (labels != NO_WORD),
        "opening": of_gloss(from_head > 0),
        "opening_head": of_gloss(from_head == 1),
        "gloss_start": of_gloss(glosses.place < GLOSS_START_WORDS),
    }


def label_frames(labels: np.ndarray) -> np.ndarray:
    """The hash of each label without each of its words in turn, if any word is left."""
    hashes = word_hashes(labels)
    frames = (hashes.sum(axis=1, keepdims=True) - hashes)[labels != NO_WORD]
    return frames[frames != 0]


def _sampled_pairs(links: sparse.csr_array) -> np.ndarray:
    """The two ends of the links that lead to a term, as two rows."""
    pairs = np.stack(links.nonzero())
    pairs = pairs[:, pairs[1] != NO_TERM]
    return pairs[:, :: pairs.shape[1] // MAX_PAIRS + 1]


def _rates(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    mean = (hits.sum() + 1) / (trials.sum() + 2)
    return (hits + PRIOR_COUNT * mean) / (trials + PRIOR_COUNT)


def _sorted(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sum_duplicates()
    return matrix
