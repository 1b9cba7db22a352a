"""Saving a table as an edit of the file that it was read from, so that all else in it is kept."""

from collections.abc import Callable

from ontograft.runtime.files import FilePath, extension
from ontograft.runtime.saved_text import SavedText
from ontograft.tables.delimited import escape_cell
from ontograft.tables.formats import save_table, write_output
from ontograft.tables.table import Table
from ontograft.tables.text_editor import can_edit_text, edited_text


def save_edited(
    data: bytes,
    old: Table,
    new: Table,
    path: FilePath,
    *,
    encoding: str | None = None,
    guard: Callable[[str], str] = escape_cell,
) -> None:
    """Write `new` by changing only those cells of a file in which it differs from `old`.

    That takes CSV, TSV, a list or a workbook, and a `path` of the same kind. Any other table is
    written anew, as by `save_table`.

    Args:
        data: The file's content.
        old: The table that was read from it.
        new: It has the columns of `old` and then any more, and the rows of `old` in their order
            with any more among them. The `lines` of a row that `old` lacks is `NEW_ROW`.
        path: The file to write.
        encoding: The code page that the file was read with.
        guard: Keeps a spreadsheet from running a text that is written into CSV or TSV.
    """
    edited = edited_bytes(data, old, new, path, encoding=encoding, guard=guard)
    if edited is None:
        save_table(new, path)
    else:
        write_output(path, edited)


def edited_bytes(
    data: bytes,
    old: Table,
    new: Table,
    path: FilePath,
    *,
    encoding: str | None = None,
    guard: Callable[[str], str] = escape_cell,
) -> bytes | None:
    """What `save_edited` writes, or None if the table must be written anew."""
    ending = extension(path)
    is_same_kind = ending == extension(old.source)
    if is_same_kind and (new.columns, new.rows) == (old.columns, old.rows):
        return data
    if old.format == "xlsx" and (ending == "xlsx" or (is_same_kind and ending == "xlsm")):
        from ontograft.tables.workbook_editor import edited_workbook

        return edited_workbook(data, old, new, path)
    if (is_same_kind or ending in (old.format, "txt")) and can_edit_text(old, new):
        saved = SavedText.of(data, old.source, encoding)
        return saved.encode(edited_text(saved.text, old, new, guard), path)
    return None
