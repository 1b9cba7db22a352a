"""Self-supervised training episodes: hold out some terms, and their places are the answers.

Terms are held out one by one, as in the published protocol of taxonomy completion, or in
families of related terms, which is how a release adds them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from ontograft.hierarchy.graph import NO_TERM, Hierarchy, NodePosition
from ontograft.ontology import Term
from ontograft.ranking.topk import top_k

# An episode holds out this share of the terms, within these bounds, and never above a fifth.
HELD_OUT_SHARE = 0.1
MIN_QUERIES = 6
MAX_QUERIES = 600
# How often one term may be held out.
MAX_PASSES = 3

MAX_FAMILY_SIZE = 25
MAX_SIMILAR_TERMS = 12
# More terms than any budget takes; finding families for all of a large ontology would be slow.
MAX_TERMS_IN_FAMILIES = 8000
# The probabilities that a family takes in its first term's siblings, terms similar to it, and a
# member's whole subtree.
SIBLINGS_PROBABILITY = 0.4
SIMILAR_TERMS_PROBABILITY = 0.7
SUBTREE_PROBABILITY = 0.9
# The probability that a family is all that lies below its first term's parent, if that is few
# enough. Releases often give a leaf its first children, which the other families seldom imitate.
DEEPENING_PROBABILITY = 0.4
# The probability that a flat list holds a given parent.
LISTED_PARENT_PROBABILITY = 0.7
# A sample of an ontology has at least so many branches.
MIN_SAMPLED_BRANCHES = 20


@dataclass(frozen=True)
class Episode:
    """A placement task with known answers.

    Attributes:
        hierarchy: The graph without the queries.
        queries: The held-out nodes.
        gold: Each query's true positions. A parent that is itself a query is numbered by its
            place in `queries`, after the graph's nodes.
    """

    hierarchy: Hierarchy
    queries: list[int]
    gold: list[set[NodePosition]]


def sample_branches(terms: Sequence[Term], hierarchy: Hierarchy, size: int) -> list[Term]:
    """About `size` terms in whole branches, with their ancestors.

    Branches are taken in the order of a hash of their labels (consistent sampling), so an edit
    elsewhere in the ontology seldom changes the sample.
    """
    limit = size / MIN_SAMPLED_BRANCHES
    branches: dict[int, set[int]] = {}
    seen, stack = set(), list(hierarchy.children[NO_TERM])
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            if len(below := hierarchy.descendants(node, limit)) < limit:
                branches[node] = below
            else:
                stack += hierarchy.children[node]
    sample: set[int] = set()
    for top in sorted(branches, key=lambda node: (crc32(ascii(terms[node].label).encode()), node)):
        if len(sample) >= size:
            break
        sample |= {top, *branches[top], *hierarchy.ancestors(top)}
    return [terms[node] for node in sorted(sample - {NO_TERM})]


def sample_held_out(
    hierarchy: Hierarchy,
    eligible: Sequence[int],
    in_families: bool,
    budget: int,
    rng: np.random.Generator,
    vectors: np.ndarray | None = None,
) -> Iterator[list[int]]:
    """Sample the queries of one episode after another.

    Args:
        hierarchy: The whole graph.
        eligible: The nodes that may be held out. If they are few, they come up several times.
        in_families: Whether related terms are held out together.
        budget: About how many queries to give in all.
        rng: The source of randomness.
        vectors: By node. With these, a family may also take in similar terms.
    """
    smallest = max(min(len(hierarchy) // 5, MIN_QUERIES), 1)
    size = min(max(round(len(hierarchy) * HELD_OUT_SHARE), smallest), MAX_QUERIES)
    for _ in range(MAX_PASSES):
        if in_families:
            groups = _families(hierarchy, eligible, min(MAX_FAMILY_SIZE, size), rng, vectors)
        else:
            groups = [[node] for node in rng.permutation(eligible).tolist()]
        queries: list[int] = []
        for count, group in enumerate(groups, 1):
            if budget <= 0:
                return
            queries += group
            if len(queries) >= min(size, budget) or count == len(groups):
                yield sorted(queries)
                budget -= len(queries)
                queries = []


def _families(
    hierarchy: Hierarchy,
    eligible: Sequence[int],
    max_size: int,
    rng: np.random.Generator,
    vectors: np.ndarray | None,
) -> list[list[int]]:
    """Disjoint groups like those that a release adds: a term, siblings, similar terms, subtrees."""
    remaining = set(eligible)
    families = []
    for node in rng.permutation(eligible).tolist():
        if len(eligible) - len(remaining) >= MAX_TERMS_IN_FAMILIES:
            break
        if node not in remaining:
            continue
        parent = hierarchy.parents[node][0]
        siblings = hierarchy.children[parent]
        if rng.random() < DEEPENING_PROBABILITY and len(siblings) <= max_size:
            branch = hierarchy.descendants(parent)
            if len(branch) <= max_size and branch <= remaining:
                families.append(sorted(branch))
                remaining -= branch
                continue
        subtree_roots = [node]
        if rng.random() < SIBLINGS_PROBABILITY:
            count = min(int(rng.integers(len(siblings) + 1)), max_size)
            subtree_roots += rng.choice(siblings, count, replace=False).tolist()
        if vectors is not None and rng.random() < SIMILAR_TERMS_PROBABILITY:
            count = int(rng.integers(2, MAX_SIMILAR_TERMS))
            subtree_roots += top_k((vectors @ vectors[node])[None], count)[0].tolist()
        family: set[int] = set()
        for root in subtree_roots:
            subtree = hierarchy.descendants(root) | {root}
            if len(family | subtree) <= max_size and rng.random() < SUBTREE_PROBABILITY:
                family |= subtree
            elif root == node:
                family.add(root)
        families.append(sorted(family & remaining))
        remaining -= family
    return [families[index] for index in rng.permutation(len(families))]


def independent_episode(hierarchy: Hierarchy, queries: list[int]) -> Episode:
    """An episode by the published protocol: each query is placed among the kept terms alone."""
    held_out = set(queries)
    gold = [hierarchy.positions(node, held_out) for node in queries]
    return Episode(hierarchy.without(held_out), queries, gold)


def release_episode(hierarchy: Hierarchy, queries: list[int], genus: Mapping[int, int]) -> Episode:
    """An episode like a real release, in which a query's parent may be another query.

    `genus` gives the ancestor that a term's definition opens with. That is the parent that its
    author chose; any terms between the two were added later, so it is the answer here.
    """
    new_number = {node: len(hierarchy) + row for row, node in enumerate(queries)}
    gold = []
    for node in queries:
        parents = hierarchy.parents[node]
        if node in genus and genus[node] not in parents:
            parents = (genus[node],)
        children = [child for child in hierarchy.children[node] if child not in new_number]
        positions = set()
        for parent in parents:
            if parent in new_number:  # A new term has no children yet that could move.
                positions.add((new_number[parent], NO_TERM))
            else:
                positions.update((parent, child) for child in children or [NO_TERM])
        gold.append(positions)
    return Episode(hierarchy.without(queries), queries, gold)


def flat_episode(episode: Episode, rng: np.random.Generator) -> Episode:
    """The same episode in a list with no edges and not all parents, so some queries are roots."""
    graph = episode.hierarchy
    unlisted = {
        node
        for node in graph.terms
        if graph.children[node] and rng.random() > LISTED_PARENT_PROBABILITY
    }
    listed = set(graph.terms) - unlisted
    flat = Hierarchy([(NO_TERM,) if node in listed else () for node in range(len(graph))])
    gold = []
    for positions in episode.gold:
        parents = {parent for parent, _ in positions} - unlisted
        gold.append({(parent, NO_TERM) for parent in parents or [NO_TERM]})
    return Episode(flat, episode.queries, gold)
