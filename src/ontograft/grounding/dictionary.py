"""Dictionary matching: the names that stand in a text, whatever their inflection.

A text becomes a row of normalised words with offsets. Each run of them is looked up by its sorted
words, and is then checked by the rule for the same name. Coordinations are expanded first, so that
"apple and pear juice" holds two names.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from ontograft.grounding.names import NameIndex, NameKind
from ontograft.text.abbreviations import abbreviation_uses, expand_abbreviations
from ontograft.text.forms import WordForms
from ontograft.text.languages import ENGLISH
from ontograft.text.names import NormalizedName, Words
from ontograft.text.words import FUNCTION_WORDS, is_sign

Places = tuple[int, ...]
"""Indices of words in a passage, in rising order."""
Definitions = frozenset[tuple[str, str]]
"""Pairs of an abbreviation and its long form."""

_PLAIN_GAP = re.compile(r"[^\S\r\n]*+(?:\r?\n)?[^\S\r\n]*|[-_\u2010-\u2013'\u2019\u2122\u00ae] ?")
# The later hyphens of "omega-3 and -6" are no minus signs.
_NUMBERS_AFTER_HYPHENS = re.compile(r"(?<=[^\W\d_]-)\d++(?:,? (?:and |or )?-\d++)++")
_SUSPENDED = re.compile(
    r"\b(?P<open>[^\W\d_]{2,30})-"
    r"(?=(?:, \w{2,30}-){0,4},? (?P<joiner>[^\W\d_]{1,5})\.? (?P<full>[^\W\d_]{7,60})\b)"
)
_MIN_PART_LETTERS = 3
_SENTENCE_ENDS = frozenset(".:!?\n")
# What follows one of these is not what the phrase names.
_DISOWNING_PREFIXES = frozenset({"ex", "non", "pseudo", "quasi"})
_AFTER_ARTICLE = frozenset({"bit", "day", "few", "little", "lot", "month", "night", "week", "year"})
_MAX_CONJUNCTS = 6
_MAX_CONJUNCT_WORDS = 3
_MAX_RUN_WORDS = 6
_MAX_NAME_WORDS = 14
# A name that more terms have is no mention of any one of them.
_MAX_NAMESAKES = 300
_PASSAGES_KEPT = 256


class Passage:
    """A text as a row of words, in which abbreviations are written out.

    Args:
        text: A sentence, or a short text.
        forms: `NameIndex.forms`.
        defined: The long forms of its document's abbreviations.

    Attributes:
        words: The normal forms.
        written: Each word as it stands.
        starts: Where each word starts. A long form's words all have its abbreviation's offsets.
        ends: Where each word ends.
        gaps: What stands before each word; a space, if that only separates two words.
        has_abbreviations: Whether any was written out.
        found: The names in it, once `Dictionary.find` has looked for them.
    """

    def __init__(self, text: str, forms: WordForms, defined: Mapping[str, str]) -> None:
        self.text = text
        unsigned = _NUMBERS_AFTER_HYPHENS.sub(lambda found: found[0].replace("-", " "), text)
        parts = forms.split(unsigned)  # A gap, a word, a gap, and so on.
        offsets = list(accumulate(map(len, parts)))
        self.starts, self.ends = offsets[:-1:2], offsets[1::2]
        self.written = parts[1::2]
        self.gaps = [
            " " if gap == " " or (gap and _PLAIN_GAP.fullmatch(gap)) else gap.replace("  ", " ")
            for gap in parts[:-1:2]
        ]
        uses = abbreviation_uses(text, defined)
        self.has_abbreviations = bool(uses)
        for start, end, long in reversed(uses):
            long_words = forms.split(expand_abbreviations(long, defined))[1::2]
            self._expand_abbreviation(start, end, long_words)
        self.words = forms.normalize(self.written)
        self.found: Sequence[tuple[Places, list[int]]] | None = None

    def _expand_abbreviation(self, start: int, end: int, long: list[str]) -> None:
        """Put the words of a long form in the place of those between two offsets."""
        first = last = self.starts.index(start) if start in self.starts else -1
        while 0 <= last < len(self.ends) and start <= self.starts[last] < end:
            last += 1
        if first < 0 or not long:
            return
        gaps = [self.gaps[first], *[" "] * (len(long) - 1)]
        columns: list[tuple[list, list]] = [
            (self.starts, [start] * len(long)),
            (self.ends, [end] * len(long)),
            (self.written, long),
            (self.gaps, gaps),
        ]
        if gaps[0].endswith("(") and self.text[end : end + 1] == ")":
            # Where it is defined it is read apart, so that "stem (ST) cell" stays one phrase.
            if last < len(self.gaps) and self.gaps[last] == ") ":
                self.gaps[last] = " "
            for column, values in columns:
                del column[first:last]
                column += values
            self.gaps[-len(long)] = "\0"  # No name has this, so none runs across it.
        else:
            for column, values in columns:
                column[first:last] = values

    def is_whole(self, places: Places) -> bool:
        """Whether these words begin and end where words of the text do: "CD" in "CD4" does not."""
        return self._is_boundary(places[0]) and self._is_boundary(places[-1] + 1, is_end=True)

    def _is_boundary(self, at: int, is_end: bool = False) -> bool:
        """Whether a mention may start, or end, just before word `at`."""
        if at in (0, len(self.words)):
            return True
        if self.starts[at - 1] == self.starts[at]:  # Within an abbreviation.
            return False
        if self.gaps[at]:
            return True
        if self.written[at - 1][0].isalpha() and self.written[at].isalpha():  # Within a compound.
            return True
        # "CD4+CD8+" names CD4 and CD8, but no name starts at one of its signs.
        return is_end if is_sign(self.written[at]) else is_sign(self.written[at - 1])

    def offsets(self, places: Places) -> tuple[int, int]:
        """Where in the text these words start and end."""
        return self.starts[places[0]], self.ends[places[-1]]

    def places(self, start: int, end: int) -> Places:
        """The words that start between two offsets."""
        return tuple(at for at, first in enumerate(self.starts) if start <= first < end)

    def phrase(self, places: Places) -> str:
        """These words as they are written, with no punctuation between them."""
        return "".join(
            ("" if not self.gaps[at] and at - 1 in places else " ") + self.written[at]
            for at in places
        ).lstrip()

    def name_words(self, places: Places) -> Words:
        """These words' normal forms, without "of" and "the"."""
        ignored = ENGLISH.ignored_in_names
        return tuple([word for at in places if (word := self.words[at]) not in ignored])

    def joined(self, at: int) -> bool:
        """Whether no punctuation parts word `at` from the one before."""
        return 0 < at < len(self.words) and self.gaps[at] in ("", " ")

    def is_content(self, at: int) -> bool:
        """Whether a word is no function word. The "A" of "hepatitis A" is none."""
        word = self.words[at]
        return word not in FUNCTION_WORDS or (word == "a" and not self.is_article(at))

    def is_article(self, at: int) -> bool:
        """Whether a word is the article "a", as in "a vitamin a day", and no subtype's letter."""
        if self.words[at] != "a" or not self.joined(at + 1):
            return False
        if self.written[at] == "A":
            starts_sentence = at == 0 or not _SENTENCE_ENDS.isdisjoint(self.gaps[at])
            return starts_sentence and self.text[self.ends[at]] == " "
        if not self.joined(at) or self.words[at - 1] in FUNCTION_WORDS or len(self.written[at]) > 1:
            return True
        if self.words[at + 1] in _AFTER_ARTICLE:
            return True
        is_plural = self.written[at + 1].endswith("s") and not self.words[at + 1].endswith("s")
        # In a text with no capitals at all, the small letter says nothing.
        return not (self.words[at + 1] in FUNCTION_WORDS or is_plural or self.text.islower())

    def coordinated(self) -> Iterator[tuple[Places, Places]]:
        """Each phrase that a coordination may leave out, with the full one beside it.

        "apple and pear juice" gives "apple juice" with "pear juice", and "cyst of the liver or
        lung" gives "cyst of the lung" with "cyst of the liver".
        """
        for at, word in enumerate(self.words):
            if (
                word in ENGLISH.coordinators
                and self.joined(at + 1)
                and self.gaps[at] in (" ", ", ")
            ):
                right = at + 1 + (self.words[at + 1] in ENGLISH.coordinators)
            elif word == "and" and self.gaps[at + 1 : at + 2] == ["/"]:
                right = at + 2
            elif self.gaps[at] in ("/", " & "):
                right = at
            else:
                continue
            if at and right < len(self.words):
                yield from self._distribute(self._conjuncts(at), self._run(right, 1))

    def _conjuncts(self, end: int) -> list[Places]:
        """The runs of words in the list that ends before `end`, the last first."""
        runs = [self._run(end - 1, -1)]
        while (
            runs[-1]
            and runs[-1][0]
            and self.gaps[runs[-1][0]] == ", "
            and len(runs) < _MAX_CONJUNCTS
        ):
            runs.append(self._run(runs[-1][0] - 1, -1))
        return [run for run in runs if run]

    def _run(self, at: int, step: int) -> Places:
        """The words from `at` on, or back, as far as punctuation or a function word."""
        places: list[int] = []
        while len(places) < _MAX_RUN_WORDS and (
            self.words[at] in ENGLISH.ignored_in_names or self.is_content(at)
        ):
            places.append(at)
            if not self.joined(at + (step > 0)):
                break
            at += step
        return tuple(sorted(places))

    def _distribute(
        self, lefts: Sequence[Places], right: Places
    ) -> Iterator[tuple[Places, Places]]:
        """Every way to share words between the conjuncts `lefts` and the last one, `right`."""
        sizes = range(1, _MAX_CONJUNCT_WORDS + 1)
        signs = sum(is_sign(self.written[at]) for at in right[:_MAX_CONJUNCT_WORDS])
        # The end of the last conjunct belongs to the others too.
        for left in lefts:
            for cut in range(1, min(len(right), _MAX_CONJUNCT_WORDS + signs)):
                for end in range(cut + 1, len(right) + 1):
                    for size in sizes[: len(left)]:
                        yield left[-size:] + right[cut:end], right[:end]
        # The start of a conjunct belongs to those after it too.
        for first, left in enumerate(lefts):
            for cut in range(1, min(len(left), _MAX_CONJUNCT_WORDS)):
                for start in range(len(left) - cut):
                    for other in (right, *lefts[:first]):
                        for size in sizes[: len(other)]:
                            yield left[start:-cut] + other[:size], left[start:]


