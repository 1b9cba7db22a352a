"""Small ontologies whose evidence is in their properties, domains and ranges."""

import pytest

from ontograft import align
from ontograft.ontology import Property

LIBRARY = "Person", "Book", "Library", "Shelf", "Loan", "Writer<Person"


@pytest.fixture
def model(build):
    def make(prefix, classes, *properties):
        """Each property is `name domain range`; one with no range holds values."""
        made = []
        for name, domain, *range in map(str.split, properties):
            ends = (f"{prefix}:{domain}",), tuple(f"{prefix}:{id}" for id in range)
            kind = "object" if range else "data"
            made.append(
                Property(f"{prefix}:{name}", name, domain=ends[0], range=ends[1], kind=kind)
            )
        return build(prefix, *classes, properties=made)

    return make


def labels(mappings):
    return {(mapping.subject.label, mapping.object.label) for mapping in mappings}


def test_one_name_on_unrelated_classes_is_two_properties(model, encoder):
    source = model("A", LIBRARY, "title Person", "isbn Book")
    target = model("B", LIBRARY, "title Book", "has_an_isbn Book")
    found = labels(align(source, target, encoder))
    assert ("isbn", "has_an_isbn") in found
    assert ("title", "title") not in found


def test_a_domain_may_be_a_subclass_of_the_other(model, encoder):
    source, target = model("A", LIBRARY, "email Writer"), model("B", LIBRARY, "hasEmail Person")
    assert ("email", "hasEmail") in labels(align(source, target, encoder))


def test_a_value_is_not_a_relation(model, encoder):
    source, target = model("A", LIBRARY, "shelf Book"), model("B", LIBRARY, "hasShelf Book Shelf")
    assert ("shelf", "hasShelf") not in labels(align(source, target, encoder))


def test_a_property_s_name_may_repeat_its_range(model, encoder):
    source = model("A", LIBRARY, "borrowBook Person Book", "returnBook Person Book")
    target = model("B", LIBRARY, "borrows Person Book", "recommends Person Book")
    found = labels(align(source, target, encoder))
    assert {pair for pair in found if pair[0].endswith("Book")} == {
        ("Book", "Book"),
        ("borrowBook", "borrows"),
    }


def test_a_word_of_a_longer_class_name_is_not_implied(model, encoder):
    source = model("A", (*LIBRARY, "ServiceDesk"), "servicePhone ServiceDesk")
    target = model("B", (*LIBRARY, "Agent"), "phone Agent", "fax Agent", "rank Agent")
    found = {m.subject.label: m for m in align(source, target, encoder)}
    assert "servicePhone" not in found


def test_classes_with_the_same_properties_match(model, encoder):
    attributes = "cardNumber", "fine", "joined", "postcode", "expiry"
    source = model("A", (*LIBRARY, "Patron"), *(f"{name} Patron" for name in attributes))
    target = model("B", (*LIBRARY, "Borrower"), *(f"{name} Borrower" for name in attributes))
    found = {m.subject.label: m for m in align(source, target, encoder)}
    assert found["Patron"].object.label == "Borrower"
    assert "properties in common" in found["Patron"].evidence


def test_only_a_data_model_takes_its_subject_for_granted(model, encoder):
    properties = "holds Shelf Book", "lends Library Book", "takes Person Loan"
    ours = (*LIBRARY, "Library_member<Person", "Garden", "Van")
    theirs = (*LIBRARY, "Member<Person", "Invoice", "Room")
    wanted = "Library_member", "Member"
    with_properties = model("A", ours, *properties), model("B", theirs, *properties)
    assert wanted in labels(align(*with_properties, encoder))
    assert wanted not in labels(align(model("A", ours), model("B", theirs), encoder))
