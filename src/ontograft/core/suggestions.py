"""`Suggestions`: what every job gives back, with the ways to write, browse and decide on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, overload

from ontograft.core.decisions import Decisions
from ontograft.core.inputs import Inputs
from ontograft.core.kind import Kind
from ontograft.core.registry import find_job
from ontograft.core.scope import Scope
from ontograft.core.sheets import UNSIGNED, Result, Sheet, with_marks
from ontograft.core.threshold import accept_confident, require_threshold
from ontograft.decisions import Item, Option, Subject, TermProposal
from ontograft.errors import MissingExtraError
from ontograft.export import Changes, change_format, check_outputs, write_changes, write_merged
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, check_output_paths
from ontograft.tables import Cell, table_format, write_table
from ontograft.tables.formats import write_arrow

if TYPE_CHECKING:
    import pandas

_SHOWN_IN_REPR = 3


class Suggestions(Sequence[Result]):
    """A job's results, in the order of its inputs. It is a sequence, and equals a list of them.

    Args:
        ontology: What the job ran on.
        results: Any sequence, which may be on disk. Writing reads it once, from start to end.
        prefixes: The id prefixes of the user's own terms. No others are changed.
        inputs: What the job was given.
        job: The job's name in the registry, unless a subclass sets it.

    Example:
        >>> from ontograft import Ontology, Term
        >>> from ontograft.link.results import Candidate, Link, Links
        >>> drinks = Ontology([Term("EX:1", "tea")])
        >>> links = Links(drinks, [Link("cha", "match", (Candidate("EX:1", "tea", 0.9, "tea"),))])
        >>> links.least_certain(1)[0].text
        'cha'
        >>> links.accept(0.8).to_changes().synonyms
        (NewSynonym(term='EX:1', text='cha'),)
    """

    job: str
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    def __init__(
        self,
        ontology: Ontology,
        results: Sequence[Result],
        prefixes: Sequence[str] = (),
        *,
        inputs: Inputs | None = None,
        job: str | None = None,
    ) -> None:
        self.ontology, self.prefixes, self.inputs = ontology, prefixes, inputs
        self._results = results
        if job is not None:
            self.job = job

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...

    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self._results[index]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Suggestions | list | tuple):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        shown = [repr(result) for result in islice(self, _SHOWN_IN_REPR)]
        if len(self) > len(shown):
            shown.append(f"... and {len(self) - len(shown):,} more")
        return f"{type(self).__name__}([{', '.join(shown)}])"

    @property
    def kind(self) -> Kind[Result]:
        """What the results mean to a review or an export."""
        return find_job(self.job).kind

    @property
    def scope(self) -> Scope:
        """The ontology that decisions on these suggestions are about."""
        return Scope(self.ontology, self.prefixes)

    @property
    def _sheet(self) -> Sheet[Result]:
        return self.kind.sheet.fitted(self.ontology, self.inputs)

    # Looking at them

    def least_certain(self, count: int = 10) -> list[Result]:
        """The results that most need a person's eye.

        Args:
            count: How many to give.

        Returns:
            Those whose best suggestion has the lowest confidence, the lowest first. An input that
            asks nothing, such as an empty text, comes last.
        """
        kind = self.kind

        def certainty(numbered: tuple[int, Result]) -> float:
            questions = kind.questions(numbered[1], numbered[0], None)
            firsts = (options[0].confidence if options else None for _, options in questions)
            return min((confidence or 0 for confidence in firsts), default=2)

        return [result for _, result in nsmallest(count, enumerate(self), key=certainty)]

    def to_frame(self, *, all_ranks: bool = False) -> "pandas.DataFrame":
        """The results as a pandas frame, with the columns of the job's sheet. It needs pandas.

        Args:
            all_ranks: Give a row for every candidate, and not only for each input's best.

        Returns:
            A frame with the index of the job's input, so that it can be joined to it. An input
            with several rows, such as a text with two mentions, repeats its label. Empty cells
            are missing values.

        Raises:
            MissingExtraError: pandas is not installed.
        """
        try:
            import pandas
        except ImportError as error:
            raise MissingExtraError("pandas", "to_frame, unlike to_dict,") from error

        columns = self.to_dict(all_ranks=all_ranks)
        positions = columns.pop("position")
        index = self.inputs.index if self.inputs else None
        return pandas.DataFrame(columns, positions if index is None else index[positions])

    def to_dict(self, *, all_ranks: bool = False) -> dict[str, list[Any]]:
        """The results as lists by column, from which Polars or Arrow makes a frame.

        Args:
            all_ranks: Give a row for every candidate, and not only for each input's best.

        Returns:
            The `position` of each row's input, from 0, and then the columns of `to_frame`. Empty
            cells are None.
        """
        sheet = self._sheet
        limit = 1 if sheet.is_ranked and not all_ranks else None
        columns: dict[str, list[Any]] = {name: [] for name in sheet.frame_columns}
        positions = []
        for position, result in self._by_input():
            for record in islice(sheet.records(result, position), limit):
                positions.append(position)
                for name, values in columns.items():
                    values.append(None if record[name] == "" else record[name])
        return {"position": positions, **columns}

    def _by_input(self) -> Iterable[tuple[int, Result]]:
        """Each result with the position of its input."""
        return enumerate(self)

    @property
    def columns(self) -> list[str]:
        """The header of the sheet to review."""
        return self._sheet.header(self.inputs)

    def rows(self) -> Iterator[list[Cell]]:
        """The rows of the sheet to review, under `columns`."""
        return self._sheet.rows(self, self.scope, self.inputs)

    # Deciding on them

    def items(self) -> list[Item]:
        """The results as questions to a curator, in the form that every job shares."""
        return self.kind.items(self, self.inputs)

    def accept(self, min_confidence: float) -> Decisions:
        """Accept, unreviewed, each best suggestion that is this sure and safe to take unseen.

        Args:
            min_confidence: From 0 to 1. A warning counts what is left out, by reason.

        Returns:
            Decisions to `write`, or to turn into changes with `to_changes`.

        Raises:
            OptionError: The confidence is None or out of range.
        """
        threshold = require_threshold(min_confidence)
        return self._decisions(accept_confident(self.items(), threshold, self.scope.ontology))

    def decide(
        self,
        mark: Callable[[Subject, Option], bool | None],
        *,
        proposals: Callable[[Subject, TermProposal], bool | None] | None = None,
    ) -> Decisions:
        """Decide as a person marks a sheet: row by row.

        Args:
            mark: Gets what is asked about (with `text` and `id`) and one answer (with `id`, `label`
                and `confidence`). It gives True to accept, False to reject, or None to pass.
            proposals: Likewise for each relation and definition that is proposed for a new term.
                Without it, none is accepted.

        Returns:
            Decisions to `write`, or to turn into changes with `to_changes`.
        """
        decided = []
        for item in self.items():
            answers = ((option, mark(item.subject, option)) for option in item.options)
            marks = [(option, bool(answer)) for option, answer in answers if answer is not None]
            if proposals:
                subject = item.subject
                judged = (replace(p, accepted=proposals(subject, p)) for p in subject.proposals)
                item = replace(item, subject=replace(subject, proposals=tuple(judged)))
            decided.append(with_marks(item, marks, UNSIGNED))
        return self._decisions(decided)

    def changes(
        self,
        *,
        min_confidence: float | None = None,
        new_ids: str | None = None,
        decisions: FilePath | None = None,
    ) -> Changes:
        """The unreviewed changes at a `min_confidence`, which must be given.

        It is short for `accept` and then `Decisions.to_changes`, which explain the arguments.
        """
        accepted = self.accept(require_threshold(min_confidence))
        return accepted.to_changes(new_ids=new_ids, decisions=decisions)

    def _decisions(self, items: Sequence[Item]) -> Decisions:
        return Decisions.from_items(items, self.kind, self.scope, "the results")

    # Writing them

    def write(
        self,
        path: FilePath | None,
        format: str | None = None,
        *,
        changes: Changes | None = None,
        min_confidence: float | None = None,
        force: bool = False,
    ) -> None:
        """Write the sheet to review or, in a change format such as KGCL, unreviewed changes.

        Args:
            path: Its name picks the format. With None, it is standard output.
            format: A format by name, such as "csv" or "kgcl".
            changes: For a change format, what `changes` gave.
            min_confidence: For a change format, in place of `changes`.
            force: Replace an output that holds marks, decisions or an ontology.

        Raises:
            OutputError: The format is unknown, or the output would replace an input or work.
            OptionError: A change format has neither `changes` nor `min_confidence`.
        """
        check_outputs([path], [*self.scope.files, *self._input_files], force=force)
        if self._write_own_format(path, format):
            return
        if self.kind.changes_ontology and change_format(path, format):
            changes = changes or self.changes(min_confidence=min_confidence)
            write_changes(changes, self.ontology, path, format)
        elif table_format(path, format) == "parquet" and (
            rows := self._sheet.arrow_rows(self._results, self.inputs)
        ):
            write_arrow(rows, path)
        else:
            write_table(self.columns, self.rows(), path, format)

    def write_merged(
        self,
        path: FilePath,
        *,
        changes: Changes | None = None,
        min_confidence: float | None = None,
        force: bool = False,
    ) -> None:
        """Write the ontology with unreviewed changes made, as a new file; see `write`."""
        changes = changes or self.changes(min_confidence=min_confidence)
        check_output_paths([path], self._input_files)
        write_merged(changes, self.scope.ontology, path, force=force)

    @property
    def _input_files(self) -> Sequence[FilePath]:
        return self.inputs.files if self.inputs else ()

    def _write_own_format(self, path: FilePath | None, format: str | None) -> bool:
        """Write a format that only this job has, if one is asked for, and say whether it was."""
        return False
