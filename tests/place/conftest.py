import pytest

from ontograft import Ontology, Placer, example, read_new_terms


@pytest.fixture(scope="session")
def food():
    return Ontology.load(example.ONTOLOGY)


@pytest.fixture(scope="session")
def placer(food):
    return Placer(food)


@pytest.fixture(scope="session")
def placed(placer):
    """The example sheet's placements, by label."""
    return {p.term.label: p for p in placer.place_all(read_new_terms(example.NEW_TERMS))}
