"""The words of a text in the forms that an ontology's names have, for the ontology's language.

English words get the normal forms of `text.words`. In another language an inflected word takes the
form that is commonest in the names, a compound is split into words of the names, and a function
word is read as its English counterpart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Indel

from ontograft.runtime.index import stored_attributes
from ontograft.text.grammars import GRAMMARS, Grammar, primary_language
from ontograft.text.languages import ENGLISH
from ontograft.text.names import MAX_CHARACTERS, NormalizedName, name_words
from ontograft.text.tokens import fold, humanize, normalized, stem
from ontograft.text.words import (
    FUNCTION_WORDS,
    WORD,
    classical_plurals,
    is_mark,
    normalize_word,
    root,
)

_APOSTROPHES = ("'", "\u2019")
_ROMAN_NUMERAL = re.compile("[ivx]+")
_MAX_WORD_LETTERS = 64
_MIN_PART_LETTERS = 3
# Where the rest of a compound is no known word, both parts have to be longer.
_MIN_LETTERS_OF_ONLY_KNOWN_PART = 5
_MIN_LETTERS_OF_UNKNOWN_PART = 4
_MIN_COMPOUNDS = 3
# A word that the names use this many times as often as one of its parts is no compound.
_MAX_USES_OF_WHOLE = 10


def word_forms(language: str, names: Iterable[str], index_key: str = "") -> "WordForms":
    """The forms for some names in a language, which is given by its tag.

    The names are not read if the index has their words under `index_key`.

    >>> german = word_forms("de", ["Saft", "Apfel", "Bäcker"])
    >>> german.name("Apfelsäfte ohne Zucker").words, german.name("Bäcker/Bäckerin").words
    (('apfel', 'saft', 'without', 'zucker'), ('bäcker',))
    """
    code = primary_language(language)
    return WordForms(names, index_key) if code == "en" else InflectedForms(code, names, index_key)


class WordForms:
    """English normal forms, with Latin and Greek plurals spelt as the names spell them.

    Attributes:
        is_head_first: Whether a noun comes before what modifies it.
    """

    is_head_first = False
    _plurals: dict[str, str]

    def __init__(self, names: Iterable[str] = (), index_key: str = "") -> None:
        stored_attributes(self, index_key, lambda: self._find_plurals(names))

    def _find_plurals(self, names: Iterable[str]) -> None:
        pieces = {piece for name in names for piece in humanize(name[:MAX_CHARACTERS]).split()}
        self._plurals = classical_plurals(map(normalize_word, WORD.findall(" ".join(pieces))))

    def split(self, text: str) -> list[str]:
        """A gap, a word, a gap and so on, which together are the text."""
        return WORD.split(text)

    def normalize(self, written: Sequence[str]) -> list[str]:
        """The form of each of a row of words."""
        return [self._plurals.get(word, word) for word in map(normalize_word, written)]

    def words(self, text: str) -> list[str]:
        """The form of each word of a running text."""
        return self.normalize(self.split(text)[1::2])

    def whole_words(self, text: str) -> list[str]:
        """The form of each word of a text, with no compound split."""
        return self.words(text)

    def name_words(self, text: str) -> list[str]:
        """The form of each word of a name, which may be joined by CamelCase or underscores."""
        return [self._plurals.get(word, word) for word in name_words(text)]

    def name(self, text: str, words: Sequence[str] | None = None) -> NormalizedName:
        """A name, ready to be compared. `words` are its `name_words`, if they are at hand."""
        return NormalizedName.from_words(text, self.name_words(text) if words is None else words)

    def root(self, word: str) -> str:
        """What a form shares with the words derived from it."""
        return root(word)


class InflectedForms(WordForms):
    """Forms in a language other than English, by its `Grammar` and its Snowball stemmer."""

    _uses: dict[str, int]
    _commonest: dict[str, str]

    def __init__(self, language: str, names: Iterable[str], index_key: str = "") -> None:
        self._language = language
        self._grammar = grammar = GRAMMARS.get(language, Grammar())
        self._inflection = [(re.compile(ending), put) for ending, put in grammar.inflection]
        self.is_head_first = grammar.is_head_first
        self._start_caches()
        stored_attributes(self, index_key, lambda: self._learn_words(names))

    def _learn_words(self, names: Iterable[str]) -> None:
        self._uses, self._commonest = {}, {}
        written = Counter(word for name in names for word in WORD.findall(self._prepare(name)))
        self._count(written)
        if self._grammar.writes_compounds:
            # A part that no name has alone is a word too, once several compounds have shown it.
            distinct = {self._key(word): word for word in sorted(map(_lower, written))}.values()
            parts = Counter(part for word in distinct for part in self._parts(word) if part != word)
            self._count(Counter({part: n for part, n in parts.items() if n >= _MIN_COMPOUNDS}))
            self._start_caches()

    def _start_caches(self) -> None:
        self._key = lru_cache(1 << 18)(self._compute_key)
        self._parts = lru_cache(1 << 18)(self._compute_parts)
        self._form = lru_cache(1 << 18)(self._compute_form)

    def _count(self, written: Counter[str]) -> None:
        spellings: Counter[str] = Counter()
        for word, count in written.items():
            spellings[_lower(word)] += count
        for word in sorted(spellings, key=lambda word: (-spellings[word], len(word), word)):
            if _is_full_word(word) and word not in self._grammar.glossary:
                self._commonest.setdefault(key := self._key(word), word)
                self._uses[key] = self._uses.get(key, 0) + spellings[word]

    def _prepare(self, name: str) -> str:
        """A name without the marks that make it stand for both sexes."""
        return humanize(self._grammar.gender_marks.sub("", name[:MAX_CHARACTERS]))

    def split(self, text: str) -> list[str]:
        """The parts of a compound have empty gaps, and an elided word keeps its apostrophe."""
        pieces = WORD.split(text)
        split = pieces[:1]
        for word, gap in zip(pieces[1::2], pieces[2::2], strict=True):
            if gap in _APOSTROPHES and f"{word.lower()}'" in self._grammar.glossary:
                split += word + gap, ""
                continue
            for part in self._parts(word):
                split += part, ""
            split[-1] = gap
        return split

    def normalize(self, written: Sequence[str]) -> list[str]:
        forms = list(map(self._form, written))
        for at, word in enumerate(written):
            if len(word) == 1 and not _may_be_function_word(written, at):
                forms[at] = normalize_word(word)
        return forms

    def whole_words(self, text: str) -> list[str]:
        return self.normalize(WORD.findall(self._without_repeats(text)))

    def name_words(self, text: str) -> list[str]:
        return self.words(self._without_repeats(self._prepare(text)))

    def _without_repeats(self, name: str) -> str:
        """A name that is given for both sexes, as "Koch/Köchin" is, with each word once."""
        if "/" not in name:
            return name
        pieces = WORD.split(name)
        earlier: dict[str, str] = {}
        kept = pieces[:1]
        has_repeat = False
        for at in range(1, len(pieces), 2):
            word = _lower(pieces[at])
            key = self._key(word)
            shared = self._stem(key)
            # The two forms differ by a letter or two, and other words with one stem by more.
            is_repeat = shared in earlier and Indel.distance(earlier[shared], key) <= 2
            earlier[shared] = key
            # A function word goes only with the full words around it.
            is_small = not _is_full_word(word) or word in self._grammar.glossary
            has_repeat = is_repeat and (has_repeat or not is_small)
            kept += " " if has_repeat else pieces[at], pieces[at + 1]
        return "".join(kept)

    def name(self, text: str, words: Sequence[str] | None = None) -> NormalizedName:
        name = super().name(text, words)
        if not self.is_head_first:
            return name
        full = (word for word in name.words if word not in FUNCTION_WORDS and not is_mark(word))
        return name._replace(head=next(full, name.head))

    def root(self, word: str) -> str:
        return fold(self._stem(word))

    def _stem(self, word: str) -> str:
        return stem(word, self._language)

    def _compute_key(self, word: str) -> str:
        """What a word in lower case shares with its inflections alone."""
        if not self._inflection:
            return fold(self._stem(word))
        word = fold(word)
        if len(word) <= _MAX_WORD_LETTERS:
            for ending, put in self._inflection:
                word = ending.sub(put, word)
        return word

    def _compute_form(self, written: str) -> str:
        word = _lower(written).replace("\u2019", "'")
        if english := self._grammar.glossary.get(word):
            return english
        if not _is_full_word(word):
            return normalize_word(written)
        word = word.removesuffix("'s").replace("-", "")
        return self._commonest.get(self._key(word), word)

    def _compute_parts(self, word: str) -> tuple[str, ...]:
        """A compound's parts, by how often the names use them (Koehn and Knight, 2003)."""
        if not (self._grammar.writes_compounds and word.isalpha()) or len(word) > _MAX_WORD_LETTERS:
            return (word,)
        cuts = range(_MIN_PART_LETTERS, len(word) - _MIN_PART_LETTERS + 1)
        score, cut = max(
            ((self._cut_score(word.lower(), cut), cut) for cut in cuts), default=(0, 0)
        )
        return self._parts(word[:cut]) + self._parts(word[cut:]) if score else (word,)

    def _cut_score(self, word: str, cut: int) -> float:
        """Over 1 for two known words, under 1 for one, and 0 where a word cannot be cut."""
        first, last = self._key(word[:cut]), self._key(word[cut:])
        first_uses, last_uses = self._uses.get(first, 0), self._uses.get(last, 0)
        if not (first_uses or last_uses) or self._grammar.suffixes.fullmatch(fold(word[cut:])):
            return 0
        whole_uses = self._uses.get(self._key(word), 0)
        if whole_uses > _MAX_USES_OF_WHOLE * max(min(first_uses, last_uses), 1):
            return 0
        if first_uses and last_uses:
            is_too_short = max(len(first), len(last)) <= _MIN_PART_LETTERS
            return 0 if is_too_short else 1 + first_uses * last_uses
        known, unknown = (first, last) if first_uses else (last, first)
        if (
            len(known) < _MIN_LETTERS_OF_ONLY_KNOWN_PART
            or len(unknown) < _MIN_LETTERS_OF_UNKNOWN_PART
        ):
            return 0
        return len(known) / (len(word) + 1)


def _lower(word: str) -> str:
    return normalized("NFC", word).lower()


def _is_full_word(word: str) -> bool:
    """Whether a word in lower case is more than a letter, a number or a sign."""
    is_numeral = word in ENGLISH.equivalents and _ROMAN_NUMERAL.fullmatch(word)
    return len(word) > 1 and word[0].isalpha() and not is_numeral


def _may_be_function_word(written: Sequence[str], at: int) -> bool:
    """A letter is a subtype's, as in "vitamina E", if it comes last or is the only capital."""
    if at + 1 == len(written):
        return False
    return at == 0 or not written[at].isupper() or written[at + 1].isupper()
