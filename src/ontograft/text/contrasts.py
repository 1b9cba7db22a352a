"""Which swaps of one word keep a name's meaning, and which change it.

The evidence is distributional: two names that differ in one word are a minimal pair. If they name
one term, as "renal cyst" and "kidney cyst" do, the words are interchangeable. If they name two, as
"upper lip" and "lower lip" do, the words contrast. `text.opposites` adds what a small ontology
cannot show.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.text.lexical import incidence_matrix, values_at
from ontograft.text.names import Words

_MIN_STEM_LETTERS = 5
_PAIRS_AT_ONCE = 5000


class TermName(NamedTuple):
    """A name's sorted words, a number for its term, and one for the term's ontology.

    Terms that are known to be equivalent share a number. Only terms of one ontology are known to
    differ, so only those can show a contrast.
    """

    key: Words
    term: int
    ontology: int = 0


class MinimalPairs:
    """Counts of the minimal pairs among some names. A word's frame is the rest of its name.

    >>> names = [(("cyst", "renal"), 0), (("cyst", "kidney"), 0), (("cyst", "liver"), 1)]
    >>> ids = {"cyst": 0, "kidney": 1, "liver": 2, "renal": 3}
    >>> pairs = MinimalPairs([TermName(*name) for name in names], ids)
    >>> renal, others = np.array([3, 3]), np.array([1, 2])
    >>> pairs.synonymous(renal, others).tolist(), pairs.contrasting(renal, others).tolist()
    ([1.0, 0.0], [0.0, 1.0])

    Attributes:
        swaps: For two words, in how many frames both give a name of one term.
        uses: For each word, how many names have it.
        omitted: For each word, in how many names the rest is also a name of the same term.
        required: For each word, in how many the rest is instead the name of another term.
    """

    def __init__(self, names: Iterable[TermName], word_ids: Mapping[str, int]) -> None:
        names = list(names)
        frame_ids: dict[Words, int] = {}
        uses = [
            (
                word_ids[text],
                frame_ids.setdefault(key[:place] + key[place + 1 :], len(frame_ids)),
                term,
                ontology,
            )
            for key, term, ontology in names
            for place, text in enumerate(key)
        ]
        word, frame, term, ontology = np.array(uses, np.int64).reshape(-1, 4).T
        # The frames that are whole names too.
        whole = [(frame_ids[name.key], *name[1:]) for name in names if name.key in frame_ids]
        whole_frame, whole_term, whole_ontology = np.array(whole, np.int64).reshape(-1, 3).T

        size = len(word_ids)
        frame_count = len(frame_ids)
        in_term = term * frame_count + frame
        in_ontology = ontology * frame_count + frame
        is_omitted = np.isin(in_term, whole_term * frame_count + whole_frame)
        is_name = np.isin(in_ontology, whole_ontology * frame_count + whole_frame)
        self.uses = np.bincount(word, minlength=size)
        self.omitted = np.bincount(word, is_omitted, size)
        self.required = np.bincount(word, is_name & ~is_omitted, size)

        def words_by(contexts: np.ndarray) -> sparse.csr_array:
            columns = np.unique(contexts, return_inverse=True)[1]
            return incidence_matrix([word, columns], size, len(word))

        frames = words_by(in_ontology)
        self._frame_counts = frames.sum(axis=1)
        # Most frames have one word, and so are shared by no pair.
        self._frames = frames[:, np.flatnonzero(frames.sum(axis=0) > 1)].sorted_indices()
        by_term = words_by(in_term)
        self.swaps = (by_term @ by_term.T).tocsr().sorted_indices()

    def synonymous(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For pairs of words, how often swapping them gives another name of the same term."""
        return values_at(self.swaps, first, second)

    def contrasting(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For pairs of words, how often swapping them gives the name of another term."""
        size = len(self.uses)
        distinct, which = np.unique(first.astype(np.int64) * size + second, return_inverse=True)
        counts = [np.zeros(0)]
        for part in np.array_split(distinct, len(distinct) // _PAIRS_AT_ONCE + 1):
            rows, columns = np.divmod(part, size)
            shared_frames = self._frames[rows].multiply(self._frames[columns]).sum(axis=1)
            shared_frames = np.where(rows == columns, self._frame_counts[rows], shared_frames)
            counts.append(np.maximum(shared_frames - self.synonymous(rows, columns), 0))
        return np.concatenate(counts)[which]
