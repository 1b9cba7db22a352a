from dataclasses import replace

import pytest

from ontograft import Encoder, Ontology, example


@pytest.fixture(scope="session")
def food():
    return Ontology.load(example.ONTOLOGY)


@pytest.fixture(scope="session")
def encoder():
    return Encoder()


@pytest.fixture(scope="session")
def edited(food):
    """Gives the example with some fields of some terms changed. Parents go by their labels."""

    def edit(changes, extra=()):
        terms = dict(food.terms)
        for label, fields in changes.items():
            term = food.find(label)
            if "parents" in fields:
                fields = fields | {"parents": tuple(food.find(p).id for p in fields["parents"])}
            terms[term.id] = replace(term, **fields)
        return food.with_terms([*terms.values(), *extra])

    return edit


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Rejections are kept in the current folder."""
    monkeypatch.chdir(tmp_path)
