"""How often `place` proposes the very logical definition that a hidden term had.

    python -m benchmarks.accuracy.logical_definitions ONTOLOGY [COUNT] [SEED]

It hides COUNT terms that have a logical definition of any form, 200 by default, and places them as
one sheet from their labels and definitions. A proposal is right only if its genus, relations and
targets are all the curators'.
"""

import random
import sys

from ontograft import Ontology, Placer
from ontograft.core.expressions import RelationNames
from ontograft.place.protocol import split_off


def main(path: str, count: str = "200", seed: str = "0") -> None:
    ontology = Ontology.load(path)
    defined = [id for id, term in ontology.terms.items() if term.defined_as]
    split = split_off(ontology, random.Random(int(seed)).sample(defined, int(count)))
    names, is_right = RelationNames(split.seed), []
    for placement in Placer(split.seed).place_all(split.queries):
        expressions = ontology.terms[placement.term.id].defined_as
        gold = {names.expression_text(e) for e in expressions if e.complete and e.operator == "and"}
        is_right += (p.value in gold for p in placement.proposals if p.part == "equivalent_to")
    right, proposed = sum(is_right), len(is_right)
    print(f"{proposed} proposed for {count} terms, and {right} right")
    print(f"precision {right / max(proposed, 1):.3f}, recall {right / int(count):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
