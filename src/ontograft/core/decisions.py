"""`Decisions`: the one route from verdicts to changes, mappings or records.

Verdicts may come from a marked sheet or SSSOM (`from_sheet`), from the review page's store
(`from_review`), or from Python (`Suggestions.accept` and `Suggestions.decide`). From there on
nothing tells them apart.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ontograft.core.edits import checked_changes
from ontograft.core.ids import IdRange, Numbering, decisions_path
from ontograft.core.kind import PLAIN_TABLE, Kind, Writer
from ontograft.core.registry import kinds as all_kinds
from ontograft.core.scope import Scope, sheet_ontology, sheet_prefixes
from ontograft.core.sheets import SheetReading
from ontograft.core.state import ReviewState
from ontograft.core.status import still_holding
from ontograft.core.threshold import accept_confident, require_threshold
from ontograft.decisions import Item, Store
from ontograft.errors import InputError, OptionError, OutputError, option
from ontograft.export import (
    CHANGE_FORMATS,
    Changes,
    change_format,
    check_changes,
    check_outputs,
    write_changes,
)
from ontograft.export.formats import CHANGE_NAMES, MAPPING_NAMES, output_format
from ontograft.export.sssom import is_sssom, parse_below_metadata
from ontograft.export.table import CHANGE_COLUMNS, change_rows
from ontograft.runtime.files import FilePath, read_bytes, source_name, unwrapped
from ontograft.tables import Table, is_binary_table, parse_table, read_table

logger = logging.getLogger(__name__)

CHANGE_TABLE = "changes"
"""The name of the format that is a plain table of changes."""
_LISTED_COLUMNS = 5
_OPENING_BYTES = 1 << 18


@dataclass(frozen=True)
class Decisions:
    """Verdicts on the suggestions of one job or several.

    Attributes:
        scope: The ontology that they are about, and whose terms may change.
        kinds: The kinds that the items may be of.
        items: The items that have a verdict, in the order of the verdicts.
        proposed: The label of each new term under review, accepted or not, by id.
        source: The name of the sheet that the new terms' placeholders belong to.
        store: The store that the items are from. It records the ids that they are given.
        sheet: Reads the one file that all the items came from, if they did.
    """

    scope: Scope = field(repr=False)
    kinds: Sequence[Kind[Any]] = field(repr=False)
    items: Sequence[Item]
    proposed: Mapping[str, str] = field(default_factory=dict, repr=False)
    source: str = ""
    store: Store | None = field(default=None, repr=False)
    sheet: Callable[[], Table] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_items(cls, items: Sequence[Item], kind: Kind[Any], scope: Scope, source: str) -> Self:
        """The verdicts on some items of one kind, of which any may be undecided."""
        proposed = {item.subject.id: item.subject.text for item in items if kind.adds_terms}
        return cls(scope, [kind], [item for item in items if item.verdicts()], proposed, source)

    @classmethod
    def from_sheet(
        cls,
        table: Table,
        scope: Scope,
        *,
        min_confidence: float | None = None,
        text_column: str | None = None,
        relation: str | None = None,
    ) -> Self:
        """The marks in any job's sheet, as `read_sheet` gives it.

        The sheet's own hierarchy is followed, and its own prefixes unless the scope has some.

        Args:
            min_confidence: If no row is accepted, accept the unreviewed ones that are this sure.
            text_column: In a sheet of texts, their column, if it is not a usual one.
            relation: The relation that the user named, which the sheet must not contradict.

        Raises:
            InputError: The table is no job's sheet, or a row cannot be read.
        """
        kind = require_sheet_kind(table)
        kind.sheet.require_marks(table)
        if scope.target and not kind.has_target:
            raise OptionError(f"{option('target')} goes with mappings, and these are {kind.name}s")
        if kind.follows_hierarchy:
            scope = replace(
                scope,
                ontology=sheet_ontology(table, scope.ontology, relation),
                prefixes=scope.prefixes or sheet_prefixes(table),
            )
        options = SheetReading(scope.ontology, text_column or "")
        items = kind.read(table, options, marked_only=min_confidence is None)
        if not any(item.accepted for item in items):
            if min_confidence is not None:
                items = accept_confident(items, require_threshold(min_confidence), scope.ontology)
            elif kind.changes_ontology or not any(item.verdicts() for item in items):
                logger.warning(
                    "no row is accepted, so nothing is exported; mark rows with x under accept, "
                    "or give %s for unreviewed ones",
                    option("min_confidence"),
                )
        return replace(
            cls.from_items(items, kind, scope, Path(table.source).name), sheet=lambda: table
        )

    @classmethod
    def from_review(
        cls, state: ReviewState, items: Iterable[Item], store: Store | None = None
    ) -> Self:
        """Those of some judged items of a review that still hold. A warning counts the others."""
        items = list(items)
        kinds = [kind for kind in all_kinds() if any(item.kind == kind.name for item in items)]
        holding = still_holding(items, state)
        ready = (
            item
            for kind in kinds
            for item in kind.for_export([i for i in holding if i.kind == kind.name], state)
        )
        in_order = sorted({item.id: item for item in ready}.values(), key=lambda item: item.step)
        # A new term may bring its new parent along, from a job that is not among the items'.
        names = {item.kind for item in (*items, *in_order)}
        kinds = [kind for kind in all_kinds() if kind.name in names]
        proposed = {id: item.subject.text for id, item in state.new_terms.items()}
        return cls(state.scope, kinds, in_order, proposed, store=store)

    @property
    def changes_ontology(self) -> bool:
        """Whether any of the kinds means changes, and not only mappings or records."""
        return any(kind.changes_ontology for kind in self.kinds)

    def items_of(self, *kinds: Kind[Any]) -> list[Item]:
        """The items of some kinds."""
        names = {kind.name for kind in kinds}
        return [item for item in self.items if item.kind in names]

    def to_changes(
        self,
        *,
        new_ids: str | None = None,
        decisions: FilePath | None = None,
        require_ids: bool = True,
    ) -> Changes:
        """The changes to the ontology. This alone checks ownership, cycles, obsolete terms and ids.

        Args:
            new_ids: A range such as "EX:0001000-EX:0001999", for terms that came with no id.
            decisions: The file that records the ids that are given out. By default it is
                NAME.decisions.sqlite in the current folder, after the ontology's file.
            require_ids: With False and no `new_ids`, new terms keep placeholders such as new:1.

        Raises:
            DecisionError: A decision names an unknown or obsolete term, reuses an id, changes a
                term outside the prefixes or closes a cycle; or the range has too few free ids.
        """
        numbering = None
        if new_ids:
            record = self.store or decisions_path(decisions, self.scope.ontology)
            numbering = Numbering(IdRange.parse(new_ids), record, self.source)
        edits = (edit for kind in self.kinds for edit in kind.edits(self.items_of(kind)))
        return checked_changes(
            edits, self.scope, self.proposed, numbering=numbering, require_ids=require_ids
        )

    def listing(self, changes: Changes) -> tuple[Sequence[str], list[list[str]]]:
        """What a terminal shows, as columns and rows: the `changes`, or else what was accepted."""
        if not self.changes_ontology:
            return self.kinds[0].listing(self.items_of(self.kinds[0]), self.scope)
        rows = change_rows(changes, self.scope.ontology)
        return CHANGE_COLUMNS[:_LISTED_COLUMNS], [row[:_LISTED_COLUMNS] for row in rows]

    def write(
        self,
        path: FilePath | None,
        format: str | None = None,
        *,
        changes: Changes | None = None,
        force: bool = False,
    ) -> None:
        """Write a change file, or mappings or records where the job gives those.

        Args:
            path: Its name picks the format. With None, it is standard output.
            format: A format by name, such as "kgcl" or "sssom".
            changes: What `to_changes` gave, if it needs arguments.
            force: Replace an output that holds marks, decisions or an ontology.

        Raises:
            OutputError: The format cannot hold these decisions, or the output would replace work.
            DecisionError: As for `to_changes`.
        """
        check_outputs([path], self.scope.files, force=force)
        name = export_format(path, format)
        kinds = kinds_held_by(name, self.kinds)
        if not kinds:
            held = " or ".join(f"{kind.name}s" for kind in self.kinds)
            known = ", ".join(dict.fromkeys(n for kind in self.kinds for n in formats_of(kind)))
            raise OutputError(f"{held} cannot be written in this format; theirs are {known}")
        if str(format).lower() == CHANGE_TABLE:
            format = None
        if self.sheet and kinds[0].write_back(self.sheet, self.items, self.scope, path, format):
            return
        if writer := _common_writer(name, kinds):
            writer(self.items_of(*kinds), self.scope, path, format)
        else:
            check_changes(self.scope.ontology, path, format)
            changes = changes or self.to_changes(require_ids=name != CHANGE_TABLE)
            write_changes(changes, self.scope.ontology, path, format)


def read_sheet(path: FilePath, encoding: str | None = None, column: str = "") -> Table:
    """Any job's sheet, or SSSOM, whose metadata then stands in the table's `preamble`.

    `column` is one more name by which to know its header.
    """
    expected = sheet_columns() | {column} if column else sheet_columns()
    if Path(path).is_dir():
        return read_table(path, expected=expected)
    data = read_bytes(path)
    text = b"" if is_binary_table(data) else unwrapped(data, source_name(path))[:_OPENING_BYTES]
    if b"curie_map" not in text.replace(b"\0", b""):
        return parse_table(data, path, expected=expected, encoding=encoding)
    data = unwrapped(data, source_name(path))
    table, metadata = parse_below_metadata(data, path, expected, encoding)
    table.preamble[:0] = [[line] for line in metadata.splitlines()]
    return table


def sheet_columns() -> set[str]:
    """The columns of every job's sheet, by which a header is told from a title."""
    return {column for kind in all_kinds() for column in kind.sheet.columns}


