"""Fit the networks that `discover` ships with: python benchmarks/fit_discover.py ONTOLOGY...

Each ontology gives lists of several sizes, with and without definitions, and with some terms
missing, so that a confidence means the same in any list. It takes about two minutes.
"""

import random
import sys
from dataclasses import replace

import numpy as np

from ontograft import Encoder, Ontology, Term
from ontograft.cache import save_arrays
from ontograft.network import PADDING, Network, Schedule, listwise
from ontograft.parallel import in_threads
from ontograft.place.discover.evaluation import named_part
from ontograft.place.discover.glossary import Glossary
from ontograft.place.discover.rounds import NETWORKS_FILE, ROUNDS, Round

# The size of each list, and the shares of its terms that are kept and that keep their definitions.
LISTS = [(1800, 1, 0), (400, 1, 1), (150, 0.8, 0.5), (100, 0.6, 0), (40, 0.8, 0)]
LISTS += [(12, 0.8, 0), (12, 0.8, 1), (6, 0.8, 0), (3, 1, 0)] * 3
SCHEDULE = Schedule(hidden=(40,), epochs=4, decay=1.0)


def branches(ontology, size, rng):
    """Terms that follow each other in an outline, so that siblings stay together."""
    outline, stack = {}, list(ontology.roots)
    rng.shuffle(stack)
    while stack:
        id = stack.pop()
        if id not in outline:
            outline[id] = None
            stack += rng.sample(ontology.children(id), len(ontology.children(id)))
    start = rng.randrange(max(len(outline) - size, 0) + 1)
    ids = list(outline)[start : start + size]
    return list(dict.fromkeys(ids + [above for id in ids for above in ontology.ancestors(id)]))


def lists(ontology, rng):
    """Lists of terms whose parents are their nearest ancestors in the list."""
    for size, kept, defined in LISTS:
        ids = {id for id in branches(ontology, size, rng) if rng.random() < kept}
        terms = []
        for term in sorted(map(ontology.terms.get, sorted(ids)), key=lambda term: term.label):
            above = ids & ontology.ancestors(term.id)
            further = {id for parent in above for id in ontology.ancestors(parent)}
            parents = tuple((above - further) | (ids & set(term.parents)))
            term = term if rng.random() < defined else Term(term.id, term.label)
            terms.append(replace(term, parents=parents))
        if len(terms) > 1:
            yield terms


def targets(terms, round):
    shortlists = zip(terms, round.shortlists.tolist(), strict=True)
    right = np.array([[terms[p].id in term.parents for p in some] for term, some in shortlists])
    right &= round.allowed
    right[:, 0] = ~right.any(axis=1)
    return np.where(round.allowed, right, PADDING).astype(np.float32)


def fit(samples, rounds):
    wanted = np.concatenate([targets(*pair) for pair in zip(samples, rounds, strict=True)])
    parts = (part for round in rounds for part in round.features(np.arange(round.glossary.size)))
    features = np.concatenate([part.astype(np.float16) for part in parts])

    def one(seed):
        examples, rng = np.arange(len(wanted)), np.random.default_rng(seed)
        return Network.fit(features, wanted, examples, listwise, SCHEDULE, rng)

    return Network.average(list(in_threads(one, range(2))))


def main(paths):
    encoder, arrays = Encoder(), {}
    ontologies = (named_part(Ontology.load(path)) for path in paths)
    samples = [terms for ontology in ontologies for terms in lists(ontology, random.Random(0))]
    rounds = [Round(Glossary(terms, encoder)) for terms in samples]
    print(f"{len(samples)} lists, {sum(map(len, samples)):,} terms")
    for number in range(ROUNDS):
        network = fit(samples, rounds)
        arrays |= network.to_arrays(f"round{number}")
        if number + 1 < ROUNDS:
            rounds = [round.next(network) for round in rounds]
    save_arrays(NETWORKS_FILE, {name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    main(sys.argv[1:])
