"""Workbooks: calamine reads xlsx, xlsm, xlsb, xls and ods, and XlsxWriter writes xlsx."""

import io
import logging
import math
import zipfile
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING

from ontograft.errors import InputError, OutputError, option
from ontograft.runtime.files import MAX_BYTES
from ontograft.tables.cells import TypedCell
from ontograft.tables.header import count_filled, find_named_header, split_header
from ontograft.tables.table import ChosenTable, Table, TableReadOptions, check_cells

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

logger = logging.getLogger(__name__)

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
MAX_ROWS = 1_048_576
_MAX_CHARACTERS = 32_767
# A column is as wide as its longest text in the first rows, within these bounds.
_MEASURED_ROWS = 200
_MIN_WIDTH = 8
_MAX_WIDTH = 50


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_workbook(data: bytes, options: TableReadOptions) -> Table:
    """The first visible sheet with an expected column, or else with any content."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    source, expected = options.source, options.expected
    try:
        if data.startswith(_ZIP):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            sheet.name: _sheet_rows(
                book.get_sheet_by_name(sheet.name, load_merged_cells=True), source, expected
            )
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        cause = f"not a workbook, or one that is cut, damaged, locked or too large ({error})"
        raise InputError(source, cause) from error
    used = [name for name, rows in sheets.items() if any(map(count_filled, rows))]
    if not used:
        raise InputError(source, "the workbook is empty")
    chosen = next((n for n in used if find_named_header(sheets[n], expected) is not None), used[0])
    if isinstance(options.path, ChosenTable) and options.path.sheet:
        if (chosen := options.path.sheet) not in used:
            raise InputError(source, f"it has no sheet {chosen!r} with anything in it")
    elif others := [repr(name) for name in used if name != chosen]:
        logger.warning("%s: read the sheet %r, and not %s", source, chosen, ", ".join(others))
    rows = sheets[chosen]
    grid = Table(
        source, [], rows, list(range(1, len(rows) + 1)), format="xlsx", sheet=chosen, sheets=used
    )
    return split_header(grid, replace(options, on_disk=False))


def _check_size(archive: zipfile.ZipFile, source: str) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(source, f"unzips to more than the limit of {MAX_BYTES >> 20} MiB")


def _sheet_rows(sheet: "CalamineSheet", source: str, expected: Set[str]) -> list[list[str]]:
    """A sheet's rows. Below the header, a cell that is merged down several is in each of them."""
    from python_calamine import MergedCellsNotSupported

    last_row, last_column = sheet.end or (0, 0)
    size = (last_row + 1) * (last_column + 1)
    name = f"the sheet {sheet.name!r}"
    check_cells(size, source, name)
    rows = [[_cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    header = find_named_header(rows, expected) or 0
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            if header < top < len(rows) and column < len(rows[top]):
                size += min(bottom, len(rows)) - top  # Merged ranges may overlap without end.
                check_cells(size, source, name)
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = rows[top][column] if count_filled(row) else ""
    return rows


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    # Every number arrives as a float, though the sheet shows the id 123 and not 123.0.
    whole = isinstance(value, float) and value.is_integer()
    return TypedCell.of(f"{value:.0f}" if whole else str(value), value)


def check_room(rows: int, cells: Iterable[str]) -> None:
    """Refuse a job that may give more rows than a sheet holds, or a cell too long for it."""
    if rows >= MAX_ROWS:
        raise OutputError(
            f"xlsx holds at most {MAX_ROWS:,} rows, and this may give {rows + 1:,}; "
            f"write TSV instead, or lower {option('k')}"
        )
    if long := next((cell for cell in cells if len(cell) > _MAX_CHARACTERS), None):
        raise OutputError(
            f"the cell that starts {long[:40]!r} is longer than the {_MAX_CHARACTERS:,} "
            "characters that xlsx holds; write TSV instead"
        )


def encode_xlsx(head: Table, rows: Iterable[Sequence[object]]) -> list[bytes]:
    """A workbook of one sheet, whose header is bold and stays in view. Text is never a formula."""
    from xlsxwriter import Workbook

    top = [*head.preamble, head.columns] if head.has_header else head.preamble
    header = len(top) - 1
    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # Else the bytes hold the time.
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(header + 1, 0)
        widths: dict[int, int] = {}
        for index, row in enumerate(chain(top, rows)):
            if index == MAX_ROWS:
                raise OutputError(f"xlsx holds at most {MAX_ROWS:,} rows; write TSV instead")
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(index, column, cell)
                elif isinstance(cell, int | float) and math.isfinite(cell):
                    sheet.write_number(index, column, cell)
                elif cell is not None and (text := str(cell)):
                    if len(text) > _MAX_CHARACTERS:
                        raise OutputError(
                            f"row {index + 1} has a cell longer than the {_MAX_CHARACTERS:,} "
                            "characters that xlsx holds; write TSV instead"
                        )
                    sheet.write_string(index, column, text, bold if index == header else None)
                    if header <= index < _MEASURED_ROWS:
                        widths[column] = max(widths.get(column, _MIN_WIDTH), len(text))
        for column, width in widths.items():
            sheet.set_column(column, column, min(width, _MAX_WIDTH) + 2)
    return [stream.getvalue()]
