"""What the writers share: property names, the ontology's habits, and the note on deletions."""

from collections import Counter

from ontograft.export.changes import Changes
from ontograft.ontology import Ontology
from ontograft.ontology.ids import OBO, prefix_of

DEFINITION = "IAO:0000115"
REPLACED_BY = "IAO:0100001"


def synonym_property(scope: str, skos: bool) -> str:
    return "skos:altLabel" if skos else f"oboInOwl:has{scope.capitalize()}Synonym"


def language_tag(ontology: Ontology) -> str:
    """The tag that most of the names in use carry, which new text gets too.

    A name that comes from an id has none, whatever the language of the term's labels.
    """
    tags = Counter(
        tag
        for term in ontology.terms.values()
        for tag in {label.language for label in term.labels if label.text == term.label} or {""}
    )
    return max(sorted(tags), key=tags.__getitem__, default="")


def is_obo_curie(id: str, ontology: Ontology) -> bool:
    """Whether any OBO tool expands this id as the ontology does, with no prefix declared."""
    return bool(prefix_of(id)) and ontology.iri(id) == OBO + id.replace(":", "_", 1)


def deletion_note(changes: Changes, ontology: Ontology, mark: str) -> list[str]:
    """Comment lines for a format that can only add."""
    if not changes.deleted:
        return []
    edges = (f"{mark}   {changes.describe(edge, ontology)}" for edge in changes.deleted)
    return [f"{mark} This format cannot delete an edge. Remove these yourself:", *edges]
