"""Fit the networks that `place` ships with, and write `place/weights.json` and `.npz`.

    python scripts/fit_place.py RELEASES... [--also ONTOLOGY...] [--test RELEASE...] [--keep FOLDER]

A release is a folder with the old ontology (`seed.obo` or `seed.obo.gz`), the terms that the new
one added (`terms.tsv`: id, label, definition) and their parents (`parents.tsv`: query_id,
parent_id). The ontologies of `--also` only have terms hidden in them. The releases of `--test`
are scored, and nothing is fitted on them. `--keep` saves the features, for quicker runs.

Each release is reported with networks that were fitted without it: the share of its terms whose
first parent, or one of whose first five, is right; the share whose first has a confidence of .8;
and how many of those are right. It takes about five minutes.
"""

import argparse
import csv
import pickle
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ontograft import Encoder, Ontology, example, read_new_terms
from ontograft.encoding import DEFAULT_MODEL
from ontograft.hierarchy.comparison import QueryComparison
from ontograft.hierarchy.episodes import flat_episode, independent_episode
from ontograft.hierarchy.features import CHILD_FEATURES, QueryBlock
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.ranking import PositionRanking, without_cycles
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import TermFeatures
from ontograft.place import adaptation
from ontograft.place.adaptation import AnsweredSheet, SheetExamples, episode_sheet, sheet_examples
from ontograft.place.engine import PlacementEngine
from ontograft.place.parent_features import SHORTLIST
from ontograft.place.sheet_ranker import (
    CONFIDENCE_FEATURES,
    OWN_SHARE,
    SET_SCORES,
    WEIGHTS_FILE,
    Adaptation,
    ShippedModels,
    confidence_inputs,
    parent_probabilities,
    score_parents,
)
from ontograft.place.training_data import child_examples
from ontograft.ranking.calibration import logit, softmax
from ontograft.ranking.mlp import MLP, MLPSettings, listwise_gradient, logistic_gradient
from ontograft.ranking.topk import top_k
from ontograft.ranking.weights import ModelWeights, WeightFile

SURE = 0.8
LENGTH = adaptation.TRAINING_SHORTLIST
# A source of n queries is drawn from sqrt(n * weight) times in an epoch.
WEIGHTS = {"release": 400, "small sheets": 40, "hidden": 250, "flat": 10}
SMALL_SHEETS = (1, 1, 1, 1, 1, 1, 3, 3, 8, 8, 20, 40)
PARENT_SETTINGS = MLPSettings(hidden=(96, 32), epochs=2, decay=2)
CONFIDENCE_SETTINGS = MLPSettings(hidden=(16,), epochs=3, decay=1)
CHILD_SETTINGS = MLPSettings(hidden=(32,), epochs=3, batch=256, decay=0.5)
# The shipped network is the mean of so many. One stands in for them when a release is left out.
ENSEMBLE = 3
CONFIDENCE_CANDIDATES = 12
# Ontologies differ, so a confidence that is right on average is too high for some of them. The
# log odds are therefore fitted this much too low.
CAUTION = 0.35
CHILD_QUERIES = 200


@dataclass
class Source:
    """Queries of one kind from one ontology, either with their definitions or without."""

    ontology: str
    kind: str
    with_definitions: bool
    examples: SheetExamples
    first_new: int = 0
    adaptations: dict[bool, Adaptation] | None = None


def joined(sheets, engine, length=LENGTH):
    return SheetExamples.join(list(sheet_examples(sheets, engine.encoders, length)))


def hidden_sources(name, engine):
    """The hidden terms that `place` itself would learn from, and a few in a list with no edges."""
    index, sources, adaptations = engine.index, [], {False: Adaptation(), True: Adaptation()}
    for with_definitions in (False, True):
        nodes = adaptation.hideable(index, with_definitions)
        if len(nodes) < adaptation.MIN_OWN_TERMS:
            continue
        rng = np.random.default_rng(0)
        episodes = adaptation.hidden_families(index, nodes, adaptation.hidden_count(index), rng)
        sheets = (episode_sheet(engine.habits, one, with_definitions) for one in episodes)
        examples = joined(sheets, engine)
        adaptations[with_definitions] = adaptation.fit_own(examples, OWN_SHARE, rng)
        sources.append(Source(name, "hidden", with_definitions, examples))
        few = sorted(rng.choice(nodes, 30, replace=False).tolist())
        flat = flat_episode(independent_episode(index.hierarchy, few), rng)
        examples = joined([episode_sheet(engine.habits, flat, with_definitions)], engine)
        sources.append(Source(name, "flat", with_definitions, examples))
    return sources, adaptations


