"""A model's files: finding or downloading them, telling which hold what, and hashing them.

A model is a folder, or an id that is looked up in Hugging Face's cache and else downloaded. Only
the settings, the tokenizer and one copy of the weights are fetched.
"""

import hashlib
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from ontograft.encoding.settings import read_json
from ontograft.errors import InputError, ModelError
from ontograft.runtime.cache import DIGESTS, digest
from ontograft.runtime.files import FilePath

logger = logging.getLogger(__name__)

EXPORTED_GRAPH = "openvino/openvino_model.xml"
GRAPHS = (EXPORTED_GRAPH, "onnx/model.onnx", "model.onnx")
SAFETENSORS = "model*.safetensors"
PICKLED_WEIGHTS = "pytorch_model*.bin"
TOKENIZER_FILES = ("*token*.json", "*.model", "vocab.*", "merges.txt")
_BERTS = ("bert", "roberta", "xlm-roberta", "camembert")
_MODEL_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SETTINGS_FILES = ("*config*.json", "modules.json", "ontograft.json", "*.index.json")


def is_bert(config: Mapping[str, Any]) -> bool:
    """Whether a transformer is one whose graph is built straight from `model.safetensors`."""
    return (
        config.get("model_type") in _BERTS
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("dtype", config.get("torch_dtype")) != "bfloat16"
        and not any(config.get(key) for key in ("is_decoder", "auto_map", "quantization_config"))
    )


def can_build(folder: Path) -> bool:
    """Whether `Bert` can build the graph of the transformer in a folder."""
    return is_bert(read_json(folder / "config.json")) and (folder / "model.safetensors").exists()


def hidden_size(config: Mapping[str, Any]) -> int | None:
    """The length of a token's vector, under the names that architectures give it."""
    names = ("hidden_size", "dim", "d_model", "n_embd")
    return next((config[name] for name in names if name in config), None)


def files_matching(folder: Path, *patterns: str) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern)})


def graph_files(graph: str) -> tuple[str, ...]:
    """A graph's file, and those that may hold its weights."""
    return (graph, graph.replace(".xml", ".bin"), f"{graph}_data")


def defining_files(folder: Path) -> list[Path]:
    """The files that decide what a transformer makes of a text."""
    weights = files_matching(folder, SAFETENSORS, PICKLED_WEIGHTS)
    if not weights:
        weights = files_matching(folder, *(name for graph in GRAPHS for name in graph_files(graph)))
    if not weights:
        raise InputError(folder, "the model has no weights: no model.safetensors and no graph")
    return weights + files_matching(folder, "config.json", "*.py", *TOKENIZER_FILES)


def files_digest(files: Sequence[Path]) -> str:
    """A digest of the files' content, which is remembered until one of them changes."""
    stats = [(path.resolve(), path.stat()) for path in files]
    state = repr([(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats])
    key = digest(state)
    whole = hashlib.sha256()
    cached = DIGESTS.get(key)
    if cached and len(cached) == whole.digest_size:
        return cached.hex()
    for path in files:
        with path.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    DIGESTS.put(key, whole.digest())
    return whole.hexdigest()


def find_model(model: FilePath) -> Path:
    """The folder of a model that is given by its path or its id on Hugging Face.

    Raises:
        InputError: If it is a file, or a path that does not exist.
        ModelError: If Hugging Face does not offer it, or the download fails.
    """
    path = Path(model).expanduser()
    name = str(model)
    if path.is_dir():
        return path.absolute()
    if path.exists():
        raise InputError(path, "a model is a folder or an id on Hugging Face, not a file")
    if not _MODEL_ID.fullmatch(name) or "--" in name or ".." in name:
        raise InputError(name, "no such model folder")
    # A name with no owner is one of the hub's oldest models, or else one of sentence-transformers'.
    ids = [name] if "/" in name else [name, f"sentence-transformers/{name}"]
    snapshots = {id: _cached_snapshot(id) for id in ids}
    cached_ids = [id for id, (snapshot, _) in snapshots.items() if snapshot]
    for id in cached_ids or ids:
        snapshot, listed = snapshots[id]
        if snapshot and listed and all((snapshot / f).exists() for f in _needed(listed, snapshot)):
            return snapshot
        # Without the list of files, a snapshot may be whole, and serves if the hub is unreachable.
        if downloaded := _download(id, offline_copy=None if listed else snapshot):
            return downloaded
    raise ModelError(
        f"no model {name!r}: it is not a folder, and Hugging Face does not offer it; "
        "for a private model, run `hf auth login` or set HF_TOKEN"
    )


def _cached_snapshot(name: str) -> tuple[Path | None, list[str]]:
    """A model's cached snapshot, and all the files that the hub lists for it, if those are known.

    The hub's own functions for this take longer to import than a small job takes to run.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    home = Path(HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    try:
        commit = (home / "refs" / "main").read_text(encoding="utf-8").strip()
        listed = list(read_json(home / "trees" / f"{commit}.json").get("files", ()))
    except (OSError, InputError):
        return None, []
    return home / "snapshots" / commit, listed


def _needed(listed: Collection[str], snapshot: Path) -> list[str]:
    """A repository's settings, tokenizer, and one copy of its weights.

    The choice depends on the settings, so it is final only once those are in `snapshot`.
    """
    modules = [module["path"] for module in read_json(snapshot / "modules.json")]

    def named(*patterns: str) -> list[str]:
        paths = [str(PurePosixPath(sub, name)) for sub in {"", *modules} for name in patterns]
        # `fnmatch` lets a star match a slash, so the depths must be compared too.
        return [
            file
            for file in listed
            for path in paths
            if fnmatch(file, path) and file.count("/") == path.count("/")
        ]

    needed = named(*_SETTINGS_FILES, *TOKENIZER_FILES, "*.py", "*.npz")
    config = snapshot / next(iter(modules), "") / "config.json"
    if not config.exists():
        return needed
    weights = named(SAFETENSORS)
    if weights and is_bert(read_json(config)):
        return needed + weights
    graphs = (named(*graph_files(name)) for name in GRAPHS)
    graph = next((files for files in graphs if files), [])
    return needed + (weights or named(PICKLED_WEIGHTS)) + graph


def _download(name: str, offline_copy: Path | None) -> Path | None:
    """A model's snapshot, or None if the hub does not offer it."""
    from huggingface_hub import errors, list_repo_files, snapshot_download

    try:
        listed = list_repo_files(name)
        logger.info("Fetching %s from Hugging Face, once", name)
        wanted = ["config.json", "modules.json"]
        while True:
            snapshot = Path(snapshot_download(name, allow_patterns=wanted))
            if set(needed := _needed(listed, snapshot)) <= set(wanted):
                return snapshot
            wanted += needed
    except errors.GatedRepoError as error:
        raise ModelError(
            f"the model {name} is gated: accept its terms at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN"
        ) from error
    except InputError:
        raise
    except Exception as error:  # The hub's errors share no base with those of its HTTP library.
        if offline_copy and (offline_copy / "config.json").exists():
            return offline_copy
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            return None
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"the model {name!r} is neither a folder nor cached, and its download failed: {cause}"
        ) from error
