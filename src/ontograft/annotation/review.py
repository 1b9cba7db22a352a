"""Annotating on the review page: decisions amend the mentions, with no index built again."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from threading import Lock
from types import MappingProxyType
from typing import Any

from ontograft.annotation.job import Annotator
from ontograft.annotation.kind import mention_subject, with_context
from ontograft.annotation.negation import negated
from ontograft.annotation.results import Mention, Mentions
from ontograft.core.assistant import OPTION_COUNT, JobForm, check_count
from ontograft.core.inputs import Inputs, is_document
from ontograft.core.state import ReviewState
from ontograft.core.status import decision_status
from ontograft.core.workspace import Workspace
from ontograft.decisions import Item, Option, Subject
from ontograft.errors import InputError, OptionError
from ontograft.grounding.examples import LabelledText
from ontograft.grounding.kind import ACCEPTED_CONFIDENCE, TextVerdicts, name_evidence, phrase_key
from ontograft.link import LearningLinker, PhraseAssistant
from ontograft.ontology import Ontology, Term
from ontograft.runtime.files import FilePath, decode, read_bytes, source_name
from ontograft.runtime.progress import tracked
from ontograft.tables import TEXT_COLUMNS, Table, read_table

LONGEST_MENTION = 200


class Amendments:
    """Finds the accepted phrases, and drops a term where it was rejected for the same words."""

    def __init__(self, examples: Iterable[LabelledText], ontology: Ontology) -> None:
        self._terms = ontology.terms
        latest: dict[tuple[str, str], tuple[str, bool]] = {}
        for example in (example for example in examples if not example.sentence):
            for tags, is_right in ((example.negatives, False), (example.terms, True)):
                for pair in ((phrase_key(example.text), tag.id) for tag in tags):
                    latest.pop(pair, None)  # So that the order is that of the last verdicts.
                    latest[pair] = example.text, is_right
        self._rejected = {pair for pair, (_, is_right) in latest.items() if not is_right}
        # Each phrase is a term of a small dictionary, and stands for the last term that it got.
        self._accepted = {
            key: (text, id)
            for (key, id), (text, is_right) in latest.items()
            if is_right and any(map(str.isalnum, key))
        }
        phrases = [Term(key, text) for key, (text, _) in self._accepted.items()]
        dictionary = Ontology(phrases, language=ontology.language)
        self._annotator = Annotator(dictionary, fast=True) if phrases else None

    def apply(self, texts: Sequence[str], found: Iterable[list[Mention]]) -> list[list[Mention]]:
        """Each text's mentions, amended."""
        accepted = self._annotator.stream(texts) if self._annotator else ([] for _ in texts)
        return list(map(self._merged, found, accepted))

    def _merged(self, found: list[Mention], accepted: list[Mention]) -> list[Mention]:
        """An accepted phrase takes the place of what it covers, but not of a longer mention.

        Both lists are in the order of the text, so one sweep does it.
        """
        ahead = deque(m for m in found if (phrase_key(m.mention), m.term_id) not in self._rejected)
        passed: list[Mention] = []
        near: list[Mention] = []
        for phrase in accepted:
            term = self._terms[self._accepted[phrase.term_id][1]]
            start, end = phrase.start, phrase.end
            while ahead and ahead[0].start < end:
                near.append(ahead.popleft())
            passed += (m for m in near if m.end <= start)
            near = [m for m in near if m.end > start]
            overlapping = [m for m in near if m.start < end]
            if all(start <= m.start and m.end <= end for m in overlapping):
                near = [m for m in near if m not in overlapping]
                named = replace(phrase, term_id=term.id, term_label=term.label)
                near.append(replace(named, confidence=ACCEPTED_CONFIDENCE))
        return sorted([*passed, *near, *ahead], key=lambda m: (m.start, -m.end, m.term_id))


class AmendedAnnotator:
    """An `Annotator` whose mentions follow the accepted and rejected links and mentions."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()
        self._annotator = Annotator(workspace.ontology, workspace.encoder, seed=workspace.seed)
        self._examples: Sequence[LabelledText] = ()
        self._amendments = Amendments((), workspace.ontology)

    def annotate(self, inputs: Inputs) -> Mentions:
        """Each text's mentions."""
        with self._workspace.current_state() as state:
            ontology, examples = state.ontology, state.derived(TextVerdicts).examples
        stream = self._annotator.stream(inputs.texts, docs=inputs.docs)
        found = list(tracked("Annotating", stream, len(inputs.texts)))
        with self._lock:
            if examples is not self._examples:
                self._examples, self._amendments = examples, Amendments(examples, ontology)
            return Mentions(ontology, self._amendments.apply(inputs.texts, found), inputs=inputs)


