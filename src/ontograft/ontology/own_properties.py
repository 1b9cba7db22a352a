"""Telling which standard property each of a vocabulary's own properties stands for.

A property stands for the nearest standard one above it, by `rdfs:subPropertyOf` or
`owl:equivalentProperty`. Failing that, its name or label may say what it is, as "definition" and
"abbreviation" do. ISO 25964's and XKOS's links are known in that way too.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ontograft.ontology.graph import reachable
from ontograft.ontology.ids import OBO, local_name
from ontograft.ontology.vocabulary import (
    ABBREVIATION,
    ANNOTATIONS,
    BUILT_IN_NAMESPACES,
    OIO,
    OTHER_COMMENT,
    OTHER_DEFINITION,
    OTHER_LABEL,
    OWL,
    RDFS,
    SKOS,
    STATUS,
    SYNONYMS,
    text_field,
)

if TYPE_CHECKING:
    from ontograft.ontology.triples import RdfGraph

_LINKS = (SKOS + "broader", SKOS + "narrower", RDFS + "subClassOf")
_XKOS = "http://rdf-vocabulary.ddialliance.org/xkos#"
_KNOWN = {
    _XKOS + "specializes": SKOS + "broader",
    _XKOS + "generalizes": SKOS + "narrower",
    OBO + "IAO_0000606": ABBREVIATION,  # acronym
}
# What a name must be, in lower case and without a "has" before it.
_BY_NAME = {
    r"(?:(?:textual|text|natural language) )?definition|defn?|elucidation": OTHER_DEFINITION,
    r"(?:\w++ )?(?:abbreviation|acronym|initialism)s?|abbrev|abbr": ABBREVIATION,
    r"broad(?:er)? synonyms?": OIO + "hasBroadSynonym",
    r"narrow(?:er)? synonyms?": OIO + "hasNarrowSynonym",
    r"related synonyms?": OIO + "hasRelatedSynonym",
    r"(?:exact )?synonyms?|alias(?:es)?|also known as"
    r"|(?:\w++ )?alt(?:ernative|ernate)? (?:label|name|term)s?": SKOS + "altLabel",
    r"(?:is )?(?:deprecated|obsolete|retired)": OWL + "deprecated",
    r"(?:term |concept )?status": STATUS,
    r"(?:term |is )?replaced by": OIO + "replacedBy",
    r"broader(?: (?:generic|partitive|instantial|preferred|descriptor))?": SKOS + "broader",
    r"narrower(?: (?:generic|partitive|instantial))?": SKOS + "narrower",
}
# A property below a label, definition or comment may hold a note for editors, or a formula.
_EDITORIAL = re.compile(
    r"\b(?:source|example|editor|curat|change|history|todo|author|id\b|identifier|logic|formal)"
)
_RANKED_LAST = {"labels": OTHER_LABEL, "definitions": OTHER_DEFINITION, "comments": OTHER_COMMENT}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W_][^\WA-Z_]*")


def standard_properties(graph: "RdfGraph", properties: Iterable[str]) -> dict[str, str]:
    """The standard property that each of these stands for, where it is one that is read."""
    own = (iri for iri in properties if not _is_standard(iri))
    return {iri: standard for iri in own if (standard := _meaning(graph, iri))}


def _is_standard(iri: str) -> bool:
    return iri in ANNOTATIONS or iri.startswith(BUILT_IN_NAMESPACES)


def _meaning(graph: "RdfGraph", iri: str) -> str:
    def above(property: str) -> list[str]:
        links = (
            () if _is_standard(property) else (RDFS + "subPropertyOf", OWL + "equivalentProperty")
        )
        return [other for link in links for other in graph.iris(property, link)]

    ancestors = list(reachable(iri, above))
    stated = next((p for p in ancestors if p in ANNOTATIONS or p in _LINKS), "")
    named = (_named_meaning(graph, p) for p in (iri, *ancestors) if not _is_standard(p))
    by_name = next(filter(None, named), "")
    if stated in SYNONYMS and by_name == ABBREVIATION:
        return ABBREVIATION
    if field := text_field(stated):
        is_editorial = any(map(_EDITORIAL.search, _names(graph, iri)))
        return by_name or ("" if is_editorial else _RANKED_LAST[field])
    return stated or by_name


def _named_meaning(graph: "RdfGraph", iri: str) -> str:
    names = [name.removeprefix("has ") for name in _names(graph, iri)]
    found = (to for pattern, to in _BY_NAME.items() if any(re.fullmatch(pattern, n) for n in names))
    return _KNOWN.get(iri) or next(found, "")


def _names(graph: "RdfGraph", iri: str) -> Iterator[str]:
    """A property's labels and the end of its IRI, each as words in lower case."""
    labels = (*graph.get(iri, RDFS + "label"), *graph.get(iri, SKOS + "prefLabel"))
    for name in (local_name(iri), *(one.value for one in labels if not isinstance(one, str))):
        yield " ".join(_WORD.findall(name[:100])).lower()
