"""Reading and writing a table in any format, through a table of readers and one of writers.

A reader is chosen by the file's content, and a writer by its name. The same rows always give the
same bytes.
"""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from ontograft.errors import InputError, OptionError, OutputError
from ontograft.runtime.cache import note_output
from ontograft.runtime.files import (
    FilePath,
    decode,
    extension,
    is_folder,
    read_bytes,
    unwrapped,
    write_bytes,
)
from ontograft.tables import parquet
from ontograft.tables.cells import TypedCell, split_cell
from ontograft.tables.corpus import is_short_text_corpus, read_folder, read_short_texts
from ontograft.tables.delimited import encode_delimited, read_delimited
from ontograft.tables.json_records import encode_json, encode_json_lines, is_json, read_json
from ontograft.tables.parquet import is_parquet, parquet_files, read_parquet
from ontograft.tables.table import ChosenTable, Table, TableReadOptions, column_key, spool
from ontograft.tables.workbook import check_room, encode_xlsx, is_workbook, read_workbook

Cell = str | int | float
Rows = Iterable[Sequence[object]]

# Each of these would otherwise pass for a list, with an entry on every line.
_NO_TABLES = {
    "a web page or XML": r"(?i)<(?:!doctype|\?xml|html|table)[\s>]",
    "rich text": r"\{\\rtf",
    "a PDF": r"%PDF-",
    "an ontology": r"format-version:|\[Term\]\s|@(?:prefix|base)\s|(?:Prefix|Ontology)\(",
    "a pointer to a file in Git LFS": r"version https://git-lfs",
}
_BLOCK_BYTES = 1 << 22


# Reading

# Pairs of a test and a reader, tried in order. Text that passes no test is delimited text.
BINARY_READERS: list[tuple[Callable[[bytes], bool], Callable[[bytes, TableReadOptions], Table]]] = [
    (is_workbook, read_workbook),
    (is_parquet, read_parquet),
]
# A test takes the first block of text and the file's extension, and a reader takes all blocks.
TEXT_READERS: list[
    tuple[Callable[[str, str], bool], Callable[[Sequence[str], TableReadOptions], Table]]
] = [(is_short_text_corpus, read_short_texts), (is_json, read_json)]


def read_table(
    path: FilePath,
    *,
    expected: Collection[str],
    encoding: str | None = None,
    keep_empty: bool = False,
    on_disk: bool = False,
    by_content: bool = False,
) -> Table:
    """Read a table: CSV, TSV, a workbook, JSON, JSON Lines, Parquet or a plain list.

    Args:
        path: A file, which may be zipped; a folder of Parquet files or, where a `text` column
            is expected, of documents; or "-" for standard input.
        expected: Column names by which the header is recognised, below any title rows. One
            column with none of them is a plain list.
        encoding: The code page of text that is neither UTF-8 nor UTF-16.
        keep_empty: Keep empty rows where they can be records with no text: in JSON, Parquet or
            a table of one column.
        on_disk: Keep the rows of Parquet, or of a large text file, in a temporary file and not
            in memory. Their cells are then plain text.
        by_content: The caller tells columns by what they hold. So the header may be missing, and
            a cell keeps its indentation.

    Returns:
        The table, with every cell as text.

    Raises:
        InputError: If the file cannot be read, is no table, or is past a limit.
        MissingExtraError: For Parquet, if its extra is not installed.

    >>> from ontograft import example
    >>> table = read_table(example.NEW_TERMS, expected=["label"])
    >>> table.columns[table.require("Label")], table.place(0)
    ('label', 'line 2')
    """
    if files := parquet_files(path):
        return read_parquet(files, TableReadOptions(path, keep_empty=keep_empty, on_disk=on_disk))
    if Path(path).is_dir() and "text" in expected:
        return read_folder(TableReadOptions(path, on_disk=on_disk), encoding)
    if Path(path).is_dir():
        raise InputError(path, "a folder with no Parquet file; name a table, or a folder of those")
    return parse_table(
        read_bytes(path),
        path,
        expected=expected,
        encoding=encoding,
        keep_empty=keep_empty,
        on_disk=on_disk,
        by_content=by_content,
    )


