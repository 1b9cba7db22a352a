"""From an upload to the items of a batch: a job's output is opened, and any other sheet is run."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ontograft.core.assistant import Assistant, MadeSheet, check_count
from ontograft.core.decisions import sheet_kind
from ontograft.core.scope import IS_A, sheet_ontology
from ontograft.core.sheets import SheetReading
from ontograft.core.workspace import Workspace
from ontograft.decisions import Batch, Decision, Item
from ontograft.errors import InputError, OptionError
from ontograft.review.preview import UploadChoice, arrange
from ontograft.review.uploads import Upload
from ontograft.tables import Table
from ontograft.tables.delimited import delimited_lines

OPEN = "open"
"""In place of a job's name: the upload is an output already."""


@dataclass(frozen=True)
class BatchRequest:
    """What a curator asks for.

    Attributes:
        job: A job's name, or `OPEN`.
        choice: How the sheet is to be read.
        texts: For an output that does not hold its texts, those.
        title: A name for the batch.
    """

    job: str
    reviewer: str
    sheet: Upload | None = None
    choice: UploadChoice = field(default_factory=UploadChoice)
    texts: Upload | None = None
    title: str = ""


class NewBatch(NamedTuple):
    """A batch that is yet to be saved, with the sheet that its items' `rows` count."""

    batch: Batch
    sheet: Upload
    items: list[Item]


@dataclass(frozen=True)
class Intake:
    """Makes batches.

    Attributes:
        assistants: By the name of their job.
        stamp: The reviewer, time and release of a decision that a sheet has a mark for already.
    """

    workspace: Workspace
    assistants: Mapping[str, Assistant]
    stamp: Decision

    def take(self, request: BatchRequest) -> NewBatch:
        """Run the job that was asked for. An output is opened, whatever job was chosen."""
        assistant, sheet = self.assistants.get(request.job), request.sheet
        if assistant and assistant.form and not assistant.form.takes_sheet:
            return self._open(_as_upload(assistant.make_sheet()), request, self.workspace.model)
        if sheet is None:
            raise OptionError("choose a file, or paste some rows")
        sheet = replace(sheet, sheet_name=request.choice.sheet_name)
        if not assistant or self.output_of(sheet):
            converted = self._converted(sheet, _table_if_readable(sheet))
            return self._open(converted, request, f"as in {sheet.name}")
        arranged = arrange(sheet, request.choice, assistant)
        sheet = arranged.upload
        with sheet.as_file() as path:
            items = assistant.suggest(path, arranged.column)
        batch = self._batch(assistant.kind.name, sheet, request, self.workspace.model)
        if items or not assistant.takes_additions:
            check_count(len(items), sheet.name, f"{batch.kind}s")
        return NewBatch(replace(batch, job=request.job, column=arranged.column), sheet, items)

    def output_of(self, sheet: Upload) -> str | None:
        """The job whose results an upload holds, if it is an output and not a job's input."""
        table = _table_if_readable(sheet)
        kind = sheet_kind(table) if table and table.find("confidence") is not None else None
        with sheet.as_file() as path:
            for name, assistant in self.assistants.items():
                if assistant.kind is kind or assistant.recognises(path, table):
                    return name
        return None

    def _converted(self, sheet: Upload, table: Table | None) -> Upload:
        """A file such as SSSOM has no place for marks, so it becomes a sheet that has."""
        with sheet.as_file() as path:
            for assistant in self.assistants.values():
                if made := assistant.convert(path, table):
                    return _as_upload(made)
        return sheet

    def _open(self, sheet: Upload, request: BatchRequest, model: str) -> NewBatch:
        table, ontology = sheet.output_table(), self.workspace.ontology
        kind = sheet_kind(table)
        if not kind:
            cause = f"not the output of {', '.join(self.assistants)}"
            raise InputError(sheet.name, f"{cause}; choose what to do with this sheet")
        if kind.follows_hierarchy:
            # The page shows one hierarchy, so a sheet that was made for another is refused.
            sheet_ontology(table, ontology, ontology.relation or IS_A)
        stamp = replace(self.stamp, model=model)
        column = (request.choice.columns or {}).get("text", "")
        items = kind.read(table, SheetReading(ontology, column, stamp, is_upload=True))
        items = [item for item in items if item.subject.text]
        check_count(len(items), sheet.name, f"{kind.name}s")
        if request.texts:
            assistant = next(each for each in self.assistants.values() if each.kind is kind)
            with request.texts.as_file() as path:
                items = assistant.with_texts(items, path, column)
        batch = replace(self._batch(kind.name, sheet, request, model), column=column)
        return NewBatch(batch, sheet, items)

    def _batch(self, kind: str, sheet: Upload, request: BatchRequest, model: str) -> Batch:
        return Batch(
            kind=kind,
            name=sheet.name,
            job="",
            column="",
            model=model,
            relation=self.workspace.ontology.relation or "",
            time=self.stamp.time,
            title=request.title,
            sheet_name=sheet.sheet_name,
            renamed=sheet.renamed,
        )


def _table_if_readable(sheet: Upload) -> Table | None:
    with suppress(InputError):
        return sheet.output_table()
    return None


def _as_upload(made: MadeSheet) -> Upload:
    return Upload(made.name, "".join(delimited_lines([made.columns, *made.rows], "\t")).encode())
