"""Pairs of terms that may be one, by blocking on what they share.

Terms are grouped by name, by the words of their labels and by definition. A pair's confidence
starts from what it shares. It falls where the ontology shares that often, and where the two
definitions are unlike. Terms whose labels cannot mean the same are no duplicates,
whatever they share.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ontograft.encoding import Encoder
from ontograft.hierarchy.namesakes import (
    SAME_MEANING,
    definition_gloss,
    exact_names,
    label_contrast,
)
from ontograft.ontology import Term
from ontograft.text.names import SameNameIndex, normalize_name

# What two terms share, and how often such a pair is taken to be one term when all else agrees.
_CONFIDENCE = {"label": 0.8, "words in their labels": 0.4, "name": 0.3, "definition": 0.2}
# An ontology in which more terms than this share something does so on purpose.
_USUAL_SHARE = 0.005
# From this cosine up, two definitions take nothing from the confidence.
_SAME_DEFINITION = 0.9

_Block = tuple[str, str]
"""What is shared, and its text."""


def duplicates(
    terms: Sequence[Term], encoder: Encoder, language: str = "en"
) -> Iterator[tuple[Term, Term, float, str]]:
    """Each pair of likely duplicates, with a confidence and the reason."""
    blocks = _blocks(terms)
    pairs: dict[tuple[Term, Term], _Block] = {}
    for block in sorted(blocks, key=lambda block: -_CONFIDENCE[block[0]]):
        for pair in pairwise(blocks[block]):
            if block[0] == "words in their labels" and _pairs_words_differently(*pair):
                continue
            if not (label_contrast(*pair, language) and label_contrast(*pair[::-1], language)):
                pairs.setdefault(pair, block)
    counts = Counter(shared for shared, _ in pairs.values())
    usual_count = max(_USUAL_SHARE * len(terms), 2)
    cosines = np.vecdot(
        encoder.encode([definition_gloss(first) for first, _ in pairs]),
        encoder.encode([definition_gloss(second) for _, second in pairs]),
    )
    for ((first, second), (shared, text)), cosine in zip(pairs.items(), cosines, strict=True):
        confidence = _CONFIDENCE[shared] * min(1, usual_count / counts[shared])
        reason = f'same name "{text}"' if shared == "name" else f"same {shared}"
        if first.definition and second.definition and shared != "definition":
            agreement = (cosine - SAME_MEANING) / (_SAME_DEFINITION - SAME_MEANING)
            confidence *= float(np.clip(agreement, 0, 1))
            reason += f"; the definitions' cosine is {cosine:.2f}"
        if confidence:
            yield first, second, confidence, reason


def _blocks(terms: Sequence[Term]) -> dict[_Block, list[Term]]:
    index: SameNameIndex[str] = SameNameIndex()

    def first_spelling(name: str) -> str:
        """The first text met that is the same name, which stands for all of them."""
        if (first := next(index.find(name), None)) is not None:
            return first
        index.add(name, name)
        return name

    blocks: dict[_Block, list[Term]] = defaultdict(list)
    for term in terms:
        names = list(dict.fromkeys(map(first_spelling, exact_names(term))))
        blocks["label", names[0]].append(term)
        blocks["words in their labels", _sorted_words(term.label)].append(term)
        for name in names:
            blocks["name", name].append(term)
        if term.definition:
            blocks["definition", term.definition.casefold()].append(term)
    return blocks


def _sorted_words(label: str) -> str:
    return " ".join(normalize_name(label).key) or label


def _pairs_words_differently(first: Term, second: Term) -> bool:
    """Whether hyphens join other words, as in "CD4-high, CD8-low" and "CD4-low, CD8-high"."""
    one, other = (
        {_sorted_words(part) for part in term.label.split() if "-" in part}
        for term in (first, second)
    )
    return bool(one - other and other - one)
