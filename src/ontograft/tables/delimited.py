"""Reading and writing delimited text: CSV, TSV, Markdown tables and plain lists.

The separator is sniffed from the first rows. Cells that a spreadsheet would run as formulas are
escaped with an apostrophe on writing, and unescaped on reading.
"""

import csv
import io
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import chain, islice, pairwise

from ontograft.errors import InputError
from ontograft.runtime.files import MAX_BYTES, extension
from ontograft.tables.header import (
    HEADER_WITHIN,
    Row,
    count_known_names,
    find_named_header,
    split_header,
    usual_width,
)
from ontograft.tables.table import Table, TableReadOptions

logger = logging.getLogger(__name__)

SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\0"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Punctuation that ends a clause or a line, which entries and codes seldom have.
_PROSE = re.compile(r"[.,;:!?]\s")

# An apostrophe keeps a spreadsheet from running a cell as a formula, and keeps readers that drop
# comment lines from cutting a cell of several lines. Reading takes it off again.
_FORMULA_START = r"'*(?:\s*[=+@-]|[\t\r])(?![\d.]*\Z)"
_ESCAPE = re.compile(rf"\A(?={_FORMULA_START})|(?<=[\r\n])(?='*#)")
_UNESCAPE = re.compile(rf"\A'(?={_FORMULA_START})|(?<=[\r\n])'(?='*#)")

csv.field_size_limit(MAX_BYTES)


def read_delimited(blocks: Sequence[str], options: TableReadOptions) -> Table:
    """The table in some blocks of text. The first block decides its dialect."""
    source, expected = options.source, options.expected
    ending = extension(options.path)
    if not any(block.strip(SEPARATORS + ' "\r\n') for block in blocks):
        raise InputError(source, "the table is empty")
    text = blocks[0]
    separator = _sniff_separator(text, ending, expected)
    if options.by_content and separator == "\t" and not re.search(r"[^\t\r\n]\t", text):
        separator = _NO_SEPARATOR  # Tabs that only open lines are indentation.
    elif options.by_content and separator == _NO_SEPARATOR:
        separator = next((mark for mark in "|;" if _parts_every_line(text, mark)), separator)
    one_column = separator == _NO_SEPARATOR
    grid = Table(source, [], [], [], format="csv", separator=separator)
    grid.newline = "\r\n" if re.match(r"[^\n]*\r\n", text) else "\n"
    if separator == "\t" or (one_column and ending != "csv"):
        grid.format, grid.separator = "tsv", "\t"
    elif one_column:
        grid.separator = ","
    bare_list = (
        one_column
        and ending not in ("csv", "tsv")
        and find_named_header(_first_rows(text, separator), expected) is None
    )
    try:
        _parse_rows(grid, blocks, separator, options, quoted=not bare_list, escaped=not bare_list)
    except InputError:
        if separator not in ("\t", _NO_SEPARATOR):
            raise
        # Many programs write TSV with no quoting, so that a quote is just a character.
        _parse_rows(grid, blocks, separator, options, quoted=False, escaped=not bare_list)
    _check_joined_lines(grid, separator)
    return split_header(grid, options)


def _parse_rows(
    grid: Table,
    blocks: Sequence[str],
    separator: str,
    options: TableReadOptions,
    *,
    quoted: bool,
    escaped: bool,
) -> None:
    """Fill `grid` with every row, title rows and header included."""
    # StringIO would take four bytes a letter.
    lines: Iterable[str] = (line[0] for block in blocks for line in _LINE.finditer(block))
    if separator == "|":  # No text holds a NUL.
        lines = _replace_escaped_bars(lines, "\0")
    is_indented = options.by_content and _has_indented_cells(blocks[0], separator)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator in ",;|" and not is_indented,
        strict=True,
    )
    grid.rows = options.new_list()
    grid.lines = []
    line = 1
    try:
        for row in reader:
            if separator == "\t" and reader.line_num > line:
                width = max(len(row), len(grid.rows[-1]) if grid.rows else 0)
                if width > 1 and _looks_like_joined_rows(row, separator, width):
                    raise csv.Error  # So that the caller reads it again, without quoting.
            if separator == "|":
                row = [cell.replace("\0", "|") for cell in row]
            plain = not escaped or "'" not in "".join(row)
            grid.rows.append(row if plain else [_UNESCAPE.sub("", cell) for cell in row])
            grid.lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = "a quoted cell is not closed, or text follows its closing quote"
        raise InputError(grid.source, cause, f"line {line}") from error


def _parts_every_line(text: str, mark: str) -> bool:
    """Whether a mark, with no space after it, is in each of the first lines equally often."""
    widths = {len(row) for row in _first_rows(text, mark) if row}
    return len(widths) == 1 and min(widths) > 1 and text.count(mark) > 2 * text.count(f"{mark} ")


def _has_indented_cells(text: str, separator: str) -> bool:
    """Whether some cells open with several spaces, which are not padding before a quote."""
    opening = rf"(?m)(?:^|{re.escape(separator)})"
    is_padded = separator == "|" or re.search(rf'{opening} ++"', text)
    return not is_padded and re.search(rf"{opening} {{2,}}+\w", text) is not None


