"""Compare the inverted file with exact search: its recall, its speed and the links that change.

python -m benchmarks.accuracy.neighbours phrases.jsonl medic.obo hp.obo mesh.obo

The ontologies are merged. The inverted file is used whatever their size.
"""

import argparse
import logging
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ontograft import Linker, Ontology
from ontograft.core.inputs import as_inputs
from ontograft.ranking import neighbours
from ontograft.ranking.topk import top_k

NEIGHBOURS = 16
QUERIES_AT_ONCE = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phrases", type=Path)
    parser.add_argument("ontologies", nargs="+")
    options = parser.parse_args()
    logging.disable()
    texts = list(dict.fromkeys(as_inputs(options.phrases).texts))
    linker = Linker(Ontology.load(*options.ontologies))
    search = linker.matcher.index
    queries = linker.encoder.encode(texts)
    batches = np.array_split(queries, len(queries) // QUERIES_AT_ONCE + 1)
    print(f"{len(search.vectors):,} names, {len(texts):,} phrases")

    recalls, links = [], []
    for name, limit in (("exact search", len(search.vectors)), ("inverted file", 0)):
        with patch.object(neighbours, "MAX_EXACT", limit):
            index = search.vector_index = neighbours.VectorIndex(search.vectors)
        start = time.perf_counter()
        for batch in batches:
            index.nearest(batch, NEIGHBOURS)
        print(f"{name}: {1000 * (time.perf_counter() - start) / len(texts):.2f} ms a phrase")
        links.append(list(linker.link(texts)))
    for batch in batches:
        rows, names = index.nearest(batch, NEIGHBOURS)
        for row, true in enumerate(top_k(index.cosines(batch), NEIGHBOURS)):
            recalls.append(np.isin(true, names[rows == row]).mean())
    print(f"recall of the nearest {NEIGHBOURS}: {np.mean(recalls):.3f}")
    pairs = list(zip(*links, strict=True))
    verdicts = sum((a.status, a.linked_id) != (b.status, b.linked_id) for a, b in pairs)
    print("links whose verdict changes:", verdicts)
    print("links that change in any way:", sum(a != b for a, b in pairs))


if __name__ == "__main__":
    main()
