"""The shipped models, which give each edge the probability that curators would remove or add it.

Curators' real corrections are few, and bunched. So a small linear model learns from them which
edges go, and boosted trees learn what a misplaced term and a missing edge look like from faults
that were planted in the same ontologies. `scripts/fit_check.py` fits them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontograft.checking.features import EdgeTable
from ontograft.ranking.calibration import logit, sigmoid
from ontograft.ranking.linear import LinearRanker
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import WeightFile

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# In a well-kept ontology up to this share of the edges look planted, and curators keep them all.
# Only the excess is taken for faults, though never fewer than the second share, nor than a part of
# one edge, since a small ontology may have a single slip.
USUAL_ODD_SHARE = 0.007
MIN_FAULTY_SHARE = 0.0001
MIN_FAULTY_EDGES = 0.3
# The estimate of how many look planted starts from so many of so many edges.
_PRIOR_MISPLACED = 0.5
_PRIOR_EDGES = 100
_EM_STEPS = 100


class EdgeProbabilities(NamedTuple):
    """The first two have a value for each stated edge, and the last for each new one.

    Attributes:
        removed: That curators would remove it.
        misplaced: That it is a term's only parent, and a plain mistake.
        added: That curators would add it.
    """

    removed: np.ndarray
    misplaced: np.ndarray
    added: np.ndarray


@dataclass(frozen=True)
class CorrectionModels:
    """The linear models "removed", "misplaced" and "added", and the trees of the last two.

    A linear model may weigh an edge's features, a "bias", and the score of its "trees".
    """

    linear: Mapping[str, LinearRanker]
    trees: Mapping[str, BoostedTrees]

    @classmethod
    def shipped(cls, stated: EdgeTable, new: EdgeTable) -> "CorrectionModels":
        """The models that come with the package, checked against the features of some edges."""
        weights = WeightFile.load(WEIGHTS_FILE)
        tables = {"removed": stated, "misplaced": stated, "added": new}
        return cls(
            {n: weights.linear(n, [*t.features, "bias", "trees"]) for n, t in tables.items()},
            {
                name: weights.trees(f"{name}_trees", list(tables[name].features))
                for name in ("misplaced", "added")
            },
        )

    def log_odds(self, name: str, edges: EdgeTable) -> np.ndarray:
        """One model's scores. Those of "misplaced" are log likelihood ratios."""
        features = edges.features | {"bias": np.ones(len(edges.terms))}
        if name in self.trees:
            features["trees"] = self.trees[name].score(edges.matrix())
        return self.linear[name].score(features)

    def predict(self, stated: EdgeTable, new: EdgeTable) -> EdgeProbabilities:
        """The probabilities for all the candidates of one ontology."""
        is_only_parent = stated.features["other_parents"] == 0
        log_ratios = self.log_odds("misplaced", stated)
        excess = mixture_share(log_ratios[is_only_parent]) - USUAL_ODD_SHARE
        prior = max(excess, MIN_FAULTY_SHARE, MIN_FAULTY_EDGES / (len(log_ratios) + _PRIOR_EDGES))
        return EdgeProbabilities(
            removed=sigmoid(self.log_odds("removed", stated)) * _plain_share(stated),
            misplaced=sigmoid(log_ratios + logit(np.array(prior))) * is_only_parent,
            added=sigmoid(self.log_odds("added", new)),
        )


def _plain_share(stated: EdgeTable) -> float:
    """Of the further parents that terms have, the share that no logical definition accounts for.

    The model of removals learnt from releases with no logical definitions, where many removed
    edges had come from a reasoner. Here such edges are known and spared, so it expects too many.
    """
    plain, total = (float(stated.features[n].sum()) for n in ("plain_parents", "other_parents"))
    return (plain + 1) / (total + 1)


def mixture_share(log_ratios: np.ndarray) -> float:
    """The share of positives among items with these log likelihood ratios, estimated by EM.

    So a careful ontology needs more evidence against an edge than a careless one.

    >>> round(mixture_share(np.array([30.0] * 100 + [-30.0] * 800)), 2)
    0.1
    """
    share = _PRIOR_MISPLACED / _PRIOR_EDGES
    for _ in range(_EM_STEPS):
        expected = sigmoid(log_ratios + logit(np.array(share))).sum()
        share = float(expected + _PRIOR_MISPLACED) / (len(log_ratios) + _PRIOR_EDGES)
    return share
