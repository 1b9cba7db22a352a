"""Every core for a long run, with no cluster: worker processes that join in while it goes on.

Much of a job holds Python's lock, so threads cannot fill the cores. This process does the first
tasks itself and times them, and starts workers only if the rest would repay that. It goes on taking
tasks from the same queue as they do. So whatever stops a worker, its task is simply done here.
"""

import io
import logging
import math
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Condition, Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from ontograft.runtime.parallel import cores, free_memory, own_memory
from ontograft.runtime.runner import TASKS_PER_WORKER, Executor, describe_error

if TYPE_CHECKING:
    from ontograft.runtime.worker_process import WorkerProcess

logger = logging.getLogger(__name__)

may_start_workers = ContextVar("may_start_workers", default=True)
"""False during a task, which must not start workers of its own."""

# To copy a job takes longer the larger it is. The rest of a run must take a second for this much.
_BYTES_PER_SECOND = 100e6
_FEWEST_TASKS_LEFT = 2
# Threads that keep this share of the cores busy, as the encoder's do, leave nothing for workers.
_BUSY_SHARE = 0.85
_SHARE_OF_FREE_MEMORY = 0.5
# Workers end if nobody has asked for a result for this long, as after Ctrl-C in a notebook.
_ABANDONED_SECONDS = 5

_all_workers: set["WorkerProcess"] = set()
"""Those of every run in this process, since a server's requests share the cores."""


@dataclass(frozen=True)
class LocalWorkers:
    """The `WorkerPool` of a run that names no cluster.

    Attributes:
        tasks_left: Estimates how many tasks have yet to be submitted.
    """

    tasks_left: Callable[[], float]

    def executor(self, work: Callable[[Any], Any]) -> Executor:
        """Have this process call the function, and workers too once they would pay."""
        return _SharingExecutor(work, self.tasks_left)


class TaskCost(NamedTuple):
    """What a task took in this process, by the clock and on all its threads."""

    seconds: float
    processor_seconds: float


def workers_worth_starting(cost: TaskCost, tasks_left: float) -> int:
    """As many as the cores, the memory and the work allow. Each may grow as large as this one."""
    if tasks_left < _FEWEST_TASKS_LEFT:
        return 0
    if cost.processor_seconds > _BUSY_SHARE * cores() * cost.seconds:
        return 0
    size = own_memory()
    if cost.seconds * tasks_left < size / _BYTES_PER_SECOND:
        return 0
    by_cores = cores() - 1 - len(_all_workers)
    by_memory = _SHARE_OF_FREE_MEMORY * free_memory() / size
    return max(math.floor(min(by_cores, by_memory, tasks_left - 1)), 0)


class _SharingExecutor:
    """A queue of tasks for the caller's thread, and for a thread that feeds each worker."""

    def __init__(self, work: Callable[[Any], Any], tasks_left: Callable[[], float]) -> None:
        self._work, self._tasks_left = work, tasks_left
        self._waiting: deque[tuple[str, Any]] = deque()
        self._finished: deque[tuple[str, Any, list[str]]] = deque()
        self._changed = Condition()
        self._workers: set[WorkerProcess] = set()
        self._costs: deque[TaskCost] = deque(maxlen=2)
        # A frozen application's executable is no Python.
        self._may_start = may_start_workers.get() and not getattr(sys, "frozen", False)
        self._last_asked = math.inf
        self._is_closed = False

    @property
    def capacity(self) -> int:
        return TASKS_PER_WORKER * (1 + len(self._workers)) if self._workers else 1

    def submit(self, name: str, value: Any) -> None:
        with self._changed:
            self._waiting.append((name, value))
            self._changed.notify_all()

    def next_finished(self) -> tuple[str, Any]:
        self._last_asked = math.inf
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._finished or self._waiting)
                task = None if self._finished else self._waiting.popleft()
            if task:
                return self._do_here(*task)
            name, result, warnings = self._finished.popleft()
            for message in warnings:
                logger.warning("%s", message)
            return name, result
        finally:
            self._last_asked = time.monotonic()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._waiting.clear()
            self._changed.notify_all()
        for worker in list(self._workers):
            worker.kill()
            _all_workers.discard(worker)

    def _do_here(self, name: str, value: Any) -> tuple[str, Any]:
        start, processor_start = time.perf_counter(), time.process_time()
        token = may_start_workers.set(False)
        try:
            result = self._work(value)
        except Exception as error:
            return name, error
        finally:
            may_start_workers.reset(token)
        cost = TaskCost(time.perf_counter() - start, time.process_time() - processor_start)
        self._costs.append(cost)
        # The first task also loads and builds things, so the quicker of two is what counts.
        if (
            self._may_start
            and len(self._costs) == 2
            and (count := workers_worth_starting(min(self._costs), self._tasks_left()))
        ):
            self._may_start = False
            self._start_workers(count)
        return name, result

    def _start_workers(self, count: int) -> None:
        from ontograft.runtime.remote import WorkPickler
        from ontograft.runtime.worker_process import WorkerProcess

        job = io.BytesIO()
        try:
            WorkPickler(job).dump(self._work)
            for _ in range(count):
                worker = WorkerProcess()
                self._workers.add(worker)
                _all_workers.add(worker)
                Thread(target=self._feed, args=(worker, [job.getvalue()]), daemon=True).start()
        except Exception as error:  # A job may hold anything, and the system may refuse a process.
            logger.debug("No more workers are started: %s", describe_error(error))

    def _feed(self, worker: "WorkerProcess", job: list[bytes]) -> None:
        """Hand a worker one task after another. The job is in a list so that it can be freed."""
        task = None
        try:
            worker.load(job.pop())
            while task := self._take_task():
                outcome = worker.call(pickle.dumps(task[1]))
                with self._changed:
                    self._finished.append((task[0], outcome.value, outcome.warnings))
                    self._changed.notify_all()
        except Exception as error:
            if not self._is_closed:
                logger.info("Going on without a worker process: %s", describe_error(error))
        finally:
            worker.close()
            _all_workers.discard(worker)
            with self._changed:
                self._workers.discard(worker)
                if task:
                    self._waiting.appendleft(task)
                self._changed.notify_all()

    def _take_task(self) -> tuple[str, Any] | None:
        """The next task for a worker; or None once the run is over or abandoned."""
        with self._changed:
            while not self._is_closed and time.monotonic() - self._last_asked < _ABANDONED_SECONDS:
                if self._waiting:
                    return self._waiting.popleft()
                self._changed.wait(_ABANDONED_SECONDS)
        return None
