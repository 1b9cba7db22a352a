"""Which differences of words mark a parent in an ontology, and which a sibling.

From a label to a candidate's, some words are lost and some gained. The ontology's own edges say
how often that difference leads up, and its families how often it leads sideways. Analogy is the
same look-up: "X of Y" and "X of Z" differ as Y and Z do, so they are counted as above one another
when Y is below Z by any relation.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ontograft.encoding import TextEncoder
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex, degrees
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.hierarchy.word_sets import (
    NO_WORD,
    Difference,
    KeyCounts,
    TermWords,
    Vocabulary,
    content_words,
    genus_phrase,
    pair_keys,
    word_hashes,
    word_matrix,
)
from ontograft.ontology import Term
from ontograft.text.lexical import expand_ranges, incidence_matrix, values_at

Columns = dict[str, np.ndarray]
"""Features by name, each with a value for every pair of a candidate and a query."""

# How many steps up, by any relation, still make an analogy.
ANALOGY_STEPS = 3
# In a large family, each term is compared with so many of the next ones.
SIBLINGS_COMPARED = 5
# The most pairs of each kind that are counted; more are sampled evenly.
MAX_PAIRS = 300_000
# A rate starts from the ontology's mean, as if from so many observations.
PRIOR_COUNT = 2
DEFINITION_CHARACTERS = 600
GLOSS_START_WORDS = 8
_TINY = 1e-6


class _DifferenceCounts:
    """How often each difference occurs among some pairs of labels, whole and by side."""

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

    def __init__(self, terms: Sequence[Term], encoder: TextEncoder) -> None:
        self.encoder = encoder
        self.vocabulary = Vocabulary()
        self.words = TermWords(terms, self.vocabulary)
        spellings = self.vocabulary.spellings[: self.words.label_vocabulary_size - 1]
        self.vectors = encoder.encode(["", *spellings])


class LabelHabits:
    """What an ontology's labels and edges say about words. It is computed once.

    Attributes:
        parents, siblings: The differences from a term to its parent, and to a sibling.
        above: The differences to any term within `ANALOGY_STEPS` up, by any relation.
        keep_rate: For each word, how often a parent keeps it when its child has it.
        gain_rate: For each word, how often a child lacks it when its parent has it.
    """

    def __init__(self, index: TaxonomyIndex, known: OntologyWords) -> None:
        self.index = index
        self.known = known
        self.vocabulary, self.words = known.vocabulary, known.words
        labels = self.labels = self.words.labels * index.is_present[:, None]
        self.label_matrix = word_matrix(labels, len(self.vocabulary))
        self.frequency = self.label_matrix.sum(axis=0)
        self.label_counts = KeyCounts(word_hashes(labels).sum(axis=1))
        self.frame_counts = KeyCounts(_frames(labels))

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
        cues = _cues(index.features, labels, heads)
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

    @cached_property
    def family_words(self) -> sparse.csr_array:
        """For each node and word, how many of its children's labels have the word."""
        return _sorted(self.index.child_matrix @ self.label_matrix)

    @cached_property
    def path_words(self) -> sparse.csr_array:
        """For each node and word, how many of its ancestors' labels have the word."""
        return _sorted(self.index.ancestor_matrix @ self.label_matrix)

    @cached_property
    def subtree_words(self) -> sparse.csr_array:
        """For each node and word, how many of its descendants' labels have the word."""
        return _sorted(self.index.ancestor_matrix.T.tocsr() @ self.label_matrix)


