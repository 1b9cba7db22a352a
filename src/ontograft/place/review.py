"""Placing on the review page, where the accepted new terms count as part of the ontology."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from threading import Lock
from types import MappingProxyType
from typing import Any

from ontograft.core.assistant import (
    OPTION_COUNT,
    JobForm,
    check_count,
)
from ontograft.core.decisions import Decisions
from ontograft.core.ids import PLACEHOLDER, placeholder_number
from ontograft.core.new_terms import (
    NEW_TERM_COLUMNS,
    NEW_TERM_HEADERS,
    read_new_terms,
    requested_parents,
)
from ontograft.core.scope import Scope
from ontograft.core.state import DerivedIndex, new_term
from ontograft.core.workspace import Workspace
from ontograft.decisions import Item
from ontograft.export import Changes
from ontograft.hierarchy.kind import attached_terms
from ontograft.hierarchy.review import NewTermAssistant, last_placeholder
from ontograft.ontology import Term
from ontograft.place.job import Placer
from ontograft.place.results import Placements
from ontograft.runtime.files import FilePath
from ontograft.tables import Table, read_table


class GrowingPlacer:
    """A `Placer` for which the accepted new terms count as part of the ontology."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()
        self._base = Placer(workspace.ontology, workspace.encoder, seed=workspace.seed)
        self._changes, self._grown = Changes(), self._base

    def place(self, terms: Iterable[Term | str], **options: Any) -> Placements:
        """`Placer.place_all`, one call at a time."""
        with self._lock:
            with self._workspace.current_state() as state:
                changes = state.derived(_AcceptedChanges).changes()
            if changes != self._changes:
                self._grown = self._base.with_changes(changes) if changes.new_terms else self._base
                self._changes = changes
            options.setdefault("prefixes", self._workspace.prefixes)
            return self._grown.place_all(terms, **options)


class PlaceAssistant(NewTermAssistant):
    """Runs `place` on an uploaded sheet of new terms."""

    can_repeat = True
    roles = MappingProxyType(
        {role: NEW_TERM_COLUMNS[role] for role in ("label", "definition", "synonyms", "id")}
    )

    @property
    def form(self) -> JobForm:
        hint = "A list of labels, or a table with label and any of id, definition and synonyms."
        return JobForm("New terms to place", hint, "label\tdefinition")

    @classmethod
    def read_table(cls, path: FilePath, column: str) -> Table:
        table = read_table(path, expected=[*NEW_TERM_HEADERS, column])
        return replace(table, columns=["label"]) if table.is_list else table

    def suggest(self, path: FilePath, column: str) -> list[Item]:
        terms = read_new_terms(path, columns={"label": column} if column else None)
        check_count(len(terms), path, "terms")
        with self.workspace.current_state() as state:
            free = (f"{PLACEHOLDER}{number}" for number in count(last_placeholder(state) + 1))
        # A placeholder that the sheet brings is its own, and would pass for one of the store's.
        items = self._place(
            term if term.id and not placeholder_number(term.id) else replace(term, id=next(free))
            for term in terms
        )
        if self.read_table(path, column).has_directives:  # A ROBOT template's first row is no term.
            return [replace(item, rows=tuple(row + 1 for row in item.rows)) for item in items]
        return items

    def suggest_again(self, path: FilePath, column: str, items: Sequence[Item]) -> list[Item]:
        terms = (replace(t, parents=requested_parents(t.request)) for t in map(new_term, items))
        by_id = {item.subject.id: item for item in self._place(terms)}
        return [by_id[item.subject.id] for item in items]

    def _place(self, terms: Iterable[Term]) -> list[Item]:
        return self.workspace.shared(GrowingPlacer).place(list(terms), k=OPTION_COUNT).items()


class _AcceptedChanges(DerivedIndex):
    """The changes of the accepted new terms that hold, with their placeholders."""

    _changes: Changes | None = None

    def update(self, items: Sequence[Item]) -> None:
        if self.state.proposed_ids(items):
            self._changes = None

    def changes(self) -> Changes:
        if self._changes is None:
            state = self.state
            unreleased = (i for i in attached_terms(state).values() if not state.released(i))
            accepted = Decisions.from_review(state, unreleased)
            # These and the prefixes bring warnings and refusals that are meant for an export.
            items = [
                replace(item, subject=replace(item.subject, status="", request=(), proposals=()))
                for item in accepted.items
            ]
            accepted = replace(accepted, items=items, scope=Scope(self.state.ontology))
            self._changes = accepted.to_changes(require_ids=False)
        return self._changes
