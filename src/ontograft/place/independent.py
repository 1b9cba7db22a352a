"""Placing each term on its own, in batches that may run anywhere.

A term's status says whether an earlier row has the same name. So a batch opens with the earlier
terms that its own may repeat, and their placements are dropped.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

from ontograft.decisions import TermProposal
from ontograft.hierarchy.namesakes import TermsByName
from ontograft.ontology import Ontology, Synonym, Term
from ontograft.place.results import DUPLICATE, ERROR, Placement, Position
from ontograft.runtime.runner import WorkerPool
from ontograft.tables.batches import RowBatch, RowJob, RowResults, run_batches

BATCH_TERMS = 1024
_USUAL_POSITIONS = 5


def place_independently(
    sheet: Sequence[Term],
    ontology: Ontology,
    place: Callable[[Sequence[Term]], Sequence[Placement]],
    *,
    k: int,
    fingerprint: Callable[[], Sequence[object]],
    cluster: WorkerPool | None,
) -> Sequence[Placement]:
    """A placement for each term of a sheet, in which every term has an id.

    Args:
        place: Gives `k` positions for each of some terms. Workers are sent it.
        fingerprint: Gives all that its results depend on.
    """
    new_terms = {term.id: term for term in sheet}

    def find(id: str | None) -> Term | None:
        return None if id is None else ontology.terms.get(id) or ontology.obsolete.get(id)

    def decode(term: Term, value: Any) -> Placement:
        status, match, positions, proposals = value
        return Placement(
            term,
            status,
            new_terms[match] if status == DUPLICATE else find(match),
            [Position(find(parent), find(child), *rest) for parent, child, *rest in positions],
            tuple(TermProposal(*proposal) for proposal in proposals),
        )

    def on_failure(term: Term, cause: str) -> Placement:
        return Placement(term, ERROR, None, [Position(None, None, 0.0, cause)])

    job = RowJob(
        "Placing",
        work=partial(_placement_values, place),
        fingerprint=fingerprint,
        decode=decode,
        on_failure=on_failure,
        weight=math.ceil(k / _USUAL_POSITIONS),
    )
    values = partial(run_batches, job, _batches(sheet), len(sheet), cluster)
    return RowResults(job, sheet, values).compute()


def _batches(sheet: Sequence[Term]) -> Iterator[RowBatch]:
    earlier = TermsByName()
    first_rows: dict[str, int] = {}
    contents: set[object] = set()
    for start in range(0, len(sheet), BATCH_TERMS):
        terms = sheet[start : start + BATCH_TERMS]
        ids = {other.id for term in terms for other in (term, *earlier.namesakes(term))}
        namesakes = [sheet[row] for row in sorted(first_rows[id] for id in ids if id in first_rows)]
        yield RowBatch(
            rows=list(map(_term_values, [*namesakes, *terms])),
            answers={start + at: len(namesakes) + at for at in range(len(terms))},
        )
        if start + BATCH_TERMS < len(sheet):
            for row, term in enumerate(terms, start):
                first_rows.setdefault(term.id, row)
                # Of terms that differ in their ids alone, only the first is ever the match.
                if (content := (term.label, term.definition, term.synonyms)) not in contents:
                    contents.add(content)
                    earlier.add(term)


def _term_values(term: Term) -> list[Any]:
    synonyms = [(synonym.text, synonym.scope) for synonym in term.synonyms]
    return [term.id, term.label, term.definition, synonyms, term.parents, term.request]


def _placement_values(
    place: Callable[[Sequence[Term]], Sequence[Placement]], rows: Sequence[Any]
) -> Iterator[Any]:
    """Each row's placement as JSON, with ids in place of terms."""
    terms = [
        Term(
            id,
            label,
            definition,
            tuple(Synonym(*synonym) for synonym in synonyms),
            parents=tuple(parents),
            request=tuple(map(tuple, request)),
        )
        for id, label, definition, synonyms, parents, request in rows
    ]
    for placement in place(terms):
        positions = [
            (_id(position.parent), _id(position.child), position.confidence, position.evidence)
            for position in placement.positions
        ]
        proposals = [astuple(proposal) for proposal in placement.proposals]
        yield placement.status, _id(placement.match), positions, proposals


def _id(term: Term | None) -> str | None:
    return term.id if term else None
