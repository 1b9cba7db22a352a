"""Reading a taxonomy from nested JSON, by making a table with a row and a depth for each term.

    records     {"name": "tools", "children": [{"name": "saws"}]}, alone or in a list or wrapper
    names       {"tools": {"saws": ["hacksaws"], "hammers": {}}}
    ids         {"01": {"name": "tools"}, "02": "paints"}

The table's columns are then told apart as any table's are. JSON that is already a table of flat
records is read as one, so that it can be edited.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ontograft.errors import InputError
from ontograft.ontology.document import ColumnChoice, OntologyDocument, SourceFile
from ontograft.ontology.json_text import parse_json
from ontograft.ontology.language_names import language_code
from ontograft.ontology.table_columns import COLUMN_NAMES, ROLE_NAMES
from ontograft.ontology.table_detection import detect_layout
from ontograft.ontology.table_reader import TaxonomyTable, read_taxonomy
from ontograft.tables import Table, column_key, is_code
from ontograft.tables.cells import cell_text
from ontograft.tables.table import check_cells

FORMAT = "nested JSON"
Record = dict[str, Any]
# Each term's depth and record, with parents before their children.
Outline = list[tuple[int, Record]]

_COLUMN_KEYS = set(map(column_key, COLUMN_NAMES))
_LABEL_KEYS = {*map(column_key, ROLE_NAMES["label"]), "text", "description"}
_NAMING_KEYS = {*_LABEL_KEYS, *map(column_key, ROLE_NAMES["id"]), "key"}
_CHILDREN = re.compile(r"child(?:ren|s|nodes)?|narrower\w*|sub\w+s|nodes|items|kids")
# Lists of records under keys with these words are about a term, and are not its children.
_NOT_CHILDREN = re.compile(
    r"parent|broader|ancestor|super|synonym|alias|label|name|relat|ref|match|mapping|attrib"
    r"|propert|translation|example|note|link|tag|subject|subset|source|author|image"
)
_DEPTH = "(nesting)"


def read_json_taxonomy(file: SourceFile) -> OntologyDocument:
    """The terms in JSON of no standard format: a tree, or else a table."""
    try:
        outline = _outline(parse_json(file))
    except InputError:  # It may be JSON Lines. If not, the table's reader names the fault.
        outline = []
    if not outline:
        return read_taxonomy(file.data, file.name, file.encoding, file.columns)
    records = [
        {**_flat_fields(record), _DEPTH: str(depth)} for depth, record in _with_shared_keys(outline)
    ]
    columns = list(dict.fromkeys(key for record in records for key in record))
    check_cells(len(records) * len(columns), file.name, "as a table, the tree")
    rows = [[cell_text(record.get(key, "")) for key in columns] for record in records]
    table = Table(file.name, columns, rows, list(range(1, len(rows) + 1)), format="json")
    nesting = {"depth": [_DEPTH]} if any(depth for depth, _ in outline) else {}
    choice = ColumnChoice({**nesting, **file.columns.names}, file.columns.language)
    document = TaxonomyTable(table, detect_layout(table, choice)).document
    document.left_out.pop(f"column '{_DEPTH}'", None)
    stated = f"the depth of each row from '{_DEPTH}'"
    notes = [note.replace(stated, "the hierarchy in the nesting") for note in document.notes]
    return replace(document, format=FORMAT, table=None, layout=None, notes=notes)


def _outline(content: Any) -> Outline:
    """The terms of a tree; none if the JSON is a plain table."""
    if _is_tree_of_names(content):
        is_list = len(content) == 1 and all(isinstance(v, list) for v in content.values())
        return [] if is_list else list(_named_terms(content, 0))
    tops = _top_records(content)
    keys = _keys_of_children(tops)
    outline = list(_nested_records(tops, keys, 0))
    is_flat = not any(depth for depth, _ in outline)
    has_translations = any(_by_language(v) for _, record in outline for v in record.values())
    return [] if is_flat and not has_translations and not _is_by_id(content) else outline


def _is_tree_of_names(value: Any) -> bool:
    """Whether it is an object whose keys are labels, at every depth."""

    def is_branch(inner: Any) -> bool:
        if isinstance(inner, list):
            return all(isinstance(item, str) or _is_tree_of_names(item) for item in inner)
        return inner is None or inner == {} or _is_tree_of_names(inner)

    if not isinstance(value, dict) or not value:
        return False
    # One such key may be a term, but "label" or "id" makes it an object of columns, or a record.
    keys = set(map(column_key, value))
    is_record = len(keys & _COLUMN_KEYS) == len(keys) > 1 or any(
        key in ("id", "label", "name", "children") for key in value
    )
    return not is_record and all(map(is_branch, value.values()))


def _named_terms(value: Any, depth: int) -> Iterator[tuple[int, Record]]:
    if isinstance(value, str):
        yield depth, {"label": value}
    elif isinstance(value, list):
        for item in value:
            yield from _named_terms(item, depth)
    elif isinstance(value, dict):
        for label, below in value.items():
            yield depth, {"label": label}
            yield from _named_terms(below, depth + 1)


def _is_named(value: Any) -> bool:
    """Whether it is a record with an id or a label."""
    return isinstance(value, dict) and any(
        _is_naming_key(key) and (isinstance(text, str | int) or _by_language(text))
        for key, text in value.items()
    )


def _is_naming_key(key: str) -> bool:
    key = column_key(key)
    return key in _NAMING_KEYS or key.endswith(("name", "label", "title", "code"))


def _is_by_id(value: Any) -> bool:
    """Whether it is an object of records or labels, each under its id."""
    if not isinstance(value, dict) or not value or _is_named(value):
        return False
    if not set(map(column_key, value)).isdisjoint(_COLUMN_KEYS):
        return False
    are_labels = all(isinstance(v, str) and is_code(key) for key, v in value.items())
    return are_labels or (all(map(_is_named, value.values())) and not _is_wrapper(value))


def _is_wrapper(value: Record) -> bool:
    return len(value) == 1 and not is_code(next(iter(value)))


def _records(value: Any) -> list[Record]:
    """The terms in a list, or in an object that has each under its id."""
    if _is_by_id(value):
        return [
            {"id": id, **(v if isinstance(v, dict) else {"label": v})} for id, v in value.items()
        ]
    items = value if isinstance(value, list) else ()
    return [{"label": v} if isinstance(v, str) else v for v in items if isinstance(v, str | dict)]


def _top_records(content: Any) -> list[Record]:
    """The roots, inside any wrappers. An object with a name is a root if it lists children."""
    if isinstance(content, list) or _is_by_id(content):
        return _records(content)
    if not isinstance(content, dict):
        return []
    if _is_named(content) and any(_CHILDREN.fullmatch(column_key(key)) for key in content):
        is_envelope = not {"items", "nodes"}.isdisjoint(content) and "version" in content
        if not is_envelope:
            return [content]
    inner = [_top_records(value) for value in content.values() if isinstance(value, list | dict)]
    inner = [records for records in inner if any(map(_is_named, records))]
    return max(inner, key=len, default=[])


def _keys_of_children(tops: list[Record]) -> set[str]:
    """The keys whose values are a record's children.

    They are those with a name such as "children". Where a record has none of those, as when each
    level has its own word, they are any others that list records with names.
    """
    found = set()
    queue = list(tops)
    for record in queue:
        lists = {key: below for key, value in record.items() if (below := _records(value))}
        usable = [key for key in record if not _NOT_CHILDREN.search(column_key(key))]
        keys = [key for key in usable if _CHILDREN.fullmatch(column_key(key))]
        if not keys:
            keys = [key for key in usable if key in lists and _lists_named_records(record[key])]
        for key in keys:
            if key in lists and not _lists_ids(record[key]):
                found.add(key)
                queue += lists[key]
    return found


def _lists_named_records(value: Any) -> bool:
    return all(map(_is_named, value.values() if isinstance(value, dict) else value))


def _lists_ids(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(v, str) and is_code(v) for v in value)


def _nested_records(
    records: list[Record], keys: set[str], depth: int
) -> Iterator[tuple[int, Record]]:
    for record in records:
        yield depth, {key: value for key, value in record.items() if key not in keys}
        # A child that is only a text has it under the key that its parent's label has.
        label = next((key for key in record if column_key(key) in _LABEL_KEYS), "label")
        for key in filter(keys.__contains__, record):
            below = [
                {label: r["label"]} if list(r) == ["label"] else r for r in _records(record[key])
            ]
            yield from _nested_records(below, keys, depth + 1)


def _with_shared_keys(outline: Outline) -> Outline:
    """The same terms, where each level has keys of its own, such as "division" and "groupName"."""
    depths: dict[str, set[int]] = defaultdict(set)
    for depth, record in outline:
        for key in record:
            depths[key].add(depth)
    levels = {depth for depth, _ in outline}
    names: dict[str, str] = {}
    for role in "id", "label":
        own: dict[int, str] = {}
        for depth, record in outline:
            fits = (k for k, v in record.items() if len(depths[k]) == 1 and _role_of(v) == role)
            if depth not in own and (first := next(fits, None)):
                own[depth] = first
        if len(own) == len(levels) > 1 and len(depths.get(role, ())) < 2:
            names |= dict.fromkeys(own.values(), role)
    return [(depth, {names.get(k, k): v for k, v in record.items()}) for depth, record in outline]


def _role_of(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        return ""
    return "id" if is_code(str(value)) or len(str(value)) == 1 else "label"


def _by_language(value: Any) -> bool:
    """Whether it is an object of texts, each under its language."""
    is_texts = isinstance(value, dict) and all(isinstance(v, str | list) for v in value.values())
    return is_texts and any(language_code(key.partition("-")[0]) for key in value if key != "id")


def _flat_fields(record: Record) -> Record:
    """A record with a field for each language of its texts."""
    fields: Record = {}
    for key, value in record.items():
        if _by_language(value):
            fields |= {f"{key}@{language}": text for language, text in value.items()}
        else:
            fields[key] = value
    return fields
