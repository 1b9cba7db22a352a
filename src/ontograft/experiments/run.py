"""Running the cells that have no result yet."""

import logging
import re
import time
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

from ontograft.batches import run_batch
from ontograft.cache import digest
from ontograft.defaults import TRAINING_MINUTES
from ontograft.errors import OntograftError
from ontograft.experiments.grid import Cell, read_grid
from ontograft.experiments.results import Results
from ontograft.files import FilePath
from ontograft.training import Budget

logger = logging.getLogger(__name__)


def run_experiment(config: FilePath, output: FilePath, *, force: bool = False) -> Results:
    """Run a TOML file's grid, and write its tables, models and each cell's scores in a folder.

    Finished cells are skipped unless `force` is set. One that fails is named in the result's
    `failures`, and the rest go on. Several processes may run one grid into one folder.
    """
    cells, folder = {cell.name: cell for cell in read_grid(config)}, Path(output)
    content = cache(_content)
    tasks = {
        name: {
            "cell": name,
            "settings": _values([cell.data, cell.options, cell.limits, cell.recipe]),
            "files": list(map(content, cell.data.files)),
            "model": content(Path(cell.location)) if Path(cell.location).is_dir() else "",
        }
        for name, cell in cells.items()
    }
    if folder.is_file() or not folder.resolve().parent.is_dir():
        raise OntograftError(f"cannot make the folder {folder}")
    models = folder / "models"

    def run(task: dict[str, Any]) -> dict[str, Any]:
        cell = cells[task["cell"]]
        logger.info("Running %s", cell.name)
        name = re.sub(r"[^A-Za-z0-9.=]+", "-", cell.name)[-120:]
        return _run(cell, models / f"{name}-{digest(task)[:8]}")

    batch = run_batch(run, tasks, folder / "cells", force=force)
    if skipped := len(batch.results) - len(batch.ran):
        logger.info("Cells that were done before: %d; --force runs them again", skipped)
    results = Results.of(
        [(cells[name], own) for name, own in batch.results.items()], batch.failures
    )
    results.write(folder)
    return results


def _run(cell: Cell, trained: Path) -> dict[str, Any]:
    start = time.monotonic()
    if cell.limits:
        limits = asdict(cell.limits)
        budget = Budget(**limits) if any(limits.values()) else Budget(TRAINING_MINUTES)
        trained.parent.mkdir(exist_ok=True)
        cell.data.fit(cell.recipe, trained, model=cell.location, budget=budget, seed=cell.seed)
    encoder = cell.options.encoder(trained if cell.limits else cell.location)
    scores, tallies = cell.data.score(encoder, cell.options, cell.seed)
    return {
        "scores": {name: float(score) for name, score in scores.items()},
        "tallies": tallies,
        "seconds": time.monotonic() - start,
        "trained": trained.name if cell.limits else "",
    }


def _values(settings: Iterable[Any]) -> list[Any]:
    """Without paths, so that a folder may be moved. The files count by their content."""
    return [
        {name: isinstance(value, Path) or value for name, value in asdict(own).items()}
        for own in settings
        if own
    ]


def _content(path: Path) -> str:
    """Changes when a file does, or one of a folder's own files."""
    digests = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                digests.append(file_digest(stream, "sha256").hexdigest())
    return digest(digests)
