"""What a term request says besides its label, definition and synonyms, and what that means.

Such cells travel as they were typed, under their own headers, from the request through the sheet
and the store. They are read here only when the term is created, against the ontology of that day.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, get_args

from ontograft.core.expressions import FindTerm, RelationNames
from ontograft.errors import OntograftError
from ontograft.export.conventions import (
    CONTRIBUTOR,
    DATE,
    DEFINITION,
    PREFIXES,
    TRACKER_ITEM,
    language_tag,
)
from ontograft.ontology import Annotation, Label, Ontology, Restriction, Synonym, Term
from ontograft.ontology.ids import is_iri, prefix_of
from ontograft.ontology.language_names import LANGUAGE_TAGS
from ontograft.ontology.model import Scope
from ontograft.tables import column_key, is_missing, split_cell, split_free_text
from ontograft.text.tokens import clean_text

Cells = Sequence[tuple[str, str]]
"""Pairs of a column's header and a cell."""

REQUEST_PREFIX = "query_"
"""In a sheet from `place`, it opens the header of each of the request's columns."""
PARENT = "parent"
RELATIONS = "relations"
EQUIVALENT_TO = "equivalent_to"
DRAFTED_DEFINITION = "drafted_definition"

_SCOPE = "synonym_scope"
_SCOPES: dict[str, Scope] = {scope: scope for scope in get_args(Scope)}
_SOURCES = ("source", "xref", "dbxref", "reference", "ref", "citation", "provenance")
# The headers of each role, in the singular.
_HEADERS = {
    PARENT: (
        *("parent", "parent id", "parent term", "parent class", "parent label", "is a"),
        *("superclass", "subclass of", "broader", "broader term", "suggested parent"),
    ),
    "definition_source": (
        *(f"{name} {source}" for name in ("definition", "def") for source in _SOURCES),
        *("source", "reference", "citation", "pmid"),
    ),
    "synonym_source": tuple(f"synonym {source}" for source in _SOURCES),
    _SCOPE: ("synonym scope",),
    **{
        f"{scope}_synonym": (f"{scope} synonym", f"has {scope} synonym", f"synonym ({scope})")
        for scope in _SCOPES
    },
    **{
        f"{scope}_synonym_source": tuple(f"{scope} synonym {source}" for source in _SOURCES)
        for scope in _SCOPES
    },
    RELATIONS: ("relation", "relationship"),
    EQUIVALENT_TO: ("equivalent to", "logical definition"),
    "xref": ("xref", "dbxref", "cross reference", "database cross reference"),
    "comment": ("comment",),
    "namespace": ("namespace",),
    "contributor": ("contributor", "orcid", "contributor orcid", "creator", "created by"),
    "date": ("date", "creation date", "date created"),
    "tracker_item": (
        *("issue", "github issue", "issue url", "ticket"),
        *("tracker", "tracker item", "term tracker item"),
    ),
}
_TRANSLATED = {
    "label": ("label", "name", "term", "pref label", "preferred label"),
    "definition": ("definition", "def"),
    "exact_synonym": ("synonym", "exact synonym", "alt label"),
}
_TAGS = {name.lower(): tag for name, tag in LANGUAGE_TAGS.items()}
_TAGGED = re.compile(r"(.{1,40}?) ?@([A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8}){0,3})")
_NAMED_LANGUAGE = re.compile(r"(.{1,40})[ _(\[-]([a-z]{2,12})[)\]]?")
# The number of a repeated column, as in "xref 2".
_REPEAT = re.compile(r"(?<=[^\W\d_]{3})[ _]?#?\d\d?\Z")
_SPACED_PREFIX = re.compile(r"(?i)\b(PMID|DOI|ISBN|ORCID): ")
_BETWEEN_IDS = re.compile(r"[,;]? |[,;](?=[A-Za-z]{2,20}:)")
_ORCID = re.compile(r"(?i:orcid(?:\.org/|: ?))?(\d{4}-\d{4}-\d{4}-\d{3}[\dX])")
_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?))?")


def _key(header: str) -> str:
    """A header's `column_key`, in the singular."""
    return column_key(header).replace("(s)", "").replace("synonyms", "synonym").removesuffix("s")


def _by_key(headers: Mapping[str, Iterable[str]]) -> dict[str, str]:
    return {_key(header): role for role, names in headers.items() for header in names}


_ROLES = _by_key({"exact_synonym": ("synonym", "alt label", "alias", "aliases")}) | _by_key(
    _HEADERS
)
_TRANSLATED_ROLES = _by_key(_TRANSLATED)


class Role(NamedTuple):
    """What a column holds.

    Attributes:
        name: Such as "comment", "relation" or "annotation"; empty if the column only rides along.
        detail: A translation's language tag, or the id of a relation or an annotation property.
    """

    name: str
    detail: str = ""


