"""The terms that a sentence is about.

There are two sources of votes: the mentions in the sentence, and the names that are near to all of
it. Each term's best vote from each source is taken, and the two are combined by a noisy-or.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ontograft.grounding.documents import DocumentContext
from ontograft.grounding.features import FEATURES
from ontograft.grounding.matcher import Matcher, PhraseQuery
from ontograft.grounding.mentions import MentionCandidates, mention_candidates
from ontograft.grounding.names import NameIndex
from ontograft.grounding.ranker import LinkRanker, RankedShortlists, shipped_weights
from ontograft.ranking.calibration import sigmoid

Vote = tuple[float, int]
"""A probability, and the name that it is for."""

_MIN_PARAPHRASE_SIMILARITY = 0.5
_NESTED_MENTION_WEIGHT = 0.5


def sentence_terms(
    queries: Sequence[PhraseQuery],
    windows: Sequence[PhraseQuery],
    windows_of: Mapping[int, Sequence[int]],
    ranking: RankedShortlists,
    matcher: Matcher,
    ranker: LinkRanker,
) -> Iterator[tuple[int, list[Vote]]]:
    """For each query that is read as sentences, its index and a vote for each term, best first.

    Args:
        queries: The whole texts.
        windows: The pieces that they were cut into.
        windows_of: For each query to read, the indices of its windows.
        ranking: A row for each window.
        matcher: What gave the shortlists.
        ranker: What ranked them.
    """
    if not windows_of:
        return
    passages, documents = [], []
    for row, own in windows_of.items():
        query = queries[row]
        document = query.document or DocumentContext([query.text], matcher.dictionary)
        for at in own:
            passages.append(document.passage(windows[at].text))
            documents.append(document)
    mentions = mention_candidates(passages, documents, matcher, ranker, _MIN_PARAPHRASE_SIMILARITY)
    defined = [document.abbreviations for document in documents]
    guesses = iter(matcher.initials.votes([passage.text for passage in passages], defined))
    topics = sigmoid(shipped_weights().linear("topic", FEATURES).score(ranking.features))
    for row, own in windows_of.items():
        by_mention: list[Vote] = []
        by_topic: list[Vote] = []
        for at in own:
            by_mention += [*_mention_votes(next(mentions)), *next(guesses)]
            by_topic += zip(topics[at].tolist(), ranking.names[at].tolist(), strict=True)
        rejected = matcher.rejected_terms(queries[row])
        yield row, _noisy_or([by_mention, by_topic], matcher.names, rejected)


def _mention_votes(mentions: Sequence[MentionCandidates]) -> Iterator[Vote]:
    """A vote for each name of each span, which is weaker for a span within a longer name."""
    named = [set(mention.span.places) for mention in mentions if mention.span.names]
    for mention in mentions:
        is_nested = any(set(mention.span.places) < other for other in named)
        weight = _NESTED_MENTION_WEIGHT if is_nested else 1
        for probability, name in zip(mention.probabilities, mention.names, strict=True):
            yield weight * probability, name


def _noisy_or(
    sources: Sequence[list[Vote]], names: NameIndex, rejected: Collection[str]
) -> list[Vote]:
    """Each term's best vote from each source, combined as independent evidence."""
    combined: dict[str, Vote] = {}
    for votes in sources:
        # In rising order, so each term's best vote is the one that stays.
        best = {names.names[vote[1]].term: vote for vote in sorted(votes) if vote[1] >= 0}
        for term, (probability, name) in best.items():
            earlier, earlier_name = combined.get(term, (0.0, name))
            either = 0.0 if term in rejected else 1 - (1 - earlier) * (1 - probability)
            combined[term] = either, earlier_name if earlier >= probability else name
    return sorted(combined.values(), reverse=True)
