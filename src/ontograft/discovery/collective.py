"""Features from what the previous round predicted for all the other terms.

This is iterative collective classification. Each feature is an array by child and by parent on that
child's shortlist, as in `features`.
"""

import numpy as np
from scipy import sparse

from ontograft.discovery.features import Features, rarest_word, row_cosines
from ontograft.discovery.term_list import (
    NO_WORD,
    SHORTLIST,
    LabelWords,
    TermListFeatures,
    group_members,
    square_matrix,
    unit_vectors,
)
from ontograft.hierarchy.arrays import rank_in_group
from ontograft.ranking.topk import top_k

# So many of a term's best parents count as its prediction, and so many stay on its shortlist.
_PREDICTED_PARENTS = 4
_KEPT_PARENTS = 21


class CollectiveFeatures:
    """One round's predictions for every term, as a soft graph that the next round can read.

    Args:
        terms: The list.
        shortlists: Each term's candidate parents. The first column stands for having none.
        probabilities: The round's probability for each of those.
    """

    def __init__(
        self, terms: TermListFeatures, shortlists: np.ndarray, probabilities: np.ndarray
    ) -> None:
        self._terms = terms
        self._root_probability = probabilities[:, 0]
        best = top_k(probabilities[:, 1:], _KEPT_PARENTS) + 1
        self._kept = np.take_along_axis(shortlists, best, axis=1)
        self._predicted = self._kept[:, :_PREDICTED_PARENTS]
        self._confidence = np.take_along_axis(probabilities, best[:, :_PREDICTED_PARENTS], axis=1)

        # These matrices go from a term, in the row, to what is likely above it.
        self._parents = square_matrix(self._predicted, self._confidence)
        self._grandparents = self._parents @ self._parents
        neighbours = square_matrix(terms.neighbours, terms.neighbour_weights)
        self._neighbours_parents = neighbours @ self._parents
        self._neighbours_grandparents = neighbours @ self._grandparents
        # And these from a word to the parents of the terms that have it there.
        self._parents_by_head = group_members(terms.labels.head) @ self._parents
        self._parents_by_first = group_members(terms.labels.first) @ self._parents

        self._child_count = self._parents.sum(axis=0)
        self._descendant_count = self._child_count + self._grandparents.sum(axis=0)
        self._child_vector_sums = self._parents.T @ terms.vectors["full"]

        # And this from a word of a child to the word that its likely parent has instead.
        old, new = _swapped_words(terms.labels, np.arange(terms.size)[:, None], self._predicted)
        shape = (len(terms.labels.vocabulary) + 1,) * 2
        self._swaps = sparse.csr_array(
            (self._confidence.ravel(), (old.ravel(), new.ravel())), shape
        )
        self._times_lost, self._times_gained = self._swaps.sum(axis=1), self._swaps.sum(axis=0)

    def shortlists(self) -> np.ndarray:
        """The next round's candidates: the best parents so far, and those of similar terms."""
        size, head = self._terms.size, self._terms.labels.head
        popular = np.tile(top_k(self._descendant_count[None], _PREDICTED_PARENTS), (size, 1))
        by_head = self._parents_by_head
        shares_by_head = sparse.diags_array(1 / (by_head.sum(axis=1) + 1)) @ by_head
        family_parents, family_shares = _top_entries(shares_by_head, _PREDICTED_PARENTS)
        votes = (
            self._neighbours_parents
            + 0.5 * self._neighbours_grandparents
            + 0.5 * self._grandparents
        )
        votes += square_matrix(family_parents[head], family_shares[head])
        votes += square_matrix(popular, np.full(popular.shape, 0.02))
        is_kept = square_matrix(self._kept, np.ones(self._kept.shape)).sign()
        votes -= votes * is_kept
        added, added_votes = _top_entries(votes, SHORTLIST - _KEPT_PARENTS)
        itself = np.arange(size)[:, None]
        return np.hstack([self._kept, np.where(added_votes > 0, added, itself)])

    def features(self, rows: np.ndarray, parents: np.ndarray) -> Features:
        """The features for each of `rows` and the `parents` on its shortlist."""
        labels = self._terms.labels
        child = np.broadcast_to(rows[:, None], parents.shape)
        edge = _entries(self._parents, child, parents)
        # The term's own vote is taken out, so that an edge is not its own evidence.
        vectors = self._terms.vectors["full"][rows]
        own_vote = edge[..., None] * vectors[:, None]
        sibling_centroids = unit_vectors(self._child_vector_sums[parents] - own_vote)
        siblings = np.maximum(self._child_count[parents] - edge, 0)
        is_same = self._predicted[child][..., :, None] == self._predicted[parents][..., None, :]
        joint = self._confidence[child][..., :, None] * self._confidence[parents][..., None, :]

        def root_at(matrix: sparse.csr_array, below: np.ndarray, above: np.ndarray) -> np.ndarray:
            return np.sqrt(_entries(matrix, below, above))

        def siblings_by_word(name: str, word: np.ndarray, votes: sparse.csr_array) -> Features:
            count = np.maximum(_entries(votes, word[child], parents) - edge, 0)
            share = count / np.bincount(word)[word[child]]
            return {f"siblings_with_{name}": np.log1p(count), f"share_with_{name}": share}

        modifier, parents_modifier = labels.modifier[child], labels.modifier[parents]
        have_modifiers = (modifier != child) & (parents_modifier != parents)
        core = labels.core[child]
        descendants = self._descendant_count
        return {
            "edge": np.sqrt(edge),
            "reverse_edge": root_at(self._parents, parents, child),
            "reverse_grandparent": root_at(self._grandparents, parents, child),
            "reverse_neighbours_parent": root_at(self._neighbours_parents, parents, child),
            "grandparent": root_at(self._grandparents, child, parents),
            "neighbours_parent": root_at(self._neighbours_parents, child, parents),
            "neighbours_grandparent": root_at(self._neighbours_grandparents, child, parents),
            "same_parent": np.sqrt((is_same * joint).sum(axis=(-1, -2))),
            "siblings": np.log(siblings + 0.1),
            "parents_descendants": np.log1p(descendants[parents]),
            "children": np.log(self._child_count[child] + 0.1),
            "descendants": np.log1p(descendants[child]),
            "parent_is_root": self._root_probability[parents],
            "parents_confidence": self._confidence[parents, 0],
            "confidence": self._confidence[child, 0],
            "sibling_cosine": row_cosines(vectors, sibling_centroids) * siblings / (siblings + 0.3),
            **siblings_by_word("head", labels.head, self._parents_by_head),
            **siblings_by_word("first_word", labels.first, self._parents_by_first),
            # If a petal is a phyllome, a petal base is likely to be a phyllome base.
            "modifier_edge": root_at(self._parents, modifier, parents_modifier) * have_modifiers,
            "below_parents_modifier": np.log1p(descendants[parents_modifier]) * have_modifiers,
            "below_modifier": np.log1p(descendants[modifier]) * have_modifiers,
            "core_edge": root_at(self._parents, core, parents) * (core != child),
            "modifier_grandparent": (
                root_at(self._grandparents, modifier, parents_modifier) * have_modifiers
            ),
            "reverse_modifier_edge": (
                root_at(self._parents, parents_modifier, modifier) * have_modifiers
            ),
            "root_probability": self._root_probability[child],
            "share_of_roots": np.full(child.shape, self._root_probability.mean()),
            **self._analogy_features(child, parents, edge),
        }

    def _analogy_features(
        self, child: np.ndarray, parents: np.ndarray, edge: np.ndarray
    ) -> Features:
        """How far the other predicted edges swap the same words as this one would."""
        labels = self._terms.labels
        old, new = _swapped_words(labels, child, parents)
        frequency = np.append(labels.frequency, self._terms.size)
        swaps = np.maximum(_entries(self._swaps, old, new) - edge, 0)
        lost = np.maximum(self._times_lost[old] - edge, 0)
        # The parent's own children gain its word whatever that word is like.
        gained = np.maximum(self._times_gained[new] - self._child_count[parents], 0)
        return {
            "same_swap": np.log1p(swaps),
            "same_swap_share": swaps / frequency[old],
            "reverse_swap": np.log1p(_entries(self._swaps, new, old)),
            "old_word_lost_share": lost / frequency[old],
            "new_word_gained": np.log1p(gained) * (new < len(labels.vocabulary)),
            "new_word_gained_share": np.log1p(gained / frequency[new]),
        }


def _entries(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)


def _top_entries(matrix: sparse.csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's `k` highest entries; zeros where it has fewer."""
    entries = matrix.tocoo()
    order = np.lexsort((entries.col, -entries.data, entries.row))
    rank = rank_in_group(entries.row[order])
    kept = order[rank < k]
    cells = entries.row[kept], rank[rank < k]
    columns = np.zeros((matrix.shape[0], k), int)
    values = np.zeros((matrix.shape[0], k))
    columns[cells] = entries.col[kept]
    values[cells] = entries.data[kept]
    return columns, values


def _swapped_words(
    labels: LabelWords, child: np.ndarray, parent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rarest word that only the child has, and only the parent; past the last id if none."""

    def only_in(words: np.ndarray, others: np.ndarray) -> np.ndarray:
        is_own = (words != NO_WORD) & (words[..., :, None] != others[..., None, :]).all(axis=-1)
        return np.where(
            is_own.any(axis=-1), rarest_word(labels, words, is_own), len(labels.vocabulary)
        )

    child_words, parent_words = labels.words[child], labels.words[parent]
    return only_in(child_words, parent_words), only_in(parent_words, child_words)
