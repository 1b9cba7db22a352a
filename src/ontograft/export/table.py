"""Writing tables: a list of changes, a whole taxonomy, and the user's own table when edited.

The user's CSV, TSV or list is edited as text, so that only the changed cells and new rows differ.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from ontograft.errors import InputError, OutputError, option
from ontograft.export.changes import Changes, Edge
from ontograft.export.conventions import escape_formula, property_name, warn_of_formulas
from ontograft.export.statements import Statements, plain_text
from ontograft.ontology import Ontology, Term
from ontograft.ontology.table_layout import COLUMN_NAMES
from ontograft.runtime.files import FilePath, extension
from ontograft.tables import Table, join_cell, parse_table, save_table, write_output, write_table

logger = logging.getLogger(__name__)

CHANGE_COLUMNS = (
    "change",
    "term_id",
    "term_label",
    "target_id",
    "target_label",
    "definition",
    "synonyms",
    "evidence",
)
TERM_COLUMNS = ("id", "label", "parents", "definition", "synonyms")

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r' *+"(?:[^"]|"")*+"'


def change_rows(changes: Changes, ontology: Ontology) -> list[list[str]]:
    """A row under `CHANGE_COLUMNS` for each synonym, edge, merge and other part of a new term."""

    def row(change: str, id: str, **cells: str) -> list[str]:
        cells |= {"change": change, "term_id": id, "term_label": changes.label(id, ontology)}
        return [cells.get(column, "") for column in CHANGE_COLUMNS]

    def row_with_target(change: str, id: str, target: str) -> list[str]:
        term = changes.new.get(id, Term(id, ""))
        return row(
            change,
            id,
            target_id=target,
            target_label=changes.label(target, ontology),
            definition=term.definition,
            synonyms=_synonyms_cell(term),
            evidence=changes.evidence.get(id, ""),
        )

    statements = Statements(changes, ontology)
    rows = [row("add synonym", each.term, synonyms=each.text) for each in changes.synonyms]
    for term in changes.new_terms:
        rows += (row_with_target("new term", term.id, parent) for parent in term.parents or [""])
        for link in term.restrictions:
            change = f"add {ontology.relation_label(link.property)}"
            label = changes.label(link.filler, ontology)
            rows.append(row(change, term.id, target_id=link.filler, target_label=label))
        for name, text in _details(term, statements, changes):
            rows.append(row(f"add {name}", term.id, target_label=text))
    rows += (row_with_target("add parent", edge.child, edge.parent) for edge in changes.added)
    rows += (row_with_target("remove parent", edge.child, edge.parent) for edge in changes.deleted)
    rows += (row_with_target("merge into", each.term, each.replacement) for each in changes.merged)
    return rows


def _details(term: Term, statements: Statements, changes: Changes) -> Iterator[tuple[str, str]]:
    """The name and text of each part of a new term that has no column."""
    for expression in term.defined_as:
        yield "logical definition", changes.in_words(expression, statements.ontology)
    yield from (("definition source", source) for source in term.definition_sources)
    notable = tuple(s for s in term.synonyms if s.scope != "exact" or s.sources)
    for statement in statements.details(replace(term, synonyms=notable)):
        sources = f" [{', '.join(statement.sources)}]" if statement.sources else ""
        yield property_name(statement.property), plain_text(statement.value) + sources


def convert_to_table(ontology: Ontology, path: FilePath) -> None:
    """Write a row for each live term of an ontology that was read from another format."""
    rows = [
        [term.id, term.label, join_cell(term.parents), term.definition, _synonyms_cell(term)]
        for term in ontology.terms.values()
    ]
    write_table(TERM_COLUMNS, rows, path)


def _synonyms_cell(term: Term) -> str:
    return join_cell([synonym.text for synonym in term.synonyms])


def edit_table(changes: Changes, ontology: Ontology, path: FilePath) -> set[Edge]:
    """Write the ontology's own table with the changes made, and give the edges removed."""
    from ontograft.ontology.table_editor import completed_table

    instead = f"write a change file with {option('output')} instead"
    if changes.merged:
        cause = "cannot mark a duplicate obsolete in a table"
        raise OutputError(f"{option('merged')} {cause}; {instead}")
    if changes.synonyms:
        raise OutputError(f"{option('merged')} cannot add synonyms to a table; {instead}")
    added = [(edge.child, edge.parent) for edge in changes.added]
    deleted = [(edge.child, edge.parent) for edge in changes.deleted]
    table = completed_table(ontology, changes.new_terms, added, deleted)
    if text := _text_edited_in_place(ontology, table, path):
        write_output(path, table.bom + text.encode())
    else:
        save_table(table, path)
    if table.format == "xlsx":
        logger.warning("%s has the values of one sheet, without formats or formulas", path)
    return set(changes.deleted)


