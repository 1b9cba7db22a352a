"""Reading and writing Parquet files, and folders of them as Spark and Dask write them.

Both stream through pyarrow in batches. A column's type is known only at its end, so rows wait on
disk before they are written.
"""

import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import chain, compress, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast
from urllib.parse import unquote

from ontograft.errors import InputError, MissingExtraError, OntograftError, OutputError
from ontograft.runtime.files import (
    MAX_BYTES,
    PART_SUFFIX,
    FilePath,
    check_size,
    extension,
    is_folder,
)
from ontograft.tables.cells import cell_text
from ontograft.tables.table import Table, TableReadOptions, check_cells, spool

_MAGIC = b"PAR1"
GROUP_ROWS = 50_000
_GROUPS_IN_PART = 20
_READ_ROWS = 1024
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def need_pyarrow() -> None:
    """Refuse Parquet at once if its library is not installed."""
    if find_spec("pyarrow") is None:
        raise MissingExtraError("parquet", "Parquet")


def is_parquet(data: bytes) -> bool:
    # A list of genes may open with PAR1 too, but what follows in Parquet is no text.
    return data.startswith(_MAGIC) and data[4:5] in (b"\x15", b"\x19", b"\x26")


def parquet_files(path: FilePath) -> list[Path]:
    """The file, if it is Parquet, or a folder's Parquet files in the order of their numbers."""
    top = Path(path)
    if not top.is_dir():
        return [top] if _opens_as_parquet(top) else []
    found = (
        file
        for file in top.rglob("*")
        if not any(name[0] in "._" for name in file.relative_to(top).parts)
        and file.is_file()
        and (extension(file) in ("parquet", "parq") or _opens_as_parquet(file))
    )
    return sorted(found, key=_natural_order)


def _natural_order(path: Path) -> str:
    """A sort key by which part.9 comes before part.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


def _opens_as_parquet(path: Path) -> bool:
    try:
        if not path.is_file():  # A pipe gives its content only once.
            return False
        with path.open("rb") as stream:
            return is_parquet(stream.read(8))
    except OSError:
        return False


def read_parquet(content: bytes | Sequence[Path], options: TableReadOptions) -> Table:
    """One table from a file's bytes, or from files. Folders named `key=value` add a column."""
    need_pyarrow()
    parts: Sequence[Any] = [io.BytesIO(content)] if isinstance(content, bytes) else content
    columns, row_count = _scan_schemas(parts, options)
    table = Table(options.source, columns, options.new_list(), [], format="parquet")
    keep_empty, on_disk = options.keep_empty, options.on_disk
    if not on_disk:
        check_cells(row_count * len(columns), table.source, "the table")
    number = size = 0
    for part in parts:
        with _reporting_damage(part, table.source):
            for batch_size, rows in _read_batches(part, columns, _partitions(part, options.path)):
                size += batch_size
                if not on_disk:
                    check_size(size, table.source, MAX_BYTES)
                cells = [list(map(str, row) if on_disk else row) for row in rows]
                numbers = range(number + 1, number + 1 + len(cells))
                number += len(cells)
                if not keep_empty:
                    is_filled = [bool("".join(row).strip()) for row in cells]
                    cells = list(compress(cells, is_filled))
                    table.lines.extend(compress(numbers, is_filled))
                table.rows.extend(cells)
    if keep_empty:  # No row is skipped, and a range takes no memory.
        table.lines = cast(list[int], range(1, number + 1))
    return table


def _scan_schemas(parts: Sequence[Any], options: TableReadOptions) -> tuple[list[str], int]:
    """The columns of all the files, and their number of rows, from their metadata alone."""
    from pyarrow.parquet import ParquetFile

    columns: dict[str, None] = {}
    row_count = 0
    for part in parts:
        with _reporting_damage(part, options.source), ParquetFile(part) as file:
            names = [name for name in file.schema_arrow.names if not _PANDAS_INDEX.fullmatch(name)]
            row_count += file.metadata.num_rows
        if len(set(names)) < len(names):
            raise InputError(options.source, "two columns have the same name", "header")
        columns |= dict.fromkeys([*names, *_partitions(part, options.path)])
    return list(columns), row_count


@contextmanager
def _reporting_damage(part: object, source: str) -> Iterator[None]:
    """Turn pyarrow's errors into one line that names the file."""
    from pyarrow import ArrowException

    try:
        yield
    except OntograftError:
        raise
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        detail = " ".join(str(error).split())[:200]
        cause = f"not Parquet, or a file that is cut or damaged ({detail})"
        raise InputError(part if isinstance(part, Path) else source, cause) from error


