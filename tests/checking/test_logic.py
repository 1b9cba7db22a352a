import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontograft import OntograftError, Ontology, Term, check
from ontograft.checking.logic import infer, redundant_edges, removable_parents
from ontograft.checking.results import LOGICAL
from ontograft.ontology import Expression, Property, Restriction

PROPERTIES = [
    Property("part_of", "part of", characteristics=("transitive",)),
    Property("tip_of", "tip of", parents=("part_of",)),
    Property("near", "near"),
]


def term(id, *parents, defined=None, links=(), **fields):
    """`defined` is a genus, a relation and its target."""
    restrictions = [Restriction(*link) for link in links]
    if defined:
        restrictions.append(Restriction(*defined[1:]))
        fields["defined_as"] = (Expression("and", defined[:1], (restrictions[-1],)),)
        parents += defined[:1]
    return Term(id, id, parents=parents, restrictions=tuple(restrictions), **fields)


def plant(*more):
    terms = [term("cell"), term("organ"), term("leaf", "organ")]
    terms += [term("blade", links=[("part_of", "leaf")])]
    terms += [term("organ cell", defined=("cell", "part_of", "organ"))]
    return Ontology([*terms, *more], PROPERTIES)


def implied(ontology):
    return {(edge.child, edge.parent) for edge in infer(ontology).implied}


@pytest.fixture
def found(tiny_model):
    def run(ontology, only=LOGICAL):
        return check(ontology, tiny_model, only=only)

    return run


def summary(findings):
    return [(f.term.id, f.kind, f.current and f.current.id, f.proposed.id) for f in findings]


@pytest.mark.parametrize(
    ("parent", "link", "follows"),
    [
        ("cell", ("part_of", "organ"), True),
        ("cell", ("part_of", "leaf"), True),
        ("cell", ("tip_of", "leaf"), True),
        ("cell", ("part_of", "blade"), True),
        ("cell", ("near", "leaf"), False),
        ("cell", ("part_of", "leaf", "all"), False),
        ("cell", ("part_of", "cell"), False),
        ("organ", ("part_of", "leaf"), False),
    ],
)
def test_a_term_that_meets_a_definition_is_below_it(parent, link, follows):
    ontology = plant(term("x", parent, links=[link]), term("kind of x", "x"))
    assert implied(ontology) == ({("x", "organ cell")} if follows else set())


def test_only_the_nearest_implied_parent_is_proposed(found):
    leaf_cell = term("leaf cell", defined=("cell", "part_of", "leaf"))
    findings = found(plant(leaf_cell, term("guard cell", "cell", links=[("part_of", "leaf")])))
    assert summary(findings) == [
        ("guard cell", "implied parent", None, "leaf cell"),
        ("leaf cell", "implied parent", None, "organ cell"),
    ]
    assert findings[0].evidence.endswith('"cell" and part of some "leaf"')


def test_a_definition_that_was_not_read_whole_implies_nothing():
    partial = Expression("and", ("cell",), complete=False)
    assert not implied(plant(term("odd cell", "cell", defined_as=(partial,)), term("x", "cell")))


def test_equal_definitions_make_a_duplicate_and_no_cycle(found):
    ontology = plant(term("twin", defined=("cell", "part_of", "organ")))
    assert not infer(ontology).ontology.cycles
    [finding] = found(ontology, [*LOGICAL, "duplicate"])
    assert (finding.kind, {finding.term.id, finding.proposed.id}) == (
        "duplicate",
        {"twin", "organ cell"},
    )


def test_a_redundant_edge_is_exported_as_one_deletion(found):
    findings = found(plant(term("frond", "leaf", "organ")))
    assert summary(findings) == [("frond", "redundant parent", "organ", "leaf")]
    changes = findings.changes(min_confidence=0)
    assert ([(e.child, e.parent) for e in changes.deleted], changes.added) == (
        [("frond", "organ")],
        (),
    )


@pytest.mark.parametrize(
    "fields", [{"defined": ("organ", "near", "cell")}, {"imported_parents": ("organ",)}]
)
def test_a_genus_or_an_imported_edge_is_never_called_redundant(found, fields):
    assert not found(plant(term("frond", "leaf", "organ", **fields)))


