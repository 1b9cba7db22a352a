"""Reading a table, whatever kind of file holds it."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import replace

from ontograft.files import FilePath, decode, extension, read_bytes, source_name
from ontograft.tables.delimited import read_delimited
from ontograft.tables.header import arrange, filled
from ontograft.tables.records import is_json, read_records
from ontograft.tables.table import Table, column_key
from ontograft.tables.workbook import is_workbook, read_workbook

# Around a table that was pasted from a chat or a Markdown page. Line numbers stay as they are.
_FENCED = re.compile(r"(\s*)```+[\w-]*[ \t]*([\r\n].*[\r\n])```+\s*", re.DOTALL)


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
    return parse_table(
        read_bytes(path), path, expected=expected, encoding=encoding, keep_empty=keep_empty
    )


def parse_table(
    data: bytes,
    path: FilePath,
    *,
    expected: Collection[str],
    encoding: str | None = None,
    keep_empty: bool = False,
) -> Table:
    """Like `read_table`, for content that is already read: a pipe gives it only once."""
    source = source_name(path)
    keys = {column_key(name) for name in expected} - {""}
    if is_workbook(data):
        return arrange(read_workbook(data, source, keys), keys, keep_empty)
    text, bom = decode(data, source, encoding), BOM_UTF8 * data.startswith(BOM_UTF8)
    del data  # A large file is not held twice.
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    if not is_json(text, extension(path)):
        grid = read_delimited(text, source, extension(path), keys)
        return arrange(replace(grid, bom=bom), keys, keep_empty)
    table = read_records(text, source)
    kept = [index for index, row in enumerate(table.rows) if keep_empty or filled(row)]
    table.rows, table.lines = [table.rows[i] for i in kept], [table.lines[i] for i in kept]
    return table
