"""CoSTC's ranking: a bi-encoder scores every candidate position by its cosine to the query.

A position is encoded as the descriptions of its parent, its child and one sibling.
"""

import re
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ontograft.encoding import Encoder
from ontograft.errors import LimitError, ModelError
from ontograft.hierarchy.graph import NO_TERM, NodePosition, number_terms
from ontograft.hierarchy.ranking import PositionRanking
from ontograft.ontology import Ontology, Term
from ontograft.place.costc.settings import PAPERS_POSITION
from ontograft.ranking.calibration import Calibration
from ontograft.ranking.topk import top_k

RECIPE = "costc"
MAX_POSITIONS = 2_000_000
# Tokenizers drop line breaks, so without a word here a leaf slot's sibling would read as a child.
_NO_TERM_TEXT = "none"
_ROLE = re.compile(r"\{(parent|child|sibling)\}")
_POSITIONS_AT_ONCE = 16_384
_QUERIES_AT_ONCE = 512
_RESULTS_AT_ONCE = 2_000_000


def description(term: Term) -> str:
    """The definition, after the label unless it opens with that."""
    if term.definition.casefold().startswith(term.label.casefold()):
        return term.definition
    return f"{term.label}: {term.definition}" if term.definition else term.label


class CandidatePositions:
    """Every ancestor-descendant pair, every leaf slot, and a new root above any term or none.

    Attributes:
        pairs: The (parent, child) nodes of each position.
        hops: The length of the shortest path between them; 1 for a leaf slot.
    """

    def __init__(
        self, ontology: Ontology, fixed_sibling: bool = False, template: str = PAPERS_POSITION
    ) -> None:
        self.terms, hierarchy = number_terms(ontology.terms.values())
        self.hierarchy = hierarchy.without_shortcuts()
        self.descriptions = [_NO_TERM_TEXT, *map(description, self.terms[1:])]
        self._fixed_sibling = fixed_sibling
        self._template = template
        self.pairs: list[NodePosition] = []
        self.hops: list[int] = []
        for parent in range(len(self.terms)):
            for child, hops in [(NO_TERM, 1), *self._descendants(parent)]:
                self.pairs.append((parent, child))
                self.hops.append(hops)
            if len(self.pairs) > MAX_POSITIONS:
                raise LimitError(
                    f"CoSTC encodes every position, and this ontology has more than the limit of "
                    f"{MAX_POSITIONS:,}; use the default recipe"
                )

    def ids(self, position: NodePosition) -> tuple[str, str]:
        parent, child = position
        return self.terms[parent].id, self.terms[child].id

    def text(self, position: NodePosition) -> str:
        """The text for ranking. Its sibling follows from the texts, so vectors can be cached."""
        text_hash = zlib.crc32(self._text_with(position, NO_TERM).encode(errors="replace"))
        siblings = self._siblings(position, NO_TERM)
        return self._text_with(position, siblings[text_hash % len(siblings)])

    def training_text(self, position: NodePosition, query: int, draw: float) -> str:
        """With the sibling that a draw from [0, 1) picks. The query would give the answer away."""
        siblings = self._siblings(position, query)
        return self._text_with(position, siblings[int(draw * len(siblings))])

    def two_views(self, position: NodePosition, random: np.random.Generator) -> tuple[str, str]:
        """With two different siblings, if there are two."""
        siblings = random.permutation(self._siblings(position, NO_TERM))
        return self._text_with(position, siblings[0]), self._text_with(position, siblings[-1])

    def _siblings(self, position: NodePosition, query: int) -> list[int]:
        parent, child = position
        siblings = [node for node in self.hierarchy.children[parent] if node not in (child, query)]
        return (siblings[:1] if self._fixed_sibling else siblings) or [NO_TERM]

    def _text_with(self, position: NodePosition, sibling: int) -> str:
        nodes = {"parent": position[0], "child": position[1], "sibling": sibling}
        return _ROLE.sub(lambda role: self.descriptions[nodes[role[1]]], self._template)

    def _descendants(self, node: int) -> Iterator[tuple[int, int]]:
        """Each descendant with its distance, by breadth-first search."""
        seen = {node}
        level = {node}
        hops = 0
        while level := {c for n in level for c in self.hierarchy.children[n]} - seen:
            seen |= level
            hops += 1
            yield from ((child, hops) for child in sorted(level))


class _BestPositions:
    """The running top `k` of some queries, as one batch of positions after another is scored."""

    def __init__(self, queries: int, k: int) -> None:
        self._k = k
        self.indices = np.empty((queries, 0), int)
        self.cosines = np.empty((queries, 0), np.float32)

    def update(self, cosines: np.ndarray, first_index: int) -> None:
        columns = top_k(cosines, self._k)
        indices = np.hstack([self.indices, first_index + columns])
        merged = np.hstack([self.cosines, np.take_along_axis(cosines, columns, axis=1)])
        kept = top_k(merged, self._k)
        self.indices = np.take_along_axis(indices, kept, axis=1)
        self.cosines = np.take_along_axis(merged, kept, axis=1)


