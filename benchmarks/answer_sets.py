"""Made-up answer sets for pairing. Each case shares rows in another way.

log      sizes and rows by power laws, with repeats and near repeats, as in a real log
common   every set holds the same 30 rows, and about 20 of its own
pool     every set draws about 35 rows from the same 500
cluster  a fifth of the sets are near repeats of one; of 100,000 sets, 200 million positive pairs
"""

import numpy as np


def answer_sets(case: str, count: int, random: np.random.Generator) -> list[np.ndarray]:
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
