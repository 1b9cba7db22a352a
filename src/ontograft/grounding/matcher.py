"""Shortlists for phrases as they stand in their documents.

A phrase's abbreviations are written out first, from its document or by guessing at initials. Its
candidates then get the features that depend on its context, beside those of the phrase alone.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import contains

import numpy as np

from ontograft.encoding import TextEncoder
from ontograft.errors import InputError
from ontograft.grounding.dictionary import Dictionary
from ontograft.grounding.documents import DocumentContext, InitialsChoice, InitialsIndex
from ontograft.grounding.features import CONTEXT_FEATURES, CandidateFinder, Shortlists
from ontograft.grounding.index import SearchIndex
from ontograft.grounding.names import Name, NameIndex
from ontograft.ontology import Ontology
from ontograft.text.abbreviations import expand_abbreviations, find_abbreviations, short_forms
from ontograft.text.names import NormalizedName, Words
from ontograft.text.words import root, roots

SPELLING_FEATURES = (
    "outspelt",  # The name has the text's words, but is another word, or another is spelt better.
    "ambiguous_typo",  # The text has a typo that may be for either of two terms' names.
)
"""Columns of every shortlist that are reasons against a match, and have no fitted weight."""

_MAX_TERMS_OF_ABBREVIATION = 5


@dataclass(frozen=True, slots=True)
class PhraseQuery:
    """A phrase of at least one word, to find candidates for.

    Attributes:
        text: The phrase.
        context: The sentence that it is from.
        document: The document that it is from.
        rejected: The terms that are known to be wrong for it.
    """

    text: str
    context: str = ""
    document: DocumentContext | None = None
    rejected: Collection[str] = ()


class Matcher:
    """Some names with their indexes, which give each query a shortlist and its features.

    Args:
        ontology: The terms that the names lead to.
        names: The names to search, or their index.
        encoder: Gives the vectors of names and words.
        rejected: Pairs of a text and a term that is wrong for it.
        cache_key: Stands for the names and the encoder; see `SearchIndex`.

    Raises:
        InputError: No name has a word in it.
    """

    def __init__(
        self,
        ontology: Ontology,
        names: Iterable[Name] | NameIndex,
        encoder: TextEncoder,
        rejected: Iterable[tuple[str, str]] = (),
        cache_key: str = "",
    ) -> None:
        self.ontology = ontology
        self.names = names if isinstance(names, NameIndex) else NameIndex(names, ontology.language)
        if not self.names.words:
            raise InputError("the ontology", "no name in it has a word")
        self.dictionary = Dictionary(self.names)
        self.index = SearchIndex(self.names, encoder, cache_key)
        self.finder = CandidateFinder(self.index, ontology)
        self._rejected: dict[Words, set[str]] = {}
        for text, term in rejected:
            self._rejected.setdefault(self.names.phrase(text).key, set()).add(term)

    def belong_to(self, names: np.ndarray, terms: Sequence[Collection[str]]) -> np.ndarray:
        """Which names of each row of a shortlist belong to one of that row's terms."""
        known = self.names.names
        rows = zip(names.tolist(), terms, strict=True)
        return np.array([[n >= 0 and known[n].term in own for n in row] for row, own in rows])

    def rejected_terms(self, query: PhraseQuery) -> Collection[str]:
        """The terms that the query itself, or an example with its words, says are wrong."""
        by_examples = self._rejected and self._rejected.get(self.names.phrase(query.text).key)
        return {*by_examples, *query.rejected} if by_examples else query.rejected

    def shortlists(
        self, queries: Sequence[PhraseQuery], k: int = 1, *, composed: bool = True
    ) -> Shortlists:
        """A row of at least `k` candidates for each query. A repeated text is searched for once.

        Unless its vector is `composed` from its words', each text is run through the encoder.
        """
        texts = [self._expand(query) for query in queries]
        guesses = self._guess_initials(queries, texts)
        texts = [guesses.get(row, text) for row, text in enumerate(texts)]
        # An abbreviation that was written out may also be a name as it stands.
        as_written = {
            row: query.text
            for row, query in enumerate(queries)
            if query.text != texts[row] and self._is_name(query.text)
        }
        distinct = dict.fromkeys([*texts, *as_written.values()])
        row_of = {text: row for row, text in enumerate(distinct)}
        phrases = list(map(self.names.phrase, distinct))
        found = self.finder.shortlists(phrases, k, composed)
        self._add_spelling_features(found, phrases)

        rows = [row_of[text] for text in texts]
        features = {name: values[rows] for name, values in found.features.items()}
        features |= {name: np.zeros_like(features["cosine"]) for name in CONTEXT_FEATURES}
        features["guessed"][list(guesses)] = 1
        lists = Shortlists(found.names[rows], features, [found.phrases[row] for row in rows])
        for row, query in enumerate(queries):
            if row in as_written:
                self._add_as_written(lists, row, found, row_of[query.text])
            if rejected := self.rejected_terms(query):
                features["rejected"][row] = self.belong_to(lists.names[row, None], [rejected])[0]
        self._add_document_features(lists, texts, queries)
        self._add_topics(lists, queries)
        return lists

    def _add_spelling_features(self, lists: Shortlists, phrases: Sequence[NormalizedName]) -> None:
        """Add `SPELLING_FEATURES`. A name that is outspelt is no longer the same name."""
        features, names = lists.features, self.names
        outspelt, ambiguous = np.zeros((2, *lists.names.shape), np.float32)
        for row, phrase in enumerate(phrases):
            entries = names.by_key.get(phrase.key)
            if entries is None:
                ambiguous[row] = self._has_ambiguous_typo(phrase)
            elif len(entries) > 1 or not features["same_words"][row].any():
                listed = lists.names[row].tolist()
                same = lists.names[row][features["same_words"][row] > 0].tolist()
                best = names.best_spelt(phrase.text, same)
                outspelt[row] = [
                    at >= 0
                    and at not in best
                    and (at in same or names.phrases[at].words == phrase.words)
                    for at in listed
                ]
        for feature in ("same_words", "same_label", "complete"):
            features[feature] *= 1 - outspelt
        features |= {"outspelt": outspelt, "ambiguous_typo": ambiguous}

    def _has_ambiguous_typo(self, phrase: NormalizedName) -> bool:
        """Whether two corrections of one of its words give the names of two terms."""
        for word in phrase.key:
            if len(corrections := self.index.thesaurus.corrections(word)) > 1:
                keys = (sorted(c if w == word else w for w in phrase.key) for c in corrections)
                entries = (self.names.by_key.get(tuple(key), ()) for key in keys)
                terms = {
                    frozenset(self.names.names[at].term for at in own) for own in entries if own
                }
                if len(terms) > 1:
                    return True
        return False

    def _is_name(self, text: str) -> bool:
        return self.names.phrase(text).key in self.names.by_key

    def _expand(self, query: PhraseQuery) -> str:
        """The text with the abbreviations that it or its document defines written out."""
        defined = query.document.abbreviations if query.document else {}
        own = find_abbreviations(query.text) if "(" in query.text else {}
        text = expand_abbreviations(query.text, ChainMap(own, defined) if own else defined)
        return text if text == query.text or self.names.phrase(text).key else query.text

    @cached_property
    def initials(self) -> InitialsIndex:
        return InitialsIndex(self.index)

    def _guess_initials(
        self, queries: Sequence[PhraseQuery], texts: Sequence[str]
    ) -> dict[int, str]:
        """By row, a name for each text that is initials and is no name itself."""
        choices = {}
        for row, (query, text) in enumerate(zip(queries, texts, strict=True)):
            if not short_forms(text) or self._is_name(text):
                continue
            if names := self.initials.expansions(text):
                nearby = query.document.roots if query.document else ()
                choices[row] = InitialsChoice(names, query.context or text, nearby)
        chosen = self.initials.choose(list(choices.values())) if choices else []
        return dict(zip(choices, chosen, strict=True))

    def _add_as_written(self, lists: Shortlists, row: int, found: Shortlists, source: int) -> None:
        """Mark the terms that have the abbreviation itself as a name, adding any not listed.

        Row `source` of `found` has the abbreviation's own shortlist.
        """
        term_of = self.index.term_of
        terms = np.where(lists.names[row] >= 0, term_of[lists.names[row]], -1).tolist()
        last = lists.names.shape[1]
        exact = np.flatnonzero(found.features["same_words"][source])
        for column in exact[:_MAX_TERMS_OF_ABBREVIATION]:
            name = found.names[source, column]
            if term_of[name] in terms[:last]:
                lists.features["written"][row, terms.index(term_of[name])] = 1
                continue
            last -= 1
            lists.names[row, last] = name
            for feature, values in found.features.items():
                lists.features[feature][row, last] = values[source, column]
            lists.features["only_written"][row, last] = 1

    def _add_document_features(
        self, lists: Shortlists, texts: Sequence[str], queries: Sequence[PhraseQuery]
    ) -> None:
        """Whether the other words of a name or of its label, or its term, are near the phrase."""
        has_document = np.array([query.document is not None for query in queries])
        listed = rows, _ = np.nonzero((lists.names >= 0) & has_document[:, None])
        if not len(rows):
            return
        in_text = list(map(roots, texts))
        in_context = [roots(query.context) for query in queries]
        in_document = [query.document.roots if query.document else () for query in queries]
        mentioned = [query.document.mentioned if query.document else () for query in queries]
        words, names, features = self.index.words, lists.names[listed], lists.features
        terms = self.index.term_of[names]

        def read(names: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """For each word of the names: its candidate, its root, and its share of the name."""
            pair, place = words.places_of(names)
            share = words.weight[place] / words.total_weight[names[pair]]
            return pair, self._word_roots[words.word[place]], share

        pair, own, share = read(names)
        share *= _is_in(own, rows[pair], in_document) & ~_is_in(own, rows[pair], in_text)
        features["in_document"][listed] = np.bincount(pair, share, len(rows))
        share *= _is_in(own, rows[pair], in_context)
        features["in_context"][listed] = np.bincount(pair, share, len(rows))
        pair, own, share = read(self.index.labels[terms])
        share *= _is_in(own, rows[pair], in_document) | _is_in(own, rows[pair], in_text)
        features["label_in_document"][listed] = np.bincount(pair, share, len(rows))
        ids = np.array([self.finder.terms[term] for term in terms.tolist()], object)
        features["mentioned"][listed] = _is_in(ids, rows, mentioned)

    @cached_property
    def _word_roots(self) -> np.ndarray:
        return np.array(list(map(root, self.index.thesaurus.words)), object)

    def _add_topics(self, lists: Shortlists, queries: Sequence[PhraseQuery]) -> None:
        """Where several terms have the same name, how near each one's meaning is to the context."""
        is_same = lists.features["same_words"] > 0
        has_context = np.array([bool(query.context.strip()) for query in queries])
        is_ambiguous = has_context & (is_same.sum(axis=1) > 1)
        rows, columns = np.nonzero(is_same & is_ambiguous[:, None])
        terms = self.ontology.terms
        namesakes = [terms[self.names.names[name].term] for name in lists.names[rows, columns]]
        meanings = [
            ", ".join([term.label, *(terms[id].label for id in term.parents), term.definition])
            for term in namesakes
        ]
        contexts = [queries[row].context for row in rows.tolist()]
        encode = self.index.encoder.encode
        cosines = (encode(meanings) * encode(contexts)).sum(axis=1)
        means = np.bincount(rows, cosines)[rows] / np.bincount(rows)[rows]
        lists.features["topic"][rows, columns] = cosines - means


def _is_in(values: np.ndarray, rows: np.ndarray, sets: Sequence[Collection[str]]) -> np.ndarray:
    """Whether each value is in the set of its row."""
    own_sets = map(sets.__getitem__, rows.tolist())
    return np.fromiter(map(contains, own_sets, values.tolist()), bool, len(values))
