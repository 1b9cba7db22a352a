"""A request's columns, on their way from its sheet to the changes."""

import pytest

from ontograft import Ontology, Term, read_id_range, read_new_terms
from ontograft.core.expressions import RelationNames, TargetFinder
from ontograft.core.id_ranges import chosen_range
from ontograft.core.ids import IdRange
from ontograft.core.new_terms import as_terms
from ontograft.errors import DecisionError, InputError, OptionError
from ontograft.export.conventions import CONTRIBUTOR, DATE, DEFINITION, TRACKER_ITEM
from ontograft.ontology import Annotation, Expression, Label, Property, Restriction, Synonym
from ontograft.place.results import Placement, Placements, Position
from ontograft.review.exports import export_sheet
from ontograft.tables import write_table

PART_OF = "BFO:0000050"
PLANTS = Ontology(
    [
        Term("EX:1", "hair", namespace="anatomy"),
        Term("EX:2", "leaf"),
        Term("EX:3", "root and shoot"),
        Term("EX:4", "old stem", obsolete=True),
    ],
    [Property(PART_OF, "part of"), Property("IAO:0000116", "editor note", kind="annotation")],
)


@pytest.fixture
def export(tmp_path):
    def export(*rows):
        """Each row is an accepted child of "hair", with further cells."""
        records = [
            {"query_id": f"new:{n}", "query_label": f"hair {n}", "parent_id": "EX:1", "accept": "x"}
            | row
            for n, row in enumerate(rows, 1)
        ]
        columns = list(dict.fromkeys(name for record in records for name in record))
        cells = [[record.get(name, "") for name in columns] for record in records]
        write_table(columns, cells, tmp_path / "sheet.csv")
        ids = {"new_ids": "EX:10-EX:19", "decisions": tmp_path / "ids.sqlite"}
        return export_sheet(PLANTS, tmp_path / "sheet.csv", **ids).new_terms

    return export


def test_every_cell_of_a_request_reaches_the_changes_or_the_sheet(tmp_path, caplog):
    request = {
        "Label": ["leaf hair"],
        "Definition": ["A hair of a leaf."],
        "Definition sources": ["PMID:1, doi:10.1000/a,b"],
        "Synonyms": ["fuzz; down"],
        "Synonym scope": ["related|broad"],
        "Synonym xrefs": ["PMID:2|PMID:3"],
        "Narrow synonyms": ["bristle"],
        "Spanish label": ["pelo"],
        "definition@pt-BR": ["Um pelo."],
        "Part of": ["Leaf"],
        "xref 1": ["WD:Q1"],
        "xref 2": ["WD:Q2"],
        "Comment": ["Soft."],
        "ORCID": ["0000-0000-0000-000X"],
        "Date": ["2024-05-01"],
        "GitHub issue": ["https://example.org/issues/1"],
        "Editor note": ["See leaf."],
        "status": ["urgent"],
    }
    [term], inputs = as_terms(request)
    placed = Placement(term, "new", None, [Position(PLANTS.terms["EX:1"], None, 0.9, "")])
    placements = Placements(PLANTS, [placed], inputs=inputs)
    row = dict(zip(placements.columns, next(placements.rows()), strict=True))
    assert (row["status"], row["query_status"]) == ("new", "urgent")
    marked = row | {"query_id": "EX:9", "accept": "x"}
    write_table(list(marked), [list(marked.values())], tmp_path / "sheet.xlsx")

    [created] = export_sheet(PLANTS, tmp_path / "sheet.xlsx").new_terms
    assert created == Term(
        "EX:9",
        "leaf hair",
        "A hair of a leaf.",
        (
            Synonym("fuzz", "related", sources=("PMID:2",)),
            Synonym("down", "broad", sources=("PMID:3",)),
            Synonym("bristle", "narrow"),
        ),
        ("EX:1",),
        (Restriction(PART_OF, "EX:2"),),
        labels=(Label("pelo", "es"),),
        comment="Soft.",
        xrefs=("WD:Q1", "WD:Q2"),
        namespace="anatomy",
        definition_sources=("PMID:1", "doi:10.1000/a,b"),
        annotations=(
            Annotation(DEFINITION, "Um pelo.", "pt-BR"),
            Annotation(CONTRIBUTOR, "https://orcid.org/0000-0000-0000-000X", is_iri=True),
            Annotation(DATE, "2024-05-01T00:00:00Z", datatype="xsd:dateTime"),
            Annotation(TRACKER_ITEM, "https://example.org/issues/1", is_iri=True),
            Annotation(PLANTS.iri("IAO:0000116"), "See leaf."),
        ),
    )
    assert "so they stay in the sheet: status" in caplog.text


