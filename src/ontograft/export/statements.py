"""What the changes say of each term, as OWL or SKOS statements that belong to no one syntax.

Turtle, a ROBOT template and OWL's own syntaxes all write these, so the choice of each property
has one home.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ontograft.export.changes import Changes, translations
from ontograft.export.conventions import (
    DEFINITION,
    REPLACED_BY,
    TYPE,
    XREF,
    language_tag,
    synonym_property,
    valid_tag,
)
from ontograft.ontology import Annotation, Expression, Ontology, Restriction, Term
from ontograft.ontology.vocabulary import OIO, OWL, RDFS, SKOS

SUBCLASS_OF = RDFS + "subClassOf"
EQUIVALENT_TO = OWL + "equivalentClass"


@dataclass(frozen=True, slots=True)
class Text:
    """A literal, with a language tag or a datatype such as "xsd:boolean", or with neither."""

    text: str
    language: str = ""
    datatype: str = ""


Value = str | Text | Restriction | Expression
"""An id or an IRI, a literal, a "some" restriction, or an intersection."""


@dataclass(frozen=True, slots=True)
class TermStatement:
    """One thing that is said of a term.

    Attributes:
        property: An IRI. All but `TYPE`, `SUBCLASS_OF` and `EQUIVALENT_TO` are annotations.
        sources: Cross-references that annotate the statement itself.
    """

    property: str
    value: Value
    sources: tuple[str, ...] = ()


def plain_text(value: Value) -> str:
    """The value of an annotation for people to read, with any language tag after an @."""
    if not isinstance(value, Text):
        return str(value)
    return f"{value.text}@{value.language}" if value.language else value.text


class Statements:
    """Describes new and edited terms in the vocabulary and language of their ontology.

    >>> tea = Ontology([Term("EX:1", "tea")])
    >>> oolong = Term("EX:2", "oolong", parents=("EX:1",))
    >>> [each.value for each in Statements(Changes((oolong,)), tea).of(oolong)][1:]
    [Text(text='oolong', language='', datatype=''), 'EX:1']
    """

    def __init__(self, changes: Changes, ontology: Ontology) -> None:
        self.ontology = ontology
        self.tag = language_tag(ontology)
        self.label_property = SKOS + "prefLabel" if ontology.skos else RDFS + "label"
        self.definition_property = SKOS + "definition" if ontology.skos else DEFINITION
        self._renamed = changes.obsolete_labels(ontology)

    def of(self, term: Term) -> list[TermStatement]:
        """The statements that are added for one of `Changes.new_terms` or `Changes.edits`."""
        type = SKOS + "Concept" if self.ontology.skos else OWL + "Class"
        return [
            TermStatement(TYPE, type),
            *self._label_and_definition(term),
            *self.details(term),
            *self._links(term),
            *self._obsoletion(term),
        ]

    def details(self, term: Term) -> list[TermStatement]:
        """The annotations of a live term, other than its label and definition."""
        return [*self._other_names(term), *self._notes(term)]

    def _label_and_definition(self, term: Term) -> Iterator[TermStatement]:
        if term.label:
            yield TermStatement(self.label_property, Text(term.label, self.tag))
        elif term.id in self._renamed:
            _, new = self._renamed[term.id]
            yield TermStatement(self.label_property, Text(new.text, valid_tag(new.language)))
        if term.definition:
            definition = Text(term.definition, self.tag)
            yield TermStatement(self.definition_property, definition, term.definition_sources)

    def _other_names(self, term: Term) -> Iterator[TermStatement]:
        for label in translations(term):
            yield TermStatement(self.label_property, Text(label.text, label.language))
        for synonym in (*term.synonyms, *term.foreign_synonyms):
            property = synonym_property(synonym.scope, self.ontology.skos)
            text = Text(synonym.text, synonym.language or self.tag)
            yield TermStatement(property, text, synonym.sources)

    def _links(self, term: Term) -> Iterator[TermStatement]:
        ontology = self.ontology
        links = list(term.restrictions)
        if ontology.relation:
            links[:0] = (Restriction(ontology.relation, parent) for parent in term.parents)
        else:
            is_a = SKOS + "broader" if ontology.skos else SUBCLASS_OF
            yield from (TermStatement(is_a, parent) for parent in term.parents)
        for link in dict.fromkeys(links):
            if ontology.skos:
                yield TermStatement(ontology.iri(link.property), link.filler)
            else:
                yield TermStatement(SUBCLASS_OF, link)
        yield from (TermStatement(EQUIVALENT_TO, expression) for expression in term.defined_as)

    def _notes(self, term: Term) -> Iterator[TermStatement]:
        if term.comment:
            property = SKOS + "scopeNote" if self.ontology.skos else RDFS + "comment"
            yield TermStatement(property, Text(term.comment, self.tag))
        yield from (TermStatement(XREF, Text(xref)) for xref in term.xrefs)
        if term.namespace:
            yield TermStatement(OIO + "hasOBONamespace", Text(term.namespace))
        yield from map(self._annotation, term.annotations)

    def _obsoletion(self, term: Term) -> Iterator[TermStatement]:
        if term.obsolete:
            yield TermStatement(OWL + "deprecated", Text("true", datatype="xsd:boolean"))
        yield from (TermStatement(REPLACED_BY, id) for id in term.replaced_by)

    def _annotation(self, annotation: Annotation) -> TermStatement:
        is_definition = annotation.property == DEFINITION
        property = self.definition_property if is_definition else annotation.property
        text = Text(annotation.value, annotation.language, annotation.datatype)
        return TermStatement(property, annotation.value if annotation.is_iri else text)
