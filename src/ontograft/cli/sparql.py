"""`ontograft sparql`: the commands on queries and their logs."""

from typer import Typer

sparql = Typer(
    help="Find SPARQL queries with the same answers, and cache an endpoint.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
