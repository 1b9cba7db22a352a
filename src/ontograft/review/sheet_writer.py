"""Writing a batch's decisions into its own sheet, which keeps its shape and its other cells."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ontograft.core.ids import placeholder_number, with_ids
from ontograft.core.registry import find_job, find_kind
from ontograft.core.scope import HIERARCHY_COLUMN
from ontograft.core.sheets import (
    MARK_COLUMN,
    REVIEW_COLUMNS,
    Row,
    Sheet,
    SheetReading,
    review_cells,
)
from ontograft.core.state import OPEN_STATES, ReviewState
from ontograft.core.status import current_option, decision_status
from ontograft.decisions import Batch, Item, Option, Subject
from ontograft.review.uploads import Upload
from ontograft.runtime.files import FilePath
from ontograft.tables import (
    NEW_ROW,
    Table,
    column_key,
    join_cell,
    save_edited,
    write_table,
)

DECISION_COLUMN = "decision"


def write_reviewed_sheet(
    batch: Batch, data: bytes, state: ReviewState, path: FilePath | None
) -> None:
    """A job's output gets marks, as if made by hand. A job's input gets columns of answers."""
    as_it_came = _uploaded_table(batch, Upload(batch.name, data, batch.sheet_name))
    rows = [list(row) for row in as_it_came.rows]
    table = replace(as_it_came, columns=list(as_it_came.columns), rows=rows)
    if batch.job:
        table.columns = ["text"] if table.is_list else table.columns
        _add_answers(table, batch, state)
    else:
        _add_marks(table, batch, state)
    if path is None:
        write_table(table.columns, table.rows, None)
    else:
        save_edited(data, as_it_came, table, path)


def _uploaded_table(batch: Batch, upload: Upload) -> Table:
    if not batch.job:
        return upload.output_table(batch.column)
    # This loads the job, which the other exports do not need.
    from ontograft.core.assistant import assistant_class

    with upload.as_file() as path:
        return assistant_class(find_job(batch.job)).read_table(path, batch.column)


def _add_answers(table: Table, batch: Batch, state: ReviewState) -> None:
    sheet = find_kind(batch.kind).sheet
    answer_columns = list(sheet.answer_cells(Subject(""), Option()))
    items_by_row = defaultdict(list)
    for item in state.items_of(batch.id):
        for index in item.rows:
            items_by_row[index].append(item)
    for index, row in enumerate(table.rows):
        items = items_by_row.get(index, [])
        states = [decision_status(item, state).state for item in items]
        answers = [
            sheet.answer_cells(item.subject, current_option(item, option, state) or option)
            for item, item_state in zip(items, states, strict=True)
            if item_state != "stale"
            for option in item.accepted
        ]
        row.append(join_cell(sorted(set(states))))
        for column in answer_columns:
            cells = [answer[column] for answer in answers]
            row.append(join_cell(cells) if any(cells) else "")
        row += review_cells(items).values()
    for name in (DECISION_COLUMN, *answer_columns, *REVIEW_COLUMNS):
        while column_key(name) in map(column_key, table.columns):
            name = f"review_{name}"
        table.columns.append(name)


def _add_marks(table: Table, batch: Batch, state: ReviewState) -> None:
    kind, items = find_kind(batch.kind), state.items_of(batch.id)
    options = SheetReading(state.ontology, batch.column, is_upload=True)
    # The rows go on reading the table as it came, while it gains columns and rows.
    as_it_came = replace(table, columns=list(table.columns), rows=list(table.rows))
    rows = kind.sheet.read_rows(as_it_came, options)
    for name in (MARK_COLUMN, *REVIEW_COLUMNS):
        _add_column(table, name, "")
    if batch.relation and kind.follows_hierarchy:
        _add_column(table, HIERARCHY_COLUMN, batch.relation)
    sheet_ids: dict[str, str] = {}
    if kind.adds_terms:
        # The store numbers new terms across all sheets, and this sheet keeps its own numbers. So a
        # term of another sheet goes by its label: here, its number may be a different term's.
        unnamed = (item.subject for id, item in state.new_terms.items() if placeholder_number(id))
        sheet_ids = {subject.id: subject.text for subject in unnamed}
        sheet_ids |= {item.subject.id: str(kind.sheet.key(rows[item.rows[0]])) for item in items}
    marker = _Marker(table, kind.sheet)
    for item in items:
        is_open = decision_status(item, state).state in OPEN_STATES
        in_sheet = item.map_options(lambda option: with_ids(option, sheet_ids))
        marker.mark(in_sheet, [rows[index] for index in item.rows], is_open)
    table.rows, table.lines = marker.finished_rows(table.lines)


class _Marker:
    """Marks the rows of each item, and adds a row for each accepted option that has none."""

    def __init__(self, table: Table, sheet: Sheet[Any]) -> None:
        self._rows, self._sheet = table.rows, sheet
        self._positions = {column_key(name): at for at, name in enumerate(table.columns)}
        self._added_below: dict[int, list[list[str]]] = defaultdict(list)

    def mark(self, item: Item, rows: Sequence[Row], is_open: bool) -> None:
        """`is_open` says that the item needs a decision, so that any earlier one is not marked."""
        sheet, review = self._sheet, review_cells([item])
        verdicts = replace(item, decision=None).verdicts() if is_open else item.verdicts()
        accepted = {option.key: option for option, is_right in verdicts if is_right}
        rejected = {option.key for option, is_right in verdicts if not is_right}
        offered = {option.key for option in item.options}
        # A mapping that was accepted by another predicate, and not rejected by its own, is edited.
        unjudged = {o.iri: o.key for o in item.options if o.key not in {*accepted, *rejected}}
        for key, option in list(accepted.items()):
            if option.iri and key not in offered and option.iri in unjudged:
                accepted[unjudged.pop(option.iri)] = accepted.pop(key)
        rows_by_input: dict[Hashable, list[Row]] = defaultdict(list)
        for row in rows:
            rows_by_input[sheet.input_key(row)].append(row)
            option, cells = sheet.option(row), review | sheet.reviewed_cells(item, row)
            if option.key in accepted:
                cells |= {MARK_COLUMN: "x"} | sheet.edited_cells(accepted[option.key])
            elif option.key in offered:
                cells[MARK_COLUMN] = "no" if option.key in rejected or item.is_rejected else ""
            self._rows[row.index] = self._filled(row.index, cells)
        for own in rows_by_input.values():
            present = {sheet.option(row).key for row in own}
            for key, option in accepted.items():
                if key not in present:
                    cells = sheet.added_cells(option) | {MARK_COLUMN: "x"}
                    self._added_below[own[-1].index].append(self._filled(own[0].index, cells))

    def finished_rows(self, old_lines: Sequence[int]) -> tuple[list[list[str]], list[int]]:
        """The table's rows with the added ones among them, and the line of each."""
        rows, lines = [], []
        for index, (row, line) in enumerate(zip(self._rows, old_lines, strict=True)):
            added = self._added_below.get(index, [])
            rows += [row, *added]
            lines += [line, *[NEW_ROW] * len(added)]
        return rows, lines

    def _filled(self, index: int, cells: Mapping[str, str]) -> list[str]:
        """A copy of a row with other cells, in those of their columns that the table has."""
        changed = {self._positions.get(column_key(name)): cell for name, cell in cells.items()}
        return [changed.get(at, cell) for at, cell in enumerate(self._rows[index])]


def _add_column(table: Table, name: str, cell: str) -> None:
    if table.find(name) is None:
        table.columns.append(name)
        table.rows = [[*row, cell] for row in table.rows]
