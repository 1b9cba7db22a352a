"""Walks over a hierarchy. They are iterative, so neither depth nor a cycle can stop them."""

from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node")


def reachable(start: Node, neighbours: Callable[[Node], Iterable[Node]]) -> KeysView[Node]:
    """Everything that `start` leads to but itself, as a set that iterates nearest first."""
    seen = {start: None}
    queue = [start]
    for node in queue:
        for neighbour in neighbours(node):
            if neighbour not in seen:
                seen[neighbour] = None
                queue.append(neighbour)
    del seen[start]
    return seen.keys()


def cycles(
    parents: Mapping[str, Sequence[str]], children: Mapping[str, Sequence[str]]
) -> list[tuple[str, ...]]:
    """The groups of nodes that are each other's ancestors (Kosaraju's algorithm).

    >>> cycles({"a": "b", "b": "a", "c": "a"}, {"a": "bc", "b": "a"})
    [('a', 'b')]
    """
    tangled = _below_cycles(parents, children)
    order = _finishing_order(tangled, parents)
    groups = []

    def ungrouped_children(node: str) -> set[str]:
        return tangled.intersection(children.get(node, ()))

    for node in reversed(order):
        if node in tangled:
            group = {node, *reachable(node, ungrouped_children)}
            tangled -= group
            if len(group) > 1:
                groups.append(tuple(sorted(group)))
    return sorted(groups)


def _below_cycles(
    parents: Mapping[str, Sequence[str]], children: Mapping[str, Sequence[str]]
) -> set[str]:
    """What is left once nodes are peeled off from the roots down: usually nothing."""
    waiting = {node: len(above) for node, above in parents.items()}
    ready = [node for node, count in waiting.items() if not count]
    for node in ready:
        for child in children.get(node, ()):
            waiting[child] -= 1
            if not waiting[child]:
                ready.append(child)
    return waiting.keys() - ready


def _finishing_order(nodes: set[str], parents: Mapping[str, Sequence[str]]) -> list[str]:
    order = []
    unseen = set(nodes)
    while unseen:
        start = unseen.pop()
        path = [(start, iter(parents[start]))]
        while path:
            step = next((parent for parent in path[-1][1] if parent in unseen), None)
            if step is None:
                order.append(path.pop()[0])
            else:
                unseen.remove(step)
                path.append((step, iter(parents[step])))
    return order
