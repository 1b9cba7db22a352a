"""Proposing terms for sentences on the review page, for an OWS2 data set."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, groupby
from types import MappingProxyType

from ontograft.core.assistant import Assistant, JobForm, check_count
from ontograft.core.state import ReviewState
from ontograft.dataset.kind import with_text_column
from ontograft.dataset.proposing import propose_in_batches
from ontograft.dataset.sheet import (
    SENTENCE_COLUMNS,
    Sentence,
    sentence_cells,
    sentence_identity,
    table_sentences,
)
from ontograft.decisions import Item, Option
from ontograft.link import LearningLinker
from ontograft.runtime.files import FilePath
from ontograft.tables import Table, read_table

PROPOSAL_COUNT = 10


class ProposeAssistant(Assistant):
    """Runs `dataset propose` on uploaded sentences, with the linker that the review has taught."""

    can_repeat = True
    roles = MappingProxyType({role: SENTENCE_COLUMNS[role] for role in ("text", "doc")})

    @property
    def form(self) -> JobForm:
        hint = "One to a line, or a table from dataset fetch, for an OWS2 data set."
        return JobForm("Sentences to label", hint, "One sentence to a line")

    @classmethod
    def read_table(cls, path: FilePath, column: str) -> Table:
        return read_table(path, expected=[*chain(*SENTENCE_COLUMNS.values()), column])

    def suggest(self, path: FilePath, column: str) -> list[Item]:
        table = with_text_column(self.read_table(path, column), column)
        sentences: dict[tuple[str, str], Sentence] = {}
        for sentence in table_sentences(table):
            sentences.setdefault(sentence_identity(sentence.doc, sentence.text), sentence)
        check_count(len(sentences), path, "sentences")
        workspace = self.workspace
        linkers = {workspace.model_name: workspace.shared(LearningLinker).current()}
        batches = propose_in_batches(
            workspace.ontology, list(sentences.values()), linkers, PROPOSAL_COUNT
        )
        groups = groupby(chain.from_iterable(batches), lambda row: (row.doc, row.text))
        items = self.kind.items((list(proposals) for _, proposals in groups), None)
        rows = defaultdict(list)
        for index, sentence in enumerate(sentence_cells(table)):
            rows[sentence_identity(sentence.doc, sentence.text)].append(index)
        return [
            replace(item, rows=tuple(rows[sentence_identity(item.subject.doc, item.subject.text)]))
            for item in items
        ]

    def bulk_objection(self, state: ReviewState) -> Callable[[Item, Option], str]:
        """None, since a sentence's id says nothing of another batch's."""
        return lambda item, option: ""
