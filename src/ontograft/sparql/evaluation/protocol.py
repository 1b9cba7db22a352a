"""SQuARE's measures, on a matrix of scores of every query with every other.

They are rank metrics for each anchor, and a simulation of a FIFO cache at every threshold.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ontograft.ranking.intervals import Interval, resamples
from ontograft.ranking.metrics import first_rank_scores, graded_ndcg
from ontograft.sparql.answers import POSITIVE, QueryPairs
from ontograft.sparql.search.index import query_batches

CACHE_SIZE = 128
OTHER_CACHE_SIZES = (32, 64, 256)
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


def simulate_caches(
    scores: np.ndarray, overlaps: np.ndarray, thresholds: np.ndarray, sizes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The hits and the right hits, by order and cache. Each cache has a threshold and a size.

    Each query comes once in each of five orders, and only a miss enters a FIFO cache.
    """
    random, count = np.random.default_rng(seed), len(scores)
    caches = np.arange(len(thresholds))
    hits, right = np.zeros((2, ORDERS, len(caches)), int)
    for order in range(ORDERS):
        # An empty slot points past the last query, at a score that is never a hit.
        held, misses = np.full((len(caches), sizes.max()), count), np.zeros_like(caches)
        for query in random.permutation(count):
            row = np.append(scores[query], -np.inf)
            nearest = held[caches, row[held].argmax(axis=1)]
            hit = row[nearest] >= thresholds - 1e-6
            hits[order] += hit
            right[order, hit] += overlaps[query, nearest[hit]] >= POSITIVE
            held[~hit, (misses % sizes)[~hit]] = query
            misses += ~hit
    return hits, right


def cache_intervals(
    scores: np.ndarray, overlaps: np.ndarray, thresholds: Mapping[str, float], seed: int = 0
) -> dict[str, Interval]:
    """The cache's measures at each size, with bootstrap intervals over the orders of the queries.

    A measure's name begins with its threshold's key, and ends with the size unless that is 128.

    >>> overlaps = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    >>> print(cache_intervals(overlaps, overlaps, {"fixed_": 0.8})["fixed_served_32"])
    0.333 [0.333, 0.333]
    """
    suffixes = {CACHE_SIZE: ""} | {size: f"_{size}" for size in OTHER_CACHE_SIZES}
    caches = [(prefix, size) for prefix in thresholds for size in suffixes]
    hits, right = simulate_caches(
        scores,
        overlaps,
        np.array([thresholds[prefix] for prefix, _ in caches]),
        np.array([size for _, size in caches]),
        seed,
    )
    times_drawn = np.array([np.ones(ORDERS), *resamples(range(ORDERS), seed)])
    requests = np.full(ORDERS, len(scores))
    intervals = {}
    for (prefix, size), own_hits, own_right in zip(caches, hits.T, right.T, strict=True):
        ratios = {
            "hit_rate": (own_hits, requests),
            "hit_accuracy": (own_right, own_hits),
            "served": (own_right, requests),
        }
        for name, (numerators, denominators) in ratios.items():
            totals = times_drawn @ denominators
            values = (times_drawn @ numerators)[totals > 0] / totals[totals > 0]
            intervals[prefix + name + suffixes[size]] = (
                Interval.from_resamples(values[0], values[1:])
                if totals[0]
                else Interval(np.nan, np.nan, np.nan)
            )
    return intervals


@dataclass(frozen=True)
class CacheCurve:
    """For each of `THRESHOLDS`, the hits and the right hits among `requests`."""

    hits: np.ndarray
    right: np.ndarray
    requests: int

    @classmethod
    def simulate(cls, scores: np.ndarray, overlaps: np.ndarray, seed: int = 0) -> "CacheCurve":
        """Simulate a cache of `CACHE_SIZE` at every threshold."""
        sizes = np.full(len(THRESHOLDS), CACHE_SIZE)
        hits, right = simulate_caches(scores, overlaps, THRESHOLDS, sizes, seed)
        return cls(hits.sum(axis=0), right.sum(axis=0), ORDERS * len(scores))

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
