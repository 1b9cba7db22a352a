"""The option that names a cluster, for every command that can use one."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ontograft.cluster import Cluster

ClusterAddress = Annotated[
    str | None,
    Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler: tcp://HOST:8786."),
]


def connected(address: str | None) -> "AbstractContextManager[Cluster | None]":
    if address is None:
        return nullcontext()
    from ontograft.cluster import Cluster

    return Cluster(address)
