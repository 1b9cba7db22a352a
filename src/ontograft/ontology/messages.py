"""Wording for warnings and errors that count many items and name only a few."""

from collections.abc import Iterable, Mapping, Sequence

_EXAMPLES = 3


def short_list(items: Iterable[str], limit: int = _EXAMPLES) -> str:
    """The first few items in sorted order, and how many more there are.

    >>> short_list("dcbae")
    'a, b, c and 2 more'
    """
    ordered = sorted(items)
    rest = f" and {len(ordered) - limit:,} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + rest


def commonest_first(counts: Mapping[str, int]) -> dict[str, int]:
    """The counts from the highest down, and of equal ones by name."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def repeated_ids_warning(labels: Mapping[str, Sequence[str]]) -> list[str]:
    """A warning about ids that have several labels, each with the one that is kept first.

    >>> repeated_ids_warning({"EX:2": ["saw", "chisel"]})
    ["1 id given to different terms, of which the first is kept: EX:2 ('saw', not 'chisel')"]
    """
    clashes = (f"{id} ('{kept}', not '{other}')" for id, (kept, other, *_) in labels.items())
    return count_warning("id", "given to different terms, of which the first is kept", clashes)


def count_warning(noun: str, state: str, items: Iterable[str]) -> list[str]:
    """A list of one warning, which counts the items and names some; empty if there are none.

    >>> count_warning("term", "with no label", ["EX:2", "EX:1"])
    ['2 terms with no label: EX:1, EX:2']
    """
    unique = set(items)
    if not unique:
        return []
    nouns = noun if len(unique) == 1 else f"{noun}s"
    return [f"{len(unique):,} {nouns} {state}: {short_list(unique)}"]
