import numpy as np
import pytest

from ontograft.ranking import neighbours
from ontograft.ranking.neighbours import VectorIndex
from ontograft.runtime.parts import read_part, write_part


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def found(index, queries, k):
    return set(zip(*(part.tolist() for part in index.nearest(queries, k)), strict=True))


@pytest.fixture
def points():
    """Vectors and queries around 60 topics."""
    random = np.random.default_rng(0)
    topics = random.normal(size=(60, 24))[random.integers(60, size=4100)]
    vectors = unit(topics + 0.4 * random.normal(size=topics.shape))
    return vectors[:4000], vectors[4000:]


@pytest.fixture
def inverted(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_EXACT", 100)
    monkeypatch.setattr(neighbours, "_PROBED_CELLS", 4)


def true_pairs(vectors, queries, k):
    best = np.argsort(-queries @ vectors.T, axis=1)[:, :k]
    return {(row, column) for row, own in enumerate(best.tolist()) for column in own}


def test_few_vectors_are_searched_exactly(points):
    vectors, queries = points
    index = VectorIndex(vectors)
    assert index.is_exact
    assert found(index, queries, 6) >= true_pairs(vectors, queries, 5)


def test_an_inverted_file_finds_nearly_all_neighbours_and_few_others(points, inverted):
    vectors, queries = points
    index = VectorIndex(vectors)
    pairs, true = found(index, queries, 5), true_pairs(vectors, queries, 5)
    assert not index.is_exact
    assert len(pairs & true) > 0.95 * len(true)
    assert len(pairs) < 2 * len(true)
    np.testing.assert_allclose(index.cosines(queries), queries @ vectors.T, atol=1e-4)


def test_an_inverted_file_is_the_same_from_its_file(points, inverted, tmp_path):
    vectors, queries = points
    index = VectorIndex(vectors)
    write_part(tmp_path / "index", index, VectorIndex)
    assert found(read_part(tmp_path / "index", VectorIndex), queries, 5) == found(index, queries, 5)


@pytest.mark.filterwarnings("error")
def test_equal_vectors_leave_no_empty_cell_to_probe(inverted):
    vectors = np.repeat(np.eye(2, 8, dtype=np.float32), 200, axis=0)
    rows, numbers = VectorIndex(vectors).nearest(np.eye(3, 8, dtype=np.float32), 3)
    assert set(rows) == {0, 1, 2}
    assert (numbers[rows == 0] < 200).all()
    assert (numbers[rows == 1] >= 200).all()
