"""A reader of FHIR's CodeSystem resource, in JSON or XML, from STU3 to R5.

XML is first given the shape that JSON has. A concept's parents come from nesting, and from the
properties that FHIR defines, which a code system may give codes of its own.
"""

from typing import TYPE_CHECKING, Any

from ontograft.errors import InputError
from ontograft.ontology.document import Facts, OntologyDocument, SourceFile, new_facts
from ontograft.ontology.ids import file_base, is_iri
from ontograft.ontology.json_text import parse_json

if TYPE_CHECKING:
    from lxml import etree

Json = dict[str, Any]
_FORMAT = "FHIR CodeSystem"
_NAMESPACE = "{http://hl7.org/fhir}"
_STANDARD_PROPERTIES = "http://hl7.org/fhir/concept-properties#"
_LISTS = ("concept", "property", "designation", "entry")
# SNOMED CT's code for a designation that is a definition.
_DEFINITION_USES = ("definition", "900000000000550004")
_FULLY_SPECIFIED_NAME = "900000000000003001"


def read_fhir_json(file: SourceFile) -> OntologyDocument:
    return _read_resource(parse_json(file), file.name)


def read_fhir_xml(file: SourceFile) -> OntologyDocument:
    from ontograft.ontology.xml import parse_edited_xml

    return _read_resource(
        _from_xml(parse_edited_xml(file.data, file.name, file.encoding)), file.name
    )


def _from_xml(element: "etree._Element") -> Json:
    """An element as FHIR's JSON would have it, as far as code systems need."""
    content: Json = {"resourceType": str(element.tag).removeprefix(_NAMESPACE)}
    for child in element.iterchildren(f"{_NAMESPACE}*"):
        name = str(child.tag).removeprefix(_NAMESPACE)
        inner = child[0] if name == "resource" and len(child) else child
        value = child.get("value") or _from_xml(inner)
        if name in _LISTS:
            content.setdefault(name, []).append(value)
        else:
            content[name] = value
    return content


def _read_resource(resource: Any, source: str) -> OntologyDocument:
    try:
        return _CodeSystemReader(_only_code_system(resource, source), source).read()
    except (AttributeError, TypeError) as error:
        cause = f"not a valid {_FORMAT}: a value is of the wrong kind"
        raise InputError(source, cause) from error


def _only_code_system(resource: Json, source: str) -> Json:
    kind = resource.get("resourceType")
    if kind == "Bundle":
        inside = (entry.get("resource", {}) for entry in resource.get("entry", ()))
        systems = [one for one in inside if one.get("resourceType") == "CodeSystem"]
        if len(systems) != 1:
            cause = f"a FHIR Bundle with {len(systems)} code systems; save one as a file of its own"
            raise InputError(source, cause)
        return systems[0]
    if kind != "CodeSystem":
        raise InputError(source, f"a FHIR {str(kind)[:40]}, where a CodeSystem is needed")
    return resource


def _text(element: Json, key: str) -> str:
    return (element.get(key) or "").strip()


class _CodeSystemReader:
    """Fills a document from a code system.

    Attributes:
        meanings: The standard name of each property that the code system has its own code for.
    """

    def __init__(self, system: Json, source: str) -> None:
        self.system = system
        self.language = _text(system, "language").lower()
        url = _text(system, "url")
        base = f"{url.rstrip('/#')}#" if is_iri(url) else file_base(source)
        self.document = OntologyDocument(source, _FORMAT, base=base, has_iris=False)
        self.meanings = {
            _text(one, "code"): _text(one, "uri").removeprefix(_STANDARD_PROPERTIES)
            for one in system.get("property", ())
            if _text(one, "uri").startswith(_STANDARD_PROPERTIES)
        }
        self.children: list[tuple[str, str]] = []

    def read(self) -> OntologyDocument:
        system, document = self.system, self.document
        document.version = _text(system, "version")
        if not system.get("concept"):
            cause = (
                f"the code system lists no concepts; its content is '{_text(system, 'content')}'"
            )
            raise InputError(document.source, cause)
        queue = [(concept, "") for concept in system["concept"]]
        for concept, parent in queue:
            code = self._read_concept(concept, parent)
            queue += ((child, code) for child in concept.get("concept", ()))
        for child, parent in self.children:
            if child in document.terms:
                document.terms[child]["parents"].append(parent)
        if (meaning := _text(system, "hierarchyMeaning")) not in ("", "is-a"):
            document.notes.append(f"{document.source}: its hierarchy means '{meaning}', not is-a")
        if (content := _text(system, "content")) in ("fragment", "example", "supplement"):
            document.warnings.append(f"{document.source} is only a code system's {content}")
        return document

    def _read_concept(self, concept: Json, parent: str) -> str:
        code, label = _text(concept, "code"), _text(concept, "display")
        if not code:
            place = f"below {parent}" if parent else ""
            raise InputError(self.document.source, f"the concept '{label}' has no code", place)
        facts = self.document.terms.setdefault(code, new_facts())
        known = facts.get("labels")
        if label and known and known[0][1] != label:
            self.document.repeated_ids[code] = [known[0][1], label]
            return code
        if label:
            facts["labels"].append((0, label, self.language))
        if definition := _text(concept, "definition"):
            facts["definitions"].append((0, definition, self.language))
        if parent:
            facts["parents"].append(parent)
        for designation in concept.get("designation", ()):
            self._read_designation(designation, facts)
        for stated in concept.get("property", ()):
            self._read_property(stated, code, facts)
        return code

    def _read_designation(self, designation: Json, facts: Facts) -> None:
        """The first designation in another language is the label in that language."""
        text, language = _text(designation, "value"), _text(designation, "language").lower()
        use = _text(designation.get("use") or {}, "code")
        labelled = {(tag or "en").partition("-")[0] for _, _, tag in facts.get("labels", ())}
        if not text:
            return
        if use in _DEFINITION_USES:
            facts["definitions"].append((1, text, language))
        elif (
            language and language.partition("-")[0] not in labelled and use != _FULLY_SPECIFIED_NAME
        ):
            facts["labels"].append((0, text, language))
        elif all(text != label for _, label, _ in facts.get("labels", ())):
            facts["synonyms"].append((text, "exact", language, ""))

    def _read_property(self, stated: Json, code: str, facts: Facts) -> None:
        name = _text(stated, "code")
        meaning = self.meanings.get(name, name)
        value = next((value for key, value in stated.items() if key.startswith("value")), "")
        text = _text(value, "code") if isinstance(value, dict) else str(value).strip()
        if not text:
            return
        if meaning in ("parent", "subsumedBy"):
            facts["parents"].append(text)
        elif meaning == "child":
            self.children.append((text, code))
        elif meaning in ("status", "inactive", "retirementDate"):
            # A concept that is only deprecated may still be used, so it stays a term.
            if text.lower() in ("retired", "inactive", "true") or meaning == "retirementDate":
                facts["obsolete"].append(True)
        else:
            self.document.left_out[f"property '{name}'"] += 1
