"""The cache of vectors: one SQLite file for each model, keyed by a digest of the text."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

from ontograft.runtime.cache import VECTORS, note_growth

logger = logging.getLogger(__name__)
_FORMAT_VERSION = 1
_KEYS_PER_QUERY = 900
_SET_UP = """
    PRAGMA page_size = 16384;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER);
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_PRIMARY_CODE_MASK = 0xFF


class VectorCache:
    """Vectors by key. Whatever cannot be read back intact is simply missing."""

    def __init__(self, fingerprint: str) -> None:
        self._path = VECTORS.path(fingerprint, f"v{_FORMAT_VERSION}")

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The stored bytes of those keys that have any."""
        found = {}
        keys = sorted(keys)  # So that each page of the table's index is read once.
        with self._tolerating_errors(), self._database() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = keys[start : start + _KEYS_PER_QUERY]
                placeholders = ",".join("?" * len(batch))
                query = f"SELECT key, vector, checksum FROM vectors WHERE key IN ({placeholders})"
                for key, vector, checksum in database.execute(query, batch):
                    if isinstance(vector, bytes) and _checksum(key, vector) == checksum:
                        found[key] = vector
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        rows = [(key, vector, _checksum(key, vector)) for key, vector in vectors.items()]
        with self._tolerating_errors(), self._database() as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        note_growth(sum(map(len, vectors.values())))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        database = sqlite3.connect(self._path, timeout=60, isolation_level="IMMEDIATE")
        with closing(database):
            database.executescript(_SET_UP)
            yield database

    @contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        """A cache that fails costs time, never the run."""
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            code = getattr(error, "sqlite_errorcode", None)
            # An error with no code comes from text that cannot be decoded.
            if code is None or code & _PRIMARY_CODE_MASK in _DAMAGED:
                logger.warning("The vector cache %s was damaged, and is being rebuilt", self._path)
                with suppress(OSError):
                    self._path.unlink()
            else:
                logger.warning("Cannot use the vector cache %s: %s", self._path, error)


def _checksum(key: bytes, vector: bytes) -> int:
    return zlib.crc32(vector, zlib.crc32(key))
