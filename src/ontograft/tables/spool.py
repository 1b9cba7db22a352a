"""A list that is kept in a temporary file, for tables too large to hold in memory."""

import marshal
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterator, MutableSequence
from threading import Lock
from typing import Any, cast

from ontograft.errors import OntograftError

NewList = Callable[[], list[Any]]


class _Spool(MutableSequence[Any]):
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._starts, self._sizes = array("q"), array("q")
        self._end, self._at_end, self._lock = 0, True, Lock()

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        with self._lock:
            self._at_end = False
            self._file.seek(self._starts[index])
            return marshal.loads(self._file.read(self._sizes[index]))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __setitem__(self, index: Any, item: Any) -> None:
        self._starts[index], self._sizes[index] = self._write(item)

    def __delitem__(self, index: Any) -> None:
        del self._starts[index], self._sizes[index]

    def insert(self, index: int, item: Any) -> None:
        start, size = self._write(item)
        self._starts.insert(index, start)
        self._sizes.insert(index, size)

    def _write(self, item: Any) -> tuple[int, int]:
        data = marshal.dumps(item)
        try:
            if not self._at_end:
                self._file.seek(self._end)
            self._file.write(data)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise OntograftError(f"cannot keep a large table in {folder}: {error}") from error
        self._end, self._at_end = self._end + len(data), True
        return self._end - len(data), len(data)


def spool() -> list[Any]:
    """An empty list on disk, for values of the built-in types. Reading an item gives a copy.

    >>> rows = spool()
    >>> rows += [["a"], ["b"], ["c"]]
    >>> rows[0] = ["d"]
    >>> del rows[-1]
    >>> list(rows), rows[1:]
    ([['d'], ['b']], [['b']])
    """
    return cast(list[Any], _Spool())
