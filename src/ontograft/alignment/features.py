"""The features of candidate pairs: their names word by word, their neighbours, their definitions.

`alignment.ranker` says what each feature means. Of two terms' names, the few pairs that are closest
by their letters are compared by their words, and the best of those gives the features.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse

from ontograft.alignment.nodes import NameScope, Nodes
from ontograft.alignment.thesaurus import AlignmentThesaurus, WordEdit
from ontograft.ranking.topk import top_k_by_group
from ontograft.runtime.parallel import thread_map
from ontograft.text.abbreviations import code_similarity, initials, is_code
from ontograft.text.lexical import (
    HashedTokens,
    LexicalIndex,
    expand_ranges,
    incidence_matrix,
    values_at,
)
from ontograft.text.tokens import words

Columns = dict[str, np.ndarray]

_NAME_PAIRS_COMPARED = 4
_PAIRS_AT_ONCE = 10_000
_PRODUCTS_AT_ONCE = 20_000
# A word is unmatched if no word of the other name is this similar.
_MATCHED = 0.5
# A longer edit between two names says nothing about any one word.
_MAX_EDIT_WORDS = 2
# By scope, what using a name costs when the pair of names to compare is chosen.
_SCOPE_COST = np.array([0, 0.04, 0.08, 0.25])
# A pair counts as mapped, for its neighbours, from this probability up.
_MAPPED = 0.2


@dataclass(frozen=True)
class NameComparison:
    """How the names of some pairs of nodes agree.

    Attributes:
        names: For each pair, its closest two names.
        features: Those of the two names.
        unmatched: For each pair and side, the words that the other name lacks; -1 pads them.
    """

    names: np.ndarray
    features: Columns
    unmatched: np.ndarray

    def edit(self, pair: int) -> WordEdit:
        first, second = self.unmatched[pair].tolist()
        return tuple(w for w in first if w >= 0), tuple(w for w in second if w >= 0)


class _WordTotals(NamedTuple):
    """Sums over the words of a name, against another name.

    Attributes:
        weight: Of all its words.
        missing: The weight that the other lacks.
        unexplained: The part of that which is neither optional nor implied by the other's context.
        unmatched: The number of words that have no like in the other.
        essential: How essential those are.
        lookalike: The similarity that comes only from words that look alike.
        modifiers: How much of the unexplained is in unmatched words before the last.
    """

    weight: np.ndarray
    missing: np.ndarray
    unexplained: np.ndarray
    unmatched: np.ndarray
    essential: np.ndarray
    lookalike: np.ndarray
    modifiers: np.ndarray


class NameComparer:
    """Compares the names of pairs of nodes, by what the thesaurus knows at the time."""

    def __init__(self, nodes: Nodes, thesaurus: AlignmentThesaurus) -> None:
        names = self._names = nodes.names
        self._thesaurus = thesaurus
        self._sorted = np.array([" ".join(key) for key in names.keys], object)
        self._unspaced = np.array(["".join(words) for words in names.words], object)
        self._is_code = np.array([is_code(text) for text in names.texts], bool)
        # For each node, the roots in its own names, and in those of the two levels above it.
        places = [names.owner, thesaurus.roots[names.word]]
        own = incidence_matrix(places, nodes.count, len(names.vocabulary))
        self._own_roots = own.sorted_indices()
        above = nodes.up @ own
        self._context_roots = (own + above + nodes.up @ above).sorted_indices()

    def compare(self, pairs: np.ndarray) -> NameComparison:
        chunks = np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1)
        parts = list(thread_map(self._compare, chunks))
        return NameComparison(
            np.concatenate([part.names for part in parts]),
            {key: np.concatenate([p.features[key] for p in parts]) for key in parts[0].features},
            np.concatenate([part.unmatched for part in parts]),
        )

    def _compare(self, pairs: np.ndarray) -> NameComparison:
        names = self._names
        # Every name of the first node with every name of the second. `both` has a row a side.
        pair, first = names.names_of(pairs[:, 0])
        which, second = names.names_of(pairs[pair, 1])
        pair, both = pair[which], np.array([first[which], second])
        spelling = cpdist(*self._sorted[both], scorer=Indel.normalized_similarity)
        cost = _SCOPE_COST[names.scope[both]].sum(axis=0)
        # The two labels, which cost nothing, are always among those compared.
        kept = top_k_by_group(pair, spelling - cost + (cost == 0), _NAME_PAIRS_COMPARED)
        pair, both, cost = pair[kept], both[:, kept], cost[kept]

        features, unmatched = self._word_features(both)
        unspaced_spelling = cpdist(*self._unspaced[both], scorer=Indel.normalized_similarity)
        features["spelling"] = np.maximum(spelling[kept], unspaced_spelling)
        closeness = 0.01 * features["spelling"] - features["missing"] - features["unexplained"]
        best = top_k_by_group(pair, closeness / 2 - cost, 1)
        labels = np.zeros(len(pairs))
        np.maximum.at(labels, pair, (cost == 0) * (1 - features.pop("missing")))
        features = {name: values[best] for name, values in features.items()}
        features |= {"labels": labels, **self._whole_name_features(both[:, best])}
        return NameComparison(both.T[best], features, unmatched[best])

    def _word_features(self, both: np.ndarray) -> tuple[Columns, np.ndarray]:
        """For pairs of names, the features of their words, and their unmatched words."""
        names, thesaurus = self._names, self._thesaurus
        count = both.shape[1]
        rows, word_ids = zip(*map(names.words_of, both), strict=True)
        # Every word of the first name with every word of the second, by their places in `word_ids`.
        sizes = names.lengths[both[1]]
        places = expand_ranges((np.cumsum(sizes) - sizes)[rows[0]], sizes[rows[0]])
        first, second = word_ids[0][places[0]], word_ids[1][places[1]]
        similarity = thesaurus.similarity(first, second)
        partial = np.flatnonzero((similarity > 0) & (similarity < 1))
        lookalikes = partial[thesaurus.are_lookalikes(first[partial], second[partial])]

        unmatched = np.full((count, 2, _MAX_EDIT_WORDS), -1)
        totals = []
        for side, (row, word, place) in enumerate(zip(rows, word_ids, places, strict=True)):
            best, best_lookalike = np.zeros((2, len(word)))
            np.maximum.at(best, place, similarity)
            np.maximum.at(best_lookalike, place[lookalikes], similarity[lookalikes])
            is_unmatched = best < _MATCHED
            other_nodes = names.node[both[1 - side]]
            totals.append(self._totals(row, word, best, best_lookalike, other_nodes))
            at = np.flatnonzero(is_unmatched & (totals[-1].unmatched <= _MAX_EDIT_WORDS)[row])
            column = np.arange(len(at)) - np.searchsorted(row[at], row[at])
            unmatched[row[at], side, column] = word[at]

        # Each field now has a row for each side.
        sums = _WordTotals(*np.swapaxes(totals, 0, 1))
        unmatched[(sums.unmatched > _MAX_EDIT_WORDS).any(axis=0)] = -1
        is_empty = (sums.weight == 0).any(axis=0)
        weight = sums.weight.sum(axis=0) + 1e-9
        swaps = np.flatnonzero((sums.unmatched == 1).all(axis=0))
        contrasts = np.zeros(count)
        contrasts[swaps] = thesaurus.contrasts(unmatched[swaps, 0, 0], unmatched[swaps, 1, 0])
        one_holds_other = (sums.unmatched == 0).any(axis=0)
        features = {
            "missing": np.where(is_empty, 1, sums.missing.sum(axis=0) / weight),
            "unexplained": np.where(is_empty, 1, sums.unexplained.sum(axis=0) / weight),
            "both_differ": np.minimum(sums.missing.min(axis=0), 1),
            "essential": np.minimum(sums.essential.sum(axis=0), 1),
            "lookalike": np.minimum(sums.lookalike.max(axis=0), 1),
            "narrower": np.minimum(sums.modifiers.sum(axis=0), 1) * one_holds_other,
            "contrast": contrasts / (contrasts + 1),
        }
        return features, unmatched

    def _totals(
        self,
        row: np.ndarray,
        word: np.ndarray,
        similarity: np.ndarray,
        lookalike_similarity: np.ndarray,
        other_nodes: np.ndarray,
    ) -> _WordTotals:
        """Sum up one side's words, each with its pair's `row` and its best match's similarity."""
        thesaurus = self._thesaurus
        weight, is_mark = thesaurus.weights[word], thesaurus.is_mark[word]
        is_unmatched = similarity < _MATCHED
        # "Inner layer" is the "retina inner layer" if it is part of the retina.
        # A number or a letter is implied only by another name of the term itself.
        place = other_nodes[row], thesaurus.roots[word]
        is_implied = values_at(self._context_roots, *place) > 0
        is_implied[is_mark] = values_at(self._own_roots, *(p[is_mark] for p in place)) > 0
        unexplained = (1 - similarity) * (1 - thesaurus.optional[word])
        unexplained *= 1 - 0.7 * is_implied
        is_before_last = np.diff(row, append=-1) == 0

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(row, values, len(other_nodes))

        return _WordTotals(
            weight=total(weight),
            missing=total(weight * (1 - similarity)),
            unexplained=total(weight * unexplained),
            unmatched=total(is_unmatched),
            essential=total(is_unmatched * thesaurus.essential[word]),
            lookalike=total(similarity * (similarity == lookalike_similarity)),
            modifiers=total(is_unmatched * unexplained * is_before_last),
        )

    def _whole_name_features(self, both: np.ndarray) -> Columns:
        names = self._names
        first, second = both
        same_words = (self._sorted[first] == self._sorted[second]) & (names.lengths[first] > 0)
        same = same_words.copy()
        same[same_words] = [names.are_same(*pair) for pair in both.T[same_words].tolist()]
        misleading = same_words & ~same
        misleading[misleading] = [names.plainly_differ(*p) for p in both.T[misleading].tolist()]
        is_code, scopes = self._is_code[both], names.scope[both]
        is_initials, symbol = np.zeros((2, len(first)))
        for at in np.flatnonzero((is_code[0] != is_code[1]) & ~same_words).tolist():
            code, name = (
                names.texts[n] for n in (both[:, at] if is_code[0, at] else both[::-1, at])
            )
            is_initials[at] = code == initials(name)
            symbol[at] = code_similarity(code, name)
        return {
            "same": same,
            "misleading": misleading,
            "code": same_words & is_code.any(axis=0) & (scopes > NameScope.LABEL).any(axis=0),
            "initials": is_initials,
            "symbol": symbol,
            "exact": (scopes == NameScope.EXACT).sum(axis=0),
            "related": (scopes == NameScope.RELATED).sum(axis=0),
            "inexact": (scopes == NameScope.INEXACT).sum(axis=0),
        }


