"""Writing a whole ontology as RDF, with the changes made in it. Every other triple is kept.

Turtle is edited as text. Any other source is parsed, patched as a set of triples, and serialised
as RDF/XML, Turtle, N-Triples or JSON-LD. What that syntax cannot hold is refused by name.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from xml.parsers import expat

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse, serialize

from ontograft.errors import OutputError, option
from ontograft.export.changes import Changes, Edge
from ontograft.export.conventions import LANGUAGE_TAG, NOT_IN_XML
from ontograft.export.turtle import turtle_text
from ontograft.export.turtle_source import TurtleSource
from ontograft.ontology import Label, Ontology
from ontograft.ontology.ids import is_iri
from ontograft.ontology.messages import count_warning, short_list
from ontograft.ontology.vocabulary import OWL, RDF, RDFS, SKOS
from ontograft.runtime.files import FilePath, extension
from ontograft.tables import write_output
from ontograft.text.tokens import clean_text

logger = logging.getLogger(__name__)

_SUBCLASS = RDFS + "subClassOf"
_BROADER = SKOS + "broader"
_NARROWER = SKOS + "narrower"
_TYPE = NamedNode(RDF + "type")
_SYNTAXES = {"ttl": RdfFormat.TURTLE, "nt": RdfFormat.N_TRIPLES, "jsonld": RdfFormat.JSON_LD}
_NOT_IN_TURTLE_IRI = re.compile(r'[\x00-\x20<>"{}|\\^`]')


@dataclass(frozen=True)
class _Patch:
    """Changes as triples.

    Attributes:
        turtle: The statements to add.
        skos_triples: Further triples that keep a SKOS scheme consistent with those.
        removed_triples: The triples to take out.
        removed_edges: The deleted edges that the file states.
    """

    turtle: str
    skos_triples: list[Quad]
    removed_triples: set[Quad]
    removed_edges: set[Edge]


def edit_rdf(changes: Changes, ontology: Ontology, path: FilePath) -> set[Edge]:
    """Write the ontology's own file with the changes made, and give the edges that were removed."""
    if extension(path) == "ttl" and _is_turtle(ontology):
        return _edit_turtle_text(changes, ontology, path)
    quads, prefixes = ontology.source_quads()
    return _write_patched(quads, prefixes, changes, ontology, path)


def convert_to_rdf(ontology: Ontology, path: FilePath) -> None:
    """Write every term of an ontology that was read from another format."""
    _write_patched([], {}, Changes.creating(ontology), ontology, path)


def change_triples(changes: Changes, ontology: Ontology) -> list[Quad]:
    """The triples that the changes add, with their restrictions and annotated axioms."""
    return list(parse(turtle_text(changes, ontology, notes=False), RdfFormat.TURTLE, lenient=True))


def _is_turtle(ontology: Ontology) -> bool:
    """Turtle that opens with a plain triple is taken for N-Triples, so the name counts too."""
    is_named_so = extension(ontology.sources[0]) == "ttl"
    return ontology.format == "Turtle" or (ontology.format == "N-Triples" and is_named_so)


def _write_patched(
    quads: list[Quad],
    prefixes: Mapping[str, str],
    changes: Changes,
    ontology: Ontology,
    path: FilePath,
) -> set[Edge]:
    patch = _make_patch(quads, changes, ontology)
    added = parse(patch.turtle, RdfFormat.TURTLE, lenient=True)
    unique = dict.fromkeys([*quads, *added, *patch.skos_triples])
    kept = (quad for quad in unique if quad not in patch.removed_triples)
    syntax = _SYNTAXES.get(extension(path), RdfFormat.RDF_XML)
    write_output(path, _serialise(kept, {**added.prefixes, **prefixes}, syntax))
    return patch.removed_edges


def _edit_turtle_text(changes: Changes, ontology: Ontology, path: FilePath) -> set[Edge]:
    has_removals = bool(changes.deleted or changes.merged)
    source = TurtleSource(ontology.source_text(), str(ontology.sources[0]), find_spans=has_removals)
    patch = _make_patch(source.quads, changes, ontology)
    additions = [patch.turtle]
    if patch.skos_triples:
        unique = dict.fromkeys(patch.skos_triples)
        data = serialize(unique, format=RdfFormat.TURTLE, prefixes=source.prefixes) or b""
        additions.append(data.decode())
    write_output(path, source.edited(patch.removed_triples, additions).encode())
    return patch.removed_edges


