"""Ids for new terms: placeholders, ranges of ids, and the record of those that were given out.

No id may go to two terms, and a term keeps its id from one export to the next. So each id is
recorded in a file of decisions with a description of its term, and a later export finds its terms
among those descriptions by record linkage.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

from ontograft.decisions import GivenId, Option, Store, Subject, default_store
from ontograft.errors import DecisionError, OptionError
from ontograft.export import Changes, Edge
from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.ontology.ids import prefix_of
from ontograft.ontology.messages import count_warning
from ontograft.runtime.files import FilePath
from ontograft.text.tokens import fold_label

logger = logging.getLogger(__name__)

# A term that came with no id is called new:1, new:2 and so on.
PLACEHOLDER = "new:"

_CURIE_IN_TEXT = re.compile(r"\b\w++:\w++")
_MOST_DIGITS = 30
_LONGEST_RANGE = 500
_NUMBER = rf"(\d{{1,{_MOST_DIGITS}}})"
_RANGE = re.compile(rf"(\S{{0,500}}?){_NUMBER}\s*-\s*\1?{_NUMBER}")

# What each sign adds to the evidence that two namesakes are one term, and how much is needed.
_SAME_DEFINITION = 4
_SAME_PARENT = 3
_SAME_ROW = 2
_NO_OTHER_DEFINITION = 2
_SAME_ITEM = 10
_SAME_TERM = 4


@dataclass(frozen=True)
class IdRange:
    """Ids that are a `stem` and a number in one of some `spans`, padded with zeros to `digits`."""

    stem: str
    spans: tuple[range, ...]
    digits: int

    @classmethod
    def parse(cls, text: str) -> "IdRange":
        """A range as users type it, or several of one stem with commas between them.

        >>> list(IdRange.parse("EX:0099-EX:0100, EX:0200-EX:0200"))
        ['EX:0099', 'EX:0100', 'EX:0200']
        """
        # The pattern backtracks, so it is kept from text that is longer than any two IRIs.
        parts = text.split(",") if len(text) <= _LONGEST_RANGE else [""]
        found = [_RANGE.fullmatch(part.strip()) for part in parts]
        matches = [match for match in found if match and int(match[2]) <= int(match[3])]
        if len(matches) < len(parts) or len({match[1] for match in matches}) > 1:
            shown = text[:_LONGEST_RANGE]
            raise OptionError(f"{shown!r} is not a range of ids such as EX:0001000-EX:0001999")
        spans = tuple(range(int(match[2]), int(match[3]) + 1) for match in matches)
        if any(a.stop > b.start for a, b in pairwise(sorted(spans, key=lambda span: span.start))):
            raise OptionError(f"the ranges of ids in {text!r} overlap")
        return cls(matches[0][1], spans, len(matches[0][2]))

    def __contains__(self, id: str) -> bool:
        digits = id.removeprefix(self.stem)
        is_number = digits.isdecimal() and len(digits) <= _MOST_DIGITS
        return id.startswith(self.stem) and is_number and any(int(digits) in s for s in self.spans)

    def __iter__(self) -> Iterator[str]:
        return (f"{self.stem}{number:0{self.digits}}" for span in self.spans for number in span)

    def take(self, count: int, is_free: Callable[[str], bool]) -> list[str]:
        """The first `count` ids that are free."""
        ids = list(islice(filter(is_free, self), count))
        if len(ids) < count:
            raise DecisionError(f"the range has {len(ids)} unused ids, and {count} are needed")
        return ids


def placeholder_number(id: str) -> int:
    """The number in a placeholder, or 0 for any other id.

    >>> placeholder_number("new:12"), placeholder_number("EX:12")
    (12, 0)
    """
    digits = id.removeprefix(PLACEHOLDER)
    return int(digits) if digits != id and digits.isdecimal() and len(digits) < 12 else 0


def with_ids(option: Option, ids: Mapping[str, str]) -> Option:
    """An option whose parent and child go by the other ids that a mapping has for them."""
    id, child_id = (ids.get(old, old) for old in (option.id, option.child_id))
    return replace(option, id=id, child_id=child_id)


def with_ids_in_text(subject: Subject, ids: Mapping[str, str]) -> Subject:
    """A subject whose request and proposals name new terms by the other ids in a mapping."""

    def renamed(text: str) -> str:
        return _CURIE_IN_TEXT.sub(lambda match: ids.get(match[0], match[0]), text)

    return replace(
        subject,
        request=tuple((header, renamed(cell)) for header, cell in subject.request),
        proposals=tuple(replace(each, value=renamed(each.value)) for each in subject.proposals),
    )


def ids_in_text(subject: Subject) -> list[str]:
    """All that may be an id in a subject's request and proposals."""
    texts = [*(cell for _, cell in subject.request), *(each.value for each in subject.proposals)]
    return [id for text in texts for id in _CURIE_IN_TEXT.findall(text)]


