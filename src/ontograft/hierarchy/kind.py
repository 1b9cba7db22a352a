"""Items that each propose a new term: their sheet, their edits, and what a release does to them.

`place` and `discover` both give such items. One new term may be another's parent, so a decision on
it can hold only together with decisions on others.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ontograft.core.edits import AddParent, CreateTerm, Edit, RemoveParent
from ontograft.core.expressions import TargetFinder
from ontograft.core.ids import with_ids_in_text
from ontograft.core.kind import Kind, change_of_term
from ontograft.core.requests import DRAFTED_DEFINITION, Cells, RequestReader
from ontograft.core.scope import is_own
from ontograft.core.sheets import (
    Result,
    Row,
    Sheet,
    SheetReading,
    first_filled,
    one_line,
    table_rows,
)
from ontograft.core.state import DecisionStatus, DerivedIndex, ReviewState, is_same_label
from ontograft.core.status import choice_fault, decision_status
from ontograft.decisions import Item, Option, Subject
from ontograft.errors import DecisionError, OntograftError
from ontograft.errors import option as option_name
from ontograft.export.changes import named_terms
from ontograft.ontology import Ontology, Synonym, Term
from ontograft.ontology.graph import reachable
from ontograft.tables import Table, split_cell

logger = logging.getLogger(__name__)

# In an export, the status of a term that the ontology has, and of which only edges are left to add.
_RELEASED = "released"


class NewTermSheet(Sheet[Result]):
    """A sheet whose items are new terms, each with a row for each of its parents.

    Attributes:
        term_role: The new term is under `<term_role>_id` and `<term_role>_label`.
        original_statuses: Those of a row that does not repeat an earlier input.
        position_roles: The terms that an option names.
    """

    term_role: str
    definition_column: str
    synonyms_column: str
    original_statuses: tuple[str, ...] = ("",)
    role = "parent"
    names_other_subjects = True
    position_roles: tuple[str, ...] = ("parent",)

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        rows = table_rows(table)
        first_rows = {self.key(row): row for row in reversed(rows)}
        labels = {id: row[f"{self.term_role}_label"] for id, row in first_rows.items()}
        marked = [row for row in rows if row.mark is not None]
        accepted = {self.key(row) for row in marked if row.mark}
        ids_by_label = defaultdict(list)
        for id, label in labels.items():
            ids_by_label[label.casefold()].append(id)

        def resolve(row: Row, role: str, ontology: Ontology) -> None:
            """A typed name means an accepted new term first, then an old term, then any new one."""
            typed = row[f"{role}_id"]
            is_old = typed in ontology.terms
            named = [typed] if typed in labels else ids_by_label.get(typed.casefold(), [])
            meant = [id for id in named if id in accepted and (id == typed or not is_old)]
            if len(meant) != 1:
                if (is_old or typed not in labels) and row.resolve_term(role, ontology):
                    return
                meant = named
            if len(meant) == 1:
                row.correct({f"{role}_id": meant[0], f"{role}_label": labels[meant[0]]})

        for row in marked:
            for role in self.position_roles:
                if row[f"{role}_id"]:
                    resolve(row, role, options.ontology)
        return rows

    def key(self, row: Row) -> str:
        return row.required(f"{self.term_role}_id")

    def subject(self, rows: Sequence[Row]) -> Subject:
        """Text on an accepted row comes first, since the curator may have edited it."""
        column = f"{self.term_role}_label"
        accepted = [row for row in rows if row.mark]
        for row in accepted:
            if row.required(column) != accepted[0][column]:
                first = f"{accepted[0][column]!r} on {accepted[0].origin.place}"
                raise row.error(f"{self.key(row)} is {first}, but not here")
        # A repeated row of the input has the same id, and must not hide the original.
        originals = (row for row in rows if _status(row) in self.original_statuses)
        rows = [*accepted, *islice(originals, 1), *rows]
        return Subject(
            one_line(first_filled(rows, column)),
            self.key(rows[0]),
            definition=one_line(first_filled(rows, self.definition_column)),
            synonyms=tuple(split_cell(first_filled(rows, self.synonyms_column))),
            status=_status(rows[0]),
            other_id=rows[0]["match_id"],
            other_label=rows[0]["match_label"],
        )

    def offers_option(self, row: Row) -> bool:
        """A row with no parent offers to make the term a root."""
        for role in self.position_roles:
            if row.mark and row[f"{role}_label"] and not row[f"{role}_id"]:
                raise row.error(f"{role}_label is filled but {role}_id is not; fill or clear both")
        return True

    def settle(self, marks: Sequence[tuple[Option, bool]]) -> Sequence[tuple[Option, bool]]:
        """An acceptance holds, since a "no" on the same position may be for a repeated input."""
        settled: dict[tuple[str, str], tuple[Option, bool]] = {}
        for option, mark in sorted(marks, key=lambda pair: not pair[1]):
            settled.setdefault(option.key, (option, mark))
        return list(settled.values())


class NewTermKind(Kind[Result]):
    """Items that each propose a new term. An option is a parent, perhaps with a child to move.

    Attributes:
        addable_statuses: Those of a term that the ontology lacks. A sheet that was made by hand may
            state none.
        unique_status: That of a term whose name the ontology did not have.
    """

    addable_statuses: tuple[str, ...] = ("",)
    unique_status = ""
    follows_hierarchy = True
    adds_terms = True

    def subject_key(self, subject: Subject) -> Hashable:
        return subject.id

    def confidence(self, item: Item) -> float:
        """A term that exists already has none."""
        return super().confidence(item) if item.subject.status in self.addable_statuses else 0

    def edits(self, items: Sequence[Item]) -> Iterator[Edit]:
        for item in items:
            subject = item.subject
            if not item.accepted:
                continue
            if subject.status not in (*self.addable_statuses, _RELEASED):
                message = "%r has the status %r, but is accepted and so exported"
                logger.warning(message, subject.text, subject.status)
            yield from _term_edits(item)
        _warn_of_undecided_proposals([item.subject for item in items if item.accepted])

    def current_option(self, item: Item, option: Option, state: ReviewState) -> Option | None:
        if _has_lost_its_id(option, state):
            return option
        current = super().current_option(item, option, state)
        if not (current and current.child_id):
            return current
        child = state.term(current.child_id)
        return replace(current, child_id=child.id, child_label=child.label) if child else None

    def settled_status(self, item: Item, state: ReviewState) -> DecisionStatus | None:
        if term := state.released(item):
            reason = f"the ontology has it now, as {term.id}"
            if not (missing := self._missing_positions(item, term, state)):
                return DecisionStatus("released", reason)
            checks = choice_fault, self._position_fault
            if not any(check(item, option, state) for option in missing for check in checks):
                return DecisionStatus(
                    "accepted", f"{reason}, but lacks edges that are still exported"
                )
        if (latest := state.new_terms[item.subject.id]).id != item.id:
            return DecisionStatus("superseded", f"it was decided again in batch {latest.batch}")
        return None

    def subject_fault(self, item: Item, state: ReviewState) -> str:
        ontology, id = state.ontology, item.subject.id
        if state.released(item):
            return ""
        if owner := ontology.terms.get(id) or ontology.obsolete.get(id):
            return f"the ontology uses the id {owner.id} for “{owner.label}”; change this term's id"
        return state.derived(_Requests).read(item.subject).fault

    def question_key(self, item: Item, state: ReviewState) -> Hashable:
        return item.subject.id

    def choice_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        name = f"the new term “{option.label}”"
        if _has_lost_its_id(option, state):
            return (
                f"the ontology has given the id of {name} to another; change that term's id first"
            )
        parent = None if option.id in state.ontology.terms else state.new_terms.get(option.id)
        if parent and parent.decision and parent.decision.verdict == "skipped":
            return f"{name} was skipped; accept it first"
        return ""

    def option_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        overtaken = "" if state.released(item) else self._overtaken(item, state)
        return self._position_fault(item, option, state) or overtaken

    def _position_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        if option.child_id:
            child = f"“{option.child_label}” ({option.child_id})"
            if not state.term(option.child_id):
                return f"{child} is obsolete, or gone from the ontology"
            if option.child_id in state.ontology.obsolete:
                return f"{child} is obsolete"
        if state.is_rejected_term(option.id):
            return f"its parent “{option.label}” ({option.id}) was rejected"
        current = self.current_option(item, option, state)
        # A new parent may have been released under another id, which is no replacement.
        is_new = option.id in state.new_terms and option.id not in state.ontology.terms
        stated_id = current.id if current and is_new else option.id
        return change_of_term(option, current, stated_id)

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        if state.is_rejected_term(option.id):
            raise DecisionError(f"“{option.label}” was rejected, so it cannot be a parent")
        child = option.child_id
        if child in state.ontology.terms and not is_own(child, state.scope.prefixes):
            outside = f"outside {option_name('prefixes')}"
            raise DecisionError(f"“{option.child_label}” is {outside}, so it cannot be moved")
        return option if option.id else replace(option, label="")

    def for_export(self, items: Sequence[Item], state: ReviewState) -> list[Item]:
        """Those that can be made, with the new terms that they hang from, in any batch."""
        attached = attached_terms(state)
        wanted = [item for item in items if item.accepted]
        if loose := [item for item in wanted if item.subject.id not in attached]:
            message = (
                "left out, as below or related to a new term that is not accepted: %d, such as “%s”"
            )
            logger.warning(message, len(loose), loose[0].subject.text)
        own = [item.subject.id for item in wanted if item.subject.id in attached]
        ids = reachable("", lambda id: _new_relatives(attached[id], state) if id else own)
        return [self._with_current_options(attached[id], state) for id in ids]

    def _missing_positions(self, item: Item, term: Term, state: ReviewState) -> list[Option]:
        """The accepted positions of a released term that the release has not made in full."""
        options = [self.current_option(item, each, state) or each for each in item.accepted]
        above = state.ontology.ancestors(term.id)
        if term.parents and not any(option.id in above for option in options):
            return []  # The editors have put it elsewhere, which overrules the review.
        below = state.ontology.children(term.id)
        return [
            accepted
            for accepted, option in zip(item.accepted, options, strict=True)
            if (option.id and option.id not in above)
            or (option.child_id and option.child_id not in below)
        ]

    def _overtaken(self, item: Item, state: ReviewState) -> str:
        """What a later release has done with an accepted term's id or name; empty if nothing."""
        if item.decision and item.decision.ontology == state.release:
            return ""
        for id in state.exported_ids(item):
            if term := state.ontology.terms.get(id) or state.ontology.obsolete.get(id):
                fault = f"it was exported as {id}, which is now “{term.label}”"
                return f"{fault}; reject it if that is it"
        if item.subject.status == self.unique_status and (namesakes := state.namesakes(item)):
            gained = f"a term of this name, {namesakes[0].id}"
            return f"the ontology has gained {gained}, in another place"
        return ""

    def _with_current_options(self, item: Item, state: ReviewState) -> Item:
        """A new parent that has been released goes by its real id."""
        assert item.decision
        if term := state.released(item):
            missing = tuple(self._missing_positions(item, term, state))
            item = replace(
                item,
                subject=Subject(term.label, term.id, status=_RELEASED),
                decision=replace(item.decision, accepted=missing),
            )
        assert item.decision
        accepted = (self.current_option(item, option, state) or option for option in item.accepted)
        targets = state.derived(_Requests).read(item.subject).new_targets
        ids = {id: term.id for id in targets if (term := state.term(id))}
        return replace(
            item,
            subject=with_ids_in_text(item.subject, ids),
            decision=replace(item.decision, accepted=tuple(accepted)),
        )


