"""Cleaning and tokenising text: Unicode normalisation, case folding, stems and singulars.

These give the tokens of the lexical features. Names are compared by `text.names`.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

import Stemmer

_CAMEL_CASE = re.compile(
    r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?:(?<=[A-Z]{2})|(?<=[a-z]{2}[A-Z][a-z]))(?=[A-Z][a-z]{2})"
)
_POSSESSIVE = re.compile(r"_s(?<=[^\W\d_]{3}_s)(?=_[^\W\d_])")
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_LIGATURES = str.maketrans({"œ": "oe", "Œ": "oe", "æ": "ae", "Æ": "ae"})
_LONG = 1000
# It goes on to the end of a word and of a letter's accents, if those are within reach.
_PIECE = re.compile(rf"(?s).{{1,{_LONG}}}\S{{0,{_LONG}}}\W{{0,30}}")


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Unicode normalisation, by pieces, since it sorts a run of accents in quadratic time."""
    if len(text) <= _LONG:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))


def clean_text(text: str) -> str:
    """Text as it looks, without the padding and invisible marks that come with pasting it.

    >>> clean_text(" cre\\u0300me\\xa0frai\\u0302\\xadche\\u200b") == "crème fraîche"
    True
    """
    if not text.isascii():
        text = normalized("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def humanize(name: str) -> str:
    """A name with spaces where it has underscores or CamelCase.

    >>> humanize("MeatyPizza"), humanize("sea_ice"), humanize("mRNA decay")
    ('Meaty Pizza', 'sea ice', 'mRNA decay')
    >>> humanize("DayOfWeek"), humanize("NaCl"), humanize("Peyer_s_Patch")
    ('Day Of Week', 'NaCl', "Peyer's Patch")
    """
    if " " not in name:
        name = _CAMEL_CASE.sub(" ", name)
    if "_" in name:
        name = _POSSESSIVE.sub("'s", name).replace("_", " ")
    return " ".join(name.split())


def fold(text: str) -> str:
    """Text without letter case, accents or ligatures.

    >>> fold("Crème Brûlée"), fold("Œuf")
    ('creme brulee', 'oeuf')
    """
    if not text.isascii():
        text = _ACCENT.sub("", normalized("NFKD", text)).translate(_LIGATURES)
    return text.casefold()


def words(text: str) -> list[str]:
    """The runs of letters and digits, without case or accents."""
    return _WORD.findall(fold(text))


def accented_words(text: str) -> list[str]:
    """The runs of letters and digits in lower case, as they are quoted to a reader."""
    return _WORD.findall(normalized("NFC", text).lower())


@lru_cache(maxsize=1 << 18)
def stem(word: str, language: str = "en") -> str:
    """A word's stem, or the word if Snowball has no stemmer for the language."""
    try:
        # A stemmer holds state, so threads cannot share one.
        return Stemmer.Stemmer(language, 0).stemWord(word)
    except KeyError:
        return word


def singular(word: str) -> str:
    """A form that a word shares with its plural, which is not always a word.

    >>> singular("berries") == singular("berry"), singular("glasses") == singular("glass")
    (True, True)
    """
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 3 and word.endswith(("ie", "oe", "sse", "use", "xe", "che", "she")):
        word = word[:-2] + "y" if word.endswith("ie") else word[:-1]
    return word


def is_plural(word: str) -> bool:
    """Whether a word in lower case is an English plural, by the regular rules.

    >>> [is_plural(word) for word in ("sweeps", "dress", "blouse")]
    [True, False, False]
    """
    return word.endswith("s") and singular(word) != word


def fold_label(label: str) -> str:
    """A label without the differences that come from typing it twice: case and spacing.

    This is identity within a file, where "glass" and "glasses" are two terms. It is stricter than
    `text.names.same_name`.
    """
    return clean_text(normalized("NFKC", label).casefold())


def encoder_input(text: str) -> str:
    """A name or phrase as the encoder gets it."""
    return humanize(text).lower()
