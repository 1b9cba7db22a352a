"""`ontograft export`: the accepted rows of a sheet, as a change file."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ontograft.cli.command import show_table
from ontograft.cli.groups import OutputOptions, ReadOptions
from ontograft.cli.options import (
    Editor,
    Merged,
    MinConfidence,
    NewIds,
    OntologyFile,
    Patterns,
    Prefix,
    Relation,
    Target,
    TextColumn,
)
from ontograft.errors import OptionError

if TYPE_CHECKING:
    from ontograft.export import Changes

logger = logging.getLogger(__name__)

_SHEET_HELP = "A marked sheet from any job, or the file of decisions that serve keeps."
_RECORD_HELP = "Record new ids and rejected findings here, and not in NAME.decisions.sqlite."


def export(
    ontology_file: OntologyFile,
    sheet: Annotated[Path, Argument(metavar="SHEET", help=_SHEET_HELP)],
    *,
    output: OutputOptions,
    merged: Merged = None,
    new_ids: NewIds = None,
    editor: Editor = None,
    decisions: Annotated[Path | None, Option(metavar="FILE", help=_RECORD_HELP)] = None,
    patterns: Patterns = None,
    pattern_tables: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Also write the new terms as rows for --patterns' tables."),
    ] = None,
    min_confidence: MinConfidence = None,
    batch: Annotated[int | None, Option(help="Of a file of decisions, this batch only.")] = None,
    target: Target = None,
    prefixes: Prefix = None,
    relation: Relation = None,
    text_column: TextColumn = None,
    reading: ReadOptions,
) -> None:
    """Write the rows that are marked in a sheet's accept column as changes to the ontology.

    The formats are kgcl, kgcl-python, robot (.robot.tsv), obo and ttl, or a table of the changes.
    Mappings give sssom or oaei (.rdf), links also give sssom, and proposals give records (OWS2).
    A file of decisions also gives sheet: your own, with the answers.
    """
    from ontograft.core.decisions import Decisions, read_sheet
    from ontograft.core.id_ranges import chosen_range
    from ontograft.core.scope import Scope
    from ontograft.review.exports import ExportPlan, export_decisions
    from ontograft.review.rejected import record_rejections
    from ontograft.runtime.files import is_sqlite

    is_store = is_sqlite(sheet)
    if is_store and decisions:
        raise OptionError("--decisions goes with a sheet; a file of decisions records its own ids")
    if bool(patterns) != bool(pattern_tables):
        raise OptionError("--patterns and --pattern-tables go together")
    if is_store and patterns:
        raise OptionError("--pattern-tables needs a sheet; export one first, with --format sheet")
    if batch is not None and not is_store:
        raise OptionError("--batch goes with a file of decisions, and not a sheet")
    table = None if is_store else read_sheet(sheet, reading.encoding)
    ontology = reading.load(ontology_file, relation)
    new_ids = chosen_range(new_ids, editor, ontology)
    scope = Scope(ontology, prefixes or (), reading.load_only(target) if target else None)
    if table is None:
        changes = export_decisions(
            ontology,
            sheet,
            output.path,
            format=output.format,
            merged=merged,
            batch=batch,
            new_ids=new_ids,
            prefixes=scope.prefixes,
            target=scope.target,
            force=output.force,
        )
        _say_what_was_written(changes, output.path, merged)
        return
    plan = ExportPlan(output.path, output.format, merged, new_ids, decisions, output.force)
    plan.check(sheet, scope)
    decided = Decisions.from_sheet(
        table, scope, min_confidence=min_confidence, text_column=text_column, relation=relation
    )
    changes = plan.carry_out(decided)
    _say_what_was_written(changes, output.path, merged)
    if patterns and pattern_tables:
        from ontograft.place.whole_term.dosdp import write_pattern_tables

        write_pattern_tables(changes, ontology, patterns, pattern_tables, force=output.force)
    record_rejections(decided, table, decisions)
    if output.wants_view:
        show_table(*decided.listing(changes))
    elif not plan.has_output:
        decided.write(None, changes=changes)


def _say_what_was_written(changes: "Changes", *paths: str | Path | None) -> None:
    files = [str(path) for path in paths if path is not None and str(path) != "-"]
    if files and (summary := changes.summary()):
        logger.info("Wrote %s (%s)", " and ".join(files), summary)
