"""Finding what a file of mappings names in the two ontologies as they are now."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from ontograft.alignment.mappings import Entity
from ontograft.alignment.reading import Statement
from ontograft.decisions import Item, Option
from ontograft.errors import OntograftError
from ontograft.ontology import Ontology
from ontograft.ontology.ids import DEFAULT_BASE

# How many mappings are looked up to tell which way they all run.
_SAMPLE = 200


class Lookup:
    """The live classes and properties of one ontology, by IRI, id or label."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self._properties = {id for id, p in ontology.properties.items() if not p.obsolete}

    @cached_property
    def _ids(self) -> dict[str, str]:
        terms = self.ontology.terms
        merged = (id for term in terms.values() for id in term.alt_ids)
        ids = (*merged, *self.ontology.obsolete, *self._properties, *terms)
        return {self.ontology.iri(id): id for id in ids}

    def stated(self, entity: Entity) -> str | None:
        """The id that the ontology has, or once had, for an entity."""
        if found := self._ids.get(entity.iri or self.ontology.iri(entity.id)):
            return found
        if entity.iri.startswith(DEFAULT_BASE):
            # The IRIs of bare ids hold the file's name, which may have changed since.
            term = self.ontology.terms.get(unquote(entity.iri.rpartition("/")[2]))
            return term.id if term and term.label.split() == entity.label.split() else None
        if entity.id and not entity.iri:
            with suppress(OntograftError):
                return self.ontology.find(entity.id).id
        return None

    def live(self, entity: Entity) -> str | None:
        """Like `stated`, but an obsolete term leads to the one term that replaces it."""
        id = self.stated(entity)
        if id is None or id in self._properties:
            return id
        old, new = self.ontology.obsolete.get(id), self.ontology.replacement(id)
        return new.id if new and not (old and len(old.replaced_by) > 1) else None


class Sides(NamedTuple):
    """The ontologies of some mappings' subjects and of their objects.

    None is one that is not loaded.
    """

    subjects: Lookup | None
    objects: Lookup | None


def sides_by_vote(
    ends: Iterable[tuple[Entity, Entity]], own: Lookup, target: Lookup | None
) -> Sides:
    """Whether some mappings run from the user's own ontology or to it, by the first of them."""
    sample = list(islice(ends, _SAMPLE))
    subjects, objects = (sum(bool(own.stated(pair[side])) for pair in sample) for side in (0, 1))
    return Sides(target, own) if objects > subjects else Sides(own, target)


def is_reversed(statement: Statement, source: Lookup, target: Lookup) -> bool:
    """Whether a statement fits better with its subject in the target."""

    def known(first: Lookup, second: Lookup) -> int:
        return bool(first.stated(statement.subject)) + bool(second.stated(statement.object))

    forward = known(source, target)
    return forward < 2 and known(target, source) > forward


def subject_entity(item: Item) -> Entity:
    """The class or property that an item maps from."""
    return Entity(item.subject.id.strip("<>"), item.subject.text, item.subject.iri)


def object_entity(option: Option) -> Entity:
    """The class or property that an option maps to."""
    return Entity(option.id.strip("<>"), option.label, option.iri)
