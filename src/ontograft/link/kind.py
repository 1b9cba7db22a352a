"""Links as a sheet to mark, as items to review, and as new synonyms."""

import logging
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from types import MappingProxyType

from ontograft.core.edits import AddSynonym, Edit
from ontograft.core.inputs import Inputs
from ontograft.core.kind import Question
from ontograft.core.scope import Scope
from ontograft.core.sheets import (
    Row,
    Sheet,
    SheetFit,
    SheetReading,
    has_column,
    one_line,
    table_rows,
)
from ontograft.core.state import ReviewState
from ontograft.decisions import Item, Option, Subject
from ontograft.errors import DecisionError, InputError
from ontograft.errors import option as option_name
from ontograft.export.sssom import BROAD
from ontograft.grounding.examples import LabelledText, Tag, read_examples
from ontograft.grounding.kind import TextKind, name_evidence, write_text_mappings
from ontograft.link.results import Link
from ontograft.tables import TEXT_COLUMNS, Cell, Table, column_key, read_fraction
from ontograft.tables.arrow_batches import tabulate
from ontograft.tables.parquet import ArrowRows
from ontograft.text.sentences import is_sentence

# The package offers the three names of labelled texts as its own, by way of this module.
__all__ = ["LabelledText", "LinkKind", "LinkSheet", "Tag", "read_examples"]

logger = logging.getLogger(__name__)


class LinkSheet(Sheet[Link]):
    """A row for each candidate of each text, after that text's own row of the input.

    A text with several values has such rows for each. Any column that is not one of `columns` is
    the user's, whatever it is called.
    """

    columns = (
        *("status", "linked_id", "rank", "term_id", "term_label", "term_path", "confidence"),
        *("matched_name", "via", "reason", "read_as", "accept"),
    )
    required_columns = ("matched_name", "term_id")
    short_columns = ("text", "term_id", "term_label", "confidence", "matched_name", "accept")

    @staticmethod
    def short_row(text: str, id: str, label: str, confidence: Cell, mark: str) -> list[Cell]:
        """A row under `short_columns`, for a link that another tool made."""
        return [text, id, label, confidence, "", mark]

    def cells(self, result: Link, position: int) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for link in result.values:
            start = [link.status, link.linked_id]
            end = [link.reason, link.text if result.parts else "", ""]
            candidates: list[list[Cell]] = [
                [rank, c.term_id, c.term_label, c.path, c.confidence, c.matched_name, c.via]
                for rank, c in enumerate(link.candidates, 1)
            ]
            rows += ([*start, *cells, *end] for cells in candidates or [[""] * 7])
        return rows

    def header(self, inputs: Inputs | None) -> list[str]:
        """An input column with the name of one of ours is kept, as `input_NAME`."""
        if not (inputs and inputs.table):
            return ["row", "text", *_given_columns(inputs), *self.columns]
        own = ["text", *self.columns] if inputs.is_ambiguous else list(self.columns)
        taken = {column_key(name) for name in ("row", *own)}
        columns = []
        for name in ["text"] if inputs.table.is_list else inputs.table.columns:
            while column_key(name) in taken:
                name = f"input_{name}"
            taken.add(column_key(name))
            columns.append(name)
        return ["row", *columns, *own]

    def rows(
        self, results: Iterable[Link], scope: Scope, inputs: Inputs | None
    ) -> Iterator[list[Cell]]:
        given = _input_cells(inputs) if inputs else None
        for position, link in enumerate(results):
            start: list[Cell] = [position + 1, *(next(given) if given else [link.text])]
            for cells in self.cells(link, position):
                yield start + cells

    def arrow_rows(self, results: Sequence[Link], inputs: Inputs | None) -> ArrowRows | None:
        if not inputs:
            return None
        types = [{"rank": int, "confidence": float}.get(name, str) for name in self.columns]
        cells = partial(self.cells, position=0)
        return tabulate(results, self.header(inputs), _input_cells(inputs), cells, types)

    @property
    def frame_columns(self) -> list[str]:
        return ["text", *super().frame_columns]

    def records(self, result: Link, position: int) -> Iterator[dict[str, object]]:
        return (record | {"text": result.text} for record in super().records(result, position))

    def fit(self, table: Table) -> SheetFit:
        """It repeats its input, which may have all the columns of another job's sheet."""
        fit = super().fit(table)
        # Only a table of mentions also has `matched_name`, and it has none of these.
        is_ranking = any(has_column(table, name) for name in ("status", "rank", "via"))
        return fit._replace(score=math.inf) if fit.has_required_columns and is_ranking else fit

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        rows = table_rows(table, {"text": _text_column(table, options.text_column)})
        self.resolve_terms(rows, options.ontology, self.role)
        return rows

    def key(self, row: Row) -> Hashable:
        text = one_line(_linked_text(row))
        return (text, row["context"], row["doc"]) if text else None

    def input_key(self, row: Row) -> Hashable:
        return row["row"]

    def subject(self, rows: Sequence[Row]) -> Subject:
        row = rows[0]
        status = row["status"].casefold()
        return Subject(_linked_text(row), status=status, doc=row["doc"], context=row["context"])

    def option(self, row: Row) -> Option:
        evidence = _evidence(row["matched_name"], row["via"], row["term_path"])
        confidence = read_fraction(row["confidence"])
        predicate = _predicate(row["status"].casefold())
        term = row["term_id"], row["term_label"]
        return Option(*term, confidence, evidence, predicate=predicate, origin=row.origin)

    def edited_cells(self, option: Option) -> dict[str, str]:
        return {"status": "broader" if option.predicate == BROAD else "match"}

    def answer_cells(self, subject: Subject, option: Option) -> dict[str, str]:
        return super().answer_cells(subject, option) | self.edited_cells(option)

    def added_cells(self, option: Option) -> dict[str, str]:
        blank = dict.fromkeys(("rank", "term_path", "confidence", "matched_name", "via"), "")
        return blank | self.answer_cells(Subject(""), option)


