"""`evaluate sparql`: SQuARE's protocol, on search, its encoder and the baselines.

Each method scores every test query against every other. Those scores are judged as retrieval, by
their correlation with the overlap of the answers, and in a simulated cache.
"""

import logging
from collections.abc import Iterator

import numpy as np

from ontograft.core.evaluation import Evaluation, Mistake, count_mistakes
from ontograft.encoding import Encoder
from ontograft.ranking.intervals import mean_by_item
from ontograft.ranking.metrics import calibration_error
from ontograft.runtime.files import FilePath
from ontograft.runtime.progress import tracked
from ontograft.sparql.answers import POSITIVE
from ontograft.sparql.evaluation.methods import (
    SEARCH,
    QueryScores,
    ScoringMethod,
    scoring_methods,
)
from ontograft.sparql.evaluation.protocol import (
    FIXED_THRESHOLD,
    CacheCurve,
    anchor_scores,
    cache_intervals,
    listed_gains,
    rank_others,
)
from ontograft.sparql.evaluation.results import MethodDetails, SparqlEvaluation
from ontograft.sparql.evaluation.splits import ProfiledSplit, count_leaks
from ontograft.sparql.search.index import query_batches
from ontograft.sparql.search.searcher import QuerySearch
from ontograft.sparql.split_files import as_split, split_beside
from ontograft.sparql.splits import QuerySplit
from ontograft.training.record import TrainingRecord, read_report

logger = logging.getLogger(__name__)

MOST_QUERIES = 10_000
_MAPPED_QUERIES = 300
_MAPPED_PER_COMPONENT = 15


def evaluate_sparql(
    test: QuerySplit | FilePath,
    model: Encoder | FilePath | None = None,
    *,
    validation: QuerySplit | FilePath | None = None,
    train: QuerySplit | FilePath | None = None,
    seed: int = 0,
) -> SparqlEvaluation:
    """Score search beside its baselines, on labelled queries that the model did not learn from.

    Args:
        test: The labelled queries, or their file.
        model: An encoder, a model folder or an id on Hugging Face; by default, the default model.
        validation: The queries on which each method's threshold is calibrated; by default the
            `NAME-valid.json` beside a `NAME-test.json`. With none, search has the model's own.
        train: The queries in which to look for leaks and for seen templates; by default the
            `NAME-train.json` beside a `NAME-test.json`.
        seed: The seed of the samples, of ties and of the bootstrap.

    Returns:
        The scores of search, with `hits1` as the main metric, and the other methods as
        `baselines`. `errors` has the anchors whose first match is no positive.

    Raises:
        InputError: If a file cannot be read, or no two test queries share their answers.

    Example:
        >>> from ontograft.sparql.answers import QueryPairs
        >>> queries = ["ASK { ?x <a:p> <a:b> }", "ASK { ?y <a:p> <a:b> }", "SELECT * { ?s ?p ?o }"]
        >>> pairs = QueryPairs.from_triples([(0, 1, 1.0), (1, 0, 1.0)])
        >>> evaluation = evaluate_sparql(QuerySplit(queries, listed=pairs))
        >>> evaluation.scores["hits1"], evaluation.baselines["tfidf"].scores["hits1"]
        (1.0, 1.0)
    """
    test, search = as_split(test), QuerySearch(model)
    data = ProfiledSplit.of(test, search.settings.prefixes, MOST_QUERIES, seed).require_anchors()
    splits = {"test": data}
    if split := split_beside(test, "valid", validation):
        splits["validation"] = ProfiledSplit.of(split, data.prefixes, MOST_QUERIES, seed)
    if split := split_beside(test, "train", train):
        splits["train"] = ProfiledSplit.of(split, data.prefixes)
    record = TrainingRecord.read(search.encoder.folder)
    leaks = count_leaks(splits, record)
    if found := [f"{name} {count}" for name, count in leaks.items() if count]:
        logger.warning("The splits leak, so scores may read too high: %s", ", ".join(found))
    if not data.split.is_complete:
        logger.warning("%s has no pair file, so some positives may be unknown", test.source)
    tuning = splits.get("validation")
    if tuning and not len(tuning.split.anchors):
        logger.warning("%s has no positive pair, so it calibrates nothing", tuning.split.source)
        tuning = None
    seen = _seen_templates(data, splits.get("train"), record)

    evaluator = _Evaluator(data, tuning, seen, seed)
    evaluations, details = {}, {}
    methods = list(scoring_methods(search))
    for method in tracked("Scoring", methods, len(methods)):
        threshold = search.settings.threshold if method.name == SEARCH else None
        evaluations[method.name], details[method.name] = evaluator.evaluate(method, threshold)
    own = evaluations.pop(SEARCH)
    return SparqlEvaluation(
        scores=own.scores,
        per_item=own.per_item,
        baselines=evaluations,
        errors=count_mistakes(_mistakes(data, details[SEARCH])),
        seed=seed,
        split=data.split,
        details=details,
        seen=seen,
        leaks=leaks,
        oracle=cache_intervals(data.overlaps, data.overlaps, {"": POSITIVE}, seed),
        checkpoints=_checkpoints(search.encoder) if search.settings.recipe else [],
        mapped=evaluator.mapped,
    )


def _seen_templates(
    test: ProfiledSplit, train: ProfiledSplit | None, record: TrainingRecord
) -> np.ndarray | None:
    """For each anchor, whether training had its template; None if that is not known."""
    templates = {profile.template for profile in train.profiles} if train else record.templates
    if not templates:
        return None
    return np.array([test.profiles[anchor].template in templates for anchor in test.split.anchors])


