"""What a column of a taxonomy table may hold, going by its name and by its cells.

`Column` gathers that evidence. `table_detection` weighs it, and gives each column its role.
"""

import re
from functools import cached_property

from ontograft.ontology.language_names import language_code
from ontograft.tables import Table, column_key, is_code, is_missing
from ontograft.tables.cells import is_nested_record

_NOUNS = ("term", "class", "concept", "category", "node", "child", "topic", "taxon")
_SAMPLE_CELLS = 1000


def _names(text: str) -> tuple[str, ...]:
    """The names between commas. One that holds {noun} stands for a name with each of `_NOUNS`."""
    names: list[str] = []
    for name in text.split(", "):
        names += (name.format(noun=noun) for noun in _NOUNS) if "{noun}" in name else [name]
    return tuple(names)


# The usual names of each role, in order of preference.
ROLE_NAMES = {
    "id": _names(
        "id, unique id, {noun} id, identifier, curie, iri, uri, {noun} uri, {noun} iri, code, "
        "{noun} code, notation"
    ),
    "label": (
        *_names("label, preferred label, pref label, name, preferred name, preferred term"),
        *(f"{noun} {kind}" for noun in _NOUNS for kind in ("label", "name")),
        *_names("term, child, title, concept, node, topic, item, hyponym, subclass, display"),
    ),
    "parent": _names(
        "parent id, parent ids, parent code, parent iri, parent uri, parent curie, "
        "parent {noun} id, parent, parents, broader, is a, subclass of, superclass, superclasses"
    ),
    "parent_label": _names(
        "parent label, parent labels, parent name, broader term, hypernym, parent {noun}"
    ),
    "children": _names("children, narrower, narrower term, subclasses, children uri, child ids"),
    "definition": _names("definition, definitions, def, description, scope note, sn"),
    "synonyms": _names(
        "synonyms, synonym, exact synonyms, alt labels, alt label, aliases, alternative labels, "
        "alternative label, used for, uf"
    ),
    "obsolete": _names("obsolete, is obsolete, deprecated"),
    "replaced_by": _names("replaced by"),
    "xrefs": _names("xrefs, xref, cross references"),
    "path": _names("path, full path, category path, breadcrumb, hierarchy, lineage"),
    "language": _names("language, lang, language code, locale"),
    "notation": _names("notation, code, {noun} code"),
    "depth": _names(
        "level, depth, indent, indentation, hierarchy level, lvl, tier, ebene, niveau, nivel, "
        "livello"
    ),
}
# A column for each level is numbered, or is named after a rank.
_LEVEL_WORDS = _names("level, tier, l, lvl, category, cat, category level, subcategory")
_LEVEL_WORDS += _names("ebene, niveau, nivel, livello")
_RANKS = _names(
    "category, main category, subcategory, sub subcategory, group, subgroup, domain, kingdom, "
    "phylum, class, subclass, order, family, genus, species, sector, section, division, "
    "department, segment, commodity, brick, type, subtype, topic, subtopic"
)
# These names are as likely to be terms, so they do not show where a header is.
_WEAK_ROLES = ("depth", "language")
COLUMN_NAMES = (
    *(name for role, names in ROLE_NAMES.items() if role not in _WEAK_ROLES for name in names),
    *(
        f"{word} {number}{suffix}"
        for word in _LEVEL_WORDS
        for number in range(21)
        for suffix in ("", " name", " label")
    ),
    *(f"{rank}{suffix}" for rank in _RANKS for suffix in ("", " name", " title")),
)
_NUMBERED_LEVEL = re.compile(rf"(?:{'|'.join(map(column_key, _LEVEL_WORDS))})(\d{{1,9}})")
_RANK_KEYS = set(map(column_key, _RANKS))

