"""Figures on a labelled set: its splits, and how much its thresholds matter."""

from collections.abc import Sequence

import numpy as np

from ontograft.sparql.answers import NEGATIVE, POSITIVE, AnswerSets
from ontograft.sparql.splits import Split

Figures = dict[str, int | float | str]
_POSITIVES = (0.5, 0.6, 0.7, POSITIVE, 0.9, 1.0)
_NEGATIVES = (0.0, 0.05, NEGATIVE, 0.2, 0.3)
_SAMPLE = 2000
_CELLS_AT_ONCE = 1 << 22


def split_figures(name: str, split: Split) -> Figures:
    answers, sizes = split.answers, np.bincount(split.components)
    assert answers is not None
    return {
        "split": name,
        "queries": len(split),
        "with_a_positive": len(split.anchors),
        "positive_pairs": answers.count_pairs(),
        "stored_positives": int(np.sum(split.stored.jaccard >= POSITIVE)),
        "stored_negatives": int(np.sum(split.stored.jaccard <= NEGATIVE)),
        "components": int(np.sum(sizes > 1)),
        "largest_component": int(sizes.max(initial=0)),
        "median_rows": float(np.median(answers.sizes)) if len(split) else 0,
    }


def sensitivity(answers: AnswerSets, seed: int) -> list[Figures]:
    """The pairs that other thresholds would give. Past 2,000 queries, estimated from that many."""
    count = len(answers)
    sample = np.random.default_rng(seed).permutation(count)[:_SAMPLE]
    partners = []
    for some in np.array_split(sample, len(sample) * count // _CELLS_AT_ONCE + 1):
        overlaps = answers.against_all(some)
        overlaps[np.arange(len(some)), some] = np.nan
        above = [(overlaps >= threshold).sum(axis=1) for threshold in _POSITIVES]
        partners.append(above + [(overlaps <= threshold).sum(axis=1) for threshold in _NEGATIVES])
    labels = [("positive", t) for t in _POSITIVES] + [("negative", t) for t in _NEGATIVES]
    return [
        {
            "label": label,
            "threshold": threshold,
            "pairs": round(own.mean() * count / 2),
            "queries": round(np.mean(own > 0) * count),
            "counted_on": len(sample),
        }
        for (label, threshold), own in zip(labels, np.hstack(partners), strict=True)
    ]


def timing(seconds: Sequence[float], ran: int, pairing: float) -> Figures:
    """`seconds` covers every query that was run, now or before."""
    median, slow, longest = np.quantile(seconds, [0.5, 0.95, 1]).tolist()
    return {
        "queries": len(seconds),
        "run_now": ran,
        "total_seconds": round(sum(seconds), 3),
        "median_seconds": round(median, 3),
        "p95_seconds": round(slow, 3),
        "longest_seconds": round(longest, 3),
        "pairing_seconds": round(pairing, 3),
    }
