"""What domains and ranges say, and properties recast as terms, to be aligned as classes are.

Classes are alike if they have properties with the same names. Properties are alike if their domains
and their ranges are mapped classes, and are not if those are unrelated.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ontograft.alignment.candidates import block
from ontograft.alignment.features import Columns, row_products
from ontograft.alignment.nodes import NodePair, Nodes
from ontograft.ontology import Label, Ontology, Property, Synonym, Term
from ontograft.ontology.ids import local_name
from ontograft.text.lexical import HashedTokens, LexicalIndex
from ontograft.text.names import name_words, normalize_name
from ontograft.text.tokens import humanize
from ontograft.text.words import FUNCTION_WORDS

_LEADING_VERB = re.compile(r"(?i:has|is|was)(?:[ _]+(?:(?:an?|the)[ _]+)?|(?=[A-Z]))(?=\w)")
_INVERSE_ENDING = re.compile(r"(?:[ _](?i:of|by)|(?<=[a-z])(?:Of|By))\Z")
# With this many properties that only they have, the likeness of two classes counts by half.
_FEW_SHARED_PROPERTIES = 3
# A property of more classes than this says little about any of them, and would pair them all.
_MAX_CLASSES_OF_PROPERTY = 20


def property_ontologies(source: Ontology, target: Ontology) -> Iterator[tuple[Ontology, Ontology]]:
    """The live properties of both sides as terms: first the relations, and then the annotations."""
    for is_annotation in (False, True):
        first, second = (
            ontology.with_terms(
                _as_term(own, ontology)
                for own in ontology.properties.values()
                if not own.obsolete and (own.kind == "annotation") == is_annotation
            )
            for ontology in (source, target)
        )
        yield first, second


def _as_term(own: Property, ontology: Ontology) -> Term:
    label = _bare_label(own)
    # "Write paper" says what its range says, and so may be another ontology's "writes".
    ends = (ontology.terms[id].label for id in (*own.domain, *own.range) if id in ontology.terms)
    words = set(name_words(label))
    implied = {word for end in map(name_words, ends) if words.issuperset(end) for word in end}
    rest = [word for word in humanize(label).split() if implied.isdisjoint(name_words(word))]
    is_named = any(word.casefold() not in FUNCTION_WORDS for word in rest)
    shorter = (Synonym(" ".join(rest), "related"),) if is_named else ()
    return Term(
        id=own.id,
        label=label,
        definition=own.definition,
        synonyms=(*own.synonyms, *shorter),
        parents=own.parents,
        labels=() if own.label == local_name(own.id) else (Label(label),),
    )


def _bare_label(own: Property) -> str:
    """Its label without the "has a" or "is" that only one ontology may put before it."""
    verb = _LEADING_VERB.match(own.label)
    return humanize(own.label[verb.end() :]) if verb else own.label


class ClassProfiles:
    """Each class as a TF-IDF vector of the properties that have it as their domain or range."""

    def __init__(self, nodes: Nodes) -> None:
        self._split = nodes.split
        classes: dict[str, set[int]] = defaultdict(set)
        for node_of, ontology in zip(nodes.of_id, nodes.ontologies, strict=True):
            for own in ontology.properties.values():
                name = " ".join(normalize_name(_bare_label(own)).key)
                for role, ids in (("domain", own.domain), ("range", own.range)):
                    classes[f"{role} {name}"].update(node_of[id] for id in ids if id in node_of)
        tokens: list[list[str]] = [[] for _ in nodes.terms]
        for token, having in classes.items():
            for node in having if len(having) <= _MAX_CLASSES_OF_PROPERTY else ():
                tokens[node].append(token)
        bags = HashedTokens(tokens).bags()
        self._names = bags.sign()
        # A name that only two classes have counts as 1, and one that ten have as a fifth.
        self._shares = self._names.copy()
        _, column, counts = np.unique(bags.indices, return_inverse=True, return_counts=True)
        self._shares.data = 2 / counts[column]
        self._vectors = LexicalIndex(bags).weigh(bags)

    def allows(self, pair: NodePair) -> bool:
        """One label is enough to anchor any two classes."""
        return True

    def candidates(self) -> Iterator[NodePair]:
        """The pairs of classes that share several properties."""
        shared = (self._names[: self._split] @ self._names[self._split :].T).tocoo()
        several = shared.data > 1
        return zip(
            shared.row[several].tolist(), (shared.col[several] + self._split).tolist(), strict=True
        )

    def compare(self, pairs: np.ndarray) -> Columns:
        shared = row_products(self._shares, self._names, pairs)
        cosines = row_products(self._vectors, self._vectors, pairs)
        return {"properties": cosines * shared / (shared + _FEW_SHARED_PROPERTIES)}


class _Fit(IntEnum):
    """How two properties' domains, or their ranges, stand to each other; the closest last."""

    UNRELATED = 0
    UNKNOWN = 1
    NESTED = 2
    SAME = 3


