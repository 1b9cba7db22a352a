"""Reading a name for what can change its meaning: its signs, its marks and what it denies.

`text.meaning` compares two such readings.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ontograft.text.languages import ENGLISH
from ontograft.text.names import MAX_CHARACTERS, Words
from ontograft.text.tokens import fold, humanize
from ontograft.text.words import (
    FUNCTION_WORDS,
    POLARITIES,
    is_sign,
    normalize_word,
    root,
    written_words,
)


def normal_forms(words: str) -> frozenset[str]:
    """Those of a list of words with spaces between them."""
    return frozenset(map(normalize_word, words.split()))


NEGATORS = normal_forms(
    """no not non never zero without except excluding ohne nicht kein keine keiner ausser zonder
    niet geen sans pas sauf sin excepto senza sem nao без не нет кроме"""
)
"""The normal forms of the words that deny what follows them."""

_NEGATORS_AFTER = normal_forms("free frei")
_NEGATORS_BEFORE_OF = normal_forms("absence lack free")
_WITH = normal_forms("with mit avec con com met")
FROM = normal_forms("from von aus desde depuis из от")
TO = normal_forms("to into onto toward nach zu zum zur naar vers hacia hasta verso")
_PHRASE_ENDS = FROM | TO | _WITH | NEGATORS | ENGLISH.prepositions | {"via"}
GREEK_LETTERS = normal_forms(
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda sigma omega"
)
_ROMAN_NUMERALS = dict(
    zip("x xi xii xiii xiv xv xvi xvii xviii xix xx".split(), map(str, range(10, 21)), strict=True)  # noqa: SIM905
)
_ONE_LETTER_WORDS = {
    "en": "a",
    "es": "aeouy",
    "fr": "adly",
    "it": "adeilo",
    "nl": "stu",
    "pl": "aiouwz",
    "pt": "aeo",
    "ru": "авикосу",
}
COMPARISONS = {
    **dict.fromkeys(normal_forms("< under below less fewer younger unter moins menos"), "<"),
    **dict.fromkeys(normal_forms("> over above more greater older uber mas"), ">"),
    **dict.fromkeys(normal_forms("<= most"), "\u2264"),
    **dict.fromkeys(normal_forms(">= least"), "\u2265"),
}
_POLARITY_WORDS = {"pos": "positive", "neg": "negative"}
# Shorthand, and how it is read.
_RESPELLINGS = (
    (re.compile(r"\b[Ww]/[Oo]\b"), "without"),
    (re.compile(r"\b(?:other than|excl\b\.?)", re.IGNORECASE), "except"),
    (re.compile(r"\+ve\b"), " positive"),
    (re.compile(r"-ve\b"), " negative"),
    (re.compile(r"\(e?s\)"), ""),
    (re.compile(r"\b([Ee]x)-(?=[a-z]{4})"), r"\1"),
    (re.compile(r"\b(III?|IV|(?<=[a-z] )I)([A-Da-d])\b"), r"\1 \2"),
)
# A name in lower case has one of these if it has any of that shorthand. Few do, and this is quick.
_SHORTHAND_CUE = re.compile(r"[/(]|[-+]ve|ex(?:-|cl)|other than|i[a-d]\b|iv[a-d]\b")
_DIGITS = re.compile(r"\d+")
_NUMBER_GROUP = re.compile(r"\d(?<!\d\d)\d*+(?:[-.,:/]\d++)++")
_OPENING_DENIAL = re.compile(
    r"""\W*+(?:(?-i:[Nn]o|NO(?=\ [A-Z]{3}))|not|never|without|w/o|denies|negative\ for
        |free\ of|ruled\ out|kein\w{0,2}|ohne|sans|pas\ de|sin|senza|(?-i:[Ss]em)
        |geen|zonder|без|нет)[\ _]++(?=[^\W\d])
    | non[-_\ ]?+[^\W\d_]{4,}+\W*+\Z
    | \(-\)\ (?=[^\W\d]{3})""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOSING_DENIAL = re.compile(
    r"""(?=[-_\ :(=?])(?:
      [-_\ :(](?:free|negative|neg|absent|excluded|ruled\ out|not\ (?:found|detected|present))
    | (?:[:=?]\ ?|\ [-\u2013]\ |\((?!(?-i:NO)))(?:no|none|nil|false|nein|non|nee|нет)
    )\W{0,3}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_CLOSING_CHARACTERS = len(" not detected...")
_NO_CONTENT = FUNCTION_WORDS | NEGATORS | _WITH | {"type"}
_DENYING = NEGATORS | _NEGATORS_AFTER | _NEGATORS_BEFORE_OF | {"non"}
_NOTHING: frozenset[str] = frozenset()
_MIN_NEGATED_LETTERS = 3


class Reading(NamedTuple):
    """What the rules need to know of one name.

    Attributes:
        words: The normal forms, in order.
        written: For each of those, how it is written.
        roots: The roots of all the words.
        content: The words that are neither function words, negators nor marks.
        marks: The numbers and letters.
        number_groups: The numbers of each decimal, range or ratio.
        signs: The signs, and the words that stand for one, by the word that they go with.
        denials: For each negator, the roots that it governs.
        denied: All of those.
        is_denial: Whether it is denied as a whole, as "no sign of cancer" is.
    """

    words: Words
    written: dict[str, str]
    roots: frozenset[str]
    content: frozenset[str]
    marks: frozenset[str]
    number_groups: list[list[str]]
    signs: dict[str, str]
    denials: tuple[frozenset[str], ...]
    denied: frozenset[str]
    is_denial: bool


@lru_cache(maxsize=1 << 16)
def read_name(text: str, language: str) -> Reading:
    """What the rules need to know of a name in a language."""
    text = humanize(text[:MAX_CHARACTERS])
    if _SHORTHAND_CUE.search(text.lower()):
        for shorthand, reading in _RESPELLINGS:
            text = shorthand.sub(reading, text)
    written = written_words(text)
    words = tuple(map(_plain_word, written))
    signs: dict[int, str] = {}
    marks = _NOTHING
    unsigned: Iterable[str] = words
    if "" in words:
        pairs = list(_words(written, language, text.isupper()))
        words, written = tuple(word for word, _ in pairs), [spelling for _, spelling in pairs]
        signs = _signs(words, written)
        unsigned = [word for at, word in enumerate(words) if at not in signs]
        marks = frozenset(filter(_is_number_or_letter, unsigned))
    denials: tuple[frozenset[str], ...] = ()
    if not _DENYING.isdisjoint(words):
        denials = tuple(frozenset(map(root, phrase)) for phrase in _denials(words) if phrase)
    return Reading(
        words=words,
        written=dict(zip(words, written, strict=True)),
        roots=frozenset(map(root, words)),
        content=frozenset(unsigned) - marks - _NO_CONTENT,
        marks=marks,
        number_groups=sorted(map(_DIGITS.findall, _NUMBER_GROUP.findall(text))),
        signs=_signs_by_word(words, signs) if signs else {},
        denials=denials,
        is_denial=_is_denial(text),
        denied=_NOTHING.union(*denials),
    )


@lru_cache(maxsize=1 << 16)
def _plain_word(spelling: str) -> str:
    """A word's normal form, or nothing if it may be a sign or a mark, or be read in another way.

    Most names have only plain words, and need none of the rules for the others.
    """
    word = normalize_word(spelling)
    is_special = (
        _is_number_or_letter(word)
        or is_sign(spelling)
        or len(spelling) == 1
        or word.startswith("non")
        or any(word in own for own in (NEGATORS, POLARITIES, _POLARITY_WORDS, _ROMAN_NUMERALS))
    )
    return "" if is_special else word


def _is_number_or_letter(word: str) -> bool:
    return len(word) == 1 or word.isdigit() or word in GREEK_LETTERS


def _is_denial(text: str) -> bool:
    end = max(len(text) - _MAX_CLOSING_CHARACTERS, 0)
    return bool(_OPENING_DENIAL.match(text) or _CLOSING_DENIAL.search(text, end))


def _signs(words: Words, written: list[str]) -> dict[int, str]:
    """By place, the signs and the words that stand for one."""
    return {
        at: COMPARISONS.get(word, word)
        for at, (word, spelling) in enumerate(zip(words, written, strict=True))
        if word in POLARITIES
        or (is_sign(spelling) and word != "percent")
        or (word in COMPARISONS and any(map(str.isdigit, words[at + 1 : at + 3])))
    }


def _words(written: list[str], language: str, is_upper: bool) -> Iterator[tuple[str, str]]:
    """Normal forms with their spellings. "Non" is a word apart, and an article is left out."""
    one_letter_words = _ONE_LETTER_WORDS.get(language[:2].lower(), "")
    for at, spelling in enumerate(written):
        word = normalize_word(spelling)
        is_last = at == len(written) - 1
        if len(spelling) == 1 and fold(spelling) in one_letter_words and not is_last:
            follows_noun = at and normalize_word(written[at - 1]) not in FUNCTION_WORDS
            if spelling.islower() and (word != "a" or language != "en" or not follows_noun):
                continue
        is_long = len(word) >= len("non") + _MIN_NEGATED_LETTERS
        if word.startswith("non") and (is_long or "-" in spelling):
            yield "non", "non"
            word = word.removeprefix("non")
        elif word in NEGATORS and spelling.isupper() and not is_upper:
            word = spelling  # A symbol, as in "NO synthase".
        elif spelling.isupper() and len(word) > 1:
            word = _ROMAN_NUMERALS.get(word, word)
        yield _POLARITY_WORDS.get(word, word), spelling


def _signs_by_word(words: Words, signs: dict[int, str]) -> dict[str, str]:
    """A comparison goes with the number after it, and another sign with the word before it."""
    by_word: dict[str, str] = defaultdict(str)
    anchor = ""
    for at, word in enumerate(words):
        if at not in signs:
            anchor = f"{anchor} {word}" if word.isdigit() else word
        elif signs[at] in COMPARISONS.values():
            by_word[next(filter(str.isdigit, words[at : at + 3]), "")] += signs[at]
        else:
            by_word[anchor] += signs[at]
    return dict(by_word)


def _denials(words: Words) -> Iterator[Words]:
    """The word after "non", the phrase after another negator, and the word before "free"."""
    for at, word in enumerate(words):
        if word in _NEGATORS_AFTER and at and words[at + 1 : at + 2] != ("of",):
            yield (words[at - 1],)
        elif word == "non":
            yield words[at + 1 : at + 2]
        elif word in NEGATORS:
            yield tuple(first_phrase(words[at + 1 :]))
        elif word in _NEGATORS_BEFORE_OF and words[at + 1 : at + 2] == ("of",):
            yield tuple(first_phrase(words[at + 2 :]))


def first_phrase(words: Iterable[str]) -> Iterator[str]:
    """The content words before the first preposition or negator."""
    for word in words:
        if word in _PHRASE_ENDS:
            return
        if word not in FUNCTION_WORDS:
            yield word
