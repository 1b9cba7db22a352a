"""`ontograft train sparql`: a model that knows which of one graph's queries share their answers."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ontograft.cli.options import Encoding, Model, Seed
from ontograft.cli.train_options import Epochs, Minutes, ModelFolder, training_budget

LABELLED_HELP = "Records of query and answers, or a split from `sparql label` or SQuARE."


def train_sparql(
    labelled: Annotated[Path, Argument(metavar="LABELLED", help=LABELLED_HELP)],
    output: ModelFolder,
    validation: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="By default NAME-valid.json beside NAME-train.json, or else 15% held out.",
        ),
    ] = None,
    minutes: Minutes = None,
    epochs: Epochs = None,
    recipe: Annotated[
        Literal["default", "square", "syntax"],
        Option(help="square is the published method, syntax its control; no default time limit."),
    ] = "default",
    encoding: Encoding = None,
    model: Model = None,
    seed: Seed = 0,
) -> None:
    """Learn which queries share their answers, for `sparql similar --model`."""
    from ontograft.training import Budget

    budget = training_budget(minutes, epochs) if recipe == "default" else Budget(minutes, epochs)

    from ontograft.sparql import tuning
    from ontograft.sparql.split_files import read_split

    data = read_split(labelled, encoding=encoding)
    held_out = read_split(validation, encoding=encoding) if validation else None
    tuning.train_sparql(
        data, output, validation=held_out, recipe=recipe, model=model, budget=budget, seed=seed
    )
