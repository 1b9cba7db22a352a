"""Parsing what a cell holds, as people and programs write it: lists, marks and fractions.

Every cell is text. One that was read from a number or a list is a `TypedCell`, which remembers it.
"""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

_YES = {"x", "yes", "y", "true", "1", "1.0", "ok", "accept", "accepted", "✓", "✔", "✅", "☑", "☒"}
_NO = {"no", "n", "false", "0", "0.0", "reject", "rejected", "☐"}
# Excel writes TRUE and FALSE in its own language.
_YES |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
_NO |= {"falsch", "faux", "falso", "onwaar"}
_EMOJI_SELECTOR = "\ufe0f"
_MISSING_MARKS = {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "\\n", "<na>"}
_MISSING_WORDS = {"na", "nan", "null", "none"}
_CODE = re.compile(r"(?=\D*+\d)(?:\S++|[\d ]++)|[A-Z]{1,5}\.?|<?[\w+.-]++:\S++")
_STRING = re.compile(r"""(?<!\\)(['"])(?:(?!\1)[^\\\n]|\\[\\'"nrtxuU])*+\1""")
# As pandas saves a list, or with no commas an array.
_PYTHON_LIST = re.compile(rf"\[(?:\s*+(?:{_STRING.pattern}),?)++\s*\]")


def split_cell(cell: str, separator: str = "|") -> list[str]:
    """The values in a cell that holds several: between separators, or as a JSON or Python list.

    >>> split_cell("corn | maize"), split_cell('["a|b"]'), split_cell("['corn' 'maize']")
    (['corn', 'maize'], ['a|b'], ['corn', 'maize'])
    """
    values = _parse_list(cell)
    if values is None:
        values = cell.split(separator)
    return [value.strip() for value in values if value.strip()]


def _parse_list(cell: str) -> list[str] | None:
    """The values of a JSON or Python list; None if the cell holds neither."""
    if not cell.lstrip().startswith("["):
        return None
    try:
        values = _json_or_python_list(cell)
        "".join(values).encode()  # Half of a surrogate pair could not be written.
    except (ValueError, SyntaxError, RecursionError):
        return None
    return values


def _json_or_python_list(cell: str) -> list[str]:
    try:
        return [str(value) for value in json.loads(cell) if value is not None]
    except ValueError:
        if not _PYTHON_LIST.fullmatch(cell.strip()):
            raise
    return [ast.literal_eval(string[0]) for string in _STRING.finditer(cell)]


def split_free_text(cell: str) -> list[str]:
    """The values in a cell as people type them: between bars, or else lines or semicolons.

    Commas never split, nor semicolons in brackets: names such as 1,2-diol and t(9;22) hold them.

    >>> split_free_text("t(9;22); 1,2-diol"), split_free_text("a; b\\nc")
    (['t(9;22)', '1,2-diol'], ['a; b', 'c'])
    """
    if "|" in cell or _parse_list(cell) is not None:
        return split_cell(cell)
    if "\n" in cell.strip():
        return split_cell(cell, "\n")
    # Each run ends at a bracket, so one that ends in ")" is inside brackets.
    runs = re.findall(r"[^()]*+[()]?", cell)
    return split_cell("".join(run if run.endswith(")") else run.replace(";", "|") for run in runs))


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

    Raises:
        ValueError: If it is neither a yes nor a no.

    >>> read_mark(" X"), read_mark("no"), read_mark("")
    (True, False, None)
    """
    word = _normalise(cell)
    if word and word not in _YES and word not in _NO:
        raise ValueError(f"accept is {cell!r}; write x or yes, no, or nothing")
    return word in _YES if word else None


def is_yes(cell: str) -> bool:
    """Whether a cell says yes, in any of the ways that `read_mark` takes."""
    return _normalise(cell) in _YES


def read_fraction(cell: str) -> float | None:
    """A number from 0 to 1; None if the cell holds none.

    >>> read_fraction("0,25"), read_fraction("25 %"), read_fraction("25")
    (0.25, 0.25, None)
    """
    text = _normalise(cell).replace(",", ".")
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or is how a spreadsheet, a database, R or pandas writes that."""
    word = cell.strip().casefold()
    return word in _MISSING_MARKS or word in _MISSING_WORDS


def is_code(text: str) -> bool:
    """Whether a text looks like an id, a code or a number, and not like words.

    >>> [is_code(text) for text in ("01.1", "0101 21", "XIV", "ex:tea", "tea", "vitamin B12")]
    [True, True, True, True, False, False]
    """
    return _CODE.fullmatch(text) is not None


def blank_missing(column: Sequence[str]) -> list[str]:
    """A column of names with its missing values empty. A word such as NA is one only if it recurs.

    >>> blank_missing(["NA", "N/A", "null", "null"])
    ['NA', '', '', '']
    """
    counts = Counter(cell.strip().casefold() for cell in column if is_missing(cell))
    blank = {word for word, count in counts.items() if count > 1 or word in _MISSING_MARKS}
    return ["" if cell.strip().casefold() in blank else cell for cell in column]


def _normalise(cell: str) -> str:
    return normalize("NFKC", cell).strip().casefold().removesuffix(_EMOJI_SELECTOR)


class TypedCell(str):
    """The text of a number, list or other value, which can still be written back as that value."""

    __slots__ = ("value",)
    value: object

    @classmethod
    def of(cls, text: str, value: object) -> "TypedCell":
        """A cell that reads as `text`, and is written back as `value`."""
        cell = cls(text)
        cell.value = value
        return cell


_NULL = TypedCell.of("", None)
_ABSENT = TypedCell.of("", ...)


def cell_text(value: object) -> str:
    """A value of JSON or Parquet as a cell. Ellipsis stands for a key that a record lacks.

    >>> [cell_text(value) for value in (math.nan, 12.0, ["corn", None, 7], {"a": True})]
    ['', '12', 'corn|7', '{"a": true}']
    """
    if isinstance(value, str):
        return value
    if value is ...:
        return _ABSENT
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return _NULL
    if isinstance(value, list) and all(isinstance(item, str | int | None) for item in value):
        return TypedCell.of(join_cell([str(item) for item in value if item is not None]), value)
    if type(value) in (int, float):
        return TypedCell.of(str(value).removesuffix(".0"), value)
    if isinstance(value, bool | list | dict):
        return TypedCell.of(json.dumps(value, ensure_ascii=False, default=str), value)
    return str(value)


def is_nested_record(cell: str) -> bool:
    """Whether a cell is a nested record of JSON or Parquet, or a list of them."""
    value = cell.value if isinstance(cell, TypedCell) else None
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))
