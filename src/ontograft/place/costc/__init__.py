"""CoSTC: contrastive representation learning for self-supervised taxonomy completion.

Ranking needs no torch. Training is in `ontograft.place.costc.training`.
"""

from ontograft.place.costc.ranker import CostcRanker
from ontograft.place.costc.settings import CostcSettings

__all__ = ["CostcRanker", "CostcSettings"]
