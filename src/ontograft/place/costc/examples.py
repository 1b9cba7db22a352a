"""The training examples of CoSTC's two stages, and its diversity sampling of negatives.

Pre-training contrasts two views of one text (intra-view). Matching contrasts a query with its
true positions and with sampled ones (inter-view).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ontograft.hierarchy.graph import NO_TERM, NodePosition
from ontograft.place.costc.ranker import CandidatePositions
from ontograft.place.costc.settings import CostcSettings
from ontograft.training import Epoch, Example

# A time limit may end within one pass over the data, so its epochs are short parts of a pass.
_TIMED_TEXTS = 2048
_QUERIES_PER_MINUTE = 64
_LOCAL_HOPS = 2
_DRAWS_PER_NEGATIVE = 10


class NegativeSampler:
    """Samples negative positions from two pools: local ones, of at most two hops, and jumps."""

    def __init__(self, positions: CandidatePositions, settings: CostcSettings) -> None:
        self._settings = settings
        self._all = positions.pairs
        spans = list(zip(positions.pairs, positions.hops, strict=True))
        self._local = [pair for pair, hops in spans if hops <= _LOCAL_HOPS]
        self._jumps = [pair for pair, hops in spans if hops > _LOCAL_HOPS]
        self._local_by_node: list[list[NodePosition]] = [[] for _ in positions.terms]
        for parent, child in self._local:
            self._local_by_node[parent].append((parent, child))
            if child != NO_TERM:
                self._local_by_node[child].append((parent, child))
        up = positions.hierarchy.parent_matrix
        self._graph = (up + up.T).astype(np.float64)

    def __call__(
        self, query: int, gold: Collection[NodePosition], ratio: float, random: np.random.Generator
    ) -> list[NodePosition]:
        """Distinct negatives, a share `ratio` of them local. None holds the query itself."""
        settings = self._settings
        found: dict[NodePosition, None] = {}

        def pick(choices: Any) -> Any:
            return choices[random.integers(len(choices))]

        def fill(draw: Callable[[], NodePosition], total: int) -> None:
            """Draw until there are `total` negatives, by rejection sampling."""
            for _ in range(_DRAWS_PER_NEGATIVE * total):
                if len(found) >= total:
                    break
                position = draw()
                if position not in gold and query not in position:
                    found[position] = None

        if not settings.sampling:
            fill(lambda: pick(self._all), settings.negatives)
            return list(found)
        if self._jumps:
            fill(lambda: pick(self._jumps), settings.negatives - self._local_count(ratio, random))
        if settings.view != "global":  # This also makes up for a lack of jumps in a flat taxonomy.
            if settings.uniform and (by_distance := self._nodes_by_distance(query)):
                # A distance, then a node at it, then a position at that node.
                fill(lambda: pick(self._local_by_node[pick(pick(by_distance))]), settings.negatives)
            else:
                fill(lambda: pick(self._local), settings.negatives)
        return list(found)

    def _local_count(self, ratio: float, random: np.random.Generator) -> int:
        settings = self._settings
        if settings.view != "both":
            return settings.negatives if settings.view == "local" else 0
        if not settings.balance:
            return random.binomial(settings.negatives, len(self._local) / len(self._all))
        return round(ratio * settings.negatives)

    def _nodes_by_distance(self, query: int) -> list[np.ndarray]:
        """For each distance above 1 from the query, the nodes at it."""
        distance = shortest_path(self._graph, "D", unweighted=True, indices=query)
        distances = np.unique(distance[(distance > 1) & np.isfinite(distance)])
        return [np.flatnonzero(distance == d) for d in distances]


class EpochSampler:
    """Goes through `count` items in a new order each time, at most `size` of them in an epoch."""

    def __init__(self, count: int, size: int | None, seed: int) -> None:
        self._count = count
        self._seed = seed
        self.epochs_per_pass = math.ceil(count / (size or count))

    def __call__(self, epoch: Epoch) -> list[int]:
        number, part = divmod(epoch.number, self.epochs_per_pass)
        order = np.random.default_rng([self._seed, number]).permutation(self._count)
        return order[part :: self.epochs_per_pass].tolist()


class IntraViewExamples:
    """Pre-training: a query against itself, and a position against itself with another sibling."""

    def __init__(
        self, positions: CandidatePositions, settings: CostcSettings, timed: bool, seed: int
    ) -> None:
        self._positions = positions
        self._mixed = settings.pretraining == "hybrid"
        self._queries = [] if settings.pretraining == "position" else positions.descriptions[1:]
        count = len(self._queries)
        if settings.pretraining != "query":
            count += len(positions.pairs)
        self.passes = EpochSampler(count, _TIMED_TEXTS if timed else None, seed)

    def __call__(self, epoch: Epoch) -> list[Example]:
        examples = []
        for index in self.passes(epoch):
            if index < len(self._queries):
                group = "query"
                first = second = self._queries[index]
            else:
                pair = self._positions.pairs[index - len(self._queries)]
                group = "position"
                first, second = self._positions.two_views(pair, epoch.random)
            examples.append(Example(first, [second], group="" if self._mixed else group))
        return examples


class InterViewExamples:
    """Matching: each term against the positions that it fills, and a sample of the others."""

    def __init__(
        self,
        positions: CandidatePositions,
        settings: CostcSettings,
        minutes: float | None,
        seed: int,
    ) -> None:
        self._positions = positions
        self._settings = settings
        self._timed = bool(minutes)
        self._sample = NegativeSampler(positions, settings)
        size = math.ceil(minutes * _QUERIES_PER_MINUTE) if minutes else None
        self.passes = EpochSampler(len(positions.terms) - 1, size, seed)

    def curriculum(self, epoch: Epoch) -> tuple[float, float]:
        """The ratio and the margin. Under a time limit, their whole course is spread over it."""
        epochs_done = epoch.progress * self._settings.epochs if self._timed else epoch.number
        return self._settings.curriculum(epochs_done)

    def __call__(self, epoch: Epoch) -> list[Example]:
        ratio, _ = self.curriculum(epoch)
        nodes = (index + 1 for index in self.passes(epoch))  # Node 0 is no term.
        # A position keeps its sibling for an epoch, so that one vector in the bank serves for it.
        draws: dict[NodePosition, float] = defaultdict(epoch.random.random)
        return [self._example(node, ratio, draws, epoch.random) for node in nodes]

    def _example(
        self,
        query: int,
        ratio: float,
        draws: Mapping[NodePosition, float],
        random: np.random.Generator,
    ) -> Example:
        gold = self._positions.hierarchy.positions(query, {query})
        positives, negatives = (
            [self._positions.training_text(each, query, draws[each]) for each in positions]
            for positions in (sorted(gold), self._sample(query, gold, ratio, random))
        )
        return Example(self._positions.descriptions[query], positives, negatives)
