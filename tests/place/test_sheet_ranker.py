"""The ranker for sheets: what it reads in names and definitions, and what it is told."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from ontograft import OntograftError, Ontology, Placer, Term, example
from ontograft.cli.app import app
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.features import QueryBlock
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.ontology import Restriction
from ontograft.place import adaptation
from ontograft.place.engine import PlacementEngine
from ontograft.place.parent_features import ParentFeatures
from ontograft.text.coordination import conjuncts


def tree(edges):
    """An ontology from each parent's children, with labels for ids."""
    parents = {child: (parent,) for parent, children in edges.items() for child in children}
    labels = dict.fromkeys([*edges, *parents])
    return Ontology(Term(label, label, parents=parents.get(label, ())) for label in labels)


def features(ontology, placer, *sheet):
    """The first row's features, by candidate label and name."""
    engine = PlacementEngine(ontology, placer.encoder)
    comparison = QueryComparison(engine.index, TermFeatures(sheet, engine.encoders), True)
    block = QueryBlock(comparison, comparison.blocks()[0])
    shortlist = ParentFeatures(comparison, engine.habits).shortlist(block)
    terms = [*engine.terms, *sheet]
    return {
        terms[node].label: dict(zip(shortlist.names, values, strict=True))
        for node, values in zip(shortlist.nodes[0], shortlist.features[0], strict=True)
    }


@pytest.mark.parametrize(
    ("label", "reading"),
    [
        ("Horse Grooming Combs, Brushes & Mitts", "Horse Grooming Brushes"),
        ("Coffee Maker & Espresso Machine Parts", "Coffee Maker Parts"),
        ("ear, nose and throat disease", "nose disease"),
        ("anesthetic/analgesic", "analgesic"),
    ],
)
def test_a_coordinated_name_has_a_reading_for_each_part(label, reading):
    assert reading in conjuncts(label)


def test_a_term_goes_under_the_coordinated_name_that_includes_it():
    shop = tree(
        {
            "Pool & Spa": ["Pool Sweeps & Vacuums", "Pool Brushes", "Pool Covers", "Pool Toys"],
            "Kitchen": ["Cookware"],
            "Cookware": ["Skillets & Frying Pans", "Grill Pans", "Saucepans", "Woks"],
        }
    )
    placed = Placer(shop).place_all(["Pool Sweeps", "Frying Pans"])
    assert [p.best.parent.id for p in placed] == ["Pool Sweeps & Vacuums", "Skillets & Frying Pans"]
    assert 'one of the names in "Pool Sweeps & Vacuums"' in placed[0].best.evidence


def test_a_coordinated_parent_is_read_as_the_name_that_the_term_extends(placer):
    shop = tree({"Dog Supplies": ["Dog Kennels & Runs", "Dog Beds & Blankets", "Dog Food"]})
    found = features(shop, placer, Term("", "Indoor Dog Kennels"))
    within = [label for label, own in found.items() if own["within_label_with_head"]]
    assert within == ["Dog Kennels & Runs"]


def test_a_term_does_not_go_under_the_name_that_it_negates():
    vehicles = tree(
        {"vehicle": ["scooter", "car"], "scooter": ["electric scooter", "folding scooter"]}
    )
    placed = Placer(vehicles).place_all(["non-electric scooter", "small electric scooter"])
    assert [placement.best.parent.id for placement in placed] == ["scooter", "electric scooter"]


def test_hidden_families_often_leave_their_parent_a_leaf(placer):
    index, rng = placer.engine.index, np.random.default_rng(0)
    episodes = adaptation.hidden_families(index, index.hierarchy.non_roots, 600, rng)
    is_leaf = [
        not episode.hierarchy.children[parent]
        for episode in episodes
        for positions in episode.gold
        for parent, _ in positions
        if parent < len(episode.hierarchy)
    ]
    assert np.mean(is_leaf) > 0.2


def test_the_rows_of_a_grid_are_siblings():
    metals = ["copper", "zinc", "iron", "nickel"]
    traits = tree({"trait": [f"{metal} content" for metal in metals]})
    grid = [f"{part} {metal} content" for part in ("root", "leaf", "seed") for metal in metals]
    for placement in Placer(traits).place_all(grid):
        assert placement.best.parent.id == placement.term.label.split(" ", 1)[1]


def test_an_analogy_follows_any_relation(placer):
    anatomy = tree({"part": ["retina", "eye", "ear"], "lesion": ["lesion of eye", "lesion of ear"]})
    links = (Restriction("part_of", "eye"),)
    anatomy = anatomy.with_terms(
        replace(term, restrictions=links) if term.id == "retina" else term
        for term in anatomy.terms.values()
    )
    found = features(anatomy, placer, Term("", "lesion of retina"))
    assert found["lesion of eye"]["analogy_up"] > 0 == found["lesion of ear"]["analogy_up"]


def test_edges_say_which_differences_mark_a_parent_and_which_a_sibling(placer):
    traits = tree(
        {
            "leaf trait": ["leaf length", "leaf width"],
            "root trait": ["root width"],
        }
    )
    found = features(traits, placer, Term("", "root length"))
    assert found["root trait"]["parents_differ_so"] > 0 == found["root trait"]["siblings_differ_so"]
    assert found["root width"]["siblings_differ_so"] > 0 == found["root width"]["parents_differ_so"]


