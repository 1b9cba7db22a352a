"""The ranker for terms that are placed alone: four small networks, fitted to one ontology.

It learns from hidden terms, which is the very task of taxonomy completion. Retrieval shortlists
the parents, one network scores them, and a second corrects those scores by a tuned encoder.
"""

from dataclasses import dataclass

import numpy as np

from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.features import QueryBlock
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.place.slots import ScoredParents, SlotRanker
from ontograft.ranking.calibration import Calibration, logit, softmax
from ontograft.ranking.mlp import MLP
from ontograft.runtime.cache import Arrays

SHORTLIST = 96
# In the rankers of older model folders, these inputs of the reranker told of other rows of a sheet.
_SHEET_INPUTS = slice(2, 22)
_RERANKER_INPUTS = 35


@dataclass(frozen=True)
class PositionRanker:
    """The networks for one ontology, and for terms either with definitions or without.

    Attributes:
        parent: Scores each shortlisted parent.
        reranker: Gives a correction to that score. It has no layers without a tuned encoder.
        slots: Ranks the children that might move.
        calibration: From the softmax of the parents' scores to their probabilities.
        outlier_similarity: Hardly any of the ontology's terms is less similar to its nearest one.
        accuracy: How often the first parent was right for held-out terms, after each pass.
    """

    parent: MLP
    reranker: MLP
    slots: SlotRanker
    calibration: Calibration
    outlier_similarity: float
    accuracy: tuple[float, ...]

    def to_arrays(self) -> Arrays:
        """The ranker as it is stored in the cache and in model folders."""
        curve = self.calibration
        numbers = [curve.slope, curve.intercept, self.outlier_similarity, *self.accuracy]
        return {
            "numbers": np.array(numbers),
            **self.parent.to_arrays("first"),
            **self.reranker.to_arrays("second"),
            **self.slots.leaf.to_arrays("leaf"),
            **self.slots.child.to_arrays("child"),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PositionRanker":
        slope, intercept, outlier_similarity, *accuracy = arrays["numbers"].tolist()
        reranker = MLP.from_arrays(arrays, "second")
        if reranker.layers and reranker.input_size > _RERANKER_INPUTS:
            reranker.layers[0] = np.delete(reranker.layers[0], _SHEET_INPUTS, axis=0)
        return cls(
            parent=MLP.from_arrays(arrays, "first"),
            reranker=reranker,
            slots=SlotRanker(MLP.from_arrays(arrays, "child"), MLP.from_arrays(arrays, "leaf")),
            calibration=Calibration(slope, intercept),
            outlier_similarity=outlier_similarity,
            accuracy=tuple(accuracy),
        )

    def rank(self, comparison: QueryComparison, depth: int) -> list[PositionRanking]:
        """Each query's scored positions, and its first `depth` parents in retrieval order."""
        outlier_similarity = np.full(len(comparison.queries), self.outlier_similarity)
        return self.slots.rank(comparison, self._score_parents, outlier_similarity, depth)

    def _score_parents(self, block: QueryBlock) -> ScoredParents:
        nodes, columns = block.shortlist(SHORTLIST)
        shape = (len(block.rows), -1)
        scores = self.parent(block.parent_features(nodes, columns)).reshape(shape)
        if self.reranker.layers:
            own = block.rerank_features(nodes, columns).reshape(*scores.shape, -1)
            scores = scores + self.reranker(reranker_inputs(scores, own))
        return ScoredParents(nodes.reshape(shape), self.calibration(logit(softmax(scores))))


def reranker_inputs(scores: np.ndarray, rerank_features: np.ndarray) -> np.ndarray:
    """By query and parent: the first pass's probability, and `QueryBlock.rerank_features`."""
    probability = softmax(scores)[..., None]
    inputs = [np.log(probability + 1e-7) / 3, probability, rerank_features]
    return np.concatenate(inputs, axis=2, dtype=np.float32)
