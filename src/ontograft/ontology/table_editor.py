"""Writing new terms and edges into a taxonomy table, in the table's own shape.

`TableEditor` first changes the hierarchy that the table should hold. A subclass for tables of
parents, or for tables of paths, then rewrites only the rows that no longer state it.
"""

import logging
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from ontograft.errors import DecisionError, OptionError
from ontograft.ontology.messages import count_warning
from ontograft.ontology.model import Term
from ontograft.ontology.ontology import Ontology
from ontograft.ontology.table_layout import ID_AND_PATH, cell, id_and_path
from ontograft.ontology.table_reader import Steps, TaxonomyTable
from ontograft.tables import NEW_ROW, Table, join_cell
from ontograft.text.tokens import fold_label

logger = logging.getLogger(__name__)


Row = list[str]


class TableEditor(ABC):
    """A copy of a taxonomy table, and the hierarchy that it should hold.

    Ids are as the table writes them. Parents are the keys of a dict, which keeps their order.

    Attributes:
        table: The copy that is edited.
        new: The new terms by id.
        old_parents: Each term's parents as the table states them.
        parents: Each term's parents as they should be.
        rows_of: The indexes of each term's rows.
    """

    def __init__(self, ontology: Ontology, taxonomy: TaxonomyTable, new_terms: list[Term]) -> None:
        self.taxonomy = taxonomy
        self.layout = deepcopy(taxonomy.layout)
        old = taxonomy.table
        self.table = replace(
            old,
            columns=list(old.columns),
            rows=[list(row) for row in old.rows],
            preamble=[list(row) for row in old.preamble],
        )
        self._table_ids = {ontology.id(id): id for id in taxonomy.document.terms}
        if taken := count_warning(
            "new id", "in use", (t.id for t in new_terms if t.id in self._table_ids)
        ):
            raise DecisionError(f"{old.source}: {taken[0]}")
        self.new = {term.id: term for term in new_terms}
        self.old_parents = {
            id: dict.fromkeys(facts["parents"]) for id, facts in taxonomy.document.terms.items()
        }
        self.parents = {id: dict(parents) for id, parents in self.old_parents.items()}
        self.parents |= {t.id: dict.fromkeys(map(self.table_id, t.parents)) for t in new_terms}
        self.labels = {id: term.label for id, term in ontology.terms.items()}
        self.labels |= taxonomy.labels | {term.id: term.label for term in new_terms}
        self.rows_of: dict[str, list[int]] = defaultdict(list)
        for index, entry in enumerate(taxonomy.entries):
            if entry.id:
                self.rows_of[entry.id].append(index)
        self._paths_end_in_term = self._do_paths_end_in_term()

    @abstractmethod
    def edit(self) -> None:
        """Change and add rows until the table states `parents`."""

    def table_id(self, id: str) -> str:
        """An id of the ontology, as the table writes it."""
        return self._table_ids.get(id, id)

    def parents_of(self, id: str) -> dict[str, None]:
        """The parents that a term should have, to be changed in place."""
        if self.table_id(id) not in self.parents:
            raise DecisionError(f"{id} is not in {self.table.source}, so it cannot be moved there")
        return self.parents[self.table_id(id)]

    def disambiguate_labels(self) -> None:
        """Where labels do the work of ids, number a new one that is taken, as in "bank (2)"."""
        layout = self.layout
        if not layout.by_paths and not self.taxonomy.parents_by_label:
            return

        def keys(id: str, label: str) -> set[tuple[str, str]]:
            if not layout.by_paths:
                return {("", fold_label(label))}
            # A child with its parent's label would read as padding, so it has that key too.
            return {(other, fold_label(label)) for other in (*(self.parents[id] or [""]), id)}

        taken = {key for id in self.old_parents for key in keys(id, self.labels.get(id, id))}
        for id in sorted(self.new, key=lambda id: len(self.lineage(id, self.parents))):
            term = self.new[id]
            label = term.label
            if layout.path is not None:
                label = " ".join(label.replace(layout.separator.strip(), " ").split()) or id
            stem, number = label, 1
            while keys(id, label) & taken:
                number += 1
                label = f"{stem} ({number})"
            taken |= keys(id, label)
            if label != term.label:
                logger.warning("the table can hold '%s' only as '%s'", term.label, label)
            self.labels[id] = label

    def warn_of_lost_texts(self) -> None:
        """The table keeps its columns, so what a new term has beyond them is not written."""
        for name, column in (
            ("definition", self.layout.definition),
            ("synonyms", self.layout.synonyms),
        ):
            lost = (t.label for t in self.new.values() if column is None and getattr(t, name))
            for warning in count_warning(
                "new term", f"whose {name} the table has no column for", lost
            ):
                logger.warning("%s", warning)

    def new_row(self, id: str) -> Row:
        """A further row for a term: a copy of its first, or else made from what is known of it."""
        layout, rows = self.layout, self.table.rows
        if id in self.rows_of:
            row = list(rows[self.rows_of[id][0]])
        else:
            term = self.new.get(id, Term(id, ""))
            row = [""] * len(self.table.columns)
            for column, text in (
                (layout.id, id),
                (layout.key, id),
                (layout.label, self.labels.get(id, id)),
                (layout.definition, term.definition),
                (layout.synonyms, join_cell([synonym.text for synonym in term.synonyms])),
            ):
                if column is not None:
                    row[column] = text
        self.rows_of[id].append(len(rows))
        rows.append(row)
        return row

    def lineage(self, id: str, parents: dict[str, dict[str, None]]) -> list[str]:
        """The ids from a root down to a term, by first parents."""
        upwards = {id: None}
        while True:
            id = next((parent for parent in parents.get(id, ()) if parent not in upwards), "")
            if id not in self.labels:
                return list(reversed(upwards))
            upwards[id] = None

    def write_path(self, row: Row, lineage: list[str]) -> None:
        """Write a path into a row's column of paths or of levels, adding levels if need be."""
        layout = self.layout
        steps = [self.labels.get(id, id) for id in lineage]
        if not self._paths_end_in_term:
            steps.pop()
        if layout.path is not None:
            row[layout.path] = layout.separator.join(steps)
            if layout.ids_in_path:
                row[layout.path] = self._with_id(lineage[-1], row[layout.path])
        if layout.levels:
            while len(layout.levels) < len(steps):
                self._add_level()
            for depth, column in enumerate(layout.levels):
                row[column] = steps[depth] if depth < len(steps) else ""
            for depth, ids in enumerate(layout.level_ids):
                if ids is not None:
                    row[ids] = lineage[depth] if depth < len(steps) else ""

    def _with_id(self, id: str, path: str) -> str:
        """The path after its id, as in the other rows, if that can be read back."""
        texts = (cell(row, self.layout.path) for row in self.taxonomy.table.rows)
        _, separator, _ = next(filter(None, map(ID_AND_PATH.fullmatch, texts))).groups()
        text = id + separator + path
        return text if id_and_path(text) == (id, path) else path

    def _do_paths_end_in_term(self) -> bool:
        """Whether a path ends in its row's label, or stops at the parent as a category does."""
        layout, rows = self.layout, self.table.rows
        if layout.label is None or not layout.has_paths:
            return True
        ends = sum(
            self.taxonomy.stated_steps(row, ())[-1:] == [cell(row, layout.label)] for row in rows
        )
        return ends > len(rows) / 2

    def _add_level(self) -> None:
        levels, ids = self.layout.levels, self.layout.level_ids
        default = f"Level {len(levels) + 1}"
        if ids:
            ids.append(self._add_next_column(ids[-1], f"{default} id"))
        levels.append(self._add_next_column(levels[-1], default))

    def _add_next_column(self, last: int | None, default: str) -> int:
        """Add a column that is named like `last`, with the next number."""
        old = default if last is None else self.table.columns[last]
        name, numbered = re.subn(r"\d+", lambda number: str(int(number[0]) + 1), old)
        return self.add_column(name if not old or (numbered and last is not None) else default)

    def add_column(self, name: str) -> int:
        """Add it last, so that the other columns stay under their titles."""
        self.table.columns.append(name)
        for row in self.table.rows:
            row.append("")
        return len(self.table.columns) - 1


