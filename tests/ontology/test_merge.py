import pytest

from ontograft import InputError, Ontology


def obo(*terms):
    return "".join(f"[Term]\nid: {id}\nname: {name}\n" for id, name in terms)


def test_files_in_different_formats_join(write, turtle):
    first = write("a.obo", obo(("A:1", "rye")) + "is_a: B:1\n")
    second = write("b.ttl", turtle("obo:B_1 a owl:Class ; rdfs:label 'grain' ."))
    ontology = Ontology.load(first, second)
    assert (ontology.terms["A:1"].parents, ontology.warnings) == (("B:1",), [])
    assert (ontology.format, ontology.sources) == ("OBO", (first, second))


def test_one_prefix_with_two_meanings(write, turtle):
    paths = [
        write(f"{name}.ttl", turtle(f"@prefix p: <http://{name}.org/> . p:A a owl:Class ."))
        for name in "ab"
    ]
    ontology = Ontology.load(*paths)
    assert {ontology.iri(id) for id in ontology.terms} == {"http://a.org/A", "http://b.org/A"}


def test_a_renamed_term_keeps_its_first_label(write):
    shared = ("A:1", "a"), ("A:2", "b")
    first = write("a.obo", obo(*shared, ("A:3", "new")))
    ontology = Ontology.load(first, write("b.obo", obo(*shared, ("A:3", "former"))))
    assert ontology.terms["A:3"].label == "new"
    assert "named otherwise" in ontology.warnings[0]


def test_clashing_ids_are_refused(write):
    paths = write("a.csv", "id,label\n1,tea\n"), write("b.csv", "id,label\n1,soil\n")
    with pytest.raises(InputError, match=r"b\.csv: the id 1 is 'soil' here, but 'tea'"):
        Ontology.load(*paths)


def test_imports_come_from_the_catalog_and_from_the_folder(write, turtle, edges):
    top = write(
        "top.ttl",
        turtle(
            "ex:top a owl:Ontology ; owl:imports <urn:x:one> , <http://e.org/two> ."
            "ex:A a owl:Class ; rdfs:subClassOf ex:B . ex:B rdfs:subClassOf ex:C ."
        ),
    )
    write("catalog-v001.xml", '<catalog><uri name="urn:x:one" uri="my%20parts/1.ttl"/></catalog>')
    back = "ex:one a owl:Ontology ; owl:imports ex:top . "
    write("my parts/1.ttl", turtle(back + "ex:B a owl:Class ."))
    write("two.ttl", turtle("ex:C a owl:Class ."))
    ontology = Ontology.load(top)
    assert edges(ontology) == {("A", "B"), ("B", "C")}
    assert len(ontology.sources) == 3
    assert not any("import" in warning for warning in ontology.warnings)


def test_the_edges_that_a_later_file_states_are_known(write):
    own = write("own.obo", "[Term]\nid: X:1\nis_a: X:2\nis_a: X:3\n\n[Term]\nid: X:2\n")
    other = write(
        "other.obo",
        "[Term]\nid: X:1\nis_a: X:3\nintersection_of: X:4\nintersection_of: part_of X:2\n\n"
        "[Term]\nid: X:3\n\n[Term]\nid: X:4\n",
    )
    term = Ontology.load(own, other).terms["X:1"]
    assert (term.parents, term.imported_parents) == (("X:2", "X:3", "X:4"), ("X:3", "X:4"))
