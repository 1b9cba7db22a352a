"""Changes as KGCL, the Knowledge Graph Change Language.

Its Java parser (ROBOT, the ODK) and its Python parser (OAK) take different dialects, so each has
a writer.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from ontograft.errors import option
from ontograft.export.changes import Changes, Edge, links_of
from ontograft.export.conventions import is_obo_curie, language_tag, property_name
from ontograft.export.statements import Statements, plain_text
from ontograft.ontology import Ontology
from ontograft.ontology.messages import short_list
from ontograft.runtime.files import FilePath
from ontograft.tables import write_output

logger = logging.getLogger(__name__)

_JAVA_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z]+)?(?![^-])")


def write_java_kgcl(changes: Changes, ontology: Ontology, path: FilePath | None) -> None:
    """Write the Java dialect, with labels in a comment above each edge."""
    lines = []
    for comment, command in _commands(changes, ontology, python=False):
        if comment:
            lines.append(f"# {comment}\n")
        lines.append(f"{command}\n")
    if unstated := _unstated(changes, ontology):
        lines.append("# KGCL has no command for these. Add them yourself:\n")
        for id, name, text in unstated:
            lines.append(f"#   {changes.name(id, ontology)} {name}: {' '.join(text.split())}\n")
    write_output(path, "".join(lines).encode())
    _warn_of_unstated(unstated, "are only listed, in comments")


def write_python_kgcl(changes: Changes, ontology: Ontology, path: FilePath | None) -> None:
    """Write the Python dialect, which has no comments and no escapes."""
    _warn_of_unescaped_text(changes)
    lines = [f"{command}\n" for _, command in _commands(changes, ontology, python=True)]
    write_output(path, "".join(lines).encode())
    _warn_of_unstated(_unstated(changes, ontology), "are left out")


def _unstated(changes: Changes, ontology: Ontology) -> list[tuple[str, str, str]]:
    """What KGCL has no command for: a term's id, the name of a part of it, and that part."""
    statements, found = Statements(changes, ontology), []
    for term in changes.new_terms:
        if term.definition_sources:
            found.append((term.id, "definition source", ", ".join(term.definition_sources)))
        for synonym in (*term.synonyms, *term.foreign_synonyms):
            if synonym.sources:
                sources = f"{', '.join(synonym.sources)} for {synonym.text}"
                found.append((term.id, "synonym source", sources))
        for statement in statements.details(replace(term, synonyms=(), foreign_synonyms=())):
            found.append((term.id, property_name(statement.property), plain_text(statement.value)))
        for expression in term.defined_as:
            found.append((term.id, "logical definition", changes.in_words(expression, ontology)))
    return found


def _warn_of_unstated(unstated: list[tuple[str, str, str]], fate: str) -> None:
    if unstated:
        logger.warning(
            "KGCL has no command for these parts of the new terms, so they %s: %s. "
            "A ROBOT template, an OBO or Turtle patch and %s hold them all",
            fate,
            ", ".join(dict.fromkeys(name for _, name, _ in unstated)),
            option("merged"),
        )


def _warn_of_unescaped_text(changes: Changes) -> None:
    terms = (*changes.new_terms, *changes.edits)
    texts = {t.id: "".join([t.label, t.definition, *(s.text for s in t.synonyms)]) for t in terms}
    warnings = {
        "the Python KGCL parser cannot read an apostrophe, so it is written as \u2019": [
            id for id, text in texts.items() if "'" in text
        ],
        "OAK does not escape a definition's quotes, so they are written as \u201c and \u201d": [
            term.id for term in terms if '"' in term.definition
        ],
        "OAK does not escape a backslash, or ! or { in a label; if it writes OBO, check the text": [
            term.id for term in terms if "\\" in texts[term.id] or {"!", "{"} & set(term.label)
        ],
    }
    for warning, ids in warnings.items():
        if ids:
            logger.warning("%s in %s", warning, short_list(ids, limit=20))


def _curly_quotes(text: str) -> str:
    """Text with typographic quotes in place of straight ones.

    >>> print(_curly_quotes('A "large" pizza, 14" wide'))
    A \u201clarge\u201d pizza, 14\u201d wide
    """
    return re.sub(r'(?<![^\s(\[])"', "\u201c", text).replace('"', "\u201d")


def _java_tag(tag: str) -> str:
    """As much of a language tag as the Java lexer takes: a language, and one subtag of letters."""
    match = _JAVA_TAG.match(tag)
    short = match[0] if match else ""
    if short != tag:
        written = f"as {short}" if short else "with none"
        logger.warning(
            "kgcl-java cannot read the language tag %s, so text is written %s", tag, written
        )
    return short


def _commands(changes: Changes, ontology: Ontology, python: bool) -> Iterator[tuple[str, str]]:
    """Pairs of a comment and a command. Terms come first, so that every edge has both its ends."""

    @cache
    def tagged(language: str) -> str:
        written = language if python else _java_tag(language)
        return f"@{written}" if written else ""

    def node(id: str) -> str:
        plain = re.fullmatch(r"\w+:\w+", id, re.ASCII) and is_obo_curie(id, ontology)
        return id if plain else f"<{ontology.iri(id)}>"

    def quoted(text: str) -> str:
        text = " ".join(text.split())
        if python:
            return "'" + text.replace("'", "\u2019") + "'"
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    tag = tagged(language_tag(ontology))
    for term in (*changes.new_terms, *changes.edits):
        id = node(term.id)
        if term.id in changes.new:
            yield "", f"create {'node' if python else 'class'} {id} {quoted(term.label)}{tag}"
        if term.definition and python:
            yield "", f"add definition {quoted(_curly_quotes(term.definition))} to {id}"
        elif term.definition:
            yield "", f"add definition {quoted(term.definition)}{tag} to {id}"
        for synonym in (*term.synonyms, *term.foreign_synonyms):
            text = quoted(synonym.text) + (tagged(synonym.language) or tag)
            yield "", f"create {synonym.scope} synonym {text} for {id}"

    relation = node(ontology.relation) if ontology.relation else "rdfs:subClassOf"
    new_edges = [Edge(term.id, parent) for term in changes.new_terms for parent in term.parents]
    for verb, edges in (("create", [*new_edges, *changes.added]), ("delete", changes.deleted)):
        for edge in edges:
            command = f"{verb} edge {node(edge.child)} {relation} {node(edge.parent)}"
            yield changes.describe(edge, ontology), command
    for term in changes.new_terms:
        # The relations in a logical definition hold of the term, and can be stated as edges.
        for link in dict.fromkeys(links_of(term)):
            comment = f"{changes.name(term.id, ontology)} {changes.in_words(link, ontology)}"
            yield comment, f"create edge {node(term.id)} {node(link.property)} {node(link.filler)}"
    for merge in changes.merged:
        old, new = merge.term, merge.replacement
        comment = f"{changes.name(old, ontology)} is replaced by {changes.name(new, ontology)}"
        yield comment, f"obsolete {node(old)} with replacement {node(new)}"
