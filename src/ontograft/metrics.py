"""Scores for ranked answers and for confidences."""

from collections.abc import Hashable, Sequence, Set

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


def retrieval_metrics(
    ranked: Sequence[Sequence[Hashable]], gold: Sequence[Set[Hashable]]
) -> dict[str, float]:
    """Means over queries, from lists that are cut short. An answer past the cut scores nothing.

    >>> scores = retrieval_metrics([["a", "b", "c"], ["d"]], [{"b", "c"}, {"e"}])
    >>> [round(scores[name], 3) for name in ("accuracy", "recall5", "mrr", "map", "ndcg")]
    [0.0, 0.5, 0.25, 0.292, 0.347]
    """

    def scores(answers: Sequence[Hashable], right: Set[Hashable]) -> dict[str, float]:
        ranks = np.flatnonzero([answer in right for answer in answers]) + 1
        ideal = np.arange(1, min(len(right), max(len(answers), 1)) + 1)
        return {
            "accuracy": 1 in ranks,
            **{f"recall{k}": np.sum(ranks <= k) / len(right) for k in CUTOFFS},
            "mrr": 1 / ranks[0] if len(ranks) else 0,
            "map": np.sum(np.arange(1, len(ranks) + 1) / ranks) / len(right),
            "ndcg": np.sum(1 / np.log2(ranks + 1)) / np.sum(1 / np.log2(ideal + 1)),
        }

    each = [scores(*query) for query in zip(ranked, gold, strict=True)]
    return {name: float(np.mean([own[name] for own in each])) for name in each[0]}


def set_metrics(found: Set[Hashable], gold: Set[Hashable]) -> dict[str, float]:
    """Precision, recall and F1.

    >>> set_metrics({1, 2}, {2, 3, 4, 5, 6, 7, 8, 9})
    {'precision': 0.5, 'recall': 0.125, 'f1': 0.2}
    """
    right = len(found & gold)
    return {
        "precision": right / max(len(found), 1),
        "recall": right / max(len(gold), 1),
        "f1": 2 * right / max(len(found) + len(gold), 1),
    }
