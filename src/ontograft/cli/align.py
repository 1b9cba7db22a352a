"""`ontograft align` and `evaluate align`: mappings between two ontologies, and their scores."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ontograft.cli.command import printable, show_table
from ontograft.cli.groups import EncoderOptions, OutputOptions, ReadOptions
from ontograft.cli.options import Seed

if TYPE_CHECKING:
    from ontograft.alignment import Mapping
    from ontograft.ontology import Ontology

logger = logging.getLogger(__name__)
Source = Annotated[str, Argument(metavar="SOURCE", help="The ontology of the subjects.")]
Target = Annotated[str, Argument(metavar="TARGET", help="The ontology of the objects.")]
Background = Annotated[
    list[str] | None,
    Option(
        "--background",
        metavar="ONTOLOGY",
        help="Borrow a third ontology's synonyms and cross-references. May be repeated.",
    ),
]
_SHOWN = ("subject_id", "subject_label", "predicate_id", "object_id", "object_label", "confidence")


@dataclass(frozen=True)
class SourceReadOptions(ReadOptions):
    """`ReadOptions` for a command with two ontologies."""

    more: Annotated[
        list[str] | None,
        Option(
            "--with", metavar="FILE", help="Merge another ontology into SOURCE. May be repeated."
        ),
    ] = None

    def load_all(self, source: str, *others: str) -> "list[Ontology]":
        return [self.load(source), *map(self.load_only, others)]


def align(
    source_file: Source,
    target_file: Target,
    *,
    output: OutputOptions,
    decisions: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Earlier verdicts: SSSOM or a marked sheet. May be repeated."),
    ] = None,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the doubtful pairs and runners-up, to be marked."),
    ] = None,
    broader: Annotated[
        bool, Option("--broader", help="Give each unmatched source term a skos:broadMatch.")
    ] = False,
    background: Background = None,
    seed: Seed = 0,
    reading: SourceReadOptions,
    encoder: EncoderOptions,
) -> None:
    """Find the equivalent classes and properties of two ontologies.

    It writes SSSOM (.sssom.tsv), OAEI's Alignment RDF (.rdf), or a table (csv, xlsx, json, jsonl).
    """
    from ontograft import alignment
    from ontograft.alignment.mappings import mapping_format
    from ontograft.tables import table_format

    mapping_format(output.path, output.format)
    table_format(review)
    verdicts = [
        row
        for path in decisions or ()
        for row in alignment.read_mappings(path, encoding=reading.encoding)
    ]
    ontologies = reading.load_all(source_file, target_file, *(background or ()))
    output.check([*(decisions or ()), *source_files(ontologies)], review)
    source, target, *thirds = ontologies
    found = alignment.align(
        source,
        target,
        encoder.load_if_changed(),  # Given only a name, it picks the precision that suits the work.
        decisions=verdicts,
        background=thirds,
        broader=broader,
        seed=seed,
    )
    for repair in found.repairs:
        mapping = repair.mapping
        logger.info(
            "%s", printable(f"removed {mapping.subject} = {mapping.object}: {repair.reason}")
        )
    if review:
        found.write_review(review, force=output.force)
    if not output.wants_view:
        found.write(output.path, output.format, force=output.force)
    elif found:
        _show(found.mappings)


def _show(mappings: "Sequence[Mapping]") -> None:
    from ontograft.alignment import SHEET_COLUMNS

    mixed = not all(mapping.is_equivalence for mapping in mappings)
    shown = [column for column in _SHOWN if mixed or column != "predicate_id"]
    show_table(SHEET_COLUMNS, (mapping.row("") for mapping in mappings), only=shown)


def source_files(ontologies: "list[Ontology]") -> list[Path]:
    return [path for ontology in ontologies for path in ontology.sources]
