"""Candidate mentions in running text: spans of words, each with the terms that it may stand for.

A span is a name that the dictionary finds, or a paraphrase: a run of words that is lexically near
to a name. Both go through the link ranker. A paraphrase's probability then comes from a logistic
model on the ranker's features and on how the span lies in its sentence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ontograft.grounding.dictionary import Dictionary, Passage, Places
from ontograft.grounding.documents import DocumentContext
from ontograft.grounding.features import FEATURES
from ontograft.grounding.index import QueryBatch, SearchIndex
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.ranker import LinkRanker, RankedShortlists, shipped_weights
from ontograft.ranking.calibration import sigmoid
from ontograft.runtime.parallel import thread_map
from ontograft.text.languages import ENGLISH
from ontograft.text.meaning import ContrastKind, contrast
from ontograft.text.names import Words
from ontograft.text.words import FUNCTION_WORDS, is_sign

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

_MAX_PARAPHRASE_WORDS = 6
_NEGLIGIBLE_PROBABILITY = 0.02
_RUNS_AT_ONCE = 1024
_PASSAGES_AT_ONCE = 1024


@dataclass(slots=True)
class WordSpan:
    """Some words of a passage, which skip others where a coordination shares a part.

    Attributes:
        places: The words' places in the passage.
        names: The names that it is, word for word; none for a paraphrase.
    """

    places: Places
    names: list[int] = field(default_factory=list)

    @property
    def gapped(self) -> bool:
        return self.places[-1] - self.places[0] >= len(self.places)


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
) -> Iterator[list[MentionCandidates]]:
    """For each passage, the candidates of its names and of its paraphrases.

    `documents` has each passage's document. A run of words is a paraphrase if its lexical
    similarity to some name is at least `min_similarity`.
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
            for at, (row, span) in enumerate(spans):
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
    near = _paraphrases(passages, exact, matcher.index, min_similarity)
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


def exact_spans(passage: Passage, dictionary: Dictionary) -> list[WordSpan]:
    """The names in a passage, with those that a coordination leaves incomplete."""
    found = dict(dictionary.find(passage))
    if passage.has_abbreviations:
        found = dict(_names_with_abbreviations(passage, dictionary)) | found
    for elliptical, full in passage.coordinated():
        names = dictionary.lookup(passage, elliptical)
        # In "salt and apple juice", the salt is complete as it stands.
        unshared = tuple(at for at in elliptical if at not in full)
        if names and names != found.get(full) and (full in found or unshared not in found):
            found[elliptical] = names
    return [WordSpan(places, names) for places, names in found.items()]


def _names_with_abbreviations(
    passage: Passage, dictionary: Dictionary
) -> Iterator[tuple[Places, list[int]]]:
    """The names that hold an abbreviation as it is written, and more: "CNS neuron"."""
    plain = Passage(passage.text, dictionary.names.forms, {})
    for places, names in dictionary.find(plain):
        start, end = plain.offsets(places)
        own = passage.places(start, end)
        if (
            own
            and passage.starts[own[0]] != passage.starts[own[-1]]
            and own[-1] - own[0] < len(own)
        ):
            yield own, names


def _paraphrases(
    passages: Sequence[Passage],
    exact: Sequence[list[WordSpan]],
    index: SearchIndex,
    min_similarity: float,
) -> list[list[WordSpan]]:
    """For each passage, the runs that are near to a name. Of overlapping ones, a term's best."""
    words = list(dict.fromkeys(word for passage in passages for word in passage.words))
    searchable = index.searchable_words(words)
    runs = [
        [
            (places, passage.phrase(places))
            for places in _phrase_runs(passage, spans, _run_ends(passage, searchable, index))
        ]
        for passage, spans in zip(passages, exact, strict=True)
    ]
    texts = list(dict.fromkeys(text for own in runs for _, text in own))
    nearest = _nearest_terms(texts, index, min_similarity)

    paraphrases = []
    for own, spans in zip(runs, exact, strict=True):
        taken = {
            (at, index.names.names[name].term)
            for span in spans
            for name in span.names
            for at in span.places
        }
        near = [(*nearest[text], places) for places, text in own if text in nearest]
        kept = []
        for term, _, places in sorted(near, key=lambda run: -run[1]):
            claims = [(at, term) for at in places]
            if taken.isdisjoint(claims):
                taken.update(claims)
                kept.append(WordSpan(places))
        paraphrases.append(kept)
    return paraphrases


def _nearest_terms(
    texts: Sequence[str], index: SearchIndex, min_similarity: float
) -> dict[str, tuple[str, float]]:
    """The lexically nearest term and its similarity, for the texts that are near enough to one.

    This costs far less than encoding each text, and few texts pass it.
    """
    starts = range(0, len(texts), _RUNS_AT_ONCE)
    batches = (
        QueryBatch(list(map(index.names.phrase, texts[at : at + _RUNS_AT_ONCE])), index.thesaurus)
        for at in starts
    )
    results = thread_map(lambda batch: index.nearest_by_words(batch, 1), batches)
    return {
        texts[start + row]: (index.names.names[name].term, float(similarity))
        for start, found in zip(starts, results, strict=True)
        for row, name, similarity in zip(*found, strict=True)
        if similarity >= min_similarity
    }


def _run_ends(passage: Passage, searchable: set[str], index: SearchIndex) -> set[int]:
    """The places where a run may start or stop. Another word would only take it from a name.

    Two words may also be the halves of a name's word, as in "supra-auricular".
    """
    words = passage.words
    ends = {at for at, word in enumerate(words) if word in searchable}
    for at, (first, second) in enumerate(pairwise(words)):
        if first + second in index.thesaurus.ids:
            ends |= {at, at + 1}
    return {at for at in ends if words[at] not in FUNCTION_WORDS}


def _phrase_runs(passage: Passage, exact: Sequence[WordSpan], ends: set[int]) -> Iterator[Places]:
    """Runs between two of `ends` that could be noun phrases, other than those within a name."""
    words = passage.words
    runs = [places for places, _ in passage.coordinated()]
    for first in sorted(ends):
        runs += _runs_from(passage, first)
    named = [set(span.places) for span in exact]
    in_names = set().union(*named)
    full_words = {at for at in range(len(words)) if _is_full_word(passage, at)}
    for places in dict.fromkeys(runs):
        if (
            places[0] in ends
            and places[-1] in ends
            and not full_words.isdisjoint(places)
            and passage.is_whole(places)
            and not (places[0] in in_names and any(name.issuperset(places) for name in named))
        ):
            yield places


def _is_full_word(passage: Passage, at: int) -> bool:
    word = passage.words[at]
    return len(word) > 2 and not word.isdigit() and not is_sign(passage.written[at])


def _runs_from(passage: Passage, first: int) -> Iterator[Places]:
    """Runs that end in a content word, and cross nothing but prepositions and their articles."""
    words = passage.words
    for last in range(first, first + 2 * _MAX_PARAPHRASE_WORDS):
        if last > first and not passage.joined(last):
            return
        # The words of a written-out abbreviation share a start, and so count as one.
        if len(set(passage.starts[first : last + 1])) > _MAX_PARAPHRASE_WORDS:
            return
        if words[last] not in FUNCTION_WORDS:
            yield tuple(range(first, last + 1))
        elif words[last] not in ENGLISH.prepositions and (
            words[last] != "the" or words[last - 1] not in ENGLISH.prepositions
        ):
            return
