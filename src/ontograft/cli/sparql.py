"""`ontograft sparql`: the commands on queries and their logs."""

from typer import Typer

from ontograft.cli.sparql_label import label
from ontograft.cli.sparql_serve import purge, serve, stats
from ontograft.cli.sparql_similar import similar

sparql = Typer(
    help="Find SPARQL queries with the same answers, and cache an endpoint.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
sparql.command()(label)
sparql.command()(similar)
sparql.command()(serve)
sparql.command()(stats)
sparql.command()(purge)