def release_sources(folder, engine, adaptations):
    """A release as one sheet, and parts of it as small sheets."""
    terms = read_new_terms(folder / "terms.tsv")
    parents = {term.id: set() for term in terms}
    with (folder / "parents.tsv").open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            parents[row["query_id"]].add(row["parent_id"])

    def sheet(queries):
        """Where a parent is not in the sheet, the nearest ancestors stand in for it."""
        node_of = {term.id: node for node, term in enumerate([*engine.terms, *queries])}

        def nearest(id):
            own = ({node_of[p]} if p in node_of else nearest(p) for p in parents.get(id, ()))
            return set().union(*own)

        return AnsweredSheet(engine.habits, queries, [nearest(query.id) for query in queries])

    rng = np.random.default_rng(0)
    for with_definitions in (False, True):
        if with_definitions and not any(term.definition for term in terms):
            continue
        queries = terms if with_definitions else [replace(t, definition="") for t in terms]
        parts = (rng.choice(len(queries), size, replace=False) for size in SMALL_SHEETS)
        small = [sheet([queries[row] for row in rows]) for rows in parts]
        for kind, sheets in (("release", [sheet(queries)]), ("small sheets", small)):
            examples = joined(sheets, engine, SHORTLIST)
            yield Source(
                folder.name, kind, with_definitions, examples, len(engine.terms), adaptations
            )


def children(engine):
    """Features and targets of the children that might move below some hidden terms."""
    rng = np.random.default_rng(1)
    index, parts = engine.index, []
    episodes = adaptation.hidden_families(index, index.hierarchy.non_roots, CHILD_QUERIES, rng)
    for episode in episodes:
        terms = [engine.terms[node] for node in episode.queries]
        queries = [
            replace(t, synonyms=(), definition=t.definition * (n % 2)) for n, t in enumerate(terms)
        ]
        comparison = QueryComparison(
            TaxonomyIndex(index.texts, episode.hierarchy),
            TermFeatures(queries, engine.encoders),
            together=True,
        )
        parts += [child_examples(QueryBlock(comparison, r), episode) for r in comparison.blocks()]
    return np.vstack([p.features for p in parts]), np.concatenate([p.targets for p in parts])


def read(path, encoder, keep):
    """The sources and the child examples of a release's folder, or of an ontology's file."""
    name = path.name if path.is_dir() else f"{path.parent.name}-{path.name}"
    kept = keep and keep / f"{name}.pickle"
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    ontology = Ontology.load(next(path.glob("seed.*")) if path.is_dir() else path)
    engine = PlacementEngine(ontology, encoder)
    sources, adaptations = hidden_sources(name, engine)
    if path.is_dir():
        sources += release_sources(path, engine, adaptations)
    found = sources, children(engine)
    if kept:
        kept.write_bytes(pickle.dumps(found))
    return found


def draws(source):
    """The queries to train on in an epoch. Those that share a parent count for less."""
    targets, nodes = source.examples.targets, source.examples.shortlist.nodes
    rows = np.flatnonzero(targets.any(axis=1))
    parents = nodes[rows, targets[rows].argmax(axis=1)].tolist()
    family_sizes = Counter(parents)
    weights = np.cumsum([family_sizes[parent] ** -0.5 for parent in parents])
    count = round((len(rows) * WEIGHTS[source.kind]) ** 0.5)
    return rows[np.searchsorted(weights, (np.arange(count) + 0.5) / count * weights[-1])]


class ParentTraining:
    """The lists of all sources in one array, each cut to its true parents and the first others."""

    def __init__(self, sources):
        features, targets, self.ontologies = [], [], []
        for source in sources:
            rows = draws(source)[:, None]
            own = source.examples.targets
            places = np.argsort(-own[rows[:, 0]], axis=1, kind="stable")[:, :LENGTH]
            features.append(source.examples.shortlist.features[rows, places])
            targets.append(own[rows, places])
            self.ontologies += [source.ontology] * len(rows)
        self.features, self.targets = np.vstack(features), np.vstack(targets)

    def fit(self, without="", seed=0):
        rows = np.flatnonzero(np.array(self.ontologies) != without)
        rng = np.random.default_rng(seed)
        return MLP.fit(self.features, self.targets, rows, listwise_gradient, PARENT_SETTINGS, rng)


def by_adaptation(source):
    """A source's rows with a definition and without, each with their adaptation."""
    is_defined = source.examples.shortlist.feature("query.gloss_length")[:, 0] > 0
    for with_definitions, own in source.adaptations.items():
        if len(rows := np.flatnonzero(is_defined == with_definitions)):
            yield rows, own


def confidence_examples(source, parent):
    """Inputs, offsets and targets, with the ontology's own network and, less often, without."""
    for rows, own in by_adaptation(source):
        for some, used in ((rows, own), (rows[::4], Adaptation())):
            shortlist = source.examples.shortlist.at(some)
            scores = score_parents(shortlist, parent, used)
            best = np.arange(len(some))[:, None], top_k(scores.final, CONFIDENCE_CANDIDATES)
            inputs = confidence_inputs(shortlist, scores)[best]
            yield inputs, logit(softmax(scores.final))[best], source.examples.targets[some][best]


def fit_confidence(examples):
    inputs, offsets, targets = map(np.concatenate, zip(*examples, strict=True))
    rows, rng = np.arange(len(targets)), np.random.default_rng(0)
    offsets += CAUTION
    return MLP.fit(inputs, targets, rows, logistic_gradient, CONFIDENCE_SETTINGS, rng, offsets)


