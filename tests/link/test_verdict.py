import csv
from dataclasses import replace
from pathlib import Path

import pytest

from ontograft import InputError, Linker, Ontology, OptionError, Term, example
from ontograft.link import Candidate, LabelledText, Link, Links, Tag, evaluate_link, read_examples
from ontograft.link.verdict import Judge, _Judgement
from ontograft.ontology import Synonym

CASES = Path(__file__).parents[1] / "cases"
TEXTS = ["eggplants", "rye sourdough", "garden hose", "aubergene", "smoked cheddar", "bread knife"]


@pytest.fixture(scope="module")
def food(encoder):
    return Linker(Ontology.load(example.ONTOLOGY), encoder)


def verdicts(links):
    return [(link.status, link.linked_id and link.candidates[0].term_label) for link in links]


def read_rows(path):
    lines = (line for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="\t"))


def test_a_text_is_the_term_or_a_kind_of_it_or_neither(food):
    assert verdicts(food.link(TEXTS)) == [
        ("match", "aubergine"),
        ("broader", "sourdough bread"),
        ("no match", ""),
        ("match", "aubergine"),
        ("broader", "Cheddar"),
        ("no match", ""),
    ]


def test_a_thing_made_from_a_term_is_no_kind_of_it(food):
    links = food.link(["lemon juice", "apple tree", "banana bread", "cheese grater"])
    named = {"lemon", "apple", "banana", "cheese"}
    assert not named & {label for _, label in verdicts(links)}


def test_all_but_a_match_has_a_reason(food):
    links = food.link(TEXTS)
    assert [bool(link.reason) for link in links] == [link.status != "match" for link in links]
    assert links[1].reason == 'the text adds "rye" to "sourdough"'


def test_of_equally_unlikely_terms_one_that_the_text_may_be_within_comes_first(food):
    judged = [
        _Judgement(name, same, within, exact=False, whole=False, objection="")
        for name, same, within in [(0, 0.01, 0), (10, 0.0004, 0), (20, 0.0001, 0.2), (30, 0.002, 0)]
    ]
    link = Judge(food.matcher)._link("a heading", judged, 3, 0.5)
    names = food.matcher.names.names
    assert [c.term_id for c in link.candidates] == [names[at].term for at in (0, 30, 20)]


def test_k_changes_no_verdict_and_no_confidence(food):
    texts = [*TEXTS, "We had brie and pears with the bread."]
    most = food.link(texts, 40)
    for k in (1, 3, 5):
        assert food.link(texts, k) == [replace(x, candidates=x.candidates[:k]) for x in most]


@pytest.mark.parametrize("threshold", [0.2, 0.6, 0.9, 1])
def test_the_verdict_follows_the_confidence(food, threshold):
    for usual, link in zip(
        food.link(TEXTS), food.link(TEXTS, min_confidence=threshold), strict=True
    ):
        assert link.candidates == usual.candidates
        assert bool(link.linked_id) == (link.confidence >= threshold)
        assert link.status == usual.status or "no match" in (link.status, usual.status)


def test_a_threshold_out_of_range_is_refused(food):
    with pytest.raises(OptionError, match="from 0 to 1"):
        food.link(TEXTS, min_confidence=80)


@pytest.mark.parametrize(
    ("ontology", "text", "opposite", "reason"),
    [
        ("15-opposites/onesided.obo", "macrocytic anemia", "microcytic anemia", "is not"),
        ("16-direction/a.obo", "import to Canada", "import from Canada", "the other way"),
    ],
)
def test_a_contrast_rules_a_term_out(encoder, ontology, text, opposite, reason):
    [link] = Linker(Ontology.load(CASES / ontology), encoder).link(text, 20)
    assert link.status == "no match"
    assert reason in link.reason
    assert max(c.confidence for c in link.candidates if c.term_label == opposite) <= 0.05


def flat(encoder, *labels):
    return Linker(Ontology(Term(f"EX:{n}", label) for n, label in enumerate(labels)), encoder)


def test_a_term_with_no_rival_does_not_match_its_kin(encoder):
    linker = flat(
        encoder,
        *("sodium nitrate", "stainless steel bolt", "aortic stenosis", "acute pancreatitis"),
        *("red wine", "renal failure", "software engineer", "placenta", "motor cortex"),
    )
    kin = ["potassium nitrate", "stainless steel nut", "mitral stenosis", "pancreatitis", "wine"]
    other_heads = ["placental pericytes", "motor neurons", "red wine vinegar"]
    assert {link.status for link in linker.link([*kin, *other_heads])} == {"no match"}
    assert verdicts(linker.link(["stenosis of the aorta", "senior software engineer"])) == [
        ("match", "aortic stenosis"),
        ("broader", "software engineer"),
    ]


def test_an_abbreviation_does_not_match_one_that_it_looks_like(encoder):
    stem_cell = Term("EX:1", "neural stem cell", synonyms=(Synonym("NSC", "exact"),))
    links = Linker(Ontology([stem_cell, Term("EX:2", "osteoblast")]), encoder).link(
        ["NSCLC", "NSC"]
    )
    assert verdicts(links) == [("no match", ""), ("match", "neural stem cell")]