def _make_patch(quads: list[Quad], changes: Changes, ontology: Ontology) -> _Patch:
    index = _TripleIndex(quads)
    removed_triples: set[Quad] = set()
    removed_edges = set()
    for edge in changes.deleted:
        if triples := set(index.statements_of(edge, ontology)):
            removed_triples |= triples
            removed_edges.add(edge)
    for id, (old_label, _) in changes.obsolete_labels(ontology).items():
        removed_triples.update(index.statements_of_label(id, old_label, ontology))
    turtle = turtle_text(changes, ontology, notes=False)
    skos_triples = []
    if ontology.skos and not ontology.relation:
        skos_triples = index.implied_skos(change_triples(changes, ontology))
    return _Patch(turtle, skos_triples, removed_triples, removed_edges)


class _TripleIndex:
    """A file's triples by subject, and its reified OWL axioms by the subject that they annotate."""

    def __init__(self, quads: list[Quad]) -> None:
        self.by_subject: dict[object, list[Quad]] = defaultdict(list)
        self.axioms_by_source: dict[object, list[object]] = defaultdict(list)
        self.states_narrower = False
        for quad in quads:
            self.by_subject[quad.subject].append(quad)
            predicate = quad.predicate.value
            self.states_narrower |= predicate == _NARROWER
            if predicate == OWL + "annotatedSource":
                self.axioms_by_source[quad.object].append(quad.subject)

    def values(self, subject: object, predicate: str) -> list[object]:
        return [
            q.object for q in self.by_subject.get(subject, ()) if q.predicate.value == predicate
        ]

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
            if quad.predicate.value in (_SUBCLASS, _BROADER) and is_target(quad.object):
                yield quad
                yield from self._blank_node_triples(quad.object)
        for axiom in self.axioms_by_source.get(child, ()):
            if self.values(axiom, OWL + "annotatedProperty") == [NamedNode(_SUBCLASS)]:
                for target in filter(is_target, self.values(axiom, OWL + "annotatedTarget")):
                    yield from (*self.by_subject[axiom], *self._blank_node_triples(target))
        if not relation:
            yield from (
                quad
                for quad in self.by_subject.get(parent, ())
                if quad.predicate.value == _NARROWER and quad.object == child
            )

    def statements_of_label(self, id: str, label: Label, ontology: Ontology) -> Iterator[Quad]:
        """The triples that give a term this label."""
        predicate = SKOS + "prefLabel" if ontology.skos else RDFS + "label"
        for quad in self.by_subject.get(NamedNode(ontology.iri(id)), ()):
            if quad.predicate.value == predicate and isinstance(literal := quad.object, Literal):
                tag = (literal.language or "").lower()
                if (clean_text(literal.value), tag) == (label.text, label.language.lower()):
                    yield quad

    def _blank_node_triples(self, node: object) -> list[Quad]:
        return self.by_subject.get(node, []) if isinstance(node, BlankNode) else []

    def implied_skos(self, added: list[Quad]) -> list[Quad]:
        """What the file would state beside each new edge: its inverse, and a new term's scheme."""
        edges = [(q.subject, q.object) for q in added if q.predicate.value == _BROADER]
        new_parents = dict(edges)
        quads = []
        for child, parent in edges:
            if self.states_narrower and isinstance(parent, NamedNode):
                quads.append(Quad(parent, NamedNode(_NARROWER), child))
            if child in self.by_subject:
                continue
            # Go up through other new terms, to one that the file has. The bound ends any cycle.
            ancestor: Any = parent
            for _ in range(len(new_parents)):
                if ancestor in self.by_subject or ancestor not in new_parents:
                    break
                ancestor = new_parents[ancestor]
            quads += [
                Quad(child, quad.predicate, quad.object)
                for quad in self.by_subject.get(ancestor, ())
                if quad.predicate.value == SKOS + "inScheme"
            ]
        return quads


def _serialise(quads: Iterable[Quad], prefixes: Mapping[str, str], syntax: RdfFormat) -> bytes:
    """The triples, grouped by subject."""
    groups = _group_by_subject(quads, syntax)
    usable = {
        prefix: namespace
        for prefix, namespace in sorted(prefixes.items())
        if re.fullmatch(r"(?!(?i:xml))([A-Za-z][\w-]*)?", prefix)
        and is_iri(namespace)
        and not _NOT_IN_TURTLE_IRI.search(namespace)
    }
    try:
        if syntax == RdfFormat.RDF_XML:
            return _rdf_xml(groups, usable)
        ordered = [quad for group in groups for quad in group]
        _refuse(_unwritable_names(ordered), syntax, "correct it in the ontology, or write .owl")
        return serialize(ordered, format=syntax, prefixes=usable) or b""
    except OutputError:
        raise
    except (OSError, ValueError, expat.ExpatError) as error:
        raise OutputError(f"{option('merged')} cannot write {syntax.name}: {error}") from error


