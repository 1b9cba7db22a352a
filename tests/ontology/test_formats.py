"""One ontology gives one graph, whatever its format, its file's name or the way it was saved."""

import gzip
from pathlib import Path

import pyhornedowl
import pytest
import rdflib

from ontograft import InputError, Ontology

BAKERY = Path(__file__).parent / "bakery"
RDF = {"RDF/XML": "xml", "N-Triples": "nt", "JSON-LD": "json-ld"}
OWL = {"OWL/XML": "owx", "OWL functional syntax": "ofn", "OWL Manchester syntax": "omn"}
WRITTEN = {"OBO": "obo", "Turtle": "ttl", "OBO Graphs JSON": "json"}
FORMATS = [*WRITTEN, *RDF, *OWL]


@pytest.fixture(scope="module")
def texts():
    texts = {name: (BAKERY / f"bakery.{end}").read_text("utf-8") for name, end in WRITTEN.items()}
    graph = rdflib.Graph().parse(data=texts["Turtle"])
    texts |= {name: graph.serialize(format=syntax) for name, syntax in RDF.items()}
    owl = pyhornedowl.open_ontology_from_string(texts["RDF/XML"], "rdf")
    return texts | {name: owl.save_to_string(syntax) for name, syntax in OWL.items()}


@pytest.fixture(scope="module")
def bakery():
    return Ontology.load(BAKERY / "bakery.obo")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))],
    ids=["plain", "windows-gzip"],
)
def test_every_format_gives_the_same_terms(texts, bakery, load, format, save):
    ontology = load("bakery.owl", save(texts[format]))
    assert ontology.format == format
    assert (ontology.terms, ontology.obsolete) == (bakery.terms, bakery.obsolete)
    assert ontology.properties["BFO:0000050"] == bakery.properties["BFO:0000050"]
    assert ontology.warnings == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            "id,label,parents\nEX:1,food,\nEX:2,bread,EX:1\nEX:3,{0},EX:1\nEX:4,filling,EX:2|EX:3",
        ),
        (
            "b.csv",
            "id,Level 1,Level 2,Level 3\nEX:1,food,,\nEX:2,food,bread,\nEX:3,food,{0},\n"
            "EX:4,food,bread,filling\nEX:4,food,{0},filling",
        ),
        (
            "c.tsv",
            "id\tpath\nEX:1\tfood\nEX:2\tfood > bread\nEX:3\tfood > {0}\n"
            "EX:4\tfood > bread > filling\nEX:4\tfood > {0} > filling",
        ),
        (
            "d.ttl",
            "@prefix : <http://purl.obolibrary.org/obo/EX_> .\n"
            "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
            ":1 a s:Concept ; s:prefLabel 'food' ; s:narrower :2 , :3 .\n"
            ":2 a s:Concept ; s:prefLabel 'bread' . :3 a s:Concept ; s:prefLabel '{0}' .\n"
            ":4 a s:Concept ; s:prefLabel 'filling' ; s:broader :2 , :3 .",
        ),
    ],
)
def test_tables_and_skos_give_the_same_hierarchy(bakery, load, name, content):
    ontology = load(name, content.format("cream"))
    assert {id: t.parents for id, t in ontology.terms.items()} == {
        id: t.parents for id, t in bakery.terms.items()
    }
    assert [t.label for t in ontology.terms.values()] == ["food", "bread", "cream", "filling"]


@pytest.mark.parametrize("format", FORMATS)
def test_other_encodings_are_read_when_named(texts, bakery, load, format):
    assert load("b.owl", texts[format].encode("utf-16"), encoding="utf-16").terms == bakery.terms


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_file_is_refused_in_one_line(texts, load, format):
    text = texts[format]
    with pytest.raises(InputError, match=r"cut\.owl, line \d+") as error:
        load("cut.owl", text[: text.index("Something to") + 4])
    assert "\n" not in str(error.value)
    assert "Error {" not in str(error.value)


def test_order_of_statements_does_not_matter(texts, bakery, load):
    lines = sorted(texts["N-Triples"].splitlines(keepends=True))
    for ordered in lines, lines[::-1]:
        assert list(load("b.nt", "".join(ordered)).terms.items()) == list(bakery.terms.items())
