"""Reading terms and properties from RDF triples: OWL, RDFS, SKOS and SKOS-XL.

`RdfGraph` indexes the triples, and decodes the class expressions that OWL spells out in blank
nodes. `_TripleReader` then turns each subject's statements into facts. No reasoner is run.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from ontograft.ontology.document import Facts, OntologyDocument, new_facts
from ontograft.ontology.graph import reachable
from ontograft.ontology.ids import local_name
from ontograft.ontology.model import Expression, Restriction
from ontograft.ontology.own_properties import standard_properties
from ontograft.ontology.vocabulary import (
    ANNOTATIONS,
    BUILT_IN_NAMESPACES,
    OIO,
    OWL,
    RDF,
    RDFS,
    REFERENCES,
    SKOS,
    SKOS_XL,
    STATUS,
    SYNONYMS,
    add_annotation,
)

# An IRI, a blank node's name after BLANK, or a literal.
Node = str | Literal
BLANK = "_:"


def is_named_node(node: str) -> bool:
    return not node.startswith(BLANK)


class RdfGraph:
    """Triples, indexed by subject and then by predicate."""

    def __init__(self) -> None:
        self.statements: dict[str, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))

    def get(self, subject: str, predicate: str) -> list[Node]:
        statements = self.statements.get(subject)
        return statements.get(predicate, []) if statements else []

    def first(self, subject: str, predicate: str) -> Node | None:
        return next(iter(self.get(subject, predicate)), None)

    def iris(self, subject: str, predicate: str) -> list[str]:
        """The objects that are IRIs, and not blank nodes or literals."""
        return [v for v in self.get(subject, predicate) if isinstance(v, str) and is_named_node(v)]

    def list_items(self, head: Node | None) -> list[str]:
        """The nodes in an RDF list."""
        items: list[str] = []
        seen = set()
        while isinstance(head, str) and head not in seen:
            seen.add(head)
            items += (item for item in self.get(head, RDF + "first") if isinstance(item, str))
            head = self.first(head, RDF + "rest")
        return items

    def alternatives(self, node: str) -> list[str]:
        """The members of a union, or else the node itself."""
        return (
            [node]
            if is_named_node(node)
            else self.list_items(self.first(node, OWL + "unionOf")) or [node]
        )

    def names_in(self, node: str) -> list[str]:
        """The classes and properties that an expression names, at any depth."""

        def parts(inner: str) -> list[str]:
            values = () if is_named_node(inner) else self.statements.get(inner, {}).values()
            return [part for group in values for part in group if isinstance(part, str)]

        found = (node, *reachable(node, parts))
        return [
            name
            for name in found
            if is_named_node(name) and not name.startswith(BUILT_IN_NAMESPACES)
        ]

    def mentions(self, node: str) -> list[Restriction]:
        """Each name in an expression, with the outermost property that leads to it, or with ""."""

        def parts(inner: str) -> list[str]:
            lists = (self.first(inner, OWL + kind) for kind in ("intersectionOf", "unionOf"))
            return [part for head in lists for part in self.list_items(head)] or self.list_items(
                inner
            )

        found = []
        for part in (
            node,
            *reachable(node, lambda inner: [] if is_named_node(inner) else parts(inner)),
        ):
            if is_named_node(part):
                found.append(Restriction("", part))
            elif isinstance(role := self.first(part, OWL + "onProperty"), str):
                found += (
                    Restriction(p, name)
                    for p in self.names_in(role)
                    for name in self.names_in(part)
                )
        return found

    def definition(self, node: str) -> Expression:
        """A class expression as a union or an intersection, as far as the model can hold it."""
        union = self.first(node, OWL + "unionOf") or self.first(node, OWL + "disjointUnionOf")
        if union is None:
            return self.conjunction(
                self.list_items(self.first(node, OWL + "intersectionOf")) or [node]
            )
        members = self.list_items(union)
        classes = tuple(filter(is_named_node, members))
        return Expression("or", classes, complete=len(classes) == len(members))

    def conjunction(self, nodes: list[str]) -> Expression:
        """The classes and plain restrictions that all hold, through any nested intersections."""
        classes = []
        restrictions = []
        complete = True
        queue = list(nodes)
        seen = set(nodes)
        for node in queue:
            if is_named_node(node):
                classes.append(node)
            elif members := self.list_items(self.first(node, OWL + "intersectionOf")):
                queue += (member for member in members if member not in seen)
                seen.update(members)
            elif restriction := self._restriction(node):
                restrictions.append(restriction)
            else:
                restrictions += self._at_least_one(node)
                complete = False
        return Expression("and", tuple(classes), tuple(restrictions), complete)

    def _at_least_one(self, node: str) -> list[Restriction]:
        """What "exactly 2" or "at least 2" of a class implies: some of it."""
        counts = self.get(node, OWL + "qualifiedCardinality")
        counts = counts or self.get(node, OWL + "minQualifiedCardinality")
        # A count is positive if it has more than a sign and zeros.
        if not any(isinstance(count, Literal) and count.value.strip("+0") for count in counts):
            return []
        properties, fillers = (self.iris(node, OWL + part) for part in ("onProperty", "onClass"))
        return [Restriction(property, filler) for property in properties for filler in fillers]

    def _restriction(self, node: str) -> Restriction | None:
        """The node as a "some" or "only" restriction to a named class, if it is one."""
        for property in self.iris(node, OWL + "onProperty"):
            for filler in self.iris(node, OWL + "someValuesFrom"):
                return Restriction(property, filler, "some")
            for filler in self.iris(node, OWL + "allValuesFrom"):
                return Restriction(property, filler, "all")
        return None


_TYPE = RDF + "type"
_SUBCLASS = RDFS + "subClassOf"
_CLASSES = {OWL + "Class", RDFS + "Class", OWL + "DeprecatedClass"}
_CHARACTERISTICS = {
    OWL + "TransitiveProperty": "transitive",
    OWL + "SymmetricProperty": "symmetric",
    OWL + "AsymmetricProperty": "asymmetric",
    OWL + "ReflexiveProperty": "reflexive",
    OWL + "IrreflexiveProperty": "irreflexive",
    OWL + "FunctionalProperty": "functional",
    OWL + "InverseFunctionalProperty": "inverse_functional",
}
_KINDS = {OWL + "AnnotationProperty": "annotation", OWL + "DatatypeProperty": "data"}
_PROPERTIES = {OWL + "ObjectProperty", RDF + "Property", *_KINDS, *_CHARACTERISTICS}
_LINKS = {
    OWL + "disjointWith": "disjoint_with",
    RDFS + "subPropertyOf": "parents",
    OWL + "equivalentProperty": "equivalent_to",
    OWL + "inverseOf": "inverse_of",
    RDFS + "domain": "domain",
    RDFS + "range": "range",
    "http://schema.org/domainIncludes": "domain",
    "https://schema.org/domainIncludes": "domain",
    "http://schema.org/rangeIncludes": "range",
    "https://schema.org/rangeIncludes": "range",
    "http://schema.org/inverseOf": "inverse_of",
    "https://schema.org/inverseOf": "inverse_of",
}
_OWN_DEFINITIONS = (OWL + "intersectionOf", OWL + "unionOf")
# Where the text is when a label, synonym or definition is a node of its own.
_TEXT_OF_NODE = (SKOS_XL + "literalForm", RDF + "value", RDFS + "label", RDFS + "comment")
_MOST_WORDS_IN_VERSION = 4
_ISO = "http://purl.org/iso25964/skos-thes#"
_MEMBERS = (SKOS + "member", _ISO + "subGroup")
# Their values are other things, whose IRIs are kept.
_NAMING_BY_IRI = {*REFERENCES, OIO + "hasDbXref", STATUS}


def read_triples(
    quads: Iterable[Quad], document: OntologyDocument, own_properties: Mapping[str, str]
) -> None:
    """Fill the document, which will be keyed by IRI.

    Args:
        own_properties: The standard property that each stands for, as other files declare.
    """
    graph = RdfGraph()
    for quad in quads:
        subject, value = _to_node(quad.subject), _to_node(quad.object)
        if isinstance(subject, str) and value is not None:
            graph.statements[subject][quad.predicate.value].append(value)
    _TripleReader(graph, document, own_properties).read()


def _is_own(node: str) -> bool:
    """Whether a node is named, and is no part of RDF, OWL or SKOS themselves."""
    return is_named_node(node) and not node.startswith(BUILT_IN_NAMESPACES)


def _to_node(term: object) -> Node | None:
    if isinstance(term, NamedNode):
        return term.value
    if isinstance(term, Literal):
        return term
    return BLANK + term.value if isinstance(term, BlankNode) else None


class _TripleReader:
    """Fills a document from a graph."""

    def __init__(
        self, graph: RdfGraph, document: OntologyDocument, own_properties: Mapping[str, str]
    ) -> None:
        self.graph = graph
        self.document = document
        self.left_out = document.left_out
        self.facts: dict[str, Facts] = defaultdict(new_facts)
        self.by_type: dict[Node, set[str]] = defaultdict(set)
        for subject, statements in graph.statements.items():
            for type in statements.get(_TYPE, ()):
                self.by_type[type].add(subject)
        # A vocabulary may type its concepts by its own subclasses of skos:Concept.
        self.concept_types = {SKOS + "Concept"} | {
            subject
            for subject, statements in graph.statements.items()
            if SKOS + "Concept" in statements.get(_SUBCLASS, ()) and subject in self.by_type
        }
        self.concepts = self._instances(self.concept_types)
        self.classes = self._instances(_CLASSES) - self.concept_types
        self.synonym_types = self._synonym_types()
        self.broader_edges = self.subclass_edges = 0
        used = set().union(*graph.statements.values())
        self.properties = self._instances(_PROPERTIES) | {
            iri
            for iri, stated in graph.statements.items()
            if RDFS + "subPropertyOf" in stated and _is_own(iri)
        }
        document.own_properties = standard_properties(graph, used | self.properties)
        document.unknown_properties = used - ANNOTATIONS - document.own_properties.keys()
        self.standard = {**own_properties, **document.own_properties}

    def read(self) -> None:
        document = self.document
        terms, properties = self.classes | self.concepts, self.properties
        for subject, statements in self.graph.statements.items():
            if not is_named_node(subject):
                self._read_blank_subject(subject, statements)
            elif not subject.startswith(BUILT_IN_NAMESPACES) and subject not in self.concept_types:
                self._read_subject(subject, statements, subject in terms or subject in properties)
        document.terms = {iri: self.facts.pop(iri, new_facts()) for iri in terms}
        for iri in properties - terms:
            document.properties[iri] = self.facts.pop(iri, new_facts())
        self._read_collections()
        document.undeclared = dict(self.facts)
        if self.broader_edges == self.subclass_edges:
            document.skos = len(self.concepts) > len(self.classes)
        else:
            document.skos = self.broader_edges > self.subclass_edges
        for ontology in self.by_type[OWL + "Ontology"]:
            document.names += [ontology, *self.graph.iris(ontology, OWL + "versionIRI")]
            document.imports += self.graph.iris(ontology, OWL + "imports")
        document.version = self._version()
        individuals = self._instances({OWL + "NamedIndividual", *self.classes}) - terms - properties
        if individuals:
            self.left_out["individuals"] = len(individuals)

    def _version(self) -> str:
        wholes = sorted(self.by_type[OWL + "Ontology"] | self.by_type[SKOS + "ConceptScheme"])
        stated = (
            self.graph.first(w, OWL + p) for p in ("versionInfo", "versionIRI") for w in wholes
        )
        texts = (one if isinstance(one, str) else one.value.strip() for one in stated if one)
        # Some files use the property for a list of changes.
        return next((text for text in texts if len(text.split()) <= _MOST_WORDS_IN_VERSION), "")

    def _read_collections(self) -> None:
        members: dict[str, list[str]] = defaultdict(list)
        for subject, statements in self.graph.statements.items():
            for predicate in statements.keys() & _MEMBERS:
                members[subject] += self.graph.iris(subject, predicate)
            for head in statements.get(SKOS + "memberList", ()):
                members[subject] += self.graph.list_items(head)
            for group in statements.get(_ISO + "superGroup", ()):
                members[str(group)].append(subject)
        for iri in filter(is_named_node, members):
            facts = self.document.collections[iri] = new_facts()
            facts["members"] = members[iri]
            for key in "labels", "notations":
                facts[key] += self.facts[iri].get(key, ())

    def _instances(self, types: Iterable[str]) -> set[str]:
        found = (subject for type in types for subject in self.by_type.get(type, ()))
        return set(filter(_is_own, found))

    def _read_subject(
        self, subject: str, statements: dict[str, list[Node]], declared: bool
    ) -> None:
        """Read a subject's statements. Those left out are counted only if it is `declared`."""
        for stated, values in statements.items():
            predicate = self.standard.get(stated, stated)
            for value in values:
                if predicate in ANNOTATIONS:
                    self._read_annotation(subject, predicate, value)
                    continue
                is_read = isinstance(value, str) and self._read_axiom(subject, predicate, value)
                if declared and not is_read:
                    self.left_out[local_name(stated)] += 1

    def _read_annotation(self, subject: str, predicate: str, value: Node) -> None:
        texts = [value]
        if isinstance(value, str) and predicate not in REFERENCES:
            texts = next(filter(None, (self.graph.get(value, p) for p in _TEXT_OF_NODE)), texts)
        for text in texts:
            if isinstance(text, Literal):
                key = subject, predicate, text.value
                types = self.synonym_types.get(key, ()) if predicate in SYNONYMS else ()
                for type in types or [""]:
                    add_annotation(
                        self.facts[subject], predicate, text.value, text.language or "", type
                    )
            elif is_named_node(text) and predicate in _NAMING_BY_IRI:
                add_annotation(self.facts[subject], predicate, text)

    def _read_axiom(self, subject: str, predicate: str, value: str) -> bool:
        """Record a link to another node; false if the model has no place for its predicate."""
        facts = self.facts[subject]
        if predicate == _TYPE:
            if value in _KINDS:
                facts["kind"].append(_KINDS[value])
            elif value in _CHARACTERISTICS:
                facts["characteristics"].append(_CHARACTERISTICS[value])
            elif value in (OWL + "DeprecatedClass", OWL + "DeprecatedProperty"):
                facts["obsolete"].append(True)
            elif value in self.classes:
                facts["individual"].append(True)
        elif predicate == _SUBCLASS:
            self._read_superclass(facts, value)
        elif predicate == OWL + "equivalentClass":
            self._read_equivalence(subject, value)
        elif predicate in _OWN_DEFINITIONS:
            self._add_definition(facts, self.graph.definition(subject), value)
        elif predicate == OWL + "disjointUnionOf":
            self._add_definition(facts, self.graph.definition(subject), value)
            self._add_disjoint(self.graph.list_items(value))
        elif predicate in (SKOS + "broader", SKOS + "narrower"):
            child, parent = (subject, value) if predicate.endswith("broader") else (value, subject)
            # Between OWL classes, "broader" is a loose remark and no is-a.
            if not is_named_node(value) or (child in self.classes and child not in self.concepts):
                return False
            self.facts[child]["parents"].append(parent)
            self.broader_edges += 1
        elif predicate in _LINKS:
            field = _LINKS[predicate]
            targets = self.graph.alternatives(value) if field in ("domain", "range") else [value]
            facts[field] += filter(is_named_node, targets)
            if len(targets) > 1 or predicate.endswith("Includes"):
                facts["loose"].append(field)
            return all(map(is_named_node, targets))
        else:
            return False
        return True

    def _read_superclass(self, facts: Facts, value: str) -> None:
        expression = self.graph.conjunction([value])
        facts["parents"] += expression.classes
        facts["restrictions"] += expression.restrictions
        self.subclass_edges += len(expression.classes)
        if not expression.complete:
            self.left_out["complex superclass expressions"] += 1
            facts["unread"] += self.graph.mentions(value)

    def _read_equivalence(self, subject: str, value: str) -> None:
        if is_named_node(value):
            self.facts[subject]["equivalent_to"].append(value)
            return
        expression = self.graph.definition(value)
        self._add_definition(self.facts[subject], expression, value)
        if not expression.complete:
            self.left_out["complex parts of equivalences"] += 1

    def _add_definition(self, facts: Facts, expression: Expression, node: str) -> None:
        facts["defined_as"].append(expression)
        if not expression.complete:
            facts["unread"] += self.graph.mentions(node)

    def _note_general_axiom(self, outcome: Node) -> None:
        """Count an axiom about no named class, and flag the classes that it leads to."""
        self.left_out["general class axioms"] += 1
        for name in self.graph.names_in(outcome) if isinstance(outcome, str) else ():
            if name in self.classes:
                self.facts[name]["implied_by_unread"].append(True)

    def _read_blank_subject(self, subject: str, statements: dict[str, list[Node]]) -> None:
        if OWL + "AllDisjointClasses" in statements.get(_TYPE, ()):
            for members in statements.get(OWL + "members", ()):
                self._add_disjoint(self.graph.list_items(members))
        for value in statements.get(OWL + "equivalentClass", ()):
            if isinstance(value, str) and is_named_node(value):
                self._read_equivalence(value, subject)
            else:
                self._note_general_axiom(subject)
        for value in statements.get(_SUBCLASS, ()):
            self._note_general_axiom(value)

    def _add_disjoint(self, members: list[str]) -> None:
        classes = list(filter(is_named_node, members))
        for index, member in enumerate(classes):
            self.facts[member]["disjoint_with"] += classes[index + 1 :]

    def _synonym_types(self) -> dict[tuple[Node, Node, str], list[str]]:
        """OWL states a synonym's type on a node that stands for the statement of the synonym."""
        types: dict[tuple[Node, Node, str], list[str]] = defaultdict(list)
        for axiom in self.by_type[OWL + "Axiom"]:
            if stated := self.graph.iris(axiom, OIO + "hasSynonymType"):
                parts = ("annotatedSource", "annotatedProperty", "annotatedTarget")
                source, predicate, text = (self.graph.first(axiom, OWL + part) for part in parts)
                if source and predicate and isinstance(text, Literal):
                    types[source, predicate, text.value] += stated
        return types
