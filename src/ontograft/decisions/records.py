"""The records of a review: items, their options, and the decisions on them.

Every job's suggestions take this one form, whether they come from Python, a sheet or the store.
The store saves the fields by name, so their names are part of its format.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

Verdict = Literal["accepted", "rejected", "skipped", "comment"]


def now() -> str:
    """The time in UTC, as a decision records it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, slots=True)
class Origin:
    """Where an option was read, for a message: a sheet's name, and a place such as "row 3"."""

    source: str
    place: str


@dataclass(frozen=True, slots=True)
class TermProposal:
    """A further part of a new term. It is exported only if the term and it are both accepted.

    Attributes:
        part: "relations" for one relation, "equivalent_to" or "drafted_definition".
        value: Such as "part_of EX:5", "EX:1 and part_of some EX:5", or a definition's text.
        label: The same with labels in place of ids.
        confidence: The probability that it is right; None for what a curator typed.
        evidence: Why, in words.
        accepted: None until a person has said.
    """

    part: str
    value: str
    label: str = ""
    confidence: float | None = None
    evidence: str = ""
    accepted: bool | None = None

    @property
    def key(self) -> str:
        """What tells it from the term's other proposals."""
        return f"{self.part} {self.value}"


@dataclass(frozen=True, slots=True)
class Subject:
    """What an item asks about: a term, or a text.

    Attributes:
        text: The label, phrase, mention or sentence.
        status: The job's verdict, the kind of finding, or "negated".
        other_id: A new term's namesake, or the parent that a finding doubts.
        context: The text around a phrase or mention.
        start: Where a mention starts in its text. `context` starts there at `context_start`.
        request: The other filled cells of a new term's request, each with its header.
        proposals: A new term's proposed relations and definitions.
    """

    text: str
    id: str = ""
    iri: str = ""
    definition: str = ""
    synonyms: tuple[str, ...] = ()
    status: str = ""
    other_id: str = ""
    other_label: str = ""
    doc: str = ""
    context: str = ""
    start: int = 0
    context_start: int = 0
    request: tuple[tuple[str, str], ...] = ()
    proposals: tuple[TermProposal, ...] = ()


@dataclass(frozen=True, slots=True)
class Option:
    """One answer to an item: a parent or a term. With no `id` it is a root, or a missing term.

    Attributes:
        confidence: None for what a curator picked.
        child_id: The term that would move below a new one.
        predicate, iri, status: Those of a mapping.
        note, model: Those of a proposed term.
        origin: The row that it was read from. It is not stored.
    """

    id: str = ""
    label: str = ""
    confidence: float | None = None
    evidence: str = ""
    child_id: str = ""
    child_label: str = ""
    predicate: str = ""
    iri: str = ""
    status: str = ""
    note: str = ""
    model: str = ""
    origin: Origin | None = field(default=None, compare=False, repr=False)

    @property
    def key(self) -> tuple[str, str]:
        """What makes two options the same answer. For a mapping, its IRI and its predicate do."""
        return (self.iri, self.predicate) if self.iri else (self.id or self.label, self.child_id)


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict, or a comment, which leaves the verdict as it is.

    Attributes:
        model: What made the suggestions.
        ontology: A digest of the release that the curator saw.
        bulk: Whether it was accepted with others, unseen. It is then no part of a gold set.
        parts: The `key` of each of a new term's proposals that was accepted with it. With None,
            they stay as its sheet marked them.
    """

    verdict: Verdict
    reviewer: str
    time: str
    model: str
    ontology: str
    accepted: tuple[Option, ...] = ()
    rejected: tuple[Option, ...] = ()
    comment: str = ""
    bulk: bool = False
    parts: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """One question to a curator.

    Attributes:
        rows: Which rows of its batch's sheet it came from, counted from 0.
        version: Rises whenever the verdict changes, so that two curators cannot miss each other.
        step: When the verdict was given, as a number that rises through the whole store.
        model: What made its options, if not the batch's model.
        kind: The name of its job's `Kind`, which is also its batch's.
        ruled_out: Options that a sheet marked as wrong, while it left the others undecided.
    """

    subject: Subject
    options: tuple[Option, ...]
    rows: tuple[int, ...] = ()
    id: int = 0
    batch: int = 0
    version: int = 0
    decision: Decision | None = None
    step: int = 0
    comments: tuple[Decision, ...] = ()
    model: str = ""
    kind: str = ""
    ruled_out: tuple[Option, ...] = ()

    @property
    def accepted(self) -> tuple[Option, ...]:
        """The options that were accepted; none if it is undecided or rejected."""
        return self.decision.accepted if self.decision else ()

    @property
    def is_decided(self) -> bool:
        """Whether it is accepted or rejected. A skipped item is not."""
        return bool(self.decision and self.decision.verdict != "skipped")

    @property
    def is_rejected(self) -> bool:
        """Whether it was rejected as a whole."""
        return bool(self.decision and self.decision.verdict == "rejected")

    @property
    def bulk(self) -> bool:
        """Whether it was accepted unseen, by a threshold."""
        return bool(self.decision and self.decision.bulk)

    @property
    def remarks(self) -> str:
        """The comments on one line, each with its author unless all are by the item's reviewer."""
        authors = {comment.reviewer for comment in self.comments} - {""}
        is_own = authors <= {self.decision.reviewer if self.decision else ""}
        texts = (
            c.comment if is_own or not c.reviewer else f"{c.reviewer}: {c.comment}"
            for c in self.comments
        )
        return " ".join("; ".join(texts).split())

    def verdicts(self) -> list[tuple[Option, bool]]:
        """Each option that has been judged, with whether it is right."""
        rejected = self.decision.rejected if self.decision else ()
        judged = {option.key for option in (*self.accepted, *rejected)}
        rejected += tuple(option for option in self.ruled_out if option.key not in judged)
        return [*((o, True) for o in self.accepted), *((o, False) for o in rejected)]

    def map_options(self, change: Callable[[Option], Option]) -> "Item":
        """A copy with a change made to every option, offered or judged."""
        decision = self.decision
        if decision:
            accepted, rejected = map(change, decision.accepted), map(change, decision.rejected)
            decision = replace(decision, accepted=tuple(accepted), rejected=tuple(rejected))
        options, ruled_out = tuple(map(change, self.options)), tuple(map(change, self.ruled_out))
        return replace(self, options=options, ruled_out=ruled_out, decision=decision)

    def origin(self, option: Option) -> Origin:
        """Where one of its options came from. With no row to name, the item goes by its text."""
        return option.origin or Origin("the decisions", f"“{self.subject.text}”")


@dataclass(frozen=True, slots=True)
class Batch:
    """The items of one sheet.

    Attributes:
        job: What was run on the sheet; empty if it was a command's output already.
        column: The sheet's column of labels or texts, if the user named one.
        relation: What the hierarchy followed, if not is-a.
        title: What the curator called it, if not by its sheet's `name`.
        sheet_name: The sheet of a workbook that the curator chose.
        renamed: The roles that the curator gave to further columns, by their names.
    """

    kind: str
    name: str
    job: str
    column: str
    model: str
    relation: str
    time: str
    id: int = 0
    title: str = ""
    sheet_name: str = ""
    renamed: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class GivenId:
    """An id that an export gave out, and what its term is known by. Texts are folded.

    Attributes:
        source: The name of the sheet that held the term; empty for an item of the store.
        placeholder: What the source calls the term, such as new:1.
        parents: The ids of old parents and the labels of new ones. A root's one parent is "".
    """

    id: str
    source: str
    placeholder: str
    label: str
    definition: str = ""
    parents: tuple[str, ...] = ()
