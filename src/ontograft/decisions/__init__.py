"""The store of review decisions: what was suggested, and what curators said about it."""

from ontograft.decisions.records import Batch, Decision, Item, Kind, Option, Subject, Verdict
from ontograft.decisions.store import ConflictError, Store, is_store

__all__ = [
    "Batch",
    "ConflictError",
    "Decision",
    "Item",
    "Kind",
    "Option",
    "Store",
    "Subject",
    "Verdict",
    "is_store",
]
