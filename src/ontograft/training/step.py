"""One optimiser step: a batch of examples to vectors, to a loss, and by AdamW to new weights."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ontograft.encoding.tokenizer import TokenizedText
from ontograft.errors import ModelError
from ontograft.training.devices import Devices
from ontograft.training.examples import Example
from ontograft.training.losses import EmbeddedBatch, Loss
from ontograft.training.model import TrainableEncoder
from ontograft.training.plan import Stage

_MAX_GRADIENT_NORM = 1.0


class _Input(NamedTuple):
    """A text as it is encoded. A dropout view is encoded apart from the anchor that it repeats."""

    text: str
    role: str | None
    max_tokens: int | None
    is_dropout_view: bool = False


class BatchLayout:
    """A batch's texts, and its masks by anchor and candidate.

    Attributes:
        inputs: The anchors, and then each candidate once.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        candidates: dict[_Input, int] = {}

        def columns(example: Example, texts: Iterable[str]) -> list[int]:
            _, role = example.roles
            limit = example.max_tokens
            inputs = (_Input(text, role, limit, text == example.anchor) for text in texts)
            return [candidates.setdefault(each, len(candidates)) for each in inputs]

        positives = [columns(example, example.positives) for example in examples]
        negatives = [
            columns(example, (text for text in example.negatives if text not in example.known))
            for example in examples
        ]
        self._masks = np.zeros((3, len(examples), len(candidates)), bool)
        is_positive, is_negative, is_true = self._masks
        for row, example in enumerate(examples):
            is_positive[row, positives[row]] = True
            is_negative[row, negatives[row]] = True
            is_true[row] = [candidate.text in example.known for candidate in candidates]
        self._anchors = [_Input(each.anchor, each.roles[0], each.max_tokens) for each in examples]
        self._candidates = list(candidates)
        self.inputs = [*self._anchors, *candidates]

    def with_vectors(self, vectors: Tensor) -> EmbeddedBatch:
        """The batch, given a vector for each of `inputs`."""
        count = len(self._anchors)
        positive, negative, true = torch.from_numpy(self._masks).to(vectors.device)
        return EmbeddedBatch(vectors[:count], vectors[count:], positive, negative, true)

    def candidate_texts(self, mask: Iterable[bool]) -> set[str]:
        return {candidate.text for candidate in compress(self._candidates, mask)}


def embed_batch(
    examples: Sequence[Example],
    model: TrainableEncoder,
    devices: Devices,
    reference: TrainableEncoder | None = None,
) -> EmbeddedBatch:
    """Vectors and masks for a batch. Texts with the same tokens are encoded once."""
    layout = BatchLayout(examples)
    distinct, rows = tokenize_inputs(layout.inputs, model)
    batch = layout.with_vectors(devices.embed_sharded(distinct, model.embed)[rows])
    if reference:

        @torch.no_grad()
        def base(texts: Sequence[int]) -> Tensor:
            wanted, order = np.unique(np.array(rows)[list(texts)], return_inverse=True)
            return devices.embed_sharded([distinct[row] for row in wanted], reference.embed)[order]

        batch.base = base
    return batch


def tokenize_inputs(
    inputs: Sequence[_Input], model: TrainableEncoder
) -> tuple[list[TokenizedText], list[int]]:
    """The distinct token sequences, and which of them each input is."""
    by_prompt: dict[tuple[str | None, int | None], list[_Input]] = defaultdict(list)
    for each in dict.fromkeys(inputs):
        by_prompt[each.role, each.max_tokens].append(each)
    tokens: dict[_Input, TokenizedText] = {}
    for (role, max_tokens), group in by_prompt.items():
        tokenized = model.tokenize([each.text for each in group], role, max_tokens)
        tokens.update(zip(group, tokenized, strict=True))
    numbers: dict[tuple, int] = {}
    keys = ((tuple(tokens[each].ids), tokens[each].pooled, each.is_dropout_view) for each in inputs)
    rows = [numbers.setdefault(key, len(numbers)) for key in keys]
    return [TokenizedText(list(ids), pooled) for ids, pooled, _ in numbers], rows


class StageOptimizer:
    """Fused AdamW with clipped gradients, for one stage."""

    def __init__(self, model: TrainableEncoder, stage: Stage, devices: Devices) -> None:
        self._model = model
        self._stage = stage
        self._devices = devices
        self._weights = list(model.weights.values())
        groups = [
            {"params": [p for p in self._weights if p.ndim > 1]},
            {"params": [p for p in self._weights if p.ndim == 1], "weight_decay": 0.0},
        ]
        self._adam = torch.optim.AdamW(groups, weight_decay=stage.weight_decay, fused=True)
        is_fp16 = devices.precision == torch.float16
        self.scaler = torch.GradScaler(devices.device.type, enabled=is_fp16)

    def backward(
        self,
        batches: Sequence[Sequence[Example]],
        losses: Sequence[Loss],
        reference: TrainableEncoder | None,
    ) -> float:
        """Compute the gradients of the batches' mean loss, and return that loss."""
        self._model.set_dropout(self._stage.dropout)
        for weight in self._weights:  # Sparse gradients are added to these, as AdamW needs.
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad.zero_()
        total = 0.0
        for examples in batches:
            batch = embed_batch(examples, self._model, self._devices, reference)
            share = len(examples) / sum(map(len, batches))
            loss = share * torch.stack([part.weight * part(batch) for part in losses]).sum()
            self.scaler.scale(loss).backward()
            total += loss.item()
        self._devices.sum_gradients(self._weights)
        self.scaler.unscale_(self._adam)
        norm = torch.nn.utils.clip_grad_norm_(self._weights, _MAX_GRADIENT_NORM, foreach=True)
        # Under fp16 the scaler expects overflowing gradients, and skips those steps itself.
        if not math.isfinite(total) or not (norm.isfinite() or self.scaler.is_enabled()):
            raise ModelError(
                "the loss is no longer finite, so no model was written; "
                f"try a learning rate below {self._stage.learning_rate:g}"
            )
        return total

    def update(self, progress: float) -> None:
        """Apply the gradients, at the learning rate for this share of the stage."""
        warmup = self._stage.warmup
        factor = progress / warmup if progress < warmup else (1 - progress) / (1 - warmup)
        for group in self._adam.param_groups:
            group["lr"] = self._stage.learning_rate * max(factor, 0.0)
        self.scaler.step(self._adam)
        self.scaler.update()

    def state_tensors(self) -> dict[str, Tensor]:
        """AdamW's state, for a checkpoint."""
        return {
            f"{name}/{key}": value
            for name, weight in self._model.weights.items()
            for key, value in self._adam.state.get(weight, {}).items()
        }

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        for path, value in tensors.items():
            name, key = path.split("/")
            self._adam.state[self._model.weights[name]][key] = value.to(self._devices.device)
