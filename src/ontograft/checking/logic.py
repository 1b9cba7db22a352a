"""What an ontology's axioms entail: implied parents, redundant edges and clashes of disjoint terms.

Subsumption is structural, as in an EL reasoner: a term is below a defined class if it has that
class's genus and restrictions, by inheritance, subproperties or transitivity. That is sound but
not complete: property chains, general class axioms, negation and cardinality are not read.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import NamedTuple

from ontograft.export import Edge
from ontograft.ontology import Expression, Ontology, Restriction, Term
from ontograft.ontology.graph import reachable


class Inference(NamedTuple):
    """What the logical definitions add to the stated hierarchy.

    Attributes:
        ontology: A copy that also has the `implied` edges.
        implied: The entailed edges that follow from no others, each with the definition behind it.
        equivalent: Pairs of terms that are entailed to be below each other.
    """

    ontology: Ontology
    implied: dict[Edge, Expression]
    equivalent: list[Edge]


class Clash(NamedTuple):
    """A term below two disjoint terms, though none of its parents is."""

    term: str
    sides: tuple[str, str]


def removable_parents(term: Term, ontology: Ontology) -> set[str]:
    """The parents that a change may drop: neither a logical definition nor another file has them.

    >>> tea = Term("t", "tea", parents=("a", "b", "c"), imported_parents=("a",),
    ...            defined_as=(Expression("and", ("b",), (Restriction("r", "x"),)),))
    >>> removable_parents(tea, Ontology([]))
    {'c'}
    """
    definitions = [expression for expression in term.defined_as if expression.operator == "and"]
    if ontology.relation:
        links = chain(term.imported_restrictions, *(e.restrictions for e in definitions))
        return set(term.parents) - {r.filler for r in links if r.property == ontology.relation}
    return set(term.parents).difference(term.imported_parents, *(e.classes for e in definitions))


def infer(ontology: Ontology) -> Inference:
    """Classify the terms by their logical definitions, until no new edge follows."""
    if ontology.relation or not any(term.defined_as for term in ontology.terms.values()):
        return Inference(ontology, {}, [])
    graph = _Subsumption(ontology)
    entailed: dict[Edge, Expression] = {}
    equivalent: dict[Edge, None] = {}
    count = -1
    while count < len(entailed):
        count = len(entailed)
        for edge, expression in list(graph.entailed_edges()):
            if edge.child in graph.above(edge.parent):
                equivalent[edge] = None
            elif edge.parent not in graph.above(edge.child):
                graph.add(edge)
                entailed[edge] = expression
    implied = {edge: entailed[edge] for edge in sorted(entailed) if graph.is_direct(edge)}
    added = defaultdict(list)
    for edge in implied:
        added[edge.child].append(edge.parent)
    terms = (replace(t, parents=(*t.parents, *added[t.id])) for t in ontology.terms.values())
    return Inference(ontology.with_terms(terms), implied, list(equivalent))


class _Subsumption:
    """A growing is-a graph, which also has the ids that the ontology uses and does not declare."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._parents: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, list[str]] = defaultdict(list)
        self._holders: dict[str, list[tuple[Restriction, str]]] = defaultdict(list)
        for term in ontology.terms.values():
            for parent in (*term.parents, *term.outside_parents):
                self.add(Edge(term.id, parent))
            for restriction in term.restrictions:
                self._holders[restriction.filler].append((restriction, term.id))
        self._superproperties = cache(self._find_superproperties)

    def add(self, edge: Edge) -> None:
        self._parents[edge.child].append(edge.parent)
        self._children[edge.parent].append(edge.child)

    def above(self, id: str) -> set[str]:
        """An id and its ancestors."""
        return {id, *reachable(id, self._parents.__getitem__)}

    def below(self, ids: Iterable[str]) -> set[str]:
        """Some ids and their descendants."""
        tops = list(ids)
        return set(reachable("", lambda id: self._children[id] if id else tops))

    def is_direct(self, edge: Edge) -> bool:
        others = set(self._parents[edge.child]) - {edge.parent}
        return not any(edge.parent in self.above(other) for other in others)

    def entailed_edges(self) -> Iterator[tuple[Edge, Expression]]:
        """The edges to each defined class from the highest terms that meet its definition."""
        below_class, with_restriction = cache(lambda id: self.below([id])), cache(self._having)
        live = self._ontology.terms
        for defined in live.values():
            for expression in defined.defined_as:
                conditions = [
                    *map(below_class, expression.classes),
                    *map(with_restriction, expression.restrictions),
                ]
                if expression.operator == "or":
                    members = set().union(*conditions)
                elif expression.complete and conditions:
                    members = set.intersection(*sorted(conditions, key=len))
                else:
                    continue
                members = {id for id in members if id in live} - below_class(defined.id)
                for id in sorted(members):
                    if members.isdisjoint(self._parents[id]):
                        yield Edge(id, defined.id), expression

    def _having(self, wanted: Restriction) -> set[str]:
        """The terms that have a restriction, or one that implies it."""
        relation = self._ontology.properties.get(wanted.property)
        is_transitive = bool(relation and "transitive" in relation.characteristics)
        found: set[str] = set()
        fillers = self.below([wanted.filler])
        while fillers:
            holders = (
                id
                for filler in fillers
                for stated, id in self._holders.get(filler, ())
                if self._implies(stated, wanted)
            )
            new = self.below(holders) - found
            found |= new
            fillers = new if is_transitive and wanted.quantifier == "some" else set()
        return found

    def _implies(self, stated: Restriction, wanted: Restriction) -> bool:
        if stated.quantifier == wanted.quantifier == "some":
            return wanted.property in self._superproperties(stated.property)
        return (stated.quantifier, stated.property) == (wanted.quantifier, wanted.property)

    def _find_superproperties(self, id: str) -> set[str]:
        properties = self._ontology.properties
        return {id, *reachable(id, lambda p: properties[p].parents if p in properties else ())}


