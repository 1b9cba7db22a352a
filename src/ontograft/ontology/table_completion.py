"""A taxonomy table with changes made in it, by an editor for each shape of table.

Each rewrites only the rows that no longer state the hierarchy, and adds rows for new terms.
"""

import logging
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from ontograft.errors import OptionError
from ontograft.ontology.messages import count_warning
from ontograft.ontology.model import Term
from ontograft.ontology.ontology import Ontology
from ontograft.ontology.table_editor import Row, TableEditor
from ontograft.ontology.table_layout import cell, indentation
from ontograft.ontology.table_reader import Steps, TaxonomyTable
from ontograft.tables import NEW_ROW, Table, join_cell
from ontograft.text.tokens import fold_label

logger = logging.getLogger(__name__)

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


class _ChildrenColumnEditor(TableEditor):
    """A table that lists each term's children."""

    def edit(self) -> None:
        column, separator = self.layout.children, self.taxonomy.list_separator or "|"
        assert column is not None
        for id in self.new:
            self.new_row(id)
        for id, parents in self.parents.items():
            label = self.labels.get(id, id)
            name = self.taxonomy.keys.get(id, id) if self.layout.has_ids else label
            for parent in parents.keys() ^ self.old_parents.get(id, {}).keys():
                row = self.table.rows[self.rows_of[parent][0]]
                listed = [text.strip() for text in row[column].split(separator.strip() or None)]
                kept = [text for text in listed if text not in ("", id, name, label)]
                row[column] = join_cell([*kept, name] if parent in parents else kept, separator)
        self.check_places(self.parents, "its children are listed in a way that cannot be edited")


class _ImpliedParentEditor(TableEditor):
    """A table whose codes, or the order of its rows, imply the hierarchy.

    A new term's row goes after those of its parent's branch. No existing term can move, since its
    code or its row would have to.
    """

    def edit(self) -> None:
        layout, table = self.layout, self.table
        lineages = {id: self.lineage(id, self.parents) for id in self.parents}
        # The term of each row, and the index that the row has in `table` until they are sorted.
        order = [(entry.id, index) for index, entry in enumerate(self.taxonomy.entries)]
        for id in sorted(self.new, key=lambda id: len(lineages[id])):
            parent = next(iter(self.parents[id]), None)
            branch = [
                at for at, (other, _) in enumerate(order) if parent in lineages.get(other, ())
            ]
            row = self.new_row(id)
            if layout.ids_in_label and layout.label is not None:
                row[layout.label] = f"{id} {self.labels[id]}"
            elif layout.code is not None:
                row[layout.code] = id
            self._write_depth(row, id, parent)
            order.insert(max(branch, default=len(order) - 1) + 1, (id, len(table.rows) - 1))
        table.rows = [table.rows[index] for _, index in order]
        table.lines = [table.lines[i] if i < len(table.lines) else NEW_ROW for _, i in order]
        self.check_places([id for id, _ in order], _LIMITS[layout.shape])

    def _write_depth(self, row: Row, id: str, parent: str | None) -> None:
        """Give a row the depth or indent of its siblings, or else one step more than its parent."""
        layout, rows = self.layout, self.table.rows
        siblings = (
            self.rows_of[other][0]
            for other, above in self.parents.items()
            if other != id and other in self.rows_of and next(iter(above), None) == parent
        )
        sibling = next(siblings, None)
        model = sibling if sibling is not None else self.rows_of.get(parent or "", [None])[0]
        if model is None:
            return
        if layout.depth is not None:
            depth = cell(rows[model], layout.depth).removesuffix(".0")
            is_deeper = sibling is None and depth.isdecimal()
            row[layout.depth] = str(int(depth) + 1) if is_deeper else depth
        if layout.is_indented and (column := layout.label) is not None:
            indents = [each[column][: indentation(each[column])] for each in rows]
            step = "" if sibling is not None else min(filter(None, indents), key=len, default="  ")
            row[column] = indents[model] + step + row[column]


_LIMITS = {
    "codes": "a term's code must extend that of its one parent",
    "depth": "the order of its rows gives each term one parent, and no row is moved",
    "indentation": "the order of its rows gives each term one parent, and no row is moved",
}
_EDITORS: dict[str, type[TableEditor]] = {
    "parents": _ParentColumnEditor,
    "flat": _ParentColumnEditor,
    "paths": _PathEditor,
    "levels": _PathEditor,
    "children": _ChildrenColumnEditor,
    **dict.fromkeys(_LIMITS, _ImpliedParentEditor),
}
