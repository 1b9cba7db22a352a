"""Load on the SPARQL cache, from a client that costs far less than the server does."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit

from benchmarks.inputs import Inputs
from benchmarks.measure import Call, Command, Measurement, RunError, Served
from benchmarks.probe import Outcome, Work
from ontograft import serving

Ask = Callable[[str], Awaitable[bool]]
CONNECTIONS = 16
UNBOUNDED = "sparql serve --endpoint {} --ttl inf --memory inf"
QUERY = """PREFIX wd: <http://www.wikidata.org/entity/>
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX sc: <http://schema.org/>
SELECT DISTINCT ?{name} ?label WHERE {{
    ?{name} wdt:P31 wd:Q{number} ; sc:name ?label .  # Its instances
    FILTER (!isLiteral(?{name}))
}} LIMIT 10"""
ROWS = [
    {"item": {"type": "uri", "value": f"urn:{n}"}, "label": {"type": "literal", "value": str(n)}}
    for n in range(10)
]
ANSWER = json.dumps({"head": {"vars": ["item", "label"]}, "results": {"bindings": ROWS}}).encode()


class Stub:
    """An endpoint that gives one small answer at once, with any status."""

    status = 200

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            headers = [
                (b"content-type", b"application/sparql-results+json"),
                (b"content-length", b"%d" % len(ANSWER)),
            ]
            await send({"type": "http.response.start", "status": self.status, "headers": headers})
            await send({"type": "http.response.body", "body": ANSWER})

    @contextmanager
    def running(self) -> Iterator[str]:
        with serving.running(self, serving.listen(serving.LOOPBACK, 0)) as url:
            yield url + "/sparql"


async def connect(url: str) -> Ask:
    """A function that sends a form on one connection, and says whether it was a hit."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)

    async def ask(form: str) -> bool:
        writer.write(f"GET /sparql?{form} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        return b"x-cache: HIT" in head

    return ask


def _form(name: str = "item", number: int = 5) -> str:
    return urlencode({"query": QUERY.format(name=name, number=number)})


async def _laps(url: str, forms: Sequence[str], hit: bool) -> list[float]:
    ask, laps = await connect(url), []
    for form in forms:
        start = time.perf_counter()
        if await ask(form) != hit:
            raise RunError(f"expected a {'hit' if hit else 'miss'} for {form}")
        laps.append(time.perf_counter() - start)
    return laps


async def _speed(cache: str, upstream: str, items: int) -> Outcome:
    new, names = [_form(number=100 + n) for n in range(max(items // 5, 1))], count()
    direct, cached = [median(await _laps(url, new, hit=False)) for url in (upstream, cache)]
    notes = [f"a miss adds {1000 * (cached - direct):.2f} ms"]
    await _laps(cache, [_form()], hit=False)
    for title, spelling in (("respelt", lambda: _form(f"v{next(names)}")), ("repeated", _form)):
        one = median(await _laps(cache, [spelling() for _ in new], hit=True))
        forms, start = [spelling() for _ in range(items)], time.perf_counter()
        shares = (forms[n::CONNECTIONS] for n in range(CONNECTIONS))
        await asyncio.gather(*(_laps(cache, share, hit=True) for share in shares))
        seconds = time.perf_counter() - start
        notes.append(f"a {title} hit takes {1000 * one:.2f} ms, {items / seconds:,.0f} a second")
    return Outcome(seconds, "; ".join(notes))


def speed(url: str, upstream: str, items: int) -> Work:
    return lambda: asyncio.run(_speed(url, upstream, items))


def before_stub(inputs: Inputs, folder: Path) -> Measurement:
    """The time is that of repeated hits on many connections."""
    with Stub().running() as upstream:
        run = Served(Command(UNBOUNDED.format(upstream)), Call(speed, upstream=upstream))
        return run(inputs, folder)
