"""New terms that hang together, and the order of a batch's queue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from ontograft.decisions import Item, Kind
from ontograft.place.sheet import NO_FIT, PLACEABLE

Sort = Literal["confidence", "doubt", "sheet"]


class Families:
    """Each new term belongs to the family of its first suggested parent, if that is new too."""

    def __init__(self, items: Sequence[Item], kind: Kind) -> None:
        by_id = {item.subject.id: item.id for item in items} if kind == "placement" else {}
        self._children: dict[int, list[int]] = defaultdict(list)
        parents = {}
        for item in items:
            if item.options and (parent := by_id.get(item.options[0].id)):
                parents[item.id] = parent
                self._children[parent].append(item.id)
        self.heads: dict[int, int] = {}
        self.members: dict[int, list[tuple[int, int]]] = {}
        """By head, each member's id and depth, with parents before their children."""
        # A sheet that was edited may hold a cycle, whose first item then serves as its head.
        for item in sorted(items, key=lambda item: item.id in parents):
            if item.id not in self.heads:
                self.members[item.id] = list(self._walk(item.id))

    def of(self, item: int) -> list[tuple[int, int]]:
        return self.members[self.heads[item]]

    def _walk(self, head: int) -> Iterator[tuple[int, int]]:
        waiting = [(head, 0)]
        while waiting:
            id, depth = waiting.pop()
            if id not in self.heads:
                self.heads[id] = head
                yield id, depth
                waiting += [(child, depth + 1) for child in reversed(self._children.get(id, ()))]


def confidence(item: Item, kind: Kind) -> float:
    """The chance that the job's first suggestion is right. A term that exists has none."""
    if kind == "placement" and not is_placeable(item):
        return 0
    return item.options[0].confidence or 0 if item.options else 0


def is_placeable(item: Item) -> bool:
    return item.subject.status in ("", NO_FIT, *PLACEABLE)


def in_order(
    items: Sequence[Item], kind: Kind, families: Families, sort: Sort
) -> list[tuple[Item, int]]:
    """The items with their depths. A family stays together, where its head belongs."""
    by_id = {item.id: item for item in items}
    sign = {"confidence": -1, "doubt": 1, "sheet": 0}[sort]
    heads = sorted(families.members, key=lambda id: (sign * confidence(by_id[id], kind), id))
    return [(by_id[id], depth) for head in heads for id, depth in families.members[head]]
