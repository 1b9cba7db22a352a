"""What a job was given: texts, with the table or the data frame's index that they came from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ontograft.errors import OptionError
from ontograft.runtime.files import FilePath, decode, extension, read_bytes, source_name
from ontograft.tables import TEXT_COLUMNS, Table, column_key, read_table
from ontograft.tables.columns import (
    as_texts,
    column_beside,
    find_text_column,
    frame_table,
    is_frame,
    pandas_index,
    table_column,
    table_texts,
)
from ontograft.tables.corpus import DOCUMENT_EXTENSIONS, folder_contents

_OPENING_BYTES = 1 << 16


@dataclass(frozen=True)
class Inputs:
    """A job's inputs, by position.

    Attributes:
        texts: The phrases, sentences or labels.
        table: The table that holds them, with a row for each. A sheet of links repeats its columns.
        contexts: The sentence that each text is from.
        docs: The id of each text's document.
        index: The index of the caller's pandas column or frame, which `to_frame` keeps.
        is_ambiguous: Whether the table alone does not tell which column holds the texts. A sheet
            of links then repeats them under `text`, for whatever reads it.
        files: The files that were read, which no output may replace.
        request_columns: The other columns of a sheet of new terms, which ride along.
    """

    texts: Sequence[str]
    table: Table | None = None
    contexts: Sequence[str] | None = None
    docs: Sequence[str] | None = None
    index: Any = None
    is_ambiguous: bool = False
    files: Sequence[FilePath] = ()
    request_columns: Sequence[str] = ()


Texts = str | Iterable[Any] | PathLike[str] | Inputs
"""One text, a sequence or column of texts, a frame, a table's `Path`, or what `read_texts` gave."""


def as_inputs(
    texts: Texts,
    *,
    contexts: Iterable[Any] | None = None,
    docs: Iterable[Any] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Inputs:
    """What a caller gave a job, in the one form that jobs work from.

    Args:
        contexts: One for each text, in place of a frame's own.
        docs: Likewise.
        columns: A frame's or table's own names for any of `text`, `context` and `doc`.

    Example:
        >>> inputs = as_inputs({"title": ["tea", None], "doc": [7, 7]}, columns={"text": "title"})
        >>> inputs.texts, inputs.docs
        (['tea', ''], ['7', '7'])
    """
    columns = named_columns(columns, texts, ("text", "context", "doc"))
    if isinstance(texts, Inputs):
        inputs = texts
    elif isinstance(texts, PathLike):
        inputs = read_texts(texts, **columns)
    elif is_frame(texts):
        inputs = replace(_table_inputs(frame_table(texts), **columns), index=pandas_index(texts))
    else:
        inputs = Inputs(as_texts(texts, TEXT_COLUMNS), index=pandas_index(texts))
    if inputs.table and (isinstance(contexts, str) or isinstance(docs, str)):
        raise OptionError("a frame's own columns are named as in columns={'doc': 'article'}")
    if contexts is not None:
        inputs = replace(inputs, contexts=column_beside(inputs.texts, contexts))
    if docs is not None:
        inputs = replace(inputs, docs=column_beside(inputs.texts, docs))
    return inputs


def named_columns(
    columns: Mapping[str, str] | None, given: object, roles: Collection[str]
) -> dict[str, str]:
    """A caller's `columns`, once it is clear that they suit the job and what it was `given`."""
    columns = dict(columns or {})
    if unknown := sorted(columns.keys() - roles):
        raise OptionError(f"{unknown[0]!r} is not one of {', '.join(roles)}")
    if columns and not (isinstance(given, PathLike) or is_frame(given)):
        raise OptionError("only a data frame or a table has columns to name")
    return columns


def read_texts(
    path: FilePath,
    *,
    text: str | None = None,
    context: str | None = None,
    doc: str | None = None,
    encoding: str | None = None,
) -> Inputs:
    """Read the texts of a table or a list, for `Linker` or `Annotator`. A large one stays on disk.

    Args:
        path: The file, a folder of documents, or "-" for standard input.
        text: The column of texts, if it has none of the usual names.
        context: The column of the sentences that they are from, if it is not `context`.
        doc: The column of document ids, if it is not `doc`.
        encoding: The code page of a file that is not Unicode.

    Returns:
        The texts, with the table that a sheet of results repeats.

    Raises:
        InputError: The file cannot be read, or lacks a column.

    Example:
        >>> from ontograft import example
        >>> len(read_texts(example.ONTOLOGY.with_name("products.csv")).texts)
        8
    """
    expected = [*([text] if text else TEXT_COLUMNS), *filter(None, (context, doc))]
    table = read_table(path, expected=expected, encoding=encoding, keep_empty=True, on_disk=True)
    files = [path, *folder_contents(path)] if Path(path).is_dir() else [path]
    return replace(_table_inputs(table, text, context, doc), files=files)


def _table_inputs(
    table: Table, text: str | None = None, context: str | None = None, doc: str | None = None
) -> Inputs:
    def optional_column(name: str | None, *usual_names: str) -> Sequence[str] | None:
        at = table.require(name) if name else table.find(*usual_names)
        return None if at is None else table_column(table, at)

    at = find_text_column(table, TEXT_COLUMNS, text)
    return Inputs(
        table_texts(table, at),
        table,
        contexts=optional_column(context, "context"),
        docs=optional_column(doc, "doc", "document_id"),
        is_ambiguous=len(table.columns) > 1 and at != table.find(*TEXT_COLUMNS),
    )


def is_document(path: FilePath) -> bool:
    """Whether a file is running text: named so, and with no header that names a text column."""
    if extension(path) not in DOCUMENT_EXTENSIONS:
        return False
    # The header is ASCII, so this finds it in any encoding, and a large table is not decoded.
    opening = read_bytes(path, allow_empty=True)[:_OPENING_BYTES].decode("ascii", "ignore")
    first = opening.replace("\0", "").lstrip().partition("\n")[0]
    return "text" not in map(column_key, first.split("\t"))


def read_documents(paths: Sequence[FilePath], encoding: str | None = None) -> Inputs:
    """Plain documents, each a row whose `doc` is its file."""
    docs = [source_name(Path(path)) for path in paths]
    texts = [decode(read_bytes(p, allow_empty=True), source_name(p), encoding) for p in paths]
    rows = [[doc, text] for doc, text in zip(docs, texts, strict=True)]
    return Inputs(
        texts, Table(docs[0], ["doc", "text"], rows, [1] * len(rows)), docs=docs, files=paths
    )
