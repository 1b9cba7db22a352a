"""Checkpoints: a run's state in one safetensors file, from which the run resumes."""

import json
import logging
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from ontograft.errors import OutputError
from ontograft.runtime.files import atomic_path

logger = logging.getLogger(__name__)
_SUFFIX = ".v1.checkpoint"


@dataclass
class StageState:
    """Where a run stands within a stage. The fields' names are those in a checkpoint.

    Attributes:
        epoch_progress: The `progress` at which the epoch began.
        batch: How many of the epoch's batches are done.
        shortlisted: How many of them a bank has cut down to the texts that count.
        step: How many of the stage's optimiser steps are done.
        progress: The share of the stage's budget that is used.
        unscored: Whether the weights have changed since they were last validated.
        stale: How many validations in a row were no better than the best.
        memory: What the job keeps from one epoch to the next.
    """

    stage: int = 0
    epoch: int = -1
    epoch_progress: float = 0.0
    batch: int = 0
    shortlisted: int = 0
    step: int = 0
    progress: float = 0.0
    unscored: bool = False
    stale: int = 0
    memory: dict[str, Any] = field(default_factory=dict)


@dataclass
class RunState:
    """What a run has done over all its stages. The fields' names are those in a checkpoint.

    Attributes:
        before: The base model's validation score.
        best: The best validation score since.
        validation_seconds: How long the last validation took.
    """

    before: float | None = None
    best: float | None = None
    history: list[tuple[int, float]] = field(default_factory=list)
    steps: int = 0
    examples: int = 0
    seconds: float = 0.0
    validation_seconds: float = 0.0


@dataclass
class Snapshot:
    """JSON values, the current epoch's batches, and named groups of tensors."""

    values: Mapping[str, Any]
    batches: bytes
    tensors: Mapping[str, Mapping[str, Tensor]]


class CheckpointFile:
    """One file in a folder beside the output. Its name is the digest of the run's inputs."""

    def __init__(self, output: Path, digest: str) -> None:
        self.folder = output.with_name(f"{output.name}.checkpoints")
        self._path = self.folder / f"{digest}{_SUFFIX}"
        self._opened = time.time()

    def save(self, snapshot: Snapshot) -> None:
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, members in snapshot.tensors.items()
            for name, tensor in members.items()
        }
        blobs = {"values": json.dumps(snapshot.values).encode(), "batches": snapshot.batches}
        for name, data in blobs.items():
            tensors[f"json/{name}"] = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        try:
            with atomic_path(self._path) as scratch:
                self.folder.mkdir(exist_ok=True)
                save_file(tensors, scratch)
        except SafetensorError as error:
            raise OutputError(f"cannot write {self._path}: {error}") from error

    def load(self) -> Snapshot | None:
        """The saved state; None if there is none, or if it is damaged."""
        if not self._path.exists():
            if any(self.folder.glob(f"*{_SUFFIX}")):
                logger.warning(
                    "%s is from other settings or data, so training starts afresh", self.folder
                )
            return None
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            for key, tensor in load_file(self._path).items():
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = tensor.clone()
            blobs = {name: data.numpy().tobytes() for name, data in groups.pop("json").items()}
            return Snapshot(json.loads(blobs["values"]), blobs["batches"], groups)
        except (SafetensorError, KeyError, ValueError) as error:
            logger.warning("%s is damaged (%s), so training starts afresh", self._path, error)
            return None

    def remove(self) -> None:
        """Drop this run's checkpoint, and what earlier kills left half-written."""
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            for scratch in self.folder.glob(".*"):
                if scratch.stat().st_mtime < self._opened:
                    if scratch.is_dir():
                        shutil.rmtree(scratch)
                    else:
                        scratch.unlink()
            self.folder.rmdir()
