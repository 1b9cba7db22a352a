"""AVA's rules for which triplets are kept."""

from collections import Counter

from ontograft.audit.triplets.records import HARD_SCORE, Triplet

MIN_WORDS, MAX_CHARACTERS = 5, 1000
MOST_PER_TEST_FACT = 3


class Cleaner:
    """Knows the triplets that were kept so far. `dropped` counts the others, by cause."""

    def __init__(self, per_fact: int, dropped: Counter[str]) -> None:
        self._per_fact, self.dropped = per_fact, dropped
        self._anchors: set[str] = set()
        self._facts: Counter[tuple[str, str]] = Counter()

    def per_fact(self, split: str) -> int:
        return min(self._per_fact, MOST_PER_TEST_FACT) if split == "test" else self._per_fact

    def fault(self, triplet: Triplet, split: str) -> str:
        """Why a triplet cannot be kept; empty if it can."""
        sentences = triplet.anchor, triplet.positive, triplet.negative
        if any(len(text.split()) < MIN_WORDS for text in sentences):
            return f"a sentence has fewer than {MIN_WORDS} words"
        if any(len(text) > MAX_CHARACTERS for text in sentences):
            return f"a sentence has more than {MAX_CHARACTERS:,} characters"
        if len({text.casefold() for text in sentences}) < len(sentences):
            return "two sentences are the same"
        if triplet.anchor.casefold() in self._anchors:
            return "the anchor is in another triplet"
        if triplet.positive_negative_score >= HARD_SCORE:
            return "the positive and the negative are too alike"
        if self._facts[triplet.source, triplet.fact] >= self.per_fact(split):
            return "its fact has enough triplets"
        return ""

    def keep(self, triplet: Triplet) -> None:
        self._anchors.add(triplet.anchor.casefold())
        self._facts[triplet.source, triplet.fact] += 1
