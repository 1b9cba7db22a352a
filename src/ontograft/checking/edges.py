"""Scoring each term's parents by cross-validation, with planted errors as negatives.

One network ranks parents for a term that is held out. A second, the discriminator, tells the
term's stated parents from wrong ones that were planted nearby, which gives the odds that an edge
is a mistake. No term is scored by a network that trained on it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.arrays import concatenate_fields
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.features import QueryBlock
from ontograft.hierarchy.graph import NO_TERM, Hierarchy
from ontograft.hierarchy.indexed_ontology import IndexedOntology
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.ontology import Term
from ontograft.ranking.calibration import softmax
from ontograft.ranking.mlp import (
    MLP,
    PADDING,
    MLPSettings,
    cross_fit,
    listwise_gradient,
    logistic_gradient,
    mask_padding,
)
from ontograft.runtime.parallel import thread_map
from ontograft.runtime.progress import progress

MIN_LOG_PROBABILITY = -20

# Terms are held out in at least so many groups, of about this size at most.
MIN_GROUPS = 12
MAX_GROUP_SIZE = 600
MAX_TRAINING_TERMS = 5000
FOLDS = 4
# The weight decay is this, divided by the number of terms.
DECAY = 3000
MAX_DECAY = 4

# A term's candidate parents are a shortlist, and then its *claims*: the parents that it is stated
# to have, and planted ones. Unused slots hold `_EMPTY`.
SHORTLIST = 32
STATED = 4
PLANTED = 6
_EMPTY = -1
_SHORTLIST_SLOTS = slice(SHORTLIST)
_STATED_SLOTS = slice(SHORTLIST, SHORTLIST + STATED)
_CLAIM_SLOTS = slice(SHORTLIST, None)
# How far a planted parent is from a stated one.
MIN_PLANTED_DISTANCE = 2
MAX_PLANTED_DISTANCE = 4
_MAX_DISTANCE = MAX_PLANTED_DISTANCE + 1


class EdgeScores(NamedTuple):
    """Arrays with a row for each term that has a parent.

    Attributes:
        terms: Its node.
        parents: Its stated parents, padded with -1. Of more than `STATED`, the least likely.
        log_odds: For each of those, that it is planted, if planted and stated were equally common.
        log_probabilities: For each of those, that a new term like this one would go there.
        shortlist: The likeliest parents for a new term like this one, padded with -1.
        probabilities: For each of those. It is 0 for the term's descendants.
    """

    terms: np.ndarray
    parents: np.ndarray
    log_odds: np.ndarray
    log_probabilities: np.ndarray
    shortlist: np.ndarray
    probabilities: np.ndarray


class _Candidates(NamedTuple):
    """Some terms' candidate parents, by term and slot.

    Attributes:
        targets: For the ranker, whether it is a parent. Claims and descendants are `PADDING`.
        distances: From each claim to each shortlisted parent, capped at `_MAX_DISTANCE`.
    """

    terms: np.ndarray
    nodes: np.ndarray
    features: np.ndarray
    targets: np.ndarray
    distances: np.ndarray


class _EdgeModel(NamedTuple):
    ranker: MLP
    discriminator: MLP

    def score(self, candidates: _Candidates) -> EdgeScores:
        scores = self.ranker(candidates.features)
        log_odds = self.discriminator(_claim_features(candidates, scores))
        return _edge_scores(candidates, scores, log_odds)


def score_edges(indexed: IndexedOntology) -> EdgeScores:
    """Score every term's parents. The networks are fitted on the first `MAX_TRAINING_TERMS`."""
    index = indexed.index
    groups = _held_out_groups(index.hierarchy, np.random.default_rng(indexed.seed))

    def with_query_features() -> Iterator[tuple[list[int], TermFeatures]]:
        for group in groups:
            terms = (indexed.terms[node] for node in group)
            queries = [Term("", term.label, term.definition) for term in terms]
            yield group, TermFeatures(queries, indexed.encoders)

    def candidates_of(item: tuple[list[int], TermFeatures]) -> _Candidates:
        group, queries = item
        return _group_candidates(index, group, queries, indexed.seed)

    with progress("Checking", sum(map(len, groups))) as advance:
        remaining = thread_map(candidates_of, with_query_features())
        parts: list[_Candidates] = []
        for candidates in remaining:
            parts.append(candidates)
            advance(len(candidates.terms))
            if sum(len(part.terms) for part in parts) >= MAX_TRAINING_TERMS:
                break
        training = concatenate_fields(parts)
        del parts  # The features are most of the memory.
        model, out_of_fold = _fit(training, indexed.seed)
        scored = [out_of_fold]
        for candidates in remaining:
            scored.append(model.score(candidates))
            advance(len(candidates.terms))
    return concatenate_fields(scored)


