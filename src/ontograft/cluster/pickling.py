"""A job as it travels to the workers: indexed and fitted, but with no model and no key in it."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ontograft.encoding import Encoder, backends
from ontograft.errors import ModelError, option
from ontograft.runtime.cache import MODELS, digest, file_digest
from ontograft.runtime.remote import WorkPickler

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelFiles:
    """A model's folder, as the client describes it and a worker finds or receives it.

    Attributes:
        path: The folder on the client.
        files: Each file's digest, by its name within the folder.
    """

    path: str
    files: dict[str, str]

    @classmethod
    def from_folder(cls, top: Path) -> "ModelFiles":
        names = (file.relative_to(top) for file in sorted(top.rglob("*")) if file.is_file())
        shown = (name for name in names if not any(part.startswith(".") for part in name.parts))
        return cls(str(top), {name.as_posix(): _digest_if_present(top / name) for name in shown})

    def local_folder(self) -> Path:
        """The same path if this machine has the same files there, or else a copy's in the cache."""
        return self._copy if self._missing_from(Path(self.path)) else Path(self.path)

    def missing_files(self) -> list[str]:
        """The files that this machine needs to be sent."""
        return self._missing_from(Path(self.path)) and self._missing_from(self._copy)

    def receive(self, name: str, size: int, offset: int, data: bytes) -> None:
        """Workers that share a cache write the same bytes, so a file is never emptied first."""
        path = self._copy / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as stream:
            stream.seek(offset)
            stream.write(data)
        os.truncate(path, size)

    @property
    def _copy(self) -> Path:
        return MODELS.path(digest(self.files))

    def _missing_from(self, top: Path) -> list[str]:
        return [
            name
            for name, content in self.files.items()
            if _digest_if_present(top / name) != content
        ]


def _digest_if_present(path: Path) -> str:
    with suppress(OSError):
        return file_digest(path)
    return ""


class JobPickler(WorkPickler):
    """A pickled function in a temporary `file`, and the `folders` of the models that it uses."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.folders: list[ModelFiles] = []
        super().__init__(self.file)
        self.dump(work)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Encoder):
            self.folders.append(ModelFiles.from_folder(obj.folder))
            options = obj.options | {"precision": obj.precision}
            return _load_encoder, (self.folders[-1], options, obj.fingerprint)
        return super().reducer_override(obj)


def _load_encoder(folder: ModelFiles, options: dict[str, Any], fingerprint: str) -> Encoder:
    """A worker's encoder, in the client's precision: results are kept under the client's key."""
    encoder, wanted = Encoder(folder.local_folder(), **options), options["precision"]
    if encoder.precision != wanted:
        raise ModelError(
            f"it cannot run the model in {wanted}, as this machine does; "
            f"set {option('precision')} to fp32"
        )
    if wanted != "fp32" and backends.may_have_gpu():
        logger.warning(
            "Its GPU is not used for %s; it is if %s is fp32", wanted, option("precision")
        )
    if encoder.fingerprint != fingerprint:
        logger.warning("Its processor is of another kind, so confidences may differ a little")
    return encoder
