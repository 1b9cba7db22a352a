"""The new terms that `place` and `discover` take, from labels, a data frame or a sheet."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ontograft.core.inputs import Inputs, named_columns
from ontograft.core.requests import PARENT, REQUEST_PREFIX, column_role
from ontograft.errors import InputError
from ontograft.ontology import Synonym, Term
from ontograft.runtime.files import FilePath
from ontograft.tables import (
    Table,
    blank_missing,
    column_key,
    is_missing,
    read_table,
    split_free_text,
)
from ontograft.tables.columns import (
    frame_table,
    is_frame,
    pandas_index,
    table_column,
    text_of,
    values_by_position,
)
from ontograft.text.tokens import clean_text

NEW_TERM_COLUMNS = {
    "label": (
        *("label", "name", "term", "preferred label", "pref label", "term label", "term name"),
        *("new term", "query_label", "labels", "names", "terms", "new terms"),
    ),
    "id": ("id", "term id", "identifier", "curie", "iri", "uri", "class id", "query_id"),
    "definition": ("definition", "def", "definitions", "description", "query_definition"),
    "synonyms": (
        *("synonyms", "synonym", "synonym(s)", "exact synonyms", "exact synonym"),
        *("alt labels", "alt label", "aliases", "query_synonyms"),
    ),
}
NEW_TERM_HEADERS = tuple(name for names in NEW_TERM_COLUMNS.values() for name in names)
_NUMBERED_SYNONYM = re.compile(r"(?:synonym|altlabel|alias)\d+")

NewTerms = str | Iterable[Term | Any] | PathLike[str]
"""One label, a sequence or column of labels or `Term`s, a data frame, or a sheet's `Path`."""


def as_terms(
    given: NewTerms, columns: Mapping[str, str] | None = None
) -> tuple[list[Term], Inputs]:
    """A caller's terms by position, and where they came from. A missing value has no label.

    >>> terms, _ = as_terms({"name": ["oolong", None], "synonyms": [["wulong"], []]})
    >>> [(term.label, len(term.synonyms)) for term in terms]
    [('oolong', 1), ('', 0)]
    """
    columns = named_columns(columns, given, NEW_TERM_COLUMNS)
    files = []
    if isinstance(given, PathLike):
        terms, files = read_new_terms(given, columns=columns), [given]
    elif is_frame(given):
        table = frame_table(given)
        if len(table.columns) == 1:
            columns = columns or {"label": table.columns[0]}
        terms = _table_terms(table, columns)
    else:
        values = [given] if isinstance(given, str | Term) else values_by_position(given)
        terms = [value if isinstance(value, Term) else Term("", text_of(value)) for value in values]
    return terms, Inputs(
        [term.label for term in terms],
        index=pandas_index(given),
        files=files,
        request_columns=list(dict.fromkeys(name for term in terms for name, _ in term.request)),
    )


def read_new_terms(
    path: FilePath, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Term]:
    """Read a sheet of new terms: a list of labels, or a table with a column of them.

    Args:
        path: The file, or "-" for standard input.
        columns: The sheet's own names for any of `label`, `id`, `definition` and `synonyms`.
        encoding: The code page of a file that is not Unicode.

    Returns:
        A term for each row. One that has no id gets an empty one. Its `parents` are as the sheet
        names them, and its `request` has the cells of the other columns.

    Raises:
        InputError: The file cannot be read, a row has no label, or two terms share an id.
        OptionError: `columns` has another key.

    Example:
        >>> from ontograft import example
        >>> "pomelo" in [term.label for term in read_new_terms(example.NEW_TERMS)]
        True
    """
    columns = named_columns(columns, Path(path), NEW_TERM_COLUMNS)
    table = read_table(path, expected=[*NEW_TERM_HEADERS, *columns.values()], encoding=encoding)
    if table.has_directives:
        del table.rows[0], table.lines[0]
    terms = _table_terms(table, columns)
    if not terms:
        raise InputError(table.source, "there are no terms under the header")
    for index, term in enumerate(terms):
        if not term.label:
            raise InputError(table.source, "the label is empty", table.place(index))
    return terms


