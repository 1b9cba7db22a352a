"""`ontograft export`: the accepted rows of a sheet, as a change file."""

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
from ontograft.cli.views import show_table, wants_view
from ontograft.defaults import MIN_CONFIDENCE


def export(
    ontology_file: OntologyFile,
    sheet: Annotated[Path, Argument(metavar="SHEET", help="The output of place, check or link.")],
    output: Output = None,
    format: Format = None,
    merged: Merged = None,
    new_ids: NewIds = None,
    min_confidence: MinConfidence = MIN_CONFIDENCE,
    prefixes: Prefix = None,
    relation: Relation = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
) -> None:
    """Write the rows that are marked in a sheet's accept column as changes to the ontology.

    The formats are kgcl, kgcl-python, robot (.robot.tsv), obo and ttl, or a table of the changes.
    """
    from ontograft.cli.loading import load_ontology
    from ontograft.export import change_format, write_changes
    from ontograft.export.listing import CHANGE_COLUMNS, change_rows
    from ontograft.place.accept import export_sheet

    change_format(output, format)
    ontology = load_ontology(ontology_file, more, language, encoding, relation)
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
    if wants_view(output, format):
        show_table(CHANGE_COLUMNS, change_rows(changes, ontology), only=CHANGE_COLUMNS[:5])
    elif output is None and format is None:
        write_changes(changes, ontology, None)
