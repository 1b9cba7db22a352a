"""Contrastive and ranking losses. A stage takes several, and adds them up by their weights.

Each is a function of one batch's vectors, and of masks that say which pairs are true.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize, relu, softplus

# A bank's vectors are old, so the negatives that only just miss the cut are kept too.
_SPARE_NEGATIVES = 2
# The share of InfoNCE's push that the negatives which are left out may have between them.
_NEGLIGIBLE_PUSH = 0.05


@dataclass
class EmbeddedBatch:
    """A batch's pooled vectors, not yet normalised, and masks by anchor and candidate.

    Attributes:
        positive: Each anchor's positives.
        negative: Each anchor's own listed negatives.
        true: Its positives and other known matches.
        base: Gives the base model's vectors of some texts, which are numbered from the anchors
            on to the candidates.
    """

    anchors: Tensor
    candidates: Tensor
    positive: Tensor
    negative: Tensor
    true: Tensor
    base: Callable[[Sequence[int]], Tensor] | None = None

    @cached_property
    def reference(self) -> "EmbeddedBatch":
        """The same texts as the base model sees them."""
        assert self.base is not None
        count = len(self.anchors)
        fixed = self.base(range(count + len(self.candidates)))
        return replace(self, anchors=fixed[:count], candidates=fixed[count:])

    @cached_property
    def cosines(self) -> Tensor:
        return normalize(self.anchors, dim=1) @ normalize(self.candidates, dim=1).T

    def gaps(self, scores: Tensor) -> Tensor:
        """For each (anchor, positive, negative), the positive's score minus the negative's."""
        rows, columns = self.positive.nonzero(as_tuple=True)
        return (scores[rows, columns, None] - scores[rows])[self.negative[rows]]


@dataclass(frozen=True, kw_only=True)
class Loss(ABC):
    """The base of all losses.

    Attributes:
        weight: Its factor in the sum of a stage's losses.
        needs_reference: Whether it reads the base model's vectors.
    """

    weight: float = 1.0
    needs_reference: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        """The loss, before its weight."""

    def needed_pairs(self, batch: EmbeddedBatch) -> Tensor:
        """A mask of the positives and negatives without which the gradients would differ."""
        return batch.positive | batch.negative


@dataclass(frozen=True, kw_only=True)
class InfoNCE(Loss):
    """Cross-entropy with in-batch negatives, also known as multiple negatives ranking loss.

    Each positive competes with every text in the batch that is not known to be true.

    Attributes:
        temperature: Divides the cosines before the softmax.
    """

    temperature: float = 0.05

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        logits = batch.cosines / self.temperature
        # Finite, so that an anchor with no negative has a gradient of zero and not NaN.
        log_sum_of_negatives = logits.masked_fill(batch.true, -1e9).logsumexp(dim=1, keepdim=True)
        return _mean(softplus(log_sum_of_negatives - logits)[batch.positive])

    def needed_pairs(self, batch: EmbeddedBatch) -> Tensor:
        """All but the easiest negatives. None has a gradient of zero, so this is approximate."""
        logits = batch.cosines / self.temperature
        rivals = logits.masked_fill(batch.true, -1e9)
        errors = (rivals.logsumexp(dim=1, keepdim=True) - logits).sigmoid() * batch.positive
        push = errors.sum(dim=1) @ rivals.softmax(dim=1)
        is_positive = batch.positive.any(dim=0)
        ascending, order = push.masked_fill(is_positive, 0).sort(stable=True)
        matters = (ascending.cumsum(dim=0) > _NEGLIGIBLE_PUSH * push.sum())[order.argsort()]
        return batch.positive | (batch.negative & matters)


@dataclass(frozen=True, kw_only=True)
class Margin(Loss):
    """The contrastive loss: d² for each positive, and max(0, margin - d)² for each negative.

    d is 1 - cosine. The terms are summed for each anchor.

    Attributes:
        margin: The distance beyond which a negative costs nothing.
        hard_only: Count only the pairs that are out of order: a negative nearer than the farthest
            positive, or a positive farther than the nearest negative.
    """

    margin: float = 0.4
    hard_only: bool = False

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        distance = 1 - batch.cosines
        positive, negative = self._counted(batch)
        pull = distance[positive].square().sum()
        push = (self.margin - distance[negative]).square().sum()
        return (pull + push) / len(distance)

    def needed_pairs(self, batch: EmbeddedBatch) -> Tensor:
        """Those that count, and the hardest of the rest, which decide what is out of order."""
        positive, negative = self._counted(batch)
        by_nearness = _ranks(-batch.cosines, batch.negative)
        spare = by_nearness < negative.sum(dim=1, keepdim=True) + _SPARE_NEGATIVES
        farthest = _ranks(batch.cosines, batch.positive) == 0
        return positive | (batch.positive & farthest) | (batch.negative & spare)

    def _counted(self, batch: EmbeddedBatch) -> tuple[Tensor, Tensor]:
        """The masks of the positives and of the negatives that add to the loss."""
        distance = 1 - batch.cosines
        positive = batch.positive
        negative = batch.negative
        if self.hard_only:
            farthest = distance.masked_fill(~positive, -torch.inf).amax(dim=1, keepdim=True)
            nearest = distance.masked_fill(~negative, torch.inf).amin(dim=1, keepdim=True)
            positive, negative = positive & (distance > nearest), negative & (distance < farthest)
        # Written so that a distance that is not a number counts, and shows in the loss.
        return positive, negative & ~(distance >= self.margin)


@dataclass(frozen=True, kw_only=True)
class Triplet(Loss):
    """The triplet loss: a hinge on cosine distance.

    Attributes:
        margin: How much farther than a positive each negative should be.
    """

    margin: float = 0.3

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        return _mean(relu(self.margin - batch.gaps(batch.cosines)))


@dataclass(frozen=True, kw_only=True)
class PoincareTriplet(Loss):
    """The triplet hinge on distance in the Poincaré ball.

    Attributes:
        margin: How much farther than a positive each negative should be.
        curvature: By default 1 / dimensions, so that a vector's length, which can stand for
            depth, fits in the ball.
        unit_vectors: Normalise first, so that the distance orders pairs as the cosine does.
    """

    margin: float = 0.3
    curvature: float | None = None
    unit_vectors: bool = False

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        c = self.curvature or 1 / batch.anchors.shape[1]
        u, v = (self._clip_to_ball(vectors, c) for vectors in (batch.anchors, batch.candidates))
        u2, v2 = u.square().sum(dim=1)[:, None], v.square().sum(dim=1)[None, :]
        stretch = 2 * c * (u2 + v2 - 2 * u @ v.T) / ((1 - c * u2) * (1 - c * v2))
        distance = torch.acosh(1 + stretch.clamp(min=1e-12)) / c**0.5
        return _mean(relu(self.margin - batch.gaps(-distance))).float()

    def _clip_to_ball(self, vectors: Tensor, curvature: float) -> Tensor:
        vectors = vectors.double()  # Near the rim, single precision has no digits left.
        if self.unit_vectors:
            vectors = normalize(vectors, dim=1)
        return vectors.renorm(p=2, dim=0, maxnorm=(1 - 1e-5) / curvature**0.5)


@dataclass(frozen=True, kw_only=True)
class DPO(Loss):
    """Direct preference optimisation: prefer the positive by more than the base model does.

    Attributes:
        beta: Scales the gain in the gap between the two cosines, before the logistic loss.
    """

    beta: float = 0.1
    needs_reference: ClassVar[bool] = True

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        gain = batch.gaps(batch.cosines - batch.reference.cosines)
        return _mean(softplus(-self.beta * gain))


@dataclass(frozen=True, kw_only=True)
class Keep(Loss):
    """Self-distillation: the cosine distance to the base model's vector.

    It applies to each anchor that has no positive, and keeps those texts' vectors in place.
    """

    needs_reference: ClassVar[bool] = True

    def __call__(self, batch: EmbeddedBatch) -> Tensor:
        assert batch.base is not None
        rows = (~batch.positive.any(dim=1)).nonzero().flatten().tolist()
        return _mean(1 - cosine_similarity(batch.anchors[rows], batch.base(rows)))


def _ranks(values: Tensor, mask: Tensor) -> Tensor:
    """Each value's place in its row, from 0 for the least. Those outside the mask come last."""
    return values.masked_fill(~mask, torch.inf).argsort(dim=1, stable=True).argsort(dim=1)


def _mean(values: Tensor) -> Tensor:
    """Zero when there are none, as in a batch that lists no negative."""
    return values.sum() / max(len(values), 1)
