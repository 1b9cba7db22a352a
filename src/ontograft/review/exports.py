"""Exporting a marked sheet or the review page's store. Both go by way of `Decisions`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ontograft.core.decisions import (
    CHANGE_TABLE,
    Decisions,
    export_format,
    formats_of,
    kinds_held_by,
    read_sheet,
)
from ontograft.core.ids import decisions_path
from ontograft.core.kind import Kind
from ontograft.core.registry import find_kind, kinds
from ontograft.core.scope import Scope
from ontograft.core.state import ReviewState
from ontograft.core.status import kind_of, load_state, still_holding
from ontograft.core.workspace import file_name
from ontograft.decisions import Store
from ontograft.errors import InputError, OptionError, OutputError, option
from ontograft.export import (
    CHANGE_FORMATS,
    Changes,
    check_changes,
    check_merged,
    check_outputs,
    write_merged,
)
from ontograft.export.formats import OUTPUT_FORMATS, can_apply
from ontograft.grounding.examples import LabelledText
from ontograft.grounding.kind import labelled_texts, text_items
from ontograft.ontology import Ontology
from ontograft.review.rejected import record_rejections
from ontograft.review.sheet_writer import write_reviewed_sheet
from ontograft.review.uploads import Upload
from ontograft.runtime.files import FilePath, check_output_paths, extension
from ontograft.tables import TABLE_FORMATS

MERGED = "merged"
OWN_SHEET = "sheet"
"""The name of the format that is a batch's own sheet, with its decisions written in."""


@dataclass(frozen=True)
class ExportPlan:
    """Where decisions are to be written. `export_sheet` explains the fields."""

    output: FilePath | None = None
    format: str | None = None
    merged: FilePath | None = None
    new_ids: str | None = None
    decisions: FilePath | None = None
    force: bool = False

    @property
    def has_output(self) -> bool:
        """Whether a file or a format is asked for, besides `merged`."""
        return self.output is not None or self.format is not None

    def check(self, source: FilePath, scope: Scope) -> None:
        """Refuse, before any work, outputs that cannot be written or would replace something."""
        ontology = scope.ontology
        record = decisions_path(self.decisions, ontology) if self.new_ids else None
        check_output_paths([self.output, self.merged, record], [source, *scope.files])
        check_outputs([self.output, self.merged], [], force=self.force)
        if self._is_change_file():
            check_changes(ontology, self.output, self.format)
        if self.merged is not None:
            check_merged(ontology, self.merged, force=self.force)

    def carry_out(self, decided: Decisions) -> Changes:
        """Write what is asked for, and give the changes; none if only mappings were written."""
        if self.merged is not None and not decided.changes_ontology:
            held = " and ".join(f"{kind.name}s" for kind in decided.kinds)
            raise OptionError(
                f"{held} change no ontology, so {option('merged')} has nothing to write"
            )
        changes = Changes()
        is_change_table = export_format(self.output, self.format) == CHANGE_TABLE
        require_ids = self._is_change_file() or self.merged is not None
        if require_ids or is_change_table:
            changes = decided.to_changes(
                new_ids=self.new_ids, decisions=self.decisions, require_ids=require_ids
            )
        if self.merged is not None:
            write_merged(changes, decided.scope.ontology, self.merged, force=self.force)
        if self.has_output:
            decided.write(self.output, self.format, changes=changes, force=True)
        return changes

    def _is_change_file(self) -> bool:
        is_sheet = str(self.format).lower() == OWN_SHEET
        return not is_sheet and export_format(self.output, self.format) in CHANGE_FORMATS


