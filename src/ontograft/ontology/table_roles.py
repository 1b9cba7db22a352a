"""`RoleAssignment`: a table's layout while it is detected, and the columns that are still free."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ontograft.errors import OptionError, option
from ontograft.ontology.table_columns import ROLE_NAMES, Column
from ontograft.ontology.table_layout import (
    SINGLE_ROLES,
    TableLayout,
    column_name,
)
from ontograft.ontology.table_references import NO_PARENT, references
from ontograft.ontology.vocabulary import ANNOTATIONS
from ontograft.tables import Table, column_key

ROLES = (*SINGLE_ROLES, "level", "level_id")
TEXT_ROLES = ("label", "definition", "synonyms")
ROLE_KEYS = {role: list(map(column_key, names)) for role, names in ROLE_NAMES.items()}
# A column with such a name is never taken for ids, labels or parents.
RULED_OUT = {*ROLE_KEYS["definition"], *ROLE_KEYS["depth"], *ROLE_KEYS["children"]}
# Only these first columns are judged by their content, since they are compared in pairs.
MOST_COLUMNS = 60
_HIERARCHY_ROLES = {"parent", "parent_label", "children", "path", "code", "depth", "level"}
_SAMPLE_VALUES = 500

Test = Callable[[Column], bool]


class RoleAssignment:
    """Gives each role to at most one column.

    Attributes:
        settled: The roles that the user has given to a column, or to none.
    """

    def __init__(self, table: Table, language: str) -> None:
        self.table = table
        self.language = language
        has_directives = table.has_directives  # Asked once, since it reads a whole row.
        self.columns = [
            Column(table, index, has_directives=has_directives)
            for index in range(len(table.columns))
        ]
        self.layout = TableLayout()
        self.settled: set[str] = set()

    @property
    def seeks_hierarchy(self) -> bool:
        """Whether the user has left it open where the hierarchy lies."""
        return not self.settled & _HIERARCHY_ROLES

    def free(self) -> list[Column]:
        """The columns that have no role yet."""
        used = self.layout.used
        return [column for column in self.columns if column.index not in used]

    def candidates(self) -> list[Column]:
        """The free columns with values that their name does not rule out."""
        return [
            column
            for column in self.free()[:MOST_COLUMNS]
            if self.table.columns[column.index] not in ANNOTATIONS
            and column.key not in RULED_OUT
            and not column.is_aside
            and column.values
        ]

    def column(self, role: str) -> Column | None:
        index = getattr(self.layout, role)
        return None if index is None else self.columns[index]

    def take(self, role: str, choices: Iterable[Column]) -> Column | None:
        """Give a role that is still open to the first of some columns, if there is one."""
        if role in self.settled or getattr(self.layout, role) is not None:
            return None
        column = next(iter(choices), None)
        if column:
            setattr(self.layout, role, column.index)
        return column

    def by_name(self, role: str, test: Test | None = None) -> Iterator[Column]:
        """The free columns with a usual name for a role, best first. Empty ones come last."""
        keys = ROLE_KEYS[role]
        named = sorted((c for c in self.free() if c.key in keys), key=lambda c: keys.index(c.key))
        for column in named[:1]:
            self.table.find(self.table.columns[column.index])  # Refuses a name that is repeated.
        fitting = [column for column in named if not column.values or not test or test(column)]
        fitting.sort(key=lambda c: (not c.values, keys.index(c.key), self.foreignness(c)))
        yield from fitting

    def foreignness(self, column: Column) -> int:
        wanted = (self.language, self.language.partition("-")[0], "", "en")
        return wanted.index(column.language) if column.language in wanted else len(wanted)

    def doubt(self, remark: str, role: str, column: Column) -> None:
        """Warn, and say how to name the column that the remark is about."""
        name = self.table.columns[column.index] or str(column.index + 1)
        self.layout.doubts.append(f"{remark}; {how_to_name(role, name)}")

    def doubt_role(self, remark: str, role: str) -> None:
        """Warn, and say how to leave a role to no column."""
        self.layout.doubts.append(f"{remark}; if that is wrong, {how_to_name(role, '')}")

    def name(self, column: Column) -> str:
        return column_name(self.table, column.index)

    def take_users_columns(self, named: Mapping[str, Sequence[str]]) -> None:
        layout = self.layout
        for spelt, names in named.items():
            role, _, language = spelt.partition("@")
            role = role.strip().lower().replace("-", "_")
            if role not in ROLES or (language and role not in TEXT_ROLES):
                raise OptionError(f"{spelt!r} is no role of a column; they are {', '.join(ROLES)}")
            found = [at for name in names if (at := self._find_column(name)) is not None]
            if any(names) and not found:
                self.table.require(names[0])
            self.settled.add(role)
            if role == "level":
                layout.levels = found
            elif role == "level_id":
                layout.level_ids = list(found)
            elif role in TEXT_ROLES:
                layout.further |= dict.fromkeys(found, role)
                for at in found:
                    self.columns[at].language = language.lower() or self.columns[at].language
            elif found:
                setattr(layout, role, found[0])
        for role in TEXT_ROLES:
            columns = [self.columns[at] for at in layout.columns_of(role)]
            if main := min(columns, key=self.foreignness, default=None):
                setattr(layout, role, main.index)
                del layout.further[main.index]
        if layout.levels and layout.level_ids and len(layout.levels) != len(layout.level_ids):
            raise OptionError("name as many columns for level_id as for level")
        if layout.code is not None and "id" not in self.settled:
            self.take("id", [*self.by_name("id"), self.columns[layout.code]])

    def _find_column(self, name: str) -> int | None:
        found = self.table.find(name) if name else None
        if found is None and name.isdecimal() and len(name) < 6:
            return int(name) - 1 if 0 < int(name) <= len(self.columns) else None
        return found

    def referenced_by(self, column: Column, least: float = 0.5) -> Column | None:
        """The column in which most of this one's values are found, if at least that share are."""
        rows = [row for row, text in zip(self.table.rows, column.cells, strict=True) if text]
        sample = rows[:: len(rows) // _SAMPLE_VALUES + 1]
        cells = [references(row[column.index]) for row in sample]
        cells = [texts for texts in cells if not texts & NO_PARENT]
        preferred = [self.column("id"), self.column("label")]
        others = sorted(self.columns[:MOST_COLUMNS], key=lambda other: not other.hints_at("id"))
        best, most = None, 0
        for other in filter(None, [*preferred, *others]):
            if other is column or other.hints_at("parent") or other.cells == column.cells:
                continue
            found = sum(not texts.isdisjoint(other.distinct) for texts in cells)
            if found > most and (other in preferred or other.uniqueness > 0.5):
                best, most = other, found
            if most == len(cells):
                break
        return best if most >= least * len(cells) else None

    def follow_references(self) -> None:
        """The column that parents refer to holds ids or labels, or else keys beside the ids."""
        source = self.column("parent") or self.column("parent_label") or self.column("children")
        target = self.referenced_by(source) if source and source.values else None
        if target and target.index not in self.layout.used:
            is_labels = target.holds_words and not target.hints_at("id")
            if not (is_labels and self.take("label", [target])):
                self.take("id" if self.layout.id is None else "key", [target])


def how_to_name(role: str, name: str) -> str:
    """How to give a role to a column, or with no name to none."""
    keyword = option("taxonomy_columns")
    if keyword.startswith("-"):
        return f"use {keyword} {shlex.quote(f'{role}={name}')}"
    return f"use {keyword}{{{role!r}: {name!r}}}"
