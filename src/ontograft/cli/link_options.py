"""The options that the commands for text share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ontograft.link import LabelledText

Examples = Annotated[
    list[Path] | None,
    Option("--examples", help="Labelled texts: a table, or OWS2 records. May be repeated."),
]
TextColumn = Annotated[str | None, Option("--text-column", help="The column of texts.")]
ContextColumn = Annotated[
    str | None, Option("--context-column", help="The column of the sentences that they are from.")
]
DocColumn = Annotated[str | None, Option("--doc-column", help="The column of document ids.")]
Fast = Annotated[bool, Option("--fast", help="Use the dictionary alone: no model, no paraphrase.")]
Nested = Annotated[
    bool,
    Option("--nested", help="Give every name within a longer mention, not only broader terms."),
]


def load_examples(paths: list[Path] | None, encoding: str | None) -> "list[LabelledText]":
    from ontograft.link import read_examples

    return [example for path in paths or () for example in read_examples(path, encoding=encoding)]
