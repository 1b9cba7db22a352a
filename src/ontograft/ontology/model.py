"""The immutable parts of an ontology, which are the same whatever format they came from."""

from dataclasses import dataclass, field
from typing import Literal

Scope = Literal["exact", "broad", "narrow", "related"]
PropertyKind = Literal["object", "data", "annotation"]


@dataclass(frozen=True, slots=True, order=True)
class Label:
    """A name of a term. `language` is a tag such as "en-gb", or is empty."""

    text: str
    language: str = ""


@dataclass(frozen=True, slots=True, order=True)
class Synonym:
    """Another name of a term, with its OBO scope and type, such as "abbreviation".

    `sources` are references such as "PMID:1". Only the synonyms of new terms have them.
    """

    text: str
    scope: Scope = "exact"
    language: str = ""
    type: str = ""
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, order=True)
class Annotation:
    """A statement about a term that has no field of its own, such as its contributor.

    Attributes:
        property: An IRI.
        datatype: A CURIE such as "xsd:dateTime", if the value is a typed literal.
        is_iri: Whether the value names a thing, and is no literal.
    """

    property: str
    value: str
    language: str = ""
    datatype: str = ""
    is_iri: bool = False


@dataclass(frozen=True, slots=True, order=True)
class Restriction:
    """A link to another term along a property, such as part-of."""

    property: str
    filler: str
    quantifier: Literal["some", "all"] = "some"


@dataclass(frozen=True, slots=True, order=True)
class Expression:
    """What a defined class is equivalent to: all, or any, of some classes and restrictions.

    It is not `complete` if it had other parts as well, such as a negation or a cardinality.
    """

    operator: Literal["and", "or"]
    classes: tuple[str, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    complete: bool = True


@dataclass(frozen=True, slots=True)
class Term:
    """A class or concept. Other terms are named by their ids.

    Attributes:
        id: A CURIE or an IRI, as the ontology's users write it.
        label: Its name in the ontology's language, as `definition` and `synonyms` are.
        parents: Its parents among the live terms of the same ontology.
        restrictions: Its links along other relations.
        outside_parents: Its parents that are undeclared or obsolete.
        labels: Every label that the file gives. It is empty if `label` was taken from the id.
        foreign_synonyms: Its synonyms in other languages.
        alt_ids: The ids that were merged into it.
        consider: For an obsolete term, terms that might serve in its place.
        defined_as: The class expressions that it is equivalent to.
        namespace: Its namespace in OBO files, such as "plant_anatomy".
        definition_sources, annotations: What a request gives for a new term. They are not read
            from an ontology's files.
        request: For a term from a sheet, the other cells of its row, each with its header.
        notations: Its codes in a classification, such as "01.1", where they are not its id.
        unread: Each name in its axioms that are too complex for this model, with the property
            that leads to it, if any.
        implied_by_unread: Whether a general class axiom, which the model leaves out, leads to it.
        imported_parents: The parents that an import, or any other file but the first, states.
        imported_restrictions: Likewise for its links along other relations.

    >>> Term("EX:2", "oolong", parents=("EX:1",)).parents
    ('EX:1',)
    """

    id: str
    label: str
    definition: str = ""
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    obsolete: bool = False
    replaced_by: tuple[str, ...] = ()
    outside_parents: tuple[str, ...] = ()
    labels: tuple[Label, ...] = ()
    foreign_synonyms: tuple[Synonym, ...] = ()
    comment: str = ""
    xrefs: tuple[str, ...] = ()
    alt_ids: tuple[str, ...] = ()
    consider: tuple[str, ...] = ()
    disjoint_with: tuple[str, ...] = ()
    equivalent_to: tuple[str, ...] = ()
    defined_as: tuple[Expression, ...] = ()
    namespace: str = ""
    definition_sources: tuple[str, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    request: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    notations: tuple[str, ...] = ()
    unread: tuple[Restriction, ...] = field(default=(), compare=False)
    implied_by_unread: bool = field(default=False, compare=False)
    imported_parents: tuple[str, ...] = field(default=(), compare=False)
    imported_restrictions: tuple[Restriction, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Collection:
    """A group of terms outside the hierarchy, as SKOS has. `members` may be other collections."""

    id: str
    label: str
    members: tuple[str, ...] = ()
    notations: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Property:
    """A relation or attribute.

    Attributes:
        characteristics: Such as "transitive" or "symmetric".
        shorthand: Its name in OBO files, such as part_of.
        loose: Holds "domain" or "range" if those classes are alternatives, and need not each hold.
    """

    id: str
    label: str
    definition: str = ""
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    range: tuple[str, ...] = ()
    inverse_of: tuple[str, ...] = ()
    characteristics: tuple[str, ...] = ()
    kind: PropertyKind = "object"
    shorthand: str = ""
    obsolete: bool = False
    equivalent_to: tuple[str, ...] = ()
    loose: tuple[str, ...] = field(default=(), compare=False)
