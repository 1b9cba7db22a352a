from ontograft.alignment import Entity, Mapping
from ontograft.alignment.broader import BroadEvidence, BroadMatcher
from ontograft.alignment.ranker import shipped_weights
from ontograft.place import Position

KINDS = "apple", "pear", "plum", "fig"


def broad_match(source, target, mapped, positions=()):
    """The label and the confidence of the broad match of A:wug."""
    mappings = [
        Mapping(Entity.from_id(f"A:{key}", source), Entity.from_id(f"B:{key}", target))
        for key in mapped
    ]
    matcher = BroadMatcher(source, target, mappings)
    ranker = shipped_weights().linear("broader", BroadEvidence._fields)
    id, confidence = matcher.choose(matcher.candidates("A:wug", positions), ranker)
    return target.terms[id].label, confidence


def placed(target, key, confidence):
    return [Position(target.terms[f"B:{key}"], None, confidence, "")]


def test_mapped_siblings_lead_below_the_nearest_mapped_ancestor(build):
    source = build("A", "food", "crop<food", *(f"{kind}<crop" for kind in (*KINDS, "wug")))
    target = build("B", "food", "fruit<food", *(f"{kind}<fruit" for kind in KINDS))
    positions = placed(target, "fruit", 0.3)
    assert broad_match(source, target, ("food", *KINDS), positions)[0] == "fruit"


def test_a_mapped_ancestor_is_trusted_as_far_as_the_hierarchies_agree(build):
    source = build("A", "food", *(f"{kind}<food" for kind in (*KINDS, "wug")))
    agreeing = build("B", "food", *(f"{kind}<food" for kind in KINDS))
    differing = build("B", "food", *KINDS)
    (first, sure), (second, unsure) = (
        broad_match(source, target, ("food", *KINDS), placed(target, "food", 0.3))
        for target in (agreeing, differing)
    )
    assert first == second == "food"
    assert unsure < 0.5 and sure > 0.8


def test_no_term_goes_below_its_own_descendant(build):
    source = build("A", "food", "wug<food", "apple<wug")
    target = build("B", "food", "apple<food", "russet<apple")
    positions = placed(target, "russet", 0.99)
    assert broad_match(source, target, ("food", "apple"), positions)[0] == "food"
