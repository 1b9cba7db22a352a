"""Linking on the review page: each decision on a text reranks the others, with no training."""

from collections.abc import Callable, Sequence
from threading import Lock, Thread
from types import MappingProxyType

from rapidfuzz import fuzz, process

from ontograft.core.assistant import OPTION_COUNT, Assistant, JobForm, check_count
from ontograft.core.state import ReviewState
from ontograft.core.workspace import Workspace
from ontograft.decisions import Item, Option
from ontograft.grounding.examples import LabelledText
from ontograft.grounding.kind import TextVerdicts
from ontograft.link.job import Linker
from ontograft.link.kind import link_options
from ontograft.link.results import Link
from ontograft.runtime.files import FilePath
from ontograft.runtime.progress import tracked
from ontograft.tables import TEXT_COLUMNS
from ontograft.text.tokens import fold

# Up to this many examples are learnt again after every decision.
_LEARNT_AT_ONCE = 200
# How similar, in percent, a new example must be to a text for the linker to need it now.
_SIMILAR = 70


class LearningLinker:
    """A `Linker` that has learnt every accepted and rejected link."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()
        self._linker = Linker(workspace.ontology, workspace.encoder, seed=workspace.seed)
        self._linker.link(["a first text"])  # So that the index is built now.
        self._learnt: Sequence[LabelledText] = ()

    def current(self, about: str | None = None) -> Linker:
        """The linker, brought up to date.

        Learning slows down as the examples grow in number. So if it is wanted `about` one text
        only, the latest examples may wait until one of them is like that text.
        """
        with self._workspace.current_state() as state:
            examples = state.derived(TextVerdicts).examples
        with self._lock:
            if examples is not self._learnt and not self._can_wait(examples, about):
                self._linker.learn(examples)
                self._learnt = examples
        return self._linker

    def _can_wait(self, examples: Sequence[LabelledText], about: str | None) -> bool:
        if about is None or len(examples) <= _LEARNT_AT_ONCE:
            return False
        added_or_undone = set(map(id, self._learnt)) ^ set(map(id, examples))
        recent = [
            example.text
            for example in (*examples, *self._learnt)
            if id(example) in added_or_undone and example.terms
        ]
        return not process.extractOne(
            about, recent, scorer=fuzz.token_sort_ratio, processor=fold, score_cutoff=_SIMILAR
        )


class PhraseAssistant(Assistant):
    """Serves any kind whose items are phrases, which decisions on like phrases then rerank."""

    def prepare(self, items: Sequence[Item]) -> None:
        self.workspace.shared(LearningLinker).current()

    def resume(self) -> None:
        Thread(target=self.workspace.shared, args=[LearningLinker], daemon=True).start()

    def rerank(self, items: Sequence[Item], state: ReviewState) -> list[list[Option]]:
        verdicts = state.derived(TextVerdicts)
        links: Sequence[Link | None] = [None] * len(items)
        if items and verdicts.examples and self.workspace.is_built(LearningLinker):
            texts = [item.subject.text for item in items]
            about = texts[0] if len(texts) == 1 else None
            links = self.workspace.shared(LearningLinker).current(about).link(texts, 1)
        ranked = []
        for item, options, link in zip(items, super().rerank(items, state), links, strict=True):
            best, name = None, ""
            if link and link.linked_id:
                best, name = link_options(link)[0], link.candidates[0].matched_name
            ranked.append(verdicts.applied(item, options, best, name))
        return ranked

    def bulk_objection(self, state: ReviewState) -> Callable[[Item, Option], str]:
        """None is needed, since `rerank` leaves a rejected term no confidence."""
        return lambda item, option: ""


class LinkAssistant(PhraseAssistant):
    """Runs `link` on an uploaded sheet of phrases."""

    can_repeat = True
    roles = MappingProxyType({"text": TEXT_COLUMNS, "context": ("context",), "doc": ("doc",)})

    @property
    def form(self) -> JobForm:
        hint = "A list, or a table with text and any of context and doc."
        return JobForm("Phrases to link", hint, "One phrase to a line")

    def suggest(self, path: FilePath, column: str) -> list[Item]:
        inputs = self.read_inputs(path, column)
        columns = filter(None, (inputs.texts, inputs.contexts, inputs.docs))
        check_count(len(set(zip(*columns, strict=True))), path, "texts")
        linker = self.workspace.shared(LearningLinker).current()
        links = linker.stream(
            inputs.texts, OPTION_COUNT, contexts=inputs.contexts, docs=inputs.docs
        )
        return self.kind.items(tracked("Linking", links, len(inputs.texts)), inputs)
