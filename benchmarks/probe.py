"""The process that is measured: it runs the command or one call, and records what that cost.

It imports only the standard library, since a peer may live in another environment.
"""

import json
import logging
import resource
import runpy
import sys
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

REPORT, ENCODER_LOG = "report.json", "encoder.log"
WARM_UP = ["A sentence that loads the model and lists initials such as ABC.", "word"]
WARM_UP_PAIRS, BATCH = 2, 64
VECTORS_CHECKED = 500
Work = Callable[[], object]


class Outcome(NamedTuple):
    """What timed work may return. `seconds` replaces the time of the whole."""

    seconds: float | None = None
    note: str = ""
    answers: Any = None
    is_median: bool = False


def records(path: str | Path) -> list[dict]:
    return list(map(json.loads, Path(path).read_text("utf-8").splitlines()))


def texts(path: str | Path) -> list[str]:
    return [record["text"] for record in records(path)]


def lap(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def latency(laps: Iterable[float], note: str = "") -> Outcome:
    laps = list(laps)
    high = quantiles(laps, n=20, method="inclusive")[-1] if len(laps) > 1 else laps[0]
    summary = f"median of {len(laps):,}; 95th percentile {1000 * high:.1f} ms"
    return Outcome(median(laps), "; ".join(filter(None, [summary, note])), is_median=True)


def encoder_seconds(folder: Path) -> float:
    log = folder / ENCODER_LOG
    return sum(map(float, log.read_text().split())) if log.exists() else 0.0


def timed(work: Work, folder: Path) -> dict[str, Any]:
    """The fields of a `Measurement`, for work done here or in the server that runs in `folder`."""
    encoder, start = encoder_seconds(folder), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    outcome = result if isinstance(result, Outcome) else Outcome()
    share = (encoder_seconds(folder) - encoder) / seconds
    return outcome._asdict() | {"seconds": outcome.seconds or seconds, "encoder": share}


def _peak_megabytes() -> float:
    unit = 2**20 if sys.platform == "darwin" else 2**10
    own, children = (
        resource.getrusage(who).ru_maxrss / unit
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if sys.platform == "linux":  # There, ru_maxrss starts at the size of the parent process.
        own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / unit
    return max(own, children)


def main(kind: str, *arguments: str) -> None:
    handler, logger = logging.FileHandler(ENCODER_LOG), logging.getLogger("ontograft.encoding.time")
    handler.setFormatter(logging.Formatter("%(seconds)f"))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    report, cpu = {}, 0.0
    try:
        if kind == "command":
            sys.argv = [str(Path(sys.executable).with_name("ontograft")), *arguments]
            runpy.run_path(sys.argv[0], run_name="__main__")
        else:
            module, name, inputs = arguments
            work = getattr(import_module(module), name)(**json.loads(inputs))
            cpu = time.process_time()
            report = timed(work, Path())
    finally:
        report |= {"cpu": time.process_time() - cpu, "megabytes": _peak_megabytes()}
        Path(REPORT).write_text(json.dumps(report, default=lambda array: array.tolist()))