def test_a_name_that_is_itself_misspelt_is_matched(encoder):
    linker = flat(encoder, "liquid chromotography assay", "mass spectrometry assay", "titration")
    assert linker.link("liquid chromatography assay")[0].status == "match"


def test_one_of_two_things_that_a_name_joins_is_a_kind_of_it(encoder):
    linker = flat(encoder, "cooking or brewing quality", "leaf length", "grain yield")
    assert verdicts(linker.link("brewing quality")) == [("broader", "cooking or brewing quality")]


def test_the_top_of_a_large_ontology_is_not_asserted(food):
    [link] = food.link("astronaut food")
    assert link.status == "no match"
    assert "food" in [candidate.term_label for candidate in link.candidates]


def test_a_name_of_two_terms_matches_neither(linker):
    [link] = linker.link("bass")
    assert link.status == "no match"
    assert link.reason.startswith("several terms have this name")


def test_a_narrow_synonym_is_a_kind_of_its_term(encoder):
    tea = Term("EX:1", "tea", synonyms=(Synonym("oolong", "narrow"), Synonym("cha", "exact")))
    links = Linker(Ontology([tea, Term("EX:2", "coffee")]), encoder).link(["oolong", "cha"])
    assert verdicts(links) == [("broader", "tea"), ("match", "tea")]


def test_prefixes_limit_the_candidates(ontology, encoder):
    [link] = Linker(ontology, encoder, prefixes=["M"]).link("bass")
    assert link.linked_id == "M:bass"
    assert all(candidate.term_id.startswith("M:") for candidate in link.candidates)
    with pytest.raises(InputError, match="has the prefix NO"):
        Linker(ontology, encoder, prefixes=["NO"])


DRINKS = Ontology([Term("EX:1", "tea"), Term("EX:2", "coffee")])
TEA = Candidate("EX:1", "tea", 0.9, "tea")
LINKS = Links(
    DRINKS,
    [
        Link("cha", "match", (TEA,)),
        Link("oolong", "broader", (TEA,)),
        Link("cocoa", "no match", (replace(TEA, confidence=0.3),)),
    ],
)


def test_the_sheet_has_an_id_only_where_a_term_is_asserted(tmp_path):
    LINKS.write(tmp_path / "links.tsv")
    rows = read_rows(tmp_path / "links.tsv")
    assert [(row["term_id"], row["linked_id"]) for row in rows] == [
        *[("EX:1", "EX:1")] * 2,
        ("EX:1", ""),
    ]


def test_the_predicate_follows_the_verdict(tmp_path):
    LINKS.write(tmp_path / "links.sssom.tsv")
    LINKS.accept(0.2).write(tmp_path / "accepted.sssom.tsv")
    expected = [("skos:exactMatch", "EX:1"), ("skos:broadMatch", "EX:1")]
    for name, more in (("links", [("skos:exactMatch", "sssom:NoTermFound")]), ("accepted", [])):
        rows = read_rows(tmp_path / f"{name}.sssom.tsv")
        assert [(row["predicate_id"], row["object_id"]) for row in rows] == expected + more


def test_only_the_same_thing_becomes_a_synonym():
    assert [s.text for s in LINKS.accept(0.2).to_changes().synonyms] == ["cha"]
    by_hand = LINKS.decide(lambda subject, option: True).to_changes()
    assert sorted(s.text for s in by_hand.synonyms) == ["cha", "cocoa"]


def test_an_example_that_is_a_kind_of_its_term_stays_one(tmp_path, encoder):
    sheet = tmp_path / "marked.csv"
    sheet.write_text("text,status,term_id,accept\nmatcha,broader,EX:1,x\njoe,no match,EX:2,x\n")
    links = Linker(DRINKS, encoder, examples=read_examples(sheet)).link(["Matcha", "joe"])
    assert verdicts(links) == [("broader", "tea"), ("match", "coffee")]


def test_evaluation_counts_right_and_false_matches(food):
    gold = {
        "eggplants": "aubergine",
        "lemons": "lime",
        "smoked cheddar": "Cheddar",
        "pears": "pear",
    }
    labelled = [LabelledText(text, (Tag(label),)) for text, label in gold.items()]
    labelled += [LabelledText("garden hose", ()), LabelledText("apples", ())]
    evaluation = evaluate_link(food.ontology, labelled, food.encoder)
    expected = {"right_match": 0.5, "wrong_match": 0.25, "right_broader": 0.25, "false_match": 0.5}
    assert {metric: evaluation.scores[metric] for metric in expected} == expected
    assert {mistake.text for mistake in evaluation.errors} >= {"lemons", "apples"}


def test_a_context_that_lacks_the_text_makes_no_term_likelier(food):
    [alone] = food.link("hard goat")
    [beside] = food.link(["hard goat"], contexts=["batch 7; received on Monday"])
    assert abs(beside.candidates[0].confidence - alone.candidates[0].confidence) < 0.02


def test_half_of_a_name_is_no_match(encoder):
    linker = flat(encoder, "triple negative dendritic cell", "plasma cell", "mast cell")
    assert linker.link("triple negative")[0].status == "no match"
