"""The table of ontology formats, and detecting a file's format from how it opens.

The content decides, since a name such as .owl may hide any syntax. The extension is the fallback,
and a file that fits no format is read as a taxonomy table.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from ontograft.errors import InputError
from ontograft.ontology.document import ANY_COLUMNS, ColumnChoice, OntologyDocument, SourceFile
from ontograft.ontology.taxo import TaxoFiles
from ontograft.runtime.files import FilePath, extension, read_bytes, source_name, unwrapped

if TYPE_CHECKING:
    from ontograft.ontology.rdf import RdfSource

WEB_PAGE = "a web page"
_HEAD_BYTES = 1 << 18
_COMMENTS = re.compile(r"(?:\s|[#!][^\r\n]*)*+")
_NODE = r"(?:<[^<>\n]*>|_:\S+)"
_XML_PROLOGUE = r"(?s)(?:<!--.*?(?:-->|\Z)|<[?!][^>]*+>|\s)*+"
_WEB_PAGE_OPENING = re.compile(rf"{_XML_PROLOGUE}(?i:<html[\s>])|(?i:<!doctype\s+html)")
_JSON_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:\{\s*+"|\[\s*+\{)')
# These say that a file is an ontology, but not in which syntax.
_GENERIC_EXTENSIONS = ("owl", "rdfs", "skos")


@dataclass(frozen=True)
class InputFormat:
    """A format that ontologies are read from.

    Attributes:
        reader: A function in this package, as "module:name". It takes a `SourceFile`, and gives
            an `OntologyDocument` or an `RdfSource`. It is imported only when it is needed, since
            some parsers are slow to import.
        opening: A regular expression for the start of a file, after any comments. If it is empty,
            the format looks like another, so its extensions take precedence over any opening.
        extensions: The extensions that choose it when no opening matches.
    """

    reader: str
    opening: str = ""
    extensions: tuple[str, ...] = ()


# The openings are tried in this order, so a dialect of XML or JSON goes before the general entry.
INPUT_FORMATS = {
    "MeSH XML": InputFormat(
        reader="mesh:read_mesh",
        opening=rf"{_XML_PROLOGUE}<(?:Descriptor|Qualifier|Supplemental)RecordSet[\s>]",
    ),
    "FHIR XML": InputFormat(
        reader="fhir:read_fhir_xml",
        opening=rf"""{_XML_PROLOGUE}<\w+\s[^>]*?xmlns=["']http://hl7\.org/fhir["']""",
    ),
    "XML": InputFormat(
        reader="xml:read_xml",
        opening=r"<(?:[?!]|[\w:.-]+\s)",
        extensions=("rdf", "owx", "xml"),
    ),
    "OWL functional syntax": InputFormat(
        reader="rdf:read_converted",
        opening=r"Prefix\s*\(\s*\S*:\s*=|Ontology\s*\(\s*(?:<|\w+\s*\(|\))",
        extensions=("ofn",),
    ),
    "OWL Manchester syntax": InputFormat(
        reader="rdf:read_converted",
        opening=r"Prefix:\s+\S*:\s*<|Ontology:\s*(?:<|\w+:\s)",
        extensions=("omn",),
    ),
    "N-Triples": InputFormat(
        reader="rdf:read_turtle",
        opening=rf"{_NODE}[ \t]+<[^<>\n]*>[^\n]*\.[ \t]*\r?(?:\n|\Z)",
        extensions=("nt",),
    ),
    "Turtle": InputFormat(
        reader="rdf:read_turtle",
        opening=rf"(?i)@prefix\s|@base\s|prefix\s+\S*:\s*<|base\s+<|{_NODE}\s+(?:<|a\s+(?:<|\S*:))",
        extensions=("ttl", "n3"),
    ),
    "N-Quads": InputFormat(reader="rdf:read_turtle", extensions=("nq", "nquads")),
    "TriG": InputFormat(reader="rdf:read_turtle", extensions=("trig",)),
    "OBO": InputFormat(
        reader="obo:read_obo",
        opening=(
            r"(?i)format-version\s*:"
            r"|(?:[\w-]+:[^\r\n]*[\r\n]\s*)*+\[(?:Term|Typedef)\]\s*\w+\s*:"
        ),
        extensions=("obo",),
    ),
    "FHIR JSON": InputFormat(
        reader="fhir:read_fhir_json",
        opening=r'(?s)\{.*?"resourceType"\s*:\s*"(?:CodeSystem|Bundle|ValueSet|ConceptMap)"',
    ),
    "JSON": InputFormat(
        reader="obographs:read_json",
        opening=r'(?s)(?=\{\s*"|\[\s*\{).*?"(?:graphs|lbl|@context|@graph|@id)"\s*:',
        extensions=("jsonld",),
    ),
}


