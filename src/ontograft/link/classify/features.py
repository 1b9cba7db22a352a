"""Each title's shortlist of categories, and the features that the classifier weighs.

The shortlist comes from the vectors that the index has already. Only the categories on some
shortlist have their paths, their conjuncts and their words encoded.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ontograft.grounding.matcher import Matcher
from ontograft.link.classify.titles import Title, in_plural
from ontograft.link.classify.tree import CategoryTree
from ontograft.ranking.topk import top_k, top_k_by_group
from ontograft.text.coordination import likeliest_conjuncts
from ontograft.text.lexical import incidence_matrix
from ontograft.text.words import FUNCTION_WORDS

# Of a title and a category. The core is the title's first noun phrase, and the name is that of the
# category's conjuncts and synonyms which fits best. A similar word counts in part.
TITLE_FEATURES = {
    "text_label": 1,  # The cosine of the whole title to the label,
    "text_name": 1,  # to the nearest name or example,
    "text_path": 1,  # to the label with its parent's,
    "text_siblings": 1,  # to the centroid of the parent's descendants,
    "text_branch": 1,  # and to that of the top ancestor's.
    "core_label": 1,  # The same for the core,
    "core_name": 1,
    "core_path": 1,
    "head_name": 1,  # and for the head word.
    "found": 1,  # The weight of the name's words that the title has,
    "missing": -1,  # and of those that it lacks.
    "is_head": 1,  # The title has all of the name, and they have one head word.
    "head_cover": 1,  # The likeness of the heads, times the share of the name that the core has.
    "head_modifies": -1,  # The title's head only modifies the name's: "pant" in "Pant Suits".
    "one_word": 0,  # The name is a single word.
    "path_cover": 1,  # The share of the words of the whole path that the title has.
    "in_siblings": 1,  # The share of the title's words that the parent's descendants have.
    "leaf": 0,
    "top": 0,
    "depth": 0,
    # Three of those again, times how short the title is: few words seldom mean a narrow category.
    "short_found": 1,
    "short_missing": -1,
    "short_depth": 0,
    "examples": 1,  # The log of one more than its number of labelled examples.
}
"""Each with the sign that its weight must have, or 0."""
SHORTLIST = 50

_MAX_NAMES = 8
_MAX_NAME_WORDS = 6
_UNRELATED_WORDS_COSINE = 0.4
_SAME_WORD = 0.99
_PADDING = -1
_SHORT_TITLE_WORDS = 3
_LONG_TITLE_WORDS = 12

Columns = dict[str, np.ndarray]


class CategoryLists(NamedTuple):
    """For each title, a row of terms by number; the name of each that fits best; and features."""

    terms: np.ndarray
    names: list[list[str]]
    features: Columns


class _Category(NamedTuple):
    """A term's names, the words of each with its head last, and the words of its whole path."""

    names: list[str]
    words: list[list[str]]
    path_words: list[str]


