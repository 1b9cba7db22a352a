import datetime
import decimal
import gzip
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ontograft.errors import InputError, MissingExtraError, OntograftError
from ontograft.runtime.files import check_output_paths
from ontograft.tables import read_table, save_table, table_format, write_table


def read(path, **options):
    table = read_table(path, expected=["text"], **options)
    return table.columns, list(table.rows)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("ontograft.tables.parquet.GROUP_ROWS", 2)
    monkeypatch.setattr("ontograft.tables.parquet._GROUPS_IN_PART", 2)


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (pa.array(["007", None]), ["007", ""]),
        (pa.array(["a", None]).dictionary_encode(), ["a", ""]),
        (pa.array([2**60, None]), [str(2**60), ""]),
        (pa.array([12.0, float("nan")]), ["12", ""]),
        (pa.array([0.1, None], pa.float32()), ["0.1", ""]),
        (pa.array([True, False]), ["true", "false"]),
        (pa.array([["corn", None, "maize"], ["a|b"]]), ["corn|maize", '["a|b"]']),
        (pa.array(["é".encode(), b"\xff"]), ["é", "ff"]),
        (pa.array([bytes(16), None], pa.uuid()), [str(uuid.UUID(int=0)), ""]),
        (pa.array([decimal.Decimal("1.50"), None]), ["1.50", ""]),
        (pa.array([datetime.date(2020, 1, 2), None]), ["2020-01-02", ""]),
        (pa.array([{"day": datetime.date(2020, 1, 2)}, None]), ['{"day": "2020-01-02"}', ""]),
    ],
)
def test_values_are_read_as_people_would_type_them(tmp_path, values, cells, on_disk):
    pq.write_table(pa.table({"text": values, "__index_level_0__": [5, 6]}), tmp_path / "a")
    found = read(tmp_path / "a", keep_empty=True, on_disk=on_disk)
    assert found == (["text"], [[cell] for cell in cells])


def test_a_folder_is_read_in_the_order_of_its_numbers_with_its_partitions(tmp_path):
    for name, table in {
        "doc=007/part.10.parquet": {"text": ["c"], "note": ["new"]},
        "doc=007/part.9.parquet": {"text": ["a", None, "b"]},
        "doc=__HIVE_DEFAULT_PARTITION__/000_0": {"text": ["d"]},
        "_temporary/part.0.parquet": {"text": ["unfinished"]},
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table(table), tmp_path / name)
    (tmp_path / "README.md").write_text("PAR1 is a gene")
    rows = [["a", "007", ""], ["", "007", ""], ["b", "007", ""], ["c", "007", "new"], ["d", "", ""]]
    assert read(tmp_path) == (["text", "doc", "note"], rows)
    assert read(tmp_path / "README.md") == ([""], [["PAR1 is a gene"]])


def test_a_column_takes_its_type_from_all_its_cells(tmp_path, small_parts):
    rows = [["", 1, "007", 1, ""]] * 3 + [[4, 0.5, "", "x", ""]]
    write_table(["rank", "confidence", "id", "mixed", "accept"], rows, tmp_path / "a.parquet")
    found = pq.read_table(tmp_path / "a.parquet")
    assert list(map(str, found.schema.types)) == ["int64", "double", *["string"] * 3]
    assert [list(row.values()) for row in found.to_pylist()[2:]] == [
        [None, 1.0, "007", "1", None],
        [4, 0.5, None, "x", None],
    ]


def test_a_saved_table_keeps_its_numbers_and_lists(tmp_path):
    pq.write_table(pa.table({"id": [1], "parents": [["a"]]}), tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", expected=["id"])
    table.rows.append(["2", "a|b"])
    save_table(table, tmp_path / "b.parquet")
    saved = pq.read_table(tmp_path / "b.parquet").to_pydict()
    assert saved == {"id": [1, 2], "parents": [["a"], ["a", "b"]]}


def test_a_folder_output_replaces_its_own_parts_and_nothing_else(tmp_path, small_parts):
    out = tmp_path / "out"
    write_table(["text"], [[n] for n in range(9)], out, "parquet")
    assert pq.read_table(out)["text"].to_pylist() == list(range(9))
    assert len(list(out.iterdir())) == 3
    (out / "notes.txt").write_text("mine")
    write_table(["text"], [], out)
    assert read(out) == (["text"], [])
    assert sorted(p.name for p in out.iterdir()) == ["notes.txt", "part-00000.ontograft.parquet"]
    with pytest.raises(OntograftError, match="is an input"):
        check_output_paths([out], [out / "part-00000.ontograft.parquet"])
    pq.write_table(pa.table({"text": ["theirs"]}), out / "part-00001.parquet")
    with pytest.raises(OntograftError, match=r"it holds part-00001\.parquet"):
        table_format(out)


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_an_interrupted_output_leaves_the_earlier_one(tmp_path, small_parts, name):
    def rows():
        yield from [["new"]] * 9
        raise KeyboardInterrupt

    write_table(["text"], [["old"]], tmp_path / name, "parquet")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(KeyboardInterrupt):
        write_table(["text"], rows(), tmp_path / name, "parquet")
    assert (set(tmp_path.rglob("*")), read(tmp_path / name)[1]) == (before, [["old"]])


def test_bad_input_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no Parquet file"):
        read(tmp_path)
    write_table(["text"], [["x" * 1000]] * 2000, tmp_path / "a.parquet")
    data = (tmp_path / "a.parquet").read_bytes()
    (tmp_path / "cut.parquet").write_bytes(data[:-9])
    with pytest.raises(InputError, match=r"cut\.parquet: not Parquet, or a file that is cut"):
        read(tmp_path)
    (tmp_path / "a.parquet.gz").write_bytes(gzip.compress(data))
    monkeypatch.setattr("ontograft.tables.parquet.MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="limit of 1 MiB") as error:
        read(tmp_path / "a.parquet.gz")
    assert "damaged" not in str(error.value)
    assert len(read(tmp_path / "a.parquet", on_disk=True)[1]) == 2000


def test_without_pyarrow_the_install_line_comes_before_any_work(monkeypatch):
    monkeypatch.setattr("ontograft.tables.parquet.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[parquet\]"):
        table_format("out.parquet")
