"""The review as the page works it: batches in, suggestions out, decisions back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import RLock

from ontograft.core.assistant import Assistant, assistant_class, check_count
from ontograft.core.ids import placeholder_number
from ontograft.core.inputs import Inputs
from ontograft.core.registry import jobs
from ontograft.core.state import ReviewState, is_same_label
from ontograft.core.status import choice_fault, current_option, kind_of, load_state, subject_fault
from ontograft.core.workspace import Workspace
from ontograft.decisions import (
    Batch,
    ConflictError,
    Decision,
    Item,
    Option,
    Store,
    UndoneDecision,
    Verdict,
)
from ontograft.decisions.records import now
from ontograft.errors import DecisionError, OntograftError, OptionError, UnknownTermError
from ontograft.review.feed import ChangeFeed
from ontograft.review.intake import OPEN, BatchRequest, Intake
from ontograft.review.tasks import BackgroundTask, TaskQueue
from ontograft.review.uploads import Upload
from ontograft.runtime.cache import digest

# If less than this share of the suggested terms are the ontology's, the store is another's.
_LEAST_KNOWN_SHARE = 0.05


@dataclass(frozen=True)
class Answer:
    """What a curator says about an item.

    Attributes:
        version: The item's, as it was shown.
        rejected: The options that were seen and found wrong.
        parts: The keys of the proposals that are accepted with a new term, if they were shown.
    """

    item: int
    version: int
    verdict: Verdict
    accepted: tuple[Option, ...] = ()
    rejected: tuple[Option, ...] = ()
    comment: str = ""
    parts: tuple[str, ...] | None = None


class ReviewSession:
    """One store under review in one workspace, whose jobs it keeps told of every decision.

    Attributes:
        state: The store's content. Use it only within `current`.
        assistants: By the name of their job.
        name: Tells this session from that of another file or release.
    """

    def __init__(self, workspace: Workspace, store: Store) -> None:
        self.workspace, self.store, self.tasks = workspace, store, TaskQueue()
        self.assistants: dict[str, Assistant] = {
            job.name: assistant_class(job)(workspace, job) for job in jobs("kind")
        }
        self._assistants_by_kind = {each.kind.name: each for each in self.assistants.values()}
        self._lock, self.feed = RLock(), ChangeFeed()
        self._texts: tuple[int, Inputs] | None = None
        self._load()
        self.name = digest(str(store.path.resolve()), self.state.release)
        workspace.current_state = self.current
        for kind in {batch.kind for batch in self.state.batches.values()}:
            self.assistant(kind).resume()

    @contextmanager
    def current(self) -> Iterator[ReviewState]:
        """Keep other threads out, and take in what another server has written to the same file."""
        with self._lock:
            if self.store.outside_version() != self._loaded_version:
                self._load()
            yield self.state

    def assistant(self, kind: str) -> Assistant:
        """The assistant of the job whose items are of this kind."""
        return self._assistants_by_kind[kind]

    def is_of_another_ontology(self) -> bool:
        """Whether hardly any of the terms that the batches suggest are the ontology's."""
        with self.current() as state:
            items = (item for item in state.items.values() if not kind_of(item).has_target)
            firsts = {(option.id, option.label) for item in items for option in item.options[:1]}
            named = [(id, label) for id, label in firsts if id and id not in state.new_terms]
        known = 0
        for id, label in named:
            term = state.ontology.terms.get(state.ontology.id(id))
            if term and is_same_label(label or term.label, term.label):
                known += 1
        return known < _LEAST_KNOWN_SHARE * len(named)

    # Batches

    def submit(self, request: BatchRequest) -> BackgroundTask:
        """Start a job, or open an output. The task names the new batch when it is done."""
        runnable = [name for name, assistant in self.assistants.items() if assistant.form]
        if request.job not in (OPEN, *runnable):
            raise OptionError(f"the jobs are {', '.join(runnable)} and {OPEN}")
        name = request.title or (request.sheet.name if request.sheet else request.job)
        return self.tasks.start(name, lambda: self._add_batch(request))

    def suggest_again(self, batch: int) -> BackgroundTask:
        """Run a batch's job for its undecided items, with today's model, release and decisions."""
        with self.current() as state:
            own = state.batch(batch)
        if own.job not in self.repeatable_jobs:
            raise OptionError(f"only {', '.join(self.repeatable_jobs)} can be run again on a batch")
        return self.tasks.start(own.name, lambda: self._revise_batch(batch))

    @property
    def repeatable_jobs(self) -> list[str]:
        """The jobs for which `suggest_again` works."""
        return [name for name, assistant in self.assistants.items() if assistant.can_repeat]

    def remove(self, batch: int) -> None:
        """Hide a batch until it is restored, unless it holds a decision or a comment."""
        with self.current() as state:
            self.store.remove(state.batch(batch).id)
            self._load()

    def removed(self) -> dict[int, Batch]:
        """The batches that can be restored, by id."""
        return {batch.id: batch for batch in self.store.batches(removed=True)}

    def restore(self, id: int) -> None:
        """Bring a batch back. Its new terms are numbered anew if others took their numbers."""
        with self.current() as state:
            if not (batch := self.removed().get(id)):
                return
            items = self.store.items(id)
            if not state.new_terms.keys().isdisjoint(state.proposed_ids(items)):
                assistant = self.assistant(batch.kind)
                self.store.revise(assistant.admit(items, batch.name, bool(batch.job), state))
            self.store.restore(id)
            self._load()

    def texts(self, batch: int) -> Inputs:
        """The texts that a batch's job ran on, in which a curator can add items."""
        own = self.state.batch(batch)
        assistant = self.assistant(own.kind)
        if not (own.job and assistant.takes_additions):
            raise OptionError(
                "mentions can be added only where the page itself annotated the texts"
            )
        if not self._texts or self._texts[0] != batch:
            with Upload.of_batch(own, self.store.sheet(batch)).as_file() as path:
                self._texts = batch, assistant.read_inputs(path, own.column)
        return self._texts[1]

    def add_item(self, batch: int, number: int, start: int, end: int) -> Item:
        """The item for some words of a batch's text, which is added unless the batch has it."""
        with self.current() as state:
            inputs, assistant = self.texts(batch), self.assistant(state.batch(batch).kind)
        check_text_number(number, inputs)
        item = assistant.added_item(inputs, number, start, end)
        with self.current() as state:
            same = (other for other in state.items_of(batch) if other.subject == item.subject)
            if not (saved := next(same, None)):
                check_count(len(state.items_of(batch)) + 1, state.batch(batch).name, "items")
                state.add_item(saved := self.store.add_item(batch, item))
            return saved

    def change_id(self, item: int, id: str) -> None:
        """Give a new term another id, or with none a placeholder, wherever the store names it."""
        with self.current() as state:
            own = state.item(item)
            if id == own.subject.id or (not id and placeholder_number(own.subject.id)):
                return
            change = self.assistant(own.kind).id_change(own, id, state)
            naming = (i for i in state.items.values() if kind_of(i).adds_terms and change(i) != i)
            self.store.rewrite([other.id for other in naming], change)
            self._load()

    # Decisions

    def suggestions(self, items: Sequence[Item]) -> list[list[Option]]:
        """For some items of one batch, the options as they stand after every decision so far."""
        return self.assistant(items[0].kind).rerank(items, self.state) if items else []

    def decide(self, answers: Sequence[Answer], reviewer: str, bulk: bool = False) -> list[Item]:
        """Save some answers as one step, or none of them. Gives the items that this changed.

        Raises:
            ConflictError: An item has changed since it was shown.
            DecisionError: An answer could not be exported, alone or with the others.
        """
        with self.current() as state:
            items = [state.item(answer.item) for answer in answers]
            for item, answer in zip(items, answers, strict=True):
                if answer.verdict != "comment" and answer.version < item.version:
                    raise ConflictError(item)
            bulk = bulk or len(answers) > 1
            decisions = [
                _checked_decision(item, answer, state, reviewer, bulk)
                for item, answer in zip(items, answers, strict=True)
            ]
            try:
                self._refuse_clashes(items, decisions)
                saved = self.store.record(
                    (answer.item, answer.version, decision)
                    for answer, decision in zip(answers, decisions, strict=True)
                )
            except ConflictError:  # Another session has the same store, and was quicker.
                self._load()
                raise
            except OntograftError:
                state.update(items)  # This undoes what the check for clashes has tried.
                raise
            state.update(saved)
            return saved

    def undo(self, batch: int, reviewer: str) -> list[UndoneDecision]:
        """Take back a reviewer's last step in a batch."""
        with self.current() as state:
            undone = self.store.undo(state.batch(batch).id, reviewer)
            state.update([each.item for each in undone])
            return undone

    def _refuse_clashes(self, items: Sequence[Item], decisions: Sequence[Decision]) -> None:
        """What could not be exported is refused now, while the curator is looking at it."""
        pairs = zip(items, decisions, strict=True)
        accepted = [
            replace(item, decision=decision) for item, decision in pairs if decision.accepted
        ]
        for kind in dict.fromkeys(item.kind for item in accepted):
            own = [item for item in accepted if item.kind == kind]
            self.assistant(kind).refuse_clashes(own, self.state)

    def _load(self) -> None:
        version = self.store.outside_version()
        self.state = load_state(self.workspace.scope, self.store)
        self._loaded_version = version

    def intake(self, reviewer: str = "") -> Intake:
        """What makes batches. `reviewer` is the author of any marks that their sheets come with."""
        with self.current() as state:
            stamp = Decision("comment", reviewer, now(), self.workspace.model, state.release)
        return Intake(self.workspace, self.assistants, stamp)

    def _add_batch(self, request: BatchRequest) -> int:
        batch, sheet, items = self.intake(request.reviewer).take(request)
        assistant = self.assistant(batch.kind)
        assistant.prepare(items)
        with self.current() as state:
            items = assistant.admit(items, sheet.name, bool(batch.job), state)
            batch = self.store.add(batch, sheet.data, items)
            state.add(batch, self.store.items(batch.id))
        return batch.id

    def _revise_batch(self, id: int) -> int:
        with self.current() as state:
            batch, sheet = state.batch(id), self.store.sheet(id)
            undecided = (item for item in state.items_of(id) if not item.is_decided)
            waiting = [item for item in undecided if not kind_of(item).subject_fault(item, state)]
        if not waiting:
            return id
        with Upload.of_batch(batch, sheet).as_file() as path:
            fresh = self.assistants[batch.job].suggest_again(path, batch.column, waiting)
        with self.current():
            self.store.revise(
                replace(item, subject=new.subject, options=new.options, model=self.workspace.model)
                for item, new in zip(waiting, fresh, strict=True)
            )
            self._load()
        return id


