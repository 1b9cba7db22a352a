"""A lenient, line-by-line reader of OBO 1.2 and 1.4. It checks only the clauses that it keeps.

`_CLAUSES`, at the end, maps each tag to the function that reads its value.
"""

import re
from collections.abc import Callable
from functools import cache

from ontograft.errors import InputError
from ontograft.ontology.document import Facts, OntologyDocument, SourceFile, add_facts, new_facts
from ontograft.ontology.ids import OBO, Namespaces, is_iri, prefix_of
from ontograft.ontology.model import Expression, Restriction
from ontograft.ontology.vocabulary import ANNOTATIONS, add_annotation

_QUOTED = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"(.*)')
_WORD = re.compile(r"(\S+)")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
# A name may hold "!" or braces, so these count only in the forms that OBO tools write.
_COMMENT = re.compile(r"\s!(?:\s|$)")
_QUALIFIERS = re.compile(r'\s\{[^{}=\s]+ ?= ?"')
_QUALIFIERS_END = re.compile(r'"\}\s*(?:!|$)')
# What may follow a quotation: a synonym's scope and type, references, qualifiers, a comment.
_TAIL = r'(?:\s++[^\s"\[]++){0,2}\s*+(?:[\[{!]|$)'
_IS_TAIL = re.compile(_TAIL)
_WITH_BARE_QUOTES = re.compile(rf'"((?:[^"\\]|\\.|"(?!{_TAIL}))*+)"(.*)')
_IRI_AS_ID = re.compile(
    r"\n[ \t]*+(?i:id|is_a|alt_id|replaced_by|consider|relationship|intersection_of|union_of"
    r"|disjoint_from|equivalent_to|domain|range|inverse_of|property_value: \S{1,200}Match)"
    r"[ :][^\n!{]*://"
)
_LANGUAGE = re.compile(r'[{ ]language="([A-Za-z0-9-]++)"')
_SCOPES = {"EXACT": "exact", "BROAD": "broad", "NARROW": "narrow", "RELATED": "related"}
_ID_TAGS = {
    "is_a": "parents",
    "alt_id": "alt_ids",
    "replaced_by": "replaced_by",
    "consider": "consider",
    "disjoint_from": "disjoint_with",
    "equivalent_to": "equivalent_to",
    "union_of": "union_of",
    "domain": "domain",
    "range": "range",
    "inverse_of": "inverse_of",
}
_CHARACTERISTICS = (
    "transitive",
    "symmetric",
    "asymmetric",
    "reflexive",
    "functional",
    "inverse_functional",
)


class _ClauseError(Exception):
    """A line that cannot be read. `parse_obo` adds the file and the line's number."""


def read_obo(file: SourceFile) -> OntologyDocument:
    return parse_obo(file.text(), file.name)


def parse_obo(text: str, source: str) -> OntologyDocument:
    """The terms and relations in an OBO text. `source` is what messages call it."""
    document = OntologyDocument(source, "OBO", base=OBO)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    # The current stanza: its kind, which is empty in the header, its first line and its facts.
    kind = ""
    start = 0
    facts = new_facts()
    for number, line in enumerate(lines, 1):
        tag, colon, value = line.partition(": ")
        try:
            if kind and tag in _CLAUSES:  # The usual, well-formed line needs no cleaning.
                _CLAUSES[tag](facts, value.strip())
                continue
            line = line.strip().removeprefix("\ufeff")
            if not line or line[0] == "!":
                continue
            if line[0] == "[" and (header := re.match(r"\[(\w+)\]", line)):
                _end_stanza(document, kind, facts, start)
                kind = header[1].capitalize()
                start = number
                facts = new_facts()
                continue
            tag, colon, value = line.partition(":")
            tag = tag.rstrip().lower()
            if not colon:
                raise _ClauseError(f"expected 'tag: value', not '{line[:40]}'; is the file cut?")
            if tag == "format-version":  # Another file begins, where several were joined.
                _end_stanza(document, kind, facts, start)
                kind = ""
            if not kind:
                _read_header_clause(document, tag, value.strip())
            elif tag in _CLAUSES:
                _CLAUSES[tag](facts, value.strip())
            else:
                document.left_out[tag] += 1
        except _ClauseError as error:
            raise InputError(source, str(error), f"line {number}") from None
    _end_stanza(document, kind, facts, start)
    if lines[-1].strip():
        _check_ending(document, facts, len(lines))
    _read_property_values(document)
    _use_relation_ids(document)
    document.has_iris = _IRI_AS_ID.search(text) is not None
    return document


