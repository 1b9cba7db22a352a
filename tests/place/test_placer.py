import os
from dataclasses import replace
from pathlib import Path

import pytest

from ontograft import OntograftError, Ontology, Placer, Term, example, read_new_terms
from ontograft.ontology import Synonym


def labels(position):
    return tuple(term.label if term else "" for term in (position.parent, position.child))


@pytest.mark.parametrize(
    ("term", "parent"),
    [
        ("pomelo", "citrus fruit"),
        ("Gorgonzola", "blue cheese"),
        ("tequila", "spirit"),
        ("oolong tea", "tea"),
        ("gyoza", "dumpling"),
        ("dumpling", "prepared dish"),
    ],
)
def test_leaves_find_their_parent_in_the_ontology_or_the_sheet(placed, term, parent):
    assert labels(placed[term].best) == (parent, "")
    assert placed[term].status == "new"


def test_a_general_term_goes_above_the_child_that_names_it(food):
    citrus = food.find("citrus fruit")
    flattened = food.with_terms(
        replace(term, parents=citrus.parents) if citrus.id in term.parents else term
        for term in food.terms.values()
        if term.id != citrus.id
    )
    best = Placer(flattened).place(citrus.label, citrus.definition).best
    assert labels(best) in {("fruit", child) for child in ("orange", "lemon", "grapefruit")}
    assert 'the child\'s definition mentions "citrus fruit"' in best.evidence


def test_evidence_quotes_the_name_and_the_siblings(placed):
    assert 'mentions "citrus fruit"' in placed["pomelo"].best.evidence
    assert "grapefruit" in placed["pomelo"].best.evidence


def test_positions_are_distinct_and_ordered(placed):
    for placement in placed.values():
        confidence = [position.confidence for position in placement.positions]
        assert confidence == sorted(confidence, reverse=True)
        assert 0 <= confidence[-1] <= confidence[0] <= 1
        assert len({(p.parent, p.child) for p in placement.positions}) == 5


def test_statuses(placer, placed, food):
    assert placed["eggplant"].status == "exists"
    assert placed["eggplant"].match.label == "aubergine"
    assert placed["torque wrench"].status == "no fit"
    old = next(iter(food.obsolete.values()))
    sheet = [
        Term("", "Oily_Fishes"),
        Term("", "orange", "A colour between red and yellow in the spectrum of light."),
        Term("", old.label.removeprefix("obsolete ")),
        Term("", "yuzu", synonyms=(Synonym("yuja"),)),
        Term("", "Yuja"),
    ]
    results = placer.place_all(sheet)
    assert [p.status for p in results] == ["exists", "homonym", "obsolete", "new", "duplicate"]
    assert results[2].match == food.replacement(old.id)
    assert [p.term.id for p in results] == [f"new:{n}" for n in range(1, 6)]


def test_a_row_that_exists_is_no_parent(placer):
    results = placer.place_all(["tea", "oolong tea"], k=50)
    assert results[1].best.parent.id.startswith("EX:")
    assert "new:1" not in {p.parent.id for p in results[1].positions if p.parent}


def test_a_term_that_exists_is_not_placed_around_itself(placer):
    for placement in list(placer.place_all(["cheese", "pomelo", "pomelo"], k=20))[::2]:
        assert all(placement.match not in (p.parent, p.child) for p in placement.positions)


def test_a_term_that_exists_is_not_its_own_evidence_and_gets_no_proposals(placer, food):
    related = [term for term in food.terms.values() if term.restrictions][:10]
    placed = placer.place_all([Term("", term.label, term.definition) for term in related])
    assert len(placed) == 10
    for placement in placed:
        assert (placement.status, placement.proposals) == ("exists", ())
        siblings = placement.best.evidence.partition("nearest siblings: ")[2]
        assert placement.term.label not in siblings.split(", ")


def test_independent_terms_are_never_each_others_parents(placer, food):
    results = placer.place_all(read_new_terms(example.NEW_TERMS), k=30, independent=True)
    assert all(p.parent.id in food.terms for r in results for p in r.positions if p.parent)


def test_terms_that_define_each_other_form_no_cycle(placer):
    names = ["zorble", "quillet", "frandle"]
    sheet = [Term(n, n, f"A {names[i - 1]} which is baked.") for i, n in enumerate(names)]
    above = {p.term.id: p.best.parent and p.best.parent.id for p in placer.place_all(sheet)}
    assert sum(parent in names for parent in above.values()) == 2


