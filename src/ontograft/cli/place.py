"""`ontograft place`, `check` and `discover`: the jobs on a hierarchy."""

import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ontograft.cli.command import printable, show_table
from ontograft.cli.groups import (
    ClusterOptions,
    EncoderOptions,
    OutputOptions,
    ReadOptions,
    TermColumns,
)
from ontograft.cli.options import (
    SHEET_HELP,
    EdgeConfidence,
    Editor,
    Encoding,
    IdRecord,
    Merged,
    MinConfidence,
    NewIds,
    OntologyFile,
    Patterns,
    Prefix,
    Relation,
    Seed,
    Under,
)
from ontograft.errors import InputError, OptionError
from ontograft.runtime.defaults import MIN_EDGE_CONFIDENCE

if TYPE_CHECKING:
    from ontograft.place.results import Placements

logger = logging.getLogger(__name__)

# The terminal's view leaves out a further position that is less likely than this.
_MIN_SHOWN = 0.02
_ONLY_HELP = (
    "Give only this kind of finding: wrong, extra, broad, missing, definition, implied, "
    "redundant, disjoint or duplicate. May be repeated."
)
_REJECTED_HELP = (
    "Leave out the findings rejected in this sheet or file of decisions, besides those in "
    "NAME.decisions.sqlite. May be repeated."
)
_COUNT_HELP = (
    "Give so many findings, however unlikely. By default, up to 100 that are worth a look."
)
_PROPOSED = {"relations": "also", "equivalent_to": "equivalent to", "drafted_definition": "draft:"}


def place(
    ontology_file: OntologyFile,
    new_terms: Annotated[Path, Argument(metavar="NEW_TERMS", help=SHEET_HELP)],
    *,
    output: OutputOptions,
    k: Annotated[int, Option("-k", min=1, help="How many positions to give for each term.")] = 5,
    independent: Annotated[
        bool, Option("--independent", help="Place each term alone: none is another's parent.")
    ] = False,
    history: Annotated[
        str | None,
        Option(metavar="OLD", help="An earlier release, to learn from the terms added since."),
    ] = None,
    under: Under = None,
    prefixes: Prefix = None,
    relation: Relation = None,
    patterns: Patterns = None,
    proposals: Annotated[
        bool, Option(help="Also propose each term's other relations and its definitions.")
    ] = True,
    merged: Merged = None,
    new_ids: NewIds = None,
    editor: Editor = None,
    decisions: IdRecord = None,
    min_confidence: MinConfidence = None,
    seed: Seed = 0,
    columns: TermColumns,
    reading: ReadOptions,
    cluster: ClusterOptions,
    encoder: EncoderOptions,
) -> None:
    """Say where each new term belongs, why, and how surely.

    It writes a sheet to review (tsv, csv, xlsx, json, jsonl, parquet). With --min-confidence it
    can write unreviewed leaf slots as changes (kgcl, kgcl-python, robot, obo, ttl).
    """
    from ontograft.core.id_ranges import chosen_range
    from ontograft.core.ids import IdRange, decisions_path
    from ontograft.core.new_terms import read_new_terms
    from ontograft.core.threshold import require_threshold
    from ontograft.export import change_format, check_changes, check_merged
    from ontograft.place.job import Placer
    from ontograft.place.status import IdClashError
    from ontograft.runtime.files import check_output_paths, source_name
    from ontograft.tables import check_table_fits

    if cluster.address is not None and not independent:
        raise OptionError("--cluster needs --independent: a sheet placed as a whole is one task")
    is_change_file = change_format(output.path, output.format)
    if merged or is_change_file:
        require_threshold(min_confidence)
    if typed_range := chosen_range(new_ids, editor, None):
        IdRange.parse(typed_range)
    with cluster.connect() as workers:
        sheet = read_new_terms(new_terms, columns=columns.by_role(), encoding=reading.encoding)
        ontology = reading.load(ontology_file, relation)
        new_ids = chosen_range(new_ids, editor, ontology)
        earlier = reading.load(history, relation) if history else None
        inputs = [new_terms, *ontology.sources, *(earlier.sources if earlier else ())]
        record = decisions_path(decisions, ontology) if new_ids else None
        check_output_paths([output.path, merged, record], inputs)
        output.check([], merged)
        check_changes(ontology, output.path, output.format)
        if merged:
            check_merged(ontology, merged, force=output.force)
        check_table_fits(
            output.path, output.format, len(sheet) * k, (term.definition for term in sheet)
        )
        placer = Placer(
            ontology,
            encoder.load(ontology.language),
            seed=seed,
            history=earlier,
            patterns=patterns or (),
            proposals=proposals,
        )
        try:
            placements = placer.place_all(
                sheet,
                k=k,
                independent=independent,
                under=under,
                prefixes=prefixes or (),
                cluster=workers,
            )
        except IdClashError as error:
            raise InputError(source_name(new_terms), str(error)) from error
    changes = None
    if merged or is_change_file:
        changes = placements.changes(
            min_confidence=min_confidence, new_ids=new_ids, decisions=record
        )
    if output.wants_view:
        _show_placements(placements)
    else:
        placements.write(output.path, output.format, changes=changes, force=output.force)
        if output.path:
            statuses = Counter(placement.status for placement in placements).most_common()
            counts = ", ".join(f"{count:,} {status}" for status, count in statuses)
            logger.info("The terms: %s", counts)
    if merged:
        placements.write_merged(merged, changes=changes, force=output.force)


