"""The same decisions give the same file, whether they come by a sheet, Python or the store."""

import csv
import random
import re
from pathlib import Path

import pytest

from ontograft import Ontology, Term, example, export_decisions, export_sheet
from ontograft.alignment import Alignment, Entity, Mapping
from ontograft.annotation import Mention, Mentions
from ontograft.checking import Finding, Findings
from ontograft.core import Inputs, Suggestions, registry
from ontograft.core.decisions import formats_of
from ontograft.dataset import Proposal
from ontograft.discovery import Discovery
from ontograft.link import Candidate, Link, Links
from ontograft.place.results import Placement, Placements, Position

JOBS = [job.name for job in registry.jobs("kind")]
RANGE = "EX:0001000-EX:0001999"
# Options with these labels are accepted, and with those rejected. The rest get no mark.
RIGHT = {"prepared dish", "dumpling", "basil", "lemon", "blue cheese", "Bakery", "tea", ""}
WRONG = {"apple", "sauce", "Drinks"}


def verdict(label):
    return True if label in RIGHT else False if label in WRONG else None


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def shop():
    terms = [Term("S:1", "Bakery"), Term("S:2", "Drinks"), Term("S:3", "Fruit")]
    return Ontology(terms)


@pytest.fixture(scope="module")
def suggestions(food, shop):
    """Each job's results, with an item to accept, one to reject and one to leave."""
    term = food.find
    dumpling = Term("new:1", "dumpling", "Filled dough.")

    def placed(new, *positions):
        return Placement(new, "new", None, [Position(*each, "why") for each in positions])

    def linked(text, *labels):
        ranked = enumerate(map(term, labels))
        return Link(
            text, "match", tuple(Candidate(t.id, t.label, 0.9 - n / 2, "") for n, t in ranked)
        )

    def mentioned(start, words, label):
        return Mention(start, start + len(words), words, term(label).id, label, 0.9, label)

    def mapped(label, id):
        return Mapping(
            Entity.from_id(term(label).id, food), Entity.from_id(id, shop), confidence=0.9
        )

    def proposed(number, text, *labels):
        start = f"s{number}", "10.1/a", text
        return [Proposal(*start, 1, t.id, t.label, "", "", 0.9, "m", "") for t in map(term, labels)]

    placements = [
        placed(dumpling, (term("sauce"), None, 0.5), (term("prepared dish"), term("soup"), 0.4)),
        placed(Term("new:2", "gyoza"), (dumpling, None, 0.9), (term("fruit"), None, 0.1)),
        placed(Term("new:3", "aioli"), (term("sauce"), None, 0.9)),
        placed(Term("new:4", "yuzu"), (term("fruit"), None, 0.9)),
    ]
    findings = [
        Finding(term("pesto"), "wrong parent", 0.9, "why", term("sauce"), term("basil")),
        Finding(term("lime"), "duplicate", 0.8, "why", None, term("lemon")),
        Finding(term("pear"), "missing parent", 0.7, "why", None, term("apple")),
        Finding(term("pear"), "missing parent", 0.6, "why", None, term("bread")),
    ]
    links = [
        linked("stinky wheel", "apple", "blue cheese"),
        linked("cha", "tea"),
        linked("xq", "apple"),
        linked("pears", "pear"),
    ]
    mentions = [
        mentioned(0, "Cha", "tea"),
        mentioned(5, "pie", "apple"),
        mentioned(10, "x", "pear"),
    ]
    mappings = [mapped("bread", "S:1"), mapped("tea", "S:2"), mapped("pear", "S:3")]
    proposals = [
        proposed(1, "Tea with lemon.", "tea", "apple", "lemon"),
        proposed(2, "No fruit here.", "apple"),
        proposed(3, "A pear.", "pear"),
    ]
    found = [Term("D:1", "dumpling"), Term("D:2", "gyoza", parents=("D:1",))]
    return {
        "place": Placements(food, placements),
        "check": Findings(food, findings),
        "link": Links(food, links),
        "annotate": Mentions(food, [mentions], inputs=Inputs(["Cha, pie, x"])),
        "align": Alignment(food, shop, mappings, 0.5),
        "propose": Suggestions(food, proposals, job="propose"),
        "discover": Discovery(Ontology(found), {"D:1": {"": 0.9}, "D:2": {"D:1": 0.9}}),
    }


