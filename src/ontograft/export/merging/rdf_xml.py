"""Editing the text of an RDF/XML file: its outermost elements, and the properties in those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set

from pyoxigraph import Literal, NamedNode, Quad

from ontograft.export.merging.descriptions import TYPE, Anonymous, PropertyValue
from ontograft.export.merging.rdf_text import MARKER, RdfText, Span, assign_to_spans, parts_before
from ontograft.export.merging.splicing import (
    LayoutError,
    Splice,
    cut,
    indent_before,
    line_end,
    spliced,
)
from ontograft.export.merging.xml_spans import (
    as_utf8,
    element_lines,
    indents,
    root_element,
    xml_text,
)
from ontograft.ontology.document import SourceFile
from ontograft.ontology.ids import STANDARD_PREFIXES, file_base
from ontograft.ontology.vocabulary import RDF, XSD
from ontograft.ontology.xml import parse_xml, read_xml

_XML = "{http://www.w3.org/XML/1998/namespace}"
_MARKER_ELEMENT = f'<m:m xmlns:m="{MARKER.value}" xmlns:r="{RDF}" r:resource="{MARKER.value}"/>'
_LAST_NAME = re.compile(r"(?<![\w.-])[\d.-]*+(?P<name>[A-Za-z_][\w.-]*+)\Z", re.ASCII)
_USUAL_PREFIXES = {namespace: prefix for prefix, namespace in STANDARD_PREFIXES.items()}


class RdfXmlText(RdfText):
    """The text of a valid RDF/XML file.

    Raises:
        LayoutError: Its root is a resource, and not `rdf:RDF`.
    """

    def __init__(self, text: str, source: str) -> None:
        self.text = text
        root = root_element(text)
        head = parse_xml(as_utf8(f"{text[: root.content_start]}</{root.name}>"), source)
        if head.tag != f"{{{RDF}}}RDF":
            raise LayoutError
        self._prefixes = {namespace: prefix for prefix, namespace in head.nsmap.items()}
        self._has_language = bool(head.get(_XML + "lang"))
        self._base = head.get(_XML + "base") or file_base(source)
        is_relative = not head.get(_XML + "base") or re.search(r""":(?:ID=|about=["']#)""", text)
        self._relative_to = self._base if is_relative else None
        self._entries_start = root.content_start
        self.indent, self._step = indents(text, root)

        self.entries, self._content_starts = [], {}
        spans, markers = [], []
        for node in root.children:
            parts = [Span(child.start, child.end) for child in node.children]
            self.entries.append(entry := Span(node.start, node.end, parts))
            spans += [entry, *parts]
            if node.is_empty_tag:
                markers.append(Splice(node.end - 2, node.end, f">{_MARKER_ELEMENT}</{node.name}>"))
                continue
            self._content_starts[node.start] = node.content_start
            for end in (node.content_start, *(part.end for part in parts)):
                markers.append(Splice(end, end, _MARKER_ELEMENT))
        self.quads = list(assign_to_spans(self.triples_in(spliced(text, markers), source), spans))

    def triples_in(self, text: str, source: str) -> Iterable[Quad]:
        return read_xml(SourceFile(as_utf8(text), source, "XML", None)).quads()[0]

    def without(self, removed: Set[Quad]) -> str:
        # A parent may be written as an element with its type, which the file also states elsewhere.
        times_stated = Counter(self.quads)

        def cuts(spans: Iterable[Span]) -> Iterator[Splice]:
            for span in spans:
                quads = list(span.all_quads())
                if removed.isdisjoint(quads):
                    continue
                others = [quad for quad in quads if quad not in removed]
                if all(times_stated[quad] > 1 and quad.subject != span.subject for quad in others):
                    times_stated.subtract(others)
                    yield cut(self.text, span.start, span.end)
                else:
                    yield from cuts(span.parts)

        return spliced(self.text, cuts(self.entries))

    def _insertion_within(self, entry: Span, statement: PropertyValue) -> Splice | None:
        if entry.start not in self._content_starts:
            return None
        before = parts_before(entry, statement)
        end = entry.parts[before - 1].end if before else self._content_starts[entry.start]
        indent = indent_before(self.text, entry.parts[0].start) if entry.parts else None
        indent = self.indent + self._step if indent is None else indent
        at = line_end(self.text, end)
        return Splice(at, at, "".join(f"\n{indent}{line}" for line in self._property(statement)))

    def _entry_lines(self, subject: str | None, statements: Iterable[PropertyValue]) -> list[str]:
        rest = list(statements)
        type = RDF + "Description"
        if rest and rest[0].predicate == TYPE and isinstance(stated := rest[0].value, NamedNode):
            type, rest = stated.value, rest[1:]
        name, attributes = self._element_name(type)
        if subject:
            attributes += self._rdf_attribute("about", self._reference(subject), attributes)
        children = [line for each in rest for line in self._property(each)]
        return element_lines(name, attributes, children, self._step)

    def _property(self, statement: PropertyValue) -> list[str]:
        name, attributes = self._element_name(statement.predicate)
        value, children = statement.value, []
        if isinstance(value, Literal):
            if value.datatype.value not in (XSD + "string", RDF + "langString"):
                attributes += self._rdf_attribute("datatype", value.datatype.value, attributes)
            elif value.language or self._has_language:
                attributes += f' xml:lang="{value.language or ""}"'
            return [f"<{name}{attributes}>{xml_text(value.value)}</{name}>"]
        if isinstance(value, NamedNode):
            attributes += self._rdf_attribute("resource", self._reference(value.value), attributes)
        elif isinstance(value, Anonymous):
            children = self._entry_lines(None, value.statements)
        else:
            attributes += self._rdf_attribute("parseType", "Collection", attributes)
            for member in value:
                iri = member.value if isinstance(member, NamedNode) else None
                statements = member.statements if isinstance(member, Anonymous) else ()
                children += self._entry_lines(iri, statements)
        return element_lines(name, attributes, children, self._step)

    def _element_name(self, iri: str) -> tuple[str, str]:
        """An element's name, and the declaration of its namespace if the root has none."""
        if not (last := _LAST_NAME.search(iri)):
            raise LayoutError
        namespace, name = iri[: last.start("name")], last["name"]
        if namespace in self._prefixes:
            prefix = self._prefixes[namespace]
            return f"{prefix}:{name}" if prefix else name, ""
        prefix = _USUAL_PREFIXES.get(namespace) or _prefix_after(namespace)
        while prefix in self._prefixes.values():
            prefix += "1"
        return f"{prefix}:{name}", f' xmlns:{prefix}="{xml_text(namespace)}"'

    def _rdf_attribute(self, name: str, value: str, others: str) -> str:
        prefix = self._prefixes.get(RDF)
        declaration = "" if prefix or "xmlns:rdf=" in others else f' xmlns:rdf="{RDF}"'
        return f'{declaration} {prefix or "rdf"}:{name}="{xml_text(value)}"'

    def _reference(self, iri: str) -> str:
        """An IRI, which is relative if the file's own are."""
        base = (self._relative_to or "").rstrip("#")
        rest = iri.removeprefix(base)
        return rest if rest.startswith("#") or (base.endswith("/") and ":" not in rest) else iri


def _prefix_after(namespace: str) -> str:
    """A prefix from the last word of a namespace, as the OWL API makes one."""
    words = re.findall(r"(?!(?i:xml))\b[A-Za-z]\w*+", namespace, re.ASCII)
    return words[-1] if words else "ns"
