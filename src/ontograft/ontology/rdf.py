"""Bringing each syntax of RDF and OWL to an `RdfSource`, which Oxigraph parses.

Turtle and its kin are parsed as they are. OWL/XML, functional syntax, Manchester syntax and JSON-LD
are first converted in a process of their own, so that a parser's crash or hang is contained.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from pyoxigraph import Quad, QuadParser, RdfFormat, parse

from ontograft.errors import InputError
from ontograft.ontology import converter
from ontograft.ontology.document import (
    OWL_TOKENS,
    TURTLE_TOKENS,
    OntologyDocument,
    SourceFile,
    check_nesting,
)
from ontograft.ontology.ids import STANDARD_PREFIXES, file_base, is_iri
from ontograft.ontology.triples import read_triples

_PLACE = re.compile(r"Parser error (?:at|between) line (\d++)[^:]{0,100}: ")
# Only in these do the parser's line numbers fit the user's file.
_PARSED_AS_THEY_ARE = ("Turtle", "N-Triples", "TriG", "N-Quads")


@dataclass(frozen=True)
class RdfSource:
    """A file as RDF that is safe to parse. `data` may be converted from the file's own `format`."""

    data: bytes
    syntax: RdfFormat
    source: str
    format: str
    prefixes: Mapping[str, str] = field(default_factory=dict)

    def quads(self) -> tuple[list[Quad], dict[str, str]]:
        """All the statements, and the prefixes."""
        with self.parse() as quads:
            return list(quads), {**self.prefixes, **quads.prefixes}

    def document(self, own_properties: Mapping[str, str] | None = None) -> OntologyDocument:
        """The terms and properties that the statements describe; see `read_triples`."""
        document = OntologyDocument(self.source, self.format, base=file_base(self.source))
        with self.parse() as quads:
            read_triples(quads, document, own_properties or {})
        document.prefixes = {
            prefix: namespace
            for prefix, namespace in {**quads.prefixes, **self.prefixes}.items()
            if re.fullmatch(r"[A-Za-z][\w.-]*", prefix) and is_iri(namespace)
        }
        # A new term with a bare name for an id joins the file's own namespace.
        default = self.prefixes.get("") or quads.prefixes.get("")
        document.base = default or _commonest_namespace(document.terms) or document.base
        return document

    @contextmanager
    def parse(self) -> Iterator[QuadParser]:
        """The statements one by one. A fault met inside the block becomes an InputError."""
        try:
            # Lenient, because published ontologies hold spaces in IRIs and malformed language tags.
            yield parse(self.data, self.syntax, base_iri=file_base(self.source), lenient=True)
        except SyntaxError as error:
            place = _PLACE.match(error.msg)
            cause = f"not valid {self.format}: {_PLACE.sub('', error.msg)[:200]}"
            line = f"line {place[1]}" if place and self.format in _PARSED_AS_THEY_ARE else ""
            raise InputError(self.source, cause, line) from error


def _commonest_namespace(iris: Iterable[str]) -> str:
    counts = Counter(iri[: max(iri.rfind("#"), iri.rfind("/")) + 1] for iri in iris)
    return max(sorted(counts), key=counts.__getitem__, default="")


def read_turtle(file: SourceFile) -> RdfSource:
    """Turtle, TriG or N-Quads. N-Triples is read as Turtle, of which it is a part."""
    text = file.text()
    if "<<" in text:
        check_nesting(text, file.name, TURTLE_TOKENS)
    syntaxes = {"TriG": RdfFormat.TRIG, "N-Quads": RdfFormat.N_QUADS}
    syntax = syntaxes.get(file.format, RdfFormat.TURTLE)
    return RdfSource(text.encode(), syntax, file.name, file.format)


_CONVERTER_SYNTAXES = {
    "OWL/XML": "owx",
    "OWL functional syntax": "ofn",
    "OWL Manchester syntax": "omn",
    "JSON-LD": "jsonld",
}
_DECLARATIONS = {"ofn": "Prefix({}:=<{}>) ", "omn": "Prefix: {}: <{}> "}
# The converter's time limit.
_SECONDS = 20
_SECONDS_PER_MB = 10


def read_converted(file: SourceFile) -> RdfSource:
    """OWL's functional or Manchester syntax."""
    return convert_to_rdf_source(file.text(), file.name, file.format)


def convert_to_rdf_source(text: str, source: str, format: str) -> RdfSource:
    """Convert a text in one of the `_CONVERTER_SYNTAXES`, by running `converter` on it."""
    syntax = _CONVERTER_SYNTAXES[format]
    if syntax in _DECLARATIONS:
        check_nesting(text, source, OWL_TOKENS)
        # OWL predefines these, but the parser does not. On one line, line numbers stay right.
        declare = _DECLARATIONS[syntax].format
        text = "".join(declare(prefix, iri) for prefix, iri in STANDARD_PREFIXES.items()) + text
    encoded = text.encode()
    try:
        # -P keeps this folder, with its own xml.py, off the program's import path.
        run = subprocess.run(
            [sys.executable, "-P", converter.__file__, syntax, file_base(source)],
            input=encoded,
            capture_output=True,
            timeout=_SECONDS + _SECONDS_PER_MB * len(encoded) / 1e6,
        )
    except subprocess.TimeoutExpired as error:
        cause = f"not read within {error.timeout:.0f} s; an expression may be nested too deeply"
        raise InputError(source, cause) from error
    if run.returncode:
        detail = " ".join(run.stderr.decode(errors="replace").split())[-200:]
        cause = f"the {format} parser stopped: {detail or 'something is nested too deeply'}"
        raise InputError(source, cause)
    line, _, data = run.stdout.partition(b"\n")
    head = json.loads(line)
    if "error" in head:
        raise _converter_error(head["error"], encoded, source, format)
    output = RdfFormat.N_QUADS if syntax == "jsonld" else RdfFormat.RDF_XML
    return RdfSource(data, output, source, format, head["prefixes"])


def _converter_error(message: str, data: bytes, source: str, format: str) -> InputError:
    """One line from a parser's error, which may be a dump of its inner state."""
    if "remote contexts" in message:
        cause = "its @context is in another document, which is never fetched; paste it in"
        return InputError(source, cause)
    position = re.findall(r"Byte(?:Position|Span)\((\d+)", message)
    stated = re.search(r'ValidityError\("(.{0,500}?)",', message)
    cause = stated[1] if stated else message.removeprefix("Failed to open ontology: ")[:200]
    if not position or format == "OWL/XML":  # There, positions are in the rewritten XML.
        return InputError(source, f"not valid {format}: {cause}")
    offset = int(position[-1])
    near = data[offset : offset + 40].decode(errors="ignore").strip().partition("\n")[0].strip()
    if not near:
        cause = "it ends too soon"
    elif stated:
        cause = f"{cause} at '{near}'"
    else:
        cause = f"unexpected text at '{near}'"
    line = data.count(b"\n", 0, offset) + 1
    return InputError(source, f"not valid {format}: {cause}", f"line {line}")