def parse_table(
    data: bytes,
    path: FilePath,
    *,
    expected: Collection[str],
    encoding: str | None = None,
    keep_empty: bool = False,
    on_disk: bool = False,
    by_content: bool = False,
) -> Table:
    """Like `read_table`, for content that is already read: a pipe gives it only once."""
    if isinstance(path, ChosenTable) and (renamed := path.renamed):
        read = partial(parse_table, encoding=encoding, keep_empty=keep_empty, on_disk=on_disk)
        table = read(data, replace(path, renamed={}), expected=[*expected, *renamed])
        return replace(table, columns=[renamed.get(name, name) for name in table.columns])
    keys = {column_key(name) for name in expected} - {""}
    options = TableReadOptions(
        path, keys, keep_empty=keep_empty, on_disk=on_disk, by_content=by_content
    )
    for is_binary_format, read_binary in BINARY_READERS:
        if is_binary_format(data):
            return read_binary(data, options)

    data = unwrapped(data, options.source)
    options = replace(options, on_disk=on_disk and len(data) > _BLOCK_BYTES)
    bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    # In an encoding that has zeros, the byte of a line end may be half of another letter.
    if options.on_disk and b"\0" not in data:
        blocks = _decode_in_blocks(data, options.source, encoding)
    else:
        blocks = [decode(data, options.source, encoding)]
    del data  # A large file is not held twice.
    _refuse_other_kinds(blocks[0], options.source, extension(path))
    for is_text_format, read_text in TEXT_READERS:
        if is_text_format(blocks[0], extension(path)):
            return read_text(blocks, options)
    return replace(read_delimited(blocks, options), bom=bom)


def is_binary_table(data: bytes) -> bool:
    """Whether a file opens as a workbook, Parquet or another binary format does."""
    return any(is_format(data) for is_format, _ in BINARY_READERS)


def _refuse_other_kinds(text: str, source: str, ending: str) -> None:
    opening = text[:1000].lstrip()
    kinds = (kind for kind, pattern in _NO_TABLES.items() if re.match(pattern, opening))
    kind = "YAML" if ending in ("yaml", "yml") and not is_json(text, "") else next(kinds, "")
    if kind:
        raise InputError(source, f"{kind}, where a table or a plain list is needed")


def _decode_in_blocks(data: bytes, source: str, encoding: str | None) -> list[str]:
    """The text on disk, in pieces that end where lines do."""
    blocks = spool()
    start = 0
    while start < len(data):
        line_end = data.find(b"\n", start + _BLOCK_BYTES)
        end = len(data) if line_end < 0 else line_end + 1
        try:
            text = decode(data[start:end], source, encoding)
        except InputError:
            return [decode(data, source, encoding)]  # So that the message has the right line.
        blocks.append(text)
        is_code_page = len(text) == end - start and not text.isascii()
        if is_code_page and not encoding:
            encoding = "cp1252"  # What `decode` has assumed. Naming it keeps to one warning.
        start = end
    return blocks


# Writing


@dataclass(frozen=True)
class TableFormat:
    """A format in which tables are written.

    Attributes:
        encode: Gives the file's bytes, piece by piece. It takes a table with no rows, for the
            columns, titles and separator, and then the rows.
        aliases: Other names and extensions that choose the format.
        separator: What parts the cells, if it is delimited text.
        is_typed: Whether it holds numbers and lists as such, and not only text.
    """

    encode: Callable[[Table, Rows], Iterable[bytes]]
    aliases: tuple[str, ...] = ()
    separator: str = "\t"
    is_typed: bool = False


TABLE_FORMATS = {
    "tsv": TableFormat(encode_delimited, aliases=("", "txt", "tab")),
    "csv": TableFormat(encode_delimited, separator=","),
    "json": TableFormat(encode_json, is_typed=True),
    "jsonl": TableFormat(encode_json_lines, aliases=("ndjson",), is_typed=True),
    "xlsx": TableFormat(encode_xlsx),
    "parquet": TableFormat(parquet.encode_parquet, aliases=("parq",), is_typed=True),
}
_ALIASES = {alias: name for name, format in TABLE_FORMATS.items() for alias in format.aliases}


