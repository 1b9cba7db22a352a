"""Arguments and options that several commands share, so that they agree everywhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

OntologyFile = Annotated[Path, Argument(metavar="ONTOLOGY", help="An ontology or taxonomy file.")]
With = Annotated[
    list[Path] | None, Option("--with", help="Merge another ontology in. May be repeated.")
]
Output = Annotated[
    Path | None, Option("-o", "--output", help="Write here; the extension picks the format.")
]
Format = Annotated[str | None, Option("--format", help="The output format, whatever its name.")]
Seed = Annotated[int, Option("--seed", min=0, help="Seeds every random choice.")]
