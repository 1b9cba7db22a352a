"""What `harmonize` gives back: the table with its answers, a sheet to review, and a summary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ontograft.core.inputs import Inputs
from ontograft.errors import MissingExtraError
from ontograft.export import check_outputs
from ontograft.link import Link, LinkSheet
from ontograft.runtime.files import FilePath
from ontograft.tables import (
    Cell,
    Table,
    TypedCell,
    join_cell,
    save_edited,
    save_table,
    write_table,
)
from ontograft.tables.columns import table_column, values_by_position

if TYPE_CHECKING:
    import pandas

ANSWER_FIELDS = ("id", "label", "status", "confidence")
_LEFT_OVER_SHOWN = 5


@dataclass(frozen=True)
class HarmonizedValue:
    """One distinct value of a column, and its answer.

    Attributes:
        rows: How many rows have it.
        context: The other cells that most of those rows have.
        link: Its verdict and candidates, with any decisions applied.
        is_decided: Whether a reviewer has settled it.
        ids: The terms that are asserted; several if the cell holds several values.
        labels: Their labels.
    """

    text: str
    rows: int
    context: str
    link: Link
    is_decided: bool = False

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(self._terms)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._terms.values())

    @property
    def _terms(self) -> dict[str, str]:
        values = self.link.values if self.link.linked_id else ()
        return {value.linked_id: value.candidates[0].term_label for value in values}

    def answer(self) -> tuple[str, str, str, float | None]:
        """Its cells under `ANSWER_FIELDS`. An empty cell has no confidence."""
        confidence = None if self.link.status == "empty" else self.link.confidence
        return join_cell(self.ids), join_cell(self.labels), self.link.status, confidence


@dataclass(frozen=True)
class Coverage:
    """How much of a column has an id. Empty cells are not counted.

    Attributes:
        rows: The rows with a value.
        matched: Those whose term is the same thing.
        broader: Those that are a kind or an instance of their term.
        values: The distinct values.
        decided: Those that a reviewer has settled.
        left_over: The undecided values with no id, the commonest first, each with its rows.
    """

    column: str
    rows: int
    matched: int
    broader: int
    values: int
    decided: int
    left_over: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        linked = self.matched + self.broader
        share = linked / max(self.rows, 1)
        text = (
            f"{self.column}: {linked:,} of {self.rows:,} rows have an id ({share:.0%}: "
            f"{self.matched:,} match, {self.broader:,} broader); "
            f"{self.decided:,} of {self.values:,} values are reviewed"
        )
        shown = [f"{value[:60]!r} ({rows:,})" for value, rows in self.left_over[:_LEFT_OVER_SHOWN]]
        return f"{text}\n  commonest left over: {', '.join(shown)}" if shown else text


@dataclass(frozen=True)
class TableSource:
    """What was harmonised.

    Attributes:
        files: The files that were read, which no output may replace.
        data: The content of the table's file, if it has one.
        frame: The caller's data frame, if that was given.
    """

    table: Table
    files: Sequence[FilePath] = ()
    data: bytes | None = None
    encoding: str | None = None
    frame: Any = None


class HarmonizedTable:
    """A table with the id, label, status and confidence of each value in some of its columns.

    Attributes:
        values: By column, its distinct values in sorted order.
    """

    def __init__(
        self,
        source: TableSource,
        values: Mapping[str, Sequence[HarmonizedValue]],
        codes: Mapping[str, np.ndarray],
    ) -> None:
        self.values, self._source, self._codes = values, source, codes

    def __len__(self) -> int:
        return len(self._source.table.rows)

    def __repr__(self) -> str:
        return f"<HarmonizedTable of {len(self):,} rows: {', '.join(self.values)}>"

    @property
    def coverage(self) -> list[Coverage]:
        """For each column, how many rows have an id, and which values are left over."""
        found = []
        for column, values in self.values.items():
            filled = [value for value in _commonest_first(values) if value.link.status != "empty"]
            found.append(
                Coverage(
                    column,
                    rows=sum(value.rows for value in filled),
                    matched=sum(v.rows for v in filled if v.link.status == "match"),
                    broader=sum(v.rows for v in filled if v.link.status == "broader"),
                    values=len(filled),
                    decided=sum(value.is_decided for value in filled),
                    left_over=tuple(
                        (v.text, v.rows) for v in filled if not (v.ids or v.is_decided)
                    ),
                )
            )
        return found

    def to_dict(self) -> dict[str, list[Any]]:
        """The table and its answers as lists by column. Empty answers are None."""
        table, frame = self._source.table, self._source.frame
        if frame is not None:
            names = frame.column_names if hasattr(frame, "column_names") else None
            own = {name: values_by_position(frame[name]) for name in names or _names(frame)}
        else:
            own = {name: list(table_column(table, at)) for at, name in enumerate(table.columns)}
        return own | self._answer_columns()

    def to_frame(self) -> "pandas.DataFrame":
        """The table and its answers as a pandas frame. A pandas input keeps its index and types.

        Raises:
            MissingExtraError: pandas is not installed.
        """
        try:
            import pandas
        except ImportError as error:
            raise MissingExtraError("pandas", "to_frame, unlike to_dict,") from error

        if isinstance(frame := self._source.frame, pandas.DataFrame):
            return frame.assign(**self._answer_columns())
        return pandas.DataFrame(self.to_dict())

    def write(
        self, path: FilePath | None, format: str | None = None, *, force: bool = False
    ) -> None:
        """Write the table with its answers. In its own format, all else in its file is kept.

        Args:
            path: Its name picks the format. With None, it is standard output.
            format: A table format by name, such as "csv".
            force: Replace an output that holds marks, decisions or an ontology.

        Raises:
            OutputError: The format is unknown, or the output would replace an input or work.
        """
        source = self._source
        check_outputs([path], source.files, force=force)
        old = source.table
        columns = list(self.values) if old.is_list else old.columns
        new = replace(
            old,
            columns=[*columns[: len(old.columns)], *answer_columns(self.values)],
            rows=cast(list[list[str]], _AnsweredRows(old.rows, self.values, self._codes)),
        )
        if path is None or format is not None:
            write_table(new.columns, new.rows, path, format)
        elif source.data is None:
            save_table(new, path)
        else:
            save_edited(source.data, old, new, path, encoding=source.encoding)

    def write_review(self, path: FilePath, *, force: bool = False) -> None:
        """Write a sheet of the values that nobody has decided, each once, the commonest first.

        It is a sheet of links whose `doc` is the column's name. Mark it, or upload it to the review
        page, and give it or the page's decisions to `harmonize`.

        Args:
            path: Its name picks the format.
            force: Replace an output that holds marks, decisions or an ontology.

        Raises:
            OutputError: The format is unknown, or the output would replace an input or work.
        """
        check_outputs([path], self._source.files, force=force)
        undecided = [
            (column, value)
            for column, values in self.values.items()
            for value in _commonest_first(values)
            if value.link.status != "empty" and not value.is_decided
        ]
        rows: list[list[Cell]] = [[column, v.text, v.rows, v.context] for column, v in undecided]
        table = Table("", ["doc", "text", "count", "context"], cast(Any, rows), [])
        inputs, sheet = Inputs([value.text for _, value in undecided], table), LinkSheet()
        links = (value.link for _, value in undecided)
        write_table(sheet.header(inputs), sheet.rows(links, cast(Any, None), inputs), path)

    def _answer_columns(self) -> dict[str, list[Any]]:
        columns = []
        for column, values in self.values.items():
            answers = [[cell if cell != "" else None for cell in v.answer()] for v in values]
            by_value = np.array(answers, object).reshape(-1, len(ANSWER_FIELDS))
            columns += by_value[self._codes[column]].T.tolist()
        return dict(zip(answer_columns(self.values), columns, strict=True))


def answer_columns(columns: Mapping[str, object]) -> list[str]:
    """The names of the columns that harmonising these adds."""
    return [f"{column}_{field}" for column in columns for field in ANSWER_FIELDS]


def _names(frame: Any) -> list[Any]:
    return list(frame if isinstance(frame, Mapping) else frame.columns)


def _commonest_first(values: Sequence[HarmonizedValue]) -> list[HarmonizedValue]:
    return sorted(values, key=lambda value: -value.rows)


class _AnsweredRows(Sequence[list[str]]):
    """A table's rows with their answers, which are added as each is read."""

    def __init__(
        self,
        rows: Sequence[Sequence[str]],
        values: Mapping[str, Sequence[HarmonizedValue]],
        codes: Mapping[str, np.ndarray],
    ) -> None:
        self._rows = rows
        self._answers = [
            ([self._cells(value) for value in own], codes[column]) for column, own in values.items()
        ]

    @staticmethod
    def _cells(value: HarmonizedValue) -> list[str]:
        *texts, confidence = value.answer()
        number = "" if confidence is None else TypedCell.of(str(confidence), confidence)
        return [*map(str, texts), number]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = list(self._rows[index])
        for cells, codes in self._answers:
            row += cells[codes[index]]
        return row

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.__getitem__, range(len(self)))
