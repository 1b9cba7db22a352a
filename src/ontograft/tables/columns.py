"""A caller's columns and data frames, read by position whatever their index says.

pandas, Polars and Arrow are optional, so none is imported: each is known by its attributes.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from operator import itemgetter
from typing import Any, cast

import numpy as np

from ontograft.errors import InputError, OptionError
from ontograft.tables.cells import cell_text
from ontograft.tables.table import Table

FRAME_SOURCE = "the data frame"
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")


class ColumnView(Sequence[str]):
    """One column of a table's rows, which stay on disk if they are there."""

    def __init__(self, rows: Sequence[Sequence[str]], column: int) -> None:
        self._rows, self._column = rows, column

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [row[self._column] for row in self._rows[index]]
        return self._rows[index][self._column]

    def __iter__(self) -> Iterator[str]:
        return map(itemgetter(self._column), self._rows)


class _FrameRows(Sequence[list[str]]):
    """A frame's rows as cells. A job reads few columns, so the rest wait until a row is read."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns

    @cached_property
    def _values(self) -> list[list[Any]]:
        return list(map(values_by_position, self.columns))

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return [_as_cell(values[index]) for values in self._values]


def is_frame(values: object) -> bool:
    """Whether a value has named columns: a frame of pandas, Polars or Arrow, or a dictionary."""
    return isinstance(values, Mapping) or any(
        hasattr(type(values), name) for name in ("columns", "column_names")
    )


def frame_table(frame: Any) -> Table:
    """A frame as a table, whose cells are those that it would give as a Parquet file.

    >>> table = frame_table({"label": ["tea", None], "synonyms": [["cha", "chai"], []]})
    >>> table.columns, list(table.rows)
    (['label', 'synonyms'], [['tea', 'cha|chai'], ['', '']])
    """
    if hasattr(type(frame), "collect"):
        raise TypeError("expected a data frame, not a lazy one; call its collect() first")
    if hasattr(frame, "items"):  # Only this gives each of two columns that share a name.
        named = list(frame.items())
    else:
        names = frame.column_names if hasattr(frame, "column_names") else frame.columns
        named = [(name, frame[name]) for name in names]
    columns = [column for _, column in named]
    if any(isinstance(column, str) or not hasattr(column, "__len__") for column in columns):
        raise TypeError("expected a list of values under each name, not a single value")
    if len(set(map(len, columns))) != 1:
        raise InputError(FRAME_SOURCE, "it needs one or more columns, all of one length")
    rows = _FrameRows(columns)
    return Table(
        FRAME_SOURCE,
        [str(name) for name, _ in named],
        cast(list[list[str]], rows),
        cast(list[int], range(1, len(rows) + 1)),
        format="parquet",
    )


def table_column(table: Table, column: int) -> Sequence[str]:
    """One column of a table's cells."""
    if isinstance(table.rows, _FrameRows):
        return [str(_as_cell(value)) for value in values_by_position(table.rows.columns[column])]
    return ColumnView(table.rows, column)


def table_texts(table: Table, column: int) -> Sequence[str]:
    """One column of a table, which must hold texts and no nested records."""
    if isinstance(table.rows, _FrameRows):
        return text_column(table.rows.columns[column])
    table.require_text(column)
    return ColumnView(table.rows, column)


def find_text_column(table: Table, usual_names: Sequence[str], name: str | None = None) -> int:
    """The column with that `name`; or else the only one, or the first with a usual name."""
    if name:
        return table.require(name)
    return 0 if len(table.columns) == 1 else table.require(*usual_names)


def as_texts(values: Any, usual_names: Sequence[str], name: str | None = None) -> Sequence[str]:
    """The texts of a string, a sequence, a column or a frame; see `find_text_column`.

    >>> as_texts("tea", ["text"]), as_texts({"id": [1], "Text": ["tea"]}, ["text"])
    (['tea'], ['tea'])
    """
    if is_frame(values):
        table = frame_table(values)
        return table_texts(table, find_text_column(table, usual_names, name))
    return text_column([values] if isinstance(values, str) else values)


def pandas_index(values: object) -> Any:
    """The index of a pandas column or frame, or None for anything else."""
    return cast(Any, values).index if hasattr(values, "iloc") else None


def values_by_position(values: Iterable[Any]) -> list[Any]:
    """The values of a list, an array, a generator, or a column of pandas, Polars or Arrow."""
    if isinstance(values, str | bytes):
        raise TypeError("expected a list of texts, not a single string")
    if is_frame(values):  # Iterating over one gives its columns, or their names.
        raise TypeError("expected one column of texts, not a whole data frame")
    for convert in ("to_pylist", "to_list"):
        if hasattr(values, convert):
            return getattr(values, convert)()
    return list(values)


def text_of(value: object) -> str:
    """A value as text. A missing one is empty.

    >>> [text_of(value) for value in ("tea", None, math.nan, 12.0)]
    ['tea', '', '', '12']
    """
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Iterable):
        raise TypeError(f"expected a text, not {type(value).__name__}")
    return str(_as_cell(value))


def text_column(values: Iterable[Any]) -> Sequence[str]:
    """Any column as texts, by position. A missing value keeps its row, as an empty text."""
    if isinstance(values, ColumnView):
        return values
    return [text_of(value) for value in values_by_position(values)]


def column_beside(texts: Sequence[str], values: Iterable[Any] | None) -> Sequence[str] | None:
    """An optional column, such as of contexts or documents, with an entry for each text."""
    if values is None:
        return None
    column = text_column([values] if isinstance(values, str) and len(texts) == 1 else values)
    if len(column) != len(texts):
        raise OptionError("contexts and docs need one entry for each text")
    return column


def _as_cell(value: object) -> str:
    if type(value).__name__ in _MISSING_TYPES or (isinstance(value, Real) and math.isnan(value)):
        return cell_text(None)
    if isinstance(value, tuple):
        return cell_text(list(value))
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return cell_text(value.tolist())
    return cell_text(value)
