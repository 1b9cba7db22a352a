"""BERT and its close relatives as an OpenVINO graph, built straight from the weights."""

from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from safetensors.numpy import load_file

from ontograft.encoding.settings import read_json


def build(folder: Path) -> ov.Model:
    config, weights = read_json(folder / "config.json"), load_file(folder / "model.safetensors")
    heads, width = config["num_attention_heads"], config["hidden_size"]

    def linear(x: ov.Node, name: str) -> ov.Node:
        return ops.matmul(x, weights[f"{name}.weight"], False, True) + weights[f"{name}.bias"]

    def norm(x: ov.Node, name: str) -> ov.Node:
        x = ops.mvn(x, np.int64([-1]), True, config["layer_norm_eps"], "inside_sqrt")
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def split(x: ov.Node) -> ov.Node:
        x = ops.reshape(x, np.int64([0, 0, heads, width // heads]), True)
        return ops.transpose(x, np.int64([0, 2, 1, 3]))

    ids = ops.parameter([-1, -1], np.int64)
    positions = weights["embeddings.position_embeddings.weight"]
    positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
    length = ops.gather(ops.shape_of(ids), np.int64([1]), 0)
    x = ops.gather(weights["embeddings.word_embeddings.weight"], ids, 0)
    x = norm(x + ops.slice(positions, [0], length, [1], [0]), "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = (split(linear(x, f"{layer}.attention.self.{p}")) for p in ("query", "key", "value"))
        mixed = ops.transpose(ops.scaled_dot_product_attention(*parts), np.int64([0, 2, 1, 3]))
        mixed = ops.reshape(mixed, np.int64([0, 0, width]), True)
        x = norm(linear(mixed, f"{layer}.attention.output.dense") + x, f"{layer}.attention.output")
        inner = ops.gelu(linear(x, f"{layer}.intermediate.dense"), "erf")
        x = norm(linear(inner, f"{layer}.output.dense") + x, f"{layer}.output")
    return ov.Model([x], [ids])
