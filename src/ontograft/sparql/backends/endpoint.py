"""Queries to an endpoint, one at a time and politely."""

import logging
from importlib.metadata import version
from typing import Self
from urllib.parse import quote_plus

import httpx2

from ontograft.errors import OntograftError
from ontograft.http_client import (
    FIRST_WAIT,
    LONGEST_WAIT,
    RETRIES,
    HttpClient,
    ServiceError,
    excerpt,
    retry_after,
)
from ontograft.sparql.backends.results import (
    JSON,
    QueryError,
    Row,
    at_a_cap,
    media_type,
    read_rows,
    read_select,
)

logger = logging.getLogger(__name__)
_LONGEST_GET = 2000
_BUSY = (429, 502, 503)
_ABOUT_THE_ENDPOINT = (401, 404, 405, 406, 407, 410)


class Endpoint:
    """`contact`, an email address or a web page, goes in the User-Agent, as Wikidata asks.

    `select` raises ServiceError when no query could succeed: the address is wrong, or the server
    stays down or busy. A query that fails or runs out of time is not sent again.
    """

    def __init__(
        self, url: str, *, timeout: float = 120, per_second: float = 1, contact: str = ""
    ) -> None:
        if not (contact.isascii() and contact.isprintable()):
            raise OntograftError("the contact holds characters that a header cannot have")
        self._client = HttpClient(url, per_second=per_second, timeout=timeout)
        self.url, self.timeout = url.strip(), timeout
        agent = f"ontograft/{version('ontograft')}" + (f" ({contact})" if contact else "")
        self._headers = {"Accept": JSON, "User-Agent": agent}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.__exit__()

    def select(self, text: str) -> list[Row]:
        query = read_select(text)
        response, body = self._send(text)
        status = response.status_code
        if status == 200 and media_type(response.headers) == "text/html":
            raise ServiceError(self._client.server, "it sent a web page; is it the endpoint?")
        if status == 206:
            raise QueryError("cut", "the endpoint sent a part of the answer")
        if status != 200:
            cause = _cause(response, body)
            if response.is_redirect or status in _ABOUT_THE_ENDPOINT:
                raise ServiceError(self._client.server, cause, status)
            if status in (408, 504):
                raise QueryError("timeout", cause)
            raise QueryError("invalid" if status == 400 else "failed", cause)
        rows = read_rows(body)
        if at_a_cap(query, response.headers, len(rows)):
            raise QueryError("cut", f"the endpoint stopped at {len(rows):,} rows")
        return rows

    def _send(self, text: str) -> tuple[httpx2.Response, bytes]:
        fields = {"query": text}
        try:
            params, form = (
                (fields, None) if len(quote_plus(text)) < _LONGEST_GET else (None, fields)
            )
        except UnicodeError as error:
            raise QueryError("refused", "it is not valid Unicode") from error
        for attempt in range(RETRIES + 1):
            status, wait = None, FIRST_WAIT * 2**attempt
            try:
                response, body = self._client.send(self.url, params, form, self._headers)
                if response.status_code not in _BUSY:
                    return response, body
                status, wait = response.status_code, max(wait, retry_after(response))
                cause = _cause(response, body)
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
                cause = f"the connection failed ({error})"
            except httpx2.TimeoutException as error:
                raise QueryError("timeout", f"no whole answer in {self.timeout:g} s") from error
            except httpx2.RequestError as error:
                raise QueryError("cut", f"the connection broke ({error})") from error
            except ServiceError as error:
                raise QueryError("too large", str(error)) from error
            self._client.pause(wait)
            if wait > LONGEST_WAIT:
                cause = f"try again in {wait:,.0f} s: {cause}"
                raise ServiceError(self._client.server, cause, status)
            if attempt < RETRIES:
                host = self._client.server.host
                logger.warning("%s: %s; trying again in %.0f s", host, cause, wait)
        cause = f"{cause}; gave up after {RETRIES + 1} tries"
        raise ServiceError(self._client.server, cause, status)


def _cause(response: httpx2.Response, body: bytes) -> str:
    detail = response.headers.get("Location") or body[:2000].decode(errors="replace")
    return excerpt(f"HTTP {response.status_code} {response.reason_phrase} {detail}", "")
