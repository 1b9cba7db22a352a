"""The one HTTP client: a rate limit, retries with exponential backoff, and no key in a message."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Self, TypeVar

import httpx2

from ontograft.errors import InputError, OntograftError, OptionError
from ontograft.runtime.progress import progress
from ontograft.serving import is_loopback

logger = logging.getLogger(__name__)
T = TypeVar("T")

TIMEOUT = 60.0
RETRIES = 4
FIRST_WAIT = 1.0
LONGEST_WAIT = 300.0
MAX_REPLY_BYTES = 256 << 20
MAX_REDIRECTS = 10
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}


class ServiceError(OntograftError):
    """A server refused a request, or kept failing. `status` is None if it gave no HTTP error."""

    def __init__(self, server: httpx2.URL, cause: str, status: int | None = None) -> None:
        super().__init__(f"{server.netloc.decode()}: {cause}")
        self.status = status


class RetryableError(Exception):
    """A transient failure, and the server's reply if it gave one. See `HttpClient.retry`."""

    def __init__(self, cause: str, response: httpx2.Response | None = None) -> None:
        super().__init__(cause)
        self.status = response.status_code if response else None
        self.wait = _retry_after(response) if response else 0


def server_url(text: str) -> httpx2.URL:
    """The address that a user gave. It is not quoted in errors, as it may hold a key."""
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(text.strip())
        if url.userinfo or url.query:
            raise OptionError("a server's address cannot hold a password, a key or a query")
        if url.scheme in ("http", "https") and url.host:
            return url.copy_with(path=url.path.rstrip("/") + "/")
    raise OptionError("a server's address starts with http:// or https://, then its host")


