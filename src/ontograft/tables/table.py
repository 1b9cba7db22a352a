"""`Table`, which every reader gives, and the list on disk that holds the rows of a large one.

A table keeps how its file was laid out, so that it can be written back in the same shape.
"""

import marshal
import re
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Mapping, MutableSequence, Set
from dataclasses import dataclass, field
from itertools import chain
from operator import add
from threading import Lock
from typing import Any, cast
from unicodedata import normalize

from ontograft.errors import InputError, OutputError
from ontograft.runtime.files import FilePath, source_name
from ontograft.tables.cells import is_nested_record

TEXT_COLUMNS = ("text", "sentence", "phrase", "mention", "abstract")
BULK_COLUMN = "accepted_in_bulk"
NEW_ROW = 0
"""The line of a row that was added to a table after it was read."""
MAX_CELLS = 50_000_000
_RUN_ITEMS = 256
_RUN_BYTES = 1 << 20
_IGNORED_IN_NAMES = re.compile(r"[\s_*\-\u200b\ufeff]+|\((?:optional|required)\)")


def column_key(name: str) -> str:
    """A column name without the differences that people do not mean.

    >>> {column_key(name) for name in (" Parent ID *", "parent_id", "parentId (optional)")}
    {'parentid'}
    """
    return _IGNORED_IN_NAMES.sub("", normalize("NFKC", name).casefold()).lstrip("#")


def check_cells(count: int, source: str, what: str) -> None:
    """Refuse a table of more than `MAX_CELLS`. `what` names it in the message."""
    if count > MAX_CELLS:
        raise InputError(source, f"{what} is over the limit of {MAX_CELLS:,} cells")


@dataclass
class Table:
    """Rows of text, each as long as `columns`. Cells keep their padding.

    Attributes:
        source: What messages call the file.
        columns: The names in the header. With no header, as in a plain list, all are empty.
        rows: The records, without title rows, the header or empty rows.
        lines: Where each row starts: its line in a text file, its row in a workbook or Parquet,
            or its place in a JSON list.
        preamble: The title rows above the header.
        format: The name of the format in which it would be written back.
        sheet: The name of its sheet, if it is from a workbook.
        sheets: The names of that workbook's visible sheets that are not empty.

    >>> table = Table("terms.csv", ["Label", "Parent ID"], [["oolong", "EX:1"]], [2])
    >>> table.find("parent", "parent_id"), table.find("definition")
    (1, None)
    """

    source: str
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    preamble: list[list[str]] = field(default_factory=list)
    format: str = "tsv"
    separator: str = "\t"
    sheet: str = field(default="", kw_only=True)
    sheets: list[str] = field(default_factory=list, kw_only=True)
    # Kept so that a diff shows only the edited rows, and so that Excel still sees UTF-8.
    newline: str = "\n"
    bom: bytes = b""
    # The JSON object around the records, with Ellipsis in their place.
    envelope: dict[str, object] = field(default_factory=dict)

    @property
    def is_list(self) -> bool:
        """Whether the file had one column and no header."""
        return self.columns == [""]

    @property
    def has_header(self) -> bool:
        return any(self.columns)

    @property
    def has_directives(self) -> bool:
        """Whether its first row says what each column holds, as in a ROBOT template."""
        first = self.rows[0] if self.rows else []
        return "ID" in first and any(re.fullmatch(r"LABEL|A[LT]? \S.*", cell) for cell in first)

    def find(self, *names: str) -> int | None:
        """The index of the column with the first of these names that the table has, or None.

        Raises:
            InputError: If two columns have that name.
        """
        keys = [column_key(column) for column in self.columns]
        for name in names:
            key = column_key(name)
            if keys.count(key) > 1:
                raise InputError(self.source, f"two columns are named {name!r}", "header")
            if key in keys:
                return keys.index(key)
        return None

    def require(self, *names: str) -> int:
        """The index of the column with the first of these names that the table has.

        Args:
            *names: Names in order of preference. Case, spaces and the like are ignored. A plain
                list's one column fits any name.

        Raises:
            InputError: If it has none of them. The message lists its columns.
        """
        found = 0 if self.is_list else self.find(*names)
        if found is None:
            shown = ", ".join(repr(column[:40]) for column in self.columns[:15])
            cause = f"no column {names[0]!r}; the columns are {shown}"
            raise InputError(self.source, cause, "header")
        return found

    def require_text(self, *columns: int | None) -> None:
        """Refuse nested records in these columns, whose JSON would be taken for words."""
        if isinstance(self.rows, _DiskList):  # Its cells are plain text.
            return
        for at in columns:
            if at is None or self.format not in ("json", "jsonl", "parquet"):
                continue
            for index, row in enumerate(self.rows):
                if is_nested_record(row[at]):
                    cause = f"{self.columns[at]!r} holds a nested record, where text is needed"
                    raise InputError(self.source, cause, self.place(index))

    def place(self, index: int) -> str:
        """Where `rows[index]` is in the file, for a message."""
        unit = {"xlsx": "row", "parquet": "row", "json": "record"}.get(self.format, "line")
        return f"{unit} {self.lines[index]}"


