"""Reading and writing JSON and JSON Lines as tables.

Values are decoded one at a time with `raw_decode`, so a large file streams through in blocks.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ontograft.errors import InputError
from ontograft.tables.cells import cell_text
from ontograft.tables.header import count_filled
from ontograft.tables.table import Table, TableReadOptions, check_cells

MAX_NESTING = 20
_CONTAINERS = (list, dict)
_OPENS_JSON = re.compile(r'\s*(?:\[\s*[\[{"\]]|\{\s*["}])')
_OPENS_LIST = re.compile(r'\s*\[\s*[{"]')
_NOT_SPACE = re.compile(r"\S")
_SURROGATE = re.compile(r"\\u[dD]")
_NO_COMMA = "Expecting ',' delimiter"
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


def is_json(text: str, extension: str) -> bool:
    """Whether the file's extension, or else its opening, says that it is JSON."""
    if extension in ("csv", "tsv"):
        return False
    return extension in ("json", "jsonl", "ndjson") or bool(_OPENS_JSON.match(text))


def read_json(blocks: Sequence[str], options: TableReadOptions) -> Table:
    """A list of objects or of strings, alone or as the only list in an object, or one to a line."""
    table = Table(options.source, [""], [], [], format="jsonl")
    records = _find_records(blocks, table, options)
    if not records:
        raise InputError(table.source, "the list is empty")
    are_objects = isinstance(records[0], dict)
    stated_cells = 0
    for index, record in enumerate(records):
        if isinstance(record, list) or isinstance(record, dict) != are_objects:
            cause = "expected records that are all objects or all strings"
            raise InputError(table.source, cause, table.place(index))
        if _is_too_deep(record, MAX_NESTING):
            cause = f"nested deeper than {MAX_NESTING} levels"
            raise InputError(table.source, cause, table.place(index))
        if are_objects:
            stated_cells += len(record)
    if are_objects:
        table.columns = list(dict.fromkeys(key for record in records for key in record))
        gaps = len(records) * len(table.columns) - stated_cells
        check_cells(gaps, table.source, "with its gaps, the table")

    places = table.lines
    table.rows = options.new_list()
    table.lines = []
    for record, place in zip(records, places, strict=True):
        values = [record.get(key, ...) for key in table.columns] if are_objects else [record]
        row = list(map(cell_text, values))
        if options.keep_empty or count_filled(row):
            table.rows.append(list(map(str, row)) if options.on_disk else row)
            table.lines.append(place)
    return table


def _find_records(blocks: Sequence[str], table: Table, options: TableReadOptions) -> list[Any]:
    """The records, wherever the JSON has them. It sets the table's format, lines and envelope."""
    # A list that is too large for memory is decoded item by item.
    unwrap = options.on_disk and bool(_OPENS_LIST.match(blocks[0]))
    values = options.new_list()
    for value, line in _decode_values(iter(blocks), table.source, unwrap):
        values.append(value)
        table.lines.append(line)
    records = None
    if unwrap:
        records = values
    elif len(values) == 1 and not _is_one_text(value, options):
        records = _records_from_columns(value, table.source) or _only_list(value)
        if records and isinstance(value, dict) and any(item is records for item in value.values()):
            table.envelope = {key: ... if item is records else item for key, item in value.items()}
    if records is None:
        return values
    table.format = "json"
    table.lines = list(range(1, len(records) + 1))
    return records


def _is_one_text(value: object, options: TableReadOptions) -> bool:
    """Whether it is a lone record of a text, whose list of subjects or terms is no table."""
    has_text = isinstance(value, dict) and isinstance(value.get("text"), str)
    return has_text and "text" in options.expected


