"""Fit the models that `check` ships with, and write `checking/weights.json` and `.npz`.

    python scripts/fit_check.py RELEASE...

Each RELEASE is a folder with `seed.obo.gz`, an old release, and `corrections.tsv`, whose rows are
a `term_id`, a `change` (removed, added or merged) and an `other_id`: what curators later did.

It first reports each release with models that were fitted without it. Of the first 25 terms that
`check` flags, `term` is the share that curators changed, and `fix` the share whose very finding
they carried out. It takes about five minutes.
"""

import csv
import logging
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ontograft import Encoder, Ontology
from ontograft.checking.edges import score_edges
from ontograft.checking.features import EdgeFeatures, EdgeTable
from ontograft.checking.job import all_findings, rank
from ontograft.checking.learnt import LearntFindings
from ontograft.checking.logic import Disjointness, infer
from ontograft.checking.ranker import WEIGHTS_FILE, CorrectionModels
from ontograft.core.scope import Scope
from ontograft.encoding import DEFAULT_MODEL
from ontograft.hierarchy.graph import NO_TERM, number_terms
from ontograft.hierarchy.indexed_ontology import IndexedOntology
from ontograft.ranking.calibration import Calibration, logit, softmax
from ontograft.ranking.linear import LinearRanker, fit_linear
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import ModelWeights, WeightFile

FINDINGS = 25
# This share of the terms is moved, and as many lose a parent or go up to one of its nearest
# ancestors.
PLANTED_SHARE = 0.03
MAX_LIFT = 3
# With more features, or with trees, the model of removals did worse on the releases left out.
REMOVAL_FEATURES = (
    *("surprise", "plain_parents", "family_log_probability", "family_plain_parents"),
    *("best_unrelated", "best_analogy"),
)
REMOVAL_PENALTY = 0.05
# Corrections come in bunches, so a release counts by the root of their number, up to this.
MANY_CORRECTIONS = 60
PLANTED_ADDITION_WEIGHT = 0.3
NEGATIVES_KEPT = 0.3
# The ontology's own discriminator has this share in the score of a misplaced term.
DISCRIMINATOR_SHARE = 0.3
# Names and definitions show a missing parent plainly, so more of these findings are right than
# the few that curators went on to add.
ADDITION_ODDS = 1.5
TREE_SETTINGS = {
    **{"objective": "binary", "num_leaves": 8, "learning_rate": 0.1, "max_bin": 63},
    **{"feature_fraction": 0.4, "min_data_in_leaf": 30, "lambda_l2": 10},
}
TREES = 150
# The features that can only speak for an edge, and only against it.
FOR_EDGE = (
    *("log_probability", "lead_over_parents", "mentions_gloss_early"),
    *("mentions_gloss_is_opening", "mentions_gloss_heads_opening"),
    *("mentions_label_ends", "mentions_label_long", "name_contained", "is_genus"),
    *("contained_share", "analogy_share", "word_rule_share", "parent_rule_share"),
    *("relation_rule_share", "genus_rule_share", "same_head", "has_parents_head"),
    *("rarest_shared", "cosine_label", "cosine_full", "head_habit"),
)
AGAINST_EDGE = (
    *("share_missing", "missing_words", "family_has_missing_word", "name_contains"),
    *("rarest_missing", "mentioned_label_long", "analogy_siblings"),
    *("missing_from_parents_too", "surprise"),
)
DESCRIPTIONS = {
    "removed": "The log odds that curators would remove a stated edge.",
    "misplaced": "The log likelihood ratio that a stated edge is a planted mistake.",
    "added": "The log odds that curators would add an edge.",
}
SET_DIRECTLY = {
    "misplaced": {"planted_log_odds": "set directly; the trees have the rest"},
    "added": {"bias": f"raised by the log of {ADDITION_ODDS} after the fit"},
}


@dataclass
class Sample:
    """An ontology's candidate edges, and the changes that would mend it."""

    ontology: Ontology
    changes: set
    features: EdgeFeatures
    stated: EdgeTable
    new: EdgeTable

    @classmethod
    def describe(cls, ontology, changes, encoder):
        indexed = IndexedOntology(infer(ontology).ontology, encoder)
        features = EdgeFeatures(indexed, score_edges(indexed))
        return cls(ontology, changes, features, features.stated_edges(), features.new_edges())

    def targets(self, change):
        edges = self.new if change == "added" else self.stated
        ids = [term.id for term in self.features.taxonomy.terms]
        pairs = zip(edges.terms, edges.parents, strict=True)
        return np.array([(ids[term], change, ids[other]) in self.changes for term, other in pairs])


