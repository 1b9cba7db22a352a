"""One model of an ontology, and a reader for each format."""

from ontograft.ontology.model import Restriction, Synonym, Term

__all__ = ["Restriction", "Synonym", "Term"]
