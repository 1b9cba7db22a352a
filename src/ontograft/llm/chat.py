"""The client for a chat model. Replies are cached on disk, and lose a model's reasoning."""

import json
import logging
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, TypeVar

from ontograft.errors import option
from ontograft.llm.server import ServedModel, without_surrogates
from ontograft.runtime.cache import REPLIES, digest
from ontograft.runtime.http_client import (
    ServiceError,
)

logger = logging.getLogger(__name__)
T = TypeVar("T")

ATTEMPTS = 2
_MAX_CONSECUTIVE_FAILURES = 5
_MIN_SECRET_LENGTH = 8
_TRUNCATED_FINISH_REASONS = ("length", "model_length", "content_filter")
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


class LanguageModel(ServedModel):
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
