"""The parts of an ontology, the same whatever file they came from."""

from dataclasses import dataclass, field
from typing import Literal

Scope = Literal["exact", "broad", "narrow", "related"]
PropertyKind = Literal["object", "data", "annotation"]


@dataclass(frozen=True, slots=True, order=True)
class Label:
    text: str
    language: str = ""


@dataclass(frozen=True, slots=True, order=True)
class Synonym:
    text: str
    scope: Scope = "exact"
    language: str = ""
    type: str = ""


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
    """A class or concept. `parents` holds only live terms of the same ontology.

    Parents that are undeclared or obsolete are in `outside_parents`. `label`, `definition` and
    `synonyms` are in the ontology's language; `labels` holds every label that the file gives,
    and is empty if `label` was taken from the id.

    `unread` holds each name in its axioms that are too complex for this model, with the property
    that leads to it, if any. `implied_by_unread` says that such an axiom, about no named class,
    leads to this one.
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
    unread: tuple[Restriction, ...] = field(default=(), compare=False)
    implied_by_unread: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Property:
    """A relation or attribute. `shorthand` is its name in OBO files, such as part_of.

    `loose` names "domain" or "range" if its classes are alternatives, and need not each hold.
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
