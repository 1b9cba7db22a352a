"""Scoring `place` by the taxonomy completion protocol, beside a nearest-label baseline.

Every right position of a held-out term is ranked among all the positions that the seed offers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ontograft.core.benchmark import Benchmark, LabelsOnlyOptions
from ontograft.core.evaluation import Evaluation, Mistake, count_mistakes
from ontograft.encoding import Encoder
from ontograft.errors import OptionError
from ontograft.hierarchy.graph import NO_TERM, Hierarchy, NodePosition
from ontograft.hierarchy.ranking import PositionRanking, without_cycles
from ontograft.ontology import Ontology, Term
from ontograft.place.costc import CostcSettings
from ontograft.place.job import Placer
from ontograft.place.protocol import PlacementSplit, given_split, hold_out
from ontograft.place.train import train_place
from ontograft.ranking.intervals import ItemScores, mean_by_item
from ontograft.ranking.metrics import (
    calibration_error,
    completion_metrics,
    rank_metrics,
    rank_scores,
    scaled_reciprocals,
)
from ontograft.ranking.topk import top_k
from ontograft.runtime.config import parse_settings, require_choice
from ontograft.runtime.files import FilePath
from ontograft.text.tokens import humanize
from ontograft.training import Budget, TrainingRecord

BASELINE = "nearest label"
_BELOW_ANY_COSINE = -2
_GOLD_SHOWN = 3


def evaluate_place(
    split: PlacementSplit, model: Encoder | FilePath | None = None, *, seed: int = 0
) -> Evaluation:
    """Place a split's queries in its seed ontology, and score that.

    Only `between_releases` says what to expect of new terms. Hidden terms keep their siblings, so
    they can score far higher; use those to compare models.

    Args:
        split: From `hold_out`, `between_releases` or `given_split` in `place.protocol`.
        model: An encoder, a model folder or an id on Hugging Face; by default, the default model.
        seed: The seed of the ranker's fit and of the bootstrap.

    Returns:
        The scores on all queries, with `scaled_mrr` as the main metric. `breakdown["queries"]` has
        "all", "leaves" and "non-leaves", and `baselines` has "nearest label".

    Raises:
        ModelError: If the model was trained on some of the queries.

    Example:
        >>> from ontograft import example
        >>> split = hold_out(Ontology.load(example.ONTOLOGY), count=20)
        >>> evaluation = evaluate_place(split)
        >>> evaluation.scores["count"], list(evaluation.baselines)
        (20, ['nearest label'])
    """
    encoder = Encoder.load(model, split.seed.language)
    split.refuse_seen(TrainingRecord.read(encoder.folder).term_ids)
    engine = Placer(split.seed, encoder, seed=seed).engine
    nodes = [*engine.terms, *(split.queries if split.together else ())]
    node_of = {term.id: node for node, term in enumerate(nodes)}
    gold = [{(node_of[p], node_of[c]) for p, c in split.gold[query.id]} for query in split.queries]
    slots = np.ones(len(nodes), int) if split.parents_only else _count_slots(engine.hierarchy)

    def score_queries(rankings: Sequence[PositionRanking]) -> list[_ScoredQuery]:
        return [
            _ScoredQuery(query, right, ranking, _ranks(ranking, right, slots, split.parents_only))
            for query, right, ranking in zip(split.queries, gold, rankings, strict=True)
            if right
        ]

    rankings = engine.rank(split.queries, split.together, None, len(nodes))
    if split.together:
        rankings = without_cycles(rankings, len(engine.terms))
    scored = score_queries(rankings)
    baseline = score_queries(_nearest_labels(split, nodes, engine.encoder))
    return replace(
        _with_breakdown(scored, split, seed),
        baselines={BASELINE: _with_breakdown(baseline, split, seed)},
        errors=count_mistakes(_mistakes(scored, nodes, split.parents_only)),
    )


class _ScoredQuery(NamedTuple):
    term: Term
    gold: set[NodePosition]
    ranking: PositionRanking
    ranks: Sequence[float]


def _nearest_labels(
    split: PlacementSplit, nodes: Sequence[Term], encoder: Encoder
) -> list[PositionRanking]:
    """The baseline: the leaf slot under each term, by the cosine of the two labels."""
    labels = encoder.encode([humanize(term.label) for term in nodes])
    queries = encoder.encode([humanize(query.label) for query in split.queries])
    rankings = []
    for row, query in enumerate(queries):
        cosines = labels @ query
        cosines[NO_TERM] = _BELOW_ANY_COSINE
        if split.together:  # The queries are the last nodes, and none is its own parent.
            cosines[len(nodes) - len(queries) + row] = _BELOW_ANY_COSINE
        order = top_k(cosines[None], len(nodes))[0].astype(np.int32)
        no_children, no_confidence = np.full_like(order, NO_TERM), np.zeros(0)
        rankings.append(PositionRanking(order, no_children, no_confidence, retrieval_order=order))
    return rankings


def _count_slots(hierarchy: Hierarchy) -> np.ndarray:
    """How many positions each node is the parent of: its leaf slot, and one per descendant."""
    above = [node for term in hierarchy.terms for node in hierarchy.ancestors(term) - {term}]
    return 1 + np.bincount(above, minlength=len(hierarchy))


def _ranks(
    ranking: PositionRanking, gold: set[NodePosition], slots: np.ndarray, parents_only: bool
) -> Sequence[float]:
    """The rank of each right position.

    Positions that were not scored follow the others, in their parents' retrieval order. Those
    under one parent are tied, and each gets their mean rank.
    """
    parents, children = ranking.parents, ranking.children
    if parents_only:
        first_places = np.unique(parents, return_index=True)[1]
        parents = parents[np.sort(first_places)]
        children = np.full_like(parents, NO_TERM)
    order = ranking.retrieval_order
    unscored = np.maximum(slots - np.bincount(parents, minlength=len(slots)), 0)
    ranks = []
    for parent, child in sorted(gold):
        if len(places := np.flatnonzero((parents == parent) & (children == child))):
            ranks.append(places[0] + 1)
            continue
        retrieved_at = np.flatnonzero(order == parent)
        earlier_parents = order[: retrieved_at[0]] if len(retrieved_at) else order
        mean_tied_rank = (max(unscored[parent], 1) + 1) / 2
        ranks.append(len(parents) + unscored[earlier_parents].sum() + mean_tied_rank)
    return ranks


def _with_breakdown(scored: Sequence[_ScoredQuery], split: PlacementSplit, seed: int) -> Evaluation:
    groups = {
        "all": scored,
        "leaves": [query for query in scored if query.term.id in split.leaves],
        "non-leaves": [query for query in scored if query.term.id not in split.leaves],
    }
    parts = {name: _evaluate(queries, seed) for name, queries in groups.items() if queries}
    return replace(parts["all"], breakdown={"queries": parts})


def _evaluate(scored: Sequence[_ScoredQuery], seed: int) -> Evaluation:
    ranks, ids = [query.ranks for query in scored], [query.term.id for query in scored]
    scores = {"count": len(scored), **rank_metrics(ranks), **completion_metrics(ranks)}
    by_query = rank_scores(ranks)
    if len(scored[0].ranking.confidence):
        confidence = [query.ranking.confidence[0] for query in scored]
        scores["calibration_error"] = calibration_error(confidence, by_query["hits1"])
    scaled_mrr: ItemScores = {
        query.term.id: (float(scaled_reciprocals(query.ranks).sum()), len(query.ranks))
        for query in scored
    }
    per_item = {name: mean_by_item(values, ids) for name, values in by_query.items()}
    return Evaluation(scores, {"scaled_mrr": scaled_mrr, **per_item}, seed=seed)


def _mistakes(
    scored: Sequence[_ScoredQuery], nodes: Sequence[Term], parents_only: bool
) -> Iterator[Mistake]:
    """The queries whose first position is wrong."""

    def name(node: int) -> str:
        return "the top" if node == NO_TERM else f"{nodes[node].label} ({nodes[node].id})"

    def describe(parent: int, child: int) -> str:
        if parents_only:
            return name(parent)
        slot = "as a leaf" if child == NO_TERM else f"above {name(child)}"
        return f"under {name(parent)}, {slot}"

    for term, gold, ranking, ranks in scored:
        if min(ranks) > 1:
            expected = "; ".join(describe(*position) for position in sorted(gold)[:_GOLD_SHOWN])
            if len(gold) > _GOLD_SHOWN:
                expected += f"; and {len(gold) - _GOLD_SHOWN:,} more"
            found = describe(ranking.parents[0], ranking.children[0])
            yield Mistake(term.label, expected, found, round(float(ranking.confidence[0]), 3))


@dataclass(frozen=True)
class PlaceBenchmark(Benchmark):
    """An ontology, with a given split or else the terms that the seed holds out."""

    ontology: Path
    queries: Path | None = None
    gold: Path | None = None

    metrics = ("scaled_mrr", "hits1", "micro_recall10", "mr")
    options = LabelsOnlyOptions

    def __post_init__(self) -> None:
        if self.gold and not self.queries:
            raise OptionError("gold needs queries")

    def evaluate(self, encoder: Encoder, options: LabelsOnlyOptions, seed: int) -> Evaluation:
        split = self._split(seed)
        if options.labels_only:
            split = split.without_definitions()
        return evaluate_place(split, encoder, seed=seed)

    def parse_recipe(self, settings: Mapping[str, Any]) -> CostcSettings | None:
        others = dict(settings)
        recipe = str(others.pop("recipe", "default")).lower()
        require_choice("recipe", recipe, ("default", "costc"))
        if recipe == "costc":
            return parse_settings(CostcSettings, others)
        if others:
            raise OptionError(f'no setting {next(iter(others))!r} without recipe = "costc"')
        return None

    def fit(
        self, recipe: CostcSettings | None, output: Path, *, model: str, budget: Budget, seed: int
    ) -> None:
        ontology = self._split(seed).seed
        if recipe is None:
            train_place(ontology, output, model=model, budget=budget, seed=seed)
            return
        from ontograft.place.costc.training import train_costc  # It imports torch.

        train_costc(ontology, output, model=model, settings=recipe, budget=budget, seed=seed)

    def _split(self, seed: int) -> PlacementSplit:
        ontology = Ontology.load(self.ontology)
        if self.queries:
            return given_split(ontology, self.queries, self.gold)
        return hold_out(ontology, seed=seed)
