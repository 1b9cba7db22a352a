"""Which items have changed since a page last looked, so that reviewers follow each other."""

import time
from collections import defaultdict
from typing import NamedTuple

from ontograft.core.state import ItemState, ReviewState
from ontograft.core.status import decision_status
from ontograft.decisions import Item


class _Seen(NamedTuple):
    state: ItemState
    version: int
    revision: int


class ChangeFeed:
    """A decision may change the state of items in any batch, so the states are compared."""

    def __init__(self) -> None:
        # From the clock, so that a restarted server's revisions follow those that a page has seen.
        self._revision = time.time_ns() // 1000
        self._source: tuple[ReviewState | None, int] = None, 0
        self._seen: dict[int, dict[int, _Seen]] = defaultdict(dict)

    def revision(self, state: ReviewState) -> int:
        """A number that rises whenever anything has been saved."""
        if self._source != (state, state.revision):
            self._source = state, state.revision
            self._revision += 1
        return self._revision

    def states(self, state: ReviewState, batch: int) -> list[tuple[Item, ItemState, int]]:
        """Each item of a batch with its state, and the revision at which that was first seen."""
        revision, seen = self.revision(state), self._seen[batch]
        found = []
        for item in state.items_of(batch):
            now = decision_status(item, state).state
            known = seen.get(item.id)
            if not known or known.state != now or known.version != item.version:
                known = seen[item.id] = _Seen(now, item.version, revision)
            found.append((item, now, known.revision))
        return found
