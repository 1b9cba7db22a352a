"""The one rule for "the same name", and an index that finds names by it.

Two names are the same if their words have the same normal forms, "of" and "the" aside. So case,
accents, plurals, British spelling, CamelCase and separators make no difference, and signs do. The
spaces may differ too, and the order may where one name is an inversion of the other.

The rule is about spelling alone. Whether two different names mean the same is for the rankers.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Generic, NamedTuple, TypeVar

from ontograft.text.languages import ENGLISH, word_set
from ontograft.text.tokens import clean_text, humanize
from ontograft.text.words import POLARITIES, head_word, normalized_words

Words = tuple[str, ...]
T = TypeVar("T")

# Two names are compared word with word, so only this many characters of a name count.
MAX_CHARACTERS = 4000
# Shorter names are too often different words once their spaces are gone.
_MIN_UNSPACED_LETTERS = 6
# A file could give every order of the same words, and each would be compared with all the others.
_MAX_SPELLINGS_COMPARED = 64

# On their own these are not several of what their singulars name, though "wine glasses" are.
_PLURALS_WITH_OWN_MEANING = word_set(
    """acoustics arms blues braces briefs customs damages dynamics earnings economics electronics
    ethics glasses goods graphics hives kinetics logistics manners means mechanics news odds
    optics overalls physics piles politics premises quarters remains savings shingles shorts
    species spectacles statistics tights trunks woods"""
)
_MAX_ACRONYM_LETTERS = 5

# The comma or final bracket after the head of an inverted name. "1,2-diol" and "O(+)" have none.
_INVERSION = re.compile(r",(?!\d)|\(\w[^()]*+\)\Z")
_SPACE_NOT_BETWEEN_DIGITS = re.compile(r"(?<!\d)\s+|\s+(?!\d)")
_QUALIFIER = re.compile(r"(?<!\s)\s++\([^()]*+\)\Z")
_OBSOLETE_MARK = re.compile(
    r"\A\W*+(?:obsolete|deprecated)[\s_:;.,)\]-]+"
    r"|(?<![\s_,:(\[])[\s_,:(\[]++(?:- )?(?:obsolete|deprecated)\W*\Z",
    re.IGNORECASE,
)


class NormalizedName(NamedTuple):
    """A name or phrase, as it is compared.

    Attributes:
        text: As it was written.
        words: The normal forms of its words, without "of" and "the".
        key: Those in sorted order.
        head: The word that it is a kind of.
        before_of: For each "of", how many of `words` come before it.
        is_inverted: Whether its head comes before an "of", a comma or a qualifier in brackets.
    """

    text: str
    words: Words
    key: Words
    head: str
    before_of: tuple[int, ...]
    is_inverted: bool

    @classmethod
    def from_words(cls, text: str, words: Sequence[str]) -> "NormalizedName":
        """From a text's `name_words`, of which the caller may have respelt some."""
        kept = tuple([word for word in words if word not in ENGLISH.ignored_in_names])
        inversion = _INVERSION.search(text, 1, MAX_CHARACTERS)
        before_inversion = words[: len(name_words(text[: inversion.start()]))] if inversion else ()
        before_of = _counts_before_of(words) if "of" in words else ()
        return cls(
            text=text,
            words=kept,
            key=tuple(sorted(kept)),
            head=head_word(before_inversion or words),
            before_of=before_of,
            is_inverted=bool(before_of or inversion),
        )

    @property
    def symbol(self) -> str:
        """The text, if it is so short that its capitals are part of it: "CO" is not "Co"."""
        return self.text if len(self.text) <= 2 and self.text != self.text.lower() else ""

    def unspaced(self) -> list[str]:
        """It without its spaces, as written and as normalised. Two numbers keep theirs."""
        text = self.text[:MAX_CHARACTERS].lower()
        letters = text.replace(" ", "")
        forms = [letters if letters.isalpha() else _SPACE_NOT_BETWEEN_DIGITS.sub("", text)]
        if (joined := "".join(self.words)).isalpha():
            forms.append(joined)
        return [form for form in forms if len(form) >= _MIN_UNSPACED_LETTERS]


