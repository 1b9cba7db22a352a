"""Queries and updates that overlap."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

SLOW = "SELECT ?s { ?s ?p 'slow' }"


def version(reply):
    [term] = reply.json()["results"]["bindings"][0].values()
    return int(term["value"])


@pytest.fixture
def pool(stub):
    with ThreadPoolExecutor(8) as pool:
        yield pool
        stub.release.set()


def test_concurrent_misses_make_one_call_and_each_gets_its_own_names(cache, stub, pool):
    replies = [pool.submit(cache.ask, SLOW)]
    assert stub.arrived.wait(10)
    replies += [pool.submit(cache.ask, SLOW.replace("?s", f"?{name}")) for name in "abcd"]
    time.sleep(0.5)
    stub.release.set()
    assert [reply.result().json()["head"]["vars"] for reply in replies] == [[n] for n in "sabcd"]
    assert len(stub.requests) == 1


def test_an_error_is_not_shared_with_another_spelling(cache, stub, pool):
    stub.status = 400
    replies = [pool.submit(cache.ask, SLOW)]
    assert stub.arrived.wait(10)
    replies.append(pool.submit(cache.ask, " " + SLOW))
    time.sleep(0.5)
    stub.release.set()
    assert [reply.result().status_code for reply in replies] == [400, 400]
    assert len(stub.requests) == 2


@pytest.mark.parametrize(
    "request_",
    [
        {"data": {"update": "anything"}},
        {"data": {"query": "DEFINE sql:log-enable 2 INSERT INTO <a:g> { <a:s> <a:p> 1 }"}},
        {"data": {"query": ["ASK {}", "DROP ALL"]}},
        {"data": {"query": "ASK {}", "Update": "DROP ALL"}},
        {"content": "DROP ALL", "headers": {"Content-Type": "application/sparql-update"}},
        {"content": "<a:s> <a:p> 1 .", "headers": {"Content-Type": "text/turtle"}},
        {"files": {"update": "DROP ALL"}},
    ],
    ids=range(7),
)
def test_what_may_be_an_update_clears_the_cache_even_if_it_fails(cache, stub, request_):
    cache.ask()
    stub.status = 500
    assert cache.post(cache.url, **request_).status_code == 500
    stub.status = 200
    assert cache.verdicts() == ["MISS", "HIT"]


@pytest.mark.parametrize("path", ["/sparql", "/purge"])
def test_an_answer_in_flight_is_neither_stored_nor_joined_after_a_change(cache, stub, pool, path):
    early = pool.submit(cache.ask, SLOW)
    assert stub.arrived.wait(10)
    stub.arrived.clear()
    cache.post(cache.root + path, data={"update": "CLEAR ALL"})
    stub.version = 1
    late = pool.submit(cache.ask, SLOW, {"Cache-Control": "max-age=99"})
    assert stub.arrived.wait(10)
    stub.release.set()
    assert [version(early.result()), version(late.result()), version(cache.ask(SLOW))] == [0, 1, 1]


def test_an_answer_that_an_update_overtook_is_not_stored(cache, stub, pool):
    early = pool.submit(cache.ask, SLOW)
    assert stub.arrived.wait(10)
    cache.update()
    stub.release.set()
    assert [version(early.result()), version(cache.ask(SLOW))] == [0, 1]


def test_nothing_is_stored_while_an_update_runs_even_after_its_caller_got_504(start, stub):
    cache = start(stub.url, timeout=1)
    assert cache.update("CLEAR GRAPH <a:slow>").status_code == 504
    time.sleep(1.1)
    assert cache.verdicts() == ["MISS", "MISS"]
    stub.release.set()
    replies = (cache.ask() for _ in range(200))
    assert version(next(r for r in replies if r.headers["x-cache"] == "HIT")) == 1


def test_nothing_is_stored_after_an_update_of_unknown_outcome(start, stub):
    cache, stub.ends = start(stub.url), False
    assert cache.update().status_code == 502
    stub.ends = True
    assert cache.verdicts() == ["MISS", "MISS"]


def test_no_reply_is_older_than_an_update_that_had_ended(cache, pool):
    done, stop = [0], threading.Event()

    def read():
        while not stop.is_set():
            known = done[0]
            assert version(cache.ask()) >= known

    readers = [pool.submit(read) for _ in range(3)]
    try:
        for _ in range(30):
            cache.update()
            done[0] += 1
    finally:
        stop.set()
    for reader in readers:
        reader.result()
