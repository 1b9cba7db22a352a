"""The cache of vectors: one SQLite file for each model, keyed by a digest of the text."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from ontograft.cache import cache_folder

logger = logging.getLogger(__name__)
_FORMAT_VERSION = 1
_KEYS_PER_QUERY = 900


class VectorCache:
    """Vectors by key. Whatever cannot be read back intact is simply missing."""

    def __init__(self, fingerprint: str) -> None:
        self._path = cache_folder("vectors") / f"{fingerprint}.v{_FORMAT_VERSION}.sqlite"

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The stored float32 bytes of those keys that have any."""
        found = {}
        with self._database() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(some))
                query = f"SELECT key, vector, checksum FROM vectors WHERE key IN ({marks})"
                for key, vector, checksum in database.execute(query, some):
                    if isinstance(vector, bytes) and zlib.crc32(vector) == checksum:
                        found[key] = vector
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        rows = [(key, vector, zlib.crc32(vector)) for key, vector in vectors.items()]
        with self._database() as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=60)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INT)"
            )
            yield database
