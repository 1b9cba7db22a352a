"""Whether a sentence denies what it mentions, by cues before and after, as NegEx does."""

import re
from collections.abc import Sequence

_BEFORE = re.compile(
    r"\b(?:no(?! (?:change|increase|decrease|difference|effect|doubt|longer)s?\b|\.)"
    r"|not(?! (?:only|just|necessarily|(?:be )?(?:rule|exclude)d?)\b)|\w+n['\u2019]t"
    r"|without|never|neither|nor|none of|den(?:y|ies|ied|ying)|absence of|lack(?:s|ed|ing)?"
    r"|free (?:of|from)|negative for|ruled out|devoid of)\b",
    re.IGNORECASE,
)
_AFTER = re.compile(
    r"[- ]free\b(?! (?:of|from)\b)"
    r"|(?:(?:,| and| or) [\w -]{1,40}?)* (?:is|are|was|were|(?:has|have|had) been|could) "
    r"(?:absent|lacking|excluded|ruled out|(?:not|never) (?:be )?"
    r"(?:present|found|seen|observed|detected|detectable|noted|reported|identified|used|added))\b",
    re.IGNORECASE,
)
_SCOPE_END = re.compile(
    r"[.;:!?](?:\s|$)|\n\s*\n|\)|, (?:and|the|we|it)\b|\band (?:the|an?|we|it)\b"
    r"|\b(?:but|however|although|though|except|apart|yet|which|who|whereas|while|despite|because"
    r"|only|just|than|in|among|is|are|was|were|ha[sd]|developed|showed)\b",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r",|\b(?:and|n?or)\b")
_REACH = 5


def negated(text: str, spans: Sequence[tuple[int, int]]) -> list[bool]:
    """For each mention, whether the text denies it. A cue within a mention is part of its name.

    >>> negated("No fever or cough, but a rash.", [(3, 8), (12, 17), (25, 29)])
    [True, True, False]
    """
    cues = [
        cue.end()
        for cue in (_BEFORE.finditer(text) if spans else ())
        if not any(start <= cue.start() < end for start, end in spans)
    ]

    def follows_cue(start: int) -> bool:
        before = [cue for cue in cues if cue <= start]
        if not before or _SCOPE_END.search(between := text[before[-1] : start]):
            return False
        return all(len(item.split()) <= _REACH for item in _LIST_MARK.split(between))

    return [follows_cue(start) or bool(_AFTER.match(text, end)) for start, end in spans]
