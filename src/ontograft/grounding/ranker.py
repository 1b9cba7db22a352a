"""From a shortlist's features to an order and a confidence, by two linear models.

A softmax over the `order` model's scores says which candidate is best, and the logistic `match`
model says whether that one is what the text means. Both start from the shipped weights, and an
ontology's own synonyms move them only as far as the evidence goes, so one with none still works.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ontograft.grounding.features import FEATURES, Shortlists
from ontograft.ranking.calibration import sigmoid, softmax
from ontograft.ranking.linear import Features, LinearRanker, ListwiseLoss
from ontograft.ranking.weights import WeightFile
from ontograft.runtime.cache import Arrays
from ontograft.text.names import NormalizedName

# The order is held tightly to its prior: synonyms are not like real text, least of all to a model
# that was tuned on other synonyms.
_ORDER_L2_PENALTY = 100.0
_MATCH_L2_PENALTY = 8.0
# The corpora hold too few names that differ only in case or number to fit this.
_OUTSPELT = -6.0


@cache
def shipped_weights() -> WeightFile:
    """The weights that linking and annotating start from. One set serves all ontologies."""
    return WeightFile.load(Path(__file__).with_name("weights.json"))


@dataclass(frozen=True)
class RankedShortlists:
    """Shortlists in order, best first.

    Attributes:
        names: Each candidate's best name, or -1 for padding.
        features: Each candidate's features.
        shares: Each candidate's probability of being the best of its list.
        match_log_odds: That a candidate, if it is the best, is what the text means.
        phrases: What was searched for.
    """

    names: np.ndarray
    features: dict[str, np.ndarray]
    shares: np.ndarray
    match_log_odds: np.ndarray
    phrases: Sequence[NormalizedName] = ()

    def take(self, rows: np.ndarray) -> "RankedShortlists":
        """Some of the shortlists."""
        return RankedShortlists(
            names=self.names[rows],
            features={name: values[rows] for name, values in self.features.items()},
            shares=self.shares[rows],
            match_log_odds=self.match_log_odds[rows],
            phrases=[self.phrases[row] for row in rows.tolist()],
        )


@dataclass(frozen=True)
class LinkRanker:
    order: LinearRanker
    match: LinearRanker

    @classmethod
    def default(cls) -> "LinkRanker":
        """The ranker with the shipped weights."""
        shipped = shipped_weights()
        return cls(shipped.linear("order", FEATURES), shipped.linear("match", FEATURES))

    def rank(self, lists: Shortlists) -> RankedShortlists:
        scores = self._order_scores(lists)
        # Flat places, since `take` with them is quicker than `take_along_axis`.
        places = np.argsort(-scores, axis=1, kind="stable")
        places += np.arange(len(scores))[:, None] * scores.shape[1]
        features = {name: values.take(places) for name, values in lists.features.items()}
        return RankedShortlists(
            names=lists.names.take(places),
            features=features,
            shares=softmax(scores.take(places)),
            match_log_odds=self.match.score(features),
            phrases=lists.phrases,
        )

    def _order_scores(self, lists: Shortlists) -> np.ndarray:
        scores = self.order.score(lists.features) + _OUTSPELT * lists.features["outspelt"]
        return np.where(lists.names < 0, -np.inf, scores)

    def fit(
        self,
        lists: Shortlists,
        is_right: np.ndarray,
        counts: np.ndarray | float = 1.0,
        order_l2_penalty: float = _ORDER_L2_PENALTY,
        match_l2_penalty: float = _MATCH_L2_PENALTY,
    ) -> "LinkRanker":
        """A ranker fitted to labelled shortlists, with this one as its prior.

        Args:
            lists: The examples.
            is_right: Marks the right candidates. A list with none teaches only the `match` model.
            counts: How many examples each list stands for.
            order_l2_penalty: What it costs to move a weight of `order` by one.
            match_l2_penalty: The same for `match`.
        """
        order_loss = ListwiseLoss(is_right, counts, is_padding=lists.names < 0)
        order = self.order.fit(lists.features, order_loss, order_l2_penalty)

        shares = softmax(LinkRanker(order, self.match)._order_scores(lists))
        best = np.arange(len(shares)), shares.argmax(axis=1)
        best_is_right, best_share = is_right[best], shares[best]

        def confidence_loss(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
            """The log loss of the confidence, which is the share times the match's probability."""
            match = sigmoid(log_odds)
            confidence = best_share * match
            likelihood = np.where(best_is_right, confidence, 1 - confidence) + 1e-12
            gradient = np.where(best_is_right, -1, 1) * confidence * (1 - match) / likelihood
            return -np.sum(counts * np.log(likelihood)), counts * gradient

        best_features: Features = {name: values[best] for name, values in lists.features.items()}
        return LinkRanker(order, self.match.fit(best_features, confidence_loss, match_l2_penalty))

    def to_arrays(self) -> Arrays:
        """The weights, without their names."""
        return {
            "order": np.array(list(self.order.weights.values())),
            "match": np.array(list(self.match.weights.values())),
        }

    def with_arrays(self, arrays: Arrays) -> "LinkRanker":
        """A ranker with this one's features, and the weights that `to_arrays` gave."""
        order = dict(zip(self.order.weights, arrays["order"].tolist(), strict=True))
        match = dict(zip(self.match.weights, arrays["match"].tolist(), strict=True))
        return LinkRanker(LinearRanker(order), LinearRanker(match))
