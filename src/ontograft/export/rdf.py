"""The user's RDF with the changes made in it. Every other triple is kept."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad, RdfFormat, parse, serialize

from ontograft.errors import OntograftError
from ontograft.export.changes import Changes, Edge
from ontograft.export.turtle import turtle_text
from ontograft.ontology import Ontology
from ontograft.ontology.ids import is_iri
from ontograft.ontology.vocabulary import OWL, RDFS, SKOS

_SYNTAXES = {"ttl": RdfFormat.TURTLE, "nt": RdfFormat.N_TRIPLES, "jsonld": RdfFormat.JSON_LD}
_SUBCLASS, _BROADER, _NARROWER = RDFS + "subClassOf", SKOS + "broader", SKOS + "narrower"


def edited_rdf(
    quads: list[Quad], prefixes: Mapping[str, str], changes: Changes, ontology: Ontology, name: str
) -> tuple[bytes, set[Edge]]:
    """The file's bytes, in the syntax that the extension `name` means, and the edges taken out."""
    graph = _Graph(quads)
    stated = {edge: set(graph.statements_of(edge, ontology)) for edge in changes.deleted}
    gone = set().union(*stated.values())
    patch = parse(turtle_text(changes, ontology), RdfFormat.TURTLE, lenient=True)
    added = list(patch)
    if ontology.skos and not ontology.relation:
        added += graph.skos_companions(added)
    kept = [quad for quad in dict.fromkeys(quads + added) if quad not in gone]
    data = _serialised(kept, {**patch.prefixes, **prefixes}, _SYNTAXES.get(name, RdfFormat.RDF_XML))
    return data, {edge for edge, its_quads in stated.items() if its_quads}


class _Graph:
    def __init__(self, quads: list[Quad]) -> None:
        self.about: dict[object, list[Quad]] = defaultdict(list)
        self.axioms: dict[object, list[object]] = defaultdict(list)
        self.states_narrower = False
        for quad in quads:
            self.about[quad.subject].append(quad)
            predicate = quad.predicate.value
            self.states_narrower |= predicate == _NARROWER
            if predicate == OWL + "annotatedSource":
                self.axioms[quad.object].append(quad.subject)

    def values(self, subject: object, predicate: str) -> list[object]:
        return [q.object for q in self.about.get(subject, ()) if q.predicate.value == predicate]

    def statements_of(self, edge: Edge, ontology: Ontology) -> Iterator[Quad]:
        """The triples that state an edge, and those that annotate that statement."""
        child, parent = NamedNode(ontology.iri(edge.child)), NamedNode(ontology.iri(edge.parent))
        relation = ontology.relation and NamedNode(ontology.iri(ontology.relation))

        def is_target(node: object) -> bool:
            if not relation:
                return node == parent
            parts = (self.values(node, OWL + part) for part in ("onProperty", "someValuesFrom"))
            return isinstance(node, BlankNode) and list(parts) == [[relation], [parent]]

        for quad in self.about.get(child, ()):
            if quad.predicate.value in (_SUBCLASS, _BROADER) and is_target(quad.object):
                yield quad
                yield from self._inside(quad.object)
        for axiom in self.axioms.get(child, ()):
            if self.values(axiom, OWL + "annotatedProperty") == [NamedNode(_SUBCLASS)]:
                for target in filter(is_target, self.values(axiom, OWL + "annotatedTarget")):
                    yield from (*self.about[axiom], *self._inside(target))
        if not relation:
            yield from (
                quad
                for quad in self.about.get(parent, ())
                if quad.predicate.value == _NARROWER and quad.object == child
            )

    def _inside(self, node: object) -> list[Quad]:
        return self.about.get(node, []) if isinstance(node, BlankNode) else []

    def skos_companions(self, added: list[Quad]) -> list[Quad]:
        """What the file would state beside each new edge: its inverse, and a new term's scheme."""
        edges = [(q.subject, q.object) for q in added if q.predicate.value == _BROADER]
        above = dict(edges)
        quads = []
        for child, parent in edges:
            if self.states_narrower and isinstance(parent, NamedNode):
                quads.append(Quad(parent, NamedNode(_NARROWER), child))
            if child not in self.about:
                for _ in above:  # Up through other new terms, to one that the file has.
                    if parent in self.about or parent not in above:
                        break
                    parent = above[parent]  # type: ignore[index]
                quads += [
                    Quad(child, quad.predicate, quad.object)
                    for quad in self.about.get(parent, ())
                    if quad.predicate.value == SKOS + "inScheme"
                ]
        return quads


def _serialised(quads: list[Quad], prefixes: Mapping[str, str], syntax: RdfFormat) -> bytes:
    # Parsers name blank nodes at random, so they are numbered to give the same bytes each time.
    numbers: dict[BlankNode, BlankNode] = {}

    def stable(node: Any) -> Any:
        if isinstance(node, BlankNode):
            return numbers.setdefault(node, BlankNode(f"b{len(numbers)}"))
        return node

    by_subject = defaultdict(list)
    for quad in quads:
        graph = stable(quad.graph_name) if syntax.supports_datasets else None
        by_subject[quad.subject].append(
            Quad(stable(quad.subject), quad.predicate, stable(quad.object), graph)
        )
    usable = {
        prefix: namespace
        for prefix, namespace in sorted(prefixes.items())
        if re.fullmatch(r"([A-Za-z][\w-]*)?", prefix) and is_iri(namespace)
    }
    try:
        ordered = (quad for group in by_subject.values() for quad in group)
        return serialize(ordered, format=syntax, prefixes=usable) or b""
    except (OSError, ValueError) as error:
        raise OntograftError(f"--merged: not possible as {syntax.name}: {error}") from error
