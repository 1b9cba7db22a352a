"""Changes as the triples to add to a file and to take out of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from ontograft.export.changes import Changes, Edge
from ontograft.export.turtle import turtle_text
from ontograft.ontology import Label, Ontology
from ontograft.ontology.ids import local_name
from ontograft.ontology.vocabulary import OWL, RDF, RDFS, SKOS
from ontograft.text.tokens import clean_text

SUBCLASS = RDFS + "subClassOf"
LABELS = (RDFS + "label", SKOS + "prefLabel")
_TYPE = NamedNode(RDF + "type")


@dataclass
class Patch:
    """Changes as triples.

    Attributes:
        added: The triples to add, none of which the file has.
        removed: The triples to take out.
        removed_edges: The deleted edges that the file states.
        prefixes: Those that the added triples were written with.
    """

    added: list[Quad]
    removed: set[Quad] = field(default_factory=set)
    removed_edges: set[Edge] = field(default_factory=set)
    prefixes: dict[str, str] = field(default_factory=dict)


class TripleIndex:
    """A file's triples by subject, and its reified OWL axioms by the subject that they annotate.

    Attributes:
        uses: How many triples have each predicate, by its IRI.
    """

    def __init__(self, quads: Iterable[Quad]) -> None:
        self.by_subject: dict[object, list[Quad]] = defaultdict(list)
        self.uses: Counter[str] = Counter()
        self._axioms_by_source: dict[object, list[object]] = defaultdict(list)
        for quad in quads:
            self.by_subject[quad.subject].append(quad)
            predicate = quad.predicate.value
            self.uses[predicate] += 1
            if predicate == OWL + "annotatedSource":
                self._axioms_by_source[quad.object].append(quad.subject)

    def triples(self, subject: object, *predicates: str) -> list[Quad]:
        return [q for q in self.by_subject.get(subject, ()) if q.predicate.value in predicates]

    def values(self, subject: object, *predicates: str) -> list[object]:
        return [quad.object for quad in self.triples(subject, *predicates)]

    def statements_of(self, edge: Edge, ontology: Ontology) -> Iterator[Quad]:
        """The triples that state an edge, and those that annotate that statement."""
        child, parent = NamedNode(ontology.iri(edge.child)), NamedNode(ontology.iri(edge.parent))
        relation = NamedNode(ontology.iri(ontology.relation)) if ontology.relation else None

        def is_target(node: object) -> bool:
            if not relation:
                return node == parent
            parts = (self.values(node, OWL + part) for part in ("onProperty", "someValuesFrom"))
            return isinstance(node, BlankNode) and list(parts) == [[relation], [parent]]

        for quad in self.by_subject.get(child, ()):
            is_upward = quad.predicate.value == SUBCLASS or self._is_kind_of("broader", quad)
            if is_upward and is_target(quad.object):
                yield quad
                yield from self._blank_node_triples(quad.object)
            elif quad.predicate == relation and quad.object == parent:
                yield quad
        for axiom in self._axioms(child, SUBCLASS):
            for target in filter(is_target, self.values(axiom, OWL + "annotatedTarget")):
                yield from (*self.by_subject[axiom], *self._blank_node_triples(target))
        if not relation:
            for quad in self.by_subject.get(parent, ()):
                if quad.object == child and self._is_kind_of("narrower", quad):
                    yield quad

    def statements_of_label(self, subject: NamedNode, label: Label) -> Iterator[Quad]:
        """The triples that give a term this label, and those that annotate them."""
        for quad in self.triples(subject, *LABELS):
            if is_label(quad.object, label):
                yield quad
                for axiom in self._axioms(subject, quad.predicate.value):
                    if self.values(axiom, OWL + "annotatedTarget") == [quad.object]:
                        yield from self.by_subject[axiom]

    def _is_kind_of(self, link: str, quad: Quad) -> bool:
        """Whether a triple states `skos:broader` or `skos:narrower`, or a sub-property of it."""
        properties = [quad.predicate]
        for property in properties:
            above = self.values(property, RDFS + "subPropertyOf")
            properties += [p for p in above if isinstance(p, NamedNode) and p not in properties]
        kinds = {link + kind for kind in ("", "Generic", "Partitive", "Instantial")}  # ISO 25964.
        return any(local_name(property.value) in kinds for property in properties)

    def _axioms(self, source: object, predicate: str) -> Iterator[object]:
        for axiom in self._axioms_by_source.get(source, ()):
            if self.values(axiom, OWL + "annotatedProperty") == [NamedNode(predicate)]:
                yield axiom

    def _blank_node_triples(self, node: object) -> list[Quad]:
        return self.by_subject.get(node, []) if isinstance(node, BlankNode) else []


def is_label(value: object, label: Label) -> bool:
    """Whether a value in a file is the literal that a label was read from."""
    return isinstance(value, Literal) and (
        (clean_text(value.value), (value.language or "").lower())
        == (label.text, label.language.lower())
    )


def make_patch(index: TripleIndex, changes: Changes, ontology: Ontology) -> Patch:
    """The changes as triples, for the file whose triples are in `index`."""
    stated = parse(turtle_text(changes, ontology, notes=False), RdfFormat.TURTLE, lenient=True)
    patch = Patch(list(stated), prefixes=dict(stated.prefixes))
    for edge in changes.deleted:
        if triples := set(index.statements_of(edge, ontology)):
            patch.removed |= triples
            patch.removed_edges.add(edge)
    for id, (old_label, _) in changes.obsolete_labels(ontology).items():
        patch.removed.update(index.statements_of_label(NamedNode(ontology.iri(id)), old_label))
    # An existing term keeps its type, which may be rdfs:Class or one of the vocabulary's own.
    patch.added = [
        quad
        for quad in patch.added
        if quad not in index.by_subject.get(quad.subject, ())
        and not (quad.predicate == _TYPE and index.values(quad.subject, _TYPE.value))
    ]
    return patch
