"""Guesses at abbreviations that a document does not define."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from ontograft.link.abbreviations import short_forms
from ontograft.link.index import Index, encoded
from ontograft.link.words import FUNCTION_WORDS, form, root
from ontograft.network import softmax

_CHANCE, _GUESSES = 0.2, 4


class Initials:
    """Names by their initials, with and without their last word: "ESC", and "ES" for "ES cell"."""

    def __init__(self, index: Index) -> None:
        self._index = index
        counts = Counter(name.term for name in index.names.names)
        self._fame = np.log([counts[name.term] for name in index.names.names])
        self._names: dict[str, list[int]] = defaultdict(list)
        for at, phrase in enumerate(index.names.phrases):
            letters = "".join(w[0] for w in phrase.words if w not in FUNCTION_WORDS).upper()
            for initials in (letters, letters[:-1]):
                self._names[initials].append(at)

    def votes(self, sentence: str, defined: Collection[str]) -> Iterator[tuple[float, int]]:
        """A chance for a few names of each abbreviation in a sentence."""
        for short in dict.fromkeys(short_forms(sentence)):
            if short in self._names and short not in defined:
                names = np.array(self._names[short])
                whole = self._index.runs.counts[names] == len(short)
                shares = softmax(self._scores(names, sentence) + 2 * whole)
                for at in np.argsort(-shares, kind="stable")[:_GUESSES]:
                    yield _CHANCE * float(shares[at]), int(names[at])

    def guess(self, text: str, context: str, nearby: Collection[str]) -> str:
        """The likeliest name for a phrase that is initials and at most one more word, if any is.

        `nearby` holds the roots of its document's words.
        """
        first, _, last = text.strip().partition(" ")
        phrases = self._index.names.phrases
        for short in short_forms(first) if first.removesuffix("s").isupper() else ():
            names = [
                name
                for name in self._names.get(short, ())
                if phrases[name].words[len(short) :] == ((form(last),) if last else ())
            ]
            if names:
                seen = [np.mean([root(word) in nearby for word in phrases[n].key]) for n in names]
                scores = self._scores(np.array(names), context or text) + 6 * np.array(seen)
                return phrases[names[scores.argmax()]].text
        return ""

    def _scores(self, names: np.ndarray, context: str) -> np.ndarray:
        """Higher for a name that fits the context, and for a term with many names."""
        [vector] = self._index.encoder.encode([encoded(context)])
        return 10 * self._index.vectors[names] @ vector + self._fame[names]
