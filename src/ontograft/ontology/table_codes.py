"""Finding the hierarchy that lies in a classification's codes, or in the depth of its rows.

A code's parent is the longest other code that it extends. Serial numbers extend each other too,
as 12 does 1, so each reading is first tested on the whole column:

    prefixes    01, 0101, 010121; 01.1, 01.11; with ranges (31-33) and lettered sections (A)
    wildcards   03-XX, 03Bxx, 03B05
    segments    1.1, 1.10, 1.10.2, where the numbers between the dots count up
    padding     10000000, 10100000, 10101500; with a check digit (03111000-2)
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

# For each row, the index of its parent's row.
ParentRows = list[int | None]

_LONGEST_CODE = 200
_DIGITS = "0123456789"
_RANGE = re.compile(r"([A-Z]?\d[\dA-Z]{1,3})[-\u2013]([A-Z]?\d[\dA-Z]{1,3})")
_CHECK_DIGIT = re.compile(r"(\d{6,})-\d", re.ASCII)
_PADDED = re.compile(r"\d[\d. -]{2,24}", re.ASCII)
_WILDCARD = re.compile(r"(?<=[\dA-Z])[.-]?(?:xx|XX){1,3}\Z")
# Of the codes with a dash, the share that must be ranges.
_LEAST_RANGES = 0.8
_MOST_RANGE_TESTS = 5_000_000
# The share of codes that must have a parent, and of those that may skip a level to reach it.
_LEAST_CHILDREN = 0.25
_MOST_SKIPS = 0.4
_MOST_SKIPS_IF_PADDED = 0.15
# Serial numbers fill most of their range, or else end in 6, 7 or 8 as often as in other digits.
_SERIAL_DENSITY = 0.6
_SERIAL_HIGH_DIGITS = 0.22
_LEAST_FOR_DIGIT_COUNTS = 30


def parents_by_code(codes: Sequence[str], *, is_certain: bool = False) -> ParentRows | None:
    """The parent of each row of a column of codes; None if they hold no hierarchy.

    Args:
        codes: Each row's code, or an empty text.
        is_certain: Whether the user has said that they hold one, though they look like a series.

    >>> parents_by_code(["A", "01", "01.1", "01.11", "B", "05"])
    [None, 0, 1, 2, None, 4]
    >>> parents_by_code([str(number) for number in range(1, 13)]) is None
    True
    """
    codes = [code.rstrip(".") if len(code) <= _LONGEST_CODE else "" for code in codes]
    codes = _without_wildcards(codes)
    distinct = list(dict.fromkeys(filter(None, codes)))
    parents = _parents(distinct, is_certain=False)
    if len(parents) < _LEAST_CHILDREN * len(distinct):
        parents = _parents(distinct, is_certain=True) if is_certain else {}
    if not parents:
        return None
    parents |= _under_sections(distinct, parents)
    row_of = {code: index for index, code in reversed(list(enumerate(codes)))}
    return [row_of[parents[code]] if code in parents else None for code in codes]


def _without_wildcards(codes: list[str]) -> list[str]:
    """03Bxx stands for all of 03B, unless that is a code too."""
    stems = [_WILDCARD.sub("", code) if code.strip("IVXL") else code for code in codes]
    return stems if len(set(stems)) == len(set(codes)) else codes


def _parents(distinct: list[str], is_certain: bool) -> dict[str, str]:
    ranges = _ranges(distinct)
    chapters = _roman_numerals(distinct)
    plain = [code for code in distinct if code not in ranges and code not in chapters]
    parents = _by_padding(plain, is_certain) or _by_prefix(plain, is_certain)
    return parents | _under_ranges(
        [c for c in distinct if c not in parents and c not in chapters], ranges
    )


def parents_by_depth(depths: Sequence[int | None]) -> ParentRows:
    """Each row's parent is the nearest row above it that is less deep. None marks an empty row.

    >>> parents_by_depth([0, 2, 4, None, 2, 0])
    [None, 0, 1, None, 0, None]
    """
    parents: ParentRows = []
    open_rows: list[tuple[int, int]] = []
    for index, depth in enumerate(depths):
        if depth is None:
            parents.append(None)
            continue
        while open_rows and open_rows[-1][0] >= depth:
            open_rows.pop()
        parents.append(open_rows[-1][1] if open_rows else None)
        open_rows.append((depth, index))
    return parents


def is_in_outline_order(depths: Sequence[int | None]) -> bool:
    """Whether rows with these depths follow their parents, and are not sorted in another way.

    >>> is_in_outline_order([2, 4, 6, 4, 2]), is_in_outline_order([1, 1, 2, 2, 3])
    (True, False)
    """
    stated = [depth for depth in depths if depth is not None]
    rank = {depth: index for index, depth in enumerate(sorted(set(stated)))}
    ranks = [rank[depth] for depth in stated]
    if len(rank) < 2 or ranks[0]:
        return False
    if ranks == sorted(ranks):  # Unless each level but the last has one row, that is by level.
        return ranks.index(ranks[-1]) == ranks[-1]
    skips = sum(after > before + 1 for before, after in pairwise(ranks))
    return skips <= 0.02 * len(ranks)


def _longest_prefixes(codes: Collection[str], *, whole_numbers: bool = False) -> dict[str, str]:
    """The longest other code that each extends. With `whole_numbers`, 1.10 does not extend 1.1."""
    known = set(codes)
    parents = {}
    for code in codes:
        for end in range(len(code) - 1, 0, -1):
            if code[:end] in known and not _splits_run(code, end, whole_numbers):
                parents[code] = code[:end]
                break
    return parents


def _splits_run(code: str, end: int, whole_numbers: bool) -> bool:
    """Whether a cut would fall within a word or a Roman numeral, or if need be a number."""
    around = code[end - 1 : end + 1]
    if around.isalpha():
        return around.islower() or not code.strip("IVXL")
    return whole_numbers and around.isdigit()


def _by_prefix(codes: list[str], is_certain: bool) -> dict[str, str]:
    parents = _longest_prefixes(codes)
    within_numbers = {c: p for c, p in parents.items() if c[len(p) - 1 : len(p) + 1].isdigit()}
    if not within_numbers:
        return parents
    if _are_serial(codes, within_numbers):
        segments = _longest_prefixes(codes, whole_numbers=True)
        return segments or (parents if is_certain else {})
    lengths = {len(code) for code in codes if not code.isalpha()}
    if _share_of_skips(within_numbers, lengths) <= _MOST_SKIPS:
        return parents
    if all(code.isdigit() and code[0] != "0" for code in codes):
        # A spreadsheet has dropped the zero that opened codes of pairs, as in 101 for 0101.
        restored = {code.zfill(len(code) + len(code) % 2): code for code in codes}
        pairs = _longest_prefixes(restored)
        if pairs and _share_of_skips(pairs, set(map(len, restored))) <= _MOST_SKIPS_IF_PADDED:
            return {restored[child]: restored[parent] for child, parent in pairs.items()}
    return parents if is_certain else _longest_prefixes(codes, whole_numbers=True)


def _share_of_skips(parents: Mapping[str, str], lengths: Collection[int]) -> float:
    """How many codes have no parent of the next shorter length that is in use."""
    next_shorter = {longer: shorter for shorter, longer in pairwise(sorted(lengths))}
    skips = sum(len(parent) != next_shorter.get(len(code)) for code, parent in parents.items())
    return skips / len(parents)


def _are_serial(codes: list[str], children: Collection[str]) -> bool:
    """Whether the numbers that end these codes count up, so that 12 only follows 11."""
    endings = defaultdict(list)
    for code in codes:
        stem = code.rstrip(_DIGITS)
        if stem != code:
            endings[stem].append(code[len(stem) :])
    # A counter has no zeros before it, unless they pad it to one width.
    counters = {
        stem: _is_dense(list(map(int, numbers)), start=0)
        for stem, numbers in endings.items()
        if not any(len(number) > 1 and number[0] == "0" for number in numbers)
    }
    unpadded = [code for code in children if code.rstrip(_DIGITS) in counters]
    if 2 * len(unpadded) <= len(children):
        return False
    dense = sum(counters[code.rstrip(_DIGITS)] for code in unpadded)
    return 2 * dense > len(unpadded) or _end_in_any_digit(unpadded)


def _is_dense(numbers: list[int], start: int) -> bool:
    """Whether numbers fill most of the range from `start`, in steps of one or of ten and so on."""
    step = math.gcd(*numbers) or 1
    return len(numbers) >= _SERIAL_DENSITY * (max(numbers) - start) / step


def _end_in_any_digit(codes: Collection[str]) -> bool:
    """A classification's codes mostly end in a low digit or in 9, since few have many siblings."""
    high = sum(code[-1] in "678" for code in codes)
    return len(codes) >= _LEAST_FOR_DIGIT_COUNTS and high >= _SERIAL_HIGH_DIGITS * len(codes)


