"""The results that CASES.md gives."""

import pytest

from ontograft import Ontology
from ontograft.ontology import Label, Restriction, Synonym


@pytest.fixture
def case(cases):
    return lambda number, **options: Ontology.load(min(cases.glob(f"{number:02}-*")), **options)


def test_undeclared_parent_is_counted_and_is_no_term(case):
    ontology = case(1)
    assert list(ontology.terms) == ["EX:1", "EX:2"]
    assert ontology.terms["EX:1"].parents == ()
    assert ontology.terms["EX:1"].outside_parents == ("PATO:0000001",)
    assert ontology.warnings == ["1 parent never declared, so left out: PATO:0000001"]


def test_sloppy_dates_and_xrefs(case):
    bread, rye = case(2).terms.values()
    assert (bread.definition, rye.parents) == ("A baked food.", ("EX:1",))
    assert bread.xrefs == ("FOOD CODE:12-3", "http://example.org/wiki/Category:Bread")


def test_undeclared_synonym_type(case):
    (oil,) = case(3).terms.values()
    assert oil.synonyms == (Synonym("EVOO", "exact", type="ABBREVIATION"),)


def test_cycles(case):
    ontology = case(4)
    assert len(ontology.terms) == 4
    assert ontology.find("Vehicle").parents == ()
    above = ontology.ancestors(ontology.find("Taxi").id)
    assert [ontology.terms[id].label for id in above] == ["Car", "Automobile", "Vehicle"]
    assert any("cycle" in warning and "Automobile" in warning for warning in ontology.warnings)


def test_missing_import(case):
    ontology = case(5)
    assert len(ontology.terms) == 2
    (warning,) = ontology.warnings
    assert "urn:example:missing-dairy" in warning


def test_owl_xml_named_owl(case, edges):
    ontology = case(6)
    assert (ontology.format, len(ontology.terms)) == ("OWL/XML", 2)
    assert edges(ontology) == {("green tea", "Tea")}


def test_languages(case):
    ontology = case(7)
    assert [t.label for t in ontology.terms.values()] == ["fruit", "aubergine", "plum", "Quitte"]
    assert ontology.warnings == ["1 term with no label in 'en': http://example.org/C4"]
    assert Label("水果", "zh") in ontology.find("fruit").labels
    german = case(7, language="DE")
    assert [t.label for t in german.terms.values()] == ["Obst", "Aubergine", "Pflaume", "Quitte"]


def test_obsolete_term_is_kept_apart(case):
    ontology = case(8)
    assert (list(ontology.terms), ontology.roots) == (["EX:1", "EX:2"], ("EX:1",))
    assert ontology.replacement("EX:3").id == "EX:2"


def test_quotes_and_pipes_in_labels(case):
    labels = [term.label for term in case(9).terms.values()]
    assert labels == ["baker's yeast", '5\'-nucleotide "flavour" mix | blend']


def test_table_of_edges(case):
    ontology = case(10)
    assert ontology.roots == ("food",)
    assert ontology.terms["tomato"].parents == ("fruit", "vegetable")


def test_skos_xl(case, edges):
    ontology = case(11)
    assert (len(ontology.terms), ontology.skos) == (2, True)
    assert edges(ontology) == {("maize", "cereal")}
    assert [synonym.text for synonym in ontology.find("maize").synonyms] == ["corn"]


def test_parent_from_an_equivalence(case, edges):
    ontology = case(12)
    assert edges(ontology) == {("LiverCell", "Cell")}
    part_of_liver = Restriction("http://example.org/partOf", "http://example.org/Liver")
    assert ontology.find("LiverCell").restrictions == (part_of_liver,)


def test_single_quoted_entity(case, edges):
    ontology = case(13)
    assert (len(ontology.terms), edges(ontology)) == (2, {("Oolong", "Tea")})
