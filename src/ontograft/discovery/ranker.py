"""Scoring every term's candidate parents in rounds, and decoding the scores into a graph.

Each round is a listwise multi-layer perceptron that also sees the previous round's predictions.
Boosted trees then correct the scores of each term's best few candidates.
Decoding is greedy: first a forest, then further parents that close no cycle and are not implied.
"""

from collections.abc import Iterator, KeysView
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ontograft.discovery.collective import CollectiveFeatures
from ontograft.discovery.features import Features, pair_features
from ontograft.discovery.term_list import NO_WORD, SHORTLIST, TermListFeatures
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.ranking import PositionRanking, without_cycles
from ontograft.ontology.graph import reachable
from ontograft.ranking.calibration import softmax
from ontograft.ranking.mlp import MLP
from ontograft.ranking.topk import top_k
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import WeightFile
from ontograft.text.meaning import contrast

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
ROUNDS = 2
# A term's probabilities add up to 1, so each of two true parents has at most half.
MIN_SECOND_PARENT_PROBABILITY = 0.2
RERANKED = 7
# A candidate that is less likely than this is not worth testing against the rules.
_MIN_COMPARED_PROBABILITY = 0.02
_MIN_PROBABILITY = 1e-12
_ROWS_AT_ONCE = 64


class Finalists(NamedTuple):
    """Each term's `RERANKED` best candidates.

    Attributes:
        slots: Their places on its shortlist.
        features: Their features, of which the last is the network's log probability.
    """

    slots: np.ndarray
    features: np.ndarray


