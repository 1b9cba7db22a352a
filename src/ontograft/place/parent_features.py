"""The shortlist of a new term's parents for the shipped ranker, and their features by name.

To the views of `hierarchy.features` this adds the ontology's own habits of naming and defining,
and how the query compares with whole branches. No feature depends on ids or on file order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.comparison import DENSE_VIEWS, QueryComparison, resized
from ontograft.hierarchy.features import PARENT_FEATURES, TEMPERATURE, QueryBlock
from ontograft.hierarchy.taxonomy_index import MAX_REGRESSION_EDGES, TaxonomyIndex, degrees
from ontograft.place.habits.label_features import LabelFeatures
from ontograft.place.habits.labels import LabelHabits, OntologyWords
from ontograft.place.habits.mentions import MentionHabits, SheetMentions
from ontograft.place.habits.sheet_words import Columns, SheetWords
from ontograft.runtime.index import stored, subkey
from ontograft.text.lexical import character_bags
from ontograft.text.meaning import negates

SHORTLIST = 64
# What a name adds to its term's retrieval score when the query's label has all of its words.
_CONTAINED_NAME_WEIGHT = 0.5
# A power that leaves little of a name that is only partly covered.
_SHARPNESS = 4
_PROBE_PENALTY = 2
_NAME_KINDS = ("label", "conjunct", "synonym")
_BRANCH_VIEWS = ("full", "label")


class Habits:
    """An ontology's habits of naming and defining, which are counted once."""

    def __init__(self, index: TaxonomyIndex, words: OntologyWords) -> None:
        self.index = index
        self.words = words
        self.labels = LabelHabits(index, words)
        self.mentions = MentionHabits(index)
        key = subkey(index.index_key, "generality probes")
        self.generality_probes = stored(
            key, dict[str, np.ndarray], lambda: _generality_probes(index)
        )

    def with_index(self, index: TaxonomyIndex) -> "Habits":
        """The habits of the same terms in another graph, such as that of an episode."""
        return Habits(index, self.words)