def _held_out_groups(hierarchy: Hierarchy, rng: np.random.Generator) -> list[list[int]]:
    """All terms that have a parent, in groups that never hold a term together with its parent."""
    nodes = hierarchy.non_roots
    count = max(MIN_GROUPS, len(nodes) // MAX_GROUP_SIZE)
    groups: list[set[int]] = [set() for _ in range(count)]
    for turn, node in enumerate(rng.permutation(nodes).tolist()):
        adjacent = {*hierarchy.parents[node], *hierarchy.children[node]}
        # Inner terms keep to every third group, so that leaves are scored with all parents in view.
        choices = groups[1::3] if hierarchy.children[node] else [*groups[::3], *groups[2::3]]
        first = turn % len(choices)
        for group in choices[first:] + choices[:first]:
            if adjacent.isdisjoint(group):
                group.add(node)
                break
        else:
            groups.append({node})
    return [sorted(group) for group in groups if group]


def _group_candidates(
    index: TaxonomyIndex, group: list[int], queries: TermFeatures, seed: int
) -> _Candidates:
    """Hold out a group of terms, and compare them with the rest."""
    held_out = set(group)
    parents = [() if node in held_out else own for node, own in enumerate(index.hierarchy.parents)]
    rest = TaxonomyIndex(index.texts, Hierarchy(parents))
    comparison = QueryComparison(rest, queries, together=False)
    rng = np.random.default_rng([seed, group[0]])
    parts = [
        _block_candidates(QueryBlock(comparison, rows), group[rows], index.hierarchy, rng)
        for rows in comparison.blocks()
    ]
    return concatenate_fields(parts)


def _block_candidates(
    block: QueryBlock, terms: list[int], hierarchy: Hierarchy, rng: np.random.Generator
) -> _Candidates:
    shortlisted, _ = block.shortlist(SHORTLIST)
    shortlists = shortlisted.reshape(len(terms), -1)
    nodes = np.full((len(terms), SHORTLIST + STATED + PLANTED), _EMPTY)
    nodes[:, : shortlists.shape[1]] = shortlists
    targets = np.full(nodes.shape, PADDING, np.float32)
    distances = np.zeros((len(terms), STATED + PLANTED, SHORTLIST), np.int8)
    for column, term in enumerate(terms):
        parents = hierarchy.parents[term]
        above = hierarchy.ancestors(term) | {NO_TERM}
        below = hierarchy.descendants(term) | {term}
        stated = sorted(parents, key=lambda node: block.retrieval_scores[column, node])[:STATED]
        nodes[column, SHORTLIST : SHORTLIST + len(stated)] = stated

        nearby = hierarchy.neighbourhood(stated[-1], MIN_PLANTED_DISTANCE, MAX_PLANTED_DISTANCE)
        unrelated = (node for node in nearby if node not in above and node not in below)
        wrong = [node for node in unrelated if block.comparison.is_candidate[node]]
        if wrong:  # Half have children where that is possible, as every stated parent has.
            inner = [node for node in wrong if hierarchy.children[node]] or wrong
            planted = [rng.choice(pool, PLANTED // 2) for pool in (wrong, inner)]
            nodes[column, -PLANTED:] = np.concatenate(planted)

        shortlist = shortlists[column].tolist()
        for slot, node in enumerate(shortlist):
            targets[column, slot] = PADDING if node in below else node in parents
        for claim, node in enumerate(nodes[column, _CLAIM_SLOTS].tolist()):
            if node != _EMPTY:
                to_shortlist = hierarchy.distances(node, shortlist, _MAX_DISTANCE)
                distances[column, claim, : len(shortlist)] = to_shortlist
    columns = np.repeat(np.arange(len(terms)), nodes.shape[1])
    features = block.parent_features(np.where(nodes == _EMPTY, NO_TERM, nodes).ravel(), columns)
    return _Candidates(
        terms=np.array(terms),
        nodes=nodes,
        features=features.reshape(*nodes.shape, -1),
        targets=targets,
        distances=distances,
    )


def _probabilities(candidates: _Candidates, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax over each shortlist, and the claims' log probabilities on the same scale."""
    shortlist_scores = mask_padding(scores, candidates.targets)[:, _SHORTLIST_SLOTS]
    # Near the top of a chain, every shortlisted term may be a descendant.
    has_choice = (candidates.targets != PADDING).any(axis=1, keepdims=True)
    shortlist_scores = np.where(has_choice, shortlist_scores, scores[:, [SHORTLIST]])
    log_normaliser = np.logaddexp.reduce(shortlist_scores, axis=1, keepdims=True)
    claims = np.clip(scores[:, _CLAIM_SLOTS] - log_normaliser, MIN_LOG_PROBABILITY, 0)
    return softmax(shortlist_scores) * has_choice, claims * has_choice


def _claim_features(candidates: _Candidates, scores: np.ndarray) -> np.ndarray:
    """The discriminator's input: each claim's probability, its rivals', and its own features."""
    probabilities, log_probability = _probabilities(candidates, scores)
    probability = np.exp(log_probability)
    best = np.broadcast_to(probabilities.max(axis=1, keepdims=True), probability.shape)
    mass_by_distance = [
        ((candidates.distances == distance) * probabilities[:, None]).sum(axis=2)
        for distance in range(1, _MAX_DISTANCE + 1)
    ]
    # A weak parent is less suspect beside a strong one. Each claim takes the place of one stated
    # parent, and is compared with the best of the others; -1 stands for none.
    is_stated = candidates.nodes[:, _STATED_SLOTS] != _EMPTY
    stated = np.where(is_stated, probability[:, :STATED], -1)
    replaced = np.arange(STATED + PLANTED) % is_stated.sum(axis=1, keepdims=True)
    is_replaced = replaced[..., None] == np.arange(STATED)
    best_other = np.where(is_replaced, -1, stated[:, None]).max(axis=2)
    summary = [
        log_probability,
        probability,
        np.sqrt(-log_probability),
        best,
        best_other >= 0,
        np.maximum(best_other, 0),
        best - np.maximum(probability, best_other),
        *mass_by_distance,
    ]
    own_features = candidates.features[:, _CLAIM_SLOTS]
    return np.concatenate([np.stack(summary, axis=2, dtype=np.float32), own_features], axis=2)


def _fit(candidates: _Candidates, seed: int) -> tuple[_EdgeModel, EdgeScores]:
    """A model for other terms, and the out-of-fold scores of these."""
    rows = np.arange(len(candidates.terms))
    folds = rows % FOLDS
    settings = MLPSettings(decay=min(DECAY / len(rows), MAX_DECAY), epochs=10)
    ranker, scores = cross_fit(
        candidates.features, candidates.targets, folds, listwise_gradient, settings, seed
    )

    is_claim = candidates.nodes[:, _CLAIM_SLOTS] != _EMPTY
    row, claim = np.nonzero(is_claim)
    is_planted = (claim >= STATED).astype(np.float32)
    discriminator, claim_scores = cross_fit(
        _claim_features(candidates, scores)[is_claim],
        is_planted,
        folds[row],
        logistic_gradient,
        replace(settings, hidden=(32,), batch=128),
        seed,
    )
    # Take the training set's odds of a planted parent out of the output's bias.
    prior_log_odds = np.log((is_planted.sum() + 1) / ((1 - is_planted).sum() + 1))
    discriminator.layers[-1][-1] -= prior_log_odds
    log_odds = np.zeros(is_claim.shape)
    log_odds[is_claim] = claim_scores - prior_log_odds
    return _EdgeModel(ranker, discriminator), _edge_scores(candidates, scores, log_odds)


def _edge_scores(candidates: _Candidates, scores: np.ndarray, log_odds: np.ndarray) -> EdgeScores:
    probabilities, claim_log_probabilities = _probabilities(candidates, scores)
    return EdgeScores(
        terms=candidates.terms,
        parents=candidates.nodes[:, _STATED_SLOTS],
        log_odds=log_odds[:, :STATED],
        log_probabilities=claim_log_probabilities[:, :STATED],
        shortlist=candidates.nodes[:, _SHORTLIST_SLOTS],
        probabilities=probabilities,
    )
