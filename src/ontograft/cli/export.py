"""`ontograft export`: the accepted rows of a sheet, as a change file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument

from ontograft.cli.options import (
    Encoding,
    Format,
    Language,
    Merged,
    MinConfidence,
    NewIds,
    OntologyFile,
    Output,
    Prefix,
    Relation,
    With,
)


def export(
    ontology_file: OntologyFile,
    sheet: Annotated[Path, Argument(metavar="SHEET", help="The output of place or check.")],
    output: Output = None,
    format: Format = None,
    merged: Merged = None,
    new_ids: NewIds = None,
    min_confidence: MinConfidence = 0.8,
    prefixes: Prefix = None,
    relation: Relation = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
) -> None:
    """Write the rows that are marked in a sheet's accept column as changes to the ontology.

    The formats are kgcl, kgcl-python, robot (.robot.tsv), obo and ttl, or a table of the changes.
    """
    from ontograft.export import change_format, write_changes
    from ontograft.export.listing import CHANGE_COLUMNS, change_rows
    from ontograft.files import check_outputs
    from ontograft.ontology import Ontology
    from ontograft.place.accept import export_sheet
    from ontograft.tables import encoding_for

    paths = [ontology_file, *(more or ())]
    change_format(output, format)
    check_outputs([output, merged], [sheet, *paths])
    ontology = Ontology.load(*paths, language=language, encoding=encoding_for(paths[0], encoding))
    if relation:
        ontology = ontology.following(relation)
    changes = export_sheet(
        ontology,
        sheet,
        output,
        format=format,
        merged=merged,
        min_confidence=min_confidence,
        new_ids=new_ids,
        prefixes=prefixes or (),
        encoding=encoding,
    )
    if output is None and format is None:
        if sys.stdout.isatty():
            _show(CHANGE_COLUMNS[:5], change_rows(changes, ontology))
        else:
            write_changes(changes, ontology, None)


def _show(columns: Sequence[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*(name.replace("_", " ") for name in columns), box=None)
    for row in rows:
        table.add_row(*("".join(filter(str.isprintable, cell)) for cell in row[: len(columns)]))
    Console(markup=False, emoji=False, highlight=False).print(table)
