"""The cores and memory that a run may use, and NumPy work on threads with the same results."""

import gc
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from ontograft.errors import OptionError

T = TypeVar("T")
R = TypeVar("R")
# Each worker holds its own matrices, so more of them would mostly cost memory.
MAX_WORKERS = 4
CORES_VARIABLE = "ONTOGRAFT_CORES"
_MANY_NEW_OBJECTS = 1_000_000
_CONTROL_GROUP = Path("/sys/fs/cgroup")


@cache
def _libraries() -> ThreadpoolController:
    import numpy  # noqa: F401  A controller knows only the libraries that are loaded by then.

    return ThreadpoolController()


class _OneBlasThread:
    """The limit holds for the whole process, so the last thread to leave is the one to lift it.

    threadpoolctl ignores all but the thread that last set a limit, unless that one gives it up.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._threads_inside = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._threads_inside:
                self._limit = _libraries().limit(limits=1, user_api="blas")
                OpenBLASController.clear_controlling_thread()
            self._threads_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._threads_inside -= 1
            if not self._threads_inside:
                self._limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


one_blas_thread = _OneBlasThread()
"""Around matrix products whose last bits must not depend on the cores, or on other threads."""


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """For work that makes many small objects and no cycles. Looking for some stops every thread."""
    enabled = gc.isenabled()
    if enabled:  # Only the thread that stops it may start it again.
        gc.disable()
    try:
        yield
    finally:
        if enabled:
            _skip_young_collections()
            gc.enable()


def _skip_young_collections() -> None:
    """Move millions of new objects to the oldest generation at once, without a walk over them.

    Unfreezing does that. It is left alone in a program that has frozen objects of its own.
    """
    if gc.get_count()[0] > _MANY_NEW_OBJECTS and not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()


def cores() -> int:
    """How many this process may use: fewer if it is pinned, in a container, or told so.

    Raises:
        OptionError: `ONTOGRAFT_CORES` is not a whole number above 0.
    """
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    if quota := _container_limit("cpu.max"):
        limits.append(math.ceil(quota[0] / quota[1]))
    if given := os.environ.get(CORES_VARIABLE, "").strip():
        if not given.isdecimal() or not int(given):
            raise OptionError(f"{CORES_VARIABLE} must be a whole number above 0, not {given!r}")
        limits.append(int(given))
    return min(limit or 1 for limit in limits)


def thread_count() -> int:
    """How many threads share one piece of work."""
    return min(cores(), MAX_WORKERS)


def own_memory() -> int:
    """The bytes that this process holds."""
    import psutil

    return psutil.Process().memory_info().rss


def free_memory() -> int:
    """The bytes that new processes could take, on this machine and within a container's limit."""
    import psutil

    free = psutil.virtual_memory().available
    limit = _container_limit("memory.max")
    return min(free, limit[0] - own_memory()) if limit else free


def _container_limit(name: str) -> list[int]:
    """The numbers in a file of Linux's control groups; none if it is missing or says "max"."""
    with suppress(OSError, ValueError):
        return [int(word) for word in (_CONTROL_GROUP / name).read_text().split()]
    return []


def thread_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, with a few items in hand at once and one BLAS thread for each."""
    workers = thread_count()
    pending: deque[Future[R]] = deque()
    with one_blas_thread, ThreadPoolExecutor(workers) as pool:
        if workers == 1:
            yield from map(work, items)
            return
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
