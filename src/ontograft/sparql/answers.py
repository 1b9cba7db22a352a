"""Answer sets, and how far they overlap."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ontograft.search.lexical import linked, spans

POSITIVE, NEGATIVE = 0.8, 0.1
_ENTRIES_AT_ONCE = 1 << 22
_encode = json.JSONEncoder(sort_keys=True, default=str).encode


def answer_set(rows: Iterable[object]) -> np.ndarray:
    """A 64-bit hash of each distinct row, sorted. A row is its JSON values in column order.

    >>> len(answer_set([["a", 1], ("a", 1), {"x": "a", "y": 1}, [1, "a"]]))
    2
    """

    def cells(row: object) -> object:
        if isinstance(row, list | tuple):
            return row
        return list(row.values()) if isinstance(row, Mapping) else [row]

    hashes = (blake2b(_encode(cells(row)).encode(), digest_size=8).digest() for row in rows)
    return np.unique(np.frombuffer(b"".join(hashes), "<u8"))


class Pairs(NamedTuple):
    """Pairs of queries by their numbers, with the Jaccard overlap of their answers."""

    first: np.ndarray
    second: np.ndarray
    jaccard: np.ndarray

    @classmethod
    def of(cls, triples: Iterable[Sequence[float]]) -> "Pairs":
        first, second, jaccard = np.array(list(triples), float).reshape(-1, 3).T
        return cls(first.astype(np.int64), second.astype(np.int64), jaccard)

    @classmethod
    def join(cls, parts: Iterable["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(cls.of([]), *parts, strict=True)))

    def where(self, kept: np.ndarray) -> "Pairs":
        return Pairs(self.first[kept], self.second[kept], self.jaccard[kept])

    def triples(self) -> list[tuple[int, int, float]]:
        return list(zip(*(part.tolist() for part in self), strict=True))

    def components(self, count: int) -> np.ndarray:
        """For each of `count` queries, a number that it shares with all that pairs join it to."""
        graph = sparse.coo_array((np.ones(len(self.first)), self[:2]), shape=(count, count))
        return connected_components(graph, directed=False)[1]


class AnswerSets:
    """An inverted index on the rows of many `answer_set`s. An empty set overlaps with nothing.

    Equal sets are held once, as one *kind*, so that thousands of them cost no more than one.

    >>> sets = AnswerSets([answer_set(rows) for rows in ("abcde", "abcd", "xa", "abcd")])
    >>> sets.pairs().triples(), sets.components().tolist()
    ([(0, 1, 0.8), (0, 3, 0.8), (1, 3, 1.0)], [0, 0, 1, 0])
    """

    def __init__(self, sets: Iterable[np.ndarray]) -> None:
        self.sets = list(sets)
        self.sizes = np.array([len(rows) for rows in self.sets], np.int64)
        kinds: dict[bytes | int, int] = {}
        keys = (blake2b(s.tobytes()).digest() if len(s) else n for n, s in enumerate(self.sets))
        self._kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys], np.int64)
        _, firsts = np.unique(self._kind, return_index=True)
        self._sizes = self.sizes[firsts]
        self._members = _incidence(np.argsort(self._kind, kind="stable"), np.bincount(self._kind))
        every = np.concatenate([np.zeros(0, np.uint64), *(self.sets[n] for n in firsts)])
        _, rows, counts = np.unique(every, return_inverse=True, return_counts=True)
        del every
        # Rows are numbered from the rarest, so that each set starts with its rarest rows.
        rarity = np.argsort(np.argsort(counts, kind="stable")).astype(np.int32)
        self._rows = _incidence(rarity[rows], self._sizes)
        self._rows.sort_indices()
        self._found: dict[float, Pairs] = {}

    def __len__(self) -> int:
        return len(self.sets)

    def jaccard(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The overlap of each set in `first` with its opposite in `second`."""
        return self._jaccard(self._kind[first], self._kind[second])

    def against_all(self, some: np.ndarray) -> np.ndarray:
        """A row for each of `some`, with its overlap with every set."""
        shared = (self._rows[self._kind[some]] @ self._postings).toarray()[:, self._kind]
        return shared / np.maximum(self.sizes[some, None] + self.sizes - shared, 1)

    def pairs(self, minimum: float = POSITIVE) -> Pairs:
        """Every pair that overlaps by `minimum` or more, once. `count_pairs` says how many."""
        near = self._near(minimum)
        which, first = linked(self._members, near.first)
        again, second = linked(self._members, near.second[which])
        pairs = Pairs(first[again], second, near.jaccard[which][again])
        pairs = pairs.where(pairs.first < pairs.second)
        return pairs.where(np.lexsort((pairs.second, pairs.first)))

    def count_pairs(self, minimum: float = POSITIVE) -> int:
        near, members = self._near(minimum), np.diff(self._members.indptr).astype(np.int64)
        return int(members[near.first] @ (members[near.second] - (near.first == near.second))) // 2

    def components(self, minimum: float = POSITIVE) -> np.ndarray:
        """For each set, the number of its component in the graph of such pairs."""
        return self._near(minimum).components(len(self._sizes))[self._kind]

    def positives(self, limit: int, random: np.random.Generator) -> Pairs:
        """For each set as `first`, up to `limit` others that overlap by `POSITIVE` or more."""
        near, parts = self._near(POSITIVE), []
        ends = np.searchsorted(near.first, np.arange(len(self._sizes) + 1))
        for kind in range(len(self._sizes)):
            own = near.where(np.arange(ends[kind], ends[kind + 1]))
            which, others = linked(self._members, own.second)
            for anchor in others[own.second[which] == kind] if len(others) > 1 else ():
                drawn = random.choice(len(others), min(limit + 1, len(others)), replace=False)
                drawn = drawn[others[drawn] != anchor][:limit]
                parts.append(
                    Pairs(np.full(len(drawn), anchor), others[drawn], own.jaccard[which[drawn]])
                )
        return Pairs.join(parts)

    def negatives(self, limit: int, random: np.random.Generator) -> Pairs:
        """Likewise, at `NEGATIVE` or less. Those that share a row come before random ones."""

        def one_of(links: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
            return links.indices[random.integers(links.indptr[rows], links.indptr[rows + 1])]

        anchors = np.flatnonzero(self.sizes)
        some, more = np.repeat(anchors, limit // 2), np.repeat(anchors, 2 * limit)
        sharing = one_of(
            self._members, one_of(self._postings, one_of(self._rows, self._kind[some]))
        )
        first = np.concatenate([some, more])
        second = np.concatenate([sharing, random.choice(anchors, len(more))])
        _, distinct = np.unique(first * len(self) + second, return_index=True)
        distinct = distinct[np.lexsort((distinct, first[distinct]))]
        first, second = first[distinct], second[distinct]
        pairs = Pairs(first, second, self.jaccard(first, second))
        pairs = pairs.where(pairs.jaccard <= NEGATIVE)
        place = np.arange(len(pairs.first)) - np.searchsorted(pairs.first, pairs.first)
        return pairs.where(place < limit)

    @cached_property
    def _postings(self) -> sparse.csr_array:
        return self._rows.T.tocsr()

    def _jaccard(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        total = self._sizes[first] + self._sizes[second]
        shared = np.zeros(len(total))
        for part in _portions(total):
            shared[part] = self._rows[first[part]].multiply(self._rows[second[part]]).sum(axis=1)
        return shared / np.maximum(total - shared, 1)

    def _near(self, minimum: float) -> Pairs:
        """The pairs of kinds at `minimum` or more, both ways and with themselves, sorted."""
        if not 0 < minimum <= 1:
            raise ValueError(f"an overlap is above 0 and at most 1, not {minimum}")
        if not any(known <= minimum for known in self._found):
            found, own = Pairs.join(self._search(minimum)), np.flatnonzero(self._sizes)
            back = Pairs(found.second, found.first, found.jaccard)
            near = Pairs.join([found, back, Pairs(own, own, np.ones(len(own)))])
            self._found = {minimum: near.where(np.lexsort((near.second, near.first)))}
        [near] = self._found.values()
        return near.where(near.jaccard >= minimum)

    def _search(self, minimum: float) -> Iterator[Pairs]:
        """Two sets that overlap enough share one of their rarest rows, so only those are indexed.

        A row that most sets hold then costs nothing, where it would pair every set with every set.
        """
        sizes = self._sizes
        lengths = np.minimum(sizes - np.ceil(minimum * sizes - 1e-9).astype(np.int64) + 1, sizes)
        rarest = _incidence(self._rows.indices[spans(self._rows.indptr[:-1], lengths)[1]], lengths)
        postings = rarest.T.tocsr()
        for part in _portions(
            np.minimum(rarest @ np.diff(postings.indptr).astype(float), len(sizes))
        ):
            first, second = (rarest[part] @ postings).tocoo().coords
            first = first.astype(np.int64) + part.start
            ratio = sizes[first] / sizes[second]
            possible = (first < second) & (np.minimum(ratio, 1 / ratio) >= minimum - 1e-9)
            first, second = first[possible], second[possible]
            pairs = Pairs(first, second, self._jaccard(first, second))
            yield pairs.where(pairs.jaccard >= minimum)


def _incidence(columns: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    """A matrix of ones, whose rows take `lengths` of the `columns` in turn."""
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    entries = (np.ones(len(columns), np.int32), columns.astype(np.int32, copy=False), starts)
    return sparse.csr_array(entries, shape=(len(lengths), int(columns.max(initial=0)) + 1))


def _portions(costs: np.ndarray) -> Iterator[slice]:
    """Runs of items whose costs add up to about what memory should hold at once."""
    _, starts = np.unique(np.cumsum(costs) // _ENTRIES_AT_ONCE, return_index=True)
    return map(slice, starts.tolist(), [*starts[1:].tolist(), len(costs)])
