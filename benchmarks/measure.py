"""The ways to run a feature, each in a new process: as a command, a call or a server."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs
from benchmarks.probe import REPORT, Work, encoder_seconds, timed

_MESSAGES = "messages.log"
_PROBE = "import sys; from benchmarks.probe import main; main(*sys.argv[1:])"


class RunError(Exception):
    """The measured process failed."""


@dataclass
class Measurement:
    """`encoder` is the share of the time that went to loading and running the model."""

    seconds: float
    cpu: float | None
    megabytes: float
    encoder: float
    note: str = ""
    answers: Any = None
    is_median: bool = False


@dataclass(frozen=True)
class Command:
    """The words after `ontograft`, with inputs in braces. The time includes starting Python."""

    template: str

    def words(self, inputs: Inputs) -> list[str]:
        return [word.format_map(inputs) for word in self.template.split()]

    def __call__(self, inputs: Inputs, folder: Path) -> Measurement:
        words, start = self.words(inputs), time.perf_counter()
        with _probe(folder, ["command", *words]) as process:
            report = _report(process, folder)
        seconds = time.perf_counter() - start
        return Measurement(seconds, encoder=encoder_seconds(folder) / seconds, **report)


class Call:
    """A function that gets ready, and returns the work to time.

    A parameter gets the input of its name, unless `given` has a value or an input in braces for it.
    `needs` names the modules without which it is skipped.
    """

    def __init__(self, function: Callable[..., Work], *, needs: str = "", **given: object) -> None:
        self.function, self.needs, self._given = function, needs.split(), given

    def arguments(self, inputs: Inputs) -> dict[str, object]:
        parameters = signature(self.function).parameters.values()
        named = (p.name for p in parameters if p.default is p.empty and p.name != "url")
        given = {
            k: v.format_map(inputs) if isinstance(v, str) else v for k, v in self._given.items()
        }
        return {name: inputs[name] for name in named if name not in given} | given

    def __call__(self, inputs: Inputs, folder: Path, python: str = sys.executable) -> Measurement:
        arguments = json.dumps(self.arguments(inputs), default=str)
        words = ["call", self.function.__module__, self.function.__name__, arguments]
        with _probe(folder, words, python) as process:
            return Measurement(**_report(process, folder))


@dataclass(frozen=True)
class Served:
    """A server, and a client that runs here and is also given the `url`."""

    server: Command
    client: Call

    def __call__(self, inputs: Inputs, folder: Path) -> Measurement:
        arguments = self.client.arguments(inputs)
        with server(self.server.words(inputs), folder) as (process, url):
            figures = timed(self.client.function(url, **arguments), folder)
            process.send_signal(signal.SIGINT)
            process.wait()
        return Measurement(cpu=None, megabytes=_read(folder)["megabytes"], **figures)


@contextmanager
def server(words: Sequence[object], folder: Path) -> Iterator[tuple[subprocess.Popen, str]]:
    """A command that serves on a free port of loopback, and its address."""
    with _probe(folder, ["command", *map(str, words), "--port", "0"]) as process:
        while not (found := re.search(r"(http://127\.0\.0\.1:\d+)/", _messages(folder))):
            if process.poll() is not None:
                raise RunError(_messages(folder))
            time.sleep(0.02)
        yield process, found[1]


@contextmanager
def _probe(
    folder: Path, words: Sequence[str], python: str = sys.executable
) -> Iterator[subprocess.Popen]:
    environment = os.environ | {
        "ONTOGRAFT_CACHE": str(folder / "cache"),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    with (
        (folder / _MESSAGES).open("w") as messages,
        subprocess.Popen(
            [python, "-c", _PROBE, *words],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=messages,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def _report(process: subprocess.Popen, folder: Path) -> dict[str, Any]:
    if process.wait():
        raise RunError(_messages(folder) or f"it ended with status {process.returncode}")
    return _read(folder)


def _read(folder: Path) -> dict[str, Any]:
    return json.loads((folder / REPORT).read_text())


def _messages(folder: Path) -> str:
    return (folder / _MESSAGES).read_text("utf-8", "replace")[-2000:]
