"""Run `discover` on small lists of labels: flat ones, and small branches of a hierarchy.

python -m benchmarks.accuracy.discover stato.owl envo.obo food.obo [--lists 40]

A flat list has 3 to 20 terms, of which none is above another. They are either children of one
term, or drawn from the whole ontology. A branch is a term with its 3 to 20 descendants.
"""

import argparse
import logging
import random
from collections import defaultdict
from collections.abc import Iterator

from ontograft import Encoder, Ontology, Term, discover
from ontograft.discovery.evaluate import named_part
from ontograft.ranking.metrics import set_metrics

SIZES = range(3, 21)


def small_lists(ontology: Ontology, count: int, rng: random.Random) -> Iterator[tuple[str, list]]:
    """`count` lists of ids of each sort, each with the name of its sort."""
    ids = list(ontology.terms)
    families = [ontology.children(id) for id in ids if len(ontology.children(id)) >= SIZES[0]]
    tops = [id for id in ids if len(ontology.descendants(id)) in SIZES]
    for _ in range(count):
        for sort, pool in (("siblings", rng.choice(families)), ("unrelated", ids)):
            drawn = rng.sample(pool, min(rng.choice(SIZES), len(pool)))
            yield sort, [id for id in drawn if ontology.ancestors(id).isdisjoint(drawn)]
        top = rng.choice(tops)
        yield "branches", [top, *ontology.descendants(top)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ontologies", nargs="+")
    parser.add_argument("--lists", type=int, default=40, help="of each sort, for each ontology")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    encoder = Encoder()
    has_parent = defaultdict(list)
    found_edges, true_edges = set(), set()
    for path in options.ontologies:
        ontology = named_part(Ontology.load(path))
        lists = small_lists(ontology, options.lists, random.Random(options.seed))
        for number, (sort, ids) in enumerate(lists):
            found = discover([Term(id, ontology.terms[id].label) for id in ids], encoder).ontology
            if sort != "branches":
                has_parent[sort] += [bool(term.parents) for term in found.terms.values()]
                continue
            for edges, source in ((found_edges, found), (true_edges, ontology)):
                pairs = ((id, parent) for id in ids for parent in source.terms[id].parents)
                edges.update((path, number, id, parent) for id, parent in pairs if parent in ids)
    has_parent["both"] = [*has_parent["siblings"], *has_parent["unrelated"]]
    for sort, flags in has_parent.items():
        print(f"flat lists, {sort}: {sum(flags) / len(flags):.3f} of {len(flags)} get a parent")
    print("branches:", {k: round(v, 3) for k, v in set_metrics(found_edges, true_edges).items()})


if __name__ == "__main__":
    main()
