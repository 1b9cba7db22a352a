"""Finding the columns that hold a taxonomy's levels: by name, as an outline, or by nesting."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from ontograft.ontology.table_codes import is_in_outline_order
from ontograft.ontology.table_columns import Column
from ontograft.tables import Table, is_code


class Level(NamedTuple):
    """The column of a level's labels, and those of their ids and definitions if there are any."""

    labels: Column
    ids: Column | None = None
    definitions: Column | None = None


def named_levels(columns: list[Column], least: int = 2) -> list[Level]:
    """The levels that are numbered or named after ranks, from the root down; none if too few."""
    groups: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column.is_named_as_level:
            groups[column.stem].append(column)
    levels = list(filter(None, map(_as_level, groups.values())))
    by_size = sorted(levels, key=lambda level: (-level.labels.fill, len(level.labels.distinct)))
    if all(level.labels.level_number is not None for level in levels):
        levels.sort(key=lambda level: level.labels.level_number or 0)
    elif all(low.labels.determines(high.labels) for high, low in pairwise(by_size)):
        levels = by_size
    else:
        levels = levels[:1] + [low for high, low in pairwise(levels) if not _is_coarser(low, high)]
    return _with_distinct_ids(levels) if len(levels) >= least else []


def _as_level(group: list[Column]) -> Level | None:
    """The labels and ids among columns such as "Segment" and "Segment Title"."""
    texts = [column for column in group if not column.hints_at("id")]
    texts = [column for column in texts if not column.hints_at("definition")]
    is_numbered = group[0].level_number is not None
    texts = [c for c in texts if c.holds_words or not c.values] or [
        column
        for column in texts
        if is_numbered or (column.holds_text and column.hints_at("label"))
    ]
    if not texts:
        return None
    labels = min(texts, key=lambda c: (c.hints_at("description"), c.language not in ("", "en")))
    ids = (c for c in group if c is not labels and (c.holds_codes or c.hints_at("id")))
    definitions = (column for column in group if column.hints_at("definition"))
    return Level(labels, next(ids, None), next(definitions, None))


def _divides(finer: Column, coarser: Column) -> bool:
    return len(finer.distinct) > len(coarser.distinct) > 0 and finer.determines(coarser)


def _is_coarser(low: Level, high: Level) -> bool:
    """Whether a later column, such as a "type", has far too few values to be a level below."""
    return low.labels.fill > 0.9 and 2 * len(low.labels.distinct) < len(high.labels.distinct)


def _with_distinct_ids(levels: list[Level]) -> list[Level]:
    """The levels, without their ids if those are numbered anew in each level or branch."""
    labels, places = defaultdict(set), defaultdict(set)
    for depth, level in enumerate(levels):
        above = levels[depth - 1].ids if depth else None
        for row, id in enumerate(level.ids.cells if level.ids else ()):
            if id:
                labels[id].add(level.labels.cells[row])
                places[id].add((depth, above.cells[row] if above else ""))
    # In one place, two labels are a slip in typing. In two places, one label is a second parent.
    reused = sum(len(labels[id]) > 1 and len(places[id]) > 1 for id in labels)
    are_distinct = reused <= 0.02 * len(labels)
    return levels if are_distinct else [Level(level.labels) for level in levels]


def outline_columns(columns: list[Column]) -> list[Column]:
    """The adjacent columns in which each row has one cell, at the depth of its term."""
    for start, first in enumerate(columns):
        if not 0 < first.fill < 1 or not first.cells[0]:
            continue
        depths = [0 if text else None for text in first.cells]
        steps = [first]
        for column in columns[start + 1 :]:
            filled = [row for row, text in enumerate(column.cells) if text]
            is_adjacent = column.index == steps[-1].index + 1
            if not (filled and is_adjacent) or any(depths[row] is not None for row in filled):
                break
            for row in filled:
                depths[row] = len(steps)
            steps.append(column)
        if depths.count(None) <= 0.05 * len(depths) and is_in_outline_order(depths):
            return steps
    return []


def staggered_pairs(table: Table) -> list[int]:
    """The columns of ids, where each row is an id and then a label, indented by its depth."""
    starts: list[int | None] = []
    for row in table.rows:
        filled = [at for at, text in enumerate(row) if text.strip()]
        is_pair = len(filled) == 2 and filled[1] == filled[0] + 1
        starts.append(filled[0] if is_pair and is_code(row[filled[0]].strip()) else None)
    if starts.count(None) > 0.05 * len(starts) or not is_in_outline_order(starts):
        return []
    columns = sorted({at for at in starts if at is not None})
    return columns if columns[1] == columns[0] + 1 else []


def nested_pairs(columns: list[Column]) -> list[Level]:
    """Columns of labels with ids beside them, where each pair divides the one before."""
    codes = {column.index: column for column in columns if column.holds_codes}
    for side in -1, 1:
        pairs = [
            Level(labels, ids)
            for labels in columns
            if labels.holds_words and (ids := codes.get(labels.index + side))
            if abs(ids.fill - labels.fill) < 0.02 and ids.determines(labels)
        ]
        levels = pairs[:1] + [low for _, low in takewhile(_are_nested, pairwise(pairs))]
        sizes = [len(level.labels.distinct) for level in levels]
        if sizes and sizes[0] < max(sizes):
            return _with_distinct_ids(levels)
    return []


def _are_nested(levels: tuple[Level, Level]) -> bool:
    """Whether each lower id has one upper id."""
    edges = _edges(*levels)
    children, parents = ({edge[side] for edge in edges} for side in (0, 1))
    return "" not in parents and len(children) >= 0.98 * len(edges)


def _edges(upper: Level, lower: Level) -> set[tuple[str, str]]:
    """Each lower id with its upper one. Where that is blank, the one above it holds."""
    if not (upper.ids and lower.ids):
        return set()
    repeated: Iterable[str] = accumulate(upper.ids.cells, lambda above, text: text or above)
    return {edge for edge in zip(lower.ids.cells, repeated, strict=True) if edge[0]}


def do_codes_extend(levels: list[Level]) -> bool:
    """Whether the levels have ids, and each opens with its parent's, less any padding."""
    edges = [edge for upper, lower in pairwise(levels) for edge in _edges(upper, lower)]
    return bool(edges) and all(child.startswith(parent.rstrip("0")) for child, parent in edges)


def nested_labels(columns: list[Column]) -> list[Level]:
    """The first columns of words, if each divides the one before."""
    words = [column for column in columns if column.holds_words]
    chain = words[:1]
    for column in words[1:]:
        if not _divides(column, chain[-1]) and not _extends(column, chain[-1]):
            break
        chain.append(column)
    is_nested = len(chain) > 1 and chain[0].fill == 1 and chain[0].uniqueness <= 0.7
    return list(map(Level, chain)) if is_nested else []


def _extends(lower: Column, upper: Column) -> bool:
    """Whether only some branches go as deep as `lower`, which lies within `upper`."""
    is_within = all(above for text, above in zip(lower.cells, upper.cells, strict=True) if text)
    return lower.fill < upper.fill and is_within and lower.determines(upper)
