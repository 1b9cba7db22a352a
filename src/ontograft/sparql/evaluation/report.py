"""An evaluation as one HTML page: the tables and plots that fill the template sparql.html."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ontograft.reports.plots import bar_plot, line_plot, scatter_plot
from ontograft.reports.rendering import write_html
from ontograft.runtime.files import FilePath
from ontograft.sparql.answers import POSITIVE
from ontograft.sparql.evaluation.methods import BASELINES, ENCODER, SEARCH, ZERO_SHOT
from ontograft.sparql.evaluation.protocol import (
    CACHE_SIZE,
    FIXED_THRESHOLD,
    ORDERS,
    SAFE_ACCURACY,
    THRESHOLDS,
)
from ontograft.sparql.evaluation.results import SparqlEvaluation
from ontograft.sparql.search.matches import one_line

_NAMES = {
    SEARCH: "Search, all evidence",
    ENCODER: "Encoder, trained",
    ZERO_SHOT: "Encoder, untrained",
    "tfidf": "TF-IDF",
    "bm25": "BM25",
    "normalised_match": "Normalised match",
    "algebra": "Algebra overlap",
    "shape": "Query shape",
}
_RETRIEVAL_HEADINGS = {
    "hits1": "Hits@1",
    "hits10": "Hits@10",
    "mrr": "MRR",
    "ndcg10": "nDCG@10",
    "gain_hits1": "Search's gain in Hits@1",
}
_STORED_HEADINGS = {
    "stored_hits1": "Stored Hits@1",
    "stored_mrr": "Stored MRR",
    "stored_ndcg10": "Stored nDCG@10",
    "spearman": "Spearman",
    "seen_hits1": "Hits@1, seen template",
    "unseen_hits1": "Hits@1, unseen",
}
_CACHE_HEADINGS = {
    "hit_rate": "Hit rate",
    "hit_accuracy": "Hit accuracy",
    "served": "Served rightly",
}
_EXAMPLES = 6
_TSNE_NEIGHBOURS = 6
_TSNE_STEPS = 400

_Table = tuple[list[str], list[list[object]]]


class _Box(NamedTuple):
    """A query as the page shows it; `style` is "anchor", "right" or "wrong"."""

    style: str
    title: str
    query: str


def write_report(
    evaluation: SparqlEvaluation, path: FilePath | None, *, timing: bool = False
) -> None:
    """With `timing` it shows the inference time, and so differs from one run to the next."""
    hits = {_NAMES[name]: own.intervals["hits1"] for name, own in evaluation.methods.items()}
    baselines = [_NAMES[name] for name in BASELINES]
    times = [[_NAMES[name], own.milliseconds] for name, own in evaluation.details.items()]
    write_html(
        "sparql.html",
        path,
        evaluation=evaluation,
        source=Path(evaluation.split.source).name,
        retrieval_plot=bar_plot(hits, "Hits@1", limits=(0, 1), muted=baselines),
        retrieval_table=_table(evaluation, _RETRIEVAL_HEADINGS),
        stored_table=_table(evaluation, _STORED_HEADINGS),
        maps=list(_maps(evaluation)),
        neighbours=list(_neighbours(evaluation)),
        cache=_cache(evaluation),
        checkpoints_plot=_checkpoints_plot(evaluation.checkpoints),
        leaks=[[name.replace("_", " "), count] for name, count in evaluation.leaks.items()],
        times=times if timing else [],
    )


def _table(evaluation: SparqlEvaluation, headings: Mapping[str, str]) -> _Table:
    """A row for each method, with those of these metrics that were measured."""
    results = evaluation.results_by_method
    shown = [metric for metric in headings if any(metric in own for own in results.values())]
    rows: list[list[object]] = [[_NAMES[n], *map(own.get, shown)] for n, own in results.items()]
    return ["Method", *(headings[metric] for metric in shown)], rows


def _maps(evaluation: SparqlEvaluation) -> Iterator[str]:
    split, mapped = evaluation.split, evaluation.mapped
    starts_group = np.diff(split.components[mapped], prepend=-1) != 0
    groups = [f"group {number}" for number in np.cumsum(starts_group)]
    tips = [f"{g}: {one_line(split.queries[n])}" for g, n in zip(groups, mapped, strict=True)]
    for name in (ZERO_SHOT, ENCODER, SEARCH):
        if details := evaluation.details.get(name):
            points = tsne(details.mapped_scores)
            yield scatter_plot(points, _NAMES[name], groups=groups, tips=tips, width=400)


def _neighbours(evaluation: SparqlEvaluation) -> Iterator[dict[str, object]]:
    """Examples of where search and the untrained encoder differ, and of where both fail."""
    other = ZERO_SHOT if ZERO_SHOT in evaluation.methods else "tfidf"
    other_hits = evaluation.details[other].per_anchor["hits1"] > 0
    search_hits = evaluation.details[SEARCH].per_anchor["hits1"] > 0
    for title, is_in_group, is_open in (
        ("Only search finds a positive", search_hits & ~other_hits, True),
        ("Only search misses", other_hits & ~search_hits, False),
        ("Both miss", ~other_hits & ~search_hits, False),
    ):
        if len(places := np.flatnonzero(is_in_group)):
            shown = np.random.default_rng(0).permutation(places)[:_EXAMPLES]
            examples = [_boxes(evaluation, place, [other, SEARCH]) for place in shown]
            yield {"title": title, "anchors": len(places), "examples": examples, "is_open": is_open}


def _boxes(evaluation: SparqlEvaluation, place: int, methods: Sequence[str]) -> list[_Box]:
    """An anchor, and the query that each method puts first."""
    split, anchor = evaluation.split, evaluation.anchors[place]
    [overlaps] = split.against_all(np.array([anchor]))
    boxes = [_Box("anchor", "Anchor", one_line(split.queries[anchor]))]
    for name in methods:
        details = evaluation.details[name]
        nearest, score = details.nearest[place], details.confidence[place]
        style = "right" if overlaps[nearest] >= POSITIVE else "wrong"
        title = f"{_NAMES[name]}: score {score:.2f}, overlap {overlaps[nearest]:.2f}"
        boxes.append(_Box(style, title, one_line(split.queries[nearest])))
    return boxes


def _cache(evaluation: SparqlEvaluation) -> dict[str, object]:
    """The cache simulation. The page's slider reads `curves`."""
    curves = {name: own.cache for name, own in evaluation.details.items()}
    at_fixed = [[_NAMES[name], *own.at(FIXED_THRESHOLD).values()] for name, own in curves.items()]
    lines = {
        _NAMES[name]: (THRESHOLDS, [curve.at(value)["hit_accuracy"] for value in THRESHOLDS])
        for name, curve in curves.items()
        if name in (SEARCH, ENCODER, ZERO_SHOT, "tfidf")
    }
    return {
        "orders": ORDERS,
        "size": CACHE_SIZE,
        "calibrated_table": _table(evaluation, {"threshold": "Threshold", **_CACHE_HEADINGS}),
        "uncalibrated": _uncalibrated(evaluation),
        "fixed_threshold": FIXED_THRESHOLD,
        "fixed_table": (["Method", *_CACHE_HEADINGS.values()], at_fixed),
        "curves": {
            "thresholds": THRESHOLDS.tolist(),
            "requests": curves[SEARCH].requests,
            "curves": [[curve.hits.tolist(), curve.right.tolist()] for curve in curves.values()],
        },
        "plot": line_plot(lines, "Hit accuracy", "threshold", "share of hits", limits=(0, 1)),
    }


