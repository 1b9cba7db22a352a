"""Cells that hold an id: as a CURIE, an IRI or a browser's address, alone or beside its label."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from string import digits
from typing import NamedTuple
from urllib.parse import unquote

from ontograft.ontology import Ontology
from ontograft.ontology.ids import IdResolver, is_iri, local_name, prefix_of
from ontograft.runtime.index import stored_property

# A number of one or two digits is more often a count or a score than an id.
_MIN_DIGITS = 3
_MAX_CHARACTERS = 1000
_CODE = re.compile(r"([A-Za-z][A-Za-z_.-]{0,40}?)(?:[:_ -]|: )?(\d{1,25})")
_CURIE = re.compile(r"[A-Za-z][\w.-]{1,40}:[A-Za-z]{0,4}\d[\w.-]*")
_BRACKETS = "<>[]()\"' "


class CellId(NamedTuple):
    """An id as a cell has it, the ontology's id that it means if any, and a label beside it."""

    written: str
    id: str
    label: str = ""


class CellIds:
    """Finds the live, obsolete or merged id that a cell means.

    >>> from ontograft import Term
    >>> ids = CellIds(Ontology([Term("HP:0001250", "seizure")]))
    >>> cells = ("hp_1250", "https://identifiers.org/HP:0001250", "seizure [HP:0001250]", "HP:7")
    >>> [ids.read(cell).id for cell in cells]
    ['HP:0001250', 'HP:0001250', 'HP:0001250', '']
    """

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self.index_key = ontology.index_key

    def read(self, text: str) -> CellId | None:
        """None if a cell has nothing that looks like an id."""
        text = text.strip().strip(";,|")
        if len(text) > _MAX_CHARACTERS or not re.search(r"[\d:]", text):
            return None
        bare = text.strip(_BRACKETS)
        if len(bare.split()) <= 2 and (id := self._resolve(bare)):
            return CellId(bare, id)
        if " " not in bare:
            is_unknown = is_iri(bare) or _CURIE.fullmatch(bare) or self._has_own_prefix(bare)
            return CellId(bare, "") if is_unknown else None
        words = text.split()
        for word, label in ((words[0], words[1:]), (words[-1], words[:-1])):
            written = word.strip(f"{_BRACKETS}:,")
            is_marked = is_iri(written) or self._has_own_prefix(written)
            if is_marked and (id := self._resolve(written)):
                return CellId(written, id, " ".join(label).lstrip("!|=\u2013- ").strip(_BRACKETS))
        return None

    def _resolve(self, text: str) -> str:
        if text.isdigit() and len(text) < _MIN_DIGITS:
            return ""
        spellings = [text]
        if is_iri(text):
            # A browser's address may hold the IRI, escaped once or twice, or end with the id.
            address = unquote(unquote(text))
            iri = "http://" + re.split("https?://", address)[-1].partition("&")[0]
            spellings = [text, iri, iri.replace("http", "https", 1)]
            spellings = list(map(self._ontology.id, spellings))
            spellings += filter(self._has_own_prefix, re.split(r"[/#=&?]", address)[::-1])
        elif prefix_of(text):
            spellings += self._ontology.id(self._ontology.iri(text)), text.removeprefix("obo:")
        for spelling in spellings:
            if id := self._resolver.resolve(spelling) or self._by_code(spelling):
                return id
        return ""

    def _by_code(self, text: str) -> str:
        """The one id with this prefix and number, whatever its separator and leading zeros.

        "CL 7" and "PO4" are names as often as ids, so without a colon or an underscore the number
        has to be written in full.
        """
        code = _CODE.fullmatch(text)
        ids = self._codes.get(_code_key(code), []) if code else []
        if not code or len(ids) != 1:
            return ""
        is_in_full = len(code[2]) >= _MIN_DIGITS and ids[0][len(ids[0].rstrip(digits)) :] == code[2]
        return ids[0] if is_in_full or ":" in text or "_" in text else ""

    def _has_own_prefix(self, text: str) -> bool:
        code = _CODE.fullmatch(text)
        return bool(code and code[1].lower() in self._prefixes and (":" in text or "_" in text))

    @cached_property
    def _ids(self) -> list[str]:
        terms = [*self._ontology.terms.values(), *self._ontology.obsolete.values()]
        return list(dict.fromkeys(id for term in terms for id in (term.id, *term.alt_ids)))

    @stored_property
    def _resolver(self) -> IdResolver:
        return IdResolver(self._ids)

    @stored_property
    def _codes(self) -> Mapping[tuple[str, str], list[str]]:
        codes = defaultdict(list)
        for id in self._ids:
            if code := _CODE.fullmatch(id) or _CODE.fullmatch(local_name(id)):
                codes[_code_key(code)].append(id)
        return codes

    @stored_property
    def _prefixes(self) -> set[str]:
        return {prefix for prefix, _ in self._codes}


def _code_key(code: re.Match[str]) -> tuple[str, str]:
    """Its prefix in lower case, and its number without leading zeros."""
    return code[1].lower(), str(int(code[2]))
