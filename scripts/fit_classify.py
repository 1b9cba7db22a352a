"""Fit the weights that classifying uses, and write `link/classify/weights.json`.

    python scripts/fit_classify.py DATA

DATA holds the files that `SCHEMES` and `CORPORA` name, and `releases/shopify`. The titles and
abstracts in `scripts/data` were written and labelled by a language model; no shop's are used.
Each source of abstracts is also scored with weights that were fitted without it.
"""

import argparse
import csv
import json
import logging
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from ontograft import Linker, Ontology
from ontograft.encoding import DEFAULT_MODEL
from ontograft.grounding.matcher import PhraseQuery
from ontograft.link.classify import categories
from ontograft.link.classify.features import TITLE_FEATURES, CategoryFinder
from ontograft.link.classify.subjects import SUBJECT_FEATURES, VOTED_TERMS, SubjectFinder
from ontograft.link.classify.titles import conjuncts, read_title
from ontograft.link.classify.tree import CategoryTree
from ontograft.link.ranking import link_queries
from ontograft.link.verdict import Judge
from ontograft.ranking.linear import LinearRanker, ListwiseLoss, LogisticLoss, fit_linear
from ontograft.ranking.weights import ModelWeights, WeightFile
from ontograft.text.tokens import singular

WRITTEN = Path(__file__).with_name("data")
SCHEMES = {
    "unesco": "ontologies/unesco-thesaurus.nt.gz",
    "iab": "ontologies/iab-content-3.1.tsv",
    "physh": "releases/physh/seed.obo.gz",
}
CORPORA = {"gscplus": "link/gscplus", "ncbi": "link/ncbi"}
CREDITS = [
    "Shopify's product taxonomy of 2022 (MIT): the categories that it had gained by 2025, titles "
    "made from its labels, and the model-written titles in scripts/data/titles.tsv",
    "the model-written abstracts in scripts/data/abstracts.tsv, labelled from the UNESCO Thesaurus "
    "(CC BY-SA 3.0 IGO), the IAB Content Taxonomy (CC BY 3.0) and PhySH (CC0)",
    "the validation abstracts of GSC+ (Groza 2015, Lobo 2017) and of the NCBI Disease corpus",
]
MADE_TITLES = 400
# How much an example of each source counts, against a written title.
NEW_CATEGORY_WEIGHT = 0.3
MADE_TITLE_WEIGHT = 0.1
FOREIGN_TITLE_WEIGHT = 0.15
ABSTRACTS_PER_CORPUS = 10
# The examples that a user gives are a prior over the categories, with add-one smoothing.
EXAMPLES_WEIGHT = 1.0
ORDER_L2_PENALTY = 5.0
LOGISTIC_L2_PENALTY = 1.0


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def ids_of(ontology, labels):
    return {term.id for term in ontology.terms.values() if term.label in labels}


def made_titles(ontology, count):
    """Titles in which a category's name stands among the words and names of others."""
    draw = random.Random(0)
    terms = [term for term in ontology.terms.values() if len(ontology.ancestors(term.id)) > 1]
    terms.sort(key=lambda term: term.label)

    def name(term):
        *modifiers, head = draw.choice(conjuncts(term.label)).split()
        return " ".join([*modifiers, singular(head) if draw.random() < 0.7 else head])

    def other(term):
        if draw.random() < 0.5:
            return draw.choice(terms)
        above = draw.choice(sorted(ontology.ancestors(term.id)))
        return ontology.terms[draw.choice(sorted(ontology.descendants(above)))]

    for term in draw.sample(terms, count):
        words = name(term).split()
        if len(words) > 1 and draw.random() < 0.3:
            words.insert(draw.randrange(1, len(words)), draw.choice(name(other(term)).split()))
        before = [draw.choice(name(other(term)).split()) for _ in range(draw.randint(1, 4))]
        text = " ".join(before + words)
        for _ in range(draw.choice([0, 0, 1, 2, 4])):
            text += draw.choice([" for ", " with ", " in ", ", ", ", "]) + name(other(term))
        yield text, {term.id}


def title_examples(folder, ontology):
    """Each text with its terms, and how much it counts."""
    for row in read_tsv(WRITTEN / "titles.tsv"):
        yield row["text"], ids_of(ontology, [row["category"]]), 1.0
    parents = defaultdict(set)
    for row in read_tsv(folder / "parents.tsv"):
        parents[row["query_id"]].add(row["parent_id"])
    for row in read_tsv(folder / "terms.tsv"):
        if known := parents[row["id"]] & ontology.terms.keys():
            yield row["label"], known, NEW_CATEGORY_WEIGHT
    for text, terms in made_titles(ontology, MADE_TITLES):
        yield text, terms, MADE_TITLE_WEIGHT


def fit(features, signs, loss, l2_penalty, is_listwise=False):
    """A linear model whose penalty is on the weights of standardised features."""
    inputs = np.stack([features[name] for name in signs], axis=-1).astype(float)
    centred = inputs - inputs.mean(axis=1, keepdims=True) if is_listwise else inputs
    spread = centred.reshape(-1, len(signs)).std(axis=0)
    penalties = l2_penalty * spread**2 + 1e-4
    weights = fit_linear(centred, loss, np.zeros(len(signs)), penalties, signs=list(signs.values()))
    return LinearRanker(dict(zip(signs, weights.round(3).tolist(), strict=True)))


def joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def fit_titles(folder):
    """The order of a title's candidates, and the confidence of the best and of its ancestors."""
    ontology = Ontology.load(folder / "seed.obo.gz")
    matcher = Linker(ontology).matcher
    tree = CategoryTree(matcher)
    forms = matcher.names.forms
    examples = [
        each for each in title_examples(folder, ontology) if read_title(each[0], forms).words
    ]
    texts, answers, counts = zip(*examples, strict=True)
    lists = CategoryFinder(matcher, tree).shortlists(texts, [read_title(t, forms) for t in texts])
    is_right = np.array(
        [[tree.ids[t] in own for t in row] for row, own in zip(lists.terms, answers, strict=True)]
    )
    loss = ListwiseLoss(is_right, np.array(counts))
    order = fit(lists.features, TITLE_FEATURES, loss, ORDER_L2_PENALTY, is_listwise=True)
    order = order.with_weights({"examples": EXAMPLES_WEIGHT})
    scores = order.score(lists.features)

    # Without the candidates of its own branch, a title is one that the tree has no place for.
    tops = np.array([tree.top[tree.number[min(own)]] for own in answers])
    foreign = np.where(tree.top[lists.terms] == tops[:, None], scores.min(), scores)
    parts = []
    for own_scores, weight in ((scores, 1.0), (foreign, FOREIGN_TITLE_WEIGHT)):
        rankings = categories.rank_categories(lists, own_scores, tree)
        for ranking, own, count in zip(rankings, answers, counts, strict=True):
            right, terms = own.union(*map(ontology.ancestors, own)), ranking.lineage
            parts.append(
                ranking.confidence_features()
                | {"target": [tree.ids[term] in right for term in terms]}
                | {"count": np.full(len(terms), weight * count / len(terms))}
            )
    rows = joined(parts)
    loss = LogisticLoss(rows["target"].astype(float), rows["count"])
    signs = dict.fromkeys(categories.CONFIDENCE_FEATURES, 0)
    return order, fit(rows, signs, loss, LOGISTIC_L2_PENALTY)


def abstract_sources(data):
    """Each source's name, ontology, abstracts with their terms, and how much each one counts."""
    written = read_tsv(WRITTEN / "abstracts.tsv")
    for name, path in SCHEMES.items():
        ontology = Ontology.load(data / path)
        rows = [row for row in written if row["scheme"] == name]
        yield (
            name,
            ontology,
            [(r["text"], ids_of(ontology, r["subjects"].split("|"))) for r in rows],
            1,
        )
    for name, folder in CORPORA.items():
        sentences = defaultdict(list)
        for line in (data / folder / "sentences.validation.jsonl").read_text("utf-8").splitlines():
            record = json.loads(line)
            sentences[record["doc"]].append(record)
        abstracts = [
            (" ".join(r["text"] for r in own), {term for r in own for term in r["terms"]})
            for own in sentences.values()
        ]
        ontology = Ontology.load(data / folder / "ontology.obo")
        yield name, ontology, abstracts, ABSTRACTS_PER_CORPUS / len(abstracts)


def subject_examples(ontology, abstracts, count):
    matcher = Linker(ontology).matcher
    finder = SubjectFinder(matcher, CategoryTree(matcher))
    queries = [PhraseQuery(text) for text, _ in abstracts]
    links = link_queries(queries, Judge(matcher), VOTED_TERMS)
    for link, (_, terms) in zip(links, abstracts, strict=True):
        found, features = finder.candidates(link)
        targets = np.array([each.term_id in terms for each in found], float)
        yield features | {"target": targets, "count": np.full(len(found), count)}


def fit_subjects(parts):
    rows = joined(parts)
    loss = LogisticLoss(rows["target"], rows["count"])
    return fit(rows, SUBJECT_FEATURES, loss, LOGISTIC_L2_PENALTY)


def precision(parts, score, k):
    return np.mean([p["target"][np.argsort(-score(p), kind="stable")[:k]].mean() for p in parts])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    logging.disable(logging.WARNING)
    order, confidence = fit_titles(data / "releases" / "shopify")
    sources = {name: list(subject_examples(*rest)) for name, *rest in abstract_sources(data)}
    print("source\tabstracts\tfirst right: by mentions, by subjects\tof the first three")
    for name, own in sources.items():
        model = fit_subjects(
            [p for other, parts in sources.items() if other != name for p in parts]
        )
        scores = (lambda part: part["vote"], model.score)
        figures = (f"{precision(own, score, k):.2f}" for k in (1, 3) for score in scores)
        print(name, len(own), *figures, sep="\t")
    subject = fit_subjects([part for parts in sources.values() for part in parts])
    models = {
        "category": (order, "Which candidate is a title's category."),
        "confidence": (confidence, "The log odds that a title's category is at or below a term."),
        "subject": (subject, "The log odds that an abstract is about a candidate."),
    }
    set_directly = {"category": {"examples": "set after the fit"}}
    WeightFile(
        Path(categories.__file__).with_name("weights.json"),
        "python scripts/fit_classify.py DATA",
        CREDITS,
        DEFAULT_MODEL,
        {
            name: ModelWeights(description, "fitted", set_directly.get(name, {}), model.weights)
            for name, (model, description) in models.items()
        },
    ).save()


if __name__ == "__main__":
    main()
