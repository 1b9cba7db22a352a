"""`Encoder`, which every job uses: texts to unit vectors, with a cache of vectors on disk."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any, Protocol

import numpy as np

from ontograft.encoding import backends, model_files
from ontograft.encoding.backends import ON_GPU, BackendCache, may_use_gpu, requested_precision
from ontograft.encoding.model_files import find_model
from ontograft.encoding.settings import DEFAULT_MODEL, Settings, default_model
from ontograft.encoding.source import ModelSource
from ontograft.encoding.tokenizer import TokenizedText
from ontograft.encoding.vector_cache import VectorCache
from ontograft.errors import InputError, ModelError
from ontograft.runtime.cache import digest
from ontograft.runtime.files import FilePath
from ontograft.runtime.progress import progress
from ontograft.tables.columns import text_column

logger = logging.getLogger(__name__)
_timing = logging.getLogger("ontograft.encoding.time")
# Texts are tokenised and stored this many at a time, so an interrupted run keeps most of its work.
_TEXTS_PER_ROUND = 4096
_MIN_TEXTS_FOR_PROGRESS = 200


class TextEncoder(Protocol):
    """Anything that gives a unit vector for each text: an `Encoder`, or a model in training."""

    def encode(
        self, texts: Sequence[str], *, role: str | None = None, max_tokens: int | None = None
    ) -> np.ndarray: ...


class _Runner(Protocol):
    def vectors(self, texts: Sequence[TokenizedText]) -> Iterator[tuple[int, np.ndarray]]: ...


class Encoder:
    """Turns texts into unit vectors, and remembers them on disk.

    After its first use on a machine, nothing heavy is loaded until a text is missing from the
    cache. Threads may share it.

    Args:
        model: An id on Hugging Face, or a folder.
        pooling: Replaces the model's own; see `Settings`.
        prompt: Replaces the model's own: a prefix or a template with `{text}`, or one per role.
        max_tokens: Replaces the model's limit on a text's length.
        trust_remote_code: Allows a model that needs it to run its own Python code.
        precision: "auto" takes the fastest that stays true to "fp32" on this processor, unless
            `ONTOGRAFT_PRECISION` names one. "bf16" and "int8" give way to "fp32" where the
            processor or the model cannot run in them.

    Attributes:
        dimension: The length of a vector.
        folder: Where the model's files are.
        model_digest: Changes with the weights, the settings and the kind of processor.
        name: The id or folder, as it was given.
        overrides: Those of `pooling`, `prompt` and `max_tokens` that were given.
        settings: The model's pooling, prompts and limits, with the replacements made.

    Raises:
        ModelError: If the model is neither a folder nor available from Hugging Face.
        InputError: If the model's files are missing, damaged or of an unsupported kind.
        OptionError: If the pooling, prompt, limit or precision is not valid.

    Examples:
        >>> encoder = Encoder()
        >>> pear, fruit, hammer = encoder.encode(["pear", "fruit", "hammer"])
        >>> bool(pear @ fruit > pear @ hammer)
        True
    """

    def __init__(
        self,
        model: FilePath | None = None,
        *,
        pooling: str | None = None,
        prompt: str | Mapping[str, str] | None = None,
        max_tokens: int | None = None,
        trust_remote_code: bool = False,
        precision: str = "auto",
    ) -> None:
        self._requested = requested_precision(precision)
        self.name = str(model or DEFAULT_MODEL)
        self.folder = find_model(model or DEFAULT_MODEL)
        given = {"pooling": pooling, "prompt": prompt, "max_tokens": max_tokens}
        self.overrides = {name: value for name, value in given.items() if value is not None}
        self.settings = Settings.read(self.folder).override(pooling, prompt, max_tokens)
        self._source = ModelSource(self.folder, self.settings, trust_remote_code)
        self._loading = Lock()
        self._running = Lock()
        self.dimension = self._source.pool.dimension
        self.model_digest = self._source.digest
        self._runner: _Runner | None = None
        self._backend_cache = BackendCache(self.model_digest, self._requested)
        can_only_be_fp32 = self._requested == "fp32" and not may_use_gpu("fp32")
        self._backend = "fp32" if can_only_be_fp32 else self._backend_cache.read()

    @staticmethod
    def load(model: "Encoder | FilePath | None", language: str = "en") -> "Encoder":
        """The encoder itself, the one that an id or folder names, or the default for a language."""
        return model if isinstance(model, Encoder) else Encoder(model or default_model(language))

    def replace(self, **changes: Any) -> "Encoder":
        """A new encoder, made with this one's arguments but for `changes`. None changes nothing."""
        arguments: dict[str, Any] = {
            "model": self.name,
            "trust_remote_code": self._source.trust_remote_code,
            "precision": self._requested,
            **self.overrides,
        }
        arguments |= {name: value for name, value in changes.items() if value is not None}
        return Encoder(**arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process on this machine, which loads the model from its folder."""
        if self._backend_in_use() == ON_GPU:
            raise TypeError("an encoder on a GPU is not copied to other processes")
        return _same_encoder, (self.folder, self.options, self.fingerprint)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that make the same encoder from the same files."""
        return {
            "pooling": self.settings.pooling,
            "prompt": self.settings.prompts,
            "max_tokens": self.settings.max_tokens,
            "trust_remote_code": self._source.trust_remote_code,
            "precision": self._requested,
        }

    @property
    def precision(self) -> str:
        """The precision in use: "bf16", "int8" or "fp32". Asking may load the model."""
        backend = self._backend_in_use()
        return "fp32" if backend == ON_GPU else backend

    @property
    def fingerprint(self) -> str:
        """A key for other caches, which changes with anything that changes the vectors.

        It holds the precision in use, so asking may load the model.
        """
        return digest(self.model_digest, self._backend_in_use())

    def encode(
        self,
        texts: Sequence[str],
        *,
        role: str | None = None,
        max_tokens: int | None = None,
        cache: bool = True,
    ) -> np.ndarray:
        """Encode texts. A text's vector does not depend on the others in the call.

        Args:
            texts: A sequence or a column of texts.
            role: Picks the model's prompt for that role, such as "query", if it has one.
            max_tokens: Replaces the limit on a text's length, for this call.
            cache: Whether to read and write the cache. The vectors are the same either way.

        Returns:
            A float32 array with a row of unit length for each text.

        Raises:
            OptionError: If the prompt leaves no room for a text within the limit.
            InputError: If the model gives a vector that is not finite.

        Examples:
            >>> Encoder().encode(["rye bread", "goat cheese"]).shape
            (2, 384)
        """
        texts = text_column(texts)
        limit = self.settings.max_tokens if max_tokens is None else max_tokens
        salt = repr((self.settings.template(role), limit))
        keys = {text: _key(salt + text) for text in dict.fromkeys(texts)}
        fingerprint = self.fingerprint if cache else None
        store = VectorCache(fingerprint) if fingerprint else None
        found = store.get(list(keys.values())) if store else {}
        missing = [text for text, key in keys.items() if key not in found]
        if missing:
            self._load()
            if fingerprint and fingerprint != self.fingerprint:  # The cached backend was stale.
                return self.encode(texts, role=role, max_tokens=max_tokens)
        with self._running if missing else nullcontext():
            for vectors in self._compute(missing, role, limit):
                new = {keys[text]: vector for text, vector in vectors.items()}
                found |= new
                if store:
                    store.put(new)
        data = bytearray().join([found[keys[text]] for text in texts])
        return np.frombuffer(data, np.float32).reshape(len(texts), self.dimension)

    def is_single_token(self, word: str) -> bool:
        """Whether a word is common enough to be one token of the model."""
        return self._source.tokenize.is_single_token(word)

    def _compute(
        self, texts: Sequence[str], role: str | None, limit: int
    ) -> Iterator[dict[str, bytes]]:
        """Run the model, and yield the vectors of one round of texts after another."""
        texts = sorted(texts, key=len)  # So that a round's texts fill batches of one length.
        bar: AbstractContextManager[Callable[[float], None]] = nullcontext(lambda _: None)
        if len(texts) >= _MIN_TEXTS_FOR_PROGRESS:
            bar = progress("Encoding", sum(map(len, texts)))
        with bar as advance:
            for start in range(0, len(texts), _TEXTS_PER_ROUND):
                batch = texts[start : start + _TEXTS_PER_ROUND]
                vectors = {}
                began = time.perf_counter()
                tokens = self._source.tokenize(batch, role, limit)
                for index, vector in self._load().vectors(tokens):
                    if not np.isfinite(vector).all():
                        cause = f"the model gives no finite vector for {batch[index][:60]!r}"
                        raise InputError(self.folder, cause)
                    vectors[batch[index]] = vector.tobytes()
                    advance(len(batch[index]))
                seconds = time.perf_counter() - began
                _timing.debug("%d texts in %.3f s", len(batch), seconds, extra={"seconds": seconds})
                yield vectors

    def _backend_in_use(self) -> str:
        if not self._backend:
            self._load()
        assert self._backend
        return self._backend

    def _load(self) -> _Runner:
        with self._loading:
            if not self._runner:
                self._runner, backend = self._open_runner()
                if backend != self._backend:
                    self._backend = backend
                    self._backend_cache.write(backend)
            return self._runner

    def _open_runner(self) -> tuple[_Runner, str]:
        """What runs the model, and the name of that backend."""
        patterns = model_files.SAFETENSORS, model_files.PICKLED_WEIGHTS
        torch_can_load = model_files.files_matching(self._source.transformer, *patterns)
        if may_use_gpu(self._requested) and torch_can_load and backends.has_gpu():
            return backends.TorchRunner(self._source), ON_GPU
        from ontograft.encoding.cpu import CpuRunner

        runner = CpuRunner(self._source, self._requested)
        if self._requested not in ("auto", runner.precision):
            logger.warning("The model cannot run in %s here, so it runs in fp32", self._requested)
        return runner, runner.precision


def _same_encoder(folder: FilePath, options: dict[str, Any], fingerprint: str) -> Encoder:
    encoder = Encoder(folder, **options)
    if encoder.fingerprint != fingerprint:
        raise ModelError(f"the model in {folder} has changed since it was loaded")
    return encoder


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]
