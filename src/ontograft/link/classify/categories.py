"""The one category of a title, or the deepest ancestor that is sure.

A softmax over a linear score shares a title out among its candidates. A term's share, with those of
its descendants, then goes through a logistic model, which also weighs how well the best candidate
fits: a title may belong to none of them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontograft.grounding.matcher import Matcher
from ontograft.link.classify.features import TITLE_FEATURES, CategoryFinder, CategoryLists
from ontograft.link.classify.titles import Title
from ontograft.link.classify.tree import CategoryTree
from ontograft.link.results import Candidate, Link
from ontograft.ranking.calibration import sigmoid, softmax
from ontograft.ranking.weights import WeightFile
from ontograft.text.meaning import contrast
from ontograft.text.tokens import is_plural

CONFIDENCE_FEATURES = (
    "share",  # The log odds of the term's share, with its descendants'.
    "fit",  # The score of the title's best candidate.
    "ancestor",  # The term is above the best candidate.
    "bias",
)
# An ancestor says less than the best candidate does, so it is given only if it is this sure.
_SURE_ANCESTOR = 0.7
_MAX_CATEGORY_WORDS = 4
_MAX_SHARE = 0.995
_REJECTED_SCORE = -50.0
_SCORES_AT_ONCE = 1 << 22
_MAX_TITLES_AT_ONCE = 256


@cache
def shipped_weights() -> WeightFile:
    return WeightFile.load(Path(__file__).with_name("weights.json"))


class CategoryRanking(NamedTuple):
    """One title's candidates, best first.

    Attributes:
        terms: The candidates, by number.
        names: The name of each that fits best.
        shares: The probability that each is the best.
        lineage: The first candidate, and then its ancestors. The top one says too little to be
            worth asserting, and is left out.
        lineage_shares: For each of those, the sum of its own and its descendants' shares.
        fit: The first candidate's score.
    """

    terms: list[int]
    names: list[str]
    shares: list[float]
    lineage: list[int]
    lineage_shares: np.ndarray
    fit: float

    def confidence_features(self) -> dict[str, np.ndarray]:
        """A value for each term of `lineage`."""
        shares = self.lineage_shares.clip(max=_MAX_SHARE)
        return {
            "share": np.log(shares / (1 - shares)),
            "fit": np.full(len(shares), self.fit),
            "ancestor": np.arange(len(shares)) > 0,
            "bias": np.ones(len(shares)),
        }


def rank_categories(
    lists: CategoryLists, scores: np.ndarray, tree: CategoryTree
) -> Iterator[CategoryRanking]:
    """Each row of the shortlists in the order of its scores."""
    for listed, names, own in zip(lists.terms, lists.names, scores, strict=True):
        order = np.argsort(-own, kind="stable")
        terms, shares = listed[order].tolist(), softmax(own[order])
        lineage = tree.lineages[terms[0]][:0:-1] or terms[:1]
        is_below = [[above in tree.lineages[term] for term in terms] for above in lineage]
        yield CategoryRanking(
            terms=terms,
            names=[names[at] for at in order.tolist()],
            shares=shares.tolist(),
            lineage=lineage,
            lineage_shares=np.array(is_below) @ shares,
            fit=own.max(),
        )


class TitleClassifier:
    """Sorts titles into the terms of a tree."""

    def __init__(self, matcher: Matcher, tree: CategoryTree) -> None:
        self._tree = tree
        self._language = matcher.ontology.language
        self._finder = CategoryFinder(matcher, tree)
        self._step = int(
            np.clip(_SCORES_AT_ONCE // len(matcher.names.names), 8, _MAX_TITLES_AT_ONCE)
        )
        self._order = shipped_weights().linear("category", TITLE_FEATURES)
        self._confidence = shipped_weights().linear("confidence", CONFIDENCE_FEATURES)

    def classify(
        self,
        texts: Sequence[str],
        titles: Sequence[Title],
        rejected: Sequence[Collection[str]],
        min_confidence: float,
    ) -> Iterator[Link]:
        """A link with all its candidates for each text, given its title and its wrong terms."""
        for start in range(0, len(texts), self._step):
            part = slice(start, start + self._step)
            lists = self._finder.shortlists(texts[part], titles[part])
            scores = self._order.score(lists.features)
            for row, wrong in enumerate(rejected[part]):
                if wrong:
                    is_wrong = [self._tree.ids[term] in wrong for term in lists.terms[row]]
                    scores[row, is_wrong] = _REJECTED_SCORE
            rankings = rank_categories(lists, scores, self._tree)
            for own in zip(texts[part], titles[part], rankings, rejected[part], strict=True):
                yield self._link(*own, min_confidence)

    def _link(
        self,
        text: str,
        title: Title,
        ranking: CategoryRanking,
        rejected: Collection[str],
        min_confidence: float,
    ) -> Link:
        fitted = sigmoid(self._confidence.score(ranking.confidence_features()))
        sure, *above = (fitted**2 if _is_like_a_category(title) else fitted).tolist()
        scale = sure / ranking.lineage_shares[0]
        confidences = [sure, *(scale * share for share in ranking.shares[1:])]
        candidates = list(map(self._candidate, ranking.terms, ranking.names, confidences))
        conflict = contrast(title.core_text, ranking.names[0], self._language)
        if conflict and conflict.is_conflict:
            candidates[0], reason = replace(candidates[0], confidence=0.0), conflict.reason
        elif sure >= min_confidence:
            return Link(text, "broader", tuple(candidates), reason="the text is a kind of the term")
        else:
            reason = "no category is likely enough"
        for term, confidence in zip(ranking.lineage[1:], above, strict=True):
            ancestor = self._candidate(term, self._tree.labels[term], confidence)
            if (
                confidence >= max(_SURE_ANCESTOR, min_confidence)
                and ancestor.term_id not in rejected
            ):
                others = (each for each in candidates if each.term_id != ancestor.term_id)
                reason = "no category below the term is likely enough"
                return Link(text, "broader", (ancestor, *others), reason=reason)
        return Link(text, "no match", tuple(candidates), reason=reason)

    def _candidate(self, term: int, name: str, confidence: float) -> Candidate:
        tree = self._tree
        return Candidate(tree.ids[term], tree.labels[term], round(float(confidence), 3), name)


def _is_like_a_category(title: Title) -> bool:
    """Whether a text is short and plural, as "Pool Sweeps" is, and "Kimono Dress" is not.

    Such a text often names a category that the scheme lacks, which the titles of the fit never do.
    Its confidences are squared, which is near how often they hold for such names.
    """
    return len(title.words) <= _MAX_CATEGORY_WORDS and is_plural(title.written[title.head])
