import pytest
import rdflib
from rdflib import OWL, RDFS, SKOS
from rdflib.compare import isomorphic

from ontograft import export_sheet
from ontograft.errors import OntograftError
from ontograft.export import Changes, Edge, Merge, check_merged, write_merged
from ontograft.ontology import Ontology, Term

OBO = rdflib.Namespace("http://purl.obolibrary.org/obo/")
TURTLE = """
@prefix EX: <http://purl.obolibrary.org/obo/EX_> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
EX:1 a owl:Class ; rdfs:label "drink" ; rdfs:seeAlso [ rdfs:comment "kept" ] .
EX:2 a owl:Class ; rdfs:label "green tea" ; rdfs:subClassOf EX:1 ,
    [ a owl:Restriction ; owl:onProperty EX:part ; owl:someValuesFrom EX:1 ] .
[ a owl:Axiom ; owl:annotatedSource EX:2 ; owl:annotatedProperty rdfs:subClassOf ;
    owl:annotatedTarget EX:1 ; rdfs:comment "about the old edge" ] .
"""


def shape(ontology):
    return {t.id: (t.label, t.definition, t.parents) for t in ontology.terms.values()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_obo_keeps_the_users_text(tmp_path, load, tea_text, newline):
    ontology = load(tea_text.replace("\n", newline), "tea.obo")
    changes = Changes(
        (Term("EX:9", "tea", parents=("EX:1",)),), (Edge("EX:2", "EX:9"),), (Edge("EX:2", "EX:1"),)
    )
    write_merged(changes, ontology, tmp_path / "out.obo")
    expected = tea_text.replace("""EX:1 {source="PMID:1"} ! baker's drink""", "EX:9 ! tea").replace(
        "[Typedef]", "[Term]\nid: EX:9\nname: tea\nis_a: EX:1 ! baker's drink\n\n[Typedef]"
    )
    assert (tmp_path / "out.obo").read_bytes() == expected.replace("\n", newline).encode()


@pytest.mark.parametrize("relation", ["is-a", "part of"])
@pytest.mark.parametrize("name", ["obo", "ttl", "owl", "nt", "jsonld"])
def test_every_output_reads_back_as_the_completed_ontology(
    tmp_path, tea, insertion, name, relation
):
    followed = tea.following(relation)
    write_merged(insertion, followed, tmp_path / f"out.{name}")
    found = Ontology.load(tmp_path / f"out.{name}").following(followed.relation or "is-a")
    assert shape(found) == shape(insertion.applied_to(followed))


def test_a_conversion_says_what_it_leaves_out(tmp_path, tea, insertion, caplog):
    write_merged(insertion, tea, tmp_path / "out.csv")
    assert shape(Ontology.load(tmp_path / "out.csv")) == shape(insertion.applied_to(tea))
    assert "leaves out other relations" in caplog.text


@pytest.mark.parametrize("name", ["out.obo", "out.ttl"])
def test_a_merged_duplicate_leads_to_its_replacement(tmp_path, tea, merge, name):
    write_merged(merge, tea, tmp_path / name)
    found = Ontology.load(tmp_path / name)
    assert (found.replacement("EX:4").id, found.obsolete["EX:4"].parents) == ("EX:3", ())
    assert [label.text for label in found.obsolete["EX:4"].labels] == ["obsolete sen-cha"]


def test_rdf_keeps_every_other_triple_and_gives_the_same_bytes(tmp_path, load):
    ontology = load(TURTLE, "tea.ttl")
    for name in ("a.ttl", "b.ttl"):
        write_merged(Changes(deleted=(Edge("EX:2", "EX:1"),)), ontology, tmp_path / name)
    expected = rdflib.Graph().parse(data=TURTLE)
    expected.remove((OBO.EX_2, RDFS.subClassOf, OBO.EX_1))
    expected.remove((expected.value(None, OWL.annotatedSource, OBO.EX_2), None, None))
    assert isomorphic(rdflib.Graph().parse(tmp_path / "a.ttl"), expected)
    assert (tmp_path / "a.ttl").read_bytes() == (tmp_path / "b.ttl").read_bytes()


def test_deleting_along_a_relation_leaves_is_a_alone(tmp_path, load):
    parts = load(TURTLE, "tea.ttl").following("EX:part")
    write_merged(Changes(deleted=(Edge("EX:2", "EX:1"),)), parts, tmp_path / "a.ttl")
    graph = rdflib.Graph().parse(tmp_path / "a.ttl")
    assert list(graph[OBO.EX_2 : RDFS.subClassOf]) == [OBO.EX_1]
    assert not list(graph[: OWL.onProperty])


def test_skos_keeps_its_inverse_edges_and_scheme(tmp_path, load):
    ontology = load(
        f"""@prefix skos: <{SKOS}> . @prefix EX: <{OBO}EX_> .
        EX:1 a skos:Concept ; skos:prefLabel "drink" ; skos:narrower EX:2 ; skos:inScheme EX:s .
        EX:2 a skos:Concept ; skos:prefLabel "green tea" .""",
        "tea.ttl",
    )
    changes = Changes(
        (Term("EX:8", "tea", parents=("EX:9",)), Term("EX:9", "hot drink", parents=("EX:1",))),
        (Edge("EX:2", "EX:8"),),
        (Edge("EX:2", "EX:1"),),
    )
    write_merged(changes, ontology, tmp_path / "a.ttl")
    graph = rdflib.Graph().parse(tmp_path / "a.ttl")
    edges = {(OBO.EX_2, OBO.EX_8), (OBO.EX_8, OBO.EX_9), (OBO.EX_9, OBO.EX_1)}
    assert set(graph[: SKOS.broader]) == {(c, p) for p, c in graph[: SKOS.narrower]} == edges
    assert graph.value(OBO.EX_8, SKOS.inScheme) == OBO.EX_s


@pytest.mark.parametrize(
    "case", ["06-owlxml-named-owl.owl", "12-genus-only.ofn", "13-single-quoted-entity.rdf"]
)
def test_any_owl_syntax_is_written_as_rdf(tmp_path, cases, case, caplog):
    ontology = Ontology.load(cases / case)
    changes = Changes((Term("EX:9", "new", parents=ontology.roots[:1]),))
    write_merged(changes, ontology, tmp_path / "a.owl")
    found = Ontology.load(tmp_path / "a.owl")
    expected = changes.applied_to(ontology)
    assert {found.iri(id): [*map(found.iri, t.parents)] for id, t in found.terms.items()} == {
        expected.iri(id): [*map(expected.iri, t.parents)] for id, t in expected.terms.items()
    }
    assert "conversion" not in caplog.text


def test_an_edge_from_a_logical_definition_stays_with_a_warning(tmp_path, cases, caplog):
    ontology = Ontology.load(cases / "12-genus-only.ofn")
    term = next(term for term in ontology.terms.values() if term.parents)
    write_merged(Changes(deleted=(Edge(term.id, term.parents[0]),)), ontology, tmp_path / "a.ttl")
    assert "are not deleted" in caplog.text


def test_a_table_keeps_its_shape(tmp_path, load):
    ontology = load("Drinks;;;\ncode;name;parent;owner\n1;drink;;Ann\n2;green tea;1;Bo\n", "a.csv")
    changes = Changes((Term("9", "tea", parents=("1",)),), (Edge("2", "9"),), (Edge("2", "1"),))
    write_merged(changes, ontology, tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == (
        "Drinks;;;\ncode;name;parent;owner\n1;drink;;Ann\n2;green tea;9;Bo\n9;tea;1;\n"
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [("tea.obo", "is an input"), ("a.owx", r"one of \.obo"), ("a.json", "cannot write")],
)
def test_bad_names_are_refused_before_any_work(tmp_path, tea, name, message):
    with pytest.raises(OntograftError, match=message):
        check_merged(tea, tmp_path / name)


SOURCES = {
    "a.obo": "[Term]\nid: EX:1\nname: %s\n",
    "a.ttl": "<http://ex.org/1> a <http://www.w3.org/2002/07/owl#Class> ;\n"
    '  <http://www.w3.org/2000/01/rdf-schema#label> "%s" .\n',
    "a.owl": '<?xml version="1.0" encoding="UTF-8"?>\n<rdf:RDF '
    f'xmlns:owl="{rdflib.OWL}" xmlns:rdf="{rdflib.RDF}" xmlns:rdfs="{rdflib.RDFS}">'
    '<owl:Class rdf:about="http://ex.org/1"><rdfs:label>%s</rdfs:label></owl:Class></rdf:RDF>',
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    ("label", "saved", "named"),
    [
        ("żurek", "utf-8", "cp1250"),
        ("żurek", "utf-16", "cp1250"),
        ("żurek", "cp1250", "cp1250"),
        ("żurek", "utf-16", None),
        ("crème fraîche", "cp1252", None),
    ],
)
def test_text_survives_loading_and_merging_in_any_encoding(tmp_path, name, label, saved, named):
    (tmp_path / name).write_text(SOURCES[name] % label, encoding=saved)
    ontology = Ontology.load(tmp_path / name, encoding=named)
    write_merged(Changes(), ontology, tmp_path / f"new-{name}")
    assert [term.label for term in ontology.terms.values()] == [label]
    assert (tmp_path / f"new-{name}").read_bytes() == (tmp_path / name).read_bytes()
    write_merged(Changes((Term("EX:9", f"a {label}"),)), ontology, tmp_path / f"new-{name}")
    assert (tmp_path / f"new-{name}").read_text(encoding=saved).count(label) == 2


@pytest.mark.parametrize("name", ["a.ttl", "a.owl"])
def test_a_merged_rdf_term_has_one_label(tmp_path, load, name):
    changes = Changes(merged=(Merge("EX:2", "EX:1"),))
    write_merged(changes, load(TURTLE, "tea.ttl"), tmp_path / name)
    labels = rdflib.Graph().parse(tmp_path / name)[OBO.EX_2 : RDFS.label]
    assert list(map(str, labels)) == ["obsolete green tea"]


@pytest.mark.parametrize("ending", ["owl", "ttl", "nt", "jsonld", "obo", "csv"])
def test_a_control_character_becomes_a_space(tmp_path, cases, caplog, ending):
    folder, path = cases / "23-control-character", tmp_path / f"a.{ending}"
    ids = {"new_ids": "EX:2-EX:9", "decisions": tmp_path / "a.sqlite"}
    export_sheet(Ontology.load(folder / "base.owl"), folder / "review.csv", merged=path, **ids)
    assert Ontology.load(path).terms["EX:2"].definition == "A yeast that is de hydrated."
    assert "line 2: the definition holds a control character" in caplog.text


def test_rdf_xml_keeps_the_texts_and_types_that_it_can_hold(tmp_path, load, caplog):
    more = r"""EX:i a <http://x.org/123>, owl:Thing ; rdfs:comment "a\r\nb", "  ", "c%sd" ."""
    write_merged(Changes(), load(TURTLE + more % r"\u0002", "tea.ttl"), tmp_path / "a.owl")
    expected = rdflib.Graph().parse(data=TURTLE + more % " ")
    assert isomorphic(rdflib.Graph().parse(tmp_path / "a.owl"), expected)
    assert "1 subject with a control character" in caplog.text


def test_rdf_xml_refuses_by_name_a_property_that_it_cannot_hold(tmp_path, cases):
    ontology = Ontology.load(cases / "26-hazards/numeric-iris.ttl")
    with pytest.raises(OntograftError, match=r"cannot hold the property <http://x\.org/456>"):
        write_merged(Changes(), ontology, tmp_path / "x.owl")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.ttl", "a.nt", "a.jsonld"])
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("ex.org/1", "ex.org/a b", "<http://ex.org/a b>"),
        ("<rdfs:label>", '<rdfs:label xml:lang="en_GB">', "'en_gb'"),
    ],
)
def test_other_syntaxes_refuse_by_name_what_they_cannot_hold(tmp_path, load, name, old, new, named):
    ontology = load(SOURCES["a.owl"].replace(old, new) % "tea", "tea.owl")
    with pytest.raises(OntograftError, match=f"cannot hold the .* {named}"):
        write_merged(Changes(), ontology, tmp_path / name)


def test_ids_with_spaces_are_escaped_in_obo(tmp_path, load):
    write_merged(Changes(), load("Hot drinks > Tea\n", "a.txt"), tmp_path / "a.obo")
    assert "is_a: Hot\\ drinks ! Hot drinks" in (tmp_path / "a.obo").read_text()
    assert Ontology.load(tmp_path / "a.obo").find("Tea").parents == ("Hot drinks",)
