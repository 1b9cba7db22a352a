"""Single arguments and options that several commands share, so that they agree everywhere."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

OntologyFile = Annotated[
    str,  # A path would alter a URL, and is never downloaded.
    Argument(metavar="ONTOLOGY", help="An ontology or taxonomy: a file, obo:NAME or a URL."),
]
Output = Annotated[
    str | None,  # A path would lose the final slash that asks for a folder.
    Option("-o", "--output", metavar="FILE", help="Write here; the extension picks the format."),
]
Force = Annotated[
    bool, Option("--force", help="Replace an output that holds marks, decisions or an ontology.")
]
Format = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="The output format, whatever the file's name."),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="Seeds every random choice.")]
Encoding = Annotated[
    str | None,
    Option(
        "--encoding", metavar="NAME", help="The encoding of inputs not in UTF-8, such as cp1250."
    ),
]
Prefix = Annotated[
    list[str] | None,
    Option(
        "--prefix",
        metavar="PREFIX",
        help="An id prefix of your own terms; no others change. May be repeated.",
    ),
]
Relation = Annotated[
    str | None,
    Option(
        "--relation", metavar="NAME", help="Follow this relation, such as part-of, and not is-a."
    ),
]
Under = Annotated[
    list[str] | None,
    Option("--under", metavar="TERM", help="Use this term's branch only. May be repeated."),
]
SHEET_HELP = "Labels, as a list or in a table with any of id, definition and synonyms."
Merged = Annotated[
    Path | None,
    Option("--merged", metavar="FILE", help="Also write the completed taxonomy, as this new file."),
]
NewIds = Annotated[
    str | None,
    Option(
        "--new-ids",
        metavar="RANGE",
        help="Ids for terms that have none: a range such as EX:0001000-EX:0001999, or an ODK id "
        "ranges file.",
    ),
]
Patterns = Annotated[
    list[Path] | None,
    Option(
        "--patterns", metavar="PATH", help="A DOSDP pattern, or a folder of them; may be repeated."
    ),
]
Editor = Annotated[
    str | None, Option(metavar="NAME", help="Whose range of an id ranges file to use.")
]
IdRecord = Annotated[
    Path | None,
    Option(
        "--decisions",
        metavar="FILE",
        help="Record the ids from --new-ids here, and not in NAME.decisions.sqlite.",
    ),
]
MinConfidence = Annotated[
    float | None,
    Option(
        "--min-confidence",
        min=0,
        max=1,
        help="Export unreviewed changes that are at least this sure.",
    ),
]
Target = Annotated[
    str | None, Option("--target", metavar="ONTOLOGY", help="The ontology that mappings lead to.")
]
Errors = Annotated[
    Path | None, Option("--errors", metavar="FILE", help="Write every error to this table.")
]
QueryColumn = Annotated[str | None, Option("--query-column", help="The column of queries.")]
AllowedHosts = Annotated[
    list[str] | None,
    Option("--allow-host", metavar="NAME", help="Another name of this server. May be repeated."),
]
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
LABELLED_QUERIES_HELP = "Records of query and answers, or a split from `sparql label` or SQuARE."
TripletData = Annotated[
    list[str],
    Argument(
        metavar="DATA...", help="A folder or file of triplets, or ontologies to make them of."
    ),
]
EdgeConfidence = Annotated[
    float, Option("--min-confidence", min=0, max=1, help="The least confidence in an edge.")
]
