from pathlib import Path

import pytest

from ontograft import Ontology, align

CASES = Path(__file__).parents[1] / "cases"
ORGANS = "organ", "liver<organ", "lung<organ", "heart<organ", "skin<organ"


def labels(mappings):
    return {(mapping.subject.label, mapping.object.label) for mapping in mappings}


@pytest.mark.parametrize(
    "case, shared",
    [
        ("14-signs", {"breast cancer", "blood group", "programming", "terpene", "age group"}),
        ("16-direction", {"process", "disease", "drink"}),
        ("17-subtypes", {"disease", "asthma", "gout"}),
    ],
)
def test_names_that_only_look_alike_are_not_mapped(encoder, case, shared):
    source, target = (Ontology.load(CASES / case / f"{side}.obo") for side in "ab")
    assert labels(align(source, target, encoder)) == {(label, label) for label in shared}


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("weight over 80 kg", "weight under 80 kg"),
        ("flights from Paris", "flights to Paris"),
        ("sofa with arms", "sofa without arms"),
        ("influenza B", "influenza"),
        ("Usher syndrome type 2", "Usher syndrome"),
        ("type 1 diabetes|diabetes", "type 2 diabetes|diabetes"),
    ],
)
def test_a_contrast_outweighs_like_words_and_shared_synonyms(build, encoder, ours, theirs):
    def side(prefix, names):
        label, *synonyms = names.split("|")
        return build(prefix, *ORGANS, "|".join([f"{label}<organ", *synonyms]))

    assert len(align(side("A", ours), side("B", theirs), encoder)) == len(ORGANS)


def test_a_shared_reference_does_not_join_opposites(build, encoder):
    cites = {"xrefs": ("UMLS:C1",)}
    source = build("A", *ORGANS, "x=left kidney", x=cites)
    target = build("B", *ORGANS, "x=right kidney", x=cites)
    assert len(align(source, target, encoder)) == len(ORGANS)


def test_a_number_that_a_synonym_has_makes_no_subtype(build, encoder):
    source = build("A", *ORGANS, "nerve", "optic II nerve<nerve")
    target = build("B", *ORGANS, "nerve", "optic nerve<nerve|second cranial nerve")
    assert ("optic II nerve", "optic nerve") in labels(align(source, target, encoder))


def test_a_mapped_part_stands_for_its_partner_in_a_longer_label(build, encoder):
    source = build("A", *ORGANS, "wug|dax tube", "left wug", "right wug")
    target = build("B", *ORGANS, "dax tube", "left dax tube", "right dax tube")
    found = labels(align(source, target, encoder))
    assert {("left wug", "left dax tube"), ("right wug", "right dax tube")} <= found


def test_an_acronym_within_a_label_is_written_out(build, encoder):
    source = build("A", *ORGANS, "QualityAssurance", "QualityAssuranceLead")
    target = build("B", *ORGANS, "QA_Lead", "Team_Lead")
    assert ("QualityAssuranceLead", "QA_Lead") in labels(align(source, target, encoder))


def test_a_term_gets_both_wordings_of_one_label(build, encoder):
    source = build("A", *ORGANS, "hand bone<organ")
    target = build("B", *ORGANS, "hand bone<organ", "bone of the hand")
    assert ("hand bone", "bone of the hand") in labels(align(source, target, encoder))


def test_an_adjective_may_move_but_a_noun_may_not(build, encoder):
    source = build("A", *ORGANS, "liver posterior segment<liver", "skin heart ratio<organ")
    target = build("B", *ORGANS, "posterior liver segment<liver", "heart skin ratio<organ")
    found = {pair for pair in labels(align(source, target, encoder)) if pair[0] != pair[1]}
    assert found == {("liver posterior segment", "posterior liver segment")}


def test_an_element_has_only_its_own_symbol(build, encoder):
    source = build("A", *ORGANS, "metal", "Cu<metal", "K<metal", "Ra<metal")
    names = "copper", "curium", "potassium", "krypton", "radon"
    target = build("B", *ORGANS, "metal", *(f"{name}<metal" for name in names))
    found = {pair for pair in labels(align(source, target, encoder)) if pair[0] != pair[1]}
    assert found == {("Cu", "copper"), ("K", "potassium")}


def test_a_number_that_a_mapping_does_without_makes_no_subtype(build, encoder):
    source = build("A", *ORGANS, "vagus 10 nerve<organ|vagal trunk", "vagus 10 ganglion<organ")

    def has_ganglion(nerve):
        target = build("B", *ORGANS, nerve, "vagus ganglion<organ")
        return ("vagus 10 ganglion", "vagus ganglion") in labels(align(source, target, encoder))

    assert has_ganglion("vagus nerve<organ|vagal trunk") and not has_ganglion("bone<organ")
