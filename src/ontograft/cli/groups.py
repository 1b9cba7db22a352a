"""Options that go together, declared once, each group with the step that turns it into objects.

A command takes a group as one parameter; see `command.OptionGroup`. Heavy modules are imported
within methods, so that `--help` stays quick.
"""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ontograft.cli.command import OptionGroup
from ontograft.cli.options import Encoding, Examples, Force, Format, Output, Seed, Under
from ontograft.errors import OptionError
from ontograft.runtime.defaults import TRAINING_MINUTES

if TYPE_CHECKING:
    from ontograft.cluster import Cluster
    from ontograft.encoding import Encoder
    from ontograft.link import LabelledText
    from ontograft.llm import LanguageModel
    from ontograft.ontology import Ontology
    from ontograft.runtime.files import FilePath
    from ontograft.training import Budget


@dataclass(frozen=True)
class OutputOptions(OptionGroup):
    """Where a command's result goes."""

    path: Output = None
    format: Format = None
    force: Force = False

    @property
    def wants_view(self) -> bool:
        """Whether a person is looking, and so should get a readable view in place of a file."""
        return self.path is None and self.format is None and sys.stdout.isatty()

    def check(self, inputs: "Iterable[FilePath | None]", *others: "FilePath | None") -> None:
        """Refuse this output, and any others, if one would replace an input or someone's work."""
        from ontograft.export import check_outputs

        check_outputs([self.path, *others], list(inputs), force=self.force)


@dataclass(frozen=True)
class ReadOptions(OptionGroup):
    """How ontologies, and the other inputs, are read."""

    more: Annotated[
        list[str] | None,
        Option("--with", metavar="FILE", help="Merge another ontology in. May be repeated."),
    ] = None
    language: Annotated[
        str | None,
        Option(
            metavar="CODE",
            help="The language of labels and texts. By default, the ontology's own.",
        ),
    ] = None
    encoding: Encoding = None
    taxonomy_columns: Annotated[
        list[str] | None,
        Option(
            "--taxonomy-column",
            metavar="ROLE=NAME",
            help="The column of id, label, parent, level and so on in a taxonomy table. "
            "May be repeated.",
        ),
    ] = None
    refresh: Annotated[
        bool, Option("--refresh", help="Update an ontology that is named as obo:NAME or by URL.")
    ] = False

    def load(self, path: "FilePath", relation: str | None = None) -> "Ontology":
        """The ontology, merged with those of `--with`."""
        ontology = self.load_only(path, *(self.more or ()))
        return ontology.following(relation) if relation else ontology

    def load_only(self, *paths: "FilePath") -> "Ontology":
        """These files as one ontology, without those of `--with`."""
        from ontograft.ontology import Ontology

        return Ontology.load(*paths, **self.keywords())

    def keywords(self) -> dict[str, Any]:
        """The options but for `--with`, as `Ontology.load` takes them."""
        columns: dict[str, list[str]] = {}
        for setting in self.taxonomy_columns or ():
            role, equals, name = setting.partition("=")
            if not equals:
                raise OptionError(f"--taxonomy-column takes ROLE=NAME, as in label={setting}")
            columns.setdefault(role, []).append(name)
        return {
            "language": self.language,
            "encoding": self.encoding,
            "taxonomy_columns": columns,
            "refresh": self.refresh,
        }

    def load_examples(self, paths: list[Path] | None) -> "list[LabelledText]":
        from ontograft.link import read_examples

        files = (read_examples(path, encoding=self.encoding) for path in paths or ())
        return [example for examples in files for example in examples]


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """Which encoder to run or to train. The fields are arguments of `Encoder`."""

    model: Annotated[
        str | None,
        Option(metavar="ID_OR_FOLDER", help="The encoder: a Hugging Face id, or a folder."),
    ] = None
    pooling: Annotated[
        str | None, Option(help="Replace the model's pooling: mean, cls, last, mask, max.")
    ] = None
    prompt: Annotated[
        str | None, Option(help="Replace the model's prompts: a prefix, or a template with {text}.")
    ] = None
    max_tokens: Annotated[int | None, Option(min=1, help="Cut texts to this many tokens.")] = None
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Let a model that needs it run its own code.")
    ] = False

    def load(self, language: str = "en") -> "Encoder":
        """The encoder. Without `--model` it is the default for an ontology in `language`."""
        from ontograft.encoding import Encoder, default_model

        return Encoder(**asdict(replace(self, model=self.model or default_model(language))))

    def load_if_changed(self, language: str = "en") -> "Encoder | str | None":
        """The encoder if an option changes it, or else its name, for the job to open when ready."""
        return self.model if self == type(self)(self.model) else self.load(language)


