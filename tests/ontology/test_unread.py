from ontograft import Ontology

TURTLE = """
@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:A a owl:Class ;
  rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom [ owl:unionOf (:B :C) ] ] .
:B a owl:Class ; rdfs:subClassOf [ owl:unionOf (:A :C) ] . :C a owl:Class .
[ owl:onProperty :q ; owl:someValuesFrom :A ] rdfs:subClassOf :C .
:p a owl:ObjectProperty ; rdfs:domain [ owl:unionOf (:A :B) ] ; rdfs:range :A, :B .
:q a owl:ObjectProperty ; owl:equivalentProperty :p .
"""


def test_what_the_model_cannot_hold_leaves_a_trace(tmp_path):
    (tmp_path / "o.ttl").write_text(TURTLE)
    ontology = Ontology.load(tmp_path / "o.ttl")
    (a, b, c), (p, q) = ontology.terms.values(), ontology.properties.values()
    assert {(r.property, r.filler) for r in a.unread} == {(p.id, x.id) for x in (b, c, p)}
    assert {(r.property, r.filler) for r in b.unread} == {("", a.id), ("", c.id)}
    assert [term.implied_by_unread for term in (a, b, c)] == [False, False, True]
    assert (p.loose, q.equivalent_to) == (("domain",), (p.id,))
