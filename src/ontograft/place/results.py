"""What `Placer` gives back: for each new term its status, and its ranked positions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ontograft.core.suggestions import Suggestions
from ontograft.decisions import TermProposal
from ontograft.ontology import Term

NEW = "new"
HOMONYM = "homonym"
EXISTS = "exists"
OBSOLETE = "obsolete"
DUPLICATE = "duplicate"
NO_FIT = "no fit"
EMPTY = "empty"
ERROR = "error"
PLACEABLE = (NEW, HOMONYM)


@dataclass(frozen=True, slots=True)
class Position:
    """A place for a new term.

    Attributes:
        parent: The term above it; None for a new root.
        child: The term that would move below it; None for a leaf slot.
        confidence: The probability that this position is right.
        evidence: Why, in words.
    """

    parent: Term | None
    child: Term | None
    confidence: float
    evidence: str


@dataclass(frozen=True)
class Placement:
    """A new term with its ranked positions.

    Attributes:
        status: "new", "homonym", "exists", "obsolete", "duplicate", "no fit", "empty" or "error".
        match: The term or earlier row with the same name; for an obsolete term, its replacement
            if it has one.
        proposals: Its other relations, a logical definition and a drafted definition, for its
            first position.
    """

    term: Term
    status: str
    match: Term | None
    positions: Sequence[Position]
    proposals: tuple[TermProposal, ...] = ()

    @property
    def best(self) -> Position:
        """The first-ranked position."""
        return self.positions[0]


class Placements(Suggestions[Placement]):
    """The placements of a sheet's terms, in its order.

    A threshold takes a term only if it is new or a homonym, its best position is a leaf slot, and
    its parent exists or is taken too.
    """

    job = "place"
