"""From a pair's features to its probability of being an equivalence.

A logistic model scores each pair alone. It starts from the shipped weights, and is fitted near them
to each two ontologies. Belief propagation then sets each pair against its rivals.
"""

from functools import cache
from pathlib import Path

import numpy as np

from ontograft.ranking.linear import Features, LinearRanker, LogisticLoss, fit_linear
from ontograft.ranking.weights import WeightFile

# The features are of a pair's two closest names, unless they say otherwise.
WORD_FEATURES = (
    "unexplained",  # The share of the words' weight that has no like, and is not optional.
    "both_differ",  # Each name has a word that the other lacks.
    "essential",  # An unmatched word is one that tells terms apart elsewhere.
    "conflict",  # They exclude each other: by a sign, an opposite, a subtype or a direction.
    "subtype",  # One is the other plus a number, a letter or a sign.
    "contrast",  # They differ in one word, and that swap elsewhere gives another term.
    "lookalike",  # Two words only look alike, as "nitrate" and "nitrite" do.
    "narrower",  # One name is the other plus a modifier, and few terms are left open.
    "spelling",  # The similarity of their letters.
)
NAME_FEATURES = (
    "labels",  # How well the labels' words match, whichever names are closest.
    "same",  # They are the same name.
    "misleading",  # They have the same words, but their order or case makes another name.
    "code",  # They are one short code, which is a synonym on at least one side.
    "initials",  # One is the other's initials.
    "symbol",  # One is a code that the other's letters spell, and the parents are mapped.
    "exact",  # How many of the two are exact synonyms,
    "related",  # related synonyms,
    "inexact",  # and broad or narrow ones.
    "composed",  # One label is the other, with a part replaced by its mapped or written-out name.
    "sole",  # One label is the other plus modifiers, and is the broadest such in its ontology.
    "scoped",  # Moreover both are data models, in which the modifiers go without saying.
    "one_of_several",  # Or it is one of several such, so the other label is the general term.
    "paraphrase",  # The labels' cosine, beyond what their shared words explain.
    "standout",  # That cosine's lead over the rivals', where words explain little.
)
CONTEXT_FEATURES = (
    "parents",  # Their parents are mapped to each other.
    "ancestors",  # The share of their mapped ancestors that are mapped to each other.
    "apart",  # Both have mapped ancestors, but not to each other.
    "children",  # As `ancestors`, for their children.
    "defined",  # Both have a definition.
    "definitions",  # The cosine of the definitions' TF-IDF vectors.
)
SCHEMA_FEATURES = (
    "properties",  # Two classes are the domains or ranges of properties with the same names.
    "same_ends",  # Of two properties' domains and ranges, how many are mapped to each other,
    "nested_ends",  # how many are one within the other,
    "other_ends",  # and how many are unrelated.
    "other_kind",  # One reads backwards, or holds values where the other holds individuals.
)
FEATURES = ("bias", *WORD_FEATURES, *NAME_FEATURES, *CONTEXT_FEATURES, *SCHEMA_FEATURES)

_L2_PENALTY = 1.5
_INTERCEPT_L2_PENALTY = 0.005
# Anchors are not quite like the open pairs, so more than this many teach no more.
_MAX_ANCHORS = 100

_PROPAGATION_SWEEPS = 25
# A bound on scores, within which sums of their odds stay accurate.
_MAX_LOG_ODDS = 25
_MIN_BASE_LOG_ODDS = -5.0
# Where nothing is likely the best F1 is poor too, and saying nothing serves better.
_MIN_THRESHOLD = 0.4


def shipped_weights() -> WeightFile:
    return WeightFile.load(Path(__file__).with_name("weights.json"))


@cache
def default_ranker() -> LinearRanker:
    """Where a fit starts, and what is left when there is little to learn from."""
    return shipped_weights().linear("equivalence", FEATURES)


