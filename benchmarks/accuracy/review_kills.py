"""Acknowledged decisions that are lost when the review server is killed as it writes.

python -m benchmarks.accuracy.review_kills
"""

import argparse
import random
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.clients import connect, upload
from benchmarks.measure import server
from ontograft import example
from ontograft.decisions import Store


def kills(times):
    rows = "".join(f"A:{n},B:{n},\n" for n in range(20_000))
    items, rng, acknowledged, interrupted = iter(range(1, 20_001)), random.Random(0), set(), 0

    def write(url, started):
        with connect(url) as client, suppress(httpx2.TransportError):
            for item in items:
                answer = {"item": item, "version": 0, "verdict": "rejected"}
                step = {"reviewer": "a", "answers": [answer]}
                client.post("review/decisions", json=step)
                acknowledged.add(item)
                started.set()

    with TemporaryDirectory() as folder:
        path = Path(folder, "decisions.sqlite")
        for round in range(times):
            words = ["serve", example.ONTOLOGY, "--decisions", path]
            with server(words, Path(folder)) as (process, url):
                if not round:
                    with connect(url) as client:
                        upload(client, "pairs.csv", f"subject_id,object_id,accept\n{rows}".encode())
                started = threading.Event()
                writers = [threading.Thread(target=write, args=(url, started)) for _ in range(4)]
                for writer in writers:
                    writer.start()
                started.wait(60)
                time.sleep(rng.uniform(0, 0.15))
                process.kill()
                for writer in writers:
                    writer.join()
            interrupted += Path(f"{path}-journal").exists()
        with Store(path) as store:
            lost = acknowledged - {item.id for item in store.items(1) if item.decision}
    print(f"kills: {times}, of which inside a transaction: {interrupted}")
    print(f"acknowledged decisions: {len(acknowledged)}, lost: {len(lost)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=100)
    kills(parser.parse_args().times)
