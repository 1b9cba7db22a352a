import pytest

from ontograft import Encoder, Ontology, Term
from ontograft.ontology import Label, Synonym


def _build(prefix, *lines, properties=(), language="", **fields):
    """Each line is `id=label<parent,parent|synonym|synonym`; the id defaults to the label."""
    terms = []
    for line in lines:
        line, *synonyms = line.split("|")
        name, _, parents = line.partition("<")
        key, _, label = name.rpartition("=")
        key = key or label
        terms.append(
            Term(
                f"{prefix}:{key.replace(' ', '_')}",
                label,
                synonyms=tuple(map(Synonym, synonyms)),
                parents=tuple(f"{prefix}:{p.replace(' ', '_')}" for p in parents.split(",") if p),
                labels=(Label(label, language),),
                **fields.get(key, {}),
            )
        )
    return Ontology(terms, properties)


@pytest.fixture(scope="session")
def build():
    return _build


@pytest.fixture(scope="session")
def encoder():
    return Encoder(precision="fp32")


@pytest.fixture(scope="session")
def farm():
    return _build(
        "A",
        *("food", "fruit<food", "apple<fruit", "pear<fruit", "granny smith<apple"),
        *("vegetable<food", "aubergine<vegetable|eggplant", "dairy product<food"),
        *("cheese<dairy product", "yoghurt<dairy product", "tool", "spade<tool"),
    )


@pytest.fixture(scope="session")
def shop():
    return _build(
        "B",
        *("1=Food", "2=Fruits<1", "3=Apples<2", "4=Pears<2", "5=Vegetables<1", "6=Eggplant<5"),
        *("7=DairyProducts<1", "8=Cheeses<7", "9=Yogurt<7", "10=Stationery", "11=Envelopes<10"),
    )
