"""Mappings as a sheet to mark, as items to review, and as curated SSSOM or OAEI files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from ontograft.alignment.lookup import Lookup, Sides, object_entity, sides_by_vote, subject_entity
from ontograft.alignment.mappings import (
    SHEET_COLUMNS,
    Entity,
    Mapping,
    bulk_mapping,
    mapping_format,
    write_mappings,
)
from ontograft.alignment.reading import (
    decided,
    external_metadata,
    is_xml_file,
    read_mappings,
    table_statements,
)
from ontograft.alignment.results import MAPPED, REMOVED
from ontograft.alignment.round_trip import is_sssom_table, write_reviewed_sssom
from ontograft.core.decisions import Decisions, read_sheet
from ontograft.core.edits import RefusedDecisionError
from ontograft.core.inputs import Inputs
from ontograft.core.kind import PLAIN_TABLE, Kind, Question, change_of_term
from ontograft.core.scope import Scope
from ontograft.core.sheets import Row, Sheet, SheetReading, table_rows
from ontograft.core.state import DerivedIndex, ReviewState
from ontograft.decisions import Item, Option, Origin, Subject
from ontograft.errors import DecisionError, InputError
from ontograft.errors import option as option_name
from ontograft.export import check_outputs
from ontograft.export.formats import MAPPING_FORMATS
from ontograft.export.sssom import MANUAL, NO_TERM, PREDICATES
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath
from ontograft.tables import BULK_COLUMN, Cell, Table

_PROVENANCE_COLUMNS = (
    *("predicate_modifier", "author_id", "author_label", "reviewer_id", "reviewer_label"),
    *("mapping_tool", "mapping_date", "review_date", "subject_match_field", "object_match_field"),
    *("match_string", "similarity_score", "comment"),
)


class MappingSheet(Sheet[Mapping]):
    """A row for each mapping. SSSOM is read as one too: a curated mapping or a Not is a mark."""

    columns = SHEET_COLUMNS
    required_columns = ("subject_id", "object_id")
    role = "object"

    def cells(self, result: Mapping, position: int) -> Iterator[list[Cell]]:
        yield result.row(MAPPED)

    def require_marks(self, table: Table) -> None:
        if not is_sssom_table(table) and table.find("predicate_modifier") is None:
            super().require_marks(table)

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        external = None if options.is_upload else external_metadata(table.source)
        statements = table_statements(table, external=external)
        rows, is_sssom = table_rows(table), is_sssom_table(table)
        # Two prefixes may stand for one namespace, and a subject's rows go together all the same.
        id_of_iri = {s.subject.iri: s.subject.id for s in reversed(statements) if s.subject.iri}
        marked = {s.key for s in statements if rows[s.index].mark is not None}
        for statement in statements:
            row = rows[statement.index]
            if is_sssom and statement.is_literal:  # It belongs to no item.
                row.mark = None
                row.correct(dict.fromkeys(("subject_id", "subject_label", "object_id"), ""))
                continue
            # A curated mapping is there to be reviewed on the page, and yields to a mark elsewhere.
            is_under_review = options.is_upload or statement.key in marked
            if row.mark is not None or not (statement.accepted and is_under_review):
                row.mark = statement.accepted if statement.decided else None
            if row.mark is not None and not (statement.is_understood or is_sssom):
                raise row.error(f"{statement.predicate!r} is not a SKOS match or an equivalence")
            row.correct(
                {
                    "subject_id": id_of_iri.get(statement.subject.iri, row["subject_id"]),
                    "subject_iri": statement.subject.iri,
                    "predicate_id": statement.predicate,
                    "object_iri": statement.object.iri,
                    BULK_COLUMN: "yes" if statement.bulk else "",
                }
            )
        return rows

    def key(self, row: Row) -> str | None:
        if not (row["subject_id"] or row["subject_label"] or row["object_id"]):
            return None
        return row.required("subject_id")

    def subject(self, rows: Sequence[Row]) -> Subject:
        row = rows[0]
        iri = next((row["subject_iri"] for row in rows if row["subject_iri"]), "")
        return Subject(row["subject_label"] or row["subject_id"], row["subject_id"], iri)

    def option(self, row: Row) -> Option:
        return replace(
            super().option(row),
            evidence=row["evidence"] or row["comment"],
            predicate=row["predicate_id"],
            iri=row["object_iri"],
            status=row["status"].casefold(),
        )

    def settle(self, marks: Sequence[tuple[Option, bool]]) -> Sequence[tuple[Option, bool]]:
        """All are kept, since one pair may be right by one predicate and wrong by another."""
        return marks

    def edited_cells(self, option: Option) -> dict[str, str]:
        return {"predicate_id": option.predicate, "predicate_modifier": ""}

    def added_cells(self, option: Option) -> dict[str, str]:
        own = {"predicate_id": option.predicate, "object_iri": option.iri, "status": ""}
        # In SSSOM, the cells that say how the first row was made are not true of this one.
        made = dict.fromkeys(_PROVENANCE_COLUMNS, "") | {"mapping_justification": MANUAL}
        return super().added_cells(option) | made | own


class BatchSides(DerivedIndex):
    """Which way each batch's mappings run: from the server's ontology, or to it."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._own = Lookup(state.ontology)
        self._target = Lookup(state.scope.target) if state.scope.target else None
        self._sides: dict[int, Sides] = {}

    def of(self, item: Item) -> Sides:
        """The sides of an item's batch, by a vote among its first items."""
        if item.batch not in self._sides:
            ends = (
                (subject_entity(each), object_entity(option))
                for each in self.state.items_of(item.batch)
                for option in each.options[:1]
            )
            self._sides[item.batch] = sides_by_vote(ends, self._own, self._target)
        return self._sides[item.batch]