def redundant_edges(ontology: Ontology) -> Iterator[tuple[Edge, str]]:
    """Each stated edge that a longer path implies, with the parent through which that path goes."""
    if ontology.relation:
        relation = ontology.properties.get(ontology.relation)
        if not relation or "transitive" not in relation.characteristics:
            return
    in_cycles = {id for cycle in ontology.cycles for id in cycle}
    for term in ontology.terms.values():
        if len(term.parents) < 2 or not in_cycles.isdisjoint([term.id, *term.parents]):
            continue
        above = {parent: ontology.ancestors(parent) for parent in term.parents}
        implied = {parent for parent in above if any(parent in own for own in above.values())}
        for parent in sorted(implied):
            through = next(p for p in term.parents if p not in implied and parent in above[p])
            yield Edge(term.id, parent), through


class Disjointness:
    """Which terms can have no instance in common. Along another relation than is-a, none."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._disjoint: dict[str, set[str]] = defaultdict(set)
        for term in () if ontology.relation else ontology.terms.values():
            for other in ontology.terms.keys() & term.disjoint_with:
                self._disjoint[term.id].add(other)
                self._disjoint[other].add(term.id)

    def find(self, ids: Iterable[str]) -> tuple[str, str] | None:
        """The nearest two disjoint terms among some terms and their ancestors, if there are any."""
        if not self._disjoint:
            return None
        above = dict.fromkeys(a for id in ids for a in (id, *self._ontology.ancestors(id)))
        for first in above:
            if disjoint := self._disjoint.get(first):
                for second in above:
                    if second in disjoint:
                        return first, second
        return None

    def clashes(self) -> Iterator[Clash]:
        """The terms at which a clash arises. Their descendants only inherit it."""
        for term in self._ontology.terms.values():
            may_arise = len(term.parents) > 1 or term.id in self._disjoint
            sides = self.find([term.id]) if may_arise else None
            if sides and not any(self.find([parent]) for parent in term.parents):
                yield Clash(term.id, sides)
