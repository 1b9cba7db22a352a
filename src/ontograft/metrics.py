"""Scores for ranked answers and for confidences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

CUTOFFS = (1, 5, 10)


def ranking_metrics(ranks: Sequence[Sequence[float]]) -> dict[str, float]:
    """Scores from the ranks, counted from 1, of each query's right answers.

    `scaled_mrr` counts ranks in tens, as the taxonomy completion papers do. `hit` is a share of
    queries, and `recall` a share of right answers.

    >>> scores = ranking_metrics([[1, 20], [4]])
    >>> scores["mr_per_query"], scores["hit1"], round(scores["scaled_mrr"], 3)
    (7.25, 0.5, 0.833)
    """
    every = np.concatenate([np.asarray(query, float) for query in ranks])
    best = np.array([min(query) for query in ranks])
    scores = {
        "mr": every.mean(),
        "mr_per_query": np.mean([np.mean(query) for query in ranks]),
        "mrr": np.mean(1 / every),
        "scaled_mrr": np.mean(1 / np.ceil(every / 10)),
        **{f"hit{k}": np.mean(best <= k) for k in CUTOFFS},
        **{f"recall{k}": np.mean(every <= k) for k in CUTOFFS},
    }
    return {name: float(score) for name, score in scores.items()}


def calibration_error(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of equal count.

    >>> round(calibration_error([0.1, 0.3, 0.8, 1.0], [0, 0, 1, 0], bins=2), 3)
    0.3
    """
    confidence = np.asarray(confidence, float)
    gaps = (confidence - np.asarray(right, float))[np.argsort(confidence, kind="stable")]
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, bins)) / len(gaps))