class LabelPatterns:
    """A sheet's labels beside an ontology's. The sheet's rows are numbered after its nodes."""

    def __init__(self, habits: LabelHabits, features: TermFeatures) -> None:
        queries = features.terms
        self._habits = habits
        vocabulary = Vocabulary(habits.vocabulary)
        own = TermWords(queries, vocabulary)
        self.genus_phrases = [genus_phrase(query) for query in queries]
        self._genus = vocabulary.add_names(self.genus_phrases)
        self._cues = _cues(features, own.labels, own.heads)
        size = len(vocabulary)
        self._first_new = len(habits.labels)
        self._labels = np.vstack([habits.labels, own.labels])
        self._heads = np.concatenate([habits.words.heads, own.heads])
        self._label_counts = KeyCounts(word_hashes(own.labels).sum(axis=1))
        self._frame_counts = KeyCounts(_frames(own.labels))
        self._label_words = word_matrix(own.labels, size)
        self._genus_words = word_matrix(self._genus, size)
        frequency = _padded(habits.frequency, size) + self._label_words.sum(axis=0)
        self._idf = (np.log((len(self._labels) + 1) / (frequency + 0.5)) / 5).astype(np.float32)
        self._idf[NO_WORD] = 0

        # A word that only the ontology's synonyms have was numbered there, but not encoded.
        spellings = ["", *habits.vocabulary.spellings, *vocabulary.spellings]
        used = np.union1d(own.labels, own.heads)
        self._new_words = used[used >= len(habits.known.vectors)]
        self._new_vectors = habits.known.encoder.encode([spellings[n] for n in self._new_words])

        texts = (query.definition[:DEFINITION_CHARACTERS] for query in queries)
        found = [(row, vocabulary.find(w)) for row, t in enumerate(texts) for w in content_words(t)]
        places = np.array(found, int).reshape(-1, 2).T
        self._definition_words = incidence_matrix(places, len(queries), size)

        self._names = {"label": (np.arange(len(self._labels)), self._weighted(self._labels))}
        for kind, (nodes, names) in habits.words.other_names.items():
            rows, own_names = own.other_names[kind]
            nodes = np.concatenate([nodes, rows + self._first_new])
            self._names[kind] = nodes, self._weighted(np.vstack([names, own_names]))

    def _weighted(self, names: np.ndarray) -> sparse.csr_array:
        matrix = word_matrix(names, len(self._idf))
        matrix.data = self._idf[matrix.indices]
        return matrix

    def overlaps(self, rows: np.ndarray) -> Columns:
        """By node and query, how far the best of the node's names overlaps the query's words.

        For each kind of name these are the share of its IDF that the label has, their Jaccard
        coefficient, and the share that the definition has.
        """
        labels = self._label_words[rows].T.toarray()
        definitions = self._definition_words[rows].T.toarray()
        genus = self._genus_words[rows].T.toarray()
        own_weight, genus_weight = self._idf @ labels, self._idf @ genus
        overlaps = {}
        for kind, (nodes, names) in self._names.items():
            weight = names.sum(axis=1)[:, None] + np.float32(_TINY)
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
                    best = np.zeros((len(self._labels), len(rows)), np.float32)
                    best[named] = np.maximum.reduceat(values, starts) if len(nodes) else 0
                overlaps[f"{kind}_{measure}"] = best
        return overlaps

    def features(self, nodes: np.ndarray, rows: np.ndarray) -> Columns:
        """The features of each node as the parent of the query in the same place of `rows`."""
        own, theirs = _trimmed(self._labels[rows + self._first_new]), _trimmed(self._labels[nodes])
        difference = Difference(own, theirs)
        own_head, their_head = self._heads[rows + self._first_new], self._heads[nodes]
        return {
            **self._word_features(difference),
            **self._head_features(own, theirs, own_head, their_head),
            **self._pattern_features(difference, nodes),
            **self._grid_features(difference),
            **self._cue_features(nodes, rows),
            **self._genus_features(theirs, their_head, rows),
            **self._containment_features(difference, theirs, own_head, rows),
            **self._context_features(difference, own, nodes),
            **self._meaning_features(difference, own, theirs, own_head, their_head),
        }

    def _word_features(self, difference: Difference) -> Columns:
        """How many words differ, how rare they are, and how often edges lose and gain them."""
        habits, size = self._habits, len(self._idf)
        columns = {}
        for side in ("lost", "gained", "kept"):
            numbers = getattr(difference, side)
            count = (numbers != NO_WORD).sum(axis=1)
            columns[f"{side}_words"] = np.log1p(count)
            columns[f"no_{side}_word"] = count == 0
            columns[f"{side}_idf"] = np.log1p(self._idf[numbers].sum(axis=1))
            columns[f"{side}_max_idf"] = self._idf[numbers].max(axis=1)
        keep_rate = _padded(habits.keep_rate, size, habits.keep_rate[NO_WORD])
        gain_rate = _padded(habits.gain_rate, size, habits.gain_rate[NO_WORD])
        rates = {
            "lost": (difference.lost, 1 - keep_rate),
            "gained": (difference.gained, gain_rate),
            "kept": (difference.kept, keep_rate),
        }
        for side, (numbers, rate) in rates.items():
            values = np.where(numbers == NO_WORD, 1, rate[numbers].clip(0.01))
            columns[f"{side}_min_rate"] = values.min(axis=1)
            columns[f"{side}_log_rate"] = np.log(values).sum(axis=1) / 3
        return columns

    def _head_features(
        self, own: np.ndarray, theirs: np.ndarray, own_head: np.ndarray, their_head: np.ndarray
    ) -> Columns:
        habits = self._habits
        edges = habits.head_pairs[pair_keys(own_head, their_head)]
        return {
            "same_head": own_head == their_head,
            "same_first_word": own[:, 0] == theirs[:, 0],
            "has_my_head": (theirs == own_head[:, None]).any(axis=1),
            "has_my_first_word": (theirs == own[:, :1]).any(axis=1),
            "i_have_its_head": (own == their_head[:, None]).any(axis=1),
            "i_have_its_first_word": (own == theirs[:, :1]).any(axis=1),
            "head_edges": np.log1p(edges),
            "head_edge_rate": edges / (habits.head_counts[own_head] + 1),
        }

    def _pattern_features(self, difference: Difference, nodes: np.ndarray) -> Columns:
        """How often this very difference, or one side of it, occurs between related terms."""
        habits = self._habits
        counts = {
            "analogy_up": habits.above[difference.key],
            "analogy_down": habits.above[pair_keys(difference.gained_key, difference.lost_key)],
            "children_gain_the_same": habits.gained_by_parent[
                pair_keys(nodes, difference.gained_key)
            ],
        }
        for name, table in (("parents", habits.parents), ("siblings", habits.siblings)):
            counts[f"{name}_differ_so"] = table.whole[difference.key]
            counts[f"{name}_lose_these"] = table.lost[difference.lost_key]
            counts[f"{name}_gain_these"] = table.gained[difference.gained_key]
        columns = {name: np.log1p(values) / 2 for name, values in counts.items()}
        children = _padded(degrees(habits.index.child_matrix), len(self._labels))[nodes]
        columns["share_that_gain_the_same"] = counts["children_gain_the_same"] / (children + 1)
        repeated = habits.repeated_by_children
        columns["repeated_by_children"] = _padded(repeated, len(self._labels), repeated[0])[nodes]
        return columns

    def _cue_features(self, nodes: np.ndarray, rows: np.ndarray) -> Columns:
        """Of the terms that share a cue with the query, the share that are the node's children."""
        columns = {}
        for name, cues in self._cues.items():
            keys = cues[:, : max(cues.any(axis=0).sum(), 1)]
            terms = self._habits.cue_counts[name][keys][rows]
            children = self._habits.parents_by_cue[name][pair_keys(keys[rows], nodes[:, None])]
            share = children / (terms + 1) * (keys[rows] != 0)
            columns[f"parent_by_{name}"] = np.sqrt(share.max(axis=1))
        return columns

    def _genus_features(
        self, theirs: np.ndarray, their_head: np.ndarray, rows: np.ndarray
    ) -> Columns:
        """How the node's label differs from the genus of the query's definition."""
        genus = _trimmed(self._genus[rows])
        difference = Difference(genus, theirs)
        has_genus = genus[:, 0] != NO_WORD
        head = genus[np.arange(len(rows)), np.count_nonzero(genus, axis=1) - 1]
        is_within = has_genus & ~difference.gained.any(axis=1) & theirs.any(axis=1)
        extends = has_genus & ~difference.lost.any(axis=1)
        same_head = has_genus & (head == their_head)
        return {
            "is_genus": is_within & extends,
            "is_within_genus": is_within,
            "extends_genus": extends,
            "has_genus_head": same_head,
            "is_within_genus_with_head": is_within & same_head,
            "genus_analogy_up": has_genus & (self._habits.above[difference.key] > 0),
        }

    def _containment_features(
        self, difference: Difference, theirs: np.ndarray, own_head: np.ndarray, rows: np.ndarray
    ) -> Columns:
        """Whether the query has all the words of the node's label, and of no longer such label."""
        in_definition = values_at(
            self._definition_words, np.repeat(rows, theirs.shape[1]), theirs.ravel()
        ).reshape(theirs.shape)
        genus_head = self._genus[rows, np.count_nonzero(self._genus[rows], axis=1) - 1]
        has_head = (theirs == own_head[:, None]).any(axis=1)
        has_genus_head = (theirs == genus_head[:, None]).any(axis=1) & (genus_head != NO_WORD)
        in_label = ~difference.gained.any(axis=1) & difference.lost.any(axis=1)
        in_text = ~(difference.gained * (in_definition == 0)).any(axis=1)
        kinds = {
            "label": in_label & theirs.any(axis=1),
            "label_with_head": in_label & has_head,
            "text_with_head": in_text & (has_head | has_genus_head) & theirs.any(axis=1),
        }
        columns = {}
        for name, is_within in kinds.items():
            pairs = np.flatnonzero(is_within)
            starts = np.searchsorted(rows[pairs], rows[pairs])
            counts = np.searchsorted(rows[pairs], rows[pairs], "right") - starts
            one, other = (pairs[at] for at in expand_ranges(starts, counts))
            rivals = Difference(theirs[one], theirs[other])
            is_shorter = ~rivals.lost.any(axis=1) & rivals.gained.any(axis=1)
            longer = np.bincount(one, is_shorter, len(rows))
            columns[f"within_{name}"] = is_within
            columns[f"longest_within_{name}"] = is_within & (longer == 0)
            columns[f"shorter_within_{name}"] = np.log1p(np.bincount(other, is_shorter, len(rows)))
        return columns

    def _grid_features(self, difference: Difference) -> Columns:
        """How many labels are the shared words alone, or those and one more, as in a grid."""
        kept = word_hashes(difference.kept).sum(axis=1)
        sets = {
            "shared": kept,
            "its": kept + difference.gained_key,
            "my": kept + difference.lost_key,
        }
        columns = {}
        for name, keys in sets.items():
            columns[f"terms_extend_{name}_words"] = np.log1p(self._habits.frame_counts[keys])
            columns[f"rows_extend_{name}_words"] = np.log1p(self._frame_counts[keys])
        is_label = self._habits.label_counts[kept] + self._label_counts[kept] > 0
        columns["shared_words_are_a_label"] = is_label & (kept != 0)
        for side in ("lost", "gained"):
            keys = getattr(difference, f"{side}_key")
            is_label = self._habits.label_counts[keys] + self._label_counts[keys] > 0
            columns[f"{side}_words_are_a_label"] = is_label & (keys != 0)
        return columns

    def _context_features(
        self, difference: Difference, own: np.ndarray, nodes: np.ndarray
    ) -> Columns:
        """Whether the node's children, descendants and ancestors have the query's words."""
        habits = self._habits
        idf = self._idf[own]
        lost_idf = self._idf[difference.lost]
        columns = {}
        tables = {
            "family": habits.family_words,
            "subtree": habits.subtree_words,
            "path": habits.path_words,
        }
        counts = {name: _look_up(table, nodes[:, None], own) for name, table in tables.items()}
        for name, count in counts.items():
            columns[f"{name}_has_my_words"] = _mean(count > 0, idf)
            columns[f"{name}_has_lost_words"] = _mean(count > 0, lost_idf)
        children = _padded(degrees(habits.index.child_matrix), len(self._labels))[nodes, None]
        frequency = _padded(habits.frequency, len(self._idf))[own]
        shares = {
            "of_family": counts["family"] / (children + 1),
            "in_family": counts["family"] / (frequency + 1),
            "in_subtree": counts["subtree"] / (frequency + 1),
        }
        for name, share in shares.items():
            columns[f"max_word_share_{name}"] = share.max(axis=1)
            columns[f"mean_word_share_{name}"] = _mean(share, idf)
        in_path = _look_up(habits.path_words, nodes[:, None], difference.gained) > 0
        columns["path_has_gained_words"] = _mean(in_path, self._idf[difference.gained])

        # For each gained word, the best of the query's words as a predictor of it (IBM model 1).
        pair, place = np.nonzero(difference.gained)
        edges = _look_up(habits.replacements, own[pair], difference.gained[pair, place, None])
        as_child = _padded(habits.as_child, len(self._idf))[own[pair]]
        predicted = np.ones(difference.gained.shape, np.float32)
        predicted[pair, place] = (edges / (as_child + 1)).max(axis=1, initial=0)
        columns["min_predicted_gain"] = np.sqrt(predicted.min(axis=1))
        columns["mean_predicted_gain"] = _mean(np.sqrt(predicted), self._idf[difference.gained])
        return columns

    def _meaning_features(
        self,
        difference: Difference,
        own: np.ndarray,
        theirs: np.ndarray,
        own_head: np.ndarray,
        their_head: np.ndarray,
    ) -> Columns:
        """Soft overlap: each word's cosine to the nearest word of the other label."""
        my_words, mine = np.unique(np.column_stack([own, own_head]), return_inverse=True)
        its_words, its = np.unique(np.column_stack([theirs, their_head]), return_inverse=True)
        cosines = self._vectors(my_words) @ self._vectors(its_words).T
        cosines[my_words == NO_WORD] = 0
        cosines[:, its_words == NO_WORD] = 0
        by_place = cosines[mine.T[:, None], its.T[None]]  # My place, its place, and the pair.
        for_mine, for_its = by_place.max(axis=1).T, by_place.max(axis=0).T
        columns = {"my_head_cosine": for_mine[:, -1], "its_head_cosine": for_its[:, -1]}
        sides = {
            "my": (own, for_mine),
            "its": (theirs, for_its),
            "lost": (difference.lost, for_mine),
            "gained": (difference.gained, for_its),
        }
        for side, (numbers, nearest) in sides.items():
            columns[f"{side}_mean_cosine"] = _mean(nearest[:, :-1], self._idf[numbers])
            if side in ("lost", "gained"):
                is_word = numbers != NO_WORD
                columns[f"{side}_min_cosine"] = np.where(is_word, nearest[:, :-1], 1).min(axis=1)
                columns[f"{side}_max_cosine"] = (nearest[:, :-1] * is_word).max(axis=1)
        return columns

    def _vectors(self, numbers: np.ndarray) -> np.ndarray:
        """The vectors of some words, whose numbers rise."""
        known = self._habits.known.vectors
        new = np.searchsorted(self._new_words, numbers[numbers >= len(known)])
        return np.vstack([known[numbers[numbers < len(known)]], self._new_vectors[new]])


def _cues(features: TermFeatures, labels: np.ndarray, heads: np.ndarray) -> dict[str, np.ndarray]:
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


def _frames(labels: np.ndarray) -> np.ndarray:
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


def _padded(values: np.ndarray, length: int, fill: float = 0) -> np.ndarray:
    return np.pad(values, (0, length - len(values)), constant_values=fill)


def _trimmed(labels: np.ndarray) -> np.ndarray:
    """Rows of words without the columns that none of them reaches."""
    return labels[:, : max(labels.any(axis=0).sum(), 1)]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted mean, or 0 if it has no weight."""
    return (values * weights).sum(axis=1) / (weights.sum(axis=1) + _TINY)


def _look_up(table: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A table's values, for indices that are broadcast. Outside the table they are 0."""
    rows, columns = np.broadcast_arrays(rows, columns)
    inside = (rows > 0) & (rows < table.shape[0]) & (columns > 0) & (columns < table.shape[1])
    values = np.zeros(rows.shape, np.float32)
    values[inside] = values_at(table, rows[inside], columns[inside])
    return values
