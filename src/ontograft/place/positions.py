"""From an engine's rankings by node number to each new term's `Placement`.

The user's constraints are applied as masks, requested parents are weighed in, cycles among the new
terms are broken greedily, and each position is given its evidence in words.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np

from ontograft.core.scope import is_own
from ontograft.encoding import Encoder
from ontograft.errors import OptionError, option
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.mentions import (
    SIMILAR_IN_MEANING,
    child_evidence,
    conjunct_evidence,
    parent_evidence,
)
from ontograft.hierarchy.ranking import PositionRanking, without_cycles
from ontograft.ontology import Branches, Ontology, Term
from ontograft.place.costc.ranker import RECIPE as COSTC
from ontograft.place.costc.ranker import CostcEngine
from ontograft.place.engine import PlacementEngine
from ontograft.place.hints import Disagreement, HintReader, ParentHint, weigh_hints
from ontograft.place.results import DUPLICATE, EXISTS, NEW, NO_FIT, PLACEABLE, Placement, Position
from ontograft.place.status import StatusChecker, TermStatus

Engine = PlacementEngine | CostcEngine


def engine_for(
    ontology: Ontology, encoder: Encoder, seed: int, added_ids: Collection[str]
) -> Engine:
    """The engine that suits the recipe that an encoder was trained with, if any."""
    if encoder.settings.job.get("recipe") == COSTC:
        if added_ids:
            raise OptionError(f"a model of the CoSTC recipe cannot learn from {option('history')}")
        return CostcEngine(ontology, encoder)
    return PlacementEngine(ontology, encoder, seed, added_ids)


def place_terms(
    terms: Sequence[Term],
    ontology: Ontology,
    engine: Engine,
    checker: StatusChecker,
    hint_reader: HintReader,
    *,
    k: int,
    independent: bool,
    under: Branches,
    prefixes: Sequence[str],
) -> list[Placement]:
    """The placements of terms that each have an id and a label. The options are `Placer`'s."""
    first_new = len(engine.terms)
    nodes = [*engine.terms, *terms]
    can_move = _movable(engine.terms, prefixes)
    in_branch = _in_branches(engine.terms, ontology, under)
    statuses = checker.statuses(terms)
    can_be_parent = np.concatenate([in_branch, [own.status in PLACEABLE for own in statuses]])
    # Twice `k` leaves enough positions after the filters below.
    depth = 2 * k
    rankings = [
        ranking.filtered(can_move[ranking.children]).padded(depth)
        for ranking in engine.rank(terms, not independent, can_be_parent, depth)
    ]
    hints = hint_reader.read(terms, can_be_parent, together=not independent)
    weighed = weigh_hints(rankings, hints, engine.hierarchy)
    rankings = [ranking for ranking, _ in weighed]
    if not independent:
        rankings = [
            _without_own_match(ranking, status, nodes, first_new)
            for ranking, status in zip(rankings, statuses, strict=True)
        ]
        rankings = without_cycles(rankings, first_new)
    return [
        _placement(term, status, ranking, hint, rival, nodes, first_new, k)
        for term, status, ranking, hint, (_, rival) in zip(
            terms, statuses, rankings, hints, weighed, strict=True
        )
    ]


def _in_branches(nodes: Sequence[Term], ontology: Ontology, under: Branches) -> np.ndarray:
    if not under:
        return np.ones(len(nodes), bool)
    inside = set(ontology.branches(under))
    return np.array([term.id in inside for term in nodes])


def _movable(nodes: Sequence[Term], prefixes: Sequence[str]) -> np.ndarray:
    """A mask of the nodes that may become a new term's child. `NO_TERM` always may."""
    if not prefixes:
        return np.ones(len(nodes), bool)
    return np.array([not term.id or is_own(term.id, prefixes) for term in nodes])


def _without_own_match(
    ranking: PositionRanking, status: TermStatus, nodes: Sequence[Term], first_new: int
) -> PositionRanking:
    """Drop the positions that put a term which exists already below or above itself."""
    if status.status not in (EXISTS, DUPLICATE):
        return ranking
    positions = zip(ranking.parents.tolist(), ranking.children.tolist(), strict=True)
    kept = np.array([status.match not in (nodes[p], nodes[c]) for p, c in positions])
    keeps_an_existing_parent = kept[ranking.parents < first_new].any()
    return ranking.filtered(kept) if keeps_an_existing_parent else ranking


def _placement(
    term: Term,
    term_status: TermStatus,
    ranking: PositionRanking,
    hint: ParentHint,
    disagreement: Disagreement | None,
    nodes: Sequence[Term],
    first_new: int,
    k: int,
) -> Placement:
    status, match, status_reason = term_status
    best_parent = ranking.parents[0]
    has_support = best_parent >= first_new or best_parent in (
        *ranking.mentioned_parents,
        *hint.nodes,
    )
    if status == NEW and ranking.is_outlier and not has_support:
        status, status_reason = NO_FIT, "nothing in the ontology is much like it"

    def term_at(node: int) -> Term | None:
        return None if node == NO_TERM else nodes[node]

    parents = ranking.parents[:k].tolist()
    children = ranking.children[:k].tolist()
    confidences = ranking.confidence[:k].tolist()

    @cache
    def parent_reason(parent: int) -> str:
        nearest = (nodes[node] for node in ranking.siblings.get(parent, ()) if node != NO_TERM)
        siblings = [sibling for sibling in nearest if status != EXISTS or sibling != match]
        is_mentioned = parent in ranking.mentioned_parents
        reasons = [
            "requested" if parent in hint.nodes else "",
            conjunct_evidence(term, nodes[parent]),
            parent_evidence(term, term_at(parent), is_mentioned, siblings, otherwise=""),
        ]
        return "; ".join(filter(None, reasons)) or SIMILAR_IN_MEANING

    first_reasons = [status_reason, *hint.notes]
    if hint.nodes and (doubt := _doubt(hint, disagreement, ranking, nodes, parent_reason)):
        first_reasons.append(doubt)
    positions: list[Position] = []
    for parent, child, confidence in zip(parents, children, confidences, strict=True):
        reasons = [] if positions else first_reasons
        if child != NO_TERM and child in ranking.mentioning_children:
            reasons.append(child_evidence(term, nodes[child]))
        reasons.append(parent_reason(parent))
        evidence = "; ".join(filter(None, reasons))
        positions.append(Position(term_at(parent), term_at(child), confidence, evidence))
    return Placement(term, status, match, positions)


def _doubt(
    hint: ParentHint,
    disagreement: Disagreement | None,
    ranking: PositionRanking,
    nodes: Sequence[Term],
    reason: Callable[[int], str],
) -> str:
    """In words, how the ranking departs from a request; empty if it does not."""
    requested = " or ".join(nodes[node].label for node in hint.nodes)
    if not np.isin(ranking.parents, hint.nodes).any():
        return f"the requested parent {requested} is this term, or goes below it"
    if disagreement is None:
        return ""
    if disagreement.parent == ranking.parents[0]:
        verdict = "more specific" if disagreement.is_more_specific else "much likelier"
        return f"{verdict} than the requested parent {requested}"
    rival = nodes[disagreement.parent].label or "a new root"
    where = "which is more specific" if disagreement.is_more_specific else "which is not below it"
    return (
        f"without the request it would be {rival}, {where}, at {disagreement.probability:.0%} "
        f"({reason(disagreement.parent)})"
    )
