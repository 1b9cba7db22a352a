"""Reading mappings: SSSOM, OAEI's Alignment RDF, and sheets with an accept column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ontograft.alignment.mappings import BULK_NOTE, EQUIVALENT, EXACT, SHEET_COLUMNS, Entity
from ontograft.errors import InputError
from ontograft.export.oaei import RELATIONS
from ontograft.export.sssom import BUILT_IN
from ontograft.files import FilePath, decode, read_bytes, source_name, unwrapped
from ontograft.ontology.ids import is_iri, prefix_of
from ontograft.ontology.xml import parse_edited_xml
from ontograft.tables import (
    BULK_COLUMN,
    Table,
    is_binary_table,
    is_yes,
    parse_table,
    read_fraction,
    read_mark,
    read_table,
)

_COLUMNS = (*SHEET_COLUMNS, "predicate_modifier", "comment", BULK_COLUMN)
_HEADER = re.compile(r'(?im)^(?![ \t]*"?#).*subject[ _-]*id')
# A spreadsheet quotes some lines of the metadata, and pads all with separators.
_METADATA = re.compile(r'(?m)^(?:"#((?:[^"\r\n]|"")*+)"[\t,; ]*\r?$|#(.*))')
_RESOURCE = f"{{{BUILT_IN['rdf']}}}resource"
_PREDICATES = {
    spelling.casefold(): predicate
    for predicate in (*EQUIVALENT, *RELATIONS, "skos:closeMatch", "skos:relatedMatch")
    for prefix, local in [predicate.split(":")]
    for spelling in (predicate, local, BUILT_IN[prefix] + local, RELATIONS.get(predicate, local))
} | {"": EXACT}


@dataclass(frozen=True, slots=True)
class Statement:
    """A mapping as a file states it. An entity's `iri` is empty if the file does not give it.

    `accepted` is False for a rejection, and None for a row of a sheet that has no mark.
    `bulk` says that the review page accepted it unseen.
    """

    subject: Entity
    object: Entity
    predicate: str
    accepted: bool | None
    confidence: float | None
    source: str
    place: str
    bulk: bool = False

    @property
    def is_understood(self) -> bool:
        """Whether its predicate is one of the SKOS matches, or an OWL equivalence."""
        return self.predicate in _PREDICATES.values()

    def error(self, cause: str) -> InputError:
        return InputError(self.source, cause, self.place)


def read_mappings(path: FilePath, *, encoding: str | None = None) -> list[Statement]:
    """Every mapping in a file. Its content says which format it is in."""
    if Path(path).is_dir():
        return table_statements(read_table(path, expected=_COLUMNS))
    source = source_name(path)
    data = unwrapped(read_bytes(path), source)
    if re.match(rb"(?:\xef\xbb\xbf)?\s*<[?!\w]", data):
        return list(_cells(data, source, encoding))
    head = ""
    if not is_binary_table(data):
        text = decode(data, source, encoding)
        # The metadata may be longer than any title that the table reader looks below.
        if (header := _HEADER.search(text)) and _METADATA.search(text, 0, header.start()):
            head = text[: header.start()]
        data = text[len(head) :].encode()
    table = parse_table(data, path, expected=_COLUMNS)
    table.lines = [line + head.count("\n") for line in table.lines]
    return table_statements(table, head)


def table_statements(table: Table, head: str = "") -> list[Statement]:
    """The mappings in a table, whose metadata is in `head` or in its title rows."""
    if table.is_list:
        raise InputError(table.source, "not mappings: no header names subject_id and object_id")
    for name in ("subject_id", "object_id"):
        table.require(name)
    found = {name: at for name in _COLUMNS if (at := table.find(name)) is not None}
    prefixes = _prefixes(head + "\n".join(map("".join, table.preamble)), table.source)
    statements = []
    for index, row in enumerate(table.rows):
        cells = {name: row[at].strip() for name, at in found.items()}
        if not any(text for name, text in cells.items() if name.startswith(("subject", "object"))):
            continue
        try:
            accepted = _verdict(cells)
        except ValueError as error:
            raise InputError(table.source, str(error), table.place(index)) from None
        subject, object = (_entity(side, cells, prefixes) for side in ("subject", "object"))
        predicate = _predicate(cells.get("predicate_id", ""))
        confidence = read_fraction(cells.get("confidence", ""))  # Only ever shown, so no error.
        place = table.source, table.place(index)
        bulk = is_yes(cells.get(BULK_COLUMN, "")) or cells.get("comment") == BULK_NOTE
        statements.append(Statement(subject, object, predicate, accepted, confidence, *place, bulk))
    return statements


def _prefixes(head: str, source: str) -> dict[str, str]:
    import yaml

    stated = _METADATA.findall(head)
    lines = [quoted.replace('""', '"') or bare.rstrip("\t,; \r") for quoted, bare in stated]
    first = next((n for n, line in enumerate(lines) if "curie_map:" in line), None)
    if first is None:
        return BUILT_IN
    try:
        # This loader builds only text, so the prefix NO does not become "false".
        prefixes = yaml.load("\n".join(_first_entry(lines[first:])), yaml.BaseLoader)["curie_map"]
        return BUILT_IN | {prefix: str(base) for prefix, base in dict(prefixes).items()}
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


def _verdict(cells: dict[str, str]) -> bool | None:
    modifier = cells.get("predicate_modifier", "")
    if modifier.casefold() not in ("", "not"):
        raise ValueError(f"predicate_modifier is {modifier!r}; write Not, or nothing")
    mark = read_mark(cells["accept"]) if "accept" in cells else True
    return False if modifier else mark


def _entity(side: str, cells: dict[str, str], prefixes: dict[str, str]) -> Entity:
    id, iri = cells[f"{side}_id"].strip("<>"), cells.get(f"{side}_iri", "")
    prefix = prefix_of(id)
    local = id[len(prefix) + 1 :] if prefix else id
    if is_iri(id):
        iri = id
    elif prefix in prefixes:
        iri = prefixes[prefix] + local
    elif not _ends_in(iri, local):  # The id was typed over, and it is what counts.
        iri = ""
    return Entity(id, cells.get(f"{side}_label", ""), iri)


def _ends_in(iri: str, local: str) -> bool:
    """A spreadsheet saves the id 007 as 7, and 1.10 as 1.1.

    >>> [_ends_in("http://example.org/007", local) for local in ("007", "7", "07", "0")]
    [True, True, True, False]
    """
    zeros = "0*" if re.fullmatch(r"\d+\.\d+", local) else ""
    pattern = rf"(?<![^\W_])0*{re.escape(local)}{zeros}\Z"
    return bool(local) and any(re.search(pattern, text) for text in (iri, unquote(iri)))


def _predicate(text: str) -> str:
    return _PREDICATES.get(text.strip().casefold(), text.strip())


def _cells(data: bytes, source: str, encoding: str | None) -> Iterator[Statement]:
    root = parse_edited_xml(data, source, encoding)
    if next(root.iter("{*}Alignment"), None) is None:
        raise InputError(source, "XML, but not an alignment: it has no Alignment element")
    for cell in root.iter("{*}Cell"):
        place = f"line {cell.sourceline}"
        ends = [cell.find(f"{{*}}entity{side}") for side in (1, 2)]
        iris = [None if end is None else end.get(_RESOURCE) for end in ends]
        if not all(iris):
            raise InputError(source, "a cell needs an rdf:resource on entity1 and entity2", place)
        subject, object = (Entity(str(iri), "", str(iri)) for iri in iris)
        predicate = _predicate(cell.findtext("{*}relation", ""))
        confidence = read_fraction(cell.findtext("{*}measure", ""))
        yield Statement(subject, object, predicate, True, confidence, source, place)
