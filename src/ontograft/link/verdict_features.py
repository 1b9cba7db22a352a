"""What the verdict's trees read about a phrase and each of its few best candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ontograft.grounding.features import FEATURES, CandidateFinder, Columns
from ontograft.grounding.ranker import RankedShortlists
from ontograft.link.differences import WordDifferences
from ontograft.text.lexical import values_at

# The first few candidates are judged, and those others whose names are most nearly in the phrase.
_FIRST = 3
_CONTAINED = 2
# For each, a feature says how far a candidate is ahead of the best other one in its list.
_LEADS = ("text_cover", "name_cover", "both_covers", "best_cosine", "spelling", "in_names")
_TIE = 0.02


@dataclass(frozen=True)
class JudgedPairs:
    """Pairs of a phrase and a candidate, in order of phrase.

    Attributes:
        row: Each pair's row in the ranked shortlists.
        rank: Its place in that row.
        columns: Its features.
    """

    row: np.ndarray
    rank: np.ndarray
    columns: Columns

    def matrix(self, features: Sequence[str]) -> np.ndarray:
        return np.stack([self.columns[name] for name in features], axis=1, dtype=np.float32)


class VerdictFeatures:
    """Computes the features for one ontology."""

    def __init__(self, finder: CandidateFinder) -> None:
        self._finder = finder
        self._differences = WordDifferences(finder)
        self._children = finder.parents.sum(axis=0)
        self._grandchildren = self._children @ finder.parents
        self._siblings = finder.parents @ self._children

    def pairs(self, ranking: RankedShortlists, has_context: np.ndarray) -> JudgedPairs:
        """The pairs to judge, for at least one phrase."""
        index, features, phrases = self._finder.index, ranking.features, ranking.phrases
        is_listed = ranking.names >= 0
        contained = (
            features["name_cover"] ** 4 * (1 + features["text_head"]) * features["text_cover"]
        )
        row, rank = np.nonzero(_judged(contained) & is_listed)
        name = ranking.names[row, rank]
        term = index.term_of[name]

        def lead(values: np.ndarray) -> np.ndarray:
            values = np.where(is_listed, values, -1)
            second, first = np.sort(values, axis=1)[row, -2:].T
            own = values[row, rank]
            return own - np.where(own < first, first, second)

        covers = features["text_cover"]
        columns = {feature: features[feature][row, rank] for feature in FEATURES}
        columns |= {f"{feature}_lead": lead(features[feature]) for feature in _LEADS}
        columns |= {
            "contained_lead": lead(contained),
            "ties": ((covers[row] >= covers[row, rank, None] - _TIE) & is_listed[row]).sum(axis=1),
            "rank": rank,
            "share": ranking.shares[row, rank],
            "top_share": ranking.shares[row, 0],
            "match": ranking.match_log_odds[row, rank],
            "top_match": ranking.match_log_odds[row, 0],
            "text_words": np.array([len(phrase.words) for phrase in phrases])[row],
            "has_context": has_context[row],
            "is_label": index.labels[term] == name,
            "is_defined": np.diff(self._finder.definition_roots.indptr)[term] > 0,
        }
        columns |= self._kin_features(ranking, row, term)
        return JudgedPairs(row, rank, columns | self._differences.features(phrases, row, name))

    def _kin_features(
        self, ranking: RankedShortlists, row: np.ndarray, term: np.ndarray
    ) -> Columns:
        """How many relatives a candidate has, and how much of its list they take."""
        parents, is_listed = self._finder.parents, ranking.names >= 0
        places = np.nonzero(is_listed)[0], self._finder.term_of[ranking.names[is_listed]]
        shape = len(is_listed), parents.shape[0]
        shares = sparse.csr_array((ranking.shares[is_listed], places), shape=shape)
        by_parent, listed_by_parent = shares @ parents, shares.sign() @ parents
        return {
            "child_share": values_at(by_parent, row, term),
            "grandchild_share": values_at(by_parent @ parents, row, term),
            "family_share": parents[term].multiply(by_parent[row]).sum(axis=1),
            "listed_children": values_at(listed_by_parent, row, term),
            "child_count": self._children[term],
            "grandchild_count": self._grandchildren[term],
            "sibling_count": self._siblings[term],
        }


def _judged(contained: np.ndarray) -> np.ndarray:
    is_judged = np.zeros(contained.shape, bool)
    is_judged[:, :_FIRST] = True
    others = _FIRST + np.argsort(-contained[:, _FIRST:], axis=1, kind="stable")[:, :_CONTAINED]
    np.put_along_axis(is_judged, others, True, axis=1)
    return is_judged
