"""Choosing the pairs to assert, and putting each one's evidence in words.

The choice is greedy and one to one, above the threshold with the best expected F1.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, starmap

import numpy as np

from ontograft.alignment.nodes import NameScope, Nodes
from ontograft.alignment.ranker import best_threshold
from ontograft.alignment.scoring import PairScores
from ontograft.export.sssom import COMPOSITE, LEXICAL
from ontograft.ontology.graph import reachable
from ontograft.ranking.topk import top_k_by_group
from ontograft.text.names import name_words
from ontograft.text.tokens import humanize

_PLAUSIBLE = 0.1
_LIKELY = 0.5
_TRUSTED_REFERENCE = 0.9
_RUNNERS_UP = 3
_MAX_NAMESAKES = 8
# How often two terms of one ontology that share a name are the same thing.
_DUPLICATE_RATE = 0.3

_SCOPE_NAMES = {
    NameScope.LABEL: "label",
    NameScope.EXACT: "exact synonym",
    NameScope.RELATED: "related synonym",
    NameScope.INEXACT: "broad or narrow synonym",
}


@dataclass(frozen=True)
class PairSelection:
    """`chosen` and `runners_up` are places among the pairs, and `confidence` has one for each."""

    chosen: list[int]
    runners_up: list[int]
    confidence: np.ndarray
    threshold: float


def select(scores: PairScores) -> PairSelection:
    """The pairs to assert, the likeliest first, and the plausible ones that are left.

    A term gets a second partner if a curator or a trusted citation says so, or if nothing tells
    the two apart: they are declared equivalent, or they have one label and both pass the threshold.
    """
    nodes, roles = scores.nodes, scores.roles
    classes = _equivalence_classes(nodes)
    confidence = _confidence(scores, classes)
    threshold = best_threshold(confidence)
    is_trusted = (scores.by_references >= _TRUSTED_REFERENCE) & ~roles.barred
    is_trusted &= scores.features["conflict"] == 0
    offered = np.flatnonzero((confidence >= threshold) | is_trusted)

    def are_indistinct(one: int, other: int) -> bool:
        return classes[one] == classes[other] or nodes.terms[one].label == nodes.terms[other].label

    partner: dict[int, int] = {}
    chosen = []
    order = np.lexsort((-scores.probabilities[offered], -confidence[offered].round(2)))
    for at in offered[order].tolist():
        a, b = scores.pairs[at].tolist()
        rivals = [(partner[own], other) for own, other in ((a, b), (b, a)) if own in partner]
        is_free = len(rivals) < 2 and all(starmap(are_indistinct, rivals))
        is_allowed = confidence[at] >= threshold and is_free
        if not is_allowed and is_trusted[at] and len(rivals) == 1:
            is_allowed = True
            confidence[at] = scores.by_references[at]
        if is_allowed or roles.certain[at]:
            partner.setdefault(a, b)
            partner.setdefault(b, a)
            chosen.append(at)
    return PairSelection(chosen, _runners_up(scores, confidence, chosen), confidence, threshold)


def _runners_up(scores: PairScores, confidence: np.ndarray, chosen: list[int]) -> list[int]:
    """The plausible pairs that were not chosen, and are among the best few of both their nodes."""
    roles, own = scores.roles, scores.own_probabilities
    is_plausible = (confidence >= _PLAUSIBLE) | (own >= _LIKELY) | (scores.same_sense < _LIKELY)
    is_plausible[chosen] = False
    # Both terms having a sure partner leaves nothing to decide.
    rest = np.flatnonzero(is_plausible & (roles.open | roles.half_open | roles.anchor))
    best = [rest[top_k_by_group(ends, own[rest], _RUNNERS_UP)] for ends in scores.pairs[rest].T]
    return np.intersect1d(*best).tolist()


def _confidence(scores: PairScores, classes: np.ndarray) -> np.ndarray:
    """The probabilities, allowing that rivals may be duplicates and so both right."""
    probabilities, own = scores.probabilities, scores.own_probabilities
    group = np.unique(scores.nodes.pair_codes(classes[scores.pairs]), return_inverse=True)[1]
    pooled = np.clip(np.bincount(group, probabilities)[group], probabilities, own)
    return pooled + _DUPLICATE_RATE * scores.features["same"] * (own - pooled)


def _equivalence_classes(nodes: Nodes) -> np.ndarray:
    """A number for each node, shared by those that are one thing in their own ontology."""
    equivalents = defaultdict(list)
    for node, other in _duplicates(nodes):
        equivalents[node].append(other)
        equivalents[other].append(node)
    classes = np.arange(nodes.count)
    for node in sorted(equivalents):
        if classes[node] == node:
            classes[list(reachable(node, equivalents.__getitem__))] = node
    return classes


def _duplicates(nodes: Nodes) -> Iterator[tuple[int, int]]:
    """Terms that are declared equivalent, or labelled as "hand bone" and "bone of the hand" are.

    Two terms with the very same label are more likely homonyms, which their places tell apart.
    """
    for node, term in enumerate(nodes.terms):
        for id in term.equivalent_to:
            yield node, nodes.of_id[node >= nodes.split].get(id, node)
    names = nodes.names
    for namesakes in names.by_key.values():
        if 1 < len(namesakes) <= _MAX_NAMESAKES and names.lengths[namesakes[0]] > 1:
            labels = (name for name in namesakes if names.scope[name] == NameScope.LABEL)
            for one, other in combinations(labels, 2):
                first, second = names.node[[one, other]].tolist()
                is_reworded = name_words(names.texts[one]) != name_words(names.texts[other])
                if (
                    nodes.side[first] == nodes.side[second]
                    and is_reworded
                    and names.are_same(one, other)
                ):
                    yield first, second


def justification(scores: PairScores, at: int) -> str:
    """A pair's `mapping_justification` in SSSOM."""
    return LEXICAL if scores.features["same"][at] else COMPOSITE