def test_an_opening_that_is_never_the_parent_points_below_itself(placer):
    cells = tree({"neuron": ["interneuron"], "interneuron": ["basket", "stellate", "Golgi"]})
    cells = cells.with_terms(
        replace(term, definition="Neuron that inhibits.") if "neuron" not in term.id else term
        for term in cells.terms.values()
    )
    found = features(cells, placer, Term("", "Lugaro", "Neuron that lies in the cerebellum."))
    assert found["neuron"]["gloss_parent_rate_by_name"] < 0.1
    assert found["interneuron"]["gloss_ancestor_too_general"] > 0.7


def test_a_sheet_of_labels_fits_no_network_on_a_small_ontology(monkeypatch, empty_cache):
    monkeypatch.delattr(adaptation, "fit_own")
    tools = tree({"tool": ["hammer", "saw"]})
    assert Placer(tools).place("claw hammer").best.parent.id == "hammer"


POMELO = Term("", "pomelo", "A very large citrus fruit.")


def requested(placer, *parents, term=POMELO, **options):
    [placement] = placer.place_all([replace(term, parents=parents)], **options)
    return placement.best


@pytest.mark.parametrize("independent", [False, True])
def test_a_requested_parent_decides_where_the_ranker_cannot(placer, food, independent):
    cheese = food.find("blue cheese")
    for name in ("Blue Cheeses", cheese.id, f"{cheese.id} ! blue cheese"):
        best = requested(placer, name, term=Term("", "Cabrales"), independent=independent)
        assert (best.parent, best.child) == (cheese, None)
        assert best.evidence.startswith("requested")


def test_a_request_that_the_ranker_shares_is_sure(placer):
    best = requested(placer, "citrus fruit")
    assert best.confidence > 0.99 and "without the request" not in best.evidence


def test_a_more_specific_parent_overrules_a_request_and_says_so(placer):
    best = requested(placer, "food")
    assert best.parent.label == "citrus fruit"
    assert "more specific than the requested parent food" in best.evidence


def test_a_request_for_another_branch_is_kept_but_doubted(placer):
    best = requested(placer, "cheese")
    assert best.parent.label == "cheese" and best.confidence < 0.8
    assert "without the request it would be citrus fruit, which is not below it" in best.evidence


def test_a_request_that_cannot_be_met_is_explained(placer):
    plain = requested(placer)
    unknown = requested(placer, "spaceship")
    assert (unknown.parent, unknown.confidence) == (plain.parent, plain.confidence)
    assert 'the requested parent "spaceship" was not found' in unknown.evidence
    outside = requested(placer, "cheese", under="fruit")
    assert outside.parent == plain.parent and "outside the chosen branches" in outside.evidence


def test_rows_may_request_each_other_but_form_no_cycle(placer):
    sheet = [Term("", "zorble", parents=("quillet",)), Term("", "quillet", parents=("zorble",))]
    placed = sorted(placer.place_all(sheet), key=lambda p: "goes below it" in p.best.evidence)
    assert placed[0].best.parent.id == placed[1].term.id
    assert "goes below it" in placed[1].best.evidence


def test_the_parent_column_of_a_sheet_is_read(tmp_path):
    (tmp_path / "new.csv").write_text("label,parent\nCabrales,blue cheese\n")
    CliRunner().invoke(
        app,
        ["place", str(example.ONTOLOGY), str(tmp_path / "new.csv"), "-o", str(tmp_path / "o.csv")],
    )
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as lines:
        assert next(csv.DictReader(lines))["parent_label"] == "blue cheese"


@pytest.fixture(scope="module")
def with_products(food):
    """The curators have lately put "organic X" beside X, and not below it."""
    leaves = [t for t in food.terms.values() if t.parents and not food.children(t.id)]
    leaves = np.random.default_rng(0).permutation(np.array(leaves, object))[:100]
    products = [Term(f"P:{t.id}", f"organic {t.label}", parents=t.parents) for t in leaves]
    return food.with_terms([*food.terms.values(), *products[:80]]), products[80:]


def test_history_teaches_how_the_curators_have_placed_terms(food, with_products):
    current, coming = with_products

    def confidence(placer):
        placed = placer.place_all([term.label for term in coming], k=10)
        return np.mean(
            [
                max(p.confidence * (p.parent.id in term.parents) for p in own.positions if p.parent)
                for own, term in zip(placed, coming, strict=True)
            ]
        )

    assert confidence(Placer(current, history=food)) > confidence(Placer(current)) + 0.1


def test_a_history_that_teaches_nothing_is_refused(food, with_products):
    with pytest.raises(OntograftError, match="has gained 0 terms since"):
        Placer(food, history=food)
    with pytest.raises(OntograftError, match="shares no term"):
        Placer(food, history=tree({"tool": ["saw"]}))
    with pytest.raises(OntograftError, match="does not go with"):
        Placer(with_products[0], history=food).place_all(["yuzu"], independent=True)


def test_hidden_terms_are_not_offered_as_what_to_expect():
    result = CliRunner().invoke(app, ["evaluate", "place", str(example.ONTOLOGY), "--count", "5"])
    assert "not what to expect of new terms" in " ".join(result.output.split())
