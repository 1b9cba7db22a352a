"""Spelling correction by a noisy channel: an edit costs less the more often people make it.

Turning two letters round, doubling one and leaving one out are the commonest slips. Then come a
neighbouring key and a letter of the same sound. Any other change of letter more often gives another
word, as "arteritis" is beside "arthritis". The costs were set directly.
"""

from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from itertools import pairwise, permutations

from rapidfuzz.distance import OSA, Hamming, Postfix, Prefix
from rapidfuzz.process import extract

from ontograft.text.opposites import are_opposites

_SWAP = 1.0
_DOUBLING = 1.0
_OMISSION = 1.5
_NEAR_LETTER = 2.0
_STRAY_LETTER = 3.0
_OTHER_LETTER = 4.0
_MAX_COST = 3.0
# A correction that costs at most this much more than the best one leaves that in doubt.
_DOUBT_MARGIN = 1.0
# A shorter word is too often an abbreviation, or one letter from several others.
_MIN_LETTERS = 5
_MIN_LETTERS_FOR_TWO_SLIPS = 9
_MAX_DIFFERENT_LETTERS = 16
_CONTRAST_WINDOW = 3
# Words that share less of an ending may be forms of one word.
_MIN_SHARED_ENDING = 3

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SAME_SOUNDS = ("aeiouy", "ckq", "csz", "dt", "fv", "gj", "mn", "аоя", "еиэя")
_NEIGHBOURS = {
    *(pair for row in _KEY_ROWS for pair in pairwise(row)),
    *(
        pair
        for upper, lower in pairwise(_KEY_ROWS)
        for shift in (0, 1)
        for pair in zip(upper[shift:], lower, strict=False)
    ),
}
_NEAR_LETTERS = frozenset(
    {
        *_NEIGHBOURS,
        *((second, first) for first, second in _NEIGHBOURS),
        *(pair for letters in _SAME_SOUNDS for pair in permutations(letters, 2)),
    }
)


@lru_cache(maxsize=1 << 16)
def typo_cost(typed: str, meant: str) -> float:
    """The weighted Damerau-Levenshtein distance from the word that was meant to what was typed.

    >>> [typo_cost(typed, "asthma") for typed in ("astmha", "astma", "asthna", "asthxa")]
    [1.0, 1.5, 2.0, 4.0]
    """
    # One shared letter stays at either end, since the cost of a slip depends on its neighbours.
    start = max(Prefix.similarity(typed, meant) - 1, 0)
    end = max(Postfix.similarity(typed[start + 1 :], meant[start + 1 :]) - 1, 0)
    typed, meant = typed[start : len(typed) - end], meant[start : len(meant) - end]
    if max(len(typed), len(meant)) > _MAX_DIFFERENT_LETTERS:
        return 2 * _OTHER_LETTER
    omitted = [
        _DOUBLING if letter in _beside(meant, j) else _OMISSION for j, letter in enumerate(meant)
    ]
    rows = [[sum(omitted[:j]) for j in range(len(meant) + 1)]]
    for i, letter in enumerate(typed):
        added = _insertion_cost(letter, _beside(typed, i))
        row = [rows[i][0] + added]
        for j, other in enumerate(meant):
            changed = _NEAR_LETTER if (letter, other) in _NEAR_LETTERS else _OTHER_LETTER
            cost = min(
                rows[i][j] + (0 if letter == other else changed),
                rows[i][j + 1] + added,
                row[j] + omitted[j],
            )
            if i and j and letter == meant[j - 1] and other == typed[i - 1]:
                cost = min(cost, rows[i - 1][j - 1] + _SWAP)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]


def _beside(word: str, at: int) -> str:
    return word[max(at - 1, 0) : at] + word[at + 1 : at + 2]


def _insertion_cost(letter: str, beside: str) -> float:
    if letter in beside:
        return _DOUBLING
    is_near = any((letter, other) in _NEAR_LETTERS for other in beside)
    return _NEAR_LETTER if is_near else _STRAY_LETTER


def typo_corrections(
    word: str, words: Sequence[str], known: Container[str], is_word: Callable[[str], bool]
) -> list[int]:
    """The places of the sorted `words` that an unknown word is most likely a typo for.

    Several are given if none is clearly the likeliest. The first letter is taken to be right, which
    keeps "methanol" from "ethanol". A word of the language is no typo, and nor is an opposite, or a
    change that tells known words apart.

    >>> words = ["chloride", "ileum", "ilium", "nitrate", "paint"]
    >>> is_word, typed = {"point"}.__contains__, ("nirtate", "nitrite", "point", "ilum")
    >>> [typo_corrections(w, words, words, is_word) for w in typed]
    [[3], [], [], [1, 2]]
    """
    start, end = (bisect_left(words, chr(ord(word[0]) + step)) for step in (0, 1))
    slips = 2 if len(word) >= _MIN_LETTERS_FOR_TWO_SLIPS else 1
    near = extract(word, words[start:end], scorer=OSA.distance, score_cutoff=slips, limit=None)
    costs = {
        start + at: typo_cost(word, other)
        for other, edits, at in near
        if (max(len(word), len(other)) >= _MIN_LETTERS or _is_short_swap(word, other))
        # Two letters left out together are a syllable, as "prednisone" lacks one.
        and (edits == 1 or _differing_letters(word, other) > edits)
    }
    if min(costs.values(), default=_OTHER_LETTER) > _MAX_COST or is_word(word):
        return []
    limit = min(costs.values()) + _DOUBT_MARGIN
    likely = [place for place, cost in sorted(costs.items()) if cost <= limit]
    # An opposite or a contrast is no correction, but beside another it is a reason for doubt.
    is_typo = (
        not are_opposites(word, words[place]) and not _is_contrast(word, words[place], words, known)
        for place in likely
    )
    return likely if any(is_typo) else []


def are_lookalikes(first: str, second: str) -> bool:
    """Whether two words differ by a letter or two, and no likely slip explains it.

    >>> are_lookalikes("prednisone", "prednisolone"), are_lookalikes("sulfate", "sulphate")
    (True, False)
    """
    by_sound = (word.replace("ph", "f") for word in (first, second))
    return _are_lookalikes(first, second) and _are_lookalikes(*by_sound)


def _are_lookalikes(first: str, second: str) -> bool:
    if min(len(first), len(second)) <= _MIN_LETTERS or not 0 < OSA.distance(first, second) <= 2:
        return False
    if Postfix.similarity(first, second) < _MIN_SHARED_ENDING:
        return False
    is_syllable = abs(len(first) - len(second)) == 2
    if is_syllable or first[1:] == second or second[1:] == first:
        return True
    return min(typo_cost(first, second), typo_cost(second, first)) > _MAX_COST


def _is_short_swap(word: str, other: str) -> bool:
    return len(word) == _MIN_LETTERS - 1 and sorted(word) == sorted(other)


def _differing_letters(first: str, second: str) -> int:
    shared = Prefix.similarity(first, second) + Postfix.similarity(first, second)
    return max(len(first), len(second)) - shared


def _is_contrast(word: str, other: str, words: Sequence[str], known: Container[str]) -> bool:
    """Whether two known words differ as these two do, in one letter and before the same ones."""
    if len(word) != len(other) or Hamming.distance(word, other) > 1:
        return False
    at = Prefix.similarity(word, other)
    own, theirs = (f"{text}$"[at : at + _CONTRAST_WINDOW] for text in (word, other))
    letters = theirs.rstrip("$")
    ended = [f"{text}$" for text in words if letters in text]
    return any(theirs in text and text.replace(theirs, own)[:-1] in known for text in ended)
