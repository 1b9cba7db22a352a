import pytest

from ontograft import Ontology


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(write):
    return lambda name, content, **options: Ontology.load(write(name, content), **options)


@pytest.fixture
def turtle():
    """Puts the usual prefixes before some statements."""
    prefixes = """@prefix ex: <http://example.org/> .
@prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
    return lambda statements: prefixes + statements


@pytest.fixture(scope="session")
def edges():
    """An ontology's edges, as pairs of labels."""
    return lambda ontology: {
        (term.label, ontology.terms[parent].label)
        for term in ontology.terms.values()
        for parent in term.parents
    }
