"""The training loop: stages, epochs, steps, validation, early stopping and checkpoints.

Every decision that depends on the clock is taken by the main process, so that all processes take
the same steps.
"""

import hashlib
import json
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from ontograft.errors import ModelError, OptionError
from ontograft.runtime.progress import progress
from ontograft.training.bank import shortlist_batches
from ontograft.training.checkpoint import CheckpointFile, RunState, Snapshot, StageState
from ontograft.training.devices import Devices
from ontograft.training.examples import Epoch, Example, cut_batches, pack_batches, unpack_batches
from ontograft.training.losses import Loss
from ontograft.training.model import TrainableEncoder
from ontograft.training.plan import Budget, Job, Stage
from ontograft.training.step import StageOptimizer

logger = logging.getLogger(__name__)

# Under a time limit, training gets this many seconds for each one spent on validation.
_TRAINING_PER_VALIDATION = 8
_VALIDATIONS_WITHIN_LONG_EPOCHS = 4

_Action = Literal["validate", "epoch", "shortlist", "step"]


class StageClock:
    """A stage's limits. Its progress is that towards the nearest one.

    Without `seconds`, nothing here depends on the time, so runs can be repeated exactly.
    """

    def __init__(self, state: StageState, epochs: float, steps: float, seconds: float) -> None:
        self._stage_state = state
        self._epochs = epochs
        self._steps = steps
        self._initial_progress = state.progress
        self._start = self._validated_at = time.monotonic()
        self._seconds = seconds

    def progress(self, batch: float, batches: int, step_start: float) -> float:
        """The share that is done halfway through this step, at `batch` of the epoch's batches."""
        by_epochs = (self._stage_state.epoch + batch / batches) / self._epochs
        by_steps = (self._stage_state.step + 0.5) / self._steps
        elapsed = (step_start + time.monotonic()) / 2 - self._start
        by_time = self._initial_progress + (1 - self._initial_progress) * elapsed / self._seconds
        return min(1.0, max(by_epochs, by_steps, by_time))

    def is_over(self, epoch_done: bool, needed: float) -> bool:
        """Whether a limit is reached, or leaves less than the `needed` seconds."""
        return (
            (epoch_done and self._stage_state.epoch + 1 >= self._epochs)
            or self._stage_state.step >= self._steps
            or self._elapsed() + needed >= self._seconds
        )

    def wants_validation(self, epoch_done: bool, cost: float) -> bool:
        """After each epoch; under a time limit, less often or more, as the cost allows."""
        if self._seconds == math.inf:
            return epoch_done
        since = time.monotonic() - self._validated_at
        return (
            (epoch_done or since >= self._seconds / _VALIDATIONS_WITHIN_LONG_EPOCHS)
            and since >= _TRAINING_PER_VALIDATION * cost
            and self._seconds - self._elapsed() >= _TRAINING_PER_VALIDATION / 2 * cost
        )

    def note_validation(self) -> None:
        self._validated_at = time.monotonic()

    def _elapsed(self) -> float:
        return time.monotonic() - self._start


