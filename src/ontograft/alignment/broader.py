"""Broad matches: for each source term with no equivalent, a parent in the target.

The term is placed in the target as a new term would be, within what the equivalences entail.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ontograft.alignment.decisions import MappingConstraints
from ontograft.alignment.mappings import Entity, Mapping
from ontograft.alignment.nodes import is_nameless
from ontograft.encoding import Encoder
from ontograft.export.sssom import BROAD
from ontograft.ontology import Ontology, Term
from ontograft.place import MAX_LABEL, Placer, Position

_POSITIONS = 10
# A parent this likely is preferred to the broader one that an equivalence entails.
_CONFIDENT = 0.5


def broad_matches(
    source: Ontology,
    target: Ontology,
    mappings: Sequence[Mapping],
    decisions: MappingConstraints,
    encoder: Encoder,
    seed: int,
) -> Iterator[Mapping]:
    """`Placer` ranks the parents, and the equivalences say which of them can be right."""
    done = {m.subject.id for m in mappings if m.is_equivalence or m.predicate == BROAD}
    equivalences = {
        m.subject.id: m for m in mappings if m.is_equivalence and m.object.id in target.terms
    }
    # A match at or below one of these would put a term below its own descendant.
    mapped_below = defaultdict(set)
    for id in equivalences.keys() & source.terms.keys():
        for ancestor in source.ancestors(id) - done:
            mapped_below[ancestor].add(equivalences[id].object.id)
    terms = [term for id, term in source.terms.items() if id not in done]
    named = [term for term in terms if term.label.strip() and not is_nameless(term)]
    sheet = [Term("", term.label[:MAX_LABEL], term.definition, term.synonyms) for term in named]
    placer = Placer(target, encoder, seed=seed, proposals=False)
    placements = placer.place_all(sheet, k=_POSITIONS, independent=True)
    positions = {term.id: found.positions for term, found in zip(named, placements, strict=True)}
    for term in terms:
        subject = Entity.from_id(term.id, source)
        candidates = _as_mappings(subject, positions.get(term.id, ()), target)
        if above := next(
            (equivalences[id] for id in source.ancestors(term.id) if id in equivalences), None
        ):
            top = above.object
            reason = f"its ancestor {above.subject} is mapped to it"
            within = [m for m in candidates if top.id in target.ancestors(m.object.id)]
            entailed = Mapping(subject, top, BROAD, above.confidence, reason)
            candidates = [*(m for m in within if m.confidence >= _CONFIDENT), entailed, *candidates]
        for candidate in candidates:
            lineage = {candidate.object.id, *target.ancestors(candidate.object.id)}
            is_rejected = (candidate.pair, BROAD) in decisions.rejected
            if not is_rejected and lineage.isdisjoint(mapped_below.get(term.id, ())):
                yield candidate
                break


def _as_mappings(subject: Entity, positions: Sequence[Position], target: Ontology) -> list[Mapping]:
    """A mapping for each distinct parent, with the confidence of its best position."""
    best = {p.parent.id: p for p in reversed(positions) if p.parent}
    found = (
        Mapping(subject, Entity.from_id(id, target), BROAD, round(p.confidence, 3), p.evidence)
        for id, p in best.items()
    )
    return sorted(found, key=lambda mapping: -mapping.confidence)
