"""The SPARQL cache's hit rate and speed, with the installed command and a stub on loopback.

python benchmarks/sparql_cache.py replay LOG...     hits, when the stub gives each logged status
python benchmarks/sparql_cache.py speed             the time of a hit and a miss, and hits a second
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from ontograft import serving
from ontograft.sparql.logs import read_log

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
def servers(stub):
    """The URLs of the stub, and of a cache in front of it with no bounds."""
    with serving.running(stub, serving.listen(serving.LOOPBACK, 0)) as upstream:
        command = [Path(sys.executable).with_name("ontograft"), "sparql", "serve", "--port", "0"]
        command += ["--endpoint", upstream + "/sparql", "--ttl", "inf", "--memory", "inf"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield upstream, re.search(r"http://\S+/", process.stderr.readline())[0]
            finally:
                process.terminate()


async def connect(url):
    """A function that sends a query on one connection, and says whether it was a hit."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)

    async def ask(form):
        writer.write(f"GET /sparql?{form} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        return b"x-cache: HIT" in head

    return ask


async def replay(path, limit):
    requests, stub, hits, seen = read_log(path).requests[:limit], Stub(), Counter(), set()
    with servers(stub) as (_, cache):
        ask = await connect(cache)
        for request in requests:
            stub.status = request.status
            hits["the cache"] += await ask(urlencode({"query": request.query, "format": "json"}))
            hits["exact text"] += request.query in seen
            if request.status == 200:
                seen.add(request.query)
    rates = ", ".join(f"{name} {number / len(requests):.2%}" for name, number in hits.items())
    print(f"{path.name}: {len(requests):,} requests; hits: {rates}")


async def speed(size):
    def form(name="item", number=5):
        return urlencode({"query": QUERY.format(name=name, number=number)})

    async def median(ask, forms, hit):
        times = []
        for one in forms:
            start = time.perf_counter()
            assert await ask(one) == hit
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times)

    async def rate(forms):
        async def caller(ask):
            for one in pending:
                assert await ask(one)

        callers, pending = [await connect(cache) for _ in range(16)], iter(forms)
        start = time.perf_counter()
        await asyncio.gather(*map(caller, callers))
        return len(forms) / (time.perf_counter() - start)

    with servers(Stub()) as (upstream, cache):
        ask, names = await connect(cache), count()
        new = [form(number=100 + n) for n in range(size)]
        direct = await median(await connect(upstream), new, hit=False)
        print(f"A miss adds {await median(ask, new, hit=False) - direct:.2f} ms")
        await ask(form())
        for title, spelling in (("repeated", form), ("respelt", lambda: form(f"v{next(names)}"))):
            one = await median(ask, [spelling() for _ in range(size)], hit=True)
            many = await rate([spelling() for _ in range(5 * size)])
            print(f"A {title} hit takes {one:.2f} ms; {many:,.0f} a second on 16 connections")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["replay", "speed"])
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--requests", type=int, help="fewer, for a quick try")
    arguments = parser.parse_args()
    if arguments.part == "speed":
        asyncio.run(speed(arguments.requests or 2000))
    for log in arguments.logs:
        asyncio.run(replay(log, arguments.requests))
