"""What people have decided about a column's values, in a marked sheet or on the review page."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ontograft.core.decisions import read_sheet, require_sheet_kind
from ontograft.core.registry import find_kind
from ontograft.core.sheets import SheetReading, one_line
from ontograft.decisions import Item, Option, Store
from ontograft.errors import InputError, UnknownTermError
from ontograft.export.sssom import BROAD
from ontograft.link import Candidate, Link
from ontograft.ontology import Ontology
from ontograft.ontology.messages import count_warning
from ontograft.runtime.files import FilePath, is_sqlite
from ontograft.tables import Table, column_key

logger = logging.getLogger(__name__)

_KIND = "link"


def read_decisions(paths: Iterable[FilePath], encoding: str | None) -> list[Table | list[Item]]:
    """Each file's sheet of links, or its store's judged links in the order of their verdicts."""
    found: list[Table | list[Item]] = []
    for path in paths:
        if is_sqlite(path):
            with Store(path) as store:
                batches = (batch for batch in store.batches() if batch.kind == _KIND)
                items = [item for batch in batches for item in store.items(batch.id)]
            found.append(sorted(items, key=lambda item: item.step))
            continue
        table = read_sheet(path, encoding)
        if (kind := require_sheet_kind(table)).name != _KIND:
            raise InputError(path, f"a sheet of {kind.name}s, where one of links is needed")
        kind.sheet.require_marks(table)
        found.append(table)
    return found


class ColumnDecisions:
    """The verdicts on one column's values. Of two on one value, the later holds.

    A verdict is about this column if its `doc` is the column's name. One with no `doc`, as from
    `link` on a plain list, counts wherever the terms that it names are in the column's ontologies.

    Raises:
        InputError: A sheet accepts a term for this column that none of its ontologies has.
    """

    def __init__(
        self, column: str, ontologies: Sequence[Ontology], sources: Iterable[Table | list[Item]]
    ) -> None:
        self._column, self._ontologies = column, ontologies
        self._accepted: dict[str, Link] = {}
        self._rejected: dict[str, set[str]] = {}
        self._has_no_term: set[str] = set()
        outdated = []
        for source in sources:
            items = self._sheet_items(source) if isinstance(source, Table) else source
            for item in items:
                if item.verdicts() and self._is_about_column(item.subject.doc):
                    outdated += self._take(item, is_typed=isinstance(source, Table))
        state = f"of {column!r} whose accepted term is gone, so it is to be reviewed again"
        for warning in count_warning("value", state, outdated):
            logger.warning("%s", warning)

    def is_decided(self, text: str) -> bool:
        return one_line(text) in self._accepted or one_line(text) in self._has_no_term

    def applied(self, link: Link) -> Link:
        """The link of one value, as the verdicts on it leave it."""
        text = one_line(link.text)
        if text in self._accepted:
            return self._accepted[text]
        if text in self._has_no_term:
            return Link(text, "no match", (), reason="a reviewer found no term for it")
        rejected = self._rejected.get(text, ())
        others = tuple(each for each in link.candidates if each.term_id not in rejected)
        if link.linked_id in rejected:
            return Link(text, "no match", others, reason="a reviewer rejected its likeliest term")
        return replace(link, candidates=others)

    def _is_about_column(self, doc: str) -> bool:
        return not doc or column_key(doc) == column_key(self._column)

    def _sheet_items(self, table: Table) -> list[Item]:
        doc = table.find("doc")
        own = [
            (row, line)
            for row, line in zip(table.rows, table.lines, strict=True)
            if doc is None or self._is_about_column(row[doc].strip())
        ]
        table = replace(table, rows=[row for row, _ in own], lines=[line for _, line in own])
        return find_kind(_KIND).read(table, SheetReading(self._ontologies[0]), marked_only=True)

    def _take(self, item: Item, *, is_typed: bool) -> list[str]:
        """Record an item's verdicts. It gives the item's text if they no longer hold."""
        text = one_line(item.subject.text)
        judged = [(option, self._candidate(option, item)) for option, _ in item.verdicts()]
        if not item.subject.doc and not any(candidate for _, candidate in judged):
            return []
        accepted = judged[: len(item.accepted)]
        self._accepted.pop(text, None)
        self._has_no_term.discard(text)
        if unknown := [option for option, candidate in accepted if candidate is None]:
            if is_typed and not any(unknown[0].id in each.obsolete for each in self._ontologies):
                origin = item.origin(unknown[0])
                cause = f"{unknown[0].id!r} is no term of the ontologies of {self._column!r}"
                raise InputError(origin.source, cause, origin.place)
            return [text]
        parts = [
            Link(text, "broader" if option.predicate == BROAD else "match", (candidate,))
            for option, candidate in accepted
            if candidate
        ]
        if parts:
            self._accepted[text] = Link.from_parts(text, parts)
        elif item.is_rejected:
            self._has_no_term.add(text)
        self._rejected[text] = {c.term_id for _, c in judged[len(accepted) :] if c}
        return []

    def _candidate(self, option: Option, item: Item) -> Candidate | None:
        """The live term that an option names. A person's own verdict is certain."""
        for ontology in self._ontologies:
            with suppress(UnknownTermError):
                term = ontology.find(option.id)
                confidence = (option.confidence or 0.0) if item.bulk else 1.0
                return Candidate(term.id, term.label, confidence, "")
        return None
