"""The encoder that every job uses."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ontograft.encoding.settings import DEFAULT_MODEL, Settings, read_json
from ontograft.encoding.tokens import Tokenizer, batches
from ontograft.encoding.vectors import VectorCache
from ontograft.files import FilePath
from ontograft.progress import progress


class Encoder:
    """Turns texts into unit vectors."""

    def __init__(
        self,
        model: FilePath | None = None,
        *,
        pooling: str | None = None,
        prompt: str | Mapping[str, str] | None = None,
        max_tokens: int | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self.folder = Path(model or DEFAULT_MODEL)
        if not self.folder.is_dir():
            from huggingface_hub import snapshot_download

            files = ["*.json", "model.safetensors"]
            try:
                found = snapshot_download(
                    str(self.folder), allow_patterns=files, local_files_only=True
                )
            except OSError:
                found = snapshot_download(str(self.folder), allow_patterns=files)
            self.folder = Path(found)
        self.settings = Settings.read(self.folder).override(pooling, prompt, max_tokens)
        self.dimension: int = read_json(self.folder / "config.json")["hidden_size"]
        stamp = (self.folder, (self.folder / "model.safetensors").stat().st_mtime_ns, self.settings)
        self.fingerprint = hashlib.sha256(repr(stamp).encode()).hexdigest()[:32]

    def encode(
        self,
        texts: Sequence[str],
        *,
        role: str | None = None,
        max_tokens: int | None = None,
        cache: bool = True,
    ) -> np.ndarray:
        """One float32 row of unit length for each text."""
        salt = repr((self.settings.template(role), max_tokens))
        keys = {t: hashlib.sha256((salt + t).encode()).digest()[:16] for t in dict.fromkeys(texts)}
        store = VectorCache(self.fingerprint)
        found = store.get(list(keys.values())) if cache else {}
        if missing := [text for text, key in keys.items() if key not in found]:
            tokens = self._tokenizer(missing, role, max_tokens)
            new: dict[bytes, bytes] = {}

            def pool(request: Any, batch: list[int]) -> None:
                for i, states in zip(batch, request.get_output_tensor().data, strict=True):
                    vector = states[tokens[i].pooled.start : tokens[i].pooled.stop].mean(axis=0)
                    new[keys[missing[i]]] = (vector / np.linalg.norm(vector)).tobytes()

            self._queue.set_callback(pool)
            with progress("Encoding", len(missing)) as advance:
                for batch in batches([len(t.ids) for t in tokens], 400, padded=False):
                    self._queue.start_async(np.array([tokens[i].ids for i in batch]), batch)
                    advance(len(batch))
                self._queue.wait_all()
            found |= new
            if cache:
                store.put(new)
        data = bytearray().join([found[keys[text]] for text in texts])
        return np.frombuffer(data, np.float32).reshape(len(texts), self.dimension)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.folder, self.settings)

    @cached_property
    def _queue(self) -> Any:
        import openvino as ov

        from ontograft.encoding.bert import build

        config = {"NUM_STREAMS": 2, "ENABLE_CPU_PINNING": False}
        return ov.AsyncInferQueue(ov.Core().compile_model(build(self.folder), "CPU", config))
