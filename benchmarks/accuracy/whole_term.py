"""How often `place` proposes the very definitions that hidden terms had.

    python -m benchmarks.accuracy.whole_term ONTOLOGY [COUNT] [SEED]

It hides COUNT terms that have a logical definition of any form, 200 by default, and places them as
one sheet: first from their labels and definitions, and then from their labels alone. A logical
definition is right only if its genus, relations and targets are all the curators'. A draft is right
if the curators' definition opens with the same words, articles aside.
"""

import random
import sys
from dataclasses import replace

from ontograft import Ontology, Placer
from ontograft.core.expressions import RelationNames
from ontograft.core.requests import DRAFTED_DEFINITION, EQUIVALENT_TO
from ontograft.place.protocol import split_off
from ontograft.text.languages import ENGLISH
from ontograft.text.tokens import words


def wording(text: str) -> str:
    return " ".join(word for word in words(text) if word not in ENGLISH.articles)


def show(what: str, is_right: list[bool], count: int) -> None:
    right, proposed = sum(is_right), len(is_right)
    scores = f"precision {right / max(proposed, 1):.3f}, recall {right / count:.3f}"
    print(f"{what}: {right} right of {proposed} proposed; {scores}")


def main(path: str, count: str = "200", seed: str = "0") -> None:
    ontology = Ontology.load(path)
    defined = [id for id, term in ontology.terms.items() if term.defined_as]
    split = split_off(ontology, random.Random(int(seed)).sample(defined, int(count)))
    names, placer = RelationNames(split.seed), Placer(split.seed)
    bare = [replace(term, definition="") for term in split.queries]
    for given, terms in (("labels and definitions", split.queries), ("labels", bare)):
        logical, drafted = [], []
        for placement in placer.place_all(terms):
            term = ontology.terms[placement.term.id]
            plain = (each for each in term.defined_as if each.complete and each.operator == "and")
            gold = set(map(names.expression_text, plain))
            for proposal in placement.proposals:
                if proposal.part == EQUIVALENT_TO:
                    logical.append(proposal.value in gold)
                elif proposal.part == DRAFTED_DEFINITION and term.definition:
                    drafted.append(wording(term.definition).startswith(wording(proposal.value)))
        show(f"logical definitions from {given}", logical, len(terms))
        if terms is bare:
            show("drafts", drafted, sum(bool(term.definition) for term in split.queries))


if __name__ == "__main__":
    main(*sys.argv[1:])
