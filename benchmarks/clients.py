"""Each feature over HTTP, against `ontograft serve`. The first, slow request is not timed."""

import json
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2

from benchmarks.measure import RunError
from benchmarks.probe import WARM_UP, Outcome, Work, lap, latency, records, texts

CLIENTS, PER_REQUEST, DECISIONS = 20, 1000, 50


def connect(url: str) -> httpx2.Client:
    """A client that raises on any reply but success."""

    def require_success(reply: httpx2.Response) -> None:
        if not reply.is_success:
            raise RunError(f"{reply.url.path}: {reply.status_code} {reply.read().decode()}")

    hooks = {"response": [require_success]}
    return httpx2.Client(base_url=url, timeout=None, trust_env=False, event_hooks=hooks)


def _asker(url: str, job: str):
    client, field = connect(url), "terms" if job == "place" else "texts"

    def ask(items: list) -> None:
        client.post(f"/api/{job}", json={field: items})

    ask([{"label": "word", "definition": WARM_UP[0]}] if job == "place" else WARM_UP)
    return ask


def batch(url: str, job: str, path: str) -> Work:
    ask, items = _asker(url, job), records(path)
    return lambda: [ask(items[n : n + PER_REQUEST]) for n in range(0, len(items), PER_REQUEST)]


def one_by_one(url: str, job: str, path: str) -> Work:
    """Half of the items from one client, and then the rest from many at once."""
    ask, items = _asker(url, job), [[item] for item in records(path)]

    def work() -> Outcome:
        alone = [lap(ask, item) for item in items[::2]]
        with ThreadPoolExecutor(CLIENTS) as pool:
            crowd = list(pool.map(lambda item: lap(ask, item), items[1::2] or items))
        return latency(alone, f"{CLIENTS} clients: no error, slowest {1000 * max(crowd):.0f} ms")

    return work


def search(url: str, phrases: Path) -> Work:
    client = connect(url)

    def ask(text: str) -> None:
        client.get("/api/search", params={"q": text[:-2]})

    ask(WARM_UP[0])
    return lambda: latency(lap(ask, text) for text in texts(phrases))


def reconcile(url: str, phrases: Path) -> Work:
    """In batches of ten, as OpenRefine sends them."""
    client, some = connect(url), texts(phrases)

    def ask(names: list[str]) -> None:
        queries = {f"q{n}": {"query": name} for n, name in enumerate(names)}
        client.post("/reconcile", data={"queries": json.dumps(queries)})

    ask(WARM_UP)
    return lambda: [ask(some[n : n + 10]) for n in range(0, len(some), 10)]


def upload(client: httpx2.Client, name: str, content: bytes) -> None:
    """Open a job's output for review, and wait until its items are there."""
    sheet = {"name": name, "content": b64encode(content).decode()}
    client.post("/review/tasks", json={"job": "open", "reviewer": "benchmark", "sheet": sheet})
    while not client.get("/review").json()["batches"]:
        if error := client.get("/review/tasks").json()[-1]["error"]:
            raise RunError(error)
        time.sleep(0.02)


def review(url: str, placements: Path, items: int) -> Work:
    """Upload a sheet, list its items, accept some one by one, and export."""
    client = connect(url)

    def decide(item: int) -> None:
        best = client.get(f"/review/items/{item}").json()["choices"][0]["option"]
        answer = {"item": item, "version": 0, "verdict": "accepted", "accepted": [best]}
        client.post("/review/decisions", json={"reviewer": "benchmark", "answers": [answer]})

    def work() -> Outcome:
        upload(client, placements.name, placements.read_bytes())
        client.get("/review/batches/1/queue")
        each = latency(lap(decide, item + 1) for item in range(min(items, DECISIONS)))
        client.post("/review/export", json={"format": "kgcl", "new_ids": "NEW:0001-NEW:9999"})
        return Outcome(note=f"a decision takes {1000 * each.seconds:.1f} ms, the {each.note}")

    return work


def sparql(url: str, queries: Path) -> Work:
    client, some = connect(url), records(queries)
    client.get("/sparql", params={"query": "ASK {}"})

    def work() -> Outcome:
        verdicts = [client.get("/sparql", params=query).headers["x-cache"] for query in some]
        return Outcome(note=f"{sum(v.startswith('HIT') for v in verdicts) / len(some):.0%} hits")

    return work
