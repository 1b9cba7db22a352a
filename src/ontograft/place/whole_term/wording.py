"""A term's label and definition as stems, and the names of other terms among them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ontograft.ontology import Term
from ontograft.text.languages import ENGLISH
from ontograft.text.phrases import gloss
from ontograft.text.tokens import humanize, stem, words

Words = tuple[str, ...]

MAX_WORDS = 60
EMPTY_WORDS = frozenset(
    map(stem, ENGLISH.articles | ENGLISH.quantifiers | {"is", "are", "has", "that", "which"})
)
"""The stems of words that no cue or template depends on."""
_MAX_NAME_WORDS = 10
# A name that more terms have picks none of them out.
_MAX_NAMESAKES = 4


def stems(text: str) -> Words:
    """The stems of a text's first words."""
    return tuple(map(stem, words(text[: 20 * MAX_WORDS])[:MAX_WORDS]))


class Wording(NamedTuple):
    """The stems of a term's label, and of its definition past any restated label and article."""

    label: Words
    gloss: Words

    @classmethod
    def of(cls, term: Term) -> "Wording":
        label = humanize(term.label)
        return cls(stems(label), stems(gloss(label, term.definition)))


class NameSpan(NamedTuple):
    """Where a text has a name of the term `id`, which is its label or else a synonym."""

    start: int
    end: int
    id: str
    is_label: bool

    def contains(self, other: "NameSpan") -> bool:
        """Whether it is longer than another, and covers it."""
        is_longer = self.end - self.start > other.end - other.start
        return is_longer and self.start <= other.start and other.end <= self.end


class NameScanner:
    """Finds the names of some terms, and of those that a `base` knows, in sequences of stems.

    >>> NameScanner([Term("EX:1", "green tea")]).scan(stems("cup of green teas"))
    [NameSpan(start=2, end=4, id='EX:1', is_label=True)]
    """

    def __init__(self, terms: Iterable[Term], base: "NameScanner | None" = None) -> None:
        self._base = base
        self._terms: dict[Words, dict[str, bool]] = defaultdict(dict)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for term in terms:
            names = [(term.label, True), *((synonym.text, False) for synonym in term.synonyms)]
            for text, is_label in names:
                if 0 < len(name := stems(humanize(text))) <= _MAX_NAME_WORDS:
                    self._terms[name].setdefault(term.id, is_label)
                    self._lengths[name[0]].add(len(name))

    def scan(self, text: Words) -> list[NameSpan]:
        """Every name in a text, those inside longer ones too."""
        found = self._base.scan(text) if self._base else []
        for start, word in enumerate(text):
            for length in self._lengths.get(word, ()):
                named = self._terms.get(text[start : start + length], {})
                if start + length <= len(text) and len(named) <= _MAX_NAMESAKES:
                    found += (NameSpan(start, start + length, *each) for each in named.items())
        return found

    def is_name(self, text: str) -> bool:
        """Whether the whole of a text is a term's name."""
        return stems(text) in self._terms or bool(self._base and self._base.is_name(text))


def outermost(spans: Sequence[NameSpan]) -> list[NameSpan]:
    """The names that are not part of a longer one."""
    return [span for span in spans if not any(other.contains(span) for other in spans)]
