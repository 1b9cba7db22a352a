"""Detecting the layout of a taxonomy table from its columns' names and content.

A role goes to the column that the user names; or else to one with a usual name, or a name that
hints at the role, if its cells fit; or else to one whose cells alone show it. What remains in doubt
is put in `TableLayout.doubts`.
"""

import re
from functools import partial

from ontograft.errors import InputError
from ontograft.ontology.document import ANY_COLUMNS, ColumnChoice
from ontograft.ontology.language_names import language_code
from ontograft.ontology.table_columns import Column
from ontograft.ontology.table_hierarchy import (
    detect_path_syntax,
    find_hierarchy_by_content,
    find_named_hierarchy,
    find_unnamed_paths,
    possible_hierarchy,
)
from ontograft.ontology.table_layout import TableLayout
from ontograft.ontology.table_roles import (
    MOST_COLUMNS,
    ROLE_KEYS,
    TEXT_ROLES,
    RoleAssignment,
    how_to_name,
)
from ontograft.ontology.vocabulary import OBSOLETE_STATUSES
from ontograft.tables import Table

_LONGEST_LABELS = 200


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
    roles = RoleAssignment(table, choice.language)
    layout = roles.layout
    roles.take_users_columns(choice.names)
    for role in "obsolete", "replaced_by", "xrefs", "synonyms":
        roles.take(role, roles.by_name(role))
    roles.take("obsolete", filter(_holds_obsolete_statuses, roles.free()))
    roles.take("language", roles.by_name("language", _holds_languages))
    if roles.seeks_hierarchy:
        find_named_hierarchy(roles)
    if not layout.label_follows_id:
        _find_id_and_label(roles)
    if roles.seeks_hierarchy and layout.shape == "flat":
        find_hierarchy_by_content(roles)
    _find_further_columns(roles)
    if layout.path is not None:
        detect_path_syntax(roles)
    if table.rows and not layout.has_ids and not layout.has_labels:
        _refuse_nameless(roles)
    texts = layout.used - {layout.parent, layout.parent_label, layout.children}
    roles.table.require_text(*sorted(texts))
    _note_unused_candidates(roles)
    return layout


def states_hierarchy(table: Table) -> bool:
    """Whether a table states a hierarchy, in any of the shapes that are read."""
    return detect_layout(table).shape != "flat"


def _find_id_and_label(roles: RoleAssignment) -> None:
    layout = roles.layout
    if not layout.level_ids or layout.levels:
        roles.take("id", roles.by_name("id"))
    roles.take("label", roles.by_name("label", _is_surely_labels))
    if layout.shape == "flat" and roles.seeks_hierarchy:
        find_unnamed_paths(roles)
    if not layout.has_paths:
        hinted = [c for c in roles.candidates() if c.hints_at("label") and c.holds_words]
        hinted = [c for c in hinted if not c.hints_at("id") and not c.hints_at("parent")]
        roles.take("label", sorted(hinted, key=partial(_unfitness_as_labels, roles)))
    roles.take("label", roles.by_name("label", lambda column: column.holds_text))
    roles.follow_references()
    _find_id_by_content(roles)
    if not layout.has_paths:
        _find_label_by_content(roles)
    roles.take("label", roles.by_name("label"))


def _unfitness_as_labels(roles: RoleAssignment, column: Column) -> tuple[bool, bool, int]:
    return column.fill < 0.5, column.uniqueness < 0.3, roles.foreignness(column)


def _find_id_by_content(roles: RoleAssignment) -> None:
    """Ids are codes, one for each row. They stand before a column that is named as labels."""
    layout = roles.layout
    if layout.id is not None or layout.level_ids or roles.table.is_list:
        return
    label = roles.column("label")
    is_named = label is not None and label.key in ROLE_KEYS["label"]
    steps = layout.levels if layout.path is None else [layout.path]
    first_text = min(steps, default=len(roles.columns))
    end = label.index if label and is_named else first_text
    unique = [
        column
        for column in roles.candidates()
        if column.holds_codes and column.uniqueness >= 0.9 and column.fill >= 0.6
        # pandas writes its row numbers under no name.
        if not roles.table.has_header or roles.table.columns[column.index]
        if column.index < end or (column.hints_at("id") and layout.shape == "flat")
    ]
    unique.sort(key=lambda column: (not column.hints_at("id"), _is_row_numbers(column)))
    roles.take("id", unique)