def _write_curated(
    items: Sequence[Item], scope: Scope, path: FilePath | None, format: str | None
) -> None:
    accepted, rejected = curated_mappings(items, scope)
    write_mappings(accepted, path, format, rejected=rejected)


class MappingKind(Kind[Mapping]):
    """The results of `align`, and any other tool's mappings. An item is one subject's."""

    name = "mapping"
    sheet = MappingSheet()
    changes_ontology = False
    writers = MappingProxyType(dict.fromkeys((*MAPPING_FORMATS, PLAIN_TABLE), _write_curated))
    has_target = True
    predicates = tuple(PREDICATES)

    def questions(
        self, result: Mapping, position: int, inputs: Inputs | None
    ) -> Iterable[Question]:
        subject, object = result.subject, result.object
        option = Option(
            object.id,
            object.label,
            result.confidence,
            result.evidence,
            predicate=result.predicate,
            iri=object.iri,
            status=MAPPED,
        )
        return [(Subject(subject.label or subject.id, subject.id, subject.iri), [option])]

    def objection(self, item: Item, option: Option) -> str:
        return "in conflict with other mappings" if option.status == REMOVED else ""

    def listing(self, items: Sequence[Item], scope: Scope) -> tuple[Sequence[str], list[list[str]]]:
        columns = ["subject_id", "subject_label", "predicate_id", "object_id", "object_label"]
        accepted, _ = curated_mappings(items, scope)
        rows = [
            [m.subject.id, m.subject.label, m.predicate, m.object.id, m.object.label]
            for m in accepted
        ]
        return columns, rows

    def write_back(
        self,
        sheet: Callable[[], Table],
        items: Sequence[Item],
        scope: Scope,
        path: FilePath | None,
        format: str | None,
    ) -> bool:
        table, is_upload = sheet(), any(item.batch for item in items)
        if is_sssom_table(table) and mapping_format(path, format) == "sssom":
            write_reviewed_sssom(table, items, scope, path, is_upload=is_upload)
            return True
        if not is_upload:
            decided(table_statements(table))  # It warns of what nobody decided, which is left out.
        return False

    def current_option(self, item: Item, option: Option, state: ReviewState) -> Option | None:
        objects = state.derived(BatchSides).of(item).objects
        if not objects or option.id == NO_TERM:
            return option
        if not (id := objects.live(object_entity(option))):
            return None
        found = Entity.from_id(id, objects.ontology)
        # An option is known by its IRI, which stays the file's unless the term is replaced.
        is_replaced = option.iri and id != objects.stated(object_entity(option))
        iri = found.iri if is_replaced else option.iri
        return replace(option, id=found.id, label=found.label, iri=iri)

    def subject_fault(self, item: Item, state: ReviewState) -> str:
        subjects, entity = state.derived(BatchSides).of(item).subjects, subject_entity(item)
        if not subjects or ((id := subjects.stated(entity)) and id == subjects.live(entity)):
            return ""
        return f"“{entity.label}” ({entity.id}) is not a live term of the ontology"

    def option_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        objects = state.derived(BatchSides).of(item).objects
        is_term = objects and option.id != NO_TERM
        stated_id = objects.stated(object_entity(option)) if objects and is_term else option.id
        return change_of_term(option, self.current_option(item, option, state), stated_id)

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        if option.predicate not in {*PREDICATES, *(stored.predicate for stored in item.options)}:
            raise DecisionError(f"the predicate must be one of {', '.join(PREDICATES)}")
        if not option.iri:  # A term that was searched for may be one of those on offer.
            offered = filter(None, (self.current_option(item, o, state) for o in item.options))
            option = replace(option, iri=next((o.iri for o in offered if o.id == option.id), ""))
        return super().checked_choice(item, option, state)

    def implied_rejections(self, item: Item, accepted: Sequence[Option]) -> list[Option]:
        """To change a mapping's predicate is to reject it with the old one."""
        offered = {option.key for option in item.options}
        changed = {option.iri for option in accepted if option.iri and option.key not in offered}
        return [option for option in item.options if option.iri in changed]

    def for_export(self, items: Sequence[Item], state: ReviewState) -> list[Item]:
        """Each with its IRIs, which a sheet that was made by hand may have lacked."""
        return [_with_iris(item, state) for item in items]


