"""Proposed terms as items to review, and as OWS2 records.

Accepted terms are a sentence's positives, and rejected ones its negatives.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from ontograft.core.edits import RefusedDecisionError
from ontograft.core.inputs import Inputs
from ontograft.core.kind import PLAIN_TABLE, Question
from ontograft.core.scope import Scope
from ontograft.core.sheets import Row, Sheet, SheetReading, table_rows
from ontograft.core.state import ReviewState
from ontograft.dataset.records import UNKNOWN, Record, RecordTerm, real_id, write_records
from ontograft.dataset.sheet import Proposal, Sentence, sentence_cells, sentence_identity
from ontograft.decisions import Item, Option, Subject
from ontograft.errors import DecisionError, OntograftError
from ontograft.grounding.kind import TextKind
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath, extension
from ontograft.tables import TABLE_FORMATS, Cell, Table, column_key, split_cell

logger = logging.getLogger(__name__)

NO_ID_NOTE = "Proposed by name, with no ontology id"
NO_MODEL = "manual"


class ProposalSheet(Sheet[Sequence[Proposal]]):
    """A row for each term that is proposed for each sentence."""

    columns = Proposal._fields
    required_columns = ("sentence_id", "term_id", "accept")
    is_ranked = False

    def cells(self, result: Sequence[Proposal], position: int) -> Iterable[Sequence[Cell]]:
        return result

    def read_rows(self, table: Table, options: SheetReading) -> list[Row]:
        """A row that was added by hand needs only its sentence's id, or its text."""
        table.require("term_id", "term_label")
        sentences = sentence_cells(with_text_column(table, options.text_column))
        complete: dict[str, dict[Sentence, None]] = defaultdict(dict)
        for sentence in filter(all, sentences):
            complete[sentence.sentence_id][sentence] = complete[sentence.text][sentence] = None
        rows = table_rows(table)
        for row, sentence in zip(rows, sentences, strict=True):
            if row.mark is not None:
                others = complete.get(sentence.text or sentence.sentence_id, ())
                sentence = _completed(sentence, others, row)
            row.correct(sentence._asdict())
        self.resolve_terms(rows, options.ontology, self.role)
        return rows

    def key(self, row: Row) -> Hashable:
        return sentence_identity(row["doc"], row["text"]) if row["text"] else None

    def subject(self, rows: Sequence[Row]) -> Subject:
        row = next((row for row in rows if row.mark is not None), rows[0])
        return Subject(row["text"], row["sentence_id"], doc=row["doc"])

    def option(self, row: Row) -> Option:
        return replace(super().option(row), note=row["note"], model=row["model"])

    def offers_option(self, row: Row) -> bool:
        """A term that the ontology lacks has only a label."""
        has_term = bool(row["term_id"] or row["term_label"])
        if row.mark is not None and not has_term:
            raise row.error("a mark, but no term_id or term_label")
        return has_term

    def settle(self, marks: Sequence[tuple[Option, bool]]) -> Sequence[tuple[Option, bool]]:
        """All are kept, since `records_of` also weighs those of other sheets."""
        return marks

    def edited_cells(self, option: Option) -> dict[str, str]:
        return {"note": option.note} if option.note else {}

    def added_cells(self, option: Option) -> dict[str, str]:
        own = {"note": option.note, "model": "", "term_definition": ""}
        return super().added_cells(option) | own


def _write_records(
    items: Sequence[Item], scope: Scope, path: FilePath | None, format: str | None
) -> None:
    if format not in TABLE_FORMATS:
        format = None if extension(path or "") in TABLE_FORMATS else "jsonl"
    write_records(records_of(items, scope.ontology), path, format)


class ProposalKind(TextKind[Sequence[Proposal]]):
    """The results of `dataset propose`: for each sentence, its rows of the sheet."""

    name = "proposal"
    sheet = ProposalSheet()
    changes_ontology = False
    writers = MappingProxyType({"records": _write_records, PLAIN_TABLE: _write_records})
    judges_every_option = True

    def questions(
        self, result: Sequence[Proposal], position: int, inputs: Inputs | None
    ) -> Iterator[Question]:
        if result:
            subject = Subject(result[0].text, result[0].sentence_id, doc=result[0].doc)
            options = [Option(p.term_id, p.term_label, p.confidence, model=p.model) for p in result]
            yield subject, options

    def subject_key(self, subject: Subject) -> Hashable:
        return sentence_identity(subject.doc, subject.text)

    def is_sentence(self, subject: Subject) -> bool:
        return True

    def current_option(self, item: Item, option: Option, state: ReviewState) -> Option | None:
        """OWS2's records may name terms of other ontologies."""
        current = super().current_option(item, option, state)
        is_foreign = option.label and option.id not in state.ontology.obsolete
        return option if current is None and is_foreign else current

    def checked_choice(self, item: Item, option: Option, state: ReviewState) -> Option:
        if not (option.id or option.label.strip()):
            raise DecisionError("choose a term")
        return replace(option, child_id="", child_label="")

    def for_export(self, items: Sequence[Item], state: ReviewState) -> list[Item]:
        """Of several decisions on one sentence, only the latest counts."""
        ordered = sorted(items, key=lambda item: item.is_decided)
        return list({(item.subject.doc, item.subject.text): item for item in ordered}.values())