Edges = Iterable[tuple[str, str]]


def completed_table(
    ontology: Ontology, new_terms: Iterable[Term], added: Edges = (), deleted: Edges = ()
) -> Table:
    r"""The table that an ontology was read from, with new terms and changed edges.

    Old rows keep their order and their untouched cells, and new rows follow them.

    Args:
        ontology: An ontology that was read from a table.
        new_terms: The terms to add, each with its `parents`.
        added: The edges to add, as pairs of a child's id and a parent's.
        deleted: The edges to remove, likewise.

    Returns:
        A new table, which `tables.save_table` writes.

    Raises:
        OptionError: If the ontology was not read from a table.
        DecisionError: If a new term's id is in use, or a moved term is not in the table.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "tea.csv").write_text("id,label,parent\n1,tea,\n")
    ...     tea = Ontology.load(Path(folder, "tea.csv"))
    >>> completed_table(tea, [Term("2", "oolong", parents=("1",))]).rows
    [['1', 'tea', ''], ['2', 'oolong', '1']]
    """
    if ontology.table is None or ontology.layout is None:
        raise OptionError("the ontology was not read from a table")
    taxonomy = TaxonomyTable(ontology.table, ontology.layout)
    editor = _EDITORS[taxonomy.layout.shape](ontology, taxonomy, list(new_terms))
    for child, parent in deleted:
        editor.parents_of(child).pop(editor.table_id(parent), None)
    for child, parent in added:
        editor.parents_of(child)[editor.table_id(parent)] = None
    editor.disambiguate_labels()
    editor.warn_of_lost_texts()
    editor.edit()
    table = editor.table
    table.lines = table.lines + [NEW_ROW] * (len(table.rows) - len(table.lines))
    return table


