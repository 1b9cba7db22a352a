"""Fit the trees that give `link` its verdict, and write `link/weights.json` and `weights.npz`.

    python scripts/fit_link.py DATA [--no-report]

DATA holds the sources in `SOURCES`. A release's folder has the old ontology (`seed.obo.gz`), the
names that its terms later gained and the labels of later terms (`phrases.tsv`), and those terms
with their parents (`terms.tsv`, `parents.tsv`). A corpus's has `ontology.obo` and
`phrases.SPLIT.jsonl`, of which no test split is read.

It then reports each release by trees that were fitted without it and without its relatives. The
present file names each model's features. It needs the `fit` extra.
"""

import argparse
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import numpy as np
from link_examples import corpus_phrases, ontology_phrases, release_phrases

from ontograft import Encoder, Linker
from ontograft.encoding import DEFAULT_MODEL
from ontograft.link.ranking import rank_phrases
from ontograft.link.verdict import Judge, are_mentions, needs_trees
from ontograft.link.verdict_features import VerdictFeatures
from ontograft.link.verdict_model import WEIGHTS, VerdictModel, prior_scores
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import WeightFile

SOURCES = {
    "releases/brick": "Brick, 2021 to 2025 (BSD-3)",
    "releases/cl": "the Cell Ontology, 2018 to 2022 (CC BY 4.0)",
    "releases/d3fend": "D3FEND, 2022 to 2025 (MIT)",
    "releases/eco": "the Evidence and Conclusion Ontology, 2018 to 2024 (CC0)",
    "releases/obi": "the Ontology for Biomedical Investigations, 2020 to 2026 (CC BY 4.0)",
    "releases/oeo": "the Open Energy Ontology, 2022 to 2026 (CC0)",
    "releases/pato": "PATO, 2017 to 2023 (CC BY 3.0)",
    "releases/phipo": "PHIPO, 2020 to 2025 (CC BY 3.0)",
    "releases/physh": "Physics Subject Headings, 2019 to 2025 (CC0)",
    "releases/shopify": "Shopify's product taxonomy, 2022 to 2025 (MIT)",
    "releases/to": "the Plant Trait Ontology, 2016 to 2023 (Planteome, CC BY 4.0)",
    "releases/xco": "the Experimental Conditions Ontology, 2021 to 2025 (RGD, CC BY 4.0)",
    "releases/zfa": "the Zebrafish Anatomy Ontology, 2013 to 2020 (ZFIN, CC BY 3.0)",
    "link/craft-cl": "the Cell Ontology, and CRAFT's training split (CC BY 3.0)",
    "link/gscplus": "the Human Phenotype Ontology, and GSC+'s validation split (Groza, Lobo)",
    "link/ncbi": "MEDIC 2012, and the NCBI Disease corpus's training split",
    "place/envo/seed.obo": "the Environment Ontology (CC0)",
    "place/psi-ms/seed.obo": "the PSI mass spectrometry vocabulary (CC BY 4.0)",
    "ontologies/po.obo": "the Plant Ontology (Planteome, CC BY 4.0)",
    "ontologies/stato-1.3.owl": "the Statistics Ontology (CC BY 3.0)",
}
READERS = {"releases": release_phrases, "link": corpus_phrases}
# These share terms with a release, so they are left out with it.
RELATIVES = {
    "releases/cl": "link/craft-cl",
    "releases/obi": "ontologies/stato-1.3.owl",
    "releases/to": "ontologies/po.obo",
}