def with_planted_faults(ontology, rng):
    """A copy with some terms moved two to four steps away, or up, and the changes that undo it."""
    terms, graph = number_terms(ontology.terms.values())
    count = round(PLANTED_SHARE * len(graph.non_roots))
    chosen = rng.permutation(graph.non_roots).tolist()[: 2 * count]
    parents, changes = list(graph.parents), set()
    node_of = {term.id: node for node, term in enumerate(terms)}
    for turn, node in enumerate(chosen):
        old = graph.parents[node][rng.integers(len(graph.parents[node]))]
        kept = [parent for parent in parents[node] if parent != old]
        if turn < count:
            # Nothing at or above the new parent moves, so no cycle forms.
            near = (n for n in graph.neighbourhood(old, 2, 4) if n not in graph.ancestors(node))
            wrong = [n for n in near if {n, *graph.ancestors(n)}.isdisjoint(chosen)]
            if not wrong:
                continue
            kept.append(wrong[rng.integers(len(wrong))])
            changes.add((terms[node].id, "removed", terms[kept[-1]].id))
        elif not kept:
            above = list(ontology.ancestors(terms[old].id))[:MAX_LIFT]
            kept = [node_of[above[rng.integers(len(above))]]] if above else []
        if kept:
            parents[node] = kept
            changes.add((terms[node].id, "added", terms[old].id))
    changed = (
        replace(term, parents=tuple(terms[parent].id for parent in own if parent != NO_TERM))
        for term, own in zip(terms[1:], parents[1:], strict=True)
    )
    return ontology.with_terms(changed), changes


