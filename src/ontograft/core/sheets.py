"""Sheets: suggestions as rows that a person can mark, and those rows read back as items.

Each job has one `Sheet`, and nothing else knows the names of its columns. The reader takes a file
as a spreadsheet may have saved it: columns in any order, labels typed for ids, and zeros dropped.
"""

import logging
import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

from ontograft.core.inputs import Inputs
from ontograft.core.scope import SCOPE_COLUMNS, Scope
from ontograft.decisions import Decision, Item, Option, Origin, Subject
from ontograft.errors import InputError, OntograftError
from ontograft.ontology import Ontology, Term
from ontograft.tables import BULK_COLUMN, Cell, Table, is_yes, read_fraction, read_mark
from ontograft.tables.parquet import ArrowRows
from ontograft.text.tokens import clean_text

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

MARK_COLUMN = "accept"
COMMENT_COLUMN = "review_comment"
REVIEWER_COLUMN = "reviewed_by"
TIME_COLUMN = "reviewed_at"
# What the review page adds to a sheet that it hands back.
REVIEW_COLUMNS = (COMMENT_COLUMN, REVIEWER_COLUMN, TIME_COLUMN, BULK_COLUMN)
# The pattern of a decision that has no reviewer, time, model or release.
UNSIGNED = Decision("accepted", reviewer="", time="", model="", ontology="")

_NUMBER = re.compile(r"\d+(\.\d+)?")
_LONGEST_WHOLE_NUMBER = 11


@dataclass(frozen=True)
class SheetReading:
    """How to read a sheet.

    Attributes:
        ontology: Where the terms of marked rows are looked up.
        text_column: The column of texts, if it has an unusual name.
        stamp: The reviewer, time, model and release of a mark, unless the sheet gives its own.
        is_upload: Whether the sheet came through the page, so that its name is no file's.
    """

    ontology: Ontology
    text_column: str = ""
    stamp: Decision = UNSIGNED
    is_upload: bool = False


class SheetFit(NamedTuple):
    """How well a table fits a job's sheet. Of several jobs, the one with the greatest wrote it."""

    has_required_columns: bool
    score: float


class _ColumnPositions(dict[str, int | None]):
    """Finds each column of a table when it is first asked for."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __missing__(self, name: str) -> int | None:
        self[name] = self.table.find(name)
        return self[name]


class Row:
    """One row of a sheet. `row["term_id"]` is that cell, trimmed; empty if there is no such column.

    Attributes:
        index: Its position among the table's rows.
        mark: Whether a person accepted it; None if they did not say.
    """

    __slots__ = ("_cells", "_corrections", "_positions", "index", "mark")

    def __init__(self, positions: _ColumnPositions, index: int, cells: Sequence[str]) -> None:
        self._positions, self.index, self._cells = positions, index, cells
        self._corrections: Mapping[str, str] | None = None
        mark = self[MARK_COLUMN]
        try:
            self.mark = read_mark(mark) if mark else None
        except ValueError as error:
            raise self.error(str(error)) from None

    def __getitem__(self, column: str) -> str:
        if self._corrections and column in self._corrections:
            return self._corrections[column]
        at = self._positions[column]
        return "" if at is None else self._cells[at].strip()

    @property
    def origin(self) -> Origin:
        """The sheet's name and the row's place in it."""
        table = self._positions.table
        return Origin(table.source, table.place(self.index))

    @property
    def header(self) -> Sequence[str]:
        """The columns of its sheet."""
        return self._positions.table.columns

    def error(self, cause: str) -> InputError:
        """An error that names this row."""
        return InputError(self.origin.source, cause, self.origin.place)

    def correct(self, cells: Mapping[str, str]) -> None:
        """Read some cells as these from now on. The table stays as it is."""
        self._corrections = {**(self._corrections or {}), **cells}

    def has_any(self, *columns: str) -> bool:
        """Whether its sheet has one of these columns, or one was supplied by `correct`."""
        corrected = self._corrections or ()
        return any(name in corrected or self._positions[name] is not None for name in columns)

    def required(self, column: str) -> str:
        """A cell that must not be empty."""
        if not self[column]:
            raise self.error(f"{column} is empty")
        return self[column]

    def whole_number(self, column: str) -> int:
        """A cell that must hold a whole number."""
        text = self[column].removesuffix(".0")
        if not text.isdecimal() or len(text) > _LONGEST_WHOLE_NUMBER:
            raise self.error(f"{column} is {self[column]!r}, not a whole number")
        return int(text)

    def resolve_term(self, role: str, ontology: Ontology) -> bool:
        """Correct `<role>_id` and `<role>_label` to those of the live term that the id names.

        A label or an IRI may stand for the id. Gives False, and leaves the cells, if no live term
        is meant: that is an error for an export, and makes the decision stale on the page.
        """
        typed, shown = self[f"{role}_id"], self[f"{role}_label"]
        if not typed:
            return False
        try:
            term = _term_saved_as_number(typed, shown, ontology) or ontology.find(typed)
        except OntograftError:
            return False
        if shown and shown != term.label and _plain(shown) != _plain(term.label):
            message = "%s, %s: %s is %r and not %r; the id is what counts"
            origin = self.origin
            logger.warning(message, origin.source, origin.place, term.id, term.label, shown)
        if (typed, shown) != (term.id, term.label):
            self.correct({f"{role}_id": term.id, f"{role}_label": term.label})
        return True


def table_rows(table: Table, renamed: Mapping[str, int] | None = None) -> list[Row]:
    """A table's rows. `renamed` gives the positions of columns that go by other names there."""
    positions = _ColumnPositions(table)
    positions.update(renamed or {})
    return [Row(positions, index, cells) for index, cells in enumerate(table.rows)]


