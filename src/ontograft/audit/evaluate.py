"""Scoring one encoder on triplets by AVA's protocol, alone or as a cell of an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt

from ontograft.audit.inputs import Data, Model, load_model, load_triplets, name_models
from ontograft.audit.scoring import (
    ACCURACY,
    HARD_ACCURACY,
    TripletEvaluation,
    cosines,
    other_facts,
    sample_facts,
    score_triplets,
)
from ontograft.audit.shortcuts import shortcut_scores
from ontograft.audit.transfer import Transfer, TransferTask, read_transfer
from ontograft.audit.triplets import SPLITS, LogicTriplet, TripletSet
from ontograft.audit.tuning import TripletSettings, train_triplets
from ontograft.core.benchmark import Benchmark, ScoringOptions
from ontograft.encoding import Encoder, TextEncoder
from ontograft.errors import OptionError, option
from ontograft.runtime.config import require_choice
from ontograft.training import Budget

_MAX_TUNING_TRIPLETS = 1000


def evaluate_triplets(
    data: Data,
    model: Model | None = None,
    *,
    split: str = "test",
    sample: int | None = None,
    transfer: Transfer = None,
    seed: int = 0,
) -> TripletEvaluation:
    """Score one encoder on triplets. Unlike `audit_encoders`, it raises on any failure.

    Args:
        data: A folder or file of triplets, or ontologies to make them from.
        model: An id on Hugging Face, a folder, NAME@URL for a server, or an object that encodes.
        split: The split to score: "test", "validation" or "train".
        sample: Score only this many triplets.
        transfer: A TOML file that names sets for the other jobs.
        seed: The seed of the sample and of the bootstrap.

    Returns:
        AVA's metrics, with `triplet_accuracy` as the main one, and any scores of the transfer.

    Raises:
        OptionError: If the split has no triplets.
        ModelError: If the model cannot be loaded, or was trained on a transfer set's ontology.

    Example:
        >>> from ontograft import example
        >>> evaluation = evaluate_triplets(example.ONTOLOGY, sample=20)
        >>> len(evaluation.triplets), 0 <= evaluation.scores["triplet_accuracy"] <= 1
        (20, True)
    """
    [(name, chosen)] = name_models(model or ()).items()
    sets = read_transfer(transfer)
    encoder = load_model(chosen, {})
    triplets = load_triplets(data, seed=seed, sample=sample)
    evaluation = TripletTest.draw(triplets, split, sample, seed).score(name, encoder)
    transferred: dict[str, float] = {}
    for set_name, benchmark in sets.items():
        transferred |= TransferTask(set_name, benchmark).score(encoder, seed)
    return evaluation.with_transfer(transferred)


@dataclass(frozen=True)
class TripletTest:
    """The triplets to score, those that tune the threshold, and those that a shortcut learns from.

    No fact is in two of them.
    """

    scored: Sequence[LogicTriplet]
    tuning: Sequence[LogicTriplet]
    train: Sequence[LogicTriplet]
    seed: int

    @classmethod
    def draw(cls, triplets: TripletSet, split: str, sample: int | None, seed: int) -> "TripletTest":
        require_choice("split", split, SPLITS)
        if sample is not None and sample < 1:
            raise OptionError(f"the sample must be at least 1, not {sample}")
        if not (scored := sample_facts(triplets.splits[split], sample, seed)):
            others = " or ".join(name for name, own in triplets.splits.items() if own)
            advice = f"; try {option('split')} {others}" if others else ""
            raise OptionError(f"there are no triplets in the {split} split{advice}")
        train = [] if split == "train" else other_facts(triplets.train, scored)
        validation = [] if split == "validation" else other_facts(triplets.validation, scored)
        tuning = sample_facts(validation or train, min(len(scored), _MAX_TUNING_TRIPLETS), seed)
        return cls(scored, tuning, other_facts(train, tuning), seed)

    def score(self, name: str, encoder: TextEncoder) -> TripletEvaluation:
        similarities, tuning = cosines(encoder, self.scored), cosines(encoder, self.tuning)
        return score_triplets(name, self.scored, similarities, tuning, seed=self.seed)

    def score_shortcuts(self) -> list[TripletEvaluation]:
        train, count = sample_facts(self.train, None, self.seed), len(self.scored)
        found = shortcut_scores([*self.scored, *self.tuning], train, self.seed)
        return [
            score_triplets(
                name, self.scored, own[:count], own[count:], is_shortcut=True, seed=self.seed
            )
            for name, own in found.items()
        ]


@dataclass(frozen=True)
class TripletBenchmark(Benchmark):
    """Triplets or an ontology, and perhaps a file of transfer sets."""

    data: Path
    transfer: Path | None = None
    split: Literal["validation", "test"] = "test"
    sample: PositiveInt | None = None

    metrics = (ACCURACY, HARD_ACCURACY, "roc_auc")

    def evaluate(self, encoder: Encoder, options: ScoringOptions, seed: int) -> TripletEvaluation:
        return evaluate_triplets(
            self.data,
            encoder,
            split=self.split,
            sample=self.sample,
            transfer=self._transfer_sets,
            seed=seed,
        )

    def parse_recipe(self, settings: Mapping[str, Any]) -> TripletSettings:
        if not self.data.is_dir():  # All of a lone file or an ontology is scored.
            raise OptionError("to train, data must be a folder that has a split to train on")
        return TripletSettings.parse(settings)

    def fit(
        self, recipe: TripletSettings, output: Path, *, model: str, budget: Budget, seed: int
    ) -> None:
        train_triplets(self.data, output, model=model, settings=recipe, budget=budget, seed=seed)

    @property
    def files(self) -> list[Path]:
        of_sets = [path for own in self._transfer_sets.values() for path in own.files]
        return [*super().files, *of_sets]

    @property
    def shown_metrics(self) -> tuple[str, ...]:
        of_sets = [f"{name}.{own.transfer_metrics[0]}" for name, own in self._transfer_sets.items()]
        return *self.metrics, *of_sets

    @cached_property
    def _transfer_sets(self) -> Mapping[str, Benchmark]:
        return read_transfer(self.transfer)
