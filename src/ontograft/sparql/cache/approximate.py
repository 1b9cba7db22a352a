"""SQuARE's reuse: the stored answer of another query, which a model judges to be much the same."""

import asyncio
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from ontograft.sparql.cache.entry import Entry
from ontograft.sparql.cache.messages import Meaning, Request
from ontograft.sparql.cache.store import Store

if TYPE_CHECKING:
    from ontograft.sparql.search import ReuseIndex

# Together these bound the index, which the store's own limit does not count.
_QUERIES, _LONGEST = 4096, 8000


class Approximator:
    """Compares only SELECT queries that name their columns, for one dataset and one caller."""

    def __init__(self, index: "ReuseIndex[bytes]") -> None:
        self._index, self._thread = index, ThreadPoolExecutor(1)
        self._keys: OrderedDict[bytes, None] = OrderedDict()
        self._era = 0

    def add(self, key: bytes, request: Request, meaning: Meaning) -> None:
        if text := _comparable(request, meaning):
            self._thread.submit(self._index.add, key, text, (meaning.setting, request.caller))
            self._keys[key] = None
            if len(self._keys) > _QUERIES:
                self._forget(next(iter(self._keys)))

    async def find(
        self, store: Store, request: Request, meaning: Meaning
    ) -> tuple[Entry, float] | None:
        """The likeliest answer and its confidence, if that reaches the model's threshold."""
        if self._era != store.era:
            self._era = store.era
            self._keys.clear()
            self._thread.submit(self._index.clear)
        text, group = _comparable(request, meaning), (meaning.setting, request.caller)
        while text and self._keys:
            best = await asyncio.wrap_future(self._thread.submit(self._index.best, text, group))
            if best is None or best[1] < self._index.threshold:
                break
            key, confidence = best
            if entry := store.get(key):
                return (entry, confidence) if len(entry.asked) == len(meaning.columns) else None
            self._forget(key)
        return None

    def _forget(self, key: bytes) -> None:
        self._keys.pop(key, None)
        self._thread.submit(self._index.remove, key)


def _comparable(request: Request, meaning: Meaning) -> str:
    text = request.content.queries[0].text if meaning.columns else ""
    return text if len(text) <= _LONGEST else ""
