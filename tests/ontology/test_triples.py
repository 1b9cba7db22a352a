import pytest

from ontograft.ontology import Expression, Restriction


@pytest.fixture
def read(load, turtle):
    return lambda statements: load("a.ttl", turtle(statements))


def test_texts_on_linked_nodes(read):
    (term,) = read(
        "ex:A a owl:Class ; oio:hasRelatedSynonym ex:n1 ; oio:hasDefinition [ rdfs:label 'Def.' ] ."
        "ex:n1 rdfs:label 'other name' . oio:Synonym a owl:Class ."
    ).terms.values()
    assert (term.synonyms[0].text, term.definition) == ("other name", "Def.")


def test_comments_stand_in_for_definitions_except_in_obo_ontologies(read):
    ontology = read(
        "ex:A a owl:Class ; rdfs:comment 'Note.'@en ; skos:definition 'Def.' ."
        "ex:B a owl:Class ; rdfs:comment 'Note.' . obo:X_1 a owl:Class ; rdfs:comment 'To do.' ."
    )
    definitions = {id: term.definition for id, term in ontology.terms.items()}
    assert definitions == {"ex:A": "Def.", "ex:B": "Note.", "X:1": ""}


def test_an_english_iri_beats_a_foreign_label(read):
    ontology = read(
        "ex:HamTopping a owl:Class ; rdfs:label 'CoberturaDePresunto'@pt ."
        "ex:Gruner_Tee a owl:Class ; rdfs:label 'Grüner Tee'@de ."
    )
    assert [term.label for term in ontology.terms.values()] == ["Grüner Tee", "HamTopping"]
    assert ontology.find("CoberturaDePresunto").id == "ex:HamTopping"


def test_class_axioms(read):
    ontology = read(
        "ex:A a owl:Class ; rdfs:subClassOf owl:Thing ; owl:equivalentClass ex:D ."
        "ex:B a owl:Class ; rdfs:subClassOf [ owl:onProperty ex:p ; owl:allValuesFrom ex:A ] ,"
        "  [ owl:complementOf ex:A ] ."
        "ex:C a owl:Class ; owl:equivalentClass [ owl:unionOf ( ex:B ex:A ) ] . ex:D a owl:Class ."
        "[] a owl:AllDisjointClasses ; owl:members ( ex:A ex:B ) . ex:i a ex:A ."
    )
    a, b, c, d = ontology.terms.values()
    assert (a.disjoint_with, b.disjoint_with, d.equivalent_to) == (("ex:B",), ("ex:A",), ("ex:A",))
    assert b.restrictions == (Restriction("ex:p", "ex:A", "all"),)
    assert c.defined_as == (Expression("or", ("ex:A", "ex:B")),)
    assert not any(term.parents or term.outside_parents for term in (a, b, c, d))
    assert ontology.left_out == {"complex superclass expressions": 1, "individuals": 1}


@pytest.mark.parametrize(("count", "implied"), [(0, ()), (10, (Restriction("ex:p", "ex:B"),))])
def test_a_cardinality_above_zero_implies_some(read, count, implied):
    restriction = f"[ owl:onProperty ex:p ; owl:onClass ex:B ; owl:qualifiedCardinality {count} ]"
    (term,) = read(f"ex:A a owl:Class ; rdfs:subClassOf {restriction} .").terms.values()
    assert term.restrictions == implied


def test_properties(read):
    ontology = read(
        "ex:p a owl:ObjectProperty , owl:TransitiveProperty ; rdfs:subPropertyOf ex:r ;"
        "  owl:inverseOf ex:q ; rdfs:domain [ owl:unionOf ( ex:A ex:B ) ] ; rdfs:range ex:A ."
        "ex:q a owl:ObjectProperty . ex:r a owl:DatatypeProperty ."
    )
    p, q, r = ontology.properties.values()
    assert (p.domain, p.range, p.parents) == (("ex:A", "ex:B"), ("ex:A",), ("ex:r",))
    assert (p.characteristics, q.inverse_of, r.kind) == (("transitive",), ("ex:p",), "data")


def test_a_file_with_no_declarations(read, edges):
    assert edges(read("ex:A rdfs:subClassOf ex:B .")) == {("A", "B")}
    assert read("ex:A skos:broader ex:B .").skos


def test_ways_to_be_obsolete(read):
    ontology = read(
        "ex:A a owl:Class ; owl:deprecated false . ex:B a owl:DeprecatedClass ."
        "ex:C a owl:Class ; rdfs:subClassOf oio:ObsoleteClass ."
    )
    assert list(ontology.obsolete) == ["ex:B", "ex:C"]


def test_standard_prefixes_need_no_declaration(load):
    text = 'Prefix: : <http://e.org/>\nOntology:\nClass: A\n Annotations: rdfs:label "tea"\n'
    assert load("a.omn", text).terms["http://e.org/A"].label == "tea"


def test_a_bare_new_id_joins_the_namespace_of_the_terms(load):
    ontology = load("a.nt", "<http://a.org/b#Tea> a <http://www.w3.org/2002/07/owl#Class> .\n")
    assert ontology.iri("Oolong") == "http://a.org/b#Oolong"
