import csv
import io
import json

import openpyxl
import pytest
from typer.testing import CliRunner

from ontograft import Ontology, evaluate_link, example, export_sheet
from ontograft.alignment import read_mappings, read_reference
from ontograft.cli.app import app
from ontograft.dataset import build
from ontograft.decisions import Option
from ontograft.errors import OntograftError
from ontograft.grounding.examples import read_examples
from ontograft.review import decided_examples, decided_ontology
from ontograft.review.queue import preview_bulk

PROPOSED = "sentence_id,doc,text,term_id,term_label,confidence,accept,note\n" + "".join(
    f"s{n},10.1/{n},Tea number {n} has lemon in it.,{term},\n"
    for n in range(1, 5)
    for term in ("EX:0000232,tea,0.9,", "EX:0000024,apple,0.2,")
)
MAPPED = """\
subject_id,subject_label,predicate_id,object_id,object_label,status,confidence,accept
EX:0000008,lemon,skos:exactMatch,SHOP:0000009,lime,mapped,0.6,
EX:0000008,lemon,skos:exactMatch,SHOP:0000008,lemon,runner-up,0.3,
EX:0000232,tea,skos:exactMatch,SHOP:0000232,tea,mapped,0.95,
EX:0000024,apple,skos:exactMatch,SHOP:0000003,fruit,removed,0.95,
"""


def accept_in_bulk(curator, threshold):
    answers = preview_bulk(curator.session, curator.state.items_of(1), threshold).answers
    curator.session.decide(answers, "curator", bulk=True)


def saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_the_marked_sheet_exports_as_the_store_does(placing, food, tmp_path):
    placing.accept("dumpling", 1, "sauce")
    placing.accept("gyoza")
    placing.reject("cheddar")
    sheet = saved(tmp_path, "marked.csv", placing.export("sheet", 1))
    assert export_sheet(food, sheet) == placing.changes()
    assert len(placing.changes().new_terms) == 2


def test_the_users_own_sheet_keeps_its_shape_and_gains_the_answers(curator):
    sheet = (
        "Orders\r\n\r\nsku;Item;term_id\r\n007;lemons;a\r\n008;;b\r\n009;lemons;c\r\n010;xq;d\r\n"
    )
    curator.upload(sheet, "link", columns={"text": "item"})
    curator.accept("lemons")
    curator.say("lemons", "comment", comment="=1+1")
    title, _, *lines = curator.export("sheet", 1).split("\r\n")
    rows = list(csv.DictReader(lines, delimiter=";"))
    assert title == "Orders" and [row["term_id"] for row in rows] == [*"abcd"]
    assert [row["decision"] for row in rows] == ["accepted", "", "accepted", "waiting"]
    assert (rows[2]["sku"], rows[2]["review_term_id"]) == ("009", "EX:0000008")
    assert (rows[0]["review_comment"], rows[0]["reviewed_by"]) == ("'=1+1", "curator")


def test_a_workbook_comes_back_as_a_workbook(curator):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["n", "text"], [7, "lemons"]):
        book.active.append(row)
    book.save(stream)
    curator.upload(stream.getvalue(), "link", "orders.xlsx")
    curator.accept("lemons")
    file = curator.stored(1).download("sheet")
    rows = list(openpyxl.load_workbook(io.BytesIO(file.data)).active.values)
    assert file.name == "orders.reviewed.xlsx"
    assert rows[1][:5] == (7, "lemons", "accepted", "EX:0000008", "lemon")


def test_records_hold_negatives_missing_terms_and_notes(curator):
    curator.upload(PROPOSED)
    missing = Option("", "lemon slice", note="a garnish")
    curator.accept("Tea number 1 has lemon in it.", 0, "lemon", missing, rejected=[1])
    record = json.loads(curator.export("records"))
    assert record["positive_terms"] == [
        {"term": "tea", "ontology_id": "EX:0000232"},
        {"term": "lemon", "ontology_id": "EX:0000008"},
        {"term": "lemon slice", "ontology_id": "", "note": "a garnish"},
    ]
    assert record["negative_terms"] == [{"term": "apple", "ontology_id": "EX:0000024"}]
    assert (record["sentence_id"], record["source"]) == ("s1", "10.1/1")


def test_sentences_accepted_in_bulk_are_never_gold(curator, food, encoder, tmp_path):
    curator.upload(PROPOSED)
    curator.accept("Tea number 3 has lemon in it.")
    accept_in_bulk(curator, 0.8)
    sheet = saved(tmp_path, "marked.csv", curator.export("sheet", 1))
    dataset = build(food, [sheet], test_size=3)
    assert [record.source for record in dataset.test] == ["10.1/3"] and len(dataset.train) == 3
    for gold in (sheet, saved(tmp_path, "records.jsonl", curator.export("records"))):
        assert evaluate_link(food, gold, encoder).scores["texts"] == 1
    again = curator.state.items_of(curator.upload(sheet.read_bytes()))
    assert [item.bulk for item in again] == [True, True, False, True]


