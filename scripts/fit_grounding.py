"""Fit the weights that linking and annotating start from, and write `grounding/weights.json`.

    python scripts/fit_grounding.py DATA

DATA has a folder for each corpus, with `ontology.obo` and any of `phrases.SPLIT.jsonl` and
`sentences.SPLIT.jsonl`. Only the `train` and `validation` splits are read. The present file gives
each model's features and their signs, and the `topic` model, which is not fitted.
Each corpus needs an entry in `CREDITS`.
"""

import argparse
import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ontograft import Encoder, Ontology
from ontograft.encoding import DEFAULT_MODEL
from ontograft.grounding.documents import DocumentContexts
from ontograft.grounding.examples import read_examples
from ontograft.grounding.features import Shortlists
from ontograft.grounding.grounder import Grounder
from ontograft.grounding.holdout import synonym_examples
from ontograft.grounding.matcher import PhraseQuery
from ontograft.grounding.mentions import ranked_spans
from ontograft.grounding.ranker import LinkRanker, shipped_weights
from ontograft.ranking.linear import LinearRanker, LogisticLoss

CREDITS = {
    "craft-cl": "the Cell Ontology, and CRAFT (github.com/UCDenver-ccp/CRAFT, CC BY 3.0)",
    "gscplus": "the Human Phenotype Ontology, and GSC+ (Groza 2015, Lobo 2017)",
    "ncbi": "MEDIC 2012, and the NCBI Disease corpus",
    "rice-to": "the Plant Trait Ontology (Planteome, CC BY 4.0)",
}
# The corpora hold too little of this evidence, so it starts from these weights, not from zero.
RARE = {"swapped": -3.0, "rejected": -30.0, "guessed": -5.0}
PRIORS = {
    "order": RARE | {"topic": 8.0, "example": 4.0, "uses": 2.0},
    "match": RARE | {"example": 1.0},
    "mention": RARE | {"bias": -9.0},
}
# The corpora often pass over a term whose name the text is, which a user would not expect.
EXACT_NAME_BONUS = 1.0
ORDER_L2_PENALTY = 4.0
LOGISTIC_L2_PENALTY = 2.0

# How many examples each source of one corpus counts as, against those penalties.
PHRASES = 2000
PHRASES_WITH_EXAMPLES = 600
SYNONYMS = 800
FOREIGN_LABELS = 200
MENTIONS = 10_000

MAX_SENTENCES = 2500
CANDIDATES_PER_SPAN = 5
MIN_PARAPHRASE_SIMILARITY = 0.65
MIN_SPAN_OVERLAP = 0.8


def split_paths(folder, kind):
    paths = (folder / f"{kind}.{split}.jsonl" for split in ("validation", "train"))
    return [path for path in paths if path.exists()]


def records(folder, kind):
    return [record for path in split_paths(folder, kind) for record in read_examples(path)]


def damped_counts(keys, total):
    """Counts that sum to `total`, in which a key's share grows as the root of its frequency."""
    frequencies = Counter(keys)
    shares = np.array([frequencies[key] ** -0.5 for key in keys])
    return shares * total / shares.sum()


def phrase_examples(matcher, phrases, total):
    docs = [phrase.doc for phrase in phrases]
    documents = DocumentContexts(lambda row: phrases[row].context, docs, matcher.dictionary)
    rows = {(p.text, p.doc, p.terms): row for row, p in enumerate(phrases)}.values()
    queries = [PhraseQuery(phrases[r].text, phrases[r].context, documents[r]) for r in rows]
    lists = matcher.shortlists(queries)
    is_right = matcher.belong_to(lists.names, [{tag.id for tag in phrases[r].terms} for r in rows])
    return lists, is_right, damped_counts([q.text for q in queries], min(total, 6 * len(rows)))


def link_examples(folder, grounder, other_ontologies):
    """For each source in a corpus: shortlists, their right candidates, and their counts."""
    if synonyms := synonym_examples(grounder.ontology, grounder.names, grounder.encoder, 0):
        lists, is_right = synonyms
        yield lists, is_right, damped_counts(range(len(is_right)), SYNONYMS)

    # Other ontologies' labels have no right answer here.
    names = grounder.matcher.names
    labels = [t.label for other in other_ontologies for t in list(other.terms.values())[::100]]
    foreign = [t for t in labels if (key := names.phrase(t).key) and key not in names.by_key]
    if foreign:
        lists = grounder.matcher.shortlists(list(map(PhraseQuery, foreign)))
        yield lists, np.zeros(lists.names.shape, bool), damped_counts(foreign, FOREIGN_LABELS)

    if phrases := records(folder, "phrases"):
        yield phrase_examples(grounder.matcher, phrases, PHRASES)
        # Half of the documents serve as `--examples` for the other half.
        given = set(sorted({phrase.doc for phrase in phrases})[::2])
        examples = [phrase for phrase in phrases if phrase.doc in given]
        matcher = Grounder(grounder.ontology, grounder.encoder, examples=examples).matcher
        rest = [phrase for phrase in phrases if phrase.doc not in given]
        yield phrase_examples(matcher, rest, PHRASES_WITH_EXAMPLES)


