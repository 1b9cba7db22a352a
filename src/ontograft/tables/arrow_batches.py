"""A job's results as Arrow tables, whose cells are made where each batch is worked on.

To decode and format every result would keep the process that writes Parquet too busy to feed more
than a few workers. Here a worker sends its rows as finished columns. The writer only picks rows
from those, since a repeated text is done once, and puts the input's own cells before them.
"""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from ontograft.tables.batches import (
    FailedRows,
    RowJob,
    RowResults,
    TextRows,
    batch_results,
    failure_cause,
)
from ontograft.tables.parquet import GROUP_ROWS, ArrowRows, arrow_schema

ResultRows = Callable[[Any], Sequence[Sequence[object]]]


def tabulate(
    results: Sequence[Any],
    header: Sequence[str],
    input_cells: Iterable[Sequence[str]],
    result_rows: ResultRows,
    types: Sequence[type],
) -> ArrowRows | None:
    """Each result's rows, after the number and the cells of its input. Empty cells are null.

    Args:
        result_rows: Gives a result's rows. Workers are sent it.
        types: Those of the cells in such a row.

    Returns:
        None unless the results have yet to be computed, in batches of consecutive rows.
    """
    if not isinstance(results, RowResults) or not results.pending or results.pending.docs:
        return None
    schema = arrow_schema(header, [int, *[str] * (len(header) - 1 - len(types)), *types])
    # A fingerprint may hold what cannot be sent to a worker.
    pack = partial(_packed_block, replace(results.job, fingerprint=list), result_rows, types)
    return ArrowRows(schema, _tables(results.job, results.pending, pack, iter(input_cells), schema))


def _packed_block(
    job: RowJob[Any],
    result_rows: ResultRows,
    types: Sequence[type],
    rows: Sequence[Any],
    values: Sequence[Any],
) -> dict[str, Any]:
    """A batch's results as JSON, in which their cells are one compressed Arrow stream."""
    import pyarrow as pa

    by_row = [result_rows(job.result(row[0], v)) for row, v in zip(rows, values, strict=True)]
    schema = arrow_schema(list(map(str, range(len(types)))), types)
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, schema, options=options) as stream:
        stream.write_table(_table(list(chain.from_iterable(by_row)), schema))
    causes = enumerate(map(failure_cause, values))
    return {
        "cells": b64encode(sink.getvalue()).decode(),
        "counts": list(map(len, by_row)),
        "failures": [(at, cause) for at, cause in causes if cause is not None],
    }


def _table(rows: Sequence[Sequence[object]], schema: Any) -> Any:
    import pyarrow as pa

    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    cells = [[None if cell == "" else cell for cell in column] for column in columns]
    return pa.table(cells, schema=schema)


class _Blocks:
    """The rows of the results that a later batch may repeat, numbered as `RowBatch.answers` are."""

    def __init__(self) -> None:
        self.counts = np.zeros(0, np.int64)
        self.failures: dict[int, str] = {}
        self._tables: list[Any] = []

    def add(self, packed: dict[str, Any]) -> None:
        import pyarrow as pa

        self.failures |= {len(self.counts) + at: cause for at, cause in packed["failures"]}
        if packed["counts"]:
            self.counts = np.concatenate([self.counts, packed["counts"]])
            self._tables.append(pa.ipc.open_stream(b64decode(packed["cells"])).read_all())

    def take(self, results: np.ndarray) -> Any:
        """The rows of these results. Arrow's own `take` would first copy all the tables."""
        import pyarrow as pa

        counts = self.counts[results]
        ends = np.cumsum(self.counts)[results]
        rows = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
        starts = np.cumsum([0, *map(len, self._tables)])
        table_of = np.searchsorted(starts, rows, "right") - 1
        parts = [
            self._tables[at].take(rows[table_of == at] - starts[at]) for at in np.unique(table_of)
        ]
        if len(parts) == 1:
            return parts[0]
        return pa.concat_tables(parts).take(np.argsort(np.argsort(table_of, kind="stable")))


def _tables(
    job: RowJob[Any],
    source: TextRows,
    pack: Callable[[Sequence[Any], Sequence[Any]], Any],
    input_cells: Iterator[Sequence[str]],
    schema: Any,
) -> Iterator[Any]:
    import pyarrow as pa

    count, blocks, failed, done = len(source.texts), _Blocks(), FailedRows(), 0
    packing = replace(job, fingerprint=lambda: ["Arrow", *job.fingerprint()])
    for batch, packed in batch_results(packing, source.batches(job), count, source.cluster, pack):
        blocks = _Blocks() if batch.restarts else blocks
        blocks.add(packed)
        for row, at in batch.answers.items() if blocks.failures else ():
            if at in blocks.failures:
                failed.add(row, blocks.failures[at])
        answers = np.fromiter(batch.answers.values(), np.int64)
        pieces = min(math.ceil(blocks.counts[answers].sum() / GROUP_ROWS), len(answers))
        for some in np.array_split(answers, pieces):
            own = blocks.take(some)
            inputs = np.repeat(np.arange(len(some)), blocks.counts[some])
            given = pa.schema(list(schema)[1 : -own.num_columns])
            before = _table(list(islice(input_cells, len(some))), given).take(inputs)
            yield pa.table([done + inputs + 1, *before.columns, *own.columns], schema=schema)
            done += len(some)
    failed.refuse_if_all(count)
