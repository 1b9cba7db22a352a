"""`harmonize`, with the default encoder."""

import csv
import time

import openpyxl
import pandas
import polars
import pytest
from typer.testing import CliRunner

from ontograft import Encoder, InputError, Linker, Ontology, OptionError, Term, harmonize
from ontograft.cli.app import app
from ontograft.decisions import Option, Store
from ontograft.errors import OutputError, UnknownTermError
from ontograft.harmonization.values import contexts, encode_columns
from ontograft.review import ReviewSession, Workbench
from ontograft.review.intake import BatchRequest
from ontograft.review.session import Answer
from ontograft.review.uploads import Upload
from ontograft.tables import read_table, save_table
from ontograft.tables.columns import frame_table

ORGANS = Ontology(
    [
        Term("O:1", "organ"),
        *(Term(f"O:{n}", name, parents=("O:1",)) for n, name in enumerate(["liver", "lung"], 2)),
        Term("O:4", "colon", parents=("O:1",)),
        Term("O:9", "blood"),
    ]
)
MARKS = Ontology([Term("P:1", "colon"), Term("P:2", "comma"), Term("P:3", "=sign")])
SAMPLES = 'Our samples:\r\nid;tissue;note\r\n1;liver;-80 x\r\n2;"zzz";=A1\r\n3;;\r\n4; liver;\r\n'


@pytest.fixture(scope="module")
def encoder():
    return Encoder()


@pytest.fixture
def samples(tmp_path):
    (path := tmp_path / "samples.csv").write_bytes(SAMPLES.encode())
    return path


def marked(path, *marks):
    """Mark the first row of some texts in a sheet, each with the cells to type."""
    table = read_table(path, expected=["text"])
    for text, cells in marks:
        row = next(row for row in table.rows if row[table.find("text")] == text)
        for name, cell in cells.items():
            row[table.find(name)] = cell
    save_table(table, path)
    return path


def test_cells_that_name_no_term_get_no_id(cases, tmp_path):
    folder, output = cases / "20-not-terms", tmp_path / "out.csv"
    column = f"disease={folder / 'diseases.csv'}"
    words = ["harmonize", str(folder / "samples.csv"), "--column", column, "-o", str(output)]
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0, result.output
    with output.open(newline="") as file:
        ids = {row["sample"]: row["disease_id"] for row in csv.DictReader(file)}
    assert {sample: id for sample, id in ids.items() if id} == {
        **{"s7": "EX:3", "s8": "EX:4", "s10": "EX:3|EX:4"},
        **{"s11": "EX:9", "s12": "EX:10", "s13": "EX:3"},
    }
    assert "disease: 6 of 13 rows have an id" in result.output and "'control' (1)" in result.output


def test_the_users_cells_stay_as_they_are(samples, encoder, tmp_path):
    harmonize(samples, {"tissue": ORGANS}, encoder).write(path := tmp_path / "out.csv")
    before, after = SAMPLES.split("\r\n"), path.read_bytes().decode().split("\r\n")
    assert all(new.startswith(old) for old, new in zip(before, after, strict=True))
    assert after[1].endswith(";tissue_id;tissue_label;tissue_status;tissue_confidence")
    assert [line.split(";")[3:6] for line in after[2:6]] == [
        ["O:2", "liver", "match"],
        ["", "", "no match"],
        ["", "", "empty"],
        ["O:2", "liver", "match"],
    ]


def test_each_value_is_linked_once_and_ontologies_go_by_preference(encoder, monkeypatch):
    asked, link = [], Linker.link
    monkeypatch.setattr(
        Linker,
        "link",
        lambda self, texts, *a, **k: asked.append(texts) or link(self, texts, *a, **k),
    )
    table = {"word": ["colon", "comma", "colon"] * 50}
    found = harmonize(table, {"word": [ORGANS, MARKS]}, encoder).to_dict()
    assert found["word_id"] == ["O:4", "P:2", "O:4"] * 50
    assert asked == [["colon", "comma"], ["comma"]]
    assert harmonize(table, {"word": [MARKS, ORGANS]}, encoder).to_dict()["word_id"][0] == "P:1"


def test_a_branch_narrows_the_ontology_that_has_it(encoder):
    table, columns = {"word": ["blood", "lung", "comma"]}, {"word": [ORGANS, MARKS]}
    found = harmonize(table, columns, encoder, under={"word": "organ"})
    assert found.to_dict()["word_id"] == [None, "O:3", "P:2"]
    with pytest.raises(UnknownTermError):
        harmonize(table, columns, encoder, under={"word": "planet"})


def test_context_is_what_most_of_a_values_rows_share_in_any_order():
    rows = [("ALL", "acute leukemia", "S1"), ("ALL", "acute leukemia", "S2"), ("ALL", "x", "S3")]
    for ordered in (rows, rows[::-1]):
        table = frame_table(dict(zip("abc", zip(*ordered, strict=True), strict=True)))
        assert contexts(0, encode_columns(table, [0])) == ["acute leukemia"]


