"""The latency of `serve`'s JSON API for one client, and its errors under many.

python benchmarks/api.py ONTOLOGY NEW_TERMS
"""

import argparse
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

from ontograft import read_new_terms

CLIENTS = 20


def measure(client: httpx2.Client, job: str, bodies: list[dict], clients: int) -> None:
    def ask(body: dict) -> tuple[float, bool]:
        start = time.perf_counter()
        failed = client.post(f"/api/{job}", json=body).is_error
        return 1000 * (time.perf_counter() - start), failed

    with ThreadPoolExecutor(clients) as pool:
        times, failures = zip(*pool.map(ask, bodies), strict=True)
    median, slow = np.percentile(times, [50, 95])
    print(
        f"{job}, {clients} at once: median {median:.0f} ms, 95th percentile {slow:.0f} ms, "
        f"{sum(failures)} errors in {len(bodies)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ontology", type=Path)
    parser.add_argument("new_terms", help="Terms that are not in the vector cache yet.")
    options = parser.parse_args()
    terms = read_new_terms(options.new_terms)[:401]
    jobs = {
        "link": [{"texts": [term.label]} for term in terms],
        "place": [{"terms": [{"label": t.label, "definition": t.definition}]} for t in terms],
    }
    command = ["ontograft", "serve", options.ontology.resolve(), "--port", "0"]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            url = next(m[0] for line in server.stderr if (m := re.search(r"http://[^/]+", line)))
            with httpx2.Client(base_url=url, timeout=600, trust_env=False) as client:
                for job, (first, *_) in jobs.items():
                    client.post(f"/api/{job}", json=first).raise_for_status()
                for job, (_, *bodies) in jobs.items():
                    measure(client, job, bodies[::2], 1)
                    measure(client, job, bodies[1::2], CLIENTS)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
