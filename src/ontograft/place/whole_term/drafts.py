"""A draft of a text definition, by analogy with the siblings.

"leaf hair" is "A hair that is part of a leaf.", and "sepal hair" differs from it in one run of
words. Putting the new run in place of the old gives a draft. Siblings vote, and a draft is offered
only if several agree on it, since one definition may hold what is true of its own term alone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ontograft.ontology import Term
from ontograft.text.tokens import humanize

_LONGEST_DEFINITION = 1000
_SENTENCE_END = re.compile(r"(?<=[a-z)]\.) (?=[A-Z(])")
_ARTICLE = re.compile(r"\b([Aa])n? \Z")
_VOWEL_SOUND = re.compile(r"(?!uni|ur[aei]|us[aeu]|ut[ei]|eu|one\b)[aeiou]", re.IGNORECASE)


class Draft(NamedTuple):
    """A definition, with the smoothed share of like siblings that follow its wording, and those."""

    text: str
    confidence: float
    examples: Sequence[str]


def draft_definition(
    label: str, siblings: Iterable[Term], is_name: Callable[[str], bool], min_examples: int = 2
) -> Draft | None:
    """The definition that most of the siblings with a like label lead to.

    Words that are a term's name, by `is_name`, are replaced only by another name. So "retina cell"
    is no model for "dividing cell".

    >>> leaf = Term("EX:1", "leaf hair", "A hair that is part of a leaf. It is soft.")
    >>> stem = Term("EX:2", "stem hair", "A hair that is part of a stem.")
    >>> draft_definition("anther hair", [leaf, stem], lambda words: True).text
    'A hair that is part of an anther.'
    """
    new = humanize(label).split()
    votes: dict[tuple[int, int], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for sibling in siblings:
        old = humanize(sibling.label).split()
        start = _common_length(old, new)
        end = _common_length(old[start:][::-1], new[start:][::-1])
        lost, gained = " ".join(old[start : len(old) - end]), " ".join(new[start : len(new) - end])
        if (start or end) and lost and gained and sibling.definition:
            sentence = _SENTENCE_END.split(sibling.definition[:_LONGEST_DEFINITION], maxsplit=1)[0]
            text = _substituted(sentence, lost, gained)
            is_alike = bool(text) and (is_name(gained) or not is_name(lost))
            votes[start, end][text if is_alike else ""].append(sibling.id)
    drafts = [
        (start + end, Draft(text, len(ids) / (sum(map(len, group.values())) + 1), ids))
        for (start, end), group in votes.items()
        for text, ids in group.items()
        if text and len(ids) >= min_examples
    ]
    # The siblings that share the most words are the closest analogy.
    return max(drafts, key=lambda pair: (pair[0], pair[1].confidence))[1] if drafts else None


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(first, second, strict=False)
    return len(list(takewhile(lambda pair: pair[0].casefold() == pair[1].casefold(), pairs)))


def _substituted(sentence: str, lost: str, gained: str) -> str:
    """A sentence with some words replaced, and articles to suit; empty if it lacks them."""
    *pieces, last = re.split(rf"(?i)(?<!\w){re.escape(lost)}(?!\w)", sentence)
    if not pieces:
        return ""
    if lost.istitle() and lost not in sentence:  # Only the labels are in title case.
        gained = " ".join(word.lower() if word.istitle() else word for word in gained.split())
    article = r"\1n " if _VOWEL_SOUND.match(gained) else r"\1 "
    text = "".join(_ARTICLE.sub(article, piece) + gained for piece in pieces) + last
    return text[0].upper() + text[1:] if sentence[0].isupper() and text[:2].islower() else text
