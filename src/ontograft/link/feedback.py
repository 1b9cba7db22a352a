"""Relevance feedback: accepted and rejected links, which change results with no refit.

They are kept beside the main index. Accepted phrases have a small index of their own, so that a
text like one of them is drawn to its term.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ontograft.grounding.examples import LabelledText
from ontograft.grounding.matcher import Matcher
from ontograft.grounding.names import Name, NameKind
from ontograft.link.results import ABOUT, Candidate, Link
from ontograft.link.verdict import Judge
from ontograft.text.names import Words

_MAX_CONFIDENCE = 0.999
_ACCEPTED_ODDS = 1e6


class LinkFeedback:
    """What was decided about some texts. Where two examples disagree, the later one holds.

    Attributes:
        judge: Finds the accepted phrases that a text is like; None if there are none.
    """

    def __init__(self, examples: Iterable[LabelledText], main: Matcher) -> None:
        self._main = main
        self._accepted: dict[Words, dict[str, str]] = defaultdict(dict)
        self._rejected: dict[Words, set[str]] = defaultdict(set)
        self._narrower: set[Words] = set()
        terms = set(main.finder.terms)
        phrases = set()
        for example in examples:
            if not (words := main.names.phrase(example.text).words):
                continue
            for tag in example.negatives:
                self._accepted[words].pop(tag.id, None)
                self._rejected[words].add(tag.id)
            for id in (tag.id for tag in example.terms if tag.id in terms):
                self._accepted[words][id] = example.text
                self._rejected[words].discard(id)
            if example.broader:
                self._narrower.add(words)
            elif example.terms:
                self._narrower.discard(words)
            if not example.sentence:
                phrases.add(words)
        names = [
            Name(text, id, NameKind.LABEL)
            for words in sorted(phrases - self._narrower)
            for id, text in self._accepted[words].items()
            # The main index judges what is like a name that it has, and knows more.
            if main.names.terms_named(text) != {id}
        ]
        self.judge = Judge(Matcher(main.ontology, names, main.index.encoder)) if names else None

    def rejected(self, text: str) -> Collection[str]:
        """The terms that were rejected for a text."""
        return self._rejected.get(self._main.names.phrase(text).words, ())

    def apply(self, link: Link, similar: Link, k: int) -> Link:
        """A link with the terms accepted for its text, or else for the phrases that it is like.

        `similar` is the same text's link among the accepted phrases.
        """
        words = self._main.names.phrase(link.text).words
        accepted = self._accepted.get(words, {})
        is_narrower = bool(accepted) and words in self._narrower
        learnt = [
            Candidate(
                id,
                self._main.ontology.terms[id].label,
                _MAX_CONFIDENCE,
                text,
                exact=not (link.sentence or is_narrower),
            )
            for id, text in accepted.items()
        ]
        if not learnt and (similar.status == "match" or (similar.sentence and similar.linked_id)):
            learnt = list(similar.candidates[: k if link.sentence else 1])
        unchanged = replace(link, candidates=link.candidates[:k])
        if not learnt:
            return unchanged
        own = link.candidates
        if not link.sentence:
            # One term is right, so the two lists divide the probability by their odds.
            own_odds = _odds(own)
            learnt_odds = _ACCEPTED_ODDS if accepted else _odds(learnt)
            total_odds = 1 + own_odds + learnt_odds
            own = _scaled(own, (1 + own_odds) / total_odds)
            learnt = list(_scaled(learnt, (1 + learnt_odds) / total_odds))
        best: dict[str, Candidate] = {}
        for found in sorted([*learnt, *own], key=lambda candidate: -candidate.confidence):
            first = best.setdefault(found.term_id, found)
            if first is not found and not link.sentence:
                total = min(round(first.confidence + found.confidence, 3), _MAX_CONFIDENCE)
                best[found.term_id] = replace(first, confidence=total)
        ranked = sorted(best.values(), key=lambda candidate: -candidate.confidence)
        if link.sentence or is_narrower:
            reason = ABOUT if link.sentence else "it was accepted as a kind of the term"
            return replace(link, status="broader", candidates=tuple(ranked[:k]), reason=reason)
        if ranked[0].term_id != learnt[0].term_id and not accepted:
            return unchanged
        return replace(link, status="match", candidates=tuple(ranked[:k]), reason="")


def _odds(candidates: Iterable[Candidate]) -> float:
    probability = min(sum(candidate.confidence for candidate in candidates), _MAX_CONFIDENCE)
    return probability / (1 - probability)


def _scaled(candidates: Iterable[Candidate], factor: float) -> tuple[Candidate, ...]:
    return tuple(replace(c, confidence=round(c.confidence * factor, 3)) for c in candidates)
