"""Running the batch runner's tasks on a Dask scheduler. Only `Cluster()` imports Dask."""

from ontograft.cluster.connection import Cluster

__all__ = ["Cluster"]
