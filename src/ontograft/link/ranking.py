"""From texts to links: the search, the choice between a phrase and a sentence, and feedback.

A phrase is handed on to `Judge`, and a sentence to `sentence_terms`. Both work from a search of one
fixed depth, so neither a verdict nor a confidence depends on how many terms were asked for.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ontograft.grounding.features import SHORTLIST
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.ranker import LinkRanker, RankedShortlists
from ontograft.link.feedback import LinkFeedback
from ontograft.link.results import ABOUT, MIN_CONFIDENCE, Link
from ontograft.link.sentences import sentence_terms
from ontograft.link.verdict import Judge, make_candidate
from ontograft.text.sentences import is_sentence, windows

# The search goes on until it has this many terms.
_SEARCH_DEPTH = 5
# The best candidate is in doubt if it has less than this share of its list.
_SURE_SHARE = 0.5
# A long text that covers this much of a name, and the name of it, is a phrase all the same.
_PHRASE_COVERAGE = 0.5
# So is one that has a name's head, and at most this many words more than the longest label.
_MORE_WORDS = 3


def link_queries(
    queries: Sequence[PhraseQuery],
    judge: Judge,
    k: int,
    *,
    min_confidence: float = MIN_CONFIDENCE,
    tuned: bool = False,
    feedback: LinkFeedback | None = None,
) -> list[Link]:
    """The `k` best terms for each query. `tuned` says that `train link` made the encoder."""
    if feedback is None:
        links = _link(queries, judge, k, min_confidence, tuned)
        return _with_more_candidates(links, queries, judge.matcher, k)
    queries = [replace(query, rejected=feedback.rejected(query.text)) for query in queries]
    depth = max(k, SHORTLIST)  # Feedback divides the probability among all the candidates.
    links = _link(queries, judge, depth, min_confidence, tuned)
    similar = [Link(query.text, "no match", ()) for query in queries]
    if feedback.judge:
        alone = [PhraseQuery(query.text, rejected=query.rejected) for query in queries]
        similar = _link(alone, feedback.judge, depth, MIN_CONFIDENCE)
    links = [feedback.apply(*pair, k) for pair in zip(links, similar, strict=True)]
    return _with_more_candidates(links, queries, judge.matcher, k)


def _link(
    queries: Sequence[PhraseQuery],
    judge: Judge,
    k: int,
    min_confidence: float,
    tuned: bool = False,
) -> list[Link]:
    matcher, ranker = judge.matcher, LinkRanker.default()
    links = [_wordless(query.text) for query in queries]
    rows, pieces = _cut_into_windows(queries, matcher)
    if not pieces:
        return links
    ranking = rank_phrases(pieces, matcher, tuned)
    is_near_name = _are_like_names(ranking, matcher)

    windows_of: dict[int, list[int]] = {}
    phrases = []
    for at, (row, piece) in enumerate(zip(rows, pieces, strict=True)):
        if piece.text != queries[row].text or (
            not is_near_name[at] and is_sentence(piece.text, matcher.names.forms)
        ):
            windows_of.setdefault(row, []).append(at)
        else:
            phrases.append(at)
    if phrases:
        own = [pieces[at] for at in phrases]
        judged = judge.links(own, ranking.take(np.array(phrases)), k, min_confidence)
        for at, link in zip(phrases, judged, strict=True):
            links[rows[at]] = link
    for row, votes in sentence_terms(queries, pieces, windows_of, ranking, matcher, ranker):
        candidates = tuple(make_candidate(matcher, name, vote, False) for vote, name in votes[:k])
        link = Link(queries[row].text, "broader", candidates, sentence=True, reason=ABOUT)
        links[row] = link.at_least(min_confidence)
    return links


def _are_like_names(ranking: RankedShortlists, matcher: Matcher) -> np.ndarray:
    """Which texts are near to a name as a whole, or are built as the ontology's long names are."""
    features = ranking.features
    is_name = features["sentence"] == 0
    is_near = (features["both_covers"][:, 0] > _PHRASE_COVERAGE) & is_name[:, 0]
    shares_head = ((features["text_head"] * features["name_head"] == 1) & is_name).any(axis=1)
    longest = matcher.index.words.counts[matcher.index.labels].max() + _MORE_WORDS
    could_be_name = [
        len(phrase.words) <= longest and not phrase.text.rstrip().endswith((".", "?", "!"))
        for phrase in ranking.phrases
    ]
    return is_near | (shares_head & np.array(could_be_name))


def _with_more_candidates(
    links: list[Link], queries: Sequence[PhraseQuery], matcher: Matcher, k: int
) -> list[Link]:
    """The links, filled up to `k` terms by a deeper search. What it adds has no confidence."""
    wanted = min(k, len(matcher.finder.terms))
    rows = [row for row, link in enumerate(links) if 0 < len(link.candidates) < wanted]
    if not rows:
        return links
    ranking = LinkRanker.default().rank(matcher.shortlists([queries[row] for row in rows], k))
    for row, names in zip(rows, ranking.names.tolist(), strict=True):
        candidates = {candidate.term_id: candidate for candidate in links[row].candidates}
        for found in (make_candidate(matcher, name, 0.0, False) for name in names if name >= 0):
            candidates.setdefault(found.term_id, found)
        links[row] = replace(links[row], candidates=tuple(candidates.values())[:k])
    return links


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


def rank_phrases(
    queries: Sequence[PhraseQuery], matcher: Matcher, tuned: bool = False
) -> RankedShortlists:
    """A tuned encoder knows more than its words' vectors do, so it reads the phrases in doubt."""
    ranker = LinkRanker.default()
    lists = matcher.shortlists(queries, _SEARCH_DEPTH)
    ranking = ranker.rank(lists)
    rows = np.flatnonzero(ranking.shares[:, 0] < _SURE_SHARE)
    if not tuned or not len(rows):
        return ranking
    doubtful = [queries[row] for row in rows.tolist()]
    lists.replace_rows(rows, matcher.shortlists(doubtful, _SEARCH_DEPTH, composed=False))
    return ranker.rank(lists)
