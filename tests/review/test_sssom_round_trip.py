"""Another tool's SSSOM comes back whole, with the decisions, by every route."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ontograft import OntograftError, Ontology, align, example
from ontograft.alignment import export_mappings, read_mappings
from ontograft.cli.app import app
from ontograft.decisions import Option
from ontograft.decisions.records import now
from ontograft.review.exports import export_decisions, export_sheet
from ontograft.review.session import Answer
from ontograft.tables import write_table

CASE = Path(__file__).parents[1] / "cases" / "24-mappings" / "food-retail.sssom.tsv"
RETAIL = Path(example.ONTOLOGY).with_name("retail.ttl")
ORIGINAL = CASE.read_text()
TODAY = now()[:10]
EXACT, CLOSE, BROAD = "skos:exactMatch", "skos:closeMatch", "skos:broadMatch"


@pytest.fixture(scope="module")
def retail():
    return Ontology.load(RETAIL)


def parts(text):
    lines = text.splitlines()
    head = [line for line in lines if line.startswith("#")]
    return head, list(csv.DictReader(lines[len(head) :], delimiter="\t"))


def key(row):
    return row["subject_label"], row["predicate_id"], row["object_id"]


def changes(text):
    """The cells that differ from the original's, by row. All of the original must be there."""
    (old_head, old_rows), (head, rows) = parts(ORIGINAL), parts(text)
    assert [line for line in head if line in old_head] == old_head
    assert list(rows[0])[: len(old_rows[0])] == list(old_rows[0])
    old = {key(row): row for row in old_rows}
    assert [key(row) for row in rows if key(row) in old] == list(old)
    found = {
        key(row): {c: cell for c, cell in row.items() if cell != old.get(key(row), {}).get(c, "")}
        for row in rows
    }
    return {row: cells for row, cells in found.items() if cells}


def marked_rows(marks):
    head, rows = parts(ORIGINAL)
    added = ["accept", "reviewed_by", "reviewed_at", "review_comment"]
    cells = [[*row.values(), *(*marks.get(key(row), ()), "", "", "", "")[:4]] for row in rows]
    return [*([line] for line in head), [*rows[0], *added], *cells]


