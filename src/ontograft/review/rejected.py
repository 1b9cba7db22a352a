"""Keeping a sheet's rejections in the file of decisions, where the job's next run finds them."""

import logging
from dataclasses import replace
from pathlib import Path

from ontograft.core.decisions import Decisions
from ontograft.core.ids import decisions_path
from ontograft.core.status import load_state
from ontograft.decisions import Batch, Item, Store
from ontograft.decisions.records import now
from ontograft.errors import InputError
from ontograft.runtime.files import FilePath
from ontograft.tables import Table
from ontograft.tables.delimited import delimited_lines

logger = logging.getLogger(__name__)


def record_rejections(decided: Decisions, table: Table, decisions: FilePath | None) -> None:
    """Save the rejected rows of a sheet as a batch, if its kind remembers them and they are new.

    Args:
        decided: What was read from `table`.
        decisions: The file to save them in; by default, the ontology's usual one.
    """
    [kind] = decided.kinds
    rejected = [item for item in decided.items if item.is_rejected]
    if not kind.remembers_rejections or not rejected:
        return
    path = decisions_path(decisions, decided.scope.ontology)
    try:
        with Store(path, create=True) as store:
            judged = load_state(decided.scope, store).judged()
            standing = {_question(item): item.is_rejected for item in judged}
            if new := [item for item in rejected if not standing.get(_question(item))]:
                _add_batch(store, decided, table, new)
                logger.info("rejections that are now kept in %s: %d", path, len(new))
    except InputError as error:  # The export itself is done.
        logger.warning("the rejected %ss may come back: %s", kind.name, error)


def _question(item: Item) -> tuple[object, ...]:
    return item.kind, item.subject, tuple(option.key for option in item.options)


def _add_batch(store: Store, decided: Decisions, table: Table, items: list[Item]) -> None:
    """The batch's sheet holds only these items' rows."""
    rows = {old: new for new, old in enumerate(row for item in items for row in item.rows)}
    lines = delimited_lines([table.columns, *(table.rows[row] for row in rows)], "\t")
    batch = Batch(
        kind=decided.kinds[0].name,
        name=f"{Path(table.source).stem}.rejected.tsv",
        job="",
        column="",
        model=f"as in {decided.source}",
        relation=decided.scope.ontology.relation or "",
        time=now(),
    )
    renumbered = [replace(item, rows=tuple(rows[row] for row in item.rows)) for item in items]
    store.add(batch, "".join(lines).encode(), renumbered)
