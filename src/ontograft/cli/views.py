"""Readable views for a terminal."""

import sys
from collections.abc import Iterable, Sequence


def wants_view(output: str | None, format: str | None) -> bool:
    return output is None and format is None and sys.stdout.isatty()


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def show_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], only: Sequence[str] = ()
) -> None:
    """Print rows as a table; `only` picks some of the columns."""
    from rich.console import Console
    from rich.table import Column, Table

    shown = [columns.index(name) for name in only] or range(len(columns))
    table = Table(*(Column(columns[n].replace("_", " "), overflow="fold") for n in shown), box=None)
    for row in rows:
        table.add_row(*(printable(str(row[n])) for n in shown))
    Console(markup=False, emoji=False, highlight=False).print(table)
