"""A reader of OBO Graphs JSON. Any other JSON ontology is handed on as JSON-LD.

`_SECTIONS`, at the end, maps each list in a graph to the function that reads one of its items.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from ontograft.errors import InputError
from ontograft.ontology.document import Facts, OntologyDocument, SourceFile, new_facts
from ontograft.ontology.ids import OBO, local_name
from ontograft.ontology.json_text import parse_json
from ontograft.ontology.model import Expression, Restriction
from ontograft.ontology.vocabulary import (
    ANNOTATIONS,
    BUILT_IN_NAMESPACES,
    OIO,
    OWL,
    RDFS,
    SYNONYMS,
    add_annotation,
)

if TYPE_CHECKING:
    from ontograft.ontology.rdf import RdfSource

Json = dict[str, Any]
_EDGES = {
    "is_a": "parents",
    "rdfs:subClassOf": "parents",
    RDFS + "subClassOf": "parents",
    "subPropertyOf": "parents",
    "inverseOf": "inverse_of",
}
_KINDS = {"ANNOTATION": "annotation", "DATA": "data"}


def read_json(file: SourceFile) -> "OntologyDocument | RdfSource":
    """Read OBO Graphs or JSON-LD, whichever the file's top-level keys show it to be."""
    content = parse_json(file)
    if isinstance(content, dict) and ("graphs" in content or "nodes" in content):
        return _read_graphs(content, file.name)
    from ontograft.ontology.rdf import convert_to_rdf_source

    return convert_to_rdf_source(file.text(), file.name, "JSON-LD")


def _read_graphs(content: Json, source: str) -> OntologyDocument:
    document = OntologyDocument(source, "OBO Graphs JSON", base=OBO)
    facts: dict[str, Facts] = defaultdict(new_facts)
    place = "graphs"
    try:
        for graph in content.get("graphs", [content]):
            if graph.get("id"):
                document.names.append(_require_text(graph["id"]))
            document.version = document.version or str((graph.get("meta") or {}).get("version", ""))
            for section, read in _SECTIONS.items():
                place = section
                for number, item in enumerate(graph.get(section) or (), 1):
                    place = f"{section}, item {number}"
                    read(item, facts, document)
            document.left_out["propertyChainAxioms"] += len(graph.get("propertyChainAxioms") or ())
    except KeyError as error:
        raise InputError(source, f"not valid OBO Graphs JSON: no {error}", place) from error
    except (AttributeError, TypeError) as error:
        cause = "not valid OBO Graphs JSON: a value is of the wrong kind"
        raise InputError(source, cause, place) from error
    for id in facts.keys() - document.terms.keys() - document.properties.keys():
        document.undeclared[id] = facts[id]
    return document


def _require_text(value: Any) -> str:
    value.encode()  # Fails for other types.
    return value


def _read_node(node: Json, all_facts: dict[str, Facts], document: OntologyDocument) -> None:
    id, type, meta = _require_text(node["id"]), node.get("type"), node.get("meta") or {}
    if id.startswith(BUILT_IN_NAMESPACES):
        return
    facts = all_facts[id]
    if type == "INDIVIDUAL":
        document.left_out["individuals"] += 1
    elif type == "PROPERTY":
        document.properties[id] = facts
        facts["kind"].append(_KINDS.get(node.get("propertyType", ""), "object"))
    elif type == "CLASS":
        old, new = facts.get("labels"), (node.get("lbl") or "").strip()
        if old and new and old[0][1] != new:
            document.repeated_ids[id] = [old[0][1], new]
            return
        document.terms[id] = facts
    stated = [
        (RDFS + "label", node.get("lbl")),
        (OBO + "IAO_0000115", (meta.get("definition") or {}).get("val")),
        (OWL + "deprecated", str(meta.get("deprecated"))),
        *((RDFS + "comment", comment) for comment in meta.get("comments") or ()),
        *((OIO + "hasDbXref", xref.get("val")) for xref in meta.get("xrefs") or ()),
        *((value["pred"], value.get("val")) for value in meta.get("basicPropertyValues") or ()),
    ]
    for predicate, text in stated:
        if predicate not in ANNOTATIONS:
            document.left_out[local_name(predicate)] += 1
        elif text:
            add_annotation(facts, predicate, _require_text(text))
    for synonym in meta.get("synonyms") or ():
        predicate = OIO + synonym.get("pred", "")
        add_annotation(
            facts,
            predicate if predicate in SYNONYMS else OIO + "hasRelatedSynonym",
            _require_text(synonym.get("val", "")),
            type=_require_text(synonym.get("synonymType", "")),
        )
    document.left_out["subsets"] += len(meta.get("subsets") or ())


def _read_edge(edge: Json, facts: dict[str, Facts], document: OntologyDocument) -> None:
    subject, predicate, target = (_require_text(edge[key]) for key in ("sub", "pred", "obj"))
    if predicate in _EDGES:
        facts[subject][_EDGES[predicate]].append(target)
    elif predicate != "type":
        facts[subject]["restrictions"].append(Restriction(predicate, target))


def _read_logical_definition(
    axiom: Json, facts: dict[str, Facts], document: OntologyDocument
) -> None:
    stated = axiom.get("restrictions") or ()
    restrictions = tuple(
        Restriction(_require_text(r["propertyId"]), _require_text(r["fillerId"]))
        for r in stated
        if r and "propertyId" in r and "fillerId" in r
    )
    classes = tuple(map(_require_text, axiom.get("genusIds") or ()))
    expression = Expression("and", classes, restrictions, len(restrictions) == len(stated))
    facts[_require_text(axiom["definedClassId"])]["defined_as"].append(expression)


def _read_equivalents(group: Json, facts: dict[str, Facts], document: OntologyDocument) -> None:
    ids = list(map(_require_text, group["nodeIds"]))
    for index, id in enumerate(ids):
        facts[id]["equivalent_to"] += ids[index + 1 :]


def _read_domain_and_range(
    axiom: Json, facts: dict[str, Facts], document: OntologyDocument
) -> None:
    property = _require_text(axiom["predicateId"])
    facts[property]["domain"] += map(_require_text, axiom.get("domainClassIds") or ())
    facts[property]["range"] += map(_require_text, axiom.get("rangeClassIds") or ())
    for edge in axiom.get("allValuesFromEdges") or ():
        restriction = Restriction(property, _require_text(edge["obj"]), "all")
        facts[_require_text(edge["sub"])]["restrictions"].append(restriction)


_SECTIONS = {
    "nodes": _read_node,
    "edges": _read_edge,
    "logicalDefinitionAxioms": _read_logical_definition,
    "equivalentNodesSets": _read_equivalents,
    "domainRangeAxioms": _read_domain_and_range,
}
