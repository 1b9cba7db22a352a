"""How an upload is to be read: which of its sheets, whether it has a header, and which columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from ontograft.core.assistant import Assistant
from ontograft.errors import InputError
from ontograft.review.uploads import Upload
from ontograft.runtime.files import decode
from ontograft.tables import Table, column_key, read_table

SHOWN_ROWS = 5


@dataclass(frozen=True)
class UploadChoice:
    """What a curator chose in the preview. What is None, or empty, is left to the readers.

    Attributes:
        columns: By role, such as "label", the name of its column.
        is_pasted: Whether it was pasted, and so may well have no header.
    """

    sheet_name: str = ""
    columns: Mapping[str, str] | None = None
    has_header: bool | None = None
    is_pasted: bool = False


@dataclass(frozen=True)
class ArrangedUpload:
    """An upload as a job is to read it.

    Attributes:
        table: None for a document, and for what is no table.
        roles: By each of the job's roles, the name of its column, or "" for none.
        column: That of the first role, if it has to be named for the job.
        has_header: Whether the rows came with a header.
    """

    upload: Upload
    table: Table | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    column: str = ""
    has_header: bool = True


def arrange(upload: Upload, choice: UploadChoice, assistant: Assistant) -> ArrangedUpload:
    """Apply a curator's choices to an upload. Pasted rows that have no header are given one."""
    upload = replace(upload, sheet_name=choice.sheet_name)
    usual_names, chosen = assistant.roles, choice.columns
    main_role = next(iter(usual_names))
    expected = [*chain(*usual_names.values()), *(chosen or {}).values()]
    with upload.as_file() as path:
        is_document = not chosen and assistant.is_document(path)
    if is_document or (table := _read(upload, expected)) is None:
        return ArrangedUpload(upload)
    found = {role: _column_named(table, names) for role, names in usual_names.items()}
    has_header = choice.has_header
    if has_header is None:
        has_header = bool(found[main_role])
    if len(table.columns) == 1 or not choice.is_pasted:
        has_header = True
    if not has_header:
        names = [f"column {number}" for number in range(1, len(table.columns) + 1)]
        text = table.separator.join(names) + "\n" + decode(upload.data, upload.name)
        upload = replace(upload, data=text.encode())
        table = _read(upload, names) or table
        found = dict.fromkeys(usual_names, "")
        chosen = dict(zip(usual_names, names, strict=False)) if chosen is None else chosen
    if chosen is None:
        return ArrangedUpload(upload, table, found)
    roles = {role: chosen.get(role, "") for role in usual_names}
    # A column that was not chosen must not be taken for its usual name.
    unused = (name for role, name in found.items() if name and name != roles[role])
    renamed = {name: f"input {name}" for name in unused if name != roles[main_role]}
    renamed |= {name: role for role, name in roles.items() if name and role != main_role}
    upload = replace(upload, renamed=renamed)
    return ArrangedUpload(upload, table, roles, roles[main_role], has_header)


def _read(upload: Upload, expected: Sequence[str]) -> Table | None:
    """None if it is no table. The job then says why."""
    with suppress(InputError), upload.as_file() as path:
        return read_table(path, expected=expected)
    return None


def _column_named(table: Table, names: Sequence[str]) -> str:
    by_key = {column_key(name): name for name in reversed(table.columns)}
    return next((by_key[key] for key in map(column_key, names) if key in by_key), "")
