"""Retrieval of candidate parents for each query, and the features that rank parents and children.

In each view, every candidate casts a softmax-weighted vote, as in a nearest-neighbour classifier.
Votes are passed along the graph's edges, since a term that is similar to the query is often its
sibling. Their weighted sum is the retrieval score.

Pairs of a candidate and a query come as two arrays of one length: `nodes`, and `columns`, which
numbers the queries within their block. The order of the features is that of the stored rankers'
weights; a change needs a new `FEATURES_VERSION`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.hierarchy.arrays import rank_in_group
from ontograft.hierarchy.comparison import (
    COVERAGE_VIEWS,
    DENSE_VIEWS,
    LEXICAL_VIEWS,
    TUNED_VIEWS,
    QueryComparison,
)
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.mentions import MENTION_COLUMNS, MENTION_FEATURES
from ontograft.hierarchy.taxonomy_index import GRAPH_FEATURES, degrees
from ontograft.ranking.calibration import sigmoid
from ontograft.ranking.topk import top_k
from ontograft.text.lexical import row_entries

TEMPERATURE = 0.05
# The similarity of what is no candidate. It is low enough to cast no vote, and high enough that
# the vote is not a subnormal number, which would be slow.
MASKED_SIMILARITY = -0.5
# How many of a parent's children, grandchildren and great-grandchildren may move below a query.
CHILD_CANDIDATES_BY_LEVEL = (48, 8, 3)
# Each compares a field of a candidate child with a field of its parent, and of the query.
CHILD_VIEWS = [
    ("full", "full"),
    ("label", "label"),
    ("genus", "label"),
    ("parent of full", "full"),
    ("parent of label", "label"),
]

_VIEW_NAMES = [
    *(f"{mine}_to_{its}".replace(" ", "_") for mine, its in DENSE_VIEWS),
    *(f"tfidf_{field}" for field in LEXICAL_VIEWS),
    *(f"coverage_by_{field}" for field in COVERAGE_VIEWS),
]
_SIMILARITIES = ("similarity", "gap", "child_gap")
_NEIGHBOURHOODS = ("votes", "child_votes", "children", "parents", "grandchild_gap", "sibling_gap")
_LENGTHS = ("label_length", "label_opening_length", "gloss_length", "gloss_opening_length")
_MENTIONS = (*MENTION_FEATURES, *(f"reverse_{name}" for name in MENTION_FEATURES))
_SIMILARITY_FEATURES = [f"{view}.{measure}" for view in _VIEW_NAMES for measure in _SIMILARITIES]
_NODE_FEATURES = (
    *_MENTIONS,
    *(f"is_best.{name}" for name in MENTION_FEATURES),
    *(*_LENGTHS, *GRAPH_FEATURES, "is_new"),
)
# The names of the columns of `QueryBlock.parent_features` and `QueryBlock.child_features`.
PARENT_FEATURES = (
    *_SIMILARITY_FEATURES,
    *(f"{view}.{measure}" for view in _VIEW_NAMES for measure in _NEIGHBOURHOODS),
    *(*_NODE_FEATURES, "retrieval_score"),
    *(f"children.{name}" for name in _MENTIONS),
    *(f"parents.{name}" for name in MENTION_FEATURES),
    *(f"query.{name}" for name in (*_MENTIONS, *_LENGTHS)),
)
CHILD_FEATURES = (
    *("is_below_a_child", "is_below_a_grandchild"),
    *(f"{view}.share_of_family" for view in _VIEW_NAMES),
    *(
        f"{its}_to_{parents}.{measure}".replace(" ", "_")
        for its, parents in CHILD_VIEWS
        for measure in ("own_parent", "gain")
    ),
    *(*_SIMILARITY_FEATURES, *_NODE_FEATURES),
    *(f"parent.{name}" for name in (*_SIMILARITY_FEATURES, *_NODE_FEATURES)),
    *(f"query.{name}" for name in (*_MENTIONS[MENTION_COLUMNS:], *_LENGTHS)),
)

_MENTION_WEIGHT = 2
# A candidate's retrieval score is its children's relevance, plus these shares of others'.
_GRANDCHILDREN_WEIGHT = 0.1
_OWN_WEIGHT = 0.7
_PARENTS_WEIGHT = 0.02
# The part from children is scaled by this power of their number, so that large families win less.
_FAMILY_SIZE_EXPONENT = -0.1
_SCORE_OF_NO_CHILD = -9.0


class ChildCandidates(NamedTuple):
    """Terms that might move below a query.

    Attributes:
        parent_index: Which of the given parents the term is below.
        child: The term's node.
        level: How many terms lie between the two.
    """

    parent_index: np.ndarray
    child: np.ndarray
    level: np.ndarray


class SimilarityView:
    """One view's similarities and the votes that follow from them, by candidate and query.

    Args:
        similarity: The view's matrix, which is changed in place.
        masked: The flat indices of the cells that do not count.
        child_matrix: A row for each node, with a 1 for each of its children.

    Attributes:
        best: Each query's highest similarity.
        votes: The softmax of the similarities, scaled so that the best candidate's vote is 1.
        total_votes: Each query's sum of votes.
        child_votes: The sum of the votes of each candidate's children.
    """

    def __init__(
        self, similarity: np.ndarray, masked: np.ndarray, child_matrix: sparse.csr_array
    ) -> None:
        similarity.ravel()[masked] = MASKED_SIMILARITY
        self.similarity = similarity
        self.best = similarity.max(axis=0)
        self.votes = similarity - self.best
        self.votes *= 1 / TEMPERATURE
        np.exp(self.votes, out=self.votes)
        self.total_votes = self.votes.sum(axis=0)
        self.child_votes = child_matrix @ self.votes


class QueryBlock:
    """A range of queries, compared with every candidate in every view.

    Attributes:
        rows: The queries' rows in the comparison.
        views: The dense, the lexical and the coverage views, in that order.
        relevance: By candidate and query, its share of the votes, plus the mentions.
        retrieval_scores: By query and candidate, a cheap score for it as the parent.
    """

    def __init__(self, comparison: QueryComparison, rows: slice) -> None:
        self.comparison = comparison
        self.rows = np.arange(rows.start, rows.stop)
        columns = np.arange(len(self.rows))
        excluded = np.repeat(~comparison.is_candidate[:, None], len(columns), axis=1)
        if comparison.together:  # No query is its own candidate.
            excluded[self.rows + comparison.first_new, columns] = True
        # The pseudo-node is a candidate, but has no text to be similar to.
        masked = np.union1d(np.flatnonzero(excluded), self._cells(NO_TERM, columns))
        frozen = [*comparison.dense(DENSE_VIEWS, rows), *comparison.lexical(rows)]
        tuned = comparison.dense(TUNED_VIEWS, rows) if comparison.queries.has_tuned_vectors else ()
        self.views = [SimilarityView(view, masked, comparison.child_matrix) for view in frozen]
        self._tuned_views = [
            SimilarityView(view, masked, comparison.child_matrix) for view in tuned
        ]
        self._mentions = comparison.mentions(rows)
        self._best_mentions = self._mentions.max_by_query(self.rows)
        self.relevance = self._sum_relevance()
        scores = self._propagate_relevance()
        scores[excluded] = -np.inf
        self.retrieval_scores = np.ascontiguousarray(scores.T)

    def _cells(self, nodes: np.ndarray | int, columns: np.ndarray) -> np.ndarray:
        """Flat indices into a matrix with a column for each query. `take` is fastest with these."""
        return nodes * len(self.rows) + columns

    def _sum_relevance(self) -> np.ndarray:
        """By candidate and query: its share of each view's votes, plus the mentions.

        A view counts by its best similarity, so one that finds nothing alike has little say.
        """
        relevance = np.zeros_like(self.views[0].votes)
        for view in self.views:
            relevance += view.votes * (np.maximum(view.best, 0.01) / view.total_votes)
        mentions = self._mentions
        columns = mentions.queries - self.rows[0]
        relevance[mentions.nodes, columns] += _MENTION_WEIGHT * mentions.values.mean(axis=1)
        return relevance

    def _propagate_relevance(self) -> np.ndarray:
        up, down = self.comparison.parent_matrix, self.comparison.child_matrix
        of_children = down @ self.relevance
        family_size = np.maximum(degrees(down), 1).astype(np.float32)[:, None]
        damping = family_size**_FAMILY_SIZE_EXPONENT
        scores = (of_children + _GRANDCHILDREN_WEIGHT * (down @ of_children)) * damping
        scores += _OWN_WEIGHT * self.relevance + _PARENTS_WEIGHT * (up @ self.relevance)
        return scores

    def shortlist(
        self, length: int, bonus: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nodes and columns of the best parents by retrieval score, equally many per query.

        A `bonus` is added to those scores for this choice alone.
        """
        scores = self.retrieval_scores if bonus is None else self.retrieval_scores + bonus
        nodes = top_k(scores, min(length, self.comparison.candidate_count))
        # A query whose every candidate is another query could be left with only cycles.
        first_new = self.comparison.first_new
        for column in np.flatnonzero((nodes >= first_new).all(axis=1)):
            nodes[column, -1] = self.retrieval_scores[column, :first_new].argmax()
        return nodes.ravel(), np.repeat(np.arange(len(nodes)), nodes.shape[1])

    def nearest_similarity(self) -> np.ndarray:
        """Each query's highest cosine to an existing term, by their full texts."""
        view = self.views[DENSE_VIEWS.index(("full", "full"))]
        return view.similarity[: self.comparison.first_new].max(axis=0)

    def is_mentioned(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each pair, whether the query mentions the node."""
        strengths = self._mentions.lookup(nodes, self.rows[columns])
        return strengths[:, :MENTION_COLUMNS].max(axis=1) > 0

    def mentions_query(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each pair, whether the node mentions the query."""
        strengths = self._mentions.lookup(nodes, self.rows[columns])
        return strengths[:, MENTION_COLUMNS:].max(axis=1) > 0

    def parent_features(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A row of features for each node as its query's parent, from the frozen encoder alone."""
        comparison = self.comparison
        queries = self.rows[columns]
        of_children = self._mentions.propagated(comparison.parent_matrix).lookup(nodes, queries)
        of_parents = self._mentions.propagated(comparison.child_matrix).lookup(nodes, queries)
        return np.hstack(
            [
                self._similarity_features(self.views, nodes, columns),
                self._neighbourhood_features(self.views, nodes, columns),
                self._mention_and_node_features(nodes, columns),
                np.log(np.maximum(self.retrieval_scores[columns, nodes], 1e-4))[:, None],
                of_children,
                of_parents[:, :MENTION_COLUMNS],
                self._best_mentions[columns],
                comparison.queries.length_features[queries],
            ]
        )

    def rerank_features(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What the reranker knows of a parent: its node features, and the tuned views if any."""
        return np.hstack(
            [
                self.comparison.node_features[nodes],
                self._similarity_features(self._tuned_views, nodes, columns),
                self._neighbourhood_features(self._tuned_views, nodes, columns),
            ]
        )

    def _similarity_features(
        self, views: Sequence[SimilarityView], nodes: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """In each view: the node's similarity, its gap to the best, and its best child's gap."""
        cells = self._cells(nodes, columns)
        features = []
        for view in views:
            similarity = view.similarity.take(cells)
            gap = similarity - view.best[columns]
            features += [similarity, gap, _soft_gap(view.child_votes.take(cells))]
        return _as_matrix(features, len(nodes))

    def _neighbourhood_features(
        self, views: Sequence[SimilarityView], nodes: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """In each view, how the node's children, parents, grandchildren and siblings compare."""
        distinct, which = np.unique(nodes, return_inverse=True)
        down = self.comparison.child_matrix[distinct]
        up = self.comparison.parent_matrix[distinct]
        cells = self._cells(nodes, columns)
        distinct_cells = self._cells(which, columns)
        child_count = np.maximum(degrees(down), 1).astype(np.float32)[which]
        parent_count = np.maximum(degrees(up), 1).astype(np.float32)[which]
        features = []
        for view in views:
            total = view.total_votes[columns]
            mean_of_children = (down @ view.similarity).take(distinct_cells) / child_count
            mean_of_parents = (up @ view.similarity).take(distinct_cells) / parent_count
            grandchild_votes = (down @ view.child_votes).take(distinct_cells)
            sibling_votes = (up @ view.child_votes).take(distinct_cells)
            features += [
                np.sqrt(view.votes.take(cells) / total),
                np.sqrt(view.child_votes.take(cells) / total),
                mean_of_children,
                np.maximum(mean_of_parents, 0),
                _soft_gap(grandchild_votes),
                _soft_gap(sibling_votes),
            ]
        is_term = nodes != NO_TERM
        return _as_matrix(features, len(nodes)) * is_term[:, None]

    def _mention_and_node_features(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The pair's mentions, whether they are the query's strongest, and the node's features."""
        strengths = self._mentions.lookup(nodes, self.rows[columns])
        is_best = (strengths > 0) & (strengths == self._best_mentions[columns])
        node_features = self.comparison.node_features[nodes]
        return np.hstack([strengths, is_best[:, :MENTION_COLUMNS], node_features])

    def most_relevant(
        self, groups: np.ndarray, nodes: np.ndarray, columns: np.ndarray, count: int
    ) -> np.ndarray:
        """The indices of the `count` nodes in each group that are most relevant to its query.

        Args:
            groups: Each node's group, in rising order.
            nodes: The nodes.
            columns: Each group's query.
            count: How many to keep of a group.
        """
        order = np.lexsort((-self.relevance[nodes, columns[groups]], groups))
        return order[rank_in_group(groups) < count]

    def child_candidates(self, parents: np.ndarray, columns: np.ndarray) -> ChildCandidates:
        """Each parent's descendants that are most relevant to its query, by beam search."""
        size = self.comparison.size
        parent_index = np.arange(len(parents))
        beam = parents
        pairs_by_level = []  # A pair is one integer, so that `unique` can drop the repeats.
        for count in CHILD_CANDIDATES_BY_LEVEL:
            source, children = row_entries(self.comparison.child_matrix, beam)
            best = self.most_relevant(parent_index[source], children, columns, count)
            parent_index = parent_index[source][best]
            beam = children[best]
            pairs_by_level.append(parent_index * size + beam)
        pairs, first_seen = np.unique(np.concatenate(pairs_by_level), return_index=True)
        level_ends = np.cumsum([len(level) for level in pairs_by_level])
        level = np.searchsorted(level_ends, first_seen, "right")
        parent_index, child = np.divmod(pairs, size)
        parent = parents[parent_index]
        # In a cycle a term lies below itself; and a new root goes above other roots only.
        kept = (child != parent) & ((level == 0) | (parent != NO_TERM))
        return ChildCandidates(parent_index[kept], child[kept], level[kept])

    def child_features(
        self, parents: np.ndarray, columns: np.ndarray, candidates: ChildCandidates
    ) -> np.ndarray:
        """A row for each candidate child: how it and its parent compare with the query."""
        child = candidates.child
        parent = parents[candidates.parent_index]
        column = columns[candidates.parent_index]
        child_cells = self._cells(child, column)
        parent_cells = self._cells(parent, column)
        features = [candidates.level > 0, candidates.level > 1]
        for view in self.views:
            family_votes = view.child_votes.take(parent_cells) + 1e-30
            share_of_family = view.votes.take(child_cells) / family_votes
            features.append(_soft_gap(np.minimum(share_of_family, 10)))
        features += self._better_parent_features(child, parent, column)
        of_parents = np.hstack(
            [
                self._similarity_features(self.views, parents, columns),
                self._mention_and_node_features(parents, columns),
            ]
        )
        return np.hstack(
            [
                _as_matrix(features, len(child)),
                self._similarity_features(self.views, child, column),
                self._mention_and_node_features(child, column),
                of_parents[candidates.parent_index],
                self._best_mentions[column, MENTION_COLUMNS:],
                self.comparison.queries.length_features[self.rows[column]],
            ]
        )

    def _better_parent_features(
        self, child: np.ndarray, parent: np.ndarray, column: np.ndarray
    ) -> list[np.ndarray]:
        """In each child view: the child's cosine to its parent, and the query's gain over that."""
        index = self.comparison.index
        children, which_child = np.unique(child, return_inverse=True)
        parents, which_parent = np.unique(parent, return_inverse=True)
        features = []
        for child_field, parent_field in CHILD_VIEWS:
            child_vectors = index.vectors(child_field, children)
            parent_vectors = index.features.vectors[parent_field][parents]
            query_vectors = self.comparison.queries.vectors[parent_field][self.rows]
            to_parent = (child_vectors @ parent_vectors.T)[which_child, which_parent]
            to_query = (child_vectors @ query_vectors.T)[which_child, column]
            features += [to_parent, to_query - to_parent]
        return features


def leaf_features(child_scores: np.ndarray, parent_index: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` parents, a summary of how likely its candidate children are to move."""
    best = np.full(count, _SCORE_OF_NO_CHILD)
    np.maximum.at(best, parent_index, child_scores)
    expected = np.bincount(parent_index, weights=sigmoid(child_scores), minlength=count)
    candidates = np.bincount(parent_index, minlength=count)
    return _as_matrix([best, sigmoid(best), np.log(expected + 1e-4), np.log1p(candidates)], count)


def _as_matrix(columns: list[np.ndarray], rows: int) -> np.ndarray:
    """Columns side by side. There may be none."""
    return np.array(columns, np.float32).reshape(len(columns), rows).T


def _soft_gap(votes: np.ndarray) -> np.ndarray:
    """Summed votes as a log-sum-exp of similarities: about the best voter's gap to the best."""
    return TEMPERATURE * np.log(votes + np.float32(1e-5))
