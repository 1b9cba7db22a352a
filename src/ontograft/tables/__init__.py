"""The one reader and writer of tables: CSV, TSV, workbooks, JSON, Parquet and plain lists."""

from ontograft.tables.cells import (
    TypedCell,
    blank_missing,
    is_code,
    is_missing,
    is_yes,
    join_cell,
    read_fraction,
    read_mark,
    split_cell,
    split_free_text,
)
from ontograft.tables.delimited import looks_like_formula
from ontograft.tables.editing import save_edited
from ontograft.tables.formats import (
    TABLE_FORMATS,
    Cell,
    check_table_fits,
    is_binary_table,
    parse_table,
    read_table,
    save_table,
    table_format,
    write_output,
    write_table,
)
from ontograft.tables.table import BULK_COLUMN, NEW_ROW, TEXT_COLUMNS, Table, column_key

__all__ = [
    "BULK_COLUMN",
    "NEW_ROW",
    "TABLE_FORMATS",
    "TEXT_COLUMNS",
    "Cell",
    "Table",
    "TypedCell",
    "blank_missing",
    "check_table_fits",
    "column_key",
    "is_binary_table",
    "is_code",
    "is_missing",
    "is_yes",
    "join_cell",
    "looks_like_formula",
    "parse_table",
    "read_fraction",
    "read_mark",
    "read_table",
    "save_edited",
    "save_table",
    "split_cell",
    "split_free_text",
    "table_format",
    "write_output",
    "write_table",
]