# How many examples a phrase of each kind counts as. "gained" is a release's name for an old term.
SAME_COUNTS = {
    "gained": 2.5,
    "release": 1,
    "later": 0.6,
    "synonym": 1,
    "leaf": 0.4,
    "typo": 1,
    "foreign": 0.4,
    "listed": 0.4,
    "unlisted": 0.4,
    "corpus": 1.5,
}
BELOW_COUNTS = {"release": 1, "later": 1, "leaf": 1, "foreign": 0.5, "unlisted": 0.3}
# A release's gained names count as if it had the geometric mean of their number and this.
TYPICAL_GAINED = 100
# These are added to the log odds after the fit, to balance wrong verdicts against missed ones.
SAME_SHIFT = 0.6
BELOW_SHIFT = -0.5
SAME_TREES = 150
BELOW_TREES = 120
SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 16,
    "min_data_in_leaf": 40,
    "min_sum_hessian_in_leaf": 3,
    "feature_fraction": 0.3,
    "max_bin": 31,
    "lambda_l2": 10,
}
# The odds of `same` may only rise, or only fall, with the features whose names end in these ways.
RISING = (
    *("_lead", "match", "_cover", "_covers", "cosine", "spelling", "in_names", "in_definition"),
    *("_synonymous", "_within", "_start", "_initials", "text_head", "has_context", "mentioned"),
    *("in_document", "varies_least", "omitted_least", "swapped_least", "least_similar", "_rate"),
)
FALLING = (
    *("_contrasting", "_gap", "_lost", "ties", "rank", "unexplained", "only_weight"),
    *("unexplained_weight", "added_head", "foreign_head"),
)
# The same for `below`, by the features' whole names.
BELOW_RISING = (
    *("broader", "within", "children", "child_share", "name_cover", "owns_word"),
    *("grandchild_share", "children_keep_head", "text_head", "contained_lead"),
    *("children_keep_words", "owns_head", "shared_weight", "child_count", "grandchild_count"),
    *("listed_children", "name_head", "label_cosine", "best_cosine", "name_only_dropped_least"),
    *("name_only_varies_least", "text_cover_lead", "name_only_omitted_least", "in_names"),
    *("text_only_below",),
)
BELOW_FALLING = (
    *("added_head", "text_only_foreign_head", "name_gap", "text_only_head", "text_only_last"),
    *("ties", "rank", "name_only_words", "name_lost", "text_only_in_siblings", "name_only_head"),
    *("name_only_lost",),
)
MIN_GAINED_TO_REPORT = 20


@dataclass
class Examples:
    """Judged pairs for one model. The pairs of a phrase are together, and `is_first` marks one."""

    features: np.ndarray
    is_right: np.ndarray
    counts: np.ndarray
    is_first: np.ndarray
    prior: np.ndarray

    @classmethod
    def concatenate(cls, parts):
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def phrase_counts(phrases, by_kind):
    is_gained = np.array([bool(terms) for terms in phrases.terms]) & (phrases.kind == "release")
    scale = min(3, (TYPICAL_GAINED / max(is_gained.sum(), 1)) ** 0.5)
    counts = np.where(is_gained, scale * by_kind.get("gained", 0), by_kind.get(phrases.kind, 0))
    return counts * phrases.damped_counts()


def examples_of(phrases, models):
    """The examples for `same`, and those for `below`."""
    matcher = phrases.matcher
    ranking = rank_phrases(phrases.queries, matcher)
    pairs = VerdictFeatures(matcher.finder).pairs(ranking, are_mentions(phrases.queries))
    for name, by_kind, answers in (
        ("same", SAME_COUNTS, phrases.terms),
        ("below", BELOW_COUNTS, phrases.above),
    ):
        counts = (phrase_counts(phrases, by_kind) * needs_trees(ranking))[pairs.row]
        kept = counts > 0
        judged = pairs.row[kept], pairs.rank[kept]
        yield Examples(
            features=pairs.matrix(models[name].inputs)[kept],
            is_right=matcher.belong_to(ranking.names, answers)[judged].astype(float),
            counts=counts[kept],
            is_first=pairs.rank[kept] == 0,
            prior=prior_scores(ranking.shares[judged]),
        )


def shifted(trees, shift):
    leaf_values = trees.leaf_values.copy()
    leaf_values[0] += shift
    return replace(trees, leaf_values=leaf_values)


def direction(feature):
    if "_not_" in feature or feature.endswith(FALLING):
        return -1
    return int(feature == "share" or feature.endswith(RISING))


