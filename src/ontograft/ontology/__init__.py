"""One model of an ontology, and a reader for each format."""

from ontograft.ontology.model import Expression, Label, Property, Restriction, Synonym, Term
from ontograft.ontology.ontology import Ontology

__all__ = ["Expression", "Label", "Ontology", "Property", "Restriction", "Synonym", "Term"]
