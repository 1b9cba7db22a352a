"""Relations, logical definitions and drafts for placed terms."""

import csv
import subprocess
import sys

import pytest

from ontograft import Ontology, Placer, Term, write_pattern_tables
from ontograft.errors import InputError, OutputError
from ontograft.ontology import Expression, Property, Restriction
from ontograft.place.results import Placement, Position
from ontograft.place.whole_term.dosdp import read_patterns
from ontograft.place.whole_term.drafts import draft_definition
from ontograft.place.whole_term.proposer import TermProposer

PART_OF = "BFO:0000050"
ORGANS = ["leaf", "stem", "root", "petal", "seed", "fruit", "sepal", "anther"]
PATTERN = """\
pattern_name: cellOfOrgan
classes: {plant cell: "EX:cell", plant organ: "EX:organ"}
relations: {part of: "BFO:0000050"}
vars:
  plant organ: "'plant organ'"
name: {text: "cell of %s", vars: [plant organ]}
def: {text: "Any cell in the %s.", vars: [plant organ]}
equivalentTo: {text: "'plant cell' and ('part of' some %s)", vars: [plant organ]}
"""


def hair(organ):
    link = Restriction(PART_OF, f"EX:{organ}")
    return Term(
        f"EX:{organ}hair",
        f"{organ} hair",
        f"A hair that is part of a {organ}.",
        parents=("EX:hair",),
        restrictions=(link,),
        defined_as=(Expression("and", ("EX:hair",), (link,)),),
    )


PLANTS = Ontology(
    [
        *(Term(f"EX:{name}", name) for name in ("hair", "organ", "cell", "soil")),
        *(Term(f"EX:{name}", name, parents=("EX:organ",)) for name in ORGANS),
        *map(hair, ORGANS[:6]),
    ],
    [Property(PART_OF, "part of")],
)


def propose(*terms, patterns=(), together=True):
    """The first term's proposals. Each term is given with its parent."""
    placements = [
        Placement(term, "new", None, [Position(PLANTS.terms[f"EX:{parent}"], None, 0.9, "")])
        for term, parent in terms
    ]
    first = TermProposer(PLANTS, patterns).completed(placements, together=together)[0]
    return {each.part: each for each in first.proposals}


@pytest.fixture
def pattern_file(tmp_path):
    (tmp_path / "cellOfOrgan.yaml").write_text(PATTERN)
    return tmp_path / "cellOfOrgan.yaml"


def test_a_term_gets_what_its_siblings_have():
    proposals = propose((Term("new:1", "anther hair"), "hair"))
    assert {part: each.value for part, each in proposals.items()} == {
        "relations": "part_of EX:anther",
        "equivalent_to": "EX:hair and part_of some EX:anther",
        "drafted_definition": "A hair that is part of an anther.",
    }
    assert proposals["equivalent_to"].label == "hair and part of some anther"
    assert "“fruit hair”" in proposals["equivalent_to"].evidence
    assert all(0 < each.confidence < 1 and each.accepted is None for each in proposals.values())


def test_a_definition_names_the_parts_that_the_label_does_not():
    proposals = propose((Term("new:1", "fuzz", "A hair which is part of the sepal."), "hair"))
    assert proposals["equivalent_to"].value == "EX:hair and part_of some EX:sepal"
    assert "drafted_definition" not in proposals


def test_a_term_that_follows_no_pattern_gets_no_definition():
    assert propose((Term("new:1", "loam"), "soil")).keys() <= {"relations"}


@pytest.mark.parametrize("together", [True, False])
def test_a_new_term_is_a_target_only_in_a_sheet_placed_as_a_whole(together):
    sheet = (Term("new:1", "bract hair"), "hair"), (Term("new:2", "bract"), "organ")
    values = [each.value for each in propose(*sheet, together=together).values()]
    assert ("EX:hair and part_of some new:2" in values) == together


def test_what_a_request_has_settled_is_not_proposed():
    request = ("part of", "EX:leaf"), ("equivalent_to", "hair and part of some leaf")
    assert not propose((Term("new:1", "sepal hair", "A hair.", request=request), "hair"))


def test_one_siblings_definition_is_no_wording_to_draft_from():
    leaf = Term("EX:1", "leaf hair", "A hair of the leaf that stings.")
    stem = Term("EX:2", "stem hair", "A hair of the stem that is soft.")
    assert draft_definition("root hair", [leaf, stem], lambda words: True) is None


def test_a_terms_name_is_not_replaced_by_a_word_of_another_kind():
    assert "drafted_definition" not in propose((Term("new:1", "stinging hair"), "hair"))


