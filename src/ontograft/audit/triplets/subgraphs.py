"""AVA's graph of classes and properties, and its three ways to cut that into small pieces."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import networkx as nx

from ontograft.audit.triplets.facts import Fact

MIN_NODES, MAX_NODES = 3, 20


@dataclass(frozen=True)
class Subgraph:
    """Its id is its sampler's name and a fingerprint of its nodes."""

    id: str
    nodes: tuple[str, ...]
    facts: tuple[Fact, ...]


def sample_subgraphs(facts: Sequence[Fact], samplers: Iterable[str], seed: int) -> list[Subgraph]:
    """Pieces of 3 to 20 nodes, no two with the same nodes."""
    ids = sorted({id for fact in facts for id in fact.nodes()})
    # Nodes are numbers, since a set of strings has another order in every process.
    number = {id: n for n, id in enumerate(ids)}
    stated: list[list[Fact]] = [[] for _ in ids]
    for fact in facts:
        stated[number[fact.subject]].append(fact)
    graph = nx.Graph()
    graph.add_nodes_from(range(len(ids)))
    for n, own in enumerate(stated):
        graph.nodes[n]["first"] = [number[id] for fact in own for id in fact.nodes()[1:]]
        graph.add_edges_from((n, other) for other in graph.nodes[n]["first"])
    found: dict[str, Subgraph] = {}
    for name in (name for name in SAMPLERS if facts and name in samplers):
        for piece in SAMPLERS[name](graph, seed):
            nodes = tuple(ids[n] for n in sorted(piece))
            fingerprint = hashlib.md5("\n".join(nodes).encode(), usedforsecurity=False).hexdigest()
            if len(nodes) >= MIN_NODES and fingerprint not in found:
                members = set(nodes)
                inside = (f for n in sorted(piece) for f in stated[n] if members >= {*f.nodes()})
                found[fingerprint] = Subgraph(f"{name}_{fingerprint[:12]}", nodes, tuple(inside))
    return list(found.values())


def _balls(graph: nx.Graph, seed: int) -> Iterator[set[int]]:
    everything = set(graph)
    return (_ball(graph, centre, 2, everything) for centre in graph)


def _communities(graph: nx.Graph, seed: int) -> Iterator[set[int]]:
    return _cut(graph, nx.community.louvain_communities(graph, seed=seed))


def _modules(graph: nx.Graph, seed: int) -> Iterator[set[int]]:
    return _cut(graph, nx.connected_components(graph))


def _cut(graph: nx.Graph, groups: Iterable[set[int]]) -> Iterator[set[int]]:
    """Small groups as they are, and three-hop balls that cover each large one."""
    for group in groups:
        if len(group) <= MAX_NODES:
            yield group
            continue
        covered: set[int] = set()
        for centre in sorted(group):
            if centre not in covered:
                yield (ball := _ball(graph, centre, 3, group))
                covered |= ball


def _ball(graph: nx.Graph, centre: int, hops: int, within: set[int]) -> set[int]:
    """The nearest nodes, starting with those that the centre's own facts name."""
    distance, queue = {centre: 0}, [centre]
    for node in queue:
        if distance[node] == hops:
            break
        for group in (graph.nodes[node]["first"], graph[node]):
            for other in group:
                if other in within and other not in distance:
                    distance[other] = distance[node] + 1
                    queue.append(other)
                    if len(queue) == MAX_NODES:
                        return set(queue)
    return set(queue)


SAMPLERS: dict[str, Callable[[nx.Graph, int], Iterable[set[int]]]] = {
    "community": _communities,
    "module": _modules,
    "bfs": _balls,
}