def _text_edited_in_place(ontology: Ontology, new: Table, path: FilePath) -> str | None:
    """The source's text with only its changed cells edited, if that reads back as `new`.

    It does not for another format, or for a list with bullets or one that has gained a column.
    """
    old = ontology.table
    source = ontology.sources[0]
    is_same_format = extension(path) in (new.format, extension(source), "txt")
    if not (old and new.format in ("csv", "tsv") and is_same_format and source.is_file()):
        return None
    if old.is_list and not new.is_list:
        return None
    text = _edit_text(ontology.source_text(), old, new)
    try:
        reread = parse_table(text.encode(), path, expected=COLUMN_NAMES)
    except InputError:
        return None
    return text if (reread.columns, reread.rows) == (new.columns, new.rows) else None


def _edit_text(text: str, old: Table, new: Table) -> str:
    """Turn the text of `old` into that of `new`, which has its rows in order and then new ones."""
    editor = _DelimitedTextEditor(text, old)
    end = editor.edit_header(new.columns)
    widened = len(new.columns) > len(old.columns)
    for line, before, after in zip(old.lines, old.rows, new.rows, strict=False):
        # The last row is visited even if it is unchanged, to learn where new rows go.
        if before != after or line == old.lines[-1]:
            end = editor.edit_row(line - 1, before, after, pad=widened)
    editor.add_rows(end, new.rows[len(old.rows) :])
    warn_of_formulas(editor.written)
    return "".join(editor.lines)


class _DelimitedTextEditor:
    """Edits records in a list of lines. A line keeps its index, so `Table.lines` stays true."""

    def __init__(self, text: str, table: Table) -> None:
        self.lines: list[str] = _LINE.findall(text)
        self.written: list[str] = []
        self._text, self._table = text, table
        self._starts = [match.start() for match in _LINE.finditer(text)]
        # One column has no separator, so a comma is part of its cell.
        self._separator = table.separator if len(table.columns) > 1 else ""
        mark = re.escape(self._separator)
        bare = rf"(?:\\\||[^{mark}\r\n])*+" if self._separator == "|" else rf"[^{mark}\r\n]*+"
        self._cell_pattern = re.compile(rf"{_QUOTED}(?![^{mark}\r\n])|{bare}")

    def edit_header(self, columns: list[str]) -> int:
        """Name any new columns, and give the index of the line after the header."""
        index, table = 0, self._table
        for _ in table.preamble:
            index += _line_count(self._cells(index))
        if table.is_list:
            return index
        return self.edit_row(index, table.columns, columns, pad=True)

    def edit_row(self, index: int, before: list[str], after: list[str], *, pad: bool) -> int:
        """Write the cells that differ, and give the index of the line after the record."""
        cells = self._cells(index)
        end = index + _line_count(cells)
        last = self.lines[end - 1]
        ending = last[len(last.rstrip("\r\n")) :]
        for column, (old, new) in enumerate(zip_longest(before, after, fillvalue="")):
            if old != new or pad:
                cells += [""] * (column + 1 - len(cells))
            if old != new:
                cells[column] = self._encode_cell(new)
        # The record goes into its last line, and its other lines are emptied but keep their places.
        self.lines[index:end] = [""] * (end - index)
        self.lines[end - 1] = self._separator.join(cells) + ending
        return end

    def add_rows(self, index: int, rows: list[list[str]]) -> None:
        """Insert rows before a line, so that closing remarks stay below the table."""
        newline = self._table.newline
        added = [self._separator.join(map(self._encode_cell, row)) + newline for row in rows]
        if added and not self.lines[index - 1].endswith(("\r", "\n")):
            added.insert(0, newline)
        self.lines[index:index] = added

    def _cells(self, index: int) -> list[str]:
        """The cells of the record that starts on a line, as the file writes them."""
        return list(self._cells_from(self._starts[index]))

    def _cells_from(self, position: int) -> Iterator[str]:
        while match := self._cell_pattern.match(self._text, position):
            yield match[0]
            if not (self._separator and self._text.startswith(self._separator, match.end())):
                return
            position = match.end() + 1

    def _encode_cell(self, text: str) -> str:
        """A cell as the file must hold it: escaped if it is a formula, and quoted if need be."""
        table = self._table
        if table.is_list and table.format != "csv":  # A plain list knows no quotes or guards.
            return text
        self.written.append(text)
        text = escape_formula(text)
        if text.startswith((" ", "#")) or any(mark in text for mark in f'"\r\n{table.separator}'):
            return '"' + text.replace('"', '""') + '"'
        return text


def _line_count(cells: list[str]) -> int:
    return 1 + sum(len(re.findall(r"\r\n?|\n", cell)) for cell in cells)
