"""Fit the model of `align --broader`, and write it to `alignment/weights.json`.

    python scripts/fit_align.py FOLDER...

Each folder has `source.*`, `target.*` and `reference.*`, as OAEI's tasks do. In each direction, the
equivalents of some terms are taken out of the target, and what was above them is the answer. It
prints each task's scores with weights that were fitted without it, beside those of the equivalent
of the nearest mapped ancestor.
"""

import random
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ontograft import Encoder, Ontology, align
from ontograft.alignment import read_reference
from ontograft.alignment.broader import BroadEvidence, BroadMatcher, placed_positions
from ontograft.alignment.ranker import shipped_weights
from ontograft.ontology.graph import reachable
from ontograft.ranking.linear import LinearRanker, LogisticLoss, fit_linear
from ontograft.ranking.weights import ModelWeights

MAX_HIDDEN = 250
HIDDEN_SHARE = 0.25
L2_PENALTY = 1.0
SCORES = (
    *("confidence", "ancestor", "parent"),
    *("baseline_ancestor", "baseline_parent", "baseline_answers"),
)


@dataclass(frozen=True)
class Example:
    """A term whose equivalent was hidden. `baseline` is its nearest mapped ancestor's, if any."""

    candidates: dict[str, BroadEvidence]
    parents: set[str]
    ancestors: set[str]
    baseline: str


@dataclass(frozen=True)
class Task:
    folder: str
    direction: str
    matcher: BroadMatcher
    examples: list[Example]


def hide(target: Ontology, hidden: set[str]) -> tuple[Ontology, dict[str, set[str]]]:
    """The target with their children moved up, and the nearest remaining parents of every term."""

    def parents(id: str) -> set[str]:
        passed = reachable(id, lambda own: hidden.intersection(target.terms[own].parents))
        return {parent for own in {id, *passed} for parent in target.terms[own].parents} - hidden

    nearest = {id: parents(id) for id in target.terms}
    kept = (term for id, term in target.terms.items() if id not in hidden)
    terms = (replace(term, parents=tuple(sorted(nearest[term.id]))) for term in kept)
    return target.with_terms(terms), nearest


def examples(
    source: Ontology, target: Ontology, pairs: list[tuple[str, str]], encoder: Encoder
) -> tuple[BroadMatcher, list[Example]]:
    uses = Counter(end for pair in pairs for end in enumerate(pair))
    usable = sorted(
        (subject, object)
        for subject, object in pairs
        if uses[0, subject] == uses[1, object] == 1
        and subject in source.terms
        and object in target.terms
    )
    count = min(MAX_HIDDEN, int(HIDDEN_SHARE * len(usable)))
    answers = dict(random.Random(0).sample(usable, count))
    reduced, parents = hide(target, set(answers.values()))
    mappings = align(source, reduced, encoder)
    equivalents = {mapping.subject.id: mapping.object.id for mapping in mappings}
    terms = [source.terms[id] for id in answers if id not in equivalents and parents[answers[id]]]
    positions = placed_positions(terms, reduced, encoder)
    matcher = BroadMatcher(source, reduced, mappings)
    found = [
        Example(
            matcher.candidates(term.id, positions.get(term.id, ())),
            parents[answers[term.id]],
            set(target.ancestors(answers[term.id])),
            next(filter(None, map(equivalents.get, source.ancestors(term.id))), ""),
        )
        for term in terms
    ]
    return matcher, [example for example in found if example.candidates]


def tasks(folder: Path, encoder: Encoder) -> list[Task]:
    source, target = (Ontology.load(next(folder.glob(f"{s}.*"))) for s in ("source", "target"))
    pairs = list(read_reference(next(folder.glob("reference.*")), source, target))
    turned = [(object, subject) for subject, object in pairs]
    return [
        Task(folder.name, "forward", *examples(source, target, pairs, encoder)),
        Task(folder.name, "reversed", *examples(target, source, turned, encoder)),
    ]


def fit(some: list[Task]) -> LinearRanker:
    every = [example for task in some for example in task.examples]
    inputs = np.array([evidence for e in every for evidence in e.candidates.values()])
    is_above = np.array([id in e.ancestors for e in every for id in e.candidates])
    weights = fit_linear(inputs, LogisticLoss(is_above), np.zeros(inputs.shape[1]), L2_PENALTY)
    return LinearRanker(dict(zip(BroadEvidence._fields, weights.round(2).tolist(), strict=True)))


def report(task: Task, ranker: LinearRanker) -> None:
    rows = []
    for example in task.examples:
        id, confidence = task.matcher.choose(example.candidates, ranker)
        answers = example.ancestors, example.parents
        right = (own in ids for own in (id, example.baseline) for ids in answers)
        rows.append((confidence, *right, bool(example.baseline)))
    scores = (
        f"{name}={mean:.2f}" for name, mean in zip(SCORES, np.mean(rows, axis=0), strict=True)
    )
    print(f"{task.folder}, {task.direction}: terms={len(rows)}", *scores)


def main(folders: list[Path]) -> None:
    encoder = Encoder()
    every = [task for folder in folders for task in tasks(folder, encoder) if task.examples]
    for task in every if len(folders) > 1 else ():
        report(task, fit([other for other in every if other.folder != task.folder]))
    shipped = shipped_weights()
    description = "The log odds that a class of the target is above a term of the source."
    model = ModelWeights(description, "fitted", weights=fit(every).weights)
    names = ", ".join(folder.name for folder in folders)
    replace(
        shipped,
        command="python scripts/fit_align.py FOLDER...",
        data=[shipped.data[0], f"broader: fitted on OAEI's tasks {names}."],
        models={**shipped.models, "broader": model},
    ).save()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(list(map(Path, sys.argv[1:])))
