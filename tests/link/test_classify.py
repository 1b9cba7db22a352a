"""Titles get one category, abstracts their subjects, and ambiguous labels their paths."""

import pytest

from ontograft import Linker, Ontology, Term
from ontograft.link import LabelledText, Tag
from ontograft.link.classify.titles import read_title
from ontograft.link.classify.tree import TermPaths, lineage
from ontograft.text.coordination import likeliest_conjuncts
from ontograft.text.forms import WordForms, word_forms

SHOP = """
Hardware > Fasteners > Springs
Hardware > Fasteners > Nuts & Bolts
Hardware > Tools > Hammers
Apparel > Bags > Tote Bags
Apparel > Bags > Backpacks
Apparel > Clothing > Coats & Jackets
Apparel > Clothing > Pants
Apparel > Clothing > Pant Suits
Apparel > Jewelry > Earrings > Hoop Earrings
Apparel > Jewelry > Earrings > Stud Earrings
Apparel > Jewelry > Earrings > Drop Earrings
Apparel > Jewelry > Necklaces
Electronics > Phones > Mobile Phones
Electronics > Phones > Phone Cases
Electronics > Computers > Mice
Pets > Rodents > Mice
Pets > Dogs > Dog Beds
Garden > Plants > Flowers
"""
TOTE = "New Spring Flowers Print Large Canvas Tote Bag For Women, Work And School"


def tree(paths):
    terms = {}
    for path in paths.strip().splitlines():
        labels = path.split(" > ")
        for depth, label in enumerate(labels):
            parents = ("EX:" + "/".join(labels[:depth]),) if depth else ()
            id = "EX:" + "/".join(labels[: depth + 1])
            terms[id] = Term(id, label, parents=parents)
    return Ontology(terms.values())


@pytest.fixture(scope="module")
def shop():
    return Linker(tree(SHOP))


def first(link):
    return link.status, link.candidates[0].term_label


@pytest.mark.parametrize(
    ("title", "label"),
    [
        (TOTE, "Tote Bags"),
        ("Shockproof Clear Phone Case For Mobile Phones, 6.1 Inch, With Flowers", "Phone Cases"),
        ("Slim Stretch Chino Pant in Black", "Pants"),
        ("Quilted Field Jacket", "Coats & Jackets"),
    ],
)
def test_a_title_gets_the_category_of_its_head(shop, title, label):
    (link,) = shop.link([title])
    assert first(link) == ("broader", label)
    assert not link.sentence


def test_a_word_that_happens_to_be_a_label_gets_no_confidence(shop):
    (link,) = shop.link([TOTE], k=30)
    confidence = {each.term_label: each.confidence for each in link.candidates}
    assert max(confidence["Springs"], confidence["Flowers"]) < 0.15


def test_a_title_that_fits_several_siblings_gets_their_parent(shop):
    (link,) = shop.link(["Gold Plated Cubic Zirconia Bridal Earrings For Women, Wedding Gift"])
    assert first(link) == ("broader", "Earrings")


def test_a_short_title_is_surer_than_the_name_of_a_category_that_is_lacking(shop):
    title, category = shop.link(["Anchor Necklace", "Anchor Necklaces"])
    assert first(title) == ("broader", "Necklaces")
    assert title.candidates[0].confidence > category.candidates[0].confidence


def test_a_title_from_another_field_gets_no_category(shop):
    (link,) = shop.link(["Organic Whole Grain Rolled Oats, 2 lb"])
    assert link.status == "no match"


def test_a_category_depends_neither_on_k_nor_on_the_other_rows(shop):
    (alone,) = shop.link([TOTE], k=1)
    _, among = shop.link(["Claw Hammer 16 oz", TOTE], k=8)
    assert among.candidates[0].term_id == alone.candidates[0].term_id
    assert among.confidence == pytest.approx(alone.confidence, abs=0.002)


