"""Keeping a SKOS file consistent: inverse links, schemes, top concepts and SKOS-XL labels.

A file states these or leaves them out by its own habit, and the changes follow that habit.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from ontograft.export.changes import Changes
from ontograft.export.merging.patch import Patch, TripleIndex, is_label
from ontograft.ontology import Ontology
from ontograft.ontology.vocabulary import RDF, SKOS, SKOS_XL
from ontograft.runtime.cache import digest

_BROADER = SKOS + "broader"
_NARROWER = SKOS + "narrower"
_IN_SCHEME = SKOS + "inScheme"
_TOP_CONCEPT_OF = SKOS + "topConceptOf"
_HAS_TOP_CONCEPT = SKOS + "hasTopConcept"
_LITERAL_FORM = SKOS_XL + "literalForm"
_LABEL_KINDS = ("prefLabel", "altLabel", "hiddenLabel")


def keep_consistent(patch: Patch, index: TripleIndex, changes: Changes, ontology: Ontology) -> None:
    """Extend a patch with what the file states beside each link, concept and label."""
    if not ontology.relation:
        links = [quad for quad in patch.added if quad.predicate.value == _BROADER]
        if index.uses[_NARROWER]:
            patch.added += [_triple(link.object, _NARROWER, link.subject) for link in links]
        _Schemes(index, changes, ontology).update(patch)
    if index.uses[SKOS_XL + "prefLabel"]:
        _add_label_resources(patch, index, changes, ontology)
    new = dict.fromkeys(patch.added)
    patch.added = [quad for quad in new if quad not in index.by_subject.get(quad.subject, ())]


def _triple(subject: Any, predicate: str, value: Any) -> Quad:
    return Quad(subject, NamedNode(predicate), value)


class _Schemes:
    """The schemes of the concepts, once the changes are made."""

    def __init__(self, index: TripleIndex, changes: Changes, ontology: Ontology) -> None:
        self._index, self._changes = index, changes
        self._before, self._after = ontology, changes.applied_to(ontology)
        self._listed_as_top: dict[object, list[Quad]] = defaultdict(list)
        members: Counter[object] = Counter()
        for quads in index.by_subject.values():
            for quad in quads:
                if quad.predicate.value == _HAS_TOP_CONCEPT:
                    self._listed_as_top[quad.object].append(quad)
                    members[quad.subject] += 1
                elif quad.predicate.value in (_IN_SCHEME, _TOP_CONCEPT_OF):
                    members[quad.object] += 1
        self._main_scheme = sorted(members, key=lambda scheme: (-members[scheme], str(scheme)))[:1]

    def update(self, patch: Patch) -> None:
        changes, uses = self._changes, self._index.uses
        if uses[_IN_SCHEME]:
            for id in changes.new:
                patch.added += [_triple(self._node(id), _IN_SCHEME, s) for s in self._schemes(id)]
        moved = [edge.child for edge in (*changes.added, *changes.deleted)]
        for id in dict.fromkeys([*changes.new, *moved, *(each.term for each in changes.merged)]):
            term, concept = self._after.terms.get(id), self._node(id)
            if term and not term.parents:
                for scheme in self._schemes(id):
                    top = (
                        _triple(concept, _TOP_CONCEPT_OF, scheme),
                        _triple(scheme, _HAS_TOP_CONCEPT, concept),
                    )
                    patch.added += [quad for quad in top if uses[quad.predicate.value]]
                continue
            # A concept stays at the top of any scheme that has none of its parents.
            above = {s for parent in (term.parents if term else ()) for s in self._schemes(parent)}
            for scheme, quad in self._top_statements(concept):
                if not term or scheme in above:
                    patch.removed.add(quad)
                    if uses[_IN_SCHEME]:  # Being its top concept may be all that has said so.
                        patch.added.append(_triple(concept, _IN_SCHEME, scheme))

    def _node(self, id: str) -> NamedNode:
        return NamedNode(self._before.iri(id))

    def _top_statements(self, concept: NamedNode) -> Iterator[tuple[object, Quad]]:
        yield from ((quad.object, quad) for quad in self._index.triples(concept, _TOP_CONCEPT_OF))
        yield from ((quad.subject, quad) for quad in self._listed_as_top.get(concept, ()))

    def _schemes(self, id: str) -> list[object]:
        """Those of the nearest concept that has any: itself, one above it, or one below it."""
        relatives = [id, *self._after.children(id)]
        if id in self._after.terms:
            relatives[1:1] = self._after.ancestors(id)
        for concept in map(self._node, relatives):
            schemes = self._index.values(concept, _IN_SCHEME)
            schemes += [scheme for scheme, _ in self._top_statements(concept)]
            if schemes:
                return list(dict.fromkeys(schemes))
        return self._main_scheme


def _add_label_resources(
    patch: Patch, index: TripleIndex, changes: Changes, ontology: Ontology
) -> None:
    """Give each new label a `skosxl:Label`. The plain one stays if the file has both kinds."""
    counts: Counter[str] = Counter()
    for term in ontology.terms:
        concept = NamedNode(ontology.iri(term))
        resources = index.values(concept, SKOS_XL + "prefLabel")
        counts["plain"] += bool(index.values(concept, SKOS + "prefLabel"))
        counts["resource"] += bool(resources)
        counts["blank"] += any(isinstance(resource, BlankNode) for resource in resources)
    has_resources, has_plain, are_blank = (
        2 * counts["resource"] >= counts["plain"],
        2 * counts["plain"] >= counts["resource"],
        2 * counts["blank"] > counts["resource"],
    )
    old_labels = {
        NamedNode(ontology.iri(id)): old
        for id, (old, _) in changes.obsolete_labels(ontology).items()
    }

    def label_triples(concept: NamedNode, kind: str, text: Literal) -> Iterator[Quad]:
        if kind == "prefLabel" and concept in old_labels:
            for resource in index.values(concept, SKOS_XL + kind):
                for form in index.triples(resource, _LITERAL_FORM):
                    if not is_label(form.object, old_labels[concept]):
                        continue
                    patch.removed.add(form)
                    if isinstance(resource, NamedNode):
                        yield _triple(resource, _LITERAL_FORM, text)
                        return
                    patch.removed.add(_triple(concept, SKOS_XL + kind, resource))
                    patch.removed.update(index.by_subject[resource])
        if has_resources:
            name = f"{concept.value}-{kind}-{digest(str(text))[:8]}"
            resource = BlankNode() if are_blank else NamedNode(name)
            yield _triple(concept, SKOS_XL + kind, resource)
            yield _triple(resource, RDF + "type", NamedNode(SKOS_XL + "Label"))
            yield _triple(resource, _LITERAL_FORM, text)

    stated, patch.added = patch.added, []
    for quad in stated:
        kind = quad.predicate.value.removeprefix(SKOS)
        if kind not in _LABEL_KINDS or has_plain:
            patch.added.append(quad)
        is_named = isinstance(quad.subject, NamedNode) and isinstance(quad.object, Literal)
        if kind in _LABEL_KINDS and is_named:
            patch.added += label_triples(quad.subject, kind, quad.object)  # type: ignore[arg-type]
