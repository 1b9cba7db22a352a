"""The `ontograft` command: its subcommands, and how warnings and errors are shown."""

import gc
import logging
import sys

import typer

from ontograft.cli.align import align, evaluate_align
from ontograft.cli.annotate import annotate
from ontograft.cli.audit import audit
from ontograft.cli.check import check
from ontograft.cli.dataset import dataset
from ontograft.cli.discover import discover, evaluate_discover
from ontograft.cli.embed import embed
from ontograft.cli.experiment import experiment
from ontograft.cli.export import export
from ontograft.cli.inspect import inspect
from ontograft.cli.link import link
from ontograft.cli.link_evaluate import evaluate_annotate, evaluate_link
from ontograft.cli.link_train import train_link
from ontograft.cli.place import place
from ontograft.cli.place_evaluate import evaluate_place
from ontograft.cli.place_train import train_place
from ontograft.cli.serve import serve
from ontograft.cli.sparql import sparql
from ontograft.cli.sparql_evaluate import evaluate_sparql
from ontograft.cli.sparql_train import train_sparql
from ontograft.cli.triplets import triplets
from ontograft.cli.triplets_train import train_triplets
from ontograft.errors import OntograftError

app = typer.Typer(
    help="Place terms, link text, align ontologies, audit encoders and reuse SPARQL results.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(inspect)
app.command()(place)
app.command()(check)
app.command()(discover)
app.command()(link)
app.command()(annotate)
app.command()(align)
app.command()(triplets)
app.command()(audit)
app.command()(experiment)
app.command()(export)
app.command()(embed)
app.command()(serve)
app.add_typer(dataset, name="dataset")
app.add_typer(sparql, name="sparql")

train = typer.Typer(help="Teach an encoder one job.", no_args_is_help=True)
train.command("place")(train_place)
train.command("link")(train_link)
train.command("triplets")(train_triplets)
train.command("sparql")(train_sparql)
app.add_typer(train, name="train")

evaluate = typer.Typer(help="Score a job on labelled or held-out data.", no_args_is_help=True)
evaluate.command("place")(evaluate_place)
evaluate.command("discover")(evaluate_discover)
evaluate.command("link")(evaluate_link)
evaluate.command("annotate")(evaluate_annotate)
evaluate.command("align")(evaluate_align)
evaluate.command("triplets")(audit)
evaluate.command("sparql")(evaluate_sparql)
app.add_typer(evaluate, name="evaluate")


@app.callback()
def _show_messages() -> None:
    logger = logging.getLogger("ontograft")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main() -> None:
    gc.set_threshold(200_000)  # Commands make many small objects that stay, and few cycles.
    try:
        app()
    except (OntograftError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    finally:
        gc.freeze()  # Spares the last collection, of what the system is about to free anyway.
