"""`place` and `check` take no term for another whose label cannot mean the same."""

from ontograft import Encoder, Ontology, Term
from ontograft.checking.duplicates import duplicates
from ontograft.ontology import Synonym
from ontograft.place.status import StatusChecker


def term(id, label, *synonyms, definition=""):
    return Term(id, label, definition, tuple(map(Synonym, synonyms)))


def test_a_shared_synonym_does_not_make_an_opposite_or_a_subtype_exist():
    terms = [
        term("T:1", "left heart failure", "heart failure"),
        term("T:2", "Sotos syndrome"),
        term("T:3", "glass"),
        term("T:4", "acquired immunodeficiency syndrome", "AIDS"),
        term("T:5", "Windows"),
        term("T:6", "window"),
    ]
    sheet = [
        term("", "right heart failure", "heart failure"),
        term("", "Sotos syndrome 3", "Sotos syndrome"),
        *(term("", label) for label in ("glasses", "aid", "Window", "Sotos Syndromes")),
    ]
    found = StatusChecker(Ontology(terms), Encoder()).statuses(sheet)
    assert [(each.status, each.match and each.match.id) for each in found] == [
        ("homonym", "T:1"),
        ("homonym", "T:2"),
        ("new", None),
        ("new", None),
        ("exists", "T:6"),
        ("exists", "T:2"),
    ]
    assert '"right" is not "left"' in found[0].reason


def test_opposites_are_no_duplicates_whatever_they_share():
    terms = [
        term("T:1", "conversion of starch to sugar"),
        term("T:2", "conversion of sugar to starch"),
        term("T:3", "inhalation", "breathing"),
        term("T:4", "exhalation", "breathing"),
        term("T:5", "liver cyst"),
        term("T:6", "cyst of the liver"),
    ]
    assert [(a.id, b.id) for a, b, *_ in duplicates(terms, Encoder())] == [("T:5", "T:6")]
