"""From a query's likely parents to its positions: which children would move below it.

A position's probability is that of its parent, times that of its child or of being a leaf, given
the parent. Two small networks give the latter.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.arrays import rank_in_group
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.features import QueryBlock, leaf_features
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.hierarchy.taxonomy_index import degrees
from ontograft.ranking.calibration import sigmoid
from ontograft.ranking.mlp import MLP
from ontograft.ranking.topk import top_k
from ontograft.runtime.parallel import thread_map
from ontograft.runtime.progress import progress
from ontograft.text.lexical import row_entries

# Children are scored under so many of a query's best parents. Under the others, the query is
# taken to be a leaf with a fixed probability.
PARENTS_WITH_CHILD_SCORES = 16
DEFAULT_LEAF_PROBABILITY = 0.75
SIBLINGS_AS_EVIDENCE = 2


class ScoredParents(NamedTuple):
    """By query and shortlisted parent: its node, and the probability that it is right."""

    nodes: np.ndarray
    probabilities: np.ndarray


class _Children(NamedTuple):
    """The candidate children, sorted by query. `slot` is the parent's place in the shortlist."""

    column: np.ndarray
    slot: np.ndarray
    nodes: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True)
class SlotRanker:
    """Ranks the slots under a query's parents.

    Attributes:
        child: Gives the log odds that a descendant of the parent moves below the query.
        leaf: Gives the log odds that the query is a leaf under a parent. If it has no layers, a
            leaf slot is as right as its parent, unless a child is more likely to move than not.
    """

    child: MLP
    leaf: MLP = field(default_factory=lambda: MLP([]))

    def rank(
        self,
        comparison: QueryComparison,
        score_parents: Callable[[QueryBlock], ScoredParents],
        outlier_similarity: np.ndarray,
        depth: int,
    ) -> list[PositionRanking]:
        """Each query's scored positions.

        Args:
            comparison: The queries and their candidates.
            score_parents: Gives the parents of a block's queries.
            outlier_similarity: For each query, the cosine to its nearest term below which nothing
                counts as much like it.
            depth: How many parents to list in retrieval order.
        """

        def rank_block(rows: slice) -> list[PositionRanking]:
            block = QueryBlock(comparison, rows)
            is_outlier = block.nearest_similarity() < outlier_similarity[rows]
            return self._rankings(block, score_parents(block), is_outlier, depth)

        rankings = []
        with progress("Placing", len(comparison.queries)) as advance:
            for ranked in thread_map(rank_block, comparison.blocks()):
                rankings += ranked
                advance(len(ranked))
        return rankings

    def _slots(self, block: QueryBlock, parents: ScoredParents) -> tuple[np.ndarray, _Children]:
        """Given each parent, the probability of its leaf slot; and those of the children."""
        count, length = parents.nodes.shape
        nodes, columns = parents.nodes.ravel(), np.repeat(np.arange(count), length)
        best_slots = top_k(parents.probabilities, PARENTS_WITH_CHILD_SCORES)
        best = (best_slots + length * np.arange(count)[:, None]).ravel()  # Indices into `nodes`.
        candidates = block.child_candidates(nodes[best], columns[best])
        scores = self.child(block.child_features(nodes[best], columns[best], candidates))
        pair = best[candidates.parent_index]
        moves = sigmoid(scores)
        if self.leaf.layers:
            is_leaf = np.full(len(nodes), DEFAULT_LEAF_PROBABILITY)
            summary = leaf_features(scores, candidates.parent_index, len(best))
            is_leaf[best] = sigmoid(self.leaf(summary))
            is_leaf[degrees(block.comparison.child_matrix)[nodes] == 0] = 1
        else:
            is_leaf = np.ones(len(nodes))
            np.minimum.at(is_leaf, pair, np.where(moves > 1 - moves, 1 - moves, 1))
        column, slot = np.divmod(pair, length)
        return is_leaf.reshape(count, length), _Children(column, slot, candidates.child, moves)

    def _rankings(
        self, block: QueryBlock, parents: ScoredParents, is_outlier: np.ndarray, depth: int
    ) -> list[PositionRanking]:
        """For each query, its leaf positions and its positions above a child, in one order."""
        count, length = parents.nodes.shape
        is_leaf, children = self._slots(block, parents)
        mentions_query = block.mentions_query(children.nodes, children.column)
        columns = np.repeat(np.arange(count), length)
        siblings = _nearest_siblings(block, parents.nodes.ravel(), columns)
        siblings = siblings.reshape(count, length, -1)
        retrieved = top_k(block.retrieval_scores, min(depth, block.comparison.candidate_count))
        listed = np.hstack([parents.nodes, retrieved])
        listed_columns = np.repeat(np.arange(count), listed.shape[1])
        is_mentioned = block.is_mentioned(listed.ravel(), listed_columns).reshape(listed.shape)
        bounds = np.searchsorted(children.column, np.arange(count + 1))
        rankings = []
        for column, nodes in enumerate(parents.nodes):
            own = slice(bounds[column], bounds[column + 1])
            slot = np.concatenate([np.arange(length), children.slot[own]])
            child = np.concatenate([np.full(length, NO_TERM), children.nodes[own]])
            given_parent = np.concatenate([is_leaf[column], children.probability[own]])
            confidence = parents.probabilities[column, slot] * given_parent
            order = np.argsort(-confidence, kind="stable")
            ranking = PositionRanking(
                parents=nodes[slot[order]],
                children=child[order],
                confidence=confidence[order],
                mentioned_parents=set(listed[column, is_mentioned[column]].tolist()),
                mentioning_children=set(children.nodes[own][mentions_query[own]].tolist()),
                siblings=dict(zip(nodes.tolist(), siblings[column].tolist(), strict=True)),
                is_outlier=bool(is_outlier[column]),
                retrieval_order=retrieved[column].astype(np.int32),
            )
            rankings.append(ranking)
        return rankings


def _nearest_siblings(block: QueryBlock, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each node's children that are most relevant to its query, padded with `NO_TERM`."""
    parent, child = row_entries(block.comparison.child_matrix, nodes)
    best = block.most_relevant(parent, child, columns, SIBLINGS_AS_EVIDENCE)
    siblings = np.full((len(nodes), SIBLINGS_AS_EVIDENCE), NO_TERM)
    siblings[parent[best], rank_in_group(parent[best])] = child[best]
    return siblings
