"""Time the pairing of answer sets: python benchmarks/sparql_pairing.py CASE [COUNT]

It does all that `sparql label` does between the last answer and the first file. The sets are made
up, and each case shares rows in another way:

    log      sizes and rows by power laws, with repeats and near repeats, as in a real log
    common   every set holds the same 30 rows, and about 20 of its own
    pool     every set draws about 35 rows from the same 500
    cluster  a fifth of the sets are near repeats of one, which makes 200 million positive pairs
"""

import resource
import sys
import time

import numpy as np

from ontograft.sparql.answers import AnswerSets
from ontograft.sparql.label.labels import split_up
from ontograft.sparql.label.statistics import sensitivity, split_figures


def made_up(case, count, random):
    sets = []
    for n in range(count):
        own = random.integers(1 << 40, 1 << 62, 40)
        if case == "common":
            rows = np.append(np.arange(30), own[: random.integers(8, 32)])
        elif case == "pool":
            rows = random.choice(500, random.integers(20, 50), replace=False)
        elif case == "cluster" and n % 5 == 0:
            rows = np.append(np.arange(60), own[:2])
        elif sets and random.random() < 0.3:
            like = sets[random.integers(len(sets))].astype(np.int64)
            rows = np.append(like, own[: random.integers(len(like) // 3 + 1)])
        else:
            rows = 100 + random.zipf(1.1, min(int(random.lognormal(3, 2)) + 1, 10_000))
        sets.append(np.unique(rows).astype(np.uint64))
    return sets


def main(case, count="100000"):
    sets = made_up(case, int(count), np.random.default_rng(0))
    start, cpu = time.perf_counter(), time.process_time()
    answers = AnswerSets(sets)
    sensitivity(answers, 0)
    splits = split_up([str(n) for n in range(len(sets))], answers, 0)
    pairs = sum(split_figures(name, split)["positive_pairs"] for name, split in splits.items())
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{case}: {len(sets):,} sets, {answers.sizes.sum():,} rows, {pairs:,} positive pairs;",
        f"{time.perf_counter() - start:.0f} s ({time.process_time() - cpu:.0f} s of CPU),",
        f"{memory:.2f} GB",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
