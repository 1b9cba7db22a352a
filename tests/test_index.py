"""Parts of the index come back as they were stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from ontograft.runtime import index, mapped
from ontograft.runtime.cache import INDEXES, digest

WORDS = st.lists(st.text(max_size=2), max_size=2).map(tuple)


@dataclass
class Part:
    arrays: dict[str, np.ndarray]
    matrix: sparse.csr_array
    texts: Sequence[str]
    plain: set[int]


def reopened(value, part_type):
    key = digest(repr(value))
    index.save_part(key, part_type, value)
    return index.load_part(key, part_type)


@given(st.dictionaries(WORDS, st.integers(0, 9), max_size=40), st.lists(WORDS))
def test_a_mapping_answers_as_a_dictionary_does(items, others):
    found = reopened(items, Mapping[tuple[str, ...], int])
    for key in ["\ud800", None, *others, *items]:
        assert (key in found, found.get(key)) == (key in items, items.get(key))
    assert list(found.items()) == list(items.items())
    assert found | {} == {} | found == items


def test_keys_with_one_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(mapped, "crc32", lambda *_: 0)
    found = reopened({str(n): n for n in range(40)}, Mapping[str, int])
    assert [found["3"], found[np.str_("39")], found.get("40")] == [3, 39, None]


def test_arrays_keep_their_type_and_order_and_the_file_is_never_changed():
    square = np.arange(6, dtype=np.float32).reshape(2, 3)
    arrays = {"rows": square, "columns": square.T, "none": np.zeros((0, 4), bool)}
    part = Part(arrays, sparse.csr_array(square), ["a", "b"], {1})
    found = reopened(part, Part)
    for name, array in arrays.items():
        np.testing.assert_array_equal(found.arrays[name], array, strict=True)
    assert np.isfortran(found.arrays["columns"])
    assert (found.matrix != part.matrix).nnz == 0
    assert (found.texts[np.int64(-1)], found.texts[:1], found.plain) == ("b", ["a"], {1})
    found.arrays["rows"] += 1
    assert index.load_part(digest(repr(part)), Part).arrays["rows"][0, 0] == 0


def test_a_sparse_matrix_stays_mapped_beside_larger_arrays():
    part = {"matrix": sparse.csr_array(np.eye(3)), "large": np.zeros(10_000)}
    index.save_part("sparse", Any, part)
    matrix = index.load_part("sparse", Any)["matrix"]
    for array in (matrix.data, matrix.indices):
        while isinstance(array, np.ndarray):
            array = array.base
        assert isinstance(array, memoryview)


def test_damage_in_any_segment_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "_BLOCK_BYTES", 8)
    monkeypatch.setattr(mapped, "_SEGMENT_BYTES", 32)
    path = tmp_path / "tree"
    mapped.write_tree(path, np.arange(20))
    assert mapped.read_tree(path).tolist() == list(range(20))
    whole = path.read_bytes()
    for at in range(len(whole) - mapped._FOOTER.size):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ValueError, match="damaged"):
            mapped.read_tree(path)


def test_an_attribute_with_no_annotation_keeps_its_type_or_is_refused():
    part = Part({}, sparse.csr_array((1, 1)), [], set())
    part.number, part.matrices = np.float32(1), {"by column": part.matrix.tocsc()}
    found = reopened(part, Part)
    assert (repr(found.number), found.matrices["by column"].format) == (repr(part.number), "csc")
    part.pair = [1, 2]
    with pytest.raises(TypeError, match="a list is stored only if"):
        reopened(part, Part)


def test_what_cannot_be_stored_is_computed_each_time(empty_cache):
    assert index.stored(digest(1), Sequence[str], lambda: ["\ud800"]) == ["\ud800"]
    assert index.stored("", Sequence[str], lambda: ["no key"]) == ["no key"]
    assert not list(INDEXES.folder().iterdir())


def test_other_code_does_not_read_a_part(monkeypatch):
    assert index.stored(digest("part"), int, lambda: 1) == index.stored(digest("part"), int, int)
    monkeypatch.setattr(index, "code_digest", lambda: "another release")
    assert index.stored(digest("part"), int, lambda: 2) == 2


def test_an_open_part_can_be_cleared_on_windows(windows_files, empty_cache):
    found = reopened(["tea"], Sequence[str])
    assert INDEXES.clear().files == 1
    assert found[0] == "tea"
