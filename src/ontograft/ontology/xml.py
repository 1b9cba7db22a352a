"""Reading RDF/XML and OWL/XML safely.

lxml checks the XML, refusing entity bombs and external entities. The other parsers see only the
canonical form that it writes out again.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree
from pyoxigraph import RdfFormat

from ontograft.errors import InputError
from ontograft.ontology.document import SourceFile
from ontograft.ontology.ids import STANDARD_PREFIXES, file_base
from ontograft.ontology.rdf import RdfSource, convert_to_rdf_source
from ontograft.ontology.vocabulary import OWL, RDF
from ontograft.runtime.files import decode

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_NAMES_CODE_PAGE = re.compile(rb"""(?i)\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf)""")
_SAFE_SETTINGS: dict[str, Any] = {
    "resolve_entities": "internal",
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
# Plain words for libxml2's limits, by a part of its message.
_CAUSES = {
    "amplification": "its entities expand past the limit",
    "entity reference loop": "its entities expand past the limit",
    "Excessive depth": "nested deeper than the limit of 256 levels",
    "XML_PARSE_HUGE": "a text or name is longer than the limit of 10 MB",
}


def parse_xml(data: bytes, source: str) -> etree._Element:
    """The root element. Entity bombs and external entities are refused."""
    with _faults_named(source):
        return etree.fromstring(data.lstrip(b" \t\r\n"), etree.XMLParser(**_SAFE_SETTINGS))


def stream_xml(data: bytes, source: str, tags: tuple[str, ...]) -> Iterator[etree._Element]:
    """The elements with these tags, as safely as `parse_xml`. Each is emptied after its turn."""
    stream = io.BytesIO(data.lstrip(b" \t\r\n"))
    with _faults_named(source):
        for _, element in etree.iterparse(stream, tag=tags, **_SAFE_SETTINGS):
            yield element
            element.clear()


@contextmanager
def _faults_named(source: str) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        message = re.sub(r", line \d+, column \d+$", "", error.msg).rstrip()
        known = (cause for sign, cause in _CAUSES.items() if sign in message)
        cause = next(known, f"the XML is cut or malformed: {message[:200]}")
        raise InputError(source, cause, f"line {error.lineno}") from error


def parse_edited_xml(data: bytes, source: str, encoding: str | None) -> etree._Element:
    """Like `parse_xml`, for a file that a person may have saved again.

    An editor that saves in another encoding leaves the declaration saying UTF-8.
    """
    if not _NAMES_CODE_PAGE.match(data):
        data = re.sub(r"\A\s*<\?xml[^>]*>", "", decode(data, source, encoding)).encode()
    return parse_xml(data, source)


def read_xml(file: SourceFile) -> RdfSource:
    """Read RDF/XML or OWL/XML, whichever the root element shows the file to be."""
    source = file.name
    root = parse_edited_xml(file.data, source, file.encoding)
    if root.tag == f"{{{RDF}}}RDF" or f"{{{RDF}}}about" in root.attrib:
        prefixes = {prefix: namespace for prefix, namespace in root.nsmap.items() if prefix}
        return RdfSource(_canonical(root, source), RdfFormat.RDF_XML, source, "RDF/XML", prefixes)
    if root.tag != f"{{{OWL}}}Ontology":
        cause = f"XML, but neither RDF/XML nor OWL/XML: its root is <{etree.QName(root).localname}>"
        raise InputError(source, cause)
    complete_owl(root, source)
    return convert_to_rdf_source(_canonical(root, source).decode(), source, "OWL/XML")


def _canonical(root: etree._Element, source: str) -> bytes:
    try:
        return etree.tostring(root, method="c14n", with_comments=False)
    except etree.C14NError as error:
        raise InputError(source, "an xmlns attribute holds no absolute IRI") from error


def complete_owl(root: etree._Element, source: str) -> None:
    """Do what the OWL/XML parser leaves out: apply xml:base, and know the standard prefixes."""
    base = root.get(_XML_BASE) or root.get("ontologyIRI") or file_base(source)

    def absolute(iri: str) -> str:
        if re.match(r"[A-Za-z][\w+.-]*:", iri):
            return iri
        # Joined and not resolved, as the OWL API does when it writes these files.
        return (base.rstrip("#") if iri.startswith("#") else base) + iri

    for element in root.iter():
        if (iri := element.get("IRI")) is not None:
            element.set("IRI", absolute(iri))
        elif element.tag == f"{{{OWL}}}IRI":
            element.text = absolute((element.text or "").strip())
    declared = {element.get("name") for element in root.iterfind(f"{{{OWL}}}Prefix")}
    for prefix, namespace in STANDARD_PREFIXES.items():
        if prefix not in declared:
            root.insert(0, root.makeelement(f"{{{OWL}}}Prefix", name=prefix, IRI=namespace))
