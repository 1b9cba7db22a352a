"""An RDF graph, and the OWL class expressions that its blank nodes spell out."""

from collections import defaultdict

from pyoxigraph import Literal

from ontograft.ontology.graph import reachable
from ontograft.ontology.model import Expression, Restriction
from ontograft.ontology.vocabulary import BUILT_IN, OWL, RDF

# An IRI, a blank node's name after BLANK, or a literal.
Node = str | Literal
BLANK = "_:"


def named(node: str) -> bool:
    return not node.startswith(BLANK)


class Graph:
    def __init__(self) -> None:
        self.statements: dict[str, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))

    def get(self, subject: str, predicate: str) -> list[Node]:
        statements = self.statements.get(subject)
        return statements.get(predicate, []) if statements else []

    def first(self, subject: str, predicate: str) -> Node | None:
        return next(iter(self.get(subject, predicate)), None)

    def iris(self, subject: str, predicate: str) -> list[str]:
        return [v for v in self.get(subject, predicate) if isinstance(v, str) and named(v)]

    def items(self, head: Node | None) -> list[str]:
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
        return [node] if named(node) else self.items(self.first(node, OWL + "unionOf")) or [node]

    def names(self, node: str) -> list[str]:
        """The classes and properties that an expression names, at any depth."""

        def parts(inner: str) -> list[str]:
            values = () if named(inner) else self.statements.get(inner, {}).values()
            return [part for group in values for part in group if isinstance(part, str)]

        found = (node, *reachable(node, parts))
        return [name for name in found if named(name) and not name.startswith(BUILT_IN)]

    def mentions(self, node: str) -> list[Restriction]:
        """Each name in an expression, with the outermost property that leads to it, or with ""."""

        def parts(inner: str) -> list[str]:
            lists = (self.first(inner, OWL + kind) for kind in ("intersectionOf", "unionOf"))
            return [part for head in lists for part in self.items(head)] or self.items(inner)

        found = []
        for part in (node, *reachable(node, lambda inner: [] if named(inner) else parts(inner))):
            if named(part):
                found.append(Restriction("", part))
            elif isinstance(role := self.first(part, OWL + "onProperty"), str):
                found += (
                    Restriction(p, name) for p in self.names(role) for name in self.names(part)
                )
        return found

    def definition(self, node: str) -> Expression:
        union = self.first(node, OWL + "unionOf") or self.first(node, OWL + "disjointUnionOf")
        if union is None:
            return self.conjunction(self.items(self.first(node, OWL + "intersectionOf")) or [node])
        members = self.items(union)
        classes = tuple(filter(named, members))
        return Expression("or", classes, complete=len(classes) == len(members))

    def conjunction(self, nodes: list[str]) -> Expression:
        """The classes and plain restrictions that all hold, through any nested intersections."""
        classes, restrictions, complete = [], [], True
        queue, seen = list(nodes), set(nodes)
        for node in queue:
            if named(node):
                classes.append(node)
            elif members := self.items(self.first(node, OWL + "intersectionOf")):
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
        if not any(isinstance(count, Literal) and count.value.strip("+0") for count in counts):
            return []
        properties, fillers = (self.iris(node, OWL + part) for part in ("onProperty", "onClass"))
        return [Restriction(property, filler) for property in properties for filler in fillers]

    def _restriction(self, node: str) -> Restriction | None:
        for property in self.iris(node, OWL + "onProperty"):
            for filler in self.iris(node, OWL + "someValuesFrom"):
                return Restriction(property, filler, "some")
            for filler in self.iris(node, OWL + "allValuesFrom"):
                return Restriction(property, filler, "all")
        return None
