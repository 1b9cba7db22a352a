"""The cache's hit rate on access logs, when a stub on loopback gives each logged status.

python -m benchmarks.accuracy.sparql_replay LOG...
"""

import argparse
import asyncio
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from benchmarks.measure import server
from benchmarks.sparql_cache import UNBOUNDED, Stub, connect
from ontograft.sparql.logs import read_log


async def replay(path: Path, limit: int | None) -> None:
    requests, stub, hits, seen = read_log(path).requests[:limit], Stub(), Counter(), set()
    with (
        TemporaryDirectory() as folder,
        stub.running() as upstream,
        server(UNBOUNDED.format(upstream).split(), Path(folder)) as (_, cache),
    ):
        ask = await connect(cache)
        for request in requests:
            stub.status = request.status
            hits["the cache"] += await ask(urlencode({"query": request.query, "format": "json"}))
            hits["exact text"] += request.query in seen
            if request.status == 200:
                seen.add(request.query)
    rates = ", ".join(f"{name} {number / len(requests):.2%}" for name, number in hits.items())
    print(f"{path.name}: {len(requests):,} requests; hits: {rates}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--requests", type=int, help="fewer, for a quick try")
    options = parser.parse_args()
    for log in options.logs:
        asyncio.run(replay(log, options.requests))