def iris_in_use(ontology: Ontology) -> set[str]:
    """Everything that a new term's id must not be, as IRIs so that its spelling does not matter."""
    terms = (*ontology.terms.values(), *ontology.obsolete.values())
    ids = (id for term in terms for id in (term.id, *term.alt_ids, *term.outside_parents))
    return {*map(ontology.iri, ids), *map(ontology.iri, ontology.properties)}


@dataclass(frozen=True)
class Numbering:
    """A range of ids, and the file of decisions that records its use.

    Attributes:
        source: Whose placeholders the terms have: a sheet's name, or empty for the file's items.
    """

    ids: IdRange
    decisions: FilePath | Store
    source: str = ""

    def describe(self, term: Term, parents: Iterable[str] = ()) -> GivenId:
        """A term as it is recorded. The id is empty if it has none, or only a placeholder."""
        return GivenId(
            id="" if placeholder_number(term.id) else term.id,
            source=self.source,
            placeholder=term.id,
            label=fold_label(term.label),
            definition=fold_label(term.definition),
            parents=tuple(sorted(parents)),
        )

    def give(
        self,
        terms: Sequence[GivenId],
        is_free: Callable[[str], bool],
        may_keep: Callable[[GivenId], bool],
    ) -> list[str]:
        """An id for each term: its own, an earlier one that it `may_keep`, or the next free one."""
        with self._store() as store, store.giving_ids() as recorded:
            earlier = [*store.ids_given_nearby(), *recorded]
            _warn_of_reuse(terms, earlier)
            usable = [given for given in earlier if given.id in self.ids and may_keep(given)]
            ids = _earlier_ids(terms, usable)
            used = {given.id for given in earlier}
            fresh = iter(self.ids.take(ids.count(""), lambda id: id not in used and is_free(id)))
            ids = [id or next(fresh) for id in ids]
            recorded += [
                replace(term, id=id) for term, id in zip(terms, ids, strict=True) if id in self.ids
            ]
        return ids

    def _store(self) -> AbstractContextManager[Store]:
        if isinstance(self.decisions, Store):
            return nullcontext(self.decisions)
        is_new = not Path(self.decisions).exists()
        store = Store(self.decisions, create=True)
        if is_new:
            logger.info("The ids that are given out are recorded in %s; keep it", self.decisions)
        return store


def decisions_path(decisions: FilePath | None, ontology: Ontology) -> FilePath:
    """The file that the user named, or else the ontology's usual one."""
    files = (path for path in ontology.sources[:1] if path.is_file())
    return decisions or default_store(next(files, "ontology"))


def with_real_ids(
    changes: Changes, ontology: Ontology, numbering: Numbering, reserved: Iterable[str]
) -> Changes:
    """The changes with ids for their placeholders, which take them in order of number.

    A term that the ontology has gained since an earlier export is not created a second time.
    The `reserved` ids, of new terms that are not being exported, go to no other term.
    """
    terms = sorted(changes.new_terms, key=lambda term: placeholder_number(term.id))
    if not any(placeholder_number(term.id) or term.id in numbering.ids for term in terms):
        return changes
    taken = iris_in_use(ontology) | set(map(ontology.iri, (*reserved, *changes.new)))

    def is_free(id: str) -> bool:
        return ontology.iri(id) not in taken

    def released(id: str) -> Term | None:
        return ontology.terms.get(ontology.id(ontology.iri(id)))

    def may_keep(given: GivenId) -> bool:
        term = released(given.id)
        return fold_label(term.label) == given.label if term else is_free(given.id)

    def parents(term: Term) -> list[str]:
        """A new parent goes by its label, since its id is not settled."""
        names = [
            fold_label(changes.new[id].label) if id in changes.new else id for id in term.parents
        ]
        return names or [""]

    described = [numbering.describe(term, parents(term)) for term in terms]
    ids = {
        term.id: old.id if (old := released(id)) else id
        for term, id in zip(terms, numbering.give(described, is_free, may_keep), strict=True)
    }
    present = (changes.name(id, ontology) for id in ids.values() if id in ontology.terms)
    for warning in count_warning("term", "left out, as already in the ontology", present):
        logger.warning("%s", warning)
    return _renamed(changes, ids, ontology)


