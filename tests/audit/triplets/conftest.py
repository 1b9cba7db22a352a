from random import Random

import pytest

from ontograft.ontology import Ontology, Property, Restriction, Term


@pytest.fixture(scope="session")
def made_up():
    """An ontology of four-way branches, whose labels are nonsense words that depend on `name`."""

    def make(name, size=85):
        random = Random(name)
        terms = []
        for n in range(size):
            label = "".join(random.choice("bdfgkmprt") + random.choice("aiou") for _ in range(4))
            parents = (f"{name}:{(n - 1) // 4}",) * (n > 0)
            links = (Restriction("part_of", f"{name}:{n - 1}"),) * (n > 20 and n % 4 == 2)
            terms.append(Term(f"{name}:{n}", label, parents=parents, restrictions=links))
        return Ontology(terms, [Property("part_of", "part of")])

    return make


@pytest.fixture
def turtle(tmp_path):
    """Writes statements to a file, with `classes` declared and labelled by their names."""

    def write(text, classes="", name="small"):
        path = tmp_path / f"{name}.ttl"
        path.write_text(
            "@prefix ex: <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .\n"
            "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
            + "".join(f'ex:{c} a owl:Class ; rdfs:label "{c}" .\n' for c in classes.split())
            + text
        )
        return path

    return write
