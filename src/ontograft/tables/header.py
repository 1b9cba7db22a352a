"""Finding the header among a sheet's first rows, and lining the other rows up under it.

The header is the row that names the most expected columns. Rules of thumb tell titles above it
from data, and drop what people add to a table: rules, repeated headers, bullets and totals.
"""

import logging
import math
import re
from collections import Counter
from collections.abc import Set
from dataclasses import replace
from itertools import islice

from ontograft.errors import InputError
from ontograft.tables.cells import is_code
from ontograft.tables.table import Table, TableReadOptions, check_cells, column_key

logger = logging.getLogger(__name__)

Row = list[str]
HEADER_WITHIN = 50
_MOST_TITLES = 3
_SAMPLE_ROWS = 1000
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|sum):?")
_RULE = re.compile(r"[-:+]+")
_BULLET = re.compile(r"\A(\s*)(?:[-*•]|\d+[.)])\s+(?=\S)")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")


def count_filled(row: Row) -> int:
    """How many of a row's cells hold more than white space."""
    return sum(1 for cell in row if cell.strip())


def count_known_names(row: Row, expected: Set[str]) -> int:
    return len(expected & {column_key(cell) for cell in row})


def is_comment(row: Row) -> bool:
    """Whether it is a comment, or Excel's line that names the separator."""
    return bool(row) and row[0].startswith(("# ", "sep="))


def _is_title(row: Row) -> bool:
    """Whether it is one cell that ends in a colon, or a phrase with a capital first letter."""
    text = "".join(row).strip()
    is_phrase = text[:1].isupper() and len(text.split(maxsplit=1)) > 1
    return count_filled(row) == 1 and (is_phrase or text.endswith(":"))


def _are_titles(above: list[Row], is_set_apart: bool) -> bool:
    """Whether the rows above what may be a header are titles, and not entries or records.

    An empty row between the two is not enough, since people also group a list's entries so.
    """
    if not above or (len(above) == 1 and _is_title(above[0])):
        return True
    if not is_set_apart or len(above) > _MOST_TITLES:
        return False
    opens_with_capital = "".join(above[0]).strip()[0].isupper()
    is_heading = opens_with_capital and len(above) == 1
    return is_heading or _is_title(above[0]) or all(count_filled(row) > 1 for row in above)


def _is_rule(row: Row, separator: str) -> bool:
    """Whether it is a line of dashes, as under a header in Markdown."""
    text = "".join(map(str.strip, row))
    return bool(_RULE.fullmatch(text)) and ("-" if separator == "|" else "---") in text


def _repeats_header(row: Row, columns: Row) -> bool:
    """Whether a row is the header again, as where files were joined."""
    # After a second file's byte order mark, the quotes around the first name are text.
    return all(cell.strip('\ufeff" ') == name for cell, name in zip(row, columns, strict=True))


def find_named_header(rows: list[Row], expected: Set[str]) -> int | None:
    """The index of the row that names the most expected columns; of equals, the fullest."""
    top = rows[:HEADER_WITHIN]
    scores = {}
    for index, row in enumerate(top):
        names = count_known_names(row, expected)
        if not names:
            continue
        above = [other for other in top[:index] if count_filled(other) and not is_comment(other)]
        is_below_titles = _are_titles(above, is_set_apart=not count_filled(top[index - 1]))
        width = count_filled(row)
        # An entry such as "name" in the middle of a list or table is data, not a header.
        if not is_below_titles and any(count_filled(other) >= width for other in above):
            continue
        # So is "name, given" among entries that have no separator.
        if above and names == 1 and len(row) > 1 and usual_width(top[index + 1 :]) <= 1:
            continue
        scores[index] = names, width
    return max(scores, key=scores.__getitem__, default=None)


def usual_width(rows: list[Row]) -> int:
    """The number of cells that most of the first rows have."""
    widths = Counter(len(row) for row in rows[:HEADER_WITHIN] if count_filled(row))
    return max(widths, key=lambda width: (widths[width], -width), default=0)


