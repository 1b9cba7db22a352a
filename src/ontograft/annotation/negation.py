"""Negation detection by cues before and after a mention, and their scope, as NegEx does.

Beside sentences it reads forms ("Fever: no"), notes with a finding on each line, and the lists
under a heading such as "Denies:".
"""

# ruff: noqa: RUF001

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

Span = tuple[int, int]


class _Words(NamedTuple):
    """One language's words, as alternatives of a regular expression.

    Attributes:
        before: Cues that deny what follows them.
        answers: What a form gives for "no".
        alternatives: The words that close a list of denied items, as "or" does.
        ends: Words that end a cue's scope.
    """

    before: str
    answers: str
    alternatives: str
    ends: str


_ENGLISH = _Words(
    before=(
        r"no(?! (?:change|increase|decrease|difference|effect|doubt|longer|improvement)s?\b|\.)"
        r"|(?:not(?! (?:only|just|necessarily|(?:be )?(?:rule|exclude)d?)\b)|\w+n['\u2019]t|never)"
        r"(?: (?:yet |ever )?(?:had|developed|showed))?"
        r"|without|w/o|neither|nor|none of|nil|den(?:y|ies|ied|ying)|absence of|lack(?:s|ed|ing)?"
        r"|free (?:of|from)|neg(?:ative)? for|(?:pertinent )?negatives(?=:)|ruled out|devoid of"
        r"|(?:absent|negative)(?=:)"
    ),
    answers=(
        r"no|none|nil|never|absent|neg(?:ative)?|denie[sd]|false|excluded|ruled out"
        r"|not (?:present|found|seen|observed|detected|noted)"
    ),
    alternatives="n?or",
    ends=(
        r"but|however|although|though|except|apart|yet|which|who|whereas|while|despite|because"
        r"|only|just|than|in|among|is|are|was|were|ha[sd]|developed|showed|reports|reported|admits"
        r"|endorses|complains|positive for|and (?:the|an?|we|it)"
    ),
)
_OTHER_LANGUAGES = {
    "de": _Words(
        r"kein\w{0,2}|ohne|nicht(?! nur)|nie|weder|verneint",
        "nein|keine?|negativ|verneint",
        "oder|noch",
        "aber|jedoch|sondern|außer|dafür",
    ),
    "es": _Words(r"no(?! s[oó]lo)|sin|ni|niega|nunca", "no|ninguno|negativo", "o|ni", "pero|sino"),
    "fr": _Words(
        r"pas|sans|ni|aucune?|jamais|absence", "non|aucune?|négatif", "ou|ni", "mais|sauf"
    ),
    "it": _Words(r"non|senza|né|nessun[ao]?|nega", "no|assente|negativo", "o|né", "ma|però|tranne"),
    "nl": _Words(r"geen|zonder|niet|nooit", "nee|geen|negatief", "of|noch", "maar|wel|behalve"),
    "pt": _Words(r"não|sem|nem|nega|nunca", "não|ausente|negativo", "ou|nem", "mas|porém|exceto"),
    "ru": _Words(r"нет|без|не|ни|отрицает", "нет|отсутствует|отрицает", "или|ни", "но|а|однако"),
}

_FREE = re.compile(r"[- ]free\b(?! (?:of|from)\b)", re.IGNORECASE)
_PREDICATE = re.compile(
    r" (?:is|are|was|were|(?:has|have|had) been|could) "
    r"(?:absent|lacking|excluded|ruled out|denied|(?:not|never) (?:be )?"
    r"(?:present|found|seen|observed|detected|detectable|noted|reported|identified|used|added))\b",
    re.IGNORECASE,
)
# A look-ahead, since items overlap: "or" may itself be a word of one.
_NEXT_ITEM = re.compile(r"(?=(?:, ?| and | or |/)(\w[\w -]{0,39}))", re.IGNORECASE)
# In a form a comma may part two fields.
_NEXT_IN_FIELD = re.compile(r"(?=(?: and | or |/)(\w[\w -]{0,39}))", re.IGNORECASE)
_LIST_MARK = re.compile(r",|\n|\b(?:and|n?or)\b")
# An item that says how much there is of something asserts it.
_ASSERTED_ITEM = re.compile(
    r"(?:,|\band) (?:the|we|it|he|she|they|with|mild|moderate|slight|some|occasional|still|now)\b",
    re.IGNORECASE,
)
_BULLET = re.compile(r"[ \t]*+(?:[-*\u2013\u2022\u00b7]|\d{1,2}[.)])[ \t]*+|[ \t]++")
_MAX_ITEM_WORDS = 5
# A line of this many characters may have been wrapped, so its sentence can go on in the next.
_WRAPPED_LINE = 50
REACH = 600
"""A cue governs nothing that is more characters than this away."""


class _Patterns(NamedTuple):
    before: re.Pattern[str]
    answer: re.Pattern[str]
    alternative: re.Pattern[str]
    end: re.Pattern[str]


@cache
def _patterns(language: str) -> _Patterns:
    words = _OTHER_LANGUAGES.get(language.partition("-")[0].lower(), _ENGLISH)
    # An answer is all of its field: in "Exam: no rash" the "no" is about the rash.
    answer = (
        rf"(?: ?[:=?\t][ \t]{{0,40}}| [-\u2013\u2014] | \(| (?!no\b|never\b))(?:{words.answers})"
        r"(?=[ \t]{0,40}(?:[.,;|)\r\n]|\Z)|\t|  | \w+:)"
    )
    return _Patterns(
        before=re.compile(rf"\b(?:{words.before})\b", re.IGNORECASE),
        answer=re.compile(answer, re.IGNORECASE),
        alternative=re.compile(rf"\b(?:{words.alternatives})\b", re.IGNORECASE),
        end=re.compile(rf"[.;:!?](?:\s|$)|\)|, and\b|\b(?:{words.ends})\b", re.IGNORECASE),
    )


