"""What the writers share: property names, language tags, and escaping of formulas.

New text follows the conventions of the ontology that it joins, such as its usual language tag.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable

from ontograft.export.changes import Changes
from ontograft.ontology import Ontology
from ontograft.ontology.ids import OBO, STANDARD_PREFIXES, local_name, prefix_of
from ontograft.ontology.messages import count_warning
from ontograft.ontology.vocabulary import OIO, RDF, RDFS, SKOS

logger = logging.getLogger(__name__)

PREFIXES = {**STANDARD_PREFIXES, "IAO": f"{OBO}IAO_", "dcterms": "http://purl.org/dc/terms/"}
"""The vocabularies in which new terms are described, whatever prefixes the ontology declares."""
TYPE = RDF + "type"
XREF = OIO + "hasDbXref"
DEFINITION = OBO + "IAO_0000115"
REPLACED_BY = OBO + "IAO_0100001"
TRACKER_ITEM = OBO + "IAO_0000233"
CONTRIBUTOR = PREFIXES["dcterms"] + "contributor"
DATE = PREFIXES["dcterms"] + "date"
# What people call the annotations of a new term, where the end of the IRI does not say it.
_PROPERTY_NAMES = {
    RDFS + "label": "translated label",
    SKOS + "prefLabel": "translated label",
    DEFINITION: "translated definition",
    SKOS + "definition": "translated definition",
    SKOS + "altLabel": "exact synonyms",
    OIO + "hasExactSynonym": "exact synonyms",
    OIO + "hasBroadSynonym": "broad synonyms",
    OIO + "hasNarrowSynonym": "narrow synonyms",
    OIO + "hasRelatedSynonym": "related synonyms",
    SKOS + "scopeNote": "comment",
    XREF: "cross-references",
    OIO + "hasOBONamespace": "namespace",
    TRACKER_ITEM: "tracker item",
}
LANGUAGE_TAG = re.compile(r"[A-Za-z]++(?:-[A-Za-z0-9]++)*+")
# What XML 1.0 cannot hold, not even as a character reference.
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def standard_curie(iri: str) -> str:
    """An IRI under one of `PREFIXES`, if it is in such a vocabulary; or else as it is.

    >>> standard_curie(DEFINITION), standard_curie("https://example.org/1")
    ('IAO:0000115', 'https://example.org/1')
    """
    for prefix, namespace in PREFIXES.items():
        name = iri.removeprefix(namespace)
        if name != iri and name.isascii() and name.isalnum():
            return f"{prefix}:{name}"
    return iri


def property_name(iri: str) -> str:
    """What a column or a message calls an annotation property."""
    return _PROPERTY_NAMES.get(iri, local_name(iri))


def synonym_property(scope: str, skos: bool) -> str:
    """The IRI of the property that states a synonym of this scope."""
    return SKOS + "altLabel" if skos else f"{OIO}has{scope.capitalize()}Synonym"


def language_tag(ontology: Ontology) -> str:
    """The tag that most of the names in use carry, which new text gets too.

    A name that comes from an id has none, whatever the language of the term's labels.
    """
    tags: Counter[str] = Counter()
    for term in ontology.terms.values():
        languages = {label.language for label in term.labels if label.text == term.label}
        for tag in languages or {""}:
            tags[tag] += 1
    return valid_tag(max(sorted(tags), key=tags.__getitem__, default=""))


def valid_tag(tag: str) -> str:
    """A language tag as RDF's syntaxes need it, or none.

    >>> valid_tag("en_GB"), valid_tag("?")
    ('en-GB', '')
    """
    tag = tag.replace("_", "-")
    return tag if LANGUAGE_TAG.fullmatch(tag) else ""


def is_obo_curie(id: str, ontology: Ontology) -> bool:
    """Whether any OBO tool expands this id as the ontology does, with no prefix declared."""
    return bool(prefix_of(id)) and ontology.iri(id) == OBO + id.replace(":", "_", 1)


def deletion_note(changes: Changes, ontology: Ontology) -> list[str]:
    """Lines for a format that can only add, which say what the user must remove."""
    edges = [f"  {changes.describe(edge, ontology)}" for edge in changes.deleted]
    labels = [f"  {changes.name(id, ontology)}" for id in changes.obsolete_labels(ontology)]
    lines = []
    if edges:
        lines += ["This format cannot delete an edge. Remove these yourself:", *edges]
    if labels:
        lines += ["These terms get a new label. Remove the old one yourself:", *labels]
    return lines


# A call of a function, or the marks of a DDE command and of a reference to another file.
_RUNNABLE = re.compile(r"\w\(|[-+@*/^&<>,;(]\s*+[^\W\d][\w.]*+\s++\(|[|!]|'#")


def could_run(text: str) -> bool:
    """Whether a spreadsheet could run a function or a command, were this text a cell.

    It is narrower than `tables.looks_like_formula`. It serves files that programs read, which would
    take an escaping apostrophe as part of the text.

    >>> [could_run(text) for text in ("-80 freezer (old)", "(+)-menthol", "@home", "+ strand")]
    [False, False, False, False]
    >>> [could_run(text) for text in ("=A1", "@SUM(A1)", "-2+cmd|' /C calc'!A0")]
    [True, True, True]
    """
    opening = text.lstrip()[:1]
    return opening == "=" or (opening in ("+", "-", "@") and bool(_RUNNABLE.search(text)))


def escape_formula(text: str) -> str:
    """Guard against formula injection, by an apostrophe before a text that could run."""
    return f"'{text}" if could_run(text) else text


def warn_of_formulas(texts: Iterable[str]) -> None:
    """Name the texts that `escape_formula` changes."""
    state = "that a spreadsheet could run, so written with an apostrophe before it"
    for warning in count_warning("text", state, (text[:80] for text in texts if could_run(text))):
        logger.warning("%s", warning)
