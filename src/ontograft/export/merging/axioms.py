"""OWL axioms as trees, which functional syntax and OWL/XML both spell, to and from triples.

This is the part of OWL 2's mapping to RDF that changes need: declarations, assertions, subclass and
equivalence axioms, existential restrictions and intersections.
"""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from ontograft.export.conventions import valid_tag
from ontograft.export.merging.descriptions import TYPE, Anonymous, PropertyValue, Value
from ontograft.export.merging.splicing import LayoutError
from ontograft.ontology.vocabulary import OWL, RDF, RDFS, XSD

ENTITY_KINDS = (
    "Class",
    "ObjectProperty",
    "DataProperty",
    "NamedIndividual",
    "AnnotationProperty",
    "Datatype",
)
PLAIN_DATATYPES = (XSD + "string", RDF + "langString", RDF + "PlainLiteral")
_CLASS_AXIOMS = {OWL + "equivalentClass": "EquivalentClasses", RDFS + "subClassOf": "SubClassOf"}
_CLASS_PREDICATES = {name: predicate for predicate, name in _CLASS_AXIOMS.items()}
_ASSERTIONS = ("AnnotationAssertion", "ObjectPropertyAssertion")


@dataclass(frozen=True)
class OwlEntity:
    """An IRI. Its `kind` is one of `ENTITY_KINDS`, or "IRI" where it is given none."""

    kind: str
    iri: str


@dataclass(frozen=True)
class Construct:
    """An axiom, a class expression or an annotation, by its name in OWL's specification."""

    name: str
    parts: tuple["Part", ...]
    annotations: tuple["Construct", ...] = ()

    @cached_property
    def subject(self) -> str | None:
        """The IRI of the entity that an axiom is about, if it is about a named one."""
        at = 1 if self.name in (*_ASSERTIONS, "ClassAssertion", "DataPropertyAssertion") else 0
        part = self.parts[at] if at < len(self.parts) else None
        return part.iri if isinstance(part, OwlEntity) else None


Part = OwlEntity | Literal | Construct


def construct(name: str, parts: list[Part]) -> Construct:
    """A construct from its parts as a file writes them, with its annotations first."""
    annotations = [p for p in parts if isinstance(p, Construct) and p.name == "Annotation"]
    return Construct(name, tuple(parts[len(annotations) :]), tuple(annotations))


def sort_key(part: Part) -> tuple[Any, ...]:
    """The OWL API's order: entities by IRI, then literals, then expressions by their parts."""
    if isinstance(part, OwlEntity):
        return 0, part.iri
    if isinstance(part, Literal):
        return 1, part.value, part.language or ""
    return 2, part.name, *map(sort_key, part.parts)


def as_axiom(subject: str, statement: PropertyValue, object_properties: Set[str]) -> Construct:
    """The axiom that a statement means.

    Raises:
        LayoutError: It has no axiom here.
    """
    predicate, value = statement.predicate, statement.value
    annotations = tuple(
        Construct("Annotation", (OwlEntity("AnnotationProperty", a.predicate), _plain(a.value)))
        for a in statement.annotations
    )
    parts: tuple[Part, ...]
    if predicate == TYPE and value == NamedNode(OWL + "Class"):
        name, parts = "Declaration", (OwlEntity("Class", subject),)
    elif predicate == TYPE:
        name, parts = "ClassAssertion", (_expression(value), OwlEntity("NamedIndividual", subject))
    elif predicate in _CLASS_AXIOMS:
        name, parts = _CLASS_AXIOMS[predicate], (OwlEntity("Class", subject), _expression(value))
    elif predicate in object_properties and isinstance(value, NamedNode):
        individuals = (OwlEntity("NamedIndividual", iri) for iri in (subject, value.value))
        name, parts = (
            "ObjectPropertyAssertion",
            (OwlEntity("ObjectProperty", predicate), *individuals),
        )
    else:
        property = OwlEntity("AnnotationProperty", predicate)
        name, parts = "AnnotationAssertion", (property, OwlEntity("IRI", subject), _plain(value))
    return Construct(name, parts, annotations)


def _plain(value: Value) -> Part:
    if isinstance(value, NamedNode):
        return OwlEntity("IRI", value.value)
    if isinstance(value, Literal):
        return value
    raise LayoutError


def _expression(value: Value | None) -> Part:
    if isinstance(value, NamedNode):
        return OwlEntity("Class", value.value)
    if isinstance(value, Anonymous):
        if isinstance(members := value.value(OWL + "intersectionOf"), tuple):
            parts = sorted(map(_expression, members), key=sort_key)
            return Construct("ObjectIntersectionOf", tuple(parts))
        if isinstance(property := value.value(OWL + "onProperty"), NamedNode):
            filler = _expression(value.value(OWL + "someValuesFrom"))
            return Construct(
                "ObjectSomeValuesFrom", (OwlEntity("ObjectProperty", property.value), filler)
            )
    raise LayoutError


def entities_in(part: Part) -> Iterator[OwlEntity]:
    if isinstance(part, OwlEntity):
        yield part
    elif isinstance(part, Construct):
        for each in (*part.annotations, *part.parts):
            yield from entities_in(each)


def literal(text: str, language: str | None, datatype: str | None) -> Literal:
    """A literal of a file. A malformed tag or datatype is dropped, and is no error."""
    with suppress(ValueError):
        if datatype and datatype not in PLAIN_DATATYPES:
            return Literal(text, datatype=NamedNode(datatype))
        return Literal(text, language=valid_tag(language or "") or None)
    return Literal(text)


def as_triples(axiom: Construct) -> list[Quad]:
    """The triples of a declaration, an assertion or an edge, without its annotations."""
    try:
        return _triples(NamedNode(axiom.subject or ""), axiom)
    except ValueError:  # It has no named subject, or a malformed IRI, so no change is about it.
        return []


def _triples(subject: NamedNode, axiom: Construct) -> list[Quad]:
    match axiom.name, axiom.parts:
        case "Declaration", (OwlEntity(kind),):
            return [Quad(subject, NamedNode(TYPE), NamedNode(OWL + kind))]
        case "ClassAssertion", (OwlEntity(_, type), _):
            return [Quad(subject, NamedNode(TYPE), NamedNode(type))]
        case name, (OwlEntity(_, property), _, OwlEntity() | Literal() as value) if (
            name in _ASSERTIONS
        ):
            node = NamedNode(value.iri) if isinstance(value, OwlEntity) else value
            return [Quad(subject, NamedNode(property), node)]
        case name, (_, OwlEntity(_, other)) if name in _CLASS_PREDICATES:
            return [Quad(subject, NamedNode(_CLASS_PREDICATES[name]), NamedNode(other))]
        case "SubClassOf", (
            _,
            Construct("ObjectSomeValuesFrom", (OwlEntity(_, by), OwlEntity(_, to))),
        ):
            return [
                Quad(subject, NamedNode(RDFS + "subClassOf"), restriction := BlankNode()),
                Quad(restriction, NamedNode(OWL + "onProperty"), NamedNode(by)),
                Quad(restriction, NamedNode(OWL + "someValuesFrom"), NamedNode(to)),
            ]
    return []