def _uncalibrated(evaluation: SparqlEvaluation) -> dict[str, list[str]]:
    """The methods that have no threshold, by the reason."""
    by_reason = defaultdict(list)
    for name, details in evaluation.details.items():
        if not np.isnan(evaluation.methods[name].scores["threshold"]):
            continue
        if details.validation_cache is None:
            reason = "there was no validation split with a positive pair"
        elif details.validation_cache.has_too_few_hits:
            reason = "the validation split gave too few right hits to calibrate on"
        else:
            reason = f"on validation, none with enough hits had an accuracy of {SAFE_ACCURACY}"
        by_reason[reason].append(_NAMES[name])
    return by_reason


def _checkpoints_plot(checkpoints: Sequence[tuple[int, float]]) -> str | None:
    if not checkpoints:
        return None
    steps, scores = zip(*checkpoints, strict=True)
    return line_plot({ENCODER: (steps, scores)}, "The encoder on validation", "step", "nDCG@10")


def tsne(scores: np.ndarray) -> np.ndarray:
    """A point in the plane for each query, near those that it scores highest, by exact t-SNE.

    Affinities come from ranks, so that maps from scores on different scales can be compared.
    """
    count, is_self = len(scores), np.eye(len(scores), dtype=bool)
    ranks = rankdata(np.where(is_self, np.inf, -scores), axis=1)
    affinities = np.exp(-ranks / _TSNE_NEIGHBOURS) * ~is_self
    affinities = (affinities + affinities.T) / (2 * affinities.sum())
    points = np.random.default_rng(0).normal(0, 1e-2, (count, 2))
    velocity = np.zeros_like(points)
    momentum, learning_rate = 0.8, count / 4
    for step in range(_TSNE_STEPS):
        squares = np.sum(points**2, axis=1)
        kernel = ~is_self / (1 + squares[:, None] + squares - 2 * points @ points.T)
        early_exaggeration = 4 if step < _TSNE_STEPS // 4 else 1
        forces = (early_exaggeration * affinities - kernel / kernel.sum()) * kernel
        descent = forces @ points - forces.sum(axis=1)[:, None] * points
        velocity = momentum * velocity + learning_rate * descent
        points += velocity
    return points
