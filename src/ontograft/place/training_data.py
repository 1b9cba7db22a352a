"""The training data for placing terms alone: held-out episodes, as features and targets.

The episodes come from the ontology itself. One with too few terms gets more from the bundled
example, since the features mean the same in any ontology.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ontograft import example
from ontograft.hierarchy.arrays import concatenate_fields
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.episodes import (
    Episode,
    flat_episode,
    independent_episode,
    sample_held_out,
)
from ontograft.hierarchy.features import QueryBlock
from ontograft.hierarchy.graph import NO_TERM, Hierarchy, number_terms
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex, TextIndex, degrees
from ontograft.hierarchy.term_features import EncoderPair, TermFeatures
from ontograft.ontology import Ontology, Term
from ontograft.ranking.mlp import PADDING
from ontograft.runtime.parallel import thread_map
from ontograft.runtime.progress import progress

# Each term is held out about twice, within these bounds on the total.
MIN_QUERIES = 1000
MAX_QUERIES = 6000
# An ontology with fewer terms to learn from also gets so many queries from the example.
ENOUGH_TERMS = 200
EXAMPLE_QUERIES = 900
# However many roots a taxonomy has, it seldom gains one.
NEW_ROOT_SHARE = 0.03
SHORTLIST = 48


class TrainingEpisode(NamedTuple):
    """An episode with its texts.

    Attributes:
        texts: The index of the candidates' texts.
        terms: The terms by node, from which the queries are taken.
        episode: The graph, the queries and their answers.
        is_unseen: Whether no tuned encoder has trained on the queries.
    """

    texts: TextIndex
    terms: Sequence[Term]
    episode: Episode
    is_unseen: bool = True

    @property
    def queries(self) -> list[Term]:
        return [self.terms[node] for node in self.episode.queries]


class ChildExamples(NamedTuple):
    """Features and targets for a `SlotRanker`.

    Attributes:
        counts, leaf_targets: For each true parent that has children.
        features, targets: For each candidate child of those parents.
    """

    counts: np.ndarray
    leaf_targets: np.ndarray
    features: np.ndarray
    targets: np.ndarray


class RankerExamples(NamedTuple):
    """Features and targets for the four networks of a `PositionRanker`.

    Attributes:
        parent_features, parent_targets, rerank_features: By query and shortlisted
            parent. A short list is filled up with targets of `PADDING`.
        nearest_similarity: By query.
    """

    parent_features: np.ndarray
    parent_targets: np.ndarray
    rerank_features: np.ndarray
    nearest_similarity: np.ndarray
    children: ChildExamples


def training_episodes(
    index: TaxonomyIndex,
    encoders: EncoderPair,
    with_definitions: bool,
    trained_nodes: Collection[int],
    rng: np.random.Generator,
) -> Iterator[TrainingEpisode]:
    """The episodes to fit a ranker on, first those of terms that the tuned encoder has not seen."""
    hierarchy = index.hierarchy
    terms = index.features.terms
    placed = hierarchy.non_roots
    # A root with no child teaches nothing.
    roots = [node for node in hierarchy.children[NO_TERM] if hierarchy.children[node]]
    placed += rng.permutation(roots)[: int(NEW_ROOT_SHARE * len(placed))].tolist()
    suitable = [node for node in placed if terms[node].definition] if with_definitions else placed
    has_enough = len(suitable) >= ENOUGH_TERMS
    eligible = suitable if has_enough else placed

    unseen = [node for node in eligible if node not in trained_nodes]
    seen = [node for node in eligible if node in trained_nodes]
    remaining = MAX_QUERIES
    for nodes, is_unseen in ((unseen, True), (seen, False)):
        budget = min(remaining, max(2 * len(nodes), MIN_QUERIES))
        for episode in _sample_episodes(hierarchy, nodes, budget, rng):
            remaining -= len(episode.queries)
            yield TrainingEpisode(index.texts, terms, episode, is_unseen)
    if not has_enough:
        is_defined = 2 * sum(bool(term.definition) for term in terms) >= len(terms)
        is_flat = 4 * len(placed) < len(hierarchy.terms)
        yield from _example_episodes(encoders, rng, is_defined=is_defined, is_flat=is_flat)


def _example_episodes(
    encoders: EncoderPair,
    rng: np.random.Generator,
    *,
    is_defined: bool,
    is_flat: bool,
) -> Iterator[TrainingEpisode]:
    """Episodes of the bundled example, made to lack definitions or edges if the ontology does."""
    terms, hierarchy = number_terms(Ontology.load(example.ONTOLOGY).terms.values())
    candidates = terms if is_defined else [replace(term, definition="") for term in terms]
    texts = TextIndex(TermFeatures(candidates, encoders))
    budget = EXAMPLE_QUERIES
    if is_flat:
        for queries in sample_held_out(hierarchy, hierarchy.terms, False, budget, rng):
            episode = flat_episode(independent_episode(hierarchy, queries), rng)
            yield TrainingEpisode(texts, terms, episode)
        budget //= 4  # Some episodes keep their edges, since children are learnt from those.
    for episode in _sample_episodes(hierarchy, hierarchy.terms, budget, rng):
        yield TrainingEpisode(texts, terms, episode)


def _sample_episodes(
    hierarchy: Hierarchy, nodes: list[int], budget: int, rng: np.random.Generator
) -> list[Episode]:
    held_out = sample_held_out(hierarchy, nodes, in_families=False, budget=budget, rng=rng)
    return [independent_episode(hierarchy, queries) for queries in held_out]


def build_examples(
    episodes: Sequence[TrainingEpisode], encoders: EncoderPair, with_definitions: bool
) -> RankerExamples:
    """The examples of all the episodes, in their order."""

    def with_query_features() -> Iterator[tuple[TrainingEpisode, TermFeatures]]:
        for training in episodes:
            queries = [
                Term("", term.label, term.definition if with_definitions else "")
                for term in training.queries
            ]
            yield training, TermFeatures(queries, encoders)

    def examples_by_block(item: tuple[TrainingEpisode, TermFeatures]) -> list[RankerExamples]:
        training, queries = item
        index = TaxonomyIndex(training.texts, training.episode.hierarchy)
        comparison = QueryComparison(index, queries, together=False)
        blocks = (QueryBlock(comparison, rows) for rows in comparison.blocks())
        return [_block_examples(block, training.episode) for block in blocks]

    total = sum(len(training.episode.queries) for training in episodes)
    parts: list[RankerExamples] = []
    # The parents' features are most of the memory, so they go straight to their final place.
    parent_features = np.zeros(0, np.float32)
    done = 0
    with progress("Learning the ontology", total) as advance:
        for blocks in thread_map(examples_by_block, with_query_features()):
            for block in blocks:
                count, *shape = block.parent_features.shape
                if not done:
                    parent_features = np.empty((total, *shape), np.float16)
                parent_features[done : done + count] = block.parent_features
                parts.append(block._replace(parent_features=np.zeros(0)))
                done += count
                advance(count)
    return concatenate_fields(parts)._replace(parent_features=parent_features)


def _true_parents(block: QueryBlock, episode: Episode) -> list[list[int]]:
    return [sorted({parent for parent, _ in episode.gold[row]}) for row in block.rows]


def _block_examples(block: QueryBlock, episode: Episode) -> RankerExamples:
    count = len(block.rows)
    true_parents = _true_parents(block, episode)
    nodes, columns = block.shortlist(SHORTLIST)

    def by_query(values: np.ndarray, fill: float = 0) -> np.ndarray:
        values = values.reshape(count, len(nodes) // count, *values.shape[1:])
        widths = [(0, 0), (0, SHORTLIST - values.shape[1]), (0, 0)]
        return np.pad(values, widths[: values.ndim], constant_values=fill)

    shortlisted = zip(nodes.tolist(), columns, strict=True)
    is_true_parent = [node in true_parents[column] for node, column in shortlisted]
    return RankerExamples(
        parent_features=by_query(block.parent_features(nodes, columns)),
        parent_targets=by_query(np.array(is_true_parent, np.float32), fill=PADDING),
        rerank_features=by_query(block.rerank_features(nodes, columns)),
        nearest_similarity=block.nearest_similarity(),
        children=child_examples(block, episode),
    )


def child_examples(block: QueryBlock, episode: Episode) -> ChildExamples:
    """Children are learnt under the true parents alone, whether or not those were shortlisted."""
    gold = [episode.gold[row] for row in block.rows]
    true_parents = _true_parents(block, episode)
    parents = np.concatenate(true_parents)
    columns = np.repeat(np.arange(len(gold)), [len(own) for own in true_parents])
    has_children = degrees(block.comparison.child_matrix)[parents] > 0
    parents, columns = parents[has_children], columns[has_children]
    candidates = block.child_candidates(parents, columns)
    is_leaf = [
        (parent, NO_TERM) in gold[column] for parent, column in zip(parents, columns, strict=True)
    ]
    is_true_child = [
        (parents[index], child) in gold[columns[index]]
        for index, child in zip(candidates.parent_index, candidates.child, strict=True)
    ]
    return ChildExamples(
        counts=np.bincount(candidates.parent_index, minlength=len(parents)),
        leaf_targets=np.array(is_leaf, np.float32),
        features=block.child_features(parents, columns, candidates).astype(np.float16),
        targets=np.array(is_true_child, np.float32),
    )
