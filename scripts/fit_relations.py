"""Fit the trees that propose a new term's relations, and score them on ontologies left out.

    python scripts/fit_relations.py RELEASES [ONTOLOGY...]

RELEASES has a folder for each pair of releases, with the old one as `seed.obo.gz`, the new terms in
`terms.tsv`, and their links in `relations.tsv` (query_id, relation, target). Those terms are placed
first, as a user's would be. Each old release, and each further ontology, also gives sheets of
hidden terms. For each pair with enough links it prints the scores of trees fitted without that
ontology. Then it writes `place/whole_term/weights.json` and `.npz`. It takes about two minutes.
"""

import logging
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from ontograft import Ontology, Placer, Term
from ontograft.encoding import DEFAULT_MODEL
from ontograft.place.whole_term.link_features import (
    FEATURES,
    LinkCandidates,
    PlacedTerm,
    SheetLinks,
)
from ontograft.place.whole_term.link_habits import LinkHabits, links_in
from ontograft.place.whole_term.proposer import placed_term
from ontograft.place.whole_term.relations import MODEL, WEIGHTS_FILE, chosen_rows
from ontograft.place.whole_term.wording import NameScanner
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import ModelWeights, WeightFile
from ontograft.tables import read_table

MIN_LINKS = 50
HIDDEN_TERMS = 300
LARGEST_HIDDEN_BRANCH = 15
# The shares of hidden terms that get a wrong first parent, and that keep their definition.
MISPLACED = 0.25
DEFINED = 0.85
KEPT_NEGATIVES = 0.15
REAL_WEIGHT = 2
TREES = 250
SETTINGS = {
    "objective": "binary",
    "num_leaves": 16,
    "learning_rate": 0.07,
    "min_data_in_leaf": 30,
    "lambda_l2": 20,
    "feature_fraction": 0.25,
    "extra_trees": True,
    "max_bin": 31,
}


@dataclass
class Sheet:
    """Some new terms' candidates, which of those are right, and how many links they really have."""

    ontology: str
    is_real: bool
    candidates: list[LinkCandidates]
    is_right: list[np.ndarray]
    links: int


def make_sheet(name, is_real, ontology, placed, gold):
    habits = LinkHabits(ontology, NameScanner(ontology.terms.values()))
    candidates = list(SheetLinks(habits, placed).candidates(placed))
    is_right = [
        np.array([(each.term.id, r.property, r.filler) in gold for r in own.links], bool)
        for each, own in zip(placed, candidates, strict=True)
    ]
    return Sheet(name, is_real, candidates, is_right, len(gold))


def real_sheet(folder, ontology, gold):
    placements = Placer(ontology, proposals=False).place_all(folder / "terms.tsv")
    return make_sheet(folder.name, True, ontology, list(map(placed_term, placements)), gold)