def test_mappings_give_verdicts_both_ways_and_bulk_is_no_reference(curator, food, shop, tmp_path):
    curator.upload(MAPPED)
    curator.accept("lemon", 1, rejected=[0])
    accept_in_bulk(curator, 0.9)
    for name, format in (("m.sssom.tsv", "sssom"), ("m.csv", "sheet")):
        path = saved(tmp_path, name, curator.export(format, 1))
        verdicts = {
            s.object.label: s.accepted for s in read_mappings(path) if s.accepted is not None
        }
        assert verdicts == {"lemon": True, "lime": False, "tea": True}
        subjects = {subject for subject, _ in read_reference(path, food, shop)}
        assert "EX:0000008" in subjects and "EX:0000232" not in subjects
    assert curator.export("oaei").count("<Cell>") == 2


def test_links_give_sssom_and_synonyms(curator, tmp_path):
    curator.upload("text\nstinky wheel\nxq\n", "link")
    curator.accept("stinky wheel", "blue cheese", rejected=["apple"])
    curator.say("xq", "rejected")
    lines = [line for line in curator.export("sssom").splitlines() if not line.startswith("#")]
    rows = csv.DictReader(lines, delimiter="\t")
    assert [(r["subject_label"], r["predicate_modifier"], r["object_id"]) for r in rows] == [
        ("stinky wheel", "Not", "EX:0000024"),
        ("stinky wheel", "", "EX:0000164"),
        ("xq", "", "sssom:NoTermFound"),
    ]
    rejected, *_ = read_examples(saved(tmp_path, "a.sssom.tsv", curator.export("sssom")))
    assert (rejected.terms, rejected.negatives[0].name) == ((), "apple")
    assert 'synonym: "stinky wheel" EXACT' in curator.export("obo")


def test_the_command_exports_a_store(placing, store, tmp_path):
    def run(*options):
        arguments = ["export", example.ONTOLOGY, store.path, *options]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    with pytest.raises(OntograftError, match="nothing to export"):
        run()
    placing.accept("green sauce")
    with pytest.raises(OntograftError, match="has no id"):
        run("--format", "kgcl")
    with pytest.raises(OntograftError, match="is an input"):
        run("-o", store.path, "--format", "tsv")
    ids = ("--new-ids", "EX:0001000-EX:0001999")
    assert run("--format", "kgcl", *ids) == placing.export("kgcl")
    assert ",x,,curator," in run("--format", "sheet").replace("\t", ",")
    run("--merged", tmp_path / "next.obo", *ids)
    assert Ontology.load(tmp_path / "next.obo").find("pesto").parents == ("EX:0001000",)


def test_training_takes_reviewed_placements_and_no_bulk_ones(placing, food, store):
    placing.accept("pomelo")
    accept_in_bulk(placing, 0.5)
    grown = decided_ontology(food, store.path)
    assert [grown.terms[id].label for id in grown.terms.keys() - food.terms.keys()] == ["pomelo"]


def test_training_takes_positives_and_negatives(curator, food, store):
    curator.upload(PROPOSED)
    curator.accept("Tea number 1 has lemon in it.", 0, rejected=[1])
    (taught,) = decided_examples(food, store.path)
    assert (taught.terms[0].name, taught.negatives[0].name, taught.sentence) == (
        "tea",
        "apple",
        True,
    )


@pytest.mark.parametrize("job", ["place", "link"])
def test_train_reads_the_store(placing, store, tmp_path, monkeypatch, job):
    placing.accept("pomelo")
    placing.upload(PROPOSED)
    placing.accept("Tea number 1 has lemon in it.")
    calls = []
    target = f"ontograft.train_{job}"
    monkeypatch.setattr(target, lambda ontology, *_, **more: calls.append((ontology, more)))
    arguments = ["train", job, example.ONTOLOGY, "-o", tmp_path / "m", "--decisions", store.path]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    ((ontology, options),) = calls
    assert ontology.find("pomelo") if job == "place" else len(options["examples"]) == 1


@pytest.mark.parametrize(
    ("prefixes", "names"), [([], ["cha tea"]), (["EX"], ["cha tea"]), (["MY"], [])]
)
def test_a_sheet_of_links_gives_what_the_page_gives(
    curator, start, food, tmp_path, caplog, prefixes, names
):
    sheet = (
        "text,term_id,matched_name,accept\ncha tea,EX:0000232,tea,x\n"
        "Apples turn brown once they are cut.,EX:0000024,apple,x\n"
        "pippin,EX:0000024,apple,x\npippin,EX:0000024,apple,no\n"
    )
    curator.upload(sheet)
    changes = export_sheet(food, saved(tmp_path, "links.csv", sheet), prefixes=prefixes)
    assert changes == start(prefixes=prefixes).changes()
    assert [synonym.text for synonym in changes.synonyms] == names
    assert caplog.text.count("as sentences") == 2
    assert caplog.text.count("outside prefixes=: EX:0000232") == (0 if names else 2)


def test_the_command_says_what_it_wrote_from_a_file_of_decisions(placing, store, tmp_path):
    placing.accept("pomelo")
    words = ["export", example.ONTOLOGY, store.path, "-o", tmp_path / "a.kgcl"]
    run = CliRunner().invoke(app, [*map(str, words), "--new-ids", "EX:0001000-EX:0001999"])
    assert run.exit_code == 0 and "(new terms: 1)" in run.stderr