def saved_sheet(found, name, mark, shuffle=False):
    """The job's sheet, with each row marked by its option's label."""
    rows = [dict(zip(found.columns, row, strict=True)) for row in found.rows()]
    for row in rows:
        row["accept"] = {True: "x", False: "no", None: ""}[
            mark(row[f"{found.kind.sheet.role}_label"])
        ]
    if shuffle:
        random.Random(0).shuffle(rows)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return Path(name)


def unsigned(text):
    """Without who decided and when, which a table of mentions has only from the page."""
    return re.sub(r"\tcurator\t[\dT:-]+Z\t", "\t\t\t", text)


def via_python(decided, format):
    changes = decided.to_changes(new_ids=RANGE, decisions="python.sqlite")
    decided.write("python.txt", format, changes=changes, force=True)
    return Path("python.txt").read_text(encoding="utf-8")


def via_sheet(found, sheet, format, **options):
    options |= {"new_ids": RANGE, "format": format, "force": True}
    export_sheet(found.scope.ontology, sheet, "sheet.txt", **options)
    return unsigned(Path("sheet.txt").read_text(encoding="utf-8"))


def via_store(found, format):
    options = {"new_ids": RANGE, "format": format, "force": True, "target": found.scope.target}
    export_decisions(found.scope.ontology, "pages.sqlite", "store.txt", **options)
    return unsigned(Path("store.txt").read_text(encoding="utf-8"))


EXPECTED = {
    "place": ["'dumpling'", "'gyoza'", "delete edge EX:0000282 rdfs:subClassOf EX:0000281"],
    "check": ["delete edge EX:0000265 rdfs:subClassOf EX:0000258", "obsolete EX:0000009"],
    "link": ["'stinky wheel' for EX:0000164", "'cha' for EX:0000232"],
    "annotate": ["Cha\tskos:exactMatch\tEX:0000232"],
    "align": ["bread\tskos:exactMatch\t\tS:1", "tea\tskos:exactMatch\tNot\tS:2"],
    "propose": ['"positive_terms": [{"term": "tea"', '"negative_terms": [{"term": "apple"'],
    "discover": ["create edge D:2 rdfs:subClassOf D:1"],
}


@pytest.mark.parametrize("job", JOBS)
def test_verdicts_give_the_same_file_by_every_route(suggestions, open_page, job):
    found = suggestions[job]
    in_python = found.decide(lambda subject, option: verdict(option.label))
    marked = saved_sheet(found, "marked.csv", verdict)
    page = open_page(found.scope.ontology, target=found.scope.target)
    batch = page.start(
        "open", "blank.csv", saved_sheet(found, "blank.csv", lambda _: None).read_bytes()
    )
    for card in page.cards(batch):
        options = [choice["option"] for choice in card["choices"]]
        right, wrong = ([o for o in options if verdict(o["label"]) is v] for v in (True, False))
        if right or len(wrong) == len(options):
            page.decide(card, right, wrong)
    Path("returned.csv").write_text(page.export(batch, "sheet"), encoding="utf-8", newline="")
    for format in formats_of(found.kind):
        text = via_python(in_python, format)
        assert text == via_sheet(found, marked, format) == via_store(found, format)
        assert text == via_sheet(found, "returned.csv", format)
    text = via_python(
        in_python, "kgcl" if found.kind.changes_ontology else formats_of(found.kind)[0]
    )
    assert [part for part in EXPECTED[job] if part not in text] == []
    assert "pear" not in text and "aioli" not in text and "yuzu" not in text


