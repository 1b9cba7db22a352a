"""The edits that decisions mean, and the one place where they are checked and become `Changes`.

A job's `Kind` only says what each decision asks for. Here the edits of all jobs are taken together:
every term must be live, the user's own if it changes, and no cycle may form.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ontograft.core.expressions import TargetFinder
from ontograft.core.ids import (
    Numbering,
    iris_in_use,
    placeholder_number,
    warn_of_new_prefixes,
    with_real_ids,
)
from ontograft.core.requests import Cells, RequestReader
from ontograft.core.scope import Scope, is_own
from ontograft.decisions import Origin
from ontograft.errors import DecisionError, InputError, OntograftError, OptionError, option
from ontograft.export import Changes, Edge, Merge, NewSynonym
from ontograft.export.changes import named_terms
from ontograft.export.conventions import NOT_IN_XML
from ontograft.ontology import Synonym, Term
from ontograft.ontology.graph import reachable
from ontograft.ontology.ids import prefix_of
from ontograft.ontology.messages import count_warning, short_list

logger = logging.getLogger(__name__)

_MOST_NAMED = 8


class RefusedDecisionError(InputError, DecisionError):
    """A decision that cannot be carried out. Its `source` and `place` name the row or the item."""

    def __init__(self, origin: Origin, cause: str) -> None:
        super().__init__(origin.source, cause, origin.place)


@dataclass(frozen=True)
class Edit:
    """One thing that a decision asks for. A term may be named by its id, its IRI or its label.

    Attributes:
        origin: The row or item behind it.
        term: The term that it creates or changes.
        evidence: Why, for the change file. The first that is given for a term is kept.
    """

    origin: Origin
    term: str
    evidence: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class CreateTerm(Edit):
    """A new term, whose id may be a placeholder. `AddParent` gives it its parents.

    Attributes:
        cells: All else that is said of it, as `RequestReader` reads it.
    """

    label: str
    definition: str = ""
    synonyms: tuple[str, ...] = ()
    cells: Cells = ()


@dataclass(frozen=True)
class AddParent(Edit):
    """An edge from the term to a parent. Either may be new."""

    parent: str


@dataclass(frozen=True)
class RemoveParent(Edit):
    """The removal of an edge, if it is there. It cancels an `AddParent` of the same edge."""

    parent: str
    must_exist: bool = False


@dataclass(frozen=True)
class MergeTerm(Edit):
    """The term becomes obsolete, and its children move to the replacement."""

    replacement: str


@dataclass(frozen=True)
class AddSynonym(Edit):
    """An exact synonym. It is left out if the term has that name, or is not the user's own."""

    text: str


def checked_changes(
    edits: Iterable[Edit],
    scope: Scope,
    proposed: Mapping[str, str],
    *,
    numbering: Numbering | None,
    require_ids: bool,
) -> Changes:
    """The changes that some edits make together.

    Args:
        proposed: The label of each new term under review, accepted or not, by id.
        numbering: Gives ids to the new terms that have only a placeholder.
        require_ids: With no `numbering`, refuse such a term.

    Raises:
        RefusedDecisionError: An edit names a term that is unknown, obsolete or not accepted, reuses
            an id, changes a term outside the scope's prefixes, or closes a cycle.
    """
    builder, listed = _ChangeBuilder(scope, proposed), list(edits)
    if created := [edit for edit in listed if isinstance(edit, CreateTerm)]:
        builder.create(created, keep_placeholders=bool(numbering), require_ids=require_ids)
        builder.complete([edit for edit in created if edit.cells])
    for edit in listed:
        builder.add(edit)
    changes = builder.build()
    if numbering and not numbering.ids.stem and (prefix := _usual_prefix(scope.ontology.terms)):
        first = next(iter(numbering.ids))
        raise OptionError(f"the range of ids has no prefix; write its ids as in {prefix}:{first}")
    if numbering:  # Last, so that no id is spent on an export that is refused.
        changes = with_real_ids(changes, scope.ontology, numbering, reserved=proposed)
    if require_ids and not scope.ontology.table:
        warn_of_new_prefixes(changes.new, scope.ontology)
    return changes