class Sheet(ABC, Generic[Result]):
    """The reader and writer of one job's sheet, which has a row for each option of each item.

    Attributes:
        columns: The columns that `cells` fills.
        required_columns: Those without which a table is not this job's sheet.
        role: An option's term is under `<role>_id` and `<role>_label`.
        states_scope: Whether each row ends with `SCOPE_COLUMNS`.
        is_ranked: Whether the rows of one result are alternatives, the best first.
        names_other_subjects: Whether an option may be another item's subject, as a new parent is.
    """

    columns: tuple[str, ...]
    required_columns: ClassVar[tuple[str, ...]]
    role: ClassVar[str] = "term"
    states_scope: ClassVar[bool] = False
    is_ranked: ClassVar[bool] = True
    names_other_subjects: ClassVar[bool] = False

    # Writing suggestions

    def fitted(self, ontology: Ontology, inputs: Inputs | None) -> "Sheet[Result]":
        """The sheet that writes one run's results, where `columns` depend on what it was given."""
        return self

    @abstractmethod
    def cells(self, result: Result, position: int) -> Iterable[Sequence[Cell]]:
        """The rows of one result, under `columns`. `position` counts the results from 0."""

    def header(self, inputs: Inputs | None) -> list[str]:
        """The columns of the whole sheet."""
        return [*self.columns, *(SCOPE_COLUMNS if self.states_scope else ())]

    def rows(
        self, results: Iterable[Result], scope: Scope, inputs: Inputs | None
    ) -> Iterator[list[Cell]]:
        """The rows of the whole sheet, under `header`."""
        ending = scope.cells() if self.states_scope else ()
        for position, result in enumerate(results):
            yield from ([*cells, *ending] for cells in self.cells(result, position))

    def arrow_rows(self, results: Sequence[Result], inputs: Inputs | None) -> ArrowRows | None:
        """The same rows for Parquet, if workers can make them; see `tables.arrow_batches`."""
        return None

    @property
    def frame_columns(self) -> list[str]:
        """The columns of a data frame, which leaves out the place for marks."""
        return [column for column in self.columns if column != MARK_COLUMN]

    def records(self, result: Result, position: int) -> Iterator[dict[str, object]]:
        """The rows of one result for a data frame, by column."""
        for cells in self.cells(result, position):
            yield dict(zip(self.columns, cells, strict=True))

    # Reading marks

    def fit(self, table: Table) -> SheetFit:
        """Whether a table has the `required_columns`, scored by how many `columns` it has."""
        present = {name for name in self.columns if has_column(table, name)}
        return SheetFit(present.issuperset(self.required_columns), len(present))

    def require_marks(self, table: Table) -> None:
        """Refuse to export a sheet that has no place for marks."""
        table.require(MARK_COLUMN)

    def read(
        self, table: Table, options: SheetReading, kind: str, *, marked_only: bool = False
    ) -> list[Item]:
        """The sheet's items, whose marks become decisions. An item's `rows` are its own here.

        Args:
            kind: The name that the items get.
            marked_only: Save time by leaving out what an export of the marks does not need: the
                items that have none, and the options that were passed over.

        Raises:
            InputError: A column is missing, or a cell holds what it cannot. It names the row.
        """
        rows = self.read_rows(table, options)
        if not marked_only and all(row.mark is None for row in rows):
            _require_readable_confidences(rows)
        groups: dict[Hashable, list[Row]] = defaultdict(list)
        for row in rows:
            groups[self.key(row)].append(row)
        groups.pop(None, None)
        items = []
        for group in groups.values():
            needed = _needed_for_export(group) if marked_only else group
            if needed or self.names_other_subjects:
                items.append(self._item(group, needed, kind, options.stamp))
        return items

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        """A `Row` for each of the table's, with the terms of marked ones resolved."""
        rows = table_rows(table)
        self.resolve_terms(rows, options.ontology, self.role)
        return rows

    @staticmethod
    def resolve_terms(rows: Iterable[Row], ontology: Ontology, *roles: str) -> None:
        """Call `Row.resolve_term` where a person may have typed: in the rows that have a mark."""
        for row in rows:
            if row.mark is not None:
                for role in roles:
                    row.resolve_term(role, ontology)

    @abstractmethod
    def key(self, row: Row) -> Hashable:
        """What the rows of one item share; None for a row that belongs to no item."""

    @abstractmethod
    def subject(self, rows: Sequence[Row]) -> Subject:
        """What an item's rows ask about."""

    def option(self, row: Row) -> Option:
        """The answer that a row offers."""
        return Option(
            row[f"{self.role}_id"],
            row[f"{self.role}_label"],
            read_fraction(row["confidence"]),
            row["evidence"],
            origin=row.origin,
        )

    def offers_option(self, row: Row) -> bool:
        """Whether a row holds an answer. A text with no candidates has one row that does not."""
        if row.mark:
            row.required(f"{self.role}_id")
        return bool(row[f"{self.role}_id"] or row[f"{self.role}_label"])

    def settle(self, marks: Sequence[tuple[Option, bool]]) -> Sequence[tuple[Option, bool]]:
        """An item's marks, less any that are overruled: of two on one answer, the later holds."""
        return list({option.key: (option, mark) for option, mark in marks}.values())

    def _item(self, rows: list[Row], option_rows: list[Row], kind: str, stamp: Decision) -> Item:
        ranked = _by_rank(option_rows)
        offered = [(self.option(row), row.mark) for row in ranked if self.offers_option(row)]
        options: dict[tuple[str, str], Option] = {}
        for option, _ in offered:
            options.setdefault(option.key, option)
        indexes = tuple(row.index for row in rows)
        item = Item(self.subject(rows), tuple(options.values()), indexes, kind=kind)
        if comment := first_filled(rows, COMMENT_COLUMN):
            author = first_filled(rows, REVIEWER_COLUMN)
            said = replace(stamp, verdict="comment", reviewer=author, comment=comment)
            item = replace(item, comments=(said,))
        marks = [(option, mark) for option, mark in offered if mark is not None]
        if not marks:
            return item
        if rows[0].has_any(REVIEWER_COLUMN, TIME_COLUMN, BULK_COLUMN):
            stamp = replace(
                stamp,
                reviewer=first_filled(rows, REVIEWER_COLUMN) or stamp.reviewer,
                time=first_filled(rows, TIME_COLUMN) or stamp.time,
                bulk=any(is_yes(row[BULK_COLUMN]) for row in rows),
            )
        return with_marks(item, self.settle(marks), stamp)

    # Writing decisions back

    def input_key(self, row: Row) -> Hashable:
        """Where one item stands for several equal inputs, what the rows of each of those share."""
        return None

    def answer_cells(self, subject: Subject, option: Option) -> dict[str, str]:
        """The columns that an accepted option adds to the user's own sheet, with their cells."""
        return {f"{self.role}_id": option.id, f"{self.role}_label": option.label}

    def edited_cells(self, option: Option) -> dict[str, str]:
        """The cells of an option's row that a curator can change on the page."""
        return {}

    def reviewed_cells(self, item: Item, row: Row) -> dict[str, str]:
        """The cells of a row that say what the page decided of its subject, besides its options."""
        return {}

    def added_cells(self, option: Option) -> dict[str, str]:
        """In a row for an option that the sheet lacked, what differs from the item's first row."""
        term = {f"{self.role}_id": option.id, f"{self.role}_label": option.label}
        return term | {"rank": "", "confidence": "", "evidence": option.evidence}


