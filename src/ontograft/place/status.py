"""Whether a new term is new. A term with its name exists already, or is a homonym.

Names are compared by the rule of `text.names`. The cosine of two namesakes' definitions then says
whether they mean the same, unless their labels show that they cannot.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

import numpy as np

from ontograft.encoding import Encoder
from ontograft.errors import OntograftError
from ontograft.hierarchy.namesakes import (
    SAME_MEANING,
    TermsByName,
    definition_gloss,
    exact_names,
    label_contrast,
)
from ontograft.ontology import Ontology, Term
from ontograft.place.results import DUPLICATE, EXISTS, HOMONYM, NEW, OBSOLETE
from ontograft.runtime.index import stored_property, subkey
from ontograft.text.meaning import Contrast
from ontograft.text.names import blocking_keys

_MIN_HOMONYMS = 20
_MAX_HOMONYMS = 200
_HOMONYM_QUANTILE = 0.95


class IdClashError(OntograftError, ValueError):
    """A new term has the id of another term."""


class TermStatus(NamedTuple):
    """One of the sheet's statuses, the term that it refers to, and why in words."""

    status: str
    match: Term | None = None
    reason: str = ""


class _Namesakes(NamedTuple):
    live: list[Term]
    earlier: list[Term]
    obsolete: list[Term]


_Vectors = dict[tuple[str, str], np.ndarray]
"""The vectors of definitions, by label and definition."""


class StatusChecker:
    """An ontology's live and obsolete names, against which a sheet is checked."""

    def __init__(self, ontology: Ontology, encoder: Encoder) -> None:
        self._ontology = ontology
        self._encoder = encoder
        self.index_key = subkey(ontology.index_key, encoder.fingerprint)
        self._obsolete = TermsByName(ontology.obsolete.values())

    @stored_property
    def _blocks(self) -> Mapping[str, list[tuple[int, str]]]:
        """By blocking key, the place and the id of each live term that has a name with it."""
        blocks = defaultdict(list)
        for place, term in enumerate(self._ontology.terms.values()):
            for key in _name_keys(term):
                blocks[key].append((place, term.id))
        return dict(blocks)

    def _possible_namesakes(self, sheet: Sequence[Term]) -> TermsByName:
        """The live terms that may share a name with a row, which spares indexing all the rest."""
        keys = set().union(*map(_name_keys, sheet))
        found = {entry for key in keys for entry in self._blocks.get(key, ())}
        return TermsByName(self._ontology.terms[id] for _, id in sorted(found))

    @stored_property
    def _same_meaning(self) -> float:
        """The least cosine for one meaning. The ontology's own homonyms may raise it."""
        glosses = (
            sorted({definition_gloss(term) for term in terms if term.definition})
            for terms in TermsByName(self._ontology.terms.values()).homonym_groups()
        )
        pairs = sorted(own[:2] for own in glosses if len(own) > 1)
        pairs = pairs[:: len(pairs) // _MAX_HOMONYMS + 1]
        if len(pairs) < _MIN_HOMONYMS:
            return SAME_MEANING
        first, second = (self._encoder.encode(side) for side in zip(*pairs, strict=True))
        return max(SAME_MEANING, float(np.quantile(np.vecdot(first, second), _HOMONYM_QUANTILE)))

    def statuses(self, sheet: Sequence[Term]) -> list[TermStatus]:
        """Each new term's status, given the ontology and the terms before it.

        Raises:
            IdClashError: A new term has the id of a term with another name.
        """
        live, earlier = self._possible_namesakes(sheet), TermsByName()
        namesakes = []
        for term in sheet:
            found = _Namesakes(
                live=live.namesakes(term),
                earlier=earlier.namesakes(term),
                obsolete=self._obsolete.namesakes(term),
            )
            self._check_id(term, [*found.live, *found.obsolete])
            namesakes.append(found)
            earlier.add(term)
        vectors = self._encode_definitions(sheet, namesakes)
        return [self._status(*pair, vectors) for pair in zip(sheet, namesakes, strict=True)]

    def _check_id(self, term: Term, namesakes: list[Term]) -> None:
        owner = self._ontology.terms.get(term.id) or self._ontology.obsolete.get(term.id)
        if owner and owner not in namesakes:
            raise IdClashError(
                f"the new term '{term.label}' has the id {term.id}, "
                f"which the ontology uses for '{owner.label}'"
            )

    def _encode_definitions(
        self, sheet: Sequence[Term], namesakes: Sequence[_Namesakes]
    ) -> _Vectors:
        compared = {
            (other.label, other.definition): other
            for term, groups in zip(sheet, namesakes, strict=True)
            if term.definition and any(groups)
            for other in chain([term], *groups)
            if other.definition
        }
        vectors = self._encoder.encode(list(map(definition_gloss, compared.values())))
        return dict(zip(compared, vectors, strict=True))

    def _status(self, term: Term, namesakes: _Namesakes, vectors: _Vectors) -> TermStatus:
        def similarity(other: Term) -> float:
            if term.id == other.id:
                return math.inf
            if not (term.definition and other.definition):
                return self._same_meaning  # Nothing tells them apart.
            own = vectors[term.label, term.definition]
            return float(own @ vectors[other.label, other.definition])

        def contrast(other: Term) -> Contrast | None:
            language = self._ontology.language
            return None if term.id == other.id else label_contrast(term, other, language)

        def with_same_meaning(others: list[Term]) -> Term | None:
            best = max(filterfalse(contrast, others), key=similarity, default=None)
            return best if best and similarity(best) >= self._same_meaning else None

        if live := with_same_meaning(namesakes.live):
            return TermStatus(EXISTS, live, f"exists as {live.label} ({live.id})")
        if old := with_same_meaning(namesakes.obsolete):
            new = self._ontology.replacement(old.id)
            advice = f", replaced by {new.label} ({new.id})" if new else ""
            return TermStatus(OBSOLETE, new or old, f"{old.id} is obsolete{advice}")
        if row := with_same_meaning(namesakes.earlier):
            return TermStatus(DUPLICATE, row, f"repeats the row of {row.label} ({row.id})")
        if homonym := max(namesakes.live, key=similarity, default=None):
            reason = f"{homonym.label} ({homonym.id}) has this name with another meaning"
            if apart := contrast(homonym):
                reason = f"{homonym.label} ({homonym.id}) shares a name, but {apart.reason}"
            return TermStatus(HOMONYM, homonym, reason)
        return TermStatus(NEW)


def _name_keys(term: Term) -> dict[str, None]:
    return {key: None for name in exact_names(term) for key in blocking_keys(name)}
