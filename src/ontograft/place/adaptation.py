"""Fitting the sheet ranker's `Adaptation` to one ontology.

Its own network learns from terms that are hidden in families, as a release adds them. There are
half as many of those as the ontology has terms, so the fit takes less time than encoding them.
The corrections learn from the ontology's past additions, and from the terms that a tuned encoder
has not seen. Each is kept only if it helps on the terms that cross-validation holds back.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.episodes import Episode, release_episode, sample_held_out
from ontograft.hierarchy.features import QueryBlock
from ontograft.hierarchy.mentions import genus_by_term
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import EncoderPair, TermFeatures
from ontograft.ontology import Term
from ontograft.place.fitting import FOLDS, OUTLIER_QUANTILE
from ontograft.place.parent_features import Habits, ParentFeatures, Shortlist
from ontograft.place.sheet_ranker import Adaptation, score_parents, shipped_models
from ontograft.ranking.calibration import softmax
from ontograft.ranking.mlp import MLP, MLPSettings, cross_fit, listwise_gradient
from ontograft.runtime.parallel import thread_map
from ontograft.runtime.progress import progress

# With fewer terms to hide, the shipped network does better alone.
MIN_OWN_TERMS = 200
HIDDEN_SHARE = 0.5
MIN_HIDDEN = 300
MAX_HIDDEN = 2000
MIN_ADDITIONS = 20
MAX_ADDITIONS = 3000
TRAINING_SHORTLIST = 32
OWN_SETTINGS = MLPSettings(hidden=(48,), epochs=5, decay=4)
CORRECTION_SETTINGS = MLPSettings(hidden=(16,), epochs=5, rate=2e-3, decay=3, min_steps=60)


class SheetExamples(NamedTuple):
    """Queries with known parents.

    Attributes:
        shortlist: Their candidates, with features in half precision.
        targets: By query and candidate, 1 for a true parent and otherwise 0.
        nearest_similarity: Each query's highest cosine to an existing term.
    """

    shortlist: Shortlist
    targets: np.ndarray
    nearest_similarity: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["SheetExamples"]) -> "SheetExamples":
        shortlists, targets, similarities = zip(*parts, strict=True)
        return cls(Shortlist.join(shortlists), np.vstack(targets), np.concatenate(similarities))


class AnsweredSheet(NamedTuple):
    """New terms and the nodes of their true parents, beside an ontology that lacks them."""

    habits: Habits
    queries: Sequence[Term]
    parents: Sequence[Collection[int]]


def episode_sheet(habits: Habits, episode: Episode, with_definitions: bool) -> AnsweredSheet:
    """The terms that an episode hides in the ontology of `habits`, as a sheet."""
    terms = (habits.index.features.terms[node] for node in episode.queries)
    return AnsweredSheet(
        habits.with_index(TaxonomyIndex(habits.index.texts, episode.hierarchy)),
        [Term("", term.label, term.definition if with_definitions else "") for term in terms],
        [{parent for parent, _ in positions} for positions in episode.gold],
    )


def sheet_examples(
    sheets: Iterable[AnsweredSheet], encoders: EncoderPair, length: int
) -> Iterator[SheetExamples]:
    """The examples of some sheets, a block at a time, with shortlists of this length."""

    def blocks() -> Iterator[tuple[AnsweredSheet, ParentFeatures, slice]]:
        for sheet in sheets:
            queries = TermFeatures(sheet.queries, encoders)
            comparison = QueryComparison(sheet.habits.index, queries, together=True)
            features = ParentFeatures(comparison, sheet.habits)
            yield from ((sheet, features, rows) for rows in comparison.blocks())

    def examples(item: tuple[AnsweredSheet, ParentFeatures, slice]) -> SheetExamples:
        sheet, features, rows = item
        block = QueryBlock(features.comparison, rows)
        shortlist = features.shortlist(block, length)
        listed = zip(shortlist.nodes.tolist(), sheet.parents[rows], strict=True)
        targets = [[node in parents for node in nodes] for nodes, parents in listed]
        return SheetExamples(
            shortlist._replace(features=shortlist.features.astype(np.float16)),
            np.array(targets, np.float32),
            block.nearest_similarity(),
        )

    return thread_map(examples, blocks())


def hideable(index: TaxonomyIndex, with_definitions: bool) -> list[int]:
    """The terms that can stand in for new ones."""
    terms = index.features.terms
    return [n for n in index.hierarchy.non_roots if terms[n].definition or not with_definitions]


def hidden_families(
    index: TaxonomyIndex, nodes: Sequence[int], count: int, rng: np.random.Generator
) -> list[Episode]:
    """Episodes that hide about `count` of some nodes. Rounding cannot change which."""
    genus = genus_by_term(index.features, index.hierarchy)
    held_out = sample_held_out(index.hierarchy, nodes, in_families=True, budget=count, rng=rng)
    return [release_episode(index.hierarchy, queries, genus) for queries in held_out]


def hidden_count(index: TaxonomyIndex) -> int:
    return min(max(round(HIDDEN_SHARE * len(index.hierarchy)), MIN_HIDDEN), MAX_HIDDEN)


def fit_own(examples: SheetExamples, own_share: float, rng: np.random.Generator) -> Adaptation:
    """The adaptation with the ontology's own network, and no corrections."""
    features, targets = examples.shortlist.features, examples.targets
    answered = np.flatnonzero(targets.any(axis=1))
    outlier_similarity = float(np.quantile(examples.nearest_similarity, OUTLIER_QUANTILE))
    if not len(answered):
        return Adaptation(outlier_similarity=outlier_similarity)
    own = MLP.fit(features, targets, answered, listwise_gradient, OWN_SETTINGS, rng)
    return Adaptation(own, own_share=own_share, outlier_similarity=outlier_similarity)


