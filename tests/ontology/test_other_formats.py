"""FHIR code systems, MeSH XML and nested JSON."""

import json

import pytest

from ontograft import InputError
from ontograft.ontology import Synonym

FHIR = {
    "url": "http://example.org/tools",
    "version": "2.1",
    "property": [{"code": "under", "uri": "http://hl7.org/fhir/concept-properties#parent"}],
    "concept": [
        {
            "code": "saw",
            "display": "Saw",
            "definition": "A toothed blade.",
            "designation": [{"language": "de", "value": "Säge"}, {"value": "Handsaw"}],
            "property": [{"code": "child", "valueCode": "fret"}],
            "concept": [{"code": "hack", "display": "Hacksaw"}],
        },
        {"code": "fret", "display": "Fretsaw"},
        {"code": "rip", "display": "Ripsaw", "property": [{"code": "under", "valueCode": "saw"}]},
        {
            "code": "old",
            "display": "Pit saw",
            "property": [{"code": "inactive", "valueBoolean": True}],
        },
    ],
    "resourceType": "CodeSystem",
}


def as_xml(record):
    def element(key, value):
        if isinstance(value, list):
            return "".join(element(key, item) for item in value)
        if isinstance(value, dict):
            return f"<{key}>{as_xml(value)}</{key}>"
        return f'<{key} value="{"true" if value is True else value}"/>'

    return "".join(element(key, value) for key, value in record.items() if key != "resourceType")


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(FHIR),
        json.dumps({"resourceType": "Bundle", "entry": [{"resource": FHIR}]}),
        f'<?xml version="1.0"?>\n<CodeSystem xmlns="http://hl7.org/fhir">{as_xml(FHIR)}</CodeSystem>',
    ],
    ids=["json", "bundle", "xml"],
)
def test_a_code_system(load, text):
    ontology = load("tools", text)
    saw = ontology.terms["saw"]
    assert ontology.children("saw") == ("fret", "hack", "rip")
    assert (saw.definition, saw.synonyms) == ("A toothed blade.", (Synonym("Handsaw"),))
    assert (list(ontology.obsolete), ontology.version) == (["old"], "2.1")
    assert ontology.iri("saw") == "http://example.org/tools#saw"
    assert load("tools", text, language="de").terms["saw"].label == "Säge"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"resourceType": "ValueSet"}, "a FHIR ValueSet, where a CodeSystem is needed"),
        ({"resourceType": "Bundle", "entry": [{"resource": FHIR}] * 2}, "with 2 code systems"),
        ({"resourceType": "CodeSystem", "content": "not-present"}, "no concepts.*not-present"),
        ({"resourceType": "CodeSystem", "concept": [{"display": "Saw"}]}, "'Saw' has no code"),
        ({"resourceType": "CodeSystem", "concept": [{"code": 5}]}, "wrong kind"),
    ],
)
def test_other_fhir_is_refused(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load("a.json", json.dumps(content))


def descriptor(id, name, numbers, more=""):
    trees = "".join(f"<TreeNumber>{number}</TreeNumber>" for number in numbers.split())
    return (
        f"<DescriptorRecord><DescriptorUI>{id}</DescriptorUI>"
        f"<DescriptorName><String>{name}</String></DescriptorName>"
        f"<TreeNumberList>{trees}</TreeNumberList>{more}</DescriptorRecord>\n"
    )


def test_mesh(load, serve):
    server = serve(lambda request: "")
    concepts = """<ConceptList>
    <Concept PreferredConceptYN="Y"><ConceptUI>M1</ConceptUI><ScopeNote>Cuts bone.\n </ScopeNote>
      <TermList><Term><String>Bone Saws</String></Term><Term><String>Osteotomes</String></Term>
      <Term IsPermutedTermYN="Y"><String>Saws, Bone</String></Term></TermList></Concept>
    <Concept PreferredConceptYN="N"><ConceptUI>M2</ConceptUI><ConceptRelationList>
      <ConceptRelation RelationName="NRW"><Concept1UI>M1</Concept1UI><Concept2UI>M2</Concept2UI>
      </ConceptRelation></ConceptRelationList>
      <TermList><Term><String>Wire Saws</String></Term></TermList></Concept></ConceptList>"""
    text = (
        f'<?xml version="1.0"?>\n<!DOCTYPE DescriptorRecordSet SYSTEM "{server.url}/a.dtd">\n'
        '<DescriptorRecordSet LanguageCode = "eng">\n'
        + descriptor("D3", "Bone Saws", "T01.1 S02.5", concepts)
        + descriptor("D1", "Tools", "T01")
        + descriptor("D2", "Surgery", "S02")
        + "</DescriptorRecordSet>"
    )
    saws = load("desc.xml", text).find("S02.5")
    assert (saws.id, saws.parents) == ("MESH:D3", ("MESH:D1", "MESH:D2"))
    assert saws.synonyms == (Synonym("Osteotomes"), Synonym("Wire Saws", "narrow"))
    assert (saws.definition, server.requests) == ("Cuts bone.", [])
    with pytest.raises(InputError, match="cut or malformed"):
        load("desc.xml", text[:-30])


def test_a_repeated_record_with_no_name_gives_one_term(load):
    record = "<DescriptorRecord><DescriptorUI>D1</DescriptorUI></DescriptorRecord>"
    ontology = load("desc.xml", f"<DescriptorRecordSet>{record * 2}</DescriptorRecordSet>")
    assert (list(ontology.terms), ontology.language) == (["MESH:D1"], "en")


TREES = {
    "root": {"name": "tool", "children": [{"name": "saw", "children": ["hacksaw"]}]},
    "ranks": {"sections": [{"code": "A", "title": "tool", "groups": [
        {"code": "1", "title": "saw", "classes": [{"code": "7", "title": "hacksaw"}]}]}]},
    "keys by level": {"sections": [{"section": "a", "description": "tool", "groups": [
        {"group": "01", "description": "saw", "lines": [{"line": 7, "description": "hacksaw"}]}]}]},
    "names": {"tool": {"saw": ["hacksaw"]}},
    "by id": {"a": {"name": "tool"}, "b": {"name": "saw", "parent": "a"},
              "c": {"name": "hacksaw", "parent": "b"}},
    "labels by code": {"01": "tool", "011": "saw", "0111": "hacksaw"},
    "languages": [{"id": "a", "prefLabel": {"de": "Werkzeug", "en": "tool"}, "narrower": [
        {"id": "b", "prefLabel": {"en": "saw"}, "narrower": [
            {"id": "c", "prefLabel": {"en": "hacksaw"}}]}]}],
    "other lists": [{"id": 1, "name": "tool", "attributes": [{"id": 9, "name": "colour"}],
                     "children": [{"id": 2, "name": "saw", "ancestors": [{"id": 1, "name": "tool"}],
                                   "children": [{"id": 3, "name": "hacksaw"}]}]}],
}  # fmt: skip


@pytest.mark.parametrize("name", TREES)
def test_nested_json(load, edges, name):
    ontology = load("a.json", json.dumps(TREES[name]))
    assert edges(ontology) == {("saw", "tool"), ("hacksaw", "saw")}
    assert (len(ontology.terms), ontology.warnings) == (3, [])