def read_key(variable: str) -> str:
    """The key in an environment variable, if any."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library would quote it in its error.
        raise OptionError(f"{variable} holds characters that a key cannot have")
    return key


def excerpt(text: str, key: str) -> str:
    """The start of a server's words, fit for a message. Servers echo the keys that they refuse.

    >>> excerpt('{"error": "bad key",\\n "api-key": "s3cret"}', "s3cret")
    '{"error": "bad key", "api-key": "[key]"}'
    """
    text = text.replace(key, "[key]") if key else text
    return "".join(filter(str.isprintable, " ".join(text[:300].split())))


def is_local(server: httpx2.URL) -> bool:
    """Whether it is on this machine. Servers print 0.0.0.0 as their address, and users copy it."""
    return is_loopback(server.host) or server.host in ("0.0.0.0", "::")


def connect(server: httpx2.URL, timeout: float) -> httpx2.Client:
    """A connection that follows no redirect, and reaches this machine without a proxy."""
    return httpx2.Client(
        base_url=server,
        timeout=timeout,
        headers={"User-Agent": f"ontograft/{version('ontograft')}"},
        transport=httpx2.HTTPTransport() if is_local(server) else None,
    )


class HttpClient:
    """Requests to one server, at most `per_second` of them. `key` is kept out of messages."""

    def __init__(
        self, server: str, *, per_second: float, key: str = "", timeout: float | None = None
    ) -> None:
        """A `timeout` bounds each whole reply. Without it, only a silence is bounded."""
        self.server, self._timeout = server_url(server), timeout
        self._connection = connect(self.server, timeout or TIMEOUT)
        self._interval, self._key = 1 / per_second, key
        self._next_start = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def request(
        self,
        path: str,
        parse: Callable[[bytes], T],
        *,
        params: Mapping[str, str | int] | None = None,
        form: Mapping[str, str | int] | None = None,
    ) -> T:
        """What `parse` makes of the reply to a GET, or to a POST if there is a `form`.

        A timeout, a 429, a server's fault and a cut reply are retried. So is a reply for which
        `parse` raises InputError, since a cut reply may come as a success.
        """

        def attempt() -> T:
            try:
                response, body = self.send(path, params, form)
                if response.is_success:
                    return parse(body)
            except httpx2.TimeoutException:
                raise RetryableError(f"no reply in {self._timeout or TIMEOUT:g} s") from None
            except httpx2.RequestError as error:
                raise RetryableError(f"the connection failed ({error})") from None
            except InputError as error:
                raise RetryableError(error.cause) from None
            if response.status_code in _TRANSIENT_STATUSES:
                raise RetryableError(self.describe_failure(response, body), response)
            raise ServiceError(
                self.server, self.describe_failure(response, body), response.status_code
            )

        return self.retry(attempt)

    def retry(self, attempt: Callable[[], T], retries: int = RETRIES) -> T:
        """Call `attempt` until it raises no RetryableError, with a longer pause each time."""
        for number in range(retries + 1):
            try:
                return attempt()
            except RetryableError as failure:
                cause, status = excerpt(str(failure), self._key), failure.status
                wait = max(FIRST_WAIT * 2**number, failure.wait)
            if wait > LONGEST_WAIT:
                raise ServiceError(self.server, f"try again in {wait:,.0f} s: {cause}")
            self.pause(wait)
            if number < retries:
                logger.warning("%s: %s; trying again in %.0f s", self.server.host, cause, wait)
        raise ServiceError(self.server, f"{cause}; gave up after {retries + 1} tries", status)

    def describe_failure(self, response: httpx2.Response, body: bytes) -> str:
        """What a reply that is no success says, fit for a message."""
        detail = response.headers.get("Location") or body.decode(errors="replace")
        return excerpt(f"HTTP {response.status_code} {response.reason_phrase} {detail}", self._key)

    def pause(self, seconds: float) -> None:
        """Start the next request no sooner than this."""
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def send(
        self,
        path: str,
        params: Mapping[str, str | int] | None,
        form: Mapping[str, str | int] | None,
        headers: Mapping[str, str] | None = None,
    ) -> tuple[httpx2.Response, bytes]:
        """One request at the polite rate, whatever its status, with no retry."""
        time.sleep(max(self._next_start - time.monotonic(), 0))
        method, body = "POST" if form else "GET", bytearray()
        deadline = time.monotonic() + (self._timeout or float("inf"))
        try:
            with self._connection.stream(
                method, path, params=params, data=form, headers=headers
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("the reply is too slow")
                    if len(body) > MAX_REPLY_BYTES:
                        cause = f"a reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MiB"
                        raise ServiceError(self.server, cause)
        finally:
            # Counted from the reply, so that delays on the way cannot bunch requests up.
            self._next_start = time.monotonic() + self._interval
        return response, bytes(body)


def download(url: httpx2.URL, limit: int, etag: str = "") -> tuple[httpx2.Response, bytes]:
    """A file from a server, through any redirects, with a progress bar.

    Args:
        limit: The most bytes that it may have.
        etag: The tag of a copy at hand. If that is current, the status is 304 and there is no body.

    Raises:
        ServiceError: If the file cannot be had whole.
    """
    for _ in range(MAX_REDIRECTS + 1):
        try:
            with (
                connect(url.copy_with(raw_path=b"/"), TIMEOUT) as client,
                client.stream("GET", url, headers={"If-None-Match": etag} if etag else {}) as reply,
            ):
                if reply.next_request is None:
                    return reply, _whole_body(reply, limit)
                target = reply.next_request.url
        except httpx2.TimeoutException:
            raise ServiceError(url, f"no reply in {TIMEOUT:g} s") from None
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            cause = f"the connection failed or was cut ({excerpt(str(error), '')})"
            raise ServiceError(url, cause) from None
        if target.scheme not in ("http", "https") or (is_local(target) and not is_local(url)):
            raise ServiceError(url, "it redirects to an address that is not on the web")
        url = target
    raise ServiceError(url, f"more than {MAX_REDIRECTS} redirects")


def _whole_body(reply: httpx2.Response, limit: int) -> bytes:
    status = reply.status_code
    if status not in (httpx2.codes.OK, httpx2.codes.NOT_MODIFIED):
        raise ServiceError(reply.url, excerpt(f"HTTP {status} {reply.reason_phrase}", ""), status)
    too_large = ServiceError(reply.url, f"the file is larger than the limit of {limit >> 20} MiB")
    size = int(reply.headers.get("Content-Length", 0))
    if size > limit:
        raise too_large
    body = bytearray()
    received = 0
    with progress("Downloading", size or None) as advance:
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > limit:
                raise too_large
            advance(reply.num_bytes_downloaded - received)
            received = reply.num_bytes_downloaded
    return bytes(body)


def http_date(text: str) -> float:
    """A header's date as a POSIX time. Raises ValueError or OverflowError.

    A date that names no zone is in UTC. Read as local time it would be hours off, and Windows
    refuses local times near 1970, which servers send to mean "expired".

    >>> http_date("Thu Jan  1 00:01:00 1970")
    60.0
    """
    moment = parsedate_to_datetime(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _retry_after(response: httpx2.Response) -> float:
    """The seconds that the server asks for, as a number or as a date."""
    value = response.headers.get("Retry-After", "0")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, OverflowError):
        return http_date(value) - time.time()
    return 0
