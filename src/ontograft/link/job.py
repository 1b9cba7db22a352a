"""`Linker`, the entry point of `link`: it takes texts, and ranks them in batches."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from operator import attrgetter
from threading import Lock
from typing import Any

from ontograft.core.inputs import Inputs, Texts, as_inputs
from ontograft.core.job import RankingJob
from ontograft.core.threshold import require_threshold
from ontograft.encoding import Encoder
from ontograft.errors import OptionError, option
from ontograft.grounding.documents import DocumentContexts
from ontograft.grounding.examples import Examples, LabelledText, load_examples
from ontograft.grounding.features import SHORTLIST
from ontograft.grounding.grounder import Grounder
from ontograft.grounding.holdout import is_tuned
from ontograft.grounding.matcher import PhraseQuery
from ontograft.grounding.ranker import LinkRanker
from ontograft.link.cells import CellLinker
from ontograft.link.classify.routing import Classifier
from ontograft.link.feedback import LinkFeedback
from ontograft.link.ranking import link_queries
from ontograft.link.results import MIN_CONFIDENCE, Candidate, Link, Links
from ontograft.link.verdict import Judge
from ontograft.ontology import Branches, Ontology
from ontograft.runtime.files import FilePath
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.runtime.runner import WorkerPool
from ontograft.tables.batches import Cells, RowJob, RowResults, map_rows

_DEFAULT_K = 5
_CANDIDATES_AT_ONCE = 80_000
_CANDIDATES_REMEMBERED = 500_000
_candidate_values = attrgetter(*(field.name for field in fields(Candidate)))


@dataclass(frozen=True)
class _Request:
    """What one call of `Linker.link` asks for, and the feedback that held when it was made."""

    k: int
    min_confidence: float
    feedback: LinkFeedback | None


class Linker(Grounder, RankingJob[Link]):
    """Links texts to the terms of an ontology. Keep it for later calls; threads may share it.

    Args:
        ontology: The terms to link to.
        model: An encoder, or the id or folder of one.
        under: Only these terms, by id or label, and those below them are candidates.
        prefixes: Only terms whose ids have one of these prefixes are candidates.
        examples: Labelled texts, or a file of them. They count at once, with no training.
        seed: As every job takes. No link depends on it.

    Raises:
        UnknownTermError: `under` names no term.
        InputError: The file of examples cannot be read, or no term has one of the `prefixes`.

    Example:
        >>> from ontograft import Ontology, example
        >>> linker = Linker(Ontology.load(example.ONTOLOGY))
        >>> [link.candidates[0].term_label for link in linker.link(["eggplants", "lemons"])]
        ['aubergine', 'lemon']
    """

    name = "link"
    result_type = Link

    def __init__(
        self,
        ontology: Ontology,
        model: FilePath | Encoder | None = None,
        *,
        under: Branches = None,
        prefixes: Sequence[str] = (),
        examples: Examples = None,
        seed: int = 0,
    ) -> None:
        Grounder.__init__(
            self, ontology, model, under=under, prefixes=prefixes, examples=examples, seed=seed
        )
        RankingJob.__init__(self, ontology, model, seed=seed)
        self._learnt: Sequence[LabelledText] = ()
        self._feedback: LinkFeedback | None = None
        self._busy = Lock()

    def learn(self, examples: Examples) -> None:
        """Take accepted and rejected links at once, in place of those of the last call.

        An accepted term comes first for that text and is drawn to similar phrases. A rejected one
        comes last. Nothing is rebuilt or refitted, and `learn([])` forgets them all.

        Args:
            examples: Labelled texts, or a file of them.

        Raises:
            InputError: The file cannot be read.
        """
        learnt = load_examples(examples, self.ontology)
        with self._busy:
            self._feedback, self._learnt = self._build_feedback(learnt), learnt

    def _build_feedback(self, learnt: Sequence[LabelledText]) -> LinkFeedback | None:
        """An example that is only a kind of its term is no name in the index, so it goes here."""
        decided = [*(e for e in self.examples if e.broader and not e.sentence), *learnt]
        return LinkFeedback(decided, self.matcher) if decided else None

    def link(
        self,
        texts: Texts,
        k: int = _DEFAULT_K,
        *,
        min_confidence: float = MIN_CONFIDENCE,
        contexts: Iterable[Any] | None = None,
        docs: Iterable[Any] | None = None,
        columns: Mapping[str, str] | None = None,
        cluster: WorkerPool | None = None,
        lazy: bool = False,
    ) -> Links:
        """Rank the terms that each phrase names, or that each sentence is about.

        A long run is saved as it goes, and resumes if it is stopped and called again.

        Args:
            texts: One text, a sequence or column of texts, a data frame, or a table's `Path`.
            k: How many terms to give for each text.
            min_confidence: A text whose first term is less sure than this gets "no match".
            contexts: The sentence that each text is from. A frame's `context` column also serves.
            docs: The id of each text's document, within which abbreviations and the subject are
                shared. A frame's `doc` column also serves.
            columns: A frame's or table's own names for any of `text`, `context` and `doc`.
            cluster: Share the work among a `Cluster`'s workers.
            lazy: Do the work while the result is iterated or written, and keep none of it.

        Returns:
            A `Link` for each text, in order. One that fails has the status "error".

        Raises:
            InputError: A frame or table has no column of texts.
            OptionError: `k` is below 1, `min_confidence` is not from 0 to 1, or `contexts` or
                `docs` is not as long as `texts`.
            ModelError: The model cannot be found or run.
        """
        inputs = as_inputs(texts, contexts=contexts, docs=docs, columns=columns)
        results = self._results(inputs, k, require_threshold(min_confidence), cluster)
        return Links(self.ontology, results if lazy else results.compute(), inputs=inputs)

    def stream(self, texts: Texts, k: int = _DEFAULT_K, **options: Any) -> Iterator[Link]:
        """An iterator over what `link` gives with `lazy=True`, from the same arguments."""
        return iter(self.link(texts, k, lazy=True, **options))

    def suggest(self, inputs: Texts, *, cluster: WorkerPool | None = None) -> Links:
        return self.link(inputs, cluster=cluster)

    def predict(self, texts: Sequence[str]) -> Iterator[Link]:
        return self.stream(texts)

    def _results(
        self, inputs: Inputs, k: int, min_confidence: float, cluster: WorkerPool | None
    ) -> RowResults[Link]:
        texts = inputs.texts
        if k < 1:
            raise OptionError(f"{option('k')} must be at least 1, not {k}")
        with self._busy:
            self.prepare()  # Here, so that no worker has to.
            self._feedback = self._feedback or self._build_feedback(self._learnt)
            request, learnt = _Request(k, min_confidence, self._feedback), self._learnt

        job = RowJob(
            "Linking",
            work=partial(self._link_values, request),
            fingerprint=lambda: [self.name, k, min_confidence, learnt, *self.fingerprint()],
            decode=_decode,
            on_failure=lambda text, cause: Link(text, "error", (), reason=cause),
            weight=math.ceil(k / _DEFAULT_K),
        )
        return map_rows(job, texts, contexts=inputs.contexts, docs=inputs.docs, cluster=cluster)

    def _link_cells(self, queries: Sequence[PhraseQuery], request: _Request) -> list[Link]:
        """A link for each text as the user gave it."""
        links = self._cells.link(queries, lambda some: self._link_texts(some, request))
        return [link.at_least(request.min_confidence) for link in links]

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.matcher)

    @cached_property
    def ranker(self) -> LinkRanker:
        """The shipped one. It is the verdict's trees that adapt to the ontology."""
        return LinkRanker.default()

    @cached_property
    def _is_tuned(self) -> bool:
        return is_tuned(self.encoder)

    @cached_property
    def _cells(self) -> CellLinker:
        return CellLinker(self.matcher, self.terms)

    def _link_texts(self, queries: Sequence[PhraseQuery], request: _Request) -> list[Link]:
        """A link for each text, which is taken to be one value."""

        def link_texts(some: Sequence[PhraseQuery], k: int) -> list[Link]:
            return link_queries(
                some,
                self.judge,
                k,
                min_confidence=request.min_confidence,
                tuned=self._is_tuned,
                feedback=request.feedback,
            )

        return self._classifier.link(
            queries, link_texts, request.k, request.min_confidence, request.feedback
        )

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self.matcher)

    def _link_values(self, request: _Request, rows: Sequence[Cells]) -> Iterator[Any]:
        """Each row's link, as JSON. A huge document comes whole, so it is cut up further here."""
        self.clear_word_cache()

        def text_in_context(row: int) -> str:
            text, context, _ = rows[row]
            return context if text in context else f"{text}\n\n{context}"

        docs = [doc for _, _, doc in rows]
        documents = DocumentContexts(text_in_context, docs, self.matcher.dictionary)
        values: dict[Cells, Any] = {}
        for part in _parts(rows, request.k):
            if len(values) * request.k > _CANDIDATES_REMEMBERED:
                values.clear()
            new = {rows[row]: row for row in part if rows[row] not in values}
            queries = [
                PhraseQuery(text, context, documents[row] if context or doc else None)
                for (text, context, doc), row in new.items()
            ]
            with no_garbage_collection():
                links = map(_encode, self._link_cells(queries, request))
                values.update(zip(new, links, strict=True))
            yield from (values[rows[row]] for row in part)


def _encode(link: Link) -> Any:
    candidates = list(map(_candidate_values, link.candidates))
    parts = [(part.text, _encode(part)) for part in link.parts]
    return link.status, candidates, link.sentence, link.reason, parts


def _decode(text: str, value: Any) -> Link:
    status, candidates, is_sentence, reason, parts = value
    found = tuple(Candidate(*candidate) for candidate in candidates)
    return Link(text, status, found, is_sentence, reason, tuple(_decode(*part) for part in parts))


def _parts(rows: Sequence[Cells], k: int) -> Iterator[range]:
    """Runs of rows that take about the same memory, however long their texts are."""
    start = load = 0
    for end, (text, _, _) in enumerate(rows, 1):
        load += (1 + len(text) // 100) * max(k, SHORTLIST)
        if load >= _CANDIDATES_AT_ONCE or end == len(rows):
            yield range(start, end)
            start, load = end, 0
