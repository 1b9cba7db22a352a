"""Teaching an encoder the logic of triplets, without moving what the real jobs rely on."""

from ontograft.audit.tuning.recipe import train_triplets
from ontograft.audit.tuning.settings import TripletSettings

__all__ = ["TripletSettings", "train_triplets"]
