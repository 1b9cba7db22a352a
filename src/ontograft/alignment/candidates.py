"""Blocking: the anchors, which need no score, and the pairs that are worth one.

Candidates come from shared names, a TF-IDF search, a search by vectors, the children of anchors,
and acronyms. Each source limits its pairs, so that their number grows with the ontologies' sizes
and not with their product.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np
from scipy import sparse

from ontograft.alignment.nodes import NameScope, NodePair, Nodes, as_pairs
from ontograft.alignment.references import identical_terms
from ontograft.encoding import TextEncoder
from ontograft.grounding.names import Name, NameKind, ontology_names
from ontograft.ranking.topk import top_k
from ontograft.runtime.parallel import thread_map
from ontograft.text.abbreviations import ELEMENT_SYMBOLS, code_similarity, initials, is_code
from ontograft.text.languages import ENGLISH
from ontograft.text.lexical import HashedTokens, LexicalIndex
from ontograft.text.names import name_words
from ontograft.text.tokens import encoder_input
from ontograft.text.words import root

_NEAREST = 5
# What more pairs than this share says nothing about any of them.
_MAX_BLOCK_PAIRS = 400
_MAX_SIBLING_PAIRS = 12
_SCORES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class PairRoles:
    """Masks over pairs. A node is open if it has no anchor and may still take a partner.

    Attributes:
        anchor: The two are anchored to each other.
        open: Both are open.
        half_open: One is open, and the other is taken.
        accepted: A curator accepted it.
        rejected: A curator rejected it.
        certain: It was accepted, or the two have one IRI.
        barred: It was rejected, or a curator settled one of its nodes otherwise.
    """

    anchor: np.ndarray
    open: np.ndarray
    half_open: np.ndarray
    accepted: np.ndarray
    rejected: np.ndarray
    certain: np.ndarray
    barred: np.ndarray


class Anchors:
    """Accepted pairs, then terms with one IRI, then terms with a label that only they share.

    Args:
        nodes: Both ontologies.
        accepted: Pairs that a curator accepted.
        rejected: Pairs that a curator rejected.
        withdrawn: Nodes that take no partner but an accepted one.
        is_compatible: Whether one label is enough to anchor a pair.

    Attributes:
        partner: For each node, the one that it is anchored to, or itself.
        identical: The pairs with one IRI.
    """

    def __init__(
        self,
        nodes: Nodes,
        accepted: Collection[NodePair] = (),
        rejected: Collection[NodePair] = (),
        withdrawn: Collection[int] = (),
        is_compatible: Callable[[NodePair], bool] = lambda pair: True,
    ) -> None:
        self._nodes = nodes
        self.accepted = set(accepted)
        self.rejected = set(rejected)
        self._withdrawn = {*withdrawn, *chain.from_iterable(accepted)}
        self.partner = np.arange(nodes.count)
        self.pairs: list[NodePair] = []
        self._add(sorted(accepted))
        self.identical = set(filter(self._allows, identical_terms(nodes)))
        self._add(sorted(self.identical))
        self._add(
            filter(is_compatible, filter(self._allows, _with_same_label(nodes, self.partner)))
        )
        self.is_open = self.partner == np.arange(nodes.count)
        self.is_open[list(self._withdrawn)] = False

    def _allows(self, pair: NodePair) -> bool:
        return pair not in self.rejected and self._withdrawn.isdisjoint(pair)

    def _add(self, pairs: Iterable[NodePair]) -> None:
        for first, second in pairs:
            if self.partner[first] == first and self.partner[second] == second:
                self.partner[first], self.partner[second] = second, first
                self.pairs.append((first, second))

    def roles(self, pairs: np.ndarray) -> PairRoles:
        codes = self._nodes.pair_codes(pairs)
        accepted, rejected, identical = (
            np.isin(codes, self._nodes.pair_codes(as_pairs(some)))
            for some in (self.accepted, self.rejected, self.identical)
        )
        open_ends = np.where(rejected, 0, self.is_open[pairs].sum(axis=1))
        withdrawn = np.isin(pairs, list(self._withdrawn)).any(axis=1)
        return PairRoles(
            anchor=self.partner[pairs[:, 0]] == pairs[:, 1],
            open=open_ends == 2,
            half_open=open_ends == 1,
            accepted=accepted,
            rejected=rejected,
            certain=accepted | identical,
            barred=(rejected | withdrawn) & ~accepted,
        )


def _with_same_label(nodes: Nodes, partner: np.ndarray) -> Iterator[NodePair]:
    """The pairs of open nodes with a label that no other open node has."""
    names = nodes.names
    usable = ((names.scope == NameScope.LABEL) & (partner[names.node] == names.node)).tolist()
    for sides in _names_by_words(nodes):
        first, second = ([name for name in side if usable[name]] for side in sides)
        if len(first) == len(second) == 1 and names.are_same(first[0], second[0]):
            yield int(names.node[first[0]]), int(names.node[second[0]])


def with_same_words(nodes: Nodes) -> Iterator[NodePair]:
    """The pairs with names that have the same words, in any order."""
    node_of = nodes.names.node
    for first, second in _names_by_words(nodes):
        yield from block(node_of[first].tolist(), node_of[second].tolist())


def _names_by_words(nodes: Nodes) -> Iterator[tuple[list[int], list[int]]]:
    """For each set of words that both ontologies use as a name, their names with those words."""
    split = np.searchsorted(nodes.names.node, nodes.split).item()
    for key, names in nodes.names.by_key.items():
        if key and names[0] < split <= names[-1]:
            yield [n for n in names if n < split], [n for n in names if n >= split]


def nearest(
    nodes: Nodes, is_query: np.ndarray, is_target: np.ndarray, encoder: TextEncoder | None = None
) -> Iterator[NodePair]:
    """Each query node, with the target nodes of the other ontology that are nearest to it.

    The search is by the words of their names or, with an `encoder`, by the vectors of their labels.
    """
    names = nodes.names
    is_target = is_target & nodes.is_labelled
    widest_scope = NameScope.LABEL if encoder else NameScope.RELATED
    is_query_name = is_query[names.node] & (names.scope <= widest_scope)
    for side, ontology in enumerate(nodes.ontologies):
        ids = sorted(nodes.terms[n].id for n in np.flatnonzero(is_target & (nodes.side == side)))
        targets = ontology_names(ontology, dict.fromkeys(ids))
        queries = np.flatnonzero(is_query_name & (nodes.side[names.node] != side))
        texts = [names.texts[name] for name in queries.tolist()]
        if encoder:
            found = _nearest_by_vectors(texts, targets, encoder)
        else:
            found = _nearest_by_words(texts, targets)
        for node, nearest_ids in zip(names.node[queries].tolist(), found, strict=True):
            yield from block([node], [nodes.of_id[side][id] for id in nearest_ids])


def _nearest_by_words(texts: Sequence[str], names: Sequence[Name]) -> list[list[str]]:
    """For each text, the terms of the names that share most with it."""
    distinct = list({(encoder_input(name.text), name.term): name for name in names}.values())
    index = LexicalIndex(_bags([name.text for name in distinct]))
    rows, places = index.nearest(_bags(texts), _NEAREST)
    found: list[list[str]] = [[] for _ in texts]
    for row, place in zip(rows.tolist(), places.tolist(), strict=True):
        found[row].append(distinct[place].term)
    return found


def _bags(texts: Sequence[str]) -> sparse.csr_array:
    """The roots of each text's words, and with less weight their first and last few letters."""
    ignored = ENGLISH.ignored_in_names
    words = [[word for word in name_words(text) if word not in ignored] for text in texts]
    tokens = HashedTokens(words, root)
    starts = tokens.in_form(lambda word: f"<{word[:3]}")
    ends = tokens.in_form(lambda word: f"{word[-5:]}>")
    return tokens.bags() + starts.bags(0.7) + ends.bags(0.5)


