"""Learning from one graph's labelled queries which ones share their answers."""

from ontograft.sparql.tuning.run import train_sparql

__all__ = ["train_sparql"]
