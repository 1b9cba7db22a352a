"""From ranked shortlists to links, each with its confidences and its status.

A phrase's confidence is its candidate's share of the list, times the probability that the best
candidate is what it means. A sentence is handed on to `sentence_terms`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.ranker import LinkRanker, RankedShortlists
from ontograft.link.feedback import LinkFeedback
from ontograft.link.results import ABOUT, MIN_CONFIDENCE, Candidate, Link
from ontograft.link.sentences import sentence_terms
from ontograft.ranking.calibration import sigmoid
from ontograft.text.sentences import is_sentence, windows

# The best candidate is in doubt if it has less than this share of its list.
_SURE_SHARE = 0.5
# A long text that covers this much of a name, and the name of it, is a phrase all the same.
_PHRASE_COVERAGE = 0.5


def link_queries(
    queries: Sequence[PhraseQuery],
    matcher: Matcher,
    ranker: LinkRanker,
    k: int,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    tuned: bool = False,
    feedback: LinkFeedback | None = None,
) -> list[Link]:
    """The `k` best terms for each query. `tuned` says that `train link` made the encoder."""
    if feedback is None:
        return _link(queries, matcher, ranker, k, min_confidence, tuned)
    queries = [replace(query, rejected=feedback.rejected(query.text)) for query in queries]
    links = _link(queries, matcher, ranker, k, min_confidence, tuned)
    similar = [Link(query.text, "no match", ()) for query in queries]
    if feedback.matcher:
        alone = [PhraseQuery(query.text, rejected=query.rejected) for query in queries]
        similar = _link(alone, feedback.matcher, LinkRanker.default(), k, min_confidence)
    return [feedback.apply(*pair, k) for pair in zip(links, similar, strict=True)]


def _link(
    queries: Sequence[PhraseQuery],
    matcher: Matcher,
    ranker: LinkRanker,
    k: int,
    min_confidence: float,
    tuned: bool = False,
) -> list[Link]:
    links = [_wordless(query.text) for query in queries]
    rows, pieces = _cut_into_windows(queries, matcher)
    if not pieces:
        return links
    ranking = _rank(pieces, matcher, ranker, k, tuned)
    match = sigmoid(ranking.match_log_odds[:, 0])
    names = ranking.names[:, :k].tolist()
    confidences = (ranking.shares[:, :k] * match[:, None]).tolist()
    is_exact = (ranking.features["same_words"][:, :k] > 0).tolist()
    is_near_name = ranking.features["both_covers"][:, 0] > _PHRASE_COVERAGE
    is_near_name &= ranking.features["sentence"][:, 0] == 0

    windows_of: dict[int, list[int]] = {}
    for at, (row, piece) in enumerate(zip(rows, pieces, strict=True)):
        if piece.text != queries[row].text or (
            not is_near_name[at] and is_sentence(piece.text, matcher.names.forms)
        ):
            windows_of.setdefault(row, []).append(at)
            continue
        candidates = tuple(
            _candidate(matcher, name, confidence, exact)
            for name, confidence, exact in zip(
                names[at], confidences[at], is_exact[at], strict=True
            )
            if name >= 0
        )
        links[row] = Link(piece.text, "match", candidates)
    for row, votes in sentence_terms(queries, pieces, windows_of, ranking, matcher, ranker):
        candidates = tuple(_candidate(matcher, name, vote, exact=False) for vote, name in votes[:k])
        links[row] = Link(queries[row].text, "broader", candidates, sentence=True, reason=ABOUT)
    return [link.at_least(min_confidence) for link in links]


def _wordless(text: str) -> Link:
    if not text.strip():
        return Link(text, "empty", ())
    return Link(text, "no match", (), reason="the text has no word")


def _cut_into_windows(
    queries: Sequence[PhraseQuery], matcher: Matcher
) -> tuple[list[int], list[PhraseQuery]]:
    """The queries' windows that have a word, with the index of each one's query."""
    rows, pieces = [], []
    for row, query in enumerate(queries):
        for window in windows(query.text, matcher.ontology.language):
            text = query.text[window.start : window.end]
            if matcher.names.phrase(text).key:
                rows.append(row)
                pieces.append(query if text == query.text else replace(query, text=text))
    return rows, pieces


def _rank(
    queries: Sequence[PhraseQuery], matcher: Matcher, ranker: LinkRanker, k: int, tuned: bool
) -> RankedShortlists:
    """A tuned encoder knows more than its words' vectors do, so it reads the phrases in doubt."""
    lists = matcher.shortlists(queries, k)
    ranking = ranker.rank(lists)
    rows = np.flatnonzero(ranking.shares[:, 0] < _SURE_SHARE)
    if not tuned or not len(rows):
        return ranking
    doubtful = [queries[row] for row in rows.tolist()]
    lists.replace_rows(rows, matcher.shortlists(doubtful, k, composed=False))
    return ranker.rank(lists)


def _candidate(matcher: Matcher, index: int, confidence: float, exact: bool) -> Candidate:
    name = matcher.names.names[index]
    return Candidate(
        term_id=name.term,
        term_label=matcher.ontology.terms[name.term].label,
        confidence=round(confidence, 3),
        matched_name=name.text,
        via=name.via,
        exact=exact,
    )
