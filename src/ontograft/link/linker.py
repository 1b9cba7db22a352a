"""Ranked terms for phrases and sentences."""

from collections.abc import Sequence

import numpy as np

from ontograft.encoding import Encoder
from ontograft.files import FilePath
from ontograft.link.results import Candidate, Link
from ontograft.ontology import Ontology
from ontograft.search.topk import top_k


class Linker:
    """Links texts to the terms of an ontology."""

    def __init__(self, ontology: Ontology, model: FilePath | Encoder | None = None) -> None:
        self.ontology = ontology
        self.encoder = model if isinstance(model, Encoder) else Encoder(model)
        self._terms = list(ontology.terms.values())
        names = [[t.label, *(s.text for s in t.synonyms)] for t in self._terms]
        self._starts = np.cumsum([0, *map(len, names)])
        self._names = [name for own in names for name in own]
        self._vectors = self.encoder.encode(self._names)

    def link(self, texts: Sequence[str], k: int = 5) -> list[Link]:
        """The `k` best terms for each text, in the order of the texts."""
        links = []
        for text, vector in zip(texts, self.encoder.encode(texts), strict=True):
            scores = self._vectors @ vector
            candidates = []
            for t in top_k(np.maximum.reduceat(scores, self._starts[:-1])[None], k)[0]:
                name = self._starts[t] + scores[self._starts[t] : self._starts[t + 1]].argmax()
                term = self._terms[t]
                candidates.append(
                    Candidate(term.id, term.label, float(scores[name]), self._names[name])
                )
            empty = not text.strip()
            links.append(Link(text, "empty", ()) if empty else Link(text, "match", (*candidates,)))
        return links
