"""What editing any taxonomy table takes: the hierarchy that it should hold, and new rows.

`table_completion` has a subclass for each shape of table.
"""

import logging
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace

from ontograft.errors import DecisionError
from ontograft.ontology.messages import count_warning
from ontograft.ontology.model import Term
from ontograft.ontology.ontology import Ontology
from ontograft.ontology.table_layout import ID_AND_PATH, cell, id_and_path
from ontograft.ontology.table_reader import TaxonomyTable
from ontograft.tables import join_cell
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

    def check_places(self, terms: Iterable[str], cause: str) -> None:
        """Refuse the changes unless the table now reads as it should.

        Args:
            terms: In a table with no ids, the term of each row, since reading names those by path.
        """
        lines = list(range(1, len(self.table.rows) + 1))
        read = TaxonomyTable(replace(self.table, lines=lines), self.layout)
        ids = {id: id for id in self.parents}
        if self.layout.shape != "children":
            ids |= {id: entry.id for id, entry in zip(terms, read.entries, strict=True)}
        elif not self.layout.has_ids:
            ids |= {id: self.labels[id] for id in self.new}
        for id, parents in self.parents.items():
            found = read.document.terms.get(ids[id])
            if found is None or set(found["parents"]) != {ids.get(p, p) for p in parents}:
                raise DecisionError(
                    f"{self.table.source} cannot hold the place of '{self.labels.get(id, id)}', "
                    f"since {cause}; write the changes to a file of their own"
                )

    def add_column(self, name: str) -> int:
        """Add it last, so that the other columns stay under their titles."""
        self.table.columns.append(name)
        for row in self.table.rows:
            row.append("")
        return len(self.table.columns) - 1
