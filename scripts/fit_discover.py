"""Fit the models that `discover` ships with, and write `discovery/weights.json` and `.npz`.

    python scripts/fit_discover.py ONTOLOGY...

Each ontology gives lists of several sizes, with and without definitions, and with some terms
missing, so that a confidence means the same in any list. Many small lists
have no true edge. It takes about four minutes.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ontograft import Encoder, Ontology, Term
from ontograft.discovery.evaluate import named_part
from ontograft.discovery.ranker import ROUNDS, WEIGHTS_FILE, ScoringRound
from ontograft.discovery.term_list import TermListFeatures
from ontograft.encoding import DEFAULT_MODEL
from ontograft.ranking.calibration import softmax
from ontograft.ranking.mlp import MLP, PADDING, MLPSettings, listwise_gradient
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import ModelWeights, WeightFile
from ontograft.runtime.parallel import thread_map

# Each list's number of branches and their size, and the shares of its terms that are kept and that
# keep their definitions. Branches of one term make a list in which most terms have no parent.
LISTS = [(1, 1800, 1, 0), (1, 400, 1, 1), (1, 150, 0.8, 0.5), (1, 100, 0.6, 0), (4, 12, 0.8, 0)]
LISTS += [(1, 12, 0.8, 0), (1, 12, 0.8, 1), (3, 4, 1, 0), (3, 3, 1, 1), (2, 2, 1, 0.5)] * 3
LISTS += [(3, 1, 1, 1), (5, 1, 1, 0), (8, 1, 1, 0.5)] * 4 + [(30, 1, 1, 0)]
# The same for lists of siblings: the number of families, and the most children from each.
SIBLING_LISTS = [(1, 3, 1, 0), (1, 5, 1, 0), (1, 10, 1, 0), (1, 20, 1, 0), (1, 8, 1, 1)] * 4
SIBLING_LISTS += [(2, 5, 1, 0), (4, 4, 1, 0), (3, 4, 1, 1)] * 2
SETTINGS = MLPSettings(hidden=(48,), epochs=3, decay=0.5)
TREES = 300
TREE_SETTINGS = {"num_leaves": 31, "learning_rate": 0.08, "feature_fraction": 0.25, "max_bin": 31}
TREE_SETTINGS |= {"min_data_in_leaf": 100, "lambda_l2": 10}
DESCRIPTIONS = [
    "Each candidate parent's score, from the texts alone.",
    "The same, given the first round's predictions for every term.",
]


def branches(ontology, count, size, rng):
    """Terms that follow each other in an outline, so that siblings stay together."""
    outline, stack = {}, list(ontology.roots)
    rng.shuffle(stack)
    while stack:
        id = stack.pop()
        if id not in outline:
            outline[id] = None
            stack += rng.sample(ontology.children(id), len(ontology.children(id)))
    starts = [rng.randrange(max(len(outline) - size, 0) + 1) for _ in range(count)]
    ids = [id for start in starts for id in list(outline)[start : start + size]]
    if size == 1:
        return list(dict.fromkeys(ids))
    above = ontology.ancestors if count == 1 else lambda id: ontology.terms[id].parents
    return list(dict.fromkeys(ids + [other for id in ids for other in above(id)]))


def siblings(ontology, count, size, rng):
    """Some children of each of a few terms, as in "cat, dog, horse"."""
    families = [ontology.children(id) for id in ontology.terms if len(ontology.children(id)) > 2]
    chosen = rng.sample(families, min(count, len(families)))
    return [id for family in chosen for id in rng.sample(family, min(size, len(family)))]


def lists(ontology, rng):
    """Lists of terms whose parents are their nearest ancestors in the list."""
    plans = [(branches, *plan) for plan in LISTS] + [(siblings, *plan) for plan in SIBLING_LISTS]
    for draw, count, size, kept, defined in plans:
        ids = {id for id in draw(ontology, count, size, rng) if rng.random() < kept}
        terms = []
        for term in sorted(map(ontology.terms.get, sorted(ids)), key=lambda term: term.label):
            above = ids & ontology.ancestors(term.id)
            further = {id for parent in above for id in ontology.ancestors(parent)}
            parents = tuple((above - further) | (ids & set(term.parents)))
            term = term if rng.random() < defined else Term(term.id, term.label)
            terms.append(replace(term, parents=parents))
        if len(terms) > 1:
            yield terms


def targets(terms, round):
    shortlists = zip(terms, round.shortlists.tolist(), strict=True)
    right = np.array([[terms[p].id in term.parents for p in some] for term, some in shortlists])
    right &= round.allowed
    right[:, 0] = ~right.any(axis=1)
    return np.where(round.allowed, right, PADDING).astype(np.float32)


def fit(samples, rounds):
    all_targets = np.concatenate([targets(*pair) for pair in zip(samples, rounds, strict=True)])
    parts = (part for round in rounds for part in round.features(np.arange(round.terms.size)))
    features = np.concatenate([part.astype(np.float16) for part in parts])

    def fit_member(seed):
        examples, rng = np.arange(len(all_targets)), np.random.default_rng(seed)
        return MLP.fit(features, all_targets, examples, listwise_gradient, SETTINGS, rng)

    return MLP.average(list(thread_map(fit_member, range(3))))


def fit_reranker(samples, rounds, network):
    """Trees that correct the network's scores of each term's finalists, by a softmax loss."""
    features, right = [], []
    for terms, round in zip(samples, rounds, strict=True):
        slots, own = map(
            np.concatenate, zip(*(f for _, f in round.finalists(network)), strict=True)
        )
        is_right = np.take_along_axis(targets(terms, round), slots, axis=1) > 0
        features.append(own[is_right.any(axis=1)])
        right.append(is_right[is_right.any(axis=1)])
    features, right = np.concatenate(features), np.concatenate(right)
    wanted = right / right.sum(axis=1, keepdims=True)

    def objective(corrections, _):
        shares = softmax(features[..., -1] + corrections.reshape(wanted.shape))
        return (shares - wanted).ravel(), np.maximum(shares * (1 - shares), 1e-6).ravel()

    rows, settings = features.reshape(right.size, -1), TREE_SETTINGS | {"objective": objective}
    return BoostedTrees.fit(rows, right.ravel(), trees=TREES, settings=settings)


def main(paths):
    encoder = Encoder()
    ontologies = (named_part(Ontology.load(path)) for path in paths)
    samples = [terms for ontology in ontologies for terms in lists(ontology, random.Random(0))]
    rounds = [ScoringRound(TermListFeatures(terms, encoder)) for terms in samples]
    print(f"{len(samples)} lists, {sum(map(len, samples)):,} terms")
    networks, models = {}, {}
    for number in range(ROUNDS):
        name = f"round{number}"
        networks[name] = fit(samples, rounds)
        models[name] = ModelWeights(
            DESCRIPTIONS[number], "fitted", inputs=rounds[0].feature_names()
        )
        if number + 1 < ROUNDS:
            rounds = [round.next(networks[name]) for round in rounds]
    networks["reranker"] = fit_reranker(samples, rounds, networks[name])
    inputs = [*rounds[0].feature_names(), "log_probability"]
    description = "What is added to the last round's score of each term's best candidates."
    models["reranker"] = ModelWeights(description, "fitted", inputs=inputs)
    command = "python scripts/fit_discover.py ONTOLOGY..."
    data = ["/".join(Path(path).parts[-2:]) for path in paths]
    WeightFile(WEIGHTS_FILE, command, data, DEFAULT_MODEL, models).save(networks)


if __name__ == "__main__":
    main(sys.argv[1:])
