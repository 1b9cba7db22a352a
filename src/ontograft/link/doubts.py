"""Rules that lower a candidate's probabilities, for faults that the fitted trees pass over.

The trees learn from curators' names, among which these faults are rare. In users' texts they are
common. Each rule leaves less than half, so by default the verdict that it doubts is not given.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ontograft.grounding.features import Columns

# A word is foreign to a name if it is this unlike each of the name's words.
_FOREIGN = 0.5
# A word is no different from the name if it is at most this unlike one of the name's words.
_NEAR = 0.3
_INITIALS = 0.8


class Doubt(NamedTuple):
    """A reason to doubt a candidate.

    Attributes:
        applies: From some candidates' features, to which of them it applies.
        left: The share of their probabilities that it leaves.
        reason: What the user is told. If empty, the words that differ are named.
        is_narrower: Whether it only doubts that the text is the term, not that it is a kind of it.
    """

    applies: Callable[[Columns], np.ndarray]
    left: float
    reason: str
    is_narrower: bool = False


def _has(feature: str) -> Callable[[Columns], np.ndarray]:
    return lambda features: features[feature] > 0


def _is_other_abbreviation(pairs: Columns) -> np.ndarray:
    """As "NSCLC" is beside "NSC". An encoder takes abbreviations with like letters for alike."""
    return (pairs["short"] > 0) & (pairs["name_only_words"] > 0) & (pairs["text_only_words"] > 0)


def _has_other_head(pairs: Columns) -> np.ndarray:
    """As "lemon juice" has beside "lemon": no name of the term or of an ancestor has that head."""
    is_foreign = np.minimum(pairs["text_only_foreign_head"], pairs["text_only_unvouched"])
    shares_a_word = (pairs["shared_words"] > 0) | (pairs["name_only_lost"] < _NEAR)
    is_rewording = (pairs["swap_synonymous"] > 0) | (pairs["swap_initials"] > _INITIALS)
    return (is_foreign > _FOREIGN) & shares_a_word & ~is_rewording


def _adds_a_modifier(pairs: Columns) -> np.ndarray:
    """As "senior engineer" does: nothing in the ontology shows that the term implies the word."""
    is_foreign = np.minimum(pairs["text_only_unexplained"], pairs["text_only_unvouched"])
    return (is_foreign > _FOREIGN) & (pairs["name_only_lost"] < _NEAR)


def _is_a_fragment(pairs: Columns) -> np.ndarray:
    """As "triple negative" is of "triple negative dendritic cell": it lacks half of the name."""
    lacks_half = (pairs["name_only_words"] >= pairs["shared_words"]) & (
        pairs["name_only_lost"] > _FOREIGN
    )
    is_within = lacks_half & (pairs["text_only_words"] == 0)
    is_one_word = (pairs["text_words"] == 1) & (pairs["short"] == 0)
    is_plain = pairs["name_only_coordinated"] == 0
    return (pairs["name_only_words"] >= 2) & (is_within | is_one_word) & is_plain


def _is_one_conjunct(pairs: Columns) -> np.ndarray:
    """As "pool sweeps" is of "Pool Sweeps & Vacuums"."""
    lacks_words = (pairs["text_only_words"] == 0) & (pairs["name_only_lost"] > _FOREIGN)
    return lacks_words & (pairs["name_only_coordinated"] > 0)


OF_SHORTLISTS = (
    Doubt(_has("rejected"), 0.0, "the term was rejected for this text"),
    Doubt(_has("outspelt"), 0.2, "the name differs in case or number"),
    Doubt(_has("ambiguous_typo"), 0.4, "the text may be a typo for more than one name"),
    Doubt(_has("guessed"), 0.4, "what the initials stand for is a guess"),
)
"""These read the features of any shortlist."""

OF_PAIRS = (
    Doubt(_has("lookalike"), 0.4, "a word of the text only looks like one of the name"),
    Doubt(_is_other_abbreviation, 0.4, "the text only looks like an abbreviation of the term"),
    Doubt(_has_other_head, 0.4, ""),
    Doubt(_is_a_fragment, 0.4, ""),
    Doubt(_adds_a_modifier, 0.4, "", is_narrower=True),
    Doubt(_is_one_conjunct, 0.4, "", is_narrower=True),
)
"""These read those of the pairs that the trees judge."""
