"""Keeping a split fair as it grows: no surface feature may tell positives from negatives."""

from collections import Counter, defaultdict
from math import sqrt
from typing import NamedTuple

from rapidfuzz.fuzz import token_set_ratio

from ontograft.text import words

UNBALANCED = "overlap, length or words would give it away"
# The cost of a pair that is not worth bettering, and of one that is refused.
EASY, _TOLERANCE = 1.0, 8.0
# How far a count may stray before it is pushed back. Words get the room that chance would take:
# were they exactly even, one half of a split would predict the opposite of the other.
_SLACK = 5
_WORD_SLACK = 1.0
_MEASURE_WEIGHT = 0.2


class Side(NamedTuple):
    """A sentence that may become a positive or a negative, measured against its anchor."""

    text: str
    words: set[str]
    measures: tuple[float, ...]
    lean: float


class Balance:
    """Counts, for each group of triplets, how often overlap and length favour the positive, and
    for each word how much oftener it is in a positive.
    """

    def __init__(self) -> None:
        self._leads: dict[str, list[int]] = defaultdict(lambda: [0] * 5)
        self._lead: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()
        self._leans: dict[str, float] = {}

    def measure(self, text: str, anchor: str, anchor_words: set[str]) -> Side:
        spoken = words(text)
        own = set(spoken)
        shared = len(own & anchor_words)
        overlap = shared / max(len(own) + len(anchor_words) - shared, 1)
        measures = overlap, shared, token_set_ratio(anchor, text), len(text), len(spoken)
        return Side(text, own, measures, sum([self._leans.get(word, 0.0) for word in own]))

    def cost(self, group: str, positive: Side, negative: Side) -> float:
        """Above zero if the pair would add to an imbalance."""
        cost = positive.lean - negative.lean
        for lead, a, b in zip(
            self._leads[group], positive.measures, negative.measures, strict=True
        ):
            if a != b and abs(lead) > _SLACK:
                cost += _MEASURE_WEIGHT * (lead if a > b else -lead)
        return cost

    def admit(self, group: str, positive: Side, negative: Side) -> bool:
        """Count a pair, unless it costs too much."""
        if self.cost(group, positive, negative) > _TOLERANCE:
            return False
        leads = self._leads[group]
        for n, (a, b) in enumerate(zip(positive.measures, negative.measures, strict=True)):
            leads[n] += (a > b) - (a < b)
        for word in positive.words ^ negative.words:
            self._lead[word] += 1 if word in positive.words else -1
            self._uses[word] += 1
            lead, spread = self._lead[word], sqrt(self._uses[word])
            excess = max(abs(lead) / spread - _WORD_SLACK, 0)
            self._leans[word] = excess if lead > 0 else -excess
        return True
