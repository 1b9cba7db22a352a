"""Editing one sheet of a workbook with openpyxl, which keeps its other sheets, names and formats.

openpyxl drops the values that formulas last gave. Those are all that a program can read until a
spreadsheet has calculated them again, so they are put back.
"""

import io
import logging
import re
import warnings
import zipfile
from bisect import bisect_left
from collections.abc import Mapping
from copy import copy
from datetime import date, time, timedelta
from typing import Any

from lxml import etree
from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, MergedCell
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.worksheet import Worksheet

from ontograft.errors import InputError, OutputError
from ontograft.runtime.files import FilePath, extension
from ontograft.tables.formats import typed_values
from ontograft.tables.table import NEW_ROW, Table
from ontograft.tables.workbook import check_room
from ontograft.tables.workbook_rows import cells_with_formulas, insert_rows

logger = logging.getLogger(__name__)

_SHEET = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_PROPERTIES = "docProps/core.xml"
# What openpyxl cannot keep, by how the names of its parts start.
_DROPPED_PARTS = {
    "slicers": "xl/slicers/",
    "threads of comments": "xl/threadedComments/",
    "form controls": "xl/ctrlProps/",
    "queries": "xl/connections.xml",
    "macros": "xl/vbaProject.bin",
}
_SHAPE = re.compile(rb"<(?:\w+:)?sp[ >]")

FormulaValues = Mapping[tuple[int, str], Any]
"""The cells that held formulas, as last calculated, by their sheet's index and their address."""


def edited_workbook(data: bytes, old: Table, new: Table, path: FilePath) -> bytes | None:
    """The workbook with its sheet turned from `old` into `new`; see `editing.save_edited`.

    It is None for a workbook in a format that cannot be edited.
    """
    if not _is_xlsx(data):
        logger.warning(
            "%s has only the values of one sheet; to keep the rest, first save %s as .xlsx",
            path,
            old.source,
        )
        return None
    check_room(len(new.rows), (cell for row in new.rows for cell in row))
    with warnings.catch_warnings(record=True) as unsupported:
        warnings.simplefilter("always", UserWarning)
        try:
            keep_macros = extension(path) == "xlsm"
            book = load_workbook(io.BytesIO(data), rich_text=True, keep_vba=keep_macros)
        except (KeyError, TypeError, ValueError, SyntaxError) as error:
            cause = f"the workbook cannot be edited ({error}); write .tsv instead"
            raise InputError(old.source, cause) from error
    formulas = _formula_cells(book, data)
    _edit_sheet(book[old.sheet], old, new)
    book.calculation.fullCalcOnLoad = True
    book.save(saved := io.BytesIO())
    values = {
        (book.worksheets.index(cell.parent), cell.coordinate): calculated
        for cell, calculated in formulas
    }
    source, result = zipfile.ZipFile(io.BytesIO(data)), zipfile.ZipFile(saved)
    remarks = [str(each.message) for each in unsupported if each.category is UserWarning]
    if dropped := _dropped(source, result, remarks):
        logger.warning("%s lacks these parts of %s: %s", path, old.source, ", ".join(dropped))
    return _repacked(result, source, values, book)


def _is_xlsx(data: bytes) -> bool:
    stream = io.BytesIO(data)
    return zipfile.is_zipfile(stream) and "xl/workbook.xml" in zipfile.ZipFile(stream).namelist()


def _formula_cells(book: Workbook, data: bytes) -> list[tuple[Any, Any]]:
    """Each cell with a formula, and the same cell with the value that it last gave."""
    cells = list(cells_with_formulas(book))
    if not cells:
        return []
    with warnings.catch_warnings(action="ignore"):
        calculated = load_workbook(io.BytesIO(data), data_only=True)
    return [(cell, calculated[cell.parent.title][cell.coordinate]) for cell in cells]


