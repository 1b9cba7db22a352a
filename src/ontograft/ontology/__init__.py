"""One model of an ontology, and a reader for each format.

`Ontology.load` takes these steps, each in the module named:

    formats     detect a file's format, and call its reader, which gives an `OntologyDocument`
    loading     read the files that it imports, which `sources` finds
    merge       join the documents under one set of prefixes
    build       choose each term's label and definition for the wanted language

`parsed` keeps the result in the cache, so that a later run takes none of these steps.
An address is first fetched by `download`. For a table, `table_detection` gives the `TableLayout`
by which `table_reader` reads it.
"""

from typing import Any

from ontograft.ontology.model import (
    Annotation,
    Expression,
    Label,
    Property,
    Restriction,
    Synonym,
    Term,
)
from ontograft.ontology.ontology import Branches, Ontology
from ontograft.ontology.summary import summarise

__all__ = [
    "Annotation",
    "Branches",
    "Expression",
    "Label",
    "Ontology",
    "Property",
    "Restriction",
    "Synonym",
    "Term",
    "completed_table",
    "summarise",
]


def __getattr__(name: str) -> Any:
    # On first use, so that reading other formats does not import the table reader.
    if name != "completed_table":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ontograft.ontology.table_completion import completed_table

    return completed_table
