"""KGCL, in the dialects of its Java parser (ROBOT, ODK) and its Python parser (OAK)."""

import logging
import re
from collections.abc import Iterator

from ontograft.export.changes import Changes, Edge
from ontograft.export.vocabulary import is_obo_curie, language_tag
from ontograft.ontology import Ontology

logger = logging.getLogger(__name__)


def kgcl_text(changes: Changes, ontology: Ontology) -> str:
    """The Java dialect, with labels in a comment above each edge."""
    lines = []
    for comment, command in _commands(changes, ontology, python=False):
        lines += [f"# {comment}", command] if comment else [command]
    return "".join(line + "\n" for line in lines)


def python_kgcl_text(changes: Changes, ontology: Ontology) -> str:
    """The Python dialect, which has no comments and no escapes."""
    altered = [
        term.id
        for term in (*changes.new_terms, *changes.edits)
        if "'" in "".join([term.label, term.definition, *(s.text for s in term.synonyms)])
    ]
    if altered:
        logger.warning(
            "the Python KGCL parser cannot read an apostrophe, so it is written as \u2019 in %s",
            ", ".join(altered),
        )
    return "".join(command + "\n" for _, command in _commands(changes, ontology, python=True))


def _commands(changes: Changes, ontology: Ontology, python: bool) -> Iterator[tuple[str, str]]:
    """Each command after its comment. Terms come first, so that every edge has both its ends."""
    tag = language_tag(ontology)
    tag = tag and f"@{tag}"

    def node(id: str) -> str:
        plain = re.fullmatch(r"\w+:\w+", id, re.ASCII) and is_obo_curie(id, ontology)
        return id if plain else f"<{ontology.iri(id)}>"

    def quoted(text: str) -> str:
        text = " ".join(text.split())
        text = text.replace("'", "\u2019") if python else re.sub(r"['\\]", r"\\\g<0>", text)
        return f"'{text}'"

    for term in (*changes.new_terms, *changes.edits):
        id = node(term.id)
        if term.id in changes.new:
            yield "", f"create {'node' if python else 'class'} {id} {quoted(term.label)}{tag}"
        if term.definition:
            yield "", f"add definition {quoted(term.definition)}{'' if python else tag} to {id}"
        for synonym in term.synonyms:
            yield "", f"create {synonym.scope} synonym {quoted(synonym.text)}{tag} for {id}"

    is_a = "skos:broader" if ontology.skos else "rdfs:subClassOf"
    relation = node(ontology.relation) if ontology.relation else is_a
    new_edges = [Edge(term.id, parent) for term in changes.new_terms for parent in term.parents]
    for verb, edges in (("create", [*new_edges, *changes.added]), ("delete", changes.deleted)):
        for edge in edges:
            command = f"{verb} edge {node(edge.child)} {relation} {node(edge.parent)}"
            yield changes.describe(edge, ontology), command
    for merge in changes.merged:
        old, new = merge.term, merge.replacement
        comment = f"{changes.name(old, ontology)} is replaced by {changes.name(new, ontology)}"
        yield comment, f"obsolete {node(old)} with replacement {node(new)}"