def load(folder, encoder):
    """A release as it was, and with planted faults."""
    ontology = Ontology.load(folder / "seed.obo.gz")
    with (folder / "corrections.tsv").open(encoding="utf-8", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t")
        changes = {(row["term_id"], row["change"], row["other_id"]) for row in rows}
    planted = with_planted_faults(ontology, np.random.default_rng(0))
    return Sample.describe(ontology, changes, encoder), Sample.describe(*planted, encoder)


def fit_removed(real):
    """A conditional logit: it compares edges within each release, whose rates of change differ."""
    parts = [np.column_stack([s.stated.features[n] for n in REMOVAL_FEATURES]) for s in real]
    inputs, targets = np.concatenate(parts).astype(float), [s.targets("removed") for s in real]
    counts = np.sqrt([min(own.sum(), MANY_CORRECTIONS) for own in targets])
    ends = np.cumsum([len(own) for own in targets])[:-1]

    def loss(scores):
        total, gradients = 0.0, []
        shares = counts / counts.sum()
        for own, is_removed, share in zip(np.split(scores, ends), targets, shares, strict=True):
            wanted, probabilities = is_removed / max(is_removed.sum(), 1), softmax(own)
            total -= share * wanted @ np.log(probabilities)
            gradients.append(share * (probabilities - wanted))
        return total, np.concatenate(gradients)

    start = np.zeros(len(REMOVAL_FEATURES))
    weights = fit_linear(inputs, loss, start, REMOVAL_PENALTY * inputs.var(axis=0))
    curve = Calibration.fit(inputs @ weights, np.concatenate(targets))
    named = dict(zip(REMOVAL_FEATURES, (curve.slope * weights).tolist(), strict=True))
    return named | {"bias": curve.intercept}


def fit_trees(names, rows, targets, weights, sign):
    """Trees on all the positives and some of the negatives. `sign` is 1 if a positive is right."""
    kept = targets | (np.random.default_rng(0).random(len(targets)) < NEGATIVES_KEPT)
    weights = np.where(targets, weights, weights / NEGATIVES_KEPT)
    directions = [sign * ((name in FOR_EDGE) - (name in AGAINST_EDGE)) for name in names]
    settings = TREE_SETTINGS | {"monotone_constraints": directions}
    return BoostedTrees.fit(
        rows[kept], targets[kept], trees=TREES, settings=settings, weight=weights[kept]
    )


def fit_misplaced(planted):
    rows = np.concatenate([sample.stated.matrix() for sample in planted])
    targets = np.concatenate([sample.targets("removed") for sample in planted])
    trees = fit_trees(planted[0].stated.features, rows, targets, np.ones(len(rows)), sign=-1)
    share = 1 - DISCRIMINATOR_SHARE
    bias = -share * float(logit(targets.mean()))
    return trees, {"trees": share, "planted_log_odds": DISCRIMINATOR_SHARE, "bias": bias}


def fit_added(real, planted):
    """Trees on the real and the planted additions, calibrated on the real ones."""
    parts = []
    for sample in real:
        targets = sample.targets("added")
        weight = min(1, np.sqrt(MANY_CORRECTIONS / 2 / max(targets.sum(), 1)))
        parts.append((sample.new.matrix(), targets, np.where(targets, weight, 1)))
    real_count = sum(len(targets) for _, targets, _ in parts)
    for sample in planted:
        rows = sample.new.matrix()[sample.targets("added")]
        parts.append((rows, np.ones(len(rows), bool), np.full(len(rows), PLANTED_ADDITION_WEIGHT)))
    rows, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    names = real[0].new.features
    trees = fit_trees(names, rows, targets, weights, sign=1)
    # Each half of the releases is scored by trees that did not see it.
    sizes = [len(own) for _, own, _ in parts]
    half = np.repeat(np.arange(len(parts)) % len(real) % 2, sizes)
    scores = np.zeros(len(rows))
    for out in (half == 0, half == 1):
        other = fit_trees(names, rows[~out], targets[~out], weights[~out], sign=1)
        scores[out] = other.score(rows[out])
    curve = Calibration.fit(scores[:real_count], targets[:real_count])
    return trees, {"trees": curve.slope, "bias": curve.intercept + float(np.log(ADDITION_ODDS))}


def fit(releases):
    real, planted = zip(*releases, strict=True)
    trees, linear = {}, {"removed": fit_removed(real)}
    trees["misplaced"], linear["misplaced"] = fit_misplaced(planted)
    trees["added"], linear["added"] = fit_added(real, planted)
    rounded = {name: {k: round(v, 4) for k, v in own.items()} for name, own in linear.items()}
    return CorrectionModels({name: LinearRanker(own) for name, own in rounded.items()}, trees)


def findings(sample, models, encoder):
    """The first finding on each term, as `check` ranks them."""
    ontology, inference = sample.ontology, infer(sample.ontology)
    edges = sample.stated, sample.new
    disjointness = Disjointness(inference.ontology)
    learnt = LearntFindings(ontology, disjointness, sample.features, *edges, models.predict(*edges))
    by_term = {}
    for finding in rank(all_findings(Scope(ontology), inference, encoder, learnt)):
        by_term.setdefault(finding.term.id, finding)
    return list(by_term.values())


def is_carried_out(finding, changes):
    term, proposed = finding.term.id, finding.proposed.id
    parts = [(term, "added", proposed), (term, "merged", proposed), (proposed, "merged", term)]
    if finding.current:
        parts.append((term, "removed", finding.current.id))
    return not changes.isdisjoint(parts)


def score(sample, models, encoder):
    first = findings(sample, models, encoder)[:FINDINGS]
    changed = {term for term, _, _ in sample.changes}
    changed |= {other for _, change, other in sample.changes if change == "merged"}
    return (
        sum(finding.term.id in changed for finding in first) / FINDINGS,
        sum(is_carried_out(finding, sample.changes) for finding in first) / FINDINGS,
    )


def save(models, sample, names):
    stored = {
        name: ModelWeights(DESCRIPTIONS[name], "fitted", SET_DIRECTLY.get(name, {}), own.weights)
        for name, own in models.linear.items()
    }
    for name, edges in (("misplaced", sample.stated), ("added", sample.new)):
        description = f'The score that "{name}" weighs as "trees".'
        stored[f"{name}_trees"] = ModelWeights(description, "fitted", inputs=list(edges.features))
    command = "python scripts/fit_check.py RELEASE..."
    trees = {f"{name}_trees": own for name, own in models.trees.items()}
    WeightFile(WEIGHTS_FILE, command, names, DEFAULT_MODEL, stored).save(trees)


def main(folders):
    logging.disable()
    encoder = Encoder()
    releases = {folder.name: load(folder, encoder) for folder in folders}
    scores = []
    for name, (real, _) in releases.items():
        models = fit([release for other, release in releases.items() if other != name])
        scores.append(score(real, models, encoder))
        print("{}: term={:.2f} fix={:.2f}".format(name, *scores[-1]), flush=True)
    print("mean: term={:.3f} fix={:.3f}".format(*np.mean(scores, axis=0)))
    save(fit(list(releases.values())), real, list(releases))


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
