"""Refusing outputs that would replace a person's work: marks, decisions or an ontology.

An existing file is judged by its content, whatever its name.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ontograft.errors import InputError, OntograftError, OutputError, option
from ontograft.export.sssom import is_curated, parse_below_metadata
from ontograft.ontology.formats import WEB_PAGE, detect_syntax
from ontograft.ontology.table_detection import states_hierarchy
from ontograft.ontology.table_layout import COLUMN_NAMES
from ontograft.runtime.cache import is_own_output
from ontograft.runtime.files import (
    FilePath,
    check_output_paths,
    is_sqlite,
    is_stream,
    read_bytes,
    read_opening,
    unwrapped,
)
from ontograft.tables import Table, column_key, is_binary_table, read_table

_DECISION_COLUMNS = (
    "accept",
    "relations_accept",
    "equivalent_to_accept",
    "drafted_definition_accept",
    "decision",
    "predicate_modifier",
    "mapping_justification",
    "match_type",
    "reviewer_id",
    "reviewer_label",
)
_OPENING_BYTES = 1 << 18


def check_outputs(
    outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None], *, force: bool = False
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy something.

    Args:
        outputs: The files that are about to be written. None stands for standard output.
        inputs: The files that the job reads, which are never replaced.
        force: Allow replacing marks, decisions and ontologies. An ontology that ontograft wrote,
            and that nobody has changed since, is replaced without it.

    Raises:
        OutputError: If an output is refused.
    """
    paths = [Path(path) for path in outputs if path is not None]
    check_output_paths(paths, inputs)
    if force:
        return
    for path in paths:
        if path.exists() and not is_stream(path) and (work := _describe_work(path)):
            raise OutputError(
                f"{path} holds {work}; choose another name for the output, or replace it with "
                f"{option('force')}"
            )


def _describe_work(path: Path) -> str | None:
    """What a person would lose with this file or folder of Parquet files; None if nothing."""
    if is_sqlite(path):
        return "a database, such as the decisions of a review"
    opening = b"" if path.is_dir() else read_opening(path, _OPENING_BYTES)
    is_from_user = not is_own_output(path)
    try:
        if detect_syntax(unwrapped(opening, str(path))) not in (None, WEB_PAGE):
            return "an ontology or an alignment" if is_from_user else None
        with _suppress_warnings():
            table = _read_existing(path, opening)
    except OntograftError:
        # One stray comma makes a marked sheet unreadable, and its marks are still worth keeping.
        names = opening.replace(b"\0", b"").lower()
        may_be_sheet = is_binary_table(opening) or b"accept" in names or b"subject_id" in names
        return "a sheet that may be marked" if may_be_sheet and is_from_user else None
    if _holds_decisions(table):
        return "marks or decisions"
    return "a taxonomy" if is_from_user and _is_taxonomy(table) else None


def _read_existing(path: Path, opening: bytes) -> Table:
    """The table under the header that names decisions or, if none does, a taxonomy's columns."""
    if b"curie_map" in opening:
        return parse_below_metadata(read_bytes(path), path, _DECISION_COLUMNS)[0]
    table = read_table(path, expected=_DECISION_COLUMNS, on_disk=True)
    if _decision_columns(table) or is_own_output(path):
        return table
    return read_table(path, expected=COLUMN_NAMES, on_disk=True, by_content=True)


def _decision_columns(table: Table) -> list[tuple[str, int]]:
    """The name and index of each column that may hold decisions."""
    names = {column_key(name): name for name in _DECISION_COLUMNS}
    keys = map(column_key, table.columns)
    return [(names[key], at) for at, key in enumerate(keys) if key in names]


def _holds_decisions(table: Table) -> bool:
    def is_decision(column: str, cell: str) -> bool:
        if column == "decision":  # The review page adds this one to the user's own sheet.
            return "accepted" in cell or "rejected" in cell
        if column in ("mapping_justification", "match_type"):
            return is_curated(cell)
        return bool(cell.strip())

    columns = _decision_columns(table)
    if not columns:
        return False
    return any(row[at] and is_decision(name, row[at]) for row in table.rows for name, at in columns)


def _is_taxonomy(table: Table) -> bool:
    """Whether it states a hierarchy. The jobs' tables do too, but they also give confidences."""
    try:
        return table.find("confidence") is None and states_hierarchy(table)
    except InputError:
        return False


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    """Silence the reader, whose remarks on a file that is about to be replaced would confuse."""
    logger = logging.getLogger("ontograft")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