def fit_same(examples, features):
    """The loss is that of a softmax over a phrase's candidates and "none of them"."""
    phrase = np.cumsum(examples.is_first) - 1

    def softmax_with_none(scores, _data):
        odds = np.exp(scores + examples.prior)
        probabilities = odds / (1 + np.bincount(phrase, odds))[phrase]
        right = odds * examples.is_right
        targets = right / (np.bincount(phrase, right)[phrase] + 1e-30)
        gradient, curvature = probabilities - targets, probabilities * (1 - probabilities)
        return examples.counts * gradient, examples.counts * curvature

    settings = SETTINGS | {
        "objective": softmax_with_none,
        "monotone_constraints": list(map(direction, features)),
    }
    trees = BoostedTrees.fit(
        examples.features, examples.is_right, trees=SAME_TREES, settings=settings
    )
    return shifted(trees, SAME_SHIFT)


def fit_below(examples, features):
    directions = [(name in BELOW_RISING) - (name in BELOW_FALLING) for name in features]
    trees = BoostedTrees.fit(
        examples.features,
        examples.is_right,
        trees=BELOW_TREES,
        settings=SETTINGS
        | {"objective": "binary", "monotone_constraints": directions, "min_data_in_leaf": 200},
        weight=examples.counts,
    )
    return shifted(trees, BELOW_SHIFT)


def fit(examples, models, left_out=()):
    kept = [pair for source, own in examples.items() if source not in left_out for pair in own]
    same, below = map(Examples.concatenate, zip(*kept, strict=True))
    for_same, for_below = models["same"].inputs, models["below"].inputs
    return VerdictModel(fit_same(same, for_same), for_same, fit_below(below, for_below), for_below)


def outcomes(phrases, model, encoder):
    """For each figure, whether each phrase that it is about counts for it."""
    linker = Linker(phrases.matcher.ontology, encoder)
    linker.judge = Judge(linker.matcher, model)
    links = linker.link([query.text for query in phrases.queries], k=1)
    firsts = [link.candidates[0].term_id if link.candidates else "" for link in links]
    rows = list(zip(links, firsts, phrases.terms, phrases.above, strict=True))
    later = [(link.status, first in above) for link, first, terms, above in rows if not terms]
    gained = [(link.status, first in terms) for link, first, terms, _ in rows if terms]
    gained = gained if len(gained) >= MIN_GAINED_TO_REPORT else []
    return {
        "false_match": [status == "match" for status, _ in later],
        "right_match": [is_right and status == "match" for status, is_right in gained],
        "accuracy1": [is_right for _, is_right in gained],
        "broader": [status == "broader" for status, _ in later],
        "broader_right": [is_above for status, is_above in later if status == "broader"],
    }


def show(name, figures):
    print(
        f"{name}:",
        *(f"{figure}={mean(own):.3f}" for figure, own in figures.items() if own),
        flush=True,
    )


def report(releases, examples, models, encoder):
    """Each release's figures, and their means. `broader_right` is pooled."""
    every = []
    for source, phrases in releases.items():
        model = fit(examples, models, left_out=(source, RELATIVES.get(source)))
        every.append(outcomes(phrases, model, encoder))
        show(source, every[-1])
    means = {figure: [mean(own[figure]) for own in every if own[figure]] for figure in every[0]}
    show("all", means | {"broader_right": [x for own in every for x in own["broader_right"]]})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-report", action="store_true", help="only fit and write")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    encoder, shipped = Encoder(), WeightFile.load(WEIGHTS)
    examples, releases = {source: [] for source in SOURCES}, {}
    for source in SOURCES:
        read = READERS.get(source.split("/")[0], ontology_phrases)
        for phrases in read(options.data / source, encoder):
            examples[source].append(tuple(examples_of(phrases, shipped.models)))
            if phrases.kind == "release":
                releases[source] = phrases
    model = fit(examples, shipped.models)
    data = [f"{source}: {credit}" for source, credit in SOURCES.items()]
    replace(shipped, data=data, encoder=DEFAULT_MODEL).save(
        {"same": model.same, "below": model.below}
    )
    if not options.no_report:
        report(releases, examples, shipped.models, encoder)


if __name__ == "__main__":
    main()
