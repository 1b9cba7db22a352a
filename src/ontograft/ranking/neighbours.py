"""Nearest neighbours by cosine: exact among few vectors, and by an inverted file among many.

Vectors are compared on their principal axes, which are enough to find candidates. An inverted file
sorts them into cells by k-means, and a query reads only the cells whose centres are nearest to it.

The k-means is SciPy's. Faiss has the whole index, but on macOS and Windows its wheels bring an
OpenMP runtime that aborts a process in which torch has loaded another.
"""

import math
import warnings

import numpy as np

from ontograft.ranking.topk import top_k, top_k_unordered

MAX_EXACT = 200_000
"""The most vectors that are all compared with each query."""

_PRINCIPAL_AXES = 128
_FEW_VECTORS = 256
_PROBED_CELLS = 48
_SAMPLES_PER_CELL = 40
_KMEANS_STEPS = 10
_POINTS_AT_ONCE = 1 << 14


class VectorIndex:
    """Unit vectors, ready to be searched.

    Example:
        >>> index = VectorIndex(np.eye(3, dtype=np.float32))
        >>> [part.tolist() for part in index.nearest(np.array([[0.1, 0.2, 0.9]]), 1)]
        [[0], [2]]
    """

    def __init__(self, vectors: np.ndarray) -> None:
        if len(vectors) <= _FEW_VECTORS:  # Finding the axes would cost more than it saves.
            self._axes = np.eye(vectors.shape[1], dtype=np.float32)
        else:
            self._axes = np.linalg.eigh(vectors.T @ vectors)[1][:, -_PRINCIPAL_AXES:].copy()
        self._points = vectors @ self._axes
        self.is_exact = len(vectors) <= MAX_EXACT
        if not self.is_exact:
            self._centres, cells = _cluster(self._points)
            # A cell's points lie together, so that a query touches few pages of a mapped file.
            self._numbers = np.argsort(cells, kind="stable")
            self._points = self._points[self._numbers]
            self._bounds = np.searchsorted(cells[self._numbers], np.arange(len(self._centres) + 1))

    def cosines(self, queries: np.ndarray) -> np.ndarray:
        """A row for each query, with a column for every vector."""
        cosines = queries @ self._axes @ self._points.T
        if self.is_exact:
            return cosines
        in_order = np.empty_like(cosines)
        in_order[:, self._numbers] = cosines
        return in_order

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        """Pairs of a query and a vector: each query's `k` nearest, and perhaps a few more."""
        if self.is_exact:
            return np.divmod(top_k_unordered(self.cosines(queries), k), len(self._points))
        found = [self._probe(query, k) for query in queries @ self._axes]
        return np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found)

    def _probe(self, query: np.ndarray, k: int) -> np.ndarray:
        """The nearest vectors in the cells that are nearest to one projected query."""
        [cells] = top_k((self._centres @ query)[None], _PROBED_CELLS)
        parts = list(map(slice, self._bounds[cells], self._bounds[cells + 1]))
        cosines = np.concatenate([self._points[part] @ query for part in parts])
        numbers = np.concatenate([self._numbers[part] for part in parts])
        return numbers[top_k_unordered(cosines[None], k)]


def _cluster(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unit centres of about √n cells, of which none is empty, and each point's cell."""
    from scipy.cluster.vq import kmeans2  # It is slow to import, and a stored index needs none.

    count = math.isqrt(len(points))
    # The sample is spread along one axis, so that it does not depend on the order of the points.
    stride = max(len(points) // (count * _SAMPLES_PER_CELL), 1)
    sample = points[np.argsort(points[:, 0])[::stride]]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of empty cells.
        centres, _ = kmeans2(sample, sample[:: len(sample) // count], _KMEANS_STEPS, minit="matrix")
    centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    parts = np.array_split(points, math.ceil(len(points) / _POINTS_AT_ONCE))
    nearest = np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts])
    used, cells = np.unique(nearest, return_inverse=True)
    return centres[used], cells
