"""What accepted rows must not do together: form a cycle, or change another ontology's terms."""

from collections.abc import Mapping, Sequence

from ontograft.export import Changes, Edge
from ontograft.ontology import Ontology
from ontograft.place.accept.rows import Row


def is_own(id: str, prefixes: Sequence[str]) -> bool:
    """Whether a term is the user's to change. With no prefixes, every term is.

    >>> is_own("EX:1", ["ex"]), is_own("EXO:1", ["EX"]), is_own("http://a.org/b", ["http://a.org/"])
    (True, False, True)
    """
    starts = tuple((p if ":" in p else f"{p}:").casefold() for p in prefixes)
    return not prefixes or id.casefold().startswith(starts)


def require_own(row: Row, id: str, ontology: Ontology, prefixes: Sequence[str]) -> None:
    if not is_own(id, prefixes):
        raise row.error(
            f"this would change {id} ({ontology.terms[id].label}), "
            f"which is outside --prefix {', '.join(prefixes)}"
        )


def refuse_cycles(changes: Changes, ontology: Ontology, origins: Mapping[Edge, Row]) -> None:
    """`origins` gives the row behind each new edge. Cycles that were there already may stay."""
    for edge, row in origins.items():
        if edge.child == edge.parent:
            raise row.error(f"{changes.name(edge.child, ontology)} cannot be its own parent")
    for cycle in map(set, changes.applied_to(ontology).cycles):
        rows = [row for edge, row in origins.items() if {edge.child, edge.parent} <= cycle]
        if rows:
            names = ", ".join(changes.name(id, ontology) for id in sorted(cycle)[:8])
            places = ", ".join(dict.fromkeys(row.place for row in rows[:8]))
            raise rows[0].error(f"accepting {places} makes a cycle of {names}")