@dataclass(frozen=True)
class EncoderOptions(ModelOptions):
    """Which encoder runs, and in what precision. Training chooses its own precision."""

    precision: Annotated[
        str, Option(help="auto: the fastest that stays true to fp32. Or fp32, bf16 or int8.")
    ] = "auto"


@dataclass(frozen=True)
class GroundingOptions(OptionGroup):
    """What `link` and `annotate` choose among, and learn from."""

    under: Under = None
    examples: Examples = None
    seed: Seed = 0


@dataclass(frozen=True)
class TermColumns(OptionGroup):
    """The user's own names for the columns of a sheet of terms."""

    label_column: Annotated[str | None, Option(help="The column of labels.")] = None
    id_column: Annotated[str | None, Option(help="The column of ids.")] = None
    definition_column: Annotated[str | None, Option(help="The column of definitions.")] = None
    synonyms_column: Annotated[str | None, Option(help="The column of synonyms.")] = None

    def by_role(self) -> dict[str, str]:
        """The names that were given, as the `columns` of `read_new_terms`."""
        return {field.removesuffix("_column"): name for field, name in asdict(self).items() if name}


@dataclass(frozen=True)
class ClusterOptions(OptionGroup):
    """Where the work runs."""

    address: Annotated[
        str | None,
        Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler: tcp://HOST:8786."),
    ] = None

    def connect(self) -> "AbstractContextManager[Cluster | None]":
        if self.address is None:
            return nullcontext()
        from ontograft.cluster import Cluster

        return Cluster(self.address)


@dataclass(frozen=True)
class LlmOptions(OptionGroup):
    """A language model on a server."""

    llm_url: Annotated[
        str | None, Option(metavar="URL", help="A server with OpenAI's API; it often ends in /v1.")
    ] = None
    llm_model: Annotated[str | None, Option(help="The model's name on that server.")] = None
    llm_max_tokens: Annotated[int, Option(min=1, help="The longest reply.")] = 1000
    llm_workers: Annotated[int, Option(min=1, max=64, help="Requests at once.")] = 4

    def load(self, *, required: bool = False) -> "LanguageModel | None":
        from ontograft.llm import LanguageModel

        if self.llm_url and self.llm_model:
            return LanguageModel(
                self.llm_url,
                self.llm_model,
                max_tokens=self.llm_max_tokens,
                workers=self.llm_workers,
            )
        if self.llm_url is not None or self.llm_model is not None or required:
            raise OptionError("a language model needs both --llm-url and --llm-model")
        return None


@dataclass(frozen=True)
class TrainingOptions(OptionGroup):
    """Where a trained model goes, and when training stops."""

    folder: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder.")]
    minutes: Annotated[
        float | None,
        Option(help=f"A limit on the whole command; {TRAINING_MINUTES} unless --epochs is given."),
    ] = None
    epochs: Annotated[
        int | None, Option(min=1, help="A limit in epochs; alone, it makes the run repeatable.")
    ] = None
    seed: Seed = 0

    def start_budget(self, recipe: str = "default") -> "Budget":
        """Call it before the heavy imports, so that their time counts.

        A published recipe has no limit in minutes unless one is given.
        """
        from ontograft.training import Budget

        if recipe == "default" and self.minutes is None and self.epochs is None:
            return Budget(TRAINING_MINUTES)
        return Budget(self.minutes, self.epochs)