def split_header(grid: Table, options: TableReadOptions) -> Table:
    """Split a sheet's raw rows into title rows, header and records."""
    rows = grid.rows
    header = find_named_header(rows, options.expected)
    if header is None:
        wide = (index for index, row in enumerate(rows[:HEADER_WITHIN]) if count_filled(row) > 1)
        header = next(wide, None)
    table = replace(grid, rows=options.new_list(), lines=[])
    first = next((index for index, row in enumerate(rows) if not is_comment(row)), len(rows))
    if options.by_content and (start := _start_of_data(rows, first, header, options)) is not None:
        table.columns = [""] * max(map(len, rows))
        table.preamble = rows[:start]
        _add_records(table, grid, start, options.keep_empty)
    elif header is None:
        if options.by_content and _has_headings(rows):
            first = 0
        table.columns = [""]
        table.preamble = rows[:first]
        margin = min((_margin(row) for row in rows if count_filled(row)), default=0)
        _add_records(table, grid, first, options.keep_empty, margin)
    else:
        table.columns = [cell.strip() for cell in rows[header]]
        table.preamble = rows[:header]
        first = header + 1
        if first < len(rows) and _is_rule(rows[first], grid.separator):
            first += 1
        _add_records(table, grid, first, options.keep_empty)
        _warn_of_doubtful_titles(grid, header)
    if table.is_list:
        _drop_bullets(table.rows)
    if _ends_in_totals(table.rows):
        logger.warning("%s, %s: left out a row of totals", grid.source, table.place(-1))
        del table.rows[-1], table.lines[-1]
    return table


def _start_of_data(
    rows: list[Row], first: int, header: int | None, options: TableReadOptions
) -> int | None:
    """Where the records of a table with several columns start, if it has no header.

    Args:
        first: The first row that is no comment.
        header: The row that would otherwise be the header.
    """
    names = 0 if header is None else count_known_names(rows[header], options.expected)
    if not names and _is_outline(rows[first : first + HEADER_WITHIN]):
        return first
    if header is None or names > 1 or count_filled(rows[header]) < 2:
        return None
    below = [row for row in rows[header + 1 : header + _SAMPLE_ROWS] if row != rows[header]]
    cells = [(at, cell.strip()) for at, cell in enumerate(rows[header]) if cell.strip()]
    letters = sum(re.fullmatch("[A-Z]", cell) is not None for _, cell in cells)
    if letters == 1 and len(cells) == 2 and not names:  # As in "A, Agriculture", above numbers.
        return header
    # Beside a known name, only a code at the start of the row shows that the name is a label.
    for at, cell in cells[:1] if names else cells:
        if column_key(cell) in options.expected:
            continue
        column = [row[at].strip() for row in below if at < len(row) and row[at].strip()]
        is_like_codes = is_code(cell) and _shape(cell) in set(map(_shape, column))
        is_lone_iri = not below and "://" in cell
        if is_like_codes or is_lone_iri or (not names and cell in column[:HEADER_WITHIN]):
            return header
    return None


def _has_headings(rows: list[Row]) -> bool:
    """Whether a list's lines that open with # are Markdown's headings, and not comments."""
    marks = [row[0].partition(" ")[0] for row in rows[:_SAMPLE_ROWS] if row]
    return "##" in marks and sum(set(mark) == {"#"} for mark in marks) > len(marks) / 20


def _is_outline(rows: list[Row]) -> bool:
    """Whether the rows start in different columns, and none has text in two of those."""
    margins = {_margin(row) for row in rows if count_filled(row)}
    return len(margins) > 1 and all(count_filled(row[: max(margins) + 1]) <= 1 for row in rows)


