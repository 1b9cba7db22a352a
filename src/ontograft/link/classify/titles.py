"""Reading a title: which of its words say what the thing is.

A title names its thing in its first noun phrase, and what follows says who it is for and what
comes with it.
"""

import re
from typing import NamedTuple

from ontograft.text.forms import WordForms
from ontograft.text.words import FUNCTION_WORDS, is_mark

_MAX_CHARACTERS = 400
# A piece with a digit is a size, a count or a model number. So is the unit that follows a number.
_MEASURE = re.compile(
    r"(?<!\S)[^\s\d]*+\d\S*+"
    r"(?: (?:fl )?(?:[a-z]{1,2}|inch(?:es)?|lbs|pcs|packs?|pieces?|count|pairs?)\b\.?){0,2}",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"[(\[][^()\[\]]{0,80}[)\]]")
_PAUSE = re.compile(r"[,;:|!+\uff0c\u2013\u2014]|\s-|-\s|\.\s")
_PHRASE_ENDS = frozenset({"for", "with", "without", "in", "by", "from", "to", "at"})
# A first phrase that is this short, in a title that goes on so long, is a brand or a count.
_MIN_CORE_WORDS = 2
_LONG_TITLE_WORDS = 8
_MIN_CAPITALISED_SHARE = 0.75


class Title(NamedTuple):
    """A title's full words, without its sizes and counts.

    Attributes:
        words: Their forms.
        written: Each as it stands, in lower case.
        core: How many of them are in the first noun phrase.
        head: The place of the word that says what the thing is.
    """

    words: list[str]
    written: list[str]
    core: int
    head: int

    @property
    def core_text(self) -> str:
        return " ".join(self.written[: self.core])


def is_in_title_case(text: str) -> bool:
    """Whether most words start with a capital, as those of a shop's listing do.

    >>> is_in_title_case("Rye Loaf in Tin, 500g"), is_in_title_case("Rye is grown in Poland.")
    (True, False)
    """
    words = [word for word in text.split() if word[0].isalpha() and len(word) > 3]
    return sum(word[0].isupper() for word in words) > _MIN_CAPITALISED_SHARE * len(words)


def read_title(text: str, forms: WordForms) -> Title:
    """A title's words and its head.

    >>> title = read_title("2pcs New Spring Tote Bag (Red) For Women, 30 cm", WordForms())
    >>> title.written[: title.core], title.words[title.head]
    (['new', 'spring', 'tote', 'bag'], 'bag')
    """
    text = _MEASURE.sub(" ", _BRACKETS.sub(" ", text[:_MAX_CHARACTERS]))
    words: list[str] = []
    written: list[str] = []
    ends = set()
    for piece in _PAUSE.split(text):
        pieces = forms.split(piece)
        own = pieces[1::2]
        for form, word, before, after in zip(
            forms.normalize(own), own, pieces[:-1:2], pieces[2::2], strict=True
        ):
            if form in _PHRASE_ENDS and "-" not in (before, after):
                ends.add(len(words))
            elif form not in FUNCTION_WORDS and not is_mark(form):
                words.append(form)
                written.append(word.lower())
        ends.add(len(words))
    least = _MIN_CORE_WORDS if len(words) >= _LONG_TITLE_WORDS else 1
    core = min((end for end in ends if end >= least), default=0)
    return Title(words, written, core, 0 if forms.is_head_first else core - 1)


def in_plural(phrase: str) -> str:
    """An English phrase with its last word in the plural, by the regular rules.

    >>> [in_plural(phrase) for phrase in ("chino pant", "dress", "battery", "toys")]
    ['chino pants', 'dresses', 'batteries', 'toys']
    """
    if phrase.endswith(("ss", "x", "ch", "sh")):
        return f"{phrase}es"
    return phrase if phrase.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", phrase) + "s"