@dataclass(frozen=True)
class ChosenTable:
    """A file's path with a person's choices in it, which any reader of tables then follows.

    Attributes:
        name: What messages call the file.
        sheet: The sheet to read, if it is a workbook.
        renamed: By a column's name in the file, the name under which it is to be read.
    """

    path: str
    name: str
    sheet: str = ""
    renamed: Mapping[str, str] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class TableReadOptions:
    """What a reader is told besides the file's content. `read_table` explains each option.

    Attributes:
        expected: The `column_key` of each name by which the header is recognised.
    """

    path: FilePath
    expected: Set[str] = frozenset()
    keep_empty: bool = False
    on_disk: bool = False
    by_content: bool = False

    @property
    def source(self) -> str:
        """What messages call the file."""
        return source_name(self.path)

    def new_list(self) -> list[Any]:
        """An empty list for rows, in memory or on disk."""
        return spool() if self.on_disk else []


class _DiskList(MutableSequence[Any]):
    """Marshalled items in a temporary file that only grows, with their offsets in memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)
        self._starts = array("q")
        self._sizes = array("q")
        self._end = 0
        self._at_end = True  # Seeking flushes the buffer, so a run of writes does without it.
        self._lock = Lock()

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
        return chain.from_iterable(self._runs())

    def _runs(self) -> Iterator[list[Any]]:
        """All items, with one read for each run of small ones that lie together in the file."""
        at = 0
        while at < len(self):
            starts, sizes = self._starts[at : at + _RUN_ITEMS], self._sizes[at : at + _RUN_ITEMS]
            first = min(starts)
            length = max(map(add, starts, sizes)) - first
            if length > _RUN_BYTES:
                yield from ([self[index]] for index in range(at, at + len(starts)))
            else:
                with self._lock:
                    self._at_end = False
                    self._file.seek(first)
                    data = memoryview(self._file.read(length))
                yield [marshal.loads(data[start - first :]) for start in starts]
            at += len(starts)

    def extend(self, items: Iterable[Any]) -> None:
        for item in items:
            start, size = self._write(item)
            self._starts.append(start)
            self._sizes.append(size)

    def __setitem__(self, index: Any, item: Any) -> None:
        self._starts[index], self._sizes[index] = self._write(item)

    def __delitem__(self, index: Any) -> None:
        del self._starts[index], self._sizes[index]

    def insert(self, index: int, item: Any) -> None:
        start, size = self._write(item)
        self._starts.insert(index, start)
        self._sizes.insert(index, size)

    def _write(self, item: Any) -> tuple[int, int]:
        """Append an item to the file, and give its offset and size."""
        data = marshal.dumps(item)
        try:
            if not self._at_end:
                self._file.seek(self._end)
            self._file.write(data)
        except OSError as error:
            folder = tempfile.gettempdir()
            raise OutputError(f"cannot keep a large table in {folder}: {error}") from error
        start = self._end
        self._end += len(data)
        self._at_end = True
        return start, len(data)


def spool() -> list[Any]:
    """An empty list on disk, for values of the built-in types. Reading an item gives a copy.

    >>> rows = spool()
    >>> rows += [["a"], ["b"], ["c"]]
    >>> rows[0] = ["d"]
    >>> del rows[-1]
    >>> list(rows), rows[1:]
    ([['d'], ['b']], [['b']])
    """
    return cast(list[Any], _DiskList())