def test_along_a_relation_its_own_fixed_edges_are_spared(tmp_path):
    terms = "".join(f"[Term]\nid: X:{n}\n\n" for n in (2, 3, 4, 5))
    own = "[Term]\nid: X:1\nintersection_of: X:5\nintersection_of: part_of X:2\n"
    (tmp_path / "a.obo").write_text(f"{terms}{own}relationship: part_of X:3\n")
    (tmp_path / "b.obo").write_text("[Term]\nid: X:1\nrelationship: part_of X:4\n")
    ontology = Ontology.load(tmp_path / "a.obo", tmp_path / "b.obo").following("part_of")
    assert len(ontology.terms["X:1"].parents) == 3
    assert removable_parents(ontology.terms["X:1"], ontology) == {"X:3"}


@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef"))))
@settings(max_examples=60, derandomize=True)
def test_dropping_every_redundant_edge_loses_no_ancestor(edges):
    def build(pairs):
        return Ontology(term(id, *(p for child, p in pairs if child == id)) for id in "abcdef")

    before = build(edges)
    after = build(edges - {(edge.child, edge.parent) for edge, _ in redundant_edges(before)})
    assert all(after.ancestors(id) == before.ancestors(id) for id in before.terms)


def test_a_clash_is_reported_where_it_arises_and_left_to_a_person(found):
    both = term("x", "stalk", defined=("leaf", "near", "cell"))
    stems = [term("stem", disjoint_with=("organ",)), term("stalk", "stem")]
    findings = found(plant(*stems, both, term("kind of x", "x")))
    assert summary(findings) == [("x", "disjoint parents", "stalk", "leaf")]
    assert '"organ" and "stem"' in findings[0].evidence
    assert not findings.changes(min_confidence=0).deleted
    [edge] = findings.decide(lambda subject, option: True).to_changes().deleted
    assert (edge.child, edge.parent) == ("x", "stalk")


def test_a_clash_that_no_edge_can_mend_is_named(found, caplog):
    both = term("x", "stem", defined=("leaf", "near", "cell"), imported_parents=("stem",))
    assert not found(plant(term("stem", disjoint_with=("organ",)), both))
    assert "x (organ and stem)" in caplog.text


def test_a_small_ontology_gets_the_exact_checks(found, caplog):
    assert [f.kind for f in found(plant(term("x", "leaf", "organ")), ())] == ["redundant parent"]
    assert "only the logic and duplicates" in caplog.text


def test_kinds_go_by_their_names_or_first_words(found):
    ontology = plant(term("x", "leaf", "organ"))
    assert found(ontology, "Redundant") == found(ontology, "redundant-parent, disjoint") != []
    assert not found(ontology, "implied")
    with pytest.raises(OntograftError, match=r"takes any of wrong parent, .*; not 'odd'"):
        found(ontology, "odd")


@pytest.mark.parametrize(
    ("name", "prefixes", "flagged"),
    [
        ("tea", (), ["TEA:3"]),
        ("tea/subsets/green", (), ["TEA:3"]),
        ("tea", ("POT",), ["POT:3"]),
        ("kitchen", (), ["POT:3", "TEA:3"]),
    ],
)
def test_the_terms_that_a_release_borrows_are_left_alone(
    tiny_model, tmp_path, name, prefixes, flagged
):
    stanzas = (
        f"[Term]\nid: {prefix}:{n}\nname: {prefix} {word}\n"
        + "".join(f"is_a: {prefix}:{above}\n" for above in range(1, n))
        for prefix in ("POT", "TEA")
        for n, word in enumerate(["top", "middle", "bottom"], 1)
    )
    (tmp_path / "release.obo").write_text("\n".join([f"ontology: {name}\n", *stanzas]))
    findings = check(Ontology.load(tmp_path / "release.obo"), tiny_model, prefixes=prefixes)
    assert [finding.term.id for finding in findings] == flagged


@pytest.mark.parametrize(
    ("other", "count"),
    [
        ("CD4-positive, CD8-intermediate double-positive thymocyte", 0),
        ("double-positive thymocyte, CD8-positive, CD4-intermediate", 1),
    ],
)
def test_the_same_words_in_other_compounds_make_no_duplicate(found, other, count):
    first = Term("a", "CD4-intermediate, CD8-positive double-positive thymocyte")
    assert len(found(Ontology([first, Term("b", other)]), "duplicate")) == count


def test_a_message_says_that_nothing_was_found(found, caplog):
    caplog.set_level("INFO")
    assert not found(plant())
    assert "found nothing that is worth a look" in caplog.text