def _by_padding(codes: list[str], is_certain: bool) -> dict[str, str]:
    """Parents among codes of one width, whose levels are single digits or else pairs."""
    checked = [_CHECK_DIGIT.fullmatch(code) for code in codes]
    bodies = [match[1] for match in checked if match] if all(checked) else codes
    if len(set(map(len, bodies))) != 1 or not all(map(_PADDED.fullmatch, bodies)):
        return {}
    digits = [re.sub(r"\D", "", body) for body in bodies]
    numbers = list(map(int, digits))
    if not is_certain and _is_dense(numbers, start=min(numbers)):
        return {}
    readings = []
    for step in (1, 2):
        stems = dict(zip(_stems(digits, step), codes, strict=True))
        if parents := _longest_prefixes(stems):
            skips = _share_of_skips(parents, set(map(len, stems)))
            if len(parents) >= len(codes) / 2:
                readings.append((skips, {stems[c]: stems[p] for c, p in parents.items()}))
    fits = (parents for skips, parents in readings if skips <= _MOST_SKIPS_IF_PADDED)
    return next(fits, readings[0][1] if readings and is_certain else {})


def _stems(digits: list[str], step: int) -> list[str]:
    """The codes without their padding. A zero within the top level, as in 30 beside 14, stays."""
    lengths = [step * math.ceil(len(code.rstrip("0")) / step) for code in digits]
    stems = [code[:length] for code, length in zip(digits, lengths, strict=True)]
    children = _longest_prefixes(stems)
    [(top, _)] = Counter(len(stem) for stem in stems if stem not in children).most_common(1)
    return [code[: max(length, top)] for code, length in zip(digits, lengths, strict=True)]


