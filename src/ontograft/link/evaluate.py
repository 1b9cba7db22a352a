"""Scoring `link` as retrieval, on labelled texts or on synonyms that are held out.

The verdict is scored too: on texts that are labelled with no term, and on the texts that are left
with none when some of the right terms are removed.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ontograft.core.benchmark import Benchmark, ScoringOptions, refuse_settings
from ontograft.core.evaluation import Evaluation, Mistake, count_mistakes, describe_terms
from ontograft.encoding import Encoder
from ontograft.errors import InputError
from ontograft.grounding.examples import (
    Examples,
    LabelledText,
    Tag,
    gold_only,
    known_names,
    load_examples,
)
from ontograft.grounding.holdout import TEST_BUCKETS, hold_out_names, is_tuned, sample
from ontograft.grounding.names import hash_bucket, synonym_text
from ontograft.link.job import Linker
from ontograft.link.results import Link
from ontograft.link.train import train_link
from ontograft.ontology import Branches, Ontology, Term
from ontograft.ranking.intervals import mean_by_item
from ontograft.ranking.metrics import calibration_error, rank_scores, ranks_of
from ontograft.runtime.files import FilePath
from ontograft.training import Budget

DEPTH = 10
_HASH_BUCKETS = 100
_ENOUGH_SYNONYMS = 300
_MAX_SYNONYMS_PER_FOLD = 2000
_REMOVE_ONE_TERM_IN = 20


class _Fold(NamedTuple):
    """Labelled texts, with the ontology to link them to."""

    ontology: Ontology
    texts: list[LabelledText]


def evaluate_link(
    ontology: Ontology,
    labelled: Examples = None,
    model: FilePath | Encoder | None = None,
    *,
    under: Branches = None,
    examples: Examples = None,
    seed: int = 0,
) -> Evaluation:
    """Score `Linker` on labelled phrases or sentences.

    Args:
        ontology: The terms to link to.
        labelled: The test texts, or their file. With none, synonyms are held out. A phrase with
            no term of the ontology, right or wrong, should get no "match".
        model: An encoder, a model folder or an id on Hugging Face; by default, the default model.
        under: Link only to the terms in these branches.
        examples: Other labelled texts, which the linker may learn from.
        seed: The seed of the samples and of the bootstrap.

    Returns:
        The rank metrics of the first ten terms, with `hits1` as the main one, and the shares of
        right and false matches. `errors` has the texts whose first term is wrong.

    Raises:
        InputError: If no label is a term of the ontology, or there are too few synonyms.

    Example:
        >>> from ontograft import example
        >>> labelled = [LabelledText("eggplants", (Tag("EX:0000064"),))]
        >>> evaluate_link(Ontology.load(example.ONTOLOGY), labelled).scores["hits1"]
        1.0
    """
    encoder = Encoder.load(model, ontology.language)
    known_examples = load_examples(examples, ontology)

    def link(fold: _Fold) -> list[Link]:
        usable = [example for example in known_examples if _is_within(example, fold.ontology)]
        linker = Linker(fold.ontology, encoder, under=under, examples=usable, seed=seed)
        contexts, docs = [text.context for text in fold.texts], [text.doc for text in fold.texts]
        texts = [text.text for text in fold.texts]
        return list(linker.link(texts, DEPTH, contexts=contexts, docs=docs))

    termless: list[LabelledText] = []
    if labelled is None:
        folds = _synonym_folds(ontology, under, only_test_buckets=is_tuned(encoder), seed=seed)
    else:
        gold = gold_only(load_examples(labelled, ontology))
        folds = [_Fold(ontology, [text for text in gold if text.term_ids])]
        termless = [t for t in gold if not (t.term_ids or t.negatives or t.sentence)]
    texts = [text for fold in folds for text in fold.texts]
    if not texts and labelled is None:
        raise InputError("the ontology", "nothing to score: too few synonyms to hold out")
    if not texts:
        raise InputError(
            "the labelled texts", "nothing to score: no label is a term of the ontology"
        )
    links = [found for fold in folds for found in link(fold)]
    ranks = [
        ranks_of(text.term_ids, [candidate.term_id for candidate in found.candidates])
        for text, found in zip(texts, links, strict=True)
    ]
    by_text = rank_scores(ranks)
    confidence = [found.candidates[0].confidence if found.candidates else 0 for found in links]
    scores = {
        "texts": len(texts),
        **{metric: float(values.mean()) for metric, values in by_text.items()},
        "calibration_error": calibration_error(confidence, by_text["hits1"]),
        **_verdict_scores(texts, links, ontology),
        "no_match_linkable": _share(links, "no match"),
    }
    if removed := [x for fold in folds for x in _link_unlinkable(fold, link, under, seed)]:
        scores["no_match_removed"] = _share(removed, "no match")
    of_termless = link(_Fold(ontology, termless)) if termless else []
    if unlinkable := of_termless or removed:
        scores["false_match_texts"] = len(unlinkable)
        scores["false_match"] = _share(unlinkable, "match")
    items = [f"{row} {text.text}" for row, text in enumerate(texts)]
    return Evaluation(
        scores,
        {metric: mean_by_item(values, items) for metric, values in by_text.items()},
        errors=count_mistakes(_mistakes([*texts, *termless], [*links, *of_termless], ontology)),
        seed=seed,
    )


def _is_within(example: LabelledText, ontology: Ontology) -> bool:
    ids = example.term_ids | {tag.id for tag in example.negatives}
    return ids <= ontology.terms.keys()


def _share(links: Sequence[Link], status: str) -> float:
    return float(np.mean([link.status == status for link in links]))


def _verdict_scores(
    texts: Sequence[LabelledText], links: Sequence[Link], ontology: Ontology
) -> dict[str, float]:
    """Of the phrases that have a term, the shares that get each verdict rightly and wrongly."""
    counts = dict.fromkeys(("right_match", "wrong_match", "right_broader", "wrong_broader"), 0)
    phrases = [(text, link) for text, link in zip(texts, links, strict=True) if not text.sentence]
    for text, link in phrases:
        if link.status == "match":
            is_right = link.linked_id in text.term_ids and not text.broader
        elif link.status == "broader":
            is_right = link.linked_id in text.term_ids.union(
                *map(ontology.ancestors, text.term_ids)
            )
        else:
            continue
        counts[f"{'right' if is_right else 'wrong'}_{link.status}"] += 1
    return {metric: count / len(phrases) for metric, count in counts.items()} if phrases else {}


def _mistakes(
    texts: Sequence[LabelledText], links: Sequence[Link], ontology: Ontology
) -> Iterator[Mistake]:
    for text, link in zip(texts, links, strict=True):
        if not link.candidates or not (text.term_ids or link.status == "match"):
            continue
        if (first := link.candidates[0]).term_id not in text.term_ids:
            expected = describe_terms(text.term_ids, ontology) or "no term"
            found = describe_terms([first.term_id], ontology)
            yield Mistake(text.text, expected, found, first.confidence)


def _synonym_folds(
    ontology: Ontology, under: Branches, *, only_test_buckets: bool, seed: int
) -> list[_Fold]:
    """Cross-validation on synonyms: each fold hides those in some hash buckets.

    A small ontology needs several folds. `train link` leaves only the first fold's synonyms alone.
    """
    names = known_names(ontology, under, ())
    last = TEST_BUCKETS.stop if only_test_buckets else _HASH_BUCKETS
    folds = []
    for start in range(TEST_BUCKETS.start, last, len(TEST_BUCKETS)):
        buckets = range(start, start + len(TEST_BUCKETS))
        _, hidden = hold_out_names(names, buckets)
        chosen = sample(sorted(hidden), _MAX_SYNONYMS_PER_FOLD, np.random.default_rng(seed))
        if texts := [LabelledText(text, tuple(map(Tag, sorted(hidden[text])))) for text in chosen]:
            terms = (_without_synonyms(term, buckets) for term in ontology.terms.values())
            folds.append(_Fold(ontology.with_terms(terms), texts))
        if sum(len(fold.texts) for fold in folds) >= _ENOUGH_SYNONYMS:
            break
    return folds


def _without_synonyms(term: Term, buckets: range) -> Term:
    kept = (s for s in term.synonyms if hash_bucket(synonym_text(s)) not in buckets)
    return replace(term, synonyms=tuple(kept))


def _link_unlinkable(
    fold: _Fold, link: Callable[[_Fold], list[Link]], under: Branches, seed: int
) -> list[Link]:
    """Remove some leaves that phrases name, and give the links of the phrases left with no term."""
    ontology, texts = fold
    named = sorted({id for text in texts if not text.sentence for id in text.term_ids})
    roots = ontology.branch_roots(under)
    leaves = [id for id in named if not ontology.children(id) and id not in roots]
    count = len(ontology.terms) // _REMOVE_ONE_TERM_IN
    removed = set(sample(leaves, count, np.random.default_rng(seed)))
    rows = [row for row, text in enumerate(texts) if not text.sentence and text.term_ids <= removed]
    if not rows:
        return []
    rest = ontology.with_terms(term for id, term in ontology.terms.items() if id not in removed)
    links = link(_Fold(rest, texts))  # All of them, since a document's texts inform each other.
    return [links[row] for row in rows]


@dataclass(frozen=True)
class LinkBenchmark(Benchmark):
    """An ontology, with labelled texts or else its own synonyms, and examples to learn from."""

    ontology: Path
    labelled: Path | None = None
    examples: Path | None = None

    metrics = ("hits1", "mrr", "recall5", "recall10")

    def evaluate(self, encoder: Encoder, options: ScoringOptions, seed: int) -> Evaluation:
        ontology = Ontology.load(self.ontology)
        return evaluate_link(ontology, self.labelled, encoder, examples=self.examples, seed=seed)

    def parse_recipe(self, settings: Mapping[str, Any]) -> None:
        refuse_settings(settings)

    def fit(self, recipe: None, output: Path, *, model: str, budget: Budget, seed: int) -> None:
        ontology = Ontology.load(self.ontology)
        train_link(ontology, output, examples=self.examples, model=model, budget=budget, seed=seed)
