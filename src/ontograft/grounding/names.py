"""Every name that leads to a term, indexed by its sorted words.

The names are labels, synonyms, the names of obsolete terms, and labelled examples.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import tee
from zlib import crc32

from ontograft.ontology import Ontology, Synonym, Term
from ontograft.ontology.ids import local_name
from ontograft.runtime.index import stored_attributes, stored_property
from ontograft.text.abbreviations import is_short_form
from ontograft.text.forms import word_forms
from ontograft.text.languages import ENGLISH
from ontograft.text.names import (
    NormalizedName,
    Words,
    same_name,
    spelling_distance,
    without_obsolete_mark,
    without_qualifier,
)
from ontograft.text.tokens import humanize
from ontograft.text.words import WORD, is_sign, normalize_word

_BUCKETS = 100
# "EX:1", "c_12" and "Q42" are codes. "GreenTea" and "CO2" are names, though an IRI gave them.
_OPAQUE_ID = re.compile(
    r"\d{3}|\A[\d.]+\Z|[:/]\d|\A[A-Za-z]{1,3}[_-]\d+\Z|\A[A-Za-z]\d+\Z|\A[\da-f-]{16}"
)


class NameKind(IntEnum):
    """Where a name comes from, the most trusted first."""

    LABEL = 0
    EXACT = 1
    EXAMPLE = 2
    LOOSE = 3
    SENTENCE = 4
    ID = 5
    """The id of a term that has no label. It is not searched, since it has no words."""


@dataclass(frozen=True, slots=True)
class Name:
    """A text that leads to a term.

    Attributes:
        via: The obsolete term that had the name, if one did.
        uses: How many labelled examples have it.
    """

    text: str
    term: str
    kind: NameKind
    via: str = ""
    uses: int = 0


def ontology_names(ontology: Ontology, terms: Collection[str]) -> list[Name]:
    """The names of these terms, with those of the obsolete terms that they replace."""
    names = [name for id in terms for name in _own_names(ontology.terms[id])]
    for old in ontology.obsolete.values():
        if (new := ontology.replacement(old.id)) and new.id in terms:
            for name in _own_names(old):
                kind = max(name.kind, NameKind.EXACT)
                names.append(Name(without_obsolete_mark(name.text), new.id, kind, via=old.id))
    return names


def _own_names(term: Term) -> Iterator[Name]:
    is_id = not term.labels and term.label in (term.id, local_name(term.id))
    is_opaque = is_id and _OPAQUE_ID.search(term.label)
    yield Name(term.label, term.id, NameKind.ID if is_opaque else NameKind.LABEL)
    if (bare := without_qualifier(term.label)) != term.label:
        yield Name(bare, term.id, NameKind.LOOSE)
    for synonym in term.synonyms:
        kind = NameKind.EXACT if synonym.scope == "exact" else NameKind.LOOSE
        yield Name(synonym_text(synonym), term.id, kind)


def synonym_text(synonym: Synonym) -> str:
    """A synonym without its scope, which some ontologies repeat in its text."""
    return synonym.text.removesuffix(f" ({synonym.scope})")


def hash_bucket(text: str) -> int:
    """A number below 100 that depends on a name's words alone, by which names are held out.

    A tuned model has seen the names in most buckets, so a name should keep its bucket from one
    release to the next. That is why signs do not count.
    """
    words = {normalize_word(word) for word in WORD.findall(humanize(text)) if not is_sign(word)}
    return crc32(" ".join(sorted(words - ENGLISH.ignored_in_names)).encode()) % _BUCKETS


class NameIndex:
    """Names in order of term, each term's label first.

    The names of one term that have the same words, in any order, are one entry.

    Args:
        names: The names, which are not read if they have been indexed already.
        language: Their language.
        index_key: Stands for the names, their ontology and the language.

    Attributes:
        names: For each entry, its most trusted name.
        phrases: For each entry, the name that reads best, normalised.
        is_short: For each entry, whether it is an abbreviation, whose capitals matter.
        counts: For each entry, how many its term has.
        words: The names' distinct words, sorted.
        by_key: The entries that have some sorted words.
        with_article: The keys of the names that have a "the".
        forms: Gives words the forms that they have in these names, in their language.
        phrase: Normalises any text as the names were, and remembers the last ones.
    """

    names: Sequence[Name]
    phrases: Sequence[NormalizedName]
    is_short: list[bool]
    counts: list[int]
    words: list[str]
    by_key: Mapping[Words, list[int]]
    with_article: Mapping[Words, None]
    _other_spellings: Sequence[tuple[NormalizedName, ...]]

    def __init__(self, names: Iterable[Name], language: str = "en", index_key: str = "") -> None:
        self.index_key = index_key
        for_forms, for_entries = tee(name for name in names if name.kind != NameKind.ID)
        self.forms = word_forms(language, (name.text for name in for_forms), index_key)
        stored_attributes(self, index_key, lambda: self._make_entries(for_entries))
        self.phrase = lru_cache(1 << 14)(self._read_phrase)

    def _make_entries(self, given: Iterable[Name]) -> None:
        with_article = []
        groups: dict[tuple[str, Words], list[_Spelling]] = defaultdict(list)
        for name in given:
            words = self.forms.name_words(name.text)
            phrase = self.forms.name(name.text, words)
            if "the" in words:
                with_article.append(phrase.key)
            if phrase.key or name.kind == NameKind.LABEL:
                groups[name.term, phrase.key].append((name, phrase))

        entries = sorted(map(_merge, groups.values()), key=lambda e: (e[0].term, *_trust(e[0])))
        self.names = [name for name, _, _ in entries]
        self.phrases = [phrase for _, phrase, _ in entries]
        self._other_spellings = [others for _, _, others in entries]
        by_key: dict[Words, list[int]] = {}
        for index, phrase in enumerate(self.phrases):
            by_key.setdefault(phrase.key, []).append(index)
        self.by_key, self.with_article = by_key, dict.fromkeys(with_article)
        self.words = sorted(set().union(*by_key))
        counts = Counter(name.term for name in self.names)
        self.counts = [counts[name.term] for name in self.names]

        # In a taxonomy that is all in capitals, they do not mark abbreviations.
        is_upper = Counter(n.text.isupper() for n in self.names if n.kind == NameKind.LABEL)
        is_all_capitals = is_upper[True] > is_upper[False]
        self.is_short = [not is_all_capitals and _is_short(name.text) for name in self.names]

    def spellings(self, index: int) -> tuple[NormalizedName, ...]:
        """All the names that an entry stands for."""
        return self.phrases[index], *self._other_spellings[index]

    def is_same(self, phrase: NormalizedName, index: int) -> bool:
        """Whether a phrase is the same name as any that an entry stands for."""
        acronyms = self.is_short[index]
        return any(same_name(phrase, own, acronyms=acronyms) for own in self.spellings(index))

    def terms_named(self, text: str) -> set[str]:
        """The ids of the terms that have a text as a name."""
        phrase = self.phrase(text)
        entries = self.by_key.get(phrase.key, ()) if phrase.key else ()
        return {self.names[at].term for at in entries if self.is_same(phrase, at)}

    def best_spelt(self, text: str, entries: Sequence[int]) -> list[int]:
        """Of some entries that are the same name as a text, those that no other spells better.

        A loose synonym or an obsolete name does not beat a trusted one, and nothing beats a
        labelled example. Between two synonyms of several words, a plural is mere chance. Case alone
        decides only between labels, or for an abbreviation.
        """
        if len(entries) < 2:
            return list(entries)
        distance = {
            at: min(spelling_distance(text, own.text) for own in self.spellings(at))
            for at in entries
        }

        def beats(winner: int, loser: int) -> bool:
            own, theirs = self.names[winner], self.names[loser]
            if theirs.uses or _is_doubtful(own) > _is_doubtful(theirs):
                return False
            if self.is_short[winner] or self.is_short[loser]:
                return True
            if distance[loser] > 1:
                return own.kind == NameKind.LABEL or len(self.phrases[winner].words) == 1
            return own.kind == theirs.kind == NameKind.LABEL

        nearest = [at for at in entries if distance[at] == min(distance.values())]
        return [at for at in entries if at in nearest or not any(beats(n, at) for n in nearest)]

    def _read_phrase(self, text: str) -> NormalizedName:
        """A text that is a name but for its spaces, as "sour dough" is, gets that name's words."""
        phrase = self.forms.name(text)
        if phrase.key not in self.by_key:
            for unspaced in phrase.unspaced():
                if (index := self._by_unspaced.get(unspaced)) is not None:
                    return self.phrases[index]._replace(text=text)
        return phrase

    @stored_property
    def _by_unspaced(self) -> Mapping[str, int]:
        return {form: at for at, phrase in enumerate(self.phrases) for form in phrase.unspaced()}


_Spelling = tuple[Name, NormalizedName]


def _is_short(text: str) -> bool:
    return len(text) <= 2 or (" " not in text and is_short_form(text.rstrip("0123456789-")))


def _is_doubtful(name: Name) -> bool:
    return name.kind >= NameKind.LOOSE or bool(name.via)


def _trust(name: Name) -> tuple[object, ...]:
    """A key that sorts the most trusted name first."""
    return bool(name.via), name.kind, "," in name.text, name.text.isupper(), name.text


def _merge(group: list[_Spelling]) -> tuple[Name, NormalizedName, tuple[NormalizedName, ...]]:
    """The most trusted name, with all their uses; the spelling that reads best; and the others."""
    if len(group) == 1:
        return *group[0], ()
    name, trusted = min(group, key=lambda spelling: _trust(spelling[0]))
    phrases = {phrase.text: phrase for _, phrase in group}.values()
    # The encoder reads "benign neoplasm" better than "Neoplasm, Benign".
    best, *others = sorted(phrases, key=lambda p: ("," in p.text, p != trusted, p.text))
    return replace(name, uses=sum(other.uses for other, _ in group)), best, tuple(others)
