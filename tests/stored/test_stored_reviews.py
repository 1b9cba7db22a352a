"""Marked sheets and a file of decisions from release 0.2.0 give what they gave then."""

import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from ontograft import InputError, Ontology, export_decisions, export_sheet
from ontograft.alignment import export_mappings
from ontograft.core.scope import Scope
from ontograft.core.status import load_state
from ontograft.decisions import Store
from ontograft.export import Changes, Edge, NewSynonym
from ontograft.review import ReviewSession, Workbench
from ontograft.review.cards import card
from ontograft.review.exports import StoredDecisions

REVIEWS = Path(__file__).with_name("reviews")
RANGE = "EX:0001000-EX:0001999"


@pytest.fixture
def food(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Ontology.load(REVIEWS.with_name("food.obo.gz"))


@pytest.fixture
def decisions(tmp_path):
    path = tmp_path / "food.decisions.sqlite"
    path.write_bytes(gzip.decompress((REVIEWS / "food.decisions.sqlite.gz").read_bytes()))
    return path


def test_a_sheet_from_place(food):
    terms = export_sheet(food, REVIEWS / "place.xlsx", new_ids=RANGE).new_terms
    assert [(term.id, term.label, term.definition, term.parents) for term in terms] == [
        ("EX:0001000", "pomelo", "A very large citrus fruit.", ("EX:0000004",)),
        ("EX:0001001", "Gorgonzola", "", ("EX:0001000",)),
    ]


def test_a_sheet_that_names_no_hierarchy_follows_the_one_that_is_given(cases, tmp_path):
    parts = Ontology.load(cases / "26-hazards/parts.obo").following("part-of")
    export_sheet(parts, REVIEWS / "part-of.tsv", tmp_path / "a.obo")
    assert "relationship: part_of EX:2" in (tmp_path / "a.obo").read_text()


def test_a_sheet_from_check(food):
    added, deleted = Edge("EX:0000265", "EX:0000246"), Edge("EX:0000265", "EX:0000258")
    assert export_sheet(food, REVIEWS / "check.tsv") == Changes(added=(added,), deleted=(deleted,))


def test_a_sheet_from_link(food):
    with pytest.raises(InputError, match="text_column="):
        export_sheet(food, REVIEWS / "link.tsv")
    changes = export_sheet(food, REVIEWS / "link.tsv", text_column="item")
    assert changes.synonyms == (NewSynonym("EX:0000164", "stinky blue wheel"),)


def test_a_sheet_from_align(food):
    [mapping] = export_mappings(food, REVIEWS / "align.tsv")
    assert mapping.pair == ("EX:0000168", "shop:bakery")


def test_decisions_of_version_2_are_whole(decisions):
    with Store(decisions) as store:
        assert [batch.kind for batch in store.batches()] == ["placement", "link"]
        said = [(i.decision and i.decision.verdict, i.remarks) for i in store.items(1)]
    assert said == [*[("accepted", "")] * 3, ("rejected", ""), (None, "curator: Ask the kitchen.")]


def test_the_ids_that_version_2_gave_are_kept_and_skipped(food, decisions):
    sheet = export_sheet(food, REVIEWS / "place.xlsx", new_ids=RANGE)
    assert [term.id for term in sheet.new_terms if term.label == "Gorgonzola"] > ["EX:0001002"]
    export_decisions(food, decisions, "a.kgcl", new_ids=RANGE)
    assert Path("a.kgcl").read_text().splitlines()[:4] == [
        "create class EX:0001000 'pomelo'",
        "create class EX:0001001 'dumpling'",
        "create class EX:0001002 'gyoza'",
        "create exact synonym 'stinky blue wheel' for EX:0000164",
    ]


EXPORTS = json.loads((REVIEWS / "every-kind.exports.json").read_text(encoding="utf-8"))


@pytest.fixture
def every_kind(tmp_path):
    path = tmp_path / "every-kind.sqlite"
    path.write_bytes(gzip.decompress((REVIEWS / "every-kind.decisions.sqlite.gz").read_bytes()))
    return path


@pytest.mark.parametrize("export", EXPORTS)
def test_each_batch_of_every_kind_exports_what_it_did(food, every_kind, export):
    batch, format = export.split()
    with Store(every_kind) as store:
        state = load_state(Scope(food, target=Ontology.load(REVIEWS / "retail.ttl")), store)
        file = StoredDecisions(state, store, int(batch)).download(format, RANGE)
    text = file.data.decode()
    if export == "2 sheet":  # A sheet of links has gained a column.
        rows = [line.split(",") for line in text.splitlines()]
        assert [row.pop(5) for row in rows][:2] == ["status", "match"]
        text = "".join(",".join(row) + "\n" for row in rows)
    assert text == EXPORTS[export]


def test_every_kind_is_served_with_its_verdicts_comments_and_undo(food, every_kind, tiny_model):
    bench = Workbench(food, tiny_model, target=Ontology.load(REVIEWS / "retail.ttl"))
    with Store(every_kind) as store, (session := ReviewSession(bench, store)).current() as state:
        cards = [card(session, item) for item in state.items.values()]
        assert Counter(card["state"] for card in cards) == {
            "accepted": 14,
            "rejected": 5,
            "skipped": 1,
            "waiting": 24,
        }
        comments = [comment["comment"] for card in cards for comment in card["comments"]]
        assert comments == ["Check the soup.", "Nearly."]
        assert [each.item.subject.text for each in session.undo(7, "curator")] == ["momo"]


def test_an_upgraded_file_has_the_tables_of_a_new_one(every_kind, tmp_path):
    def columns(path):
        with Store(path, create=True), closing(sqlite3.connect(path)) as db:
            names = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
            return {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}

    assert columns(every_kind) == columns(tmp_path / "new.sqlite")
