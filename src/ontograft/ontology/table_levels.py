"""Finding the columns that hold a taxonomy's levels: by name, as an outline, or by nesting."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from ontograft.ontology.table_codes import is_in_outline_order
from ontograft.ontology.table_columns import Column


class Level(NamedTuple):
    """The column of a level's labels, and that of their ids if there is one."""

    labels: Column
    ids: Column | None = None


def named_levels(columns: list[Column], least: int = 2) -> list[Level]:
    """The levels that are numbered or named after ranks, from the root down; none if too few."""
    groups: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column.is_named_as_level:
            groups[column.stem].append(column)
    levels = list(filter(None, map(_as_level, groups.values())))
    if all(level.labels.level_number is not None for level in levels):
        levels.sort(key=lambda level: level.labels.level_number or 0)
    elif all(_divides(first.labels, second.labels) for first, second in pairwise(levels)):
        levels.reverse()
    else:
        levels = levels[:1] + [low for high, low in pairwise(levels) if not _is_coarser(low, high)]
    return _with_distinct_ids(levels) if len(levels) >= least else []


def _as_level(group: list[Column]) -> Level | None:
    """The labels and ids among columns such as "Segment" and "Segment Title"."""
    texts = [column for column in group if not column.hints_at("id")]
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
    return Level(labels, next(ids, None))


def _divides(finer: Column, coarser: Column) -> bool:
    return len(finer.distinct) > len(coarser.distinct) > 0 and finer.determines(coarser)


def _is_coarser(low: Level, high: Level) -> bool:
    """Whether a later column, such as a "type", has far too few values to be a level below."""
    return low.labels.fill > 0.9 and 2 * len(low.labels.distinct) < len(high.labels.distinct)


def _with_distinct_ids(levels: list[Level]) -> list[Level]:
    """The levels, without their ids if those are numbered anew in each level or branch."""
    pairs = {
        (id, label.casefold())
        for level in levels
        if level.ids
        for id, label in zip(level.ids.cells, level.labels.cells, strict=True)
        if id and label
    }
    are_distinct = len({id for id, _ in pairs}) >= 0.98 * len(pairs)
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


def nested_levels(columns: list[Column]) -> list[Level]:
    """The first columns of words, if each divides the one before; with any ids beside them."""
    words = [column for column in columns if column.holds_words]
    chain = words[:1]
    for column in words[1:]:
        if not _divides(column, chain[-1]) and not _extends(column, chain[-1]):
            break
        chain.append(column)
    if len(chain) < 2 or chain[0].fill < 1 or chain[0].uniqueness > 0.7:
        return []
    codes = {column.index: column for column in columns if column.holds_codes}
    for side in -1, 1:
        levels = [Level(column, codes.get(column.index + side)) for column in chain]
        if all(ids and ids.determines(labels) for labels, ids in levels):
            return _with_distinct_ids(levels)
    return [] if codes else [Level(column) for column in chain]


def _extends(lower: Column, upper: Column) -> bool:
    """Whether only some branches go as deep as `lower`, which lies within `upper`."""
    is_within = all(above for text, above in zip(lower.cells, upper.cells, strict=True) if text)
    return lower.fill < upper.fill and is_within and lower.determines(upper)
