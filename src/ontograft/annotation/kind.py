"""Mentions as a table, and as items to review in the text around them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import MappingProxyType

from ontograft.annotation.results import Mention
from ontograft.core.inputs import Inputs
from ontograft.core.kind import PLAIN_TABLE, Question
from ontograft.core.scope import Scope
from ontograft.core.sheets import REVIEW_COLUMNS, Row, Sheet, review_cells
from ontograft.decisions import Item, Option, Subject
from ontograft.grounding.kind import TextKind, name_evidence, write_text_mappings
from ontograft.runtime.files import FilePath
from ontograft.tables import Cell, is_yes, write_table

NEGATED = "negated"
MENTION_TABLE = "mentions"
# How many characters are kept on each side of a mention, for the page to show.
_CONTEXT_WIDTH = 500


class MentionSheet(Sheet[list[Mention]]):
    """A row for each mention. `row` is the number of its text."""

    columns = (
        *("row", "start", "end", "mention", "term_id", "term_label", "confidence"),
        *("negated", "nested", "matched_name"),
    )
    required_columns = ("row", "start", "mention", "term_id")
    is_ranked = False

    def cells(self, result: list[Mention], position: int) -> Iterator[list[Cell]]:
        for m in result:
            flags = ("yes" if flag else "no" for flag in (m.negated, m.nested))
            term = m.term_id, m.term_label, m.confidence
            yield [position + 1, m.start, m.end, m.mention, *term, *flags, m.matched_name]

    def header(self, inputs: Inputs | None) -> list[str]:
        return [*self.columns, "doc"] if inputs and inputs.docs else list(self.columns)

    def rows(
        self, results: Iterable[list[Mention]], scope: Scope, inputs: Inputs | None
    ) -> Iterator[list[Cell]]:
        docs = inputs.docs if inputs else None
        for position, mentions in enumerate(results):
            for cells in self.cells(mentions, position):
                yield [*cells, docs[position]] if docs else cells

    @property
    def frame_columns(self) -> list[str]:
        """A frame's index tells the text."""
        return [column for column in self.columns if column != "row"]

    def records(self, result: list[Mention], position: int) -> Iterator[dict[str, object]]:
        return ({name: getattr(m, name) for name in self.frame_columns} for m in result)

    def key(self, row: Row) -> Hashable:
        return row["row"], row["start"], row["mention"]

    def subject(self, rows: Sequence[Row]) -> Subject:
        row = rows[0]
        start, number = row.whole_number("start"), row.whole_number("row")
        return mention_subject(row["mention"], number, start, is_yes(row["negated"]), row["doc"])

    def option(self, row: Row) -> Option:
        return replace(super().option(row), evidence=name_evidence(row["matched_name"]))

    def answer_cells(self, subject: Subject, option: Option) -> dict[str, str]:
        return {"mention": subject.text} | super().answer_cells(subject, option)

    def added_cells(self, option: Option) -> dict[str, str]:
        return super().added_cells(option) | {"matched_name": ""}


def write_mention_verdicts(
    items: Sequence[Item], scope: Scope, path: FilePath | None, format: str | None
) -> None:
    """Write a row for each judged term of each mention, in the order of the texts."""
    columns = (
        *("row", "doc", "start", "end", "mention", "term_id", "term_label", "verdict", "negated"),
        *REVIEW_COLUMNS,
    )
    rows: list[list[Cell]] = []
    for item in sorted(items, key=lambda i: (i.batch, int(i.subject.id), i.subject.start)):
        subject = item.subject
        place: list[Cell] = [int(subject.id), subject.doc, subject.start]
        place += [subject.start + len(subject.text), subject.text]
        negated = "yes" if subject.status == NEGATED else "no"
        for option, is_right in item.verdicts():
            verdict = [option.id, option.label, "accepted" if is_right else "rejected", negated]
            rows.append([*place, *verdict, *review_cells([item]).values()])
    write_table(columns, rows, path, None if format == MENTION_TABLE else format)


class MentionKind(TextKind[list[Mention]]):
    """The results of `annotate`. A subject's `id` is the number of its text, from 1."""

    name = "mention"
    sheet = MentionSheet()
    changes_ontology = False
    writers = MappingProxyType(
        {
            "sssom": write_text_mappings,
            MENTION_TABLE: write_mention_verdicts,
            PLAIN_TABLE: write_mention_verdicts,
        }
    )
    holds_for_any_context = False

    def questions(
        self, result: list[Mention], position: int, inputs: Inputs | None
    ) -> Iterator[Question]:
        doc = inputs.docs[position].strip() if inputs and inputs.docs else ""
        text = inputs.texts[position] if inputs and result else None
        for m in result:
            subject = mention_subject(m.mention, position + 1, m.start, m.negated, doc)
            option = Option(m.term_id, m.term_label, m.confidence, name_evidence(m.matched_name))
            yield subject if text is None else with_context(subject, text), [option]


def with_context(subject: Subject, text: str) -> Subject:
    """A mention with the part of its text that lies around it, from the start of a word."""
    word_start = text.rfind(" ", 0, max(subject.start - _CONTEXT_WIDTH, 0)) + 1
    first = max(word_start, subject.start - 2 * _CONTEXT_WIDTH)
    last = subject.start + len(subject.text) + _CONTEXT_WIDTH
    return replace(subject, context=text[first:last], context_start=first)


def mention_subject(words: str, text_number: int, start: int, negated: bool, doc: str) -> Subject:
    return Subject(
        words,
        str(text_number),
        status=NEGATED if negated else "",
        doc=doc,
        context=words,
        start=start,
        context_start=start,
    )
