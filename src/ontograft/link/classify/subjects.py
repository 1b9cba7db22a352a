"""The subjects of an abstract, as against every term that it happens to mention.

The candidates are the terms that its sentences were linked to, and those nearest to the vector of
the whole text. A logistic model weighs a term's mentions against how well the term, in its place in
the hierarchy, fits the text as a whole.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ontograft.grounding.dictionary import Passage
from ontograft.grounding.matcher import Matcher
from ontograft.link.classify.categories import shipped_weights
from ontograft.link.classify.tree import CategoryTree
from ontograft.link.results import ABOUT, Candidate, Link
from ontograft.ranking.calibration import sigmoid
from ontograft.ranking.topk import top_k
from ontograft.text.sentences import sentence_spans, windows
from ontograft.text.tokens import encoder_input

SUBJECT_FEATURES = {
    "text_label": 1,  # The cosine of the whole text to the label,
    "text_path": 1,  # to the label with its parent's,
    "text_siblings": 1,  # and to the centroid of the parent's descendants.
    "behind": -1,  # How far its first two cosines are behind those of the text's nearest term.
    "vote": 1,  # The probability that one of the sentences is about the term.
    "common_word": -1,  # That, if its name there is one everyday word.
    "mentions": 1,  # The log of how often the text names it.
    "opens": 1,  # The first sentence names it.
    "bias": 0,
}
"""Each with the sign that its weight must have, or 0."""
VOTED_TERMS = 30
"""How many of the terms that the sentences were linked to are candidates."""
_NEAREST_TERMS = 20
_MAX_READ = 4000


class SubjectFinder:
    """Ranks the terms that whole texts are about."""

    def __init__(self, matcher: Matcher, tree: CategoryTree) -> None:
        self._matcher = matcher
        self._tree = tree

    def subjects(self, link: Link, rejected: Collection[str]) -> Link:
        """A text's link by its subjects, from its link by its sentences."""
        candidates, features = self.candidates(link)
        model = shipped_weights().linear("subject", SUBJECT_FEATURES)
        probabilities = sigmoid(model.score(features)).round(3).tolist()
        scored = [
            replace(candidate, confidence=0.0 if candidate.term_id in rejected else probability)
            for candidate, probability in zip(candidates, probabilities, strict=True)
        ]
        ranked = sorted(scored, key=lambda candidate: -candidate.confidence)
        return Link(link.text, "broader", tuple(ranked), sentence=True, reason=ABOUT)

    def candidates(self, link: Link) -> tuple[list[Candidate], dict[str, np.ndarray]]:
        """The terms that a text may be about, and their features."""
        tree = self._tree
        vector = self._vector(link.text)
        nearest = top_k(vector @ (tree.label_vectors + tree.lineage_vectors).T, _NEAREST_TERMS)
        found = {tree.number[each.term_id]: each for each in link.candidates[:VOTED_TERMS]}
        for term in nearest[0].tolist():
            found.setdefault(term, Candidate(tree.ids[term], tree.labels[term], 0.0, ""))
        candidates = list(found.values())
        cosines = tree.cosines("text", vector, np.array([list(found)]))
        features = {name: values[0] for name, values in cosines.items()}
        closeness = features["text_label"] + features["text_path"]
        votes = np.array([each.confidence for each in candidates])
        counts, opening = self._mentions(link.text)
        return candidates, features | {
            "behind": closeness.max() - closeness,
            "vote": votes,
            "common_word": votes * [self._is_common_word(each.matched_name) for each in candidates],
            "mentions": np.log1p([counts[each.term_id] for each in candidates]),
            "opens": np.array([each.term_id in opening for each in candidates]),
            "bias": np.ones(len(candidates)),
        }

    def _vector(self, text: str) -> np.ndarray:
        """One row. The encoder reads only the start of a long text, so its windows count too."""
        encode = self._matcher.index.encoder.encode
        pieces = [text[w.start : w.end] for w in windows(text, self._matcher.ontology.language)]
        whole, *parts = encode([encoder_input(piece) for piece in (text[:_MAX_READ], *pieces)])
        total = whole + np.mean(parts, axis=0)
        return total[None] / np.linalg.norm(total)

    def _mentions(self, text: str) -> tuple[Counter[str], set[str]]:
        """How often a text names each term, outside longer names; and those that it opens with."""
        names, counts, opening = self._matcher.names, Counter[str](), set()
        for number, (start, end) in enumerate(
            sentence_spans(text, self._matcher.ontology.language)
        ):
            found = self._matcher.dictionary.find(Passage(text[start:end], names.forms, {}))
            reach = -1
            for places, own in sorted(found, key=lambda each: (each[0][0], -each[0][-1])):
                if places[-1] > reach:
                    reach = places[-1]
                    counts.update({names.names[name].term for name in own})
            if number == 0:
                opening = set(counts)
        return counts, opening

    def _is_common_word(self, name: str) -> bool:
        words = self._matcher.names.phrase(name).words
        return len(words) == 1 and self._matcher.index.thesaurus.is_word(words[0])
