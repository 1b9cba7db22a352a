"""A table of text, and what is needed to write it back in its own shape."""

import re
from dataclasses import dataclass, field
from unicodedata import normalize

from ontograft.errors import InputError
from ontograft.tables.cells import holds_object

TEXT_COLUMNS = ("text", "sentence", "phrase", "mention", "abstract")
BULK_COLUMN = "accepted_in_bulk"
MAX_CELLS = 50_000_000
_NOT_MEANT = re.compile(r"[\s_*\-\u200b\ufeff]+|\((?:optional|required)\)")


def column_key(name: str) -> str:
    """A column name without the differences that people do not mean.

    >>> {column_key(name) for name in (" Parent ID *", "parent_id", "parentId (optional)")}
    {'parentid'}
    """
    return _NOT_MEANT.sub("", normalize("NFKC", name).casefold()).lstrip("#")


def check_cells(count: int, source: str, what: str) -> None:
    if count > MAX_CELLS:
        raise InputError(source, f"{what} is over the limit of {MAX_CELLS:,} cells")


@dataclass
class Table:
    """Rows of text, each as long as `columns`. Cells keep their padding.

    A plain list has one column, with an empty name. `lines` holds where each row starts: its line
    in a text file, its row in a workbook or Parquet, or its place in a JSON list.
    """

    source: str
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    preamble: list[list[str]] = field(default_factory=list)
    format: str = "tsv"
    separator: str = "\t"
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
    def has_directives(self) -> bool:
        """Whether its first row says what each column holds, as in a ROBOT template."""
        first = self.rows[0] if self.rows else []
        return "ID" in first and any(re.fullmatch(r"LABEL|A[LT]? \S.*", cell) for cell in first)

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        keys = [column_key(column) for column in self.columns]
        for name in names:
            key = column_key(name)
            if keys.count(key) > 1:
                raise InputError(self.source, f"two columns are named {name!r}", "header")
            if key in keys:
                return keys.index(key)
        return None

    def require(self, *names: str) -> int:
        """Like `find`, but a missing column is an error. A plain list's one column always fits."""
        found = 0 if self.is_list else self.find(*names)
        if found is None:
            shown = ", ".join(repr(column[:40]) for column in self.columns[:15])
            cause = f"no column {names[0]!r}; the columns are {shown}"
            raise InputError(self.source, cause, "header")
        return found

    def require_text(self, *columns: int | None) -> None:
        """Refuse nested records in these columns, whose JSON would be taken for words."""
        for at in columns:
            if at is None or self.format not in ("json", "jsonl", "parquet"):
                continue
            for index, row in enumerate(self.rows):
                if holds_object(row[at]):
                    cause = f"{self.columns[at]!r} holds a nested record, where text is needed"
                    raise InputError(self.source, cause, self.place(index))

    def place(self, index: int) -> str:
        """Where `rows[index]` is in the file, for a message."""
        unit = {"xlsx": "row", "parquet": "row", "json": "record"}.get(self.format, "line")
        return f"{unit} {self.lines[index]}"
