"""Readable views for a terminal."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def wants_view(output: Path | None, format: str | None) -> bool:
    return output is None and format is None and sys.stdout.isatty()


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print the first cells of each row, as many as there are columns."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*(name.replace("_", " ") for name in columns), box=None)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row[: len(columns)]))
    Console(markup=False, emoji=False, highlight=False).print(table)