def read_document(
    path: FilePath, encoding: str | None, columns: ColumnChoice = ANY_COLUMNS
) -> OntologyDocument:
    """What a file, or a folder of Parquet files, states about its terms."""
    return as_document(read_content(path, encoding, columns))


def as_document(content: "OntologyDocument | RdfSource") -> OntologyDocument:
    return content if isinstance(content, OntologyDocument) else content.document()


def read_content(
    path: FilePath, encoding: str | None, columns: ColumnChoice = ANY_COLUMNS
) -> "OntologyDocument | RdfSource":
    """A file's terms or, for any syntax of RDF or OWL, the statements that they are read from."""
    if Path(path).is_dir():
        return _read_table(None, path, encoding, columns)
    if files := TaxoFiles.find(path, encoding):
        return files.read()
    return parse_content(read_bytes(path), path, encoding, columns)


def parse_content(
    data: bytes, path: FilePath, encoding: str | None, columns: ColumnChoice = ANY_COLUMNS
) -> "OntologyDocument | RdfSource":
    """Like `read_content`, for content that is already read."""
    source = source_name(path)
    data = unwrapped(data, source)
    ending = extension(str(path).removesuffix(".bz2"))
    name = _choose_format(data, ending)
    if name == WEB_PAGE:
        raise InputError(source, "a web page, not an ontology; download the raw file")
    file = SourceFile(data, source, name or "", encoding, columns)
    if name:
        read = resolve_name(f"ontograft.ontology.{INPUT_FORMATS[name].reader}")
        return read(file)
    if ending in _GENERIC_EXTENSIONS:
        cause = f"not in a known ontology format; it starts with {file.text()[:40]!r}"
        raise InputError(source, cause)
    if _JSON_OPENING.match(data):
        from ontograft.ontology.json_tree import read_json_taxonomy

        return read_json_taxonomy(file)
    return _read_table(data, path, encoding, columns)


def detect_syntax(data: bytes) -> str | None:
    """The format that a file opens in, or `WEB_PAGE`; None for a table or anything else.

    >>> detect_syntax(b"! A comment.\\nformat-version: 1.4"), detect_syntax(b"id,label,parent")
    ('OBO', None)
    """
    # Every opening is ASCII, so dropping the other bytes serves for any encoding.
    head = data[:_HEAD_BYTES].replace(b"\0", b"").decode("ascii", errors="ignore")
    head = _COMMENTS.sub("", head, count=1)
    if _WEB_PAGE_OPENING.match(head):
        return WEB_PAGE
    for name, format in INPUT_FORMATS.items():
        opening = format.opening
        if opening and re.match(opening, head):
            return name
    return None


def _choose_format(data: bytes, ending: str) -> str | None:
    named = next((name for name, each in INPUT_FORMATS.items() if ending in each.extensions), None)
    if named and not INPUT_FORMATS[named].opening:
        return named
    return detect_syntax(data) or named


def _read_table(
    data: bytes | None, path: FilePath, encoding: str | None, columns: ColumnChoice
) -> OntologyDocument:
    from ontograft.ontology.table_reader import read_taxonomy

    return read_taxonomy(data, path, encoding, columns)
