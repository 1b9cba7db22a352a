"""The description of a training run (its job, stages, settings and budget) and its result.

Nothing here needs torch.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ontograft.encoding import TextEncoder
from ontograft.errors import OptionError
from ontograft.runtime.config import require_positive
from ontograft.training.examples import Epoch, Example
from ontograft.training.record import TrainingRecord

if TYPE_CHECKING:
    from ontograft.training.folder import ModelDraft
    from ontograft.training.losses import Loss


@dataclass(frozen=True)
class Budget:
    """When to stop: at the first of these limits, and of the stages' own epochs.

    Attributes:
        minutes: Wall-clock time from `started` until the folder is in place.
        epochs: Replaces the last stage's number of epochs.
        steps: Optimiser steps, divided among the stages by their shares.
        started: A `time.monotonic()` reading; make the budget first, and imports count too.

    Raises:
        OptionError: If a limit is not above 0.

    Examples:
        >>> 0 < Budget(minutes=5).seconds_left() <= 300
        True
    """

    minutes: float | None = None
    epochs: int | None = None
    steps: int | None = None
    started: float = field(default_factory=time.monotonic, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_positive(self, "minutes", "epochs", "steps")

    def seconds_left(self) -> float:
        """Infinite without `minutes`."""
        return self.started + 60 * (self.minutes or math.inf) - time.monotonic()


@dataclass(frozen=True)
class Stage:
    """One run of an optimiser, with a learning rate that warms up and then falls to zero.

    Attributes:
        examples: Called before each epoch, so that it can mine and follow a curriculum.
        losses: Added up by their weights; or a function that gives them for an epoch.
        name: For the progress bar and the model card.
        batch_size: The examples in a batch.
        accumulate: Batches per optimiser step. Unlike a larger batch, it adds no negatives.
        learning_rate: AdamW's, at its peak.
        warmup: The share of the stage over which the learning rate rises.
        weight_decay: AdamW's; biases and norms have none.
        dropout: Whether the trained layers drop out.
        epochs: The most epochs, unless the budget replaces them.
        share: Its part of the budget's minutes or steps, relative to the other stages'.
        validate: Whether its weights are scored, and so can be kept.
        patience: Stop after this many validations in a row that are no better.
        bank_steps: Train only on the texts that the losses need, as judged from a bank of vectors
            that is at most this many steps old.

    Raises:
        OptionError: If a number is out of range.
    """

    examples: Callable[[Epoch], Sequence[Example]]
    losses: "Sequence[Loss] | Callable[[Epoch], Sequence[Loss]]"
    name: str = "training"
    batch_size: int = 64
    accumulate: int = 1
    learning_rate: float = 5e-5
    warmup: float = 0.05
    weight_decay: float = 0.01
    dropout: bool = False
    epochs: int | None = None
    share: float = 1.0
    validate: bool = True
    patience: int | None = None
    bank_steps: int | None = None

    def __post_init__(self) -> None:
        names = ("batch_size", "accumulate", "learning_rate", "epochs", "share", "patience")
        require_positive(self, *names, "bank_steps")
        if not 0 <= self.warmup < 1:
            raise OptionError(f"warmup must be at least 0 and below 1, not {self.warmup}")

    def losses_in(self, epoch: Epoch) -> "Sequence[Loss]":
        """The losses for an epoch."""
        return self.losses(epoch) if callable(self.losses) else self.losses


@dataclass(frozen=True)
class Job:
    """What a job hands to the trainer.

    Attributes:
        name: The job's name, which the model folder records.
        stages: Run one after another, each from the weights that the last one ended with.
        score: Scores a model on held-out data; higher is better. Without it the last weights
            are kept, and `finish` should give the verdict.
        metric: What to call that score.
        data: Names and sizes of the data, and the recipe's settings, for the model card.
        digest: Of whatever else shapes the run, such as the validation data. A checkpoint is
            resumed only if this, `data`, all settings and the first epoch's examples are equal.
        finish: Gets the written folder before it takes its place, to add to it or judge it.
        reserve: The seconds that `finish` needs, kept back from a budget in minutes; or a
            function that gives them from the seconds that one validation takes.
        seen: What the examples come from. If the weights are kept, the folder records it, so
            that the model is not scored on its own training data.
    """

    name: str
    stages: Sequence[Stage]
    score: Callable[[TextEncoder], float] | None = None
    metric: str = "validation score"
    data: Mapping[str, Any] = field(default_factory=dict)
    digest: str = ""
    finish: "Callable[[ModelDraft], None] | None" = None
    reserve: float | Callable[[float], float] = 0.0
    seen: TrainingRecord = field(default_factory=TrainingRecord)


@dataclass(frozen=True)
class TrainingSettings:
    """The choices that hold for all stages.

    Attributes:
        pooling, prompt, max_tokens: Override the base model's, as they do for `Encoder`.
        top_layers: Train only this many layers, from the top; all by default.
        train_embeddings: Train the word embeddings too. They are half of a small model.
        activation_mb: Past this, a batch's activations are recomputed and not kept.
        layer_cache_mb: For the outputs of the frozen layers under `top_layers`.
        checkpoint_seconds: The time between checkpoints.
        trust_remote_code: Allows a model that needs it to run its own Python code.

    Raises:
        OptionError: If `top_layers` is not above 0, or is given with `train_embeddings`.
    """

    pooling: str | None = None
    prompt: str | Mapping[str, str] | None = None
    max_tokens: int | None = None
    top_layers: int | None = None
    train_embeddings: bool = False
    activation_mb: float = 1400
    layer_cache_mb: float = 700
    checkpoint_seconds: float = 60
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        require_positive(self, "top_layers")
        if self.top_layers and self.train_embeddings:
            raise OptionError("the embeddings cannot be trained under frozen layers")


@dataclass(frozen=True)
class TrainingResult:
    """How a run went.

    Attributes:
        metric: The name of the score.
        before, after: The scores of the base model and of the best trained one, if measured.
        improved: Whether the folder holds trained weights; if not, it holds the base model's.
        steps, examples: How many optimiser steps were taken, and over how many examples.
        history: The (step, score) of each validation.
        seconds: The time spent in the stages, validation included.
    """

    metric: str
    before: float | None
    after: float | None
    improved: bool
    steps: int
    examples: int
    seconds: float
    history: Sequence[tuple[int, float]]