@pytest.mark.parametrize("job", JOBS)
def test_a_threshold_takes_the_same_by_every_route(suggestions, open_page, job):
    found = suggestions[job]
    blank = saved_sheet(found, "blank.csv", lambda _: None)
    page = open_page(found.scope.ontology, target=found.scope.target)
    batch = page.start("open", "blank.csv", blank.read_bytes())
    answers = page.get(f"/batches/{batch}/bulk", threshold=0.75)["answers"]
    page.post("/decisions", reviewer="curator", answers=answers, bulk=True)
    accepted = found.accept(0.75)
    assert len(accepted.items) == len(answers) > 0
    for format in formats_of(found.kind):
        text = via_python(accepted, format)
        assert text == via_sheet(found, blank, format, min_confidence=0.75)
        assert text == via_store(found, format)


@pytest.mark.parametrize("job", ["place", "check", "link", "align"])
def test_a_sheet_may_be_sorted_in_any_way(suggestions, job):
    found = suggestions[job]
    format = formats_of(found.kind)[0]
    for mark, options in ((verdict, {}), (lambda _: None, {"min_confidence": 0.3})):
        plain, shuffled = (
            via_sheet(found, saved_sheet(found, "a.csv", mark, shuffle), format, **options)
            for shuffle in (False, True)
        )
        assert plain == shuffled


def test_one_no_among_unmarked_rows_outlasts_the_page(food, open_page):
    Path("marked.csv").write_text(
        "subject_id,object_id,object_label,confidence,accept,object_iri\n"
        "EX:0000008,S:9,lime,0.6,no,http://shop.example/9\n"
        "EX:0000008,S:8,lemon,0.3,,http://shop.example/8\n"
    )
    export_sheet(food, "marked.csv", "direct.sssom.tsv")
    page = open_page(food)
    (card,) = page.cards(page.start("open", "marked.csv", Path("marked.csv").read_bytes()))
    assert (card["state"], len(card["choices"])) == ("waiting", 1)
    assert page.export(1, "sssom") == Path("direct.sssom.tsv").read_text()
    assert "\tNot\tS:9" in page.export(1, "sssom") and "lime,0.6,no," in page.export(1, "sheet")
    page.decide(card, [card["choices"][0]["option"]])
    assert "\tNot\tS:9" in page.export(1, "sssom") and "\t\tS:8" in page.export(1, "sssom")


def test_an_id_that_is_typed_over_on_a_sheet_does_not_keep_the_old_iri_on_the_page(food, open_page):
    shop = Ontology.load(example.ONTOLOGY.with_name("retail.ttl"))
    first, second = list(shop.terms)[:2]
    sheet = f"subject_id,object_id,accept,object_iri\nEX:0000008,{second},x,{shop.iri(first)}\n"
    page = open_page(food, target=shop)
    page.start("open", "marked.csv", sheet.encode())
    assert shop.iri(second) in page.export(1, "oaei")


def test_a_sheet_of_links_is_told_from_the_sheet_that_it_repeats(food, open_page):
    sheet = (
        "row,text,subject_id,object_id,query_id,query_label,parent_id,"
        "status,rank,term_id,term_label,confidence,matched_name,via,accept\n"
        "1,cha,A:1,B:1,Q:1,q,EX:0000004,match,1,EX:0000232,tea,0.9,tea,,x\n"
    )
    Path("links.csv").write_text(sheet)
    assert [synonym.text for synonym in export_sheet(food, "links.csv").synonyms] == ["cha"]
    page = open_page(food)
    assert page.get(f"/batches/{page.start('open', 'links.csv', sheet.encode())}")["kind"] == "link"


def test_a_robot_template_gets_each_answer_on_its_own_row(food, open_page):
    page = open_page(food.with_terms(list(food.terms.values())[:60]))
    page.start("place", "template.csv", b"id,label\nID,LABEL\nEX:901,pomelo\nEX:902,yuzu\n")
    page.decide(page.cards(1)[0], [])
    rows = list(csv.DictReader(page.export(1, "sheet").splitlines()))
    assert [row["decision"] for row in rows] == ["", "rejected", "waiting"]
