"""What each annotation property means for a term, in whichever format it is stated.

The tables here map a property's IRI to a field of the model, and rank those that compete for one.
"""

from ontograft.ontology.document import Facts
from ontograft.ontology.ids import OBO, STANDARD_PREFIXES, Namespaces, is_iri, local_name

OIO = STANDARD_PREFIXES["oboInOwl"]
OWL = STANDARD_PREFIXES["owl"]
RDF = STANDARD_PREFIXES["rdf"]
RDFS = STANDARD_PREFIXES["rdfs"]
SKOS = STANDARD_PREFIXES["skos"]
XSD = STANDARD_PREFIXES["xsd"]
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
# Ontologies declare classes and properties from these, but they are the language, not its terms.
BUILT_IN_NAMESPACES = (OIO, OWL, RDF, RDFS, SKOS, XSD, SKOS_XL)

_DC = "http://purl.org/dc/elements/1.1/"
_DC_TERMS = "http://purl.org/dc/terms/"
_NCIT = "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#"
_EFO = "http://www.ebi.ac.uk/efo/"
_SCHEMA = ("http://schema.org/", "https://schema.org/")
# What a vocabulary's own properties are read as, where no standard one has the same rank or type.
OTHER_LABEL = "another label"
OTHER_DEFINITION = "another definition"
OTHER_COMMENT = "another comment"
ABBREVIATION = "an abbreviation"
STATUS = "a status"

# Each in order of preference.
_LABELS = (SKOS + "prefLabel", SKOS_XL + "prefLabel", RDFS + "label", OTHER_LABEL)
_DEFINITIONS = (
    OBO + "IAO_0000115",  # definition
    SKOS + "definition",
    OIO + "hasDefinition",
    _NCIT + "P97",  # DEFINITION
    _EFO + "definition",
    OBO + "IAO_0000600",  # elucidation
    OTHER_DEFINITION,
    _DC_TERMS + "description",
    _DC + "description",
    *(schema + "description" for schema in _SCHEMA),
)
_COMMENTS = (RDFS + "comment", SKOS + "scopeNote", OTHER_COMMENT)
# The field that each fills, and its rank among those that fill it.
_TEXTS = {
    predicate: (field, rank)
    for field, ranked in (
        ("labels", _LABELS),
        ("definitions", _DEFINITIONS),
        ("comments", _COMMENTS),
    )
    for rank, predicate in enumerate(ranked)
}
# The scope of the synonyms that each gives.
SYNONYMS = {
    OIO + "hasExactSynonym": "exact",
    OIO + "hasBroadSynonym": "broad",
    OIO + "hasNarrowSynonym": "narrow",
    OIO + "hasRelatedSynonym": "related",
    OIO + "hasSynonym": "related",
    SKOS + "altLabel": "exact",
    SKOS + "hiddenLabel": "related",
    SKOS_XL + "altLabel": "exact",
    SKOS_XL + "hiddenLabel": "related",
    OBO + "IAO_0000118": "exact",  # alternative label
    _NCIT + "P90": "exact",  # FULL_SYN
    _EFO + "alternative_term": "exact",
    ABBREVIATION: "exact",
    **{schema + "alternateName": "exact" for schema in _SCHEMA},
}
# Their values name other things, so an IRI is kept as it is and not followed to a label.
REFERENCES = {
    OBO + "IAO_0100001": "replaced_by",
    OIO + "replacedBy": "replaced_by",
    _DC_TERMS + "isReplacedBy": "replaced_by",
    OIO + "consider": "consider",
    OIO + "hasAlternativeId": "alt_ids",
    SKOS + "exactMatch": "mapped_to",
    **{schema + "supersededBy": "consider" for schema in _SCHEMA},
}
_PLAIN = {
    OIO + "hasDbXref": "xrefs",
    OIO + "shorthand": "shorthand",
    SKOS + "notation": "notations",
    OIO + "hasOBONamespace": "namespace",
}
_DEPRECATED = OWL + "deprecated"
ANNOTATIONS = frozenset({*_TEXTS, *SYNONYMS, *REFERENCES, *_PLAIN, _DEPRECATED, STATUS})
OBSOLETE_STATUSES = ("deprecated", "obsolete", "retired", "withdrawn")
_OBSOLETE_VALUES = {_DEPRECATED: ("true", "1", "yes"), STATUS: OBSOLETE_STATUSES}


def text_field(predicate: str) -> str:
    """Whether a property gives "labels", "definitions" or "comments"; empty for any other."""
    return _TEXTS[predicate][0] if predicate in _TEXTS else ""


def add_annotation(
    facts: Facts, predicate: str, text: str, language: str = "", type: str = ""
) -> None:
    """Record one annotation. `predicate` is in `ANNOTATIONS`, and `type` is a synonym's."""
    text = text.strip()
    if not text:
        return
    if predicate in _TEXTS:
        field, rank = _TEXTS[predicate]
        facts[field].append((rank, text, language.lower()))
    elif predicate in SYNONYMS:
        type = "abbreviation" if predicate == ABBREVIATION else _type_name(type)
        facts["synonyms"].append((text, SYNONYMS[predicate], language.lower(), type))
    elif predicate in REFERENCES:
        facts[REFERENCES[predicate]].append(text)
    elif predicate in _PLAIN:
        facts[_PLAIN[predicate]].append(text)
    elif local_name(text).lower() in _OBSOLETE_VALUES.get(predicate, ()):
        facts["obsolete"].append(True)


def _type_name(type: str) -> str:
    """A synonym type as OBO files write it."""
    if not is_iri(type):
        return type
    return local_name(type) if "#" in type else Namespaces({}).id(type)