class AnnotateAssistant(PhraseAssistant):
    """Runs `annotate` on an uploaded document or table, and shows each mention in its text."""

    roles = MappingProxyType({"text": TEXT_COLUMNS, "doc": ("doc",)})
    takes_additions = True

    @property
    def form(self) -> JobForm:
        hint = "A document, or a table with a text column."
        return JobForm("Texts to annotate", hint, "Any text")

    @classmethod
    def is_document(cls, path: FilePath) -> bool:
        return is_document(path)

    @classmethod
    def read_inputs(cls, path: FilePath, column: str) -> Inputs:
        if column or not is_document(path):
            return super().read_inputs(path, column)
        text = decode(read_bytes(path, allow_empty=True), source_name(path))
        return Inputs([text], Table(source_name(path), ["text"], [[text]], [1]))

    def suggest(self, path: FilePath, column: str) -> list[Item]:
        inputs = self.read_inputs(path, column)
        check_count(len(inputs.texts), path, "texts")
        return self.workspace.shared(AmendedAnnotator).annotate(inputs).items()

    def added_item(self, inputs: Inputs, number: int, start: int, end: int) -> Item:
        text = inputs.texts[number - 1]
        selected = text[start:end]
        start, words = start + len(selected) - len(selected.lstrip()), selected.strip()
        if not 0 < len(words) <= LONGEST_MENTION:
            raise OptionError(
                f"select the words of one mention, up to {LONGEST_MENTION} characters"
            )
        span = start, start + len(words)
        [is_negated] = negated(text, [span], self.workspace.ontology.language)
        [link] = self.workspace.shared(LearningLinker).current().link(words, OPTION_COUNT)
        doc = inputs.docs[number - 1].strip() if inputs.docs else ""
        subject = with_context(mention_subject(words, number, start, is_negated, doc), text)
        options = (
            Option(c.term_id, c.term_label, c.confidence, name_evidence(c.matched_name))
            for c in link.candidates
        )
        return Item(subject, tuple(options), (number - 1,), kind=self.kind.name)

    def with_texts(self, items: list[Item], path: FilePath, column: str) -> list[Item]:
        texts, completed = self._annotated_texts(items[0].subject, path, column), []
        for item in items:
            subject, number = item.subject, int(item.subject.id)
            text = texts[number - 1] if 0 < number <= len(texts) else ""
            words = text[subject.start : subject.start + len(subject.text)]
            if words.split() != subject.text.split():
                cause = f"no {subject.text!r} at {subject.start}"
                question = "are these the texts that were annotated?"
                raise InputError(source_name(path), f"{cause}; {question}", f"text {number}")
            completed.append(replace(item, subject=with_context(subject, text)))
        return completed

    def _annotated_texts(self, first: Subject, path: FilePath, column: str) -> Sequence[str]:
        """In a table with no usual column, the texts are where the first mention's words are."""
        if not (column or is_document(path)):
            table, row = read_table(path, expected=TEXT_COLUMNS, keep_empty=True), int(first.id) - 1
            if table.find(*TEXT_COLUMNS) is None and 0 <= row < len(table.rows):
                cells = zip(table.columns, table.rows[row], strict=True)
                column = next((n for n, c in cells if c.startswith(first.text, first.start)), "")
        return self.read_inputs(path, column).texts

    def details(self, item: Item, state: ReviewState) -> dict[str, Any]:
        subject = item.subject
        others = (other for other in state.items_of(item.batch) if other.subject.id == subject.id)
        return {"pieces": _pieces(subject.context, subject.context_start, [item, *others], state)}

    def text_pieces(self, text: str, number: int, batch: int, state: ReviewState) -> list[Any]:
        mentions = [item for item in state.items_of(batch) if item.subject.id == str(number)]
        return _pieces(text, 0, mentions, state)


def _pieces(
    passage: str, offset: int, mentions: Iterable[Item], state: ReviewState
) -> list[dict[str, Any]]:
    """A passage, cut where mentions start and end. Of two that overlap, the first given is shown.

    `offset` is where the passage starts in its text.
    """
    is_taken, shown = bytearray(len(passage)), []
    for mention in mentions:
        start = mention.subject.start - offset
        end = start + len(mention.subject.text)
        if start >= 0 and end <= len(passage) and not any(is_taken[start:end]):
            is_taken[start:end] = b"\1" * (end - start)
            shown.append((start, end, mention.id))
    pieces: list[dict[str, Any]] = []
    done = 0
    for start, end, id in sorted(shown):
        status = decision_status(state.items[id], state)
        pieces.append({"text": passage[done:start]})
        pieces.append({"text": passage[start:end], "id": id, "state": status.state})
        done = end
    return [*pieces, {"text": passage[done:]}]