class _ParentColumnEditor(TableEditor):
    """A table with a column of parents, or a flat list, which gets one."""

    def edit(self) -> None:
        changed = [id for id, now in self.parents.items() if now != self.old_parents.get(id)]
        if self.layout.parent_column is None and any(self.parents[id] for id in changed):
            self._add_parent_column()
        # With no list in any cell, a table that repeats terms has a row for each edge.
        row_per_edge = not self.taxonomy.list_separator and (
            not self.layout.has_ids or any(len(rows) > 1 for rows in self.rows_of.values())
        )
        for id in changed:
            self._set_parents(id, row_per_edge)
        named = {parent for parents in self.parents.values() for parent in parents}
        for id in self.parents:
            if id not in self.rows_of and id not in named:
                self.new_row(id)
        if self.layout.has_paths:
            for id, rows in self.rows_of.items():
                lineage = self.lineage(id, self.parents)
                if id in self.new or lineage != self.lineage(id, self.old_parents):
                    for index in rows:
                        self.write_path(self.table.rows[index], lineage)

    def _add_parent_column(self) -> None:
        if self.table.is_list:
            self.table.columns = ["label"]
        self.layout.parent = self.add_column("parent" if self.table.has_header else "")
        self.taxonomy.parents_by_label = not self.layout.has_ids

    def _set_parents(self, id: str, row_per_edge: bool) -> None:
        """Keep the parents that a term's rows still state, and put new ones where there is room."""
        entries, wanted = self.taxonomy.entries, self.parents[id]
        pending = [parent for parent in wanted if parent not in self.old_parents.get(id, ())]
        if id not in self.rows_of:
            self.new_row(id)
        for index in list(self.rows_of[id]):
            stated = entries[index].parents if index < len(entries) else {}
            kept = {parent: text for parent, text in stated.items() if parent in wanted}
            while pending and not (row_per_edge and kept):
                kept[pending.pop(0)] = ""
            if kept != stated:
                self._write_parents(self.table.rows[index], kept)
        for parent in pending:
            self._write_parents(self.new_row(id), {parent: ""})

    def _write_parents(self, row: Row, parents: dict[str, str]) -> None:
        """Write parents, each by the text that named it, or else as the table names others."""
        layout, separator = self.layout, self.taxonomy.list_separator or "|"
        column = layout.parent_column
        assert column is not None
        row[column] = join_cell(
            [text or self._parent_text(id) for id, text in parents.items()], separator
        )
        if layout.parent_label is not None and layout.parent_label != column:
            labels = [self.labels.get(id, "") for id in parents]
            row[layout.parent_label] = join_cell(labels, separator)

    def _parent_text(self, id: str) -> str:
        """How a cell names a parent: as the table does, unless other terms share its label."""
        if not self.taxonomy.parents_by_label or id not in self.labels:
            return self.taxonomy.keys.get(id, id)
        label = self.labels[id]
        return id if self.layout.has_ids and self._label_counts[fold_label(label)] > 1 else label

    @cached_property
    def _label_counts(self) -> Counter[str]:
        return Counter(fold_label(label) for label in self.labels.values())


