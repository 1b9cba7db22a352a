"""Counts of what an ontology holds, which `ontograft inspect` shows."""

from collections import Counter
from typing import Any

from ontograft.ontology.ids import prefix_of
from ontograft.ontology.messages import commonest_first
from ontograft.ontology.ontology import Ontology
from ontograft.runtime.index import stored, subkey


def summarise(ontology: Ontology) -> dict[str, Any]:
    """The counts that `ontograft inspect` shows, as plain values that JSON can hold.

    Args:
        ontology: The ontology to describe.

    Returns:
        A dictionary with keys such as "terms", "edges", "depth", "left_out" and "warnings". The
        manual's page on ontologies explains them all.

    >>> from ontograft import Term
    >>> summarise(Ontology([Term("a", "tea"), Term("b", "oolong", parents=("a",))]))["edges"]
    1
    """
    return {
        **stored(subkey(ontology.index_key, "summary"), dict[str, Any], lambda: _counts(ontology)),
        "left_out": ontology.left_out,
        "sources": list(map(str, ontology.sources)),
        "notes": ontology.notes,
        "warnings": ontology.warnings,
    }


def _counts(ontology: Ontology) -> dict[str, Any]:
    terms = ontology.terms.values()
    languages = (tag for t in terms for tag in {label.language for label in t.labels} if tag)
    return {
        "format": ontology.format,
        "version": ontology.version,
        "terms": len(terms),
        "obsolete": len(ontology.obsolete),
        "edges": sum(len(term.parents) for term in terms),
        "roots": len(ontology.roots),
        "leaves": sum(not ontology.children(term.id) for term in terms),
        "depth": _depth(ontology),
        "with_several_parents": sum(len(term.parents) > 1 for term in terms),
        "with_definition": sum(bool(term.definition) for term in terms),
        "synonyms": sum(len(term.synonyms) for term in terms),
        "xrefs": sum(len(term.xrefs) for term in terms),
        "restrictions": sum(len(term.restrictions) for term in terms),
        "defined_classes": sum(bool(term.defined_as) for term in terms),
        "disjoint_pairs": len({frozenset((t.id, id)) for t in terms for id in t.disjoint_with}),
        "properties": len(ontology.properties),
        "collections": len(ontology.collections),
        "cycles": len(ontology.cycles),
        "outside_edges": sum(len(term.outside_parents) for term in terms),
        "prefixes": commonest_first(Counter(filter(None, map(prefix_of, ontology.terms)))),
        "languages": commonest_first(Counter(languages)),
        "relations": {
            _relation_name(ontology, id): count for id, count in ontology.relations.items()
        },
    }


def _depth(ontology: Ontology) -> int:
    """The number of levels, with each term on the highest one that it reaches."""
    level = set(ontology.roots)
    seen: set[str] = set()
    depth = 0
    while level:
        seen |= level
        level = {child for id in level for child in ontology.children(id)} - seen
        depth += 1
    return depth


def _relation_name(ontology: Ontology, id: str) -> str:
    label = ontology.relation_label(id)
    return id if label == id else f"{label} ({id})"
