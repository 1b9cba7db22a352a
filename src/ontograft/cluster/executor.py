"""One job on a cluster: sent to each worker once, and then called on many tasks."""

import pickle
import uuid
import warnings
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any

from distributed import Future, KilledWorker

from ontograft.cluster import worker
from ontograft.cluster.pickling import JobPickler, ModelFiles
from ontograft.errors import ClusterError, option_spelling
from ontograft.runtime.runner import TASKS_PER_WORKER

if TYPE_CHECKING:
    from ontograft.cluster.connection import Cluster

_CHUNK_BYTES = 1 << 24
_POLL_SECONDS = 2
_MOST_FAILED_LOADS = 3


class DaskExecutor:
    """Tasks do not depend on anything in the scheduler, so any worker may take or repeat any.

    A worker that lacks the job says so, and is sent it. Nothing of a run outlives its client.
    """

    def __init__(self, cluster: "Cluster", work: Callable[[Any], Any]) -> None:
        self.is_open = True
        self._cluster, self._work, self._id = cluster, work, uuid.uuid4().hex
        self._workers = cluster.workers()
        self._running: dict[Future, tuple[str, bytes, int]] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._numbers = count()
        self._loaded: dict[str, int] = {}
        """Each worker that was sent the job, with the number of the next task at that time."""
        self._failed_loads = 0

    @property
    def capacity(self) -> int:
        return TASKS_PER_WORKER * len(self._workers)

    def submit(self, name: str, value: Any) -> None:
        if not self._loaded:
            self._load(self._workers)
        self._submit(name, pickle.dumps(value))

    def next_finished(self) -> tuple[str, Any]:
        while True:
            self._workers = self._cluster.workers()
            try:
                future = self._done.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            name, task, number = self._running.pop(future)
            try:
                address, outcome = future.result()
            except KilledWorker:
                cause = "each worker that tried it died, perhaps for lack of memory"
                return name, ClusterError(f"{name}: {cause}")
            except (CancelledError, OSError) as error:
                raise self._cluster.lost_error(error) from error
            except Exception:  # Jobs raise nothing to Dask, but a newcomer may lack our code.
                self._cluster.check_workers(self._cluster.workers())
                raise
            finally:
                future.release()
            if not isinstance(
                result := worker.unpack_outcome(address, outcome), worker.NotLoadedError
            ):
                return name, result
            if self._loaded.get(address, -1) < number:
                self._load([address])
            self._submit(name, task)

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open, client = False, self._cluster.client
        if "_pickled_job" in vars(self):
            self._pickled_job.file.close()
            if client.status == "running":
                with suppress(Exception):  # The error that ended the run is the one to show.
                    client.cancel(list(self._running))
                    client.run(worker.drop, self._id, on_error="ignore", callback_timeout=5)

    def _submit(self, name: str, task: bytes) -> None:
        number = next(self._numbers)
        with (
            self._cluster.calling_scheduler(),
            warnings.catch_warnings(action="ignore"),
        ):  # Of its size.
            future = self._cluster.client.submit(
                worker.run_task,
                option_spelling(),
                self._id,
                task,
                key=("ontograft", self._id, number),
            )
        self._running[future] = name, task, number
        future.add_done_callback(self._done.put)

    @cached_property
    def _pickled_job(self) -> JobPickler:
        return JobPickler(self._work)

    def _load(self, workers: Collection[str]) -> None:
        """Send the job and its models to these workers. One that dies meanwhile is passed over."""
        cluster = self._cluster
        cluster.check_workers(workers)
        for folder in self._pickled_job.folders:
            self._send_model(folder, cluster.ask(workers, folder.missing_files))
        for offset, data in _chunks(self._pickled_job.file):
            workers = cluster.ask(workers, worker.receive, self._id, offset, data)
        loaded = cluster.ask(workers, worker.load, self._id)
        self._loaded |= dict.fromkeys(loaded, next(self._numbers))
        self._failed_loads = 0 if loaded else self._failed_loads + 1
        if self._failed_loads >= _MOST_FAILED_LOADS:
            raise ClusterError("workers die as they load the job, perhaps for lack of memory")

    def _send_model(self, folder: ModelFiles, missing: dict[str, list[str]]) -> None:
        for name in folder.files:
            if workers := {address for address, names in missing.items() if name in names}:
                path = Path(folder.path, name)
                with path.open("rb") as stream:
                    for chunk in _chunks(stream):
                        size = path.stat().st_size
                        workers &= {*self._cluster.ask(workers, folder.receive, name, size, *chunk)}


def _chunks(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """A file bit by bit, so that the scheduler never holds much. An empty one has one chunk."""
    stream.seek(0)
    yield 0, stream.read(_CHUNK_BYTES)
    while data := stream.read(_CHUNK_BYTES):
        yield stream.tell() - len(data), data
