"""`Assistant`: what one job does for the review page, from an upload to the card of each item."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from ontograft.core.earlier import EarlierVerdicts
from ontograft.core.inputs import Inputs, read_texts
from ontograft.core.job import RankingJob
from ontograft.core.registry import JobEntry
from ontograft.core.state import ReviewState
from ontograft.core.term_search import Hit
from ontograft.core.workspace import Workspace
from ontograft.decisions import Item, Option
from ontograft.errors import InputError, OptionError
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, source_name
from ontograft.tables import TEXT_COLUMNS, Cell, Table

MAX_ITEMS = 20_000
# How many options a job gives for each item: one for each of the keys 1 to 9.
OPTION_COUNT = 9
HIT_COUNT = 12
PICKED = "chosen by a curator"


@dataclass(frozen=True)
class JobForm:
    """How the start page offers a job.

    Attributes:
        hint: What its sheet must hold, or what it finds.
        placeholder: Shown in the box for pasted rows.
        takes_sheet: False for a job that runs on the ontology alone, through `make_sheet`.
    """

    title: str
    hint: str
    placeholder: str = ""
    takes_sheet: bool = True
    is_available: bool = True


class MadeSheet(NamedTuple):
    """A sheet that the server made, which a batch keeps as it would an uploaded output."""

    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


class Assistant:
    """One job's part in the review page. As it is, it serves any `RankingJob` on a list of texts.

    A method that takes the `state` is called with the review locked, so it must be quick. The
    others run in the background.

    Attributes:
        can_repeat: Whether the sheet alone decides which items there are, so that
            `suggest_again` can renew their options.
        roles: The columns that its job reads, the one of labels or texts first, with their usual
            names.
        takes_additions: Whether a curator can add items by selecting words; see `added_item`.
    """

    can_repeat: ClassVar[bool] = False
    roles: ClassVar[Mapping[str, Sequence[str]]] = MappingProxyType({"text": TEXT_COLUMNS})
    takes_additions: ClassVar[bool] = False

    def __init__(self, workspace: Workspace, entry: JobEntry) -> None:
        self.workspace, self.entry, self.kind = workspace, entry, entry.kind

    # Starting a batch

    @property
    def form(self) -> JobForm | None:
        """None for a job whose outputs the page can open, but which it cannot run."""
        if not self.entry.has("job"):
            return None
        summary = (inspect.getdoc(self.entry.load("job")) or "").partition("\n")[0]
        return JobForm(f"Run {self.entry.name}", summary)

    @classmethod
    def is_document(cls, path: FilePath) -> bool:
        """Whether the job takes an upload as running text, and not as a table."""
        return False

    @classmethod
    def read_inputs(cls, path: FilePath, column: str) -> Inputs:
        """The texts of an uploaded sheet. `column` is theirs, if the user named it."""
        return read_texts(path, text=column or None)

    @classmethod
    def read_table(cls, path: FilePath, column: str) -> Table:
        """An uploaded sheet, with its rows as the `rows` of its items count them."""
        table = cls.read_inputs(path, column).table
        assert table is not None
        return table

    def suggest(self, path: FilePath, column: str) -> list[Item]:
        """Run the job on an uploaded sheet."""
        inputs = self.read_inputs(path, column)
        check_count(len(inputs.texts), path, "texts")
        return self._job.suggest(inputs).items()

    def suggest_again(self, path: FilePath, column: str, items: Sequence[Item]) -> list[Item]:
        """For each of some undecided items of a sheet, the item that the job would make today."""
        # The whole sheet, since a text's neighbours may settle its abbreviations.
        by_rows = {item.rows: item for item in self.suggest(path, column)}
        return [by_rows[item.rows] for item in items]

    def make_sheet(self) -> MadeSheet:
        """Run a job whose form takes no sheet."""
        raise OptionError("choose a file, or paste some rows")

    def recognises(self, path: FilePath, table: Table | None) -> bool:
        """Whether an upload holds this job's results in another tool's format."""
        return False

    def convert(self, path: FilePath, table: Table | None) -> MadeSheet | None:
        """This job's sheet for an upload in a format that has no place for marks; else None.

        `table` is the upload as a table, if it can be read as one.
        """
        return None

    def with_texts(self, items: list[Item], path: FilePath, column: str) -> list[Item]:
        """The items of an output, completed from the texts that it was made from."""
        return items

    def prepare(self, items: Sequence[Item]) -> None:
        """Build what `rerank` will need for a new batch, while the wait has a progress bar."""

    def resume(self) -> None:
        """Start to build, without waiting, what the stored batches of this job need."""

    def admit(self, items: list[Item], name: str, was_run: bool, state: ReviewState) -> list[Item]:
        """The items of the sheet `name` as the store is to keep them, beside those that it has."""
        return items

    # Showing an item

    def rerank(self, items: Sequence[Item], state: ReviewState) -> list[list[Option]]:
        """For some items of one batch, the options as they stand after every decision so far."""
        return [self.live_options(item, state) for item in items]

    def live_options(self, item: Item, state: ReviewState) -> list[Option]:
        """An item's options with today's ids and labels, less those that are gone or ruled out."""
        current = (self.kind.current_option(item, option, state) for option in open_options(item))
        return [option for option in current if option]

    def subject_term(self, item: Item, state: ReviewState) -> tuple[Ontology, str] | None:
        """If an item asks about a live term, its ontology and id."""
        return None

    def option_ontology(self, item: Item, state: ReviewState) -> Ontology | None:
        """The ontology that an item's options are terms of, if it is loaded."""
        return state.ontology

    def details(self, item: Item, state: ReviewState) -> dict[str, Any]:
        """Further data for an item's card, which only this kind's view reads."""
        return {}

    def warning(self, item: Item, option: Option, state: ReviewState) -> str:
        """What a curator should know before accepting an option; else empty."""
        return ""

    def text_pieces(self, text: str, number: int, batch: int, state: ReviewState) -> list[Any]:
        """With `takes_additions`, one of a batch's texts, cut where its items start and end."""
        raise NotImplementedError

    def added_item(self, inputs: Inputs, number: int, start: int, end: int) -> Item:
        """With `takes_additions`, the item for some selected words of the text with this number."""
        raise NotImplementedError

    def search(self, item: Item, query: str, state: ReviewState) -> list[Hit]:
        """Other terms that could answer an item."""
        return self.workspace.search(query, HIT_COUNT)

    def picked_option(self, hit: Hit) -> Option:
        """The option that a curator makes by picking a term."""
        return Option(hit.id, evidence=PICKED)

    # Deciding

    def bulk_objection(self, state: ReviewState) -> Callable[[Item, Option], str]:
        """A function that says why other batches keep an option from being accepted unseen."""
        earlier = state.derived(EarlierVerdicts)

        def objection(item: Item, option: Option) -> str:
            if found := earlier.standing(item, option):
                _, theirs, is_right = found
                if not is_right:
                    return "rejected in another batch"
                if theirs.predicate == option.predicate:
                    return ""
            is_answered = any(other.accepted and not other.bulk for other in earlier.of(item))
            return "decided otherwise in another batch" if is_answered else ""

        return objection

    def id_change(self, item: Item, id: str, state: ReviewState) -> Callable[[Item], Item]:
        """For a kind that adds terms, what giving an item's term another id does to any item."""
        raise OptionError("only a new term has an id to change")

    def refuse_clashes(self, items: Sequence[Item], state: ReviewState) -> None:
        """Raise a `DecisionError` if these acceptances could not be exported with the others."""

    @cached_property
    def _job(self) -> RankingJob[Any]:
        workspace = self.workspace
        return self.entry.load("job")(workspace.ontology, workspace.encoder, seed=workspace.seed)


def assistant_class(entry: JobEntry) -> type[Assistant]:
    """A job's own assistant, or else the plain one."""
    return entry.load("assistant") if entry.has("assistant") else Assistant


def open_options(item: Item) -> list[Option]:
    """An item's options, less those that its sheet marked as wrong while it was left undecided."""
    ruled_out = {option.key for option in item.ruled_out}
    return [option for option in item.options if option.key not in ruled_out]


def check_count(count: int, source: FilePath, what: str) -> None:
    """Refuse a batch that would be empty, or over `MAX_ITEMS`."""
    if not count:
        raise InputError(source_name(source), f"no {what} to review")
    if count > MAX_ITEMS:
        cause = f"{count:,} {what}, but a batch holds {MAX_ITEMS:,}; split it"
        raise InputError(source_name(source), cause)