class _Vectors:
    """The vectors of some texts, to be looked up by text."""

    def __init__(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = vectors

    def of(self, texts: Iterable[str]) -> np.ndarray:
        return self._vectors[[self._rows[text] for text in texts]]


class CategoryFinder:
    """Finds the categories that a title may belong to, with their features."""

    def __init__(self, matcher: Matcher, tree: CategoryTree) -> None:
        self._index = index = matcher.index
        self._forms = matcher.names.forms
        self._is_english = matcher.ontology.language.startswith("en")
        self._tree = tree
        places = index.term_of[index.words.phrase], index.words.word
        self._term_words = incidence_matrix(places, len(tree.ids), len(index.thesaurus.words))
        self._branch_words = (tree.within.T @ self._term_words).sign().tocsr()
        self._branch_words.sort_indices()
        uses = [name.uses for name in index.names.names]
        self._log_examples = np.log1p(np.bincount(index.term_of, uses))
        self._categories: dict[int, _Category] = {}

    def shortlists(self, texts: Sequence[str], titles: Sequence[Title]) -> CategoryLists:
        """The candidates of some texts, given with their titles, which each have a word."""
        views = {
            "text": self._encode(texts),
            "core": self._encode(self._plural(title.core_text) for title in titles),
            "head": self._encode(self._plural(title.written[title.head]) for title in titles),
        }
        nearest = np.maximum.reduceat(views["text"] @ self._index.vectors.T, self._index.labels, 1)
        terms = top_k(self._quick_scores(titles, views, nearest), SHORTLIST)

        categories = [self._category(term) for term in np.unique(terms).tolist()]
        names = sorted({name for category in categories for name in category.names})
        name_vectors = _Vectors(names, self._encode(names))
        title_words = {word for title in titles for word in title.words}
        words = sorted(title_words.union(*(category.path_words for category in categories)))
        word_vectors = _Vectors(words, self._word_vectors(words))

        best_names, rows = [], []
        for row, title in enumerate(titles):
            own_views = {view: vectors[row] for view, vectors in views.items()}
            best, own = self._name_features(
                title, own_views, terms[row], name_vectors, word_vectors
            )
            own["text_name"] = np.maximum(own["text_name"], nearest[row, terms[row]])
            own["in_siblings"] = self._share_in_branches(title, self._tree.parent[terms[row]])
            best_names.append(best)
            rows.append(own)
        features = {name: np.array([own[name] for own in rows], np.float32) for name in rows[0]}
        features |= self._tree.cosines("text", views["text"], terms)
        features |= self._tree.cosines("core", views["core"], terms)
        features["leaf"] = self._tree.sizes[terms] == 0
        features["top"] = self._tree.top[terms] == terms
        features["depth"] = np.log(self._tree.depths[terms])
        features["examples"] = self._log_examples[terms]
        lengths = np.array([[len(title.words)] for title in titles])
        shortness = np.interp(lengths, (_SHORT_TITLE_WORDS, _LONG_TITLE_WORDS), (1, 0))
        features |= {f"short_{f}": shortness * features[f] for f in ("found", "missing", "depth")}
        return CategoryLists(terms, best_names, features)

    def _quick_scores(
        self, titles: Sequence[Title], views: Columns, nearest_name: np.ndarray
    ) -> np.ndarray:
        """A rough score for every term, whose weights were set directly."""
        tree, ids = self._tree, self._index.thesaurus.ids
        scores = 2 * nearest_name + (1.5 * views["core"] + views["head"]) @ tree.label_vectors.T
        scores += (2 * views["text"] + 0.5 * views["head"]) @ tree.lineage_vectors.T
        scores += (views["text"] @ tree.branch_vectors.T)[:, tree.parent]

        def shared(rows: Iterable[Sequence[str]]) -> np.ndarray:
            places = [
                (row, ids[word]) for row, own in enumerate(rows) for word in own if word in ids
            ]
            has = incidence_matrix(np.array(places, int).reshape(-1, 2).T, len(titles), len(ids))
            return (has @ self._term_words.T).toarray()

        scores += 0.3 * self._log_examples
        word_counts = np.maximum(self._term_words.sum(axis=1), 1)
        scores += 0.7 * shared(title.words for title in titles) / word_counts
        return scores + 0.4 * shared([title.words[title.head]] for title in titles)

    def _name_features(
        self,
        title: Title,
        views: Columns,
        terms: np.ndarray,
        name_vectors: _Vectors,
        word_vectors: _Vectors,
    ) -> tuple[list[str], Columns]:
        """For one title, each candidate's best name, and how well that and its path fit."""
        categories = [self._category(term) for term in terms.tolist()]
        names = [name for category in categories for name in category.names]
        owner = np.repeat(np.arange(len(terms)), [len(category.names) for category in categories])
        vocabulary = sorted({word for category in categories for word in category.path_words})
        column = {word: at for at, word in enumerate(vocabulary)}
        weights = self._weights(vocabulary)
        cosines = word_vectors.of(title.words) @ word_vectors.of(vocabulary).T
        likeness = ((cosines - _UNRELATED_WORDS_COSINE) / (1 - _UNRELATED_WORDS_COSINE)).clip(0, 1)
        name_words = np.array(
            [
                [_PADDING] * (_MAX_NAME_WORDS - len(own)) + [column[word] for word in own]
                for category in categories
                for own in category.words
            ]
        )
        by_name = _word_features(title, likeness, name_words, weights)
        vectors = name_vectors.of(names)
        fit = (
            by_name["found"] - by_name["missing"] + by_name["head_cover"] + vectors @ views["core"]
        )
        best = top_k_by_group(owner, fit, 1)
        features = {feature: values[best] for feature, values in by_name.items()}
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        for view, vector in views.items():
            features[f"{view}_name"] = np.maximum.reduceat(vectors @ vector, starts)
        in_title = likeness.max(axis=0)
        paths = ([column[word] for word in category.path_words] for category in categories)
        features["path_cover"] = np.array(
            [in_title[p] @ weights[p] / weights[p].sum() for p in paths]
        )
        return [names[at] for at in best.tolist()], features

    def _share_in_branches(self, title: Title, terms: np.ndarray) -> np.ndarray:
        """For each term, the share of a title's words that it and its descendants have."""
        ids = self._index.thesaurus.ids
        known = [word for word in title.words if word in ids]
        has = self._branch_words[terms][:, [ids[word] for word in known]]
        return has @ self._weights(known) / self._weights(title.words).sum()

    def _category(self, term: int) -> _Category:
        if term not in self._categories:
            labels, phrases = self._tree.labels, self._index.names.phrases
            others = np.sort(self._index.members[[term]].indices)[1:_MAX_NAMES].tolist()
            names = [*likeliest_conjuncts(labels[term]), *(phrases[name].text for name in others)]
            words = list(map(self._full_words, names))
            above = (self._full_words(labels[own]) for own in self._tree.lineages[term][:-1])
            self._categories[term] = _Category(names, words, sorted(set().union(*words, *above)))
        return self._categories[term]

    def _full_words(self, name: str) -> list[str]:
        words = self._forms.name_words(name)
        words = [word for word in words if word not in FUNCTION_WORDS] or words or [name]
        return (words[::-1] if self._forms.is_head_first else words)[-_MAX_NAME_WORDS:]

    def _weights(self, words: Sequence[str]) -> np.ndarray:
        thesaurus = self._index.thesaurus
        return np.array([thesaurus.weight(word) for word in words]) / thesaurus.max_weight

    def _encode(self, texts: Iterable[str]) -> np.ndarray:
        return self._index.encoder.encode([text.lower() for text in texts])

    def _plural(self, phrase: str) -> str:
        """Categories are named in the plural, and to the encoder "pant" is far from "pants"."""
        return in_plural(phrase) if self._is_english else phrase

    def _word_vectors(self, words: Sequence[str]) -> np.ndarray:
        sums = self._encode(words) + self._encode(map(self._plural, words))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _word_features(
    title: Title, likeness: np.ndarray, names: np.ndarray, weights: np.ndarray
) -> Columns:
    """For each name, how its words lie in a title.

    Args:
        title: The title.
        likeness: From each of its words to each word of a vocabulary.
        names: A row of the vocabulary's words for each name, padded at the start.
        weights: Those of the vocabulary's words.
    """
    is_word = names != _PADDING
    weight = np.where(is_word, weights[names], 0)
    in_title = likeness.max(axis=0)[names]
    in_core = likeness[: title.core].max(axis=0)[names]
    like_head = likeness[title.head][names] * is_word
    has_all = ((in_title > _SAME_WORD) | ~is_word).all(axis=1)
    return {
        "found": (in_title * weight).sum(axis=1),
        "missing": ((1 - in_title) * weight).sum(axis=1),
        "is_head": has_all & (like_head[:, -1] > _SAME_WORD),
        "head_cover": like_head[:, -1] * (in_core * weight).sum(axis=1) / weight.sum(axis=1),
        "head_modifies": (1 - in_title[:, -1]) * like_head.max(axis=1),
        "one_word": is_word.sum(axis=1) == 1,
    }
