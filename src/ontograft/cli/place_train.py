"""`ontograft train place`: an encoder that knows one ontology's hierarchy."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ontograft.cli.options import Encoding, Language, Model, OntologyFile, Relation, Seed, With
from ontograft.errors import OntograftError

DEFAULT_MINUTES = 10


def train_place(
    ontology_file: OntologyFile,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder.")],
    minutes: Annotated[
        float | None, Option(help="A limit on the whole command; 10 for the default recipe.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="A limit in epochs; alone, it makes the run repeatable.")
    ] = None,
    recipe: Annotated[
        Literal["default", "costc"], Option(help="costc is the published method of that name.")
    ] = "default",
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting of costc. May be repeated."),
    ] = None,
    relation: Relation = None,
    more: With = None,
    language: Language = "en",
    encoding: Encoding = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Teach an encoder an ontology's hierarchy, for `place --model`."""
    from ontograft.training import Budget

    if recipe == "default" and minutes is None and epochs is None:
        minutes = DEFAULT_MINUTES
    budget = Budget(minutes=minutes, epochs=epochs)

    from ontograft.cli.loading import load_ontology
    from ontograft.place.costc import CostcSettings

    if settings and recipe != "costc":
        raise OntograftError("--set goes with --recipe costc")
    costc = CostcSettings.parse(settings or ())
    ontology = load_ontology(ontology_file, more, language, encoding, relation)
    if recipe == "costc":
        from ontograft.place.costc.training import train_costc

        train_costc(ontology, output, model=model, settings=costc, budget=budget, seed=seed)
    else:
        from ontograft.place.training import train_place

        train_place(ontology, output, model=model, budget=budget, seed=seed)
