"""`ontograft train place`: an encoder that knows one ontology's hierarchy."""

from typing import Annotated, Literal

from typer import Option

from ontograft.cli.options import (
    Decisions,
    Encoding,
    Language,
    Model,
    OntologyFile,
    Relation,
    Seed,
    With,
)
from ontograft.cli.train_options import (
    Epochs,
    Minutes,
    ModelFolder,
    RecipeSettings,
    training_budget,
)
from ontograft.errors import OntograftError


def train_place(
    ontology_file: OntologyFile,
    output: ModelFolder,
    minutes: Minutes = None,
    epochs: Epochs = None,
    recipe: Annotated[
        Literal["default", "costc"],
        Option(help="costc is the published method; it has no default time limit."),
    ] = "default",
    settings: RecipeSettings = None,
    decisions: Decisions = None,
    relation: Relation = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Teach an encoder an ontology's hierarchy, for `place --model`."""
    from ontograft.training import Budget

    budget = Budget(minutes, epochs) if recipe == "costc" else training_budget(minutes, epochs)

    from ontograft.cli.loading import load_ontology
    from ontograft.place.costc import CostcSettings

    if settings and recipe != "costc":
        raise OntograftError("--set goes with --recipe costc")
    costc = CostcSettings.parse(settings or ())
    ontology = load_ontology(ontology_file, more, language, encoding, relation)
    if decisions:
        from ontograft.review import decided_ontology

        ontology = decided_ontology(ontology, decisions)
    if recipe == "costc":
        from ontograft.place.costc.training import train_costc

        train_costc(ontology, output, model=model, settings=costc, budget=budget, seed=seed)
    else:
        from ontograft.place.training import train_place

        train_place(ontology, output, model=model, budget=budget, seed=seed)
