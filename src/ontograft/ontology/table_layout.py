"""`TableLayout`: the role of each column of a taxonomy table, and where its hierarchy lies."""

import re
from dataclasses import dataclass, field
from typing import Literal

from ontograft.ontology.table_columns import COLUMN_NAMES, INDENT, plain_id
from ontograft.tables import Table

__all__ = ["COLUMN_NAMES", "TableLayout"]

# Where a table states its hierarchy.
Shape = Literal["parents", "children", "paths", "levels", "codes", "depth", "indentation", "flat"]
# The roles that one column plays, with what a description calls its cells.
SINGLE_ROLES = {
    "id": "ids",
    "label": "labels",
    "parent": "parents",
    "parent_label": "parents' labels",
    "key": "the keys that parents refer to",
    "children": "children",
    "path": "paths",
    "code": "the hierarchy in the codes",
    "depth": "the depth of each row",
    "language": "each row's language",
    "notation": "notations",
    "definition": "definitions",
    "synonyms": "synonyms",
    "obsolete": "obsolete marks",
    "replaced_by": "replacements",
    "xrefs": "cross-references",
}
# A list of paths may give each an id, as Google's and Shopify's product taxonomies do.
ID_AND_PATH = re.compile(r"((?=\S*(?:\d|://))\S++)(\s++[-:]\s++)(.+)", re.DOTALL)
_HEADING_LEVELS = 7
_NUMBER_AND_LABEL = re.compile(
    r"((?=[^\s\d]*+\d)\S{1,40}?|[A-Z]{1,4})[.,:;)]?\s++(?:[-\u2013:]\s++)?(.+)", re.DOTALL
)