def _find_label_by_content(roles: RoleAssignment) -> None:
    if roles.table.is_list:
        roles.take("label", roles.columns)
        return
    id = roles.column("id")
    if id and id.holds_words and not id.hints_at("label") and id.key == "id":
        return  # Such ids are names, and a description beside them is a definition.
    described = [c for c in roles.free() if c.hints_at("description") and c.holds_words]
    if roles.layout.has_ids:
        roles.take("label", sorted(described, key=partial(_unfitness_as_labels, roles)))
    words = [c for c in roles.candidates() if c.holds_words and not c.hints_at("parent")]
    words = [column for column in words if column.mean_length <= _LONGEST_LABELS]
    words = [column for column in words if column.fill >= 0.5]
    most = max((len(column.distinct) for column in words), default=0)
    words = [column for column in words if len(column.distinct) >= 0.7 * most]
    chosen = roles.take("label", words if words or roles.layout.has_ids else described)
    if chosen and len(words) > 1 and not roles.referenced_by(words[1], least=0.25):
        remark = f"the labels were taken from {roles.name(chosen)}, not {roles.name(words[1])}"
        roles.doubt(remark, "label", words[1])


def _find_further_columns(roles: RoleAssignment) -> None:
    """Definitions and notations; and the same texts in other languages."""
    layout = roles.layout
    label = roles.column("label")
    for role in TEXT_ROLES:
        if role == "definition":
            hinted = (c for c in roles.free() if c.hints_at(role) and c.words[-1] != "source")
            roles.take(role, [*roles.by_name(role), *(c for c in hinted if c.holds_words)])
        main = roles.column(role)
        if main and role not in roles.settled:
            siblings = (c for c in roles.free() if c.key == main.key and c.language)
            layout.further |= {column.index: role for column in siblings}
    if "synonyms" not in roles.settled:
        for column in filter(_holds_more_synonyms, roles.free()):
            if not roles.take("synonyms", [column]):
                layout.further[column.index] = "synonyms"
    if label and not layout.has_ids and layout.shape == "parents":
        # Labels are the ids here, so those that parents name stay the main ones.
        source = roles.column("parent") or roles.column("parent_label")
        layout.label, layout.further = _named_labels(roles, source, label)
    layout.languages = {
        at: language
        for role in TEXT_ROLES
        for at in layout.columns_of(role)
        if (language := roles.columns[at].language)
    }
    if layout.id is not None:
        codes = [roles.columns[at] for at in (layout.code,) if at not in (None, layout.id)]
        roles.take("notation", [*codes, *roles.by_name("notation")])


def _named_labels(
    roles: RoleAssignment, source: Column | None, label: Column
) -> tuple[int, dict[int, str]]:
    further = roles.layout.further
    labels = [roles.columns[at] for at in roles.layout.columns_of("label")]
    named = max(labels, key=lambda c: len(c.distinct & source.distinct) if source else 0)
    texts = {label.index: "label", **further}
    return named.index, {at: role for at, role in texts.items() if at != named.index}


def _refuse_nameless(roles: RoleAssignment) -> None:
    shown = ", ".join(map(roles.name, roles.columns[:15]))
    cause = f"no column holds labels or ids; the columns are {shown}"
    raise InputError(roles.table.source, f"{cause}; {how_to_name('label', 'NAME')}", "header")


def _note_unused_candidates(roles: RoleAssignment) -> None:
    """Name a column that could supply the labels or the edges, where none were found."""
    layout = roles.layout
    if not layout.has_labels and "label" not in roles.settled:
        for column in [column for column in roles.free() if column.holds_words][:1]:
            remark = f"no labels were read, but {roles.name(column)} holds words"
            roles.doubt(remark, "label", column)
    parents = roles.column("parent") or roles.column("parent_label")
    has_edges = layout.shape != "flat" and not (parents and not parents.values)
    if roles.seeks_hierarchy and not has_edges:
        for column in roles.free()[:MOST_COLUMNS]:
            if role := possible_hierarchy(roles, column):
                remark = f"no hierarchy was read, but {roles.name(column)} may hold one"
                roles.doubt(remark, role, column)
                break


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
