import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft.checking.kind import FindingSheet
from ontograft.core.decisions import Decisions, read_sheet
from ontograft.core.scope import Scope
from ontograft.errors import OntograftError
from ontograft.export import Changes, Edge, Merge
from ontograft.ontology import Ontology, Synonym, Term
from ontograft.place.sheet import PlacementSheet
from ontograft.tables import TABLE_FORMATS, Table, write_table

DRINKS = Ontology(
    [
        Term("UP:1", "thing"),
        Term("UP:2", "liquid", parents=("UP:1",)),
        Term("EX:1", "drink", parents=("UP:2",), alt_ids=("EX:11",)),
        Term("EX:2", "tea", parents=("EX:1",)),
        Term("EX:3", "green tea", parents=("EX:2",)),
        Term("EX:4", "cha", parents=("EX:1",)),
        Term("EX:5", "sencha", parents=("EX:4",)),
        Term("EX:10", "old tea", obsolete=True, replaced_by=("EX:2",)),
    ]
)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """The ids that are given out are recorded in the current folder."""
    monkeypatch.chdir(tmp_path)


def row(query, parent, child="", **cells):
    usual = {"query_label": f"term {query}", "status": "new", "rank": 1, "confidence": 0.9}
    return {"query_id": query, "parent_id": parent, "child_id": child} | usual | cells


def yes(*ids, **cells):
    return row(*ids, **{"accept": "x"} | cells)


def finding(kind, term, proposed, current=""):
    return {"finding": kind, "term_id": term, "proposed_id": proposed, "current_id": current}


def changes_from_rows(rows, ontology, *, min_confidence=None, new_ids=None, prefixes=()):
    columns = list(dict.fromkeys(["accept", *(name for row in rows for name in row)]))
    cells = [[str(row.get(name, "")) for name in columns] for row in rows]
    table = Table("a.xlsx", columns, cells, list(range(1, len(rows) + 1)), format="xlsx")
    decided = Decisions.from_sheet(table, Scope(ontology, prefixes), min_confidence=min_confidence)
    return decided.to_changes(new_ids=new_ids)


def changes_from_findings(rows, ontology, **options):
    return changes_from_rows([row | {"accept": "x"} for row in rows], ontology, **options)


def changes_from_sheet(path, ontology, **options):
    return Decisions.from_sheet(read_sheet(path), Scope(ontology), **options).to_changes()


def parents(changes):
    return {term.id: term.parents for term in changes.new_terms}


def test_only_marked_rows_are_exported_with_the_first_rows_text():
    rows = [
        row("N:1", "EX:1", query_definition="A tea.", query_synonyms="a; b|c"),
        yes("N:1", "EX:2", rank=2, confidence=0.01),
        yes("N:1", "cha", rank=3),
        row("N:2", "EX:1"),
    ]
    synonyms = (Synonym("a; b"), Synonym("c"))
    term = Term("N:1", "term N:1", "A tea.", synonyms, ("EX:2", "EX:4"))
    assert changes_from_rows(rows, DRINKS) == Changes((term,))


@pytest.mark.parametrize("mark", ["X", " Yes ", "y", "TRUE", True, 1, 1.0, "✓", "✔\ufe0f"])
def test_marks(mark):
    rows = [row("N:1", "EX:1", accept=mark, confidence=0), row("N:2", "EX:1", accept=False)]
    assert parents(changes_from_rows(rows, DRINKS)) == {"N:1": ("EX:1",)}


def test_an_insertion_deletes_only_an_edge_that_exists():
    rows = [yes("N:1", "EX:1", "EX:2"), yes("N:1", "EX:1", "EX:5"), yes("N:2", "", "UP:1")]
    changes = changes_from_rows(rows, DRINKS)
    assert parents(changes) == {"N:1": ("EX:1",), "N:2": ()}
    assert changes.added == (Edge("EX:2", "N:1"), Edge("EX:5", "N:1"), Edge("UP:1", "N:2"))
    assert changes.deleted == (Edge("EX:2", "EX:1"),)


