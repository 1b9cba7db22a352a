"""Reading mappings: SSSOM, OAEI's Alignment RDF, and sheets with an accept column."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ontograft.alignment.mappings import SHEET_COLUMNS, Entity
from ontograft.errors import InputError
from ontograft.export.oaei import OAEI_RELATIONS
from ontograft.export.sssom import (
    BULK_NOTE,
    EQUIVALENCE_PREDICATES,
    EXACT,
    MANUAL,
    PREDICATES,
    SSSOM_PREFIXES,
    Metadata,
    is_curated,
    parse_below_metadata,
)
from ontograft.ontology.ids import is_iri, prefix_of
from ontograft.runtime.files import (
    FilePath,
    read_bytes,
    read_opening,
    source_name,
    unwrapped,
)
from ontograft.tables import (
    BULK_COLUMN,
    Table,
    is_yes,
    read_fraction,
    read_mark,
    read_table,
)

logger = logging.getLogger(__name__)

_COLUMNS = (
    *(*SHEET_COLUMNS, "predicate_modifier", "comment", BULK_COLUMN),
    *("mapping_justification", "match_type", "reviewer_id", "reviewer_label", "reviewer_agreement"),
)
_XML_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[?!\w]")
_OPENING_BYTES = 4096
_RESOURCE = f"{{{SSSOM_PREFIXES['rdf']}}}resource"


def _predicate_spellings() -> dict[str, str]:
    """Each predicate by its CURIE, its local name, its IRI and OAEI's sign, all in lower case."""
    spellings = {"": EXACT}
    for predicate in (*EQUIVALENCE_PREDICATES, *PREDICATES):
        prefix, local = predicate.split(":")
        sign = OAEI_RELATIONS.get(predicate, local)
        for spelling in (predicate, local, SSSOM_PREFIXES[prefix] + local, sign):
            spellings[spelling.casefold()] = predicate
    return spellings


_PREDICATES = _predicate_spellings()


@dataclass(frozen=True, slots=True)
class Statement:
    """A mapping as a file states it. An entity's `iri` is empty if the file does not give it.

    Attributes:
        accepted: False for a rejection, and None for a row of a sheet that has no mark.
        bulk: Whether the review page accepted it unseen.
        decided: Whether a person gave the verdict: with a mark, a `Not`, a reviewer's name, or a
            justification of manual curation or review.
        index: Its position among the rows of a table.
    """

    subject: Entity
    object: Entity
    predicate: str
    accepted: bool | None
    confidence: float | None
    source: str
    place: str
    bulk: bool = False
    decided: bool = False
    index: int = 0

    @property
    def is_understood(self) -> bool:
        """Whether its predicate is one of the SKOS matches, or an OWL equivalence."""
        return is_known_predicate(self.predicate)

    @property
    def is_literal(self) -> bool:
        """Whether either end is a text, with no id."""
        return not (self.subject.id and self.object.id)

    @property
    def key(self) -> tuple[str, str, str]:
        """What identifies its mapping: the IRIs, as far as they are known, and the predicate."""
        subject, object = self.subject, self.object
        return subject.iri or subject.id, self.predicate, object.iri or object.id

    def error(self, cause: str) -> InputError:
        """An error that names the file and the row."""
        return InputError(self.source, cause, self.place)


def is_known_predicate(predicate: str) -> bool:
    """Whether a predicate is one of the SKOS matches, or an OWL equivalence."""
    return predicate in _PREDICATES.values()


def decided(statements: Iterable[Statement]) -> list[Statement]:
    """The verdicts of people. The mappings that a file merely asserts are counted in a warning."""
    stated = [statement for statement in statements if statement.accepted is not None]
    for source, count in Counter(s.source for s in stated if not s.decided).items():
        logger.warning(
            "%s: left out, as nobody's decision: %d; a decision is a mark under accept, a Not, a "
            "reviewer, or the justification %s",
            *(source, count, MANUAL),
        )
    return [statement for statement in stated if statement.decided]


def read_mappings(path: FilePath, *, encoding: str | None = None) -> list[Statement]:
    """Every mapping in a file, decided or not.

    Args:
        path: SSSOM, OAEI's Alignment RDF or a sheet. Its content says which.
        encoding: The file's, if it cannot be told.

    Returns:
        A statement for each row or cell, in the file's order.

    Raises:
        InputError: It holds no mappings, or a mark or its metadata cannot be read.
    """
    if Path(path).is_dir():
        return table_statements(read_table(path, expected=_COLUMNS))
    source = source_name(path)
    data = unwrapped(read_bytes(path), source)
    if _XML_OPENING.match(data):
        return list(_oaei_statements(data, source, encoding))
    table, head = parse_below_metadata(data, path, _COLUMNS, encoding)
    return table_statements(table, head, external_metadata(path))