def _nearest_by_vectors(
    texts: Sequence[str], names: Sequence[Name], encoder: TextEncoder
) -> list[list[str]]:
    """For each text, the terms of the labels whose vectors are nearest to its own."""
    labels = [name for name in names if name.kind == NameKind.LABEL]
    if not labels or not texts:
        return [[] for _ in texts]
    vectors = encoder.encode(list(map(encoder_input, [*texts, *(name.text for name in labels)])))
    queries, targets = vectors[: len(texts)], vectors[len(texts) :]
    step = _SCORES_AT_ONCE // len(labels) + 1

    def search(start: int) -> np.ndarray:
        return top_k(queries[start : start + step] @ targets.T, _NEAREST)

    blocks = thread_map(search, range(0, len(texts), step))
    return [[labels[at].term for at in row] for block in blocks for row in block.tolist()]


def children_of_anchors(nodes: Nodes, partner: np.ndarray) -> Iterator[NodePair]:
    """Open children of two anchored terms: all if they are few, and else codes with their names."""
    down = nodes.up.T.tocsr()
    is_open = partner == np.arange(nodes.count)
    open_children = {}
    for parent in np.flatnonzero(~is_open & (down @ is_open > 0)).tolist():
        children = down.indices[down.indptr[parent] : down.indptr[parent + 1]]
        open_children[parent] = children[is_open[children]].tolist()
    labels = [term.label for term in nodes.terms]
    for parent, own in open_children.items():
        others = open_children.get(partner[parent], [])
        if len(own) * len(others) <= _MAX_SIBLING_PAIRS:
            yield from block(own, others)
            continue
        for code, coded in _group_by(_code, own, labels).items():
            same_initial = (n for n in others if labels[n][:1].casefold() == code[0].casefold())
            named = others if code in ELEMENT_SYMBOLS else same_initial
            yield from block(coded, [n for n in named if code_similarity(code, labels[n])])


def acronyms(nodes: Nodes, is_open: np.ndarray) -> Iterator[NodePair]:
    """The pairs of open nodes in which one label is the other's initials."""
    labels = [term.label for term in nodes.terms]
    sides = [np.flatnonzero(is_open & (nodes.side == side)).tolist() for side in (0, 1)]
    for own, others in (sides, sides[::-1]):
        if codes := _group_by(_code, own, labels):
            for code, named in _group_by(initials, others, labels).items():
                yield from block(codes.get(code, []), named)


def _code(label: str) -> str:
    return label if is_code(label) else ""


def _group_by(
    text_of: Callable[[str], str], nodes: Iterable[int], labels: Sequence[str]
) -> dict[str, list[int]]:
    """Nodes by a text that their labels give, unless it is empty."""
    groups = defaultdict(list)
    for node in nodes:
        if text := text_of(labels[node]):
            groups[text].append(node)
    return groups


def block(own: Sequence[int], others: Sequence[int]) -> Iterator[NodePair]:
    """Every pair of a node from each side, unless there are too many."""
    if len(own) * len(others) <= _MAX_BLOCK_PAIRS:
        for pair in product(own, others):
            yield min(pair), max(pair)
