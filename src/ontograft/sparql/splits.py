"""Labelled queries: splitting them, and the files that hold them.

There are three kinds of file. *Records* are `{"query", "answers"}`, one to a line. SQuARE's
*anchor* files list some positives and negatives for each query, and its `-rq3.json` *pair* files
list every positive pair.
"""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ontograft.errors import InputError
from ontograft.files import FilePath, write_bytes
from ontograft.sparql.answers import NEGATIVE, POSITIVE, AnswerSets, Pairs, answer_set
from ontograft.sparql.logs import QUERY_COLUMNS
from ontograft.tables import Table, read_table
from ontograft.tables.table import Typed

logger = logging.getLogger(__name__)

SHARES = {"train": 0.8, "valid": 0.1, "test": 0.1}
STORED_PER_ANCHOR = 20
_QUERY_COLUMNS = (*QUERY_COLUMNS, "text")
_PART = re.compile(r"-(train|valid|test)(?:-rq3)?(?=\.json(?:\.gz)?$)")
_ANSWER_COLUMNS = ("answers", "answer", "results")


@dataclass(frozen=True, eq=False)
class Split:
    """Distinct queries, and what is known of the overlap of their answers.

    Attributes:
        answers: Each query's answer set, if known; every overlap then follows from it.
        listed: The pairs of an anchor file, with the anchor first.
        paired: The pairs of a pair file.
    """

    queries: Sequence[str]
    answers: AnswerSets | None = None
    listed: Pairs | None = None
    paired: Pairs | None = None
    source: str = "the labelled queries"

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def is_complete(self) -> bool:
        """Whether every positive pair is known."""
        return self.answers is not None or self.paired is not None

    @cached_property
    def stored(self) -> Pairs:
        """The pairs that an anchor file lists, or would list: at most 20 of each kind."""
        if self.listed is not None:
            return self.listed
        random = np.random.default_rng(0)
        if self.answers is not None:
            draws = self.answers.positives, self.answers.negatives
            return Pairs.join(draw(STORED_PER_ANCHOR, random) for draw in draws)
        pairs = self._known.where(random.permutation(len(self._known.first)))
        lists = 2 * pairs.first + (pairs.jaccard >= POSITIVE)
        order = np.argsort(lists, kind="stable")
        place = np.arange(len(order)) - np.searchsorted(lists[order], lists[order])
        return pairs.where(order[place < STORED_PER_ANCHOR])

    @cached_property
    def components(self) -> np.ndarray:
        """For each query, a number that it shares with all that positive pairs join it to."""
        if self.answers is not None:
            return self.answers.components()
        return self._known.where(self._known.jaccard >= POSITIVE).components(len(self))

    @cached_property
    def anchors(self) -> np.ndarray:
        """The queries that have a positive."""
        return np.flatnonzero(np.bincount(self.components)[self.components] > 1)

    @property
    def groups(self) -> np.ndarray:
        """The components that hold more than one query."""
        return np.unique(self.components[self.anchors])

    def against_all(self, some: np.ndarray) -> np.ndarray:
        """A row for each of `some`, with its overlap with every query; 0 where none is known."""
        if self.answers is not None:
            return self.answers.against_all(some)
        equal = self._equal
        return self._matrix[equal[some]].toarray()[:, equal]

    def overlaps(self, some: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """Likewise, with only the queries in its row of `lists`."""
        return np.take_along_axis(self.against_all(some), lists, axis=1)

    def subset(self, kept: np.ndarray) -> "Split":
        """The queries with these numbers, and the labels among them."""
        numbers = np.full(len(self), -1)
        numbers[kept] = np.arange(len(kept))

        def among(pairs: Pairs | None) -> Pairs | None:
            if pairs is None:
                return None
            pairs = Pairs(numbers[pairs.first], numbers[pairs.second], pairs.jaccard)
            return pairs.where(np.minimum(pairs.first, pairs.second) >= 0)

        answers = None if self.answers is None else AnswerSets(self.answers.sets[n] for n in kept)
        queries = [self.queries[n] for n in kept]
        return Split(queries, answers, among(self.listed), among(self.paired), self.source)

    def joined(self, other: "Split") -> "Split":
        """These queries and then other ones. Without answers, no pair across them is known."""
        queries = [*self.queries, *other.queries]
        if self.answers is not None and other.answers is not None:
            answers = AnswerSets([*self.answers.sets, *other.answers.sets])
            return Split(queries, answers, source=self.source)
        own, theirs = (s._known if s.answers is None else s.stored for s in (self, other))
        theirs = Pairs(theirs.first + len(self), theirs.second + len(self), theirs.jaccard)
        return Split(queries, listed=Pairs.join([own, theirs]), source=self.source)

    @cached_property
    def _known(self) -> Pairs:
        """The files' pairs, each once in both directions."""
        given = Pairs.join(pairs for pairs in (self.listed, self.paired) if pairs is not None)
        both = Pairs.join([given, Pairs(given.second, given.first, given.jaccard)])
        both = both.where(both.first != both.second)
        return both.where(np.unique(both.first * len(self) + both.second, return_index=True)[1])

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        """The known overlaps between the groups of `_equal`."""
        own = Pairs(self._equal, self._equal, np.ones(len(self)))
        first, second, jaccard = self._known
        pairs = Pairs.join([own, Pairs(self._equal[first], self._equal[second], jaccard)])
        pairs = pairs.where(np.unique(pairs.first * len(self) + pairs.second, return_index=True)[1])
        return sparse.csr_array((pairs.jaccard, pairs[:2]), (len(self), len(self)))

    @cached_property
    def _equal(self) -> np.ndarray:
        """Groups of queries with one answer: what a file says of one is true of them all."""
        return self._known.where(self._known.jaccard == 1).components(len(self))


def divide(components: np.ndarray, shares: Sequence[float], seed: int = 0) -> list[np.ndarray]:
    """The queries of each part, such that no component is cut.

    The queries that have a positive are shared out first, so that each part gets its share.
    """
    random, sizes = np.random.default_rng(seed), np.bincount(components)
    fractions, room = np.array(shares) / sum(shares), np.zeros(len(shares))
    part = np.zeros(len(sizes), np.int64)
    for group in (np.flatnonzero(sizes > 1), np.flatnonzero(sizes == 1)):
        room += fractions * sizes[group].sum()
        group = random.permutation(group)
        for component in group[np.argsort(-sizes[group], kind="stable")]:
            chances = np.where(room >= sizes[component], room, 0)
            total = chances.sum()
            part[component] = (
                random.choice(len(room), p=chances / total) if total else room.argmax()
            )
            room[part[component]] -= sizes[component]
    return [np.flatnonzero(part[components] == n) for n in range(len(shares))]


def read_split(path: FilePath, *, encoding: str | None = None) -> Split:
    """Records, an anchor file or a pair file. `NAME.json` takes in a `NAME-rq3.json` beside it."""
    expected = (*_QUERY_COLUMNS, *_ANSWER_COLUMNS, "anchor_query")
    table = read_table(path, expected=expected, encoding=encoding)
    numbers: dict[str, int] = {}
    if table.find("positive_pairs") is not None:
        paired = _read_pairs(table, numbers)
        return Split(list(numbers), paired=paired, source=table.source)
    if table.find("anchor_query") is None:
        return _read_records(table)
    listed, beside = (
        _read_anchors(table, numbers),
        Path(path).with_name(_pair_file(Path(path).name)),
    )
    if not beside.is_file():
        return Split(list(numbers), listed=listed, source=table.source)
    paired = _read_pairs(read_table(beside, expected=(), encoding=encoding), numbers)
    return Split(list(numbers), listed=listed, paired=paired, source=table.source)


def split_beside(split: Split, part: str) -> Split | None:
    """The part, such as "valid", that lies beside a `NAME-train.json` or a `NAME-test.json`."""
    path = _part_file(split.source, part)
    own = _part_file(split.source, None)
    return read_split(path) if path != own and path.is_file() else None


def files_beside(path: FilePath) -> list[Path]:
    """The files of the same labels, which may be read along with this one."""
    parts = [_part_file(path, part) for part in SHARES]
    return [*parts, *(part.with_name(_pair_file(part.name)) for part in parts)]


def write_split(split: Split, path: FilePath, *, pair_file: bool = False) -> None:
    """Write an anchor file with an entry for every query, and perhaps the pair file beside it."""
    write_bytes(path, _json_list(_anchor_entries(split)))
    if not pair_file:
        return
    if split.answers is None:
        raise ValueError("a pair file needs the answer sets")
    low = split.stored.where(split.stored.jaccard <= NEGATIVE)
    sizes = split.answers.sizes.tolist()
    content = {
        "queries": [
            {"id": n, "query_hash": sha256(q.encode()).hexdigest(), "query": q, "n_answers": size}
            for n, (q, size) in enumerate(zip(split.queries, sizes, strict=True))
        ],
        "positive_pairs": split.answers.pairs().triples(),
        "negative_pairs": sorted({(min(i, j), max(i, j), value) for i, j, value in low.triples()}),
    }
    write_bytes(Path(path).with_name(_pair_file(Path(path).name)), _json(content) + b"\n")


def _part_file(path: FilePath, part: str | None) -> Path:
    """The anchor file of a part, by default its own; `path` itself if that names no part."""
    return Path(_PART.sub(lambda found: f"-{part or found[1]}", str(path)))


def _pair_file(name: str) -> str:
    stem, dot, ending = name.rpartition(".json")
    return f"{stem}-rq3{dot}{ending}"


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _json_list(values: Iterable[object]) -> Iterator[bytes]:
    yield b"["
    yield from (b",\n"[n == 0 :] + _json(value) for n, value in enumerate(values))
    yield b"\n]\n"


def _anchor_entries(split: Split) -> Iterator[dict[str, object]]:
    pairs = split.stored.where(np.argsort(split.stored.first, kind="stable"))
    ends = np.searchsorted(pairs.first, np.arange(len(split) + 1))
    for n, query in enumerate(split.queries):
        own = pairs.where(np.arange(ends[n], ends[n + 1])).triples()
        entries = [(j, {"query": split.queries[other], "answer_jaccard": j}) for _, other, j in own]
        yield {
            "anchor_query": query,
            "positive_queries": [entry for j, entry in entries if j >= POSITIVE],
            "negative_queries": [entry for j, entry in entries if j < POSITIVE],
        }


def _value(cell: str) -> Any:
    """What a cell held in JSON, or holds as JSON text in a sheet."""
    return cell.value if isinstance(cell, Typed) else json.loads(cell)


def _number(query: object, numbers: dict[str, int]) -> int:
    if not isinstance(query, str) or not query.strip():
        raise ValueError(query)
    return numbers.setdefault(query.strip(), len(numbers))


def _overlap(value: Any) -> float:
    if not 0 <= float(value) <= 1:
        raise ValueError(value)
    return float(value)


def _read_records(table: Table) -> Split:
    if table.is_list:
        raise InputError(table.source, "no labels; each record needs 'query' and 'answers'")
    query, answers = table.require(*_QUERY_COLUMNS), table.require(*_ANSWER_COLUMNS)
    sets: dict[str, np.ndarray] = {}
    for index, row in enumerate(table.rows):
        try:
            rows = _value(row[answers]) if row[answers].strip() else []
        except (ValueError, RecursionError):
            rows = None
        if not isinstance(rows, list):
            raise InputError(table.source, "'answers' is not a list of rows", table.place(index))
        if rows and row[query].strip():
            sets.setdefault(row[query].strip(), answer_set(rows))
    if not sets:
        raise InputError(table.source, "no record has both a query and answers")
    if left := len(table.rows) - len(sets):
        message = "%s: left out %d records that repeat a query, or have no query or no answers"
        logger.warning(message, table.source, left)
    return Split(list(sets), AnswerSets(sets.values()), source=table.source)


def _read_anchors(table: Table, numbers: dict[str, int]) -> Pairs:
    anchor, triples = table.require("anchor_query"), []
    lists = [table.require("positive_queries"), table.find("negative_queries")]
    for index, row in enumerate(table.rows):
        try:
            first = _number(row[anchor], numbers)
            cells = (row[column] for column in lists if column is not None and row[column])
            triples += [
                (first, _number(entry["query"], numbers), _overlap(entry["answer_jaccard"]))
                for cell in cells
                for entry in _value(cell)
            ]
        except (KeyError, TypeError, ValueError) as error:
            cause = "expected an anchor, and lists of 'query' with 'answer_jaccard' from 0 to 1"
            raise InputError(table.source, cause, table.place(index)) from error
    pairs = Pairs.of(triples)
    return pairs.where(pairs.first != pairs.second)


def _read_pairs(table: Table, numbers: dict[str, int]) -> Pairs:
    if not table.rows:
        raise InputError(table.source, "the split has no queries")
    row = table.rows[0]
    lists = [table.require("positive_pairs"), table.find("negative_pairs")]
    try:
        entries = _value(row[table.require("queries")])
        ids = {e.get("id", n): _number(e["query"], numbers) for n, e in enumerate(entries)}
        places = dict(enumerate(ids.values())) | ids
        given = (pair for column in lists if column is not None for pair in _value(row[column]))
        return Pairs.of((places[i], places[j], _overlap(value)) for i, j, value in given)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = "expected 'queries' with 'id' and 'query', and pairs [id, id, overlap from 0 to 1]"
        raise InputError(table.source, cause) from error
