"""Features of a candidate parent from the words that its label and the query's differ in.

Each difference is looked up in the ontology's `LabelHabits`, and among the sheet's other rows.
"""

import numpy as np
from scipy import sparse

from ontograft.hierarchy.taxonomy_index import degrees
from ontograft.hierarchy.word_sets import (
    NO_WORD,
    Difference,
    pair_keys,
    word_hashes,
)
from ontograft.place.habits.sheet_words import TINY, Columns, SheetWords, padded
from ontograft.text.lexical import expand_ranges, values_at


class LabelFeatures:
    """Compares the labels of a sheet's rows with those of their candidate parents."""

    def __init__(self, words: SheetWords) -> None:
        self._words = words
        self._habits = words.habits

    def features(self, nodes: np.ndarray, rows: np.ndarray) -> Columns:
        """The features of each node as the parent of the query in the same place of `rows`."""
        queries = rows + self._words.first_new
        own, own_head = _trimmed(self._words.labels[queries]), self._words.heads[queries]
        theirs, their_head = self._words.as_read(nodes, rows)
        theirs = _trimmed(theirs)
        difference = Difference(own, theirs)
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
        habits, size = self._habits, len(self._words.idf)
        columns = {}
        for side in ("lost", "gained", "kept"):
            numbers = getattr(difference, side)
            count = (numbers != NO_WORD).sum(axis=1)
            columns[f"{side}_words"] = np.log1p(count)
            columns[f"no_{side}_word"] = count == 0
            columns[f"{side}_idf"] = np.log1p(self._words.idf[numbers].sum(axis=1))
            columns[f"{side}_max_idf"] = self._words.idf[numbers].max(axis=1)
        differing = np.hstack([difference.lost, difference.gained])
        columns["differs_by_negator"] = np.isin(differing, self._words.negators).any(axis=1)
        keep_rate = padded(habits.keep_rate, size, habits.keep_rate[NO_WORD])
        gain_rate = padded(habits.gain_rate, size, habits.gain_rate[NO_WORD])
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
        children = padded(degrees(habits.index.child_matrix), len(self._words.labels))[nodes]
        columns["share_that_gain_the_same"] = counts["children_gain_the_same"] / (children + 1)
        repeated = habits.repeated_by_children
        columns["repeated_by_children"] = padded(repeated, len(self._words.labels), repeated[0])[
            nodes
        ]
        return columns

    def _cue_features(self, nodes: np.ndarray, rows: np.ndarray) -> Columns:
        """Of the terms that share a cue with the query, the share that are the node's children."""
        columns = {}
        for name, cues in self._words.cues.items():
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
        genus = _trimmed(self._words.genus[rows])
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
            self._words.definition_words, np.repeat(rows, theirs.shape[1]), theirs.ravel()
        ).reshape(theirs.shape)
        genus_head = self._words.genus[rows, np.count_nonzero(self._words.genus[rows], axis=1) - 1]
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
            columns[f"rows_extend_{name}_words"] = np.log1p(self._words.frame_counts[keys])
        is_label = self._habits.label_counts[kept] + self._words.label_counts[kept] > 0
        columns["shared_words_are_a_label"] = is_label & (kept != 0)
        for side in ("lost", "gained"):
            keys = getattr(difference, f"{side}_key")
            is_label = self._habits.label_counts[keys] + self._words.label_counts[keys] > 0
            columns[f"{side}_words_are_a_label"] = is_label & (keys != 0)
        return columns

    def _context_features(
        self, difference: Difference, own: np.ndarray, nodes: np.ndarray
    ) -> Columns:
        """Whether the node's children, descendants and ancestors have the query's words."""
        habits = self._habits
        idf = self._words.idf[own]
        lost_idf = self._words.idf[difference.lost]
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
        children = padded(degrees(habits.index.child_matrix), len(self._words.labels))[nodes, None]
        frequency = padded(habits.frequency, len(self._words.idf))[own]
        shares = {
            "of_family": counts["family"] / (children + 1),
            "in_family": counts["family"] / (frequency + 1),
            "in_subtree": counts["subtree"] / (frequency + 1),
        }
        for name, share in shares.items():
            columns[f"max_word_share_{name}"] = share.max(axis=1)
            columns[f"mean_word_share_{name}"] = _mean(share, idf)
        in_path = _look_up(habits.path_words, nodes[:, None], difference.gained) > 0
        columns["path_has_gained_words"] = _mean(in_path, self._words.idf[difference.gained])

        # For each gained word, the best of the query's words as a predictor of it (IBM model 1).
        pair, place = np.nonzero(difference.gained)
        edges = _look_up(habits.replacements, own[pair], difference.gained[pair, place, None])
        as_child = padded(habits.as_child, len(self._words.idf))[own[pair]]
        predicted = np.ones(difference.gained.shape, np.float32)
        predicted[pair, place] = (edges / (as_child + 1)).max(axis=1, initial=0)
        columns["min_predicted_gain"] = np.sqrt(predicted.min(axis=1))
        columns["mean_predicted_gain"] = _mean(
            np.sqrt(predicted), self._words.idf[difference.gained]
        )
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
        cosines = self._words.vectors(my_words) @ self._words.vectors(its_words).T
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
            columns[f"{side}_mean_cosine"] = _mean(nearest[:, :-1], self._words.idf[numbers])
            if side in ("lost", "gained"):
                is_word = numbers != NO_WORD
                columns[f"{side}_min_cosine"] = np.where(is_word, nearest[:, :-1], 1).min(axis=1)
                columns[f"{side}_max_cosine"] = (nearest[:, :-1] * is_word).max(axis=1)
        return columns


def _trimmed(labels: np.ndarray) -> np.ndarray:
    """Rows of words without the columns that none of them reaches."""
    return labels[:, : max(labels.any(axis=0).sum(), 1)]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted mean, or 0 if it has no weight."""
    return (values * weights).sum(axis=1) / (weights.sum(axis=1) + TINY)


def _look_up(table: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A table's values, for indices that are broadcast. Outside the table they are 0."""
    rows, columns = np.broadcast_arrays(rows, columns)
    inside = (rows > 0) & (rows < table.shape[0]) & (columns > 0) & (columns < table.shape[1])
    values = np.zeros(rows.shape, np.float32)
    values[inside] = values_at(table, rows[inside], columns[inside])
    return values
