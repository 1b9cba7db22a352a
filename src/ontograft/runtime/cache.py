"""The cache on disk: a folder for each kind of entry, with files named by a hash of their inputs.

An entry that is missing or damaged is computed again, and one that cannot be saved is a warning.
Past a bound on its size, the entries that were used longest ago go, unless a server sent them.
"""

import functools
import hashlib
import json
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from platformdirs import user_cache_path

from ontograft.errors import OntograftError, OptionError
from ontograft.runtime.files import FilePath, atomic_path, write_bytes

if TYPE_CHECKING:
    import numpy as np

logger = logging.getLogger(__name__)
Arrays = Mapping[str, "np.ndarray"]

_KEY_LENGTH = 32
_SHARD_LENGTH = 2
_HEX_DIGIT = "[0-9a-f]"
SIZE_VARIABLE = "ONTOGRAFT_CACHE_GB"
DEFAULT_GIGABYTES = 20
# The cache is measured whenever this much more has been written.
_BYTES_BETWEEN_TRIMS = 1 << 20
_untrimmed_bytes = _BYTES_BETWEEN_TRIMS
_entries_in_use: set[Path] = set()
_temporary_roots: dict[Path, tempfile.TemporaryDirectory[str]] = {}
_temporary_roots_lock = threading.Lock()
_folders_warned_of: set[Path] = set()


@dataclass(frozen=True)
class CacheUsage:
    """The size of one kind of entry.

    Attributes:
        free: Whether it can be made again without asking any server.
    """

    kind: str
    files: int
    bytes: int
    free: bool
    holds: str


