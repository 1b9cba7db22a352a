"""A table of text, and what is needed to write it back in its own shape."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ontograft.errors import InputError

TEXT_COLUMNS = ("text", "sentence", "phrase", "mention", "abstract")
BULK_COLUMN = "accepted_in_bulk"
MAX_CELLS = 50_000_000
_YES = {"x", "yes", "y", "true", "1", "1.0", "ok", "accept", "accepted", *"✓✔✅☑☒"}
_NO = {"no", "n", "false", "0", "0.0", "reject", "rejected", "☐"}
_EMOJI_STYLE = "\ufe0f"


def column_key(name: str) -> str:
    """A column name without the differences that people do not mean.

    >>> column_key(" Parent ID ") == column_key("parent_id") == column_key("parentId")
    True
    """
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold().lstrip("#")


def split_cell(cell: str, separator: str = "|") -> list[str]:
    """The values in a cell that holds several, between separators or as a JSON list.

    >>> split_cell("corn | maize"), split_cell('["a|b"]')
    (['corn', 'maize'], ['a|b'])
    """
    values = cell.split(separator)
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            values = [str(value) for value in json.loads(cell) if value is not None]
    return [value.strip() for value in values if value.strip()]


def split_typed(cell: str) -> list[str]:
    """The values in a cell as people type them: between bars, or else lines or semicolons.

    Commas never split, nor semicolons in brackets: names such as 1,2-diol and t(9;22) hold them.

    >>> split_typed("t(9;22); 1,2-diol"), split_typed("a; b\\nc")
    (['t(9;22)', '1,2-diol'], ['a; b', 'c'])
    """
    if "|" not in cell and not re.match(r'\s*\[\s*"', cell):
        cell = re.sub(r"\n" if "\n" in cell.strip() else r";(?![^()]*\))", "|", cell)
    return split_cell(cell)


def join_cell(values: Sequence[str], separator: str = "|") -> str:
    """Several values in one cell, such that `split_cell` gives them back.

    >>> join_cell(["corn", "maize"]), join_cell(["a|b"])
    ('corn|maize', '["a|b"]')
    """
    if any(re.search(rf"[|;\n{separator}]|\A\s*\[", value) for value in values):
        return json.dumps(list(values), ensure_ascii=False)
    return separator.join(values)


def read_mark(cell: str) -> bool | None:
    """Whether a cell of an `accept` column accepts its row; None if it is empty.

    >>> read_mark(" X"), read_mark("no"), read_mark("")
    (True, False, None)
    """
    word = cell.strip().casefold().removesuffix(_EMOJI_STYLE)
    if word and word not in _YES and word not in _NO:
        raise ValueError(f"accept is {cell!r}; write x or yes, no, or nothing")
    return word in _YES if word else None


def is_bulk(cell: str) -> bool:
    """Whether a cell of `BULK_COLUMN` says that its row was accepted with others, unseen."""
    return cell.strip().casefold() in _YES


class Typed(str):
    """The text of a number, list or other value, which can still be written back as that value."""

    __slots__ = ("value",)
    value: object

    @classmethod
    def of(cls, text: str, value: object) -> "Typed":
        cell = cls(text)
        cell.value = value
        return cell


def cell_text(value: object) -> str:
    """A value of JSON or Parquet as a cell. Ellipsis stands for a key that a record lacks.

    >>> [cell_text(value) for value in (None, 12.0, ["corn", None, 7], {"a": True})]
    ['', '12', 'corn|7', '{"a": true}']
    """
    if isinstance(value, str):
        return value
    if value is None or value is ...:
        return Typed.of("", value)
    if isinstance(value, list) and all(isinstance(item, str | int | None) for item in value):
        return Typed.of(join_cell([str(item) for item in value if item is not None]), value)
    if type(value) in (int, float):
        return Typed.of(str(value).removesuffix(".0"), value)
    return Typed.of(json.dumps(value, ensure_ascii=False, default=str), value)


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

    def place(self, index: int) -> str:
        """Where `rows[index]` is in the file, for a message."""
        unit = {"xlsx": "row", "parquet": "row", "json": "record"}.get(self.format, "line")
        return f"{unit} {self.lines[index]}"