def structure_features(nodes: Nodes, pairs: np.ndarray, probabilities: np.ndarray) -> Columns:
    """For each pair: whether their parents, their ancestors and their children are mapped."""
    likely = probabilities > _MAPPED
    mapped = sparse.csr_array((probabilities[likely], pairs[likely].T), shape=(nodes.count,) * 2)
    has_partner = np.minimum(mapped.sum(axis=0) + mapped.sum(axis=1), 1)

    two_up = (nodes.up + nodes.up @ nodes.up).sign()
    three_up = (two_up + two_up @ nodes.up).sign()
    # That two terms are both somewhere under the root says nothing.
    share_below = (three_up.sum(axis=0) + 1) / np.bincount(nodes.side)[nodes.side]
    to_ancestors = three_up.multiply(np.sqrt(np.clip(1 - share_below, 0, 1))).tocsr()

    def count_mapped(neighbours: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """How many neighbours are mapped to each other, and how many of each are mapped at all."""
        to_each_other = row_products((neighbours @ mapped).tocsr(), neighbours, pairs)
        return to_each_other, (neighbours @ has_partner)[pairs.T]

    parents, _ = count_mapped(nodes.up)
    ancestors, mapped_above = count_mapped(to_ancestors)
    children, mapped_below = count_mapped(nodes.up.T.tocsr())
    return {
        "parents": np.minimum(parents, 1),
        "ancestors": ancestors / (mapped_above.mean(axis=0) + 0.5),
        "apart": np.minimum(mapped_above.min(axis=0), 1) * (1 - np.minimum(ancestors, 1)),
        "children": children / (mapped_below.mean(axis=0) + 0.5),
    }


class DefinitionVectors:
    """Definitions as TF-IDF vectors. They are never encoded, which would take ten times as long."""

    def __init__(self, nodes: Nodes) -> None:
        self._is_defined = np.array([bool(term.definition) for term in nodes.terms])
        on_both_sides = (
            self._is_defined[: nodes.split].any() and self._is_defined[nodes.split :].any()
        )
        texts = [words(term.definition) if on_both_sides else () for term in nodes.terms]
        bags = HashedTokens(texts).bags()
        self._vectors = LexicalIndex(bags).weigh(bags)

    def compare(self, pairs: np.ndarray) -> Columns:
        return {
            "defined": self._is_defined[pairs].all(axis=1),
            "definitions": row_products(self._vectors, self._vectors, pairs),
        }


def row_products(
    first: sparse.csr_array, second: sparse.csr_array, pairs: np.ndarray
) -> np.ndarray:
    """For each pair, the dot product of a row of each matrix."""
    parts = np.array_split(pairs, len(pairs) // _PRODUCTS_AT_ONCE + 1)
    return np.concatenate([first[p[:, 0]].multiply(second[p[:, 1]]).sum(axis=1) for p in parts])
