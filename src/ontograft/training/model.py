"""The encoder in torch: the same tokens and pooling as in inference, with gradients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.utils.checkpoint import checkpoint

from ontograft.encoding import Settings
from ontograft.encoding.convert import load_transformer
from ontograft.encoding.tokens import Tokenizer, Tokens, batches, pad
from ontograft.errors import OntograftError
from ontograft.training.devices import Devices
from ontograft.training.packed import PackedBert, can_pack
from ontograft.training.plan import TrainingSettings
from ontograft.training.pooling import Pooling

_PACKED_TOKENS, _PADDED_TOKENS, _GPU_TOKENS = 1024, 512, 8192


class Model:
    """A base model's transformer, of which only `weights` are trained."""

    def __init__(
        self, folder: Path, settings: Settings, training: TrainingSettings, devices: Devices
    ) -> None:
        self.folder, self.settings, self.training = folder, settings, training
        self._devices = devices
        self.tokenize = Tokenizer(folder, settings)
        self.transformer = load_transformer(
            folder / settings.transformer, training.trust_remote_code
        )
        self.transformer.to(devices.device)
        self._pool = Pooling(folder, settings).to(devices.device)
        layers = _layers(self.transformer)
        if training.top_layers and not layers:
            raise OntograftError("this model has no list of layers, so top_layers cannot apply")
        frozen = max(0, len(layers) - (training.top_layers or len(layers)))
        self.weights = self._choose_weights(layers[frozen:], training.train_embeddings)
        self._packed = None
        self._piece_tokens = _PADDED_TOKENS if devices.device.type == "cpu" else _GPU_TOKENS
        if can_pack(self.transformer):
            self._packed = PackedBert(self.transformer, frozen, training.layer_cache_mb * 2**20)
            self._piece_tokens = _PACKED_TOKENS
        self._trained_layers = len(layers) - frozen or self.transformer.config.num_hidden_layers
        self._dropping = layers[frozen:] if frozen else [self.transformer]
        self._dropout = False

    def encode(
        self,
        texts: Sequence[str],
        *,
        role: str | None = None,
        max_tokens: int | None = None,
        cache: bool = True,
    ) -> np.ndarray:
        """Unit vectors, as `Encoder` gives them. `cache` concerns the frozen layers' outputs."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        self.set_dropout(False)
        with torch.no_grad():
            vectors = self.embed(self.tokenize(list(rows), role, max_tokens), cache)
        if not vectors.isfinite().all():  # A job could take them for perfect matches.
            raise OntograftError(
                "the vectors are no longer finite, so no model was written; "
                "try a lower learning rate"
            )
        return normalize(vectors, dim=1).cpu().numpy()[[rows[text] for text in texts]]

    def embed(self, texts: Sequence[Tokens], cache: bool = True) -> Tensor:
        """Pooled vectors, computed in length-sorted pieces.

        Once the activations fill their allowance, the remaining pieces keep none, and run again
        one at a time in the backward pass. So a batch of any size fits (gradient caching).
        """
        if not texts:
            return self.embed(self.tokenize([""]))[:0]
        pieces = batches([len(tokens.ids) for tokens in texts], self._piece_tokens)
        room, parts = self.training.activation_mb * 2**20, []
        for piece in ([texts[index] for index in indices] for indices in pieces):
            room -= self._activations(piece)
            if room < 0 and torch.is_grad_enabled():
                parts.append(checkpoint(self._run, piece, cache, use_reentrant=False))
            else:
                parts.append(self._run(piece, cache))
        return torch.cat(parts)[np.argsort(np.concatenate(pieces))]

    def set_dropout(self, on: bool) -> None:
        """Frozen layers never drop out, since their outputs are reused."""
        if on != self._dropout:
            for module in self._dropping:
                module.train(on)
            self._dropout = on

    def reload(self) -> "Model":
        """The base model, as it was before training."""
        training = replace(self.training, layer_cache_mb=0)
        return Model(self.folder, self.settings, training, self._devices)

    def copy_weights(self) -> dict[str, Tensor]:
        return {name: p.detach().to("cpu", copy=True) for name, p in self.weights.items()}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, parameter in self.weights.items():
            parameter.data.copy_(weights[name])

    def _run(self, piece: Sequence[Tokens], cache: bool) -> Tensor:
        with self._devices.autocast():
            if self._packed:
                states = self._packed(piece, cache)
            else:
                arrays = pad(piece, self.tokenize.pad_id)
                ids, attended, pooled = (
                    torch.from_numpy(a).to(self._devices.device) for a in arrays
                )
                states = self.transformer(input_ids=ids, attention_mask=attended)[0][pooled.bool()]
        return self._pool(states.float(), [tokens.pooled for tokens in piece])

    def _activations(self, piece: Sequence[Tokens]) -> int:
        """About how many bytes the backward pass needs kept. Dropout adds attention maps."""
        config, length = self.transformer.config, len(piece[0].ids)
        values = 18 * config.hidden_size
        if self._dropout:
            values += 3 * config.hidden_size + 3 * config.num_attention_heads * length
        return 4 * values * self._trained_layers * length * len(piece)

    def _choose_weights(self, layers: list[nn.Module], embeddings: bool) -> dict[str, Tensor]:
        self.transformer.requires_grad_(not layers)
        for layer in layers:
            layer.requires_grad_(True)
        self.transformer.get_input_embeddings().requires_grad_(embeddings)
        return {name: p for name, p in self.transformer.named_parameters() if p.requires_grad}


def _layers(transformer: nn.Module) -> list[nn.Module]:
    count = transformer.config.num_hidden_layers
    lists = (m for m in transformer.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
    return list(next(lists, []))
