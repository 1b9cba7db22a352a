"""The connection to a model on a server: its key, its errors, and a pool of threads.

A parameter that a server refuses is renamed or dropped.
"""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import httpx2

from ontograft.errors import MissingExtraError
from ontograft.runtime.http_client import (
    RETRIES,
    ServiceError,
    connect,
    excerpt,
    read_key,
    server_url,
)
from ontograft.runtime.progress import progress

logger = logging.getLogger(__name__)
S = TypeVar("S")
T = TypeVar("T")

KEY_VARIABLE = "ONTOGRAFT_LLM_KEY"
TIMEOUT = 300.0
_PLAIN_HEADERS = {"Accept", "Content-Type", "User-Agent"}
# For each parameter that a request can do without, the names to try in turn before it is dropped.
_OPTIONAL_PARAMETERS = {
    "seed": ("seed",),
    "temperature": ("temperature",),
    "response_format": ("response_format",),
    "encoding_format": ("encoding_format",),
    "max_tokens": ("max_tokens", "max_completion_tokens"),
    "max_completion_tokens": ("max_completion_tokens", "max_tokens"),
}
_VALUE_TOO_HIGH = re.compile(
    r"too (?:large|long)|exceed|(?:less|greater) than|context.(?:length|window)"
)


class _BadRequestError(ServiceError):
    """A 400 or 422. `text` is its whole body, less any echo of the request."""

    def __init__(self, server: httpx2.URL, cause: str, response: httpx2.Response) -> None:
        super().__init__(server, cause, response.status_code)
        self.text = response.text
        with suppress(ValueError, RecursionError):
            self.text = str(response.json(object_hook=lambda part: part | {"input": None}))

    def refuses(self, parameter: str) -> bool:
        """Whether it is about the parameter itself, and not about a value that is too high."""
        is_named = re.search(rf"\b{parameter}\b", self.text) is not None
        return is_named and not (parameter.endswith("tokens") and _VALUE_TOO_HIGH.search(self.text))


class ServedModel:
    """The connection, key and handling of errors that both kinds of model share."""

    def __init__(self, url: str, model: str, *, workers: int = 4) -> None:
        try:
            import openai
        except ImportError as error:
            raise MissingExtraError("llm", "Using a model on a server") from error
        self.server = server_url(url)
        self.model = model
        self._workers = workers
        self._is_openai = (self.server.scheme, self.server.host) == ("https", "api.openai.com")
        self._key = read_key(KEY_VARIABLE)
        if self._is_openai and not self._key:
            self._key = read_key("OPENAI_API_KEY")
        self._client = openai.OpenAI(
            base_url=self.server,
            api_key=self._key or "none",
            http_client=connect(self.server, TIMEOUT),
            timeout=TIMEOUT,
            max_retries=RETRIES,
        )
        # The library adds headers from the OPENAI_ variables, which other servers must not see.
        added = set() if self._is_openai else set(self._client.default_headers) - _PLAIN_HEADERS
        self._headers: dict[str, Any] = dict.fromkeys(added, openai.omit)
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit
        # For each optional parameter, the names that the server has not refused.
        self._accepted_names = dict(_OPTIONAL_PARAMETERS)
        self._lock = threading.Lock()

    def _post(self, endpoint: Any, request: dict[str, Any]) -> bytes:
        """Send a request, renaming or dropping the optional parameters that the server refuses."""
        with self._lock:
            names = {
                name: candidates
                for name, candidates in self._accepted_names.items()
                if name in request
            }
        required = {name: value for name, value in request.items() if name not in names}
        while True:
            optional = {
                candidates[0]: request[name] for name, candidates in names.items() if candidates
            }
            try:
                body = self._post_once(endpoint, required, optional)
            except _BadRequestError as error:
                refused = [
                    name
                    for name, candidates in names.items()
                    if candidates and error.refuses(candidates[0])
                ]
                if not refused:
                    raise
                names |= {name: names[name][1:] for name in refused}
            else:
                self._remember(names)  # Only a success shows that they were the cause.
                return body

    def _remember(self, names: dict[str, tuple[str, ...]]) -> None:
        """Keep the names that worked for later requests, and warn once of each change."""
        with self._lock:
            for name, candidates in names.items():
                if len(candidates) < len(self._accepted_names[name]):
                    self._accepted_names[name] = candidates
                    remedy = (
                        f"{candidates[0]} is sent in its place" if candidates else "it is left out"
                    )
                    logger.warning("%s refuses %s; %s", self.server.netloc.decode(), name, remedy)

    def _post_once(
        self, endpoint: Any, required: dict[str, Any], optional: dict[str, Any]
    ) -> bytes:
        import openai

        # Without `omit`, the library would fill in an encoding_format of its own.
        extra = dict.fromkeys(_OPTIONAL_PARAMETERS, openai.omit) | optional
        try:
            create = endpoint.with_raw_response.create
            return create(**required, extra_body=extra, extra_headers=self._headers).content
        except openai.APIStatusError as error:
            cause = f"HTTP {error.status_code} {excerpt(error.response.text, self._key)}"
            if error.status_code in (400, 422):
                raise _BadRequestError(self.server, cause, error.response) from None
            raise ServiceError(self.server, cause, error.status_code) from None
        except openai.APITimeoutError:
            raise ServiceError(self.server, f"no reply in {TIMEOUT:g} s") from None
        except openai.APIError as error:
            cause = f"the connection failed ({excerpt(str(error.__cause__ or error), self._key)})"
            raise ServiceError(self.server, cause) from None

    def _map(self, function: Callable[[S], T], items: Sequence[S], description: str) -> list[T]:
        """Call a function on each item in the pool of threads. An error cancels the rest."""
        results = []
        pool = ThreadPoolExecutor(self._workers)
        try:
            with progress(description, len(items)) as advance:
                for result in pool.map(function, items):
                    results.append(result)
                    advance(1)
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _unexpected(self, wanted: str, body: bytes) -> ServiceError:
        start = excerpt(body.decode(errors="replace"), self._key)
        return ServiceError(self.server, f"not {wanted}: {start}")


def without_surrogates(text: str) -> str:
    """A text with "?" for each half of a surrogate pair, which JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()