class _Reading(NamedTuple):
    """The new terms that a subject's request and accepted proposals name, or else its fault."""

    new_targets: Sequence[str] = ()
    fault: str = ""


class _Requests(DerivedIndex):
    """Each new term's request, read against today's ontology and the other new terms."""

    def __init__(self, state: ReviewState) -> None:
        super().__init__(state)
        self._known: set[str] | None = None
        self._readings: dict[Subject, _Reading] = {}

    def update(self, items: Sequence[Item]) -> None:
        if self._known is not None and not self._known.issuperset(self.state.proposed_ids(items)):
            self._known, self._readings = None, {}

    def read(self, subject: Subject) -> _Reading:
        if not (cells := _cells(subject)):
            return _Reading()
        state = self.state
        if self._known is None:
            self._known = set(state.new_terms)
            labels = {id: item.subject.text for id, item in state.new_terms.items()}
            ids = {id: id for id in labels}
            self._targets = TargetFinder(state.ontology, state.scope.prefixes, labels, ids)
        if subject not in self._readings:
            term = Term(subject.id, subject.text, synonyms=tuple(map(Synonym, subject.synonyms)))
            try:
                named = named_terms(self._reader.completed(term, cells, self._targets.find))
                self._readings[subject] = _Reading([id for id in named if id in self._known])
            except OntograftError as error:
                self._readings[subject] = _Reading(fault=str(error))
        return self._readings[subject]

    @cached_property
    def _reader(self) -> RequestReader:
        return RequestReader(self.state.ontology)


