import json

import openpyxl
import pytest

from ontograft.dataset import Sentence, propose, proposing
from ontograft.errors import OntograftError
from ontograft.link import Candidate, Link
from ontograft.link import Linker as RealLinker
from ontograft.tables import read_table, save_table

SENTENCES = [Sentence(f"ABS_{n}", f"10.5555/{n // 2}", f"={n} leaves fell.") for n in range(4)]
RANKINGS = {"first": [("EX:1", 0.9), ("EX:2", 0.2)], "second": [("EX:3", 0.5), ("EX:1", 0.4)]}


@pytest.fixture(autouse=True)
def linked(monkeypatch):
    """The texts given to stand-in linkers, which are interrupted at a text that says so."""
    texts = []

    class Linker:
        def __init__(self, ontology, model):
            self.ranking = RANKINGS.get(model.removeprefix("hub/"), RANKINGS["first"])

        def link(self, batch, k, docs):
            if "Stop." in batch:
                raise KeyboardInterrupt
            texts.extend(batch)
            candidates = tuple(Candidate(id, "", score, "") for id, score in self.ranking[:k])
            return [Link(text, "match", candidates) for text in batch]

    monkeypatch.setattr(proposing, "Linker", Linker)
    monkeypatch.setattr(proposing, "BATCH", 1)
    return texts


def test_several_encoders_are_merged_and_recorded(plants):
    rows = propose(plants, SENTENCES[:1], models=["hub/first", "hub/second"], k=2)
    assert [(row.rank, row.term_label, row.confidence, row.model) for row in rows] == [
        (1, "leaf", 0.9, "first|second"),
        (2, "seed", 0.5, "second"),
        (3, "root", 0.2, "first"),
    ]


@pytest.mark.parametrize("kind", ["tsv", "csv", "jsonl", "json", "xlsx"])
def test_a_stopped_run_resumes_to_the_same_bytes(plants, tmp_path, linked, kind):
    resumed, whole = tmp_path / f"resumed.{kind}", tmp_path / f"whole.{kind}"
    with pytest.raises(KeyboardInterrupt):
        propose(plants, [*SENTENCES[:2], Sentence("x", "y", "Stop.")], resumed)
    propose(plants, SENTENCES, resumed)
    assert linked == [sentence.text for sentence in SENTENCES]
    propose(plants, SENTENCES, whole)
    if kind == "xlsx":  # A workbook is edited, since it may have gained tabs and formats.
        assert (
            read_table(resumed, expected=["text"]).rows == read_table(whole, expected=["text"]).rows
        )
    else:
        assert resumed.read_bytes() == whole.read_bytes()


def test_a_named_format_and_standard_output_survive_several_saves(
    plants, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(proposing, "SECONDS_BETWEEN_SAVES", -1)
    propose(plants, SENTENCES, sheet := tmp_path / "sheet.out", format="json")
    propose(plants, SENTENCES, "-", format="json")
    assert json.loads(sheet.read_text()) == json.loads(capsys.readouterr().out)


def test_an_articles_abbreviations_reach_its_later_sentences(plants, monkeypatch):
    monkeypatch.setattr(proposing, "Linker", RealLinker)
    texts = ["We measured each foliage leaf (FL) in May.", "Frost later damaged the FL badly."]
    rows = propose(plants, [Sentence(text, "10.5555/a", text) for text in texts], k=1)
    assert [(row.term_label, row.confidence > 0.5) for row in rows] == [("leaf", True)] * 2


def marked_sheet(plants, path):
    propose(plants, SENTENCES[:1], path)
    table = read_table(path, expected=["accept"])
    table.rows[0][table.require("accept")] = "x"
    table.columns.append("checked by")
    table.rows = [[*row, "me"] for row in table.rows]
    save_table(table, path)
    return table


def test_marks_and_added_columns_survive_another_run(plants, tmp_path):
    before = marked_sheet(plants, sheet := tmp_path / "sheet.csv")
    propose(plants, SENTENCES, sheet)
    after = read_table(sheet, expected=["accept"])
    assert (after.columns, after.rows[:2], len(after.rows)) == (before.columns, before.rows, 8)


def test_a_marked_workbook_keeps_its_marks_and_tabs(plants, tmp_path, linked):
    marked_sheet(plants, path := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(path)
    book.create_sheet("Notes")["A1"] = "=1+1"
    book.save(path)
    before = read_table(path, expected=["text"]).rows
    propose(plants, SENTENCES, path)
    after = read_table(path, expected=["text"]).rows
    assert after[: len(before)] == before and len(after) > len(before)
    assert openpyxl.load_workbook(path)["Notes"]["A1"].value == "=1+1"


def test_another_file_is_left_alone(plants, tmp_path, linked):
    (other := tmp_path / "other.tsv").write_text("a\tb\n1\t2\n")
    with pytest.raises(OntograftError, match="choose another name"):
        propose(plants, SENTENCES, other)
    assert other.read_text() == "a\tb\n1\t2\n" and not linked


@pytest.mark.parametrize(
    ("text", "id", "doc"),
    [
        ("Leaves fell.\n\nLeaves fell.\n", "ABS_unknown_1", "unknown"),
        ("DOI;Sentence\nhttps://doi.org/10.5555/a;Leaves fell.\n", "ABS_10.5555/a_1", "10.5555/a"),
    ],
)
def test_any_table_of_texts_will_do(plants, tmp_path, text, id, doc):
    (path := tmp_path / "texts.txt").write_text(text)
    assert [row[:3] for row in propose(plants, path, k=1)] == [(id, doc, "Leaves fell.")]