def column_role(header: str) -> Role:
    """The role that a header has in any ontology.

    >>> column_role("Definition sources"), column_role("Notes")
    (Role(name='definition_source', detail=''), Role(name='', detail=''))
    >>> {column_role(header) for header in ("label@es", "Label (es)", "Spanish label")}
    {Role(name='label', detail='es')}
    """
    header, name, tag = _REPEAT.sub("", header.strip()), "", ""
    if role := _ROLES.get(_key(header)):
        return Role(role)
    first, _, rest = header.lower().replace("_", " ").partition(" ")
    if tagged := _TAGGED.fullmatch(header):
        name, tag = tagged[1], tagged[2].replace("_", "-")
    elif first in _TAGS:
        name, tag = rest, _TAGS[first]
    elif named := _NAMED_LANGUAGE.fullmatch(header.lower()):
        name, tag = named[1], named[2] if named[2] in _TAGS.values() else _TAGS.get(named[2], "")
    role = _TRANSLATED_ROLES.get(_key(name))
    return Role(role, tag) if role and tag else Role("")


class RequestReader:
    """Gives new terms what their requests' cells say, in the vocabulary of one ontology."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.names = RelationNames(ontology)
        self._language = (language_tag(ontology) or ontology.language).lower()
        self._annotation_properties = {
            column_key(name): each.id
            for each in ontology.properties.values()
            if each.kind == "annotation" and not each.obsolete
            for name in (each.label, each.id)
        }
        self._roles: dict[str, Role] = {}

    def role(self, header: str) -> Role:
        """A column's usual role, or else that of a property of the ontology with its name."""
        if header not in self._roles:
            role = column_role(header)
            name = _REPEAT.sub("", header)
            if not role.name and (relation := self.names.find(header) or self.names.find(name)):
                role = Role("relation", relation)
            elif not role.name and (id := self._annotation_properties.get(column_key(name))):
                role = Role("annotation", id)
            self._roles[header] = role
        return self._roles[header]

    def completed(self, term: Term, cells: Cells, find_term: FindTerm) -> Term:
        """A new term with all that some cells add to it. A `parent` is only a hint.

        Raises:
            OntograftError: A cell names no term or relation, or is malformed. It names the column.
        """
        plain_synonyms = len(term.synonyms)
        by_role: dict[str, list[str]] = defaultdict(list)
        # A column of scopes is for the plain synonyms, so it is read before any others are added.
        for header, cell in sorted(cells, key=lambda pair: self.role(pair[0]).name != _SCOPE):
            if cell.strip() and not is_missing(cell):
                role = self.role(header)
                by_role[role.name].append(cell)
                try:
                    term = self._with_cell(term, role, cell, find_term)
                except OntograftError as error:
                    raise OntograftError(f"{term.label!r}, under {header}: {error}") from None
        term = _with_sources(term, by_role, plain_synonyms)
        return replace(
            term,
            restrictions=tuple(sorted(set(term.restrictions))),
            xrefs=tuple(dict.fromkeys(term.xrefs)),
            annotations=tuple(dict.fromkeys(term.annotations)),
        )

    def _with_cell(self, term: Term, role: Role, cell: str, find_term: FindTerm) -> Term:
        if role.name == "relation":
            links = [Restriction(role.detail, find_term(name)) for name in _values(cell)]
        elif role.name == RELATIONS:
            links = [self.names.read_link(text, find_term) for text in _values(cell)]
        elif role.name == EQUIVALENT_TO:
            expression = self.names.read_expression(cell, find_term)
            if term.defined_as not in ((), (expression,)):
                raise OntograftError("the term has another logical definition; keep one")
            return replace(term, defined_as=(expression,))
        elif role.name == _SCOPE:
            return _with_scopes(term, cell)
        else:
            return self._with_text(term, role, cell)
        return replace(term, restrictions=(*term.restrictions, *links))

    def _with_text(self, term: Term, role: Role, cell: str) -> Term:
        text, scope = clean_text(cell), _SCOPES.get(role.name.removesuffix("_synonym"))
        language = "" if role.detail.lower() == self._language else role.detail
        if role.name == "label" and language:
            return replace(term, labels=(*term.labels, Label(text, language)))
        if role.name == "label" and text != term.label:
            return replace(term, synonyms=(*term.synonyms, Synonym(text)))
        if role.name == "definition" and not (language or term.definition):
            return replace(term, definition=text)
        if scope:
            given = (Synonym(name, scope, language) for name in _values(cell))
            if language:
                return replace(term, foreign_synonyms=(*term.foreign_synonyms, *given))
            return replace(term, synonyms=tuple(dict.fromkeys((*term.synonyms, *given))))
        if role.name == "comment":
            return replace(term, comment=f"{term.comment} {text}".strip())
        if role.name == "xref":
            return replace(term, xrefs=(*term.xrefs, *_references(cell)))
        if role.name == "namespace":
            return replace(term, namespace=text)
        return replace(term, annotations=(*term.annotations, *self._annotations(role, cell)))

    def _annotations(self, role: Role, cell: str) -> list[Annotation]:
        match role.name:
            case "definition":
                return [Annotation(DEFINITION, clean_text(cell), role.detail)]
            case "contributor":
                return [_iri_or_text(CONTRIBUTOR, _orcid(name)) for name in _references(cell)]
            case "tracker_item":
                return [_iri_or_text(TRACKER_ITEM, item) for item in _references(cell)]
            case "date":
                return [_date(clean_text(cell))]
            case "annotation":
                return [_iri_or_text(self.ontology.iri(role.detail), clean_text(cell))]
            case _:
                return []