def sheet_kind(table: Table) -> Kind[Any] | None:
    """The kind of the job that wrote a table, if any did."""
    kind = _best_fitting_kind(table)
    return kind if kind.sheet.fit(table).has_required_columns else None


def require_sheet_kind(table: Table) -> Kind[Any]:
    """Like `sheet_kind`, but an `InputError` names a column that the likeliest job's sheet has."""
    if table.is_list:
        raise InputError(table.source, "not the output of a job: it has no header")
    kind = _best_fitting_kind(table)
    for column in kind.sheet.required_columns:
        table.require(column)
    return kind


def export_format(path: FilePath | None, format: str | None) -> str:
    """The format that `format` or else the file's name asks for. Any plain table is "changes".

    >>> [export_format(name, None) for name in ("a.sssom.tsv", "a.rdf", "a.robot.tsv", "a.csv")]
    ['sssom', 'oaei', 'robot', 'changes']
    """
    if is_sssom(path, format):
        return "sssom"
    own = {name: name for kind in all_kinds() for name in formats_of(kind)}
    name = output_format(path, format, own | CHANGE_NAMES | MAPPING_NAMES)
    return name if name in own else change_format(path, format) or CHANGE_TABLE


def formats_of(kind: Kind[Any]) -> list[str]:
    """The names of the formats that hold a kind's decisions, the usual one first."""
    own = [name for name in kind.writers if name != PLAIN_TABLE]
    return [*own, *CHANGE_FORMATS, CHANGE_TABLE] if kind.changes_ontology else own


def kinds_held_by(format: str, kinds: Iterable[Kind[Any]]) -> list[Kind[Any]]:
    """Those of some kinds that a format holds. A plain table holds changes, if there are any."""
    kinds = list(kinds)
    held = [kind for kind in kinds if format in formats_of(kind)]
    if format == CHANGE_TABLE and not held:
        return [kind for kind in kinds if PLAIN_TABLE in kind.writers]
    return held


def _common_writer(format: str, kinds: Sequence[Kind[Any]]) -> Writer | None:
    """The function by which some kinds write a format; None if they give changes."""
    if format == CHANGE_TABLE and not kinds[0].changes_ontology:
        format = PLAIN_TABLE
    writers = {kind.writers.get(format) for kind in kinds}
    if len(writers) > 1:
        held = " and ".join(f"{kind.name}s" for kind in kinds)
        raise OptionError(f"{held} go in separate files; give {option('batch')}")
    return writers.pop()


def _best_fitting_kind(table: Table) -> Kind[Any]:
    return max(all_kinds(), key=lambda kind: kind.sheet.fit(table))
