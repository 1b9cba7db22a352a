"""SSSOM TSV: a YAML block of metadata in comment lines, then a table of mappings by CURIE.

This module writes such files, and parts the metadata of one that is read from its table.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Self

from ontograft.errors import InputError
from ontograft.export.conventions import escape_formula, warn_of_formulas
from ontograft.ontology import Ontology
from ontograft.ontology.ids import prefix_of
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath, decode, read_bytes, source_name
from ontograft.tables import Cell, Table, is_binary_table, parse_table, write_output

EXACT = "skos:exactMatch"
CLOSE = "skos:closeMatch"
BROAD = "skos:broadMatch"
NARROW = "skos:narrowMatch"
RELATED = "skos:relatedMatch"
PREDICATES = (EXACT, CLOSE, BROAD, NARROW, RELATED)
# Justifications, and the comment on a mapping that a person accepted unseen.
MANUAL = "semapv:ManualMappingCuration"
LEXICAL = "semapv:LexicalMatching"
COMPOSITE = "semapv:CompositeMatching"
BULK_NOTE = "accepted in bulk"
# The last is the word of SSSOM before version 1.
_CURATED = {"semapv:manualmappingcuration", "semapv:mappingreview", "humancurated"}
EQUIVALENCE_PREDICATES = {
    "skos:exactMatch",
    "owl:equivalentClass",
    "owl:equivalentProperty",
    "owl:sameAs",
}
NO_TERM = "sssom:NoTermFound"
SSSOM_PREFIXES = {
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sssom": "https://w3id.org/sssom/",
}
# In the order that the specification gives them.
_COLUMNS = (
    "subject_id",
    "subject_label",
    "predicate_id",
    "predicate_modifier",
    "object_id",
    "object_label",
    "mapping_justification",
    "subject_type",
    "object_type",
    "confidence",
    "match_string",
    "comment",
)
_ONLY_IF_GIVEN = {"predicate_modifier", "object_type", "comment"}
# An ontology, or the IRI of each id.
Iris = Ontology | Mapping[str, str]


def is_curated(justification: str) -> bool:
    """Whether a mapping's justification says that a person made or reviewed it."""
    name = justification.strip("<> ").replace(SSSOM_PREFIXES["semapv"], "semapv:")
    return name.casefold() in _CURATED


def is_sssom(path: FilePath | None, format: str | None) -> bool:
    """Whether `format`, or else the file's name, asks for SSSOM.

    >>> is_sssom("links.SSSOM.tsv", None), is_sssom("links.sssom.tsv", "tsv")
    (True, False)
    """
    if format:
        return format.lower() == "sssom"
    return str(path).lower().removesuffix(".gz").endswith((".sssom.tsv", ".sssom"))


def write_sssom(
    mappings: Sequence[Mapping[str, Cell]], sides: Mapping[str, Iris], path: FilePath | None
) -> None:
    """Write mappings as SSSOM TSV. The same mappings always give the same bytes.

    Args:
        mappings: The cells of each mapping, by SSSOM's column names.
        sides: For each column of ids, such as "object_id", where its ids get their IRIs. They are
            written as CURIEs, whose prefixes are declared in the metadata.
        path: The file to write, or None for standard output.
    """
    metadata = Metadata([], {})
    unused = _ONLY_IF_GIVEN.difference(*mappings)
    columns = [column for column in _COLUMNS if column not in unused]

    def cell(mapping: Mapping[str, Cell], column: str) -> Cell:
        value = mapping.get(column, "")
        if column in sides and value != NO_TERM:
            return metadata.curie(str(value), iri_of(str(value), sides[column]))
        return value

    rows = [[cell(mapping, column) for column in columns] for mapping in mappings]
    metadata.complete(rows)
    metadata.lines.append(" mapping_tool: ontograft")
    # SSSOM's readers take a file line by line, so no cell may span two.
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    write_sssom_table(metadata, columns, cells, path)


def write_sssom_table(
    metadata: "Metadata",
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    path: FilePath | None,
    newline: str = "\n",
) -> None:
    """Write SSSOM TSV whose ids are CURIEs already."""
    text = io.StringIO()
    text.writelines(f"#{line}{newline}" for line in metadata.lines)
    writer = csv.writer(text, delimiter="\t", lineterminator=newline)
    writer.writerow(columns)
    writer.writerows(map(escape_formula, row) for row in rows)
    warn_of_formulas(cell for row in rows for cell in row)
    write_output(path, text.getvalue().encode())


def iri_of(id: str, iris: Iris) -> str:
    return iris.iri(id) if isinstance(iris, Ontology) else iris[id]