def is_xml_file(path: FilePath) -> bool:
    """Whether a path is that of an XML file. A pipe is not looked at, as it is read only once."""
    return Path(path).is_file() and bool(_XML_OPENING.match(read_opening(path, _OPENING_BYTES)))


def external_metadata(path: FilePath) -> Path | None:
    """The file NAME.sssom.yml beside NAME.sssom.tsv, which SSSOM allows to hold the metadata."""
    table = Path(path)
    stem = Path(table.name.removesuffix(".gz")).stem.removesuffix(".sssom")
    beside = (table.parent / f"{stem}.sssom.{ending}" for ending in ("yml", "yaml"))
    return next((file for file in beside if file.is_file()), None)


def table_statements(table: Table, head: str = "", external: Path | None = None) -> list[Statement]:
    """The mappings in a table, whose metadata is in `head` or its title rows, or else `external`.

    The subjects of a set of literal mappings are texts, so they have a label and no id.
    """
    if table.is_list:
        raise InputError(table.source, "not mappings: no header names subject_id and object_id")
    table.require("subject_id", "subject_label")
    table.require("object_id")
    found = {name: at for name in _COLUMNS if (at := table.find(name)) is not None}
    prefixes = Metadata.read(table, head, external).prefixes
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
        bulk = is_yes(cells.get(BULK_COLUMN, "")) or BULK_NOTE in cells.get("comment", "").split(
            "; "
        )
        # A file with no column for marks asserts all its rows, whoever or whatever made them.
        is_decided = accepted is not None or (bulk and "accept" not in cells) or _is_curated(cells)
        bulk = bulk and not _has_reviewer(cells)
        if accepted is None and (is_decided or "accept" not in cells):
            accepted = True
        statements.append(
            Statement(
                subject,
                object,
                predicate,
                accepted,
                confidence,
                table.source,
                table.place(index),
                bulk=bulk,
                decided=is_decided,
                index=index,
            )
        )
    return statements


def _verdict(cells: dict[str, str]) -> bool | None:
    modifier = cells.get("predicate_modifier", "")
    if modifier.casefold() not in ("", "not"):
        raise ValueError(f"predicate_modifier is {modifier!r}; write Not, or nothing")
    mark = read_mark(cells.get("accept", ""))
    if mark is None and not modifier and _agreement(cells) < 0:
        return False
    return False if modifier else mark


def _agreement(cells: dict[str, str]) -> float:
    """From -1 to 1, how far a row's reviewer agrees with it. SSSOM takes no figure for 1."""
    try:
        return float(cells.get("reviewer_agreement", "").replace(",", ".") or 1)
    except ValueError:
        raise ValueError(
            f"reviewer_agreement is {cells['reviewer_agreement']!r}, not a number"
        ) from None


def _has_reviewer(cells: dict[str, str]) -> bool:
    return bool(cells.get("reviewer_id") or cells.get("reviewer_label")) and _agreement(cells) > 0


def _is_curated(cells: dict[str, str]) -> bool:
    justification = cells.get("mapping_justification") or cells.get("match_type", "")
    return is_curated(justification) or _has_reviewer(cells)


def _entity(side: str, cells: dict[str, str], prefixes: dict[str, str]) -> Entity:
    id, iri = cells.get(f"{side}_id", "").strip("<>"), cells.get(f"{side}_iri", "")
    prefix = prefix_of(id)
    local = id[len(prefix) + 1 :] if prefix else id
    if is_iri(id):
        iri = id
    elif prefix in prefixes:
        iri = prefixes[prefix] + local
    elif not _iri_ends_in_id(iri, local):  # The id was typed over, and it is what counts.
        iri = ""
    return Entity(id, cells.get(f"{side}_label", ""), iri)


def _iri_ends_in_id(iri: str, local: str) -> bool:
    """A spreadsheet saves the id 007 as 7, and 1.10 as 1.1.

    >>> [_iri_ends_in_id("http://example.org/007", local) for local in ("007", "7", "07", "0")]
    [True, True, True, False]
    """
    return bool(local) and any(_last_word_is(text, local) for text in (iri, unquote(iri)))


def _last_word_is(text: str, local: str) -> bool:
    """Whether the text's last word is `local`, but for zeros that a number may have lost."""
    if re.fullmatch(r"\d+\.\d+", local):
        text, local = text.rstrip("0"), local.rstrip("0")
    return text.endswith(local) and not text.removesuffix(local).rstrip("0")[-1:].isalnum()


def _predicate(text: str) -> str:
    return _PREDICATES.get(text.strip().casefold(), text.strip())


def _oaei_statements(data: bytes, source: str, encoding: str | None) -> Iterator[Statement]:
    """The mappings in OAEI's Alignment RDF."""
    from ontograft.ontology.xml import parse_edited_xml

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