@dataclass
class TableLayout:
    """The index of the column that plays each role, or None if the table lacks it.

    Attributes:
        label: Of labels in several languages, those in the wanted one.
        parent: Each row's parents, by id, key or label.
        key: The values by which `parent` names rows, if those are not their ids.
        children: Each row's children, named as parents would be.
        code: Codes that extend their parents' codes. It may also be `id`, `notation` or `label`.
        depth: A number that is greater than that of the row's parent, which is above it.
        language: The language of each row, where a term has a row for each.
        levels: The columns of a path's steps, from the root down.
        level_ids: The ids beside each of `levels`. With no `levels`, a row has its id in one of
            these columns, which tells its depth.
        level_definitions: The definitions beside each of `levels`, if any has them.
        separator: What parts the steps in a column of paths.
        ids_in_path: Whether each path has its id before it.
        ids_in_label: Whether each label has its id before it, as in "1.1 Saws".
        label_follows_id: Whether a row's label is in the cell after its one of `level_ids`.
        is_indented: Whether a label's indentation tells its depth.
        further: More columns of a "label", "definition" or "synonyms", with that role.
        languages: The language of each column of text that states one.
        doubts: Warnings that name the columns which may have been misjudged.
    """

    id: int | None = None
    label: int | None = None
    parent: int | None = None
    parent_label: int | None = None
    key: int | None = None
    children: int | None = None
    path: int | None = None
    code: int | None = None
    depth: int | None = None
    language: int | None = None
    notation: int | None = None
    definition: int | None = None
    synonyms: int | None = None
    obsolete: int | None = None
    replaced_by: int | None = None
    xrefs: int | None = None
    levels: list[int] = field(default_factory=list)
    level_ids: list[int | None] = field(default_factory=list)
    level_definitions: list[int | None] = field(default_factory=list)
    separator: str = " > "
    ids_in_path: bool = False
    ids_in_label: bool = False
    label_follows_id: bool = False
    is_indented: bool = False
    further: dict[int, str] = field(default_factory=dict)
    languages: dict[int, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    @property
    def parent_column(self) -> int | None:
        return self.parent if self.parent is not None else self.parent_label

    @property
    def shape(self) -> Shape:
        """Where the hierarchy is read from. Of several places, this is the first."""
        is_stated: dict[Shape, bool] = {
            "parents": self.parent_column is not None,
            "children": self.children is not None,
            "levels": bool(self.levels),
            "paths": self.path is not None,
            "depth": self.depth is not None or bool(self.level_ids),
            "codes": self.code is not None,
            "indentation": self.is_indented,
        }
        return next((shape for shape, stated in is_stated.items() if stated), "flat")

    @property
    def has_paths(self) -> bool:
        return self.path is not None or bool(self.levels)

    @property
    def by_paths(self) -> bool:
        return self.shape in ("paths", "levels")

    @property
    def has_ids(self) -> bool:
        return self.id is not None or self.ids_in_path or self.ids_in_label or bool(self.level_ids)

    @property
    def has_labels(self) -> bool:
        return self.label is not None or self.has_paths or self.label_follows_id

    @property
    def used(self) -> set[int]:
        """The columns that are read."""
        single = (getattr(self, role) for role in SINGLE_ROLES)
        columns = [*single, *self.levels, *self.level_ids, *self.level_definitions, *self.further]
        if self.label_follows_id:
            columns.append(max(filter(None, self.level_ids)) + 1)
        return {column for column in columns if column is not None}

    def columns_of(self, role: str) -> list[int]:
        """Every column of labels, definitions or synonyms, with the main one first."""
        main = getattr(self, role)
        further = [column for column, other in self.further.items() if other == role]
        return further if main is None else [main, *further]

    def id_and_label(self, row: list[str]) -> tuple[str, str]:
        """What a row states of these, without indentation or numbering. Either may be empty."""
        id, label = plain_id(cell(row, self.id)), cell(row, self.label)
        if self.is_indented:
            label = label[indentation(label) :]
        if self.ids_in_label:
            return number_and_label(label)
        if not id and (at := self.staggered_id(row)) is not None:
            return cell(row, at), cell(row, at + 1) if self.label_follows_id else label
        return id, label

    def staggered_id(self, row: list[str]) -> int | None:
        """With `level_ids` and no `levels`, the column that holds a row's id."""
        return None if self.levels else next((at for at in self.level_ids if cell(row, at)), None)

    def describe(self, table: Table) -> str:
        """One line that says how the table is read."""

        def names(columns: list[int]) -> str:
            return ", ".join(column_name(table, column) for column in columns)

        if table.is_list:
            return f"a list {_KINDS_OF_LIST.get(self.shape, 'of labels, with no hierarchy')}"
        parts = [] if table.has_header else ["no header"]
        for role, cells in SINGLE_ROLES.items():
            if columns := self.columns_of(role):
                parts.append(f"{cells} {'of' if role == 'code' else 'from'} {names(columns)}")
        if self.levels:
            parts.append(f"levels from {names(self.levels)}")
        if ids := [column for column in self.level_ids if column is not None]:
            parts.append(f"the levels' ids from {names(ids)}")
        if self.label_follows_id:
            parts.append("labels from the cell after each id")
        elif not self.has_labels:
            parts.append("no labels but the ids")
        if self.shape == "indentation":
            parts.append("the hierarchy in the labels' indentation")
        elif self.shape == "flat":
            parts.append("no hierarchy")
        return "; ".join(parts)


_KINDS_OF_LIST = {
    "paths": "of paths",
    "codes": "of codes and labels, with any hierarchy in the codes",
    "indentation": "of labels, with the hierarchy in their indentation",
}


def column_name(table: Table, column: int) -> str:
    """What a message calls a column."""
    name = table.columns[column]
    return repr(name[:40]) if name else f"column {column + 1}"


def cell(row: list[str], column: int | None) -> str:
    """A row's text in a column that the table may lack."""
    return "" if column is None else row[column].strip()


def indentation(text: str) -> int:
    """How many characters indent a label."""
    match = INDENT.match(text)
    return match.end() if match else 0


def indentation_depths(table: Table, column: int) -> list[int | None]:
    """How far each row's label is indented; None for a row that has none."""
    texts = (row[column] for row in table.rows)
    return [_depth(text[: indentation(text)]) if text.strip() else None for text in texts]


def _depth(indent: str) -> int:
    """Markdown's headings are above all other lines."""
    return indent.count("#") - _HEADING_LEVELS if "#" in indent else len(indent.expandtabs())


def id_and_path(text: str) -> tuple[str, str]:
    """A cell's id, which may be empty, and its path.

    >>> id_and_path("12 - Food > Tea"), id_and_path("Food > Tea")
    (('12', 'Food > Tea'), ('', 'Food > Tea'))
    """
    match = ID_AND_PATH.fullmatch(text)
    return (match[1], match[3]) if match else ("", text)


def number_and_label(text: str) -> tuple[str, str]:
    """The number or code before a label, which may be empty, and that label.

    >>> number_and_label("1.1. Saws"), number_and_label("A01 - Typhoid"), number_and_label("Saws")
    (('1.1', 'Saws'), ('A01', 'Typhoid'), ('', 'Saws'))
    """
    match = _NUMBER_AND_LABEL.fullmatch(text)
    return (match[1], match[2]) if match else ("", text)
