"""The ontology's own file read again, whole, where the model keeps only what the jobs need."""

import re

from lxml import etree
from pyoxigraph import Quad, RdfFormat, parse

from ontograft.files import read_bytes
from ontograft.ontology import Ontology
from ontograft.ontology.converted import _DECLARATIONS, _SYNTAXES
from ontograft.ontology.converter import convert
from ontograft.ontology.ids import STANDARD_PREFIXES, file_base
from ontograft.ontology.xml import _complete_owl, parse_xml


def source_quads(ontology: Ontology, encoding: str | None) -> tuple[list[Quad], dict[str, str]]:
    """The statements and prefixes of the first file, which has passed the reader's checks."""
    source, format = str(ontology.sources[0]), ontology.format
    data, base, prefixes = read_bytes(source), file_base(source), {}
    if format.endswith("XML"):
        if encoding:
            data = re.sub(r"\A\ufeff?\s*<\?xml.*?\?>", "", data.decode(encoding)).encode()
        root = parse_xml(data, source)
        if format == "OWL/XML":
            _complete_owl(root, source)
        prefixes = {prefix or "": namespace for prefix, namespace in root.nsmap.items()}
        data, syntax = etree.tostring(root, method="c14n"), RdfFormat.RDF_XML
    else:
        data, syntax = data.decode(encoding or "utf-8").lstrip("\ufeff").encode(), RdfFormat.TURTLE
    if name := _SYNTAXES.get(format):
        declare = _DECLARATIONS.get(name, "").format
        text = "".join(declare(*pair) for pair in STANDARD_PREFIXES.items()) + data.decode()
        prefixes, data = convert(text, name, base)
        syntax = RdfFormat.N_QUADS if name == "jsonld" else RdfFormat.RDF_XML
    quads = parse(data, syntax, base_iri=base, lenient=True)
    return list(quads), {**prefixes, **quads.prefixes}