def negated(text: str, spans: Sequence[Span], language: str = "en") -> list[bool]:
    """For each mention, whether the text denies it. A cue within a mention is part of its name.

    >>> negated("No fever or cough, but a rash.", [(3, 8), (12, 17), (25, 29)])
    [True, True, False]
    >>> negated("Fever: no, cough: yes", [(0, 5), (11, 16)])
    [True, False]
    """
    if not spans:
        return []
    patterns = _patterns(language)
    predicates, answers = list(_PREDICATE.finditer(text)), list(patterns.answer.finditer(text))
    taken = [*spans, *(cue.span() for cue in (*predicates, *answers))]
    cues = [
        cue
        for cue in patterns.before.finditer(text)
        if not any(start <= cue.start() < end for start, end in taken)
    ]
    cue_ends = [cue.end() for cue in cues]
    denied_ends = _denied_ends(text, predicates, _NEXT_ITEM) | _denied_ends(
        text, answers, _NEXT_IN_FIELD
    )

    def follows_cue(span: Span) -> bool:
        count = bisect_right(cue_ends, span[0])
        return count > 0 and _governs(cues[count - 1], span, patterns)

    return [
        span[1] in denied_ends or bool(_FREE.match(text, span[1])) or follows_cue(span)
        for span in spans
    ]


def _governs(cue: re.Match[str], span: Span, patterns: _Patterns) -> bool:
    """Whether a mention is in the scope of the cue before it."""
    text, (start, end) = cue.string, span
    if start - cue.end() > REACH:
        return False
    first_line, *lines = text[cue.end() : start].split("\n")
    if (
        lines
        and first_line.rstrip().endswith(":")
        and not patterns.end.search(first_line.rstrip(": \r"))
    ):
        return _is_under_heading(lines, text[start : start + REACH].partition("\n")[0], patterns)
    if not _is_one_sentence(text, cue.end(), start):
        return False
    between = " ".join(text[cue.end() : start].split("\n")).removeprefix(":")
    if patterns.end.search(between) or _ASSERTED_ITEM.search(between):
        return False
    if any(len(item.split()) > _MAX_ITEM_WORDS for item in _LIST_MARK.split(between)):
        return False
    return "," not in between or _is_list_item(cue, between, text[end : end + REACH], patterns)


def _is_one_sentence(text: str, start: int, end: int) -> bool:
    """Whether each line break between two places only wraps a sentence."""
    at = text.find("\n", start, end)
    while at >= 0:
        line = text[text.rfind("\n", 0, at) + 1 : at].rstrip()
        is_unfinished = line.endswith((",", " or", " and", " of")) or not text[start:at].strip()
        following = text[at + 1 : at + 40].lstrip(" \t")[:1]
        is_wrapped = len(line) >= _WRAPPED_LINE and following.islower()
        if not following.isalnum() or not (is_unfinished or is_wrapped):
            return False
        at = text.find("\n", at + 1, end)
    return True


def _is_under_heading(lines: list[str], rest_of_line: str, patterns: _Patterns) -> bool:
    """Whether the last of the lines after a heading is still an item of its list."""
    has_bullets = bool(_BULLET.match(lines[0]))
    for line in [*lines[:-1], lines[-1] + rest_of_line]:
        bullet = _BULLET.match(line)
        item = line[bullet.end() if bullet else 0 :].rstrip(" \r.;,")
        if not item or bool(bullet) != has_bullets or ":" in item:
            return False
        if not has_bullets and (len(item.split()) > _MAX_ITEM_WORDS or patterns.end.search(item)):
            return False
    return not patterns.end.search(_BULLET.sub(" ", lines[-1], 1))


def _is_list_item(cue: re.Match[str], between: str, after: str, patterns: _Patterns) -> bool:
    """Whether a mention after a comma is in the cue's list, and does not start a new statement."""
    after = after.partition("\n")[0]
    end = patterns.end.search(after)
    rest = after[: end.start()] if end else after
    if end and end[0].startswith(":") and not _LIST_MARK.search(rest):
        return False  # It is the next field of a form.
    before_cue = cue.string[max(cue.start() - 10, 0) : cue.start()].rstrip(" ")[-1:]
    if cue[0].lower() == "without" and before_cue in ".;!?\n":
        # "Without treatment, asthma gets worse": the main clause follows the last comma.
        return "," in rest
    own_start = between.rpartition(",")[2]
    if patterns.alternative.search(own_start + rest) or "," in rest or between.count(",") > 1:
        return True
    has_verb = end and end[0][0].isalpha() and not rest.strip()
    is_bare = not (own_start + _LIST_MARK.split(rest)[0]).strip() and not has_verb
    return is_bare or cue[0].lower().startswith(("den", "neg")) or " and " in own_start


def _denied_ends(text: str, cues: Sequence[re.Match[str]], next_item: re.Pattern[str]) -> set[int]:
    """The places that a cue such as "was not found" follows, at once or after the rest of a list.

    The list is followed back from the cue, item by item. One pattern for all of it would try every
    way to divide it into items, which takes exponential time.
    """
    ends = {cue.start() for cue in cues}
    for item in reversed(list(next_item.finditer(text))) if ends else ():
        if not ends.isdisjoint(range(item.start(1) + 1, item.end(1) + 1)):
            ends.add(item.start())
    return ends
