"""Findings as a sheet to mark, as items to review, and as moves, added parents and merges."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from ontograft.checking.results import (
    BROAD_PARENT,
    DEFINITION_MISMATCH,
    DISJOINT_PARENTS,
    DUPLICATE,
    FINDING_KINDS,
    REMOVALS,
    WRONG_PARENT,
    Finding,
)
from ontograft.core.edits import AddParent, Edit, MergeTerm, RefusedDecisionError, RemoveParent
from ontograft.core.inputs import Inputs
from ontograft.core.kind import Kind, Question
from ontograft.core.sheets import Row, Sheet, SheetReading, id_and_label, one_line
from ontograft.core.state import DecisionStatus, ReviewState
from ontograft.decisions import Item, Option, Subject
from ontograft.tables import Cell, Table

# These must name the parent to drop. A definition mismatch may.
_DROPS_PARENT = (WRONG_PARENT, BROAD_PARENT, *REMOVALS)


class FindingSheet(Sheet[Finding]):
    """A row for each finding."""

    columns = (
        *("rank", "term_id", "term_label", "finding", "confidence", "evidence"),
        *("current_id", "current_label", "proposed_id", "proposed_label", "accept"),
    )
    required_columns = ("finding", "term_id", "proposed_id")
    role = "proposed"
    states_scope = True

    def cells(self, result: Finding, position: int) -> Iterator[list[Cell]]:
        yield [
            position + 1,
            *id_and_label(result.term),
            *(result.kind, round(result.confidence, 4), result.evidence),
            *id_and_label(result.current),
            *id_and_label(result.proposed),
            "",
        ]

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        rows = super().read_rows(table, options)
        self.resolve_terms(rows, options.ontology, "term", "current")
        return rows

    def added_cells(self, option: Option) -> dict[str, str]:
        swapped = {"term_id": option.child_id, "term_label": option.child_label}
        return super().added_cells(option) | (swapped if option.child_id else {})

    def key(self, row: Row) -> int:
        return row.index

    def subject(self, rows: Sequence[Row]) -> Subject:
        (row,) = rows
        fault = one_line(row["finding"]).casefold()
        if row.mark and fault in _DROPS_PARENT:
            row.required("current_id")
        return Subject(
            row["term_label"] or row["term_id"],
            row.required("term_id"),
            status=fault,
            other_id=row["current_id"],
            other_label=row["current_label"],
        )


class FindingKind(Kind[Finding]):
    """The results of `check`. A subject's `status` is the fault, `other_id` the parent to drop."""

    name = "finding"
    sheet = FindingSheet()
    follows_hierarchy = True
    remembers_rejections = True
    retires_terms = True

    def questions(
        self, result: Finding, position: int, inputs: Inputs | None
    ) -> Iterable[Question]:
        term, (other_id, other_label) = result.term, id_and_label(result.current)
        subject = Subject(
            term.label, term.id, status=result.kind, other_id=other_id, other_label=other_label
        )
        fix = Option(*id_and_label(result.proposed), result.confidence, result.evidence)
        return [(subject, [fix])]

    def subject_key(self, subject: Subject) -> object:
        """Each finding is decided by itself, as its row is."""
        return object()

    def objection(self, item: Item, option: Option) -> str:
        is_choice = item.subject.status == DISJOINT_PARENTS
        return "with a choice between two disjoint parents" if is_choice else ""

    def edits(self, items: Sequence[Item]) -> Iterator[Edit]:
        for item in items:
            for option in item.accepted:
                yield from _fix(item, option)

    def question_key(self, item: Item, state: ReviewState) -> Hashable:
        return item.subject.id, item.subject.status, item.subject.other_id

    def retired_terms(self, item: Item) -> Mapping[str, str]:
        is_merge = item.subject.status == DUPLICATE
        return {_merged_term(item, option): option.label for option in item.accepted if is_merge}

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        keeps_subject = item.subject.status == DUPLICATE and option.id == item.subject.id
        if keeps_subject and option.child_id in state.ontology.terms:
            return option
        return super().checked_choice(item, option, state)

    def settled_status(self, item: Item, state: ReviewState) -> DecisionStatus | None:
        subject, proposed = item.subject, {option.id for option in item.accepted}
        term = state.ontology.replacement(_merged_term(item, item.accepted[0]))
        if not term:
            return None
        if subject.status == DUPLICATE:
            is_mended = term.id in proposed
        else:
            is_mended = proposed <= {*term.parents} and subject.other_id not in term.parents
        return DecisionStatus("released", "the ontology has this change now") if is_mended else None

    def subject_fault(self, item: Item, state: ReviewState) -> str:
        subject = item.subject
        term = state.ontology.terms.get(subject.id)
        if not term:
            return f"“{subject.text}” ({subject.id}) is not a live term of the ontology"
        if subject.other_id and subject.other_id not in term.parents:
            return f"“{subject.other_label}” is no longer a parent of “{subject.text}”"
        return ""


def _merged_term(item: Item, option: Option) -> str:
    """The subject, unless a curator keeps that: the duplicate that goes is then the `child_id`."""
    return option.child_id or item.subject.id


def _fix(item: Item, option: Option) -> Iterator[Edit]:
    origin, term, fault = item.origin(option), item.subject.id, item.subject.status
    if fault == DUPLICATE:
        yield MergeTerm(origin, _merged_term(item, option), option.id, evidence=option.evidence)
    elif fault in FINDING_KINDS:
        # Where the term has the proposed parent already, this changes nothing.
        yield AddParent(origin, term, option.id, evidence=option.evidence)
        if item.subject.other_id and fault in (*_DROPS_PARENT, DEFINITION_MISMATCH):
            yield RemoveParent(origin, term, item.subject.other_id, must_exist=True)
    else:
        known = ", ".join(FINDING_KINDS)
        raise RefusedDecisionError(origin, f"finding is {fault!r}, not one of {known}")