def _decode_values(blocks: Iterator[str], source: str, unwrap: bool) -> Iterator[tuple[Any, int]]:
    """Each top-level value, and the line that it starts on; or each of the one list to `unwrap`."""
    decoder = json.JSONDecoder()
    line = 1
    marks = "[" if unwrap else ""  # The list's punctuation that must come next, if any.
    closed = False
    for text in blocks:
        start = end = 0
        while found := _NOT_SPACE.search(text, end):
            line += text.count("\n", start, found.start())
            start = found.start()
            if found[0] in marks:
                marks = ""
                closed = found[0] == "]"
                end = start + 1
                continue
            try:
                if marks or closed:
                    raise json.JSONDecodeError("Extra data" if closed else _NO_COMMA, text, start)
                value, end = decoder.raw_decode(text, start)
                if _SURROGATE.search(text, start, end):
                    json.dumps(value, ensure_ascii=False).encode()
            except json.JSONDecodeError as error:
                if error.pos == len(text):
                    # A value of several lines goes on in the next block; a huge one, in many.
                    rest = next(blocks, "") if start else "".join(blocks)
                    if rest:
                        text = text[start:] + rest
                        start = end = 0
                        continue
                lines = text.count("\n", start, error.pos)
                place = f"line {line + lines}, column {error.colno}"
                raise InputError(source, f"not valid JSON: {error.msg}", place) from error
            except RecursionError as error:
                cause = f"nested deeper than {MAX_NESTING} levels"
                raise InputError(source, cause, f"line {line}") from error
            except ValueError as error:
                cause = "holds half of a Unicode surrogate pair, or a number of thousands of digits"
                raise InputError(source, cause, f"line {line}") from error
            yield value, line
            marks = ",]" if unwrap else ""
        line += text.count("\n", start)
    if unwrap and not closed:
        raise InputError(source, "not valid JSON: the list is not closed", f"line {line}")


def _records_from_columns(value: object, source: str) -> list[Any] | None:
    """The records of an object of columns, as pandas writes: lists, or objects by row number."""
    if not isinstance(value, dict) or not value:
        return None
    columns = list(value.values())
    if all(isinstance(c, dict) and all(map(str.isdecimal, c)) for c in columns):
        rows = dict.fromkeys(row for column in columns for row in column)
        check_cells(len(rows) * len(columns), source, "the table")
        columns = [[column.get(row) for row in rows] for column in columns]
    elif len(columns) == 1 or not all(isinstance(column, list) for column in columns):
        return None
    if len(set(map(len, columns))) > 1 or any(isinstance(c[0], dict) for c in columns if c):
        return None
    return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _only_list(value: object) -> list[Any] | None:
    """The value if it is a list, or else the one list of records that an object wraps."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    lists = [item for item in value.values() if isinstance(item, list) and item]
    wraps = len(lists) == 1 and (len(value) == 1 or isinstance(lists[0][0], dict))
    return lists[0] if wraps else None


def _is_too_deep(value: object, levels: int) -> bool:
    if not isinstance(value, _CONTAINERS):
        return False
    items = value.values() if isinstance(value, dict) else value
    inner = [item for item in items if isinstance(item, _CONTAINERS)]
    return levels == 0 or any(_is_too_deep(item, levels - 1) for item in inner)


def encode_json_lines(head: Table, rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """JSON Lines, with the columns of `head` as keys."""
    return (f"{record}\n".encode() for record in _encode_records(head, rows))


def encode_json(head: Table, rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """A JSON list with a record on each line, inside the envelope of `head` if it has one."""
    before = after = ""
    if head.envelope:
        hole = "\0"  # JSON escapes it, so it can mark where the records go.
        members = (
            f"{_to_json(key)}: {hole if value is ... else _to_json(value)}"
            for key, value in head.envelope.items()
        )
        before, _, after = ("{" + ", ".join(members) + "}").partition(hole)
    records = _encode_records(head, rows)
    yield f"{before}[\n{next(records, '')}".encode()
    yield from (f",\n{record}".encode() for record in records)
    yield f"\n]{after}\n".encode()


def _encode_records(head: Table, rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Each row as an object, or as a string if `head` is a list. A cell of Ellipsis is left out."""
    is_list = head.is_list
    for row in rows:
        if is_list:
            yield _to_json(row[0])
        else:
            cells = zip(head.columns, row, strict=True)
            yield _to_json({key: cell for key, cell in cells if cell is not ...})
