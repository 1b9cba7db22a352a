"""`RankingJob`: the shape of a job that ranks candidates for each of its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, ClassVar, Generic

from ontograft.core.inputs import Texts, as_inputs
from ontograft.core.sheets import Result
from ontograft.core.suggestions import Suggestions
from ontograft.encoding import Encoder
from ontograft.errors import OntograftError
from ontograft.ontology import Ontology
from ontograft.runtime.files import FilePath
from ontograft.runtime.runner import WorkerPool
from ontograft.tables.batches import Cells, RowJob, map_rows


class RankingJob(ABC, Generic[Result]):
    """A job on one ontology. A subclass needs a registered `name`, a `result_type` and `predict`.

    Args:
        ontology: What the job's suggestions are about.
        model: An encoder, or the id or folder of one. It is loaded when it is first needed.
        seed: Seeds whatever the job draws at random.

    Attributes:
        name: The job's name in the registry.
        result_type: What `predict` gives for one text, such as a dataclass. Checkpoints and
            workers hold it as JSON.
    """

    name: ClassVar[str]
    result_type: ClassVar[Any]

    def __init__(
        self, ontology: Ontology, model: Encoder | FilePath | None = None, *, seed: int = 0
    ) -> None:
        self.ontology, self.seed, self._model = ontology, seed, model

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder that `model` names."""
        return Encoder.load(self._model, self.ontology.language)

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Iterable[Result]:
        """One result for each text of a batch, in order."""

    def fingerprint(self) -> list[object]:
        """All that results depend on, for the keys of checkpoints. Add a subclass's settings."""
        return [self.ontology.terms, self.encoder.fingerprint, self.encoder.settings, self.seed]

    def suggest(self, inputs: Texts, *, cluster: WorkerPool | None = None) -> Suggestions[Result]:
        """Run the job with its default options, in batches. A long run resumes if it is stopped.

        Args:
            inputs: One text, a sequence or column of texts, a data frame, or a table's `Path`.
            cluster: Share the work among a `Cluster`'s workers.

        Returns:
            A result for each input, ready to write, review or accept.

        Raises:
            OntograftError: `predict` failed on a row, and the job has no `failed_result`.
        """
        given, codec = as_inputs(inputs), _json_codec(self.result_type)
        job = RowJob(
            f"Running {self.name}",
            work=self._json_values,
            fingerprint=lambda: [self.name, *self.fingerprint()],
            decode=lambda _text, value: codec.validate_json(value),
            on_failure=self.failed_result,
        )
        results = map_rows(job, given.texts, cluster=cluster).compute()
        return Suggestions(self.ontology, results, inputs=given, job=self.name)

    def failed_result(self, text: str, cause: str) -> Result:
        """What stands for a text on which `predict` failed. By default the run ends."""
        raise OntograftError(f"{self.name} failed on {text[:60]!r}: {cause}")

    def _json_values(self, rows: Sequence[Cells]) -> Iterator[str]:
        codec = _json_codec(self.result_type)
        for result in self.predict([text for text, _, _ in rows]):
            yield codec.dump_json(result).decode()


@cache
def _json_codec(result_type: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(result_type)
