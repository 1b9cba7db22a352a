"""The one batch runner: named tasks, whose results are kept in a folder as each is done."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from ontograft.cache import digest
from ontograft.errors import OntograftError
from ontograft.files import FilePath, write_bytes

logger = logging.getLogger(__name__)
T = TypeVar("T")

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Batch:
    """`results` and `failures` are by name, in the tasks' order. `ran` is this process's share."""

    results: dict[str, Any]
    failures: dict[str, str]
    ran: tuple[str, ...]


def run_batch(
    work: Callable[[T], Any],
    tasks: Mapping[str, T],
    folder: FilePath,
    *,
    force: bool = False,
    fatal: tuple[type[Exception], ...] = (),
) -> Batch:
    """Call `work` on each task that has no result in `folder`, or with `force` on every task.

    Tasks and results are JSON values. A task whose value changed is a new one, so put in it all
    that its result depends on. Processes that run on one folder share the tasks, and each returns
    every result. An error fails only its task, which the next run repeats, unless it is `fatal`.
    """
    (Path(folder) / ".claims").mkdir(parents=True, exist_ok=True)
    slots = {name: _Slot(Path(folder), name, task, force) for name, task in tasks.items()}
    results, failures, ran = {}, {}, []

    def settle(name: str) -> None:
        if (stored := slots[name].read()) is None:
            try:
                stored = slots[name].write(work(tasks[name]))
            except fatal:
                raise
            except Exception as error:
                failures[name] = _cause(error)
                logger.warning("%s failed: %s", name, failures[name])
                return
            ran.append(name)
        results[name] = stored["result"]

    taken = []
    for name, slot in slots.items():
        try:
            claim = slot.claim.acquire(blocking=False)
        except Timeout:
            taken.append(name)
        else:
            with claim:
                settle(name)
    for name in taken:
        with slots[name].claim:  # The system frees the claim of a process that is killed.
            settle(name)
    return Batch(
        {name: results[name] for name in tasks if name in results},
        {name: failures[name] for name in tasks if name in failures},
        tuple(ran),
    )


class _Slot:
    """Where one task's result is kept, and the lock that says who is working on it."""

    def __init__(self, folder: Path, name: str, task: object, force: bool) -> None:
        key = digest(_FORMAT_VERSION, name, json.dumps(task, sort_keys=True))
        stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}-{key}"
        self._name, self._path = name, folder / f"{stem}.json"
        self.claim = FileLock(folder / ".claims" / stem)
        # What another process stores from now on is fresh enough for a forced run.
        self._outdated = self._stamp() if force else None

    def read(self) -> dict[str, Any] | None:
        if self._stamp() == self._outdated:
            return None
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return None
        return stored if isinstance(stored, dict) and "result" in stored else None

    def write(self, result: object) -> dict[str, Any]:
        """Store a result, and return it as a later run would read it."""
        text = json.dumps({"format_version": _FORMAT_VERSION, "name": self._name, "result": result})
        write_bytes(self._path, text.encode())
        return json.loads(text)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns


def _cause(error: Exception) -> str:
    kind = "" if isinstance(error, OntograftError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())
