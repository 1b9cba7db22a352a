"""Tagging texts with mentions: a dictionary's matches, and paraphrases that the ranker finds.

A long text is cut into overlapping windows. The windows of many texts are scored together, and then
each one's mentions are selected, checked for negation, and given their offsets in the whole text.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ontograft.annotation.negation import REACH, negated
from ontograft.annotation.results import Mention
from ontograft.annotation.selection import MIN_PARAPHRASE_PROBABILITY, MentionSelector
from ontograft.grounding.dictionary import Dictionary, Passage
from ontograft.grounding.documents import DocumentContext, DocumentContexts
from ontograft.grounding.grounder import Grounder
from ontograft.grounding.mentions import NAME_PROBABILITY, MentionCandidates, mention_candidates
from ontograft.grounding.spans import WordSpan, exact_spans
from ontograft.runtime.parallel import no_garbage_collection
from ontograft.text.sentences import Window, windows

_WINDOWS_AT_ONCE = 1024
_ANSWER_CHARACTERS = 40
_MIN_PARAPHRASE_SIMILARITY = 0.65


class _TextWindow(NamedTuple):
    passage: Passage
    document: DocumentContext
    text: str
    window: Window
    ends_text: bool


class MentionTagger:
    """Finds the mentions of a grounder's terms.

    Args:
        grounder: The names, and unless `fast` the encoder and the ranker.
        fast: Use the dictionary alone.
        nested: Keep every name within a longer mention, not only those of broader terms.
    """

    def __init__(self, grounder: Grounder, *, fast: bool, nested: bool) -> None:
        self._grounder = grounder
        self._ontology = grounder.ontology
        self._fast = fast
        self._nested = nested
        if fast:
            self._dictionary = Dictionary(grounder.name_index)
        else:
            self._dictionary = grounder.matcher.dictionary
        self._names = self._dictionary.names
        self._selector = MentionSelector(self._names, self._ontology, self._unlabelled_names())

    def tag(self, texts: Sequence[str], docs: Sequence[str] | None) -> Iterator[list[Mention]]:
        """Each text's mentions, in order. Texts with the same doc share their abbreviations."""
        documents = DocumentContexts(texts.__getitem__, docs, self._dictionary)
        mentions: list[Mention] = []
        for batch in self._batches(texts, documents):
            with no_garbage_collection():
                pairs = zip(batch, self._candidates(batch), strict=True)
                found = [self._mentions(piece, own) if own else [] for piece, own in pairs]
            for piece, own in zip(batch, found, strict=True):
                mentions += own
                if piece.ends_text:
                    yield mentions
                    mentions = []

    def _batches(
        self, texts: Sequence[str], documents: DocumentContexts
    ) -> Iterator[list[_TextWindow]]:
        batch = []
        for row, text in enumerate(texts):
            document = documents[row]
            # A long text of white space has no window, but it must still give its empty result.
            own = windows(text, self._ontology.language) or windows("")
            for window in own:
                piece = text[window.start : window.end]
                if self._fast:
                    passage = Passage(piece, self._names.forms, document.defined)
                else:
                    passage = document.passage(piece)
                batch.append(_TextWindow(passage, document, text, window, window is own[-1]))
                if len(batch) == _WINDOWS_AT_ONCE:
                    yield batch
                    batch = []
        yield batch

    def _candidates(self, batch: Sequence[_TextWindow]) -> Iterable[list[MentionCandidates]]:
        passages = [piece.passage for piece in batch]
        if self._fast:
            spans = (exact_spans(passage, self._dictionary) for passage in passages)
            return [list(map(self._disambiguate, own)) for own in spans]
        documents = [piece.document for piece in batch]
        ranker, matcher = self._grounder.prepare()
        return mention_candidates(
            passages,
            documents,
            matcher,
            ranker,
            min_similarity=_MIN_PARAPHRASE_SIMILARITY,
            min_probability=MIN_PARAPHRASE_PROBABILITY,
        )

    def _disambiguate(self, span: WordSpan) -> MentionCandidates:
        """Without a ranker, choose among namesakes by examples, kind of name and name count."""

        def preference(index: int) -> tuple[int, ...]:
            name = self._names.names[index]
            return name.uses, -name.kind, self._names.counts[index]

        best = max(span.names, key=preference)
        return MentionCandidates(span, [best], [NAME_PROBABILITY / len(span.names)])

    def _mentions(self, piece: _TextWindow, candidates: list[MentionCandidates]) -> list[Mention]:
        passage, window = piece.passage, piece.window
        chosen = self._selector.select(candidates, keep_nested=self._nested)
        offsets = [passage.offsets(found.span.places) for found, _ in chosen]
        negations = self._negations(piece, offsets)
        mentions = {}
        for at, (found, is_nested) in enumerate(chosen):
            start, end = offsets[at]
            name = self._names.names[found.names[0]]
            if window.start + start in window.own:
                mentions[start, -end, name.term] = Mention(
                    start=window.start + start,
                    end=window.start + end,
                    mention=passage.text[start:end],
                    term_id=name.term,
                    term_label=self._ontology.terms[name.term].label,
                    confidence=round(found.probabilities[0], 3),
                    matched_name=name.text,
                    negated=negations[at],
                    nested=is_nested,
                )
        return [mentions[key] for key in sorted(mentions)]

    def _negations(self, piece: _TextWindow, offsets: list[tuple[int, int]]) -> list[bool]:
        """A list's heading or a question's answer may be cut off as a sentence of its own."""
        text, window = piece.text, piece.window
        earliest = max(window.start - REACH, 0)
        has_lines = text.find("\n", earliest, window.start) >= 0
        start = earliest if has_lines else window.start
        shift = window.start - start
        spans = [(first + shift, last + shift) for first, last in offsets]
        return negated(
            text[start : window.end + _ANSWER_CHARACTERS], spans, self._ontology.language
        )

    def _unlabelled_names(self) -> set[int]:
        """The names that examples with spans hold again and again, and seldom label."""
        seen: Counter[int] = Counter()
        labelled: Counter[int] = Counter()
        for example in self._grounder.examples:
            if example.spans is None:
                continue
            passage = Passage(example.text, self._names.forms, {})
            for places, names in self._dictionary.find(passage):
                start, end = passage.offsets(places)
                around = {(s.start, s.end) for s in example.spans if s.start <= start < s.end}
                if not around:
                    seen.update(names)
                elif (start, end) in around:
                    seen.update(names)
                    labelled.update(names)
        return {name for name, count in seen.items() if count > 1 and labelled[name] < count / 3}
