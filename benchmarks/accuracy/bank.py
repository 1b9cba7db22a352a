"""How far a bank of vectors moves a training step from the plain computation, and what it saves.

    python -m benchmarks.accuracy.bank costc ONTOLOGY [STEPS]
    python -m benchmarks.accuracy.bank square LABELLED_QUERIES [STEPS]

It trains by the recipe. At twelve evenly spaced steps, it computes the gradients twice more: from
the texts that the bank kept, and from all of them. Both are without dropout, whose noise would
hide the difference.
"""

import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

from ontograft import Ontology, train_sparql
from ontograft.place.costc import CostcSettings
from ontograft.place.costc.training import train_costc
from ontograft.training import Budget, Example, Loss, Stage
from ontograft.training.bank import shortlist_batches
from ontograft.training.devices import Devices
from ontograft.training.model import TrainableEncoder
from ontograft.training.step import BatchLayout, StageOptimizer

Batches = Sequence[Sequence[Example]]

COMPARISONS = 12


@dataclass
class Gradients:
    texts: int
    loss: float
    vector: torch.Tensor


@dataclass
class BankProbe:
    """Stands between the training loop and its bank and optimiser, and compares some steps."""

    every: int
    steps: int = 0
    seconds: float = 0.0
    plain_seconds: list[float] = field(default_factory=list)
    _whole_batches: dict[int, Sequence[Example]] = field(default_factory=dict)

    def shortlist(
        self, batches: Batches, losses: Sequence[Loss], model: TrainableEncoder
    ) -> list[list[Example]]:
        start = time.perf_counter()
        shortlisted = shortlist_batches(batches, losses, model)
        self.seconds += time.perf_counter() - start
        self._whole_batches = dict(zip(map(id, shortlisted), batches, strict=True))
        return shortlisted

    def optimizer(self, model: TrainableEncoder, stage: Stage, devices: Devices) -> StageOptimizer:
        optimizer = StageOptimizer(model, stage, devices)
        backward = optimizer.backward
        exact = StageOptimizer(model, replace(stage, dropout=False), devices)

        def gradients(batches: Batches, losses: Sequence[Loss]) -> Gradients:
            loss = exact.backward(batches, losses, None)
            texts = sum(len(BatchLayout(batch).inputs) for batch in batches)
            parts = [weight.grad.flatten() for weight in model.weights.values()]
            return Gradients(texts, loss, torch.cat(parts).double())

        def timed(batches: Batches, losses: Sequence[Loss]) -> tuple[float, float]:
            start = time.perf_counter()
            return backward(batches, losses, None), time.perf_counter() - start

        def probed(batches: Batches, losses: Sequence[Loss], reference: None) -> float:
            self.steps += 1
            if self.steps % self.every == 0:
                whole = [self._whole_batches[id(batch)] for batch in batches]
                self._show(gradients(batches, losses), gradients(whole, losses))
                self.plain_seconds.append(timed(whole, losses)[1])
            loss, seconds = timed(batches, losses)
            self.seconds += seconds
            return loss

        optimizer.backward = probed
        return optimizer

    def _show(self, cheap: Gradients, plain: Gradients) -> None:
        cosine = torch.cosine_similarity(cheap.vector, plain.vector, dim=0)
        agreement = f"the gradients' cosine is {cosine:.3f}" if cheap.loss else "no gradient"
        print(
            f"step {self.steps}: {cheap.texts} texts of {plain.texts}; "
            f"loss {cheap.loss:.4f} of {plain.loss:.4f}; {agreement}",
            flush=True,
        )


def main(recipe: str, path: str, steps: str = "120") -> None:
    budget = Budget(steps=int(steps))
    probe = BankProbe(every=max(int(steps) // COMPARISONS, 1))
    with (
        TemporaryDirectory() as folder,
        patch("ontograft.training.loop.shortlist_batches", probe.shortlist),
        patch("ontograft.training.loop.StageOptimizer", probe.optimizer),
    ):
        if recipe == "costc":
            settings = CostcSettings(pretraining="none", validation_positions=50)
            train_costc(Ontology.load(path), f"{folder}/model", settings=settings, budget=budget)
        else:
            train_sparql(path, f"{folder}/model", recipe=recipe, budget=budget)
    cheap, plain = probe.seconds / probe.steps, statistics.mean(probe.plain_seconds)
    print(f"A step takes {cheap:.2f} s with its share of the bank, and {plain:.2f} s with no bank.")


if __name__ == "__main__":
    main(*sys.argv[1:])
