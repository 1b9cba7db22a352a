"""Queries compared with candidates: cosines of vectors, TF-IDF scores and mentions of names.

A *view* is one way to compare them, and gives a matrix with a row for each candidate and a column
for each query. The matrices are computed for a block of queries at a time, to bound the memory.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.mentions import NameMentions, PairValues
from ontograft.hierarchy.taxonomy_index import PREDICTED_PARENT, TaxonomyIndex, TextIndex
from ontograft.hierarchy.term_features import TermFeatures

# A dense view is the cosine between a field of the query and a field of the candidate.
DENSE_VIEWS = [
    ("full", "full"),
    ("label", "label"),
    ("genus", "label"),
    ("genus", "genus"),
    ("head", "head"),
    ("parent of full", "full"),
    ("parent of label", "label"),
    ("full", "centroid"),
]
TUNED_VIEWS = [("tuned", "tuned"), ("parent of tuned", "tuned")]
# A lexical view is the TF-IDF cosine between the same bag of both.
LEXICAL_VIEWS = ["words", "letters", "head", "start", "opening"]
# A coverage view is the share of the candidate's label that this bag of the query holds.
COVERAGE_VIEWS = ["label", "opening"]

BLOCK_CELLS = 1 << 19
MIN_BLOCK_QUERIES = 24
MAX_BLOCK_QUERIES = 64


class QueryComparison:
    """Some queries and all their candidates.

    Args:
        index: The ontology.
        queries: The features of the queries.
        together: Whether the queries are candidates too, numbered after the ontology's nodes.
        allowed: A mask of the nodes that may be candidates, if not all may.

    Attributes:
        first_new: The number of the ontology's nodes, and so the node of the first query.
        size: The number of nodes, with the queries if they are candidates.
        parent_matrix, child_matrix: The ontology's edges, among all those nodes.
        is_candidate: A mask of the nodes that count.
        candidate_count: The fewest candidates that any query has.
        node_features: For each node, its lengths, its graph features and whether it is a query.
    """

    def __init__(
        self,
        index: TaxonomyIndex,
        queries: TermFeatures,
        together: bool,
        allowed: np.ndarray | None = None,
    ) -> None:
        self.index = index
        self.queries = queries
        self.together = together and len(queries) > 1
        self.text_indexes = [index.texts]
        if self.together:
            self.text_indexes.append(TextIndex(queries, idf_from=index.texts))
        candidates = [texts.features for texts in self.text_indexes]
        self.first_new = len(index.hierarchy)
        self.size = sum(map(len, candidates))
        new_nodes = self.size - self.first_new
        self.parent_matrix = resized(index.parent_matrix, self.size)
        self.child_matrix = resized(index.child_matrix, self.size)

        self.is_candidate = np.pad(index.is_present, (0, new_nodes), constant_values=True)
        self.is_candidate[NO_TERM] = True
        if allowed is not None:
            self.is_candidate &= allowed[: self.size]
        self.candidate_count = int(self.is_candidate.sum())
        if self.is_candidate[self.first_new :].any():  # No query is its own candidate.
            self.candidate_count -= 1

        self._query_vectors = queries.vectors | {
            PREDICTED_PARENT + field: index.predict_parents(field, queries.vectors[field])
            for field in index.parent_maps
        }
        self._mentions_by_queries = [NameMentions(terms, queries) for terms in candidates]
        self._mentions_of_queries = [NameMentions(queries, terms) for terms in candidates]
        lengths = np.vstack([terms.length_features for terms in candidates])
        graph_features = np.pad(index.graph_features, ((0, new_nodes), (0, 0)))
        is_new = np.arange(self.size) >= self.first_new
        self.node_features = np.column_stack([lengths, graph_features, is_new]).astype(np.float32)

    def blocks(self) -> list[slice]:
        """Ranges of queries whose views fit in memory together."""
        step = min(max(BLOCK_CELLS // self.size, MIN_BLOCK_QUERIES), MAX_BLOCK_QUERIES)
        count = len(self.queries)
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def mentions(self, rows: slice) -> PairValues:
        """The mentions between some queries and their candidates.

        A pair's values are the strengths with which the query mentions the candidate, followed
        by those with which the candidate mentions the query.
        """
        in_block = np.zeros(len(self.queries), bool)
        in_block[rows] = True
        nodes, queries, values = [], [], []
        for by_queries, of_queries, offset in zip(
            self._mentions_by_queries, self._mentions_of_queries, (0, self.first_new), strict=False
        ):
            is_candidate = self.is_candidate[offset:]
            forward = by_queries.pairs(mentioned=is_candidate, mentioning=in_block)
            nodes.append(forward.mentioned + offset)
            queries.append(forward.mentioning)
            values.append(np.hstack([forward.strengths, np.zeros_like(forward.strengths)]))
            backward = of_queries.pairs(mentioned=in_block, mentioning=is_candidate)
            nodes.append(backward.mentioning + offset)
            queries.append(backward.mentioned)
            values.append(np.hstack([np.zeros_like(backward.strengths), backward.strengths]))
        node, query = np.concatenate(nodes), np.concatenate(queries)
        is_other = node != query + self.first_new
        return PairValues(node[is_other], query[is_other], np.concatenate(values)[is_other])

    def dense(self, views: list[tuple[str, str]], rows: slice) -> Iterator[np.ndarray]:
        """The matrix of each of some dense views, for some queries."""
        existing = self.index.features.vectors | {"centroid": self.index.centroids}
        new = self.queries.vectors | {"centroid": self.queries.vectors["full"]}
        for query_field, candidate_field in views:
            queries = self._query_vectors[query_field][rows].T
            matrix = np.empty((self.size, queries.shape[1]), np.float32)
            np.matmul(existing[candidate_field], queries, out=matrix[: self.first_new])
            if self.together:
                np.matmul(new[candidate_field], queries, out=matrix[self.first_new :])
            yield matrix

    def lexical(self, rows: slice) -> Iterator[np.ndarray]:
        """The matrices of the lexical views and then of the coverage views, for some queries."""
        for field in LEXICAL_VIEWS:
            bags = self.queries.bags[field][rows]
            yield np.vstack([texts.tfidf[field].scores(bags) for texts in self.text_indexes])
        for field in COVERAGE_VIEWS:
            bags = self.queries.bags[field][rows]
            yield np.vstack([texts.tfidf["label"].covered(bags) for texts in self.text_indexes])


def resized(adjacency: sparse.csr_array, size: int) -> sparse.csr_array:
    """The same edges among more nodes."""
    row_ends = np.pad(adjacency.indptr, (0, size - adjacency.shape[0]), mode="edge")
    return sparse.csr_array((adjacency.data, adjacency.indices, row_ends), shape=(size, size))