def _partitions(part: object, top: FilePath) -> dict[str, str]:
    """The values that Hive's `key=value` folders give to every row of a file."""
    folders = part.relative_to(top).parent.parts if isinstance(part, Path) else ()
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(key): "" if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _read_batches(
    part: Any, columns: list[str], fixed: dict[str, str]
) -> Iterator[tuple[int, Iterable[Sequence[str]]]]:
    """A few rows at a time, with their size in memory."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(part) as file:
        own = set(file.schema_arrow.names)
        for batch in file.iter_batches(_READ_ROWS, use_threads=False):
            cells = [
                _column_texts(batch[name]) if name in own else [fixed.get(name, "")] * len(batch)
                for name in columns
            ]
            yield batch.nbytes, zip(*cells, strict=True)


def _column_texts(column: Any) -> list[str]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_float32(column.type):
        column = column.cast("string").cast("double")  # Or 0.1 would read 0.10000000149.
    elif pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast("string")
    return [value if type(value) is str else _value_text(value) for value in column.to_pylist()]


def _value_text(value: object) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()  # Hive and Impala store text so.
        except UnicodeDecodeError:
            return value.hex()
    return cell_text(value)


class ArrowRows(NamedTuple):
    """Rows to write: a schema, and tables of any size that have it. Those are read once."""

    schema: Any
    tables: Iterable[Any]


def encode_parquet(head: Table, rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """One Parquet file, piece by piece."""
    yield from encode_arrow(staged_rows(head.columns, rows))


def encode_arrow(rows: ArrowRows) -> Iterator[bytes]:
    """Likewise, for rows whose types are known."""
    with tempfile.TemporaryFile() as file:
        _write_groups(file, rows.schema, _row_groups(rows.tables))
        file.seek(0)
        yield from iter(partial(file.read, 1 << 20), b"")


def _row_groups(tables: Iterable[Any]) -> Iterator[Any]:
    """The same rows in groups of one size, so that the bytes do not depend on how they came."""
    import pyarrow as pa

    waiting = None
    for table in tables:
        waiting = pa.concat_tables([waiting, table]) if waiting else table
        while len(waiting) >= GROUP_ROWS:
            yield waiting[:GROUP_ROWS].combine_chunks()
            waiting = waiting[GROUP_ROWS:]
    if waiting:
        yield waiting.combine_chunks()


def _write_groups(file: IO[bytes], schema: Any, groups: Iterable[Any]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, schema) as writer:
        for group in groups:
            writer.write_table(group)


def is_folder_output(path: FilePath | None) -> bool:
    """Whether Parquet goes to `path` in parts: it is a folder, or is new and has no extension."""
    if path is None or str(path) == "-":
        return False
    return is_folder(path) or not (extension(path) or Path(path).exists())


def check_folder(path: FilePath) -> None:
    """Refuse a folder whose other Parquet files would be read as part of the output."""
    for file in parquet_files(path):
        if file.parent != Path(path) or not file.name.endswith(PART_SUFFIX):
            raise OutputError(
                f"cannot write to {path}: it holds {file.name}, which is no part of an earlier "
                "output; choose a new or empty folder"
            )


def write_folder(rows: ArrowRows, path: FilePath) -> None:
    """Parts of a million rows. They replace an earlier output's parts once all are written."""
    folder = Path(path)
    names: list[str] = []

    def write_parts(scratch: Path) -> None:
        groups = _row_groups(rows.tables)
        while (first := list(islice(groups, 1))) or not names:
            names.append(f"part-{len(names):05}{PART_SUFFIX}")
            with (scratch / names[-1]).open("wb") as file:
                _write_groups(file, rows.schema, chain(first, islice(groups, _GROUPS_IN_PART - 1)))

    def move_in(scratch: Path) -> None:
        for part in sorted(scratch.iterdir()):
            part.replace(folder / part.name)
        for old in folder.glob(f"part-*{PART_SUFFIX}"):
            if old.name not in names:
                old.unlink()

    try:
        exists = folder.is_dir()
        parent = folder if exists else folder.parent
        with tempfile.TemporaryDirectory(prefix=".", dir=parent) as hidden:
            scratch = Path(hidden, "parts")
            scratch.mkdir()
            write_parts(scratch)
            if not exists:
                scratch.rename(folder)
                return
            try:
                move_in(scratch)
            except KeyboardInterrupt:
                move_in(scratch)  # Finish, or new parts would lie beside old ones.
                raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def staged_rows(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> ArrowRows:
    """Rows with the schema that all their values fit. They wait on disk until that is known."""
    import pyarrow as pa

    groups = spool()
    types_seen: list[set[type]] = [set() for _ in columns]
    remaining = iter(rows)
    while group := list(islice(remaining, GROUP_ROWS)):
        values = [list(map(_plain_value, column)) for column in zip(*group, strict=True)]
        for seen, column in zip(types_seen, values, strict=True):
            seen.update(map(type, column))
        groups.append(values)
    schema = pa.schema(zip(columns, map(_arrow_type, types_seen), strict=True))
    arrays = (list(map(_arrow_array, values, schema.types)) for values in groups)
    return ArrowRows(schema, (pa.table(own, schema=schema) for own in arrays))


def arrow_schema(columns: Sequence[str], types: Iterable[type]) -> Any:
    """The schema of columns whose values have these built-in types."""
    import pyarrow as pa

    return pa.schema(zip(columns, (_arrow_type({kind}) for kind in types), strict=True))


def _arrow_type(types: set[type]) -> Any:
    """The type of a column whose values have these types. A mixture is text."""
    import pyarrow as pa

    arrow_types = {
        frozenset([bool]): pa.bool_(),
        frozenset([int]): pa.int64(),
        frozenset([float]): pa.float64(),
        frozenset([int, float]): pa.float64(),
        frozenset([list]): pa.list_(pa.string()),
    }
    return arrow_types.get(frozenset(types - {type(None)}), pa.string())


def _arrow_array(values: list[Any], arrow_type: Any) -> Any:
    import pyarrow as pa

    if arrow_type == pa.string():
        values = [v if v is None or type(v) is str else str(cell_text(v)) for v in values]
    return pa.array(values, arrow_type)


def _plain_value(cell: object) -> object:
    """A value of a built-in type that a column can hold. An empty cell is null."""
    if isinstance(cell, str):
        return str(cell) or None
    if cell is None or cell is ...:
        return None
    if isinstance(cell, float):
        return float(cell)
    if isinstance(cell, int) and abs(cell) < 1 << 53:  # A column of floats holds these too.
        return cell
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return list(map(str, cell))
    return str(cell_text(cell))
