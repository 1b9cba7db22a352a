"""Merging documents into one, under one set of prefixes.

Facts about one id are pooled, and an earlier file's texts rank first. The merged links are then
normalised: top classes are dropped, alternative ids resolved, and symmetric links mirrored.
"""

from collections.abc import Callable
from functools import cache

from ontograft.errors import InputError
from ontograft.ontology.document import Facts, OntologyDocument, add_facts, new_facts
from ontograft.ontology.ids import OBO, Namespaces, is_iri, prefix_of
from ontograft.ontology.messages import count_warning, repeated_ids_warning

_TOP_CLASSES = {
    "owl:Thing",
    "rdfs:Resource",
    "skos:Concept",
    "owl:topObjectProperty",
    "owl:topDataProperty",
}
# Old ontologies mark a term as obsolete by putting it under one of these.
_OBSOLETE_CLASSES = {"owl:DeprecatedClass", "oboInOwl:ObsoleteClass"}
# Added to the rank of a later file's text, and of a comment that stands in for a definition.
_LATER_FILE_PENALTY = 20
_COMMENT_PENALTY = 100


def merge(given: list[OntologyDocument], imported: list[OntologyDocument]) -> OntologyDocument:
    """One document. Where they disagree on a label or a prefix, the earlier one wins."""
    documents = [*given, *imported]
    first = given[0]
    names = Namespaces(_shared_prefixes(documents))
    merged = OntologyDocument(first.source, first.format, prefixes=names.prefixes, base=first.base)
    merged.skos, merged.version, merged.names = first.skos, first.version, first.names
    merged.table, merged.layout = first.table, first.layout
    for index, document in enumerate(documents):
        is_later = index > 0
        if document.has_iris or is_later:
            document.rename(_id_translator(document, names))
        _rank_texts(document, names, demote=is_later)
        if is_later:
            _check_shared_terms(merged, document, refuse=index < len(given))
            _mark_imported_edges(document)
        for pooled, own in (
            (merged.terms, document.terms),
            (merged.properties, document.properties),
            (merged.undeclared, document.undeclared),
            (merged.collections, document.collections),
        ):
            for id, facts in own.items():
                add_facts(pooled, id, facts)
        merged.warnings += document.warnings + repeated_ids_warning(document.repeated_ids)
        merged.notes += document.notes
        merged.left_out += document.left_out
    _adopt_undeclared(merged)
    _normalise_parents(merged)
    _mirror_symmetric_links(merged)
    return merged


def _shared_prefixes(documents: list[OntologyDocument]) -> dict[str, str]:
    """The prefixes of all documents. Of two namespaces for one prefix, the earlier wins."""
    prefixes: dict[str, str] = {}
    for document in documents:
        for prefix, namespace in document.prefixes.items():
            # A second name for a namespace would change the ids of the earlier file.
            if document is documents[0] or namespace not in prefixes.values():
                prefixes.setdefault(prefix, namespace)
        if len(documents) > 1:
            for prefix in sorted(set(map(prefix_of, document.terms)) - {""}):
                prefixes.setdefault(prefix, f"{OBO}{prefix}_")
    standard = Namespaces({}).prefixes
    return {p: n for p, n in prefixes.items() if n not in standard.values() and p not in standard}


def _id_translator(document: OntologyDocument, names: Namespaces) -> Callable[[str], str]:
    """A function from a document's own ids to those under the shared prefixes."""
    own = Namespaces(document.prefixes)

    @cache
    def name(id: str) -> str:
        prefix = prefix_of(id)
        if prefix and own.namespace(prefix) != names.namespace(prefix):
            id = own.iri(id)
        return names.id(id) if is_iri(id) else id

    return name


def _rank_texts(document: OntologyDocument, names: Namespaces, *, demote: bool) -> None:
    """Let a comment stand in for a missing definition, and rank a later file's texts last."""
    for entities in (document.terms, document.properties, document.undeclared):
        for id, facts in entities.items():
            # OBO ontologies keep the two apart: their comments are notes for editors.
            if "comments" in facts and document.format != "OBO" and OBO not in names.iri(id):
                facts["definitions"] += (
                    (rank + _COMMENT_PENALTY, *rest) for rank, *rest in facts["comments"]
                )
            if demote:
                for field in facts.keys() & {"labels", "definitions", "comments"}:
                    facts[field] = [
                        (rank + _LATER_FILE_PENALTY, *rest) for rank, *rest in facts[field]
                    ]


