"""How far a stage has come, when it is over, and when to validate."""

import math
import time

from ontograft.training.checkpoint import Place

# Under a time limit, training gets this many seconds for each one spent on validation.
_TRAINING_PER_VALIDATION = 8
_VALIDATIONS_WITHIN_LONG_EPOCHS = 4


class Clock:
    """A stage's limits. Its progress is that towards the nearest one.

    Without `seconds`, nothing here depends on the time, so runs can be repeated exactly.
    """

    def __init__(self, place: Place, epochs: float, steps: float, seconds: float) -> None:
        self._place, self._epochs, self._steps = place, epochs, steps
        self._resumed_at = place.progress
        self._start = self._validated = time.monotonic()
        self._seconds = seconds

    def progress(self, batch: float, batches: int, step_start: float) -> float:
        """The share that is done halfway through this step, at `batch` of the epoch's batches."""
        by_epochs = (self._place.epoch + batch / batches) / self._epochs
        by_steps = (self._place.step + 0.5) / self._steps
        elapsed = (step_start + time.monotonic()) / 2 - self._start
        by_time = self._resumed_at + (1 - self._resumed_at) * elapsed / self._seconds
        return min(1.0, max(by_epochs, by_steps, by_time))

    def is_over(self, epoch_done: bool, needed: float) -> bool:
        """Whether a limit is reached, or leaves less than the `needed` seconds."""
        return (
            (epoch_done and self._place.epoch + 1 >= self._epochs)
            or self._place.step >= self._steps
            or self._elapsed() + needed >= self._seconds
        )

    def wants_validation(self, epoch_done: bool, cost: float) -> bool:
        """After each epoch; under a time limit, less often or more, as the cost allows."""
        if self._seconds == math.inf:
            return epoch_done
        since = time.monotonic() - self._validated
        return (
            (epoch_done or since >= self._seconds / _VALIDATIONS_WITHIN_LONG_EPOCHS)
            and since >= _TRAINING_PER_VALIDATION * cost
            and self._seconds - self._elapsed() >= _TRAINING_PER_VALIDATION / 2 * cost
        )

    def note_validation(self) -> None:
        self._validated = time.monotonic()

    def _elapsed(self) -> float:
        return time.monotonic() - self._start
