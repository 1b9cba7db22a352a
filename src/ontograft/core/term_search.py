"""Finding a term while its name or id is being typed: a prefix search over sorted words."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from heapq import nsmallest
from typing import NamedTuple

from rapidfuzz import fuzz, process

from ontograft.ontology import Property, Term
from ontograft.text.names import SameNameIndex
from ontograft.text.tokens import humanize, words

# The least similarity, in percent, of a name that is offered when no name has the typed words.
_NEAR_MISS = 80
_LONGEST_QUERY = 200
_ID = re.compile(r"[A-Za-z][\w.]*+:\d++")
# A term may match by several names, so this many names are taken for each term that is wanted.
_NAMES_PER_TERM = 8


class Hit(NamedTuple):
    """`name` is the label, synonym or id that matched."""

    id: str
    label: str
    name: str


class TermSearch:
    """Terms by label, synonym or id. A query's words may be cut short, and in any order.

    >>> search = TermSearch([Term("EX:1", "green tea"), Term("EX:2", "tea")])
    >>> [hit.id for hit in search("te")], [hit.id for hit in search("tea gr")]
    (['EX:2', 'EX:1'], ['EX:1'])
    """

    def __init__(self, terms: Iterable[Term | Property]) -> None:
        self._hits = [
            Hit(term.id, term.label, name)
            for term in terms
            for name in dict.fromkeys([term.label, term.id, *(s.text for s in term.synonyms)])
        ]
        self._by_name = SameNameIndex(
            (hit.name, at) for at, hit in enumerate(self._hits) if hit.name != hit.id
        )
        self._keys = [_key(hit.name) for hit in self._hits]
        self._words = sorted(
            (word, at) for at, key in enumerate(self._keys) for word in set(key.split())
        )

    def __call__(self, query: str, limit: int = 10) -> list[Hit]:
        """The same name, then names that start so, then the rest. Failing all, near misses."""
        key = _key(query[:_LONGEST_QUERY])
        if not key:
            return []
        same = set(self._by_name.find(query[:_LONGEST_QUERY]))
        found = same | set.intersection(*map(self._names_with_prefix, key.split()))

        def order(at: int) -> tuple[object, ...]:
            hit, name = self._hits[at], self._keys[at]
            closeness = at not in same, name != key, not name.startswith(key)
            return *closeness, hit.name != hit.label, len(name), hit

        ranked = nsmallest(_NAMES_PER_TERM * limit, found, key=order)
        if _ID.fullmatch(query[:_LONGEST_QUERY]):  # An id that is nearly right is another term's.
            typed = query.casefold()
            ranked = [at for at in ranked if self._hits[at].name.casefold().startswith(typed)]
        elif not ranked:
            near = process.extract(
                key,
                self._keys,
                scorer=fuzz.ratio,
                score_cutoff=_NEAR_MISS,
                limit=_NAMES_PER_TERM * limit,
            )
            ranked = [at for _, _, at in near]
        best: dict[str, Hit] = {}
        for at in ranked:
            best.setdefault(self._hits[at].id, self._hits[at])
        return list(best.values())[:limit]

    def _names_with_prefix(self, start: str) -> set[int]:
        first, end = (bisect_left(self._words, (word,)) for word in (start, start + "\U0010ffff"))
        return {at for _, at in self._words[first:end]}


def _key(name: str) -> str:
    return " ".join(words(humanize(name)))