def _counts_before_of(words: Sequence[str]) -> tuple[int, ...]:
    places = []
    count = 0
    for word in words:
        if word == "of":
            places.append(count)
        elif word not in ENGLISH.ignored_in_names:
            count += 1
    return tuple(places)


def name_words(text: str) -> list[str]:
    """The normal forms of a name's words, which may be joined by CamelCase or underscores."""
    return normalized_words(humanize(text[:MAX_CHARACTERS]))


@lru_cache(maxsize=1 << 12)
def normalize_name(text: str) -> NormalizedName:
    """A name, ready to be compared.

    >>> normalize_name("Tumours of the CD4+ cell").words
    ('tumor', 'cd', '4', 'positive', 'cell')
    """
    return NormalizedName.from_words(text, name_words(text))


def same_name(first: NormalizedName, second: NormalizedName, *, acronyms: bool = True) -> bool:
    """Whether two names are spellings of one.

    With `acronyms`, the capital S at the end of a short word is no plural ending.

    >>> def same(first, second):
    ...     return same_name(normalize_name(first), normalize_name(second))
    >>> same("Tumours", "tumor"), same("sour dough", "sourdough"), same("CD4+ cell", "CD4- cell")
    (True, True, False)
    >>> same("cyst of the liver", "liver cyst"), same("milk chocolate", "chocolate milk")
    (True, False)
    """
    if first.symbol and second.symbol:
        return first.symbol == second.symbol
    if not first.words or not second.words:
        return first.text.lower() == second.text.lower()
    if first.words == second.words:
        return len(first.words) > 1 or not is_false_plural(first.text, second.text, acronyms)
    if first.key == second.key:
        return _is_inversion(first, second)
    return not set(first.unspaced()).isdisjoint(second.unspaced())


def is_false_plural(first: str, second: str, acronyms: bool = False) -> bool:
    """Whether one word looks like the other's plural, and is a word of its own.

    >>> is_false_plural("glass", "Glasses"), is_false_plural("SARS", "SAR", acronyms=True)
    (True, True)
    """
    short, long = sorted((first.strip(), second.strip()), key=len)
    if long.lower() not in (f"{short.lower()}s", f"{short.lower()}es"):
        return False
    is_acronym = acronyms and long.isupper() and len(long) < _MAX_ACRONYM_LETTERS
    return is_acronym or long.lower() in _PLURALS_WITH_OWN_MEANING


def spelling_distance(first: str, second: str) -> int:
    """Of two spellings of a name: 0 if they are equal, 1 if so but for case, and otherwise 2."""
    if first == second:
        return 0
    first, second = (humanize(clean_text(text)).replace("-", " ") for text in (first, second))
    return 0 if first == second else 1 if first.casefold() == second.casefold() else 2


def order_changes_meaning(first: NormalizedName, second: NormalizedName) -> bool:
    """Whether two orders of the same words, which are not the same name, plainly differ.

    They do if their heads differ, or their numbers, signs or prepositions go with other words.
    Other orders, as of two adjectives, are neither the same name nor plainly different.
    """
    return first.head != second.head or _attachments(first.words) != _attachments(second.words)


def _is_inversion(first: NormalizedName, second: NormalizedName) -> bool:
    """Whether one is the other turned round at an "of", a comma, a qualifier or its one number."""
    if _attachments(first.words) != _attachments(second.words):
        return False
    if _is_turned_at_of(first, second) or _is_turned_at_of(second, first):
        return True
    # The "anterior part of the lateral lobe" is not the "lateral part of the anterior lobe".
    if first.before_of and second.before_of:
        return False
    if sum(map(str.isdigit, first.words)) == 1:
        return first.head == second.head or _split_at_number(first) == _split_at_number(second)
    return first.head == second.head and (first.is_inverted or second.is_inverted)


