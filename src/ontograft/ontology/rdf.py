"""The syntaxes of RDF: Turtle, N-Triples, RDF/XML and JSON-LD."""

import re
from collections.abc import Mapping

from pyoxigraph import RdfFormat, parse

from ontograft.errors import InputError
from ontograft.ontology.document import Document
from ontograft.ontology.ids import file_base, is_iri
from ontograft.ontology.nesting import TURTLE_TOKENS, check_nesting
from ontograft.ontology.triples import read_triples

_PLACE = re.compile(r"Parser error (?:at|between) line (\d+)[^:]*: ")


def read_turtle(text: str, source: str, format: str) -> Document:
    """Turtle, or N-Triples, which is a part of it."""
    if "<<" in text:
        check_nesting(text, source, TURTLE_TOKENS)
    return read_rdf(text.encode(), source, format, RdfFormat.TURTLE, {})


def read_rdf(
    data: bytes, source: str, format: str, syntax: RdfFormat, prefixes: Mapping[str, str]
) -> Document:
    """`format` is the name of the file's own format, from which `data` may have been converted."""
    document = Document(source, format, base=file_base(source))
    # Lenient, because published ontologies hold spaces in IRIs, and malformed language tags.
    quads = parse(data, syntax, base_iri=document.base, lenient=True)
    try:
        read_triples(quads, document)
    except SyntaxError as error:
        place = _PLACE.match(error.msg)
        cause = f"not valid {format}: {_PLACE.sub('', error.msg)[:200]}"
        line = place[1] if place and syntax == RdfFormat.TURTLE else ""
        raise InputError(source, cause, line and f"line {line}") from error
    document.prefixes = {
        prefix: namespace
        for prefix, namespace in {**quads.prefixes, **prefixes}.items()
        if re.fullmatch(r"[A-Za-z][\w.-]*", prefix) and is_iri(namespace)
    }
    if default := prefixes.get("") or quads.prefixes.get(""):
        document.base = default
    return document