def _shape(code: str) -> str:
    """How a code opens, which codes at all levels of one scheme share.

    >>> [_shape(code) for code in ("01.1", "T011", "<http://a/b>", "XIV")]
    ['0', 'A0', '://', 'A']
    """
    if "://" in code:
        return "://"
    opening = re.sub(r"\d.*", "0", code, flags=re.DOTALL)
    return re.sub(r"[A-Z]+", "A", opening)


def _add_records(table: Table, grid: Table, first: int, keep_empty: bool, margin: int = 0) -> None:
    """Copy the records from `grid.rows[first:]`, each cut or padded to the header's width.

    `margin` is the number of empty columns to the left of a list.
    """
    rows, columns = grid.rows, table.columns
    width = len(columns)
    has_several_columns = count_filled(columns) > 1
    keep_empty = keep_empty and not has_several_columns
    padding = 0
    last = next((index for index in reversed(range(len(rows))) if rows[index]), 0)
    for index in range(first, last + 1):
        row = rows[index][margin:] if margin else rows[index]
        text = "".join(row).strip()
        if not text and not keep_empty:
            continue
        # Here and below, a cheap test comes first so that most rows skip the exact one.
        if has_several_columns and text[0] in "-:+" and _is_rule(row, grid.separator):
            continue
        if len(row) != width:
            if len(row) == 1 and is_comment(row):
                continue
            if count_filled(row[width:]):
                raise InputError(grid.source, _extra_cells_cause(row, table), grid.place(index))
            padding += max(width - len(row), 0)
            check_cells(padding, grid.source, "with its gaps, the table")
            row = (row + [""] * width)[:width]
        if has_several_columns and row[-1].strip() == columns[-1] and _repeats_header(row, columns):
            continue
        table.rows.append(row)
        table.lines.append(grid.lines[index])


def _extra_cells_cause(row: Row, table: Table) -> str:
    if table.is_list:
        return "text in several columns, or an indented outline, with no header"
    return (
        f"{len(row)} cells, but the header has {len(table.columns)}; name the extra column, "
        "or put quotes around a cell that holds the separator"
    )


def _warn_of_doubtful_titles(grid: Table, header: int) -> None:
    """Rows above the header that are as wide as it may be data, so they are quoted."""
    names = grid.rows[header]
    doubtful = [
        repr(" ".join(filter(None, row))[:60])
        for row in grid.rows[:header]
        if count_filled(row) >= count_filled(names) and not is_comment(row)
    ]
    if doubtful:
        logger.warning(
            "%s, %s: read %r as a header, and %s above it as a title",
            grid.source,
            grid.place(header),
            " ".join(filter(None, names)),
            ", ".join(doubtful),
        )


def _drop_bullets(rows: list[Row]) -> None:
    """A dash or number that opens every entry of a list is no part of the entries."""
    entries = (row[0] for row in rows if count_filled(row))
    if all(map(_BULLET.match, entries)) and sum(map(count_filled, rows)) > 1:
        for index, [entry] in enumerate(rows):
            rows[index] = [_BULLET.sub(r"\1", entry, count=1) if _BULLET.match(entry) else entry]


def _ends_in_totals(rows: list[Row]) -> bool:
    """Whether the last row says "Total", and holds a column's sum or the number of rows."""
    last = rows[-1] if len(rows) > 1 else []
    cells = [(column, cell.strip()) for column, cell in enumerate(last) if cell.strip()]
    if not cells or not _TOTAL.fullmatch(cells[0][1]):
        return False
    figures = cells[1:]
    if not all(_NUMBER.fullmatch(text) for _, text in figures):
        return False
    count = len(rows) - 1
    for column, text in figures:
        column_sum = sum(_number(row[column]) for row in islice(rows, count))
        if any(math.isclose(_number(text), total, rel_tol=0.005) for total in (count, column_sum)):
            return True
    return False


def _number(cell: str) -> float:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else 0


def _margin(row: Row) -> int:
    """How many empty cells come before a row's first text."""
    return next(index for index, cell in enumerate(row) if cell.strip())