def saved(path, rows, separator="\t"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    path.write_text(text.getvalue())
    return path


MARKS = {
    ("lemon", EXACT, "SHOP:lemons"): ("x", "Ann", "2026-12-01"),
    ("apple", EXACT, "SHOP:apples"): ("no", "0000-0002-1825-0097", "", "also cooking apples"),
    ("cheese", CLOSE, "SHOP:cheeses"): ("no", "Ann", "2026-12-02T10:00:00Z"),
    ("banana", EXACT, "SHOP:bananas"): ("x", "Ann", "2026-12-01"),
}
MARKED = {
    ("lemon", EXACT, "SHOP:lemons"): {"reviewer_label": "Ann", "review_date": "2026-12-01"},
    ("apple", EXACT, "SHOP:apples"): {
        "predicate_modifier": "Not",
        "comment": "dessert apples only?; also cooking apples",
        "reviewer_id": "orcid:0000-0002-1825-0097",
        "review_date": TODAY,
    },
    ("banana", EXACT, "SHOP:bananas"): {"reviewer_label": "Ann", "review_date": "2026-12-01"},
    ("cheese", CLOSE, "SHOP:cheeses"): {
        "predicate_modifier": "Not",
        "reviewer_label": "Ann",
        "review_date": "2026-12-02",
    },
}


def test_a_file_that_nobody_marked_comes_back_as_it_was(food, tmp_path):
    export_sheet(food, CASE, tmp_path / "out.sssom.tsv")
    assert (tmp_path / "out.sssom.tsv").read_bytes() == CASE.read_bytes()


@pytest.mark.parametrize("name, separator", [("m.sssom.tsv", "\t"), ("m.csv", ";"), ("m.xlsx", "")])
def test_marks_in_the_file_become_its_decisions(food, tmp_path, name, separator):
    sheet, output = tmp_path / name, tmp_path / "out.sssom.tsv"
    rows = marked_rows(MARKS)
    if separator:
        saved(sheet, rows, separator)
    else:
        padded = [[*row, *[""] * (len(rows[-1]) - len(row))] for row in rows]
        write_table(padded[0], padded[1:], sheet)
    done = CliRunner().invoke(app, ["export", str(example.ONTOLOGY), str(sheet), "-o", str(output)])
    assert done.exit_code == 0
    assert changes(output.read_text()) == MARKED
    accepted = export_mappings(food, sheet, tmp_path / "python.tsv")
    assert (tmp_path / "python.tsv").read_text() == output.read_text()
    assert {"lemon", "beer"} <= {mapping.subject.label for mapping in accepted}


def test_the_decisions_that_come_back_constrain_an_alignment(food, retail, encoder, tmp_path):
    output = tmp_path / "out.sssom.tsv"
    export_sheet(food, saved(tmp_path / "m.tsv", marked_rows(MARKS)), output)
    found = {m.subject.label: m for m in align(food, retail, encoder, decisions=output)}
    assert found["lemon"].is_accepted and not found["pear"].is_accepted
    assert "apple" not in found or found["apple"].object.label != "Apples"
    with pytest.raises(OntograftError, match="holds marks or decisions"):
        export_sheet(food, CASE, output)


def test_a_mark_with_no_name_is_anonymous_and_says_so(food, tmp_path, caplog):
    pear = "pear", EXACT, "SHOP:pears"
    export_sheet(food, saved(tmp_path / "m.tsv", marked_rows({pear: "x"})), tmp_path / "o.tsv")
    signed = {"reviewer_label": "anonymous", "review_date": TODAY}
    assert changes((tmp_path / "o.tsv").read_text()) == {pear: signed}
    assert "add a column reviewed_by" in caplog.text


def test_a_label_that_was_typed_over_an_id_gets_the_file_s_prefix(food, retail, tmp_path):
    rows = marked_rows({("cake", EXACT, "SHOP:old-cakes"): ("x", "Ann")})
    next(row for row in rows if "SHOP:old-cakes" in row)[4] = "Pears"
    sheet = saved(tmp_path / "m.tsv", rows)
    with pytest.raises(OntograftError, match="no term 'Pears'"):
        export_sheet(food, sheet, tmp_path / "o.tsv")
    export_sheet(food, sheet, tmp_path / "o.tsv", target=retail)
    assert "cake\tskos:exactMatch\t\tSHOP:pears\tPears" in (tmp_path / "o.tsv").read_text()


def test_rows_with_one_mapping_share_its_verdict_under_any_prefix(food, tmp_path):
    sheet = tmp_path / "m.tsv"
    sheet.write_text(
        "# curie_map: {A: 'http://a.org/', AA: 'http://a.org/', B: 'http://b.org/'}\n"
        "subject_id\tpredicate_id\tobject_id\tmapping_justification\taccept\treviewed_by\n"
        "A:1\trdfs:subClassOf\tB:1\tsemapv:LexicalMatching\tno\t0000-0002-1825-0097\n"
        "AA:1\trdfs:subClassOf\tB:1\tsemapv:ManualMappingCuration\t\t\n"
        "A:1\tskos:closeMatch\tB:1\tsemapv:LexicalMatching\t\t\n"
    )
    export_sheet(food, sheet, tmp_path / "o.tsv")
    found = [(s.subject.iri, s.accepted) for s in read_mappings(tmp_path / "o.tsv")]
    assert found == [("http://a.org/1", verdict) for verdict in (False, False, True)]
    assert "#   orcid: https://orcid.org/\n" in (tmp_path / "o.tsv").read_text()


def test_a_literal_mapping_among_the_others_takes_a_mark_too(food, tmp_path):
    rows = marked_rows({("pear", EXACT, "SHOP:pears"): ("no", "Ann")})
    for row in rows:
        if row[0] in ("FOOD:0000026", "FOOD:0000221"):
            row[0] = ""
    export_sheet(food, saved(tmp_path / "m.tsv", rows), tmp_path / "o.tsv")
    found = changes((tmp_path / "o.tsv").read_text())
    assert found["pear", EXACT, "SHOP:pears"]["predicate_modifier"] == "Not"
    assert found["wine", EXACT, "SHOP:beers"] == {"subject_id": ""}


def test_a_date_that_could_be_read_two_ways_is_refused(food, tmp_path):
    rows = marked_rows({("pear", EXACT, "SHOP:pears"): ("x", "Ann", "01/12/2026")})
    with pytest.raises(OntograftError, match="line 18: reviewed_at is '01/12/2026'"):
        export_sheet(food, saved(tmp_path / "m.tsv", rows), tmp_path / "o.tsv")


@pytest.fixture(params=["with the target", "without it"])
def reviewer(request, start, retail):
    curator = start(target=retail if request.param == "with the target" else None)
    curator.upload(ORIGINAL, name=CASE.name)
    return curator


def test_the_page_hands_the_file_back(reviewer, food, store, tmp_path):
    offered = reviewer.options("cheese")
    assert [option.predicate for option in offered] == [CLOSE, EXACT]
    reviewer.accept("cheese", 1, rejected=[0])
    reviewer.accept("beer")
    reviewer.accept("lemon")
    reviewer.say("lemon", "comment", comment="checked")
    reviewer.reject("cake")
    reviewer.reject("citrus fruit")
    signed = {"reviewer_label": "curator", "review_date": TODAY}
    wanted = {
        ("lemon", EXACT, "SHOP:lemons"): signed | {"comment": "plural form; checked"},
        ("beer", BROAD, "SHOP:drinks"): signed,
        ("cake", EXACT, "SHOP:old-cakes"): signed | {"predicate_modifier": "Not"},
        ("cheese", CLOSE, "SHOP:cheeses"): signed | {"predicate_modifier": "Not"},
        ("cheese", EXACT, "SHOP:cheeses"): signed,
    }
    assert changes(reviewer.export("sssom")) == wanted
    export_decisions(food, store.path, tmp_path / "stored.sssom.tsv")
    assert changes((tmp_path / "stored.sssom.tsv").read_text()) == wanted


def test_new_answers_get_rows_of_their_own(start, retail, food, tmp_path):
    curator = start(target=retail)
    curator.upload(ORIGINAL, name=CASE.name)
    [pear] = curator.options("pear")
    curator.accept("pear", Option(pear.id, iri=pear.iri, predicate=CLOSE))
    curator.accept("cake", Option(retail.find("Drinks").id, predicate=BROAD))
    curator.accept("wine", Option(retail.find("Beers").id, predicate=EXACT))
    (tmp_path / "page.sssom.tsv").write_text(curator.export("sssom"))
    (tmp_path / "sheet.tsv").write_text(curator.export("sheet"))
    export_sheet(food, tmp_path / "sheet.tsv", tmp_path / "sheet.sssom.tsv", target=retail)
    for route in ("page", "sheet"):
        found = changes((tmp_path / f"{route}.sssom.tsv").read_text())
        assert found.pop(("pear", EXACT, "SHOP:pears"))["predicate_modifier"] == "Not"
        assert found.pop(("wine", EXACT, "SHOP:beers"))["predicate_modifier"] == ""
        assert list(found) == [("pear", CLOSE, "SHOP:pears"), ("cake", BROAD, "SHOP:drinks")]
        for row in found.values():
            assert row["mapping_justification"] == "semapv:ManualMappingCuration"
            assert row["reviewer_label"] == "curator" and "author_id" not in row
    command = Path(sys.executable).with_name("sssom")
    if command.exists():
        done = subprocess.run(
            [command, "validate", tmp_path / "page.sssom.tsv"], capture_output=True
        )
        assert done.returncode == 0


def test_what_was_accepted_unseen_has_no_reviewer(reviewer, tmp_path):
    items = [reviewer.item(text) for text in ("lemon", "pear")]
    answers = [Answer(item.id, item.version, "accepted", item.options[:1]) for item in items]
    reviewer.session.decide(answers, "curator")
    (tmp_path / "o.tsv").write_text(reviewer.export("sssom"))
    assert list(changes((tmp_path / "o.tsv").read_text()).values()) == [
        {"comment": "plural form; accepted in bulk"},
        {"comment": "accepted in bulk"},
    ]
    assert [s.subject.label for s in read_mappings(tmp_path / "o.tsv") if s.bulk] == [
        "lemon",
        "pear",
    ]
