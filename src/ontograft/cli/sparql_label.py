"""`ontograft sparql label`: labelled splits from a query log."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ontograft.cli.options import Encoding, Seed
from ontograft.cli.views import show_table
from ontograft.defaults import QUERIES_PER_SECOND, QUERY_SECONDS

_LOG_HELP = "An Apache, Virtuoso, Wikidata or Fuseki log, LSQ's RDF, .rq files, or a table."


def label(
    log: Annotated[Path, Argument(metavar="LOG", help=_LOG_HELP)],
    output: Annotated[Path, Option("-o", "--output", help="The folder for the splits.")],
    endpoint: Annotated[str | None, Option(metavar="URL", help="Run the queries here.")] = None,
    graph: Annotated[Path | None, Option(metavar="FILE", help="Or on this RDF file.")] = None,
    name: Annotated[str | None, Option(help="Starts the files' names; else the graph's.")] = None,
    timeout: Annotated[float, Option(help="The seconds that a query may take.")] = QUERY_SECONDS,
    rate: Annotated[
        float, Option(help="The most requests a second to an endpoint.")
    ] = QUERIES_PER_SECOND,
    contact: Annotated[
        str, Option(help="An email address or web page, for the endpoint's operator.")
    ] = "",
    retry: Annotated[
        bool, Option("--retry", help="Run again the queries that failed, timed out or were cut.")
    ] = False,
    query_column: Annotated[str | None, Option(help="The column of queries in a table.")] = None,
    encoding: Encoding = None,
    seed: Seed = 0,
) -> None:
    """Run each query of a log once, and label pairs of queries by the overlap of their answers.

    Run it again to resume.
    """
    from ontograft.sparql.label import label_log
    from ontograft.sparql.logs import read_log

    labels = label_log(
        read_log(log, column=query_column, encoding=encoding),
        output,
        endpoint=endpoint,
        graph=graph,
        name=name,
        timeout=timeout,
        per_second=rate,
        contact=contact,
        retry=retry,
        encoding=encoding,
        seed=seed,
    )
    figures = labels.statistics
    show_table(["log", ""], ((key.replace("_", " "), n) for key, n in figures["log"].items()))
    print()
    show_table(["outcome", "queries"], figures["outcomes"].items())
    for rows in (figures["splits"], figures["thresholds"]):
        print()
        show_table(list(rows[0]), [list(row.values()) for row in rows])
    print()
    show_table(["time", ""], ((key.replace("_", " "), n) for key, n in labels.timing.items()))
