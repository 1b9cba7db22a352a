from pathlib import Path

import pytest

from ontograft import OntograftError, Ontology, Term, check
from ontograft.checking.rejections import Rejections
from ontograft.checking.results import Finding, Findings
from ontograft.decisions import Store
from ontograft.review import export_sheet

SOURCE = "".join(
    f"[Term]\nid: X:{name}\nname: {name}\n" + "".join(f"is_a: X:{p}\n" for p in parents) + "\n"
    for name, *parents in [
        ["drink"],
        ["tea", "drink"],
        ["oolong", "tea", "drink"],
        ["sencha", "tea", "drink"],
    ]
)


@pytest.fixture
def drinks():
    Path("drinks.obo").write_text(SOURCE)
    return Ontology.load("drinks.obo")


@pytest.fixture
def flagged(drinks, tiny_model):
    return lambda **options: [f.term.label for f in check(drinks, tiny_model, **options)]


@pytest.fixture
def sheet(drinks, tiny_model):
    """A sheet in which oolong's finding is rejected."""
    path = Path("review.tsv")
    check(drinks, tiny_model).write(path)
    path.write_text(path.read_text().replace("\ttea\t\t", "\ttea\tno\t", 1))
    return path


def test_a_sheet_can_be_named(flagged, sheet):
    assert flagged(k=1) == ["oolong"]
    assert flagged(k=1, decisions=sheet) == ["sencha"]


def test_an_exported_sheet_is_remembered_once(drinks, flagged, sheet):
    for _ in range(2):
        export_sheet(drinks, sheet)
    sheet.unlink()
    assert flagged() == ["sencha"]
    with Store("drinks.decisions.sqlite") as store:
        [batch] = store.batches()
        assert store.sheet(batch.id).decode().count("\n") == 2


def test_an_export_with_no_rejection_leaves_no_file(drinks, sheet):
    sheet.write_text(sheet.read_text().replace("\tno\t", "\tx\t"))
    assert len(export_sheet(drinks, sheet).deleted) == 1
    assert not Path("drinks.decisions.sqlite").exists()


def test_another_table_is_refused(flagged):
    Path("other.csv").write_text("label,definition\ntea,A drink.\n")
    with pytest.raises(OntograftError, match="neither a sheet of findings"):
        flagged(decisions="other.csv")


def test_no_part_of_a_rejected_fix_returns_in_another_form(drinks):
    a, b, c, d = (Term(id, id) for id in "abcd")

    def finding(term, kind, current, proposed):
        return Finding(term, kind, 0.5, "", current, proposed)

    first = [finding(a, "wrong parent", b, c), finding(c, "duplicate", None, d)]
    rejections = Rejections(Findings(drinks, first).decide(lambda subject, option: False).items)
    assert finding(a, "wrong parent", b, d) in rejections
    assert finding(a, "missing parent", None, c) in rejections
    assert finding(d, "duplicate", None, c) in rejections
    assert finding(a, "missing parent", None, d) not in rejections
    assert finding(a, "disjoint parents", b, d) not in rejections
