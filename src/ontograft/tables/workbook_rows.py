"""Inserting rows into a sheet as a spreadsheet does: whatever refers to the rows below moves too.

openpyxl's own `insert_rows` moves only the cells.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from openpyxl import Workbook
from openpyxl.formatting.formatting import ConditionalFormattingList
from openpyxl.formula.tokenizer import Token, Tokenizer
from openpyxl.worksheet.cell_range import CellRange, MultiCellRange
from openpyxl.worksheet.worksheet import Worksheet

from ontograft.tables.workbook import MAX_ROWS

_REFERENCE = re.compile(r"\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?\d+:\$?\d+")


@dataclass(frozen=True)
class _Shift:
    """Where things go once a row is inserted after each of the sorted `anchors` of a sheet."""

    sheet: Worksheet
    anchors: list[int]

    def row(self, row: int) -> int:
        return min(row + bisect_left(self.anchors, row), MAX_ROWS)

    def reference(self, reference: str) -> str:
        return re.sub(r"\d+", lambda row: str(self.row(int(row[0]))), reference)

    def formula(self, formula: str, owner: object) -> str:
        """A formula of the sheet or workbook `owner`, with or without its equals sign."""
        sign = "" if formula.startswith("=") else "="
        tokens = Tokenizer(sign + formula)
        for token in tokens.items:
            name, mark, reference = token.value.rpartition("!")
            title = name.strip("'").replace("''", "'")
            is_here = title == self.sheet.title if mark else owner is self.sheet
            if token.subtype == Token.RANGE and is_here and _REFERENCE.fullmatch(reference):
                token.value = name + mark + self.reference(reference)
        return tokens.render().removeprefix(sign)


def cells_with_formulas(book: Workbook) -> Iterator[Any]:
    for sheet in book.worksheets:
        # `iter_rows` would create every empty cell of the sheet's rectangle.
        yield from (cell for cell in sheet._cells.values() if cell.data_type == "f")


def insert_rows(sheet: Worksheet, anchors: list[int], last_record: int) -> None:
    """Insert an empty row after each of the sorted `anchors`.

    A table or filter that ends at the row `last_record` takes in the rows that follow it.
    """
    shift = _Shift(sheet, anchors)
    if anchors and anchors[0] < sheet.max_row:
        _move_formulas(shift)
        _move_cells(shift)
        _move_rules(shift)
    tables = sheet.tables.values()
    for area in (*tables, *(table.autoFilter for table in tables), sheet.auto_filter):
        if area and area.ref and _REFERENCE.fullmatch(area.ref):
            cells = CellRange(shift.reference(area.ref))
            if cells.max_row == shift.row(last_record):
                cells.expand(down=anchors.count(last_record))
            area.ref = cells.coord


def _move_formulas(shift: _Shift) -> None:
    book = shift.sheet.parent
    for cell in cells_with_formulas(book):
        if isinstance(cell.value, str):
            cell.value = shift.formula(cell.value, cell.parent)
        elif hasattr(cell.value, "text"):  # An array formula.
            cell.value.text = shift.formula(cell.value.text, cell.parent)
            if cell.parent is shift.sheet:
                cell.value.ref = shift.reference(cell.value.ref)
    for owner in (book, *book.worksheets):
        for name in owner.defined_names.values():
            name.value = shift.formula(name.value, owner)


def _move_cells(shift: _Shift) -> None:
    """Move the cells with their links and merges, and the rows' heights."""
    sheet = shift.sheet
    cells = list(sheet._cells.values())
    sheet._cells.clear()
    for cell in cells:
        cell.row = shift.row(cell.row)
        sheet._cells[cell.row, cell.column] = cell
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    for area in sheet.merged_cells.ranges:
        area.min_row, area.max_row = shift.row(area.min_row), shift.row(area.max_row)
    dimensions = list(sheet.row_dimensions.values())
    sheet.row_dimensions.clear()
    for dimension in dimensions:
        dimension.index = shift.row(dimension.index)
        sheet.row_dimensions[dimension.index] = dimension


def _move_rules(shift: _Shift) -> None:
    """Move the validations and the conditional formats."""
    sheet = shift.sheet
    for validation in sheet.data_validations.dataValidation:
        validation.sqref = MultiCellRange(shift.reference(str(validation.sqref)))
    formats = sheet.conditional_formatting
    sheet.conditional_formatting = ConditionalFormattingList()
    for format in formats:
        for rule in format.rules:
            rule.formula = [shift.formula(formula, sheet) for formula in rule.formula]
            sheet.conditional_formatting.add(shift.reference(str(format.sqref)), rule)
