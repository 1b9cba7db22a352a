"""What a job gives the trainer to learn from, and how that is cut into batches."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


class Encodes(Protocol):
    """A model in training or a saved one: texts to unit vectors."""

    def encode(
        self, texts: Sequence[str], *, role: str | None = None, max_tokens: int | None = None
    ) -> np.ndarray: ...


@dataclass(frozen=True, slots=True)
class Example:
    """A text with the texts that should lie near it, and those that should not.

    A positive that is the anchor itself is encoded a second time, as a dropout view.
    """

    anchor: str
    positives: Sequence[str]
    negatives: Sequence[str] = ()
    known: Collection[str] = ()
    """Further true matches, such as ancestors: never drawn near, and never a negative."""
    roles: tuple[str | None, str | None] = (None, None)
    """The prompt roles of the anchor and of the other texts."""
    max_tokens: int | None = None
    group: str = ""
    """A batch holds examples of one group only."""

    def __post_init__(self) -> None:
        if any(isinstance(texts, str) for texts in (self.positives, self.negatives, self.known)):
            raise TypeError("positives, negatives and known are collections of texts, not a text")


@dataclass(frozen=True)
class Epoch:
    """Where training stands when a job is asked for its next examples."""

    number: int
    """From 0, within the stage."""
    progress: float
    """The share of the stage's budget that is used."""
    model: Encodes
    random: np.random.Generator
    """Seeded by the run's seed, the stage and the epoch."""
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values kept from one epoch to the next, through a checkpoint too."""


def true_matches(examples: Sequence[Example]) -> dict[str, set[str]]:
    """For each anchor, what can never be its negative: itself, and what any example matches."""
    truths: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        truths[example.anchor].update([example.anchor], example.positives, example.known)
    return truths


def cut_batches(
    examples: Sequence[Example], size: int, random: np.random.Generator
) -> list[list[Example]]:
    """Shuffled batches of at most `size`, each from one group.

    What is true of an anchor in one example becomes known to all of that anchor's examples.
    """
    truths = true_matches(examples)
    groups: dict[str, list[Example]] = defaultdict(list)
    for index in random.permutation(len(examples)):
        e = examples[index]
        groups[e.group].append(
            Example(e.anchor, e.positives, e.negatives, truths[e.anchor], e.roles, e.max_tokens)
        )
    batches = [
        group[start : start + size]
        for group in groups.values()
        for start in range(0, len(group), size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def pack_batches(batches: Sequence[Sequence[Example]]) -> bytes:
    """Batches as JSON in which each text, and what is known of each anchor, is stored once."""
    numbers: dict[str, int] = {}
    known: dict[int, list[int]] = {}

    def number(texts: Sequence[str]) -> list[int]:
        return [numbers.setdefault(text, len(numbers)) for text in texts]

    def row(e: Example) -> list[Any]:
        [anchor] = number([e.anchor])
        if anchor not in known:
            known[anchor] = number(sorted(e.known))
        return [anchor, number(e.positives), number(e.negatives), e.roles, e.max_tokens]

    rows = [[row(example) for example in batch] for batch in batches]
    return json.dumps([list(numbers), list(known.items()), rows]).encode()


def unpack_batches(data: bytes) -> list[list[Example]]:
    texts, known, rows = json.loads(data)
    truths = {anchor: {texts[n] for n in numbers} for anchor, numbers in known}
    return [
        [
            Example(
                texts[anchor],
                [texts[n] for n in positives],
                [texts[n] for n in negatives],
                truths[anchor],
                tuple(roles),
                max_tokens,
            )
            for anchor, positives, negatives, roles, max_tokens in batch
        ]
        for batch in rows
    ]