def with_marks(item: Item, marks: Sequence[tuple[Option, bool]], stamp: Decision) -> Item:
    """An item with the decision that some marks amount to.

    It is accepted if any option is, and rejected if all are. Otherwise it waits, with the rejected
    options ruled out.
    """
    accepted = tuple(option for option, is_right in marks if is_right)
    rejected = tuple(option for option, is_right in marks if not is_right)
    if accepted:
        decision = replace(stamp, verdict="accepted", accepted=accepted, rejected=rejected)
    elif rejected and {o.key for o in rejected} >= {o.key for o in item.options}:
        decision = replace(stamp, verdict="rejected", rejected=rejected)
    else:
        return replace(item, ruled_out=rejected)
    return replace(item, decision=decision)


def review_cells(items: Sequence[Item]) -> dict[str, str]:
    """The cells of `REVIEW_COLUMNS`: the comments, who decided, when, and whether in bulk."""
    decisions = [item.decision for item in items if item.decision]
    return {
        COMMENT_COLUMN: "; ".join(item.remarks for item in items if item.comments),
        REVIEWER_COLUMN: ", ".join(sorted({decision.reviewer for decision in decisions})),
        TIME_COLUMN: max((decision.time for decision in decisions), default=""),
        BULK_COLUMN: "yes" if any(decision.bulk for decision in decisions) else "",
    }