class TrainingLoop:
    """Runs a job's stages.

    Attributes:
        base_weights: The trained parameters as they were at the start.
        best_weights: Those with the best validation score, or else the last; none before a step.
        run_state: The scores and counts so far.
    """

    def __init__(
        self, job: Job, model: TrainableEncoder, devices: Devices, budget: Budget, seed: int
    ) -> None:
        self._job = job
        self._model = model
        self._devices = devices
        self._budget = budget
        self._seed = seed
        last = job.stages[-1]
        self._stages = [*job.stages[:-1], replace(last, epochs=budget.epochs or last.epochs)]
        if not (budget.minutes or budget.steps or all(stage.epochs for stage in self._stages)):
            raise OptionError("training needs a budget: give minutes or epochs")
        self.base_weights = model.copy_weights()
        self.best_weights: dict[str, torch.Tensor] = {}
        self.run_state = RunState()
        self._stage_state = StageState()
        self._optimizer = StageOptimizer(model, self._stages[0], devices)
        self._batches: list[list[Example]] = []
        self._epoch_seconds = self._bank_seconds = self._step_seconds = 0.0
        self._is_consistent = True

    def run(self, output: Path, inputs: str, saving_seconds: float) -> CheckpointFile:
        """Train, going on from the checkpoint that these `inputs` left, if any."""
        description = json.dumps([inputs, self._job.digest, self._job.metric, self.describe()])
        self._next_epoch()
        digest = hashlib.sha256(description.encode() + pack_batches(self._batches))
        self._checkpoint = CheckpointFile(output, self._devices.on_main(digest.hexdigest)[:20])
        if snapshot := self._devices.on_main(self._checkpoint.load):
            self._restore(snapshot)
            logger.info("Resuming from step %d", self.run_state.steps)
        elif self._job.score:
            self.run_state.before = self._score()
            logger.info("Base model: %s %.4f", self._job.metric, self.run_state.before)
        reserve = self._job.reserve
        if callable(reserve):
            reserve = reserve(self.run_state.validation_seconds)
        self._reserved_seconds = reserve + saving_seconds + self.run_state.seconds
        self._saved_at = time.monotonic()
        try:
            while self._stage_state.stage < len(self._stages):
                self._run_stage()
        except KeyboardInterrupt:
            if self._is_consistent and self.run_state.steps:
                self._save()
            logger.warning("Stopped. The same command goes on from the last checkpoint.")
            raise
        self._save()  # The job's own work comes next, and may be cut short too.
        return self._checkpoint

    @property
    def _stage(self) -> Stage:
        return self._stages[min(self._stage_state.stage, len(self._stages) - 1)]

    def _run_stage(self) -> None:
        stage = self._stage
        state = self._stage_state
        clock = self._clock()
        with progress(stage.name.capitalize(), 1.0) as advance:
            shown = state.progress
            advance(shown)
            while action := self._devices.on_main(lambda: self._next_action(clock)):
                if action == "validate":
                    self._validate()
                    clock.note_validation()
                elif action == "epoch":
                    self._next_epoch()
                elif action == "shortlist":
                    self._shortlist()
                else:
                    self._step(clock)
                if time.monotonic() - self._saved_at >= self._model.training.checkpoint_seconds:
                    self._save()
                advance(state.progress - shown)
                shown = state.progress
        if state.unscored:
            self._validate()
        with self._updating_state():
            if not self._job.score and self.run_state.steps:
                self.best_weights = self._model.copy_weights()
            self._stage_state = StageState(state.stage + 1)
            self._batches = []
            self._optimizer = StageOptimizer(self._model, self._stage, self._devices)

    def _clock(self) -> StageClock:
        """The stage's part of the budget: time that earlier stages left goes to the later ones."""
        stage, index = self._stage, self._stage_state.stage
        shares = np.cumsum([0, *(other.share for other in self._stages)])
        steps = seconds = math.inf
        if self._budget.steps:
            steps = np.diff(np.round(self._budget.steps * shares / shares[-1]))[index]
        if self._budget.minutes:
            validations = sum(later.validate for later in self._stages[index:])
            validation_seconds = validations * self.run_state.validation_seconds
            free = self._budget.seconds_left() - self._reserved_seconds - validation_seconds
            own_share = stage.share * max(1 - self._stage_state.progress, 1e-9)
            later_shares = shares[-1] - shares[index + 1]
            seconds = free * own_share / (own_share + later_shares)
        return StageClock(self._stage_state, stage.epochs or math.inf, float(steps), float(seconds))

    def _next_action(self, clock: StageClock) -> _Action | None:
        """What to do next; None when the stage is over."""
        state = self._stage_state
        epoch_done = state.batch >= len(self._batches)
        if state.unscored and clock.wants_validation(epoch_done, self.run_state.validation_seconds):
            return "validate"
        needed = self._step_seconds / 2
        if epoch_done:
            needed += self._epoch_seconds
        needs_bank = self._stage.bank_steps and state.batch >= state.shortlisted
        if needs_bank:
            needed += self._bank_seconds
        is_out_of_patience = state.stale >= (self._stage.patience or math.inf)
        if clock.is_over(epoch_done, needed) or is_out_of_patience:
            return None
        if epoch_done:
            return "epoch"
        return "shortlist" if needs_bank else "step"

    def _next_epoch(self) -> None:
        start = time.monotonic()
        state = self._stage_state
        epoch = replace(self._epoch(state.epoch + 1, state.progress), memory=deepcopy(state.memory))

        def prepare() -> tuple[list[list[Example]], dict[str, Any]]:
            examples = self._stage.examples(epoch)
            if not examples:
                raise OptionError(f"there are no examples for {self._stage.name}")
            return cut_batches(examples, self._stage.batch_size, epoch.random), epoch.memory

        batches, memory = self._devices.on_main(prepare)
        with self._updating_state():
            self._batches = batches
            state.memory = memory
            state.epoch = epoch.number
            state.epoch_progress = epoch.progress
            state.batch = state.shortlisted = 0
        self._epoch_seconds = time.monotonic() - start

    def _epoch(self, number: int, progress: float) -> Epoch:
        random = np.random.default_rng([self._seed, self._stage_state.stage, number])
        return Epoch(number, progress, self._model, random, self._stage_state.memory)

    def _losses(self) -> Sequence[Loss]:
        state = self._stage_state
        return self._stage.losses_in(self._epoch(state.epoch, state.epoch_progress))

    def _shortlist(self) -> None:
        """Refresh the bank. Weights move fastest at first, so it lasts as long as they are old."""
        start = time.monotonic()
        stage, state = self._stage, self._stage_state
        assert stage.bank_steps
        steps = min(max(state.step, 1), stage.bank_steps)
        coming = slice(state.batch, state.batch + steps * stage.accumulate)
        batches = self._devices.on_main(
            lambda: shortlist_batches(self._batches[coming], self._losses(), self._model)
        )
        with self._updating_state():
            self._batches[coming] = batches
            state.shortlisted = state.batch + len(batches)
        self._bank_seconds = time.monotonic() - start

    def _step(self, clock: StageClock) -> None:
        start = time.monotonic()
        state = self._stage_state
        batches = self._batches[state.batch : state.batch + self._stage.accumulate]
        losses = self._losses()
        reference = self._reference if any(loss.needs_reference for loss in losses) else None
        # Seeding each step leaves no random state for a checkpoint to keep.
        key = [self._seed, self.run_state.steps, self._devices.rank]
        torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))
        loss = self._optimizer.backward(batches, losses, reference)
        middle = state.batch + len(batches) / 2
        share = self._devices.on_main(lambda: clock.progress(middle, len(self._batches), start))
        with self._updating_state():
            self._optimizer.update(share)
            state.batch += len(batches)
            state.step += 1
            state.progress = share
            state.unscored = bool(self._stage.validate and self._job.score)
            self.run_state.steps += 1
            self.run_state.examples += sum(map(len, batches))
        self._step_seconds = time.monotonic() - start
        logger.debug("Step %d: loss %.4f", self.run_state.steps, loss)

    @cached_property
    def _reference(self) -> TrainableEncoder:
        """The frozen base model, for the losses that compare with it."""
        return self._model.load_base()

    def _score(self) -> float:
        start = time.monotonic()
        score = self._job.score
        assert score is not None
        value = self._devices.on_main(lambda: float(score(self._model)))
        if not math.isfinite(value):
            raise ModelError(f"the {self._job.metric} is {value}, so no model was written")
        self.run_state.validation_seconds = time.monotonic() - start
        return value

    def _validate(self) -> None:
        score = self._score()
        state = self._stage_state
        run = self.run_state
        with self._updating_state():
            run.history.append((run.steps, score))
            state.unscored = False
            state.stale += 1
            if run.best is None or score > run.best:
                run.best = score
                self.best_weights = self._model.copy_weights()
                state.stale = 0
        logger.info(
            "Epoch %d, step %d, %.0f%% done: %s %.4f (best %.4f)",
            state.epoch + 1,
            run.steps,
            100 * state.progress,
            self._job.metric,
            score,
            run.best,
        )

    @contextmanager
    def _updating_state(self) -> Iterator[None]:
        """Ctrl-C inside this block leaves a half-made state, which must not be saved."""
        self._is_consistent = False
        yield
        self._is_consistent = True

    def describe(self) -> dict[str, Any]:
        """The run's inputs, as JSON values."""
        first = self._epoch(0, 0.0)
        return {
            "job": self._job.name,
            "data": dict(self._job.data),
            "budget": {name: v for name, v in vars(self._budget).items() if name != "started"},
            "seed": self._seed,
            "settings": asdict(self._model.training),
            "stages": [
                {name: v for name, v in vars(stage).items() if name != "examples"}
                | {"losses": [repr(loss) for loss in stage.losses_in(first)]}
                for stage in self._stages
            ],
        }

    def _save(self) -> None:
        now = time.monotonic()
        self.run_state.seconds += now - self._saved_at
        self._saved_at = now
        if self._devices.is_main:
            values = {
                "place": asdict(self._stage_state),
                "record": asdict(self.run_state),
                "scaler": self._optimizer.scaler.state_dict(),
            }
            tensors = {
                "weights": self._model.weights,
                "best": self.best_weights,
                "optimizer": self._optimizer.state_tensors(),
            }
            self._checkpoint.save(Snapshot(values, pack_batches(self._batches), tensors))

    def _restore(self, snapshot: Snapshot) -> None:
        values, tensors = snapshot.values, snapshot.tensors
        self._stage_state = StageState(**values["place"])
        self.run_state = RunState(**values["record"])
        self.run_state.history = [(step, score) for step, score in self.run_state.history]
        self._batches = unpack_batches(snapshot.batches)
        self.best_weights = dict(tensors.get("best", {}))
        self._model.load_weights(tensors["weights"])
        self._optimizer = StageOptimizer(self._model, self._stage, self._devices)
        self._optimizer.load_state(tensors.get("optimizer", {}))
        self._optimizer.scaler.load_state_dict(values["scaler"])
