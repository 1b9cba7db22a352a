"""`ontograft triplets`: true, paraphrased and false sentences from ontologies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ontograft.cli.command import show_table
from ontograft.cli.groups import ClusterOptions, LlmOptions, ReadOptions
from ontograft.cli.options import Seed
from ontograft.runtime.defaults import TRIPLETS_PER_FACT


def triplets(
    ontologies: Annotated[
        list[str], Argument(metavar="ONTOLOGY...", help="Ontologies or taxonomies.")
    ],
    *,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="The folder for the splits and report.")
    ],
    style: Annotated[
        str, Option(help="balanced: overlap and length tell nothing. ava: close negatives.")
    ] = "balanced",
    samplers: Annotated[
        list[str] | None,
        Option("--sampler", help="bfs, community or module. May be repeated; the default is all."),
    ] = None,
    subgraphs: Annotated[int | None, Option(min=1, help="Use only this many subgraphs.")] = None,
    per_fact: Annotated[
        int, Option(min=1, max=100, help="The most triplets for a fact; never over 3 in test.")
    ] = TRIPLETS_PER_FACT,
    seed: Seed = 0,
    llm: LlmOptions,
    reading: ReadOptions,
    cluster: ClusterOptions,
) -> None:
    """Make logic triplets: a fact, a paraphrase, and a negative that does not follow.

    Templates write them, unless a language model is named. Its key is read from ONTOGRAFT_LLM_KEY.
    """
    from ontograft.audit.triplets import make_triplets

    with cluster.connect() as workers:
        report = make_triplets(
            ontologies,
            output,
            style=style,
            samplers=samplers or (),
            subgraphs=subgraphs,
            per_fact=per_fact,
            llm=llm.load(),
            seed=seed,
            merge=reading.more or (),
            **reading.keywords(),
            cluster=workers,
        ).report
    counts = ("triplets", "hard_negatives", "facts")
    splits = [
        (name, *(split[count] for count in counts), ", ".join(split["source"]))
        for name, split in report["splits"].items()
    ]
    show_table(("split", *counts, "ontologies"), splits)
    dropped = [
        (what, count, cause)
        for what, causes in report["dropped"].items()
        for cause, count in causes.items()
    ]
    if dropped:
        print()
        show_table(("left_out", "count", "cause"), dropped)
