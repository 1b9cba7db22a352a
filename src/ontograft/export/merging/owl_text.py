"""What editing functional syntax and OWL/XML has in common: a file is a list of axioms."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyoxigraph import Quad

from ontograft.export.merging.axioms import (
    ENTITY_KINDS,
    Construct,
    OwlEntity,
    as_axiom,
    as_triples,
    entities_in,
    sort_key,
)
from ontograft.export.merging.descriptions import Descriptions
from ontograft.export.merging.splicing import Splice, cut, spliced
from ontograft.ontology.vocabulary import OWL, RDFS


@dataclass
class StatedAxiom:
    """An axiom and its place. The text before it ends at `gap_start`."""

    axiom: Construct
    gap_start: int
    start: int
    end: int

    @cached_property
    def quads(self) -> list[Quad]:
        return as_triples(self.axiom)


class OwlText(ABC):
    """The text of a valid file, with the axioms in it."""

    text: str
    stated: list[StatedAxiom]

    @abstractmethod
    def __init__(self, text: str, source: str) -> None:
        """`source` is the file's name, against which the loader resolves relative IRIs."""

    @abstractmethod
    def _insertions(self, axioms: list[Construct], terms: Set[str]) -> Iterator[Splice]:
        """Put each axiom where the OWL API would write it."""

    @cached_property
    def quads(self) -> list[Quad]:
        """The triples of its declarations, assertions and edges."""
        return [quad for each in self.stated for quad in each.quads]

    def triples_in(self, text: str, source: str) -> list[Quad]:
        """Those of another text in this syntax."""
        return type(self)(text, source).quads

    def without(self, removed: Set[Quad]) -> str:
        """The text without the axioms that state these triples."""
        gone = (each for each in self.stated if not removed.isdisjoint(each.quads))
        return spliced(self.text, (cut(self.text, each.start, each.end) for each in gone))

    def with_statements(self, descriptions: Descriptions, terms: Set[str]) -> str:
        """The text with more axioms, and a declaration of each property that is new to it."""
        known = {entity for each in self.stated for entity in entities_in(each.axiom)}
        object_properties = {entity.iri for entity in known if entity.kind == "ObjectProperty"}
        axioms = [
            as_axiom(subject, statement, object_properties)
            for subject, statements in descriptions.items()
            for statement in statements
        ]
        mentioned = {entity.iri for entity in known}
        undeclared = {
            entity
            for axiom in axioms
            for entity in entities_in(axiom)
            if entity.kind.endswith("Property") and not entity.iri.startswith((OWL, RDFS))
            if entity.iri not in mentioned
        }
        axioms += [Construct("Declaration", (entity,)) for entity in undeclared]
        # A term of an import is known there, and is not declared again.
        axioms = [a for a in axioms if a.name != "Declaration" or a.subject not in mentioned]
        return spliced(self.text, self._insertions(axioms, terms))


def axiom_order(axiom: Construct, names: tuple[str, ...]) -> tuple[Any, ...]:
    """A key that sorts by these axiom names, then by the subject, and then by the other parts."""
    rank = names.index(axiom.name) if axiom.name in names else len(names)
    entity = axiom.parts[0] if axiom.name == "Declaration" else None
    kind = ENTITY_KINDS.index(entity.kind) if isinstance(entity, OwlEntity) else 0
    return rank, kind, axiom.subject or "", sort_key(axiom)
