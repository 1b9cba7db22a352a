"""Editing the text of OWL/XML, in which the OWL API sorts all axioms by their type."""

from collections.abc import Iterator, Set

from lxml import etree
from pyoxigraph import Literal

from ontograft.export.merging.axioms import (
    PLAIN_DATATYPES,
    Construct,
    OwlEntity,
    Part,
    construct,
    literal,
)
from ontograft.export.merging.owl_text import OwlText, StatedAxiom, axiom_order
from ontograft.export.merging.splicing import Block, LayoutError, Splice, sorted_insertions
from ontograft.export.merging.xml_spans import (
    as_utf8,
    element_lines,
    indents,
    root_element,
    xml_text,
)
from ontograft.ontology.vocabulary import OWL
from ontograft.ontology.xml import complete_owl, parse_xml

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_IN_THE_FILE = (
    "Declaration",
    "EquivalentClasses",
    "SubClassOf",
    "ClassAssertion",
    "ObjectPropertyAssertion",
    "AnnotationAssertion",
)
_NOT_AXIOMS = ("Prefix", "Import", "Annotation")


class OwlXmlText(OwlText):
    """The text of a valid OWL/XML file."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self.stated = text, []
        root, tree = root_element(text), parse_xml(as_utf8(text), source)
        elements = list(tree)
        if root.is_empty_tag or len(elements) != len(root.children):
            raise LayoutError
        complete_owl(tree, source)
        declared = tree.iterfind(f"{{{OWL}}}Prefix")
        self._prefixes = {each.get("name"): each.get("IRI") for each in declared}
        self._tag_prefix = root.name.removesuffix("Ontology")
        self._indent, self._step = indents(text, root)
        self._head_end = position = root.content_start
        for span, element in zip(root.children, elements, strict=True):
            if etree.QName(element).localname in _NOT_AXIOMS:
                self._head_end = span.end
            elif isinstance(axiom := self._read(element), Construct):
                self.stated.append(StatedAxiom(axiom, position, span.start, span.end))
            position = span.end

    def _read(self, element: etree._Element) -> Part:
        name, text = etree.QName(element).localname, element.text or ""
        if name == "Literal":
            return literal(text, element.get(_LANGUAGE), element.get("datatypeIRI"))
        if iri := text if name == "IRI" else element.get("IRI"):
            return OwlEntity(name, iri)
        if short := text.strip() if name == "AbbreviatedIRI" else element.get("abbreviatedIRI"):
            prefix, _, local = short.rpartition(":")
            return OwlEntity(
                name.removeprefix("Abbreviated"), self._prefixes.get(prefix, "") + local
            )
        return construct(name, list(map(self._read, element)))

    def _insertions(self, axioms: list[Construct], terms: Set[str]) -> Iterator[Splice]:
        blocks = [
            Block(axiom_order(each.axiom, _IN_THE_FILE), each.start, each.start, each.end)
            for each in self.stated
            if each.axiom.name in _IN_THE_FILE and each.axiom.subject
        ]
        line_break = f"\n{self._indent}"
        new = {
            axiom_order(each, _IN_THE_FILE): line_break.join(self._lines(each)) for each in axioms
        }
        return sorted_insertions(self.text, blocks, new, lambda _: line_break, self._head_end)

    def _lines(self, part: Part) -> list[str]:
        tag = self._tag_prefix
        if isinstance(part, Construct):
            children = [line for p in (*part.annotations, *part.parts) for line in self._lines(p)]
            return element_lines(tag + part.name, "", children, self._step)
        if isinstance(part, Literal):
            attribute = f' xml:lang="{part.language}"' if part.language else ""
            if part.datatype.value not in PLAIN_DATATYPES:
                attribute = f' datatypeIRI="{xml_text(part.datatype.value)}"'
            return [f"<{tag}Literal{attribute}>{xml_text(part.value)}</{tag}Literal>"]
        if part.kind == "IRI":
            return [f"<{tag}IRI>{xml_text(part.iri)}</{tag}IRI>"]
        return [f'<{tag}{part.kind} IRI="{xml_text(part.iri)}"/>']