class _PathEditor(TableEditor):
    """A table of paths or levels, where moving a term changes the rows of all below it."""

    def edit(self) -> None:
        taxonomy, rows = self.taxonomy, self.table.rows
        lineages: dict[int, list[str]] = {}
        for id, indexes in self.rows_of.items():
            pending = [p for p in self.parents[id] if p not in self.old_parents[id]]
            for index in indexes:
                lineage = taxonomy.entries[index].lineage
                if not self._is_still_valid(lineage):
                    lineage = self._lineage_under(id, self._choose_parent(id, lineage, pending))
                lineages[index] = lineage
        previous: Steps = ()
        for index, row in enumerate(rows):
            if index in lineages:
                steps = tuple(self.labels[id] for id in lineages[index])
                # Read again, since a row's empty cells repeat the row above, which may have moved.
                stated = taxonomy.steps(row, previous)
                if list(map(fold_label, stated)) != list(map(fold_label, steps)):
                    self.write_path(row, lineages[index])
                previous = steps
        self._add_missing_paths(list(lineages.values()))

    def _choose_parent(self, id: str, old_lineage: list[str], pending: list[str]) -> str | None:
        """For a row whose path must change: its own parent, or else a new one, or else any."""
        if len(old_lineage) > 1 and old_lineage[-2] in self.parents[id]:
            return old_lineage[-2]
        if pending:
            return pending.pop(0)
        return next(iter(self.parents[id]), None)

    def _add_missing_paths(self, lineages: list[list[str]]) -> None:
        """Give a row to each new term, and to each edge that no path holds."""
        # Each edge as (parent, child). A root's parent is None.
        held = {edge for lineage in lineages for edge in pairwise([None, *lineage])}
        for id, parents in self.parents.items():
            for parent in parents or [None]:
                if id in self.new or (parent, id) not in held:
                    self.write_path(self.new_row(id), self._lineage_under(id, parent))
        if not self.layout.has_ids:
            repeated = (self.labels[id] for id, above in self.parents.items() if len(above) > 1)
            state = "under several parents, which a table with no ids reads as separate terms"
            for warning in count_warning("term", state, repeated):
                logger.warning("%s", warning)

    def _is_still_valid(self, lineage: list[str]) -> bool:
        """Whether every edge of a path remains, and its first term has gained no parent."""
        top = lineage[0]
        rooted = not self.parents[top] or self.parents[top] == self.old_parents[top]
        return rooted and all(parent in self.parents[child] for parent, child in pairwise(lineage))

    def _lineage_under(self, id: str, parent: str | None) -> list[str]:
        return [id] if parent is None else [*self.lineage(parent, self.parents), id]


class _ImpliedParentEditor(TableEditor):
    """A table whose codes, or the order of its rows, imply the hierarchy.

    New rows go at the end, so the changes are refused unless the table then reads as it should.
    """

    def edit(self) -> None:
        layout = self.layout
        for id in self.new:
            row = self.new_row(id)
            if layout.ids_in_label and layout.label is not None:
                row[layout.label] = f"{id} {self.labels[id]}"
            elif layout.code is not None:
                row[layout.code] = id
        lines = list(range(1, len(self.table.rows) + 1))
        terms = TaxonomyTable(replace(self.table, lines=lines), layout).document.terms
        for id, parents in self.parents.items():
            if id not in terms or set(terms[id]["parents"]) != set(parents):
                raise DecisionError(
                    f"{self.table.source} cannot hold the place of '{self.labels.get(id, id)}', "
                    f"since {_LIMITS[layout.shape]}; write the changes to a file of their own"
                )


_LIMITS = {
    "codes": "a term's code must extend that of its one parent",
    "depth": "its hierarchy lies in the order of its rows",
    "indentation": "its hierarchy lies in the order of its rows",
    "children": "it lists each term's children",
}
_EDITORS: dict[str, type[TableEditor]] = {
    "parents": _ParentColumnEditor,
    "flat": _ParentColumnEditor,
    "paths": _PathEditor,
    "levels": _PathEditor,
    **dict.fromkeys(_LIMITS, _ImpliedParentEditor),
}