class LinkKind(TextKind[Link]):
    """The results of `link`. A phrase that is accepted as the same thing becomes a synonym."""

    name = "link"
    sheet = LinkSheet()
    writers = MappingProxyType({"sssom": write_text_mappings})
    predicates = ("", BROAD)

    def questions(self, result: Link, position: int, inputs: Inputs | None) -> Iterable[Question]:
        given = {name: column[position].strip() for name, column in _given_columns(inputs).items()}
        doc, context = given.get("doc", ""), given.get("context", "")
        return [
            (Subject(text, status=link.status, doc=doc, context=context), link_options(link))
            for link in result.values
            if (text := link.text.strip())
        ]

    def subject_key(self, subject: Subject) -> Hashable:
        return one_line(subject.text), subject.context, subject.doc

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        if option.predicate not in self.predicates:
            raise DecisionError("a text is the same thing as its term, or else a kind of it")
        return super().checked_choice(item, option, state)

    def objection(self, item: Item, option: Option) -> str:
        """On the page a decision on a like text may have put another term first, which is taken."""
        is_jobs_own = bool(item.options) and option == item.options[0]
        return "with no match" if item.subject.status == "no match" and is_jobs_own else ""

    def edits(self, items: Sequence[Item]) -> Iterator[Edit]:
        """Of two verdicts on one text and term, the later holds. A sentence is no name."""
        latest = {
            (one_line(item.subject.text), option.id): (item, option, is_right)
            for item in items
            for option, is_right in item.verdicts()
        }
        sentences, narrower = set(), set()
        for (text, term), (item, option, is_right) in latest.items():
            if is_right and is_sentence(text):
                sentences.add(text)
            elif is_right and option.predicate == BROAD:
                narrower.add(text)
            elif is_right:
                yield AddSynonym(item.origin(option), term, item.subject.text)
        if sentences:
            logger.warning("left out, as sentences and so no synonyms: %d", len(sentences))
        if narrower:
            logger.warning(
                "left out, as kinds of their terms and so no synonyms: %d, such as %r; "
                "for one that is the same thing, change its status from broader to match",
                len(narrower),
                min(narrower),
            )


def _linked_text(row: Row) -> str:
    return row["read_as"] or row["text"]


def _predicate(status: str) -> str:
    """What it means to accept a term for a text with this status. Empty is the same thing."""
    return BROAD if status == "broader" else ""


def _evidence(matched_name: str, via: str, path: str) -> str:
    return "; ".join(filter(None, [path and f"in {path}", name_evidence(matched_name, via)]))


def link_options(link: Link) -> list[Option]:
    """A link's candidates as choices, each with the predicate that accepting it means."""
    return [
        Option(
            c.term_id,
            c.term_label,
            c.confidence,
            _evidence(c.matched_name, c.via, c.path),
            predicate=_predicate(link.status),
        )
        for c in link.candidates
    ]


def _given_columns(inputs: Inputs | None) -> dict[str, Sequence[str]]:
    """The contexts and docs, by the name of their column, if the job had any."""
    columns = {"context": inputs.contexts, "doc": inputs.docs} if inputs else {}
    return {name: column for name, column in columns.items() if column is not None}


def _input_cells(inputs: Inputs) -> Iterator[Sequence[str]]:
    """What the sheet repeats of each input, between `row` and its own columns."""
    if not inputs.table:
        return zip(inputs.texts, *_given_columns(inputs).values(), strict=True)
    if inputs.is_ambiguous:
        return ([*row, text] for row, text in zip(inputs.table.rows, inputs.texts, strict=True))
    return iter(inputs.table.rows)


def _text_column(table: Table, named: str) -> int:
    """`link` writes the input's columns after `row`, under their own names."""
    if table.find("row") == 0 and table.find("status") == 2:  # The input had only one.
        return 1
    if not named and table.find(*TEXT_COLUMNS) is None:
        cause = f"no column 'text'; name the column of texts with {option_name('text_column')}"
        raise InputError(table.source, cause, "header")
    return table.require(named) if named else table.require(*TEXT_COLUMNS)
