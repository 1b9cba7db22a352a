"""Negation detection by cues before and after a mention, and their scope, as NegEx does.

Beside sentences it reads forms ("Fever: no", or an empty box), notes with a finding on each line,
and the lists under a heading such as "Denies:".
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ontograft.text.negation_cues import negation_cues

Span = tuple[int, int]

_EMPTY_BOX = r"(?:[\u2610\u25a1]|\[ ?\])"
_TICKED_BOX = r"(?:[\u2611\u2612\u25a0]|\[[xX]\])"
_BOXES = re.compile(rf" ?({_EMPTY_BOX}) ?|{_TICKED_BOX}")
# "N" may stand for "normal" or "north", unless the form also has a "Y".
_ANSWERS_BY_INITIAL = re.compile(r"(?:[:=?|\t] ?Y|\bY/N)\b")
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
    adjacent: re.Pattern[str]
    predicate: re.Pattern[str]
    suffix: re.Pattern[str]
    answer: re.Pattern[str]
    next_item: re.Pattern[str]
    next_in_field: re.Pattern[str]
    alternative: re.Pattern[str]
    end: re.Pattern[str]


@cache
def _patterns(language: str, answers_by_initial: bool) -> _Patterns:
    cues = negation_cues(language)
    answers = f"{cues.answers}|(?-i:N)" if answers_by_initial else cues.answers
    field_end = rf"""(?: (?:{cues.presence}))?(?: \(\w{{1,3}}/\w{{1,4}}\))?["']?"""
    separator = (
        r"(?: ?[:=?|\t][ \t]{0,40}| ?[._]{3,60} ?| [-\u2013\u2014] | \(| (?!(?:no|never|n)\b)"
        rf"|[ :?]{{1,3}}(?:{_EMPTY_BOX} ?\w{{1,3}} {{1,9}})?{_TICKED_BOX} ?)"
    )
    # An answer is all of its field: in "Exam: no rash" the "no" is about the rash.
    answer = (
        rf"""{field_end}{separator}["']?(?:{answers})"""
        rf"""(?=[ \t]{{0,40}}(?:[.,;|)}}"'\r\n]|{_EMPTY_BOX}|\Z)|\t|  | \w+:)"""
    )
    joiner = rf" (?:{cues.conjunctions}|{cues.alternatives}|&) |/"
    item = r"(\w[\w -]{0,39})"
    sources = {
        "before": rf"\b(?:{cues.before})\b",
        "adjacent": rf"(?:\b(?:{cues.adjacent})|(?<!\w)(?<!\w )\(-\)) ",
        "predicate": rf" (?:{cues.after})\b",
        # A suffix may be shared, as in "gluten- and dairy-free".
        "suffix": rf"(?:-(?:, |{joiner})\w{{1,30}}){{0,4}}(?:{cues.suffixes})\b",
        "answer": answer,
        # A look-ahead, since items overlap: "or" may itself be a word of one.
        "next_item": rf"(?=(?:, ?|{joiner}){item})",
        # In a form a comma may part two fields.
        "next_in_field": rf"(?=(?:{joiner}){item})",
        "alternative": rf"\b(?:{cues.alternatives})\b",
        "end": rf"[.;:!?](?:\s|$)|[)|]|, and\b|\b(?:{cues.ends})\b",
    }
    return _Patterns(**{name: re.compile(own, re.IGNORECASE) for name, own in sources.items()})


def negated(text: str, spans: Sequence[Span], language: str = "en") -> list[bool]:
    """For each mention, whether the text denies it. A cue within a mention is part of its name.

    >>> negated("No fever or cough, but a rash.", [(3, 8), (12, 17), (25, 29)])
    [True, True, False]
    >>> negated("Fever: no, cough: yes", [(0, 5), (11, 16)])
    [True, False]
    """
    if not spans:
        return []
    patterns = _patterns(language, bool(_ANSWERS_BY_INITIAL.search(text)))
    predicates = list(patterns.predicate.finditer(text))
    answers = list(patterns.answer.finditer(text))
    taken = [*spans, *(cue.span() for cue in (*predicates, *answers))]
    cues = [
        cue
        for cue in patterns.before.finditer(text)
        if not any(start <= cue.start() < end for start, end in taken)
    ]
    cue_ends = [cue.end() for cue in cues]
    denied_ends = _denied_ends(text, predicates, patterns.next_item)
    denied_ends |= _denied_ends(text, answers, patterns.next_in_field)
    unticked = set(_sides_of_empty_boxes(text))
    denied_starts = {cue.end() for cue in patterns.adjacent.finditer(text)}

    def follows_cue(span: Span) -> bool:
        count = bisect_right(cue_ends, span[0])
        return count > 0 and _governs(cues[count - 1], span, patterns)

    return [
        start in denied_starts
        or end in denied_ends
        or not unticked.isdisjoint((start, end))
        or bool(patterns.suffix.match(text, end))
        or follows_cue((start, end))
        for start, end in spans
    ]


def _sides_of_empty_boxes(text: str) -> Iterator[int]:
    """Where each empty box meets its item. Boxes come after their items if one ends the line."""
    start = 0
    for line in text.splitlines(keepends=True):
        boxes = list(_BOXES.finditer(line))
        come_after = bool(boxes) and not line[boxes[-1].end() :].strip()
        yield from (start + (box.start() if come_after else box.end()) for box in boxes if box[1])
        start += len(line)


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
