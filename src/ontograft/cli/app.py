"""The `ontograft` command: its subcommands, and how warnings and errors are shown."""

import gc
import logging
import signal
import sys
from typing import Annotated

import typer

from ontograft.cli.align import align
from ontograft.cli.audit import audit
from ontograft.cli.cache import cache
from ontograft.cli.command import CommandGroup
from ontograft.cli.dataset import dataset
from ontograft.cli.embed import embed
from ontograft.cli.evaluate import (
    evaluate_align,
    evaluate_annotate,
    evaluate_discover,
    evaluate_link,
    evaluate_place,
    evaluate_sparql,
)
from ontograft.cli.experiment import experiment
from ontograft.cli.export import export
from ontograft.cli.harmonize import harmonize
from ontograft.cli.inspect import inspect
from ontograft.cli.link import annotate, link
from ontograft.cli.place import check, discover, place
from ontograft.cli.serve import serve
from ontograft.cli.sparql import sparql
from ontograft.cli.train import train
from ontograft.cli.triplets import triplets
from ontograft.errors import OntograftError

app = CommandGroup(
    help="Place terms, link text, align ontologies, audit encoders and reuse SPARQL results.",
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(short_help="Count what an ontology holds, and what was left out.")(inspect)
app.command(short_help="Say where new terms belong in an ontology.")(place)
app.command(short_help="Find wrong parents, missing parents and duplicates.")(check)
app.command(short_help="Find a hierarchy in a flat list of terms.")(discover)
app.command(short_help="Rank the terms that each text names or is about.")(link)
app.command(short_help="Find where texts mention terms.")(annotate)
app.command(short_help="Give the values in a table's columns the ids of terms.")(harmonize)
app.command(short_help="Find the terms that two ontologies share.")(align)
app.command(short_help="Turn an ontology's axioms into a test of logic.")(triplets)
app.command(short_help="Test whether encoders understand that logic.")(audit)
app.command(short_help="Compare models and settings on a grid.")(experiment)
app.command(short_help="Write the accepted rows of a sheet as changes.")(export)
app.command(short_help="Write a vector for each text.")(embed)
app.command(short_help="Review suggestions in the browser, and serve the API.")(serve)
app.add_typer(dataset, name="dataset", short_help="Build a data set of labelled sentences.")
app.add_typer(sparql, name="sparql", short_help="Find similar SPARQL queries, and cache results.")
app.add_typer(train, name="train")

evaluate = CommandGroup(help="Score a job on labelled or held-out data.", no_args_is_help=True)
evaluate.command("place", short_help="Hold terms out, and place them again.")(evaluate_place)
evaluate.command("discover", short_help="Flatten an ontology, and find its hierarchy again.")(
    evaluate_discover
)
evaluate.command("link", short_help="Score linking on labelled texts or held-out synonyms.")(
    evaluate_link
)
evaluate.command("annotate")(evaluate_annotate)
evaluate.command("align")(evaluate_align)
evaluate.command("triplets", short_help="Another name for `audit`.")(audit)
evaluate.command("sparql", short_help="Score search and caching on labelled queries.")(
    evaluate_sparql
)
app.add_typer(evaluate, name="evaluate")
app.add_typer(cache, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("ontograft", version("ontograft"))
        raise typer.Exit


@app.callback()
def _show_messages(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    logger = logging.getLogger("ontograft")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _stop_like_ctrl_c(received: list[int]) -> None:
    """Make the signals that ask a program to end unwind it, so that no partial file stays."""

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in signal.Signals:
        # Windows has no SIGHUP, and `nohup` has it ignored.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, interrupt)


def main() -> None:
    signals: list[int] = []
    _stop_like_ctrl_c(signals)
    gc.set_threshold(200_000)  # Commands make many small objects that stay, and few cycles.
    try:
        app()
    except (OntograftError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    finally:
        gc.freeze()  # Spares the last collection, of what the system is about to free anyway.
        if signals:
            sys.exit(128 + signals[0])  # As a shell reports a program that the signal ended.