class Metadata:
    """A mapping set's YAML block. Its lines stay as they are, and it only gains what it lacks.

    Attributes:
        lines: The YAML, without the `#` that opens each line.
        prefixes: The namespace of each prefix: the built-in, the declared and the new ones.
        has_curie_map: Whether the file declared any.
    """

    def __init__(self, lines: list[str], declared: dict[str, str]) -> None:
        self.lines, self.has_curie_map = lines, bool(declared)
        self.prefixes = SSSOM_PREFIXES | declared
        self._written = set(self.prefixes) if declared else set()
        self._prefix_of = {base: prefix for prefix, base in reversed(self.prefixes.items())}
        self._declared_bases = sorted(declared.values(), key=len, reverse=True)

    @classmethod
    def read(cls, table: Table, head: str = "", external: Path | None = None) -> Self:
        """From the text above a table or its title rows; or else from an `external` YAML file.

        Raises:
            InputError: Its `curie_map` is not valid YAML.
        """
        lines = _metadata_lines(head + "\n".join(map("".join, table.preamble)), table.separator)
        declared = _curie_map(lines, table.source)
        if not declared and external:
            lines = decode(read_bytes(external), str(external)).splitlines()
            declared = _curie_map(lines, str(external))
        return cls(lines, declared)

    def curie(self, id: str, iri: str) -> str:
        """An id as a CURIE. A new namespace gets the id's prefix, if that is free."""
        base = next(filter(iri.startswith, self._declared_bases), None) or _namespace(id, iri)
        if base not in self._prefix_of:
            stem = prefix_of(id) or "ns"
            names = chain([stem], (f"{stem}{number}" for number in count(1)))
            prefix = next(name for name in names if name not in self.prefixes)
            self.prefixes[prefix], self._prefix_of[base] = base, prefix
        return f"{self._prefix_of[base]}:{iri.removeprefix(base)}"

    def complete(self, rows: Sequence[Sequence[Cell]], *, has_review_date: bool = False) -> None:
        """Declare the new prefixes, and add the keys that SSSOM requires of these rows' set."""
        self._declare(sorted(self.prefixes.keys() - self._written))
        required = {
            "mapping_set_id": f"https://w3id.org/sssom/mappings/{digest(rows)}",
            "license": "https://w3id.org/sssom/license/unspecified",
        }
        if has_review_date:
            required["sssom_version"] = '"1.1"'
        margin = self._margin()
        missing = (key for key in required if self._line_of(key) is None)
        self.lines += [f"{margin}{key}: {required[key]}" for key in missing]

    def _declare(self, prefixes: list[str]) -> None:
        if not prefixes:
            return
        margin, start = self._margin(), self._line_of("curie_map")
        old = [] if start is None else list(_first_entry(self.lines[start:]))
        if len(old) > 1 and old[0].strip() == "curie_map:":
            kept, indent = old, _indent(old[1])
        else:  # It is missing, or written in braces.
            kept, indent = [f"{margin}curie_map:"], f"{margin}  "
            prefixes = sorted(self.prefixes)
        pairs = (map(_yaml_scalar, (prefix, self.prefixes[prefix])) for prefix in prefixes)
        start = start or 0
        self.lines[start : start + len(old)] = [*kept, *(indent + ": ".join(p) for p in pairs)]

    def _margin(self) -> str:
        return min(map(_indent, filter(str.strip, self.lines)), default=" ")

    def _line_of(self, key: str) -> int | None:
        start = f"{self._margin()}{key}:"
        return next((at for at, line in enumerate(self.lines) if line.startswith(start)), None)


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip())


def _namespace(id: str, iri: str) -> str:
    """The part of an IRI that its id's prefix stands for, or else all up to its last separator."""
    prefix = prefix_of(id)
    local = id[len(prefix) + 1 :]
    if not prefix or not iri.endswith(local):
        trimmed = iri.rstrip("/#:")
        local = iri[max(map(trimmed.rfind, "/#:")) + 1 :]
    return iri.removesuffix(local)


def _curie_map(lines: list[str], source: str) -> dict[str, str]:
    import yaml

    first = next((n for n, line in enumerate(lines) if "curie_map:" in line), None)
    if first is None:
        return {}
    try:
        # This loader builds only text, so the prefix NO does not become "false".
        prefixes = yaml.load("\n".join(_first_entry(lines[first:])), yaml.BaseLoader)["curie_map"]
        return {prefix: str(base) for prefix, base in dict(prefixes).items()}
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise InputError(source, "the curie_map in its metadata is not valid YAML") from error


def _first_entry(lines: list[str]) -> Iterator[str]:
    """A YAML key with the lines that are indented below it, and none of the remarks around it."""
    margin = len(lines[0]) - len(lines[0].lstrip())
    yield lines[0]
    for line in lines[1:]:
        if line[: margin + 1].strip():
            return
        yield line


def _yaml_scalar(text: str) -> str:
    """Quoted only where YAML would misread it: the prefix NO is not "false"."""
    special = text.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    return json.dumps(text) if special or text.endswith(":") else text


_HEADER = re.compile(r'(?im)^(?![ \t]*+"?#).*subject[ _-]*+(?:id|label)')
# A spreadsheet quotes some lines of the metadata, and pads all with separators.
_METADATA = re.compile(r'(?m)^(?:"#((?:[^"\r\n]|"")*+)"[\t,; ]*\r?$|#(.*))')


def parse_below_metadata(
    data: bytes, path: FilePath, expected: Collection[str], encoding: str | None = None
) -> tuple[Table, str]:
    """The table, and the text above its header if that holds metadata."""
    head = ""
    if not is_binary_table(data):
        text = decode(data, source_name(path), encoding)
        # The metadata may be longer than any title that the table reader looks below.
        if (header := _HEADER.search(text)) and _METADATA.search(text, 0, header.start()):
            head = text[: header.start()]
        data = text[len(head) :].encode()
    table = parse_table(data, path, expected=expected)
    table.lines = [line + head.count("\n") for line in table.lines]
    return table, head


def _metadata_lines(head: str, separator: str) -> list[str]:
    """The lines of YAML, without the `#` that opens each or the separators that pad it."""
    stated = _METADATA.findall(head)
    return [quoted.replace('""', '"') or bare.rstrip(f"\t\r{separator}") for quoted, bare in stated]