def _read_header_clause(document: OntologyDocument, tag: str, value: str) -> None:
    words = value.split()
    if tag == "idspace" and len(words) > 1:
        document.prefixes[words[0]] = words[1]
    elif tag == "data-version" and not document.version:
        document.version = _unquoted_value(value)
    elif tag == "import" and words:
        document.imports.append(_unquoted_value(value))
    elif tag == "ontology" and words and not document.names:
        name = words[0] if is_iri(words[0]) else OBO + words[0]
        document.base, document.names = f"{name}#", [name, f"{name}.owl", f"{name}.obo"]
    elif tag == "owl-axioms" or tag.startswith("treat-xrefs"):
        document.left_out[f"{tag} header"] += 1


def _end_stanza(document: OntologyDocument, kind: str, facts: Facts, line: int) -> None:
    """Add the facts of the stanza that began on `line` to the document."""
    if kind not in ("Term", "Typedef"):
        if kind:
            document.left_out["individuals" if kind == "Instance" else f"[{kind}]"] += 1
        return
    ids = facts.pop("id", ())
    if len(ids) != 1:
        cause = f"two ids, {ids[0]} and {ids[1]}" if ids else "no id"
        raise InputError(document.source, f"this [{kind}] has {cause}", f"line {line}")
    if "genus" in facts or "differentia" in facts:
        genus = tuple(facts.pop("genus", ()))
        differentia = tuple(facts.pop("differentia", ()))
        facts["defined_as"].append(Expression("and", genus, differentia))
    if "skipped" in facts:
        document.left_out["conditional and negated links"] += len(facts.pop("skipped"))
    if "union_of" in facts:
        facts["defined_as"].append(Expression("or", tuple(facts.pop("union_of"))))
    entities = document.terms if kind == "Term" else document.properties
    if kind == "Term" and ids[0] in entities:
        old, new = entities[ids[0]].get("labels"), facts.get("labels")
        if old and new and old[0] != new[0]:
            document.repeated_ids[ids[0]] = [old[0][1], new[0][1]]
            return
    add_facts(entities, ids[0], facts)


def _check_ending(document: OntologyDocument, last: Facts, line: int) -> None:
    """OBO has no closing mark: a cut shows as an unended line, and as terms that are missing."""
    own = {prefix_of(id) for id in document.terms}
    parents = (id for facts in document.terms.values() for id in facts.get("parents", ()))
    lacks_a_parent = any(id not in document.terms and prefix_of(id) in own for id in parents)
    if "labels" not in last or lacks_a_parent:
        cause = "the file seems to be cut; if it is whole, end its last line with a line break"
        raise InputError(document.source, cause, f"line {line}")
    document.warnings.append(f"{document.source} does not end in a line break, so it may be cut")


def _read_property_values(document: OntologyDocument) -> None:
    """Read the `property_value` clauses, which had to wait until all prefixes were known."""
    iri = cache(Namespaces(document.prefixes).iri)
    for facts in (*document.terms.values(), *document.properties.values()):
        for clause in facts.pop("property_values", ()):
            name, _, value = clause.partition(" ")
            if iri(name) in ANNOTATIONS and (match := _QUOTED.match(value) or _WORD.match(value)):
                add_annotation(facts, iri(name), _unescape(match[1]))
            else:
                document.left_out[name] += 1


def _use_relation_ids(document: OntologyDocument) -> None:
    """A relation such as part_of is shorthand for the id in its cross-reference, as in OWL."""
    ids = {}
    for name, facts in document.properties.items():
        xrefs = [xref for xref in facts.get("xrefs", ()) if prefix_of(xref) or is_iri(xref)]
        if ":" not in name and xrefs:
            ids[name] = min(xrefs, key=lambda xref: (prefix_of(xref) not in ("BFO", "RO"), xref))
            facts["shorthand"].append(name)
    if ids:
        document.rename(lambda id: ids.get(id, id))


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda match: _ESCAPES.get(match[1], match[1]), text)


def _unquoted_value(value: str) -> str:
    """An unquoted value, without the qualifiers and comment that may follow it."""
    end = len(value)
    if "!" in value and (comment := _COMMENT.search(value)):
        end = comment.start()
    opening = _QUALIFIERS.search(value, 0, end) if "{" in value else None
    if opening and _QUALIFIERS_END.search(value, opening.end()):
        end = opening.start()
    return _unescape(value[:end].rstrip())


