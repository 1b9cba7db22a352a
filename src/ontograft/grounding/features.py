"""Each phrase's shortlist of candidate terms, and the features that the ranker weighs.

The search gives names. A quick score picks each term's best name and then each phrase's best terms,
and only those get the costlier features.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse

from ontograft.grounding.index import QueryBatch, SearchIndex, WordArrays
from ontograft.grounding.names import NameKind
from ontograft.grounding.thesaurus import baseline_cosine
from ontograft.ontology import Ontology
from ontograft.ranking.topk import top_k_by_group
from ontograft.runtime.index import stored_attributes
from ontograft.runtime.parallel import thread_map
from ontograft.text.names import NormalizedName, order_changes_meaning

# Of a phrase, which is the "text", and a candidate's best name. Words count by their weight, and a
# similar word counts in part.
_COVERAGE = (
    "cover",  # The share of its words that the other has.
    "gap",  # The weight of its weightiest missing word.
    "lost",  # How needed its least optional missing word is.
    "head",  # The other has its head word.
    "first",  # The other has its first word.
    "mark",  # The other lacks one of its numbers, letters or signs.
)
_NAME_FEATURES = (
    *(f"text_{measure}" for measure in _COVERAGE),
    *(f"name_{measure}" for measure in _COVERAGE),
    "both_covers",  # The product of the two covers.
    "complete",  # Neither lacks a word that it needs.
    "within",  # Nearly all of the name is in the text.
    "broader",  # So is the text's head word, so the text may be a kind of the term.
    "same_words",  # They are the same name.
    "same_label",  # That name is the label.
    "swapped",  # They have the same words, in an order that changes the meaning.
    "spelling",  # The similarity of their letters.
    "cosine",  # That of their vectors, on a scale where unrelated texts have 0.
    "vague",  # The name has only common words.
    "short",  # The name is an abbreviation, and the text is not that in capitals.
    "loose",  # The name is not an exact synonym.
    "sentence",  # The name is a labelled sentence.
    "example",  # The text is a labelled example of the term.
    "uses",  # The log of how often it is.
)
_TERM_FEATURES = (
    "best_cosine",  # The highest cosine among the term's names that were found.
    "mean_cosine",  # The cosine to the centroid of all its names.
    "label_cosine",  # The cosine to its label.
    "in_names",  # The share of the text's words whose roots are in any of its names,
    "in_definition",  # otherwise in its definition,
    "in_parents",  # and otherwise in its parents' names.
    "children",  # How well its children do for the same text.
    "parents",  # How well its parents do.
    "names",  # The log of its number of names,
    "label_length",  # of its label's number of words,
    "term_uses",  # and of its number of examples.
    "bias",
)
# `Matcher` computes these.
CONTEXT_FEATURES = (
    "in_document",  # The share of the name that the text lacks and its document has.
    "in_context",  # The part of that which is in the text's own sentence.
    "label_in_document",  # The share of the label that the text or its document has.
    "mentioned",  # The document names the term.
    "topic",  # Among namesakes, how much nearer the term's meaning is to the sentence.
    "written",  # The text was an abbreviation, which is also a name of the term.
    "only_written",  # The term was found by that abbreviation alone.
    "guessed",  # The text was initials, and their long form is a guess.
    "rejected",  # The term was rejected for this text.
)
FEATURES = (*_NAME_FEATURES, *_TERM_FEATURES, *CONTEXT_FEATURES)
SHORTLIST = 12
"""The fewest candidates that are ranked for a phrase."""

Columns = dict[str, np.ndarray]
_SCORES_AT_ONCE = 1 << 24
_PAIRS_AT_ONCE = 256


@dataclass(frozen=True)
class Shortlists:
    """For each phrase, its candidates' best names and features. A name of -1 is padding.

    `phrases` are as they were searched for, with their abbreviations written out.
    """

    names: np.ndarray
    features: Columns
    phrases: Sequence[NormalizedName] = ()

    def replace_rows(self, rows: np.ndarray, others: "Shortlists") -> None:
        self.names[rows] = others.names
        for feature, values in others.features.items():
            self.features[feature][rows] = values


class CandidateFinder:
    """Finds a phrase's candidates in an index, with the features that need no context.

    Attributes:
        terms: The ids of the terms, by their numbers in the index.
        parents: A row for each term, which marks its parents.
        name_roots: A row for each term, which marks the roots of the words in its names.
        definition_roots: The same for its definition.
        parent_roots: The same for its parents' names.
    """

    terms: Sequence[str]
    _spellings: Sequence[str]
    _roots: Mapping[str, int]

    def __init__(self, index: SearchIndex, ontology: Ontology) -> None:
        self.index = index
        self.term_of = index.term_of
        self._root = index.names.forms.root
        stored_attributes(self, index.index_key, lambda: self._index_terms(ontology))

    def _index_terms(self, ontology: Ontology) -> None:
        index = self.index
        names = list(index.names.names)
        self.terms = [names[label].term for label in index.labels.tolist()]
        number = {id: n for n, id in enumerate(self.terms)}
        self._kind = np.array([name.kind for name in names])
        self._uses = np.array([name.uses for name in names], np.float32)
        self._is_short = np.array(index.names.is_short)
        self._keys = self._key_numbers(index.names.phrases)
        self._spellings = _spellings(index.names.phrases)
        self._baseline = baseline_cosine(index.vectors)
        terms = [ontology.terms[id] for id in self.terms]
        parents = [[number[id] for id in term.parents if id in number] for term in terms]
        self.parents = _incidence(parents, len(terms))
        roots: dict[str, int] = {}

        def root_ids(words: Sequence[str]) -> set[int]:
            """Number the words' roots from 1. Column 0 stays empty, for a query's unknown roots."""
            return {roots.setdefault(self._root(word), len(roots) + 1) for word in words}

        own = [root_ids(phrase.key) for phrase in index.names.phrases]
        defined = [root_ids(index.names.forms.words(term.definition)) for term in terms]
        self._roots, width = roots, len(roots) + 1
        self.name_roots = (index.members @ _incidence(own, width)).sign()
        self.definition_roots = _incidence(defined, width)
        self.parent_roots = (self.parents @ self.name_roots).sign()
        for matrix in (self.name_roots, self.definition_roots, self.parent_roots):
            matrix.sort_indices()
        own_names = ~np.isin(self._kind, (NameKind.EXAMPLE, NameKind.SENTENCE))
        self._priors = {
            "names": np.log1p(np.bincount(self.term_of, own_names)),
            "label_length": np.log1p(index.words.counts[index.labels]),
            "term_uses": np.log1p(np.bincount(self.term_of, self._uses)),
        }

    def _key_numbers(self, phrases: Sequence[NormalizedName]) -> np.ndarray:
        """For each phrase the first name that has the same words, in any order; or else -1."""
        by_key = self.index.names.by_key
        return np.array([by_key.get(phrase.key, [-1])[0] for phrase in phrases])

    def root_columns(self, words: Iterable[str]) -> np.ndarray:
        """Each word's column in the matrices of roots; the empty column 0 if it has none."""
        return np.array([self._roots.get(self._root(word), 0) for word in words], np.int64)

    def shortlists(self, phrases: Sequence[NormalizedName], k: int, composed: bool) -> Shortlists:
        """The candidates of phrases that each have a word: `k` or more, if there are so many."""
        self.index.thesaurus.prepare(word for phrase in phrases for word in phrase.words)
        step = min(max(_SCORES_AT_ONCE // len(self.term_of), 16), 512)
        queries = (
            QueryBatch(phrases[at : at + step], self.index.thesaurus)
            for at in range(0, len(phrases), step)
        )
        batches = ((some, self.index.query_vectors(some, composed)) for some in queries)
        parts = list(thread_map(lambda batch: self._shortlists(*batch, k), batches))
        features = {f: np.concatenate([p.features[f] for p in parts]) for f in parts[0].features}
        return Shortlists(np.concatenate([part.names for part in parts]), features, phrases)

    def _shortlists(self, queries: QueryBatch, vectors: np.ndarray, k: int) -> Shortlists:
        query, name = self.index.search(queries, vectors, k)
        pairs = self._name_features(queries, query, name)
        pairs["cosine"] = self._cosines(vectors, query, self.index.vectors, name)
        quick = 2 * pairs["cosine"] + pairs["text_cover"] + pairs["name_cover"]
        quick += pairs["same_words"] * (1 + pairs["uses"]) - 0.01 * self._kind[name]
        # Each term's best name, and then each query's best terms.
        group = query * len(self.terms) + self.term_of[name]
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        best = top_k_by_group(group, quick, 1)
        width = max(k, SHORTLIST)
        chosen = top_k_by_group(query[best], quick[best], width)
        best = best[chosen]
        nearest = np.maximum.reduceat(pairs["cosine"], starts)[chosen]
        rank = np.arange(len(best)) - np.searchsorted(query[best], query[best])
        query, name = query[best], name[best]
        columns = {feature: values[best] for feature, values in pairs.items()}
        texts = _spellings(queries.phrases)
        spellings = [texts[q] for q in query.tolist()], [self._spellings[n] for n in name.tolist()]
        columns["spelling"] = cpdist(*spellings, scorer=Indel.normalized_similarity)
        columns |= self._term_features(queries, vectors, query, self.term_of[name])
        columns["best_cosine"] = np.maximum(nearest, columns["label_cosine"])
        columns |= self._relative_features(query, self.term_of[name], quick[best], rank)
        gap = np.maximum(columns["text_lost"], columns["name_lost"])
        columns["complete"] = np.maximum(1 - 2 * gap, 0) * ~columns["swapped"]
        columns["bias"] = np.ones(len(query))
        columns["within"] = np.maximum(columns["name_cover"] - 0.8, 0) * 5
        columns["broader"] = columns["within"] * columns["text_head"]
        columns["both_covers"] = columns["text_cover"] * columns["name_cover"]

        def padded(values: np.ndarray, fill: int, kind: type) -> np.ndarray:
            table: np.ndarray = np.full((len(vectors), width), fill, kind)
            table[query, rank] = values
            return table

        features = {feature: padded(values, 0, np.float32) for feature, values in columns.items()}
        return Shortlists(padded(name, -1, np.int64), features)

    def _cosines(
        self, vectors: np.ndarray, query: np.ndarray, others: np.ndarray, other: np.ndarray
    ) -> np.ndarray:
        """For pairs of rows, on a scale where unrelated texts have 0."""
        parts = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(query), _PAIRS_AT_ONCE))
        cosines = np.concatenate([np.vecdot(vectors[query[p]], others[other[p]]) for p in parts])
        return (cosines - self._baseline) / (1 - self._baseline)

    def _name_features(self, queries: QueryBatch, query: np.ndarray, name: np.ndarray) -> Columns:
        similarity, max_weight = queries.similarity.toarray(), self.index.thesaurus.max_weight
        text = _coverage(queries.words, query, self.index.words, name, similarity, max_weight)
        named = _coverage(self.index.words, name, queries.words, query, similarity.T, max_weight)
        is_lower_case = np.array([phrase.text[1:].islower() for phrase in queries.phrases])[query]
        same, swapped = self._same_or_swapped(queries.phrases, query, name)
        return {
            **{f"text_{part}": values for part, values in text.items()},
            **{f"name_{part}": values for part, values in named.items()},
            "vague": np.maximum(1 - self.index.words.total_weight[name] / (0.6 * max_weight), 0)
            * ~same,
            "same_words": same,
            "swapped": swapped,
            "same_label": same & (self._kind[name] == NameKind.LABEL),
            "loose": self._kind[name] == NameKind.LOOSE,
            "sentence": self._kind[name] == NameKind.SENTENCE,
            "short": self._is_short[name] & (is_lower_case | ~same),
            "uses": same * np.log1p(self._uses[name]),
            "example": same & (self._uses[name] > 0),
        }

    def _same_or_swapped(
        self, phrases: Sequence[NormalizedName], query: np.ndarray, name: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which pairs are the same name; and which have its words, but name something else."""
        names = self.index.names
        same, swapped = np.zeros((2, len(query)), bool)
        for at in np.flatnonzero(self._key_numbers(phrases)[query] == self._keys[name]).tolist():
            phrase = phrases[query[at]]
            if names.is_same(phrase, name[at]):
                same[at] = True
            else:
                spellings = names.spellings(name[at])
                swapped[at] = all(order_changes_meaning(phrase, other) for other in spellings)
        return same, swapped

    def _term_features(
        self, queries: QueryBatch, vectors: np.ndarray, query: np.ndarray, term: np.ndarray
    ) -> Columns:
        words = queries.words
        pair, place = words.places_of(query)
        roots = self.root_columns(queries.vocabulary)
        cell = term[pair], roots[words.word[place]]
        named = self.name_roots[cell]
        label = self.index.labels[term]

        def share(found: np.ndarray) -> np.ndarray:
            return np.bincount(pair, found * words.weight[place]) / words.total_weight[query]

        return {
            "mean_cosine": self._cosines(vectors, query, self.index.centroids, term),
            "label_cosine": self._cosines(vectors, query, self.index.vectors, label),
            "in_names": share(named),
            "in_definition": share(self.definition_roots[cell] * (1 - named)),
            "in_parents": share(self.parent_roots[cell] * (1 - named)),
            **{feature: values[term] for feature, values in self._priors.items()},
        }

    def _relative_features(
        self, query: np.ndarray, term: np.ndarray, score: np.ndarray, rank: np.ndarray
    ) -> Columns:
        """How well a candidate's children and parents do for the same phrase."""
        vote = np.exp(3 * (score - score[np.arange(len(rank)) - rank]))
        shape = query[-1] + 1, len(self.terms)
        votes = sparse.csr_array((vote, (query, term)), shape=shape)
        return {
            "children": np.log1p((votes @ self.parents)[query, term]),
            "parents": np.log1p((votes @ self.parents.T)[query, term]),
        }


def _spellings(phrases: Sequence[NormalizedName]) -> list[str]:
    return [" ".join(phrase.words) for phrase in phrases]


def _coverage(
    words: WordArrays,
    phrase: np.ndarray,
    others: WordArrays,
    other: np.ndarray,
    similarity: np.ndarray,
    max_weight: float,
) -> Columns:
    """For pairs of phrases, how much of the first is found in the second; see `_COVERAGE`."""
    pair, place = words.places_of(phrase)
    entry, opposite = others.places_of(other[pair])
    found = np.zeros(len(pair), np.float32)
    np.maximum.at(found, entry, similarity[words.word[place][entry], others.word[opposite]])
    lost = (1 - found) * words.weight[place]

    def max_by_pair(values: np.ndarray) -> np.ndarray:
        highest = np.zeros(len(phrase), values.dtype)
        np.maximum.at(highest, pair, values)
        return highest

    return {
        "cover": 1
        - np.bincount(pair, lost, len(phrase)) / np.maximum(words.total_weight[phrase], 1e-6),
        "gap": max_by_pair(lost) / max_weight,
        "lost": max_by_pair((1 - found) * np.maximum(1 - 1.5 * words.optional[place], 0)),
        "head": np.bincount(pair, found * words.is_head[place], len(phrase)).clip(0, 1),
        "first": np.bincount(pair, found * (place == words.starts[phrase][pair]), len(phrase)),
        "mark": np.bincount(pair, (1 - found) * words.is_mark[place], len(phrase)).clip(0, 1),
    }


def _incidence(rows: Sequence[Sequence[int] | set[int]], width: int) -> sparse.csr_array:
    columns = np.array([column for row in rows for column in row], np.int64)
    entries = np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, rows)])
    return sparse.csr_array(entries, shape=(len(rows), width))