def _roman_numerals(codes: list[str]) -> set[str]:
    """Chapters I, II and so on, if the other codes do not carry them, so that I10 is not in I."""
    numerals = {code for code in codes if not code.strip("IVXL")}
    is_carried = any(code.startswith("II") for code in codes if code not in numerals)
    return numerals if "II" in numerals and not is_carried else set()


def _ranges(codes: Collection[str]) -> dict[str, tuple[str, str]]:
    """The codes that are ranges, with their bounds.

    The dash is only a separator if many codes with one are no ranges, or if many numbers have one.
    """
    ranges = {
        code: (match[1], match[2])
        for code in codes
        if (match := _RANGE.fullmatch(code)) and len(match[1]) == len(match[2])
        if match[1] <= match[2]
    }
    dashed = sum("-" in code or "\u2013" in code for code in codes)
    are_lettered = all(first[0].isalpha() and last[0].isalpha() for first, last in ranges.values())
    is_rare = len(ranges) <= len(codes) / 3
    return ranges if len(ranges) >= _LEAST_RANGES * dashed and (is_rare or are_lettered) else {}


def _under_ranges(roots: list[str], ranges: dict[str, tuple[str, str]]) -> dict[str, str]:
    """The narrowest range that holds each code or other range."""
    narrowest_first = sorted(ranges, key=lambda code: ranges[code][1])
    narrowest_first.sort(key=lambda code: ranges[code][0], reverse=True)
    parents = {}
    for code in roots if len(roots) * len(ranges) <= _MOST_RANGE_TESTS else ():
        first, last = ranges.get(code, (code, code))
        for other in narrowest_first:
            low, high = ranges[other]
            is_inside = low <= first[: len(low)] and last[: len(low)] <= high
            if is_inside and len(first) >= len(low) and other != code:
                parents[code] = other
                break
    return parents


def _under_sections(codes: list[str], parents: Mapping[str, str]) -> dict[str, str]:
    """Where lettered rows stand among numbered ones, each heads the numbers that follow it."""
    roots = [code for code in codes if code not in parents]
    if not roots[0].isalpha() or any(a.isalpha() and b.isalpha() for a, b in pairwise(roots)):
        return {}
    chapters = _roman_numerals(codes)
    sections = {}
    for code in roots:
        if code.isalpha():
            section = code
        elif code[0].isdigit() or section in chapters:
            sections[code] = section
    return sections
