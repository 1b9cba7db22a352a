"""The one account of what changes a meaning: why two names that look alike cannot be the same.

The names' words are compared as sets, and the rules read those that only one of them has: signs,
opposites, negations, and the numbers and letters of subtypes. Then come the roles that
prepositions give, and the order. Finding no contrast does not show that two names mean the same.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ontograft.text.abbreviations import are_near_acronyms, are_other_elements
from ontograft.text.languages import ENGLISH
from ontograft.text.names import (
    MAX_CHARACTERS,
    Words,
    is_false_plural,
    normalize_name,
    order_changes_meaning,
    same_name,
)
from ontograft.text.opposites import axes, is_neighbour, negated_roots
from ontograft.text.tokens import fold, humanize
from ontograft.text.typos import are_lookalikes
from ontograft.text.words import (
    FUNCTION_WORDS,
    POLARITIES,
    is_sign,
    normalize_word,
    root,
    written_words,
)


class ContrastKind(Enum):
    """The ways in which two names differ, each with the words that say so."""

    SIGN = '"{first}" and "{second}" differ in a sign'
    OPPOSITE = '"{first}" is not "{second}"'
    NEGATION = 'one of "{first}" and "{second}" negates the other'
    SUBTYPE = '"{first}" and "{second}" are different subtypes'
    DIRECTION = '"{first}" goes the other way from "{second}"'
    ORDER = '"{first}" has the words of "{second}" in another order'
    NARROWER = '"{first}" is a subtype of "{second}"'
    WIDER = '"{second}" is a subtype of "{first}"'


class Contrast(NamedTuple):
    """Why two names do not mean the same, with the words of each that show it."""

    kind: ContrastKind
    first: str
    second: str

    @property
    def reason(self) -> str:
        return self.kind.value.format(first=self.first, second=self.second)

    @property
    def is_conflict(self) -> bool:
        """Whether they exclude each other, so that neither is even a kind of the other."""
        return self.kind not in (ContrastKind.NARROWER, ContrastKind.WIDER, ContrastKind.ORDER)


def _forms(words: str) -> frozenset[str]:
    return frozenset(map(normalize_word, words.split()))


NEGATORS = _forms(
    """no not non never zero without except excluding ohne nicht kein keine keiner ausser zonder
    niet geen sans pas sauf sin excepto senza sem nao без не нет кроме"""
)
"""The normal forms of the words that deny what follows them."""

_NEGATORS_AFTER = _forms("free frei")
# These say what a negator says, so "missing teeth" does not contrast with "no teeth".
_PRIVATIVES = _forms(
    """absent absence lack lacking loss missing failure failed inability unable cannot negative
    deficiency deficient aplasia agenesis impaired poor abnormal abnormality defect incorrect"""
)
_NEGATORS_BEFORE_OF = _forms("absence lack free")
_WITH = _forms("with mit avec con com met")
_FROM = _forms("from von aus desde depuis из от")
_TO = _forms("to into onto toward nach zu zum zur naar vers hacia hasta verso")
_PHRASE_ENDS = _FROM | _TO | _WITH | NEGATORS | ENGLISH.prepositions | {"via"}
_GREEK_LETTERS = _forms("alpha beta gamma delta epsilon zeta eta theta kappa lambda sigma omega")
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
_COMPARISONS = {
    **dict.fromkeys(_forms("< under below less fewer younger unter moins menos"), "<"),
    **dict.fromkeys(_forms("> over above more greater older uber mas"), ">"),
    **dict.fromkeys(_forms("<= most"), "\u2264"),
    **dict.fromkeys(_forms(">= least"), "\u2265"),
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
_NUMBER_GROUP = re.compile(r"(?<!\d)\d++(?:[-.,:/]\d++)++")
_DENIAL = re.compile(
    r"""\A\W*+(?:(?-i:[Nn]o|NO(?=\ [A-Z]{3}))|not|never|without|w/o|denies|negative\ for
        |free\ of|ruled\ out|kein\w{0,2}|ohne|sans|pas\ de|sin|senza|(?-i:[Ss]em)
        |geen|zonder|без|нет)[\ _]++(?=[^\W\d])
    | \Anon[-_\ ]?+[^\W\d_]{4,}+\W*+\Z
    | [-_\ :(](?:free|negative|neg|absent|excluded|ruled\ out
        |not\ (?:found|detected|present))\W{0,3}\Z
    | [:=]\ ?no(?:ne)?\W{0,3}\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_NEGATIVE_WORD = re.compile(r"(?:un|non|anti)\w{4,}|\w{3,}less")
_JOINED_PAIR = re.compile(r"\b(\w++)(?:[-\u2013]|[/:](?=\w++ (?:ratio|rate)\b))(\w++)")
_MIN_NEGATED_LETTERS = 3


class _Reading(NamedTuple):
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


def contrast(first: str, second: str, language: str = "en") -> Contrast | None:
    """Why two names cannot mean the same, if their words show it.

    >>> contrast("macrocytic anemia", "microcytic anaemia").reason
    '"macrocytic" is not "microcytic"'
    >>> pairs = [("age <65", "over 65"), ("tea w/o milk", "milk tea"), ("type A flu", "flu")]
    >>> [contrast(*pair).kind.name for pair in pairs]
    ['SIGN', 'NEGATION', 'NARROWER']
    >>> contrast("ER- tumour", "ER-negative cancer")
    """
    own, theirs = _read(first, language), _read(second, language)
    if own.words == theirs.words:
        is_other_word = len(own.words) == 1 and _are_homographs(first, second)
        return Contrast(ContrastKind.OPPOSITE, first, second) if is_other_word else None
    if _signs_differ(own, theirs):
        return Contrast(ContrastKind.SIGN, first, second)
    if _negates(own, theirs) or _negates(theirs, own):
        return Contrast(ContrastKind.NEGATION, first, second)
    if words := _opposite_words(own, theirs) or _lookalike_words(own, theirs):
        return Contrast(ContrastKind.OPPOSITE, *words)
    kind = _subtype(own, theirs) or _direction(own, theirs) or _order(first, second, own, theirs)
    return Contrast(kind, first, second) if kind else None


def contrast_with_term(text: str, names: Iterable[str], language: str = "en") -> Contrast | None:
    """Why a text cannot mean a term, given the term's names with the nearest one first.

    Another of the names counts only if a conflict is all that parts it from the text.

    >>> contrast_with_term("left heart failure", ["cor pulmonale", "right heart failure"]).reason
    '"left" is not "right"'
    """
    nearest, *others = names
    found = contrast(text, nearest, language)
    if found is None:
        content = _read(text, language).content
        twins = (name for name in others if len(content ^ _read(name, language).content) <= 2)
        conflicts = filter(None, (contrast(text, name, language) for name in twins))
        found = next((each for each in conflicts if each.is_conflict), None)
    is_a_name = (same_name(normalize_name(text), normalize_name(n)) for n in (nearest, *others))
    return None if found and any(is_a_name) else found


def denies(text: str, name: str, language: str = "en") -> bool:
    """Whether a text is a denial as a whole, and a name is not negative itself.

    >>> [denies(text, "cancer") for text in ("no sign of tumour", "tumour-free", "no-till farm")]
    [True, True, False]
    >>> denies("no teeth", "missing teeth")
    False
    """
    return _denies(_read(text, language), _read(name, language))


def _denies(own: _Reading, theirs: _Reading) -> bool:
    if not own.is_denial or theirs.is_denial or theirs.denials:
        return False
    return not any(
        word in _PRIVATIVES
        or _NEGATIVE_WORD.fullmatch(word)
        or not own.roots.isdisjoint(negated_roots(word))
        for word in theirs.written
    )


@lru_cache(maxsize=1 << 16)
def _read(text: str, language: str) -> _Reading:
    text = humanize(text[:MAX_CHARACTERS])
    for shorthand, reading in _RESPELLINGS:
        text = shorthand.sub(reading, text)
    pairs = list(_words(written_words(text), language, text.isupper()))
    words = tuple(word for word, _ in pairs)
    signs = {
        at: _COMPARISONS.get(word, word)
        for at, (word, written) in enumerate(pairs)
        if word in POLARITIES
        or (is_sign(written) and word != "percent")
        or (word in _COMPARISONS and any(map(str.isdigit, words[at + 1 : at + 3])))
    }
    unsigned = [word for at, word in enumerate(words) if at not in signs]
    marks = frozenset(w for w in unsigned if len(w) == 1 or w.isdigit() or w in _GREEK_LETTERS)
    denials = tuple(frozenset(map(root, phrase)) for phrase in _denials(words) if phrase)
    return _Reading(
        words=words,
        written=dict(pairs),
        roots=frozenset(map(root, words)),
        content=frozenset(unsigned) - marks - FUNCTION_WORDS - NEGATORS - _WITH - {"type"},
        marks=marks,
        number_groups=sorted(re.findall(r"\d+", own) for own in _NUMBER_GROUP.findall(text)),
        signs=_signs_by_word(words, signs),
        denials=denials,
        is_denial=bool(_DENIAL.search(text)),
        denied=frozenset().union(*denials),
    )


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
        elif signs[at] in _COMPARISONS.values():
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
            yield tuple(_phrase(words[at + 1 :]))
        elif word in _NEGATORS_BEFORE_OF and words[at + 1 : at + 2] == ("of",):
            yield tuple(_phrase(words[at + 2 :]))


def _phrase(words: Iterable[str]) -> Iterator[str]:
    """The content words before the first preposition or negator."""
    for word in words:
        if word in _PHRASE_ENDS:
            return
        if word not in FUNCTION_WORDS:
            yield word


def _unshared(own: _Reading, theirs: _Reading) -> list[str]:
    """The content words of one name that the other has no form of."""
    return [word for word in own.content - theirs.content if root(word) not in theirs.roots]


def _are_homographs(first: str, second: str) -> bool:
    """Whether two words with one normal form differ all the same, as "CO" and "Co" do."""
    symbols = {normalize_name(first).symbol, normalize_name(second).symbol}
    return (len(symbols) > 1 and all(symbols)) or is_false_plural(first, second)


def _signs_differ(own: _Reading, theirs: _Reading) -> bool:
    """Whether one word has other signs in each, or signs are all that differs."""
    if own.signs == theirs.signs:
        return False
    if any(own.signs[word] != theirs.signs[word] for word in own.signs.keys() & theirs.signs):
        return True
    if own.content != theirs.content or own.marks != theirs.marks:
        return False
    if own.signs and theirs.signs:
        return sorted(own.signs.values()) != sorted(theirs.signs.values())
    # A "CD4+ cell" may be a kind of "CD4 cell", but "C++" and "C#" are no kinds of "C".
    return not {*own.signs.values(), *theirs.signs.values()} <= {
        *POLARITIES,
        *_COMPARISONS.values(),
    }


def _opposite_words(own: _Reading, theirs: _Reading) -> tuple[str, str] | None:
    """A word of each that the other lacks, if they are at different positions on an axis."""
    only_own = [word for word in own.written if word not in theirs.written]
    only_theirs = [word for word in theirs.written if word not in own.written]
    for word in only_own:
        for axis, position in axes(word).items():
            for other in only_theirs:
                if axes(other).get(axis, position) == position:
                    continue
                # "Low output, high pressure" may be worded either way round.
                agrees = any(axes(each).get(axis) == position for each in only_theirs)
                is_denied = root(word) in own.denied or root(other) in theirs.denied
                if not agrees and not is_denied:
                    return own.written[word], theirs.written[other]
    return None


def _lookalike_words(own: _Reading, theirs: _Reading) -> tuple[str, str] | None:
    """The one word in which they differ, if it only looks alike, or is another element."""
    first, second = _unshared(own, theirs), _unshared(theirs, own)
    if len(first) != 1 or len(second) != 1:
        return None
    [word], [other] = first, second
    written = own.written[word], theirs.written[other]
    if is_neighbour(word, other) or is_neighbour(other, word) or are_lookalikes(word, other):
        return written
    return written if are_other_elements(*written) or are_near_acronyms(*written) else None


def _negates(own: _Reading, theirs: _Reading) -> bool:
    """Whether the first denies, by a word or an affix, something that the second asserts."""
    if _denies(own, theirs) and not own.content.isdisjoint(theirs.content):
        return True
    asserted = theirs.roots - theirs.denied
    for word in own.content - theirs.content:
        if not asserted.isdisjoint(negated_roots(word) - own.roots):
            return _PRIVATIVES.isdisjoint(theirs.content - own.content)
    if not any(denial <= asserted for denial in own.denials):
        return False
    unshared = _unshared(theirs, own)
    return not any(word in _PRIVATIVES or negated_roots(word) for word in unshared)


def _subtype(own: _Reading, theirs: _Reading) -> ContrastKind | None:
    """Whether their numbers and letters differ, or one has a mark that is all it adds."""
    if own.marks == theirs.marks and bool(own.signs) == bool(theirs.signs):
        groups = own.number_groups, theirs.number_groups
        return ContrastKind.SUBTYPE if all(groups) and groups[0] != groups[1] else None
    own_words, their_words = _unshared(own, theirs), _unshared(theirs, own)
    own_marks, their_marks = _extra_marks(own, theirs), _extra_marks(theirs, own)
    if own_marks and their_marks:
        is_one_series = not set(map(str.isdigit, own_marks)).isdisjoint(
            map(str.isdigit, their_marks)
        )
        shares_a_word = len(own_words) < len(own.content)
        if not (own_words or their_words) or (is_one_series and shares_a_word):
            return ContrastKind.SUBTYPE
    elif not their_words and (own_marks or (own.signs and not theirs.signs and not own_words)):
        return ContrastKind.NARROWER
    elif not own_words and (their_marks or (theirs.signs and not own.signs and not their_words)):
        return ContrastKind.WIDER
    return None


def _extra_marks(own: _Reading, theirs: _Reading) -> list[str]:
    """Its marks that the other lacks. A letter may be a word's initial, as in "E. coli"."""
    initials = {word[0] for word in theirs.written if word not in own.written and len(word) > 1}
    letters = theirs.marks - own.marks
    return [
        mark
        for mark in own.marks - theirs.marks
        if mark not in initials and not (mark in _GREEK_LETTERS and mark[0] in letters)
    ]


def _direction(own: _Reading, theirs: _Reading) -> ContrastKind | None:
    """Whether what one comes from is what the other goes to, or "X to Y" is turned round."""
    if _TO.isdisjoint(own.written) and _TO.isdisjoint(theirs.written):
        return None
    (origin, before, goal), (their_origin, their_before, their_goal) = _roles(own), _roles(theirs)
    is_reversed = (
        (origin - goal) & (their_goal - their_origin)
        or (goal - origin) & (their_origin - their_goal)
        or ((before - goal) & their_goal and (goal - before) & their_before)
    )
    return ContrastKind.DIRECTION if is_reversed else None


def _roles(name: _Reading) -> tuple[set[str], set[str], set[str]]:
    """The words after a "from", those before a "to", and those after one."""
    origin: set[str] = set()
    before: set[str] = set()
    goal: set[str] = set()
    for at, word in enumerate(name.words):
        if word in _FROM:
            origin.update(_phrase(name.words[at + 1 :]))
        elif word in _TO:
            before.update(_phrase(reversed(name.words[:at])))
            goal.update(_phrase(name.words[at + 1 :]))
    return origin, before, goal


def _order(first: str, second: str, own: _Reading, theirs: _Reading) -> ContrastKind | None:
    if own.content != theirs.content:
        return None
    names = normalize_name(first), normalize_name(second)
    if names[0].key != names[1].key or same_name(*names):
        return None
    pairs = [set(_JOINED_PAIR.findall(fold(name[:MAX_CHARACTERS]))) for name in (first, second)]
    is_turned = any((after, before) in pairs[1] for before, after in pairs[0])
    return ContrastKind.ORDER if is_turned or order_changes_meaning(*names) else None
