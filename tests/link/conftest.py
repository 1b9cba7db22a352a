import pytest

from ontograft import Annotator, Encoder, Linker, Ontology, Term
from ontograft.ontology import Synonym


def term(id, label, parent=None, *synonyms, definition=""):
    parents = (parent,) if parent else ()
    return Term(id, label, definition, tuple(map(Synonym, synonyms)), parents)


@pytest.fixture(scope="session")
def ontology():
    return Ontology(
        [
            term("F:food", "food"),
            term("F:apple", "apple", "F:food"),
            term("F:pear", "pear", "F:food"),
            term("F:salt", "salt", "F:food"),
            term("F:juice", "juice", "F:food"),
            term("F:applejuice", "apple juice", "F:juice"),
            term("F:pearjuice", "pear juice", "F:juice"),
            term("F:milkchocolate", "milk chocolate", "F:food"),
            term("F:sourdough", "sourdough", "F:food"),
            term("F:oil", "extra virgin olive oil", "F:food"),
            term(
                "F:bass", "sea bass", "F:food", "bass", definition="A fish that is eaten grilled."
            ),
            term("M:bass", "bass guitar", None, "bass", definition="A musical instrument."),
            term("C:boron", "boron", None, "b", "Bu"),
            term("C:ibuprofen", "ibuprofen"),
            term("C:interferon", "interferon gamma"),
            term("C:saliva", "saliva"),
            term("D:disease", "disease"),
            term("D:ayme", "Aym\u00e9-Gripp syndrome", "D:disease"),
            term("D:test", "lung function tests"),
            term("D:tumor", "tumor", "D:disease"),
            term("D:lungtumor", "lung tumor", "D:tumor"),
            term("D:nevus", "nevus", "D:disease"),
            term("D:livercyst", "cyst of the liver", "D:disease"),
            term("D:kidneycyst", "cyst of the kidney", "D:disease"),
            term("D:patella", "dysplastic patella", "D:disease"),
            term("D:diabetes", "diabetes mellitus", "D:disease", "DM"),
            term("D:myotonic", "myotonic dystrophy", "D:disease"),
            term("D:leukemia", "acute lymphoblastic leukemia", "D:disease", "ALL"),
            term("D:speech", "absence of speech", "D:disease"),
            term("D:stem", "embryonic stem cell"),
        ]
    )


@pytest.fixture(scope="session")
def encoder():
    return Encoder()


@pytest.fixture(scope="session")
def linker(ontology, encoder):
    return Linker(ontology, encoder)


@pytest.fixture(scope="session")
def fast(ontology):
    return Annotator(ontology, fast=True)


@pytest.fixture(scope="session")
def full(ontology, encoder):
    return Annotator(ontology, encoder)
