"""Reading documents as a table: a folder of text files, and Annif's corpus formats.

Annif gives a document's subjects in a file beside it, NAME.tsv or NAME.key; or with its text in
NAME.json; or, for short texts, after a tab on each line of one file.
"""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ontograft.errors import InputError
from ontograft.runtime.files import MAX_BYTES, FilePath, check_size, decode, extension, read_bytes
from ontograft.tables.cells import join_cell
from ontograft.tables.table import Table, TableReadOptions

logger = logging.getLogger(__name__)

DOCUMENT_EXTENSIONS = ("txt", "text", "md", "rst")
SUBJECT_COLUMNS = ("subject_uris", "subjects")
_SUBJECT_EXTENSIONS = ("tsv", "key")
_TEXT_AND_SUBJECTS = re.compile(r"[^\t\n<][^\t\n]*+(?:\t *+(?:<[^\s<>]++> *+)++)++\r?(?:\n|\Z)")


def folder_contents(folder: FilePath) -> list[Path]:
    """The files in a folder and in those below it, but for hidden ones, in order of name."""
    found = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    shown = (path for path in found if not any(part.startswith(".") for part in path.parts))
    return [Path(folder, path) for path in sorted(shown, key=lambda path: path.parts)]


def read_folder(options: TableReadOptions, encoding: str | None) -> Table:
    """A row for each document, with its `doc` and `text`, and its `subjects` if any has them."""
    files = folder_contents(options.path)
    known = set(files)
    rows, used, size = options.new_list(), set(), 0
    for path in files:
        beside = (path.with_suffix(f".{ending}") for ending in _SUBJECT_EXTENSIONS)
        if extension(path) in DOCUMENT_EXTENSIONS:
            text, subjects = _read_text(path, encoding), []
            if subject_file := next(filter(known.__contains__, beside), None):
                subjects = _subjects_by_line(_read_text(subject_file, encoding))
                used.add(subject_file)
        elif extension(path) == "json" and (document := _json_document(path, encoding)):
            text, subjects = document
        else:
            continue
        used.add(path)
        size += len(text)
        check_size(size, options.source, MAX_BYTES)
        rows.append([path.relative_to(options.path).as_posix(), text, join_cell(subjects)])
    if not rows:
        cause = "a folder with no text file and no Parquet file; documents end in .txt or .md"
        raise InputError(options.source, cause)
    if others := [path.name for path in files if path not in used]:
        message = "%s: left out %d files that are no text documents, such as %s"
        logger.warning(message, options.source, len(others), others[0])
    columns = ["doc", "text", "subjects"]
    if not any(row[-1] for row in rows):
        columns.pop()
        for index, row in enumerate(rows):
            rows[index] = row[:-1]
    return Table(options.source, columns, rows, list(range(1, len(rows) + 1)), format="jsonl")


def _read_text(path: Path, encoding: str | None) -> str:
    return decode(read_bytes(path, allow_empty=True), str(path), encoding)


def _subjects_by_line(text: str) -> list[str]:
    """Each line's URI, which is in angle brackets; or else its label."""
    firsts = (line.strip().partition("\t")[0].strip() for line in text.splitlines())
    return [first.removeprefix("<").removesuffix(">") for first in firsts if first]


def _json_document(path: Path, encoding: str | None) -> tuple[str, list[str]] | None:
    """The text and subjects in a file of JSON; None if it is no document."""
    with suppress(ValueError, RecursionError, KeyError, TypeError, AttributeError):
        record = json.loads(_read_text(path, encoding))
        subjects = [one.get("uri") or one["label"] for one in record.get("subjects") or ()]
        "".join([record["text"], *subjects]).encode()  # Fails for any value that is no text.
        return record["text"], subjects
    return None


def is_short_text_corpus(text: str, extension: str) -> bool:
    r"""Whether the first line is a text, a tab and URIs in angle brackets.

    >>> is_short_text_corpus("On saws\t<http://a/1> <http://a/2>\n", "tsv")
    True
    """
    return _TEXT_AND_SUBJECTS.match(text) is not None


def read_short_texts(blocks: Sequence[str], options: TableReadOptions) -> Table:
    """Annif's TSV, which has no header and no quoting."""
    table = Table(options.source, ["text", SUBJECT_COLUMNS[0]], options.new_list(), [])
    lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        text, _, subjects = line.removesuffix("\r").partition("\t")
        if line.strip():
            table.rows.append([text, " ".join(subjects.split())])
            table.lines.append(number)
    return table
