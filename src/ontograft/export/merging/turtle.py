"""Editing the text of a Turtle or N-Triples file.

A tokeniser finds the span of each statement, predicate and object. New statements use the prefixes
that the file declares at its top, and full IRIs for the rest, so no declaration is added.
"""

import json
import re
from collections.abc import Iterable, Iterator, Set
from itertools import count

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from ontograft.export.merging.descriptions import (
    TYPE,
    Anonymous,
    PropertyValue,
    Value,
    prefixed_name,
)
from ontograft.export.merging.rdf_text import MARKER, RdfText, Span, assign_to_spans, parts_before
from ontograft.export.merging.splicing import Splice, cut, indent_before, spliced
from ontograft.ontology.ids import file_base
from ontograft.ontology.vocabulary import RDF, XSD

_STRINGS = (
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"""',
    r"'''(?:[^'\\]++|\\.|'(?!''))*+'''",
    r'"(?:[^"\\]++|\\.)*+"',
    r"'(?:[^'\\]++|\\.)*+'",
)
_IRI = r"<[^<>]*+>"
_NAME_PART = r"""(?:[^\s"'<>#;,.()\[\]{}|\\]|\\.)"""
# A dot is part of a name or number only if more follows it.
_NUMBER = r"[+-]?(?:\d*+\.\d++|\d++\.(?=[eE][+-]?\d)|\d++)(?:[eE][+-]?\d++)?"
_NAME = rf"{_NAME_PART}(?:{_NAME_PART}|\.++(?={_NAME_PART}))*+"
_LITERAL_END = rf"(?:@[\w-]++|\^\^(?:{_IRI}|{_NAME}))?"
_TOKEN = re.compile(
    r"(?P<comment>#[^\r\n]*+)|(?P<open>[(\[]|<<|\{\|)|(?P<close>[)\]]|>>|\|\})"
    rf"|(?P<iri>{_IRI})|(?:{'|'.join(_STRINGS)}){_LITERAL_END}|{_NUMBER}|{_NAME}|\S",
    re.DOTALL,
)
_DIRECTIVES = ("prefix", "base", "version")
_INDENT = "    "


class TurtleText(RdfText):
    """The text of a valid Turtle file."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self._base = text, file_base(source)
        self._read_statements()
        marked, spans = self._marked_text()
        parser = parse(marked, RdfFormat.TURTLE, base_iri=self._base, lenient=True)
        self.quads = list(assign_to_spans(parser, spans))
        for statement in self.entries:
            for predicate in statement.parts:
                statement.subject = predicate.subject = predicate.parts[0].subject
        head = text[: self._entries_start]
        declared = parse(head, RdfFormat.TURTLE, base_iri=self._base, lenient=True)
        list(declared)  # A parser knows only the prefixes that it has passed.
        self._prefixes = dict(declared.prefixes.items() & parser.prefixes.items())
        self._states_base = parser.base_iri != self._base

    def triples_in(self, text: str, source: str) -> Iterable[Quad]:
        return parse(text, RdfFormat.TURTLE, base_iri=file_base(source), lenient=True)

    def without(self, removed: Set[Quad]) -> str:
        return spliced(self.text, (Splice(start, end) for start, end in self._cuts(removed)))

    def _entry_lines(self, subject: str | None, statements: Iterable[PropertyValue]) -> list[str]:
        parts = [f"{_INDENT}{self._predicate_and_value(each)} ;" for each in statements]
        parts[-1] = parts[-1].removesuffix(" ;") + (" ." if subject else "")
        return [self._iri(subject), *parts] if subject else ["[", *parts, "] ."]

    def _insertion_within(self, entry: Span, statement: PropertyValue) -> Splice | None:
        # It goes before a predicate that opens its line, since the last line ends in a dot.
        at = min(parts_before(entry, statement), len(entry.parts) - 1)
        for part in (*entry.parts[at:], *reversed(entry.parts[:at])):
            if (indent := indent_before(self.text, part.start)) is not None:
                start = part.start - len(indent)
                return Splice(start, start, f"{indent}{self._predicate_and_value(statement)} ;\n")
        return None

    def _predicate_and_value(self, statement: PropertyValue) -> str:
        predicate = "a" if statement.predicate == TYPE else self._iri(statement.predicate)
        return f"{predicate} {self._value(statement.value)}"

    def _value(self, value: Value) -> str:
        if isinstance(value, NamedNode):
            return self._iri(value.value)
        if isinstance(value, Anonymous):
            return f"[ {' ; '.join(map(self._predicate_and_value, value.statements))} ]"
        if not isinstance(value, Literal):
            return f"( {' '.join(map(self._value, value))} )"
        text = json.dumps(value.value, ensure_ascii=False)  # JSON's escapes are Turtle's too.
        if value.language:
            return f"{text}@{value.language}"
        datatype = value.datatype.value
        return text if datatype == XSD + "string" else f"{text}^^{self._iri(datatype)}"

    def _iri(self, iri: str) -> str:
        relative = iri if self._states_base else iri.removeprefix(self._base)
        return prefixed_name(iri, self._prefixes) or f"<{relative}>"

    def _terms(self) -> Iterator[tuple[int, int]]:
        """The spans of the outermost terms and marks. What is in brackets is one term."""
        depth = start = 0
        for token in _TOKEN.finditer(self.text):
            kind = token.lastgroup
            if kind == "comment":
                continue
            if depth == 0:
                start = token.start()
            if kind == "open":
                depth += 1
            elif kind == "close":
                depth -= 1
            if depth == 0:
                yield start, token.end()

    def _read_statements(self) -> None:
        self.entries = []
        terms = self._terms()
        for start, end in terms:
            word = self.text[start:end].lower()
            if word.removeprefix("@") not in _DIRECTIVES:
                self.entries.append(self._read_statement(Span(start, end), terms))
                continue
            if word.endswith("prefix"):
                next(terms)  # The prefix's name.
            _, end = next(terms)  # The directive's value.
            if word.startswith("@"):
                _, end = next(terms)  # The dot, which the forms from SPARQL lack.
            if not self.entries:
                self._entries_start = end

    def _read_statement(self, statement: Span, terms: Iterator[tuple[int, int]]) -> Span:
        """Add its predicates and their objects to a statement, whose subject has been read."""
        expected = "predicate"
        for start, end in terms:
            mark = self.text[start]
            if mark == "." and end == start + 1:
                statement.end = end
                break
            if mark in ";,":
                expected = "predicate" if mark == ";" else "object"
            elif expected == "predicate":
                statement.parts.append(Span(start, end))
                expected = "object"
            else:
                predicate = statement.parts[-1]
                if expected == "object":
                    predicate.parts.append(Span(start, end))
                # Whatever else follows an object annotates it.
                predicate.end = predicate.parts[-1].end = end
                expected = "mark"
        return statement

    def _marked_text(self) -> tuple[str, list[Span]]:
        """The text with a marker after each part that states triples, and those parts."""
        spans, pieces, position = [], [], 0
        for statement in self.entries:
            objects = [part for predicate in statement.parts for part in predicate.parts]
            # A blank node's own statement, such as an annotated axiom, has no outer object.
            marker = f",{MARKER}" if objects else f" {MARKER} {MARKER} {MARKER} ."
            for span in objects or [statement]:
                spans.append(span)
                pieces += [self.text[position : span.end], marker]
                position = span.end
        return "".join(pieces) + self.text[position:], spans

    def _cuts(self, removed: Set[Quad]) -> Iterator[tuple[int, int]]:
        """The spans to cut so that these triples are no longer stated, in order."""
        for statement in self.entries:
            if statement.is_removed(removed):
                yield cut(self.text, statement.start, statement.end)[:2]
            else:
                yield from self._cuts_within(statement, removed)

    def _cuts_within(self, whole: Span, removed: Set[Quad]) -> Iterator[tuple[int, int]]:
        """The spans that take some parts out of a list, each with one separator, in order."""
        parts = whole.parts
        kept = [index for index, part in enumerate(parts) if not part.is_removed(removed)]
        if not kept:
            return
        for index, part in enumerate(parts[: kept[-1] + 1]):
            if part.is_removed(removed):
                yield part.start, parts[index + 1].start
            else:
                yield from self._cuts_within(part, removed)
        if trailing := parts[kept[-1] + 1 :]:
            start, end = parts[kept[-1]].end, trailing[0].start
            between = list(_TOKEN.finditer(self.text, start, end))
            if any(token.lastgroup == "comment" for token in between):  # Of the part that stays.
                yield from (token.span() for token in between if token.lastgroup != "comment")
                start = end
            yield start, trailing[-1].end


class NTriplesText(TurtleText):
    """The text of a valid N-Triples file, which is Turtle with one whole triple on each line."""

    _default_lead = "\n"

    def __init__(self, text: str, source: str) -> None:
        super().__init__(text, source)
        used = set(re.findall(r"_:(genid\d++)", text))
        self._blank_nodes = (f"_:genid{n}" for n in count(1) if f"genid{n}" not in used)

    def _entry_lines(self, subject: str | None, statements: Iterable[PropertyValue]) -> list[str]:
        return self._lines(f"<{subject}>" if subject else next(self._blank_nodes), statements)

    def _insertion_within(self, entry: Span, statement: PropertyValue) -> None:
        return None

    def _lines(self, subject: str, statements: Iterable[PropertyValue]) -> list[str]:
        lines = []
        for statement in statements:
            value = statement.value
            if isinstance(value, tuple):
                value = _as_nodes(value)
            node = next(self._blank_nodes) if isinstance(value, Anonymous) else str(value)
            lines.append(f"{subject} <{statement.predicate}> {node} .")
            if isinstance(value, Anonymous):
                lines += self._lines(node, value.statements)
        return lines


def _as_nodes(values: tuple[Value, ...]) -> Value:
    """The head of a list, as RDF chains its members."""
    if not values:
        return NamedNode(RDF + "nil")
    return Anonymous(
        (PropertyValue(RDF + "first", values[0]), PropertyValue(RDF + "rest", values[1:]))
    )
