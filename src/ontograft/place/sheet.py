"""The sheets of `place`: the new terms that go in, and the ranked positions that come out."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ontograft.core.inputs import Inputs
from ontograft.core.new_terms import read_new_terms
from ontograft.core.requests import (
    DRAFTED_DEFINITION,
    EQUIVALENT_TO,
    PARENT,
    RELATIONS,
    REQUEST_PREFIX,
    RequestReader,
)
from ontograft.core.sheets import Row, SheetReading, id_and_label
from ontograft.decisions import Item, Option, Subject, TermProposal
from ontograft.hierarchy.kind import NewTermSheet
from ontograft.ontology import Ontology
from ontograft.place.results import PLACEABLE, Placement
from ontograft.tables import (
    Cell,
    Table,
    column_key,
    join_cell,
    read_fraction,
    read_mark,
    split_cell,
)

__all__ = ["CONFIDENCE_DIGITS", "PlacementSheet", "read_new_terms"]

logger = logging.getLogger(__name__)

CONFIDENCE_DIGITS = 4

_COLUMNS = (
    *("query_id", "query_label", "status", "rank", "parent_id", "parent_label"),
    *("child_id", "child_label", "confidence", "evidence", "accept"),
    *("query_definition", "query_synonyms", "match_id", "match_label"),
)
# Each proposed part of a term has a column, and beside it one with each of these endings.
_PART_COLUMNS = {
    RELATIONS: ("label", "confidence", "evidence", "accept"),
    EQUIVALENT_TO: ("label", "confidence", "evidence", "accept"),
    DRAFTED_DEFINITION: ("confidence", "evidence", "accept"),
}
_OWN_COLUMNS = (*_COLUMNS, *_PART_COLUMNS)
_OWN_KEYS = frozenset(map(column_key, _OWN_COLUMNS))


class PlacementSheet(NewTermSheet[Placement]):
    """A row for each position of each new term. Its text and proposals are on its first row.

    Args:
        request_columns: The request's other columns, which follow the sheet's own.
        has_relations: Whether the ontology has any. If not, no logical axiom can be proposed, and
            the columns in which one would be reviewed are left out.
    """

    required_columns = ("query_id", "query_label", "parent_id")
    states_scope = True
    term_role = "query"
    definition_column = "query_definition"
    synonyms_column = "query_synonyms"
    original_statuses = PLACEABLE
    position_roles = ("parent", "child")

    def __init__(self, request_columns: Sequence[str] = (), has_relations: bool = False) -> None:
        self._request_columns = request_columns
        self._parts = {
            part: endings if has_relations or part == DRAFTED_DEFINITION else ()
            for part, endings in _PART_COLUMNS.items()
        }
        self.columns = (
            *_COLUMNS,
            *(
                column
                for part, endings in self._parts.items()
                for column in (part, *(f"{part}_{ending}" for ending in endings))
            ),
            *(REQUEST_PREFIX + name for name in request_columns),
        )

    def fitted(self, ontology: Ontology, inputs: Inputs | None) -> "PlacementSheet":
        has_relations = bool(ontology.relations or ontology.properties)
        return PlacementSheet(inputs.request_columns if inputs else (), has_relations)

    def cells(self, result: Placement, position: int) -> Iterator[list[Cell]]:
        term, match = result.term, id_and_label(result.match)
        texts = [term.definition, join_cell([synonym.text for synonym in term.synonyms])]
        request = dict(term.request)
        details = [
            *self._proposal_cells(result.proposals),
            *(request.get(name, "") for name in self._request_columns),
        ]
        for rank, place in enumerate(result.positions, 1):
            yield [
                *(term.id, term.label, result.status, rank),
                *id_and_label(place.parent),
                *id_and_label(place.child),
                *(round(place.confidence, CONFIDENCE_DIGITS), place.evidence, ""),
                *(texts if rank == 1 else ("", "")),
                *match,
                *(details if rank == 1 else [""] * len(details)),
            ]

    def _proposal_cells(self, proposals: Sequence[TermProposal]) -> Iterator[Cell]:
        for part, endings in self._parts.items():
            own = [each for each in proposals if each.part == part]
            yield "|".join(each.value for each in own)
            for ending in endings:
                values = [] if ending == "accept" else [getattr(each, ending) for each in own]
                is_one_number = ending == "confidence" and len(values) == 1 and part != RELATIONS
                yield values[0] if is_one_number else "|".join(map(str, values))

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        reader = RequestReader(options.ontology)
        for at, name in enumerate(table.columns):
            is_added = column_key(name) not in _OWN_KEYS and not name.startswith(REQUEST_PREFIX)
            has_meaning = is_added and reader.role(name).name not in ("", PARENT)
            if has_meaning and any(row[at].strip() for row in table.rows):
                message = "%s: the column %s is not exported unless you name it %s%s"
                logger.warning(message, table.source, name, REQUEST_PREFIX, name)
        return super().read_rows(table, options)

    def subject(self, rows: Sequence[Row]) -> Subject:
        request = (
            (name.removeprefix(REQUEST_PREFIX), row[name])
            for name in rows[0].header
            if name.startswith(REQUEST_PREFIX) and column_key(name) not in _OWN_KEYS
            for row in rows
            if row[name]
        )
        subject = super().subject(rows)
        proposals = (each for part in _PART_COLUMNS for each in _read_proposals(rows, part))
        return replace(subject, request=tuple(dict.fromkeys(request)), proposals=tuple(proposals))

    def option(self, row: Row) -> Option:
        option = super().option(row)
        if not (row["child_id"] or row["child_label"]):
            return option
        return replace(option, child_id=row["child_id"], child_label=row["child_label"])

    def answer_cells(self, subject: Subject, option: Option) -> dict[str, str]:
        return super().answer_cells(subject, option) | _child_cells(option)

    def reviewed_cells(self, item: Item, row: Row) -> dict[str, str]:
        """A part has one mark, so of its values only the accepted ones stay."""
        cells: dict[str, str] = {}
        if not item.decision or item.decision.parts is None:
            return cells
        for part in _PART_COLUMNS:
            proposed = [each for each in item.subject.proposals if each.part == part]
            cells[f"{part}_accept"] = ""
            if proposed and row[part]:
                values = split_cell(row[part]) if part == RELATIONS else [row[part]]
                kept = [v for v, each in zip(values, proposed, strict=False) if each.accepted]
                cells |= {part: "|".join(kept or values), f"{part}_accept": "x" if kept else "no"}
        return cells

    def added_cells(self, option: Option) -> dict[str, str]:
        return super().added_cells(option) | _child_cells(option)


def _read_proposals(rows: Sequence[Row], part: str) -> list[TermProposal]:
    """What a term's rows propose for one part. Its mark counts on any of them."""
    marks = set()
    for row in rows:
        if cell := row[f"{part}_accept"]:
            try:
                marks.add(read_mark(cell))
            except ValueError as error:
                raise row.error(f"{part}_{error}") from None
            if len(marks) > 1:
                raise row.error(f"{part}_accept is both yes and no for this term")
    filled = [row for row in rows if row[part]]
    if not filled:
        return []
    row = next((row for row in filled if row[f"{part}_accept"]), filled[0])
    values = split_cell(row[part]) if part == RELATIONS else [row[part]]

    def beside(ending: str) -> list[str]:
        """One for each value, unless a curator has added or deleted values."""
        cell = row[f"{part}_{ending}"]
        texts = cell.split("|") if len(values) > 1 or ending == "confidence" else [cell]
        is_unedited = len(row[f"{part}_confidence"].split("|")) == len(texts) == len(values)
        return texts if is_unedited else [""] * len(values)

    accepted = marks.pop() if marks else None
    return [
        TermProposal(part, value, label, read_fraction(confidence), evidence, accepted)
        for value, label, confidence, evidence in zip(
            values, beside("label"), beside("confidence"), beside("evidence"), strict=True
        )
    ]


def _child_cells(option: Option) -> dict[str, str]:
    return {"child_id": option.child_id, "child_label": option.child_label}