def test_rows_with_one_id_are_one_request(tmp_path):
    (tmp_path / "a.csv").write_text("id,label,parent,,note,note\nA:1,a,x,,1,2\nA:1,a,y,,1,\n")
    first, second = read_new_terms(tmp_path / "a.csv")
    assert first == second
    assert first.parents == ("x", "y")
    assert first.request == (("parent", "x|y"), ("note", "1"), ("note #6", "2"))


def test_a_reviewers_own_column_is_not_exported(export, caplog):
    assert export({"comment": "I doubt this"})[0].comment == ""
    assert "unless you name it query_comment" in caplog.text


def test_a_source_with_no_definition_is_the_terms_own(export):
    [annotation] = export({"query_definition_source": "PMID:1"})[0].annotations
    assert (annotation.property, annotation.value) == ("http://purl.org/dc/terms/source", "PMID:1")


@pytest.mark.parametrize("mark", ["", "no", "x"])
def test_a_proposal_is_exported_only_under_its_own_mark(export, caplog, mark):
    proposals = {
        "relations": "part_of EX:2|part_of new:2",
        "equivalent_to": "EX:1 and part_of some new:2",
        "drafted_definition": "A hair.",
    }
    term, _ = export(proposals | {f"{part}_accept": mark for part in proposals}, {})
    link = Restriction(PART_OF, "EX:11")
    whole = (
        (link, Restriction(PART_OF, "EX:2")),
        (Expression("and", ("EX:1",), (link,)),),
        "A hair.",
    )
    exported = term.restrictions, term.defined_as, term.definition
    assert exported == (whole if mark == "x" else ((), (), ""))
    assert ("nobody has accepted" in caplog.text) == (mark == "")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"query_part_of": "EX:77"}, "line 2: 'hair 1', under part_of: the ontology has no term"),
        ({"query_part_of": "EX:4"}, "is obsolete"),
        ({"query_part_of": "hair 2"}, r"new:2 \(hair 2\) is a new term that is not accepted"),
        ({"query_part_of": "new:1"}, "related to itself"),
        ({"query_relations": "eats EX:2"}, "not one of the ontology's relations"),
        ({"query_equivalent_to": "EX:1"}, "not a genus and its differentiae"),
        ({"query_synonyms": "a", "query_synonym_scope": "close"}, "give one of exact"),
    ],
)
def test_a_cell_that_cannot_be_exported_is_refused_by_row(export, cells, cause):
    with pytest.raises(DecisionError, match=cause):
        export(cells, {"accept": ""})


def test_a_target_in_an_ontology_that_is_not_loaded_is_named(export, caplog):
    assert export({"query_part_of": "UBERON:1 ! body"})[0].restrictions[0].filler == "UBERON:1"
    assert "not loaded, so not checked: UBERON:1" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "hair and part of some root and shoot and part of some leaf",
        "'hair' and ('part of' some 'root and shoot') and ('part of' some leaf)",
        "(EX:1 and (BFO:0000050 some EX:3) and (part_of some EX:2))",
    ],
)
def test_a_logical_definition_is_read_as_people_type_it(text):
    links = Restriction(PART_OF, "EX:2"), Restriction(PART_OF, "EX:3")
    expression = RelationNames(PLANTS).read_expression(text, TargetFinder(PLANTS, (), {}, {}).find)
    assert expression == Expression("and", ("EX:1",), links)


def test_an_editors_range_is_read_from_the_id_ranges_file(cases, tmp_path):
    path = cases / "25-requests" / "idranges.owl"
    assert read_id_range(path, "First Editor") == "EX:0000001-EX:0001999"
    assert read_id_range(path, "second editor") == "EX:0002000-EX:0002999"
    for editor in (None, "third editor"):
        with pytest.raises(OptionError, match="one of: first editor, second editor"):
            chosen_range(str(path), editor, None)
    (tmp_path / "one.owl").write_text(path.read_text().replace("second", "first"))
    both = IdRange.parse(read_id_range(tmp_path / "one.owl", None))
    assert list(both)[1998:2000] == ["EX:0001999", "EX:0002000"]
    with pytest.raises(InputError, match="not an id ranges file"):
        read_id_range(cases / "25-requests" / "edit.ofn", "first editor")
    with pytest.raises(OptionError, match="needs an id ranges file"):
        chosen_range("EX:1-EX:9", "first editor", None)
