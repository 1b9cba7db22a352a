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
Language = Annotated[str, Option("--language", help="The language of labels and definitions.")]
Encoding = Annotated[
    str | None, Option("--encoding", help="The encoding of inputs not in UTF-8, such as cp1250.")
]
Prefix = Annotated[
    list[str] | None,
    Option("--prefix", help="An id prefix of your own terms; no others change. May be repeated."),
]
Relation = Annotated[
    str | None, Option("--relation", help="Follow this relation, such as part-of, and not is-a.")
]
Merged = Annotated[
    Path | None, Option("--merged", help="Also write the completed taxonomy, as this new file.")
]
NewIds = Annotated[
    str | None,
    Option("--new-ids", help="Ids for terms that have none, such as EX:0001000-EX:0001999."),
]
MinConfidence = Annotated[
    float,
    Option("--min-confidence", min=0, max=1, help="The least confidence to export with no marks."),
]
Model = Annotated[
    str | None,
    Option("--model", metavar="ID_OR_FOLDER", help="The encoder: a Hugging Face id, or a folder."),
]
Target = Annotated[
    Path | None, Option("--target", metavar="ONTOLOGY", help="The ontology that mappings lead to.")
]
Decisions = Annotated[
    Path | None, Option("--decisions", help="Also learn from this file of `ontograft serve`.")
]
