"""The parts of an ontology, the same whatever file they came from."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["exact", "broad", "narrow", "related"]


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


@dataclass(frozen=True, slots=True)
class Term:
    """A class or concept. `parents` holds only live terms of the same ontology."""

    id: str
    label: str
    definition: str = ""
    synonyms: tuple[Synonym, ...] = ()
    parents: tuple[str, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    obsolete: bool = False
    replaced_by: tuple[str, ...] = ()
