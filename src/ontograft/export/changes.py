"""Edits to an ontology, in the one form that every change-file writer takes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ontograft.ontology import Expression, Label, Ontology, Restriction, Synonym, Term

OBSOLETE = "obsolete "


@dataclass(frozen=True, slots=True, order=True)
class Edge:
    """A link from a term to one of its parents, by their ids."""

    child: str
    parent: str


@dataclass(frozen=True, slots=True, order=True)
class Merge:
    """A duplicate that becomes obsolete. Its edges are moved by `added` and `deleted`."""

    term: str
    replacement: str


@dataclass(frozen=True, slots=True, order=True)
class NewSynonym:
    """An exact synonym for an existing term."""

    term: str
    text: str


@dataclass(frozen=True)
class Changes:
    """New terms, and edits to existing terms. Each field is kept sorted and without repeats.

    Attributes:
        new_terms: The terms to create. Each has its `parents`, and may have `restrictions`, a
            logical definition in `defined_as`, translations in `labels` and `foreign_synonyms`,
            `definition_sources`, a `comment`, `xrefs`, a `namespace` and `annotations`.
        added: New edges of existing terms. A move is an added edge and a deleted one.
        deleted: The edges to remove.
        merged: The duplicates to make obsolete.
        synonyms: New synonyms of existing terms.
        evidence: Why each term is changed, by its id. It plays no part in comparisons.

    >>> tea = Ontology([Term("EX:1", "tea")])
    >>> changes = Changes(new_terms=(Term("EX:2", "oolong", parents=("EX:1",)),))
    >>> changes.applied_to(tea).children("EX:1")
    ('EX:2',)
    """

    new_terms: tuple[Term, ...] = ()
    added: tuple[Edge, ...] = ()
    deleted: tuple[Edge, ...] = ()
    merged: tuple[Merge, ...] = ()
    synonyms: tuple[NewSynonym, ...] = field(default=(), kw_only=True)
    evidence: Mapping[str, str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        terms = map(_with_sorted_parents, self.new_terms)
        object.__setattr__(self, "new_terms", tuple(sorted(terms, key=lambda term: term.id)))
        for name in ("added", "deleted", "merged", "synonyms"):
            object.__setattr__(self, name, tuple(sorted(set(getattr(self, name)))))

    @cached_property
    def new(self) -> dict[str, Term]:
        """The new terms by id."""
        return {term.id: term for term in self.new_terms}

    @cached_property
    def edits(self) -> tuple[Term, ...]:
        """What is added to each existing term: only its new parents, synonyms and replacement."""
        new_parents = by_child(self.added)
        replaced = {merge.term: (merge.replacement,) for merge in self.merged}
        new_synonyms = defaultdict(list)
        for synonym in self.synonyms:
            new_synonyms[synonym.term].append(Synonym(synonym.text))
        return tuple(
            Term(
                id,
                label="",
                synonyms=tuple(new_synonyms.get(id, ())),
                parents=tuple(new_parents.get(id, ())),
                obsolete=id in replaced,
                replaced_by=replaced.get(id, ()),
            )
            for id in sorted({*new_parents, *replaced, *new_synonyms})
        )

    def label(self, id: str, ontology: Ontology) -> str:
        """The label of a new or existing term, on one line."""
        term = self.new.get(id) or ontology.terms.get(id) or ontology.obsolete.get(id)
        return " ".join(term.label.split()) if term else ""

    def obsolete_labels(self, ontology: Ontology) -> dict[str, tuple[Label, Label]]:
        """The old and new label of each merged term, by its id.

        By OBO convention the new one opens with "obsolete ". That word is English, so a label in
        another language stays as it is.
        """
        renamed = {}
        for term in (ontology.terms[merge.term] for merge in self.merged):
            for label in term.labels:
                is_english = label.language.lower().partition("-")[0] in ("", "en")
                if is_english and label.text == term.label and not label.text.startswith(OBSOLETE):
                    renamed[term.id] = label, replace(label, text=OBSOLETE + label.text)
        return renamed

    def name(self, id: str, ontology: Ontology) -> str:
        """An id with its label, on one line, for a comment or a message."""
        return " ".join(f"{id} ({self.label(id, ontology)})".split())

    def summary(self) -> str:
        """How many changes there are of each sort; empty if there are none.

        >>> Changes(new_terms=(Term("EX:2", "oolong"),)).summary()
        'new terms: 1'
        """
        sorts = {
            "new terms": self.new_terms,
            "parents added": self.added,
            "parents removed": self.deleted,
            "terms merged": self.merged,
            "synonyms added": self.synonyms,
        }
        counts = (f"{name}: {len(changes):,}" for name, changes in sorts.items() if changes)
        return ", ".join(counts)

    def describe(self, edge: Edge, ontology: Ontology) -> str:
        """An edge in words, such as "EX:2 (oolong) is a EX:1 (tea)"."""
        names = self.name(edge.child, ontology), self.name(edge.parent, ontology)
        relation = ontology.relation_label(ontology.relation) if ontology.relation else "is a"
        return f" {' '.join(relation.split())} ".join(names)

    def in_words(self, expression: Restriction | Expression, ontology: Ontology) -> str:
        """A relation or a logical definition by its labels, as "hair and part of some sepal"."""
        if isinstance(expression, Restriction):
            relation = " ".join(ontology.relation_label(expression.property).split())
            return f"{relation} some {self.label(expression.filler, ontology) or expression.filler}"
        genera = (self.label(id, ontology) or id for id in expression.classes)
        links = (self.in_words(link, ontology) for link in expression.restrictions)
        return " and ".join((*genera, *links))

    def applied_to(self, ontology: Ontology) -> Ontology:
        """A copy of the ontology with these changes made."""
        terms = {**ontology.terms, **self.new}
        for child, deleted_parents in by_child(self.deleted).items():
            kept = tuple(parent for parent in terms[child].parents if parent not in deleted_parents)
            terms[child] = replace(terms[child], parents=kept)
        for edit in self.edits:
            term = replace(terms[edit.id], parents=terms[edit.id].parents + edit.parents)
            term = replace(term, synonyms=term.synonyms + edit.synonyms)
            if edit.obsolete:
                term = replace(term, obsolete=True, replaced_by=edit.replaced_by)
            terms[edit.id] = term
        for id, (_, label) in self.obsolete_labels(ontology).items():
            terms[id] = replace(terms[id], label=label.text)
        return ontology.with_terms(terms.values())

    @classmethod
    def creating(cls, ontology: Ontology) -> "Changes":
        """The changes that create every term of an ontology, with which to convert it.

        A conversion holds names, definitions and one hierarchy.
        """
        terms = (
            Term(
                term.id,
                term.label,
                term.definition,
                tuple(Synonym(synonym.text, synonym.scope) for synonym in term.synonyms),
                parents=() if term.obsolete else term.parents,
                obsolete=term.obsolete,
                replaced_by=term.replaced_by,
            )
            for term in (*ontology.terms.values(), *ontology.obsolete.values())
        )
        return cls(new_terms=tuple(terms))


def translations(term: Term) -> list[Label]:
    """A new term's labels in other languages."""
    return [label for label in term.labels if label.language]


def links_of(term: Term) -> list[Restriction]:
    """A term's relations, and those in its logical definitions."""
    return [*term.restrictions, *(link for each in term.defined_as for link in each.restrictions)]


def named_terms(term: Term) -> list[str]:
    """The ids of the other terms that a new or edited term's statements name."""
    genera = (id for expression in term.defined_as for id in expression.classes)
    return [*term.parents, *genera, *(link.filler for link in links_of(term)), *term.replaced_by]


def by_child(edges: Iterable[Edge]) -> dict[str, list[str]]:
    """The parents in some edges, by child."""
    parents = defaultdict(list)
    for edge in edges:
        parents[edge.child].append(edge.parent)
    return dict(parents)


def _with_sorted_parents(term: Term) -> Term:
    parents = tuple(sorted(set(term.parents)))
    return term if parents == term.parents else replace(term, parents=parents)