def _replace_escaped_bars(lines: Iterable[str], by: str) -> Iterator[str]:
    """In a row of Markdown, which opens with a bar, a backslash makes a bar part of its cell."""
    return (line.replace("\\|", by) if line[0] == "|" else line for line in lines)


def _looks_like_joined_rows(row: Row, separator: str, width: int) -> bool:
    """Whether each line of a row is a whole row, as when two stray quotes have joined them."""
    lines = [line.split(separator) for line in _LINE.findall(separator.join(row))]
    return len(lines) > 1 and all(len(cells) == width and cells[0].strip() for cells in lines)


def _check_joined_lines(grid: Table, separator: str) -> None:
    """Name a quoted cell whose lines look like rows: its quotes may be text, such as inches.

    CSV defines quoting, so there the cell stands. Other text does not, so it is refused.
    """
    width = usual_width(grid.rows[:HEADER_WITHIN])
    # Only a row of several lines is followed by a gap in the line numbers; or it is the last.
    for index, (line, next_line) in enumerate(pairwise(chain(grid.lines, [math.inf]))):
        if next_line == line + 1:
            continue
        row = grid.rows[index]
        if _looks_like_joined_rows(row, separator, width) and not any(map(_PROSE.search, row)):
            count = len(_LINE.findall(separator.join(row)))
            cause = f'a quote (") opens a cell of {count} lines, each of which looks like a row'
            if grid.format != "csv":
                remedy = "remove the quote if they are rows, or else save the table as .csv"
                raise InputError(grid.source, f"{cause}; {remedy}", grid.place(index))
            logger.warning("%s, %s: %s; read as one cell", grid.source, grid.place(index), cause)
            return


def _first_rows(text: str, separator: str) -> list[Row]:
    """A sample of rows, up to the first that is malformed with this separator."""
    lines = io.StringIO(text[: 1 << 18], newline="")
    rows: list[Row] = []
    with suppress(csv.Error):
        rows += islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEADER_WITHIN)
    return rows


def _sniff_separator(text: str, ending: str, expected: Set[str]) -> str:
    """The separator that brings out the expected names, or else that splits most rows alike."""
    samples = {mark: _first_rows(text, mark) for mark in _NO_SEPARATOR + SEPARATORS}
    fits = {}
    for mark, rows in samples.items():
        index = find_named_header(rows, expected)
        if index is not None:
            fits[mark] = count_known_names(rows[index], expected), len(rows[index])
    if fits:
        return max(fits, key=fits.__getitem__)
    candidates = "\t" if ending == "txt" else SEPARATORS
    for mark in candidates:
        # A comma or semicolon that always has a space after it is punctuation.
        if usual_width(samples[mark]) > 1 and re.search(rf"[{mark}][^ ]", text):
            return mark
    return _NO_SEPARATOR


def looks_like_formula(text: str) -> bool:
    """Whether a spreadsheet might run this text, were it a cell of CSV or TSV."""
    return re.match(_FORMULA_START, text) is not None


def escape_cell(text: str) -> str:
    """A text with the apostrophes that reading takes off again."""
    return _ESCAPE.sub("'", text)


def encode_delimited(head: Table, rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """The rows under the titles and columns of `head`, with its separator and line ends."""
    header = [head.columns] if head.has_header else []
    titles = delimited_lines(head.preamble, head.separator, head.newline, titles=True)
    lines = delimited_lines(chain(header, rows), head.separator, head.newline)
    return chain([head.bom], map(str.encode, chain(titles, lines)))


def delimited_lines(
    rows: Iterable[Sequence[object]], separator: str, newline: str = "\n", *, titles: bool = False
) -> Iterator[str]:
    """Each row as a line of CSV or TSV. No cell is a formula, and only titles are comments."""
    # ROBOT's CSV reader keeps an opening backslash only within quotes.
    openings = r" \\" if titles else r" \\#"
    is_markdown = separator == "|"
    backslash = "\\" if is_markdown else ""
    unsafe = re.escape(separator + backslash)
    needs_quotes = re.compile(rf'["\r\n\t{unsafe}]|\A[{openings}]').search
    risky_start = r"[\s\\#'=+@-]"
    may_need_encoding = re.compile(rf'["\r\n\t{unsafe}]|\A{risky_start}').search
    mark = re.escape(separator)
    has_risky_start = re.compile(rf"{mark}(?!{mark}){risky_start}").search
    special = '"\r\n\t'.replace(separator, "") + backslash

    def encode_cell(text: str) -> str:
        if not may_need_encoding(text):
            return text
        text = escape_cell(text)
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    for row in rows:
        # Nearly every row is plain, and one look at all of it costs half of a look at each cell.
        line = separator.join(map(str, row))
        is_plain = line.count(separator) == len(row) - 1 and not has_risky_start(separator + line)
        if line and is_plain and not any(map(line.__contains__, special)):
            yield line + newline
            continue
        cells = [encode_cell(cell) if isinstance(cell, str) else str(cell) for cell in row]
        # One empty cell is quoted, or it would be an empty line.
        line = ('""' if cells == [""] else separator.join(cells)) + newline
        if is_markdown:
            line = "".join(_replace_escaped_bars(_LINE.findall(line), "\\\\|"))
        yield line
