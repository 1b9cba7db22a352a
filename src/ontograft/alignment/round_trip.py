"""Handing an SSSOM file back with the decisions of a review written into it.

Its metadata, columns, prefixes and rows all stay. A row that was judged gains its reviewer and the
date, and `Not` if it was rejected. A mapping that the file lacked gets a row of its own.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ontograft.alignment.lookup import Lookup, object_entity, sides_by_vote, subject_entity
from ontograft.alignment.mappings import Entity
from ontograft.alignment.reading import Statement, external_metadata, table_statements
from ontograft.core.edits import RefusedDecisionError
from ontograft.core.scope import Scope
from ontograft.core.sheets import (
    COMMENT_COLUMN,
    MARK_COLUMN,
    REVIEW_COLUMNS,
    REVIEWER_COLUMN,
    TIME_COLUMN,
    Row,
    table_rows,
)
from ontograft.decisions import Item, Option
from ontograft.decisions.records import now
from ontograft.errors import option as option_name
from ontograft.export.sssom import BULK_NOTE, MANUAL, NO_TERM, Metadata, write_sssom_table
from ontograft.ontology.ids import is_iri, prefix_of
from ontograft.runtime.files import FilePath
from ontograft.tables import BULK_COLUMN, Table, column_key, is_yes

logger = logging.getLogger(__name__)

ANONYMOUS = "anonymous"
"""The reviewer of a mark that names none. SSSOM gives no review a date without one."""
_ORCID = re.compile(r"(?i)(?:(?:https?://)?orcid\.org/|orcid:)?((?:\d{4}-){3}\d{3}[\dX])")
_ORCID_BASE = "https://orcid.org/"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SUBJECT_COLUMNS = ("id", "label", "category", "type", "source", "source_version")
_MARK_KEYS = frozenset(map(column_key, (MARK_COLUMN, *REVIEW_COLUMNS)))

_Key = tuple[str, str, str]
"""What identifies a mapping: its subject's IRI, its predicate and its object's IRI."""


class _Review(NamedTuple):
    is_right: bool
    reviewer: str
    time: str
    is_bulk: bool


def is_sssom_table(table: Table) -> bool:
    """Whether a table is SSSOM, with or without a column of marks, and not `align`'s own sheet."""
    has_justification = table.find("mapping_justification", "match_type") is not None
    return has_justification or any("curie_map" in "".join(row) for row in table.preamble)


def write_reviewed_sssom(
    table: Table, items: Sequence[Item], scope: Scope, path: FilePath | None, *, is_upload: bool
) -> None:
    """Write an SSSOM table with the verdicts of its items. Its columns of marks are left out.

    Args:
        table: The file, as `read_sheet` gives it.
        items: Those that were read from it, and have been judged.
        scope: The ontologies, for the terms that a curator added.
        path: The file to write, or None for standard output.
        is_upload: Whether the verdicts are the page's, and not the table's own marks.

    Raises:
        RefusedDecisionError: A mapping is both accepted and rejected, or a term cannot be found.
    """
    reviewed = _ReviewedSet(table, scope, is_upload)
    for item in items:
        reviewed.add(item)
    reviewed.write(path)