def _split_quoted(value: str) -> tuple[str, str]:
    """The text in quotes, and what follows it."""
    if "\\" not in value and len(parts := value.split('"')) == 3 and not parts[0]:
        return parts[1].strip(), parts[2]
    if value.startswith("“"):  # As a word processor turns quotes.
        value = '"' + '"'.join(value[1:].rsplit("”", 1))
    if match := _QUOTED.match(value):
        if '"' in match[2] and not _IS_TAIL.match(match[2]):
            match = _WITH_BARE_QUOTES.match(value) or match
        return _unescape(match[1]).strip(), match[2]
    if value.startswith('"'):
        raise _ClauseError("the quotation never ends; is the file cut?")
    return _unquoted_value(value.removesuffix("[]").rstrip()), ""


def _parse_ids(value: str) -> list[str]:
    value = value.partition("!")[0]
    ids = (_unescape(value.partition("{")[0]) if "{" in value or "\\" in value else value).split()
    if not ids:
        raise _ClauseError("an id is missing; is the file cut?")
    return ids


def _read_id(facts: Facts, value: str) -> None:
    facts["id"].append(" ".join(_parse_ids(value)))


def _reference_reader(field: str) -> Callable[[Facts, str], None]:
    def read(facts: Facts, value: str) -> None:
        # An edge with a gci_ qualifier holds only under a condition, such as in one taxon.
        conditional = "gci_relation" in value.partition("{")[2]
        facts["skipped" if conditional else field].append(" ".join(_parse_ids(value)))

    return read


def _read_name(facts: Facts, value: str) -> None:
    if text := _unquoted_value(value):
        facts["labels"].append((0, text, ""))


def _read_comment(facts: Facts, value: str) -> None:
    if text := _unquoted_value(value):
        facts["comments"].append((0, text, ""))


def _read_definition(facts: Facts, value: str) -> None:
    if text := _split_quoted(value)[0]:
        facts["definitions"].append((0, text, ""))


def _synonym_reader(default_scope: str) -> Callable[[Facts, str], None]:
    def read(facts: Facts, value: str) -> None:
        text, rest = _split_quoted(value)
        words = rest.partition("[")[0].split()
        scope = _SCOPES.get(words[0].upper()) if words else None
        if scope:
            del words[0]
        type = words[0] if words and words[0][0] not in "{!" else ""
        tagged = _LANGUAGE.search(rest) if "{" in rest else None
        if text:
            language = tagged[1].lower() if tagged else ""
            facts["synonyms"].append((text, scope or default_scope, language, type))

    return read


def _read_xref(facts: Facts, value: str) -> None:
    if xref := _unquoted_value(value).partition(' "')[0].rstrip():
        facts["xrefs"].append(xref)


def _parse_restriction(value: str) -> Restriction:
    ids = _parse_ids(value)
    if len(ids) < 2:
        raise _ClauseError("a relation and an id are needed; is the file cut?")
    return Restriction(ids[0], ids[1], "all" if 'all_only="true"' in value else "some")


def _read_relationship(facts: Facts, value: str) -> None:
    uncertain = "{" in value and re.search(r'gci_relation|maxCardinality|ardinality="0"', value)
    facts["skipped" if uncertain else "restrictions"].append(_parse_restriction(value))


def _read_intersection(facts: Facts, value: str) -> None:
    ids = _parse_ids(value)
    if len(ids) == 1:
        facts["genus"].append(ids[0])
    else:
        facts["differentia"].append(_parse_restriction(value))


def _flag_reader(field: str, mark: object) -> Callable[[Facts, str], None]:
    """A reader of a boolean clause, which adds `mark` to `field` if the value is "true"."""

    def read(facts: Facts, value: str) -> None:
        if value.lower().startswith("true"):
            facts[field].append(mark)

    return read


_CLAUSES: dict[str, Callable[[Facts, str], None]] = {
    "id": _read_id,
    "name": _read_name,
    "def": _read_definition,
    "comment": _read_comment,
    "synonym": _synonym_reader("related"),
    "namespace": lambda facts, value: facts["namespace"].append(_unquoted_value(value)),
    "xref": _read_xref,
    "xref_analog": _read_xref,
    "property_value": lambda facts, value: facts["property_values"].append(value),
    "relationship": _read_relationship,
    "intersection_of": _read_intersection,
    "is_obsolete": _flag_reader("obsolete", True),
    "is_metadata_tag": _flag_reader("kind", "annotation"),
    **{tag: _reference_reader(field) for tag, field in _ID_TAGS.items()},
    **{f"{scope}_synonym": _synonym_reader(scope) for scope in _SCOPES.values()},
    **{f"is_{name}": _flag_reader("characteristics", name) for name in _CHARACTERISTICS},
}
