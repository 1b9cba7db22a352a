"""Which candidate pairs have names that cannot mean the same, by the rules of `text.meaning`."""

from functools import cache
from itertools import pairwise

import numpy as np

from ontograft.alignment.nodes import Nodes
from ontograft.text.meaning import Contrast, ContrastKind, contrast
from ontograft.text.words import is_mark

_SUBTYPES = (ContrastKind.NARROWER, ContrastKind.WIDER)


class PairContrasts:
    """The contrast of two nodes' closest names, or else a conflict between their labels.

    The labels count because "type 1 diabetes" and "type 2 diabetes" may share a synonym.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._names = nodes.names
        self._labels = nodes.names.first_name[nodes.names.node]
        self._language = nodes.ontologies[0].language
        self._of_names = cache(self._compare)
        self._idle: set[tuple[str, str]] = set()

    def learn(self, mapped: np.ndarray) -> None:
        """Note the numbers that sure mappings do without, from the closest names of those.

        If "trigeminal V nerve" is "trigeminal nerve", then a V after "trigeminal" is no subtype.
        """
        words, labels = self._names.words, self._labels[mapped].tolist()
        for own, other in (*labels, *(pair[::-1] for pair in labels)):
            for at, (word, mark) in enumerate(pairwise(words[own]), 1):
                if is_mark(mark) and words[own][:at] + words[own][at + 1 :] == words[other]:
                    self._idle.add((word, mark))
        self._of_names.cache_clear()

    def between(self, first: int, second: int) -> Contrast | None:
        """For the numbers of two nodes' closest names."""
        found = self._of_names(first, second)
        if found and found.is_conflict:
            return found
        of_labels = self._of_names(int(self._labels[first]), int(self._labels[second]))
        return of_labels if of_labels and of_labels.is_conflict else found

    def features(self, names: np.ndarray, is_wanted: np.ndarray) -> dict[str, np.ndarray]:
        """For pairs of closest names. Only those that are wanted are read; the rest get 0."""
        conflict, subtype = np.zeros((2, len(names)))
        for at in np.flatnonzero(is_wanted).tolist():
            if found := self.between(*names[at].tolist()):
                conflict[at] = found.is_conflict
                subtype[at] = found.kind in _SUBTYPES
        return {"conflict": conflict, "subtype": subtype}

    def _compare(self, first: int, second: int) -> Contrast | None:
        if self._names.are_same(first, second):
            return None
        texts = self._names.texts
        found = contrast(texts[first], texts[second], self._language)
        if found and found.kind in _SUBTYPES:
            longer, shorter = (first, second)[:: 1 if found.kind is ContrastKind.NARROWER else -1]
            return None if self._has_marks_of(shorter, longer) else found
        return found

    def _has_marks_of(self, name: int, other: int) -> bool:
        """Whether a name's term has the other's numbers and letters in any of its names.

        The "optic II nerve" is no subtype of an "optic nerve" that is also "cranial nerve II".
        """
        names = self._names
        _, synonyms = names.names_of(names.node[[name]])
        known = {word for own in synonyms.tolist() for word in names.words[own]}
        known |= {mark for word, mark in pairwise(names.words[other]) if (word, mark) in self._idle}
        marks = set(filter(is_mark, names.words[other]))
        return bool(marks) and marks <= known
