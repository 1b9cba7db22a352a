"""Ids as an ontology's users write them, and the IRIs that they stand for.

`Namespaces` expands and contracts CURIEs. `IdResolver` finds an id that a spreadsheet has altered.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import PurePath
from urllib.parse import quote, unquote

from ontograft.text.tokens import fold_label

OBO = "http://purl.obolibrary.org/obo/"
STANDARD_PREFIXES = {
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
DEFAULT_BASE = "https://example.org/"

_IRI = re.compile(r"[A-Za-z][\w+.-]*://|urn:|mailto:|tag:|file:")
_CURIE = re.compile(r"([A-Za-z][\w.-]*):(\S+)")
_OBO_IRI = re.compile(
    re.escape(OBO) + r"(?:([A-Za-z]\w*)_(\d+)|([A-Za-z][A-Za-z0-9]*)_([\w.-]+))", re.ASCII
)
_NOT_IN_IRI = re.compile(r'[\x00-\x20<>"{}|\\^`]')


def is_iri(text: str) -> bool:
    """Whether a text is a full IRI, and not a CURIE or a bare name."""
    return _IRI.match(text) is not None


def is_address(source: object) -> bool:
    """Whether a source names an ontology to download. Only a text can; a `Path` is always a file.

    >>> is_address("obo:uberon"), is_address("https://example.org/a.owl"), is_address("a.obo")
    (True, True, False)
    """
    return isinstance(source, str) and re.match(r"(?i)obo:|https?://", source) is not None


def prefix_of(id: str) -> str:
    """The prefix of a CURIE; empty for an IRI or a bare name."""
    curie = _CURIE.fullmatch(id)
    return curie[1] if curie and not is_iri(id) else ""


def file_base(source: str) -> str:
    """What a file's bare names and relative IRIs are relative to, wherever the file is."""
    return f"{DEFAULT_BASE}{quote(PurePath(source).name.partition('.')[0], errors='replace')}/"


def local_name(id: str) -> str:
    """The last part of an IRI or CURIE, which stands in for a missing label.

    >>> local_name("http://example.org/tea#GreenTea"), local_name("EX:1")
    ('GreenTea', 'EX:1')
    """
    name = unquote(re.split(r"[#/:]", id.rstrip("#/"))[-1])
    return name if name and not name.isdigit() else id


class Namespaces:
    """Turns ids into IRIs and back. A prefix that is not declared follows the OBO convention.

    >>> names = Namespaces({"tea": "http://example.org/tea#"})
    >>> names.iri("HP:0001156"), names.id("http://example.org/tea#Oolong")
    ('http://purl.obolibrary.org/obo/HP_0001156', 'tea:Oolong')
    """

    def __init__(self, prefixes: Mapping[str, str], base: str = DEFAULT_BASE) -> None:
        self.prefixes = {**STANDARD_PREFIXES, **prefixes}
        self.base = base
        # Of two prefixes for one namespace, the shorter is written.
        ranked = sorted(self.prefixes, key=lambda prefix: (len(prefix), prefix), reverse=True)
        self._prefix_for = {self.prefixes[prefix]: prefix for prefix in ranked}
        self._lengths = sorted({len(namespace) for namespace in self._prefix_for}, reverse=True)

    def namespace(self, prefix: str) -> str:
        return self.prefixes.get(prefix) or f"{OBO}{prefix}_"

    def iri(self, id: str) -> str:
        """The IRI of a CURIE or a bare name. Characters that no IRI may hold are escaped."""
        if prefix := prefix_of(id):
            id = self.namespace(prefix) + id[len(prefix) + 1 :]
        elif not is_iri(id):
            return self.base + quote(id, safe="")
        return _NOT_IN_IRI.sub(lambda match: quote(match[0]), id)

    def id(self, iri: str) -> str:
        """The CURIE of an IRI, by its longest declared namespace; or else the IRI itself."""
        if obo := _OBO_IRI.fullmatch(iri):
            prefix, local = obo[1] or obo[3], obo[2] or obo[4]
            if self.namespace(prefix) + local == iri:
                return f"{prefix}:{local}"
        for length in self._lengths:
            declared = self._prefix_for.get(iri[:length])
            if declared and re.fullmatch(r"[^\s/#?]+", iri[length:]):
                return f"{declared}:{iri[length:]}"
        return iri


# A number with marks between its thousands, such as 1,004.
GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*")
_NUMBER = re.compile(r"\d{1,25}(?:\.\d{1,25})?")
# A spreadsheet drops the zeros at either end of a number, and pandas adds ".0".
_SAVED_NUMBER = re.compile(r"(?:0|[1-9]\d{0,24})(?:\.0+|\.\d{0,24}[1-9])?|\d(?:[.,]\d+)?e\+\d\d?")
# "EX:1 ! tea" or "tea (EX:1)".
_WITH_LABEL = re.compile(r"(\S+) ! .*|.* [(\[](\S{1,200})[)\]]")


class IdResolver:
    """Finds the one id that a cell means, though it is typed or saved otherwise.

    >>> ids = IdResolver(["007", "1004", "EX:1"])
    >>> [ids.resolve(cell) for cell in ("7.0", "1,004", "ex_1", "tea (EX:1)", "EX:1 ! tea", "8")]
    ['007', '1004', 'EX:1', 'EX:1', 'EX:1', '']
    """

    _by_key: Mapping[tuple[str, str], list[str]]

    def __init__(self, ids: Iterable[str]) -> None:
        by_key = defaultdict(list)
        for id in ids:
            by_key["text", fold_label(id).replace("_", ":")].append(id)
            if _NUMBER.fullmatch(id):
                by_key[_number_key(id)].append(id)
        self._by_key = by_key

    def resolve(self, cell: str) -> str:
        """The id that a cell means; empty if it means none, or several."""
        text = fold_label(cell)
        if labelled := _WITH_LABEL.fullmatch(text):
            text = labelled[1] or labelled[2]
        keys = [("text", text.replace("_", ":"))]
        if _SAVED_NUMBER.fullmatch(text):
            keys.append(_number_key(text.replace(",", ".")))
        if grouped := GROUPED_DIGITS.fullmatch(text):
            keys.append(_number_key(text.replace(grouped[1], "")))
        found = next((self._by_key[key] for key in keys if key in self._by_key), [])
        return found[0] if len(found) == 1 else ""


def _number_key(number: str) -> tuple[str, str]:
    """What all the ways to write a number share."""
    return "number", str(Decimal(number).as_integer_ratio())
