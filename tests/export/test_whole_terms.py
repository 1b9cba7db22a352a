"""A new term with every part that a request can give, in each change format."""

import csv

import obonet
import pytest
import rdflib
from rdflib import DCTERMS, OWL, RDFS, Literal, URIRef

from ontograft.export import Changes, write_changes
from ontograft.export.conventions import CONTRIBUTOR, DATE, TRACKER_ITEM
from ontograft.ontology import Annotation, Expression, Label, Ontology, Restriction, Synonym, Term

OBO = rdflib.Namespace("http://purl.obolibrary.org/obo/")
OIO = rdflib.Namespace("http://www.geneontology.org/formats/oboInOwl#")
ORCID = "https://orcid.org/0000-0000-0000-0000"
LEAF = Term(
    "EX:9",
    "sencha leaf",
    "A leaf of sencha.",
    (Synonym("ha", sources=("PMID:3",)), Synonym("cha"), Synonym("tea leaf", "broad")),
    ("EX:2",),
    (Restriction("BFO:0000050", "EX:4"),),
    labels=(Label("hoja de sencha", "es"),),
    foreign_synonyms=(Synonym("hojita", language="es"),),
    comment="Steamed.",
    xrefs=("WD:Q1",),
    defined_as=(Expression("and", ("EX:2",), (Restriction("BFO:0000050", "EX:3"),)),),
    namespace="drinks",
    definition_sources=("PMID:2", "doi:10.1000/a,b"),
    annotations=(
        Annotation(CONTRIBUTOR, ORCID, is_iri=True),
        Annotation(DATE, "2024-05-01T10:00:00Z", datatype="xsd:dateTime"),
        Annotation(TRACKER_ITEM, "https://example.org/issues/1", is_iri=True),
    ),
)
VALUES = [
    *("PMID:2", "10.1000/a", "PMID:3", "tea leaf", "hoja de sencha", "hojita", "Steamed."),
    *("WD:Q1", "drinks", ORCID, "2024-05-01T10:00:00Z", "https://example.org/issues/1", "EX:4"),
]


@pytest.fixture
def write(tmp_path, tea):
    def write(name, format=None):
        write_changes(Changes((LEAF,)), tea, tmp_path / name, format)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", ["a.obo", "a.ttl", "a.robot.tsv", "a.kgcl", "a.tsv"])
def test_every_value_is_in_the_file(write, name):
    text = write(name).read_text()
    assert [value for value in VALUES if value not in text] == []


@pytest.mark.parametrize("name", ["a.obo", "a.ttl"])
def test_a_patch_reads_back(write, name):
    term = Ontology.load(write(name)).terms["EX:9"]
    assert (term.defined_as, term.namespace) == (LEAF.defined_as, "drinks")
    assert LEAF.restrictions[0] in term.restrictions
    assert Synonym("hojita", language="es") in term.foreign_synonyms
    assert {s.text: s.scope for s in term.synonyms} == {s.text: s.scope for s in LEAF.synonyms}


def test_turtle_annotates_axioms_with_their_sources(write):
    graph, term = rdflib.Graph().parse(write("a.ttl")), OBO.EX_9
    sources = {
        str(graph.value(axiom, OWL.annotatedTarget)): set(graph.objects(axiom, OIO.hasDbXref))
        for axiom in graph.subjects(OWL.annotatedSource, term)
    }
    assert sources == {
        "A leaf of sencha.": {Literal("PMID:2"), Literal("doi:10.1000/a,b")},
        "ha": {Literal("PMID:3")},
    }
    assert (term, RDFS.label, Literal("hoja de sencha", lang="es")) in graph
    assert graph.value(term, DCTERMS.contributor) == URIRef(ORCID)
    assert graph.value(term, DCTERMS.date).datatype == rdflib.XSD.dateTime


def test_obo_is_read_by_another_parser(write):
    term = obonet.read_obo(write("a.obo")).nodes["EX:9"]
    assert term["def"] == r'"A leaf of sencha." [PMID:2, doi:10.1000/a\,b]'
    assert term["intersection_of"] == ["EX:2", "part_of EX:3"]
    assert term["relationship"] == ["part_of EX:4"]


def test_a_template_gives_sources_to_their_own_synonyms(write):
    with write("a.robot.tsv").open(newline="") as lines:
        _, strings, row = csv.reader(lines, delimiter="\t")
    cells = list(zip(strings, row, strict=True))
    exact, source = "A oboInOwl:hasExactSynonym SPLIT=|", ">A oboInOwl:hasDbXref SPLIT=|"
    at = cells.index((exact, "ha"))
    assert cells[at + 1] == (source, "PMID:3")
    assert cells[cells.index((exact, "cha")) + 1][0] != source
    assert ("EC %", "(EX:2 and ('part of' some EX:3))") in cells
    assert ("SC 'part of' some % SPLIT=|", "EX:4") in cells


@pytest.mark.parametrize("format", ["kgcl", "kgcl-python"])
def test_kgcl_states_relations_and_names_what_it_cannot_state(write, format, caplog):
    lines = write("a.txt", format).read_text().splitlines()
    assert "create edge EX:9 BFO:0000050 EX:4" in lines
    assert "create exact synonym 'hojita'@es for EX:9" in lines
    for name in ("definition source", "contributor", "tracker item", "logical definition"):
        assert name in caplog.text