class Dictionary:
    """Finds the names of an index in passages.

    Attributes:
        read: Gives a text's passage, and remembers the last ones. A sentence is searched once for
            what it says about its document, and again for its own mentions.
    """

    def __init__(self, names: NameIndex) -> None:
        self.names = names
        self._words = set(names.words)
        self.read = lru_cache(_PASSAGES_KEPT)(self._read)

    def _read(self, text: str, definitions: Definitions) -> Passage:
        return Passage(text, self.names.forms, dict(definitions))

    def find(self, passage: Passage) -> Sequence[tuple[Places, list[int]]]:
        """The places of each run of words that is a name, with the names that it is."""
        if passage.found is None:
            suspended = self._suspended(passage) if "-" in passage.text else ()
            passage.found = [*self._whole(passage), *suspended]
        return passage.found

    def _whole(self, passage: Passage) -> Iterator[tuple[Places, list[int]]]:
        words, known, keys = passage.words, self._words, self.names.by_key
        for first, word in enumerate(words):
            if word not in known:
                continue
            seen: list[str] = []
            for last, word in enumerate(words[first : first + _MAX_NAME_WORDS], first):
                if word in known:
                    seen.append(word)
                    seen.sort()
                    if tuple(seen) in keys:
                        places = tuple(range(first, last + 1))
                        if names := self.lookup(passage, places):
                            yield places, names
                elif word not in ENGLISH.ignored_in_names:
                    break

    def _suspended(self, passage: Passage) -> Iterator[tuple[Places, list[int]]]:
        """Each word that a hyphen leaves open, as in "hyper- and hypotension", with its name."""
        forms = self.names.forms
        for found in _SUSPENDED.finditer(passage.text):
            places = passage.places(*found.span("open"))
            if not places or ENGLISH.coordinators.isdisjoint(forms.words(found["joiner"])):
                continue
            full = found["full"]
            for cut in range(_MIN_PART_LETTERS, len(full) - _MIN_PART_LETTERS):
                word = Passage(found["open"] + full[cut:], forms, {})
                if names := self.lookup(word, tuple(range(len(word.words)))):
                    yield places, names[:1]
                    break

    def lookup(self, passage: Passage, places: Places) -> list[int]:
        """The names that these words are."""
        words = passage.name_words(places)
        key = tuple(sorted(words))
        found = self.names.by_key.get(key)
        ends = passage.words[places[0]], passage.words[places[-1]]
        if not found or len(found) > _MAX_NAMESAKES:
            return []
        if not ENGLISH.ignored_in_names.isdisjoint(ends) or not passage.is_whole(places):
            return []
        written = passage.phrase(places)
        has_no_content = all(word in FUNCTION_WORDS or word.isdigit() for word in key)
        if len(written) < 2 or (has_no_content and not written.isupper()):
            return []
        if passage.joined(places[0]) and passage.words[places[0] - 1] in _DISOWNING_PREFIXES:
            return []
        ends_in_article = "a" in ends and any(map(passage.is_article, (places[0], places[-1])))
        gaps = (passage.gaps[at] for at in places[1:] if at - 1 in places)
        punctuation = {mark for gap in gaps for mark in gap} - {" "}
        stray_article = None
        if len(words) < len(places) and key not in self.names.with_article:
            stray_article = _stray_article(passage, places)

        def is_mention(index: int) -> bool:
            name = self.names.names[index]
            if self.names.is_short[index] and _capitals(written) != _capitals(name.text):
                return False
            if name.kind == NameKind.SENTENCE or (
                ends_in_article and "A" in name.text.replace("-", " ").split()
            ):
                return False
            if len(words) == 1 and not self.names.is_same(self.names.phrase(written), index):
                return False
            if words == self.names.phrases[index].words:
                return stray_article != 1 and punctuation <= {*name.text, "/"}
            if stray_article or punctuation:
                return False
            phrase = NormalizedName.from_words(written, [passage.words[at] for at in places])
            return self.names.is_same(phrase, index)

        return self.names.best_spelt(written, list(filter(is_mention, found)))


def _stray_article(passage: Passage, places: Places) -> int | None:
    """How many words come before the first "the" that follows no common preposition.

    "Cyst of the liver" has none. "Pain behind the eye" is still a phrase; "lung the tumor" is not.
    """
    for count, (word, following) in enumerate(pairwise(passage.words[at] for at in places), 1):
        if following == "the" and word not in ENGLISH.prepositions:
            return count
    return None


def _capitals(text: str) -> list[str]:
    return list(filter(str.isupper, text))
