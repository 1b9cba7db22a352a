"""`ontograft inspect`: what an ontology holds, and what was left out."""

import json
import logging
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from ontograft.cli.command import printable
from ontograft.cli.groups import OutputOptions, ReadOptions
from ontograft.cli.options import OntologyFile

_MOST_COUNTS_SHOWN = 8


def inspect(
    ontology_file: OntologyFile,
    *,
    output: OutputOptions,
    as_json: Annotated[bool, Option("--json", help="Write one JSON object.")] = False,
    reading: ReadOptions,
) -> None:
    """Count what an ontology holds, and show what was left out."""
    from ontograft.ontology import summarise
    from ontograft.tables import table_format, write_output, write_table

    format = table_format(output.path, "json" if as_json else output.format)
    output.check([ontology_file, *(reading.more or ())])
    # Notes and warnings are part of the result here, so they are not logged as well.
    loading = logging.getLogger("ontograft.ontology.ontology")
    loading.disabled = True
    try:
        ontology = reading.load(ontology_file)
    finally:
        loading.disabled = False
    output.check(ontology.sources)
    summary = summarise(ontology)
    if format == "json":
        write_output(output.path, (json.dumps(summary, indent=2) + "\n").encode())
    elif output.wants_view:
        _show(summary)
    else:
        write_table(("item", "name", "value"), _rows(summary), output.path, format)


def _rows(summary: dict[str, Any]) -> Iterator[tuple[str, str, str | int]]:
    for item, value in summary.items():
        if isinstance(value, dict):
            yield from ((item, name, count) for name, count in value.items())
        else:
            yield from ((item, "", one) for one in (value if isinstance(value, list) else [value]))


def _show(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for item, value in summary.items():
        if isinstance(value, dict):
            counts = [f"{name} {count:,}" for name, count in value.items()]
            if item != "left_out" and len(counts) > _MOST_COUNTS_SHOWN:
                counts[_MOST_COUNTS_SHOWN:] = [f"and {len(counts) - _MOST_COUNTS_SHOWN} more"]
            lines = [", ".join(counts)]
        elif isinstance(value, list):
            lines = value
        else:
            lines = [f"{value:,}" if isinstance(value, int) else value]
        if text := "\n".join(map(printable, lines)):
            grid.add_row(
                item.replace("_", " "), text, style="yellow" if item == "warnings" else None
            )
    Console(markup=False, emoji=False, highlight=False).print(grid)
