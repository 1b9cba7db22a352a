"""Reading a table, whatever kind of file holds it."""

from collections.abc import Collection
from pathlib import Path

from ontograft.errors import InputError, OntograftError
from ontograft.files import FilePath, extension, read_bytes, source_name
from ontograft.tables.delimited import read_delimited
from ontograft.tables.header import arrange, filled
from ontograft.tables.records import is_json, read_records
from ontograft.tables.table import Table, column_key
from ontograft.tables.workbook import is_workbook, read_workbook


def read_table(
    path: FilePath,
    *,
    expected: Collection[str],
    encoding: str | None = None,
    keep_empty: bool = False,
) -> Table:
    """The table in a file, or on standard input for "-".

    `expected` are column names by which the header is recognised, below any title rows. One column
    with none of them is a plain list. Empty rows are skipped, unless `keep_empty` is set and they
    can be records with no text: in JSON, or in a table of one column.
    """
    data, source = read_bytes(path), source_name(path)
    keys = {column_key(name) for name in expected} - {""}
    if is_workbook(data):
        return arrange(read_workbook(data, source, keys), keys, keep_empty)
    text = decode(data, source, encoding)
    del data  # A large file is not held twice.
    if not is_json(text, extension(path)):
        return arrange(read_delimited(text, source, extension(path), keys), keys, keep_empty)
    table = read_records(text, source)
    kept = [index for index, row in enumerate(table.rows) if keep_empty or filled(row)]
    table.rows, table.lines = [table.rows[i] for i in kept], [table.lines[i] for i in kept]
    return table


def encoding_for(path: FilePath, encoding: str | None) -> str | None:
    """The encoding that the user named, unless this file is UTF-8: one option serves all inputs."""
    return None if encoding and Path(path).is_file() and _is_utf8(read_bytes(path)) else encoding


def _is_utf8(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def decode(data: bytes, source: str, encoding: str | None) -> str:
    """The text of a table or a document."""
    try:
        text = data.decode(encoding if encoding and not _is_utf8(data) else "utf-8")
    except LookupError as error:
        raise OntograftError(f"--encoding: {encoding!r} is not a known encoding") from error
    except UnicodeError as error:
        from charset_normalizer import from_bytes

        # Left to choose among all code pages, the library misreads short Windows sheets.
        match = None if encoding else from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best()
        if match is None:
            cause = f"not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text; see --encoding"
            raise InputError(source, cause) from error
        text = str(match)
    if "\0" in text:
        raise InputError(source, "a binary file and not a table, or text that needs --encoding")
    return text.removeprefix("\ufeff")