def table_format(path: FilePath | None, format: str | None = None) -> str:
    """The format that `format` names, or else the file's extension. A folder takes Parquet.

    Raises:
        OptionError: If there is no such format.
        OutputError: If `path` is a folder that cannot take the table.

    >>> table_format(None), table_format("places.CSV.gz"), table_format("places.txt", "json")
    ('tsv', 'csv', 'json')
    """
    folder = is_folder(path)
    implied = "parquet" if folder else extension(path or "")
    name = format.lower() if format else implied
    name = _ALIASES.get(name, name)
    if name not in TABLE_FORMATS:
        known = ", ".join(TABLE_FORMATS)
        raise OptionError(f"cannot write a table as {name!r}; the formats are {known}")
    if name == "parquet":
        parquet.need_pyarrow()
    if path and folder:
        if name != "parquet":
            raise OutputError(f"cannot write {name} to {path}, which is a folder")
        parquet.check_folder(path)
    return name


def check_table_fits(
    path: FilePath | None, format: str | None, rows: int, cells: Iterable[str] = ()
) -> None:
    """Refuse, before the work, a workbook with no room for `rows` or for one of the `cells`."""
    if (format or extension(path or "")).lower() == "xlsx":
        check_room(rows, cells)


def write_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    path: FilePath | None,
    format: str | None = None,
) -> None:
    """Write a table. No cell becomes a formula, and a file is replaced only once it is whole.

    Args:
        columns: The names of the columns.
        rows: The rows, which are read once and need not fit in memory, except for xlsx.
        path: A file, a folder for Parquet, or None for standard output.
        format: A name in `TABLE_FORMATS`. By default the file's extension decides.

    Raises:
        OptionError: If the format is unknown.
        OutputError: If the format cannot hold the rows, or a folder cannot take them.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_table(["label", "score"], [["tea", 0.5]], Path(folder, "terms.jsonl"))
    ...     print(Path(folder, "terms.jsonl").read_text(), end="")
    {"label": "tea", "score": 0.5}
    """
    name = table_format(path, format)
    head = Table("", list(columns), [], [], format=name, separator=TABLE_FORMATS[name].separator)
    _write(head, rows, path)


def write_arrow(rows: parquet.ArrowRows, path: FilePath | None) -> None:
    """Like `write_table` in Parquet, for rows that are in Arrow's form already."""
    if path and parquet.is_folder_output(path):
        parquet.write_folder(rows, path)
    else:
        write_output(path, parquet.encode_arrow(rows))


def save_table(table: Table, path: FilePath) -> None:
    """Write a table that was read, with its own titles, separator, line ends and types of value."""
    name = table_format(path)
    if table.is_list and extension(path) == "txt":
        lines = ("".join(row) + table.newline for row in table.preamble + table.rows)
        write_output(path, chain([table.bom], map(str.encode, lines)))
        return
    keeps_separator = name == table.format or extension(path) not in TABLE_FORMATS
    separator = table.separator if keeps_separator else TABLE_FORMATS[name].separator
    rows: Rows = table.rows
    # A table that goes back to its own format keeps the types that it was read with.
    if TABLE_FORMATS[name].is_typed or name == table.format == "xlsx":
        columns = [typed_values(column) for column in zip(*table.rows, strict=True)]
        rows = zip(*columns, strict=True)
    _write(replace(table, format=name, separator=separator), rows, path)


def write_output(path: FilePath | None, data: bytes | Iterable[bytes]) -> None:
    """Write to a file atomically, or to standard output if `path` is None or "-"."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines([data] if isinstance(data, bytes) else data)
        sys.stdout.buffer.flush()
    else:
        write_bytes(path, data)
        note_output(path)


def typed_values(column: Sequence[str]) -> list[object]:
    """The values that a column was read from; edited cells follow a column of lists or integers."""
    typed = [cell for cell in column if isinstance(cell, TypedCell)]
    has_lists = any(isinstance(cell.value, list) for cell in typed)
    has_integers = any(cell.isdecimal() for cell in typed)

    def value(cell: str) -> object:
        if isinstance(cell, TypedCell):
            return cell.value
        if has_lists:
            return split_cell(cell)
        return int(cell) if has_integers and re.fullmatch("[1-9][0-9]{0,17}", cell) else cell

    return [value(cell) for cell in column]


def _write(head: Table, rows: Rows, path: FilePath | None) -> None:
    if head.format == "parquet" and path and parquet.is_folder_output(path):
        parquet.write_folder(parquet.staged_rows(head.columns, rows), path)
    else:
        write_output(path, TABLE_FORMATS[head.format].encode(head, rows))
