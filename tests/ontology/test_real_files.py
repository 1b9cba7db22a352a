"""Published ontologies, against their known counts and against other readers."""

import obonet
import pytest

from ontograft import Ontology

# Declared terms, obsolete ones too, and edges between live terms.
COUNTS = {
    "cl-edit.owl": (3554, 3521),
    "edam.csv": (3473, 3434),
    "envo.obo": (6906, 8021),
    "envoPolar.json": (670, 617),
    "envoPolar.obo": (671, 626),
    "envoPolar.owl": (670, 617),
    "foaf.rdf": (12, 4),
    "go-nucleus.ofn": (204, 257),
    "goslim_generic.obo": (149, 148),
    "iab-content-3.1.tsv": (704, 667),
    "oeo-physical.omn": (899, 834),
    "pizza.owl": (99, 98),
    "po.obo": (1793, 1780),
    "schemaorg.jsonld": (1010, 986),
    "schemaorg.nt": (1010, 986),
    "skosmos-cycle.ttl": (4, 4),
    "stato-1.3.owl": (677, 797),
    "sweet-phenAtmoCloud.ttl": (46, 35),
    "to-basic.obo": (1697, 1801),
    "unesco-thesaurus.nt.gz": (4482, 4325),
}


@pytest.fixture
def published(shared_data):
    return lambda name: Ontology.load(shared_data / "ontologies" / name)


@pytest.mark.parametrize("name", COUNTS)
def test_counts(published, name):
    ontology = published(name)
    edges = sum(len(term.parents) for term in ontology.terms.values())
    assert (len(ontology.terms) + len(ontology.obsolete), edges) == COUNTS[name]


def test_one_release_in_two_formats(published):
    owl, graphs = published("envoPolar.owl"), published("envoPolar.json")
    for field in ("label", "definition", "synonyms", "parents", "xrefs"):
        values = [{id: getattr(t, field) for id, t in o.terms.items()} for o in (owl, graphs)]
        assert values[0] == values[1]


def test_obo_agrees_with_obonet(published, shared_data):
    graph = obonet.read_obo(shared_data / "ontologies" / "to-basic.obo")
    theirs = {id: (node["name"], set(node.get("is_a", ()))) for id, node in graph.nodes.items()}
    ours = published("to-basic.obo").terms.values()
    assert {term.id: (term.label, set(term.parents)) for term in ours} == theirs
