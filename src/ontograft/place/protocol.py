"""The published protocol of taxonomy completion: held-out terms, and where they belong."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ontograft.errors import OntograftError
from ontograft.ontology import Ontology, Term
from ontograft.place.hierarchy import NONE, number_terms

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 1000


@dataclass(frozen=True)
class Split:
    """An ontology without some terms, and the (parent id, child id) positions of each."""

    seed: Ontology
    queries: list[Term]
    gold: Mapping[str, set[tuple[str, str]]]


def hold_out(
    ontology: Ontology,
    *,
    count: int | None = None,
    leaves_only: bool = False,
    among: Collection[str] | None = None,
    seed: int = 0,
) -> Split:
    """Hold out random terms that are not roots: `count`, or a tenth and at most 1,000."""
    terms, hierarchy = number_terms(ontology.terms.values())
    eligible = [
        node
        for node in hierarchy.terms
        if hierarchy.parents[node] != (NONE,)
        and not (leaves_only and hierarchy.children[node])
        and (among is None or terms[node].id in among)
    ]
    if not eligible:
        raise OntograftError("no term can be held out: that needs terms that have a parent")
    count = count or min(max(round(len(hierarchy.terms) * HELD_OUT_SHARE), 1), MAX_HELD_OUT)
    chosen = np.random.default_rng(seed).permutation(eligible)[:count]
    return split_off(ontology, [terms[node].id for node in chosen])


def split_off(ontology: Ontology, ids: Collection[str]) -> Split:
    """Hold out the given terms. A query keeps its id, label and definition, and nothing else."""
    terms, hierarchy = number_terms(ontology.terms.values())
    hierarchy = hierarchy.without_shortcuts()
    wanted = set(ids)
    hidden = {node for node in hierarchy.terms if terms[node].id in wanted}
    rest = hierarchy.without(hidden)
    kept = [
        replace(terms[node], parents=tuple(terms[p].id for p in rest.parents[node] if p != NONE))
        for node in rest.terms
    ]
    queries = [Term(terms[n].id, terms[n].label, terms[n].definition) for n in sorted(hidden)]
    gold = {
        terms[node].id: {(terms[p].id, terms[c].id) for p, c in hierarchy.positions(node, hidden)}
        for node in hidden
    }
    return Split(ontology.with_terms(kept), queries, gold)
