"""A file that opens by memory mapping, and collections that decode only the items asked for.

The file holds its arrays one after another, then a tree of plain values in MessagePack that refers
to them, and then that tree's size and a checksum of all that came before.
"""

import math
import os
import struct
from bisect import bisect_left
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from msgspec import msgpack

from ontograft.runtime.files import atomic_path
from ontograft.runtime.parallel import no_garbage_collection, thread_count

K = TypeVar("K")
V = TypeVar("V")
# Windows will not replace or delete a mapped file, nor move its folder. Training does all three
# to a model that an encoder may have open, and the cache drops files that are in use.
CAN_MAP = os.name != "nt"

_ALIGNMENT = 64
_FOOTER = struct.Struct("<QI")
_BLOCK_BYTES = 1 << 18
_SEGMENT_BYTES = 1 << 25
_ARRAY_HEADER = struct.Struct(">BI")
_ARRAY_32 = 0xDD
# A search in the file costs about as much as decoding this many items together.
_ITEMS_PER_SEARCH = 4


def file_bytes(path: Path) -> np.ndarray:
    """A file's bytes, memory-mapped where that is safe. They stay if the file is replaced."""
    return np.asarray(np.memmap(path, np.uint8, "c")) if CAN_MAP else np.fromfile(path, np.uint8)


def write_tree(path: Path, tree: object) -> None:
    """Write plain values and arrays, nested in any way, whole or not at all."""
    with atomic_path(path) as scratch, scratch.open("wb") as stream:

        def write_array(array: np.ndarray) -> msgpack.Ext:
            if not isinstance(array, np.ndarray) or array.dtype.hasobject:
                raise TypeError(f"{array!r:.80} cannot be stored")
            stream.write(bytes(-stream.tell() % _ALIGNMENT))
            order: Any = "F" if np.isfortran(array) else "C"
            place = msgpack.encode((stream.tell(), array.dtype.str, array.shape, order))
            stream.write(array.ravel(order).view(np.uint8).data)
            return msgpack.Ext(0, place)

        stream.write(encoded := msgpack.encode(tree, enc_hook=write_array))
        stream.flush()
        stream.write(_FOOTER.pack(len(encoded), _checksum(scratch, stream.tell())))


def read_tree(path: Path) -> Any:
    """What `write_tree` wrote, with its arrays mapped.

    Raises:
        OSError: The file cannot be read.
        ValueError: It is cut or damaged.
    """
    end = path.stat().st_size - _FOOTER.size
    checksum = _checksum(path, end)
    # The footer is taken from the mapped file, in case another process has just replaced it.
    data = file_bytes(path)
    is_whole = 0 < end == len(data) - _FOOTER.size
    size, expected = _FOOTER.unpack(data[end:].tobytes()) if is_whole else (0, None)
    if checksum != expected or not 0 < size <= end:
        raise ValueError(f"{path} is damaged")

    def read_array(_code: int, place: memoryview) -> np.ndarray:
        offset, dtype, shape, order = msgpack.decode(place)
        # SciPy copies a view of a much larger array, but not one that was made from a buffer.
        flat = np.frombuffer(data.data, dtype, math.prod(shape), offset)
        return flat.reshape(shape, order=order)

    with no_garbage_collection():
        return msgpack.decode(data[end - size : end].data, ext_hook=read_array)


def _checksum(path: Path, end: int) -> int:
    """The CRC-32 of the CRC-32s of a file's segments up to `end`, which threads share.

    The blocks are read, since mapped ones would stay in memory.
    """

    def of_segment(start: int) -> bytes:
        checksum = 0
        with path.open("rb") as stream:
            stream.seek(start)
            for at in range(start, min(start + _SEGMENT_BYTES, end), _BLOCK_BYTES):
                checksum = crc32(stream.read(min(_BLOCK_BYTES, end - at)), checksum)
        return checksum.to_bytes(4)

    with ThreadPoolExecutor(thread_count()) as pool:
        return crc32(b"".join(pool.map(of_segment, range(0, end, _SEGMENT_BYTES))))


@cache
def _decoder(item_type: Any) -> msgpack.Decoder:
    return msgpack.Decoder(item_type)


