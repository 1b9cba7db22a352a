"""Running a transformer on the processor with OpenVINO, in bf16, int8 or fp32.

A reduced precision is used only if its vectors of some validation texts are close to fp32's.
"""

import logging
import platform
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from ontograft.encoding import model_files
from ontograft.encoding.bert import Bert, BertWeights, constant
from ontograft.encoding.compiled import CompiledGraph, cached_graph, core
from ontograft.encoding.convert import load_transformer, trace
from ontograft.encoding.quantise import calibration_ids, quantise, validation_tokens
from ontograft.encoding.settings import read_json
from ontograft.encoding.source import ModelSource
from ontograft.encoding.tokenizer import TokenizedText, batches_by_length
from ontograft.errors import InputError
from ontograft.runtime import mapped

logger = logging.getLogger(__name__)
_BATCH_TOKENS = 400
# A text runs in int8 only with so many distinct tokens, each repeated at most so often on average.
_MIN_DISTINCT_TOKENS = 7
_MAX_REPEATS = 3
# The most that a faster precision may move a vector, as a share of the distance between texts.
_TOLERANCE = 0.005


class CpuRunner:
    """Runs a model in the requested precision, or else in fp32. Graphs compile on first use."""

    def __init__(self, source: ModelSource, requested: str) -> None:
        self._source = source
        is_bert = model_files.can_build(source.transformer)
        self._weights = BertWeights(source.transformer) if is_bert else None
        self._reduced_precision = faster_precision(requested, can_quantise=is_bert)

    @property
    def precision(self) -> str:
        return (
            self._reduced_precision if self._reduced_precision and self._reduced_graph else "fp32"
        )

    def vectors(self, texts: Sequence[TokenizedText]) -> Iterator[tuple[int, np.ndarray]]:
        """Each text's index and vector. How a text is run depends on that text alone."""
        reduced, full = [], []
        for index, text in enumerate(texts):
            if self._reduced_precision == "int8" and not _is_varied(text.ids):
                full.append(index)
            else:
                reduced.append(index)
        if reduced:
            yield from self._run(self._reduced_graph or self._fp32_graph, texts, reduced)
        if full:
            yield from self._run(self._fp32_graph, texts, full)

    def _run(
        self, graph: CompiledGraph, texts: Sequence[TokenizedText], chosen: Sequence[int]
    ) -> Iterator[tuple[int, np.ndarray]]:
        groups, arrays = self._unpadded([texts[index].ids for index in chosen])
        for group, outputs in zip(groups, graph.run(arrays), strict=True):
            for member, states in zip(group, outputs[0], strict=True):
                index = chosen[member]
                yield index, self._source.pool(states, texts[index].pooled)

    def _unpadded(self, texts: Sequence[list[int]]) -> tuple[list[list[int]], Iterator[np.ndarray]]:
        """Batches of texts of one length: their members' indices, and the graph's input."""
        groups = batches_by_length([len(ids) for ids in texts], _BATCH_TOKENS, padded=False)
        arrays = (np.array([texts[i] for i in group], np.int64) for group in groups)
        if self._weights:
            return groups, map(self._weights.word_vectors, arrays)
        return groups, arrays

    @cached_property
    def _fp32_graph(self) -> CompiledGraph:
        graph = cached_graph(
            self._source.weights_digest,
            "f32",
            lambda: CompiledGraph.compile(self._uncompiled_graph()),
        )
        return graph or CompiledGraph.compile(self._uncompiled_graph())

    @cached_property
    def _reduced_graph(self) -> CompiledGraph | None:
        """The graph in the reduced precision, if that compiles and is accurate enough."""
        if not self._reduced_precision:
            return None
        float_type = _float_type(self._reduced_precision)

        def build() -> CompiledGraph | None:
            with np.errstate(all="ignore"):  # Weights that are not finite fail the check.
                graph = (
                    self._quantised_graph()
                    if self._reduced_precision == "int8"
                    else self._uncompiled_graph()
                )
            fast = CompiledGraph.compile(graph, float_type)
            return fast if self._is_accurate(fast) else None

        try:
            return cached_graph(
                f"{self._source.digest}.{self._reduced_precision}", float_type, build
            )
        except RuntimeError as error:  # OpenVINO lists what the processor has, not what compiles.
            logger.debug("%s does not compile: %s", self._reduced_precision, error)
            return None

    def _is_accurate(self, graph: CompiledGraph) -> bool:
        texts = validation_tokens(self._source)

        def vectors(compiled: CompiledGraph) -> np.ndarray:
            return np.array([vector for _, vector in self._run(compiled, texts, range(len(texts)))])

        exact = vectors(self._fp32_graph)
        errors = 1 - (exact * vectors(graph)).sum(axis=1)
        mean_distance = 1 - (exact @ exact.T)[np.triu_indices(len(exact), 1)].mean()
        return bool(errors.max() <= _TOLERANCE * mean_distance)

    def _quantised_graph(self) -> ov.Model:
        _, arrays = self._unpadded(calibration_ids(self._source))
        return quantise(
            Bert(self._source.transformer), lambda graph: CompiledGraph.compile(graph).run(arrays)
        )

    def _uncompiled_graph(self) -> ov.Model:
        return Bert(self._source.transformer).graph() if self._weights else self._exported_graph

    @cached_property
    def _exported_graph(self) -> ov.Model:
        """The graph of a model that is no BERT: its own file, or one traced with torch."""
        folder = self._source.transformer
        for path in (folder / name for name in model_files.GRAPHS):
            if path.exists() and (graph := _read_graph(path, folder)):
                return graph
        transformer = load_transformer(folder, self._source.trust_remote_code)
        logger.info("Converting the model, once")
        return trace(transformer)


def _is_varied(ids: list[int]) -> bool:
    """Whether 8-bit rounding errors average out. In a short or repetitive text they may not."""
    return len(set(ids)) >= max(_MIN_DISTINCT_TOKENS, len(ids) / _MAX_REPEATS)


def faster_precision(requested: str, can_quantise: bool) -> str | None:
    """The precision to try in place of fp32, if the processor offers one that fits the request."""
    if requested in ("auto", "bf16") and _has_bf16():
        return "bf16"
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return "int8" if requested in ("auto", "int8") and can_quantise and is_x86 else None


def can_compile(precision: str) -> bool:
    """Whether one matrix product compiles and runs with a precision's floats."""
    rows = np.ones((32, 32), np.float32)
    x = ops.parameter([-1, 32], np.float32)
    graph = ov.Model([ops.matmul(x, constant(rows), False, True)], [x])
    try:
        list(CompiledGraph.compile(graph, _float_type(precision)).run([rows]))
    except RuntimeError:
        return False
    return True


def _has_bf16() -> bool:
    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _float_type(precision: str) -> str:
    """OpenVINO's name for the floats of a precision. An int8 graph has fp32 between its layers."""
    return "bf16" if precision == "bf16" else "f32"


def _read_graph(path: Path, folder: Path) -> ov.Model | None:
    """The graph in a file, unless it was exported for another task, such as generating text."""
    try:
        graph = core().read_model(path, config={"ENABLE_MMAP": mapped.CAN_MAP})
    except RuntimeError as error:
        raise InputError(path, "the graph is damaged, or OpenVINO cannot read it") from error
    known_inputs = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
    width = model_files.hidden_size(read_json(folder / "config.json"))
    output = graph.output(0)
    gives_states = output.partial_shape.compatible(ov.PartialShape([-1, -1, width]))
    takes_tokens = {port.any_name for port in graph.inputs} <= known_inputs
    return graph if gives_states and takes_tokens and "logits" not in output.names else None
