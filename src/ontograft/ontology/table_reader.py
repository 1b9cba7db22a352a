"""Reading a taxonomy from a table, in the shape that its `TableLayout` gives.

The steps of paths are matched whatever their case and spacing. `table_references` resolves the
cells that name parents, and `table_codes` finds the parents that codes or depths imply.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from ontograft.errors import InputError
from ontograft.ontology.document import (
    MAX_NESTING,
    ColumnChoice,
    Facts,
    OntologyDocument,
    new_facts,
)
from ontograft.ontology.ids import file_base, is_iri
from ontograft.ontology.language_names import language_code
from ontograft.ontology.messages import count_warning
from ontograft.ontology.table_codes import ParentRows, parents_by_code, parents_by_depth
from ontograft.ontology.table_columns import COLUMN_NAMES, plain_id
from ontograft.ontology.table_detection import detect_layout
from ontograft.ontology.table_layout import TableLayout, cell, id_and_path, indentation_depths
from ontograft.ontology.table_references import ReferenceResolver, nested_references
from ontograft.ontology.vocabulary import ANNOTATIONS, OBSOLETE_STATUSES, add_annotation
from ontograft.runtime.files import FilePath
from ontograft.tables import (
    Table,
    blank_missing,
    is_missing,
    is_yes,
    parse_table,
    read_table,
    split_cell,
    split_free_text,
)
from ontograft.text.tokens import fold_label

# The labels on a path, from the root down.
Steps = tuple[str, ...]


def read_taxonomy(
    data: bytes | None, path: FilePath, encoding: str | None, choice: ColumnChoice
) -> OntologyDocument:
    """The terms in a table. `data` is the content of `path`, or None for a folder."""
    read = partial(read_table, path) if data is None else partial(parse_table, data, path)
    named = [name for names in choice.names.values() for name in names if not name.isdecimal()]
    table = read(expected=[*COLUMN_NAMES, *named], encoding=encoding, by_content=True)
    return TaxonomyTable(table, detect_layout(table, choice)).document


@dataclass
class RowEntry:
    """What one row says.

    Attributes:
        id: The term that it states; empty if it states none.
        parents: The id of each parent that the row gives, with the way that a cell writes it.
        path: In a table of paths or levels, the labels from a root down to the term.
        lineage: The ids of those steps.
    """

    id: str = ""
    parents: dict[str, str] = field(default_factory=dict)
    path: Steps = ()
    lineage: list[str] = field(default_factory=list)


class TaxonomyTable:
    """A table's terms, and what each row says, by which the table can be edited.

    Attributes:
        entries: What each row says.
        labels: Each term's label, by its id.
        keys: The key by which cells name each term, if the layout has a column of keys.
        list_separator: What parts several parents in a cell, if any cell has several.
        parents_by_label: Whether cells name parents by label, and not by id.
    """

    def __init__(self, table: Table, layout: TableLayout) -> None:
        self.table = table
        self.layout = layout
        self.document = OntologyDocument(
            table.source, "table", base=file_base(table.source), table=table, layout=layout
        )
        self.entries = [RowEntry() for _ in table.rows]
        self.labels: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.list_separator = ""
        self.parents_by_label = layout.parent is None or not layout.has_ids
        self._id_at: dict[Steps, str] = {}
        self._rows = list(table.rows)
        if table.has_directives:
            self._rows[0] = [""] * len(table.columns)
        if layout.shape == "levels" and layout.level_ids:
            self._read_levels_with_ids()
        elif layout.by_paths:
            self._read_paths()
        elif layout.shape in ("codes", "depth", "indentation"):
            self._read_implied_parents()
        else:
            self._read_stated_parents()
        self._read_other_columns()
        self._add_warnings()

    def stated_steps(self, row: list[str], previous: Steps) -> list[str]:
        """A row's levels or path. Empty cells before its first level repeat the row above."""
        layout = self.layout
        if layout.levels:
            cells = [cell(row, column) for column in layout.levels]
            indent = next((index for index, text in enumerate(cells) if text), 0)
            return list(filter(None, [*previous[:indent], *cells[indent:]]))
        text = cell(row, layout.path)
        text = id_and_path(text)[1] if layout.ids_in_path else text
        return list(filter(None, map(str.strip, text.split(layout.separator.strip()))))

    def steps(self, row: list[str], previous: Steps) -> Steps:
        """The labels from a root down to the row's term."""
        steps = self.stated_steps(row, previous)
        if (label := cell(row, self.layout.label)) and steps[-1:] != [label]:
            steps.append(label)
        if self.layout.has_ids:
            return tuple(steps)
        # Short branches are often padded by repeating their last level.
        return tuple(step for step, _ in groupby(steps))

    def _refusal(self, cause: str, index: int) -> InputError:
        return InputError(self.table.source, cause, self.table.place(index))

    def _declare_row(self, id: str, label: str, row: list[str]) -> bool:
        """Like `_declare`, where a term may have a row for each language."""
        language = self._language(self.layout.label, row)
        if self.layout.language is None or not label:
            return self._declare(id, label)
        labels = self.document.terms.setdefault(id, new_facts())["labels"]
        labels.append((len(labels), label, language))
        self.labels.setdefault(id, label)
        return True

    def _declare(self, id: str, label: str) -> bool:
        """Note a term that a row names; false if its id already has another label."""
        facts = self.document.terms.setdefault(id, new_facts())
        known = self.labels.get(id)
        if label and known and label != known and fold_label(label) != fold_label(known):
            self.document.repeated_ids[id] = [known, label]
            return False
        # Of two spellings the first in sorted order is kept, whatever the order of the rows.
        if label and (not known or label < known):
            self.labels[id] = label
            facts["labels"] = [(0, label, self._language(self.layout.label))]
        return True

    def _language(self, column: int | None, row: list[str] | None = None) -> str:
        """The language that a column's name states, or else that a row does."""
        stated = cell(row, self.layout.language).lower().replace("_", "-") if row else ""
        by_name = "" if column is None else self.layout.languages.get(column, "")
        return by_name or language_code(stated) or stated

    def _add_lineage(self, entry: RowEntry, ids: list[str]) -> None:
        """Declare each step of a row's path, below the one before."""
        parent = ""
        for id, label in zip(ids, entry.path, strict=True):
            self._declare(id, label)
            parents = self.document.terms[id]["parents"]
            if parent and parent not in parents:
                parents.append(parent)
            parent = id
        entry.id, entry.lineage = parent, ids

    def _check_depth(self, depth: int, index: int) -> None:
        if depth > MAX_NESTING:
            raise self._refusal(f"a path is longer than the limit of {MAX_NESTING} steps", index)

    def _read_paths(self) -> None:
        """Make a term of every step. One with no id of its own takes its path as its id."""
        layout = self.layout
        path: Steps = ()
        for index, (row, entry) in enumerate(zip(self._rows, self.entries, strict=True)):
            entry.path = self.steps(row, path)
            path = entry.path or path
            self._check_depth(len(path), index)
            id = plain_id(cell(row, layout.id))
            if layout.ids_in_path:
                id = id_and_path(cell(row, layout.path))[0]
            if id and entry.path and self._id_at.setdefault(path, id) != id:
                cause = f"'{' > '.join(path)}' has two ids, {self._id_at[path]} and {id}"
                raise self._refusal(cause, index)
        self._unify_spellings()
        for entry in self.entries:
            paths = (entry.path[: depth + 1] for depth in range(len(entry.path)))
            self._add_lineage(
                entry, [self._id_at.get(steps) or " > ".join(steps) for steps in paths]
            )

    def _unify_spellings(self) -> None:
        """Spell each step as its own row does, or else as most paths do."""
        keys = [tuple(map(fold_label, entry.path)) for entry in self.entries]
        votes: dict[Steps, Counter[str]] = defaultdict(Counter)
        for entry, key in zip(self.entries, keys, strict=True):
            for depth, step in enumerate(entry.path, 1):
                has_own_row = entry.path[:depth] in self._id_at  # That outvotes all other rows.
                votes[key[:depth]][step] += len(keys) if has_own_row else 1
        usual = {key: max(sorted(steps), key=steps.__getitem__) for key, steps in votes.items()}
        id_at = {}
        for entry, key in zip(self.entries, keys, strict=True):
            stated = entry.path
            entry.path = tuple(
                step if stated[:depth] in self._id_at else usual[key[:depth]]
                for depth, step in enumerate(stated, 1)
            )
            if stated in self._id_at:
                id_at[entry.path] = self._id_at[stated]
        self._id_at = id_at

    def _read_levels_with_ids(self) -> None:
        """Each level has a label and an id, so namesakes in one branch are told apart."""
        layout = self.layout
        columns = [*zip(layout.level_ids, layout.levels, strict=True), (layout.id, layout.label)]
        previous: list[tuple[str, str]] = []
        for index, (row, entry) in enumerate(zip(self._rows, self.entries, strict=True)):
            stated = [(plain_id(cell(row, ids)), cell(row, labels)) for ids, labels in columns]
            stated = [("" if is_missing(id) else id, label) for id, label in stated]
            indent = next((depth for depth, step in enumerate(stated) if any(step)), 0)
            previous = [*previous[:indent], *stated[indent:]]
            steps: dict[str, str] = {}
            for id, label in filter(any, previous):
                if not id and label in list(steps.values())[-1:]:
                    continue  # A short branch is padded by repeating its last level.
                steps.setdefault(id or " > ".join([*list(steps)[-1:], label]), label)
            self._check_depth(len(steps), index)
            entry.path = tuple(steps.values())
            self._add_lineage(entry, list(steps))
            for (id, _), column in zip(stated, layout.level_definitions, strict=False):
                if id and not is_missing(text := cell(row, column)):
                    self.document.terms[id]["definitions"] = [(0, text, "")]

    def _parent_rows(self) -> ParentRows:
        layout, rows = self.layout, self._rows
        if layout.shape == "codes":
            in_labels = (layout.id_and_label(row)[0] for row in rows)
            in_cells = (plain_id(cell(row, layout.code)) for row in rows)
            codes = list(in_labels if layout.ids_in_label else in_cells)
            return parents_by_code(codes, is_certain=not layout.ids_in_label) or [None] * len(rows)
        if layout.depth is not None:
            return parents_by_depth([self._stated_depth(index) for index in range(len(rows))])
        if layout.level_ids:
            return parents_by_depth(list(map(layout.staggered_id, rows)))
        assert layout.label is not None
        return parents_by_depth(indentation_depths(self.table, layout.label))

    def _stated_depth(self, index: int) -> int | None:
        text = cell(self._rows[index], self.layout.depth).removesuffix(".0")
        if not is_missing(text) and not (text.isdecimal() and len(text) < 19):
            raise self._refusal(f"the depth {text[:40]!r} is no whole number", index)
        return None if is_missing(text) else int(text)

    def _read_implied_parents(self) -> None:
        """A row with no id of its own takes its parent's id and its label as one."""
        parent_rows = self._parent_rows()
        # Only codes can have their parent on a later row, and they need none to make an id.
        depths: dict[int | None, int] = {None: 0}
        for index, (row, entry) in enumerate(zip(self._rows, self.entries, strict=True)):
            id, label = self.layout.id_and_label(row)
            above = parent_rows[index]
            depths[index] = depths.get(above, 0) + 1
            self._check_depth(depths[index], index)
            if not id and label:
                id = " > ".join(
                    filter(None, ["" if above is None else self.entries[above].id, label])
                )
            if id and self._declare_row(id, label, row):
                entry.id = id
        for entry, above in zip(self.entries, parent_rows, strict=True):
            if entry.id and above is not None and (parent := self.entries[above].id):
                entry.parents[parent] = ""
                self.document.terms[entry.id]["parents"].append(parent)

    def _read_stated_parents(self) -> None:
        """Declare every row's term, and then resolve the parents, which may come on later rows."""
        layout, rows = self.layout, self._rows
        self._declare_rows()
        ids = {id: id for id in self.document.terms} | {key: id for id, key in self.keys.items()}
        column = layout.children if layout.shape == "children" else layout.parent_column
        cells = [cell(row, column) for row in rows]
        resolver = ReferenceResolver(ids, self.labels, cells, layout.has_ids, self._refusal)
        by_label = by_id = 0
        # Sorted, so that the spelling of a parent with no row does not depend on the rows' order.
        for index in sorted(range(len(rows)), key=cells.__getitem__):
            entry = self.entries[index]
            for text, id in self._named_terms(index, column, resolver).items():
                if layout.shape == "children" and entry.id and id in self.document.terms:
                    self.document.terms[id]["parents"].append(entry.id)
                    continue
                entry.parents[id] = text
                if id != text and fold_label(text) == fold_label(self.labels.get(id, "")):
                    by_label += 1
                else:
                    by_id += 1
            if entry.id and layout.shape == "parents":
                self.document.terms[entry.id]["parents"] += entry.parents
        self.parents_by_label |= by_label > by_id
        self.list_separator = resolver.list_separator

    def _declare_rows(self) -> None:
        layout = self.layout
        path: Steps = ()
        for row, entry in zip(self._rows, self.entries, strict=True):
            id, label = layout.id_and_label(row)
            if layout.label is None and layout.has_paths:
                path = self.steps(row, path)
                label = path[-1] if path else ""
            key = plain_id(cell(row, layout.key))
            id = id or key or label
            if not label and layout.label is None and not is_iri(id):
                label = id
            if id and self._declare_row(id, label, row):
                entry.id = id
                if key:
                    self.keys[id] = key

    def _named_terms(
        self, index: int, column: int | None, resolver: ReferenceResolver
    ) -> dict[str, str]:
        """The id of each term that a row names as a parent or child, by the text that names it."""
        layout, row = self.layout, self._rows[index]
        if column is None:
            return {}
        stated = cell(row, column) or cell(row, layout.parent_label)
        texts = nested_references(row[column]) or resolver.split(stated, index)
        found = {}
        for text in texts:
            id = resolver.resolve(text, self.entries[index].id, index)
            if id is None:
                id = text
                # A term that has no row is still a term, if the table gives its name.
                is_name = not layout.has_ids or (not cell(row, layout.parent) and not is_iri(text))
                label = cell(row, layout.parent_label) if len(texts) == 1 else ""
                if is_name or label:
                    label = ("" if is_iri(text) else text) if is_name else label
                    self._declare(id, label)
                    resolver.add(id, label)
            if id:
                found[text] = id
        return found

    def _read_other_columns(self) -> None:
        """Read definitions, synonyms and the like, and count the cells that are left out."""
        layout, table, document = self.layout, self.table, self.document
        # BioPortal's CSV names its further columns by the IRI of their property.
        annotations = {
            at: name
            for at, name in enumerate(table.columns)
            if name in ANNOTATIONS and at not in layout.used
        }
        stating = [(row, e.id) for row, e in zip(self._rows, self.entries, strict=True) if e.id]
        for row, id in stating:
            facts = document.terms[id]
            self._read_cells(row, facts)
            for column, predicate in annotations.items():
                for text in split_cell(row[column]):
                    add_annotation(facts, predicate, text)
        # That CSV also repeats synonyms of every scope in one column.
        scoped = {(id, s[0]) for id, f in document.terms.items() for s in f.get("synonyms", ())}
        for column in layout.columns_of("synonyms"):
            cells = blank_missing([cell(row, column) for row, _ in stating])
            for (row, id), texts in zip(stating, cells, strict=True):
                new = (text for text in split_free_text(texts) if (id, text) not in scoped)
                language = self._language(column, row)
                document.terms[id]["synonyms"] += ((text, "exact", language, "") for text in new)
        for at in set(range(len(table.columns))) - layout.used - set(annotations):
            if count := sum(1 for row, _ in stating if row[at]):
                name = table.columns[at]
                document.left_out[f"column '{name}'" if name else f"column {at + 1}"] += count

    def _read_cells(self, row: list[str], facts: Facts) -> None:
        layout = self.layout
        for column in layout.columns_of("definition"):
            if not is_missing(text := cell(row, column)):
                facts["definitions"].append((0, text, self._language(column, row)))
        for column, role in layout.further.items():
            if role == "label" and not is_missing(text := cell(row, column)):
                facts["labels"].append((1, text, self._language(column)))
        mark = cell(row, layout.obsolete)
        if is_yes(mark) or mark.lower() in OBSOLETE_STATUSES:
            facts["obsolete"].append(True)
        for kind, at in (
            ("replaced_by", layout.replaced_by),
            ("xrefs", layout.xrefs),
            ("notations", layout.notation),
        ):
            if at is not None:
                facts[kind] += (id for id in split_free_text(cell(row, at)) if not is_missing(id))

    def _add_warnings(self) -> None:
        layout, table, document = self.layout, self.table, self.document
        document.notes.append(f"{table.source}: {layout.describe(table)}")
        document.warnings += (f"{table.source}: {doubt}" for doubt in layout.doubts)
        nameless = (
            table.place(index)
            for index, (row, entry) in enumerate(zip(self._rows, self.entries, strict=True))
            if not entry.id and not any(layout.id_and_label(row))
        )
        document.warnings += count_warning("row", "with no id or label", nameless)