class MappedList(Sequence[V]):
    """A list of encoded items. Indexing decodes one, and iterating decodes all; each is kept.

    Args:
        item_type: Anything that msgspec decodes, such as a dataclass.
        data: The items as one MessagePack array.
        bounds: Where each item starts, and where the last one ends.

    >>> words = MappedList(str, *MappedList.encode(["tea", "milk"]))
    >>> words[-1], list(words)
    ('milk', ['tea', 'milk'])
    """

    def __init__(self, item_type: Any, data: np.ndarray, bounds: np.ndarray) -> None:
        self._item_type, self._data, self._bounds = item_type, data, bounds
        self._decoded: dict[int, V] | list[V] = {}
        # Indexing an array is several times slower than indexing its memory.
        self._views = data.data, bounds.data

    @staticmethod
    def encode(items: Iterable[object]) -> tuple[np.ndarray, np.ndarray]:
        """The `data` and `bounds` of some items."""
        return _joined(list(map(msgpack.Encoder().encode, items)))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._all()[index]
        decoded = self._decoded
        if isinstance(decoded, list) or index in decoded:
            return decoded[index]
        data, bounds = self._views
        at = range(len(bounds) - 1)[index]
        item = decoded[index] = _decoder(self._item_type).decode(data[bounds[at] : bounds[at + 1]])
        return item

    def __iter__(self) -> Iterator[V]:
        return iter(self._all())

    def __repr__(self) -> str:
        return repr(self._all())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._item_type, self._data, self._bounds)

    def _all(self) -> list[V]:
        if not isinstance(self._decoded, list):
            with no_garbage_collection():
                decoder = _decoder(list[self._item_type])  # type: ignore[name-defined]
                self._decoded = list(decoder.decode(self._data.data))
        return self._decoded


class MappedDict(Mapping[K, V]):
    """A dictionary of encoded items, whose keys are texts or tuples of texts.

    A key is found by a binary search for its hash. Once it is iterated, or has been searched for
    long enough, it decodes all its items and is as quick as any dictionary.

    Args:
        keys: In the dictionary's order.
        values: In the same order.
        hashes: The CRC-32 of each encoded key, sorted.
        rows: The place of each hash's key.
    """

    def __init__(
        self, keys: MappedList[K], values: MappedList[V], hashes: np.ndarray, rows: np.ndarray
    ) -> None:
        self._keys, self._values, self._hashes, self._rows = keys, values, hashes, rows
        self._searches_left = len(keys) // _ITEMS_PER_SEARCH
        self._decoded: dict[K, V] | None = None

    @staticmethod
    def encode(items: Mapping[Any, object]) -> tuple[Any, ...]:
        """The arrays of its keys, those of its values, and its `hashes` and `rows`."""
        keys = list(map(msgpack.Encoder().encode, items))
        hashes = np.fromiter(map(crc32, keys), np.uint32, len(keys))
        rows = np.argsort(hashes).astype(np.uint32)
        return _joined(keys), MappedList.encode(items.values()), hashes[rows], rows

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, key: object) -> bool:
        return self._row(key) >= 0 if self._decoded is None else key in self._decoded

    def __getitem__(self, key: K) -> V:
        if self._decoded is not None:
            return self._decoded[key]
        if (row := self._row(key)) < 0:
            raise KeyError(key)
        return self._values[row]

    def get(self, key: K, default: Any = None) -> Any:
        if self._decoded is not None:
            return self._decoded.get(key, default)
        return default if (row := self._row(key)) < 0 else self._values[row]

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys)

    def values(self) -> ValuesView[V]:
        return self._all().values()

    def items(self) -> ItemsView[K, V]:
        return self._all().items()

    def __or__(self, other: Mapping[K, V]) -> dict[K, V]:
        return {**self._all(), **other}

    def __ror__(self, other: Mapping[K, V]) -> dict[K, V]:
        return {**other, **self._all()}

    def __repr__(self) -> str:
        return repr(self._all())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._keys, self._values, self._hashes, self._rows)

    def _row(self, key: object) -> int:
        """A key's place, or -1."""
        self._searches_left -= 1
        if self._searches_left < 0:
            self._all()
        try:
            wanted = crc32(msgpack.encode(key, enc_hook=str))  # NumPy has texts of its own type.
        except UnicodeEncodeError:
            return -1
        hashes = self._hashes.data
        at = bisect_left(hashes, wanted)
        while at < len(hashes) and hashes[at] == wanted:
            if self._keys[row := int(self._rows[at])] == key:
                return row
            at += 1
        return -1

    def _all(self) -> dict[K, V]:
        if self._decoded is None:
            self._decoded = dict(zip(self._keys, self._values, strict=True))
        return self._decoded


def _joined(encoded: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    pieces = [_ARRAY_HEADER.pack(_ARRAY_32, len(encoded)), *encoded]
    bounds = np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)))
    return np.frombuffer(b"".join(pieces), np.uint8), bounds