def _show_placements(placements: "Placements") -> None:
    """A small tree for each term: parent, new term, and the child that would move."""
    from rich.console import Console
    from rich.text import Text
    from rich.tree import Tree

    from ontograft.place.results import DUPLICATE, EXISTS, NEW

    console = Console(highlight=False)
    for placement in placements:
        label = printable(placement.term.label)
        status = "" if placement.status == NEW else f"  [{placement.status}]"
        tree = Tree(Text.assemble((label, "bold"), (status, "yellow")), guide_style="dim")
        best, *others = placement.positions
        positions = [best, *(other for other in others if other.confidence >= _MIN_SHOWN)]
        if placement.match and placement.status in (EXISTS, DUPLICATE):
            tree.add(Text(printable(f"the same as {placement.match.label} ({placement.match.id})")))
            positions = []
        for position in positions:
            parent, child = position.parent, position.child
            place = f"under {parent.label} ({parent.id})" if parent else "a new root"
            place += f", above {child.label} ({child.id})" if child else ""
            is_best = position is best
            line = Text.assemble(
                (f"{position.confidence:4.0%} ", "green" if position.confidence >= 0.5 else "red"),
                (printable(place), "" if is_best else "dim"),
            )
            branch = tree.add(line)
            if is_best:
                branch.add(Text(printable(position.evidence), "italic"))
        for each in placement.proposals:
            text = f"{each.confidence or 0:4.0%} {_PROPOSED[each.part]} {each.label or each.value}"
            tree.add(Text(printable(text), "cyan"))
        console.print(tree)


def check(
    ontology_file: OntologyFile,
    *,
    output: OutputOptions,
    k: Annotated[int | None, Option("-k", min=1, help=_COUNT_HELP)] = None,
    only: Annotated[list[str] | None, Option(metavar="KIND", help=_ONLY_HELP)] = None,
    decisions: Annotated[list[Path] | None, Option(metavar="FILE", help=_REJECTED_HELP)] = None,
    prefixes: Prefix = None,
    relation: Relation = None,
    min_confidence: MinConfidence = None,
    seed: Seed = 0,
    reading: ReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Rank wrong, missing, redundant and disjoint parents, and duplicates, with their fixes.

    It writes a sheet to review, or, with --min-confidence, unreviewed changes (such as kgcl).
    """
    from ontograft.checking.job import check
    from ontograft.core.threshold import require_threshold
    from ontograft.export import change_format, check_changes

    if change_format(output.path, output.format):
        require_threshold(min_confidence)
    ontology = reading.load(ontology_file, relation)
    output.check([*ontology.sources, *(decisions or ())])
    check_changes(ontology, output.path, output.format)
    findings = check(
        ontology,
        encoder.load(ontology.language),
        k=k,
        only=only or (),
        prefixes=prefixes or (),
        decisions=decisions or (),
        seed=seed,
    )
    if output.wants_view:
        rows = [(f.term.label, f.kind, f"{f.confidence:.0%}", f.fix, f.evidence) for f in findings]
        if rows:
            show_table(("term", "finding", "confidence", "fix", "evidence"), rows)
    else:
        findings.write(
            output.path, output.format, min_confidence=min_confidence, force=output.force
        )


def discover(
    terms: Annotated[Path, Argument(metavar="TERMS", help=SHEET_HELP)],
    *,
    output: OutputOptions,
    min_confidence: EdgeConfidence = MIN_EDGE_CONFIDENCE,
    new_ids: NewIds = None,
    decisions: IdRecord = None,
    encoding: Encoding = None,
    columns: TermColumns,
    encoder: EncoderOptions,
) -> None:
    """Find a hierarchy in a flat list of terms, and write it as a table, OBO or SKOS."""
    from ontograft.core.new_terms import read_new_terms
    from ontograft.discovery.job import DECISIONS, discover
    from ontograft.discovery.results import discovery_format
    from ontograft.runtime.files import check_output_paths

    discovery_format(output.path, output.format)
    check_output_paths([output.path, (decisions or DECISIONS) if new_ids else None], [terms])
    output.check([])
    listed = read_new_terms(terms, columns=columns.by_role(), encoding=encoding)
    found = discover(
        listed, encoder.load(), min_confidence=min_confidence, new_ids=new_ids, decisions=decisions
    )
    if output.wants_view:
        for depth, term in found.outline():
            (_, confidence), *others = found.confidence[term.id].items()
            also = (f"; also {found.ontology.terms[id].label} {c:.2f}" for id, c in others)
            notes = f"({confidence:.2f}{''.join(also)})" if depth else ""
            print("  " * depth + printable(f"{term.label} {notes}"))
    else:
        found.write(output.path, output.format, force=output.force)
