"""What `check` gives back: likely faults, each with the change that would mend it."""

from dataclasses import dataclass

from ontograft.core.suggestions import Suggestions
from ontograft.ontology import Term

WRONG_PARENT = "wrong parent"
EXTRA_PARENT = "extra parent"
BROAD_PARENT = "broad parent"
MISSING_PARENT = "missing parent"
DEFINITION_MISMATCH = "definition mismatch"
IMPLIED_PARENT = "implied parent"
REDUNDANT_PARENT = "redundant parent"
DISJOINT_PARENTS = "disjoint parents"
DUPLICATE = "duplicate"

# The kinds of finding that a model ranks, and that the axioms alone decide.
LEARNT = (WRONG_PARENT, EXTRA_PARENT, BROAD_PARENT, MISSING_PARENT, DEFINITION_MISMATCH)
LOGICAL = (IMPLIED_PARENT, REDUNDANT_PARENT, DISJOINT_PARENTS)
FINDING_KINDS = (*LEARNT, *LOGICAL, DUPLICATE)
# These only drop a parent. What they propose is a parent that the term keeps.
REMOVALS = (EXTRA_PARENT, REDUNDANT_PARENT, DISJOINT_PARENTS)


@dataclass(frozen=True)
class Finding:
    """A likely fault, and the change that would mend it.

    Attributes:
        term: The term that would change.
        kind: "wrong parent", "extra parent", "broad parent", "missing parent", "definition
            mismatch", "implied parent", "redundant parent", "disjoint parents" or "duplicate".
        confidence: The probability that curators would make this change.
        evidence: Why, in words.
        current: The parent to drop, if any.
        proposed: The parent to use, add or keep, or the term to merge this one into.
    """

    term: Term
    kind: str
    confidence: float
    evidence: str
    current: Term | None
    proposed: Term

    @property
    def fix(self) -> str:
        """The change, in words.

        >>> rum, fish, spirit = (Term(name, name) for name in ("rum", "fish", "spirit"))
        >>> Finding(rum, EXTRA_PARENT, 0.2, "", fish, spirit).fix
        'take out of fish, and keep under spirit'
        """
        if self.kind == DUPLICATE:
            return f"merge into {self.proposed.label}"
        if not self.current:
            return f"also put under {self.proposed.label}"
        if self.kind in REMOVALS:
            return f"take out of {self.current.label}, and keep under {self.proposed.label}"
        return f"move from {self.current.label} to {self.proposed.label}"


class Findings(Suggestions[Finding]):
    """An ontology's findings, the likeliest first.

    A threshold takes every finding that reaches it, but for disjoint parents. These delete edges,
    and a confident finding can be wrong.
    """

    job = "check"
