"""Triples as nested statements about each subject, which every syntax of RDF and OWL can write.

Blank nodes and lists are folded into the statement that uses them, and a reified `owl:Axiom` into
the annotations of the statement that it is about.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from ontograft.ontology.vocabulary import OWL, RDF, RDFS

TYPE = RDF + "type"
_REIFYING = (OWL + "annotatedSource", OWL + "annotatedProperty", OWL + "annotatedTarget")
# The OWL API writes these first, and then the annotations in the order of their IRIs.
_LOGICAL = (TYPE, OWL + "equivalentClass", RDFS + "subClassOf", OWL + "disjointWith")
_LOCAL_NAME = re.compile(r"\w(?:[\w.-]*[\w-])?", re.ASCII)


@dataclass(frozen=True)
class Anonymous:
    """A blank node, such as a restriction."""

    statements: tuple["PropertyValue", ...]

    def value(self, predicate: str) -> "Value | None":
        return next((each.value for each in self.statements if each.predicate == predicate), None)


Value = NamedNode | Literal | Anonymous | tuple["Value", ...]


@dataclass(frozen=True)
class PropertyValue:
    """A predicate's IRI and its value, with the annotations of that statement."""

    predicate: str
    value: Value
    annotations: tuple["PropertyValue", ...] = ()


Descriptions = Mapping[str, list[PropertyValue]]
"""Statements, by their subject's IRI."""


def describe(triples: Iterable[Quad]) -> Descriptions:
    """The statements about each named subject, in the OWL API's order."""
    by_subject: dict[object, list[Quad]] = defaultdict(list)
    for triple in dict.fromkeys(triples):
        by_subject[triple.subject].append(triple)

    def statements(subject: object) -> list[PropertyValue]:
        return [
            PropertyValue(each.predicate.value, value(each.object)) for each in by_subject[subject]
        ]

    def value(node: object) -> Value:
        if node == NamedNode(RDF + "nil"):
            return ()
        if isinstance(node, NamedNode | Literal):
            return node
        described = Anonymous(tuple(statements(node)))
        first, rest = described.value(RDF + "first"), described.value(RDF + "rest")
        return (first, *rest) if first is not None and isinstance(rest, tuple) else described

    subjects = list(by_subject)
    annotations: dict[tuple[Value | None, ...], list[PropertyValue]] = defaultdict(list)
    for subject in subjects:
        if isinstance(subject, BlankNode) and isinstance(axiom := value(subject), Anonymous):
            annotations[tuple(map(axiom.value, _REIFYING))] += [
                each for each in axiom.statements if each.predicate not in (TYPE, *_REIFYING)
            ]

    def annotated(subject: NamedNode, statement: PropertyValue) -> PropertyValue:
        found = annotations.get((subject, NamedNode(statement.predicate), statement.value), ())
        return replace(statement, annotations=tuple(sorted(found, key=_order)))

    return {
        subject.value: sorted(
            (annotated(subject, each) for each in statements(subject)), key=_order
        )
        for subject in subjects
        if isinstance(subject, NamedNode)
    }


def predicate_order(predicate: str) -> tuple[int, str]:
    """Where the OWL API puts a predicate among those of one subject."""
    return (_LOGICAL.index(predicate) if predicate in _LOGICAL else len(_LOGICAL)), predicate


def _order(statement: PropertyValue) -> tuple[tuple[int, str], bool, str]:
    value = statement.value
    is_named = isinstance(value, NamedNode | Literal)
    text = value.value if isinstance(value, NamedNode | Literal) else repr(value)
    return predicate_order(statement.predicate), not is_named, text


def reified_axioms(subject: str, statements: Iterable[PropertyValue]) -> Iterator[Anonymous]:
    """An `owl:Axiom` for each statement that has annotations."""
    for each in statements:
        if each.annotations:
            parts = map(
                PropertyValue,
                _REIFYING,
                (NamedNode(subject), NamedNode(each.predicate), each.value),
            )
            yield Anonymous(
                (PropertyValue(TYPE, NamedNode(OWL + "Axiom")), *parts, *each.annotations)
            )


def prefixed_name(iri: str, prefixes: Mapping[str, str]) -> str | None:
    """An IRI by the longest namespace that leaves a plain name, as Turtle and OWL write it.

    >>> prefixed_name("http://x.org/EX_1", {"x": "http://x.org/", "EX": "http://x.org/EX_"})
    'EX:1'
    """
    names = [
        (-len(namespace), f"{prefix}:{iri.removeprefix(namespace)}")
        for prefix, namespace in prefixes.items()
        if iri.startswith(namespace) and _LOCAL_NAME.fullmatch(iri, len(namespace))
    ]
    return min(names)[1] if names else None