def reviewed_records(sheets: Iterable[Table], ontology: Ontology) -> list[Record]:
    """A record for each sentence that has a mark in any of the sheets."""
    items: list[Item] = []
    for sheet in sheets:
        marked = ProposalKind().read(sheet, SheetReading(ontology), marked_only=True)
        if not marked:
            logger.warning("%s has no marks; write x or no under accept", sheet.source)
        items += marked
    return records_of(items, ontology)


def records_of(items: Iterable[Item], ontology: Ontology) -> list[Record]:
    """A record for each sentence. A term that is both accepted and rejected for it is left out."""
    sentences: dict[tuple[str, str], _SentenceVerdicts] = {}
    for item in sorted(items, key=lambda item: item.id):
        subject = item.subject
        key = sentence_identity(subject.doc, subject.text)
        verdicts = sentences.setdefault(key, _SentenceVerdicts(subject))
        for option, is_right in item.verdicts():
            verdicts.add(item, option, is_right, ontology)
    return [verdicts.record() for verdicts in sentences.values()]


def with_text_column(table: Table, column: str) -> Table:
    """A table whose column of this name goes by `text`, in place of any other that does."""
    if not column:
        return table
    names = ["" if column_key(name) == "text" else name for name in table.columns]
    names[table.require(column)] = "text"
    return replace(table, columns=names)


@dataclass
class _SentenceVerdicts:
    """The verdicts on one sentence, by term id or name. None stands for a disagreement."""

    subject: Subject
    terms: dict[str, RecordTerm] = field(default_factory=dict)
    verdicts: dict[str, bool | None] = field(default_factory=dict)
    models: Counter[str] = field(default_factory=Counter)
    bulk: bool = False

    def add(self, item: Item, option: Option, is_right: bool, ontology: Ontology) -> None:
        term = _record_term(item, option, ontology)
        key = term.ontology_id or term.term.casefold()
        if term.note or key not in self.terms:
            self.terms[key] = term
        if self.verdicts.setdefault(key, is_right) not in (is_right, None):
            self.verdicts[key] = None
            origin = item.origin(option)
            logger.warning(
                "%s, %s: %r is both accepted and rejected for this sentence, so it is left out",
                origin.source,
                origin.place,
                term.term,
            )
        if is_right:
            self.models.update(split_cell(option.model))
            self.bulk |= item.bulk

    def record(self) -> Record:
        """It names the encoder that proposed most of the accepted terms."""
        doc = self.subject.doc or UNKNOWN
        model = min(self.models, key=lambda name: (-self.models[name], name), default=NO_MODEL)
        return Record(
            self.subject.id or real_id(doc, 1),
            model,
            doc,
            self.subject.text,
            positive_terms=self._terms_judged(True),
            negative_terms=self._terms_judged(False),
            accepted_in_bulk=self.bulk,
        )

    def _terms_judged(self, verdict: bool) -> tuple[RecordTerm, ...]:
        return tuple(term for key, term in self.terms.items() if self.verdicts[key] is verdict)


def _record_term(item: Item, option: Option, ontology: Ontology) -> RecordTerm:
    """An option's term. One from another ontology, or from none, is kept under its name."""
    if not option.id:
        with suppress(OntograftError):
            found = ontology.find(option.label)
            return RecordTerm(found.label, found.id, option.note)
        return RecordTerm(option.label, "", option.note or NO_ID_NOTE)
    if term := ontology.terms.get(option.id) or ontology.replacement(ontology.id(option.id)):
        return RecordTerm(term.label, term.id, option.note)
    if not option.label:
        cause = f"the ontology has no term with the id or label {option.id!r}"
        raise RefusedDecisionError(item.origin(option), cause)
    return RecordTerm(option.label, option.id, option.note)


def _completed(sentence: Sentence, others: Iterable[Sentence], row: Row) -> Sentence:
    """The one complete sentence of the sheet that agrees with a row's cells, if there is one."""
    fitting = [
        other
        for other in others
        if all(own in ("", theirs) for own, theirs in zip(sentence, other, strict=True))
    ]
    if len(fitting) > 1:
        raise row.error("this fits several sentences; fill in sentence_id, doc and text")
    if not fitting and not sentence.text:
        raise row.error("no text, and no sentence_id of another row to take it from")
    return fitting[0] if fitting else sentence
