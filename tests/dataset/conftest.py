"""Stand-ins for PubMed, ISTEX and a language model, on loopback. All texts are model-written."""

import json
import logging
import re
import threading
import time
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from ontograft import http_client
from ontograft.dataset import istex, pubmed
from ontograft.ontology import Ontology, Restriction, Synonym, Term


@pytest.fixture(autouse=True)
def _no_live_service(monkeypatch, tmp_path, caplog):
    """A test that names no server fails before it connects, and none sees a real key."""
    monkeypatch.setattr(pubmed, "SERVER", "no server was named")
    monkeypatch.setattr(istex, "SERVER", "no server was named")
    for name in ("NCBI_API_KEY", "ONTOGRAFT_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    # The command reroutes this logger, which would hide its messages from later tests.
    monkeypatch.setattr(logging.getLogger("ontograft"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("ontograft"), "handlers", [])
    caplog.set_level(logging.INFO, "ontograft")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The HTTP client's time, in which a wait passes at once."""
    fake = SimpleNamespace(now=0.0, time=time.time, monotonic=lambda: fake.now)
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr(http_client, "time", fake)
    return fake


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = json.loads(body) if body.startswith("{") else dict(parse_qsl(body or url.query))
        request = SimpleNamespace(
            path=url.path, query=url.query, fields=fields, headers=self.headers, at=server.clock.now
        )
        server.requests.append(request)
        fault = server.faults.pop(0) if server.faults else None
        if fault == "silence":
            server.ending.wait(5)
            return
        reply = fault if isinstance(fault, tuple) else server.answer(request)
        status, headers, text = reply if isinstance(reply, tuple) else (200, {}, reply)
        data = text.encode()
        half = data[: len(data) // 2]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(half if fault == "half" else data)))
        self.end_headers()
        self.wfile.write(half if fault in ("cut", "half") else data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(clock):
    """Start a server whose replies come from `answer(request)`: a text, or (status, headers, text).

    Each request first takes an item from `faults`: None, such a tuple, "silence", "cut" (the
    connection closes early) or "half" (half of the text, sent as if it were whole).
    """
    servers = []

    def start(answer):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.clock, server.ending = answer, clock, threading.Event()
        server.requests, server.faults = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.ending.set()
        server.shutdown()
        server.server_close()


FOODS = ("bread", "cheese", "butter", "apple", "rice")


def abstract(number):
    food = FOODS[number % len(FOODS)]
    return f"We ran {number} tests in May. The {food} was stored for {number} days."


@pytest.fixture
def fake_pubmed(serve):
    """A PubMed of `count` articles, one a day, that caps a search as the real one does."""

    def record(n):
        return (
            f"<PubmedArticle><MedlineCitation><PMID>{n}</PMID><Article>"
            f"<ArticleTitle>Trial {n}.</ArticleTitle>"
            f"<Abstract><AbstractText>{abstract(int(n))}</AbstractText></Abstract></Article>"
            "</MedlineCitation><PubmedData><ArticleIdList>"
            f'<ArticleId IdType="doi">10.5555/p{n}</ArticleId>'
            "</ArticleIdList></PubmedData></PubmedArticle>"
        )

    def start(count):
        days = {n: f"{date(1990, 1, 1) + timedelta(n):%Y/%m/%d}" for n in range(count, 0, -1)}

        def answer(request):
            fields = request.fields
            if request.path == "/efetch.fcgi":
                records = "".join(map(record, sorted(fields["id"].split(","))))
                return f"<PubmedArticleSet>{records}</PubmedArticleSet>"
            first, last = fields.get("mindate", "0"), fields.get("maxdate", "9")
            found = [n for n, day in days.items() if first <= day <= last]
            ids = "".join(f"<Id>{n}</Id>" for n in found[: min(int(fields["retmax"]), 9_999)])
            return (
                f"<eSearchResult><Count>{len(found)}</Count><IdList>{ids}</IdList></eSearchResult>"
            )

        return serve(answer)

    return start


@pytest.fixture
def fake_istex(serve):
    """An ISTEX of `count` articles, with the real one's caps. A scroll moves on at each request."""

    def hit(n):
        doi = [f"10.5555/i{n}"] if n % 2 else f"10.5555/i{n}"
        return {"id": f"A{n}", "doi": doi, "title": f"Essai {n}", "abstract": abstract(n)}

    def start(count):
        scrolls = []

        def answer(request):
            fields, page = request.fields, {"total": count}
            size, at = min(int(fields["size"]), 5_000), int(fields.get("from", 0))
            if fields["q"].startswith("id:("):
                hits = [hit(int(n)) for n in re.findall(r"A(\d+)", fields["q"])][:size]
                return json.dumps({"total": len(hits), "hits": hits})
            if "scroll" in fields:
                scroll = int(fields.get("scrollId", len(scrolls)))
                scrolls.append(0)
                at, scrolls[scroll] = scrolls[scroll], scrolls[scroll] + size
                query = urlencode({**fields, "scrollId": scroll})
                page["nextScrollURI"] = f"{server.scrolls_at}/document/?{query}"
                if at + size > count:
                    page["noMoreScrollResults"] = True
            elif at + size > 10_000:
                return 400, {}, '{"_error": "use a scroll"}'
            page["hits"] = [{"id": f"A{n}"} for n in range(at, min(at + size, count))]
            return json.dumps(page)

        server = serve(answer)
        server.scrolls_at = server.url
        return server

    return start


@pytest.fixture
def fake_llm(serve):
    """A chat server whose text is `write(prompt)`."""

    def start(write, finish="stop"):
        def answer(request):
            message = {"content": write(request.fields["messages"][0]["content"])}
            return json.dumps({"choices": [{"message": message, "finish_reason": finish}]})

        return serve(answer)

    return start


@pytest.fixture(scope="session")
def plants():
    organ = ("EX:0",)
    return Ontology(
        [
            Term("EX:0", "plant organ"),
            Term("EX:1", "leaf", "A flat green organ.", (Synonym("foliage leaf"),), organ),
            Term("EX:2", "root", "An organ that takes up water from the soil.", parents=organ),
            Term("EX:3", "seed", "A mature ovule.", restrictions=(Restriction("part", "EX:4"),)),
            Term("EX:4", "flower", parents=organ),
            Term("EX:5", "stem", parents=organ),
            Term("EX:9", "old leaf", obsolete=True, replaced_by=("EX:1",)),
        ]
    )
