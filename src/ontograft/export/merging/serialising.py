"""Writing a set of triples anew, as RDF/XML, Turtle, N-Triples or JSON-LD.

What the syntax cannot hold is refused by name.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any
from xml.parsers import expat

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, serialize

from ontograft.errors import OutputError, option
from ontograft.export.conventions import LANGUAGE_TAG, NOT_IN_XML
from ontograft.ontology.ids import is_iri
from ontograft.ontology.messages import count_warning, short_list
from ontograft.ontology.vocabulary import RDF

logger = logging.getLogger(__name__)

_TYPE = NamedNode(RDF + "type")
_NOT_IN_TURTLE_IRI = re.compile(r'[\x00-\x20<>"{}|\\^`]')


def serialise(quads: Iterable[Quad], prefixes: Mapping[str, str], syntax: RdfFormat) -> bytes:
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