def _usual_prefix(ids: Iterable[str]) -> str:
    """The prefix of most of the ids; empty if most have none, as a table's numbers do."""
    prefixes = Counter(map(prefix_of, ids))
    return max(sorted(prefixes), key=prefixes.__getitem__, default="")


class _ChangeBuilder:
    """Collects edits with their terms resolved to ids, and keeps the origin of each."""

    def __init__(self, scope: Scope, proposed: Mapping[str, str]) -> None:
        self.ontology, self.prefixes, self.proposed = scope.ontology, scope.prefixes, proposed
        self.new_ids: dict[str, str] = {}
        self.new_terms: dict[str, Term] = {}
        self.added: dict[Edge, Origin] = {}
        self.removed: set[Edge] = set()
        self.merges: dict[str, tuple[str, Origin]] = {}
        self.synonyms: dict[tuple[str, str], NewSynonym] = {}
        self.foreign_synonyms: set[str] = set()
        self.evidence: dict[str, str] = {}

    def create(self, edits: list[CreateTerm], keep_placeholders: bool, require_ids: bool) -> None:
        """Settle the new terms' ids, before any edge names one."""
        taken = iris_in_use(self.ontology)
        layout = self.ontology.layout
        labels_are_ids = bool(layout and not layout.has_ids)
        # Terms with ids of their own come first, so that no label takes one of those.
        for edit in sorted(edits, key=lambda edit: (placeholder_number(edit.term), edit.term)):
            id = edit.term
            if not placeholder_number(id):
                if self.ontology.iri(id) in taken:
                    cause = f"the id {id} is already in use; give a new one"
                    raise RefusedDecisionError(edit.origin, cause)
            elif keep_placeholders:
                pass
            elif labels_are_ids:
                if self.ontology.iri(edit.label) not in taken:  # A homonym keeps its placeholder.
                    id = edit.label
            elif require_ids:
                raise RefusedDecisionError(
                    edit.origin,
                    f"{edit.label!r} has no id; give ids in the sheet, or a range of ids "
                    f"({option('new_ids')}) such as EX:0001000-EX:0001999",
                )
            taken.add(self.ontology.iri(id))
            self.new_ids[edit.term] = id
            self.new_terms[id] = Term(
                id,
                _one_line(edit.label, "the label", edit.origin),
                _one_line(edit.definition, "the definition", edit.origin),
                tuple(Synonym(_printable(s, "a synonym", edit.origin)) for s in edit.synonyms),
            )

    def complete(self, edits: list[CreateTerm]) -> None:
        """Give the new terms what their requests say, and name the columns that say nothing."""
        if not edits:
            return
        reader = RequestReader(self.ontology)
        targets = TargetFinder(self.ontology, self.prefixes, self.proposed, self.new_ids)
        for edit in edits:
            id, origin = self.new_ids[edit.term], edit.origin
            cells = [(name, _printable(cell, name, origin)) for name, cell in edit.cells]
            try:
                term = reader.completed(self.new_terms[id], cells, targets.find)
            except OntograftError as error:
                raise RefusedDecisionError(origin, str(error)) from None
            if id in named_terms(term):
                raise RefusedDecisionError(origin, f"{term.label!r} cannot be related to itself")
            self.new_terms[id] = term
        if unused := {name for e in edits for name, _ in e.cells if not reader.role(name).name}:
            logger.warning(
                "these columns name no property of the ontology, so they stay in the sheet: %s",
                ", ".join(sorted(unused)),
            )
        state = "named by a relation but not loaded, so not checked"
        for warning in count_warning("term", state, targets.foreign):
            logger.warning("%s", warning)

    def add(self, edit: Edit) -> None:
        term, origin = self._resolve(edit.term, edit.origin), edit.origin
        if edit.evidence:
            self.evidence.setdefault(term, edit.evidence)
        if isinstance(edit, AddSynonym):
            self._add_synonym(term, edit)
            return
        self._require_own(term, origin)
        if isinstance(edit, AddParent):
            self.added.setdefault(Edge(term, self._resolve(edit.parent, origin)), origin)
        elif isinstance(edit, RemoveParent):
            edge = Edge(term, self._resolve(edit.parent, origin))
            if edit.must_exist and not self._exists(edge):
                cause = f"{edge.parent} is not a parent of {term}; has the ontology changed?"
                raise RefusedDecisionError(origin, cause)
            self.removed.add(edge)
        elif isinstance(edit, MergeTerm):
            self._add_merge(term, self._resolve(edit.replacement, origin), origin)

    def build(self) -> Changes:
        survivors = {term: self._survivor(term) for term in self.merges}
        self._refuse_uses_of_merged_terms()
        self._move_edges_of_merged_terms(survivors)
        added = [edge for edge in self.added if edge not in self.removed and not self._exists(edge)]
        parents = defaultdict(list)
        for edge in added:
            parents[edge.child].append(edge.parent)
        changes = Changes(
            new_terms=tuple(
                replace(term, parents=tuple(parents[id]), namespace=self._namespace(id, parents))
                for id, term in self.new_terms.items()
            ),
            added=tuple(edge for edge in added if edge.child not in self.new_terms),
            deleted=tuple(edge for edge in self.removed - self.added.keys() if self._exists(edge)),
            merged=tuple(Merge(term, survivor) for term, survivor in survivors.items()),
            synonyms=tuple(self.synonyms.values()),
            evidence=self.evidence,
        )
        self._refuse_cycles(changes, added)
        if self.foreign_synonyms:
            logger.warning(
                "left out, as synonyms of terms outside %s: %s",
                option("prefixes"),
                short_list(self.foreign_synonyms),
            )
        return changes

    def _namespace(self, id: str, parents: Mapping[str, list[str]]) -> str:
        """A new term's OBO namespace: its own, or else the one that its parents agree on."""
        if own := self.new_terms[id].namespace:
            return own
        if not self._has_namespaces:
            return ""
        above = reachable(id, lambda node: parents.get(node, ()) if node in self.new_terms else ())
        terms = (self.new_terms.get(node) or self.ontology.terms[node] for node in above)
        found = {term.namespace for term in terms} - {""}
        return found.pop() if len(found) == 1 else ""

    @cached_property
    def _has_namespaces(self) -> bool:
        return any(term.namespace for term in self.ontology.terms.values())

    def _resolve(self, name: str, origin: Origin) -> str:
        """The id of the live or newly created term that a decision names."""
        if name in self.new_ids:
            return self.new_ids[name]
        if name in self.ontology.terms:
            return name
        if name in self.proposed:
            cause = f"{name} ({self.proposed[name]}) is a new term that is not accepted"
            raise RefusedDecisionError(origin, cause)
        try:
            return self.ontology.find(name).id
        except OntograftError as error:
            raise RefusedDecisionError(origin, str(error)) from None

    def _exists(self, edge: Edge) -> bool:
        child = self.ontology.terms.get(edge.child)
        return bool(child and edge.parent in child.parents)

    def _require_own(self, id: str, origin: Origin) -> None:
        if id not in self.new_terms and not is_own(id, self.prefixes):
            raise RefusedDecisionError(
                origin,
                f"this would change {id} ({self.ontology.terms[id].label}), "
                f"which is outside {option('prefixes')} {', '.join(self.prefixes)}",
            )

    def _add_synonym(self, id: str, edit: AddSynonym) -> None:
        if id in self.new_terms:
            raise RefusedDecisionError(edit.origin, f"{id} is new, so it brings its own synonyms")
        term, text = self.ontology.terms[id], _one_line(edit.text, "the text", edit.origin)
        names = (term.label, *(synonym.text for synonym in term.synonyms))
        if not text or text.casefold() in map(str.casefold, names):
            return
        if is_own(id, self.prefixes):
            self.synonyms.setdefault((id, text.casefold()), NewSynonym(id, text))
        else:
            self.foreign_synonyms.add(id)

    def _add_merge(self, term: str, replacement: str, origin: Origin) -> None:
        if self.ontology.relation:
            cause = f"a merge moves is-a edges; export it without {option('relation')}"
            raise RefusedDecisionError(origin, cause)
        earlier, earlier_origin = self.merges.setdefault(term, (replacement, origin))
        if earlier != replacement:
            cause = f"{term} is merged into another term on {earlier_origin.place}"
            raise RefusedDecisionError(origin, cause)

    def _survivor(self, term: str) -> str:
        """The term at the end of a chain of merges."""
        seen = {term}
        target, origin = self.merges[term]
        while target in self.merges:
            if target in seen:
                cause = f"the merges of {', '.join(sorted(seen))} form a cycle; keep one term"
                raise RefusedDecisionError(origin, cause)
            seen.add(target)
            target = self.merges[target][0]
        return target

    def _refuse_uses_of_merged_terms(self) -> None:
        """A new term or synonym was accepted for that very term, so it is not passed on."""
        used = {synonym.term for synonym in self.synonyms.values()}
        used.update(id for term in self.new_terms.values() for id in named_terms(term))
        for edge in self.added:
            if edge.child in self.new_terms or edge.parent in self.new_terms:
                used |= {edge.child, edge.parent}
        for term, (_, origin) in self.merges.items():
            if term in used:
                name = f"{term} ({self.ontology.terms[term].label})"
                cause = f"this merges away {name}, which another decision uses"
                raise RefusedDecisionError(origin, cause)

    def _move_edges_of_merged_terms(self, survivors: Mapping[str, str]) -> None:
        self.added = {
            Edge(edge.child, survivors.get(edge.parent, edge.parent)): origin
            for edge, origin in self.added.items()
            if edge.child not in survivors
        }
        for term, (_, origin) in self.merges.items():
            for child in self.ontology.children(term):
                self._require_own(child, origin)
                if child not in survivors and Edge(child, term) not in self.removed:
                    for parent in self._adoptive_parents(child, term, survivors):
                        self.added.setdefault(Edge(child, parent), origin)
                self.removed.add(Edge(child, term))
            self.removed.update(Edge(term, parent) for parent in self.ontology.terms[term].parents)

    def _adoptive_parents(self, child: str, merged: str, survivors: Mapping[str, str]) -> set[str]:
        """The parents that a merged term's child gets instead, by a breadth-first search upwards.

        That is the survivor, unless the survivor is the child or lies below it. Then the child
        moves up to the nearest ancestors that will do.
        """
        adoptive, seen, queue = set(), {merged}, [merged]
        for term in queue:
            survivor = survivors.get(term, term)
            if survivor != child and child not in self.ontology.ancestors(survivor):
                adoptive.add(survivor)
            else:
                parents = self.ontology.terms[term].parents
                queue += [parent for parent in parents if parent not in seen]
                seen.update(parents)
        return adoptive

    def _refuse_cycles(self, changes: Changes, added: list[Edge]) -> None:
        """Cycles that were there already may stay."""
        for edge, origin in self.added.items():
            if edge.child == edge.parent:
                name = changes.name(edge.child, self.ontology)
                raise RefusedDecisionError(origin, f"{name} cannot be its own parent")
        # A term that nothing leads into is on no cycle, so new leaves need no search.
        if all(e.child in self.new_terms and e.parent not in self.new_terms for e in added):
            return
        for cycle in map(set, changes.applied_to(self.ontology).cycles):
            origins = [self.added[edge] for edge in added if {edge.child, edge.parent} <= cycle]
            if origins:
                names = (changes.name(id, self.ontology) for id in sorted(cycle)[:_MOST_NAMED])
                places = dict.fromkeys(origin.place for origin in origins[:_MOST_NAMED])
                cause = f"accepting {', '.join(places)} makes a cycle of {', '.join(names)}"
                raise RefusedDecisionError(origins[0], cause)


def _printable(text: str, what: str, origin: Origin) -> str:
    """Text that can go into an ontology. Text from a PDF may hold control characters."""
    text, count = NOT_IN_XML.subn(" ", text)
    if count:
        message = "%s, %s: %s holds a control character, which is written as a space"
        logger.warning(message, origin.source, origin.place, what)
    return text.strip()


def _one_line(text: str, what: str, origin: Origin) -> str:
    return " ".join(_printable(text, what, origin).split())
