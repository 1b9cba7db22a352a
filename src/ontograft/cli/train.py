"""`ontograft train`: fine-tuning an encoder for one job."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ontograft.cli.command import CommandGroup, OptionGroup
from ontograft.cli.groups import ModelOptions, ReadOptions, TrainingOptions
from ontograft.cli.options import (
    LABELLED_QUERIES_HELP,
    Encoding,
    Examples,
    OntologyFile,
    Relation,
    TripletData,
)
from ontograft.errors import OptionError

train = CommandGroup(help="Teach an encoder one job.", no_args_is_help=True)

DecisionsToLearn = Annotated[
    Path | None, Option(metavar="FILE", help="Also learn from this file of `ontograft serve`.")
]
RecipeSettings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of the recipe. May be repeated."),
]


@train.command("place", short_help="Teach it an ontology's hierarchy.")
def train_place(
    ontology_file: OntologyFile,
    *,
    training: TrainingOptions,
    recipe: Annotated[
        Literal["default", "costc"],
        Option(help="costc is the published method; it has no default time limit."),
    ] = "default",
    settings: RecipeSettings = None,
    decisions: DecisionsToLearn = None,
    relation: Relation = None,
    reading: ReadOptions,
    encoder: ModelOptions,
) -> None:
    """Teach an encoder an ontology's hierarchy, for `place --model`."""
    budget = training.start_budget(recipe)

    from ontograft.place.costc import CostcSettings

    if settings and recipe != "costc":
        raise OptionError("--set goes with --recipe costc")
    costc = CostcSettings.parse(settings or ())
    ontology = reading.load(ontology_file, relation)
    if decisions:
        from ontograft.review import decided_ontology

        ontology = decided_ontology(ontology, decisions)
    folder, model, seed = training.folder, encoder.load_if_changed(ontology.language), training.seed
    if recipe == "costc":
        from ontograft.place.costc.training import train_costc

        train_costc(ontology, folder, model=model, settings=costc, budget=budget, seed=seed)
    else:
        from ontograft import train_place

        train_place(ontology, folder, model=model, budget=budget, seed=seed)


@train.command("link", short_help="Teach it names, synonyms and labelled texts.")
def train_link(
    ontology_file: OntologyFile,
    *,
    training: TrainingOptions,
    examples: Examples = None,
    decisions: DecisionsToLearn = None,
    reading: ReadOptions,
    encoder: ModelOptions,
) -> None:
    """Teach an encoder names, synonyms, definitions and labelled texts, for `link --model`."""
    budget = training.start_budget()

    from ontograft import train_link

    ontology = reading.load(ontology_file)
    labelled = reading.load_examples(examples)
    if decisions:
        from ontograft.review import decided_examples

        labelled += decided_examples(ontology, decisions)
    train_link(
        ontology,
        training.folder,
        examples=labelled,
        model=encoder.load_if_changed(ontology.language),
        budget=budget,
        seed=training.seed,
    )


@dataclass(frozen=True)
class TripletRecipeOptions(OptionGroup):
    """The fields of `TripletSettings`. One that is not given keeps the recipe's own value."""

    recipe: Annotated[
        Literal["default", "ava"],
        Option(help="ava is the published method; it has no default time limit."),
    ] = "default"
    loss: Annotated[
        str | None,
        Option(help="default, or AVA's triplet, hyperbolic or dpo; or a mix, as in triplet+dpo."),
    ] = None
    margin: Annotated[float | None, Option(help="Of the triplet and hyperbolic losses.")] = None
    hyperbolic_c: Annotated[
        float | None, Option(help="The curvature, on unit vectors. Without it, lengths count.")
    ] = None
    w_hyperbolic: Annotated[float | None, Option(help="The hyperbolic loss's weight.")] = None
    rl_beta: Annotated[float | None, Option(help="The DPO loss's beta.")] = None
    w_dpo: Annotated[float | None, Option(help="The DPO loss's weight.")] = None
    keep: Annotated[
        float | None, Option(help="How firmly names and definitions keep their vectors.")
    ] = None
    batch_size: Annotated[int | None, Option(help="Triplets in a step.")] = None
    learning_rate: Annotated[float | None, Option(help="At its peak.")] = None
    warmup_steps: Annotated[int | None, Option(help="The steps to that peak.")] = None
    top_layers: Annotated[int | None, Option(help="Train only this many layers.")] = None


@train.command("triplets", short_help="Teach it direction, negation and quantifiers.")
def train_triplets(
    data: TripletData,
    *,
    training: TrainingOptions,
    tuning: TripletRecipeOptions,
    reading: ReadOptions,
    encoder: ModelOptions,
) -> None:
    """Teach an encoder direction, negation and quantifiers, and keep it fit for the other jobs."""
    budget = training.start_budget(tuning.recipe)

    from ontograft.audit.inputs import load_triplets
    from ontograft.audit.tuning import TripletSettings, train_triplets

    given = {name: value for name, value in asdict(tuning).items() if value is not None}
    settings = TripletSettings.parse(given)
    triplets = load_triplets(
        data,
        seed=training.seed,
        to_train=True,
        merge=reading.more or (),
        **reading.keywords(),
    )
    train_triplets(
        triplets,
        training.folder,
        model=encoder.load_if_changed(),
        settings=settings,
        budget=budget,
        seed=training.seed,
    )


@train.command("sparql", short_help="Teach it which queries share their answers.")
def train_sparql(
    labelled: Annotated[Path, Argument(metavar="LABELLED", help=LABELLED_QUERIES_HELP)],
    *,
    training: TrainingOptions,
    validation: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="By default NAME-valid.json beside NAME-train.json, or else 15% held out.",
        ),
    ] = None,
    recipe: Annotated[
        Literal["default", "square", "syntax"],
        Option(help="square is the published method, syntax its control; no default time limit."),
    ] = "default",
    settings: RecipeSettings = None,
    encoding: Encoding = None,
    encoder: ModelOptions,
) -> None:
    """Learn which queries share their answers, for `sparql similar --model`."""
    budget = training.start_budget(recipe)

    from ontograft import train_sparql
    from ontograft.runtime.config import parse_assignments, parse_settings
    from ontograft.sparql.split_files import read_split
    from ontograft.sparql.square import SquareSettings

    square = parse_settings(SquareSettings, parse_assignments(settings)) if settings else None
    train_sparql(
        read_split(labelled, encoding=encoding),
        training.folder,
        validation=read_split(validation, encoding=encoding) if validation else None,
        recipe=recipe,
        settings=square,
        model=encoder.load_if_changed(),
        budget=budget,
        seed=training.seed,
    )