def _edit_sheet(sheet: Worksheet, old: Table, new: Table) -> None:
    header = len(old.preamble) + 1
    gains_header = old.is_list and not new.is_list
    margin = 0
    if old.is_list and old.rows:
        first = next(line for line, row in zip(old.lines, old.rows, strict=True) if row[0])
        margin = next(cell.column for cell in sheet[first] if cell.value is not None) - 1
    # For each new row, the old row after which it goes.
    anchors = [header - 1] * gains_header
    previous = old.lines[0] - 1 if old.lines else header
    for line in new.lines:
        if line == NEW_ROW:
            anchors.append(previous)
        else:
            previous = line
    insert_rows(sheet, anchors, old.lines[-1] if old.lines else header)

    for column, name in enumerate(new.columns):
        if gains_header or column >= len(old.columns):
            cell = _write(sheet, header, margin + column + 1, name)
            if column:
                cell._style = copy(cell.offset(column=-1)._style)
                sheet.column_dimensions[cell.column_letter].width = max(len(name) + 2, 14)
    values = zip(*map(typed_values, zip(*new.rows, strict=True)), strict=True)
    old_rows = iter(old.rows)
    at = (old.lines[0] - 1 if old.lines else header) + gains_header
    for line, row, typed in zip(new.lines, new.rows, values, strict=True):
        before = [] if line == NEW_ROW else next(old_rows)
        at = at + 1 if line == NEW_ROW else line + bisect_left(anchors, line)
        for column, text in enumerate(row):
            if text != (before[column] if column < len(before) else ""):
                _write(sheet, at, margin + column + 1, typed[column])
            if line == NEW_ROW and at - 1 > header:
                cell = sheet.cell(at, margin + column + 1)
                cell._style = copy(cell.offset(row=-1)._style)


def _write(sheet: Worksheet, row: int, column: int, value: object) -> Any:
    """Set a cell. Text stays text, whatever it starts with."""
    cell = sheet.cell(row, column)
    if isinstance(cell, MergedCell):
        raise OutputError(f"cannot change {cell.coordinate} of {sheet.title!r}, which is merged")
    if isinstance(value, str):
        cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value) or None
        cell.data_type = "s"
    else:
        cell.value = value
    return cell


def _dropped(source: zipfile.ZipFile, result: zipfile.ZipFile, remarks: list[str]) -> list[str]:
    """The kinds of content that openpyxl has left out."""

    def has(archive: zipfile.ZipFile, start: str) -> bool:
        return any(name.startswith(start) for name in archive.namelist())

    kinds = [k for k, start in _DROPPED_PARTS.items() if has(source, start) > has(result, start)]
    drawings = (name for name in source.namelist() if re.fullmatch(r"xl/drawings/\w+\.xml", name))
    if any(_SHAPE.search(source.read(name)) for name in drawings):
        kinds.append("shapes and text boxes")
    kinds += (remark.partition(" is not supported")[0] for remark in remarks if "removed" in remark)
    return list(dict.fromkeys(kinds))


def _repacked(
    result: zipfile.ZipFile, source: zipfile.ZipFile, values: FormulaValues, book: Workbook
) -> bytes:
    """The saved workbook with its formulas' values, and with no clock time in it."""
    sheets = {book.worksheets[index].path.lstrip("/"): index for index, _ in values}
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in result.namelist():
            is_own = name == _PROPERTIES and name in source.namelist()
            part = (source if is_own else result).read(name)
            if name in sheets:
                part = _with_values(part, sheets[name], values, book)
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _with_values(part: bytes, index: int, values: FormulaValues, book: Workbook) -> bytes:
    root = etree.fromstring(part)
    for formula in root.iter(f"{_SHEET}f"):
        cell = formula.getparent()
        calculated = values.get((index, cell.get("r")))
        if calculated is None or (value := calculated.value) is None:
            continue
        if isinstance(value, date | time | timedelta):
            value = to_excel(value, book.epoch)
        cell.set("t", {"s": "str", "d": "n"}.get(calculated.data_type, calculated.data_type))
        cell.find(f"{_SHEET}v").text = str(int(value) if isinstance(value, bool) else value)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
