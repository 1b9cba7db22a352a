"""From scores of single pairs to chances that allow for their rivals, and to a threshold."""

import numpy as np

_SWEEPS = 25
_LEAST_BASE = -5.0
# Where nothing is likely the best F1 is poor too, and saying nothing serves better.
_LEAST_THRESHOLD = 0.4
_MOST = 25  # A bound on scores, within which sums of their odds stay accurate.


def rivalry(pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What each pair's log-odds lose when a node may have only one partner.

    This is belief propagation on a matching. A rival counts only as far as it has no better
    partner of its own, so a weak pair gains when nothing else wants its nodes.

    >>> rivalry(np.array([[0, 5], [0, 6], [1, 6], [2, 7]]), np.array([3.0, 3, 9, 3])).round()
    array([ 0., 12.,  1.,  0.])
    """
    odds = np.exp(np.clip(scores, -_MOST, _MOST))
    free = np.ones((2, len(pairs)))
    for _ in range(_SWEEPS):
        for side, nodes in enumerate(pairs.T):
            claims = odds * free[1 - side]
            free[side] = 1 / (1 + np.maximum(np.bincount(nodes, claims)[nodes] - claims, 0))
    return np.abs(np.log(free).sum(axis=0))


def base_odds(matched: float, ours: float, theirs: float) -> float:
    """The log-odds of a pair before any evidence, if so many of the nodes on each side match.

    >>> [round(base_odds(matched, 100, 100)) for matched in (2, 50, 95)]
    [-4, 1, 5]
    """
    left = max(ours - matched, 0) + 3, max(theirs - matched, 0) + 3
    odds = (matched + 0.5) * np.sqrt((ours + 3) * (theirs + 3)) / (left[0] * left[1])
    return max(float(np.log(odds)), _LEAST_BASE)


def best_threshold(chances: np.ndarray) -> float:
    """The least chance to assert, such that the expected F1 is highest.

    >>> best_threshold(np.array([1, 1, 0.6, 0.2]))
    0.448
    """
    found = np.cumsum(np.sort(chances)[::-1])
    halves = found / (np.arange(1, len(found) + 1) + chances.sum())  # Half of each cut's F1.
    return round(float(halves.max(initial=_LEAST_THRESHOLD)), 3)
