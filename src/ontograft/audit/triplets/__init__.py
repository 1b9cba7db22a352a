"""Logic triplets: a fact of an ontology, the same fact in other words, and a false one."""

from ontograft.audit.triplets.building import make_triplets
from ontograft.audit.triplets.records import (
    SPLITS,
    Triplet,
    TripletSet,
    read_records,
    read_triplets,
)
from ontograft.audit.triplets.sources import Source

__all__ = [
    "SPLITS",
    "Source",
    "Triplet",
    "TripletSet",
    "make_triplets",
    "read_records",
    "read_triplets",
]
