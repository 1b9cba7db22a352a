"""What is above each class and property, by rules like those of an OWL EL reasoner.

A role is a property, or its inverse, which has "^" in front. The class of things that have a
role is named by `having`, which makes domains and ranges ordinary superclasses.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache

from ontograft.ontology import Expression, Ontology, Term
from ontograft.ontology.graph import reachable
from ontograft.ontology.vocabulary import OWL

Link = tuple[str, str]


def inverse(role: str) -> str:
    return role[1:] if role.startswith("^") else f"^{role}"


def having(role: str) -> str:
    return f"\N{THERE EXISTS}{role}"


class Closure:
    """Finds only what follows; or, if `generous`, all that may follow, and some that does not.

    A generous closure presumes that the parts of a definition that it cannot judge are met, that
    any alternative is the one that holds, and that `namesakes` are the same.
    """

    def __init__(
        self, ontology: Ontology, *, generous: bool, namesakes: Iterable[Sequence[str]] = ()
    ) -> None:
        self._generous, self._properties = generous, ontology.properties
        self._parents: dict[Hashable, list[str]] = defaultdict(list)
        self._everywhere = [ontology.id(OWL + "Thing")]
        # Each member of a class's set may bring a defined class, or something for a linked class.
        self._definitions: dict[Hashable, list[tuple[set[Hashable], str]]] = defaultdict(list)
        self._backwards: dict[Hashable, set[tuple[str, Hashable]]] = defaultdict(set)
        self._stated: dict[Hashable, list[tuple[str, Link]]] = defaultdict(list)
        self._role_parents: dict[str, list[str]] = defaultdict(list)
        self.roles_above = cache(self._find_roles_above)
        self.single_valued = cache(self._find_single_valued)
        self._above: dict[str, set[Hashable]] = {}
        self._links: dict[str, dict[str, set[Link]]] = {}
        # By filler and role: the classes that link to it, and what they gain from that.
        self._incoming: dict[str, dict[str, tuple[set[str], set[Hashable]]]] = defaultdict(dict)
        self._todo: list[tuple[str, set[Hashable]]] = []
        for group in namesakes:
            for first, second in zip(group, [*group[1:], group[0]], strict=True):
                self._parents[first].append(second)
                self._add_role_parent(first, second)
        self._add_properties()
        for term in (*ontology.terms.values(), *ontology.obsolete.values()):
            self._add_class(term)

    def above(self, node: str) -> set[Hashable]:
        """The class itself, and its superclasses."""
        if node not in self._above:
            self._begin(node)
            self._saturate()
        return self._above[node]

    def links(self, node: str, quantifier: str = "some") -> set[Link]:
        """The role and filler of each restriction on a class, stated or inherited."""
        self.above(node)
        return self._links[node][quantifier]

    def linked_from(self, filler: str) -> set[str]:
        """Of the classes asked about so far, those that must have a link to this one."""
        return {node for sources, _ in self._incoming[filler].values() for node in sources}

    def implies(self, role: str, other: str) -> bool:
        return other in self.roles_above(role)

    def _find_roles_above(self, role: str) -> set[str]:
        return {role, *reachable(role, lambda below: self._role_parents.get(below, ()))}

    def _find_single_valued(self, role: str, other: str) -> bool:
        """Whether two roles must lead to the same thing."""
        shared = self.roles_above(role) & self.roles_above(other)
        return any(
            self._is(r, "inverse_functional" if r[0] == "^" else "functional") for r in shared
        )

    def _is(self, role: str, characteristic: str) -> bool:
        property = self._properties.get(role.removeprefix("^"))
        return property is not None and characteristic in property.characteristics

    def _add_role_parent(self, role: str, parent: str) -> None:
        for below, above in ((role, parent), (inverse(role), inverse(parent))):
            self._role_parents[below].append(above)
            self._parents[having(below)].append(having(above))

    def _add_properties(self) -> None:
        for id, property in self._properties.items():
            same = [*property.equivalent_to, *map(inverse, property.inverse_of)]
            same += [inverse(id)] * self._is(id, "symmetric")
            for other in (*property.parents, *same):
                self._add_role_parent(id, other)
            for other in same:
                self._add_role_parent(other, id)
            for end, role in (("domain", id), ("range", inverse(id))):
                if self._generous or end not in property.loose:
                    self._parents[having(role)] += getattr(property, end)
                self._stated[having(role)].append(("some", (role, having(inverse(role)))))
                if self._is(id, "reflexive"):
                    self._everywhere.append(having(role))

    def _add_class(self, term: Term) -> None:
        id, parents = term.id, self._parents[term.id]
        parents += (*term.parents, *term.outside_parents, *term.equivalent_to)
        for other in term.equivalent_to:
            self._parents[other].append(id)
        for r in term.restrictions:
            self._stated[id].append((r.quantifier, (r.property, r.filler)))
            if r.quantifier == "some":
                parents.append(having(r.property))
            else:
                self._backwards[id].add((inverse(r.property), r.filler))
        for expression in term.defined_as:
            self._add_definition(id, expression)
        if self._generous:
            for r in term.unread:
                self._add_unread(id, r.property, r.filler)
            if term.implied_by_unread:
                self._everywhere.append(id)

    def _add_unread(self, id: str, role: str, name: str) -> None:
        if not role:
            self._parents[id].append(name)
        elif name == role:
            self._parents[id].append(having(role))
            self._stated[id].append(("unread", (role, name)))
        else:
            self._stated[id].append(
                ("some", (role, having(name) if name in self._properties else name))
            )

    def _add_definition(self, id: str, parts: Expression) -> None:
        needs: set[Hashable] = set(parts.classes)
        if parts.operator == "or":
            for member in parts.classes:
                self._parents[member].append(id)
            if self._generous:
                self._parents[id] += parts.classes
                self._everywhere += [id] * (not parts.complete)
            return
        some = [(r.property, r.filler) for r in parts.restrictions if r.quantifier == "some"]
        if not self._generous and not (parts.complete and len(some) == len(parts.restrictions)):
            return
        for link in some:
            needs.add(link)
            self._backwards[link[1]].add((link[0], link))
            if self._generous or self._is(link[0], "transitive"):
                self._backwards[link].add((link[0], link))
        for need in needs:
            self._definitions[need].append((needs, id))
        self._everywhere += [id] * (not needs)

    def _begin(self, node: str) -> None:
        self._above[node] = set()
        self._links[node] = {"some": set(), "all": set(), "unread": set()}
        self._todo.append((node, {node, *self._everywhere}))

    def _saturate(self) -> None:
        while self._todo:
            node, members = self._todo.pop()
            above = self._above[node]
            queue = list(members - above)
            for member in queue:
                if member in above:
                    continue
                above.add(member)
                queue += self._parents.get(member, ())
                for needs, defined in self._definitions.get(member, ()):
                    if needs <= above:
                        queue.append(defined)
                if member in self._backwards:
                    self._pass_back(node, member)
                for quantifier, link in self._stated.get(member, ()):
                    self._links[node][quantifier].add(link)
                    if quantifier == "some" or (quantifier == "all" and self._generous):
                        self._link(node, *link)

    def _outcomes(self, role: str, members: Iterable[Hashable]) -> set[Hashable]:
        """What a class gains from a link along `role` to one that has these members."""
        roles = self.roles_above(role)
        return {
            new for member in members for needed, new in self._backwards[member] if needed in roles
        }

    def _link(self, node: str, role: str, filler: str) -> None:
        if filler not in self._above:
            self._begin(filler)
        if role not in self._incoming[filler]:
            members = self._backwards.keys() & self._above[filler]
            self._incoming[filler][role] = set(), self._outcomes(role, members)
        sources, outcomes = self._incoming[filler][role]
        sources.add(node)
        self._todo.append((node, outcomes))

    def _pass_back(self, filler: str, member: Hashable) -> None:
        for role, (sources, outcomes) in self._incoming[filler].items():
            if new := self._outcomes(role, [member]) - outcomes:
                outcomes |= new
                self._todo += ((node, new) for node in sources)
