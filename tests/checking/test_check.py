import warnings
from dataclasses import replace

import numpy as np
import pytest

from ontograft import Encoder, OntograftError, Ontology, Term, check
from ontograft.checking import Findings
from ontograft.checking.edges import score_edges
from ontograft.checking.features import EdgeTable
from ontograft.checking.ranker import CorrectionModels
from ontograft.hierarchy.indexed_ontology import IndexedOntology
from ontograft.ontology import Expression, Restriction
from ontograft.ranking.linear import LinearRanker

MOVES = {"Stilton": "citrus fruit", "grapefruit": "root vegetable", "rum": "mollusc"}


@pytest.fixture(scope="module")
def findings(food, edited, encoder):
    moves = {term: {"parents": [parent]} for term, parent in MOVES.items()}
    twin = replace(food.find("green tea"), id="EX:9", label="Green_Teas", synonyms=())
    return check(edited(moves, [twin]), encoder, k=20)


def test_moved_terms_come_first_with_their_old_parent(findings, food):
    first = {f.term.label: f for f in findings[:8]}
    for term, parent in MOVES.items():
        assert (first[term].kind, first[term].current.label) == ("wrong parent", parent)
        assert first[term].proposed.id in food.find(term).parents


def test_an_odd_edge_is_doubted_less_in_a_well_kept_ontology():
    def doubt(odd_edges):
        edges = np.zeros(2000, int)
        log_ratios = np.where(np.arange(2000) < odd_edges, 6.0, -6.0)
        features = {"other_parents": edges, "plain_parents": edges, "ratio": log_ratios}
        linear = dict.fromkeys(["removed", "misplaced", "added"], LinearRanker({"ratio": 1.0}))
        table = EdgeTable(edges, edges, features)
        return CorrectionModels(linear, {}).predict(table, table).misplaced[0]

    assert 0.01 < doubt(10) < 0.1
    assert doubt(60) > 0.8


def test_by_default_only_findings_that_are_worth_a_look_are_given(food, edited, encoder):
    assert len(check(food, encoder)) < 3
    found = check(edited({"rum": {"parents": ["mollusc"]}}), encoder)
    assert "rum" in {finding.term.label for finding in found}


def test_a_duplicate_is_found(findings):
    twin = next(f for f in findings if f.kind == "duplicate")
    assert {twin.term.label, twin.proposed.label} == {"green tea", "Green_Teas"}


def test_no_proposal_makes_a_cycle(findings):
    assert len(findings) == 20
    for f in findings:
        assert f.proposed.id not in {f.term.id, *findings.ontology.descendants(f.term.id)}


def test_kgcl_holds_the_moves(findings, food, tmp_path):
    findings.write(tmp_path / "fix.kgcl", min_confidence=findings[4].confidence)
    wrong = next(f for f in findings if f.kind == "wrong parent")
    text = (tmp_path / "fix.kgcl").read_text()
    assert f"delete edge {wrong.term.id} rdfs:subClassOf {wrong.current.id}" in text
    assert f"create edge {wrong.term.id} rdfs:subClassOf {wrong.proposed.id}" in text


def test_no_finding_becomes_a_change_without_a_threshold(findings, tmp_path):
    for call in (findings.changes, lambda: findings.write(tmp_path / "fix.kgcl")):
        with pytest.raises(OntograftError, match=r"unreviewed.*min_confidence="):
            call()
    assert not list(tmp_path.iterdir())


def test_too_few_edges():
    with pytest.raises(OntograftError, match="needs 30, and has 0"):
        check(Ontology([Term("a", "apple")]))


def test_a_chain_gives_finite_confidences(tiny_model):
    terms = [Term(f"X:{n}", f"level {n}", parents=(f"X:{n - 1}",) * bool(n)) for n in range(45)]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        scores = score_edges(IndexedOntology(Ontology(terms), Encoder(tiny_model)))
        assert not check(Ontology(terms), tiny_model, k=5, only="wrong")
    assert all(np.isfinite(values).all() for values in scores)


