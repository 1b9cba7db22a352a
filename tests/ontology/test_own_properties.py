import pytest

from ontograft import Ontology, UnknownTermError
from ontograft.ontology import Synonym


@pytest.fixture
def case(cases):
    return lambda name: Ontology.load(cases / "22-rdf" / name)


def test_iso_25964_links(case, edges):
    assert edges(case("iso.ttl")) == {("saw", "tool"), ("hammer", "tool")}


def test_sub_properties(case, edges):
    ontology = case("subprop.ttl")
    key = ontology.find("Allen key")
    assert (edges(ontology), ontology.warnings) == ({("hex key", "tool")}, [])
    assert key.definition == "A bent hexagonal rod that turns screws."


def test_properties_known_by_name_or_label(case):
    ontology = case("own-properties.ttl")
    assert all(term.definition for term in ontology.terms.values())
    synonyms = (Synonym("HD", type="abbreviation"), Synonym("percussion drill"))
    assert ontology.find("hammer drill").synonyms == synonyms


def test_an_id_given_twice(case):
    ontology = case("repeated-id.obo")
    assert "EX:2 ('saw', not 'chisel')" in ontology.warnings[0]
    assert (ontology.terms["EX:2"].label, ontology.terms["EX:2"].synonyms) == ("saw", ())


def test_standard_properties_win_and_notes_are_no_definitions(load, turtle):
    text = """
        ex:code rdfs:subPropertyOf rdfs:label . ex:exampleOfUse rdfs:subPropertyOf rdfs:comment .
        ex:logicDefinition rdfs:subPropertyOf skos:definition .
        skos:broadMatch rdfs:subPropertyOf skos:broader .
        ex:like rdfs:subPropertyOf skos:broadMatch .
        ex:a a skos:Concept ; rdfs:label "saw" ; ex:code "Blade" ; skos:definition "It cuts." ;
            ex:definition "A blade." ; skos:broadMatch ex:b ; ex:like ex:b .
        ex:b a skos:Concept ; rdfs:label "axe" ; ex:exampleOfUse "Chop." ;
            ex:logicDefinition "A(x)" ; ex:definitionSource "A book" ."""
    saw, axe = load("a.ttl", turtle(text)).terms.values()
    assert (saw.label, saw.definition, saw.parents, axe.definition) == ("saw", "It cuts.", (), "")


@pytest.mark.parametrize(
    ("statement", "is_obsolete"),
    [
        ("ex:isDeprecated true", True),
        ("ex:isDeprecated false", False),
        ("ex:status <http://example.org/concept-status/DEPRECATED>", True),
        ('ex:term_status "stable"', False),
    ],
)
def test_deprecation(load, turtle, statement, is_obsolete):
    ontology = load("a.ttl", turtle(f"ex:a a owl:Class ; {statement} . ex:b a owl:Class ."))
    assert ("ex:a" in ontology.obsolete) == is_obsolete


def test_an_import_may_declare_the_property(write, load, turtle):
    write("notes.ttl", turtle("ex:P7 rdfs:subPropertyOf obo:IAO_0000118 ."))
    text = 'ex: a owl:Ontology ; owl:imports ex:notes.ttl . ex:a a owl:Class ; ex:P7 "Allen key" .'
    assert load("a.ttl", turtle(text)).find("Allen key").id == "ex:a"


def test_notations_and_collections(load, turtle):
    text = """
        ex:a a skos:Concept ; skos:prefLabel "saw" ; skos:notation "01.1" .
        ex:b a skos:Concept ; skos:prefLabel "hacksaw" ; skos:broader ex:a .
        ex:c a skos:Concept ; skos:prefLabel "axe" . ex:d a skos:Concept ; skos:prefLabel "ink" .
        ex:all a skos:Collection ; skos:prefLabel "Cutting tools" ; skos:member ex:a, ex:more .
        ex:more a skos:OrderedCollection ; skos:memberList (ex:c ex:all) .
        ex:none a skos:Collection ; skos:member ex:gone ."""
    ontology = load("a.ttl", turtle(text))
    assert ontology.find("01.1").label == "saw"
    for name in "cutting tools", "ex:all", "http://example.org/more":
        assert sorted(ontology.branches(name)) == ["ex:a", "ex:b", "ex:c"]
    with pytest.raises(UnknownTermError, match="has no live term"):
        ontology.branches("ex:none")