def hidden_sheet(name, ontology, rng):
    """Small branches are hidden whole, so that new terms have new parents and targets."""
    hidden = {}
    for id in rng.sample(list(ontology.terms), len(ontology.terms)):
        below = ontology.descendants(id)
        if len(below) <= LARGEST_HIDDEN_BRANCH and ontology.terms[id].parents:
            hidden |= {each: ontology.terms[each] for each in (id, *below)}
        if len(hidden) >= min(HIDDEN_TERMS, len(ontology.terms) // 5):
            break
    placed = []
    for id, term in hidden.items():
        parent = rng.choice(term.parents)
        parents = {parent: rng.uniform(0.4, 1)}
        kin = (*ontology.terms[parent].parents, *ontology.children(parent))
        if near := [other for other in kin if other != id]:
            if rng.random() < MISPLACED:
                parents = {rng.choice(near): rng.uniform(0.3, 0.7), parent: 0.25}
            else:
                parents[rng.choice(near)] = (1 - parents[parent]) / 2
        definition = term.definition if rng.random() < DEFINED else ""
        placed.append(PlacedTerm(Term(id, term.label, definition), parents))
    gold = {(t.id, r.property, r.filler) for t in hidden.values() for r in links_in(t, ontology)}
    rest = ontology.with_terms(term for id, term in ontology.terms.items() if id not in hidden)
    return make_sheet(name, False, rest, placed, gold)


def hidden_sheets(name, ontology):
    """A small ontology gives several, and one with few links none."""
    if sum(ontology.relations.values()) < MIN_LINKS:
        return []
    count = 3 if len(ontology.terms) < 5 * HIDDEN_TERMS else 1
    return [hidden_sheet(name, ontology, random.Random(seed)) for seed in range(count)]


def fit(sheets):
    """Negatives are sampled and weighted up. A sheet with many links weighs less for each."""
    rng, rows, targets, weights = np.random.default_rng(0), [], [], []
    for sheet in sheets:
        is_right = np.concatenate(sheet.is_right)
        kept = is_right | (rng.random(len(is_right)) < KEPT_NEGATIVES)
        scale = min(1.5, (200 / max(is_right.sum(), 1)) ** 0.5) * (
            REAL_WEIGHT if sheet.is_real else 1
        )
        rows.append(np.vstack([each.features for each in sheet.candidates])[kept])
        targets.append(is_right[kept])
        weights.append(scale * np.where(is_right[kept], 1, 1 / KEPT_NEGATIVES))
    features, weight = np.vstack(rows), np.concatenate(weights)
    return BoostedTrees.fit(
        features, np.concatenate(targets), trees=TREES, settings=SETTINGS, weight=weight
    )


def proposed(sheet, trees):
    """The confidence of each link that is proposed, and whether it is right."""
    pairs = []
    for candidates, is_right in zip(sheet.candidates, sheet.is_right, strict=True):
        probabilities = expit(trees.score(candidates.features))
        rows = chosen_rows(candidates.links, probabilities)
        pairs += ((probabilities[row], is_right[row]) for row in rows)
    return np.array(pairs, float).reshape(-1, 2)


def report(sheets):
    scores, pooled = [], []
    print("left out\tprecision\trecall\tf1")
    for sheet in (each for each in sheets if each.is_real):
        pairs = proposed(sheet, fit([each for each in sheets if each.ontology != sheet.ontology]))
        hits, count = pairs[:, 1].sum(), len(pairs)
        scores.append([hits / max(count, 1), hits / sheet.links, 2 * hits / (count + sheet.links)])
        pooled.append(pairs)
        print(sheet.ontology, *(f"{value:.3f}" for value in scores[-1]), sep="\t")
    print("mean", *(f"{value:.3f}" for value in np.mean(scores, axis=0)), sep="\t")
    confidence, is_right = np.vstack(pooled).T
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 1)):
        inside = (low <= confidence) & (confidence < high)
        print(f"confidence {low} to {high}: {is_right[inside].mean():.2f} of {inside.sum()} right")


def main(releases, *others):
    logging.disable(logging.WARNING)
    sheets = []
    for folder in sorted(path.parent for path in Path(releases).glob("*/relations.tsv")):
        ontology = Ontology.load(folder / "seed.obo.gz")
        gold = set(map(tuple, read_table(folder / "relations.tsv", expected=["query_id"]).rows))
        if len(gold) >= MIN_LINKS:
            sheets.append(real_sheet(folder, ontology, gold))
        sheets += hidden_sheets(folder.name, ontology)
    for path in others:
        sheets += hidden_sheets(Path(path).name, Ontology.load(path))
    report(sheets)
    model = ModelWeights("The logit that a new term has a link.", "fitted", inputs=FEATURES)
    command = "python scripts/fit_relations.py RELEASES ONTOLOGY..."
    data = list(dict.fromkeys(sheet.ontology for sheet in sheets))
    WeightFile(WEIGHTS_FILE, command, data, DEFAULT_MODEL, {MODEL: model}).save(
        {MODEL: fit(sheets)}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
