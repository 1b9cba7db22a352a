"""What `evaluate_sparql` gives: the evaluation of search, and what the report draws."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ontograft.core.evaluation import Evaluation
from ontograft.ranking.intervals import Interval
from ontograft.sparql.evaluation.methods import SEARCH
from ontograft.sparql.evaluation.protocol import CacheCurve
from ontograft.sparql.splits import QuerySplit
from ontograft.tables import Cell

_WITH_INTERVALS = ("hits1", "mrr", "ndcg10")


@dataclass(frozen=True)
class MethodDetails:
    """What lies behind one method's scores.

    Attributes:
        per_anchor: By metric, a value for each of the evaluation's `anchors`.
        cache: The cache simulation at every threshold.
        validation_cache: The same on the validation split, if there was one.
        cache_intervals: The measures at the fixed and the calibrated threshold, for each size.
        milliseconds: The inference time for a query.
        nearest: For each anchor, the first other query.
        confidence: For each anchor, that query's score.
        mapped_scores: The scores among the queries that the report draws.
    """

    per_anchor: Mapping[str, np.ndarray]
    cache: CacheCurve
    validation_cache: CacheCurve | None
    cache_intervals: Mapping[str, Interval]
    milliseconds: float
    nearest: np.ndarray
    confidence: np.ndarray
    mapped_scores: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class SparqlEvaluation(Evaluation):
    """The evaluation of search on one test split. Its items are components of queries.

    `baselines` has a trained model's `encoder` alone; `zero_shot`, the untrained encoder on the
    queries as written; and the five methods that need no encoder.

    Attributes:
        split: The queries that were scored.
        details: For `search` and each baseline, what lies behind its scores.
        seen: For each anchor, whether training had its template; None if that is not known.
        leaks: Counts that should all be 0.
        oracle: The measures of a cache that knows every overlap, and so hits whenever it may.
        checkpoints: The step and validation score of each checkpoint of the model's training.
        mapped: The places in `split.queries` of those that the report draws.
    """

    split: QuerySplit = field(repr=False)
    details: Mapping[str, MethodDetails] = field(repr=False)
    seen: np.ndarray | None = field(repr=False)
    leaks: Mapping[str, int]
    oracle: Mapping[str, Interval] = field(repr=False)
    checkpoints: Sequence[tuple[int, float]] = field(repr=False)
    mapped: np.ndarray = field(repr=False)

    @property
    def anchors(self) -> np.ndarray:
        """The places in `split.queries` of those that have a positive."""
        return self.split.anchors

    @property
    def methods(self) -> dict[str, Evaluation]:
        """This evaluation, as `search`, and then its baselines."""
        return {SEARCH: self, **self.baselines}

    @property
    def per_anchor(self) -> dict[str, np.ndarray]:
        """The scores that are means over `anchors`, named as in `tfidf_mrr`."""
        return {
            f"{name}_{metric}": values
            for name, details in self.details.items()
            for metric, values in details.per_anchor.items()
        }

    @cached_property
    def results_by_method(self) -> dict[str, dict[str, float | Interval]]:
        """What the tables show: the scores, some as intervals, and search's gains."""
        results = {}
        for name, method in self.methods.items():
            own: dict[str, float | Interval] = dict(method.scores)
            for metric in _WITH_INTERVALS:
                own[metric] = method.intervals[metric]
                if method is not self:
                    own[f"gain_{metric}"] = self.gain(method, metric)
            results[name] = own
        return results

    @property
    def columns(self) -> list[str]:
        return ["method", "metric", "value", "low", "high"]

    def rows(self, timing: bool = False) -> Iterator[list[Cell]]:
        """A row for each method and metric. Without `timing`, the same inputs give the same."""
        for name, results in self.results_by_method.items():
            for metric, result in {**results, **self.details[name].cache_intervals}.items():
                if isinstance(result, Interval):
                    yield _interval_row(name, metric, result)
                else:
                    yield [name, metric, _round(result), "", ""]
            if timing:
                yield [name, "milliseconds", _round(self.details[name].milliseconds), "", ""]
        for metric, interval in self.oracle.items():
            yield _interval_row("oracle", metric, interval)
        counts = {"queries": len(self.split), "anchors": len(self.anchors), **self.leaks}
        if self.seen is not None:
            counts["seen_anchors"] = int(self.seen.sum())
        for name, count in counts.items():
            yield ["audit", name, count, "", ""]
        for step, value in self.checkpoints:
            yield ["checkpoint", f"step {step}", _round(value), "", ""]

    def anchor_table(self) -> tuple[list[str], Iterator[list[Cell]]]:
        """The columns, and a row for each anchor."""
        scores, split = self.per_anchor, self.split
        seen = [""] * len(self.anchors) if self.seen is None else self.seen.astype(int).tolist()
        rows: Iterator[list[Cell]] = (
            [split.queries[anchor], int(split.components[anchor]), is_seen, *map(_round, values)]
            for anchor, is_seen, *values in zip(self.anchors, seen, *scores.values(), strict=True)
        )
        return ["query", "component", "seen_template", *scores], rows


def _interval_row(method: str, metric: str, interval: Interval) -> list[Cell]:
    return [method, metric, *map(_round, (interval.value, interval.low, interval.high))]


def _round(value: float) -> Cell:
    return "" if np.isnan(value) else round(float(value), 4)