@pytest.fixture(scope="module")
def faulty(food, edited, encoder):
    """Every finding on the example with a fault of each kind, and two that it must leave."""
    citrus, mollusc = food.find("citrus fruit").id, food.find("mollusc").id
    definition = Expression("and", (citrus,), (Restriction("made_from", mollusc),))
    changes = {
        "Stilton": {"parents": ["citrus fruit"], "defined_as": (definition,)},
        "rum": {"parents": ["mollusc"], "imported_parents": (mollusc,)},
        "green tea": {"parents": ["beverage"], "definition": ""},
        "grapefruit": {"parents": ["fruit"], "definition": "A citrus fruit that is bitter."},
        "lemon": {"parents": ["citrus fruit", "mollusc"]},
    }
    extra = [
        Term(f"EX:9{n}", label, parents=(food.find("seasoning").id,))
        for n, label in enumerate(["imitation sausage", "coffee substitute", "smoked sausage"])
    ]
    return check(edited(changes, extra), encoder, k=10_000)


def fixes(findings, label):
    own = (f for f in findings if f.term.label == label)
    return [(f.kind, f.current and f.current.label, f.proposed.label) for f in own]


def test_names_and_definitions_imply_parents(faulty):
    first = faulty[:15]
    assert ("broad parent", "beverage", "tea") in fixes(first, "green tea")
    assert ("definition mismatch", "fruit", "citrus fruit") in fixes(first, "grapefruit")
    assert ("extra parent", "mollusc", "citrus fruit") in fixes(first, "lemon")


def test_a_privative_modifier_implies_no_parent(faulty):
    def proposed(label):
        return {parent for *_, parent in fixes(faulty, label)}

    assert "sausage" in proposed("smoked sausage")
    assert "imitation sausage" not in proposed("smoked sausage")
    assert "sausage" not in proposed("imitation sausage")
    assert "coffee" not in proposed("coffee substitute")


@pytest.mark.parametrize("label", ["Stilton", "rum"])
def test_a_genus_or_an_imported_edge_is_never_dropped(faulty, label):
    assert {current for _, current, _ in fixes(faulty, label)} == {None}


def test_no_parent_gives_way_to_a_less_specific_one(faulty):
    moves = [f for f in faulty if f.current and f.proposed.id not in f.term.parents]
    assert len(moves) > 100
    for f in moves:
        assert f.proposed.id not in faulty.ontology.ancestors(f.term.id)
        assert not set(f.proposed.label.split()) < set(f.current.label.split())


def test_each_finding_exports_what_it_says(faulty):
    for finding in {f.kind: f for f in reversed(faulty)}.values():
        changes = Findings(faulty.ontology, [finding]).changes(min_confidence=0)
        parents = {*finding.term.parents, finding.proposed.id}
        parents.discard(finding.current and finding.current.id)
        if finding.kind != "duplicate":
            assert (
                set(changes.applied_to(faulty.ontology).terms[finding.term.id].parents) == parents
            )


def test_one_edge_is_blamed_for_the_clashes_that_it_causes(encoder, food):
    def id(label):
        return food.find(label).id

    cheeses = [term for term in food.terms.values() if id("cheese") in term.parents]
    changed = [replace(term, parents=(*term.parents, id("dairy product"))) for term in cheeses]
    changed += [
        replace(food.find("cheese"), parents=(id("citrus fruit"),)),
        replace(food.find("dairy product"), disjoint_with=(id("fruit"),)),
    ]
    terms = food.terms | {term.id: term for term in changed}
    first, *rest = check(food.with_terms(terms.values()), encoder)
    assert (first.term.label, first.current.label) == ("cheese", "citrus fruit")
    assert f"it puts {len(cheeses)} terms below two disjoint ones" in first.evidence
    clashes = [finding for finding in rest if finding.kind == "disjoint parents"]
    assert len(clashes) == len(cheeses) > 1
    assert all('"cheese" is under "citrus fruit"' in finding.evidence for finding in clashes)
    assert max(finding.confidence for finding in clashes) < 0.1


def test_a_single_slip_in_a_small_ontology_comes_first(encoder, food):
    parents = (food.find("citrus fruit").id,)
    slip = Term("EX:9", "buffalo milk", "Milk of the water buffalo.", parents=parents)
    first = check(food.with_terms([*food.terms.values(), slip]), encoder, k=1)[0]
    assert (first.term.id, first.fix) == ("EX:9", "move from citrus fruit to milk")
