"""`Annotator`, the entry point of `annotate`: it takes texts, and tags them in batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from operator import attrgetter
from typing import Any

from ontograft.annotation.results import Mention, Mentions
from ontograft.annotation.tagger import MentionTagger
from ontograft.core.inputs import Inputs, Texts, as_inputs
from ontograft.core.job import RankingJob
from ontograft.encoding import Encoder
from ontograft.grounding.examples import Examples
from ontograft.grounding.grounder import Grounder
from ontograft.ontology import Branches, Ontology
from ontograft.runtime.files import FilePath
from ontograft.runtime.runner import WorkerPool
from ontograft.tables.batches import Cells, RowJob, RowResults, map_rows

_mention_fields = attrgetter(*(field.name for field in fields(Mention)))


class Annotator(RankingJob[list[Mention]]):
    """Finds the terms of an ontology in texts. Keep it for later calls; threads may share it.

    Args:
        ontology: The terms to look for.
        model: An encoder, or the id or folder of one.
        fast: Use the dictionary alone. It finds no paraphrase, and needs no model.
        nested: Give every name within a longer mention, not only those of broader terms.
        under: Look only for these terms, by id or label, and those below them.
        examples: Labelled texts, or a file of them. They count at once, with no training.
        seed: Picks the synonyms that the ranker is fitted on.

    Raises:
        UnknownTermError: `under` names no term.
        InputError: The file of examples cannot be read.
        ModelError: The model cannot be found or run.

    Example:
        >>> from ontograft import Ontology, example
        >>> annotator = Annotator(Ontology.load(example.ONTOLOGY), fast=True)
        >>> [mentions] = annotator.annotate("Lemons, but no butter.")
        >>> [(mention.term_label, mention.negated) for mention in mentions]
        [('lemon', False), ('butter', True)]
    """

    name = "annotate"
    result_type = list[Mention]

    def __init__(
        self,
        ontology: Ontology,
        model: FilePath | Encoder | None = None,
        *,
        fast: bool = False,
        nested: bool = False,
        under: Branches = None,
        examples: Examples = None,
        seed: int = 0,
    ) -> None:
        super().__init__(ontology, model, seed=seed)
        self._fast, self._nested = fast, nested
        self.grounder = Grounder(ontology, model, under=under, examples=examples, seed=seed)
        self._tagger = MentionTagger(self.grounder, fast=fast, nested=nested)

    @cached_property
    def encoder(self) -> Encoder:
        return self.grounder.encoder

    def annotate(
        self,
        texts: Texts,
        *,
        docs: Iterable[Any] | None = None,
        columns: Mapping[str, str] | None = None,
        cluster: WorkerPool | None = None,
        lazy: bool = False,
    ) -> Mentions:
        """Find where texts mention terms.

        A long run is saved as it goes, and resumes if it is stopped and called again.

        Args:
            texts: One text, a sequence or column of texts, a data frame, or a table's `Path`.
            docs: The id of each text's document, within which abbreviations are shared. A frame's
                `doc` column also serves.
            columns: A frame's or table's own names for `text` or `doc`.
            cluster: Share the work among a `Cluster`'s workers.
            lazy: Do the work while the result is iterated or written, and keep none of it.

        Returns:
            A list of `Mention`s for each text, in order. A text that fails has none.

        Raises:
            InputError: A frame or table has no column of texts.
            OptionError: `docs` is not as long as `texts`.
        """
        inputs = as_inputs(texts, docs=docs, columns=columns)
        results = self._results(inputs, cluster)
        return Mentions(self.ontology, results if lazy else results.compute(), inputs=inputs)

    def stream(self, texts: Texts, **options: Any) -> Iterator[list[Mention]]:
        """An iterator over what `annotate` gives with `lazy=True`, from the same arguments."""
        return iter(self.annotate(texts, lazy=True, **options))

    def suggest(self, inputs: Texts, *, cluster: WorkerPool | None = None) -> Mentions:
        return self.annotate(inputs, cluster=cluster)

    def predict(self, texts: Sequence[str]) -> Iterator[list[Mention]]:
        return self.stream(texts)

    def fingerprint(self) -> list[object]:
        return [self._fast, self._nested, *self.grounder.fingerprint(with_encoder=not self._fast)]

    def _results(self, inputs: Inputs, cluster: WorkerPool | None) -> RowResults[list[Mention]]:
        if not self._fast:
            self.grounder.prepare()  # Here, so that no worker has to.
        job = RowJob(
            "Annotating",
            work=self._mention_values,
            fingerprint=lambda: [self.name, *self.fingerprint()],
            decode=lambda _text, mentions: [Mention(*mention) for mention in mentions],
            on_failure=lambda _text, _cause: [],
        )
        return map_rows(job, inputs.texts, docs=inputs.docs, cluster=cluster)

    def _mention_values(self, rows: Sequence[Cells]) -> Iterator[Any]:
        """Each row's mentions, as JSON."""
        if not self._fast:
            self.grounder.clear_word_cache()
        texts, docs = [text for text, _, _ in rows], [doc for _, _, doc in rows]
        for mentions in self._tagger.tag(texts, docs):
            yield list(map(_mention_fields, mentions))
