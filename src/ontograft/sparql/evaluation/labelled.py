"""A split, read for search."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ontograft.errors import InputError
from ontograft.sparql.search.evidence import blocks
from ontograft.sparql.search.profiles import Profile, read_profiles
from ontograft.sparql.splits import Split

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """A split with a profile for each query."""

    split: Split
    profiles: list[Profile]
    prefixes: dict[str, str]

    @classmethod
    def of(
        cls, split: Split, prefixes: Mapping[str, str], most: int | None = None, seed: int = 0
    ) -> "Labelled":
        """Past `most` queries, it is a sample of whole components."""
        if most and len(split) > most:
            logger.warning("%s: using %d of its %d queries", split.source, most, len(split))
            order = np.random.default_rng(seed).permutation(len(split))[split.components]
            split = split.subset(np.sort(np.argsort(order, kind="stable")[:most]))
        profiles, guessed = read_profiles(split.queries, prefixes)
        if len(profiles) < len(split):
            split = split.subset(np.flatnonzero([query in profiles for query in split.queries]))
        return cls(split, [profiles[query] for query in split.queries], guessed)

    def __len__(self) -> int:
        return len(self.split)

    def require_anchors(self) -> "Labelled":
        if not len(self.split.anchors):
            raise InputError(self.split.source, "no two queries have answers that overlap by 0.8")
        return self

    @cached_property
    def overlaps(self) -> np.ndarray:
        """Of every query with every other."""
        parts = blocks(np.arange(len(self)), len(self))
        return np.vstack([self.split.against_all(part).astype(np.float32) for part in parts])
