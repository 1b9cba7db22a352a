"""An ontology as a tree of categories, and the paths that tell its terms apart."""

import re
from collections import Counter
from functools import lru_cache

import numpy as np

from ontograft.grounding.index import compose
from ontograft.grounding.matcher import Matcher
from ontograft.ontology import Ontology
from ontograft.runtime.index import stored_property
from ontograft.text.lexical import incidence_matrix
from ontograft.text.tokens import fold_label, is_plural

SEPARATOR = " > "
_MAX_PATH_TERMS = 12
_COORDINATED = re.compile(r"\w (?:&|and|und|en|et|y|e|och|og|\u0438) \w")
# A scheme of categories has so many labels that are plural, or so many that join two things.
_MIN_PLURAL_SHARE = 0.5
_MIN_COORDINATED_SHARE = 0.15


def lineage(ontology: Ontology, id: str) -> list[str]:
    """A term and its ancestors, the top one first. Of several parents, the first by label."""
    terms = ontology.terms
    ids = [id]
    while len(ids) < _MAX_PATH_TERMS:
        parents = [parent for parent in terms[ids[-1]].parents if parent not in ids]
        if not parents:
            break
        ids.append(min(parents, key=lambda parent: terms[parent].label))
    return ids[::-1]


class TermPaths:
    """Gives the path of each term whose label does not say enough.

    Attributes:
        where_ambiguous: From a term's id to its ancestors' labels, or to nothing.
    """

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self.index_key = ontology.index_key
        self.where_ambiguous = lru_cache(1 << 16)(self._path_if_ambiguous)

    @stored_property
    def has_hierarchy(self) -> bool:
        """Whether most terms have a parent."""
        terms = self._ontology.terms.values()
        return 2 * sum(bool(term.parents) for term in terms) >= len(terms)

    @stored_property
    def is_scheme(self) -> bool:
        """Whether the terms are categories to sort things into, as a shop's or a library's are.

        Those are named in the plural or in pairs, as "Coats & Jackets" is, and have a hierarchy.
        """
        terms = self._ontology.terms.values()
        labels = [term.label.lower() for term in terms]
        plural = sum(map(is_plural, labels))
        coordinated = sum(bool(_COORDINATED.search(label)) for label in labels)
        return self.has_hierarchy and (
            plural >= _MIN_PLURAL_SHARE * len(terms)
            or coordinated >= _MIN_COORDINATED_SHARE * len(terms)
        )

    @stored_property
    def _shared_labels(self) -> set[str]:
        counts = Counter(fold_label(term.label) for term in self._ontology.terms.values())
        return {label for label, count in counts.items() if count > 1}

    def _path_if_ambiguous(self, id: str) -> str:
        """A term's ancestors, if another term has its label or it is a category; or else nothing.

        A category's label leans on its path: "Springs" are hardware, and "Other" could be anything.
        """
        terms = self._ontology.terms
        if not self.is_scheme and fold_label(terms[id].label) not in self._shared_labels:
            return ""
        return SEPARATOR.join(terms[above].label for above in lineage(self._ontology, id)[:-1])


class CategoryTree:
    """A matcher's terms by number, each below one parent, with vectors for their surroundings.

    Attributes:
        ids: The terms' ids.
        number: Each id's place in those.
        labels: The terms' labels.
        lineages: For each term, those of its `lineage` that are among the terms.
        within: A row for each term, which marks its lineage.
        parent: Each term's parent, or itself at the top.
        top: Each term's highest ancestor, or itself.
        depths: The length of each lineage.
        sizes: How many terms lie below each.
        label_vectors: The vector of each term's label.
        lineage_vectors: The centroid of its lineage's labels.
        branch_vectors: The centroid of its own and its descendants' labels.
    """

    def __init__(self, matcher: Matcher) -> None:
        ontology, index = matcher.ontology, matcher.index
        self._encoder = index.encoder
        self.ids = ids = matcher.finder.terms
        self.number = {id: n for n, id in enumerate(ids)}
        self.labels = [ontology.terms[id].label for id in ids]
        self.lineages = [
            [self.number[above] for above in lineage(ontology, id) if above in self.number]
            for id in ids
        ]
        pairs = np.array([(term, above) for term, own in enumerate(self.lineages) for above in own])
        self.within = incidence_matrix(pairs.T, len(ids), len(ids))
        self.parent = np.array([own[-2:][0] for own in self.lineages])
        self.top = np.array([own[0] for own in self.lineages])
        self.depths = self.within.sum(axis=1)
        self.sizes = self.within.sum(axis=0) - 1
        self.label_vectors = index.vectors[index.labels]
        self.lineage_vectors = compose(self.label_vectors, self.within)
        self.branch_vectors = compose(self.label_vectors, self.within.T.tocsr())

    def cosines(self, view: str, vectors: np.ndarray, terms: np.ndarray) -> dict[str, np.ndarray]:
        """From each vector to its row of terms, as features whose names start with `view`."""
        listed, places = np.unique(terms, return_inverse=True)
        paths = (" ".join(self.labels[own] for own in self.lineages[t][:-3:-1]) for t in listed)
        tables = {
            "label": self.label_vectors[listed],
            "path": self._encoder.encode([path.lower() for path in paths]),
            "siblings": self.branch_vectors[self.parent[listed]],
            "branch": self.branch_vectors[self.top[listed]],
        }
        return {
            f"{view}_{name}": np.einsum("tcd,td->tc", table[places.reshape(terms.shape)], vectors)
            for name, table in tables.items()
        }
