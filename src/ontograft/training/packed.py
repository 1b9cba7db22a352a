"""Sequence packing: BERT and its close relatives on the CPU, with no padding.

The tokens of several texts are the rows of one matrix. Only attention needs to know where a text
ends, and it runs once for each length. The outputs of frozen layers are cached in half precision,
and dropout masks are cut from noise that is drawn once.
"""

import functools
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad, scaled_dot_product_attention

from ontograft.encoding.settings import first_position
from ontograft.encoding.tokenizer import TokenizedText

# With fewer rows, matrix products take another path and round differently. A text's cached
# states must not depend on its batch, or a resumed run would drift from an unbroken one.
_MIN_ROWS = 32
_NOISE_SIZE = 2**23


def can_pack(transformer: nn.Module) -> bool:
    """Whether `PackedBert` can run a transformer."""
    config = transformer.config
    return (
        type(transformer).__name__ in ("BertModel", "RobertaModel", "XLMRobertaModel")
        and type(transformer).__module__.startswith("transformers.")
        and not getattr(config, "is_decoder", False)
        and transformer.device.type == "cpu"
    )


@functools.cache
def _noise(probability: float, dtype: torch.dtype) -> Tensor:
    """One long dropout mask, scaled to a mean of 1. It is the same in every run."""
    uniform = torch.rand(_NOISE_SIZE, generator=torch.Generator().manual_seed(0))
    return ((uniform >= probability) / (1 - probability)).to(dtype)


def drop_out(x: Tensor, module: nn.Dropout) -> Tensor:
    """What `module` does to `x`, with a random stretch of `_noise` as the mask.

    On a CPU, drawing a number for each value takes a fifth of a step.
    """
    if not (module.training and 0 < module.p < 1) or x.numel() > _NOISE_SIZE // 2:
        return dropout(x, module.p, module.training)
    start = int(torch.randint(_NOISE_SIZE - x.numel(), ()))
    return x * _noise(module.p, x.dtype)[start : start + x.numel()].view(x.shape)


def _attend(query: Tensor, key: Tensor, value: Tensor, module: nn.Dropout) -> Tensor:
    """Scaled dot-product attention. Torch's fused kernel for the CPU has no dropout."""
    if not module.training:
        return scaled_dot_product_attention(query, key, value)
    weights = (query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)).softmax(dim=-1)
    return drop_out(weights, module) @ value


def _add_and_normalise(block: nn.Module, x: Tensor, residual: Tensor) -> Tensor:
    """The block that follows attention, or the feed-forward part."""
    return block.LayerNorm(drop_out(block.dense(x), block.dropout) + residual)


class PackedBert:
    """Runs a transformer's own modules. Its lowest `frozen` layers run once for each text."""

    def __init__(self, transformer: nn.Module, frozen: int, cache_bytes: float) -> None:
        self._transformer = transformer
        self._frozen_layers = list(transformer.encoder.layer[:frozen])
        self._trained_layers = list(transformer.encoder.layer[frozen:])
        self._first_position = first_position(transformer.config.to_dict())
        # Or each chunk's gradient would be a table of the whole vocabulary, nearly all zeros.
        transformer.get_input_embeddings().sparse = True
        # Nothing is evicted: epochs go round, so the oldest entry is the next one needed.
        self._cache: dict[tuple[int, ...], Tensor] = {}
        self._free_bytes = cache_bytes

    def __call__(self, chunk: Sequence[TokenizedText], cache: bool) -> Tensor:
        """The last layer's states at each text's pooled positions, one text after another."""
        texts = [tuple(tokens.ids) for tokens in chunk]
        lengths = [len(ids) for ids in texts]
        x = self._frozen_states(texts, cache) if self._frozen_layers else self._embed(texts)
        rows: list[int] = []
        start = 0
        for tokens in chunk:
            rows += range(start + tokens.pooled.start, start + tokens.pooled.stop)
            start += len(tokens.ids)
        for layer in self._trained_layers[:-1]:
            x = self._layer(layer, x, lengths)
        pools_all = len(rows) == len(x)
        return self._layer(self._trained_layers[-1], x, lengths, None if pools_all else rows)

    def _embed(self, texts: Sequence[tuple[int, ...]]) -> Tensor:
        ids = torch.tensor([[token for ids in texts for token in ids]])
        positions = torch.tensor([[place for ids in texts for place in range(len(ids))]])
        return self._transformer.embeddings(
            input_ids=ids,
            token_type_ids=torch.zeros_like(ids),
            position_ids=positions + self._first_position,
        )[0]

    def _frozen_states(self, texts: Sequence[tuple[int, ...]], cache: bool) -> Tensor:
        """The output of the frozen layers, from the cache where it is there."""
        new = {}
        if missing := [ids for ids in texts if ids not in self._cache]:
            lengths = [len(ids) for ids in missing]
            filler = max(0, _MIN_ROWS - sum(lengths))
            with torch.no_grad():
                x = pad(self._embed(missing), (0, 0, 0, filler))
                for layer in self._frozen_layers:
                    x = self._layer(layer, x, lengths + [1] * filler)
            new = dict(zip(missing, x[: sum(lengths)].half().split(lengths), strict=True))
            if cache and self._free_bytes > 0:
                self._cache.update(new)
                self._free_bytes -= 2 * x.numel()
        stored = (new[ids] if ids in new else self._cache[ids] for ids in texts)
        return torch.cat([states.float() for states in stored])  # bf16 autocast cannot join fp16.

    def _layer(
        self, layer: nn.Module, x: Tensor, lengths: list[int], rows: list[int] | None = None
    ) -> Tensor:
        """One layer; with `rows`, only those go on after attention."""
        attention = layer.attention.self
        width = x.shape[1]
        runs = [(len(list(same)), length) for length, same in groupby(lengths)]
        sizes = [count * length for count, length in runs]
        projected = (
            project(x).split(sizes) for project in (attention.query, attention.key, attention.value)
        )
        contexts = []
        for shape, *parts in zip(runs, *projected, strict=True):
            by_head = (part.view(*shape, attention.num_attention_heads, -1) for part in parts)
            query, key, value = (part.transpose(1, 2) for part in by_head)
            attended = _attend(query, key, value, attention.dropout)
            contexts.append(attended.transpose(1, 2).reshape(-1, width))
        context = torch.cat(contexts)
        if rows is not None:
            context, x = context[rows], x[rows]
        x = _add_and_normalise(layer.attention.output, context, x)
        return _add_and_normalise(layer.output, layer.intermediate(x), x)