def evidence(scores: PairScores, at: int, *, is_reversed: bool) -> str:
    """A pair's evidence, in words. If it `is_reversed`, its second node is the subject."""
    first, second = scores.pairs[at].tolist()
    if (first, second) in scores.anchors.identical:
        return "the same IRI"
    reasons = list(_name_evidence(scores, at, is_reversed))
    if reference := scores.references.get((first, second)):
        reasons.append(reference.evidence)
    return "; ".join([*reasons, *_context_evidence(scores, at)])


def _name_evidence(scores: PairScores, at: int, is_reversed: bool) -> Iterator[str]:
    names, features = scores.nodes.names, scores.features

    def describe(name: int) -> str:
        if names.scope[name] == NameScope.LABEL:
            return "the label"
        return f"the {_SCOPE_NAMES[names.scope[name]]} '{humanize(names.texts[name])}'"

    subject, object = map(describe, scores.comparison.names[at].tolist())
    if is_reversed:
        subject, object = object, subject
    are_labels = subject == object == "the label"
    if features["same"][at]:
        yield "the same label" if are_labels else f"{subject} is {object}"
    elif features["misleading"][at]:
        yield "the same words, in another order or letter case"
    elif features["composed"][at]:
        yield "the same label, with one part under another of its names"
    elif features["scoped"][at]:
        yield "one label adds a word that its ontology takes for granted"
    elif features["initials"][at] or features["symbol"][at]:
        yield "one name may abbreviate the other"
    elif features["unexplained"][at] < 0.5:
        yield "similar labels" if are_labels else f"{subject} is like {object}"
    if features["conflict"][at] or features["subtype"][at]:
        found = scores.contrasts.between(*scores.comparison.names[at].tolist())
        yield from [f"but {found.reason}"] if found else []
    if features["paraphrase"][at] > 0.1:
        yield f"labels close in meaning ({scores.cosines[at]:.2f})"


def _context_evidence(scores: PairScores, at: int) -> Iterator[str]:
    features = scores.features
    if features["definitions"][at] > 0.3:
        yield "similar definitions"
    if features["parents"][at] > 0.5:
        yield "parents are mapped"
    elif features["ancestors"][at] > 0.2:
        yield "ancestors are mapped"
    elif features["apart"][at] > 0.5:
        yield "ancestors are mapped elsewhere"
    if features["children"][at] > 0.2:
        yield "children are mapped"
    if features["properties"][at] > 0.1:
        yield "they have properties in common"
    if features["other_ends"][at]:
        yield "their domains or ranges are unrelated"
    elif features["same_ends"][at]:
        both = features["same_ends"][at] == 2
        yield "domains and ranges are mapped" if both else "domains or ranges are mapped"
    if scores.same_sense[at] < 0.8:
        yield "the terms around them differ, so the word may have two senses"
