"""`Kind`: what one job's suggestions mean to the code that reviews and exports them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import ClassVar, Generic

from ontograft.core.edits import Edit
from ontograft.core.inputs import Inputs
from ontograft.core.scope import Scope
from ontograft.core.sheets import Result, Sheet, SheetReading
from ontograft.core.state import DecisionStatus, ReviewState, is_same_label
from ontograft.decisions import Item, Option, Subject
from ontograft.errors import DecisionError
from ontograft.runtime.files import FilePath
from ontograft.tables import Table

Question = tuple[Subject, Sequence[Option]]
"""What a curator is asked about, and the answers on offer, the best first."""
Writer = Callable[[Sequence[Item], Scope, FilePath | None, str | None], None]
"""Writes judged items to a path or to standard output, given the `format` that the user named."""
PLAIN_TABLE = "table"
"""The name in `Kind.writers` for CSV, a workbook and the other formats of a table."""


class Kind(ABC, Generic[Result]):
    """One job's suggestions as items to decide, and what each decision then means.

    A subclass needs a `name`, a `sheet` and `questions`, and `edits` or `writers` to export
    anything. The other methods suit a job whose options are terms of the ontology.

    Attributes:
        name: A singular noun. The store records it with each batch.
        sheet: The reader and writer of its sheet.
        changes_ontology: Whether its decisions mean `edits`, and so can go in any change format.
        writers: Its other formats, by name, the usual one first. Kinds that have the same function
            for a format can share a file.
        follows_hierarchy: Whether its decisions hold only along the relation they were made for.
        adds_terms: Whether each subject is a new term, which other items may then name.
        has_target: Whether its options are terms of a second ontology.
        judges_every_option: Whether each option is right or wrong by itself, and not a rival.
        remembers_rejections: Whether an export keeps a sheet's rejections for the job's next run.
        retires_terms: Whether it has `retired_terms`, and sees to it that its own items agree.
        predicates: Those among which a curator can choose for an option, in the order offered.
    """

    name: ClassVar[str]
    sheet: Sheet[Result]
    changes_ontology: ClassVar[bool] = True
    writers: ClassVar[Mapping[str, Writer]] = MappingProxyType({})
    follows_hierarchy: ClassVar[bool] = False
    adds_terms: ClassVar[bool] = False
    has_target: ClassVar[bool] = False
    judges_every_option: ClassVar[bool] = False
    remembers_rejections: ClassVar[bool] = False
    retires_terms: ClassVar[bool] = False
    predicates: ClassVar[tuple[str, ...]] = ()

    # From results or a sheet to items

    @abstractmethod
    def questions(self, result: Result, position: int, inputs: Inputs | None) -> Iterable[Question]:
        """What there is to decide about the result for the input at `position`."""

    def subject_key(self, subject: Subject) -> Hashable:
        """Questions with equal keys are asked once."""
        return subject

    def items(self, results: Iterable[Result], inputs: Inputs | None) -> list[Item]:
        """The undecided items of some results. An item's `rows` are the positions of its inputs."""
        subjects: dict[Hashable, Subject] = {}
        options: dict[Hashable, dict[tuple[str, str], Option]] = {}
        positions: dict[Hashable, list[int]] = {}
        for position, result in enumerate(results):
            for subject, offered in self.questions(result, position, inputs):
                key = self.subject_key(subject)
                subjects.setdefault(key, subject)
                positions.setdefault(key, []).append(position)
                known = options.setdefault(key, {})
                for option in offered:
                    known.setdefault(option.key, option)
        return [
            Item(subject, tuple(options[key].values()), tuple(positions[key]), kind=self.name)
            for key, subject in subjects.items()
        ]

    def read(self, table: Table, options: SheetReading, *, marked_only: bool = False) -> list[Item]:
        """The items of a sheet; see `Sheet.read`."""
        return self.sheet.read(table, options, self.name, marked_only=marked_only)

    # Thresholds

    def confidence(self, item: Item) -> float:
        """The probability that an item's first option is right, by which a queue is sorted."""
        first = item.options[0].confidence if item.options else None
        return first or 0

    def objection(self, item: Item, option: Option) -> str:
        """Why a threshold must leave an option to a person, however sure it is; else empty."""
        return ""

    # From decisions to edits

    def edits(self, items: Sequence[Item]) -> Iterable[Edit]:
        """The edits that some judged items ask for. The items are in the order of their verdicts.

        They need no checking here: `Decisions.to_changes` does that for all kinds together.
        """
        return ()

    def listing(self, items: Sequence[Item], scope: Scope) -> tuple[Sequence[str], list[list[str]]]:
        """For a kind that changes no ontology, the columns and rows that a terminal shows."""
        rows = [[i.subject.text, option.id, option.label] for i in items for option in i.accepted]
        return ["subject", "id", "label"], rows

    def write_back(
        self,
        sheet: Callable[[], Table],
        items: Sequence[Item],
        scope: Scope,
        path: FilePath | None,
        format: str | None,
    ) -> bool:
        """Write the file that the items were read from, with their verdicts added.

        A kind does so if that file is in the format that is asked for, as SSSOM may be. With False,
        nothing was written, and one of the `writers` is used. `sheet` reads the file.
        """
        return False

    # Decisions that are kept while the ontology changes

    def question_key(self, item: Item, state: ReviewState) -> Hashable:
        """What the items of different batches share if they ask the same."""
        subject = item.subject
        return subject.iri or (state.ontology.iri(subject.id) if subject.id else subject.text)

    def retired_terms(self, item: Item) -> Mapping[str, str]:
        """The terms that an item's acceptance makes obsolete, with their replacements' labels."""
        return {}

    def choice_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        """A reason of this kind's own for `status.choice_fault`."""
        return ""

    def current_option(self, item: Item, option: Option, state: ReviewState) -> Option | None:
        """An option with today's ids and labels, or None if a term of it is gone."""
        if not option.id:
            return option
        term = state.term(option.id)
        if not term or (term.id not in state.ontology.terms and not self.adds_terms):
            return None
        if (option.id, option.label) == (term.id, term.label):
            return option
        return replace(option, id=term.id, label=term.label)

    def subject_fault(self, item: Item, state: ReviewState) -> str:
        """Why an item can no longer be accepted at all; empty if it can."""
        return ""

    def option_fault(self, item: Item, option: Option, state: ReviewState) -> str:
        """Why an option that was accepted needs another look; empty if it does not."""
        return change_of_term(option, self.current_option(item, option, state), option.id)

    def settled_status(self, item: Item, state: ReviewState) -> DecisionStatus | None:
        """The status of an accepted item that is released or superseded; else None."""
        return None

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        """A live option that a curator accepts on the page, with only the fields of this kind.

        Raises:
            DecisionError: It is no answer to this item.
        """
        if not option.id:
            raise DecisionError("choose a term")
        return replace(option, child_id="", child_label="")

    def implied_rejections(self, item: Item, accepted: Sequence[Option]) -> list[Option]:
        """The options that are wrong if these are right, though the curator did not say so."""
        return []

    def for_export(self, items: Sequence[Item], state: ReviewState) -> list[Item]:
        """Some stored items whose decisions hold, as an export should take them."""
        return list(items)


def change_of_term(option: Option, current: Option | None, stated_id: str | None) -> str:
    """What has become of an option's term, in words; empty if it is the same.

    Args:
        current: The option as it is today, or None if its term is gone.
        stated_id: The id by which the ontology knows the term that was accepted.
    """
    name = f"“{option.label}” ({option.id})"
    if current is None:
        return f"{name} is obsolete, or gone from the ontology"
    if current.id != stated_id:
        return f"{name} is replaced by “{current.label}” ({current.id})"
    if option.label and not is_same_label(current.label, option.label):
        return f"{name} is now called “{current.label}”"
    return ""
