"""The examples of each epoch: triplets, mixed with texts whose vectors are to be kept."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ontograft.audit.scoring import fact_of
from ontograft.audit.triplets import Triplet
from ontograft.audit.tuning.kept import KeptTexts
from ontograft.audit.tuning.settings import DEFAULT, TripletSettings
from ontograft.training import Epoch, Example

_MOST_IN_AN_EPOCH = 8000
_NAMES_PER_TRIPLET, _DEFINITIONS_PER_TRIPLET = 0.75, 0.3
# An encoder already notices another name. Which name stands where takes it longest to learn.
_EMPHASIS = {"reversed": 4.0, "exchanged": 2.0, "quantifier": 2.0, "negation": 2.0, "disjoint": 0.3}


class Lessons:
    """Makes the batches itself, as groups, so that each has its share of every kind of text."""

    def __init__(
        self, triplets: Sequence[Triplet], settings: TripletSettings, kept: KeptTexts | None
    ) -> None:
        self._triplets, self._size, self._kept = triplets, settings.batch_size, kept
        self._chances = _chances(triplets) if DEFAULT in settings.parts else None

    def __call__(self, epoch: Epoch) -> list[Example]:
        random, count = epoch.random, len(self._triplets)
        if self._chances is None:
            order = random.permutation(count)
        else:
            order = random.choice(count, min(count, _MOST_IN_AN_EPOCH), p=self._chances)
        examples: list[Example] = []
        for start in range(0, len(order), self._size):
            batch = [self._triplets[n] for n in order[start : start + self._size]]
            examples += (replace(e, group=str(start)) for e in self._batch(batch, random))
        return examples

    def _batch(self, triplets: Sequence[Triplet], random: np.random.Generator) -> Iterator[Example]:
        true: dict[str, set[str]] = defaultdict(set)
        for triplet in triplets:
            true[fact_of(triplet)] |= {triplet.anchor, triplet.positive}
        for t in triplets:
            yield Example(t.anchor, [t.positive], [t.negative], true[fact_of(t)])
            if self._chances is not None:  # The same three vectors teach a second comparison.
                yield Example(t.positive, [t.anchor], [t.negative], true[fact_of(t)])
        if kept := self._kept:
            makers = (kept.name, _NAMES_PER_TRIPLET), (kept.definition, _DEFINITIONS_PER_TRIPLET)
            for make, share in makers:
                count = int(np.ceil(share * len(triplets)))
                yield from (Example(make(random), []) for _ in range(count))


def _chances(triplets: Sequence[Triplet]) -> np.ndarray:
    """Hard and rare kinds are drawn more often, and so are short sentences, which cost less."""
    kinds = [(triplet.fact_kind, triplet.perturbation) for triplet in triplets]
    counts = Counter(kinds)
    length = np.array([len(t.anchor) + len(t.positive) + len(t.negative) for t in triplets], float)
    chances = [_EMPHASIS.get(kind[1], 1) / counts[kind] ** 0.5 for kind in kinds] / length**2
    return chances / chances.sum()
