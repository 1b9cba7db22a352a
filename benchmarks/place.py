"""Time `place` on one term: from an empty cache, then warm, as a command and from Python.

python benchmarks/place.py mesh.obo
python benchmarks/place.py mesh.obo --with verb.obo --terms 100000
"""

import argparse
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ontograft import Ontology, Placer
from ontograft.place.phrases import gloss
from ontograft.tables import write_table

VARIETIES = ("", "early", "late", "minor", "major", "partial", "distal", "proximal", "mixed")
LABEL, DEFINITION = "night vision test", "An examination of how well a person sees in dim light."


def write_enlarged(ontology: Ontology, count: int, path: Path) -> None:
    """Copies of the ontology, up to `count` terms; a word is added so that their texts differ."""
    rows = [
        [
            f"{n}-{term.id}",
            f"{word} {term.label}",
            term.definition and f"{word} {gloss(term.label, term.definition)}",
            "|".join(f"{n}-{parent}" for parent in term.parents),
        ]
        for n, word in enumerate(VARIETIES)
        for term in ontology.terms.values()
    ]
    write_table(["id", "label", "definition", "parents"], rows[:count], path)


def command(*words: object) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("ontograft"), *map(str, words)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("ontograft failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ontology")
    parser.add_argument("--with", dest="more", action="append", default=[])
    parser.add_argument("--terms", type=int, help="enlarge the ontology to this many terms")
    options = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), options.ontology
        os.environ["ONTOGRAFT_CACHE"] = str(folder / "cache")
        if options.terms:
            path = folder / "large.tsv"
            write_enlarged(Ontology.load(options.ontology, *options.more), options.terms, path)
        runs = []
        for n in range(4):
            write_table(["label", "definition"], [[f"{LABEL} {n}", DEFINITION]], folder / "new.tsv")
            runs.append(command("place", path, folder / "new.tsv", "-o", folder / "out.tsv"))
        placer, calls = Placer(Ontology.load(path)), []
        for n in range(21):
            start = time.perf_counter()
            placer.place(f"{LABEL} type {n}", f"Kind {n} of {DEFINITION}")
            calls.append(time.perf_counter() - start)
    print(f"{len(placer.ontology.terms):,} terms")
    print("empty cache, command: {:.1f} s, {:.0f} MB".format(*runs[0]))
    print(f"warm, command: {statistics.median(seconds for seconds, _ in runs[1:]):.2f} s")
    print(f"warm, Python: {1000 * statistics.median(calls[1:]):.0f} ms")


if __name__ == "__main__":
    main()