def _is_turned_at_of(first: NormalizedName, second: NormalizedName) -> bool:
    """Whether they are "A of B" and "B A". B may have an "of" of its own."""
    if len(first.before_of) != len(second.before_of) + 1:
        return False
    cut = first.before_of[0]
    return first.words[cut:] + first.words[:cut] == second.words


def _split_at_number(name: NormalizedName) -> tuple[Words, Words]:
    """Its number with the word before, and the rest: "stage 2" and "oocyte", wherever each is."""
    words = name.words
    end = next(place for place, word in enumerate(words, 1) if word.isdigit())
    start = max(end - 2, 0)
    return words[start:end], words[:start] + words[end:]


def _attachments(words: Words) -> tuple[list[str], list[tuple[str, str]]]:
    """The numbers in order, and the words that the signs follow and the prepositions precede."""
    pairs = [
        (word, following)
        for word, following in pairwise(words)
        if following in POLARITIES or word in ENGLISH.prepositions
    ]
    return list(filter(str.isdigit, words)), sorted(pairs)


class SameNameIndex(Generic[T]):
    """Values by name, to be found by any text that is the same name.

    Names are only blocked when they are added, by keys that any two spellings share. The rule
    itself runs on a block when it is looked up.

    >>> index = SameNameIndex([("tumor of the liver", 1), ("Liver Tumour", 2), ("liver", 3)])
    >>> sorted(index.find("liver tumours"))
    [1, 2]
    """

    def __init__(self, items: Iterable[tuple[str, T]] = ()) -> None:
        self._values: dict[str, list[T]] = {}
        self._blocks: dict[str, list[str]] = defaultdict(list)
        for name, value in items:
            self.add(name, value)

    def add(self, name: str, value: T) -> None:
        if name not in self._values:
            self._values[name] = []
            for key in blocking_keys(name):
                self._blocks[key].append(name)
        self._values[name].append(value)

    def find(self, text: str) -> Iterator[T]:
        """The values of each name that is the same as a text, those spelt most like it first."""
        for name in self._spellings(text):
            yield from self._values[name]

    def _spellings(self, text: str) -> Iterator[str]:
        if text in self._values:
            yield text
        others = dict.fromkeys(
            name
            for key in blocking_keys(text)
            for name in islice(self._blocks.get(key, ()), _MAX_SPELLINGS_COMPARED)
            if name != text
        )
        for name in sorted(others, key=lambda name: spelling_distance(text, name)):
            if same_name(normalize_name(text), normalize_name(name)):
                yield name

    def groups(self) -> Iterator[list[T]]:
        """The values of each name that was added more than once, in any spelling."""
        grouped: set[str] = set()
        for names in self._blocks.values():
            for name in names:
                is_alone = len(names) == len(self._values[name]) == 1
                if not is_alone and name not in grouped:
                    spellings = [own for own in self._spellings(name) if own not in grouped]
                    grouped.update(spellings)
                    values = [value for own in spellings for value in self._values[own]]
                    if len(values) > 1:
                        yield values


def blocking_keys(text: str) -> dict[str, None]:
    """Keys of which any two spellings of a name share one.

    They are its words run together, in order and sorted, and the text without its spaces.
    """
    words = [word for word in name_words(text) if word not in ENGLISH.ignored_in_names]
    unspaced = "".join(text[:MAX_CHARACTERS].lower().split())
    return dict.fromkeys(["".join(words), "".join(sorted(words)), unspaced])


def without_qualifier(label: str) -> str:
    """A label without the bracket at its end that tells it from a namesake.

    >>> without_qualifier("mercury (planet)")
    'mercury'
    """
    return _QUALIFIER.sub("", label) if label.endswith(")") else label


def without_obsolete_mark(label: str) -> str:
    """An obsolete term's label as it was while the term was live.

    >>> [without_obsolete_mark(label) for label in ("obsolete_tea", "CD4- (deprecated)")]
    ['tea', 'CD4-']
    """
    return _OBSOLETE_MARK.sub("", label)
