"""What readers take and give: a `SourceFile` in, and an `OntologyDocument` of raw facts out.

Every reader gives the same facts, so merging files and choosing languages exist once for all
formats. Readers whose parser recurses call `check_nesting` first, so that no file can overflow the
stack.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ontograft.errors import InputError
from ontograft.ontology.ids import DEFAULT_BASE
from ontograft.ontology.model import Expression, Restriction
from ontograft.runtime.files import decode

if TYPE_CHECKING:
    from ontograft.ontology.table_layout import TableLayout
    from ontograft.tables import Table

# A label, definition or comment, as (rank, text, language). The lowest rank is preferred. These
# two are plain tuples because a large ontology has millions, and named ones are slower to make.
RankedText = tuple[int, str, str]
# A synonym, as (text, scope, language, type).
StatedSynonym = tuple[str, Any, str, str]
# The values stated for a term or property, under the name of the field that they will fill:
#   labels, definitions, comments: RankedText
#   synonyms: StatedSynonym
#   restrictions, unread, defined_as: the model's own classes
#   obsolete, implied_by_unread: True; any other field: strings
Facts = defaultdict[str, list[Any]]

_ID_FIELDS = (
    "parents",
    "replaced_by",
    "consider",
    "disjoint_with",
    "equivalent_to",
    "alt_ids",
    "domain",
    "range",
    "inverse_of",
    "mapped_to",
    "members",
)


@dataclass(frozen=True)
class ColumnChoice:
    """What the user has said about the columns of a taxonomy table.

    Attributes:
        names: For any role, its columns by name or by number from 1. An empty name says that no
            column has the role.
        language: Of columns in several languages, this one's are the main ones.
    """

    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    language: str = "en"


ANY_COLUMNS = ColumnChoice()


@dataclass(frozen=True)
class SourceFile:
    """A file that a reader is to read.

    Attributes:
        data: Its content, unzipped.
        name: What messages call it.
        format: Its key in `formats.INPUT_FORMATS`.
        encoding: The code page that the user gave, for text that is neither UTF-8 nor UTF-16.
        columns: For a reader that makes a table of the file.
    """

    data: bytes
    name: str
    format: str
    encoding: str | None
    columns: ColumnChoice = ANY_COLUMNS

    def text(self) -> str:
        return decode(self.data, self.name, self.encoding)


def new_facts() -> Facts:
    return defaultdict(list)


@dataclass
class OntologyDocument:
    """What one file states, before languages are chosen and files are merged.

    Attributes:
        undeclared: Facts about ids that the file does not declare, though another may.
        base: The namespace of ids that are bare names.
        names: The IRIs by which other files import this one.
        imports: The IRIs that it imports.
        left_out: How many statements of each kind the model has no place for.
        has_iris: Whether any id may be an IRI, which merging shortens to a CURIE.
        skos: Whether its terms are mainly SKOS concepts, and not classes.
        table: The table that it was read from, if any.
        layout: The roles of that table's columns.
        version: The release that the file says it is.
        notes: How it was read, where that took judgement; or where it came from.
        repeated_ids: The labels of each id that it gives to different terms. The first is kept.
        own_properties: The standard property that each of its own stands for.
        unknown_properties: The others that it uses, which another file may explain.
        collections: The members of each SKOS collection, and its labels.
        companions: The files that were read with it, for a format that has several.
    """

    source: str
    format: str
    terms: dict[str, Facts] = field(default_factory=dict)
    properties: dict[str, Facts] = field(default_factory=dict)
    undeclared: dict[str, Facts] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=dict)
    base: str = DEFAULT_BASE
    names: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    has_iris: bool = True
    skos: bool = False
    table: Table | None = None
    layout: TableLayout | None = None
    version: str = ""
    notes: list[str] = field(default_factory=list)
    repeated_ids: dict[str, list[str]] = field(default_factory=dict)
    own_properties: dict[str, str] = field(default_factory=dict)
    unknown_properties: set[str] = field(default_factory=set)
    collections: dict[str, Facts] = field(default_factory=dict)
    companions: list[Path] = field(default_factory=list)

    def rename(self, name: Callable[[str], str]) -> None:
        """Replace every id, wherever it occurs."""

        def restriction(old: Restriction) -> Restriction:
            return Restriction(name(old.property), name(old.filler), old.quantifier)

        def expression(old: Expression) -> Expression:
            return replace(
                old,
                classes=tuple(map(name, old.classes)),
                restrictions=tuple(map(restriction, old.restrictions)),
            )

        changes: dict[str, Callable[[Any], Any]] = dict.fromkeys(_ID_FIELDS, name)
        changes |= {"restrictions": restriction, "unread": restriction, "defined_as": expression}
        for entities in (self.terms, self.properties, self.undeclared, self.collections):
            renamed: dict[str, Facts] = {}
            for id, facts in entities.items():
                for key in facts.keys() & changes.keys():
                    facts[key] = list(map(changes[key], facts[key]))
                add_facts(renamed, name(id), facts)
            entities.clear()
            entities.update(renamed)


def add_facts(entities: dict[str, Facts], id: str, facts: Facts) -> None:
    """Add facts to those that are known of an id."""
    known = entities.setdefault(id, facts)
    if known is not facts:
        for key, values in facts.items():
            known[key].extend(values)


MAX_NESTING = 100
_OPENING = 1
_CLOSING = 2
# A string that is never closed runs to the end, so no escaped quote in it starts another.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
JSON_TOKENS = rf"{_STRING}|([\[{{])|([\]}}])"
OWL_TOKENS = rf"{_STRING}|<[^<>\s]*>|#[^\n]*|(\()|(\))"
# Turtle's parser recurses only into statements that are quoted in others.
TURTLE_TOKENS = (
    r'"""(?:[^"\\]|\\.|"(?!""))*+(?:""")?'
    r"|'''(?:[^'\\]|\\.|'(?!''))*+(?:''')?"
    rf"|{_STRING}|'(?:[^'\\]|\\.)*+'?|\\.|(<<)|(>>)|<[^<>]*>|#[^\r\n]*"
)


def check_nesting(text: str, source: str, tokens: str) -> None:
    """Refuse a text whose brackets nest deeper than `MAX_NESTING`.

    Args:
        text: The file's content.
        source: What messages call the file.
        tokens: A pattern that matches an opening mark as group 1, a closing one as group 2, and
            with no group whatever may hide such marks, such as strings and comments.
    """
    depth = 0
    for token in re.finditer(tokens, text, re.DOTALL):
        if token.lastindex == _CLOSING:
            depth -= 1
        elif token.lastindex == _OPENING:
            depth += 1
            if depth > MAX_NESTING:
                line = text.count("\n", 0, token.start()) + 1
                cause = f"nested deeper than the limit of {MAX_NESTING} levels"
                raise InputError(source, cause, f"line {line}")
