import csv
import io

import pytest
from typer.testing import CliRunner

from ontograft import OntograftError
from ontograft.alignment import read_mappings
from ontograft.cli.app import app

SOURCE = "id,label,parent,synonyms\n007,land,,\n2,gorge,007,canyon\n3,hill,007,\n"
TARGET = "id,label,parent\nT:1,land,\nT:2,gorge,T:1\nT:3,canyon,T:1\nT:4,hills,T:1\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(SOURCE)
    (tmp_path / "b.csv").write_text(TARGET)
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def rows(text):
    lines = (line for line in io.StringIO(text) if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t"))


def mark(path, **changes):
    """Edit the rows that have the given object labels."""
    table = [row | changes.get(row["object_label"], {}) for row in rows(path.read_text())]
    lines = [table[0], *(row.values() for row in table)]
    path.write_text("".join("\t".join(line) + "\n" for line in lines))


def test_a_pipe_gets_sssom_and_the_same_bytes_each_time(run):
    text = run("align a.csv b.csv")
    assert [(row["subject_id"], row["object_id"]) for row in rows(text)] == [
        *(("ns:007", "T:1"), ("ns:2", "T:2"), ("ns:3", "T:4"))
    ]
    assert "#   ns: https://example.org/a/\n" in text and run("align a.csv b.csv") == text


def test_a_marked_review_sheet_serves_as_decisions_and_exports(run, tmp_path):
    run("align a.csv b.csv --review review.tsv")
    sheet = tmp_path / "review.tsv"
    assert [(row["object_label"], row["status"]) for row in rows(sheet.read_text())] == [
        *(("gorge", "mapped"), ("canyon", "runner-up"))
    ]
    mark(sheet, gorge={"accept": "no"}, canyon={"accept": "X"})
    direct = run("align a.csv b.csv --decisions review.tsv")
    assert [row["object_id"] for row in rows(direct)] == ["T:1", "T:3", "T:4"]
    run("export a.csv review.tsv -o marked.sssom.tsv")
    marked = read_mappings(tmp_path / "marked.sssom.tsv")
    assert [(row.object.id, row.accepted) for row in marked] == [("T:3", True), ("T:2", False)]
    assert run("align a.csv b.csv --decisions marked.sssom.tsv") == direct


def test_an_id_typed_into_a_sheet_counts_and_one_saved_as_a_number_is_mended(run, tmp_path):
    run("align a.csv b.csv -o all.csv")
    text = (tmp_path / "all.csv").read_text().replace(",", "\t").replace("\n007", "\n7")
    (tmp_path / "all.tsv").write_text(text)
    mark(tmp_path / "all.tsv", land={"accept": "x"}, gorge={"accept": "x", "object_id": "canyon"})
    with pytest.raises(OntograftError, match="line 3: no term 'canyon'"):
        run("export a.csv all.tsv")
    found = rows(run("export a.csv all.tsv --target b.csv"))
    assert [(row["subject_id"], row["object_id"]) for row in found] == [
        *(("ns:007", "T:1"), ("ns:2", "T:3"))
    ]


def test_evaluate_writes_figures_and_errors(run, tmp_path):
    (tmp_path / "gold.csv").write_text("subject_id,object_id\n007,T:1\n2,T:3\n")
    text = run("evaluate align a.csv b.csv gold.csv --errors errors.tsv")
    figures = {row["metric"]: float(row["value"]) for row in rows(text)}
    assert (figures["f1"], figures["top5_recall"]) == (0.4, 1)
    errors = rows((tmp_path / "errors.tsv").read_text())
    assert (errors[-1]["error"], errors[-1]["object_label"]) == ("missed", "canyon")


@pytest.mark.parametrize(
    "options, cause",
    [
        ("-o b.csv", "is an input"),
        ("-o x.csv --review x.csv", "two outputs"),
        ("-o x.kgcl", "no output format 'kgcl'"),
        ("--decisions b.csv", "no column 'subject_id'"),
    ],
)
def test_what_cannot_be_done_is_refused(run, options, cause):
    with pytest.raises(OntograftError, match=cause):
        run(f"align a.csv b.csv {options}")