def test_with_no_marks_only_a_threshold_exports_and_only_leaf_slots(caplog):
    rows = [
        row("N:1", "N:2", status="homonym"),
        row("N:2", "EX:1", status="duplicate"),
        row("N:2", "EX:1", confidence="0,8"),
        row("N:3", "EX:1", confidence="79%"),
        row("N:4", "N:3"),
        row("N:5", "EX:1", "EX:2"),
        row("N:5", "EX:1", rank=2),
        row("N:6", ""),
        row("N:7", "EX:1", status="exists"),
        row("N:8", "EX:1", accept="No"),
        row("N:9", "N:9"),
    ]
    assert changes_from_rows(rows, DRINKS) == Changes()
    assert "or give min_confidence=" in caplog.text
    changes = changes_from_rows(rows, DRINKS, min_confidence=0.8)
    assert parents(changes) == {"N:1": ("N:2",), "N:2": ("EX:1",)}
    assert changes.added == changes.deleted == ()
    assert (
        "2 of 9; 7 left out (1 above an existing term, which would move, 1 as a new root, "
        "2 below a new term that is not accepted, 1 below the threshold, 1 marked no, "
        "1 with the status “exists”)"
    ) in caplog.text
    assert "N:4" in parents(changes_from_rows(rows, DRINKS, min_confidence=0.5))


def test_new_ids_skip_those_in_use_and_follow_the_sheets_order():
    rows = [yes("new:10", "new:2"), yes("new:2", "EX:1"), row("EX:12", "EX:1")]
    changes = changes_from_rows(rows, DRINKS, new_ids="EX:10-EX:99")
    assert parents(changes) == {"EX:13": ("EX:1",), "EX:14": ("EX:13",)}


def test_a_taxonomy_with_no_ids_needs_none(tmp_path):
    (tmp_path / "a.txt").write_text("Drinks\nDrinks > Tea\n")
    rows = [yes("new:1", "Drinks > Tea", query_label="Oolong")]
    changes = changes_from_rows(rows, Ontology.load(tmp_path / "a.txt"))
    assert parents(changes) == {"Oolong": ("Drinks > Tea",)}


def test_an_id_is_not_taken_for_a_new_terms_label():
    flat = Ontology([Term("Tea", "Tea")])
    changes = changes_from_rows([yes("N:1", "Tea", query_label="tea")], flat)
    assert parents(changes) == {"N:1": ("Tea",)}


def test_an_insertion_may_go_above_another_new_term():
    changes = changes_from_rows([yes("N:1", "EX:1"), yes("N:2", "EX:1", "N:1")], DRINKS)
    assert parents(changes) == {"N:1": ("N:2",), "N:2": ("EX:1",)}


def test_an_id_whose_zeros_a_spreadsheet_dropped_is_found_by_its_label():
    codes = Ontology([Term("011", "crops"), Term("11", "drinks")])
    changes = changes_from_rows([yes("N:1", 11, parent_label="crops")], codes)
    assert parents(changes) == {"N:1": ("011",)}