def overlap(span, start, end):
    """The intersection over the union of two ranges of characters."""
    intersection = min(span.end, end) - max(span.start, start)
    return intersection / (max(span.end, end) - min(span.start, start))


def mention_examples(sentences, matcher, ranker):
    """The features of paraphrases' first candidates, whether each is labelled, and its count."""
    texts = [sentence.text for sentence in sentences]
    documents = DocumentContexts(texts.__getitem__, [s.doc for s in sentences], matcher.dictionary)
    rows = range(0, len(texts), len(texts) // MAX_SENTENCES + 1)
    passages = [documents[row].passage(texts[row]) for row in rows]
    spans, ranking = ranked_spans(
        passages, [documents[row] for row in rows], matcher, ranker, MIN_PARAPHRASE_SIMILARITY
    )
    paraphrases = [at for at, (_, span) in enumerate(spans) if not span.names]
    gold, wordings = [], []
    for row, span in (spans[at] for at in paraphrases):
        start, end = passages[row].offsets(span.places)
        labelled = [
            s for s in sentences[rows[row]].spans if overlap(s, start, end) > MIN_SPAN_OVERLAP
        ]
        gold.append({tag.id for s in labelled for tag in s.terms})
        wordings.append(passages[row].phrase(span.places).lower())
    features = {
        name: np.broadcast_to(values, ranking.names.shape)[paraphrases, :CANDIDATES_PER_SPAN]
        for name, values in ranking.features.items()
    }
    is_right = matcher.belong_to(ranking.names[paraphrases, :CANDIDATES_PER_SPAN], gold)
    by_rank = [1] + [0.3] * (CANDIDATES_PER_SPAN - 1)
    return features, is_right, np.outer(damped_counts(wordings, MENTIONS), by_rank)


def prior(model):
    """Zero, with the sign that each weight now has, but for those in `PRIORS`."""
    present = shipped_weights().models[model].weights
    return LinearRanker(
        {name: PRIORS[model].get(name, np.copysign(1e-6, w)) for name, w in present.items()}
    )


def concatenate(features):
    return {name: np.concatenate([part[name] for part in features]) for name in features[0]}


def fit_ranker(examples):
    lists, is_right, counts = zip(*examples, strict=True)
    names = np.concatenate([own.names for own in lists])
    ranker = LinkRanker(prior("order"), prior("match")).fit(
        Shortlists(names, concatenate([own.features for own in lists])),
        np.concatenate(is_right),
        np.concatenate(counts),
        ORDER_L2_PENALTY,
        LOGISTIC_L2_PENALTY,
    )
    same_words = ranker.order.weights["same_words"] + EXACT_NAME_BONUS
    order = ranker.order.with_weights({"same_words": same_words})
    return LinkRanker(order, ranker.match.with_weights(RARE))


def fit_mentions(examples):
    features, is_right, counts = zip(*examples, strict=True)
    loss = LogisticLoss(np.concatenate(is_right), np.concatenate(counts))
    return prior("mention").fit(concatenate(features), loss, LOGISTIC_L2_PENALTY)


def describe(folder):
    paths = [*split_paths(folder, "phrases"), *split_paths(folder, "sentences")]
    files = ", ".join(["ontology.obo", *(path.name for path in paths)])
    return f"{folder.name}: {CREDITS[folder.name]}; {files}"


def save(rankers, data):
    shipped = shipped_weights()
    models = dict(shipped.models)
    for name, ranker in rankers.items():
        notes = {
            feature: f"its prior is {weight:g}, not 0"
            for feature, weight in PRIORS[name].items()
            if feature in ranker.weights
        }
        if name == "order":
            notes["same_words"] = f"{EXACT_NAME_BONUS:g} was added after the fit"
        if name == "match":
            notes |= dict.fromkeys(RARE, "set after the fit")
        weights = {feature: round(weight, 2) for feature, weight in ranker.weights.items()}
        models[name] = replace(models[name], origin="fitted", set_directly=notes, weights=weights)
    command = "python scripts/fit_grounding.py DATA"
    replace(shipped, command=command, data=data, encoder=DEFAULT_MODEL, models=models).save()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folders = sorted(path.parent for path in parser.parse_args().data.glob("*/ontology.obo"))
    data = list(map(describe, folders))
    logging.disable(logging.WARNING)
    encoder = Encoder()
    grounders = {f: Grounder(Ontology.load(f / "ontology.obo"), encoder) for f in folders}
    examples = []
    for folder, grounder in grounders.items():
        others = [other.ontology for other in grounders.values() if other is not grounder]
        examples += link_examples(folder, grounder, others)
    ranker = fit_ranker(examples)
    mentions = fit_mentions(
        mention_examples(sentences, grounder.matcher, ranker)
        for folder, grounder in grounders.items()
        if (sentences := records(folder, "sentences"))
    )
    save({"order": ranker.order, "match": ranker.match, "mention": mentions}, data)


if __name__ == "__main__":
    main()
