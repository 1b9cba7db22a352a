"""What a set of triplets holds, and what was left out of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ontograft.audit.triplets.records import SCORES, SENTENCES, Triplet
from ontograft.audit.triplets.splits import Part
from ontograft.audit.triplets.templates import Piece


@dataclass(frozen=True)
class Dropped:
    """Counts by cause."""

    facts: Counter[str] = field(default_factory=Counter)
    triplets: Counter[str] = field(default_factory=Counter)


def describe(
    made: Mapping[str, Sequence[Triplet]],
    pieces: Mapping[str, Sequence[Piece]],
    parts: Sequence[Part],
    dropped: Dropped,
) -> dict[str, Any]:
    """The report, as JSON values. It first adds to `dropped` the facts that got no triplet."""
    ontologies = dict.fromkeys(part.knowledge for part in parts)
    splits = {name: _split(triplets, pieces[name]) for name, triplets in made.items()}
    sampled = {(p.perturber, f) for own in pieces.values() for p in own for f in p.subgraph.facts}
    dropped.facts["it is in no subgraph"] += sum(len(part.facts) for part in parts) - len(sampled)
    written = sum(split["facts"] for split in splits.values())
    dropped.facts["no triplet for it was made or kept"] += len(sampled) - written
    for known in ontologies:
        dropped.facts.update(known.dropped)
    in_train = {label for p in parts if p.split == "train" for label in p.knowledge.labels}
    return {
        "splits": splits,
        "ontologies": {
            known.name: {
                "facts": len(known.facts),
                "labels_in_training_ontologies": len(known.labels & in_train),
                "skipped_entities": known.skipped,
            }
            for known in ontologies
        },
        "dropped": {
            "entities": _counts(sum((Counter(known.skipped) for known in ontologies), Counter())),
            "facts": _counts(dropped.facts),
            "triplets": _counts(dropped.triplets),
        },
    }


def listed_causes(counts: Counter[str]) -> str:
    return "; ".join(f"{cause} ({count})" for cause, count in _counts(counts).items())


def _split(triplets: Sequence[Triplet], pieces: Sequence[Piece]) -> dict[str, Any]:
    def each(name: str) -> list[Any]:
        return [getattr(triplet, name) for triplet in triplets]

    groups = ("source", "fact_kind", "perturbation", "negative_status")
    return {
        "triplets": len(triplets),
        "hard_negatives": sum(each("hard_negative")),
        "facts": len({(triplet.source, triplet.fact) for triplet in triplets}),
        "subgraphs": _counts(Counter(p.subgraph.id.partition("_")[0] for p in pieces)),
        **{name: _counts(Counter(each(name))) for name in groups},
        "words": {name: _spread([len(text.split()) for text in each(name)]) for name in SENTENCES},
        "similarity": {
            name: _spread(each(name))
            | {"by_tens": np.histogram(each(name), 10, (0, 100))[0].tolist()}
            for name in SCORES
        },
    }


def _counts(counter: Counter[str]) -> dict[str, int]:
    return dict((+counter).most_common())


def _spread(values: Sequence[float]) -> dict[str, Any]:
    if not values:
        return {}
    figures = [np.mean(values), *np.percentile(values, [0, 25, 50, 75, 100])]
    names = ("mean", "min", "q1", "median", "q3", "max")
    return {name: round(float(figure), 2) for name, figure in zip(names, figures, strict=True)}