def id_and_label(term: Term | None) -> tuple[str, str]:
    """The two cells that name a term; empty for none."""
    return (term.id, term.label) if term else ("", "")


def one_line(text: str) -> str:
    """A text with each run of white space as one space."""
    return " ".join(text.split())


def has_column(table: Table, name: str) -> bool:
    """Whether a table has at least one column of this name."""
    try:
        return table.find(name) is not None
    except InputError:  # It has two, which matters only if that column is read.
        return True


def _needed_for_export(rows: list[Row]) -> list[Row]:
    """Of one item's rows, those that its decision rests on. A rejection is known only from all."""
    marked = [row for row in rows if row.mark is not None]
    return rows if marked and not any(row.mark for row in marked) else marked


def _by_rank(rows: list[Row]) -> list[Row]:
    """Rows by their rank, so that a sheet may be sorted in any way. One with none comes last."""

    def rank(row: Row) -> float:
        text = row["rank"].replace(",", ".")
        return float(text) if _NUMBER.fullmatch(text) else math.inf

    return sorted(rows, key=rank) if len(rows) > 1 else rows


def _require_readable_confidences(rows: Iterable[Row]) -> None:
    """With no marks to go by, the confidences decide what a threshold takes."""
    for row in rows:
        if row["confidence"] and read_fraction(row["confidence"]) is None:
            raise row.error(f"confidence is {row['confidence']!r}, not a number from 0 to 1")


def first_filled(rows: Iterable[Row], column: str) -> str:
    """The first cell of a column that is not empty, or else an empty text."""
    for row in rows:
        if cell := row[column]:
            return cell
    return ""


def _plain(label: str) -> str:
    return clean_text(label).casefold()


def _term_saved_as_number(id: str, label: str, ontology: Ontology) -> Term | None:
    """A spreadsheet saves the id 007 as 7, and 1.10 as 1.1. The label tells which was meant."""
    exact = ontology.terms.get(id)
    if not _NUMBER.fullmatch(id) or (exact and exact.label == label):
        return None
    named = (t for t in ontology.terms.values() if t.label == label and _NUMBER.fullmatch(t.id))
    return next((term for term in named if float(term.id) == float(id)), None)
