"""Finding where a taxonomy table states its hierarchy.

Names are tried first: parents, children, levels and paths. Then content: a column whose values are
other rows' ids, columns that divide each other, codes, depths, indentation or numbering, and last
one column of categories.
"""

import re
from collections import Counter

from ontograft.ontology import graph
from ontograft.ontology.document import MAX_NESTING
from ontograft.ontology.table_codes import is_in_outline_order, parents_by_code, parents_by_depth
from ontograft.ontology.table_columns import Column
from ontograft.ontology.table_layout import (
    cell,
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
from ontograft.ontology.table_roles import (
    MOST_COLUMNS,
    ROLE_KEYS,
    RULED_OUT,
    RoleAssignment,
)

_SEPARATORS = (">", "»", "→", "::", "/", "\\", "|")
_CODE_SET_APART = re.compile(r"[^\s\d]*+\d\S*+  ")


def find_named_hierarchy(roles: RoleAssignment) -> None:
    """Take the columns whose names, or whose shape as an outline, show a hierarchy."""
    layout = roles.layout
    hinted = [column for column in roles.candidates() if column.hints_at("parent")]
    roles.take("parent", (c for c in roles.by_name("parent") if c.values))
    roles.take("parent_label", (c for c in roles.by_name("parent_label") if c.values))
    for column in hinted:
        if column.index not in layout.used and roles.referenced_by(column, least=0.3):
            is_labels = column.hints_at("label") and column.holds_words
            roles.take("parent_label" if is_labels else "parent", [column])
    if layout.parent_column is None:
        roles.take("children", (c for c in roles.by_name("children") if roles.referenced_by(c)))
    if layout.shape == "flat":  # A column of parents that is empty so far.
        roles.take("parent", roles.by_name("parent"))
    if layout.shape == "flat" or layout.parent is not None:
        roles.take("parent_label", roles.by_name("parent_label"))
    if layout.shape == "flat":
        _take_levels(roles, named_levels(roles.free()))
    else:
        numbered = [column for column in roles.free() if column.level_number is not None]
        layout.levels = [level.labels.index for level in named_levels(numbered, least=1)]
    if layout.shape != "levels":
        roles.take("path", roles.by_name("path", lambda column: column.holds_text))
    if layout.shape == "flat":
        steps = outline_columns(roles.free()[:MOST_COLUMNS])
        if steps and all(column.holds_codes for column in steps):
            layout.level_ids = [column.index for column in steps]
        else:
            layout.levels = [column.index for column in steps]
    if layout.shape == "flat" and not roles.settled and len(roles.columns) > 2:
        layout.level_ids = list(staggered_pairs(roles.table))
        layout.label_follows_id = bool(layout.level_ids)


def _take_levels(roles: RoleAssignment, levels: list[Level]) -> None:
    roles.layout.levels = [level.labels.index for level in levels]
    if any(level.ids for level in levels):
        roles.layout.level_ids = [level.ids.index if level.ids else None for level in levels]
        definitions = [d.index if (d := level.definitions) else None for level in levels]
        roles.layout.level_definitions = definitions if any(definitions) else []


def find_unnamed_paths(roles: RoleAssignment) -> None:
    """Take a column of A > B > C, whatever its name."""
    layout = roles.layout
    columns = [*filter(None, [roles.column("label")]), *roles.free()[:MOST_COLUMNS]]
    columns = [column for column in columns if column.key not in ROLE_KEYS["definition"]]
    if path := roles.take("path", filter(_holds_paths, columns)):
        layout.label = None if layout.label == path.index else layout.label


def find_hierarchy_by_content(roles: RoleAssignment) -> None:
    """Take the first reading that gives edges. The ids and labels must have been sought."""
    for find in (
        _find_unnamed_parents,
        _find_nested_levels,
        _find_codes_or_depths,
        _find_outline_in_labels,
        _find_categories,
    ):
        if roles.layout.shape == "flat":
            find(roles)


def _find_unnamed_parents(roles: RoleAssignment) -> None:
    """In a list of edges, the roots have no rows, so fewer of the parents are found."""
    label = roles.column("label")
    for column in roles.candidates():
        least = 0.25 if column.holds_words else 0.8
        target = roles.referenced_by(column, least) if column.fill >= 0.5 else None
        if target and _is_forest(target, column) and not _is_scale(column):
            if _groups_coded_rows(column, target, roles.column("id")):
                continue
            role = "parent_label" if target is label else "parent"
            roles.take(role, [column])
            roles.follow_references()
            is_sure = not column.holds_numbers and roles.referenced_by(column, least=0.8)
            if not is_sure:
                found = f"as values of {roles.name(target)} recur in it"
                roles.doubt_role(f"{roles.name(column)} was taken for parents, {found}", role)
            return


def _find_nested_levels(roles: RoleAssignment) -> None:
    """Columns that each divide the one before, such as those of departments and teams."""
    layout = roles.layout
    id, label = roles.column("id"), roles.column("label")
    if roles.settled & {"id", "label"} or (label and label.key in ("label", "name")):
        return
    described = (column for column in roles.free() if column.hints_at("description"))
    columns = {*roles.candidates(), *described, *filter(None, (id, label))}
    ordered = sorted(columns, key=lambda column: column.index)
    if levels := nested_pairs(ordered):
        layout.id = None
    elif not (id and parents_by_code(id.cells)):
        levels = nested_labels([c for c in ordered if c.key not in RULED_OUT])
    if levels:
        layout.label = None
        layout.doubts.clear()
        _take_levels(roles, levels)
    if levels and not do_codes_extend(levels):
        names = ", ".join(roles.name(level.labels) for level in levels)
        roles.doubt_role(f"{names} were taken for levels, as each divides the last", "level")


def _find_codes_or_depths(roles: RoleAssignment) -> None:
    layout = roles.layout
    others = [column for column in roles.candidates() if column.uniqueness >= 0.9]
    others = [c for c in others if c.hints_at("id") or c.key in ROLE_KEYS["path"] or not c.key]
    by_code = None
    for column in filter(None, [roles.column("id"), *others]):
        if column.holds_codes and (by_code := parents_by_code(column.cells)):
            layout.code = column.index
            break
    for column in roles.by_name("depth", lambda column: column.holds_numbers):
        depths = [int(text) if text else None for text in column.cells]
        if is_in_outline_order(depths) and _adds_to(parents_by_depth(depths), by_code):
            layout.depth, layout.code = column.index, None
            return
    code = roles.column("code")
    if code and code.key in ("id", "uniqueid", "key") and _could_be_counted(code):
        remark = f"the numbers in {roles.name(code)} were taken to extend their parents'"
        roles.doubt_role(remark, "code")


def _find_outline_in_labels(roles: RoleAssignment) -> None:
    layout = roles.layout
    if layout.label is None:
        return
    depths = indentation_depths(roles.table, layout.label)
    layout.is_indented = _is_indented(depths)
    if layout.id is not None:
        return
    texts = [cell(row, layout.label) for row in roles.table.rows]
    numbers = [number_and_label(text[indentation(text) :])[0] for text in texts]
    is_numbered = len(set(filter(None, numbers))) >= 0.9 * len(numbers)
    are_set_apart = roles.table.is_list and all(map(_CODE_SET_APART.match, texts))
    if is_numbered and (are_set_apart or parents_by_code(numbers)):
        layout.ids_in_label, layout.code = True, layout.label


def _find_categories(roles: RoleAssignment) -> None:
    if roles.layout.label is not None:
        named = (c for c in roles.free() if c.is_named_as_level and not c.hints_at("id"))
        roles.take("parent_label", (c for c in named if c.holds_text or not c.values))


def detect_path_syntax(roles: RoleAssignment) -> None:
    """Find whether the paths come with ids, and which separator most of them use."""
    layout = roles.layout
    texts = [text for row in roles.table.rows if (text := cell(row, layout.path))]
    parts = list(map(id_and_path, texts))
    with_ids = sum(1 for id, _ in parts if id)
    layout.ids_in_path = layout.id is None and with_ids > len(parts) / 2
    if layout.ids_in_path:
        texts = [path for _, path in parts]
    uses = {mark: [text for text in texts if mark in text] for mark in _SEPARATORS}
    mark = max(uses, key=lambda mark: len(uses[mark]))
    layout.separator = f" {mark} " if all(f" {mark} " in text for text in uses[mark]) else mark


def possible_hierarchy(roles: RoleAssignment, column: Column) -> str:
    """The role in which an unused column could give edges; empty if there is none."""
    if not column.values or column.is_aside:
        return ""
    if column.key in ROLE_KEYS["depth"]:
        return "depth" if len(column.distinct) > 1 else ""
    if column.is_nested:
        return "parent" if column.hints_at("parent") else ""
    is_group = len(column.distinct) > 1 and column.uniqueness <= 0.5 and column.fill >= 0.9
    if column.hints_at("parent") or roles.referenced_by(column):
        return "parent"
    if column.holds_codes and parents_by_code(column.cells):
        return "code"
    return "parent_label" if is_group and column.holds_text else ""


def _could_be_counted(column: Column) -> bool:
    return column.holds_numbers and not any(value.startswith("0") for value in column.values)


def _is_scale(column: Column) -> bool:
    """Whether it holds grades from 1 to a few, which are also ids wherever rows are numbered."""
    if not column.holds_numbers:
        return False
    grades = set(map(int, column.distinct)) - {0}
    return max(grades, default=0) == len(grades) <= 10 and len(column.values) > 4 * len(grades)


def _groups_coded_rows(column: Column, target: Column, id: Column | None) -> bool:
    """Whether it holds each row's top group or level, while the ids' codes give other parents.

    Such a column names some rows themselves.
    """
    names_own_row = any(
        own and own == other for own, other in zip(column.cells, target.cells, strict=True)
    )
    by_code = parents_by_code(id.cells) if names_own_row and id and id.holds_codes else None
    return any(
        above is not None and column.cells[row] != target.cells[above]
        for row, above in enumerate(by_code or ())
    )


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
    """Whether labels are indented on purpose: most of them, or several by more than a space."""
    stated = [depth for depth in depths if depth is not None]
    if not stated or stated[0] != min(stated):
        return False
    if stated[0] < 0:  # Markdown's headings.
        return len(set(stated)) > 1
    deeper = [depth - stated[0] for depth in stated if depth > stated[0]]
    return len(deeper) > len(stated) / 2 or sum(depth > 1 for depth in deeper) > 1


def _holds_paths(column: Column) -> bool:
    """Whether ">" separates steps here, and is not just part of a label such as "pH > 7"."""
    texts = [id_and_path(text)[1] for text in column.cells if not text.startswith("<")]
    paths = [text for text in texts if re.search(r">(?!=|\s*\d+(?:\W|$))", text)]
    tops = Counter(text.partition(">")[0].strip() for text in texts)
    shared = sum(tops[path.partition(">")[0].strip()] > 1 for path in paths)
    # Most cells are paths, or most paths share their first step with another cell.
    is_rare = bool(column.key) and len(paths) < len(texts) / 20
    return len(paths) > len(texts) / 2 or (shared > len(paths) / 2 and not is_rare)