# Words that hint at a role wherever they stand in a name, as in "2022 NAICS US Title".
_HINTS = {
    "id": re.compile(
        r"id|ids|key|uri|iri|curie|identifier|\w{0,9}code|c[oó]digo|codice|kode|notation"
    ),
    "label": re.compile(
        r"label|name|title|term|preferred|pref|display|heading|caption|descriptor|libell[eé]|nom|"
        r"intitul[eé]|bezeichnung|benennung|titel|nombre|nome|naam|t[ií]tulo|denominaci[oó]n"
    ),
    "description": re.compile(r"desc|descr|descri[pçcz]\w*|text|beschreibung|omschrijving"),
    "parent": re.compile(
        r"parent\w*|\w{0,4}broader\w*|super\w*|subclassof|isa|hypernym|bt|pid|[üu]e?bergeordnet\w*|"
        r"ober\w+|eltern\w*|padre|p[eè]re|pai"
    ),
    "synonyms": re.compile(r"synonyms?|alt|alternat\w+|alias\w*|hidden|abbreviations?|short"),
    # Such columns hold other terms' ids, or remarks, but never a parent or label.
    "other": re.compile(
        r"relat\w*|see|replac\w*|succ\w*|\w{0,9}match\w*|same|equival\w*|disjoint\w*|prev\w*|next|"
        r"refer\w*|version|status|notes?|comments?|remarks?|examples?|source|owner|author|created|"
        r"modified|date|inclu\w+|exclu\w+"
    ),
    "number": re.compile(r"seq\w*|order|sort\w*|rank|count|year|priority|position"),
    "definition": re.compile(r"d[eé]finitions?|definici[oó]n"),
    "more synonyms": re.compile(r"synonyms?|abbreviations?|acronyms?"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+")
_PREFIX = re.compile(r"\A(?:https?://\S*[#/]|(?:skos|skosxl|rdfs|owl|dc|dct|dcterms|schema)[:_.])")
_LANGUAGE_AT_END = re.compile(r"(?:(.*?[^\W_])[ _.@:(\[-]++)?([A-Za-z]{2,12})(-[A-Za-z]{2})?[)\]]?")
_LANGUAGE_AT_START = re.compile(r"([A-Za-z]{2,12})[ _](.+)")
# What stands before a label to indent it: a heading's mark, spaces, bullets or a tree's lines.
INDENT = re.compile(r"(?:#{1,6} )?(?:[\s│├└─]|[-\u2013*•]++\s)*+")


def plain_id(text: str) -> str:
    """An id without RDF's angle brackets, or the formula that keeps its zeros in a spreadsheet.

    >>> plain_id("<http://a/b>"), plain_id('="01.10"')
    ('http://a/b', '01.10')
    """
    if len(text) > 3 and text.startswith('="') and text.find('"', 2) == len(text) - 1:
        return text[2:-1]
    return text[1:-1] if text[:1] == "<" and text[-1] == ">" and "://" in text else text


class Column:
    """A column's name, and what its cells are like. Each property is computed when it is needed.

    Attributes:
        index: Its place in the table.
        language: The language that its name gives, as in "label_fr"; or empty.
        key: The `column_key` of its name, without that language or a prefix such as "skos:".
        words: The words of that name, in lower case.
    """

    def __init__(self, table: Table, index: int, *, has_directives: bool) -> None:
        self._table = table
        self._has_directives = has_directives
        self.index = index
        name, self.language = _split_language(_PREFIX.sub("", table.columns[index][:200]))
        self.key = column_key(name)
        self.words = [word.casefold() for word in _WORD.findall(name)]

    def hints_at(self, role: str) -> bool:
        return any(map(_HINTS[role].fullmatch, (*self.words, self.key)))

    @property
    def is_aside(self) -> bool:
        """Whether its name says that it holds neither ids, labels nor a hierarchy."""
        is_count = self.hints_at("number") and not self.holds_words
        return is_count or self.hints_at("other") or self.hints_at("synonyms")

    @cached_property
    def stem(self) -> str:
        """What the name is about: "segment" in both "Segment Code" and "Segment Title"."""
        kinds = [_HINTS[role] for role in ("id", "label", "description", "definition")]
        return "".join(word for word in self.words if not any(k.fullmatch(word) for k in kinds))

    @property
    def level_number(self) -> int | None:
        numbered = _NUMBERED_LEVEL.fullmatch(self.stem)
        return int(numbered[1]) if numbered else None

    @property
    def is_named_as_level(self) -> bool:
        return self.level_number is not None or self.stem in _RANK_KEYS

    @cached_property
    def cells(self) -> list[str]:
        """Each row's text, which is empty where the value is missing."""
        texts = [row[self.index].strip() for row in self._table.rows]
        if self._has_directives:
            texts[0] = ""
        missing = {text for text in set(texts) if len(text) < 5 and is_missing(text)}
        return ["" if text in missing else plain_id(text) for text in texts]

    @cached_property
    def values(self) -> list[str]:
        return list(filter(None, self.cells))

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @property
    def fill(self) -> float:
        """The share of rows that have a value."""
        return len(self.values) / max(len(self.cells) - self._has_directives, 1)

    @property
    def uniqueness(self) -> float:
        return len(self.distinct) / max(len(self.values), 1)

    @cached_property
    def sample(self) -> list[str]:
        return self.values[:: len(self.values) // _SAMPLE_CELLS + 1]

    @cached_property
    def is_nested(self) -> bool:
        is_typed = self._table.format in ("json", "jsonl", "parquet")
        return is_typed and any(is_nested_record(row[self.index]) for row in self._table.rows)

    @cached_property
    def holds_codes(self) -> bool:
        return sum(map(is_code, self.sample)) > 0.7 * len(self.sample)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether it has values, and all are whole numbers that could count something."""
        return bool(self.values) and all(v.isdecimal() and len(v) < 19 for v in self.distinct)

    @cached_property
    def holds_text(self) -> bool:
        """Whether most values have letters, and are no IRIs: they are words, or symbols."""
        texts = (text for text in self.sample if "://" not in text or " " in text)
        return 2 * sum(any(map(str.isalpha, text)) for text in texts) > len(self.sample)

    @property
    def holds_words(self) -> bool:
        return self.holds_text and not self.holds_codes and not self.is_nested

    @property
    def mean_length(self) -> float:
        return sum(map(len, self.sample)) / max(len(self.sample), 1)

    def determines(self, other: "Column") -> bool:
        """Whether nearly every value here comes with only one value of `other`."""
        pairs = {(a, b) for a, b in zip(self.cells, other.cells, strict=True) if a and b}
        return bool(pairs) and len({a for a, _ in pairs}) >= 0.9 * len(pairs)


def _split_language(name: str) -> tuple[str, str]:
    """A column's name without its language, and that language.

    >>> [_split_language(name) for name in ("prefLabel@pt-BR", "French title", "FR", "term id")]
    [('prefLabel', 'pt-br'), ('title', 'fr'), ('label', 'fr'), ('term id', '')]
    """
    if (match := _LANGUAGE_AT_END.fullmatch(name)) and (code := language_code(match[2])):
        is_also_a_word = match[2].casefold() in ("id", "no", "is", "to", "pt", "nr")
        if not is_also_a_word or _is_text_role(match[1] or "", match[2]):
            return match[1] or "label", code + (match[3] or "").lower()
    if (match := _LANGUAGE_AT_START.fullmatch(name)) and _is_text_role(match[2], match[1]):
        return (match[2], code) if (code := language_code(match[1])) else (name, "")
    return name, ""


def _is_text_role(name: str, language: str) -> bool:
    """Whether texts in several languages have such a name, so that "label_no" is Norwegian."""
    names = ("label", "preflabel", "altlabel", "name", "title", "description", "definition")
    return column_key(name) in names and language.casefold() != "id"
