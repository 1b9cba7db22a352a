"""The client for chat and embedding models, on any server with OpenAI's API.

Requests run in a pool of threads. A parameter that a server refuses is renamed or dropped, a
reasoning model's thinking is stripped from its reply, and chat replies are cached on disk.
"""

import json
import logging
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, TypeVar

import httpx2
import numpy as np

from ontograft.errors import MissingExtraError, option
from ontograft.runtime.cache import REPLIES, digest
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
ATTEMPTS = 2
_MAX_CONSECUTIVE_FAILURES = 5
_MIN_SECRET_LENGTH = 8
_TEXTS_PER_REQUEST = 32  # Some servers take no more.
_PLAIN_HEADERS = {"Accept", "Content-Type", "User-Agent"}
_TRUNCATED_FINISH_REASONS = ("length", "model_length", "content_filter")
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
# The marks around a model's reasoning, and the words that betray reasoning with no marks.
_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_THINKING_START = re.compile(rf"\s*(?:[<\[◁]{_TAG}[>\]▷]|<\|channel\|>)", re.IGNORECASE)
_THINKING_END = re.compile(
    rf"[<\[◁]/{_TAG}[>\]▷]|<\|channel\|>final<\|message\|>|assistantfinal", re.IGNORECASE
)
_DELIBERATION = re.compile(
    r"\b(?:okay|alright|hmm|wait,|the user|let me|let's|(?:i|we) (?:need to|should|must)"
    r"|thinking process|analy[sz]e the request)(?!\w)|用户",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reply:
    """A chat model's reply.

    Attributes:
        text: What it wrote, less its reasoning.
        cut: Whether the server stopped it before its end.
    """

    text: str
    cut: bool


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


class _ServedModel:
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


class EmbeddingModel(_ServedModel):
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


class _Tally:
    """Counts what goes wrong in one call of `ask`, from several threads, as a circuit breaker."""

    def __init__(self) -> None:
        self.errors: list[ServiceError] = []
        self.has_given_up = False
        self._consecutive_failures = 0
        self._unusable = 0
        self._cut = 0
        self._lock = threading.Lock()

    def add_failure(self, error: ServiceError) -> None:
        with self._lock:
            self.errors.append(error)
            self._consecutive_failures += 1
            if _is_fatal(error) or self._consecutive_failures >= _MAX_CONSECUTIVE_FAILURES:
                self.has_given_up = True

    def add_reply(self, reply: Reply, is_usable: bool) -> None:
        with self._lock:
            self._consecutive_failures = 0
            if not is_usable:
                self._unusable += 1
            if reply.cut and not (is_usable and reply.text):
                self._cut += 1

    def warn(self) -> None:
        if self._unusable:
            logger.warning("Malformed or unusable replies: %d", self._unusable)
        if self._cut:
            message = "Replies that were cut before their answer: %d; see %s"
            logger.warning(message, self._cut, option("llm.max_tokens"))
        if self.errors:
            message = "Failed requests, which a rerun repeats: %d (%s)"
            logger.warning(message, len(self.errors), self.errors[0])


class LanguageModel(_ServedModel):
    """A chat model on a server, whose replies are cached. It needs the `llm` extra.

    The key is read from ONTOGRAFT_LLM_KEY. OPENAI_API_KEY is used for OpenAI's own server only.
    Nothing is sent until the model is asked something.

    Args:
        url: The base of the server's API. There is no default.
        model: The server's name for the model.
        max_tokens: The longest reply, with any reasoning.
        workers: How many requests are made at once.

    Raises:
        MissingExtraError: The `llm` extra is not installed.
        OntograftError: The URL or the key is malformed.

    >>> LanguageModel("http://localhost:11434/v1", "qwen3", max_tokens=4000).model
    'qwen3'
    """

    def __init__(self, url: str, model: str, *, max_tokens: int = 1000, workers: int = 4) -> None:
        super().__init__(url, model, workers=workers)
        # OpenAI's newer models refuse the old name, and some other servers ignore the new one.
        self._token_limit = {
            "max_completion_tokens" if self._is_openai else "max_tokens": max_tokens
        }

    def __reduce__(self) -> tuple[Callable[..., "LanguageModel"], tuple[str, str]]:
        """The key stays behind: whoever unpickles it reads one from their own environment."""
        [max_tokens] = self._token_limit.values()
        rebuild = partial(LanguageModel, max_tokens=max_tokens, workers=self._workers)
        return rebuild, (str(self.server), self.model)

    @property
    def identity(self) -> str:
        """Changes with whatever, apart from the prompt and seed, may change a reply."""
        return digest(str(self.server), self._request("", seed=0, attempt=0))

    def announce(
        self,
        prompts: Sequence[str],
        *,
        seed: int = 0,
        example: Sequence[str] = (),
        keys: Sequence[str] = (),
        temperature: float | None = None,
    ) -> int:
        """Log and return how many requests `ask` will make, apart from retries. Nothing is sent."""
        requests = (self._request(p, seed, 0, example, keys, temperature) for p in prompts)
        count = sum(REPLIES.get_json(self._cache_key(request)) is None for request in requests)
        logger.info(
            "Requests to %s for %s: %d (%d more are cached); each unusable reply adds one",
            self.server.netloc.decode(),
            self.model,
            count,
            len(prompts) - count,
        )
        return count

    def ask(
        self,
        prompts: Sequence[str],
        parse: Callable[[Reply], T | None],
        *,
        seed: int = 0,
        example: Sequence[str] = (),
        keys: Sequence[str] = (),
        temperature: float | None = None,
    ) -> list[T | None]:
        """Send each prompt, and parse its reply. Every reply is cached as it comes.

        Args:
            prompts: The user's turn of each request.
            parse: Gives None for a malformed reply, which is then asked for once more.
            seed: Sent to the server, so another seed gets other replies.
            example: Prompts and their replies, sent as earlier turns, which small models need.
            keys: Ask by a JSON schema for an object with a string under each. A server may refuse
                or ignore a schema, so the prompt should ask for that object too.
            temperature: That of the sampling; by default, or if it is refused, the server's own.

        Returns:
            For each prompt, what `parse` gave; None if the request failed or no reply was usable.

        Raises:
            ServiceError: The address, key or model is wrong, or requests keep failing.
        """
        self.announce(prompts, seed=seed, example=example, keys=keys, temperature=temperature)
        tally = _Tally()

        def answer(prompt: str) -> T | None:
            for attempt in range(ATTEMPTS):
                if tally.has_given_up:
                    break
                request = self._request(prompt, seed, attempt, example, keys, temperature)
                try:
                    reply = self._reply(request)
                except ServiceError as error:
                    tally.add_failure(error)
                    break
                result = parse(reply)
                tally.add_reply(reply, is_usable=result is not None)
                if result is not None:
                    return result
            return None

        results = self._map(answer, prompts, "Asking the model")
        if tally.errors and (tally.has_given_up or len(tally.errors) == len(prompts)):
            logger.warning("The replies so far are cached; run the command again to go on")
            raise tally.errors[-1]
        tally.warn()
        return results

    def _request(
        self,
        prompt: str,
        seed: int,
        attempt: int,
        example: Sequence[str] = (),
        keys: Sequence[str] = (),
        temperature: float | None = None,
    ) -> dict[str, Any]:
        turns = zip(cycle(("user", "assistant")), (*example, prompt))
        return {
            "model": self.model,
            "messages": [{"role": role, "content": text} for role, text in turns],
            "seed": seed * ATTEMPTS + attempt,
            **self._token_limit,
            **({"response_format": _response_format(keys)} if keys else {}),
            **({} if temperature is None else {"temperature": temperature}),
        }

    def _cache_key(self, request: dict[str, Any]) -> str:
        return digest(str(self.server), request)

    def _reply(self, request: dict[str, Any]) -> Reply:
        key = self._cache_key(request)
        if (saved := REPLIES.get_json(key)) is None:
            saved = self._send(request)
            REPLIES.put_json(key, saved)
        return Reply(_without_reasoning(saved["text"], saved["cut"]), saved["cut"])

    def _send(self, request: dict[str, Any]) -> dict[str, Any]:
        body = self._post(self._client.chat.completions, request)
        try:
            choice = json.loads(body)["choices"][0]
            text = without_surrogates(_content_text(choice["message"].get("content") or ""))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._unexpected("a chat completion", body) from None
        if len(self._key) >= _MIN_SECRET_LENGTH:  # A stand-in such as "x" would spoil the text.
            text = text.replace(self._key, "[key]")
        return {"text": text, "cut": choice.get("finish_reason") in _TRUNCATED_FINISH_REASONS}


def _response_format(keys: Sequence[str]) -> dict[str, Any]:
    """Structured output, for an object with a string under each key."""
    schema = {
        "type": "object",
        "properties": {key: {"type": "string"} for key in keys},
        "required": list(keys),
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "strict": True, "schema": schema},
    }


def without_surrogates(text: str) -> str:
    """A text with "?" for each half of a surrogate pair, which JSON allows and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def _content_text(content: str | list[Any]) -> str:
    """A message's content is its text, or a list of parts of which some hold reasoning."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type", "text") == "text")


def _without_reasoning(text: str, cut: bool) -> str:
    """What follows a model's reasoning; nothing if the reasoning never ended.

    Many chat templates put the opening tag into the prompt, so a reply has only the closing one.
    If it is cut before that, only its wording shows that it is reasoning.

    >>> _without_reasoning("Okay, the user wants a sentence.</think> Roots grew.", cut=False)
    'Roots grew.'
    """
    *reasoning, answer = _THINKING_END.split(text)
    if _THINKING_START.match(answer) or (cut and not reasoning and _DELIBERATION.search(answer)):
        return ""
    return answer.strip()


def _is_fatal(error: ServiceError) -> bool:
    """Whether the address, key or model is wrong, so that no other prompt can do better."""
    return error.status is not None and (error.status < 400 or error.status in range(401, 406))
