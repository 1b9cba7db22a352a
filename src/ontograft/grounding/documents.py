"""What the rest of a document says about a phrase: its words, its terms and its abbreviations.

An abbreviation that the document does not define is guessed at from the initials of the names.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ontograft.grounding.dictionary import Definitions, Dictionary, Passage
from ontograft.grounding.index import SearchIndex
from ontograft.ranking.calibration import softmax
from ontograft.runtime.index import stored_attributes
from ontograft.text.abbreviations import find_abbreviations, short_forms
from ontograft.text.sentences import windows
from ontograft.text.tokens import encoder_input
from ontograft.text.words import FUNCTION_WORDS, normalize_word, root, roots

_DOCUMENTS_KEPT = 4096
# These were set directly. A guess's score is in log odds against the other guesses.
_GUESS_PROBABILITY = 0.2
_MAX_GUESSES = 4
_COSINE_WEIGHT = 10
_NEARBY_WORDS_WEIGHT = 6
_ALL_INITIALS_WEIGHT = 2


class DocumentContext:
    """The texts that share a `doc`, or one text that has none.

    Attributes:
        defined: The long form of each abbreviation that it defines, by the first definition.
    """

    def __init__(self, texts: Iterable[str], dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._texts = [
            text[window.start : window.end]
            for text in dict.fromkeys(texts)
            for window in windows(text)
        ]
        self.defined: dict[str, str] = {}
        for text in reversed(self._texts):
            self.defined |= find_abbreviations(text)

    def passage(self, text: str) -> Passage:
        """One of its sentences, with all its `abbreviations` written out."""
        guessed = self.abbreviations.keys() - self.defined.keys()
        passage = self._dictionary.read(text, self._definitions)
        if guessed and (passage.has_abbreviations or any(short in text for short in guessed)):
            return Passage(text, self._dictionary.names.forms, self.abbreviations)
        return passage

    @cached_property
    def _definitions(self) -> Definitions:
        return frozenset(self.defined.items())

    @cached_property
    def roots(self) -> set[str]:
        """The roots of all its words."""
        return set().union(*map(roots, self._texts))

    @cached_property
    def mentioned(self) -> set[str]:
        """The terms that it names."""
        return {self._dictionary.names.names[name].term for name, _ in self._name_counts}

    @cached_property
    def abbreviations(self) -> dict[str, str]:
        """Those that it defines, and others that are the initials of a name that it uses."""
        by_initials: dict[str, str] = {}
        for (_, text), _ in self._name_counts.most_common():
            words = text.lower().split()
            for run in (words, words[:-1]):
                by_initials.setdefault("".join(word[0] for word in run).upper(), " ".join(run))
        used = {short for text in self._texts for short in short_forms(text)}
        return {short: by_initials[short] for short in used if short in by_initials} | self.defined

    @cached_property
    def _name_counts(self) -> Counter[tuple[int, str]]:
        """How often it uses each unambiguous name, in each spelling."""
        counts: Counter[tuple[int, str]] = Counter()
        for text in self._texts:
            passage = self._dictionary.read(text, self._definitions)
            for places, names in self._dictionary.find(passage):
                if len(names) == 1:
                    counts[names[0], passage.phrase(places)] += 1
        return counts


class DocumentContexts:
    """The document of each row. Only the last few are kept ready, so memory stays level.

    Args:
        text_of: Gives a row's text.
        docs: Each row's document id. A row with none is a document of its own.
        dictionary: The names to look for.
    """

    def __init__(
        self, text_of: Callable[[int], str], docs: Sequence[str] | None, dictionary: Dictionary
    ) -> None:
        self._text_of = text_of
        self._docs = docs
        rows: dict[str, list[int]] = defaultdict(list)
        for row, doc in enumerate(docs or ()):
            if doc:
                rows[doc].append(row)

        @lru_cache(_DOCUMENTS_KEPT)
        def of_doc(doc: str) -> DocumentContext:
            return DocumentContext(map(text_of, rows[doc]), dictionary)

        @lru_cache(_DOCUMENTS_KEPT)
        def of_text(text: str) -> DocumentContext:
            return DocumentContext([text], dictionary)

        self._of_doc = of_doc
        self._of_text = of_text

    def __getitem__(self, row: int) -> DocumentContext:
        doc = self._docs[row] if self._docs else ""
        return self._of_doc(doc) if doc else self._of_text(self._text_of(row))


class InitialsChoice(NamedTuple):
    """The names that some initials may stand for, their sentence, and their document's roots."""

    names: list[int]
    context: str
    nearby_roots: Collection[str]


class InitialsIndex:
    """Names by their initials, with and without their last word: "ESC", and "ES" for "ES cell"."""

    _names: Mapping[str, list[int]]

    def __init__(self, index: SearchIndex) -> None:
        self._index = index
        stored_attributes(self, index.names.index_key, self._index_initials)

    def _index_initials(self) -> None:
        # A term with many names is likely to be one that people write about.
        self._log_prior = np.log(self._index.names.counts)
        names = defaultdict(list)
        for name, phrase in enumerate(self._index.names.phrases):
            letters = "".join(w[0] for w in phrase.words if w not in FUNCTION_WORDS).upper()
            for initials in (letters, letters[:-1]):
                names[initials].append(name)
        self._names = names

    def votes(
        self, sentences: Sequence[str], defined: Sequence[Collection[str]]
    ) -> list[list[tuple[float, int]]]:
        """For each sentence, probabilities for a few names of each undefined abbreviation."""
        undefined = [
            (row, short)
            for row, sentence in enumerate(sentences)
            for short in dict.fromkeys(short_forms(sentence))
            if short in self._names and short not in defined[row]
        ]
        votes: list[list[tuple[float, int]]] = [[] for _ in sentences]
        vectors = self._encode(sentences[row] for row, _ in undefined)
        for (row, short), vector in zip(undefined, vectors, strict=True):
            names = np.array(self._names[short])
            is_whole = self._index.words.counts[names] == len(short)
            shares = softmax(self._scores(names, vector) + _ALL_INITIALS_WEIGHT * is_whole)
            best = np.argsort(-shares, kind="stable")[:_MAX_GUESSES]
            votes[row] += [(_GUESS_PROBABILITY * float(shares[at]), int(names[at])) for at in best]
        return votes

    def expansions(self, text: str) -> list[int]:
        """The names that a phrase may stand for, if it is initials and at most one more word."""
        first, _, last = text.strip().partition(" ")
        if not first.removesuffix("s").isupper():
            return []
        rest = (normalize_word(last),) if last else ()
        return [
            name
            for short in short_forms(first)
            for name in self._names.get(short, ())
            if self._index.names.phrases[name].words[len(short) :] == rest
        ]

    def choose(self, choices: Sequence[InitialsChoice]) -> list[str]:
        """The text of the likeliest name in each choice."""
        phrases = self._index.names.phrases
        vectors = self._encode(choice.context for choice in choices)
        chosen = []
        for (names, _, nearby), vector in zip(choices, vectors, strict=True):
            seen = [np.mean([root(word) in nearby for word in phrases[n].key]) for n in names]
            scores = self._scores(np.array(names), vector) + _NEARBY_WORDS_WEIGHT * np.array(seen)
            chosen.append(phrases[names[scores.argmax()]].text)
        return chosen

    def _encode(self, contexts: Iterable[str]) -> np.ndarray:
        return self._index.encoder.encode(list(map(encoder_input, contexts)))

    def _scores(self, names: np.ndarray, context: np.ndarray) -> np.ndarray:
        return _COSINE_WEIGHT * self._index.vectors[names] @ context + self._log_prior[names]
