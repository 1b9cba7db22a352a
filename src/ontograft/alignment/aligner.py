"""`align`: the equivalences between two ontologies."""

from collections.abc import Sequence

from ontograft.alignment.mappings import Entity, Mapping
from ontograft.alignment.results import Alignment
from ontograft.encoding import Encoder
from ontograft.files import FilePath
from ontograft.ontology import Ontology
from ontograft.text import readable


def align(
    source: Ontology,
    target: Ontology,
    model: FilePath | Encoder | None = None,
    *,
    background: Sequence[Ontology] = (),
) -> Alignment:
    """The classes that have the same label in both ontologies."""
    named = {readable(term.label).casefold(): id for id, term in target.terms.items()}
    mappings = [
        Mapping(Entity.of(id, source), Entity.of(twin, target), evidence="the same label")
        for id, term in source.terms.items()
        if (twin := named.get(readable(term.label).casefold()))
    ]
    return Alignment(source, target, mappings, 1.0)
