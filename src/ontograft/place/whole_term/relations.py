"""Choosing among a new term's candidate links, by boosted trees fitted on other ontologies."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ontograft.ontology import Restriction
from ontograft.place.whole_term.link_features import FEATURES, LinkCandidates, SheetLinks
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import WeightFile

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
MODEL = "links"
# About half of the best F1, which is the threshold that gives it (Lipton and others, 2014).
MIN_CONFIDENCE = 0.2
_MIN_FOR_RIVAL = 0.7
_MOST_LINKS = 12


class ScoredLink(NamedTuple):
    """A link that is proposed, with its probability and the reasons for it."""

    link: Restriction
    confidence: float
    evidence: str


@cache
def shipped_trees() -> BoostedTrees:
    """The model in `WEIGHTS_FILE`."""
    return WeightFile.load(WEIGHTS_FILE).trees(MODEL, FEATURES)


def chosen_rows(links: Sequence[Restriction], probabilities: np.ndarray) -> list[int]:
    """The candidates of one term that are worth a curator's look, the likeliest first.

    A link whose relation or target has a likelier one is more often its rival than a second link.
    """
    chosen = []
    seen: set[str] = set()
    for row in np.argsort(-probabilities, kind="stable")[:_MOST_LINKS].tolist():
        parts = {links[row].property, links[row].filler}
        if probabilities[row] >= (_MIN_FOR_RIVAL if parts & seen else MIN_CONFIDENCE):
            chosen.append(row)
        seen |= parts
    return chosen


def choose_links(candidates: LinkCandidates, sheet: SheetLinks) -> list[ScoredLink]:
    """The links to propose for one term."""
    probabilities = expit(shipped_trees().score(candidates.features))
    return [
        ScoredLink(
            candidates.links[row], float(probabilities[row]), _evidence(candidates, row, sheet)
        )
        for row in chosen_rows(candidates.links, probabilities)
    ]


def _evidence(candidates: LinkCandidates, row: int, sheet: SheetLinks) -> str:
    features = dict(zip(FEATURES, candidates.features[row].tolist(), strict=True))
    reasons = []
    if features["in_label"]:
        reasons.append("the label names the target")
    elif features["mentions_in_gloss"]:
        reasons.append("the definition names the target")
    if example := candidates.examples.get(candidates.links[row]):
        kind = "this" if features["neighbour_vote"] else "an analogous"
        reasons.append(
            f"the similar term “{sheet.habits.ontology.terms[example].label}” has {kind} link"
        )
    elif features["linked_neighbour_share"]:
        reasons.append("similar terms have this relation")
    if features["is_inherited"]:
        reasons.append("an ancestor has it too")
    elif features["sibling_vote"] >= 0.5:
        reasons.append("most siblings have it")
    return "; ".join(reasons) or "other terms have this relation to like targets"
