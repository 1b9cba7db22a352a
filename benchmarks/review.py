"""The review page, measured through the installed command and real Chromium.

    python benchmarks/review.py sheet ONTOLOGY NEW_TERMS GOLD   keys from a sheet to a template
    python benchmarks/review.py latency ONTOLOGY                the wait for the next item
    python benchmarks/review.py kills                           decisions lost to SIGKILL

GOLD has the columns query_id and parent_id. It needs the `serve` and `test` extras.
"""

import argparse
import csv
import os
import random
import re
import shutil
import subprocess
import threading
import time
from base64 import b64encode
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
from playwright.sync_api import sync_playwright

from ontograft import Ontology, example
from ontograft.decisions import Store
from ontograft.tables import write_table

IDLE = '#review:not([hidden]) #card[aria-busy="false"] h1'
# From the key going down until the frame with the next item has been drawn.
STOPWATCH = """() => {
    const card = document.getElementById("card");
    addEventListener("keydown", ({ timeStamp }) => {
        window.lap = new Promise((resolve) => new MutationObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
        }).observe(card, { childList: true }));
    }, true);
}"""
CARD = "import('./page/session.js').then(({ session }) => session.card)"


@contextmanager
def server(ontology, store):
    command = ["ontograft", "serve", ontology, "--port", "0", "--decisions", store]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            urls = (re.search(r"Open (http://\S+)", line) for line in process.stderr)
            url = next(filter(None, urls))[1]
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield process, url
        finally:
            process.kill()


@contextmanager
def reviewing(ontology, sheet, job):
    """A page on which a sheet has been uploaded, and its first item is shown."""
    with (
        TemporaryDirectory() as folder,
        server(ontology, Path(folder, "decisions.sqlite")) as (_, url),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-background-networking"],
        )
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(600_000)
        page.goto(url)
        page.check(f"input[value={job}]")
        page.set_input_files("#file", sheet)
        page.click("#start .primary")
        page.wait_for_selector("dialog")
        start = time.monotonic()
        page.keyboard.type("benchmark\n")
        page.wait_for_selector(IDLE)
        print(f"from upload to the first item: {time.monotonic() - start:.1f} s")
        page.evaluate(STOPWATCH)
        yield page


def timed(page, key):
    page.keyboard.press(key)
    return page.evaluate("window.lap")


def report(name, waits):
    median, high = np.percentile(waits, [50, 95])
    print(
        f"{name}: median {median:.0f} ms, 95th percentile {high:.0f} ms, most {max(waits):.0f} ms"
    )


def sheet(ontology, new_terms, gold_file, items):
    """Reviews as a curator who knows the answers, and checks the template against them."""
    gold, keys, waits = defaultdict(set), Counter(), []
    with gold_file.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            gold[row["query_id"]].add(row["parent_id"])
    with reviewing(ontology, new_terms, "place") as page:
        while keys.total() < items and (card := page.evaluate(CARD)):
            right = gold[card["subject"]["id"]]
            if not right:
                keys["no parent in the gold file, rejected"] += 1
                waits.append(timed(page, "r"))
                continue
            options = [choice["option"] for choice in card["choices"]]
            found = [n for n, o in enumerate(options) if o["id"] in right and not o["child_id"]]
            if not found:
                page.keyboard.press("/")
                page.keyboard.insert_text(min(right))
                page.keyboard.press("Enter")
                page.wait_for_selector(IDLE)
            at = found[0] if found else None
            keys[{0: "first, one key", None: "searched for"}.get(at, "listed, one key")] += 1
            waits.append(timed(page, str((at + 1) % 10) if at else "Enter"))
        page.wait_for_selector(IDLE)
        page.keyboard.press("e")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        with download.value.path().open(encoding="utf-8") as stream:
            _, template, *rows = csv.reader(stream, delimiter="\t")
    column = template.index("SC % SPLIT=|")
    correct = sum(row[column] in gold[row[0]] for row in rows)
    print(f"right parents: {dict(keys)}; template rows: {len(rows)}, of which right: {correct}")
    report("next item", waits)


def latency(ontology_file, items, presses):
    """The items are made from the ontology's own labels, with random suggestions."""
    terms, rng = list(Ontology.load(ontology_file).terms.values()), random.Random(0)
    columns = {
        "placements": ["confidence", "query_id", "query_label", "parent_id", "parent_label"],
        "links": ["confidence", "doc", "text", "term_id", "matched_name"],
    }
    rows = [
        [
            rng.uniform(0.3, 0.5) / rank**2,
            f"new:{n + 1}",
            terms[n % len(terms)].label,
            t.id,
            t.label,
        ]
        for n in range(items)
        for rank, t in enumerate(rng.sample(terms, 9), 1)
    ]
    for kind, names in columns.items():
        with TemporaryDirectory() as folder:
            write_table(names, rows, path := Path(folder, "output.tsv"))
            with reviewing(ontology_file, path, "open") as page:
                report(f"{items:,} {kind}", [timed(page, "1112"[n % 4]) for n in range(presses)])


def kills(times):
    rows = "".join(f"A:{n},B:{n},\n" for n in range(20_000))
    content = b64encode(f"subject_id,object_id,accept\n{rows}".encode()).decode()
    upload = {"job": "open", "reviewer": "a", "sheet": {"name": "pairs.csv", "content": content}}
    items, rng, acknowledged, interrupted = iter(range(1, 20_001)), random.Random(0), set(), 0

    def write(url, started):
        with (
            httpx2.Client(base_url=url, trust_env=False) as client,
            suppress(httpx2.TransportError),
        ):
            for item in items:
                answer = {"item": item, "version": 0, "verdict": "rejected"}
                step = {"reviewer": "a", "answers": [answer]}
                client.post("review/decisions", json=step).raise_for_status()
                acknowledged.add(item)
                started.set()

    with TemporaryDirectory() as folder:
        path = Path(folder, "decisions.sqlite")
        for round in range(times):
            with server(example.ONTOLOGY, path) as (process, url):
                with httpx2.Client(base_url=url, trust_env=False) as client:
                    if not round:
                        client.post("review/tasks", json=upload)
                    while not client.get("review").json()["batches"]:
                        time.sleep(0.1)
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
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=["sheet", "latency", "kills"])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--times", type=int, default=100, help="kills, or key presses")
    given = parser.parse_args()
    if given.part == "sheet":
        sheet(*given.files, given.items)
    elif given.part == "latency":
        latency(*given.files, given.items, given.times)
    else:
        kills(given.times)