class AdaptationFitter:
    """Fits the adaptation for terms with definitions, or for terms without."""

    def __init__(
        self, habits: Habits, encoders: EncoderPair, with_definitions: bool, seed: int
    ) -> None:
        self._habits = habits
        self._encoders = encoders
        self._with_definitions = with_definitions
        self._seed = seed
        self._rng = np.random.default_rng(seed)

    def fit(
        self, own_share: float, added_nodes: Collection[int], trained_nodes: Collection[int]
    ) -> Adaptation:
        """Fit all that there are terms enough for.

        Args:
            own_share: The share of a score that is to come from the ontology's own network.
            added_nodes: The terms that the ontology has gained since an earlier release.
            trained_nodes: The terms that the tuned encoder, if there is one, trained on.
        """
        index = self._habits.index
        nodes = hideable(index, self._with_definitions)
        adaptation = Adaptation()
        # The corrections have to learn from terms that the ontology's own network has not seen.
        unseen = [n for n in nodes if n not in trained_nodes] if self._encoders.tuned else []
        added = [n for n in nodes if n in added_nodes]
        for_corrections = {*unseen, *added}
        others = [node for node in nodes if node not in for_corrections]
        if len(others) >= MIN_OWN_TERMS:
            episodes = hidden_families(index, others, hidden_count(index), self._rng)
            adaptation = fit_own(self._examples(episodes), own_share, self._rng)
        if len(added) >= MIN_ADDITIONS:
            examples = self._examples([self._past_release(added)])
            history = self._correction(examples, examples.shortlist.features, adaptation)
            adaptation = replace(adaptation, history=history)
        if len(unseen) >= MIN_ADDITIONS:
            examples = self._examples(hidden_families(index, unseen, len(unseen), self._rng))
            tuned = self._correction(examples, examples.shortlist.tuned_features, adaptation)
            adaptation = replace(adaptation, tuned=tuned)
        return adaptation

    def _past_release(self, added: Sequence[int]) -> Episode:
        """The additions as one sheet. If they are very many, the others stay in the ontology."""
        hierarchy = self._habits.index.hierarchy
        most = min(MAX_ADDITIONS, len(hierarchy) // 2)
        queries = sorted(self._rng.permutation(added)[:most].tolist())
        return release_episode(hierarchy, queries, genus={})

    def _examples(self, episodes: Sequence[Episode]) -> SheetExamples:
        sheets = (episode_sheet(self._habits, one, self._with_definitions) for one in episodes)
        # Every list must be as long as the shortest, which has the top and the terms that are left.
        length = min(TRAINING_SHORTLIST, *(len(one.hierarchy.terms) + 1 for one in episodes))
        parts = []
        with progress("Learning the ontology", sum(len(e.queries) for e in episodes)) as advance:
            for part in sheet_examples(sheets, self._encoders, length):
                parts.append(part)
                advance(len(part.targets))
        return SheetExamples.join(parts)

    def _correction(self, examples: SheetExamples, inputs: np.ndarray, so_far: Adaptation) -> MLP:
        """A residual network, or none if it makes held-back terms' true parents less likely."""
        shortlist, targets = examples.shortlist, examples.targets
        answered = targets.any(axis=1)
        if answered.sum() < MIN_ADDITIONS:
            return MLP([])
        before = score_parents(shortlist, shipped_models(shortlist.names).parent, so_far).final
        before, inputs, targets = before[answered], inputs[answered], targets[answered]
        folds = np.arange(len(targets)) % FOLDS
        network, after = cross_fit(
            inputs, targets, folds, listwise_gradient, CORRECTION_SETTINGS, self._seed, before
        )

        def likelihood(scores: np.ndarray) -> float:
            return float(np.log((softmax(scores) * targets).sum(axis=1) + 1e-7).mean())

        return network if likelihood(after) > likelihood(before) else MLP([])
