"""Changes as a plain table, with a row for each."""

from collections.abc import Iterator
from dataclasses import replace

from ontograft.export.changes import Changes
from ontograft.export.conventions import property_name
from ontograft.export.statements import Statements, plain_text
from ontograft.ontology import Ontology, Term
from ontograft.tables import join_cell

CHANGE_COLUMNS = (
    "change",
    "term_id",
    "term_label",
    "target_id",
    "target_label",
    "definition",
    "synonyms",
    "evidence",
)


def change_rows(changes: Changes, ontology: Ontology) -> list[list[str]]:
    """A row under `CHANGE_COLUMNS` for each synonym, edge, merge and other part of a new term."""

    def row(change: str, id: str, **cells: str) -> list[str]:
        cells |= {"change": change, "term_id": id, "term_label": changes.label(id, ontology)}
        return [cells.get(column, "") for column in CHANGE_COLUMNS]

    def row_with_target(change: str, id: str, target: str) -> list[str]:
        term = changes.new.get(id, Term(id, ""))
        return row(
            change,
            id,
            target_id=target,
            target_label=changes.label(target, ontology),
            definition=term.definition,
            synonyms=synonyms_cell(term),
            evidence=changes.evidence.get(id, ""),
        )

    statements = Statements(changes, ontology)
    rows = [row("add synonym", each.term, synonyms=each.text) for each in changes.synonyms]
    for term in changes.new_terms:
        rows += (row_with_target("new term", term.id, parent) for parent in term.parents or [""])
        for link in term.restrictions:
            change = f"add {ontology.relation_label(link.property)}"
            label = changes.label(link.filler, ontology)
            rows.append(row(change, term.id, target_id=link.filler, target_label=label))
        for name, text in term_details(term, statements, changes):
            rows.append(row(f"add {name}", term.id, target_label=text))
    rows += (row_with_target("add parent", edge.child, edge.parent) for edge in changes.added)
    rows += (row_with_target("remove parent", edge.child, edge.parent) for edge in changes.deleted)
    rows += (row_with_target("merge into", each.term, each.replacement) for each in changes.merged)
    return rows


def term_details(term: Term, statements: Statements, changes: Changes) -> Iterator[tuple[str, str]]:
    """The name and text of each part of a new term that has no column."""
    for expression in term.defined_as:
        yield "logical definition", changes.in_words(expression, statements.ontology)
    yield from (("definition source", source) for source in term.definition_sources)
    notable = tuple(s for s in term.synonyms if s.scope != "exact" or s.sources)
    for statement in statements.details(replace(term, synonyms=notable)):
        sources = f" [{', '.join(statement.sources)}]" if statement.sources else ""
        yield property_name(statement.property), plain_text(statement.value) + sources


def synonyms_cell(term: Term) -> str:
    return join_cell([synonym.text for synonym in term.synonyms])