def _has_lost_its_id(option: Option, state: ReviewState) -> bool:
    """Whether an option means a new term under review, whose id a release has given to another."""
    ontology, new = state.ontology, state.new_terms.get(option.id)
    owner = ontology.terms.get(option.id) or ontology.obsolete.get(option.id)
    if not (new and owner) or state.released(new) or is_same_label(owner.label, new.subject.text):
        return False
    return is_same_label(option.label, new.subject.text)


def attached_terms(state: ReviewState) -> dict[str, Item]:
    """By id, the accepted new terms that hold, and whose new parents and children all do."""
    terms = {
        item.subject.id: item
        for item in state.accepted_terms()
        if decision_status(item, state).state == "accepted"
    }
    dependants = defaultdict(list)
    for id, item in terms.items():
        for relative in _new_relatives(item, state):
            dependants[relative if relative in terms else ""].append(id)
    loose = reachable("", lambda id: dependants.get(id, ()))
    return {id: item for id, item in terms.items() if id not in loose}


def _term_edits(item: Item) -> Iterator[Edit]:
    subject, first = item.subject, item.accepted[0]
    drafts = (p.value for p in subject.proposals if p.accepted and p.part == DRAFTED_DEFINITION)
    if subject.status != _RELEASED:
        yield CreateTerm(
            item.origin(first),
            subject.id,
            subject.text,
            subject.definition or next(drafts, ""),
            subject.synonyms,
            _cells(subject),
            evidence=first.evidence,
        )
    for option in item.accepted:
        origin = item.origin(option)
        if option.id:
            yield AddParent(origin, subject.id, option.id)
        if option.child_id:
            yield AddParent(origin, option.child_id, subject.id)
        if option.id and option.child_id:
            yield RemoveParent(origin, option.child_id, option.id)


def _cells(subject: Subject) -> Cells:
    """A term's request, and the axioms that were proposed for it and accepted."""
    accepted = (each for each in subject.proposals if each.accepted)
    return (
        *subject.request,
        *((p.part, p.value) for p in accepted if p.part != DRAFTED_DEFINITION),
    )


def _warn_of_undecided_proposals(subjects: Sequence[Subject]) -> None:
    counts = Counter(
        part
        for subject in subjects
        for part in {each.part for each in subject.proposals if each.accepted is None}
    )
    if counts:
        logger.warning(
            "proposals that nobody has accepted are left out: %s",
            ", ".join(f"{part} for {counts[part]} of the terms" for part in sorted(counts)),
        )


def _new_relatives(item: Item, state: ReviewState) -> list[str]:
    """The terms that no release has, among a new term's accepted parents, children and targets."""
    ids = [id for option in item.accepted for id in (option.id, option.child_id)]
    ids += state.derived(_Requests).read(item.subject).new_targets
    unreleased = (id for id in ids if id and id not in state.ontology.terms)
    return [id for id in unreleased if not (term := state.term(id)) or term.id == id]


def _status(row: Row) -> str:
    return one_line(row["status"]).casefold()
