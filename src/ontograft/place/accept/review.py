"""The ways in: rows in memory, a saved sheet, and the whole of `ontograft export`."""

from collections.abc import Iterable, Mapping, Sequence

from ontograft.defaults import MIN_CONFIDENCE
from ontograft.errors import InputError
from ontograft.export import Changes, change_format, check_merged, write_changes, write_merged
from ontograft.files import FilePath, check_outputs
from ontograft.ontology import Ontology
from ontograft.place.accept.findings import finding_changes
from ontograft.place.accept.links import synonym_changes
from ontograft.place.accept.new_ids import IdRange
from ontograft.place.accept.positions import position_changes
from ontograft.place.accept.rows import accepted, numbered, rows_of
from ontograft.place.sheet import CHECK_COLUMNS, PLACE_COLUMNS
from ontograft.tables import Table, read_table


def changes_from_rows(
    rows: Iterable[Mapping[str, object]],
    ontology: Ontology,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    new_ids: str | None = None,
    prefixes: Sequence[str] = (),
) -> Changes:
    """The changes for rows of `place`: those that are marked, or else the confident leaf slots.

    `new_ids` is a range such as "EX:0001000-EX:0001999", for terms that came with no id. Only
    terms whose ids have one of the `prefixes`, if any are given, may have their edges changed.
    """
    return position_changes(
        numbered(rows),
        ontology,
        min_confidence=min_confidence,
        new_ids=IdRange.parse(new_ids) if new_ids else None,
        prefixes=prefixes,
        require_ids=True,
    )


def changes_from_findings(
    rows: Iterable[Mapping[str, object]], ontology: Ontology, *, prefixes: Sequence[str] = ()
) -> Changes:
    """The changes for all the given rows of `check`, marked or not."""
    return finding_changes(numbered(rows), ontology, prefixes)


def read_sheet(path: FilePath, encoding: str | None = None) -> Table:
    """Any job's sheet, for a caller that must look at it first: a pipe can be read only once."""
    return read_table(path, expected={*PLACE_COLUMNS, *CHECK_COLUMNS}, encoding=encoding)


def changes_from_sheet(
    path: FilePath | Table,
    ontology: Ontology,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    new_ids: str | None = None,
    prefixes: Sequence[str] = (),
    encoding: str | None = None,
    require_ids: bool = True,
) -> Changes:
    """The changes for a saved sheet of `place`, `check` or `link`."""
    table = path if isinstance(path, Table) else read_sheet(path, encoding)
    if table.find("matched_name") is not None:
        return synonym_changes(table, ontology)
    is_check = table.find("finding") is not None
    found = {name: table.find(name) for name in (CHECK_COLUMNS if is_check else PLACE_COLUMNS)}
    needed = ("term_id", "proposed_id") if is_check else ("query_id", "query_label", "parent_id")
    if table.is_list:
        raise InputError(table.source, "not the output of place, check or link: it has no header")
    for name in (*needed, "accept"):
        table.require(name)
    rows = rows_of(table, found)
    if not is_check:
        return position_changes(
            rows,
            ontology,
            min_confidence=min_confidence,
            new_ids=IdRange.parse(new_ids) if new_ids else None,
            prefixes=prefixes,
            require_ids=require_ids,
        )
    return finding_changes(accepted(rows), ontology, prefixes)


def export_sheet(
    ontology: Ontology,
    sheet: FilePath | Table,
    output: FilePath | None = None,
    *,
    format: str | None = None,
    merged: FilePath | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    new_ids: str | None = None,
    prefixes: Sequence[str] = (),
    encoding: str | None = None,
) -> Changes:
    """Write a reviewed sheet's changes to `output`, and the completed taxonomy to `merged`.

    With neither, and no `format`, the changes are only returned.
    """
    check_outputs(
        [output, merged], [sheet.source if isinstance(sheet, Table) else sheet, *ontology.sources]
    )
    change_file = change_format(output, format)
    if merged is not None:
        check_merged(ontology, merged)
    changes = changes_from_sheet(
        sheet,
        ontology,
        min_confidence=min_confidence,
        new_ids=new_ids,
        prefixes=prefixes,
        encoding=encoding,
        require_ids=change_file is not None or merged is not None,
    )
    if merged is not None:
        write_merged(changes, ontology, merged)
    if output is not None or format is not None:
        write_changes(changes, ontology, output, format)
    return changes
