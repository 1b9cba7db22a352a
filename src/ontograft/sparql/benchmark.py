"""SPARQL search as a job of `experiment`, which trains it and scores any one of its methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ontograft.core.benchmark import Benchmark, ScoringOptions
from ontograft.core.evaluation import Evaluation
from ontograft.encoding import Encoder
from ontograft.errors import ModelError, OptionError
from ontograft.runtime.config import parse_settings, require_choice
from ontograft.sparql.evaluation import evaluate_sparql
from ontograft.sparql.evaluation.methods import (
    BASELINES,
    ENCODER,
    SEARCH,
    ZERO_SHOT,
)
from ontograft.sparql.split_files import files_beside, read_split, split_beside
from ontograft.sparql.square import SquareSettings
from ontograft.sparql.tuning import train_sparql
from ontograft.training import Budget


@dataclass(frozen=True)
class SparqlOptions(ScoringOptions):
    method: str = SEARCH

    def __post_init__(self) -> None:
        require_choice("method", self.method, (SEARCH, ENCODER, ZERO_SHOT, *BASELINES))


@dataclass(frozen=True)
class SparqlRecipe:
    recipe: Literal["default", "square", "syntax"] = "default"
    settings: SquareSettings | None = None

    def __post_init__(self) -> None:
        if self.settings and self.recipe == "default":
            raise OptionError("only the recipes square and syntax have settings")


@dataclass(frozen=True)
class SparqlBenchmark(Benchmark):
    """Labelled queries. The other splits are by default the files beside the test split."""

    test: Path
    train: Path | None = None
    validation: Path | None = None

    metrics = ("hits1", "mrr", "ndcg10", "spearman")
    options = SparqlOptions

    def evaluate(self, encoder: Encoder, options: SparqlOptions, seed: int) -> Evaluation:
        evaluation = evaluate_sparql(
            self.test, encoder, validation=self.validation, train=self.train, seed=seed
        )
        if options.method not in evaluation.methods:
            raise ModelError(f"this model has no scores by the method {options.method}")
        return evaluation.methods[options.method]

    def parse_recipe(self, settings: Mapping[str, Any]) -> SparqlRecipe:
        own = {name: value for name, value in settings.items() if name != "recipe"}
        square = parse_settings(SquareSettings, own) if own else None
        given = {"recipe": settings.get("recipe", "default"), "settings": square}
        return parse_settings(SparqlRecipe, given)

    def fit(
        self, recipe: SparqlRecipe, output: Path, *, model: str, budget: Budget, seed: int
    ) -> None:
        data = self.train or split_beside(read_split(self.test), "train")
        if data is None:
            raise OptionError("name the queries to train on, as train")
        train_sparql(
            data,
            output,
            validation=self.validation,
            recipe=recipe.recipe,
            settings=recipe.settings,
            model=model,
            budget=budget,
            seed=seed,
        )

    @property
    def files(self) -> list[Path]:
        return [path for own in super().files for path in (own, *files_beside(own))]
