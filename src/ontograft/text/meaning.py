"""The one account of what changes a meaning: why two names that look alike cannot be the same.

The names' words are compared as sets, and the rules read those that only one of them has: signs,
opposites, negations, and the numbers and letters of subtypes. Then come the roles that
prepositions give, and the order. Finding no contrast does not show that two names mean the same.
"""

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from ontograft.text.abbreviations import are_near_acronyms, are_other_elements
from ontograft.text.names import (
    MAX_CHARACTERS,
    is_false_plural,
    normalize_name,
    order_changes_meaning,
    same_name,
)
from ontograft.text.opposites import axes, is_neighbour, negated_roots
from ontograft.text.reading import (
    COMPARISONS,
    FROM,
    GREEK_LETTERS,
    TO,
    Reading,
    first_phrase,
    normal_forms,
    read_name,
)
from ontograft.text.tokens import fold
from ontograft.text.typos import are_lookalikes
from ontograft.text.words import (
    POLARITIES,
    root,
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


# These say what a negator says, so "missing teeth" does not contrast with "no teeth".
_PRIVATIVES = normal_forms(
    """absent absence lack lacking loss missing failure failed inability unable cannot negative
    deficiency deficient aplasia agenesis impaired poor abnormal abnormality defect incorrect"""
)
_NEGATIVE_WORD = re.compile(r"(?:un|non|anti)\w{4,}|\w{3,}less")
_JOINED_PAIR = re.compile(r"\b(\w++)(?:[-\u2013]|[/:](?=\w++ (?:ratio|rate)\b))(\w++)")


def contrast(first: str, second: str, language: str = "en") -> Contrast | None:
    """Why two names cannot mean the same, if their words show it.

    >>> contrast("macrocytic anemia", "microcytic anaemia").reason
    '"macrocytic" is not "microcytic"'
    >>> pairs = [("age <65", "over 65"), ("tea w/o milk", "milk tea"), ("type A flu", "flu")]
    >>> [contrast(*pair).kind.name for pair in pairs]
    ['SIGN', 'NEGATION', 'NARROWER']
    >>> contrast("ER- tumour", "ER-negative cancer")
    """
    own, theirs = read_name(first, language), read_name(second, language)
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
    nearest, *others = dict.fromkeys(names)
    found = contrast(text, nearest, language)
    if found is None and others:
        content = read_name(text, language).content
        twins = (name for name in others if len(content ^ read_name(name, language).content) <= 2)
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
    return _denies(read_name(text, language), read_name(name, language))


def negates(text: str, name: str, language: str = "en") -> bool:
    """Whether a text denies something that a name asserts, so that it is no kind of that.

    >>> [negates("non-electric scooter", name) for name in ("electric scooter", "scooter")]
    [True, False]
    """
    return _negates(read_name(text, language), read_name(name, language))


def _denies(own: Reading, theirs: Reading) -> bool:
    if not own.is_denial or theirs.is_denial or theirs.denials:
        return False
    return not any(
        word in _PRIVATIVES
        or _NEGATIVE_WORD.fullmatch(word)
        or not own.roots.isdisjoint(negated_roots(word))
        for word in theirs.written
    )


def _unshared(own: Reading, theirs: Reading) -> list[str]:
    """The content words of one name that the other has no form of."""
    return [word for word in own.content - theirs.content if root(word) not in theirs.roots]


def _are_homographs(first: str, second: str) -> bool:
    """Whether two words with one normal form differ all the same, as "CO" and "Co" do."""
    symbols = {normalize_name(first).symbol, normalize_name(second).symbol}
    return (len(symbols) > 1 and all(symbols)) or is_false_plural(first, second)


def _signs_differ(own: Reading, theirs: Reading) -> bool:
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
        *COMPARISONS.values(),
    }


def _opposite_words(own: Reading, theirs: Reading) -> tuple[str, str] | None:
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


def _lookalike_words(own: Reading, theirs: Reading) -> tuple[str, str] | None:
    """The one word in which they differ, if it only looks alike, or is another element."""
    first, second = _unshared(own, theirs), _unshared(theirs, own)
    if len(first) != 1 or len(second) != 1:
        return None
    [word], [other] = first, second
    written = own.written[word], theirs.written[other]
    if is_neighbour(word, other) or is_neighbour(other, word) or are_lookalikes(word, other):
        return written
    return written if are_other_elements(*written) or are_near_acronyms(*written) else None


def _negates(own: Reading, theirs: Reading) -> bool:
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


def _subtype(own: Reading, theirs: Reading) -> ContrastKind | None:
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


def _extra_marks(own: Reading, theirs: Reading) -> list[str]:
    """Its marks that the other lacks. A letter may be a word's initial, as in "E. coli"."""
    initials = {word[0] for word in theirs.written if word not in own.written and len(word) > 1}
    letters = theirs.marks - own.marks
    return [
        mark
        for mark in own.marks - theirs.marks
        if mark not in initials and not (mark in GREEK_LETTERS and mark[0] in letters)
    ]


def _direction(own: Reading, theirs: Reading) -> ContrastKind | None:
    """Whether what one comes from is what the other goes to, or "X to Y" is turned round."""
    if TO.isdisjoint(own.written) and TO.isdisjoint(theirs.written):
        return None
    (origin, before, goal), (their_origin, their_before, their_goal) = _roles(own), _roles(theirs)
    is_reversed = (
        (origin - goal) & (their_goal - their_origin)
        or (goal - origin) & (their_origin - their_goal)
        or ((before - goal) & their_goal and (goal - before) & their_before)
    )
    return ContrastKind.DIRECTION if is_reversed else None


def _roles(name: Reading) -> tuple[set[str], set[str], set[str]]:
    """The words after a "from", those before a "to", and those after one."""
    origin: set[str] = set()
    before: set[str] = set()
    goal: set[str] = set()
    for at, word in enumerate(name.words):
        if word in FROM:
            origin.update(first_phrase(name.words[at + 1 :]))
        elif word in TO:
            before.update(first_phrase(reversed(name.words[:at])))
            goal.update(first_phrase(name.words[at + 1 :]))
    return origin, before, goal


def _order(first: str, second: str, own: Reading, theirs: Reading) -> ContrastKind | None:
    if own.content != theirs.content:
        return None
    names = normalize_name(first), normalize_name(second)
    if names[0].key != names[1].key or same_name(*names):
        return None
    pairs = [set(_JOINED_PAIR.findall(fold(name[:MAX_CHARACTERS]))) for name in (first, second)]
    is_turned = any((after, before) in pairs[1] for before, after in pairs[0])
    return ContrastKind.ORDER if is_turned or order_changes_meaning(*names) else None