def test_under_keeps_to_a_branch(placer, food):
    top = food.find("cheese")
    placement = placer.place("pomelo", "A large citrus fruit.", k=200, under="cheese")
    parents = {position.parent.id for position in placement.positions}
    assert parents == {top.id, *food.descendants(top.id)}
    both = placer.place("pomelo", "A large citrus fruit.", k=200, under=["cheese", "lemon"])
    assert {position.parent.id for position in both.positions} == {*parents, food.find("lemon").id}


def test_imported_terms_are_parents_but_never_move(placer):
    term = ("bivalve mollusc", "A mollusc with two hinged shells, such as the oyster.")
    positions = placer.place(*term, k=20, prefixes=["MINE"]).positions
    assert labels(positions[0]) == ("mollusc", "")
    assert len(positions) == 20
    assert not any(position.child for position in positions)


def test_k_past_the_shortlist_is_filled(placer):
    assert len(placer.place("kumquat", k=280).positions) == 280


def test_ids_and_file_order_change_nothing(food, placed):
    other = {id: f"Z:{10**6 - n}" for n, id in enumerate(food.terms)}
    renamed = [
        replace(t, id=other[t.id], parents=tuple(other[p] for p in t.parents))
        for t in food.terms.values()
    ]
    for placement in Placer(Ontology(renamed)).place_all(read_new_terms(example.NEW_TERMS)):
        expected = placed[placement.term.label].positions
        assert [(labels(p), p.confidence) for p in placement.positions] == [
            (labels(p), p.confidence) for p in expected
        ]


def test_a_damaged_ranker_is_fitted_again_to_the_same_result(food, placer):
    before = placer.place("kumquat")
    stored = list((Path(os.environ["ONTOGRAFT_CACHE"]) / "rankers").glob("*.npz"))
    whole = {path: path.read_bytes() for path in stored}
    for path, data in whole.items():
        path.write_bytes(data[:2000] + b"damage" + data[2006:])
    assert Placer(food).place("kumquat") == before
    assert sum(path.read_bytes() == data for path, data in whole.items()) == 2
    for path, data in whole.items():
        path.write_bytes(data)


TOOLS = {
    "hand tool": ["hammer", "screwdriver", "chisel", "hand saw", "pliers", "spanner"],
    "power tool": ["drill", "circular saw", "angle grinder", "belt sander"],
    "fastener": ["screw", "nail", "bolt", "rivet", "washer"],
    "paint": ["primer", "varnish", "emulsion paint", "gloss paint"],
    "garden equipment": ["lawn mower", "rake", "spade", "wheelbarrow", "hose", "trowel"],
}


def test_thirty_labels_with_no_definitions():
    terms = [Term(top, top) for top in TOOLS]
    terms += [Term(n, n, parents=(top,)) for top, names in TOOLS.items() for n in names]
    results = Placer(Ontology(terms)).place_all(["claw hammer", "spray paint", "garden fork"])
    assert [p.best.parent.id for p in results] == ["hammer", "paint", "garden equipment"]


def test_an_ontology_with_no_edges():
    flat = Ontology(Term(n, n) for top, names in TOOLS.items() for n in (top, *names))
    sheet = [Term("", "ClawHammer"), Term("", "masonry_nail")]
    assert [p.best.parent.id for p in Placer(flat).place_all(sheet)] == ["hammer", "nail"]


def test_apostrophes_and_two_terms(cases):
    ontology = Ontology.load(cases / "09-apostrophes.obo")
    [placement] = Placer(ontology).place_all(read_new_terms(cases / "09-new-terms.tsv"))
    assert placement.best.parent.id == "EX:1"


def test_a_cycle_in_the_ontology(cases):
    placement = Placer(Ontology.load(cases / "04-cycle.ttl")).place("water taxi", k=50)
    assert placement.best.parent.label.lower() == "taxi"
    assert all(p.parent != p.child or not p.parent for p in placement.positions)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ([Term("EX:0000064", "spanner")], "which the ontology uses for 'aubergine'"),
        ([Term("N:1", "a"), Term("N:1", "b")], "N:1 is given to two different terms"),
        ([Term("", " ", "A bean.")], "needs a label"),
        (["x" * 1001], "needs a label"),
    ],
)
def test_bad_sheets(placer, sheet, message):
    with pytest.raises(OntograftError, match=message):
        placer.place_all(sheet)


def test_odd_labels_get_positions(placer):
    results = placer.place_all(["???", "茶", "=1+1", "\U0001f375", "a"], k=2)
    assert [len(p.positions) for p in results] == [2] * 5
    assert len(placer.place_all([])) == 0
