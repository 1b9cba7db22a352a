"""Loading a transformer with torch, and converting it with `torch.export` to an OpenVINO graph.

torch is imported only inside the functions, since the base install lacks it.
"""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ontograft.encoding import model_files
from ontograft.encoding.settings import read_json
from ontograft.errors import (
    InputError,
    MissingExtraError,
    ModelError,
    OntograftError,
    OutputError,
    option,
)
from ontograft.runtime import mapped


def load_transformer(folder: Path, trust_remote_code: bool = False) -> Any:
    """The torch transformer in a folder, in float32. Of an encoder-decoder, the encoder."""
    config = read_json(folder / "config.json")
    untrusted = None
    if config.get("auto_map") and not trust_remote_code:
        cause = f"the model runs its own code; allow that with {option('trust_remote_code')}"
        untrusted = InputError(folder, cause)
    with _transformers(folder, "loading this model") as library:
        if untrusted and config.get("model_type") not in library.CONFIG_MAPPING:
            raise untrusted
        # The T5 family has classes for the encoder alone, and sentence models store no decoder.
        encoder_only = config.get("model_type") in ("t5", "mt5", "umt5")
        loader = library.AutoModelForTextEncoding if encoder_only else library.AutoModel
        model, report = loader.from_pretrained(
            folder, trust_remote_code=trust_remote_code, dtype="float32", output_loading_info=True
        )
    # transformers fills in missing weights at random. The pooler's are never used, but are saved.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        cause = f"the weights lack {missing[0]}, which config.json calls for"
        raise untrusted or InputError(folder, cause)
    for name in report["missing_keys"]:
        model.get_parameter(name).data.zero_()
    if not mapped.CAN_MAP:  # As loaded, the tensors are views of the mapped file.
        for tensor in (*model.parameters(), *model.buffers()):
            tensor.data = tensor.data.clone()
    model.config.use_cache = False
    return (model.get_encoder() if hasattr(model, "decoder") else model).eval()


def export(transformer: Any, folder: Path) -> None:
    """Make a folder that holds a transformer's `save_pretrained` files run without torch.

    A BERT or RoBERTa needs no more files, since its graph is built straight from the weights.
    """
    if model_files.can_build(folder):
        return
    import openvino as ov

    path = folder / model_files.EXPORTED_GRAPH
    path.parent.mkdir(exist_ok=True)
    try:
        ov.save_model(trace(transformer), path, compress_to_fp16=False)
    except RuntimeError as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        raise OutputError(f"cannot write {path}: {_first_line(error)}") from error


def trace(transformer: Any) -> Any:
    """A torch transformer as an OpenVINO graph from token ids to the last layer's states."""
    import openvino as ov
    import torch

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.inner = transformer

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.inner(input_ids=input_ids, attention_mask=attention_mask)[0]

    def example(texts: int, length: int) -> tuple[Any, Any]:
        """A batch of arbitrary token ids, past the special ones, and its attention mask."""
        ids = 5 + torch.arange(texts * length, device=transformer.device).view(texts, length) % 7
        return ids, torch.ones_like(ids)

    states = States().eval()
    name = transformer.config.model_type
    with torch.no_grad(), _quiet():
        try:
            any_shape = dict.fromkeys(range(2), torch.export.Dim.DYNAMIC)
            program = torch.export.export(states, example(2, 8), dynamic_shapes=[any_shape] * 2)
            graph = ov.convert_model(program, input=[[-1, -1]] * 2)
            for port, port_name in zip(graph.inputs, ("input_ids", "attention_mask"), strict=True):
                port.get_tensor().set_names({port_name})
            # A conversion can freeze the example's shape without any error.
            other = example(3, 13)
            compiled = ov.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
            result = torch.from_numpy(compiled([part.cpu().numpy() for part in other])[0])
            torch.testing.assert_close(result, states(*other).cpu(), atol=1e-2, rtol=1e-2)
        except Exception as error:  # Tracing runs the model's own code, which may raise anything.
            raise ModelError(f"cannot convert this {name} model: {_first_line(error)}") from error
    return graph


def tokenizer_json(folder: Path) -> str:
    """The content of the `tokenizer.json` that an older model lacks."""
    with _transformers(folder, "converting this model's tokenizer") as library:
        tokenizer = library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return tokenizer.backend_tokenizer.to_str()


@contextmanager
def _transformers(folder: Path, purpose: str) -> Iterator[Any]:
    """The transformers library, kept quiet, with its errors as ours."""
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise MissingExtraError("train", f"{folder}: {purpose}") from error
    try:
        with _quiet():
            yield transformers
    except OntograftError:
        raise
    except Exception as error:  # Its errors for a damaged folder have no common type.
        raise InputError(folder, f"{purpose} failed: {_first_line(error)}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.set_verbosity(verbosity)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