def export_sheet(
    ontology: Ontology,
    sheet: FilePath,
    output: FilePath | None = None,
    *,
    format: str | None = None,
    merged: FilePath | None = None,
    min_confidence: float | None = None,
    new_ids: str | None = None,
    decisions: FilePath | None = None,
    prefixes: Sequence[str] = (),
    target: Ontology | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> Changes:
    """Write the marked rows of any job's sheet as changes, or as that job's mappings or records.

    Args:
        ontology: The one that the sheet was made from, or a later release.
        sheet: A table with marks under `accept`.
        output: Its name picks the format. With no `output`, `format` or `merged`, nothing is
            written.
        format: A format by name. With no `output`, it goes to standard output.
        merged: Also write the ontology with the changes made, to this file.
        min_confidence: If no row is accepted, export the unreviewed ones that are this sure.
        new_ids: A range such as "EX:0001000-EX:0001999", for terms that came with no id.
        decisions: The file that records the ids that are given out, and rejected findings. By
            default it is NAME.decisions.sqlite in the current folder, after the ontology's file.
        prefixes: Only terms whose ids have one of these may change. By default, the sheet's.
        target: For mappings, the ontology of objects that were typed in.
        text_column: In a sheet of `link`, the column that was linked, if it is not a usual one.
        encoding: The sheet's, if it cannot be told.
        force: Replace an output that holds marks, decisions or an ontology.

    Returns:
        The changes, whose edges follow the hierarchy that the sheet was made for.

    Raises:
        InputError: The sheet is no job's, or a row cannot be read.
        DecisionError: The accepted rows cannot be carried out. It names a row.
        OutputError: The format cannot hold them, or an output would replace work.

    Example:
        >>> from ontograft import Term
        >>> drinks = Ontology([Term("EX:1", "tea")])
        >>> with TemporaryDirectory() as folder:
        ...     sheet = Path(folder, "marked.csv")
        ...     _ = sheet.write_text("query_id,query_label,parent_id,accept\\nEX:2,oolong,tea,x\\n")
        ...     export_sheet(drinks, sheet).new_terms[0].parents
        ('EX:1',)
    """
    plan = ExportPlan(output, format, merged, new_ids, decisions, force)
    scope = Scope(ontology, prefixes, target)
    plan.check(sheet, scope)
    table = read_sheet(sheet, encoding)
    decided = Decisions.from_sheet(
        table, scope, min_confidence=min_confidence, text_column=text_column
    )
    changes = plan.carry_out(decided)
    record_rejections(decided, table, decisions)
    return changes


@dataclass(frozen=True)
class StoredDecisions:
    """The decisions of one batch of a store, or of all. Stale and released ones are left out."""

    state: ReviewState
    store: Store
    batch: int | None = None

    def for_format(self, format: str) -> Decisions:
        """Those that a format holds. It is an `OutputError` if there are none."""
        judged = self.state.judged(self.batch)
        held = kinds_held_by(format, dict.fromkeys(map(kind_of, judged)))
        if not held:
            *most, last = (f"{kind.name}s" for kind in kinds_held_by(format, kinds()))
            names = f"{', '.join(most)} or {last}" if most else last
            cause = f"this format holds {names}, and none have been accepted or rejected"
            raise OutputError(f"nothing to export: {cause}")
        items = [item for item in judged if kind_of(item) in held]
        decided = Decisions.from_review(self.state, items, self.store)
        if len({item.batch for item in items}) > 1:
            return decided
        batch = self.state.batch(items[0].batch)
        return replace(
            decided, sheet=lambda: Upload.of_batch(batch, self.store.sheet(batch.id)).output_table()
        )

    def write(
        self, path: FilePath | None, format: str | None, new_ids: str | None = None
    ) -> Changes:
        """Write a file that has been checked, or to standard output, and give its changes."""
        if str(format).lower() == OWN_SHEET:
            self._write_sheet(path)
            return Changes()
        decided = self.for_format(export_format(path, format))
        return ExportPlan(path or "-", format, new_ids=new_ids).carry_out(decided)

    def download(self, format: str, new_ids: str | None = None) -> Upload:
        """The file for the page, named after its batch."""
        known = dict.fromkeys(name for kind in kinds() for name in (*formats_of(kind), OWN_SHEET))
        if format == MERGED:
            return self._merged_ontology(new_ids)
        if format not in known:
            raise OptionError(f"the formats are {', '.join(known)}")
        if format != OWN_SHEET:
            self._refuse_if_empty(format)
        name = "decisions" if self.batch is None else self.state.batch(self.batch).name
        ending = _file_ending(format, name)
        with TemporaryDirectory() as folder:
            self.write(path := Path(folder, f"export.{ending}"), format, new_ids)
            return Upload(f"{Path(name).stem}.{ending}", path.read_bytes())

    def _merged_ontology(self, new_ids: str | None) -> Upload:
        """The ontology with the changes made, under its own file's name."""
        decided = self._refuse_if_empty(CHANGE_TABLE)
        name = file_name(self.state.ontology).removesuffix(".bz2")
        with TemporaryDirectory() as folder:
            path = Path(folder, name if self.state.ontology.sources else "ontology.obo")
            check_merged(self.state.ontology, path)
            ExportPlan(merged=path, new_ids=new_ids).carry_out(decided)
            return Upload(path.name, path.read_bytes())

    def _refuse_if_empty(self, format: str) -> Decisions:
        """A download with nothing in it would pass for the result of the review."""
        decided = self.for_format(format)
        if format in (*CHANGE_FORMATS, CHANGE_TABLE):
            is_empty = decided.to_changes(require_ids=False) == Changes()
        else:
            is_empty = not any(
                i.accepted if format == "oaei" else i.verdicts() for i in decided.items
            )
        if is_empty:
            cause = "no decision is left that this format holds and the ontology lacks"
            raise OutputError(f"nothing to export: {cause}")
        return decided

    def _write_sheet(self, path: FilePath | None) -> None:
        state = self.state
        batches = list(state.batches) if self.batch is None else [self.batch]
        if len(batches) != 1:
            advice = f"give {option('batch')}, of {state.batch_list}"
            raise OptionError(f"a sheet is one batch's; {advice}")
        batch = state.batch(batches[0])
        write_reviewed_sheet(batch, self.store.sheet(batch.id), state, path)


def export_decisions(
    ontology: Ontology,
    decisions: FilePath,
    output: FilePath | None = None,
    *,
    format: str | None = None,
    merged: FilePath | None = None,
    batch: int | None = None,
    new_ids: str | None = None,
    prefixes: Sequence[str] = (),
    target: Ontology | None = None,
    force: bool = False,
) -> Changes:
    """Write the decisions in the file that `serve` keeps. Stale and released ones are left out.

    Args:
        ontology: The one that was reviewed, or a later release.
        decisions: The file of decisions. It also records the ids that are given out.
        output: Its name picks the format. With None it is standard output, unless only `merged`
            is asked for.
        format: A change format, "sssom", "oaei", "records", or "sheet" for a batch's own sheet.
        merged: Also write the ontology with the changes made, to this file.
        batch: The number of the one batch to export.
        new_ids: A range such as "EX:0001000-EX:0001999", for terms that came with no id.
        prefixes: Only terms whose ids have one of these may change.
        target: The ontology that mappings lead to, to find those that are stale.
        force: Replace an output that holds marks, decisions or an ontology.

    Returns:
        The changes that were written; none for mappings, records or a sheet.

    Raises:
        InputError: The file is not one of decisions, or is of a later version.
        DecisionError: The decisions cannot be carried out together.
        OutputError: The format holds none of them, or an output would replace work.
    """
    plan = ExportPlan(output, format, merged, force=force)
    plan.check(decisions, Scope(ontology, prefixes, target))
    with Store(decisions) as store:
        scope = Scope(_along_batches(ontology, store, batch), prefixes, target)
        stored = StoredDecisions(load_state(scope, store), store, batch)
        if merged is not None:
            only_merged = ExportPlan(merged=merged, new_ids=new_ids, force=force)
            changes = only_merged.carry_out(stored.for_format(next(iter(CHANGE_FORMATS))))
        if merged is None or plan.has_output:
            written = stored.write(output, format, new_ids)
    return written if merged is None else changes


def download_formats(kind: Kind[Any], ontology: Ontology) -> list[str]:
    """The formats that the page offers for a batch of this kind, the usual one first."""
    names = (*formats_of(kind), *([MERGED] if kind.changes_ontology else []), OWN_SHEET)
    return [name for name in names if can_apply(name, ontology)]


def decided_ontology(ontology: Ontology, decisions: FilePath) -> Ontology:
    """An ontology with the placements and findings that were accepted one by one, to train on.

    Args:
        ontology: The one that was reviewed, or a later release.
        decisions: The file that `serve` keeps.

    Returns:
        A copy with those changes made. New terms that have no id keep their placeholders.

    Raises:
        InputError: The file holds no such decision.
    """
    state = _read_state(ontology, decisions)
    items = [
        item
        for item in state.judged()
        if kind_of(item).follows_hierarchy and item.accepted and not item.bulk
    ]
    if not items:
        raise InputError(decisions, "it has no placement or finding accepted one by one")
    return Decisions.from_review(state, items).to_changes(require_ids=False).applied_to(ontology)


def decided_examples(ontology: Ontology, decisions: FilePath) -> list[LabelledText]:
    """The accepted and rejected links, mentions and proposals, to train on.

    Args:
        ontology: The one that was reviewed, or a later release.
        decisions: The file that `serve` keeps.

    Returns:
        A labelled text for each decision that still holds.

    Raises:
        InputError: The file holds no such decision.
    """
    state = _read_state(ontology, decisions)
    if not (items := text_items(state.judged())):
        raise InputError(decisions, "it has no decision on a link, mention or proposal")
    return labelled_texts(still_holding(items, state), ontology)


def _read_state(ontology: Ontology, decisions: FilePath) -> ReviewState:
    with Store(decisions) as store:
        return load_state(Scope(ontology), store)


def _along_batches(ontology: Ontology, store: Store, batch: int | None) -> Ontology:
    """The ontology along the relation that the batches were made for, if they all have one."""
    relations = {
        each.relation
        for each in store.batches()
        if find_kind(each.kind).follows_hierarchy and batch in (None, each.id)
    }
    if ontology.relation or len(relations) != 1 or relations.isdisjoint(ontology.relations):
        return ontology
    return ontology.following(relations.pop())


def _file_ending(format: str, sheet_name: str) -> str:
    if format == OWN_SHEET:
        own = extension(sheet_name)
        own = "xlsx" if own in ("xls", "xlsm", "xlsb", "ods") else own
        return f"reviewed.{own if own in TABLE_FORMATS else 'tsv'}"
    if format in OUTPUT_FORMATS:
        return OUTPUT_FORMATS[format].file_ending
    return {CHANGE_TABLE: "changes.tsv", "records": "jsonl", "mentions": "mentions.tsv"}.get(
        format, format
    )
