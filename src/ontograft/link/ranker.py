"""From features to an order and a confidence.

Both are linear in the features. Their weights start from `weights.py`, and an ontology's own
synonyms move them only as far as the evidence goes, so one with no synonyms still works.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ontograft.calibration import sigmoid
from ontograft.link import weights
from ontograft.link.evidence import Columns, Shortlists
from ontograft.network import softmax

Weights = Mapping[str, float]
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
# What it costs to move a weight by one, against the log loss summed over the lessons.
_STIFFNESS = {"order": 8.0, "fit": 8.0}


def weigh(features: Columns, weights: Weights) -> np.ndarray:
    return sum(np.float32(w) * features[name] for name, w in weights.items())  # type: ignore[return-value]


@dataclass(frozen=True)
class Ranking:
    """Shortlists in order, best first.

    Attributes:
        shares: Each candidate's chance of being the best of its list.
        fit: The log odds that a candidate, if it is the best, is what the text means.
    """

    names: np.ndarray
    features: Columns
    shares: np.ndarray
    fit: np.ndarray


@dataclass(frozen=True)
class Ranker:
    order: Weights
    fit: Weights

    @classmethod
    def default(cls) -> "Ranker":
        return cls(weights.ORDER, weights.FIT)

    def __call__(self, lists: Shortlists) -> Ranking:
        scores = np.where(lists.names < 0, -np.inf, weigh(lists.features, self.order))
        order = np.argsort(-scores, axis=1, kind="stable")
        order += np.arange(len(scores))[:, None] * scores.shape[1]
        features = {name: values.take(order) for name, values in lists.features.items()}
        fit = weigh(features, self.fit)
        return Ranking(lists.names.take(order), features, softmax(scores.take(order)), fit)

    def taught(self, lists: Shortlists, right: Callable[[np.ndarray], np.ndarray]) -> "Ranker":
        """A ranker fitted to these lists. `right` says which of some names are the right ones."""
        wanted = right(lists.names)
        rows = wanted.any(axis=1)

        def order_loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
            shares = softmax(np.where(lists.names[rows] < 0, -np.inf, scores))
            total = (shares * wanted[rows]).sum(axis=1, keepdims=True) + 1e-12
            return -np.log(total).sum(), shares - shares * wanted[rows] / total

        features = {name: values[rows] for name, values in lists.features.items()}
        order = _fitted(features, self.order, order_loss, _STIFFNESS["order"])
        ranking = Ranker(order, self.fit)(lists)
        hit, share = right(ranking.names)[:, 0], ranking.shares[:, 0]

        def fit_loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
            fit = sigmoid(scores)
            chance = np.where(hit, share * fit, 1 - share * fit) + 1e-12
            return -np.log(chance).sum(), np.where(hit, -1, 1) * share * fit * (1 - fit) / chance

        return Ranker(
            order, _fitted(_first(ranking.features), self.fit, fit_loss, _STIFFNESS["fit"])
        )


def _first(features: Columns) -> Columns:
    return {name: values[:, 0] for name, values in features.items()}


def _fitted(features: Columns, start: Weights, loss: Loss, stiffness: float) -> Weights:
    from scipy.optimize import minimize

    table = np.stack([features[name] for name in start], axis=-1).astype(float)
    prior = np.array(list(start.values()))

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(table @ values)
        shift = values - prior
        gradient = slope.ravel() @ table.reshape(-1, len(prior)) + 2 * stiffness * shift
        return value + stiffness * shift @ shift, gradient

    values = minimize(cost, prior, jac=True, method="L-BFGS-B").x
    return dict(zip(start, values.round(3).tolist(), strict=True))