def _mark_imported_edges(document: OntologyDocument) -> None:
    """Record a later file's edges, which no change to the first file can remove."""
    for facts in (*document.terms.values(), *document.undeclared.values()):
        definitions = (e for e in facts.get("defined_as", ()) if e.operator == "and")
        genera = [id for expression in definitions for id in expression.classes]
        if parents := [*facts.get("parents", ()), *genera]:
            facts["imported_parents"] = parents
        if "restrictions" in facts:
            facts["imported_restrictions"] = list(facts["restrictions"])


def _check_shared_terms(
    merged: OntologyDocument, document: OntologyDocument, *, refuse: bool
) -> None:
    """Files often share terms, and a few may have been renamed. If most differ, the ids clash."""

    def names(facts: Facts) -> set[str]:
        texts = [text for _, text, _ in facts["labels"]]
        texts += [text for text, *_ in facts.get("synonyms", ())]
        return {text.casefold().removeprefix("obsolete ") for text in texts}

    def languages(facts: Facts) -> set[str]:
        return {language or "en" for _, _, language in facts.get("labels", ())}

    pairs = {
        id: (merged.terms[id], facts)
        for id, facts in document.terms.items()
        if id in merged.terms and languages(facts) & languages(merged.terms[id])
    }
    differing = [id for id, (old, new) in pairs.items() if names(old).isdisjoint(names(new))]
    if refuse and 2 * len(differing) > len(pairs):
        id = min(differing)
        old, new = (min(facts["labels"])[1] for facts in pairs[id])
        cause = f"the id {id} is '{new}' here, but '{old}' in an earlier file"
        raise InputError(document.source, cause)
    merged.warnings += count_warning("term", f"named otherwise in {document.source}", differing)


def _adopt_undeclared(merged: OntologyDocument) -> None:
    """Decide which of the things that are described but not declared are terms."""
    terms, undeclared = merged.terms, merged.undeclared
    for id in undeclared.keys() & (terms.keys() | merged.properties.keys()):
        add_facts(terms if id in terms else merged.properties, id, undeclared.pop(id))
    children = {id for id, facts in undeclared.items() if facts.get("parents")}
    individuals = {id for id, facts in undeclared.items() if "individual" in facts}
    parents = {
        p for facts in (*terms.values(), *undeclared.values()) for p in facts.get("parents", ())
    }
    linked = (children | parents) - individuals - _TOP_CLASSES - _OBSOLETE_CLASSES - terms.keys()
    # RDFS and SKOS need no declarations; where a file makes some, a term needs at least a label.
    adopted = {id for id in linked if not terms or "labels" in undeclared.get(id, ())}
    terms.update((id, undeclared.pop(id, new_facts())) for id in adopted)
    state = "with a parent but not declared as a class, so left out"
    merged.warnings += count_warning("id", state, children - adopted)


def _normalise_parents(merged: OntologyDocument) -> None:
    """Drop top classes, follow alternative ids, and read a parent that marks obsolescence."""
    terms = merged.terms
    for id in terms.keys() & _TOP_CLASSES:
        del terms[id]
    primary_ids = {
        old: id for id in sorted(terms) for old in terms[id].get("alt_ids", ()) if old not in terms
    }
    to_rewrite = _TOP_CLASSES | _OBSOLETE_CLASSES | primary_ids.keys()
    loops = []
    for id, facts in (*terms.items(), *merged.properties.items()):
        parents = facts.get("parents", ())
        if not to_rewrite.isdisjoint(parents):
            if not _OBSOLETE_CLASSES.isdisjoint(parents):
                facts["obsolete"].append(True)
            parents = [
                primary_ids.get(p, p)
                for p in parents
                if p not in _TOP_CLASSES and p not in _OBSOLETE_CLASSES
            ]
            facts["parents"] = parents
        if id in parents and id in terms:
            loops.append(id)
    merged.warnings += count_warning("self-loop", "dropped", loops)


def _mirror_symmetric_links(merged: OntologyDocument) -> None:
    """State disjointness, equivalence and inverses on both of their sides."""
    terms = merged.terms
    for entities, field in (
        (terms, "disjoint_with"),
        (terms, "equivalent_to"),
        (merged.properties, "inverse_of"),
    ):
        stated = [(id, other) for id, f in entities.items() if field in f for other in f[field]]
        for id, other in stated:
            if other in entities:
                entities[other][field].append(id)
