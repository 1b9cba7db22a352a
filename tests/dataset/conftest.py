"""Stand-ins for PubMed and ISTEX, on loopback. All texts are model-written."""

import json
import logging
import re
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest

from ontograft.dataset import istex, pubmed
from ontograft.ontology import Ontology, Restriction, Synonym, Term


@pytest.fixture(autouse=True)
def _no_live_service(monkeypatch, tmp_path, caplog, clock):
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
