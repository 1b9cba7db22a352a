"""The examples of CoSTC's two stages."""

import math

import numpy as np

from ontograft.place.costc.positions import Positions
from ontograft.place.costc.sampling import NegativeSampler
from ontograft.place.costc.settings import CostcSettings
from ontograft.training import Epoch, Example

# A time limit may end within one pass over the data, so its epochs are short parts of a pass.
_TIMED_TEXTS, _TIMED_QUERIES = 2048, 32


class Passes:
    """Goes through `count` items in a new order each time, at most `size` of them in an epoch."""

    def __init__(self, count: int, size: int | None, seed: int) -> None:
        self._count, self._seed = count, seed
        self.epochs_per_pass = math.ceil(count / (size or count))

    def __call__(self, epoch: Epoch) -> list[int]:
        number, part = divmod(epoch.number, self.epochs_per_pass)
        order = np.random.default_rng([self._seed, number]).permutation(self._count)
        return order[part :: self.epochs_per_pass].tolist()


class IntraView:
    """Pre-training: a query against itself, and a position against itself with another sibling."""

    def __init__(
        self, positions: Positions, settings: CostcSettings, timed: bool, seed: int
    ) -> None:
        self._positions, self._mixed = positions, settings.pretraining == "hybrid"
        self._queries = positions.descriptions[1:] if settings.pretraining != "position" else []
        count = len(self._queries) + len(positions.pairs) * (settings.pretraining != "query")
        self.passes = Passes(count, _TIMED_TEXTS if timed else None, seed)

    def __call__(self, epoch: Epoch) -> list[Example]:
        examples = []
        for index in self.passes(epoch):
            if index < len(self._queries):
                group, (first, second) = "query", [self._queries[index]] * 2
            else:
                pair = self._positions.pairs[index - len(self._queries)]
                group, (first, second) = "position", self._positions.two_views(pair, epoch.random)
            examples.append(Example(first, [second], group="" if self._mixed else group))
        return examples


class InterView:
    """Matching: each term against the positions that it fills, and a sample of the others."""

    def __init__(
        self, positions: Positions, settings: CostcSettings, timed: bool, seed: int
    ) -> None:
        self._positions, self._settings, self._timed = positions, settings, timed
        self._sample = NegativeSampler(positions, settings)
        self.passes = Passes(len(positions.terms) - 1, _TIMED_QUERIES if timed else None, seed)

    def curriculum(self, epoch: Epoch) -> tuple[float, float]:
        """The ratio and the margin. Under a time limit, their whole course is spread over it."""
        position = epoch.progress * self._settings.epochs if self._timed else epoch.number
        return self._settings.curriculum(position)

    def __call__(self, epoch: Epoch) -> list[Example]:
        ratio, _ = self.curriculum(epoch)
        return [self._example(index + 1, ratio, epoch.random) for index in self.passes(epoch)]

    def _example(self, query: int, ratio: float, random: np.random.Generator) -> Example:
        gold = self._positions.hierarchy.positions(query, {query})
        positives, negatives = (
            [self._positions.training_text(position, query, random) for position in some]
            for some in (sorted(gold), self._sample(query, gold, ratio, random))
        )
        return Example(self._positions.descriptions[query], positives, negatives)
