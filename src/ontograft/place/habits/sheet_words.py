"""The words of a sheet, in the ontology's own numbering, and their overlap with every name."""

import numpy as np
from scipy import sparse

from ontograft.hierarchy.term_features import TermFeatures
from ontograft.hierarchy.word_sets import (
    NO_WORD,
    Difference,
    KeyCounts,
    TermWords,
    Vocabulary,
    content_words,
    genus_phrase,
    word_hashes,
    word_matrix,
)
from ontograft.place.habits.labels import LabelHabits, label_frames, sibling_cues
from ontograft.text.lexical import expand_ranges, incidence_matrix
from ontograft.text.reading import NEGATORS

Columns = dict[str, np.ndarray]
"""Features by name, each with a value for every pair of a candidate and a query."""

DEFINITION_CHARACTERS = 600
TINY = 1e-6


class SheetWords:
    """A sheet's words beside an ontology's. The sheet's rows are numbered after its nodes.

    Attributes:
        labels, heads: The word numbers of every node and row.
        genus_phrases, genus: By row, the genus of its definition, as text and as word numbers.
        definition_words: By row and word, 1 where the definition has the word.
        cues: The rows' `sibling_cues`.
        label_counts, frame_counts: How many rows have each set of words, and each frame.
        negators: The numbers of the words that negate.
        idf: Each word's inverse document frequency, among the labels of both.
    """

    def __init__(self, habits: LabelHabits, features: TermFeatures) -> None:
        queries = features.terms
        self.habits = habits
        vocabulary = Vocabulary(habits.vocabulary)
        own = TermWords(queries, vocabulary)
        self.genus_phrases = [genus_phrase(query) for query in queries]
        self.genus = vocabulary.add_names(self.genus_phrases)
        self.cues = sibling_cues(features, own.labels, own.heads)
        size = len(vocabulary)
        self.negators = [number for word in NEGATORS if (number := vocabulary.find(word))]
        self.first_new = len(habits.labels)
        self.labels = np.vstack([habits.labels, own.labels])
        self.heads = np.concatenate([habits.words.heads, own.heads])
        self.label_counts = KeyCounts(word_hashes(own.labels).sum(axis=1))
        self.frame_counts = KeyCounts(label_frames(own.labels))
        self._label_words = word_matrix(own.labels, size)
        self._genus_words = word_matrix(self.genus, size)
        frequency = padded(habits.frequency, size) + self._label_words.sum(axis=0)
        self.idf = (np.log((len(self.labels) + 1) / (frequency + 0.5)) / 5).astype(np.float32)
        self.idf[NO_WORD] = 0

        # A word that only the ontology's synonyms have was numbered there, but not encoded.
        spellings = ["", *habits.vocabulary.spellings, *vocabulary.spellings]
        used = np.union1d(own.labels, own.heads)
        self._new_words = used[used >= len(habits.known.vectors)]
        self._new_vectors = habits.known.encoder.encode([spellings[n] for n in self._new_words])

        texts = (query.definition[:DEFINITION_CHARACTERS] for query in queries)
        found = [(row, vocabulary.find(w)) for row, t in enumerate(texts) for w in content_words(t)]
        places = np.array(found, int).reshape(-1, 2).T
        self.definition_words = incidence_matrix(places, len(queries), size)

        self._names = {"label": (np.arange(len(self.labels)), self._weighted(self.labels))}
        other_names = {}
        for kind, (nodes, names) in habits.words.other_names.items():
            rows, own_names = own.other_names[kind]
            nodes = np.concatenate([nodes, rows + self.first_new])
            other_names[kind] = nodes, np.vstack([names, own_names])
            self._names[kind] = nodes, self._weighted(other_names[kind][1])
        self._coordinated_nodes, self._readings = other_names["conjunct"]

    def _weighted(self, names: np.ndarray) -> sparse.csr_array:
        matrix = word_matrix(names, len(self.idf))
        matrix.data = self.idf[matrix.indices]
        return matrix

    def overlaps(self, rows: np.ndarray) -> Columns:
        """By node and query, how far the best of the node's names overlaps the query's words.

        For each kind of name these are the share of its IDF that the label has, their Jaccard
        coefficient, and the share that the definition has.
        """
        labels = self._label_words[rows].T.toarray()
        definitions = self.definition_words[rows].T.toarray()
        genus = self._genus_words[rows].T.toarray()
        own_weight, genus_weight = self.idf @ labels, self.idf @ genus
        overlaps = {}
        for kind, (nodes, names) in self._names.items():
            weight = names.sum(axis=1)[:, None] + np.float32(TINY)
            shared, in_genus = names @ labels, names @ genus
            by_name = {
                "covered": shared / weight,
                "jaccard": shared / (weight + own_weight - shared),
                "in_definition": names @ definitions / weight,
                "in_text": names @ np.maximum(labels, definitions) / weight,
                "genus_jaccard": in_genus / (weight + genus_weight - in_genus),
            }
            named, starts = np.unique(nodes, return_index=True)
            for measure, values in by_name.items():
                best = values
                if kind != "label":
                    best = np.zeros((len(self.labels), len(rows)), np.float32)
                    best[named] = np.maximum.reduceat(values, starts) if len(nodes) else 0
                overlaps[f"{kind}_{measure}"] = best
        return overlaps

    def as_read(self, nodes: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The words and the head of each node's label, as read beside the query in `rows`.

        A coordinated label stands for its longest reading that has the query's head and no word
        that the query lacks: beside "Indoor Dog Kennels", "Dog Kennels & Runs" is "Dog Kennels".
        """
        labels, heads = self.labels[nodes], self.heads[nodes]
        queries = rows + self.first_new
        starts = np.searchsorted(self._coordinated_nodes, nodes)
        counts = np.searchsorted(self._coordinated_nodes, nodes, "right") - starts
        counts *= Difference(self.labels[queries], labels).gained.any(axis=1)
        pairs, places = expand_ranges(starts, counts)
        readings, own = self._readings[places], queries[pairs]
        is_within = ~Difference(self.labels[own], readings).gained.any(axis=1)
        fits = np.flatnonzero(is_within & (readings == self.heads[own, None]).any(axis=1))
        longest_first = fits[np.argsort(-np.count_nonzero(readings[fits], axis=1), kind="stable")]
        read, first = np.unique(pairs[longest_first], return_index=True)
        labels[read], heads[read] = readings[longest_first[first]], self.heads[queries[read]]
        return labels, heads

    def vectors(self, numbers: np.ndarray) -> np.ndarray:
        """The vectors of some words, whose numbers rise."""
        known = self.habits.known.vectors
        new = np.searchsorted(self._new_words, numbers[numbers >= len(known)])
        return np.vstack([known[numbers[numbers < len(known)]], self._new_vectors[new]])


def padded(values: np.ndarray, length: int, fill: float = 0) -> np.ndarray:
    """Values by word or node, continued for those that only the sheet has."""
    return np.pad(values, (0, length - len(values)), constant_values=fill)
