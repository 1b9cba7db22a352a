import json

import httpx2
import pytest

from ontograft import InputError, SparqlCache

STORED = "SELECT ?x { ex:e130 ex:part ?x }"
SIMILAR = "SELECT DISTINCT ?y { ?y ^ex:part ex:e130 } LIMIT 50"
ANSWER = {"head": {"vars": ["x"]}, "results": {"bindings": [{"x": {"type": "uri", "value": "a:"}}]}}


def test_the_cache_refuses_a_model_that_is_not_calibrated(tiny_model):
    cache = SparqlCache("http://localhost/sparql", approximate=tiny_model)
    with pytest.raises(InputError, match="not calibrated"), cache.running():
        pass


def test_an_approximate_reply_is_marked_and_keeps_to_its_caller_and_its_data(trained, serve):
    upstream = serve(lambda _: (200, {"Content-Type": "application/json"}, json.dumps(ANSWER)))
    with SparqlCache(upstream.url, approximate=trained).running() as url:

        def ask(query, headers=None):
            return httpx2.get(url, params={"query": query}, headers=headers, trust_env=False)

        for query in (STORED.replace("130", "131"), STORED.replace("130", "132"), STORED):
            assert ask(query).headers["x-cache"] == "MISS"
        assert ask(STORED).headers["x-cache"] == "HIT"
        reply = ask(SIMILAR)
        assert reply.headers["x-cache"].startswith("HIT; approximate; confidence=")
        assert (reply.json()["head"]["vars"], reply.headers["cache-control"]) == (["y"], "no-store")
        assert ask(SIMILAR, {"Authorization": "other"}).headers["x-cache"] == "MISS"
        httpx2.post(url, data={"update": "CLEAR ALL"}, trust_env=False)
        assert ask(SIMILAR).headers["x-cache"] == "MISS"