def _group_by_subject(quads: Iterable[Quad], syntax: RdfFormat) -> list[list[Quad]]:
    # Parsers name blank nodes at random, so they are numbered to give the same bytes each time.
    numbers: dict[BlankNode, BlankNode] = {}

    def renumbered(node: Any) -> Any:
        if isinstance(node, BlankNode):
            return numbers.setdefault(node, BlankNode(f"b{len(numbers)}"))
        return node

    groups = defaultdict(list)
    for quad in quads:
        graph = renumbered(quad.graph_name) if syntax.supports_datasets else None
        groups[quad.subject].append(
            Quad(renumbered(quad.subject), quad.predicate, renumbered(quad.object), graph)
        )
    return list(groups.values())


def _unwritable_names(quads: list[Quad]) -> list[str]:
    """The malformed IRIs and language tags, which the readers let through."""
    nodes = {node for quad in quads for node in (quad.subject, quad.predicate, quad.object)}
    literals = [node for node in nodes if isinstance(node, Literal)]
    nodes.update(literal.datatype for literal in literals)
    iris = (node.value for node in nodes if isinstance(node, NamedNode))
    tags = {literal.language for literal in literals}
    return [
        *(f"the IRI <{iri}>" for iri in iris if _NOT_IN_TURTLE_IRI.search(iri)),
        *(f"the language tag {tag!r}" for tag in tags if tag and not LANGUAGE_TAG.fullmatch(tag)),
    ]


def _rdf_xml(groups: list[list[Quad]], prefixes: dict[str, str]) -> bytes:
    for group in groups:
        # A subject's first triple names its element, if it gives a type. So a type that cannot
        # be an element's name must not come first.
        if _is_nameless_type(group[0]):
            group.sort(key=_is_nameless_type)
    ordered = [quad for group in groups for quad in group]
    elements = {quad.predicate.value for quad in ordered}
    faults = [f"the property <{iri}>" for iri in elements if not _ends_in_xml_name(iri)]
    faults += (f"the type {group[0].object}" for group in groups if _is_nameless_type(group[0]))
    remedy = "such an IRI must end in a name, and not a number; write .ttl instead"
    _refuse(faults, RdfFormat.RDF_XML, remedy)

    text = (serialize(ordered, format=RdfFormat.RDF_XML, prefixes=prefixes) or b"").decode()
    if NOT_IN_XML.search(text):
        _report_control_characters(ordered)
        text = NOT_IN_XML.sub(" ", text)
    data = text.replace("\r", "&#13;").encode()  # A parser reads a bare one as a line feed.
    expat.ParserCreate(namespace_separator=" ").Parse(data, True)
    return data


def _is_nameless_type(quad: Quad) -> bool:
    """Whether a triple gives a type that cannot be the name of an XML element."""
    is_type = quad.predicate == _TYPE and isinstance(quad.object, NamedNode)
    return is_type and not _ends_in_xml_name(str(quad.object)[1:-1])


def _ends_in_xml_name(iri: str) -> bool:
    """Whether an IRI can be split into a namespace and an XML name, as an element needs.

    >>> _ends_in_xml_name("http://x.org/EX_123"), _ends_in_xml_name("http://x.org/123")
    (True, False)
    """
    last = iri.rstrip("0123456789.-")[-1:]
    return last.isalpha() or last == "_"


def _report_control_characters(quads: list[Quad]) -> None:
    """In a text one becomes a space, with a warning. An IRI cannot be changed, so it is refused."""
    nodes = (node for quad in quads for node in (quad.subject, quad.predicate, quad.object))
    iris = {node.value for node in nodes if isinstance(node, NamedNode)}
    faults = [f"the IRI {iri!r}" for iri in iris if NOT_IN_XML.search(iri)]
    _refuse(faults, RdfFormat.RDF_XML, "take its control character out")
    subjects = (
        str(quad.subject)
        for quad in quads
        if isinstance(quad.object, Literal) and NOT_IN_XML.search(quad.object.value)
    )
    state = "with a control character in a text, which is written as a space"
    for warning in count_warning("subject", state, subjects):
        logger.warning("%s", warning)


def _refuse(faults: list[str], syntax: RdfFormat, remedy: str) -> None:
    if faults:
        raise OutputError(f"{syntax.name} cannot hold {short_list({*faults})}; {remedy}")
