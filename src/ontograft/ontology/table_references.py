"""Resolving the cells that name other terms: by id, key or label, alone or in a list.

It allows for how spreadsheets alter ids, and splits a list only at marks that its labels lack.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from ontograft.errors import InputError
from ontograft.ontology.ids import GROUPED_DIGITS, IdResolver
from ontograft.ontology.messages import short_list
from ontograft.ontology.table_columns import ROLE_NAMES, plain_id
from ontograft.tables import TypedCell, column_key, is_missing, split_cell
from ontograft.tables.cells import is_nested_record
from ontograft.text.tokens import fold_label

NO_PARENT = {"0", "0.0", "-1", "-1.0"}
_RECORD_KEYS = [*map(column_key, (*ROLE_NAMES["id"], "@id", "key", *ROLE_NAMES["label"]))]


def references(cell: str) -> set[str]:
    """Whatever in a cell might name a term, by which the column that it refers to is found.

    >>> sorted(references("7.0")), sorted(references("a | b"))
    (['7', '7.0'], ['a', 'a | b', 'b'])
    """
    parts = nested_references(cell) or re.split(r"[|;,\n]", cell)
    texts = {plain_id(text.strip()) for text in (cell, *parts)}
    return texts | {text.removesuffix(".0") for text in texts}


def nested_references(cell: str) -> list[str]:
    """The id, or else the label, of each record that a cell of JSON or Parquet holds."""
    if not isinstance(cell, TypedCell) or not is_nested_record(cell):
        return []
    found = []
    for item in cell.value if isinstance(cell.value, list) else [cell.value]:
        record = {column_key(k): v for k, v in item.items()} if isinstance(item, dict) else {}
        values = [item, *map(record.get, _RECORD_KEYS)]
        found += [str(value) for value in values if isinstance(value, str | int)][:1]
    return found


class ReferenceResolver:
    """Finds the terms that a cell names.

    Args:
        ids: The id that each id or key stands for.
        labels: Each term's label, by its id.
        cells: Every cell that it will be asked about.
        has_ids: Whether the table has ids, and does not use its labels as ids.
        refusal: Makes the error for a cause in a row.

    Attributes:
        list_separator: What has parted several terms in a cell, if any cell had several.
    """

    def __init__(
        self,
        ids: Mapping[str, str],
        labels: Mapping[str, str],
        cells: Iterable[str],
        has_ids: bool,
        refusal: Callable[[str, int], InputError],
    ) -> None:
        self._ids = dict(ids)
        self._labels = dict(labels)
        self._cells = cells
        self._has_ids = has_ids
        self._refusal = refusal
        self._altered_ids = IdResolver(ids if has_ids else ())
        self._ids_by_label: dict[str, set[str]] = defaultdict(set)
        for id, label in labels.items():
            self._ids_by_label[fold_label(label)].add(id)
        self.list_separator = ""

    def add(self, id: str, label: str) -> None:
        """Note a term that has no row."""
        self._ids[id] = id
        if label:
            self._labels[id] = label
            self._ids_by_label[fold_label(label)].add(id)

    def split(self, text: str, row: int) -> list[str]:
        """The terms in a cell. A mark that labels may hold splits it only into known terms."""
        if not text or text in self._ids or fold_label(text) in self._ids_by_label:
            return [text] if text else []
        if GROUPED_DIGITS.fullmatch(text) and (id := self._altered_ids.resolve(text)):
            if not all(part in self._ids for part in re.split("[, ]", text)):
                return [text]
            if self._may_group_digits:
                cause = f"the parent '{text}' could be the id {id} or several; put | between ids"
                raise self._refusal(cause, row)
        elif self._altered_ids.resolve(text) and not re.search(r"[|;\n]|[)\]],|!.*!", text):
            return [text]
        for mark in "|", "\n", ";", ",", " ":
            parts = list(map(plain_id, split_cell(text, mark)))
            known = list(map(self._is_known, parts))
            is_never_in_labels = mark in "|\n;"
            is_list_of_ids = mark == "," and any(known) and self._has_ids
            sure = is_never_in_labels or is_list_of_ids or all(known)
            if len(parts) == 1 and parts[0] == plain_id(text) != text:
                return parts
            if parts != [text] and sure:
                self.list_separator = self.list_separator or (mark if mark in text else "|")
                return parts
        return [text]

    def resolve(self, text: str, own_id: str, row: int) -> str | None:
        """The id that one term's id, key or label stands for; empty for a root's mark.

        None if the table has no such term.
        """
        if text in self._ids:
            return self._ids[text]
        ids = self._ids_by_label.get(fold_label(text), set())
        # Of namesakes, prefer another term to the row's own, and then the same spelling.
        ids = (ids - {own_id}) or ids
        ids = {id for id in ids if self._labels[id] == text} or ids
        if len(ids) > 1:
            cause = f"the parent '{text}' could be any of {short_list(ids)}; give its id"
            raise self._refusal(cause, row)
        if ids:
            return min(ids)
        if not is_missing(text) and (id := self._altered_ids.resolve(text)):
            return self._ids[id]
        if is_missing(text) or text in NO_PARENT or (self._has_ids and text.casefold() == "root"):
            return ""
        return None

    def _is_known(self, text: str) -> bool:
        known = text in self._ids or fold_label(text) in self._ids_by_label
        return known or bool(self._altered_ids.resolve(text))

    @cached_property
    def _may_group_digits(self) -> bool:
        """Whether every long number and every comma among the cells could be as in 1,004."""
        numbers = (text for text in self._cells if re.search(r"\d{4}|,", text))
        return all(map(GROUPED_DIGITS.fullmatch, numbers))
