"""BERT and RoBERTa as an OpenVINO graph, built straight from the weights.

The texts of a batch have one length, so the graph needs no padding and no attention mask.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from safetensors import SafetensorError, safe_open

from ontograft.encoding.settings import first_position, read_json
from ontograft.errors import InputError
from ontograft.runtime.mapped import file_bytes

_TYPES = {"F16": np.float16, "F32": np.float32, "F64": np.float64}
_LENGTH_BYTES = 8


class BertWeights:
    """The tensors in `model.safetensors`, memory-mapped so that only those in use are read."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.safetensors"
        try:
            safe_open(self._path, "numpy")  # Checks the file, but would copy every array.
        except SafetensorError as error:
            raise InputError(self._path, f"cannot read the weights ({error})") from error
        data = file_bytes(self._path)
        # The file is the header's length, a JSON header, and then the tensors.
        header_end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
        header = json.loads(data[_LENGTH_BYTES:header_end].tobytes())
        self._entries = {_canonical_name(name): entry for name, entry in header.items()}
        self._data = data[header_end:]

    def __getitem__(self, name: str) -> np.ndarray:
        return np.require(self._stored(name), np.float32, requirements=["ALIGNED"])

    def word_vectors(self, ids: np.ndarray) -> np.ndarray:
        """The embeddings of token ids. The table is large, so no graph holds a copy."""
        table = self._stored("embeddings.word_embeddings.weight")
        if ids.max() >= len(table):
            raise InputError(self._path, "the tokenizer has more tokens than these weights")
        return table[ids].astype(np.float32, copy=False)

    def _stored(self, name: str) -> np.ndarray:
        if not (entry := self._entries.get(name)):
            raise InputError(self._path, f"the weights lack {name}, which config.json calls for")
        if entry["dtype"] not in _TYPES:
            raise InputError(self._path, f"{name} is {entry['dtype']}, unlike in config.json")
        data = self._data[slice(*entry["data_offsets"])]
        return data.view(_TYPES[entry["dtype"]]).reshape(entry["shape"])


def _canonical_name(name: str) -> str:
    """A weight's name without a task model's prefix, and in today's spelling."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


class LinearLayer(NamedTuple):
    """A linear layer. `source` is what it reads: the output of "norm", "attention" or "gelu"."""

    name: str
    weight: np.ndarray
    bias: np.ndarray
    source: str


Projection = Callable[[ov.Node, LinearLayer, bool], ov.Node]
"""Applies a layer to rows of tokens. If told that a GELU follows, it may pick its own layout."""


def constant(array: np.ndarray) -> ov.Node:
    """A large array as a node. Given bare, OpenVINO would first make a Python list of it."""
    return ov.op.Constant(np.ascontiguousarray(array))


def project(x: ov.Node, layer: LinearLayer, before_gelu: bool) -> ov.Node:
    """The plain `Projection`, in floating point."""
    return (
        ops.matmul(x, constant(layer.weight), transpose_a=False, transpose_b=True)
        + layer.bias[None]
    )


class Bert:
    """Builds the graph of the BERT in a folder. Tokens are the rows of one matrix throughout."""

    def __init__(self, folder: Path) -> None:
        self._config = read_json(folder / "config.json")
        self._weights = BertWeights(folder)

    def graph(self, projection: Projection = project) -> ov.Model:
        """A graph from the tokens' word vectors to the last layer's states."""
        width = self._config["hidden_size"]
        words = ops.parameter([-1, -1, width], np.float32)
        shape = ops.gather(ops.shape_of(words), np.array([0, 1]), 0)
        positions = self._weights["embeddings.position_embeddings.weight"]
        first_type = self._weights["embeddings.token_type_embeddings.weight"][0]
        positions = constant(positions[first_position(self._config) :] + first_type)
        length = ops.gather(shape, np.array([1]), 0)
        x = words + ops.slice(positions, start=[0], stop=length, step=[1], axes=[0])
        x = self._layer_norm(self._flatten(x), "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            x = self._layer(x, shape, f"encoder.layer.{number}", projection)
        return ov.Model([_unflatten(x, shape, width)], [words])

    def _layer(self, x: ov.Node, shape: ov.Node, name: str, projection: Projection) -> ov.Node:
        def linear(x: ov.Node, source: str, *parts: str, before_gelu: bool = False) -> ov.Node:
            weight, bias = (
                np.concatenate([self._weights[f"{name}.{part}.{kind}"] for part in parts])
                for kind in ("weight", "bias")
            )
            return projection(
                x, LinearLayer(f"{name}.{parts[0]}", weight, bias, source), before_gelu
            )

        heads = self._config["num_attention_heads"]
        head_width = self._config["hidden_size"] // heads
        heads_first = np.array([0, 2, 1, 3])
        query_key_value = linear(
            x, "norm", *(f"attention.self.{p}" for p in ("query", "key", "value"))
        )
        query, key, value = (
            ops.transpose(_unflatten(part, shape, heads, head_width), heads_first)
            for part in ops.split(query_key_value, 1, 3).outputs()
        )
        context = ops.transpose(ops.scaled_dot_product_attention(query, key, value), heads_first)
        x = linear(self._flatten(context), "attention", "attention.output.dense") + x
        x = self._layer_norm(x, f"{name}.attention.output")
        inner = ops.gelu(linear(x, "norm", "intermediate.dense", before_gelu=True), "erf")
        return self._layer_norm(linear(inner, "gelu", "output.dense") + x, f"{name}.output")

    def _layer_norm(self, x: ov.Node, name: str) -> ov.Node:
        gain, offset = (self._weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        epsilon = self._config.get("layer_norm_eps", 1e-12)
        return ops.mvn(x, np.array([-1]), True, epsilon, "inside_sqrt") * gain[None] + offset[None]

    def _flatten(self, x: ov.Node) -> ov.Node:
        return ops.reshape(x, np.array([-1, self._config["hidden_size"]]), False)


def _unflatten(x: ov.Node, shape: ov.Node, *rest: int) -> ov.Node:
    return ops.reshape(x, ops.concat([shape, ops.constant(np.array(rest))], 0), False)
