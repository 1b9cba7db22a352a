import csv
import json

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ontograft.errors import OntograftError
from ontograft.tables import (
    TABLE_FORMATS,
    join_cell,
    read_table,
    save_table,
    split_cell,
    write_table,
)

AWKWARD = [
    "=1+1",
    "'=1",
    "-",
    "-5",
    " @a",
    "#a",
    "a\n#b",
    "a\r\n",
    '"',
    "\t",
    "_x000D_",
    "<r>a</r>",
]
texts = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4),
    max_size=3,
).map("".join)
tables = st.lists(st.tuples(texts, texts, st.just("x")).map(list), min_size=1, max_size=4)
COLUMNS = ["label", "note", "n"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.parametrize("format", TABLE_FORMATS)
@given(rows=tables)
@example(rows=[[text, text, "x"] for text in AWKWARD])
def test_text_comes_back_exactly(folder, format, rows):
    write_table(COLUMNS, rows, folder / f"a.{format}")
    assert read_table(folder / f"a.{format}", expected=COLUMNS).rows == rows


@given(rows=tables)
def test_a_reader_that_drops_comment_lines_gets_every_row_and_no_formula(folder, rows):
    write_table(COLUMNS, rows, folder / "a.tsv")
    with (folder / "a.tsv").open(encoding="utf-8", newline="") as lines:
        found = list(csv.DictReader((x for x in lines if not x.startswith("#")), delimiter="\t"))
    assert [row["n"] for row in found] == ["x"] * len(rows)
    for cell in (cell.strip() for row in found for cell in row.values()):
        assert not cell.startswith(("=", "+", "-", "@")) or not cell[1:].strip("0123456789.")


def test_a_workbook_holds_numbers_and_text_but_no_formula(tmp_path):
    write_table(["a", "b", "c"], [["=1+1", 2, -0.5]], tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [(c.value, c.data_type) for c in cells] == [("=1+1", "s"), (2, "n"), (-0.5, "n")]


def test_a_workbook_does_not_hold_the_time(tmp_path):
    write_table(["a"], [["b"]], tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").properties.modified.year == 2000


def test_no_path_means_tsv_on_standard_output(capsys):
    write_table(["a", "b"], [["x y", -0.25]], None)
    assert capsys.readouterr().out == "a\tb\nx y\t-0.25\n"


def test_what_cannot_be_written_leaves_no_file(tmp_path):
    with pytest.raises(OntograftError, match="'docx'; the formats are tsv"):
        write_table(["a"], [], tmp_path / "a.docx")
    with pytest.raises(OntograftError, match="row 2 has a cell longer"):
        write_table(["a"], [["x" * 40_000]], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'My taxonomy;;\n\nid;parent;label\n1;-1;"a;b"\n2;1;bread, rye\n'),
        ("a.tsv", "# version 2\nid\tlabel\n1\ttea\n"),
        ("a.txt", '# version 2\nFood, drink > "Tea"\nFood, drink\n'),
    ],
)
def test_a_table_is_saved_as_it_was_read(tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)
    save_table(read_table(path, expected=["id", "label"]), path)
    assert path.read_text() == text


def test_json_keeps_its_types_and_new_cells_follow_them(tmp_path):
    records = [{"id": 0}, {"id": 1, "parents": [], "extra": {"a": None}}]
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"terms": records, "version": 3}))
    table = read_table(path, expected=["id"])
    table.rows.append(["2", "a|b", ""])
    save_table(table, path)
    records.append({"id": 2, "parents": ["a", "b"], "extra": ""})
    assert json.loads(path.read_text()) == {"terms": records, "version": 3}


@given(st.lists(st.text('a|;[]"1', min_size=1, max_size=4), max_size=3))
def test_joined_values_split_again(values):
    assert split_cell(join_cell(values)) == values


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "\ufeffTitle\r\nid;label\r\n1;crème\r\n"), ("a.txt", "\ufefftea\r\ncrème\r\n")],
)
def test_a_windows_table_is_saved_byte_for_byte(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    save_table(read_table(tmp_path / name, expected=["id"]), tmp_path / f"new-{name}")
    assert (tmp_path / f"new-{name}").read_bytes() == text.encode()


@given(cell=st.text("a\\|\n", min_size=1).filter(lambda text: text == text.strip()))
@example(cell="a\\")
@example(cell="a\\|a\n|\\|")
def test_a_markdown_table_keeps_backslashes_and_bars(tmp_path_factory, cell):
    path = tmp_path_factory.getbasetemp() / "markdown.csv"
    path.write_text("| id | label | note |\n| 1 | tea | hot |\n")
    table = read_table(path, expected=["id", "label"])
    table.rows[0][table.columns.index("label")] = cell
    save_table(table, path)
    assert read_table(path, expected=["id", "label"]).rows == table.rows
