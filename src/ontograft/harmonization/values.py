"""The distinct values of a table's columns, each with what its rows have in common.

Columns are dictionary-encoded in one pass, so that a million rows cost a few bytes each.
"""

from array import array
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ontograft.core.sheets import one_line
from ontograft.tables import Table

# A column with more distinct cells than this holds ids or measurements, and is no context.
_MOST_CONTEXT_CELLS = 100_000
_LONGEST_CONTEXT_CELL = 500


@dataclass(frozen=True)
class EncodedColumn:
    """A column's distinct values in sorted order, and which of them each row has."""

    values: list[str]
    codes: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """How many rows have each value."""
        return np.bincount(self.codes, minlength=len(self.values))


def encode_columns(table: Table, needed: Collection[int]) -> dict[int, EncodedColumn]:
    """The `needed` columns, and the others that could serve as context, by position."""
    encoders = {at: ({}, array("i")) for at in range(len(table.columns))}  # type: ignore[var-annotated]
    for index, row in enumerate(table.rows, 1):
        for at, (codes_by_cell, codes) in encoders.items():
            codes.append(codes_by_cell.setdefault(row[at], len(codes_by_cell)))
        if index % _MOST_CONTEXT_CELLS == 0 or index == len(table.rows):
            encoders = {
                at: encoder
                for at, encoder in encoders.items()
                if at in needed or len(encoder[0]) <= _MOST_CONTEXT_CELLS
            }
    columns = {}
    for at, (codes_by_cell, codes) in encoders.items():
        texts = [one_line(cell) for cell in codes_by_cell]
        ranks = {text: rank for rank, text in enumerate(sorted(set(texts)))}
        recoded = np.array([ranks[text] for text in texts], np.int32)
        columns[at] = EncodedColumn(list(ranks), recoded[np.frombuffer(codes, np.int32)])
    return columns


def contexts(at: int, columns: Mapping[int, EncodedColumn]) -> list[str]:
    """For each value of a column, the words in other cells that most of its rows have."""
    own = columns[at]
    counts = own.counts
    shared: list[dict[str, None]] = [{} for _ in own.values]
    for other in (column for position, column in columns.items() if position != at):
        pairs = own.codes.astype(np.int64) * len(other.values) + other.codes
        pairs, together = np.unique(pairs, return_counts=True)
        values, cells = np.divmod(pairs, len(other.values))
        is_usual = 2 * together > counts[values]
        for value, cell in zip(values[is_usual].tolist(), cells[is_usual].tolist(), strict=True):
            text = other.values[cell]
            if text != own.values[value] and _holds_words(text):
                shared[value][text] = None
    return ["; ".join(texts) for texts in shared]


def _holds_words(cell: str) -> bool:
    """Whether a cell is language, and not a number, an accession or a list of ids.

    >>> [_holds_words(cell) for cell in ("Day 3", "AML", "SRS7799", "CL:1|CL:2", "12.5", "")]
    [True, True, False, False, False, False]
    """
    words = cell.replace("_", " ").split()
    is_word = (word.strip(",;.()").replace("-", "").isalpha() for word in words)
    return len(cell) <= _LONGEST_CONTEXT_CELL and any(is_word)
