"""The one reader and writer of tables: CSV, TSV, workbooks, JSON, Parquet and plain lists."""

from ontograft.tables.delimited import looks_like_formula
from ontograft.tables.output import write_output
from ontograft.tables.read import parse_table, read_table
from ontograft.tables.table import (
    BULK_COLUMN,
    TEXT_COLUMNS,
    Table,
    column_key,
    is_bulk,
    join_cell,
    read_mark,
    split_cell,
    split_typed,
)
from ontograft.tables.write import TABLE_FORMATS, Cell, save_table, table_format, write_table

__all__ = [
    "BULK_COLUMN",
    "TABLE_FORMATS",
    "TEXT_COLUMNS",
    "Cell",
    "Table",
    "column_key",
    "is_bulk",
    "join_cell",
    "looks_like_formula",
    "parse_table",
    "read_mark",
    "read_table",
    "save_table",
    "split_cell",
    "split_typed",
    "table_format",
    "write_output",
    "write_table",
]
