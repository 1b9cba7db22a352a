"""Where derived data is kept. Anything there may be deleted, and is then rebuilt."""

import hashlib
import io
import json
import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from ontograft.errors import OntograftError
from ontograft.files import write_bytes

logger = logging.getLogger(__name__)
Arrays = Mapping[str, np.ndarray]


def cache_folder(name: str) -> Path:
    """A folder in the cache, which `ONTOGRAFT_CACHE` moves."""
    folder = Path(os.environ.get("ONTOGRAFT_CACHE") or user_cache_path("ontograft")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: object) -> str:
    """A file name that changes with any of some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def load_arrays(path: Path) -> Arrays | None:
    """The arrays in a file, or None if it is missing or fails its checksums."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile, NotImplementedError, RuntimeError):
        return None


def save_arrays(path: Path, arrays: Arrays) -> None:
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    write_bytes(path, stream.getvalue())


def cached_arrays(name: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays kept under a key in the cache folder `name`; computed if need be."""
    path = cache_folder(name) / f"{key}.npz"
    arrays = load_arrays(path)
    if arrays is None:
        arrays = compute()
        try:
            save_arrays(path, arrays)
        except OntograftError as error:
            logger.warning("%s; the next run will not be faster", error)
    return arrays
