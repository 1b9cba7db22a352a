"""Where the elements of a well-formed XML text begin and end, which no tree parser tells."""

import re
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from ontograft.export.merging.splicing import indent_before

# Whatever is opened runs to its close or to the end of the text, so no search starts twice.
_QUOTED = r""""[^"]*+"?|'[^']*+'?"""
_COMMENT = r"<!--.*?(?:-->|\Z)"
_MARKUP = re.compile(
    rf"{_COMMENT}|<!\[CDATA\[.*?(?:]]>|\Z)|<\?.*?(?:\?>|\Z)"
    rf"|<!DOCTYPE(?:{_QUOTED}|[^\[>]|\[(?:{_COMMENT}|{_QUOTED}|[^\]])*+]?)*+>?"
    rf"|(?P<close></[^>]*+>?)|<(?P<name>[^\s/>]++)(?:{_QUOTED}|[^>])*+>?",
    re.DOTALL,
)
_INDENT = "    "


@dataclass(slots=True)
class Element:
    """An element's place in the text.

    Attributes:
        name: As it is written, with its prefix.
        content_start: The end of its start tag.
    """

    name: str
    start: int
    content_start: int
    end: int
    children: list["Element"] = field(default_factory=list)

    @property
    def is_empty_tag(self) -> bool:
        """Whether it is written as `<name/>`."""
        return self.content_start == self.end


def root_element(text: str) -> Element:
    """The root, with all the elements below it."""
    open_elements = [Element("", 0, 0, 0)]
    for tag in _MARKUP.finditer(text):
        if tag["close"]:
            open_elements.pop().end = tag.end()
        elif tag["name"]:
            element = Element(tag["name"], tag.start(), tag.end(), tag.end())
            open_elements[-1].children.append(element)
            if not tag[0].endswith("/>"):
                open_elements.append(element)
    return open_elements[0].children[0]


def indents(text: str, root: Element) -> tuple[str, str]:
    """The indent of the root's children, and what each further level adds to it."""
    for child in root.children:
        outer = indent_before(text, child.start)
        inner = indent_before(text, child.children[0].start) if child.children else None
        if outer is not None and inner is not None:
            return outer, inner.removeprefix(outer)
    return _INDENT, _INDENT


def element_lines(name: str, attributes: str, children: list[str], step: str) -> list[str]:
    """The lines of an element, around the lines of its children."""
    if not children:
        return [f"<{name}{attributes}/>"]
    return [f"<{name}{attributes}>", *(step + line for line in children), f"</{name}>"]


def xml_text(text: str) -> str:
    """Text for an element or attribute, on one line."""
    return escape(text, {'"': "&quot;", "\r": "&#13;", "\n": "&#10;"})


def as_utf8(text: str) -> bytes:
    """A text for an XML parser, without a declaration that may name another encoding."""
    return re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode()