def _generality_probes(index: TaxonomyIndex) -> dict[str, np.ndarray]:
    """By field, a ridge regression from a term's vector to the log of its number of children."""
    nodes = np.flatnonzero(index.is_present)
    nodes = nodes[:: len(nodes) // MAX_REGRESSION_EDGES + 1]
    children = np.log1p(degrees(index.child_matrix)[nodes], dtype=np.float32)
    probes = {}
    for field in _BRANCH_VIEWS:
        vectors = index.features.vectors[field][nodes]
        penalty = _PROBE_PENALTY * np.eye(vectors.shape[1], dtype=np.float32)
        targets = vectors.T @ (children - children.mean())
        probes[field] = np.linalg.solve(vectors.T @ vectors + penalty, targets)
    return probes


class Shortlist(NamedTuple):
    """Arrays by query and candidate parent.

    Attributes:
        nodes: The candidates.
        features: Their features from the frozen encoder, which `names` lists.
        tuned_features: Their `QueryBlock.rerank_features`.
    """

    nodes: np.ndarray
    features: np.ndarray
    tuned_features: np.ndarray
    names: tuple[str, ...]

    def feature(self, name: str) -> np.ndarray:
        return self.features[..., self.names.index(name)]

    def at(self, rows: np.ndarray) -> "Shortlist":
        """The shortlist of some of the queries."""
        return Shortlist(
            self.nodes[rows], self.features[rows], self.tuned_features[rows], self.names
        )

    @classmethod
    def join(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        nodes, features, tuned_features, names = zip(*parts, strict=True)
        return cls(np.vstack(nodes), np.vstack(features), np.vstack(tuned_features), names[0])


class ParentFeatures:
    """Shortlists parents for the queries of one comparison, a block at a time."""

    def __init__(self, comparison: QueryComparison, habits: Habits) -> None:
        self.comparison = comparison
        self._words = SheetWords(habits.labels, comparison.queries)
        self._labels = LabelFeatures(self._words)
        self._mentions = SheetMentions(habits.mentions, comparison.queries)
        self._genus_vectors = habits.words.encoder.encode(self._words.genus_phrases)
        self._genus_letters = character_bags(self._words.genus_phrases)
        self._generality = {
            field: np.concatenate(
                [
                    terms.vectors[field] @ probe
                    for terms in (comparison.index.features, comparison.queries)
                ]
            )
            for field, probe in habits.generality_probes.items()
        }
        self.ancestors = resized(comparison.index.ancestor_matrix, comparison.size)
        self._descendants = self.ancestors.T.tocsr()

    def shortlist(self, block: QueryBlock, length: int = SHORTLIST) -> Shortlist:
        """The best candidates by retrieval score, and by having no word that the query lacks."""
        overlaps = self._words.overlaps(block.rows)
        overlaps = {name: values[: self.comparison.size] for name, values in overlaps.items()}
        contained = np.maximum.reduce(
            [
                overlaps[f"{kind}_covered"] ** _SHARPNESS * overlaps[f"{kind}_jaccard"]
                for kind in _NAME_KINDS
            ]
        )
        is_candidate = np.isfinite(block.retrieval_scores).T
        contained *= is_candidate
        nodes, columns = block.shortlist(length, _CONTAINED_NAME_WEIGHT * contained.T)
        rows = block.rows[columns]
        named = {
            **{name: values[nodes, columns] for name, values in overlaps.items()},
            **self._labels.features(nodes, rows),
            **self._mentions.features(nodes, rows),
            **self._branch_features(block, contained, nodes, columns),
            **self._genus_features(block, nodes, columns),
        }
        is_new = nodes >= self.comparison.first_new
        for field, generality in self._generality.items():
            gain = generality[nodes] - generality[rows + self.comparison.first_new]
            named[f"more_general_{field}"] = gain * is_new
            named[f"general_{field}"] = generality[nodes] * is_new
        named["is_conjunct"] = named["conjunct_jaccard"] > 0.999
        named["is_negated"] = self._are_negated(nodes, rows, named["differs_by_negator"])
        added = np.array(list(named.values()), np.float32).T
        features = np.hstack([block.parent_features(nodes, columns), added], dtype=np.float32)
        shape = (len(block.rows), len(nodes) // len(block.rows))
        return Shortlist(
            nodes=nodes.reshape(shape),
            features=features.reshape(*shape, -1),
            tuned_features=block.rerank_features(nodes, columns).reshape(*shape, -1),
            names=(*PARENT_FEATURES, *named),
        )

    def _are_negated(self, nodes: np.ndarray, rows: np.ndarray, doubted: np.ndarray) -> np.ndarray:
        """Of the `doubted` pairs, those in which the query negates a word of the node's label."""
        comparison, is_negated = self.comparison, np.zeros(len(nodes), bool)
        old, new = comparison.index.features.terms, comparison.queries.terms
        for pair in np.flatnonzero(doubted):
            node = nodes[pair]
            parent = old[node] if node < comparison.first_new else new[node - comparison.first_new]
            is_negated[pair] = negates(new[rows[pair]].label, parent.label)
        return is_negated

    def _genus_features(self, block: QueryBlock, nodes: np.ndarray, columns: np.ndarray) -> Columns:
        """How like each node's label is to the genus of the definition, in meaning and letters."""
        comparison = self.comparison
        phrases = self._words.genus_phrases
        has_genus = np.array([bool(phrases[row]) for row in block.rows])
        vectors, letters = self._genus_vectors[block.rows], self._genus_letters[block.rows]
        indexes = comparison.text_indexes
        views = {
            "meaning": [texts.features.vectors["label"] @ vectors.T for texts in indexes],
            "letters": [texts.tfidf["letters"].scores(letters) for texts in indexes],
        }
        features = {}
        for name, parts in views.items():
            similarity = np.vstack(parts)[nodes, columns].reshape(len(block.rows), -1)
            similarity = np.maximum(similarity, 0) * has_genus[:, None]
            gap = similarity - similarity.max(axis=1, keepdims=True)
            features[f"genus_{name}"] = similarity.ravel()
            features[f"genus_{name}_sharp"] = similarity.ravel() ** _SHARPNESS
            features[f"genus_{name}_vote"] = (similarity * np.exp(gap / TEMPERATURE)).ravel()
        return features

    def _branch_features(
        self, block: QueryBlock, contained: np.ndarray, nodes: np.ndarray, columns: np.ndarray
    ) -> Columns:
        """How the query compares with all that is above and below each node."""
        distinct, which = np.unique(nodes, return_inverse=True)
        above, below = self.ancestors[distinct], self._descendants[distinct]
        ancestors = np.maximum(degrees(above), 1)[which]
        descendants = np.maximum(degrees(below), 1)[which]
        share = block.relevance / block.relevance.sum(axis=0)
        in_subtree = (below @ share)[which, columns]
        features = {
            "subtree_relevance": np.sqrt(in_subtree),
            "mean_subtree_relevance": np.sqrt(in_subtree / descendants),
            "path_relevance": np.sqrt((above @ share)[which, columns]),
            "contained_name": contained[nodes, columns],
            "best_contained_name": contained.max(axis=0)[columns],
            "contained_name_above": np.log1p((above @ contained)[which, columns]),
            "contained_name_below": np.log1p((below @ contained)[which, columns]),
        }
        index, queries = self.comparison.index, self.comparison.queries
        is_old = distinct < self.comparison.first_new
        for field in _BRANCH_VIEWS:
            similarity = block.views[DENSE_VIEWS.index((field, field))].similarity
            features[f"path_{field}"] = (above @ similarity)[which, columns] / ancestors
            features[f"subtree_{field}"] = (below @ similarity)[which, columns] / descendants
            # A query that looks like the candidate's parent is seldom its child.
            old = index.features.vectors[field][distinct[is_old]]
            new = queries.vectors[field][distinct[~is_old] - self.comparison.first_new]
            its_parent = index.predict_parents(field, np.vstack([old, new]))
            to_query = its_parent @ queries.vectors[field][block.rows].T
            features[f"parent_of_its_{field}"] = to_query[which, columns]
        return features
