"""Candidate mentions in running text: spans of words, each with the terms that it may stand for.

A span is a name that the dictionary finds, or a paraphrase: a run of words that is lexically near
to a name. Both go through the link ranker. A paraphrase's probability then comes from a logistic
model on the ranker's features and on how the span lies in its sentence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ontograft.grounding.dictionary import Passage, Places
from ontograft.grounding.documents import DocumentContext
from ontograft.grounding.features import FEATURES
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.ranker import LinkRanker, RankedShortlists, shipped_weights
from ontograft.grounding.spans import WordSpan, exact_spans, paraphrase_spans
from ontograft.ranking.calibration import sigmoid
from ontograft.text.languages import ENGLISH
from ontograft.text.meaning import ContrastKind, contrast
from ontograft.text.names import Words
from ontograft.text.words import FUNCTION_WORDS

MENTION_FEATURES = (
    *FEATURES,
    "log_share",  # The ranker's verdict: `RankedShortlists.shares`,
    "match_log_odds",  # and `RankedShortlists.match_log_odds`.
    "one_word",  # The span is a single word.
    "gapped",  # It skips words, as in a coordination.
    "word_before",  # A content word comes just before it, so it may be part of a longer phrase.
    "word_after",  # One comes just after it.
    "holds_name",  # A name lies within it.
    "crosses_name",  # A name lies partly within it.
)
NAME_PROBABILITY = 0.9
"""That a name in running text mentions one of its terms. It is set directly, not fitted."""

_NEGLIGIBLE_PROBABILITY = 0.02
_PASSAGES_AT_ONCE = 1024


@dataclass(frozen=True, slots=True)
class MentionCandidates:
    """A span with the names that it may stand for, and their probabilities; the likeliest first."""

    span: WordSpan
    names: list[int]
    probabilities: list[float]


def mention_candidates(
    passages: Sequence[Passage],
    documents: Sequence[DocumentContext],
    matcher: Matcher,
    ranker: LinkRanker,
    min_similarity: float,
    min_probability: float = 0.0,
) -> Iterator[list[MentionCandidates]]:
    """For each passage, the candidates of its names and of its paraphrases.

    `documents` has each passage's document. A run of words is a paraphrase if its lexical
    similarity to some name is at least `min_similarity`. One that has no candidate of
    `min_probability` is left out.
    """
    model = shipped_weights().linear("mention", MENTION_FEATURES)
    for start in range(0, len(passages), _PASSAGES_AT_ONCE):
        batch = slice(start, start + _PASSAGES_AT_ONCE)
        found: list[list[MentionCandidates]] = [[] for _ in passages[batch]]
        spans, ranking = ranked_spans(
            passages[batch], documents[batch], matcher, ranker, min_similarity
        )
        if ranking:
            probabilities = sigmoid(model.score(ranking.features))
            is_likely = probabilities.max(axis=1) >= min_probability
            for at, (row, span) in enumerate(spans):
                if not (span.names or is_likely[at]):
                    continue
                shortlist = ranking.names[at], ranking.shares[at], probabilities[at]
                own = _candidates(span, *shortlist, matcher.index.term_of)
                if not span.names:
                    own = _without_contrasts(own, passages[start + row], matcher)
                if own.names:
                    found[row].append(own)
        yield from found


def _candidates(
    span: WordSpan,
    names: np.ndarray,
    shares: np.ndarray,
    probabilities: np.ndarray,
    term_of: np.ndarray,
) -> MentionCandidates:
    if span.names:
        # A name means one of the terms that have it, and the ranker only chooses among those.
        has_name = (term_of[names, None] == term_of[span.names]).any(axis=1)
        shares = shares * (has_name & (names >= 0))
        divided = NAME_PROBABILITY * shares / (shares.sum() + 1e-30)
        probabilities = np.where(has_name, divided, probabilities / 10)
    order = (-probabilities).argsort(kind="stable")
    order = order[names[order] >= 0]
    return MentionCandidates(span, names[order].tolist(), probabilities[order].tolist())


def _without_contrasts(
    found: MentionCandidates, passage: Passage, matcher: Matcher
) -> MentionCandidates:
    """Drop the names that a paraphrase cannot mean, as it stands or with the words next to it.

    "Limb weakness" is near to "upper limb weakness", but not within "lower limb weakness".
    """
    places, language = found.span.places, matcher.ontology.language
    before, after = places[0] - 1, places[-1] + 1
    wider = places
    if passage.joined(places[0]) and passage.is_content(before):
        wider = before, *wider
    if passage.joined(after) and passage.is_content(after):
        wider = *wider, after
    text, wider_text = passage.phrase(places), passage.phrase(wider)

    def may_mean(name: int) -> bool:
        own = matcher.names.phrases[name].text
        if _fills_slot_otherwise(passage, places, matcher.names.phrases[name].words):
            return False
        if (apart := contrast(text, own, language)) and apart.kind != ContrastKind.NARROWER:
            return False
        around = contrast(wider_text, own, language)
        return not (around and around.is_conflict)

    pairs = zip(found.names, found.probabilities, strict=True)
    kept = [(name, p) for name, p in pairs if p < _NEGLIGIBLE_PROBABILITY or may_mean(name)]
    return MentionCandidates(found.span, [name for name, _ in kept], [p for _, p in kept])


def _fills_slot_otherwise(passage: Passage, places: Places, name: Words) -> bool:
    """Whether a span is one end of a name, and the passage has other words for the rest of it.

    "Nonspecific interstitial pneumonia" holds the end of "acute interstitial pneumonia".
    """
    words = passage.name_words(places)
    before, after = places[0] - 1, places[-1] + 1
    if len(name) <= len(words):
        return False
    if name[-len(words) :] == words and passage.joined(places[0]):
        return passage.is_content(before) and passage.words[before] not in name
    following = name[len(words)]
    if name[: len(words)] == words and following in ENGLISH.prepositions and passage.joined(after):
        return passage.words[after] == following
    return False


def ranked_spans(
    passages: Sequence[Passage],
    documents: Sequence[DocumentContext],
    matcher: Matcher,
    ranker: LinkRanker,
    min_similarity: float,
) -> tuple[list[tuple[int, WordSpan]], RankedShortlists | None]:
    """Each span with its passage's index; and their shortlists, with `MENTION_FEATURES`."""
    exact = [exact_spans(passage, matcher.dictionary) for passage in passages]
    near = paraphrase_spans(passages, exact, matcher.index, min_similarity)
    spans = [(row, span) for row in range(len(passages)) for span in exact[row] + near[row]]
    if not spans:
        return spans, None
    queries = [
        PhraseQuery(_query_text(passages[row], span, matcher), passages[row].text, documents[row])
        for row, span in spans
    ]
    ranking = ranker.rank(matcher.shortlists(queries))
    by_span = [_span_features(passages[row], span, exact[row]) for row, span in spans]
    features = {
        **ranking.features,
        **{name: np.array([[own[name]] for own in by_span], np.float32) for name in by_span[0]},
        "log_share": np.log(ranking.shares + 1e-4),
        "match_log_odds": ranking.match_log_odds,
    }
    return spans, replace(ranking, features=features)


def _query_text(passage: Passage, span: WordSpan, matcher: Matcher) -> str:
    if len(span.names) == 1:  # Its vector is known already.
        return matcher.names.phrases[span.names[0]].text
    first, last = span.places[0], span.places[-1]
    if (
        not span.names and passage.starts[first] == passage.starts[last]
    ):  # An abbreviation may itself be a name.
        return passage.text[passage.starts[first] : passage.ends[last]]
    return passage.phrase(span.places)


def _span_features(passage: Passage, span: WordSpan, exact: Sequence[WordSpan]) -> dict[str, float]:
    places = set(span.places)
    first, after = span.places[0], span.places[-1] + 1
    overlaps = [set(other.places) for other in exact if not places.isdisjoint(other.places)]
    return {
        "one_word": len(places) == 1,
        "gapped": span.gapped,
        "word_before": passage.joined(first) and passage.words[first - 1] not in FUNCTION_WORDS,
        "word_after": passage.joined(after) and passage.words[after] not in FUNCTION_WORDS,
        "holds_name": any(other < places for other in overlaps),
        "crosses_name": any(not other <= places for other in overlaps) and not span.gapped,
    }