class CostcRanker:
    """Places terms with a model from `train_costc`, or with any encoder that pools at the mask.

    Args:
        ontology: The ontology to place terms in.
        encoder: The model.

    Raises:
        ModelError: If the model is of another recipe, or pools in another way.
        LimitError: If the ontology has more than `MAX_POSITIONS` positions.

    Examples:
        >>> tea = Ontology([Term("tea", "tea"), Term("green", "green tea", parents=("tea",))])
        >>> ranker = CostcRanker(tea, Encoder(pooling="mask"))
        >>> [best] = ranker.rank([Term("", "sencha")], k=2)
        >>> len(ranker), len(best)
        (6, 2)
    """

    def __init__(self, ontology: Ontology, encoder: Encoder) -> None:
        job = encoder.settings.job
        if encoder.settings.pooling != "mask" or (job and job.get("recipe") != RECIPE):
            raise ModelError(
                "CoSTC ranks only with a model from its own recipe, or an untrained one that "
                "pools at the mask token"
            )
        self._encoder = encoder
        self._calibration = job.get("calibration")
        self._positions = CandidatePositions(
            ontology, job.get("sibling") == "fixed", job.get("position", PAPERS_POSITION)
        )

    def __len__(self) -> int:
        """The number of candidate positions."""
        return len(self._positions.pairs)

    def rank(self, queries: Sequence[Term], k: int = 10) -> list[list[tuple[str, str, float]]]:
        """Rank the positions of some new terms.

        Args:
            queries: The new terms.
            k: How many positions to give for each.

        Returns:
            Each query's best (parent id, child id, cosine), with "" for no parent or no child.
        """
        if not queries:
            return []
        pairs = self._positions.pairs
        vectors = self._encoder.encode([description(query) for query in queries])
        groups = np.array_split(vectors, range(_QUERIES_AT_ONCE, len(vectors), _QUERIES_AT_ONCE))
        best = [_BestPositions(len(group), k) for group in groups]
        for start in range(0, len(pairs), _POSITIONS_AT_ONCE):
            batch = pairs[start : start + _POSITIONS_AT_ONCE]
            candidates = self._encoder.encode([self._positions.text(pair) for pair in batch])
            for group, running in zip(groups, best, strict=True):
                running.update(group @ candidates.T, start)
        return [
            [
                (*self._positions.ids(pairs[index]), float(cosine))
                for index, cosine in zip(indices, cosines, strict=True)
            ]
            for running in best
            for indices, cosines in zip(running.indices, running.cosines, strict=True)
        ]

    def confidence(self, cosines: ArrayLike) -> np.ndarray:
        """Turn cosines from `rank` into probabilities, by Platt scaling on held-out terms.

        Args:
            cosines: One cosine, or an array of them.

        Returns:
            For each, the probability that a position with that cosine is right.

        Raises:
            ModelError: If the model was not trained by `train_costc`.
        """
        if not self._calibration:
            raise ModelError("this model has no calibration; train it with the CoSTC recipe")
        return Calibration(**self._calibration)(cosines)


class CostcEngine:
    """A `CostcRanker` behind the interface of `PlacementEngine`.

    As in the paper, each new term is placed on its own, so `together` changes nothing.
    """

    def __init__(self, ontology: Ontology, encoder: Encoder) -> None:
        self.terms, self.hierarchy = number_terms(ontology.terms.values())
        self.encoder = encoder
        self._ranker = CostcRanker(ontology, encoder)

    def for_ontology(self, ontology: Ontology) -> "CostcEngine":
        return CostcEngine(ontology, self.encoder)

    def rank(
        self, queries: Sequence[Term], together: bool, allowed: np.ndarray | None, depth: int
    ) -> list[PositionRanking]:
        node_of = {term.id: node for node, term in enumerate(self.terms)}
        # A branch is picked out after ranking, so that needs all positions.
        is_limited = allowed is not None and not allowed[: len(self.terms)].all()
        k = len(self._ranker) if is_limited or depth >= len(self.terms) else 4 * depth
        step = max(_RESULTS_AT_ONCE // min(k, len(self._ranker)), 1)
        rankings = []
        for start in range(0, len(queries), step):
            for ranked in self._ranker.rank(queries[start : start + step], k):
                above, below, cosines = zip(*ranked, strict=True)
                parents, children = (
                    np.array([node_of[id] for id in ids]) for ids in (above, below)
                )
                confidence = self._ranker.confidence(cosines)
                ranking = PositionRanking(parents, children, confidence)
                rankings.append(ranking if allowed is None else ranking.filtered(allowed[parents]))
        return rankings