def _checked_decision(
    item: Item, answer: Answer, state: ReviewState, reviewer: str, bulk: bool
) -> Decision:
    """An answer with the ontology's own ids and labels, and only the parts that its verdict has."""
    bare = Decision(answer.verdict, reviewer, now(), state.model(item), state.release, bulk=bulk)
    if answer.verdict == "comment":
        if not answer.comment.strip():
            raise DecisionError("the comment is empty")
        return replace(bare, comment=answer.comment.strip())
    if answer.verdict == "skipped":
        return bare
    accepted = {}
    if answer.verdict == "accepted":
        if fault := subject_fault(item, state):
            raise DecisionError(f"this cannot be accepted: {fault}")
        choices = (_checked_choice(item, option, state) for option in answer.accepted)
        accepted = {option.key: option for option in choices}
        if not accepted:
            raise DecisionError("choose what to accept")
    wrong = [*answer.rejected, *kind_of(item).implied_rejections(item, list(accepted.values()))]
    shown = filter(None, (current_option(item, option, state) for option in wrong))
    # Only a sentence can have a term that the ontology lacks among its negatives.
    named = (option for option in shown if option.id or kind_of(item).judges_every_option)
    rejected = {option.key: option for option in named if option.key not in accepted}
    return replace(
        bare,
        accepted=tuple(accepted.values()),
        rejected=tuple(rejected.values()),
        parts=answer.parts if accepted and item.subject.proposals else None,
    )


def _checked_choice(item: Item, given: Option, state: ReviewState) -> Option:
    option = current_option(item, given, state)
    if not option:
        raise UnknownTermError(f"the ontology has no live term {given.child_id or given.id!r}")
    if fault := choice_fault(item, option, state):
        raise DecisionError(f"this cannot be accepted: {fault}")
    return kind_of(item).checked_choice(item, option, state)


def check_text_number(number: int, inputs: Inputs) -> None:
    if not 0 < number <= len(inputs.texts):
        raise OptionError(f"the texts are numbered from 1 to {len(inputs.texts):,}")
