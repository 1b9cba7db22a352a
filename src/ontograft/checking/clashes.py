"""The terms that are below two disjoint ones, and the edge that is to blame.

One misplaced term can put many sound descendants below two disjoint terms. So, as in model-based
diagnosis, an edge higher up that explains several clashes is weighed against an edge for each.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ontograft.checking.learnt import LearntFindings
from ontograft.checking.logic import Clash, Disjointness, removable_parents
from ontograft.checking.results import DISJOINT_PARENTS, Finding
from ontograft.core.scope import Scope, is_own
from ontograft.export import Edge
from ontograft.ontology import Ontology
from ontograft.ontology.messages import short_list

logger = logging.getLogger(__name__)

DISJOINT_CONFIDENCE = 0.9
# Of the edge that explains several clashes, and of the fix for each of those by itself.
SHARED_CAUSE_CONFIDENCE = 0.4
EXPLAINED_CONFIDENCE = 0.02
# An edge is blamed only if the models doubt it this much. They give a sound one about 0.005.
_SUSPECT_DOUBT = 0.015
_LEAST_DOUBT = 1e-6

Doubts = Mapping[Edge, float]


def disjoint_parents(
    scope: Scope, inferred: Ontology, learnt: LearntFindings | None
) -> list[Finding]:
    """A finding for each clash. A warning names those that no change of parent can mend.

    Args:
        inferred: The ontology with its implied edges.
        learnt: Says how likely each edge is to be wrong, which picks the one to drop.
    """
    ontology, doubts = scope.ontology, learnt.doubts() if learnt else {}
    fixes, unmendable = {}, []
    for clash in Disjointness(inferred).clashes():
        if fix := _own_fix(clash, ontology, inferred, doubts):
            fixes[clash] = fix
        elif is_own(clash.term, scope.prefixes):
            sides = " and ".join(sorted(ontology.terms[side].label for side in clash.sides))
            unmendable.append(f"{ontology.terms[clash.term].label} ({sides})")
    if unmendable:
        logger.warning(
            "below two disjoint terms, which only a change to a logical definition, to the "
            "disjointness or to another file can mend: %s",
            short_list(unmendable),
        )
    return _with_shared_causes(fixes, scope, inferred, learnt) if learnt else list(fixes.values())


def _own_fix(
    clash: Clash, ontology: Ontology, inferred: Ontology, doubts: Doubts
) -> Finding | None:
    """The best of the term's own parents to drop, if any may be."""
    id, sides = clash
    term, parents = ontology.terms[id], inferred.terms[id].parents
    reach = {p: {p, *inferred.ancestors(p)}.intersection(sides) for p in parents}
    # Dropping a parent is best if no other leads to its side. Otherwise it is a first step.
    choices = [
        (list(reach.values()).count(reach[p]) == 1, doubts.get(Edge(id, p), 0), p, kept)
        for p in removable_parents(term, ontology)
        for kept in parents
        if reach[p] and kept != p and (reach[kept] - reach[p] or id in sides)
    ]
    if not choices:
        return None
    *_, current, kept = max(choices)
    first, second = sorted(ontology.terms[side].label for side in sides)
    evidence = f'nothing can be both "{first}" and "{second}", which are disjoint'
    pair = ontology.terms[current], ontology.terms[kept]
    return Finding(term, DISJOINT_PARENTS, DISJOINT_CONFIDENCE, evidence, *pair)


def _with_shared_causes(
    fixes: Mapping[Clash, Finding], scope: Scope, inferred: Ontology, learnt: LearntFindings
) -> list[Finding]:
    """The fixes, and the edges that explain several of them better. Those fixes then rank low."""
    doubts, terms = learnt.doubts(), scope.ontology.terms
    explained: dict[Edge, list[Clash]] = defaultdict(list)
    for clash in fixes:
        for edge in _cut_edges(clash, scope.ontology, inferred):
            if doubts.get(edge, 0) >= _SUSPECT_DOUBT:
                explained[edge].append(clash)

    def log_odds(edge: Edge) -> float:
        return _log_odds_of_one_cause(edge, [fixes[clash] for clash in explained[edge]], doubts)

    findings, open_fixes = [], dict(fixes)
    for edge in sorted(explained, key=log_odds, reverse=True):
        clashes = [clash for clash in explained[edge] if clash in open_fixes]
        own_fixes = [fixes[clash] for clash in clashes]
        if len(clashes) < 2 or _log_odds_of_one_cause(edge, own_fixes, doubts) <= 0:
            continue
        if not is_own(edge.child, scope.prefixes) or not (cause := learnt.removal_of(edge)):
            continue
        evidence = f"it puts {len(clashes)} terms below two disjoint ones; {cause.evidence}"
        confidence = max(cause.confidence, SHARED_CAUSE_CONFIDENCE)
        findings.append(replace(cause, confidence=confidence, evidence=evidence))
        blame = f'"{terms[edge.child].label}" is under "{terms[edge.parent].label}"'
        for fix in map(open_fixes.pop, clashes):
            evidence = f"{fix.evidence}; the likelier cause is that {blame}"
            findings.append(replace(fix, confidence=EXPLAINED_CONFIDENCE, evidence=evidence))
    return [*findings, *open_fixes.values()]


def _log_odds_of_one_cause(edge: Edge, fixes: Sequence[Finding], doubts: Doubts) -> float:
    """That one edge is wrong, against that all of those which the fixes drop are.

    Edges to one parent are not independent mistakes, so n of them count as the square root of n.
    """
    by_parent: dict[str, list[float]] = defaultdict(list)
    for edge_to_drop in (Edge(fix.term.id, fix.current.id) for fix in fixes if fix.current):
        doubt = doubts.get(edge_to_drop, 0) + _LEAST_DOUBT
        by_parent[edge_to_drop.parent].append(math.log(doubt))
    apart = sum(sum(logs) / math.sqrt(len(logs)) for logs in by_parent.values())
    return math.log(doubts[edge]) - apart


def _cut_edges(clash: Clash, ontology: Ontology, inferred: Ontology) -> list[Edge]:
    """The edges between a term's ancestors, without any one of which the term would not clash.

    Implied edges between them are not followed, since a wrong edge may be what implies them.
    """

    def reached_without(cut: Edge | None) -> set[str]:
        waiting = list(inferred.terms[clash.term].parents)
        reached = {clash.term, *waiting}
        while waiting:
            child = waiting.pop()
            for parent in ontology.terms[child].parents:
                if parent not in reached and Edge(child, parent) != cut:
                    reached.add(parent)
                    waiting.append(parent)
        return reached

    ancestors = reached_without(None)
    if not ancestors.issuperset(clash.sides):
        return []
    edges = (Edge(id, p) for id in sorted(ancestors) for p in ontology.terms[id].parents)
    return [edge for edge in edges if not reached_without(edge).issuperset(clash.sides)]