class _ReviewedSet:
    """The rows of a mapping set as the verdicts change them, with their cells by `column_key`."""

    def __init__(self, table: Table, scope: Scope, is_upload: bool) -> None:
        self._table, self._is_upload = table, is_upload
        external = None if is_upload else external_metadata(table.source)
        self._metadata = Metadata.read(table, external=external)
        self._statements = {s.index: s for s in table_statements(table, external=external)}
        self._sides = sides_by_vote(
            [(s.subject, s.object) for s in self._statements.values()],
            Lookup(scope.ontology),
            Lookup(scope.target) if scope.target else None,
        )
        self._sheet_rows = table_rows(table)
        self._columns = {column_key(name) or str(at): name for at, name in enumerate(table.columns)}
        self._rows = [dict(zip(self._columns, row, strict=True)) for row in table.rows]
        self._added_below: dict[int, list[dict[str, str]]] = {}

    def add(self, item: Item) -> None:
        """Write in one subject's verdicts and comments."""
        rows_of: dict[_Key, list[Statement]] = {}
        for statement in filter(None, map(self._statements.get, item.rows)):
            key = self._key(statement.subject, statement.predicate, statement.object)
            rows_of.setdefault(key, []).append(statement)
        remarks = item.remarks if self._is_upload else ""
        for option, is_right in _verdicts(item):
            key = self._key(subject_entity(item), option.predicate, object_entity(option))
            twins = [self._sheet_rows[statement.index] for statement in rows_of.get(key, ())]
            for statement in rows_of.get(key, ()):
                if review := self._review(item, option, is_right, statement, twins):
                    self._respell_typed_terms(statement, item, option)
                    self._write_review(self._rows[statement.index], review, statement)
                    self._append(self._rows[statement.index], "comment", remarks, "; ")
            if key not in rows_of and item.decision:
                row = self._new_row(item, option)
                decision = item.decision
                review = _Review(is_right, decision.reviewer, decision.time, decision.bulk)
                self._write_review(row, review, None)
                self._append(row, "comment", remarks, "; ")

    def write(self, path: FilePath | None) -> None:
        if not self._is_upload:
            for marked, row in zip(self._sheet_rows, self._rows, strict=True):
                self._append(row, "comment", marked[COMMENT_COLUMN], "; ")
        # No item holds a literal mapping, so its mark is read here.
        for index, statement in self._statements.items():
            marked = self._sheet_rows[index]
            if statement.is_literal and marked.mark is not None:
                review = _marked_review(marked, bool(statement.accepted))
                self._write_review(self._rows[index], review, statement)
        self._declare_own_prefixes()
        rows = [
            each
            for index, row in enumerate(self._rows)
            for each in (row, *self._added_below.get(index, ()))
        ]
        if unsigned := sum(ANONYMOUS in row.get("reviewerlabel", "").split("|") for row in rows):
            message = "reviewed by “%s”: %d; to name the reviewer, add a column %s"
            logger.warning(message, ANONYMOUS, unsigned, REVIEWER_COLUMN)
        keys = [
            key
            for key, name in self._columns.items()
            if key not in _MARK_KEYS and (name or any(row.get(key) for row in rows))
        ]
        cells = [[row.get(key, "") for key in keys] for row in rows]
        self._metadata.complete(cells, has_review_date="reviewdate" in keys)
        columns = [self._columns[key] for key in keys]
        write_sssom_table(self._metadata, columns, cells, path, self._table.newline)

    def _review(
        self, item: Item, option: Option, is_right: bool, statement: Statement, twins: list[Row]
    ) -> _Review | None:
        """Who gave a row's verdict, and when. None if it is only what the row said already."""
        row = self._sheet_rows[statement.index]
        is_negated = bool(row["predicate_modifier"])
        if is_negated and not is_right:
            return None
        if self._is_upload and item.decision and option not in item.ruled_out:
            decision = item.decision
            return _Review(is_right, decision.reviewer, decision.time, decision.bulk)
        if row.mark is None:
            if item.bulk and is_right and not statement.decided:
                return _Review(True, "", "", is_bulk=True)
            # A row that states the same mapping for another reason shares the verdict.
            row = next((twin for twin in twins if twin.mark is not None), row)
        if row.mark is None or (is_negated and row.index != statement.index):
            return None
        if row.mark != is_right and not is_negated:
            cause = "it says the opposite of another row about one mapping"
            raise RefusedDecisionError(row.origin, cause)
        return _marked_review(row, is_right)

    def _write_review(self, row: dict[str, str], review: _Review, old: Statement | None) -> None:
        if review.is_right == bool(row.get("predicatemodifier", "").strip()):
            self._set(row, "predicate_modifier", "" if review.is_right else "Not")
            # Those who confirmed the opposite are not this verdict's reviewers.
            if old and old.decided and self._sheet_rows[old.index].mark is None:
                row.update(reviewerid="", reviewerlabel="")
        if "revieweragreement" in row and not review.is_bulk:
            row["revieweragreement"] = "1.0"
        if review.is_bulk:  # Nobody saw it, so it has no reviewer.
            self._append(row, "comment", BULK_NOTE, "; ")
            return
        if orcid := _ORCID.fullmatch(review.reviewer):
            curie = self._metadata.curie(f"orcid:{orcid[1]}", _ORCID_BASE + orcid[1])
            self._append(row, "reviewer_id", curie, "|")
        elif prefix_of(review.reviewer) in self._metadata.prefixes:
            self._append(row, "reviewer_id", review.reviewer, "|")
        elif review.reviewer or not (row.get("reviewerid") or row.get("reviewerlabel")):
            self._append(row, "reviewer_label", review.reviewer or ANONYMOUS, "|")
        if date := _ISO_DATE.match(review.time):
            self._set(row, "review_date", date[0])
        elif not row.get("reviewdate") or review.reviewer:
            self._set(row, "review_date", now().partition("T")[0])

    def _new_row(self, item: Item, option: Option) -> dict[str, str]:
        """A row below the item's last, with the same subject."""
        first = self._rows[item.rows[0]]
        keys = (column_key(f"subject_{name}") for name in _SUBJECT_COLUMNS)
        row = {key: first[key] for key in keys if key in first}
        self._added_below.setdefault(item.rows[-1], []).append(row)
        self._set(row, "predicate_id", option.predicate)
        self._set_term(row, "object", object_entity(option), item, option)
        own = {"mappingjustification": MANUAL, "matchtype": "HumanCurated", "confidence": "1.0"}
        own["mappingdate"] = (item.decision.time if item.decision else now()).partition("T")[0]
        row.update({key: cell for key, cell in own.items() if key in self._columns})
        return row

    def _respell_typed_terms(self, statement: Statement, item: Item, option: Option) -> None:
        """A label, or an id with a prefix that the file lacks, becomes one of the file's CURIEs."""
        for side, entity in (("subject", statement.subject), ("object", statement.object)):
            is_undeclared = prefix_of(entity.id) and not self._metadata.has_curie_map
            if not (entity.iri or is_undeclared):
                self._set_term(self._rows[statement.index], side, entity, item, option)

    def _set_term(
        self, row: dict[str, str], side: str, named: Entity, item: Item, option: Option
    ) -> None:
        entity = self._known(named, is_object=side == "object")
        if not entity.iri:
            cause = (
                f"no term {named.id!r}; an object that was typed in needs {option_name('target')}"
            )
            raise RefusedDecisionError(item.origin(option), cause)
        self._set(row, f"{side}_id", self._metadata.curie(entity.id, entity.iri))
        if f"{side}label" in self._columns:
            row[f"{side}label"] = entity.label

    def _declare_own_prefixes(self) -> None:
        """Declare each prefix that the file uses undeclared, if an ontology has such a term."""
        for statement in self._statements.values():
            for entity, is_object in ((statement.subject, False), (statement.object, True)):
                prefix = prefix_of(entity.id)
                if prefix and prefix not in self._metadata.prefixes and not is_iri(entity.id):
                    known = self._known(entity, is_object=is_object)
                    if known.id == entity.id and known.iri and self._is_still_used(statement):
                        self._metadata.curie(known.id, known.iri)

    def _is_still_used(self, statement: Statement) -> bool:
        row = self._rows[statement.index]
        ids = row.get("subjectid", "").strip(), row["objectid"].strip()
        return ids == (statement.subject.id, statement.object.id)

    def _known(self, entity: Entity, *, is_object: bool) -> Entity:
        """An entity as the ontology that has it writes it, or else as it was named."""
        lookup = self._sides.objects if is_object else self._sides.subjects
        if lookup and (id := lookup.stated(entity)) and id == lookup.live(entity):
            return Entity.from_id(id, lookup.ontology)
        return entity

    def _key(self, subject: Entity, predicate: str, object: Entity) -> _Key:
        ends = self._known(subject, is_object=False), self._known(object, is_object=True)
        first, second = (end.iri or end.id for end in ends)
        return first, predicate, second

    def _set(self, row: dict[str, str], column: str, cell: str) -> None:
        row[column_key(column)] = cell
        self._columns.setdefault(column_key(column), column)

    def _append(self, row: dict[str, str], column: str, text: str, separator: str) -> None:
        """Add a text after what a cell holds, unless that has it already."""
        cell = row.get(column_key(column), "")
        if text and f"{separator}{text}{separator}" not in f"{separator}{cell}{separator}":
            self._set(row, column, f"{cell}{separator}{text}" if cell.strip() else text)


def _marked_review(row: Row, is_right: bool) -> _Review:
    time = row[TIME_COLUMN]
    if time and not _ISO_DATE.match(time):
        raise row.error(f"{TIME_COLUMN} is {time!r}; write the year first, as in 2026-12-01")
    return _Review(is_right, row[REVIEWER_COLUMN], time, is_yes(row[BULK_COLUMN]))


def _verdicts(item: Item) -> Iterator[tuple[Option, bool]]:
    """An item's verdicts. Rejecting it whole rejects even a term that is gone, and so not shown."""
    verdicts = item.verdicts()
    if item.is_rejected and item.decision and not item.decision.rejected:
        verdicts = [(option, False) for option in item.options]
    # "None of these" agrees with a row that says that there is no such term.
    return (
        each for each in verdicts if not (item.is_rejected and item.batch and each[0].id == NO_TERM)
    )
