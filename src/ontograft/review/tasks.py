"""Jobs that run one after another in the background, and say how far they are."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Literal

from ontograft.errors import LimitError, OntograftError
from ontograft.runtime.progress import reporting_progress_to

logger = logging.getLogger(__name__)

MAX_WAITING = 8
_ENDED_TASKS_KEPT = 20
_MOST_NOTES = 20


@dataclass
class BackgroundTask:
    """`share` is how much of `stage` is done, if that is known. `notes` are the job's warnings."""

    id: int
    name: str
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    stage: str = "Waiting for another job"
    share: float | None = None
    batch: int | None = None
    error: str = ""
    notes: list[str] = field(default_factory=list)


class TaskQueue:
    """One worker thread, and the tasks that wait for it or have lately ended, by id in `all`."""

    def __init__(self) -> None:
        self.all: dict[int, BackgroundTask] = {}
        self._numbers, self._lock = count(1), threading.Lock()
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        # A daemon, so that Ctrl-C need not wait. A batch is saved whole or not at all.
        threading.Thread(target=self._work, daemon=True).start()

    def start(self, name: str, job: Callable[[], int]) -> BackgroundTask:
        """Queue a job, which returns the id of the batch that it made."""
        with self._lock:
            ended = [task for task in self.all.values() if task.state in ("done", "failed")]
            if len(self.all) - len(ended) >= MAX_WAITING:
                raise LimitError(f"{MAX_WAITING} jobs are waiting; try again when one is done")
            task = BackgroundTask(next(self._numbers), name)
            kept = (known for known in self.all.values() if known not in ended[:-_ENDED_TASKS_KEPT])
            self.all = {each.id: each for each in (*kept, task)}
        self._queue.put(partial(copy_context().run, _run, task, job))
        return task

    def _work(self) -> None:
        while True:
            self._queue.get()()


def _run(task: BackgroundTask, job: Callable[[], int]) -> None:
    def show(stage: str, share: float) -> None:
        task.stage, task.share = (stage, share) if share < 1 else ("Working", None)

    task.state, task.stage = "running", "Working"
    try:
        with reporting_progress_to(show), warnings_into(task.notes):
            task.batch = job()
        task.state = "done"
    except OntograftError as error:
        task.error, task.state = str(error), "failed"
    except Exception as error:  # One job's fault must not stop the others.
        logger.exception("%s failed", task.name)
        task.error, task.state = f"an internal error: {error!r}", "failed"


class _WarningCollector(logging.Handler):
    def __init__(self, notes: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._notes, self._thread = notes, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        note = record.getMessage()
        if (
            record.thread == self._thread
            and len(self._notes) < _MOST_NOTES
            and note not in self._notes
        ):
            self._notes.append(note)


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Keep this thread's warnings, which a command would print, to show them on the page."""
    handler, package = _WarningCollector(notes), logging.getLogger("ontograft")
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