class _Evaluator:
    """Evaluates one method after another on a test split."""

    def __init__(
        self,
        test: ProfiledSplit,
        validation: ProfiledSplit | None,
        seen: np.ndarray | None,
        seed: int,
    ) -> None:
        self._test = test
        self._validation = validation
        self._seen = seen
        self._seed = seed
        self.mapped = _largest_components(test.split)

    def evaluate(
        self, method: ScoringMethod, threshold: float | None
    ) -> tuple[Evaluation, MethodDetails]:
        """`threshold` serves where there is no validation split to calibrate one on."""
        test, anchors, seed = self._test, self._test.split.anchors, self._seed
        validation_cache = None
        if validation := self._validation:
            matrix = method.score(validation).matrix
            validation_cache = CacheCurve.simulate(matrix, validation.overlaps, seed)
            threshold = validation_cache.safe_threshold()
        found, milliseconds = method.timed(test)
        per_anchor = anchor_scores(found.matrix, test.overlaps, anchors, seed)
        cache = CacheCurve.simulate(found.matrix, test.overlaps, seed)
        scores = {
            **{metric: float(values.mean()) for metric, values in per_anchor.items()},
            **self._stored_scores(found),
            **self._template_scores(per_anchor["hits1"]),
            **_cache_scores(cache, threshold),
        }
        every = np.arange(len(test))
        batches = query_batches(every, len(test))
        nearest = np.concatenate([rank_others(found.matrix, b, seed)[:, 0] for b in batches])
        confidence = found.matrix[every, nearest]
        if method.name == SEARCH:  # Only its scores are probabilities.
            right = test.overlaps[every, nearest] >= POSITIVE
            scores["calibration_error"] = calibration_error(confidence, right)
        components = test.split.components[anchors].tolist()
        per_item = {metric: mean_by_item(own, components) for metric, own in per_anchor.items()}
        thresholds = {"fixed_": FIXED_THRESHOLD}
        if threshold is not None:
            thresholds[""] = threshold
        details = MethodDetails(
            per_anchor=per_anchor,
            cache=cache,
            validation_cache=validation_cache,
            cache_intervals=cache_intervals(found.matrix, test.overlaps, thresholds, seed),
            milliseconds=milliseconds,
            nearest=nearest[anchors],
            confidence=confidence[anchors],
            mapped_scores=found.matrix[np.ix_(self.mapped, self.mapped)],
        )
        return Evaluation(scores, per_item, seed=seed), details

    def _stored_scores(self, found: QueryScores) -> dict[str, float]:
        """Retrieval that credits only the listed positives, and alignment on the listed pairs."""
        from scipy.stats import spearmanr

        pairs, scores = self._test.split.stored, {}
        if len(anchors := np.unique(pairs.first[pairs.jaccard >= POSITIVE])):
            gains = listed_gains(pairs, len(self._test))
            per_anchor = anchor_scores(found.matrix, gains, anchors, self._seed)
            scores = {f"stored_{metric}": float(own.mean()) for metric, own in per_anchor.items()}
        varies = all(len(np.unique(values)) > 1 for values in (found.stored, pairs.jaccard))
        scores["spearman"] = float(spearmanr(found.stored, pairs.jaccard)[0]) if varies else np.nan
        return scores

    def _template_scores(self, hits: np.ndarray) -> dict[str, float]:
        if self._seen is None:
            return {}
        groups = {"seen_hits1": self._seen, "unseen_hits1": ~self._seen}
        return {name: float(hits[group].mean()) for name, group in groups.items() if group.any()}


def _cache_scores(cache: CacheCurve, threshold: float | None) -> dict[str, float]:
    """At SQuARE's fixed threshold, and at the calibrated one if there is one."""
    fixed = cache.at(FIXED_THRESHOLD)
    scores = {f"fixed_{name}": value for name, value in fixed.items()}
    if threshold is None:
        return scores | dict.fromkeys(["threshold", *fixed], np.nan)
    return scores | {"threshold": threshold, **cache.at(threshold)}


def _largest_components(split: QuerySplit) -> np.ndarray:
    """The queries that the report draws: some anchors of each of the largest components."""
    components = split.components[split.anchors]
    sizes = np.bincount(components)[components]
    order = np.lexsort((components, -sizes))
    starts = np.flatnonzero(np.diff(components[order], prepend=-1))
    groups = np.split(split.anchors[order], starts[1:])
    return np.concatenate([group[:_MAPPED_PER_COMPONENT] for group in groups])[:_MAPPED_QUERIES]


def _mistakes(test: ProfiledSplit, details: MethodDetails) -> Iterator[Mistake]:
    """The anchors whose first match is no positive, each with its best positive."""
    queries = test.split.queries
    for place in np.flatnonzero(details.per_anchor["hits1"] == 0):
        anchor = test.split.anchors[place]
        overlaps = test.overlaps[anchor].copy()
        overlaps[anchor] = 0
        expected, found = queries[overlaps.argmax()], queries[details.nearest[place]]
        yield Mistake(queries[anchor], expected, found, round(float(details.confidence[place]), 3))


def _checkpoints(encoder: Encoder) -> list[tuple[int, float]]:
    result = read_report(encoder.folder).get("result")
    return [(0, result["before"]), *map(tuple, result["history"])] if result else []
