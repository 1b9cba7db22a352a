"""Editing CSV, TSV or a list as text, so that only changed cells and new rows differ."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from ontograft.tables.table import NEW_ROW, Table

_LINE = re.compile(r"([^\r\n]*+)(\r\n?|\n|\Z)")
_LINE_END = re.compile(r"\r\n?|\n")
_QUOTED = r' *+"(?:[^"]|"")*+"'
_NUMBERED = re.compile(r"(?<!\d)\d++(?=[.)]\s++\Z)")
_REMEMBERED_CELLS = 1 << 16


def can_edit_text(old: Table, new: Table) -> bool:
    """A list cannot gain a header in place, nor a table in Markdown a column."""
    is_fixed = old.is_list or old.separator == "|"
    return old.format in ("csv", "tsv") and not (is_fixed and new.columns != old.columns)


def edited_text(text: str, old: Table, new: Table, guard: Callable[[str], str]) -> str:
    """Turn the text of `old` into that of `new`; see `editing.save_edited`."""
    editor = _Editor(text, old, len(new.columns), guard)
    if new.columns != old.columns:
        for _ in old.preamble:
            editor.copy_record()
        editor.edit_record(old.columns, new.columns)
    old_rows = iter(old.rows)
    has_started = False
    for line, row in zip(new.lines, new.rows, strict=True):
        if line != NEW_ROW:
            editor.copy_up_to(line)
            editor.edit_record(next(old_rows), row)
        else:
            if not has_started:
                editor.copy_up_to(old.lines[0] if old.lines else None)
            editor.add_record(row)
        has_started = True
    editor.copy_up_to(None)
    return editor.output.getvalue()


class _Editor:
    """Walks through the text, and writes it out again with its edits."""

    def __init__(self, text: str, table: Table, width: int, guard: Callable[[str], str]) -> None:
        self.output = io.StringIO(newline="")
        self._text, self._table, self._guard = text, table, guard
        self._position, self._line = 0, 1
        self._is_widened = width > len(table.columns)
        self._last_line_is_open = False
        self._bullet = ""
        # One column has no separator, so a comma is part of its cell.
        self._separator = table.separator if len(table.columns) > 1 else ""
        mark = re.escape(self._separator)
        bare = rf"(?:\\\||[^{mark}\r\n])*+" if self._separator == "|" else rf"[^{mark}\r\n]*+"
        self._cell_pattern = re.compile(rf"{_QUOTED}(?![^{mark}\r\n])|{bare}")
        self._encoded = lru_cache(_REMEMBERED_CELLS)(self._encode_cell)

    def copy_up_to(self, line: int | None) -> None:
        """Copy the lines before this one, or else all that are left."""
        while self._position < len(self._text) and (line is None or self._line < line):
            self._write(*self._take_line())

    def copy_record(self) -> None:
        cells, ending = self._take_record(None)
        self._write(self._separator.join(cells), ending)

    def edit_record(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Write the next record with the cells that differ."""
        cells, ending = self._take_record(before)
        if self._table.is_list and before[0].strip():
            self._bullet = cells[0].partition(before[0].strip())[0].lstrip()
            self._bullet = self._bullet if self._bullet.endswith(" ") else ""
        if self._is_widened:
            cells += [""] * (len(after) - len(cells))
            if not self._separator and not re.fullmatch(_QUOTED, cells[0]):
                cells[0] = self._quoted_if_needed(cells[0])
        if self._is_widened or before != after:
            for column, (old, new) in enumerate(zip_longest(before, after, fillvalue="")):
                if old != new:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = self._bullet + self._encoded(new)
        self._write(self._table.separator.join(cells), ending)

    def add_record(self, row: Sequence[str]) -> None:
        newline = self._table.newline
        self._bullet = _NUMBERED.sub(lambda number: str(int(number[0]) + 1), self._bullet)
        if self._bullet:  # It follows any indent.
            row = [re.sub(r"\A\s*", lambda indent: indent[0] + self._bullet, row[0])]
        start = newline if self._last_line_is_open else ""
        self._write(start + self._table.separator.join(map(self._encoded, row)), newline)

    def _write(self, record: str, ending: str) -> None:
        self.output.write(record + ending)
        self._last_line_is_open = not ending

    def _take_line(self) -> tuple[str, str]:
        line = _LINE.match(self._text, self._position)
        assert line
        self._position, self._line = line.end(), self._line + 1
        return line[1], line[2]

    def _take_record(self, read_as: Sequence[str] | None) -> tuple[list[str], str]:
        """The next record's cells as the file writes them, and its line end."""
        start = self._position
        line, ending = self._take_line()
        plain = line.split(self._separator) if self._separator else [line]
        # A file with no quoting may have a quote as a character, and was then read as it stands.
        if not ('"' in line or "\\|" in line) or (read_as and plain == read_as[: len(plain)]):
            return plain, ending
        cells = list(self._cells_from(start))
        record = self._separator.join(cells)
        self._position = start + len(record)
        self._line += len(_LINE_END.findall(record)) - 1
        return cells, self._take_line()[1]

    def _cells_from(self, position: int) -> Iterator[str]:
        while match := self._cell_pattern.match(self._text, position):
            yield match[0]
            if not (self._separator and self._text.startswith(self._separator, match.end())):
                return
            position = match.end() + 1

    def _encode_cell(self, text: str) -> str:
        """A cell as the file must hold it: guarded if it is a formula, and quoted if need be."""
        table = self._table
        if table.is_list and table.format != "csv":  # A plain list knows no quotes or guards.
            return text
        return self._quoted_if_needed(self._guard(text))

    def _quoted_if_needed(self, text: str) -> str:
        marks = f'"\r\n{self._table.separator}'
        if text.startswith((" ", "#")) or any(mark in text for mark in marks):
            return '"' + text.replace('"', '""') + '"'
        return text
