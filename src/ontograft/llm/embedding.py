"""The client for an encoder on a server."""

import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ontograft.llm.server import ServedModel, without_surrogates
from ontograft.runtime.http_client import (
    ServiceError,
)

_TEXTS_PER_REQUEST = 32  # Some servers take no more.


class EmbeddingModel(ServedModel):
    """An encoder on a server. Nothing is cached, since the model behind a name can change.

    The arguments, the key and the errors are those of `LanguageModel`, without `max_tokens`.
    """

    def encode(
        self, texts: Sequence[str], *, role: str | None = None, max_tokens: int | None = None
    ) -> np.ndarray:
        """A unit vector for each text. Prompts and limits are left to the server."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct, size = list(rows), _TEXTS_PER_REQUEST
        batches = [distinct[start : start + size] for start in range(0, len(rows), size)]
        # The first goes alone, so that a wrong key or name costs one request.
        parts = [self._vectors(batch) for batch in batches[:1]]
        parts += self._map(self._vectors, batches[1:], "Encoding")
        if len({part.shape[1] for part in parts}) > 1:
            raise ServiceError(self.server, "its vectors differ in length")
        return np.vstack(parts)[[rows[text] for text in texts]] if parts else np.zeros((0, 0))

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        sent = [without_surrogates(text) for text in texts]
        request = {"model": self.model, "input": sent, "encoding_format": "float"}
        body = self._post(self._client.embeddings, request)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            items = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
            lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
            if lengths.shape == (len(texts), 1) and np.isfinite(lengths).all() and lengths.all():
                return vectors / lengths
        raise self._unexpected("one vector for each text", body)
