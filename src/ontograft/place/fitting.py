"""Fitting the ranker for terms that are placed alone, by cross-fitting on held-out terms.

Each later stage (the reranker, the leaf network and the calibration) learns from out-of-fold
scores of the stage before, as in stacking.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ontograft.hierarchy.features import leaf_features
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import EncoderPair
from ontograft.place.ranker import PositionRanker, reranker_inputs
from ontograft.place.slots import SlotRanker
from ontograft.place.training_data import ChildExamples, build_examples, training_episodes
from ontograft.ranking.calibration import Calibration, logit, softmax
from ontograft.ranking.mlp import (
    MLP,
    MLPSettings,
    cross_fit,
    listwise_gradient,
    logistic_gradient,
    mask_padding,
)

FOLDS = 4
# The weight decay is one of these, divided by the number of terms.
PARENT_DECAY = 3000
RERANKER_DECAY = 5000
MAX_DECAY = 3
OUTLIER_QUANTILE = 0.01


def fit_ranker(
    index: TaxonomyIndex,
    encoders: EncoderPair,
    with_definitions: bool,
    trained_nodes: Collection[int],
    seed: int,
) -> PositionRanker:
    """Fit the ranker for terms with definitions, or for terms without.

    The reranker and the calibration leave out `trained_nodes`, the terms that a tuned encoder
    trained on, since its views of those are too good.
    """
    rng = np.random.default_rng(seed)
    episodes = list(training_episodes(index, encoders, with_definitions, trained_nodes, rng))
    examples = build_examples(episodes, encoders, with_definitions)

    # All the queries for one term fall in one fold, so that no network is scored on what it learnt.
    queries = [query for episode in episodes for query in episode.queries]
    term_numbers = {term: number for number, term in enumerate(dict.fromkeys(queries))}
    folds = np.array([term_numbers[query] for query in queries]) % FOLDS
    settings = MLPSettings(decay=min(PARENT_DECAY / len(term_numbers), MAX_DECAY))
    parent, all_scores = cross_fit(
        examples.parent_features, examples.parent_targets, folds, listwise_gradient, settings, seed
    )
    all_scores = mask_padding(all_scores, examples.parent_targets)

    is_unseen = np.array([episode.is_unseen for episode in episodes for _ in episode.queries])
    scores = all_scores[is_unseen]
    targets = examples.parent_targets[is_unseen]
    hits = [_is_first_right(scores, targets)]
    reranker = MLP([])
    if encoders.tuned:
        features = reranker_inputs(scores, examples.rerank_features[is_unseen])
        # It learns a residual, so that with few examples it leaves the first pass as it is.
        decay_per_query = min(RERANKER_DECAY / is_unseen.sum(), MAX_DECAY)
        small = MLPSettings(hidden=(16,), decay=decay_per_query, min_steps=200)
        reranker, scores = cross_fit(
            features, targets, folds[is_unseen], listwise_gradient, small, seed, offsets=scores
        )
        hits.append(_is_first_right(scores, targets))

    return PositionRanker(
        parent=parent,
        reranker=reranker,
        slots=_fit_slots(examples.children, settings, seed),
        calibration=Calibration.fit(logit(softmax(scores).max(axis=1)), hits[-1]),
        outlier_similarity=float(np.quantile(examples.nearest_similarity, OUTLIER_QUANTILE)),
        accuracy=tuple(float(is_right.mean()) for is_right in hits),
    )


def _is_first_right(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return targets[np.arange(len(scores)), scores.argmax(axis=1)] > 0


def _fit_slots(examples: ChildExamples, settings: MLPSettings, seed: int) -> SlotRanker:
    """The networks that decide, under a true parent, which children move below the query."""
    parents = np.arange(len(examples.leaf_targets))
    parent_index = np.repeat(parents, examples.counts)
    halves = 2 * parent_index // len(parents)
    child, child_scores = cross_fit(
        examples.features,
        examples.targets,
        halves,
        logistic_gradient,
        replace(settings, batch=256, epochs=5),
        seed,
    )
    leaf = MLP.fit(
        leaf_features(child_scores, parent_index, len(parents)),
        examples.leaf_targets,
        parents,
        logistic_gradient,
        MLPSettings(hidden=(8,), batch=64),
        np.random.default_rng(seed),
    )
    return SlotRanker(child, leaf)
