"""The keys that it takes to get from a sheet to a ROBOT template, in real Chromium.

python -m benchmarks.accuracy.review_keys ONTOLOGY NEW_TERMS GOLD

GOLD has the columns query_id and parent_id. It needs the `serve` and `test` extras.
"""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import server
from benchmarks.page import IDLE, press, reviewing
from benchmarks.probe import latency

CARD = "import('./page/session.js').then(({ session }) => session.card)"


def review(ontology, new_terms, gold_file, items):
    """Reviews as a curator who knows the answers, and checks the template against them."""
    gold, keys, waits = defaultdict(set), Counter(), []
    with gold_file.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            gold[row["query_id"]].add(row["parent_id"])
    with (
        TemporaryDirectory() as folder,
        server(["serve", ontology], Path(folder)) as (_, url),
        reviewing(url, new_terms, "place") as (page, note),
    ):
        while keys.total() < items and (card := page.evaluate(CARD)):
            right = gold[card["subject"]["id"]]
            if not right:
                keys["no parent in the gold file, rejected"] += 1
                waits.append(press(page, "r"))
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
            waits.append(press(page, str((at + 1) % 10) if at else "Enter"))
        page.wait_for_selector(IDLE)
        page.keyboard.press("e")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        with download.value.path().open(encoding="utf-8") as stream:
            _, template, *rows = csv.reader(stream, delimiter="\t")
    column = template.index("SC % SPLIT=|")
    correct = sum(row[column] in gold[row[0]] for row in rows)
    print(f"right parents: {dict(keys)}; template rows: {len(rows)}, of which right: {correct}")
    wait = latency(waits, note)
    print(f"next item: {1000 * wait.seconds:.0f} ms, the {wait.note}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=3, type=Path)
    parser.add_argument("--items", type=int, default=10_000, help="fewer, for a quick try")
    options = parser.parse_args()
    review(*(path.absolute() for path in options.files), options.items)
