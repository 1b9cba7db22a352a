"""Laying queries out in a plane."""

import numpy as np
from scipy.stats import rankdata

_NEIGHBOURS, _STEPS = 6, 400


def lay_out(scores: np.ndarray) -> np.ndarray:
    """A point for each query, near those that it scores highest, by t-SNE.

    Attraction follows ranks, so that maps from scores on different scales can be compared.
    """
    count, itself = len(scores), np.eye(len(scores), dtype=bool)
    ranks = rankdata(np.where(itself, np.inf, -scores), axis=1)
    wanted = np.exp(-ranks / _NEIGHBOURS) * ~itself
    wanted = (wanted + wanted.T) / (2 * wanted.sum())
    points = np.random.default_rng(0).normal(0, 1e-2, (count, 2))
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        squares = np.sum(points**2, axis=1)
        nearness = ~itself / (1 + squares[:, None] + squares - 2 * points @ points.T)
        eagerness = 4 if step < _STEPS // 4 else 1  # Clusters form first, and then settle.
        pull = (eagerness * wanted - nearness / nearness.sum()) * nearness
        velocity = 0.8 * velocity + count / 4 * (pull @ points - pull.sum(axis=1)[:, None] * points)
        points += velocity
    return points