class ScoringRound:
    """One round's candidates and their features.

    Args:
        terms: The list.
        previous: The predictions of the round before, if there was one.

    Attributes:
        shortlists: Each term's candidate parents. The first is the term itself, and stands for
            having no parent.
        allowed: A mask of the candidates that count.
    """

    def __init__(self, terms: TermListFeatures, previous: CollectiveFeatures | None = None) -> None:
        self.terms = terms
        self._previous = previous
        itself = np.arange(terms.size)[:, None]
        parents = previous.shortlists() if previous else terms.shortlists
        padding = np.tile(itself, SHORTLIST - parents.shape[1])
        self.shortlists = np.hstack([itself, parents, padding])
        # Terms with one label are not each other's parents. This rules out the padding too.
        label_ids = terms.labels.label_ids
        self.allowed = label_ids[self.shortlists] != label_ids[itself]
        self.allowed[:, 0] = True

    def feature_names(self) -> list[str]:
        """The names of the columns of `features`."""
        of_term = self.terms.term_feature_names
        return [
            *self._pair_features(np.arange(1)),
            *(f"parent.{name}" for name in of_term),
            *(f"child.{name}" for name in of_term),
        ]

    def features(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The features of some terms, by term and candidate, for a few terms at a time."""
        of_terms = self.terms.term_features
        for block in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            pairs = list(self._pair_features(block).values())
            of_pair = np.stack(pairs, axis=-1, dtype=np.float32)
            of_parent = of_terms[self.shortlists[block]]
            of_child = np.broadcast_to(of_terms[block, None], of_parent.shape)
            # Having no parent is scored by the child's own features alone.
            of_pair[:, 0] = 0
            of_parent[:, 0] = 0
            yield np.concatenate([of_pair, of_parent, of_child], axis=-1)

    def _pair_features(self, rows: np.ndarray) -> Features:
        parents = self.shortlists[rows]
        features = {"is_parent": np.ones(parents.shape, bool)}
        features |= pair_features(self.terms, rows, parents)
        if self._previous:
            features |= self._previous.features(rows, parents)
        return features

    def probabilities(self, network: MLP) -> np.ndarray:
        """The softmax of a network's scores over each term's candidates."""
        blocks = self.features(np.arange(self.terms.size))
        scores = np.vstack([network(features) for features in blocks])
        return softmax(np.where(self.allowed, scores, -np.inf))

    def finalists(self, network: MLP) -> Iterator[tuple[np.ndarray, Finalists]]:
        """A network's probabilities and its best candidates, for a few terms at a time."""
        start = 0
        for features in self.features(np.arange(self.terms.size)):
            allowed = self.allowed[start : start + len(features)]
            start += len(features)
            probabilities = softmax(np.where(allowed, network(features), -np.inf))
            slots = top_k(probabilities, RERANKED)
            logs = np.log(np.maximum(probabilities, _MIN_PROBABILITY))
            with_logs = np.concatenate([features, logs[..., None]], axis=-1, dtype=np.float32)
            yield (
                probabilities,
                Finalists(slots, np.take_along_axis(with_logs, slots[..., None], 1)),
            )

    def reranked(self, network: MLP, trees: BoostedTrees) -> np.ndarray:
        """The probabilities once trees have shared the finalists' total out anew."""
        blocks = []
        for probabilities, (slots, features) in self.finalists(network):
            before = np.take_along_axis(probabilities, slots, axis=1)
            after = before * np.exp(trees.score(features))
            after *= before.sum(axis=1, keepdims=True) / after.sum(axis=1, keepdims=True)
            np.put_along_axis(probabilities, slots, after, axis=1)
            blocks.append(probabilities)
        return np.vstack(blocks)

    def next(self, network: MLP) -> "ScoringRound":
        """The round that follows once a network has scored this one."""
        predictions = CollectiveFeatures(self.terms, self.shortlists, self.probabilities(network))
        return ScoringRound(self.terms, predictions)


def score_parents(terms: TermListFeatures) -> tuple[np.ndarray, np.ndarray]:
    """The last round's shortlists and probabilities, by the shipped networks."""
    shipped = WeightFile.load(WEIGHTS_FILE)
    scoring = ScoringRound(terms)
    for number in range(ROUNDS - 1):
        scoring = scoring.next(shipped.mlp(f"round{number}", scoring.feature_names()))
    names = scoring.feature_names()
    network = shipped.mlp(f"round{ROUNDS - 1}", names)
    trees = shipped.trees("reranker", [*names, "log_probability"])
    probabilities = scoring.reranked(network, trees)
    return scoring.shortlists, _without_ruled_out(terms, scoring.shortlists, probabilities)


def _without_ruled_out(
    terms: TermListFeatures, shortlists: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """The probabilities, shared out among the parents that no rule forbids."""
    kept = probabilities.copy()
    is_compared = probabilities >= _MIN_COMPARED_PROBABILITY
    is_compared[:, 0] = False
    for row, slot in np.argwhere(is_compared).tolist():
        if _is_ruled_out(terms, row, int(shortlists[row, slot])):
            kept[row, slot] = 0
    kept[:, 0] += _MIN_PROBABILITY
    return kept / kept.sum(axis=1, keepdims=True)


def _is_ruled_out(terms: TermListFeatures, child: int, parent: int) -> bool:
    """No term is below one that its label contradicts, as "non-woody stem" does "woody stem".

    Nor is it below a numbered term, such as "omega-3", unless it names it or shares a word with it.
    """
    found = contrast(terms.texts[child], terms.texts[parent])
    if found and found.is_conflict:
        return True
    if not any(map(str.isdigit, terms.texts[parent])):
        return False
    shared = np.intersect1d(terms.labels.words[child], terms.labels.words[parent])
    is_named = terms.mentions.lookup(np.array([parent]), np.array([child])).any()
    return not is_named and not (shared != NO_WORD).any()


def choose_parents(
    shortlists: np.ndarray, probabilities: np.ndarray, min_confidence: float
) -> list[dict[int, float]]:
    """Each term's parents with their probabilities, best first, from `score_parents`."""
    candidates = []
    for nodes, own in zip(shortlists[:, 1:], probabilities[:, 1:], strict=True):
        likely_enough = np.sum(own >= max(min_confidence, 1e-6))
        best = np.argsort(-own, kind="stable")[:likely_enough]
        candidates.append(dict(zip(nodes[best].tolist(), own[best].tolist(), strict=True)))
    parents = _forest(candidates, min_confidence)

    def ancestors(row: int) -> KeysView[int]:
        return reachable(row, parents.__getitem__)

    further_edges = [
        (probability, row, parent)
        for row, own in enumerate(candidates)
        for parent, probability in own.items()
        if probability >= MIN_SECOND_PARENT_PROBABILITY and parent not in parents[row]
    ]
    for probability, row, parent in sorted(further_edges, reverse=True):
        if ancestors(parent).isdisjoint([row, *parents[row]]):
            parents[row][parent] = probability
    for own in parents:
        if len(own) > 1:
            implied = {node for parent in own for node in ancestors(parent)}
            for parent in implied & own.keys():
                del own[parent]
    return parents


def _forest(candidates: list[dict[int, float]], min_confidence: float) -> list[dict[int, float]]:
    """At most one parent for each term, so that no cycle forms."""
    first_new = NO_TERM + 1  # Every term is a query, in an ontology that is empty.
    rankings = []
    for own in candidates:
        # No parent comes last, to be taken when every candidate would close a cycle.
        nodes = np.array([*(first_new + row for row in own), NO_TERM])
        probabilities = np.array([*own.values(), min_confidence])
        rankings.append(PositionRanking(nodes, np.full_like(nodes, NO_TERM), probabilities))
    parents: list[dict[int, float]] = []
    for ranking, own in zip(without_cycles(rankings, first_new), candidates, strict=True):
        node = int(ranking.parents[0])
        parents.append({} if node == NO_TERM else {node - first_new: own[node - first_new]})
    return parents
