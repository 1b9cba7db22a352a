"""The pairs that are settled before any scoring, and what that makes of every other pair."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ontograft.alignment.candidates import same_labels
from ontograft.alignment.nodes import Nodes, as_pairs
from ontograft.alignment.references import Pair, same_terms


@dataclass(frozen=True)
class Roles:
    """Masks over pairs. A `miss` joins an open node to one that is taken."""

    anchor: np.ndarray
    open: np.ndarray
    miss: np.ndarray
    accepted: np.ndarray
    rejected: np.ndarray
    certain: np.ndarray
    barred: np.ndarray


class Anchors:
    """Accepted pairs, then terms with one IRI, then terms with a label that only they share.

    Args:
        withdrawn: Nodes that take no partner but an accepted one.

    Attributes:
        twin: For each node, the one that it is anchored to, or itself.
    """

    def __init__(
        self,
        nodes: Nodes,
        accepted: Collection[Pair] = (),
        rejected: Collection[Pair] = (),
        withdrawn: Collection[int] = (),
    ) -> None:
        self._nodes, self.accepted, self.rejected = nodes, set(accepted), set(rejected)
        self._withdrawn = {*withdrawn, *chain.from_iterable(accepted)}
        self.twin = np.arange(nodes.count)
        self.pairs: list[Pair] = []
        self._add(sorted(accepted))
        self.identical = set(filter(self._allows, same_terms(nodes)))
        self._add(sorted(self.identical))
        self._add(filter(self._allows, same_labels(nodes, self.twin)))
        self.is_open = self.twin == np.arange(nodes.count)
        self.is_open[[*self._withdrawn]] = False

    def _allows(self, pair: Pair) -> bool:
        return pair not in self.rejected and self._withdrawn.isdisjoint(pair)

    def _add(self, pairs: Iterable[Pair]) -> None:
        for a, b in pairs:
            if self.twin[a] == a and self.twin[b] == b:
                self.twin[a], self.twin[b] = b, a
                self.pairs.append((a, b))

    def roles(self, pairs: np.ndarray) -> Roles:
        codes = self._nodes.codes(pairs)
        accepted, rejected, identical = (
            np.isin(codes, self._nodes.codes(as_pairs(some)))
            for some in (self.accepted, self.rejected, self.identical)
        )
        open_ends = np.where(rejected, 0, self.is_open[pairs].sum(axis=1))
        withdrawn = np.isin(pairs, [*self._withdrawn]).any(axis=1)
        return Roles(
            anchor=self.twin[pairs[:, 0]] == pairs[:, 1],
            open=open_ends == 2,
            miss=open_ends == 1,
            accepted=accepted,
            rejected=rejected,
            certain=accepted | identical,
            barred=(rejected | withdrawn) & ~accepted,
        )
