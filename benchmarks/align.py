"""Time and score `align` on two large ontologies, from an empty cache.

python benchmarks/align.py mesh.obo --with hp.obo --with medic.obo --terms 100000

Both are made from the given ontologies, copied with a word added until there are enough terms. Each
side lacks some terms and has ids of its own. In the target about half of the labels differ: they
are a synonym that the source does not keep, or are reworded or misspelt. The differences are
synthetic, so the scores show only that the run did its work.
"""

import argparse
import logging
import os
import random
import tempfile
from pathlib import Path

from place import VARIETIES, command

from ontograft import Ontology, Term, evaluate_align
from ontograft.tables import join_cell, write_table

SHARED, RENAMED = 0.8, 0.55
FILLERS = ("structure", "type", "entity", "NOS")


def reworded(label: str, rng: random.Random) -> str:
    first, *rest = label.split()
    place = rng.randrange(len(label))
    return rng.choice(
        [
            f"{' '.join(rest)}, {first}" if rest else f"{label}s",
            f"{label} {rng.choice(FILLERS)}",
            label[:place] + label[place + 1 :] if len(label) > 8 else f"{label}s",
        ]
    )


def wordings(term: Term, rng: random.Random) -> list[tuple[str, list[str]]]:
    """A label and synonyms for each side. No synonym is on both."""
    spare = [s.text for s in term.synonyms if s.scope == "exact" and s.text != term.label]
    rng.shuffle(spare)
    label = term.label
    if rng.random() < RENAMED:
        label = spare.pop() if spare else reworded(label, rng)
    return [(term.label, spare[:2]), (label, spare[2:4])]


def write_pair(ontology: Ontology, count: int, folder: Path) -> float:
    """Write source.tsv, target.tsv and reference.tsv; give the share of labels that differ."""
    rng, total = random.Random(0), round(count * (2 - SHARED))
    copies = [(word, term) for word in VARIETIES for term in ontology.terms.values()][:total]
    if len(copies) < total:
        raise SystemExit(f"these ontologies make only {len(copies):,} of {total:,} terms")
    texts = {(word, term.id): wordings(term, rng) for word, term in copies}
    keys = rng.sample(list(texts), total)
    ids = []
    for side, (name, own) in enumerate((("source", keys[:count]), ("target", keys[-count:]))):
        ids.append({key: f"{name}:{n}" for n, key in enumerate(rng.sample(own, count))})
        rows = []
        for (word, id), new in ids[side].items():
            label, synonyms = texts[word, id][side]
            parents = (ids[side].get((word, parent)) for parent in ontology.terms[id].parents)
            synonyms = join_cell([f"{word} {text}".strip() for text in synonyms])
            rows.append([new, f"{word} {label}".strip(), synonyms, "|".join(filter(None, parents))])
        write_table(["id", "label", "synonyms", "parents"], rows, folder / f"{name}.tsv")
    shared = [key for key in ids[0] if key in ids[1]]
    pairs = [[ids[0][key], ids[1][key]] for key in shared]
    write_table(["subject_id", "object_id"], pairs, folder / "reference.tsv")
    return sum(texts[key][0][0] != texts[key][1][0] for key in shared) / len(shared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ontology")
    parser.add_argument("--with", dest="more", action="append", default=[])
    parser.add_argument("--terms", type=int, default=100_000, help="the size of each side")
    options = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["ONTOGRAFT_CACHE"] = str(folder / "cache")
        differing = write_pair(
            Ontology.load(options.ontology, *options.more), options.terms, folder
        )
        paths, output = [folder / "source.tsv", folder / "target.tsv"], folder / "out.sssom.tsv"
        seconds, megabytes = command("align", *paths, "-o", output)
        source, target = map(Ontology.load, paths)
        scores = evaluate_align(
            source, target, folder / "reference.tsv", mappings=output, retrieval=False
        ).figures
    print(
        f"{len(source.terms):,} and {len(target.terms):,} terms; {differing:.0%} of labels differ"
    )
    print(f"empty cache: {seconds:.1f} s, {megabytes:.0f} MB")
    print("precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}".format(**scores))


if __name__ == "__main__":
    main()
