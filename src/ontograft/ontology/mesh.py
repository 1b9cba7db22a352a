"""A reader of MeSH XML: descriptors, qualifiers and supplementary concept records.

Records are read one at a time, since a year's descriptors are some 300 MB. A record's parents are
those that hold its tree numbers less their last part; a supplementary record's are the headings
that it is mapped to.
"""

from lxml import etree

from ontograft.errors import InputError
from ontograft.ontology.document import Facts, OntologyDocument, SourceFile, new_facts
from ontograft.ontology.xml import stream_xml

_PREFIXES = {"MESH": "http://id.nlm.nih.gov/mesh/"}
# Each kind of record, with the stem of the elements that hold its id and name.
_RECORDS = {
    "DescriptorRecord": "Descriptor",
    "QualifierRecord": "Qualifier",
    "SupplementalRecord": "SupplementalRecord",
}
# How a record's other concepts stand to its preferred one.
_SCOPES = {"NRW": "narrow", "BRD": "broad"}


def read_mesh(file: SourceFile) -> OntologyDocument:
    document = OntologyDocument(
        file.name, "MeSH XML", prefixes=dict(_PREFIXES), base=_PREFIXES["MESH"], has_iris=False
    )
    for record in stream_xml(file.data, file.name, tuple(_RECORDS)):
        stem = _RECORDS[str(record.tag)]
        id, label = _text(record, f"{stem}UI"), _text(record, f"{stem}Name/String")
        if not id:
            raise InputError(file.name, f"a record has no {stem}UI", f"line {record.sourceline}")
        id = f"MESH:{id}"
        if id not in document.terms:
            document.terms[id] = _read_record(record, label)
        elif (known := document.terms[id]["labels"]) and known[0][1] != label:
            document.repeated_ids[id] = [known[0][1], label]
    holders = {number: id for id, facts in document.terms.items() for number in facts["notations"]}
    for facts in document.terms.values():
        above = (number.rpartition(".")[0] for number in facts["notations"])
        facts["parents"] += (holders[number] for number in above if number in holders)
    return document


def _text(element: etree._Element, path: str) -> str:
    return " ".join((element.findtext(path) or "").split())


def _texts(element: etree._Element, path: str) -> list[str]:
    return [text for found in element.iterfind(path) if (text := (found.text or "").strip())]


def _read_record(record: etree._Element, label: str) -> Facts:
    facts = new_facts()
    if label:
        facts["labels"].append((0, label, ""))
    facts["notations"] += _texts(record, "TreeNumberList/TreeNumber")
    headings = _texts(
        record, "HeadingMappedToList/HeadingMappedTo/DescriptorReferredTo/DescriptorUI"
    )
    facts["parents"] += (f"MESH:{id.removeprefix('*')}" for id in headings)
    if note := _text(record, "Note"):
        facts["definitions"].append((1, note, ""))
    for concept in record.iterfind("ConceptList/Concept"):
        is_preferred = concept.get("PreferredConceptYN") == "Y"
        if is_preferred and (note := _text(concept, "ScopeNote")):
            facts["definitions"].append((0, note, ""))
        scope = "exact" if is_preferred else _scope(concept)
        for term in concept.iterfind("TermList/Term"):
            text = _text(term, "String")
            # Permuted terms, such as "Abdomens, Acute", are made by a program for an index.
            if text and text != label and term.get("IsPermutedTermYN") != "Y":
                facts["synonyms"].append((text, scope, "", ""))
    return facts


def _scope(concept: etree._Element) -> str:
    """A relation names the preferred concept first, and says what the second is to it."""
    for relation in concept.iterfind("ConceptRelationList/ConceptRelation"):
        if _text(relation, "Concept2UI") == _text(concept, "ConceptUI"):
            return _SCOPES.get(relation.get("RelationName", ""), "related")
    return "related"
