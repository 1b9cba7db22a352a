"""Write `text/antonyms.txt` from WordNet's database files.

    python scripts/extract_antonyms.py WORDNET

WORDNET is the folder with `data.adj`, `data.noun` and `data.verb` of WordNet 3.0. A pair is kept if
both are single words, and neither is the other with a negating affix, which a rule finds.
"""

import argparse
import re
from pathlib import Path

from ontograft.text import opposites
from ontograft.text.words import FUNCTION_WORDS, normalize_word, root

PARTS_OF_SPEECH = ("adj", "noun", "verb")
ANTONYM = re.compile(r"! (\d{8}) \w (\w\w)(\w\w)")
MIN_LETTERS = 3


def antonyms(path):
    """Each pair of words that an antonym pointer joins. Lines that are indented are the licence."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith(" ")]
    words = {}
    for offset, _, _, count, *rest in map(str.split, lines):
        words[offset] = [word.partition("(")[0] for word in rest[: 2 * int(count, 16) : 2]]
    for line in lines:
        for target, own, theirs in ANTONYM.findall(line.partition("|")[0]):
            yield words[line[:8]][int(own, 16) - 1], words[target][int(theirs, 16) - 1]


def is_wanted(first, second):
    if not all(w.isalpha() and w.islower() and len(w) >= MIN_LETTERS for w in (first, second)):
        return False
    first, second = normalize_word(first), normalize_word(second)
    return not (
        any(word in FUNCTION_WORDS or word.isdigit() for word in (first, second))
        or root(first) in opposites.negated_roots(second)
        or root(second) in opposites.negated_roots(first)
        or f"non{first}" == second
        or f"non{second}" == first
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wordnet", type=Path)
    paths = [parser.parse_args().wordnet / f"data.{part}" for part in PARTS_OF_SPEECH]
    header = [line for line in paths[0].read_text().splitlines() if line.startswith(" ")]
    licence = [f"# {line.strip().partition(' ')[2]}".rstrip() for line in header]
    found = (pair for path in paths for pair in antonyms(path))
    pairs = {"/".join(sorted(pair)) for pair in found if is_wanted(*pair)}
    credit = "# Antonyms from WordNet 3.0, written by scripts/extract_antonyms.py. Its licence:"
    opposites.ANTONYMS.write_text("\n".join([credit, "#", *licence, *sorted(pairs), ""]))


if __name__ == "__main__":
    main()
