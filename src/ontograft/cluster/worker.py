"""What runs in a worker's process: it holds each job that it was sent, and does its tasks."""

import asyncio
import gc
import logging
import math
import pickle
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import IO, Any

from ontograft.errors import OntograftError, Spelling
from ontograft.runtime.local_workers import may_start_workers
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.runtime.progress import reporting_progress_to
from ontograft.runtime.remote import CallOutcome, packed_outcome

logger = logging.getLogger(__name__)

# A client that is killed never drops its job, so the next one to come drops those left idle.
_IDLE_SECONDS = 600


class NotLoadedError(OntograftError):
    """The worker came after the job was handed out, and has yet to be sent it."""


@dataclass
class _LoadedJob:
    work: Callable[[Any], Any]
    last_used: float


def unpack_outcome(address: str, outcome: bytes) -> Any:
    """The value or the error that a worker sent. Its warnings are shown here, in the client."""
    unpacked: CallOutcome = pickle.loads(outcome)
    for message in unpacked.warnings:
        logger.warning("%s: %s", address, message)
    return unpacked.error or unpacked.value


_jobs: dict[str, _LoadedJob] = {}
_arriving: dict[str, IO[bytes]] = {}
# Jobs are not made for threads, and a task may use every core that the process has.
_working = Lock()


async def call_in_thread(
    spelling: Spelling, function: Callable[..., Any], *arguments: Any
) -> bytes:
    """Call a function in a thread, so that the worker goes on answering its scheduler."""
    return await asyncio.to_thread(packed_outcome, spelling, function, *arguments)


def receive(job: str, offset: int, data: bytes) -> None:
    """Take the next chunk of a pickled job."""
    if not offset:
        _arriving[job] = tempfile.TemporaryFile()  # noqa: SIM115
    _arriving[job].write(data)


def load(job: str) -> None:
    """Unpickle a job that has arrived whole."""
    for other, held in list(_jobs.items()):
        if time.monotonic() - held.last_used > _IDLE_SECONDS:
            drop(other)
    with _arriving.pop(job) as file, no_garbage_collection():
        file.seek(0)
        _jobs[job] = _LoadedJob(pickle.load(file), time.monotonic())


def drop(job: str) -> None:
    """Free a job. Its running task stops when it next reports progress."""
    _jobs.pop(job, None)
    _arriving.pop(job, None)


def run_task(spelling: Spelling, job: str, task: bytes) -> tuple[str, bytes]:
    """This worker's address, and the outcome."""
    from distributed import get_worker

    return get_worker().address, packed_outcome(spelling, _run_job, job, task)


def _run_job(job: str, task: bytes) -> Any:
    def stop_if_dropped(*_: object) -> None:
        if job not in _jobs:
            raise KeyboardInterrupt  # As Ctrl-C would, which makes training save a checkpoint.

    with _working:
        if not (held := _jobs.get(job)):
            raise NotLoadedError
        held.last_used = math.inf
        may_start_workers.set(False)
        thresholds = gc.get_threshold()
        gc.set_threshold(200_000)  # As the command does: many small objects, and few cycles.
        try:
            with reporting_progress_to(stop_if_dropped):
                return held.work(pickle.loads(task))
        except KeyboardInterrupt:
            raise OntograftError("the run was stopped") from None
        finally:
            gc.set_threshold(*thresholds)
            held.last_used = time.monotonic()