def test_a_frame_keeps_its_index_and_types(encoder):
    frame = pandas.DataFrame({"n": [1.5, 2.5], "tissue": ["lung", None]}, index=["b", "a"])
    found = harmonize(frame, {"tissue": ORGANS}, encoder).to_frame()
    assert found[["n", "tissue"]].equals(frame) and found.tissue_id["b"] == "O:3"
    assert found.tissue_id.isna()["a"] and found.tissue_confidence.dtype == float
    columns = harmonize(
        polars.from_dict({"n": [1], "tissue": ["lung"]}), {"tissue": ORGANS}, encoder
    )
    assert polars.from_dict(columns.to_dict()).row(0)[:3] == (1, "lung", "O:3")


def test_a_marked_sheet_fills_the_table_for_its_own_column_only(encoder, tmp_path):
    table = {"site": ["zzz", "colon", "lung", "lung; qqq"], "mark": ["zzz", "colon", "", ""]}
    columns = {"site": ORGANS, "mark": MARKS}
    harmonize(table, columns, encoder).write_review(sheet := tmp_path / "review.tsv")
    marked(
        sheet,
        ("zzz", {"term_id": "blood", "accept": "x"}),
        ("colon", {"accept": "no"}),
        ("lung", {"status": "broader", "accept": "x"}),
    )
    again = harmonize(table, columns, encoder, decisions=sheet)
    found = again.to_dict()
    assert found["site_id"][:3] == ["O:9", None, "O:3"]
    assert found["site_status"][:3] == ["match", "no match", "broader"]
    assert (found["site_confidence"][0], found["mark_id"]) == (1, [None, "P:1", None, None])
    assert again.coverage[0].decided == 2
    with pytest.raises(OutputError, match="is an input"):
        again.write_review(sheet)
    again.write_review(rest := tmp_path / "rest.tsv")
    left = {tuple(row[1:3]) for row in read_table(rest, expected=["text"]).rows}
    assert ("site", "zzz") not in left and {("site", "colon"), ("mark", "zzz")} <= left


def test_a_term_of_another_ontology_is_refused_with_its_row(encoder, tmp_path):
    table, columns = {"site": ["zzz"]}, {"site": ORGANS}
    harmonize(table, columns, encoder).write_review(sheet := tmp_path / "review.tsv")
    marked(sheet, ("zzz", {"term_id": "P:1", "accept": "x"}))
    with pytest.raises(InputError, match=r"line 2: 'P:1' is no term of the ontologies of 'site'"):
        harmonize(table, columns, encoder, decisions=sheet)


def test_decisions_on_the_page_fill_the_table(encoder, tmp_path):
    table, columns = {"site": ["zzz", "lung"]}, {"site": ORGANS}
    harmonize(table, columns, encoder).write_review(sheet := tmp_path / "review.tsv")
    with Store(path := tmp_path / "d.sqlite", create=True) as store:
        session = ReviewSession(Workbench(ORGANS, encoder), store)
        upload = Upload(sheet.name, sheet.read_bytes())
        task = session.submit(BatchRequest("open", "curator", upload))
        while task.state in ("waiting", "running"):
            time.sleep(0.002)
        items = {item.subject.text: item for item in store.items(task.batch)}
        answers = [
            Answer(items["zzz"].id, 0, "accepted", accepted=(Option("O:2"),)),
            Answer(items["lung"].id, 0, "rejected", rejected=items["lung"].options),
        ]
        session.decide(answers, "curator")
    found = harmonize(table, columns, encoder, decisions=path)
    assert found.to_dict()["site_id"] == ["O:2", None] and found.coverage[0].left_over == ()


def test_answers_go_into_the_workbook_as_text(encoder, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "=1+1"
    sheet = book.create_sheet("Samples")
    for row in (["n", "mark"], [7, "P:3"]):
        sheet.append(row)
    book.save(tmp_path / "in.xlsx")
    harmonize(tmp_path / "in.xlsx", {"mark": MARKS}, encoder).write(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    *cells, confidence = book["Samples"][2]
    assert [cell.value for cell in cells] == [7, "P:3", "P:3", "=sign", "match"]
    assert (cells[3].data_type, confidence.data_type, book.active["A1"].value) == ("s", "n", "=1+1")


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        ({"a": ["x"]}, {}, InputError, "no column 'site'"),
        ({"site": ["x"], "Site ID": ["1"]}, {}, InputError, "already has a column 'site_id'"),
        ({"site": ["x"]}, {"under": {"a": "organ"}}, OptionError, "'a', which is not harmonised"),
    ],
)
def test_bad_input_is_named(encoder, table, options, error, message):
    with pytest.raises(error, match=message):
        harmonize(table, {"site": ORGANS}, encoder, **options)


def test_the_input_is_never_replaced(samples, encoder):
    with pytest.raises(OutputError, match="is an input"):
        harmonize(samples, {"tissue": ORGANS}, encoder).write(samples, force=True)