def _renamed(changes: Changes, ids: Mapping[str, str], ontology: Ontology) -> Changes:
    def real(id: str) -> str:
        return ids.get(id, id)

    def real_links(links: Iterable[Restriction]) -> tuple[Restriction, ...]:
        return tuple(sorted(replace(link, filler=real(link.filler)) for link in links))

    terms = (
        replace(
            term,
            id=real(term.id),
            parents=tuple(map(real, term.parents)),
            restrictions=real_links(term.restrictions),
            defined_as=tuple(
                Expression("and", tuple(map(real, each.classes)), real_links(each.restrictions))
                for each in term.defined_as
            ),
        )
        for term in changes.new_terms
    )
    added = (Edge(edge.child, real(edge.parent)) for edge in changes.added)
    return replace(
        changes,
        new_terms=tuple(term for term in terms if term.id not in ontology.terms),
        added=tuple(e for e in added if e.parent not in ontology.terms[e.child].parents),
        evidence={real(id): text for id, text in changes.evidence.items()},
    )


def _earlier_ids(terms: Sequence[GivenId], earlier: Iterable[GivenId]) -> list[str]:
    """For each term its own or earlier id, or an empty one: a greedy one-to-one matching."""
    namesakes = defaultdict(list)
    for given in earlier:
        namesakes[given.label].append(given)
    candidates = [
        (score, index, given.id)
        for index, term in enumerate(terms)
        for given in reversed(namesakes[term.label])  # Of equals, the latest comes first.
        if (score := _match_score(term, given)) >= _SAME_TERM
    ]
    ids = [term.id for term in terms]
    used = set(ids)
    for _, index, id in sorted(candidates, key=lambda candidate: -candidate[0]):
        if not ids[index] and id not in used:
            ids[index] = id
            used.add(id)
    return ids


def _match_score(term: GivenId, earlier: GivenId) -> int:
    """The evidence that two namesakes are one term. An equal definition or any two signs do."""
    evidence = 0
    if not (term.definition and earlier.definition):
        evidence += _NO_OTHER_DEFINITION
    elif term.definition == earlier.definition:
        evidence += _SAME_DEFINITION
    if not set(term.parents).isdisjoint(earlier.parents):
        evidence += _SAME_PARENT
    if (term.source, term.placeholder) == (earlier.source, earlier.placeholder):
        # A sheet may have been made anew, but the placeholders of a file of decisions never move.
        evidence += _SAME_ROW if term.source else _SAME_ITEM
    return evidence


def _warn_of_reuse(terms: Iterable[GivenId], earlier: Iterable[GivenId]) -> None:
    """Typing a term's id in is how it keeps that id under a new label, so this is no error."""
    labels = defaultdict(set)
    for given in earlier:
        labels[given.id].add(given.label)
    reused = (t.id for t in terms if t.id in labels and t.label not in labels[t.id])
    for warning in count_warning(
        "id", "given to a term of another label by an earlier export", reused
    ):
        logger.warning("%s", warning)


def warn_of_new_prefixes(ids: Iterable[str], ontology: Ontology) -> None:
    """A prefix that the ontology lacks may be a typo, which would give terms a foreign IRI."""
    for prefix, id in sorted({prefix_of(id): id for id in ids}.items()):
        if prefix and prefix not in ontology.prefixes:
            logger.warning(
                "the ontology has no prefix %r, so %s stands for %s", prefix, id, ontology.iri(id)
            )