def test_a_label_that_disagrees_with_its_id_is_pointed_out(caplog):
    changes = changes_from_rows([yes("N:1", "EX:2", parent_label="drink")], DRINKS)
    assert parents(changes) == {"N:1": ("EX:2",)}
    assert "EX:2 is 'tea' and not 'drink'" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([row("N:1", "EX:1"), row("N:2", "EX:1", accept="maybe")], {}, "row 2: accept is 'maybe'"),
        ([yes("N:1", "N:2"), yes("N:2", "N:1")], {}, "row 1, row 2 makes a cycle of N:1"),
        ([yes("N:1", "EX:3", "EX:1")], {}, "cycle"),
        ([yes("N:1", "N:1")], {}, "its own parent"),
        ([yes("N:1", "EX:77")], {}, "row 1: .* no term .*EX:77"),
        ([yes("N:1", "EX:10")], {}, "obsolete; it is replaced by EX:2"),
        ([yes("N:1", "N:2"), row("N:2", "EX:1")], {}, "N:2 .* is a new term that is not accepted"),
        ([yes("N:1", "", parent_label="tea")], {}, "parent_label is filled but parent_id is not"),
        ([yes("N:1", "EX:1"), yes("N:1", "EX:2", query_label="b")], {}, "row 2: N:1 is .* row 1"),
        ([yes("EX:10", "EX:1")], {}, "EX:10 is already in use"),
        ([yes("http://purl.obolibrary.org/obo/EX_3", "EX:1")], {}, "already in use"),
        ([yes("N:1", "UP:1", "UP:2")], {"prefixes": ["EX"]}, "UP:2 .* outside prefixes= EX"),
        ([yes("new:1", "EX:1")], {}, "new_ids="),
        ([yes("new:1", "EX:1")], {"new_ids": "EX:1-EX:5"}, "0 unused ids, and 1 are needed"),
        ([yes("new:1", "EX:1")], {"new_ids": "EX:1-UP:5"}, "not a range"),
        ([row("N:1", "EX:1", confidence="high")], {"min_confidence": 0}, "confidence is 'high'"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(OntograftError, match=message):
        changes_from_rows(rows, DRINKS, **options)


def test_an_imported_term_may_be_a_parent():
    changes = changes_from_rows([yes("EX:20", "UP:2", "EX:1")], DRINKS, prefixes=["EX"])
    assert changes.deleted == (Edge("EX:1", "UP:2"),)


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_a_saved_sheet_gives_what_its_rows_give(tmp_path, format):
    rows = [row("N:1", "EX:1", query_label="=tea", query_definition="-A"), row("N:2", "N:1")]
    path = tmp_path / f"a.{format}"
    write_table(
        PlacementSheet().columns,
        [[r.get(c, "") for c in PlacementSheet().columns] for r in rows],
        path,
    )
    expected = changes_from_rows(rows, DRINKS, min_confidence=0.8)
    assert changes_from_sheet(path, DRINKS, min_confidence=0.8) == expected != Changes()


def test_findings_move_add_and_merge():
    rows = [
        finding("wrong parent", "EX:3", "EX:1", current="EX:2"),
        finding("missing parent", "EX:3", "EX:4"),
        finding("duplicate", "EX:4", "EX:2"),
    ]
    assert changes_from_findings(rows, DRINKS) == Changes(
        added=(Edge("EX:3", "EX:1"), Edge("EX:5", "EX:2")),
        deleted=(Edge("EX:4", "EX:1"), Edge("EX:5", "EX:4")),
        merged=(Merge("EX:4", "EX:2"),),
    )


def test_a_term_merged_into_its_child_hands_down_its_parents():
    changes = changes_from_findings([finding("duplicate", "EX:2", "EX:3")], DRINKS)
    assert changes.applied_to(DRINKS).terms["EX:3"].parents == ("EX:1",)


own = st.sampled_from(["EX:1", "EX:2", "EX:3", "EX:4", "EX:5"])


@given(st.dictionaries(own, own, min_size=1, max_size=3))
def test_any_merges_are_refused_or_leave_one_whole_hierarchy(merges):
    try:
        changes = changes_from_findings([finding("duplicate", *m) for m in merges.items()], DRINKS)
    except OntograftError as error:
        assert "cycle" in str(error)
        return
    after = changes.applied_to(DRINKS)
    assert (after.roots, after.cycles) == (("UP:1",), [])
    assert not any(term.outside_parents for term in after.terms.values())
    assert all(after.replacement(id) for id in merges)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([finding("odd", "EX:3", "EX:1")], "finding is 'odd'"),
        ([finding("wrong parent", "EX:3", "EX:1", "EX:4")], "EX:4 is not a parent of EX:3"),
        ([finding("missing parent", "EX:1", "EX:3")], "cycle"),
        ([finding("missing parent", "UP:1", "EX:3")], "outside prefixes="),
        ([finding("duplicate", "EX:4", "EX:2"), finding("duplicate", "EX:4", "EX:3")], "row 1"),
    ],
)
def test_refused_findings(rows, message):
    with pytest.raises(OntograftError, match=message):
        changes_from_findings(rows, DRINKS, prefixes=["EX"])


@pytest.mark.parametrize(("mark", "added"), [("", ()), ("x", (Edge("EX:5", "EX:2"),))])
def test_a_check_sheet_exports_nothing_unmarked(tmp_path, caplog, mark, added):
    cells = finding("missing parent", "EX:5", "EX:2") | {"accept": mark, "confidence": 1}
    write_table(
        FindingSheet.columns, [[cells.get(c, "") for c in FindingSheet.columns]], tmp_path / "a.tsv"
    )
    assert changes_from_sheet(tmp_path / "a.tsv", DRINKS) == Changes(added=added)
    assert ("nothing is exported" in caplog.text) == (not mark)


def test_a_threshold_exports_the_findings_that_reach_it_and_are_not_rejected(tmp_path):
    rows = [
        finding("missing parent", term, "EX:2") | {"confidence": confidence, "accept": mark}
        for term, confidence, mark in [("EX:5", 0.9, ""), ("EX:4", 0.9, "no"), ("UP:1", 0.1, "")]
    ]
    write_table(rows[0], [[*row.values()] for row in rows], tmp_path / "a.tsv")
    changes = changes_from_sheet(tmp_path / "a.tsv", DRINKS, min_confidence=0.8)
    assert changes == Changes(added=(Edge("EX:5", "EX:2"),))


def test_a_prefix_that_the_ontology_lacks_is_pointed_out(caplog):
    changes_from_rows([yes("EX:20", "EX:1"), yes("XE:21", "EX:1")], DRINKS)
    assert caplog.messages == [
        "the ontology has no prefix 'XE', so XE:21 stands for http://purl.obolibrary.org/obo/XE_21"
    ]
