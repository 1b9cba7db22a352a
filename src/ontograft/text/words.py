"""Words as they are compared: normal forms by rule, and the roots that derived words share.

A normal form has no case, accent, plural ending or British spelling. Numerals become digits, Greek
letters their names, and a sign that is part of a name becomes a word of its own.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ontograft.text.languages import AFTER_SUSPENDED_HYPHEN, ENGLISH, word_set
from ontograft.text.tokens import fold, singular, stem

_PREFIXES = "|".join(sorted(ENGLISH.prefixes))
_LONGEST_PREFIX = max(map(len, ENGLISH.prefixes))
_COORDINATORS = "|".join(sorted(frozenset().union(*AFTER_SUSPENDED_HYPHEN.values())))
# Each sign is matched before what stands in front of it is looked at, which is much quicker. So the
# last `.` of a look-behind is the sign itself. Likewise a prefix is tried only before a hyphen.
WORD = re.compile(
    rf"""(
    (?:(?=\w{{1,{_LONGEST_PREFIX}}}+[-\u2010\u2011])
       (?i:{_PREFIXES})[-\u2010\u2011])?                # pre-eclampsia
      [^\W\d_]+(?:[\u0300-\u036f]+[^\W\d_]*)*           # letters, with their accents
      (?:['\u2019][sS]\b)?                              # Crohn's
    | \d+(?:st|nd|rd|th)?
    | [+%\u00b1\u2032\u207a\u207b\u2212\u2264\u2265\uff0b]  # signs wherever they stand
    | \([-+\u2013\u2212]\)                              # (-)-limonene
    | [-\u2013](?:
        (?:(?<=[A-Z\d+/].)|(?<=\b\w\w.)|(?<=\b\w.))     # CD4- cell, Rh- blood, +/-
          (?![\w-]|\ (?i:{_COORDINATORS})\b)
        | (?:(?<=\b\w{{3}}.)|(?<=\b\w{{4}}.))(?=\)|\Z)  # Gram-, but not Pyridine, 4-phenyl-
        | (?<![^\s(<>=].)(?=\d)                         # -80 freezer
      )
    | <(?!/?[a-z]{{1,6}}\d?/?>)=?                       # but not an HTML tag
    | >(?:=|(?=\ ?[-.]?\d)|(?<=[A-Z\d].)(?=[A-Z]))      # >65, 76A>T; but not a path, Food > Fruit
    | \#(?:(?<=\w.)(?!\w)|\Z)                           # C#, but not #5
    | \*(?<=\b[A-Z].)                                   # A*, but not a footnote
    | ['\u2019](?:(?<=\d.)(?![sS]\b)|(?<=\b[A-Z].)(?!\w))  # 5' end, but not an apostrophe
    )""",
    re.VERBOSE,
)
"""A word, a number, or a sign that is part of a name."""

_SIGN_VARIANTS = str.maketrans("\u2013\u2212\u2019\u2032", "--''", "()")
_SIGNS = {**ENGLISH.sign_names, "<=": "\u2264", ">=": "\u2265"}
POLARITIES = frozenset({_SIGNS["+"], _SIGNS["-"]})
"""The normal forms of plus and minus."""

# The letter of a hepatitis or a vitamin is typed as the Cyrillic capital that looks like it.
_LATIN_TWINS = dict(zip("\u0430\u0432\u0441\u0435\u043a", "abcek", strict=True))
_BRITISH_VOWEL = re.compile(
    r"[ao](?=e[a-z]{3})|(?<=[a-z]{2}o)u(?=r(?:s|al|ed|ing)?$)|(?<=rrh)o(?=ea)"
)
_BRITISH_RE = re.compile(r"(?<=[bt])re$")
_BRITISH_ISE = re.compile(r"is(?=ation$|ed$|ing$)")
# The endings of normal forms, which have already lost a final "s": "indices" is "indice".
_CLASSICAL_ENDINGS = (
    ("i", "us"),
    ("ae", "a"),
    ("a", "um"),
    ("mata", "ma"),
    ("ose", "osis"),
    ("yse", "ysis"),
    ("ese", "esis"),
    ("tase", "tasis"),
    ("ice", "ix"),
    ("ice", "ex"),
    ("nge", "nx"),
)
# Few nouns in -on are Greek: "cola" is no plural of "colon", nor "silica" of "silicon".
_GREEK_SINGULAR = re.compile(r"(?:[lr]i|men|zo|hedr|tax|mat)(?:on|a)\Z")
# Singulars that only look like the plural of another word.
_NOT_PLURALS = word_set(
    """alumina ammonia cami ceria chili india ketose lithia magnesia scandia taxi these thoria
    titania yttria zirconia"""
)
_ADJECTIVE = re.compile(r"(?<=[a-z]{3})(?:al|ar|ary|iac|ic|ior|ive|ous)\Z")
_DERIVATIONAL_SUFFIX = re.compile(
    r"(?<=[a-z]{4})(?:(?<=[eosy])(?:tic|sis)|ical|ial|al|ic|ar|ous|ia|ium|um|us|is|a|y|e)$"
)


@lru_cache(maxsize=1 << 18)
def normalize_word(word: str) -> str:
    """What a match of `WORD` shares with its other spellings.

    >>> [normalize_word(word) for word in ("Tumours", "pre-eclampsia", "\u03b3", "Crohn's")]
    ['tumor', 'preeclampsia', 'gamma', 'crohn']
    >>> [normalize_word(word) for word in ("II", "5th", "(-)")]
    ['2', '5', 'negative']
    """
    word = fold(word)
    if is_sign(word):
        sign = word.translate(_SIGN_VARIANTS)
        return _SIGNS.get(sign, sign)
    if not word.isascii():
        word = _LATIN_TWINS.get(word) or "".join(map(_spell_out, word))
    word = word.removesuffix("'s").replace("-", "")
    if word[:1].isdigit():
        return word.rstrip("stndrh")  # The letters of the ordinals' endings.
    if word in ENGLISH.equivalents:
        return ENGLISH.equivalents[word]
    word = singular(_BRITISH_VOWEL.sub("", word))
    if len(word) > 4:
        word = _BRITISH_RE.sub("er", _BRITISH_ISE.sub("iz", word))
    return word


@lru_cache(maxsize=1 << 16)
def is_sign(word: str) -> bool:
    """Whether a match of `WORD`, as it is written, is a sign."""
    return not any(map(str.isalnum, word))


def _spell_out(letter: str) -> str:
    name = unicodedata.name(letter, "")
    if name.startswith("GREEK SMALL LETTER"):
        return name.split()[-1].lower().replace("lamda", "lambda")
    return {"\u2019": "'", "\u2010": "-"}.get(letter, letter)


FUNCTION_WORDS = frozenset(
    map(
        normalize_word,
        ENGLISH.function_words | ENGLISH.articles | ENGLISH.coordinators | ENGLISH.prepositions,
    )
)
"""The normal forms of all the words that carry no content."""


def normalized_words(text: str) -> list[str]:
    """The normal form of each word, number and sign.

    >>> normalized_words("CD4+ B- and T-cells")
    ['cd', '4', 'positive', 'b', 'and', 't', 'cell']
    """
    return list(map(normalize_word, written_words(text)))


def written_words(text: str) -> list[str]:
    """The matches of `WORD`. Most names are only letters and spaces, and need no pattern."""
    return text.split() if text.replace(" ", "").isalpha() else WORD.findall(text)


def is_mark(word: str) -> bool:
    """Whether a normal form is a number, a letter or a sign, which tells subtypes apart."""
    return len(word) == 1 or word.isdigit() or word in POLARITIES


def is_adjective(word: str) -> bool:
    """Whether a normal form ends as an English adjective does. It is a guess."""
    return bool(_ADJECTIVE.search(word))


@lru_cache(maxsize=1 << 18)
def root(word: str) -> str:
    """What a normal form shares with the words derived from it.

    >>> root("neuronal") == root("neuron"), root("patellar") == root("patella")
    (True, True)
    >>> root("dysplastic") == root("dysplasia"), root("necrotic") == root("necrosis")
    (True, True)
    """
    if "\u0430" <= word[-1:] <= "\u044f":  # The script shows that it is no English word.
        return stem(word, "ru")
    return stem(_DERIVATIONAL_SUFFIX.sub("", word))


@lru_cache(maxsize=256)
def roots(text: str) -> frozenset[str]:
    """The roots of a text's words."""
    return frozenset(map(root, normalized_words(text)))


def classical_plurals(vocabulary: Iterable[str]) -> dict[str, str]:
    """For Latin and Greek plurals of some normal forms, and the reverse, the form to use for both.

    An ending alone does not show such a plural, so this is a guess that needs a vocabulary.

    >>> table = classical_plurals(["nevus", "ganglia"])
    >>> table["nevi"], table["ganglion"]
    ('nevus', 'ganglia')
    >>> "cola" in classical_plurals(["colon"])
    False
    """
    known = set(vocabulary)
    table: dict[str, str] = {}
    for word in sorted(known - _NOT_PLURALS):
        is_greek = _GREEK_SINGULAR.search(word)
        for plural, single in (
            (*_CLASSICAL_ENDINGS, ("a", "on")) if is_greek else _CLASSICAL_ENDINGS
        ):
            other = word.removesuffix(single) + plural
            if word.endswith(single) and len(word) > len(single) + 2 and other not in _NOT_PLURALS:
                table.setdefault(other, word)
            other = word.removesuffix(plural) + single
            if word.endswith(plural) and len(word) > len(plural) + 3 and other not in known:
                table.setdefault(other, word)
    return {word: table.get(form, form) for word, form in table.items()}


def head_word(words: Sequence[str]) -> str:
    """The noun that a phrase is a kind of: its last full word before any preposition.

    >>> [head_word(normalized_words(text)) for text in ("mild ataxia type 2", "cyst of the lung")]
    ['ataxia', 'cyst']
    """
    head = ""
    for word in words:
        if head and (word in ENGLISH.prepositions or word == "type"):
            break
        if not head or (len(word) > 2 and not is_mark(word)):
            head = word
    return head
