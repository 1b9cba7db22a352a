"""The shipped trees, which say whether a phrase is a candidate, a kind of it, or neither.

`same` corrects the linear ranker's scores, and a softmax runs over the candidates and one more
outcome: that the ontology lacks the thing. `below` is logistic, and assumes that outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontograft.link.verdict_features import JudgedPairs
from ontograft.ranking.calibration import sigmoid
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import WeightFile

WEIGHTS = Path(__file__).with_name("weights.json")
_LEAST_SHARE = 1e-9


class Probabilities(NamedTuple):
    """For each candidate of some shortlists: that the phrase means it, and that it is below it."""

    same: np.ndarray
    below: np.ndarray


def prior_scores(shares: np.ndarray) -> np.ndarray:
    """What the trees of `same` add to: the log of each candidate's share of its list."""
    return np.log(np.maximum(shares, _LEAST_SHARE))


@dataclass(frozen=True)
class VerdictModel:
    """Two sets of trees, each with the names of the features that it takes."""

    same: BoostedTrees
    same_features: Sequence[str]
    below: BoostedTrees
    below_features: Sequence[str]

    def predict(self, pairs: JudgedPairs, shares: np.ndarray) -> Probabilities:
        """`shares` are those of the ranked shortlists that the pairs are from."""
        judged = pairs.row, pairs.rank
        corrections = np.full(shares.shape, np.inf)
        corrections[judged] = self.same.score(pairs.matrix(self.same_features))
        # A candidate that was not judged fares as the worst that was.
        corrections = np.where(
            np.isinf(corrections), corrections.min(1, keepdims=True), corrections
        )
        odds = np.exp(prior_scores(shares) + corrections)
        absent = 1 / (1 + odds.sum(axis=1, keepdims=True))
        below = np.zeros(shares.shape)
        below[judged] = sigmoid(self.below.score(pairs.matrix(self.below_features)))
        return Probabilities(odds * absent, below * absent)


@cache
def shipped_model() -> VerdictModel:
    shipped = WeightFile.load(WEIGHTS)
    same, below = (shipped.models[name].inputs for name in ("same", "below"))
    return VerdictModel(shipped.trees("same", same), same, shipped.trees("below", below), below)
