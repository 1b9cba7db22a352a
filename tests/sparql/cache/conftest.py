import asyncio
import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx2
import pytest

from ontograft import SparqlCache, serving


class Stub:
    """An endpoint whose answer is the number of updates that it had taken when it was asked.

    A request whose text holds "slow" is held, after `arrived` is set, until `release` is.
    """

    def __init__(self):
        self.requests, self.version = [], 0
        self.status, self.headers, self.body, self.ends = 200, {}, None, True
        self.arrived, self.release = threading.Event(), threading.Event()

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        body, version = (await receive())["body"], self.version
        raw, headers = scope["query_string"] + body, dict(scope["headers"])
        self.requests.append(SimpleNamespace(raw=raw, headers=headers, path=scope["path"]))
        if b"slow" in raw:
            self.arrived.set()
            while not self.release.is_set():
                await asyncio.sleep(0.005)
        self.version += "update" in dict(parse_qsl(raw.decode("latin-1")))
        row = {"s": {"type": "literal", "value": str(version)}}
        answer = json.dumps({"head": {"vars": ["s"]}, "results": {"bindings": [row]}}).encode()
        stated = {"content-type": "application/sparql-results+json", **self.headers}
        sent = [(name.encode(), value.encode()) for name, value in stated.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": sent})
        body = answer if self.body is None else self.body
        await send({"type": "http.response.body", "body": body, "more_body": not self.ends})


class Caller(httpx2.Client):
    def __init__(self, url):
        super().__init__(trust_env=False, timeout=30, verify=False)
        self.url, self.root = url, url.removesuffix("/sparql")

    def ask(self, query="SELECT ?s { ?s ?p ?o }", headers=None, **fields):
        return self.get(self.url, params={"query": query, **fields}, headers=headers)

    def verdicts(self, *arguments, **options):
        """Whether the same request is a hit or a miss, twice running."""
        return [self.ask(*arguments, **options).headers["x-cache"] for _ in range(2)]

    def update(self, text="CLEAR ALL", headers=None):
        return self.post(self.url, data={"update": text}, headers=headers)

    def stats(self):
        return self.get(self.root + "/stats").json()


@pytest.fixture(scope="module")
def _stub_server():
    stub = Stub()
    with serving.running(stub, serving.listen(serving.LOOPBACK, 0)) as url:
        stub.url = url + "/sparql"
        yield stub


@pytest.fixture
def stub(_stub_server):
    _stub_server.__init__()
    yield _stub_server
    _stub_server.release.set()


@pytest.fixture
def start():
    """Start a cache with some options, and give a client of it."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            url = stack.enter_context(SparqlCache(*arguments, **options).running())
            return stack.enter_context(Caller(url))

        yield start


@pytest.fixture(scope="module")
def _shared_cache(_stub_server):
    with SparqlCache(_stub_server.url).running() as url, Caller(url) as caller:
        yield caller


@pytest.fixture
def cache(_shared_cache, stub):
    """An empty cache with the default settings, in front of `stub`."""
    _shared_cache.post(_shared_cache.root + "/purge")
    _shared_cache.cookies.clear()
    return _shared_cache