def test_a_pattern_gives_both_definitions_within_its_range(pattern_file):
    patterns = read_patterns(pattern_file.parent)
    proposals = propose((Term("new:1", "cell of sepal"), "cell"), patterns=patterns)
    assert proposals["equivalent_to"].value == "EX:cell and part_of some EX:sepal"
    assert proposals["drafted_definition"].value == "Any cell in the sepal."
    assert "equivalent_to" not in propose(
        (Term("new:1", "cell of soil"), "cell"), patterns=patterns
    )


@pytest.mark.parametrize(
    "logic", ["'plant cell' and 'part of' some ('plant cell' and %s)", "'plant cell' or %s", "%s"]
)
def test_a_pattern_that_is_not_understood_is_named(pattern_file, caplog, logic):
    pattern_file.write_text(PATTERN.replace("'plant cell' and ('part of' some %s)", logic))
    assert read_patterns(pattern_file) == []
    assert "cellOfOrgan.yaml" in caplog.text


@pytest.mark.parametrize(
    "text", ["a: [", "- a list", "vars: 3", PATTERN.replace("cell of %s", "%s of %s")]
)
def test_a_file_that_is_no_pattern_is_refused_or_named(pattern_file, caplog, text):
    pattern_file.write_text(text)
    try:
        assert read_patterns(pattern_file) == []
        message = caplog.text
    except InputError as error:
        message = str(error)
    assert "cellOfOrgan.yaml" in message


@pytest.mark.parametrize("independent", [False, True])
def test_only_accepted_proposals_reach_changes_and_tables(
    tiny_model, pattern_file, tmp_path, independent
):
    placer = Placer(PLANTS, tiny_model, patterns=pattern_file)
    terms = [Term("EX:9", "cell of sepal")]
    placements = placer.place_all(terms, k=20, independent=independent)

    def is_cell(subject, option):
        return (option.id, option.child_id) == ("EX:cell", "") or None

    [plain] = placements.decide(is_cell).to_changes().new_terms
    assert (plain.definition, plain.restrictions, plain.defined_as) == ("", (), ())
    changes = placements.decide(is_cell, proposals=lambda subject, proposal: True).to_changes()
    [path] = write_pattern_tables(changes, PLANTS, pattern_file, tmp_path / "data")
    assert path.read_text().splitlines() == [
        "defined_class\tdefined_class_label\tplant_organ\tplant_organ_label",
        "EX:9\tcell of sepal\tEX:sepal\tsepal",
    ]
    path.write_text("defined_class\nEX:8\n")
    with pytest.raises(OutputError, match="rows of your own"):
        write_pattern_tables(changes, PLANTS, pattern_file, tmp_path / "data")


def test_requests_for_an_odk_edit_file(cases, tmp_path, monkeypatch):
    def cli(*words):
        subprocess.run([sys.executable, "-m", "ontograft", *words], check=True)

    folder = cases / "25-requests"
    monkeypatch.chdir(tmp_path)
    cli("place", folder / "edit.ofn", folder / "requests.csv", "-o", "sheet.csv")
    with (tmp_path / "sheet.csv").open(newline="", encoding="utf-8-sig") as lines:
        rows = list(csv.DictReader(lines))
    offered = {row["query_label"]: row["equivalent_to_label"] for row in rows if row["rank"] == "1"}
    assert offered["sepal hair"] == "hair and part of some sepal"
    for row in rows:
        row["accept"] = "x" if (row["parent_label"], row["child_id"]) == ("hair", "") else ""
        row["equivalent_to_accept"] = "x" if row["query_label"] == "sepal hair" else ""
    with (tmp_path / "sheet.csv").open("w", newline="", encoding="utf-8") as lines:
        writer = csv.DictWriter(lines, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    ids = "--new-ids", folder / "idranges.owl", "--editor", "second editor"
    cli("export", folder / "edit.ofn", "sheet.csv", *ids, "--merged", "merged.ofn")

    text, merged = (tmp_path / "merged.ofn").read_text(), Ontology.load("merged.ofn")
    remaining = iter(text.splitlines())
    assert all(line in remaining for line in (folder / "edit.ofn").read_text().splitlines())
    with (folder / "requests.csv").open() as lines:
        cells = list(csv.reader(lines))[1]
    values = [value for cell in cells for value in cell.split("|")]
    assert [value for value in values if value.replace("EX:", "EX_") not in text] == []
    stem, sepal = merged.terms["EX:0002000"], merged.terms["EX:0002001"]
    assert (stem.label, stem.defined_as) == ("stem hair", ())
    assert sepal.defined_as[0].restrictions == (Restriction(PART_OF, "EX:0000005"),)