def fit_to_anchors(
    ranker: LinearRanker,
    features: Features,
    is_anchor: np.ndarray,
    is_near_miss: np.ndarray,
    uncertainty: np.ndarray,
) -> LinearRanker:
    """Weigh neighbours and definitions by how well they tell anchors from near misses.

    An anchor was found by its names alone, so its context is a fair sample of a true pair's. The
    share of anchors among the examples is an accident, so the bias is then set such that the
    pairs keep their mean score, weighted by their `uncertainty`.
    """
    if not is_anchor.any() or not is_near_miss.any():
        return ranker
    chosen = is_anchor | is_near_miss
    columns = [features[name][chosen] for name in CONTEXT_FEATURES]
    inputs = np.column_stack([*columns, np.ones(chosen.sum())])
    prior = np.array([*(ranker.weights[name] for name in CONTEXT_FEATURES), 0])
    penalties = np.append(np.full(len(CONTEXT_FEATURES), _L2_PENALTY), _INTERCEPT_L2_PENALTY)
    penalties *= max(1, is_anchor.sum() / _MAX_ANCHORS)
    weights = fit_linear(inputs, LogisticLoss(is_anchor[chosen]), prior, penalties)[:-1]
    fitted = ranker.with_weights(
        dict(zip(CONTEXT_FEATURES, weights.round(2).tolist(), strict=True))
    )

    change = fitted.score(features, CONTEXT_FEATURES) - ranker.score(features, CONTEXT_FEATURES)
    mean_change = float(change @ uncertainty / (uncertainty.sum() + 1))
    return fitted.with_weights({"bias": ranker.weights["bias"] - round(mean_change, 2)})


def fit_to_decisions(
    ranker: LinearRanker,
    features: Features,
    is_accepted: np.ndarray,
    is_rejected: np.ndarray,
    base: float,
) -> LinearRanker:
    """Fit every weight to a curator's decisions. `base` is added to every score."""
    chosen = is_accepted | is_rejected
    inputs = np.column_stack([features[name][chosen] for name in ranker.weights])
    prior = np.array(list(ranker.weights.values()))
    weights = fit_linear(inputs, LogisticLoss(is_accepted[chosen], offset=base), prior, _L2_PENALTY)
    return LinearRanker(dict(zip(ranker.weights, weights.round(2).tolist(), strict=True)))


def rival_penalty(pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What each pair's log odds lose when a node may have only one partner.

    This is belief propagation on a matching. A rival counts only as far as it has no better
    partner of its own, so a weak pair gains when nothing else wants its nodes.

    >>> rival_penalty(np.array([[0, 5], [0, 6], [1, 6], [2, 7]]), np.array([3.0, 3, 9, 3])).round()
    array([ 0., 12.,  1.,  0.])
    """
    odds = np.exp(np.clip(scores, -_MAX_LOG_ODDS, _MAX_LOG_ODDS))
    # For each end of each pair, the probability that no other pair takes its node.
    free = np.ones((2, len(pairs)))
    for _ in range(_PROPAGATION_SWEEPS):
        for side, nodes in enumerate(pairs.T):
            claims = odds * free[1 - side]
            rival_claims = np.maximum(np.bincount(nodes, claims)[nodes] - claims, 0)
            free[side] = 1 / (1 + rival_claims)
    return np.abs(np.log(free).sum(axis=0))


def base_log_odds(matched: float, first_count: float, second_count: float) -> float:
    """The log odds of a pair before any evidence, if so many of the two sides' nodes match.

    >>> [round(base_log_odds(matched, 100, 100)) for matched in (2, 50, 95)]
    [-4, 1, 5]
    """
    first_left = max(first_count - matched, 0) + 3
    second_left = max(second_count - matched, 0) + 3
    size = np.sqrt((first_count + 3) * (second_count + 3))
    odds = (matched + 0.5) * size / (first_left * second_left)
    return max(float(np.log(odds)), _MIN_BASE_LOG_ODDS)


def best_threshold(probabilities: np.ndarray) -> float:
    """The least probability to assert for the highest expected F1, which is half of that F1.

    >>> best_threshold(np.array([1, 1, 0.6, 0.2]))
    0.448
    """
    expected_right = np.cumsum(np.sort(probabilities)[::-1])
    asserted = np.arange(1, len(probabilities) + 1)
    half_f1 = expected_right / (asserted + probabilities.sum())
    return round(float(half_f1.max(initial=_MIN_THRESHOLD)), 3)
