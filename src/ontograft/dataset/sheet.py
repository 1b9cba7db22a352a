"""Reading tables of sentences, and extending the sheet of proposed terms that people mark.

A sheet is only ever added to, so its marks are kept.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ontograft.dataset.records import UNKNOWN, article_key, bare_doi, real_id, sentence_key
from ontograft.errors import InputError, OutputError
from ontograft.runtime.files import FilePath, read_bytes
from ontograft.tables import (
    NEW_ROW,
    Table,
    TypedCell,
    read_table,
    save_edited,
    save_table,
    write_table,
)
from ontograft.tables.parquet import parquet_files
from ontograft.text.tokens import clean_text


class Sentence(NamedTuple):
    """A sentence. `doc` names its article: by its DOI, or else by an id such as PMID:12091962."""

    sentence_id: str
    doc: str
    text: str


class Proposal(NamedTuple):
    """A row of the sheet. `model` lists the encoders that proposed the term, between bars."""

    sentence_id: str
    doc: str
    text: str
    rank: int
    term_id: str
    term_label: str
    accept: str
    note: str
    confidence: float
    model: str
    term_definition: str


SENTENCE_COLUMNS = {
    "sentence_id": ("sentence_id",),
    "doc": ("doc", "doi", "source", "pmid"),
    "text": ("text", "sentence"),
}


def sentence_identity(doc: str, text: str) -> tuple[str, str]:
    """What makes a sentence the same in any file; ids are unique only within one."""
    return article_key(doc) or UNKNOWN, sentence_key(text)


def read_sentences(path: FilePath, encoding: str | None = None) -> list[Sentence]:
    """The sentences that `fetch` wrote, or those of any table or list of texts."""
    expected = [name for names in SENTENCE_COLUMNS.values() for name in names]
    return table_sentences(read_table(path, expected=expected, encoding=encoding))


def table_sentences(table: Table) -> list[Sentence]:
    """A table's sentences, each with an id."""
    numbers: Counter[str] = Counter()
    sentences = []
    for id, doc, text in sentence_cells(table):
        if text:
            doc = doc or UNKNOWN
            numbers[doc] += 1
            sentences.append(Sentence(id or real_id(doc, numbers[doc]), doc, text))
    if not sentences:
        raise InputError(table.source, "holds no sentence")
    return sentences


def sentence_cells(table: Table) -> list[Sentence]:
    """The sentence of each row, with empty fields where the table has none."""
    table.require(*SENTENCE_COLUMNS["text"])
    found = [table.find(*names) for names in SENTENCE_COLUMNS.values()]
    if table.is_list:
        found[-1] = 0
    cells = ([clean_text(row[at]) if at is not None else "" for at in found] for row in table.rows)
    return [Sentence(id, bare_doi(doc), text) for id, doc, text in cells]


def sentences_in_sheet(path: FilePath, encoding: str | None) -> set[tuple[str, str]]:
    """The identities of the sentences that already have proposals."""
    return _identities(_read_existing_sheet(path, encoding))


def extend_sheet(
    path: FilePath, proposals: Sequence[Proposal], format: str | None, encoding: str | None
) -> None:
    """Add rows to a sheet. It is read again first, so that marks made meanwhile are kept."""
    table = _read_existing_sheet(path, encoding)
    if table is None:
        write_table(Proposal._fields, proposals, path, format)
        return
    columns = [table.find(*SENTENCE_COLUMNS.get(name, (name,))) for name in Proposal._fields]
    present = _identities(table)
    as_it_came = replace(table, rows=list(table.rows), lines=list(table.lines))
    for proposal in proposals:
        if sentence_identity(proposal.doc, proposal.text) not in present:
            row = [""] * len(table.columns)
            for at, value in zip(columns, proposal, strict=True):
                if at is not None:
                    row[at] = value if isinstance(value, str) else TypedCell.of(str(value), value)
            table.rows.append(row)
            table.lines.append(NEW_ROW)
    if format is None and parquet_files(path):
        save_table(table, path)
    elif format is None:
        save_edited(read_bytes(path), as_it_came, table, path, encoding=encoding)
    else:
        values = ([getattr(cell, "value", cell) for cell in row] for row in table.rows)
        write_table(table.columns, values, path, format)


def _read_existing_sheet(path: FilePath, encoding: str | None) -> Table | None:
    """The sheet at `path`, or None if there is none. One that cannot be added to is refused."""
    has_content = Path(path).is_file() and Path(path).stat().st_size > 0
    if not has_content and not parquet_files(path):
        return None
    table = read_table(path, expected=Proposal._fields, encoding=encoding)
    if any(table.find(name) is None for name in ("sentence_id", "term_id", "accept")):
        raise OutputError(f"{path} is not a sheet of proposals; choose another name for the output")
    return table


def _identities(table: Table | None) -> set[tuple[str, str]]:
    return {sentence_identity(s.doc, s.text) for s in sentence_cells(table)} if table else set()
