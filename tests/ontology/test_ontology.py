from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft import OntograftError, Ontology, Term


@pytest.fixture(scope="module")
def bakery():
    return Ontology.load(Path(__file__).parent / "bakery" / "bakery.obo")


@pytest.mark.parametrize(
    "text", ["EX:2", "ex_2", "http://purl.obolibrary.org/obo/EX_2", " Bread ", "BRD", "EX:20"]
)
def test_find(bakery, text):
    assert bakery.find(text).id == "EX:2"


def test_find_says_why_it_fails(bakery):
    with pytest.raises(OntograftError, match="obsolete; it is replaced by EX:2"):
        bakery.find("EX:5")
    with pytest.raises(OntograftError, match="no term"):
        bakery.find("cake")
    with pytest.raises(OntograftError, match=r"1 \(bank\), 2 \(bank\)"):
        Ontology([Term("1", "bank"), Term("2", "bank")]).find("bank")


@pytest.mark.parametrize(
    "name", ["part-of", "part_of", "partOf", "is part of", "BFO:0000050", "BFO_0000050"]
)
def test_following(bakery, name):
    parts = bakery.following(name)
    assert (parts.relation, bakery.relation) == ("BFO:0000050", None)
    assert (parts.children("EX:2"), parts.roots) == (("EX:3", "EX:4"), ("EX:1", "EX:2"))
    assert parts.following("is-a") is bakery


def test_following_lists_the_relations(bakery):
    with pytest.raises(OntograftError, match=r"is-a, part of \(BFO:0000050\)"):
        bakery.following("eats")


def test_with_terms_leaves_the_original_alone(bakery):
    assert bakery.children("EX:1") == ("EX:2", "EX:3")
    fewer = bakery.with_terms(term for id, term in bakery.terms.items() if id != "EX:2")
    assert fewer.children("EX:1") == ("EX:3",)
    assert fewer.terms["EX:4"].outside_parents == ("EX:2",)
    assert fewer.obsolete == bakery.obsolete
    assert bakery.terms["EX:4"].parents == ("EX:2", "EX:3")


def test_iris_and_prefixes(bakery):
    assert bakery.iri("NEW:7") == "http://purl.obolibrary.org/obo/NEW_7"
    assert bakery.iri("two words") == "http://purl.obolibrary.org/obo/ex#two%20words"
    assert bakery.prefixes["EX"] == "http://purl.obolibrary.org/obo/EX_"


def test_replacement_follows_chains_and_survives_loops():
    chain = {"a": "b", "b": "c", "x": "y", "y": "x"}
    old = [Term(id, id, obsolete=True, replaced_by=(new,)) for id, new in chain.items()]
    ontology = Ontology([*old, Term("c", "c", alt_ids=("d",))])
    assert [ontology.replacement(id).id for id in "abcd"] == ["c"] * 4
    assert ontology.replacement("x") is None


def test_repeated_ids_are_refused():
    with pytest.raises(OntograftError, match="more than one term: a"):
        Ontology([Term("a", "x"), Term("a", "y", obsolete=True)])


def test_a_long_cycle():
    ontology = Ontology(Term(str(n), "", parents=(str((n + 1) % 5000),)) for n in range(5000))
    assert len(ontology.ancestors("0")) == len(ontology.descendants("0")) == 4999
    assert [len(cycle) for cycle in ontology.cycles] == [5000]


@given(st.lists(st.lists(st.sampled_from("0123456"), max_size=2), min_size=7, max_size=7))
def test_cycles_are_the_mutual_ancestors(parents):
    ontology = Ontology(Term(str(n), "", parents=tuple(above)) for n, above in enumerate(parents))
    mutual = {id: ontology.ancestors(id) & ontology.descendants(id) for id in ontology.terms}
    assert set(ontology.cycles) == {tuple(sorted({id, *ids})) for id, ids in mutual.items() if ids}