def outcomes(source, models):
    """By query: whether its first parent is right, one of five is, and the first is sure."""
    nodes, targets = source.examples.shortlist.nodes, source.examples.targets
    probabilities = np.zeros(nodes.shape)
    for rows, own in by_adaptation(source):
        probabilities[rows] = parent_probabilities(source.examples.shortlist.at(rows), models, own)
    rankings = [
        PositionRanking(nodes[row, order], np.full_like(order, NO_TERM), probabilities[row, order])
        for row, order in enumerate(top_k(probabilities, SHORTLIST))
    ]
    if source.kind == "release":
        rankings = without_cycles(rankings, source.first_new)
    results = []
    for ranking, listed, is_true in zip(rankings, nodes, targets > 0, strict=True):
        right = np.isin(ranking.parents[:5], listed[is_true])
        results.append((right[0], right.any(), ranking.confidence[0] >= SURE))
    return np.array(results)


def report(title, by_ontology):
    """A table with a line for each ontology, and their mean. `sure_right` is pooled."""
    names = ("parent1", "parent5", "sure", "sure_right", "sure_rows")
    print(f"{title:<14}" + "".join(f"{name:>11}" for name in names) + "   and from labels")

    def figures(parts):
        shares = np.mean([part.mean(axis=0) for part in parts], axis=0)
        sure = np.concatenate([part[part[:, 2], 0] for part in parts])
        values = (*shares, sure.sum() / max(len(sure), 1))
        return "".join(f"{value:11.3f}" for value in values) + f"{len(sure):11}"

    lines = {name: [own] for name, own in by_ontology.items()} | {"mean": by_ontology.values()}
    for name, parts in lines.items():
        sides = ([own.get(side, own[False]) for own in parts] for side in (True, False))
        print(f"{name:<14}" + "".join(map(figures, sides)))


def scored(sources, kind, models_for):
    results = {}
    for source in sources:
        if source.kind == kind:
            own = results.setdefault(source.ontology, {})
            own[source.with_definitions] = outcomes(source, models_for(source.ontology))
    return results


def cross_validate(sources, training):
    """Report each release with networks fitted without it, and fit the confidence on them all."""
    real = [source for source in sources if source.adaptations]
    parents = {name: training.fit(name) for name in dict.fromkeys(s.ontology for s in real)}
    examples = [
        (source.ontology, part)
        for source in real
        for part in confidence_examples(source, parents[source.ontology])
    ]
    models = {
        name: ShippedModels(parent, fit_confidence(p for own, p in examples if own != name))
        for name, parent in parents.items()
    }
    for kind in ("release", "small sheets"):
        report(kind, scored(real, kind, models.__getitem__))
    return fit_confidence(part for _, part in examples)


def save(models, child, features, data):
    fitted = "fitted on the terms that releases added"
    described = {
        "parent": ModelWeights(
            "A parent's score among a new term's shortlist.",
            f"{fitted}, and on hidden terms",
            set_directly={
                feature: f"{score} is added to the score, in the code"
                for feature, score in SET_SCORES.items()
            },
            inputs=features,
        ),
        "confidence": ModelWeights(
            "A correction to the log odds that a parent is right.",
            f"{fitted}, each scored by a network that was fitted without its ontology",
            inputs=CONFIDENCE_FEATURES,
        ),
        "child": ModelWeights(
            "The log odds that a term below the parent moves below the new term.",
            "fitted on hidden terms",
            inputs=CHILD_FEATURES,
        ),
    }
    command = "python scripts/fit_place.py RELEASES... --also ONTOLOGY..."
    weights = WeightFile(WEIGHTS_FILE, command, data, DEFAULT_MODEL, described)
    weights.save({"parent": models.parent, "confidence": models.confidence, "child": child})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("releases", nargs="+", type=Path)
    parser.add_argument("--also", nargs="*", type=Path, default=[])
    parser.add_argument("--test", nargs="*", type=Path, default=[])
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    encoder = Encoder.load(None)
    paths = [*arguments.releases, *arguments.also, Path(example.ONTOLOGY)]
    by_path, child_parts = zip(*(read(p, encoder, arguments.keep) for p in paths), strict=True)
    sources = [source for own in by_path for source in own]
    training = ParentTraining(sources)
    confidence = cross_validate(sources, training)
    parent = MLP.average([training.fit(seed=seed) for seed in range(ENSEMBLE)])
    models = ShippedModels(parent, confidence)
    if tests := [s for path in arguments.test for s in read(path, encoder, arguments.keep)[0]]:
        report("test", scored(tests, "release", lambda _: models))

    features, targets = map(np.concatenate, zip(*child_parts, strict=True))
    rows, rng = np.arange(len(targets)), np.random.default_rng(0)
    child = MLP.fit(features, targets, rows, logistic_gradient, CHILD_SETTINGS, rng)
    data = list(dict.fromkeys(source.ontology for source in sources))
    save(models, child, sources[0].examples.shortlist.names, data)


if __name__ == "__main__":
    main()
