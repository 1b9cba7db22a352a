"""The store of review decisions: what was suggested, and what curators said about it."""

from ontograft.decisions.records import (
    Batch,
    Decision,
    GivenId,
    Item,
    Option,
    Origin,
    Subject,
    TermProposal,
    Verdict,
)
from ontograft.decisions.store import ConflictError, Store, UndoneDecision, default_store

__all__ = [
    "Batch",
    "ConflictError",
    "Decision",
    "GivenId",
    "Item",
    "Option",
    "Origin",
    "Store",
    "Subject",
    "TermProposal",
    "UndoneDecision",
    "Verdict",
    "default_store",
]
