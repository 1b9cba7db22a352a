"""Detecting the layout of a taxonomy table from its columns' names and content.

A role goes to the column that the user names; or else to one with a usual name, or a name that
hints at the role, if its cells fit; or else to one whose cells alone show it. The hierarchy is
sought in this order: parents, levels, paths, codes, depths, indentation, and one column of
categories. What remains in doubt is put in `TableLayout.doubts`.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ontograft.errors import InputError, OptionError, option
from ontograft.ontology import graph
from ontograft.ontology.document import ANY_COLUMNS, MAX_NESTING, ColumnChoice
from ontograft.ontology.language_names import language_code
from ontograft.ontology.table_codes import is_in_outline_order, parents_by_code, parents_by_depth
from ontograft.ontology.table_columns import ROLE_NAMES, Column
from ontograft.ontology.table_layout import (
    SINGLE_ROLES,
    TableLayout,
    cell,
    column_name,
    id_and_path,
    indentation,
    indentation_depths,
    number_and_label,
)
from ontograft.ontology.table_levels import (
    Level,
    do_codes_extend,
    named_levels,
    nested_labels,
    nested_pairs,
    outline_columns,
    staggered_pairs,
)
from ontograft.ontology.table_references import NO_PARENT, references
from ontograft.ontology.vocabulary import ANNOTATIONS, OBSOLETE_STATUSES
from ontograft.tables import Table, column_key

ROLES = (*SINGLE_ROLES, "level", "level_id")
_TEXT_ROLES = ("label", "definition", "synonyms")
_HIERARCHY_ROLES = {"parent", "parent_label", "children", "path", "code", "depth", "level"}
_SEPARATORS = (">", "»", "→", "::", "/", "\\", "|")
# Only these first columns are judged by their content, since they are compared in pairs.
_MOST_COLUMNS = 60
_SAMPLE_VALUES = 500
_LONGEST_LABELS = 200
_CODE_SET_APART = re.compile(r"[^\s\d]*+\d\S*+  ")

Test = Callable[[Column], bool]


def detect_layout(table: Table, choice: ColumnChoice = ANY_COLUMNS) -> TableLayout:
    """Find what the table's columns hold, where the user's `choice` leaves that open.

    Raises:
        InputError: If no column names the terms, or the table lacks a column that is named.
        OptionError: If a role is unknown.

    >>> rows = [["1", "01", "Tools"], ["2", "0101", "Saws"]]
    >>> table = Table("tariff.csv", ["Seq", "HS code", "Text"], rows, [2, 3])
    >>> detect_layout(table).describe(table)
    "ids from 'HS code'; labels from 'Text'; the hierarchy in the codes of 'HS code'"
    """
    return _LayoutDetector(table, choice.language).detect(choice.names)


def states_hierarchy(table: Table) -> bool:
    """Whether a table states a hierarchy, in any of the shapes that are read."""
    return detect_layout(table).shape != "flat"


class _LayoutDetector:
    """Fills in a layout, one role after another.

    Attributes:
        settled: The roles that the user has given to a column, or to none.
    """

    def __init__(self, table: Table, language: str) -> None:
        self.table = table
        self.language = language
        self.columns = [Column(table, index) for index in range(len(table.columns))]
        self.layout = TableLayout()
        self.settled: set[str] = set()

    def detect(self, named: Mapping[str, Sequence[str]]) -> TableLayout:
        layout = self.layout
        self._take_users_columns(named)
        for role in "obsolete", "replaced_by", "xrefs", "synonyms":
            self._take(role, self._by_name(role))
        self._take("obsolete", filter(_holds_obsolete_statuses, self._free()))
        self._take("language", self._by_name("language", _holds_languages))
        seeks_hierarchy = not self.settled & _HIERARCHY_ROLES
        if seeks_hierarchy:
            self._find_named_hierarchy()
        if not layout.label_follows_id:
            self._find_id_and_label()
        if seeks_hierarchy and layout.shape == "flat":
            self._find_hierarchy_by_content()
        self._find_further_columns()
        if layout.path is not None:
            self._detect_path_syntax()
        if not layout.has_ids and layout.label is None and not layout.has_paths:
            self._refuse_nameless()
        texts = layout.used - {layout.parent, layout.parent_label, layout.children}
        self.table.require_text(*sorted(texts))
        self._note_unused_candidates(seeks_hierarchy)
        return layout

    # Choosing columns

    def _free(self) -> list[Column]:
        """The columns that have no role yet."""
        used = self.layout.used
        return [column for column in self.columns if column.index not in used]

    def _candidates(self) -> list[Column]:
        """The free columns with values that their name does not rule out."""
        return [
            column
            for column in self._free()[:_MOST_COLUMNS]
            if self.table.columns[column.index] not in ANNOTATIONS
            and column.key not in _RULED_OUT
            and not column.is_aside
            and column.values
        ]

    def _column(self, role: str) -> Column | None:
        index = getattr(self.layout, role)
        return None if index is None else self.columns[index]

    def _take(self, role: str, choices: Iterable[Column]) -> Column | None:
        """Give a role that is still open to the first of some columns, if there is one."""
        if role in self.settled or getattr(self.layout, role) is not None:
            return None
        column = next(iter(choices), None)
        if column:
            setattr(self.layout, role, column.index)
        return column

    def _by_name(self, role: str, test: Test | None = None) -> Iterator[Column]:
        """The free columns with a usual name for a role, best first. Empty ones come last."""
        keys = _ROLE_KEYS[role]
        named = sorted((c for c in self._free() if c.key in keys), key=lambda c: keys.index(c.key))
        for column in named[:1]:
            self.table.find(self.table.columns[column.index])  # Refuses a name that is repeated.
        fitting = [column for column in named if not column.values or not test or test(column)]
        fitting.sort(key=lambda c: (not c.values, keys.index(c.key), self._foreignness(c)))
        yield from fitting

    def _foreignness(self, column: Column) -> int:
        wanted = (self.language, self.language.partition("-")[0], "", "en")
        return wanted.index(column.language) if column.language in wanted else len(wanted)

    def _doubt(self, remark: str, role: str, column: Column) -> None:
        """Warn, and say how to name the column that the remark is about."""
        name = self.table.columns[column.index] or str(column.index + 1)
        self.layout.doubts.append(f"{remark}; {_how_to_name(role, name)}")

    def _doubt_role(self, remark: str, role: str) -> None:
        """Warn, and say how to leave a role to no column."""
        self.layout.doubts.append(f"{remark}; if that is wrong, {_how_to_name(role, '')}")

    def _name(self, column: Column) -> str:
        return column_name(self.table, column.index)

    def _take_users_columns(self, named: Mapping[str, Sequence[str]]) -> None:
        layout = self.layout
        for spelt, names in named.items():
            role, _, language = spelt.partition("@")
            role = role.strip().lower().replace("-", "_")
            if role not in ROLES or (language and role not in _TEXT_ROLES):
                raise OptionError(f"{spelt!r} is no role of a column; they are {', '.join(ROLES)}")
            found = [at for name in names if (at := self._find_column(name)) is not None]
            if any(names) and not found:
                self.table.require(names[0])
            self.settled.add(role)
            if role == "level":
                layout.levels = found
            elif role == "level_id":
                layout.level_ids = list(found)
            elif role in _TEXT_ROLES:
                layout.further |= dict.fromkeys(found, role)
                for at in found:
                    self.columns[at].language = language.lower() or self.columns[at].language
            elif found:
                setattr(layout, role, found[0])
        for role in _TEXT_ROLES:
            columns = [self.columns[at] for at in layout.columns_of(role)]
            if main := min(columns, key=self._foreignness, default=None):
                setattr(layout, role, main.index)
                del layout.further[main.index]
        if layout.levels and layout.level_ids and len(layout.levels) != len(layout.level_ids):
            raise OptionError("name as many columns for level_id as for level")
        if layout.code is not None and "id" not in self.settled:
            self._take("id", [*self._by_name("id"), self.columns[layout.code]])

    def _find_column(self, name: str) -> int | None:
        found = self.table.find(name) if name else None
        if found is None and name.isdecimal() and len(name) < 6:
            return int(name) - 1 if 0 < int(name) <= len(self.columns) else None
        return found

    # The hierarchy, where names tell it

    def _find_named_hierarchy(self) -> None:
        layout = self.layout
        hinted = [column for column in self._candidates() if column.hints_at("parent")]
        self._take("parent", (c for c in self._by_name("parent") if c.values))
        self._take("parent_label", (c for c in self._by_name("parent_label") if c.values))
        for column in hinted:
            if column.index not in layout.used and self._referenced_by(column, least=0.3):
                is_labels = column.hints_at("label") and column.holds_words
                self._take("parent_label" if is_labels else "parent", [column])
        if layout.parent_column is None:
            self._take("children", (c for c in self._by_name("children") if self._referenced_by(c)))
        if layout.shape == "flat":  # A column of parents that is empty so far.
            self._take("parent", self._by_name("parent"))
        if layout.shape == "flat" or layout.parent is not None:
            self._take("parent_label", self._by_name("parent_label"))
        if layout.shape == "flat":
            self._take_levels(named_levels(self._free()))
        else:
            numbered = [column for column in self._free() if column.level_number is not None]
            layout.levels = [level.labels.index for level in named_levels(numbered, least=1)]
        if layout.shape != "levels":
            self._take("path", self._by_name("path", lambda column: column.holds_text))
        if layout.shape == "flat":
            steps = outline_columns(self._free()[:_MOST_COLUMNS])
            if steps and all(column.holds_codes for column in steps):
                layout.level_ids = [column.index for column in steps]
            else:
                layout.levels = [column.index for column in steps]
        if layout.shape == "flat" and not self.settled and len(self.columns) > 2:
            layout.level_ids = list(staggered_pairs(self.table))
            layout.label_follows_id = bool(layout.level_ids)

    def _take_levels(self, levels: list[Level]) -> None:
        self.layout.levels = [level.labels.index for level in levels]
        if any(level.ids for level in levels):
            self.layout.level_ids = [level.ids.index if level.ids else None for level in levels]
            definitions = [d.index if (d := level.definitions) else None for level in levels]
            self.layout.level_definitions = definitions if any(definitions) else []

    def _referenced_by(self, column: Column, least: float = 0.5) -> Column | None:
        """The column in which most of this one's values are found, if at least that share are."""
        rows = [row for row, text in zip(self.table.rows, column.cells, strict=True) if text]
        sample = rows[:: len(rows) // _SAMPLE_VALUES + 1]
        cells = [references(row[column.index]) for row in sample]
        cells = [texts for texts in cells if not texts & NO_PARENT]
        preferred = [self._column("id"), self._column("label")]
        others = sorted(self.columns[:_MOST_COLUMNS], key=lambda other: not other.hints_at("id"))
        best, most = None, 0
        for other in filter(None, [*preferred, *others]):
            if other is column or other.hints_at("parent") or other.cells == column.cells:
                continue
            found = sum(not texts.isdisjoint(other.distinct) for texts in cells)
            if found > most and (other in preferred or other.uniqueness > 0.5):
                best, most = other, found
        return best if most >= least * len(cells) else None

    # Ids and labels

    def _find_id_and_label(self) -> None:
        layout = self.layout
        if not layout.level_ids or layout.levels:
            self._take("id", self._by_name("id"))
        self._take("label", self._by_name("label", _is_surely_labels))
        if layout.shape == "flat" and not self.settled & _HIERARCHY_ROLES:
            self._find_unnamed_paths()
        if not layout.has_paths:
            hinted = [c for c in self._candidates() if c.hints_at("label") and c.holds_words]
            hinted = [c for c in hinted if not c.hints_at("id") and not c.hints_at("parent")]
            self._take("label", sorted(hinted, key=self._unfitness_as_labels))
        self._take("label", self._by_name("label", lambda column: column.holds_text))
        self._follow_references()
        self._find_id_by_content()
        if not layout.has_paths:
            self._find_label_by_content()
        self._take("label", self._by_name("label"))

    def _unfitness_as_labels(self, column: Column) -> tuple[bool, bool, int]:
        return column.fill < 0.5, column.uniqueness < 0.3, self._foreignness(column)

    def _follow_references(self) -> None:
        """The column that parents refer to holds ids or labels, or else keys beside the ids."""
        source = self._column("parent") or self._column("parent_label") or self._column("children")
        target = self._referenced_by(source) if source and source.values else None
        if target and target.index not in self.layout.used:
            is_labels = target.holds_words and not target.hints_at("id")
            if not (is_labels and self._take("label", [target])):
                self._take("id" if self.layout.id is None else "key", [target])

    def _find_id_by_content(self) -> None:
        """Ids are codes, one for each row. They stand before a column that is named as labels."""
        layout = self.layout
        if layout.id is not None or layout.level_ids or self.table.is_list:
            return
        label = self._column("label")
        is_named = label is not None and label.key in _ROLE_KEYS["label"]
        first_text = min([*layout.levels, *filter(None, [layout.path])], default=len(self.columns))
        end = label.index if label and is_named else first_text
        unique = [
            column
            for column in self._candidates()
            if column.holds_codes and column.uniqueness >= 0.9 and column.fill >= 0.6
            # pandas writes its row numbers under no name.
            if not self.table.has_header or self.table.columns[column.index]
            if column.index < end or (column.hints_at("id") and layout.shape == "flat")
        ]
        unique.sort(key=lambda column: (not column.hints_at("id"), _is_row_numbers(column)))
        self._take("id", unique)

    def _find_label_by_content(self) -> None:
        if self.table.is_list:
            self._take("label", self.columns)
            return
        id = self._column("id")
        if id and id.holds_words and not id.hints_at("label") and id.key == "id":
            return  # Such ids are names, and a description beside them is a definition.
        described = [c for c in self._free() if c.hints_at("description") and c.holds_words]
        if self.layout.has_ids:
            self._take("label", sorted(described, key=self._unfitness_as_labels))
        words = [c for c in self._candidates() if c.holds_words and not c.hints_at("parent")]
        words = [column for column in words if column.mean_length <= _LONGEST_LABELS]
        words = [column for column in words if column.fill >= 0.5]
        most = max((len(column.distinct) for column in words), default=0)
        words = [column for column in words if len(column.distinct) >= 0.7 * most]
        chosen = self._take("label", words if words or self.layout.has_ids else described)
        if chosen and len(words) > 1 and not self._referenced_by(words[1], least=0.25):
            remark = f"the labels were taken from {self._name(chosen)}, not {self._name(words[1])}"
            self._doubt(remark, "label", words[1])

    # The hierarchy, where only content tells it

    def _find_unnamed_paths(self) -> None:
        layout = self.layout
        columns = [*filter(None, [self._column("label")]), *self._free()[:_MOST_COLUMNS]]
        columns = [column for column in columns if column.key not in _ROLE_KEYS["definition"]]
        if path := self._take("path", filter(_holds_paths, columns)):
            layout.label = None if layout.label == path.index else layout.label

    def _find_hierarchy_by_content(self) -> None:
        for find in (
            self._find_unnamed_parents,
            self._find_nested_levels,
            self._find_codes_or_depths,
            self._find_outline_in_labels,
            self._find_categories,
        ):
            if self.layout.shape == "flat":
                find()

    def _find_unnamed_parents(self) -> None:
        """In a list of edges, the roots have no rows, so fewer of the parents are found."""
        label = self._column("label")
        for column in self._candidates():
            least = 0.25 if column.holds_words else 0.8
            target = self._referenced_by(column, least) if column.fill >= 0.5 else None
            if target and _is_forest(target, column) and not _is_scale(column):
                role = "parent_label" if target is label else "parent"
                self._take(role, [column])
                self._follow_references()
                is_sure = not column.holds_numbers and self._referenced_by(column, least=0.8)
                if not is_sure:
                    found = f"as values of {self._name(target)} recur in it"
                    self._doubt_role(f"{self._name(column)} was taken for parents, {found}", role)
                return

    def _find_nested_levels(self) -> None:
        """Columns that each divide the one before, such as those of departments and teams."""
        layout = self.layout
        id, label = self._column("id"), self._column("label")
        if self.settled & {"id", "label"} or (label and label.key in ("label", "name")):
            return
        described = (column for column in self._free() if column.hints_at("description"))
        columns = {*self._candidates(), *described, *filter(None, (id, label))}
        ordered = sorted(columns, key=lambda column: column.index)
        if levels := nested_pairs(ordered):
            layout.id = None
        elif not (id and parents_by_code(id.cells)):
            levels = nested_labels([c for c in ordered if c.key not in _RULED_OUT])
        if levels:
            layout.label = None
            layout.doubts.clear()
            self._take_levels(levels)
        if levels and not do_codes_extend(levels):
            names = ", ".join(self._name(level.labels) for level in levels)
            self._doubt_role(f"{names} were taken for levels, as each divides the last", "level")

    def _find_codes_or_depths(self) -> None:
        layout = self.layout
        others = [column for column in self._candidates() if column.uniqueness >= 0.9]
        others = [c for c in others if c.hints_at("id") or c.key in _ROLE_KEYS["path"] or not c.key]
        by_code = None
        for column in filter(None, [self._column("id"), *others]):
            if column.holds_codes and (by_code := parents_by_code(column.cells)):
                layout.code = column.index
                break
        for column in self._by_name("depth", lambda column: column.holds_numbers):
            depths = [int(text) if text else None for text in column.cells]
            if is_in_outline_order(depths) and _adds_to(parents_by_depth(depths), by_code):
                layout.depth, layout.code = column.index, None
                return
        code = self._column("code")
        if code and code.key in ("id", "uniqueid", "key") and _could_be_counted(code):
            remark = f"the numbers in {self._name(code)} were taken to extend their parents'"
            self._doubt_role(remark, "code")

    def _find_outline_in_labels(self) -> None:
        layout = self.layout
        if layout.label is None:
            return
        depths = indentation_depths(self.table, layout.label)
        layout.is_indented = _is_indented(depths)
        if layout.id is not None:
            return
        texts = [cell(row, layout.label) for row in self.table.rows]
        numbers = [number_and_label(text[indentation(text) :])[0] for text in texts]
        is_numbered = len(set(filter(None, numbers))) >= 0.9 * len(numbers)
        are_set_apart = self.table.is_list and all(map(_CODE_SET_APART.match, texts))
        if is_numbered and (are_set_apart or parents_by_code(numbers)):
            layout.ids_in_label, layout.code = True, layout.label

    def _find_categories(self) -> None:
        if self.layout.label is not None:
            named = (c for c in self._free() if c.is_named_as_level and not c.hints_at("id"))
            self._take("parent_label", (c for c in named if c.holds_text or not c.values))

    def _detect_path_syntax(self) -> None:
        """Find whether the paths come with ids, and which separator most of them use."""
        layout = self.layout
        texts = [text for row in self.table.rows if (text := cell(row, layout.path))]
        parts = list(map(id_and_path, texts))
        with_ids = sum(1 for id, _ in parts if id)
        layout.ids_in_path = layout.id is None and with_ids > len(parts) / 2
        if layout.ids_in_path:
            texts = [path for _, path in parts]
        uses = {mark: [text for text in texts if mark in text] for mark in _SEPARATORS}
        mark = max(uses, key=lambda mark: len(uses[mark]))
        layout.separator = f" {mark} " if all(f" {mark} " in text for text in uses[mark]) else mark

    # What remains

    def _find_further_columns(self) -> None:
        """Definitions and notations; and the same texts in other languages."""
        layout = self.layout
        label = self._column("label")
        for role in _TEXT_ROLES:
            if role == "definition":
                hinted = (c for c in self._free() if c.hints_at(role) and c.words[-1] != "source")
                self._take(role, [*self._by_name(role), *(c for c in hinted if c.holds_words)])
            main = self._column(role)
            if main and role not in self.settled:
                siblings = (c for c in self._free() if c.key == main.key and c.language)
                layout.further |= {column.index: role for column in siblings}
        if "synonyms" not in self.settled:
            for column in filter(_holds_more_synonyms, self._free()):
                if not self._take("synonyms", [column]):
                    layout.further[column.index] = "synonyms"
        if label and not layout.has_ids and layout.shape == "parents":
            # Labels are the ids here, so those that parents name stay the main ones.
            source = self._column("parent") or self._column("parent_label")
            layout.label, layout.further = self._named_labels(source, label)
        layout.languages = {
            at: language
            for role in _TEXT_ROLES
            for at in layout.columns_of(role)
            if (language := self.columns[at].language)
        }
        if layout.id is not None:
            codes = [self.columns[at] for at in (layout.code,) if at not in (None, layout.id)]
            self._take("notation", [*codes, *self._by_name("notation")])

    def _named_labels(self, source: Column | None, label: Column) -> tuple[int, dict[int, str]]:
        further = self.layout.further
        labels = [self.columns[at] for at in self.layout.columns_of("label")]
        named = max(labels, key=lambda c: len(c.distinct & source.distinct) if source else 0)
        roles = {label.index: "label", **further}
        return named.index, {at: role for at, role in roles.items() if at != named.index}

    def _refuse_nameless(self) -> None:
        shown = ", ".join(map(self._name, self.columns[:15]))
        cause = f"no column holds labels or ids; the columns are {shown}"
        raise InputError(self.table.source, f"{cause}; {_how_to_name('label', 'NAME')}", "header")

    def _note_unused_candidates(self, seeks_hierarchy: bool) -> None:
        """Name a column that could supply the labels or the edges, where none were found."""
        layout = self.layout
        has_labels = layout.label is not None or layout.has_paths or layout.label_follows_id
        if not has_labels and "label" not in self.settled:
            for column in [column for column in self._free() if column.holds_words][:1]:
                remark = f"no labels were read, but {self._name(column)} holds words"
                self._doubt(remark, "label", column)
        parents = self._column("parent") or self._column("parent_label")
        has_edges = layout.shape != "flat" and not (parents and not parents.values)
        if seeks_hierarchy and not has_edges:
            for column in self._free()[:_MOST_COLUMNS]:
                if role := self._possible_hierarchy(column):
                    remark = f"no hierarchy was read, but {self._name(column)} may hold one"
                    self._doubt(remark, role, column)
                    break

    def _possible_hierarchy(self, column: Column) -> str:
        """The role in which an unused column could give edges; empty if there is none."""
        if not column.values or column.is_aside:
            return ""
        if column.key in _ROLE_KEYS["depth"]:
            return "depth" if len(column.distinct) > 1 else ""
        if column.is_nested:
            return "parent" if column.hints_at("parent") else ""
        is_group = len(column.distinct) > 1 and column.uniqueness <= 0.5 and column.fill >= 0.9
        if column.hints_at("parent") or self._referenced_by(column):
            return "parent"
        if column.holds_codes and parents_by_code(column.cells):
            return "code"
        return "parent_label" if is_group and column.holds_text else ""


_ROLE_KEYS = {role: list(map(column_key, names)) for role, names in ROLE_NAMES.items()}
_RULED_OUT = {*_ROLE_KEYS["definition"], *_ROLE_KEYS["depth"], *_ROLE_KEYS["children"]}


def _how_to_name(role: str, name: str) -> str:
    """How to give a role to a column, or with no name to none."""
    keyword = option("taxonomy_columns")
    if keyword.startswith("-"):
        return f"use {keyword} {shlex.quote(f'{role}={name}')}"
    return f"use {keyword}{{{role!r}: {name!r}}}"


def _is_surely_labels(column: Column) -> bool:
    """Symbols such as BRCA1 are labels under "name", but may be ids under "term" or "child"."""
    says_so = column.key.endswith(("label", "name"))
    return column.holds_words or column.is_nested or (says_so and column.holds_text)


def _holds_more_synonyms(column: Column) -> bool:
    """Such as "synonym 2" or "acronym", but not "broad synonym" or "synonym source"."""
    words = [word for word in column.words if not word.isdigit()]
    return len(words) == 1 and column.hints_at("more synonyms") and not column.is_nested


def _holds_obsolete_statuses(column: Column) -> bool:
    return column.key == "status" and any(v.lower() in OBSOLETE_STATUSES for v in column.distinct)


def _holds_languages(column: Column) -> bool:
    return all(language_code(re.split("[-_]", value)[0]) for value in column.distinct)


def _is_row_numbers(column: Column) -> bool:
    return column.values == [str(number) for number in range(1, len(column.values) + 1)]


def _could_be_counted(column: Column) -> bool:
    return column.holds_numbers and not any(value.startswith("0") for value in column.values)


def _is_scale(column: Column) -> bool:
    """Whether it holds grades from 1 to a few, which are also ids wherever rows are numbered."""
    if not column.holds_numbers:
        return False
    grades = set(map(int, column.distinct)) - {0}
    return max(grades, default=0) == len(grades) <= 10 and len(column.values) > 4 * len(grades)


def _is_forest(terms: Column, parents: Column) -> bool:
    """Whether the rows, taken as edges, have a root and no cycle."""
    above = {
        term: () if parent == term or parent not in terms.distinct else (parent,)
        for term, parent in zip(terms.cells, parents.cells, strict=True)
    }
    below: dict[str, list[str]] = {term: [] for term in above}
    for term, stated in above.items():
        for parent in stated:
            below[parent].append(term)
    return sum(map(bool, above.values())) >= len(above) / 4 and not graph.cycles(above, below)


def _adds_to(parents: list[int | None], known: list[int | None] | None) -> bool:
    """Whether one reading has more edges than another, and keeps nearly all of its ancestors."""
    if known is None:
        return True

    def is_below(row: int | None, ancestor: int) -> bool:
        for _ in range(MAX_NESTING):
            if row is None or row == ancestor:
                break
            row = parents[row]
        return row == ancestor

    kept = [is_below(row, parent) for row, parent in enumerate(known) if parent is not None]
    return parents.count(None) < known.count(None) and sum(kept) >= 0.9 * len(kept)


def _is_indented(depths: list[int | None]) -> bool:
    """Whether labels are indented on purpose: most of them, or any by more than a space."""
    stated = [depth for depth in depths if depth is not None]
    if not stated or stated[0] != min(stated):
        return False
    if stated[0] < 0:  # Markdown's headings.
        return len(set(stated)) > 1
    deeper = [depth - stated[0] for depth in stated if depth > stated[0]]
    is_common = len(deeper) >= 0.1 * len(stated)
    return len(deeper) > len(stated) / 2 or (is_common and min(deeper, default=0) > 1)


def _holds_paths(column: Column) -> bool:
    """Whether ">" separates steps here, and is not just part of a label such as "pH > 7"."""
    texts = [id_and_path(text)[1] for text in column.cells if not text.startswith("<")]
    paths = [text for text in texts if re.search(r">(?!=|\s*\d+(?:\W|$))", text)]
    tops = Counter(text.partition(">")[0].strip() for text in texts)
    shared = sum(tops[path.partition(">")[0].strip()] > 1 for path in paths)
    # Most cells are paths, or most paths share their first step with another cell.
    is_rare = len(paths) < len(texts) / 20
    return len(paths) > len(texts) / 2 or (shared > len(paths) / 2 and not is_rare)