@dataclass(frozen=True)
class Cache:
    """One kind of entry. A key is what `digest` gives.

    `ONTOGRAFT_CACHE` may name a folder with other files in it. So one template both names an entry
    and recognises it, and a file with any other name is never counted or deleted.

    Attributes:
        kind: The name of its folder, and its name in `ontograft cache`.
        holds: A description for users.
        template: An entry's path, from `{key}` and perhaps a `{label}`. `{shard}` and `{rest}` are
            the key in two parts. With a final slash, an entry is a folder.
        free: Whether an entry can be made again without asking any server.
    """

    kind: str
    holds: str
    template: str
    free: bool = True

    def folder(self) -> Path:
        """Its folder, which is a temporary one if the cache cannot be written."""
        folder = cache_root() / self.kind
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise PermissionError("it is read-only")
        except OSError as error:
            folder = _temporary_root(error.strerror or str(error)) / self.kind
            folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path(self, key: str, label: str = "") -> Path:
        """Where an entry is, or would be. Asking counts as a use of it."""
        shard, rest = key[:_SHARD_LENGTH], key[_SHARD_LENGTH:]
        path = self.folder() / self.template.format(key=key, label=label, shard=shard, rest=rest)
        if self.free:
            _entries_in_use.add(path)
            with suppress(OSError):
                os.utime(path)
        return path

    def get(self, key: str) -> bytes | None:
        try:
            return self.path(key).read_bytes()
        except OSError:
            return None

    def put(self, key: str, data: bytes) -> None:
        with self.saving(key) as path:
            write_bytes(path, data)

    def get_json(self, key: str) -> Any:
        try:
            return json.loads(self.get(key) or b"")
        except ValueError:
            return None

    def put_json(self, key: str, value: object) -> None:
        self.put(key, json.dumps(value).encode())

    def get_arrays(self, key: str) -> Arrays | None:
        return load_arrays(self.path(key))

    def put_arrays(self, key: str, arrays: Arrays) -> None:
        with self.saving(key) as path:
            save_arrays(path, arrays)

    def arrays(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """The arrays under a key, which are computed and saved if they are missing."""
        arrays = self.get_arrays(key)
        if arrays is None:
            arrays = compute()
            self.put_arrays(key, arrays)
        return arrays

    def entries(self) -> dict[Path, list[Path]]:
        """The path of each entry, with its files."""
        pattern = self.template.format(
            key=_HEX_DIGIT * _KEY_LENGTH,
            label="*",
            shard=_HEX_DIGIT * _SHARD_LENGTH,
            rest=_HEX_DIGIT * (_KEY_LENGTH - _SHARD_LENGTH),
        )
        found = (cache_root() / self.kind).glob(pattern)
        if pattern.endswith("/"):
            return {path: list(filter(Path.is_file, path.rglob("*"))) for path in found}
        return {path: [path] for path in found if path.is_file()}

    def files(self) -> list[Path]:
        """The files of all its entries."""
        return [file for files in self.entries().values() for file in files]

    def usage(self) -> CacheUsage:
        sizes = []
        for path in self.files():
            with suppress(FileNotFoundError):  # A running job may drop an entry.
                sizes.append(path.stat().st_size)
        return CacheUsage(self.kind, len(sizes), sum(sizes), self.free, self.holds)

    def clear(self) -> CacheUsage:
        """Delete every entry, and return what went."""
        usage = self.usage()
        for path in self.files():
            path.unlink(missing_ok=True)
        return usage

    def keep_newest(self, count: int) -> None:
        """Delete the older files, but for any that another process has open or has deleted."""
        with suppress(OSError):
            for path in sorted(self.files(), key=os.path.getmtime, reverse=True)[count:]:
                path.unlink()

    @contextmanager
    def saving(self, key: str) -> Iterator[Path]:
        """The path to write an entry to. A failure is only a warning.

        The disk may be full or, on Windows, another thread may have the same file open.
        """
        try:
            path = self.path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path
            size = path.stat().st_size
        except (OntograftError, OSError) as error:
            if (folder := cache_root() / self.kind) not in _folders_warned_of:
                _folders_warned_of.add(folder)
                logger.warning("%s; the next run may have to repeat this work", error)
        else:
            if self is not OUTPUTS:
                note_growth(size)


VECTORS = Cache("vectors", "Encoded texts", "{key}.{label}.sqlite")
GRAPHS = Cache("graphs", "Compiled encoders", "{key}{label}.blob")
TOKENIZERS = Cache("tokenizers", "Converted tokenizers", "{key}.json")
DIGESTS = Cache("digests", "Digests of model files", "{key}")
INDEXES = Cache("indexes", "Parsed and indexed ontologies", "{key}.index")
RANKERS = Cache("rankers", "Placement rankers, and indexed ontologies", "{key}.npz")
LINKERS = Cache("linkers", "Fitted linking rankers", "{key}.npz")
WORDS = Cache("words", "Word vectors for linking", "{key}.npz")
OUTPUTS = Cache("outputs", "Notes of which files ontograft wrote", "{key}")
RUNS = Cache("runs", "Finished parts of stopped runs", "rows-from-{label}-{key}.json")
MODELS = Cache("models", "Models that a cluster sent to its workers", "{key}.received/")
REPLIES = Cache(
    "replies", "Language models' replies, and articles", "v1/{shard}/{rest}.json", free=False
)
TRIPLETS = Cache(
    "triplets", "Language models' triplets", "subgraphs-{label}-{key}.json", free=False
)
ONTOLOGIES = Cache("ontologies", "Downloaded ontologies", "{key}/", free=False)
CACHES = (
    VECTORS,
    GRAPHS,
    TOKENIZERS,
    DIGESTS,
    INDEXES,
    RANKERS,
    LINKERS,
    WORDS,
    OUTPUTS,
    RUNS,
    MODELS,
    REPLIES,
    TRIPLETS,
    ONTOLOGIES,
)


def cache_root() -> Path:
    """The user's cache folder, or the one that `ONTOGRAFT_CACHE` names."""
    return Path(os.environ.get("ONTOGRAFT_CACHE") or user_cache_path("ontograft"))


def cache_usage() -> list[CacheUsage]:
    """Measure the cache.

    Returns:
        The number of files and bytes of each kind of entry.

    Example:
        >>> [usage.kind for usage in cache_usage() if not usage.free]
        ['replies', 'triplets', 'ontologies']
    """
    return [cache.usage() for cache in CACHES]


def clear_cache(*kinds: str) -> list[CacheUsage]:
    """Delete entries of the cache.

    Args:
        kinds: The kinds to delete. With none, all go but what servers have sent.

    Returns:
        What was deleted, by kind.

    Raises:
        OptionError: A kind is unknown. Nothing is deleted then.

    Example:
        >>> clear_cache("vector")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        ontograft.errors.OptionError: the cache has no 'vector'; it has vectors, graphs, ...
    """
    known = {cache.kind: cache for cache in CACHES}
    if unknown := [kind for kind in kinds if kind not in known]:
        raise OptionError(f"the cache has no {unknown[0]!r}; it has {', '.join(known)}")
    chosen = kinds or [cache.kind for cache in CACHES if cache.free]
    return [known[kind].clear() for kind in dict.fromkeys(chosen)]


def size_bound() -> int:
    """The most bytes that the entries which can be computed again may take.

    Raises:
        OptionError: `ONTOGRAFT_CACHE_GB` is no number of gigabytes.
    """
    given = os.environ.get(SIZE_VARIABLE) or str(DEFAULT_GIGABYTES)
    with suppress(ValueError, OverflowError):
        if (size := round(float(given) * 1e9)) >= 0:
            return size
    raise OptionError(f"{SIZE_VARIABLE} must be a number of gigabytes, such as 2.5, not {given!r}")


def note_growth(size: int) -> None:
    """Say that so many bytes were added to the cache, which is then kept within its bound."""
    global _untrimmed_bytes
    _untrimmed_bytes += size
    if _untrimmed_bytes >= _BYTES_BETWEEN_TRIMS:
        _untrimmed_bytes = 0
        _trim(size_bound())


def _trim(bound: int) -> None:
    """Delete the least recently used entries, but none that this process has used.

    The notes of outputs stay too: they take no room, and nothing can compute them again.
    """
    entries = []
    for cache in CACHES:
        if cache.free and cache is not OUTPUTS:
            for path, files in cache.entries().items():
                with suppress(OSError):  # Another process may be trimming too.
                    size = sum(file.stat().st_size for file in files)
                    entries.append((path.stat().st_mtime_ns, path, size, files))
    excess = sum(size for _, _, size, _ in entries) - bound
    for _, path, size, files in sorted(entries):
        if excess > 0 and path not in _entries_in_use:
            with suppress(OSError):
                for file in files:
                    file.unlink(missing_ok=True)
                excess -= size


def _temporary_root(cause: str) -> Path:
    """A stand-in for the cache, which goes when Python ends."""
    root = cache_root()
    with _temporary_roots_lock:
        if root not in _temporary_roots:
            logger.warning(
                "Running without a cache, since %s cannot be written (%s). "
                "ONTOGRAFT_CACHE can name another folder.",
                root,
                cause,
            )
            _temporary_roots[root] = tempfile.TemporaryDirectory(
                prefix="ontograft-", ignore_cleanup_errors=True
            )
        return Path(_temporary_roots[root].name)


def digest(*parts: object) -> str:
    """A key that changes with any of some JSON values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:_KEY_LENGTH]


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@functools.cache
def code_digest() -> str:
    """Changes with ontograft's source, since two checkouts may share a version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=lambda file: file.parts)
    source = b"".join(file.read_bytes() for file in files).replace(b"\r", b"")
    return hashlib.sha256(source).hexdigest()[:12]


def note_output(path: FilePath) -> None:
    """Remember that ontograft wrote this file, so that a later run may replace it unasked."""
    with suppress(OSError):  # Without the note, that run asks first.
        OUTPUTS.put(_path_key(path), _size_and_time(path))


def is_own_output(path: FilePath) -> bool:
    """Whether ontograft wrote this file, and nobody has changed it since."""
    with suppress(OSError):
        return OUTPUTS.get(_path_key(path)) == _size_and_time(path)
    return False


def _path_key(path: FilePath) -> str:
    return digest(str(Path(path).resolve()))


def _size_and_time(path: FilePath) -> bytes:
    status = Path(path).stat()
    return f"{status.st_size} {status.st_mtime_ns}".encode()


def load_arrays(path: Path) -> Arrays | None:
    """The arrays in a file, or None if it is missing or fails its checksums."""
    import numpy as np

    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile, NotImplementedError, RuntimeError):
        return None


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write arrays as one `.npz` file, whole or not at all."""
    import numpy as np

    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)
