"""SQuARE's measures, on a matrix of scores of every query with every other.

They are rank metrics for each anchor, and a simulation of a FIFO cache at every threshold.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ontograft.ranking.metrics import first_rank_scores, graded_ndcg
from ontograft.sparql.answers import POSITIVE, QueryPairs
from ontograft.sparql.search.index import query_batches

CACHE_SIZE = 128
ORDERS = 5
SAFE_ACCURACY = 0.9
FIXED_THRESHOLD = 0.8
# Closer towards 1, where the cosines of most encoders lie.
THRESHOLDS = np.array([*range(0, 9000, 200), *range(9000, 9950, 50), *range(9950, 10001, 10)]) / 1e4
# A few lucky hits are no calibration.
FEWEST_HITS = 3 * ORDERS


def anchor_scores(
    scores: np.ndarray, gains: np.ndarray, anchors: np.ndarray, seed: int = 0
) -> dict[str, np.ndarray]:
    """For each anchor, how well it ranks all the other queries. Chance breaks ties.

    >>> gains = np.array([[1, 0.5, 1], [0.5, 1, 0], [1, 0, 1]])
    >>> found = anchor_scores(np.array([[1, 0.9, 0.2]]), gains, np.array([0]))
    >>> [round(float(found[name][0]), 2) for name in ("hits1", "hits5", "mrr", "ndcg10")]
    [0.0, 1.0, 0.5, 0.86]
    """
    found = defaultdict(list)
    for batch in query_batches(anchors, len(gains)):
        ranked = np.take_along_axis(gains[batch], rank_others(scores, batch, seed), axis=1)
        first_positive = (ranked >= POSITIVE).argmax(axis=1) + 1
        for metric, values in first_rank_scores(first_positive).items():
            found[metric].append(values)
        found["ndcg10"].append(graded_ndcg(ranked))
    return {name: np.concatenate(parts) for name, parts in found.items()}


def rank_others(scores: np.ndarray, queries: np.ndarray, seed: int = 0) -> np.ndarray:
    """For each of `queries`, all the other queries, best first."""
    shuffled = np.random.default_rng(seed).permutation(scores.shape[1])
    order = shuffled[np.argsort(-scores[queries][:, shuffled], axis=1, kind="stable")]
    return order[order != queries[:, None]].reshape(len(queries), -1)


def listed_gains(pairs: QueryPairs, count: int) -> np.ndarray:
    """Overlaps in which only the listed pairs have any."""
    gains = np.zeros((count, count), np.float32)
    gains[pairs.first, pairs.second] = pairs.jaccard
    return gains


@dataclass(frozen=True)
class CacheCurve:
    """For each of `THRESHOLDS`, the hits and the right hits among `requests`."""

    hits: np.ndarray
    right: np.ndarray
    requests: int

    @classmethod
    def simulate(cls, scores: np.ndarray, overlaps: np.ndarray, seed: int = 0) -> "CacheCurve":
        """Each query comes once in each of five orders, and only a miss enters the FIFO cache."""
        random, count = np.random.default_rng(seed), len(scores)
        caches = np.arange(len(THRESHOLDS))  # One for each threshold, all simulated at once.
        hits, right = np.zeros_like(caches), np.zeros_like(caches)
        for _ in range(ORDERS):
            # An empty slot points past the last query, at a score that is never a hit.
            held, misses = np.full((len(caches), CACHE_SIZE), count), np.zeros_like(caches)
            for query in random.permutation(count):
                row = np.append(scores[query], -np.inf)
                nearest = held[caches, row[held].argmax(axis=1)]
                hit = row[nearest] >= THRESHOLDS - 1e-6
                hits += hit
                right[hit] += overlaps[query, nearest[hit]] >= POSITIVE
                held[~hit, misses[~hit] % CACHE_SIZE] = query
                misses += ~hit
        return cls(hits, right, ORDERS * count)

    def at(self, threshold: float) -> dict[str, float]:
        """The share of requests that hit, the share of those that are right, and their product."""
        place = np.abs(THRESHOLDS - threshold).argmin()
        hits, right = int(self.hits[place]), int(self.right[place])
        return {
            "hit_rate": hits / self.requests,
            "hit_accuracy": right / hits if hits else np.nan,
            "served": right / self.requests,
        }

    def safe_threshold(self) -> float | None:
        """The threshold that serves most with nine hits in ten right; of equals, the highest."""
        is_safe = (self.right >= SAFE_ACCURACY * self.hits) & (self.hits >= FEWEST_HITS)
        if not is_safe.any():
            return None
        serves_most = is_safe & (self.right == self.right[is_safe].max())
        return float(THRESHOLDS[serves_most].max())

    @property
    def has_too_few_hits(self) -> bool:
        """Whether no threshold gives enough right hits for `safe_threshold` to trust it."""
        return bool(self.right.max() < SAFE_ACCURACY * FEWEST_HITS)