def _table_terms(table: Table, columns: Mapping[str, str]) -> list[Term]:
    found = _find_columns(table, columns)
    synonym_columns = [found["synonyms"], *_further_synonyms(table, found)]
    table.require_text(*found.values(), *synonym_columns)

    def cells(at: int | None) -> list[str]:
        return [""] * len(table.rows) if at is None else list(table_column(table, at))

    ids, labels = blank_missing(cells(found["id"])), cells(found["label"])
    definitions = cells(found["definition"])
    synonyms = [blank_missing(cells(at)) for at in synonym_columns]
    terms: list[Term] = []
    first_rows: dict[str, int] = {}
    for index, (id, label, definition) in enumerate(zip(ids, labels, definitions, strict=True)):
        names = (clean_text(name) for column in synonyms for name in split_free_text(column[index]))
        term = Term(
            id=clean_text(id),
            label=clean_text(label),
            definition="" if is_missing(definition) else clean_text(definition),
            synonyms=tuple(Synonym(name) for name in dict.fromkeys(names) if name),
        )
        terms.append(term)
        first = first_rows.setdefault(term.id, index)
        if term.id and terms[first] != term:
            cause = f"the id {term.id} is also on {table.place(first)}, for a different term"
            raise InputError(table.source, cause, table.place(index))
    others = _other_columns(table, {*found.values(), *synonym_columns})
    return _with_requests(terms, {name: cells(at) for name, at in others.items()})


def _other_columns(table: Table, used: Set[int | None]) -> dict[str, int]:
    """The columns of a request that ride along, by a header that no other of them has.

    If the table is a sheet from `place`, only those that rode along in it count.
    """
    is_output = table.find("query_label") in used - {None}
    found: dict[str, int] = {}
    keys = set()
    for at, header in enumerate(table.columns):
        if at in used or (is_output and not header.startswith(REQUEST_PREFIX)):
            continue
        name = clean_text(header).removeprefix(REQUEST_PREFIX)
        if not name and not any(row[at].strip() for row in table.rows):
            continue
        if not name or column_key(name) in keys or column_key(name) in NEW_TERM_COLUMNS:
            name = f"{name or 'column'} #{at + 1}"
        keys.add(column_key(name))
        found[name] = at
    return found


def requested_parents(request: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The ids or names in the parent columns of a request, which is pairs of header and cell."""
    cells = (cell for header, cell in request if column_role(header).name == PARENT)
    named = (name for cell in cells for name in split_free_text(cell))
    return tuple(dict.fromkeys(clean_text(name) for name in named if not is_missing(name)))


def _with_requests(terms: list[Term], columns: Mapping[str, Sequence[str]]) -> list[Term]:
    """The terms with their other cells. Rows that have one id are one request."""
    if not columns:
        return terms
    rows = defaultdict(list)
    for index, term in enumerate(terms):
        rows[term.id or index].append(index)
    for indexes in rows.values():
        request = {
            name: "|".join(dict.fromkeys(cells[i] for i in indexes if cells[i].strip()))
            for name, cells in columns.items()
        }
        parents = requested_parents(request.items())
        term = replace(terms[indexes[0]], parents=parents, request=tuple(request.items()))
        for index in indexes:
            terms[index] = term
    return terms


def _find_columns(table: Table, columns: Mapping[str, str]) -> dict[str, int | None]:
    if table.is_list and columns:
        raise InputError(table.source, f"no column {next(iter(columns.values()))!r}", "header")
    found: dict[str, int | None] = {role: table.require(name) for role, name in columns.items()}
    for role, names in NEW_TERM_COLUMNS.items():
        if role not in found:
            at = table.require(*names) if role == "label" else table.find(*names)
            found[role] = None if at in found.values() and role != "label" else at
    return found


def _further_synonyms(table: Table, found: Mapping[str, int | None]) -> list[int]:
    """The columns "Synonym 1", "Synonym 2" and so on."""
    keys = enumerate(map(column_key, table.columns))
    return [at for at, key in keys if _NUMBERED_SYNONYM.fullmatch(key) and at not in found.values()]