class _Signature(NamedTuple):
    """A property's classes, whether it holds values or individuals, and which way it reads."""

    domain: tuple[str, ...]
    range: tuple[str, ...]
    holds_values: bool
    reads_backwards: bool


class _PairFeatures(NamedTuple):
    same_ends: int
    nested_ends: int
    other_ends: int
    other_kind: bool


class PropertySignatures:
    """Compares properties by their domains and ranges, given the mappings between the classes.

    Args:
        nodes: The properties, as terms.
        ontologies: The two whole ontologies, in the order of `nodes`.
        classes: The ids of the equivalent classes, in that order too.
    """

    def __init__(
        self, nodes: Nodes, ontologies: Sequence[Ontology], classes: Sequence[Sequence[str]]
    ) -> None:
        self._nodes = nodes
        self._ontologies = ontologies
        self._signatures = [
            _signature(term.id, ontologies[side])
            for term, side in zip(nodes.terms, nodes.side.tolist(), strict=True)
        ]
        self._partners: list[dict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
        for first, second in classes:
            self._partners[0][first].add(second)
            self._partners[1][second].add(first)
        self._fit_of_classes = cache(self._compare_classes)

    def allows(self, pair: NodePair) -> bool:
        """Whether the same name is enough to anchor two properties."""
        features = self._features(pair)
        return not (features.other_ends or features.other_kind)

    def candidates(self) -> Iterator[NodePair]:
        """The pairs of properties that lead from mapped classes to mapped classes."""
        by_ends: dict[tuple[str, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for node, signature in enumerate(self._signatures):
            side = int(self._nodes.side[node])
            ends = (self._in_first(side, signature.domain), self._in_first(side, signature.range))
            for key in product(*ends):
                by_ends[key][side].append(node)
        for first, second in by_ends.values():
            yield from block(first, second)

    def compare(self, pairs: np.ndarray) -> Columns:
        columns = np.array(list(map(self._features, pairs.tolist())), float).T
        return dict(zip(_PairFeatures._fields, columns, strict=False))

    def _features(self, pair: NodePair) -> _PairFeatures:
        first, second = (self._signatures[node] for node in pair)
        fits = self._fit(first.domain, second.domain), self._fit(first.range, second.range)
        # "Part of" is not "has part", but "written by" leads the same way as "has author".
        is_same_way = min(fits) > _Fit.UNKNOWN and (
            self._fit(first.domain, second.range) < _Fit.NESTED
        )
        is_turned = first.reads_backwards != second.reads_backwards and not is_same_way
        is_mixed = (first.holds_values or second.holds_values) and bool(first.range or second.range)
        return _PairFeatures(
            same_ends=fits.count(_Fit.SAME),
            nested_ends=fits.count(_Fit.NESTED),
            other_ends=fits.count(_Fit.UNRELATED),
            other_kind=is_turned or is_mixed,
        )

    def _in_first(self, side: int, ids: Sequence[str]) -> list[str]:
        """The first ontology's classes that are, or are mapped to, some classes of a side."""
        return sorted({own for id in ids for own in self._partners[1][id]}) if side else list(ids)

    def _fit(self, first: Sequence[str], second: Sequence[str]) -> _Fit:
        fits = [self._fit_of_classes(*pair) for pair in product(first, second)]
        if fits.count(_Fit.SAME) < max(len(first), len(second)) and _Fit.SAME in fits:
            return _Fit.NESTED
        return max(fits, default=_Fit.UNKNOWN)

    def _compare_classes(self, first: str, second: str) -> _Fit:
        """Two classes are unrelated if one's equivalent is neither above nor below the other."""
        if second in self._partners[0][first]:
            return _Fit.SAME
        ids = first, second
        for side, ontology in enumerate(self._ontologies):
            other = self._ontologies[1 - side]
            for above in (ids[side], *ontology.ancestors(ids[side])):
                for partner in self._partners[side][above]:
                    if ids[1 - side] in (partner, *other.ancestors(partner)):
                        return _Fit.NESTED
        is_either_mapped = self._partners[0][first] or self._partners[1][second]
        return _Fit.UNRELATED if is_either_mapped else _Fit.UNKNOWN


SchemaEvidence = ClassProfiles | PropertySignatures
"""What domains and ranges say of the nodes, whether those are classes or properties."""


def _signature(id: str, ontology: Ontology) -> _Signature:
    """An end that a property does not state is its inverse's other end."""
    own = ontology.properties[id]
    inverses = [ontology.properties[id] for id in own.inverse_of if id in ontology.properties]

    def classes(ids: Sequence[str]) -> tuple[str, ...]:
        return tuple(id for id in ids if id in ontology.terms)

    return _Signature(
        domain=classes(own.domain or [id for inverse in inverses for id in inverse.range]),
        range=classes(own.range or [id for inverse in inverses for id in inverse.domain]),
        holds_values=own.kind == "data",
        reads_backwards=bool(_INVERSE_ENDING.search(own.label)),
    )
