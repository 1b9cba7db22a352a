"""The stored answers, bounded in bytes, and the rule that keeps them in step with updates.

An answer is stored only if no update was running at any moment since its query was sent. Each
update and each purge starts a new `era` as it begins and as it ends, which makes that one check.
"""

import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from ontograft.sparql.cache.entry import Entry


class Store:
    """When it is full, the least recently used answers go. Only the server's loop uses it."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self.size = self.evictions = self.era = 0
        self._entries: OrderedDict[bytes, Entry] = OrderedDict()
        self._updates, self._unsettled_until = 0, 0.0

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def settled(self) -> bool:
        """Whether no update is running, or may be."""
        return not self._updates and time.monotonic() >= self._unsettled_until

    def get(self, key: bytes) -> Entry | None:
        entry = self._entries.get(key)
        if entry is not None:
            if entry.expires <= time.monotonic():
                self.discard(key)
                return None
            self._entries.move_to_end(key)
        return entry

    def put(self, key: bytes, entry: Entry) -> None:
        self.discard(key)
        if entry.size > self.capacity:
            return
        self._entries[key] = entry
        self.size += entry.size
        while self.size > self.capacity:
            _, oldest = self._entries.popitem(last=False)
            self.size -= oldest.size
            self.evictions += oldest.expires > time.monotonic()

    def discard(self, key: bytes) -> None:
        if entry := self._entries.pop(key, None):
            self.size -= entry.size

    def clear(self) -> int:
        """Forget every answer, and those still on their way. Gives the number that were stored."""
        count, self.size = len(self), 0
        self._entries.clear()
        self.era += 1
        return count

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Store nothing while the block runs."""
        self._updates += 1
        self.clear()
        try:
            yield
        finally:
            self._updates -= 1
            self.clear()

    def distrust(self, seconds: float) -> None:
        """Store nothing for a time, since an update of unknown outcome may yet take effect."""
        self._unsettled_until = max(self._unsettled_until, time.monotonic() + seconds)
