"""Labels that are the same once a part of one is replaced by another name for that part.

If "oviduct" is mapped to "Fallopian tube", then "left oviduct" is "left Fallopian tube". If "liver
vein" is mapped to "hepatic vein", then "liver lobule" is "hepatic lobule". And "PC chair" is
"program committee chair", where a class is labelled "program committee".
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ontograft.alignment.nodes import NameScope, NodeNames, NodePair, Nodes
from ontograft.text.abbreviations import short_forms
from ontograft.text.names import Words
from ontograft.text.tokens import humanize

_MAX_LABEL_WORDS = 8
# A part that stands for more names than this is too ambiguous to stand for any.
_MAX_REPLACEMENTS = 12
_MAX_NAMESAKES = 4


def composed_pairs(nodes: Nodes, is_open: np.ndarray, mapped: np.ndarray) -> set[NodePair]:
    """The pairs of open nodes in which one's label, with one part replaced, names the other.

    Args:
        nodes: Both ontologies.
        is_open: For each node, whether it has no anchor.
        mapped: The pairs that are sure to be equivalent.
    """
    names = nodes.names
    replacements = _replacements(names, mapped)
    long_forms = _labels_by_initials(names)
    is_usable = (is_open[names.node] & (names.scope < NameScope.INEXACT)).tolist()
    labels = names.first_name[np.flatnonzero(is_open)]
    found = set()
    for label in labels[names.lengths[labels] <= _MAX_LABEL_WORDS].tolist():
        node = int(names.node[label])
        acronyms = {(short.lower(),) for short in short_forms(humanize(names.texts[label]))}
        for part, rest in _parts(names.words[label]):
            others = long_forms.get(part[0], ()) if part in acronyms else replacements.get(part, ())
            for other in others if len(others) <= _MAX_REPLACEMENTS else ():
                namesakes = names.by_key.get(tuple(sorted(rest + other)), ())
                for namesake in namesakes if len(namesakes) <= _MAX_NAMESAKES else ():
                    partner = int(names.node[namesake])
                    if is_usable[namesake] and nodes.side[partner] != nodes.side[node]:
                        found.add((min(node, partner), max(node, partner)))
    return found


def _parts(words: Words) -> Iterator[tuple[Words, Words]]:
    """Each run of words that is shorter than the whole, with the words around it."""
    for length in range(1, len(words)):
        for start in range(len(words) - length + 1):
            yield words[start : start + length], words[:start] + words[start + length :]


def _replacements(names: NodeNames, mapped: np.ndarray) -> dict[Words, set[Words]]:
    """What may stand for a mapped label, and for the words before a head that both labels have."""
    replacements: dict[Words, set[Words]] = defaultdict(set)

    def add(part: Words, other: Words) -> None:
        if other and sorted(part) != sorted(other):
            replacements[part].add(other)

    first_name, is_usable = names.first_name.tolist(), (names.scope < NameScope.INEXACT).tolist()
    for pair in mapped.tolist():
        labels = [names.normalized[first_name[node]] for node in pair]
        every = [name for node in pair for name in range(first_name[node], first_name[node + 1])]
        for label in labels:
            for name in filter(is_usable.__getitem__, every):
                add(label.words, names.words[name])
        if labels[0].head == labels[1].head:
            first, second = (tuple(w for w in label.words if w != label.head) for label in labels)
            add(first, second)
            add(second, first)
    return replacements


def _labels_by_initials(names: NodeNames) -> dict[str, set[Words]]:
    long_forms = defaultdict(set)
    for name in np.flatnonzero((names.scope == NameScope.LABEL) & (names.lengths > 1)).tolist():
        words = names.words[name]
        long_forms["".join(word[0] for word in words)].add(words)
    return long_forms