def export_mappings(
    ontology: Ontology,
    sheet: FilePath,
    output: FilePath | None = None,
    *,
    format: str | None = None,
    target: Ontology | None = None,
    encoding: str | None = None,
    force: bool = False,
) -> list[Mapping]:
    """Write the accepted and rejected rows of a sheet from `align`, or of SSSOM.

    SSSOM that is written as SSSOM keeps its metadata, columns and rows, and gains the decisions.

    Args:
        ontology: The ontology of the subjects.
        output: SSSOM (.tsv), OAEI's RDF or a table. With no `output` and no `format`, nothing is
            written.
        target: The sheet holds every IRI, so this is needed only for objects that were typed in.
        encoding: The sheet's, if it cannot be told.
        force: Replace an output that holds marks or decisions.

    Returns:
        The accepted mappings, in order of id.

    Raises:
        InputError: The sheet holds no mappings, two rows contradict each other, or a marked row
            names a term that cannot be found.
    """
    mapping_format(output, format)
    scope = Scope(ontology, target=target)
    check_outputs([output], [sheet, *scope.files], force=force)
    decisions = _marked(sheet, scope, encoding)
    accepted, _ = curated_mappings(decisions.items, scope)
    if output is not None or format is not None:
        decisions.write(output, mapping_format(output, format), force=True)
    return accepted


def curated_mappings(items: Iterable[Item], scope: Scope) -> tuple[list[Mapping], list[Mapping]]:
    """The accepted and the rejected mappings of some judged items, each in order of id.

    A later step's verdict on a pair replaces an earlier one's, whatever their predicates.

    Raises:
        RefusedDecisionError: One step both accepts and rejects a mapping, or names a term that has
            no IRI and is in neither ontology.
    """
    subjects, objects = Lookup(scope.ontology), Lookup(scope.target or Ontology([]))
    steps: dict[tuple[str, str], int] = {}
    verdicts: dict[tuple[str, str], dict[str, _Verdict]] = {}
    for item in items:
        for option, is_right in item.verdicts():
            origin = item.origin(option)
            subject = _live_entity(subject_entity(item), subjects, origin)
            object = _live_entity(object_entity(option), objects, origin)
            if item.bulk and is_right:
                mapping = bulk_mapping(subject, object, option.predicate, option.confidence)
            else:
                mapping = Mapping(subject, object, option.predicate, 1.0, item.remarks, MANUAL)
            pair = subject.iri, object.iri
            if steps.get(pair) != item.step:
                steps[pair], verdicts[pair] = item.step, {}
            verdict = _Verdict(mapping, is_right, origin)
            earlier = verdicts[pair].setdefault(mapping.predicate, verdict)
            if earlier.is_right != is_right:
                cause = f"it says the opposite of {earlier.origin.place} about one mapping"
                raise RefusedDecisionError(origin, cause)
    every = [verdict for by_predicate in verdicts.values() for verdict in by_predicate.values()]
    accepted = sorted(verdict.mapping for verdict in every if verdict.is_right)
    rejected = sorted(verdict.mapping for verdict in every if not verdict.is_right)
    return accepted, rejected


class _Verdict(NamedTuple):
    mapping: Mapping
    is_right: bool
    origin: Origin


def _marked(sheet: FilePath, scope: Scope, encoding: str | None) -> Decisions:
    if is_xml_file(sheet):  # OAEI's format cannot say that a person decided, as a warning explains.
        decided(read_mappings(sheet, encoding=encoding))
        return Decisions(scope, [MappingKind()], [])
    decisions = Decisions.from_sheet(read_sheet(sheet, encoding), Scope(scope.ontology))
    if not isinstance(decisions.kinds[0], MappingKind):
        raise InputError(sheet, f"it holds {decisions.kinds[0].name}s, and no mappings")
    return replace(decisions, scope=scope)


def _live_entity(named: Entity, lookup: Lookup, origin: Origin) -> Entity:
    """An entity as its ontology has it now, or else as it was named."""
    if id := lookup.live(named):
        return Entity.from_id(id, lookup.ontology)
    if not named.iri:
        cause = f"no term {named.id!r}; an object that was typed in needs {option_name('target')}"
        raise RefusedDecisionError(origin, cause)
    return named


def _with_iris(item: Item, state: ReviewState) -> Item:
    sides = state.derived(BatchSides).of(item)

    def iri(entity: Entity, side: Lookup | None) -> str:
        if entity.iri:
            return entity.iri
        if side is None:
            return state.ontology.iri(entity.id)
        return side.ontology.iri(side.stated(entity) or entity.id)

    item = item.map_options(lambda o: replace(o, iri=iri(object_entity(o), sides.objects)))
    subject = replace(item.subject, iri=iri(subject_entity(item), sides.subjects))
    return replace(item, subject=subject)