def _values(cell: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(clean_text, split_free_text(cell)))))


def _references(cell: str) -> list[str]:
    """The values in a cell of ids or addresses. A DOI may hold a comma or a semicolon itself.

    >>> _references("PMID: 1, doi:10.1/a;2-P;PMID:2|Smith, 2001; Lee, 2002")
    ['PMID:1', 'doi:10.1/a;2-P', 'PMID:2', 'Smith, 2001', 'Lee, 2002']
    """
    found: list[str] = []
    for line in (line for value in split_cell(cell) for line in value.splitlines()):
        text = _SPACED_PREFIX.sub(r"\1:", clean_text(line))
        parts = _BETWEEN_IDS.split(text)
        are_ids = all(prefix_of(part) or is_iri(part) or _ORCID.fullmatch(part) for part in parts)
        found += parts if are_ids else text.split("; ")
    return list(dict.fromkeys(filter(None, found)))


def _orcid(name: str) -> str:
    orcid = _ORCID.fullmatch(name)
    return f"https://orcid.org/{orcid[1]}" if orcid else name


def _iri_or_text(property: str, value: str) -> Annotation:
    is_address = is_iri(value) and not re.search(r'[\s<>"{}|\\^`]', value)
    return Annotation(property, value, is_iri=is_address)


def _date(text: str) -> Annotation:
    """OWL 2 has no type for a day, so one is its first instant. Any other date stays a text."""
    if date := _ISO_DATE.fullmatch(text):
        return Annotation(DATE, f"{date[1]}T{date[2] or '00:00:00Z'}", datatype="xsd:dateTime")
    return Annotation(DATE, text)


def _with_scopes(term: Term, cell: str) -> Term:
    """A term whose synonyms have one scope, or each its own."""
    names = [name.lower().removesuffix(" synonym") for name in split_free_text(cell)]
    if len(names) == 1:
        names *= len(term.synonyms)
    if len(names) != len(term.synonyms) or not set(names) <= set(_SCOPES):
        raise OntograftError(f"give one of {', '.join(_SCOPES)}, or one for each synonym")
    scopes = (_SCOPES[name] for name in names)
    synonyms = (replace(s, scope=scope) for s, scope in zip(term.synonyms, scopes, strict=True))
    return replace(term, synonyms=tuple(synonyms))


def _with_sources(term: Term, cells: Mapping[str, Sequence[str]], plain_synonyms: int) -> Term:
    """A term with its sources. Those that have no text to annotate are the term's own.

    Sources that name no scope are those of the `plain_synonyms` that come first, or else of all.
    As many sources as synonyms are paired in order.
    """
    unattached: list[str] = []

    def sources(role: str) -> list[str]:
        return [source for cell in cells.get(role, ()) for source in _references(cell)]

    if term.definition:
        term = replace(term, definition_sources=tuple(dict.fromkeys(sources("definition_source"))))
    else:
        unattached += sources("definition_source")
    synonyms = list(term.synonyms)
    for scope in ("", *_SCOPES):
        given = sources(f"{scope}_synonym_source".lstrip("_"))
        places = [at for at, synonym in enumerate(synonyms) if scope in ("", synonym.scope)]
        if not scope:
            places = places[:plain_synonyms] or places
        if not places:
            unattached += given
        for number, at in enumerate(places):
            own = [given[number]] if len(given) == len(places) else given
            synonyms[at] = replace(synonyms[at], sources=(*synonyms[at].sources, *own))
    annotations = (_iri_or_text(PREFIXES["dcterms"] + "source", source) for source in unattached)
    return replace(term, synonyms=tuple(synonyms), annotations=(*term.annotations, *annotations))
