"""OpenVINO graphs compiled for this processor, run asynchronously, and cached on disk."""

import io
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

import numpy as np
import openvino as ov

from ontograft.runtime.cache import GRAPHS, digest
from ontograft.runtime.mapped import file_bytes
from ontograft.runtime.parallel import cores

_FORMAT_VERSION = 1
_KEPT_GRAPHS = 8  # Each is about as large as its model.
_CHECKSUM_BYTES = 4


@cache
def core() -> ov.Core:
    return ov.Core()


class CompiledGraph:
    """A graph that runs a batch on each core at once."""

    def __init__(self, model: ov.CompiledModel, mapped_file: object = None) -> None:
        self.model = model
        self._mapped_file = mapped_file  # It must outlive the model that reads from it.
        self._idle: list[ov.InferRequest] = []

    @classmethod
    def compile(cls, graph: ov.Model, float_type: str = "f32") -> "CompiledGraph":
        """Compile a graph to compute in "f32" or "bf16"."""
        return cls(core().compile_model(graph, "CPU", _config(float_type)))

    def run(self, batches: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
        """The graph's outputs for each batch, in order."""
        running: deque[ov.InferRequest] = deque()
        input_names = [next(iter(port.names), "") for port in self.model.inputs]
        max_running = 2 * _cores()
        for batch in batches:
            try:
                request = self._idle.pop()
            except IndexError:
                request = self.model.create_infer_request()
            request.start_async([_input(name, batch) for name in input_names])
            running.append(request)
            if len(running) == max_running:
                yield self._finish(running.popleft())
        while running:
            yield self._finish(running.popleft())

    def _finish(self, request: ov.InferRequest) -> list[np.ndarray]:
        request.wait()
        outputs = [np.array(tensor.data, np.float32) for tensor in request.output_tensors]
        self._idle.append(request)
        return outputs


def cached_graph(
    name: str, float_type: str, build: Callable[[], CompiledGraph | None]
) -> CompiledGraph | None:
    """The result of `build`, from the cache if it is there and passes its checksum.

    A result of None, for a graph that was found too inaccurate, is cached as an empty blob.
    """
    key = digest(name, _FORMAT_VERSION, ov.get_version())
    with suppress(OSError, ValueError, RuntimeError):
        stored = file_bytes(GRAPHS.path(key))
        blob = stored[:-_CHECKSUM_BYTES]
        if _checksum(blob.data) == stored[-_CHECKSUM_BYTES:].tobytes():
            if not len(blob):
                return None
            tensor = ov.Tensor(blob, shared_memory=True)
            return CompiledGraph(core().import_model(tensor, "CPU", _config(float_type)), tensor)
    graph = build()
    stream = io.BytesIO()
    if graph:
        graph.model.export_model(stream)
    content = stream.getvalue()
    GRAPHS.put(key, content + _checksum(content))
    GRAPHS.keep_newest(_KEPT_GRAPHS)
    return graph


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data, 1).to_bytes(_CHECKSUM_BYTES)


def _cores() -> int:
    return min(core().get_property("CPU", "RANGE_FOR_STREAMS")[1], cores())


def _config(float_type: str) -> dict[str, object]:
    return {
        "INFERENCE_PRECISION_HINT": float_type,
        # With one thread to a batch, sums are taken in the same order whatever the batch's size.
        "NUM_STREAMS": _cores(),
        "INFERENCE_NUM_THREADS": _cores(),
        "ENABLE_CPU_PINNING": False,
        # Kernels are made for each shape of batch. Few come back, so keeping all wastes memory.
        "CPU_RUNTIME_CACHE_CAPACITY": 500,
    }


def _input(name: str, ids: np.ndarray) -> np.ndarray:
    """The value of a graph's input, for a batch that has no padding."""
    match name:
        case "attention_mask":
            return np.ones_like(ids)
        case "token_type_ids":
            return np.zeros_like(ids)
        case "position_ids":
            return np.tile(np.arange(ids.shape[1]), (len(ids), 1))
    return ids
