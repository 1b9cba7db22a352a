"""Edits to an ontology, in the one form that every change-file writer takes."""

from dataclasses import dataclass

from ontograft.ontology import Term


@dataclass(frozen=True, slots=True, order=True)
class Edge:
    child: str
    parent: str


@dataclass(frozen=True)
class Changes:
    """New terms (each with its `parents`), and edges added to or deleted from existing terms."""

    new_terms: tuple[Term, ...] = ()
    added: tuple[Edge, ...] = ()
    deleted: tuple[Edge, ...] = ()
