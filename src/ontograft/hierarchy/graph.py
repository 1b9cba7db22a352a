"""An ontology's hierarchy as a directed graph of integers, from which terms can be held out.

The graph is stored as adjacency lists, and may have cycles.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ontograft.ontology import Term

# The pseudo-node. As a position's parent it makes a root, and as its child a leaf.
NO_TERM = 0
# A parent and a child.
NodePosition = tuple[int, int]
# For each node, the nodes that its edges lead to.
Adjacency = Sequence[tuple[int, ...]]


def number_terms(terms: Iterable[Term]) -> tuple[list[Term], "Hierarchy"]:
    """The terms by node number, after an empty one for `NO_TERM`, and their hierarchy.

    Terms are sorted by their text, so that neither ids nor file order can change a result.

    >>> terms, graph = number_terms([Term("b", "pear", parents=("a",)), Term("a", "fruit")])
    >>> [term.label for term in terms], graph.parents
    (['', 'fruit', 'pear'], [(), (0,), (1,)])
    """
    ordered = sorted(terms, key=lambda term: (term.label, term.definition, term.id))
    nodes = [Term("", ""), *ordered]
    node_of = {term.id: node for node, term in enumerate(nodes)}
    parents = [tuple(sorted(node_of[id] for id in term.parents)) or (NO_TERM,) for term in ordered]
    return nodes, Hierarchy([(), *parents])


def _reachable(
    edges: Adjacency, start: int, through: Collection[int] | None = None, limit: float = math.inf
) -> set[int]:
    """The nodes that edges lead to from `start`, going on only from those in `through`."""
    found: set[int] = set()
    stack = [start]
    while stack and len(found) < limit:
        for node in edges[stack.pop()]:
            if node not in found:
                found.add(node)
                if through is None or node in through:
                    stack.append(node)
    return found


class Hierarchy:
    """Each node's parents. A root's parent is `NO_TERM`; a held-out node has no parent at all."""

    def __init__(self, parents: Adjacency) -> None:
        self.parents = parents
        self._ancestor_distances_cache: dict[tuple[int, int], dict[int, int]] = {}

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def children(self) -> Adjacency:
        children: list[list[int]] = [[] for _ in self.parents]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(child)
        return [tuple(nodes) for nodes in children]

    @cached_property
    def terms(self) -> list[int]:
        """The nodes that are not held out."""
        return [node for node, parents in enumerate(self.parents) if parents]

    @property
    def non_roots(self) -> list[int]:
        """The terms that have a parent."""
        return [node for node in self.terms if self.parents[node] != (NO_TERM,)]

    @cached_property
    def parent_matrix(self) -> sparse.csr_array:
        """The adjacency matrix: a row for each node, with a 1 for each of its parents."""
        row_ends = np.cumsum([0, *map(len, self.parents)])
        columns = np.array([parent for parents in self.parents for parent in parents], np.int32)
        ones = np.ones(len(columns), np.float32)
        return sparse.csr_array((ones, columns, row_ends), shape=(len(self), len(self)))

    def ancestors(self, node: int) -> set[int]:
        """These include `NO_TERM` and, in a cycle, the node itself."""
        return _reachable(self.parents, node)

    def descendants(self, node: int, limit: float = math.inf) -> set[int]:
        """The search stops once it has `limit` or more."""
        return _reachable(self.children, node, limit=limit)

    def neighbourhood(self, node: int, min_distance: int, max_distance: int) -> list[int]:
        """The terms within a range of distances, by breadth-first search up and down."""
        visited = {node, NO_TERM}
        frontier = {node}
        found = []
        for distance in range(1, max_distance + 1):
            adjacent = {other for n in frontier for other in (*self.parents[n], *self.children[n])}
            frontier = adjacent - visited
            visited |= frontier
            if distance >= min_distance:
                found += sorted(frontier)
        return found

    def distances(self, node: int, others: Iterable[int], limit: int) -> list[int]:
        """The shortest path to each of the others through a common ancestor, capped at `limit`."""
        own = self._ancestor_distances(node, limit)
        distances = []
        for other in others:
            theirs = self._ancestor_distances(other, limit)
            paths = (own[ancestor] + steps for ancestor, steps in theirs.items() if ancestor in own)
            distances.append(min([limit, *paths]))
        return distances

    def _ancestor_distances(self, node: int, limit: int) -> dict[int, int]:
        """The number of edges up to the node itself and to each ancestor nearer than `limit`."""
        if (node, limit) not in self._ancestor_distances_cache:
            distances = {node: 0}
            frontier = {node}
            for distance in range(1, limit):
                parents = {parent for n in frontier for parent in self.parents[n]}
                frontier = parents - distances.keys() - {NO_TERM}
                distances |= dict.fromkeys(frontier, distance)
            self._ancestor_distances_cache[node, limit] = distances
        return self._ancestor_distances_cache[node, limit]

    def without(self, held_out: Collection[int]) -> "Hierarchy":
        """Hold out terms, and join their nearest kept ancestors to their nearest kept descendants.

        >>> Hierarchy([(), (0,), (1,), (2,)]).without({2}).parents
        [(), (0,), (), (1,)]
        """
        held_out = set(held_out)
        parents = list(self.parents)
        orphans = {child for node in held_out for child in self.children[node]} - held_out
        for node in orphans:
            nearest = _reachable(self.parents, node, through=held_out) - held_out - {node}
            parents[node] = self._most_specific(nearest)
        for node in held_out:
            parents[node] = ()
        return Hierarchy(parents)

    def without_shortcuts(self) -> "Hierarchy":
        """The transitive reduction: the graph without each edge that a longer path implies."""
        return Hierarchy([self._most_specific(p) if len(p) > 1 else p for p in self.parents])

    def _most_specific(self, parents: Collection[int]) -> tuple[int, ...]:
        """Those of some parents that are not ancestors of another."""
        if len(parents) < 2:
            return tuple(parents) or (NO_TERM,)
        implied = {above for parent in parents for above in self.ancestors(parent) - {parent}}
        specific = set(parents) - implied
        if not specific:  # In a cycle every parent implies the others, and the term keeps them.
            specific = set(parents) - {NO_TERM}
        return tuple(sorted(specific))

    def positions(self, node: int, held_out: Collection[int]) -> set[NodePosition]:
        """Where a held-out term belongs: each nearest kept ancestor with each such descendant.

        >>> Hierarchy([(), (0,), (1,), (2,)]).positions(2, {2})
        {(1, 3)}
        """
        below = _reachable(self.children, node, through=held_out) | {node}
        children = {n for n in below if n not in held_out}
        if any(n in held_out and not self.children[n] for n in below):
            children.add(NO_TERM)
        above = _reachable(self.parents, node, through=held_out)
        parents = {n for n in above if n not in held_out and n != NO_TERM} or {NO_TERM}
        positions = {(p, c) for p in parents for c in children if p != c or p == NO_TERM}
        if not positions:  # Inside a cycle, the one parent is also the one child.
            return {(parent, NO_TERM) for parent in parents}
        return positions
