"""The batch runner: it calls a function on tasks, here or on a cluster, and checkpoints results.

A stopped run resumes from its checkpoints. Processes that use one folder of checkpoints share the
tasks through file locks, which the system frees if a process is killed.
"""

import json
import logging
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from ontograft.errors import OntograftError
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath, write_bytes

logger = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_LONGEST_FILE_LABEL = 80
TASKS_PER_WORKER = 3
"""One to work on, one waiting, and one for while the client waits for a slower worker."""


class Executor(Protocol):
    """What calls one function on tasks: this process, or a cluster's workers."""

    @property
    def capacity(self) -> int:
        """How many tasks in hand keep it busy."""

    def submit(self, name: str, value: Any) -> None:
        """Start a task."""

    def next_finished(self) -> tuple[str, Any]:
        """Wait for a task, and give its name with its result or with the error that it raised."""

    def close(self) -> None:
        """Stop the tasks that have not finished."""


class WorkerPool(Protocol):
    """What a `cluster=` argument takes; see `ontograft.cluster.Cluster`."""

    def executor(self, work: Callable[[Any], Any]) -> Executor:
        """Have the workers call this function."""


class _LocalExecutor:
    capacity = 1

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work
        self._tasks: deque[tuple[str, Any]] = deque()

    def submit(self, name: str, value: Any) -> None:
        self._tasks.append((name, value))

    def next_finished(self) -> tuple[str, Any]:
        name, value = self._tasks.popleft()
        try:
            return name, self._work(value)
        except Exception as error:
            return name, error

    def close(self) -> None:
        self._tasks.clear()


class Checkpoint:
    """The JSON file that holds one task's result.

    Args:
        inputs: A JSON value with all that the result depends on. Its hash is in the file's name.
        force: Ignore the result that is there now. One that another process saves later counts.
        shared: Lock the task while it runs, so that other processes take other tasks.
    """

    def __init__(
        self, folder: Path, name: str, inputs: object, *, force: bool = False, shared: bool = False
    ) -> None:
        key = digest(_FORMAT_VERSION, name, json.dumps(inputs, sort_keys=True))
        label = re.sub("[^A-Za-z0-9]+", "-", name)[:_LONGEST_FILE_LABEL]
        self.path = folder / f"{label}-{key}.json"
        self.lock_path = folder / ".claims" / self.path.stem if shared else None
        self._name = name
        self._ignored_version = self._version() if force else None

    def load(self) -> dict[str, Any] | None:
        """The saved record, with its `result`; or None if it is missing or damaged."""
        if self._version() == self._ignored_version:
            return None
        try:
            record = json.loads(self.path.read_bytes())
        except (OSError, ValueError):
            return None
        return record if isinstance(record, dict) and "result" in record else None

    def save(self, result: object) -> Any:
        """Save a result and return it. A shared one comes back as other processes will read it."""
        text = json.dumps({"format_version": _FORMAT_VERSION, "name": self._name, "result": result})
        write_bytes(self.path, text.encode())
        return json.loads(text)["result"] if self.lock_path else result

    def _version(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns


@dataclass(frozen=True)
class BatchTask:
    """A value to call the function on, under a name that no other task of the run has."""

    name: str
    value: Any = None
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class TaskOutcome:
    """What came of a task.

    Attributes:
        error: Why it failed, in one line; or None.
        resumed: Whether the result is from a checkpoint, of an earlier run or of another process.
    """

    name: str
    result: Any = None
    error: str | None = None
    resumed: bool = False


def shared_tasks(
    values: Mapping[str, Any], folder: FilePath, *, force: bool = False
) -> list[BatchTask]:
    """Tasks by name, whose results stay in a folder that several processes may fill together.

    Values and results are JSON. A task whose value changed is a new one, so put in the value all
    that its result depends on. With `force`, finished tasks run again.
    """
    (Path(folder) / ".claims").mkdir(parents=True, exist_ok=True)
    return [
        BatchTask(name, value, Checkpoint(Path(folder), name, value, force=force, shared=True))
        for name, value in values.items()
    ]


def run_tasks(
    work: Callable[[Any], Any],
    tasks: Iterable[BatchTask],
    cluster: WorkerPool | None = None,
    *,
    fatal: tuple[type[Exception], ...] = (Exception,),
    in_order: bool = False,
) -> Generator[TaskOutcome, None, None]:
    """Call `work` on the value of each task that has no saved result. Few are in hand at once.

    Args:
        fatal: The errors that end the run. Any other is logged, and fails only its own task,
            which the next run repeats.
        in_order: Keep the order of the tasks, though workers may then wait for a slow one. Tasks
            that another process holds still come last.

    Yields:
        An outcome for each task.

    Example:
        >>> [outcome.result for outcome in run_tasks(len, [BatchTask("first", "tea")])]
        [3]
    """
    executor = cluster.executor(work) if cluster else _LocalExecutor(work)
    with closing(_Run(executor, fatal, in_order)) as run:
        held_elsewhere = []
        for task in tasks:
            if not run.start(task, wait=False):
                held_elsewhere.append(task)
            while run.in_hand >= executor.capacity:
                yield run.next_outcome()
        while run.in_hand:
            yield run.next_outcome()
        # One at a time: to wait for a lock while holding another could deadlock two processes.
        for task in held_elsewhere:
            run.start(task, wait=True)
            yield run.next_outcome()


class _Run:
    """The tasks that have been started, and whose outcomes have not been taken."""

    def __init__(
        self, executor: Executor, fatal: tuple[type[Exception], ...], in_order: bool
    ) -> None:
        self._executor, self._fatal, self._in_order = executor, fatal, in_order
        self._started: dict[str, BatchTask] = {}
        self._finished: dict[str, TaskOutcome] = {}
        self._locks: dict[str, FileLock] = {}

    @property
    def in_hand(self) -> int:
        return len(self._started)

    def start(self, task: BatchTask, wait: bool) -> bool:
        """Load a task's result, or submit it. Gives False if another process holds the task."""
        if task.checkpoint and task.checkpoint.lock_path:
            lock = FileLock(task.checkpoint.lock_path)
            try:
                lock.acquire(blocking=wait)
            except Timeout:
                return False
            self._locks[task.name] = lock
        self._started[task.name] = task
        if task.checkpoint and (record := task.checkpoint.load()):
            self._finish(TaskOutcome(task.name, record["result"], resumed=True))
        else:
            self._executor.submit(task.name, task.value)
        return True

    def next_outcome(self) -> TaskOutcome:
        oldest = next(iter(self._started))
        while not self._finished or (self._in_order and oldest not in self._finished):
            self._collect()
        name = oldest if self._in_order else next(iter(self._finished))
        del self._started[name]
        return self._finished.pop(name)

    def close(self) -> None:
        try:
            self._executor.close()
        finally:
            for lock in self._locks.values():
                lock.release()

    def _collect(self) -> None:
        name, result = self._executor.next_finished()
        if isinstance(result, self._fatal):
            raise result
        if isinstance(result, Exception):
            logger.warning("%s failed: %s", name, describe_error(result))
            self._finish(TaskOutcome(name, error=describe_error(result)))
        else:
            checkpoint = self._started[name].checkpoint
            self._finish(TaskOutcome(name, checkpoint.save(result) if checkpoint else result))

    def _finish(self, outcome: TaskOutcome) -> None:
        self._finished[outcome.name] = outcome
        if lock := self._locks.pop(outcome.name, None):
            lock.release()


def describe_error(error: BaseException) -> str:
    """An error in one line, with its type unless it is one of ours."""
    kind = "" if isinstance(error, OntograftError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())
