"""The candidates' side of a comparison: TF-IDF indexes of their texts, and their graph's features.

The texts are indexed once. Each episode pairs that index with its own graph, in which some terms
are held out.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from ontograft.hierarchy.arrays import normalize
from ontograft.hierarchy.graph import NO_TERM, Hierarchy
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.runtime.index import stored, stored_property, subkey
from ontograft.text.lexical import LexicalIndex

# The fields for which a term's vector is mapped to a prediction of its parent's. Such a
# prediction is a field too, named with this prefix.
MAPPED_FIELDS = ("full", "label", "tuned")
PREDICTED_PARENT = "parent of "
L2_PENALTY = 1.0
MAX_REGRESSION_EDGES = 20_000
# Depths and subtree sizes are propagated for a fixed number of rounds, which is safe on cycles.
PROPAGATION_ROUNDS = 12
GRAPH_FEATURES = (
    *("children", "parents", "descendants", "namesakes", "grandchildren", "siblings"),
    *("leaf_children", "depth", "is_leaf", "is_top"),
)


class TextIndex:
    """Some terms' features, with a TF-IDF index of each of their bags.

    Args:
        features: The terms' features.
        idf_from: Another index, whose inverse document frequencies to use.
        index_key: Stands for both, so that this can be kept in the ontology's index.
    """

    def __init__(
        self, features: TermFeatures, idf_from: "TextIndex | None" = None, index_key: str = ""
    ) -> None:
        self.features = features

        def index_bags() -> dict[str, LexicalIndex]:
            return {
                field: LexicalIndex(bags, idf_from.tfidf[field] if idf_from else None)
                for field, bags in features.bags.items()
            }

        self.tfidf = stored(subkey(index_key, "tfidf"), dict[str, LexicalIndex], index_bags)


class TaxonomyIndex:
    """An ontology's text index together with a graph, from which terms may be held out.

    Attributes:
        features: The text features of all nodes, also of those that are held out.
        parent_matrix: A row for each node, with a 1 for each of its parents.
        child_matrix: Its transpose.
        is_present: A mask of the terms that are not held out.
        index_key: Stands for the texts and the graph. An episode has none, and is not stored.
    """

    def __init__(self, texts: TextIndex, hierarchy: Hierarchy, index_key: str = "") -> None:
        self.index_key = index_key
        self.texts = texts
        self.features = texts.features
        self.hierarchy = hierarchy
        self.parent_matrix = hierarchy.parent_matrix
        self.child_matrix = self.parent_matrix.T.tocsr()
        self.is_present = degrees(self.parent_matrix) > 0

    @stored_property
    def graph_features(self) -> np.ndarray:
        """Each node's `GRAPH_FEATURES`. Its namesakes are the terms that have its label."""
        up, down = self.parent_matrix, self.child_matrix
        size = len(self.hierarchy)
        children = degrees(down)
        parents = degrees(up)
        share_per_parent = 1 / np.maximum(parents, 1)
        depth = np.zeros(size)
        descendants = np.zeros(size)
        for _ in range(PROPAGATION_ROUNDS):
            depth = up @ (depth + 1) * share_per_parent
            descendants = down @ ((descendants + 1) * share_per_parent)
        _, label_id = np.unique(self.features.names.hashes[:size], return_inverse=True)
        namesakes = np.bincount(label_id, self.is_present)[label_id]
        grandchildren = down @ children
        siblings = up @ children * share_per_parent
        is_leaf = children == 0
        leaf_children = down @ is_leaf
        counts = [children, parents, descendants, namesakes, grandchildren, siblings, leaf_children]
        features = np.column_stack([*np.log1p(counts), depth / 4, is_leaf])
        # The pseudo-node's counts would only tell the ontology's size, which differs in episodes.
        features[NO_TERM] = 0
        is_pseudo_node = np.arange(size) == NO_TERM
        return np.column_stack([features, is_pseudo_node]).astype(np.float32)

    @stored_property
    def ancestor_matrix(self) -> sparse.csr_array:
        """A row for each node, with a 1 for each term within `PROPAGATION_ROUNDS` edges above."""
        is_term = np.arange(len(self.hierarchy)) != NO_TERM
        up = sparse.csr_array(self.parent_matrix * is_term)
        up.eliminate_zeros()
        ancestors = frontier = up
        for _ in range(PROPAGATION_ROUNDS - 1):
            frontier = (frontier @ up).sign()
            ancestors = ancestors + frontier
        ancestors.sum_duplicates()
        return ancestors.sign()

    @cached_property
    def parent_maps(self) -> dict[str, np.ndarray]:
        """By field, the linear map from a term's vector to its parent's, by ridge regression.

        The penalty shrinks the map towards half the identity, and not towards zero.
        """
        child, parent = self.parent_matrix.nonzero()
        edges = np.flatnonzero(parent != NO_TERM)
        stride = len(edges) // MAX_REGRESSION_EDGES + 1
        edges = edges[::stride]
        maps = {}
        for field, vectors in self.features.vectors.items():
            if field in MAPPED_FIELDS:
                x = vectors[child[edges]]
                y = vectors[parent[edges]]
                penalty = L2_PENALTY * np.eye(x.shape[1], dtype=np.float32)
                maps[field] = np.linalg.solve(x.T @ x + penalty, x.T @ y + penalty / 2)
        return maps

    def predict_parents(self, field: str, vectors: np.ndarray) -> np.ndarray:
        """The unit vectors that the parents of terms with these vectors are expected to have."""
        return normalize(vectors @ self.parent_maps[field])

    def vectors(self, field: str, nodes: np.ndarray) -> np.ndarray:
        """Some nodes' vectors in a field, which may be a predicted one."""
        vectors = self.features.vectors
        if field in vectors:
            return vectors[field][nodes]
        source = field.removeprefix(PREDICTED_PARENT)
        return self.predict_parents(source, vectors[source][nodes])

    @stored_property
    def centroids(self) -> np.ndarray:
        """The normalised sum of each term's full vector and those of its children."""
        vectors = self.features.vectors["full"]
        centroids = self.child_matrix @ vectors  # In place from here, since it can be large.
        centroids += vectors
        centroids /= np.sqrt(np.vecdot(centroids, centroids))[:, None] + 1e-9
        return centroids


def degrees(adjacency: sparse.csr_array) -> np.ndarray:
    """The number of entries in each row."""
    return np.diff(adjacency.indptr)
