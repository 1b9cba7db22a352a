"""The ranker for a sheet of new terms, which has learnt from real releases.

A network that ships with the package scores each shortlisted parent. Its score is averaged with
that of a network fitted to the ontology's own hidden terms, and then corrected by the ontology's
history or by a tuned encoder, if there is one. A last network, which also ships, turns the scores
into the probability that each parent is right. `scripts/fit_place.py` fits what ships.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.features import CHILD_FEATURES, QueryBlock
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.place.parent_features import Habits, ParentFeatures, Shortlist
from ontograft.place.slots import ScoredParents, SlotRanker
from ontograft.ranking.calibration import logit, sigmoid, softmax
from ontograft.ranking.mlp import MLP
from ontograft.ranking.weights import WeightFile
from ontograft.runtime.cache import Arrays

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# The share of a score that comes from the ontology's own network. It is more with an encoder
# whose cosines the shipped network has not seen.
OWN_SHARE = 0.4
OWN_SHARE_WITH_OTHER_ENCODER = 0.7
# These are added to the score of a parent that has the feature.
SET_SCORES = {
    # "A & B" names two kinds of thing, so A is below it; and a "non-electric scooter" is no
    # "electric scooter". Too few ontologies have such names for a fit to find how much they count.
    "is_conjunct": 4.0,
    "is_negated": -8.0,
    # A sheet's rows resemble each other more than they do old terms, which the networks overrate.
    "is_new": -0.7,
}
# A term less similar than this to every other is remote, where too few terms can be hidden to tell.
DEFAULT_OUTLIER_SIMILARITY = 0.3
CONFIDENCE_FEATURES = (
    *("log_probability", "probability", "log_ratio_to_best", "entropy", "has_own"),
    *("shipped_probability", "own_probability", "has_definition", "is_new", "is_leaf"),
    *("is_genus", "longest_within_label_with_head", "longest_within_text_with_head"),
    "is_conjunct",
)
_NETWORKS = ("own", "history", "tuned")


class ShippedModels(NamedTuple):
    """The networks that come with the package.

    Attributes:
        parent: Scores a parent from its `ParentFeatures`.
        confidence: From `confidence_inputs`, a correction to the log odds of the scores' softmax.
    """

    parent: MLP
    confidence: MLP


@cache
def shipped_weights() -> WeightFile:
    return WeightFile.load(WEIGHTS_FILE)


@cache
def shipped_models(parent_features: tuple[str, ...]) -> ShippedModels:
    weights = shipped_weights()
    return ShippedModels(
        parent=weights.mlp("parent", parent_features),
        confidence=weights.mlp("confidence", CONFIDENCE_FEATURES),
    )


@cache
def _shipped_slots() -> SlotRanker:
    return SlotRanker(shipped_weights().mlp("child", CHILD_FEATURES))


@dataclass(frozen=True)
class Adaptation:
    """What is fitted to one ontology, for terms either with definitions or without.

    A network that there was nothing to fit on has no layers.

    Attributes:
        own: Scores a parent as the shipped network does, having learnt from hidden terms.
        history: Corrects the score, having learnt from the terms that the ontology lately gained.
        tuned: Corrects the score by a tuned encoder's `QueryBlock.rerank_features`.
        own_share: The share of the score that comes from `own`.
        outlier_similarity: Hardly any of the ontology's terms is less similar to its nearest one.
    """

    own: MLP = field(default_factory=lambda: MLP([]))
    history: MLP = field(default_factory=lambda: MLP([]))
    tuned: MLP = field(default_factory=lambda: MLP([]))
    own_share: float = 0.0
    outlier_similarity: float = DEFAULT_OUTLIER_SIMILARITY

    def to_arrays(self) -> Arrays:
        arrays = {"numbers": np.array([self.own_share, self.outlier_similarity])}
        for name in _NETWORKS:
            arrays |= getattr(self, name).to_arrays(name)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Adaptation":
        own_share, outlier_similarity = arrays["numbers"].tolist()
        networks = {name: MLP.from_arrays(arrays, name) for name in _NETWORKS}
        return cls(**networks, own_share=own_share, outlier_similarity=outlier_similarity)


class ParentScores(NamedTuple):
    """By query and parent: the shipped network's score, the ontology's own, and the final one."""

    shipped: np.ndarray
    own: np.ndarray
    final: np.ndarray


def score_parents(shortlist: Shortlist, shipped: MLP, adaptation: Adaptation) -> ParentScores:
    features = shortlist.features
    by_shipped = shipped(features)
    by_own = adaptation.own(features) if adaptation.own.layers else by_shipped
    final = by_shipped + adaptation.own_share * (by_own - by_shipped)
    for feature, score in SET_SCORES.items():
        final += score * shortlist.feature(feature)
    if adaptation.history.layers:
        final += adaptation.history(features)
    if adaptation.tuned.layers:  # It has learnt from hidden terms, as the own network has.
        final += OWN_SHARE * adaptation.tuned(shortlist.tuned_features)
    return ParentScores(by_shipped, by_own, final)


def confidence_inputs(shortlist: Shortlist, scores: ParentScores) -> np.ndarray:
    """The `CONFIDENCE_FEATURES` of each query and parent."""
    probability = softmax(scores.final)
    log_probability = np.log(probability + 1e-7)
    computed = {
        "log_probability": log_probability / 3,
        "probability": probability,
        "log_ratio_to_best": (log_probability - log_probability.max(axis=1, keepdims=True)) / 3,
        "entropy": -(probability * log_probability).sum(axis=1, keepdims=True),
        "has_own": (scores.own != scores.shipped).any(axis=1, keepdims=True),
        "shipped_probability": softmax(scores.shipped),
        "own_probability": softmax(scores.own),
        "has_definition": shortlist.feature("query.gloss_length") > 0,
    }
    columns = (
        computed[name] if name in computed else shortlist.feature(name)
        for name in CONFIDENCE_FEATURES
    )
    return np.stack(np.broadcast_arrays(*columns), axis=2, dtype=np.float32)


def parent_probabilities(
    shortlist: Shortlist, models: ShippedModels, adaptation: Adaptation
) -> np.ndarray:
    """The probability that each shortlisted parent is right. A term may have several."""
    scores = score_parents(shortlist, models.parent, adaptation)
    correction = models.confidence(confidence_inputs(shortlist, scores))
    return sigmoid(logit(softmax(scores.final)) + correction)


def rank_sheet(
    comparison: QueryComparison, habits: Habits, adaptations: Mapping[bool, Adaptation], depth: int
) -> list[PositionRanking]:
    """Each query's scored positions, and its first `depth` parents in retrieval order.

    Args:
        comparison: The queries and their candidates.
        habits: Those of the comparison's ontology.
        adaptations: For queries with a definition and without, as far as there are any.
        depth: How many parents to list in retrieval order.
    """
    features = ParentFeatures(comparison, habits)
    is_defined = np.array([bool(query.definition) for query in comparison.queries.terms])

    def scored(block: QueryBlock) -> ScoredParents:
        shortlist = features.shortlist(block)
        models = shipped_models(shortlist.names)
        probabilities = np.zeros(shortlist.nodes.shape)
        for has_definition, adaptation in adaptations.items():
            if (rows := is_defined[block.rows] == has_definition).any():
                probabilities[rows] = parent_probabilities(shortlist.at(rows), models, adaptation)
        return ScoredParents(shortlist.nodes, probabilities)

    outlier_similarity = np.array([adaptations[own].outlier_similarity for own in is_defined])
    return _shipped_slots().rank(comparison, scored, outlier_similarity, depth)
