"""`ontograft harmonize`: ids for the free text in some columns of a table."""

import logging
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ontograft.cli.command import printable, show_table
from ontograft.cli.groups import ClusterOptions, EncoderOptions, OutputOptions, ReadOptions
from ontograft.errors import OptionError

if TYPE_CHECKING:
    from ontograft import HarmonizedTable

logger = logging.getLogger(__name__)


def harmonize(
    table_file: Annotated[Path, Argument(metavar="TABLE", help="A table; - for standard input.")],
    *,
    columns: Annotated[
        list[str],
        Option(
            "--column",
            metavar="NAME=ONTOLOGY",
            help="A column and its ontology. Repeat it for more columns, or for more ontologies "
            "of one column, in order of preference.",
        ),
    ],
    output: OutputOptions,
    under: Annotated[
        list[str] | None,
        Option(metavar="NAME=TERM", help="Use this branch only, for a column. May be repeated."),
    ] = None,
    review: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a sheet of the undecided values, each once."),
    ] = None,
    decisions: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A marked sheet, or the review page's decisions. May be repeated."
        ),
    ] = None,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="A value whose best term is less sure gets no id.")
    ] = 0.5,
    k: Annotated[
        int, Option("-k", min=1, max=1000, help="How many terms each value has in --review.")
    ] = 3,
    reading: ReadOptions,
    cluster: ClusterOptions,
    encoder: EncoderOptions,
) -> None:
    """Give the values in some columns of a table the ids of ontology terms.

    Each row gains NAME_id, NAME_label, NAME_status and NAME_confidence for each column. The id is
    empty unless a term is asserted. In the table's own format, all else in its file is kept.
    """
    from ontograft import harmonize
    from ontograft.tables import table_format

    names, branches = (
        _by_column(columns, "--column", "ONTOLOGY"),
        _by_column(under, "--under", "TERM"),
    )
    if not (output.path and output.path.lower().endswith(".xlsm")):
        table_format(output.path, output.format)
    if review:
        table_format(review)
    output.check([table_file, *(decisions or ())], review)
    load = cache(reading.load)
    with cluster.connect() as workers:
        harmonized = harmonize(
            table_file,
            {column: [load(name) for name in own] for column, own in names.items()},
            encoder.load_if_changed(),
            under=branches,
            decisions=decisions or (),
            min_confidence=min_confidence,
            k=k,
            encoding=reading.encoding,
            cluster=workers,
        )
    if output.wants_view:
        _show_values(harmonized)
    else:
        harmonized.write(output.path, output.format, force=output.force)
    if review:
        harmonized.write_review(review, force=output.force)
    for coverage in harmonized.coverage:
        logger.info("%s", "\n".join(map(printable, str(coverage).splitlines())))


def _by_column(settings: list[str] | None, flag: str, what: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for setting in settings or ():
        column, _, value = (part.strip() for part in setting.partition("="))
        if not (column and value):
            raise OptionError(f"{flag} takes NAME={what}, and not {setting!r}")
        found.setdefault(column, []).append(value)
    return found


def _show_values(harmonized: "HarmonizedTable") -> None:
    rows = [
        [column, value.text, value.rows, status, f"{confidence:.0%}", labels, ids]
        for column, values in harmonized.values.items()
        for value in sorted(values, key=lambda value: -value.rows)
        for ids, labels, status, confidence in [value.answer()]
        if confidence is not None
    ]
    show_table(["column", "value", "rows", "status", "confidence", "term", "id"], rows)