def test_decisions_on_a_title_outrank_the_classifier():
    linker = Linker(tree(SHOP))
    totes, backpacks = (Tag(f"EX:Apparel/Bags/{label}") for label in ("Tote Bags", "Backpacks"))
    linker.learn([LabelledText(TOTE, (), negatives=(totes,))])
    assert linker.link([TOTE])[0].linked_id != totes.id
    linker.learn([LabelledText(TOTE, (backpacks,))])
    assert linker.link([TOTE])[0].linked_id == backpacks.id


def test_an_abstract_gets_its_subject_and_not_every_label():
    subjects = """
    Nature > Oceans > Coral reefs
    Nature > Oceans > Fisheries
    Physics > Optics > Light
    Industry > Materials > Paper
    Industry > Transport > Trains
    """
    abstract = (
        "This paper reports on the bleaching of coral reefs. Divers surveyed the corals of twelve "
        "warm lagoons, and the project trains local people to go on. In light of the damage, we "
        "call for marine reserves."
    )
    (link,) = Linker(tree(subjects.replace("    ", ""))).link([abstract], k=10)
    assert first(link) == ("broader", "Coral reefs")
    assert link.sentence
    passing = {c.term_label: c.confidence for c in link.candidates}
    assert max(passing["Paper"], passing["Light"], passing["Trains"]) < 0.5


def test_a_category_is_shown_with_its_path(shop):
    (link,) = shop.link(["mice"], k=2)
    assert {c.path for c in link.candidates} == {"Electronics > Computers", "Pets > Rodents"}


def test_in_an_ontology_only_namesakes_have_paths():
    paths = TermPaths(tree("plant > stem\nword > stem\nplant > leaf"))
    assert not paths.is_scheme
    assert paths.where_ambiguous("EX:word/stem") == "word"
    assert paths.where_ambiguous("EX:plant/leaf") == ""


def test_a_cycle_has_a_lineage():
    ring = Ontology([Term("EX:1", "a", parents=("EX:2",)), Term("EX:2", "b", parents=("EX:1",))])
    assert lineage(ring, "EX:1") == ["EX:2", "EX:1"]


@pytest.mark.parametrize(
    ("language", "text", "head"),
    [
        ("en", "Acme, 3-in-1 Stand Mixer With Bowl And Whisk, Red, Steel, Quiet Motor", "mixer"),
        ("en", "Plug-in Night Light (Pack of 2) 5 W", "light"),
        ("de", "Große Damen Handtasche aus Leder", "handtasche"),
        ("es", "Bolso grande de cuero para mujer", "bolso"),
    ],
)
def test_the_head_of_a_title(language, text, head):
    title = read_title(text, word_forms(language, []))
    assert title.written[title.head] == head


def test_a_title_of_numbers_has_no_words():
    assert read_title("12 x 30 cm", WordForms()).words == []


def test_a_label_stands_for_its_conjuncts():
    assert likeliest_conjuncts("Hair Pins, Claws & Clips") == [
        "Hair Pins",
        "Hair Claws",
        "Hair Clips",
    ]
    assert likeliest_conjuncts("Coats and Jackets") == ["Coats", "Jackets"]


def test_examples_show_which_categories_are_common():
    hoops = Tag("EX:Apparel/Jewelry/Earrings/Hoop Earrings")
    examples = [LabelledText(name, (hoops,)) for name in ("Orbit", "Halo", "Saturn", "Nova", "Io")]

    def confidences(examples):
        (link,) = Linker(tree(SHOP), examples=examples).link(["Gold Plated Bridal Earrings"], k=10)
        return {each.term_id: each.confidence for each in link.candidates}

    before, after = confidences([]), confidences(examples)
    kinds = [id for id in after if id.startswith("EX:Apparel/Jewelry/Earrings/")]
    assert len(kinds) > 1 and max(kinds, key=after.get) == hoops.id
    assert after[hoops.id] > 1.5 * before[hoops.id]


def test_as_many_candidates_are_given_as_are_asked_for():
    many = Linker(tree("\n".join(f"Goods > Sizes > Size {n} Boxes" for n in range(70))))
    assert len(many.link(["Sturdy Cardboard Shipping Box"], k=65)[0].candidates) == 65
