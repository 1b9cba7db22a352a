"""Scoring the candidate pairs by self-training: each round learns from the mappings of the last.

Pairs are found and scored by their names. The thesaurus then learns from the likely ones, the
encoder adds pairs for the terms that stay open, the ranker is fitted, and the thesaurus relearns.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from ontograft.alignment import candidates
from ontograft.alignment.candidates import Anchors
from ontograft.alignment.composition import composed_pairs
from ontograft.alignment.contrasts import PairContrasts
from ontograft.alignment.embeddings import (
    LazyEncoder,
    label_cosines,
    nodes_to_encode,
    same_sense_log_odds,
)
from ontograft.alignment.features import (
    Columns,
    DefinitionVectors,
    NameComparer,
    structure_features,
)
from ontograft.alignment.modifiers import Modifiers
from ontograft.alignment.nodes import NodePair, Nodes, as_pairs
from ontograft.alignment.properties import SchemaEvidence
from ontograft.alignment.ranker import (
    CONTEXT_FEATURES,
    SCHEMA_FEATURES,
    WORD_FEATURES,
    base_log_odds,
    default_ranker,
    fit_to_anchors,
    fit_to_decisions,
    rival_penalty,
)
from ontograft.alignment.references import shared_references
from ontograft.alignment.thesaurus import AlignmentThesaurus
from ontograft.ranking.calibration import logit, sigmoid

_MAX_ANCHORS_SEARCHED = 5000
# From this probability up, a pair teaches the thesaurus, and is checked for a homonym.
_PLAUSIBLE = 0.15
# With this much support from its neighbours and definitions, a shared word is no homonym.
_SUPPORTED = 0.3
# From this probability up, a pair's names may stand for each other within longer names.
_SURE = 0.9
_BASE_RATE_STEPS = 6
_FEW_OPEN_NODES = 10
# These are all log odds.
_CERTAIN = 20.0
_CITATION_BONUS = 4.0
_NEAR_MISS = -6.0
_HOPELESS = -12.0


class PairScores:
    """Every candidate pair, with its evidence and its probability of being an equivalence.

    Each array has a value for each of `pairs`.

    Attributes:
        probabilities: That it is an equivalence, given its rivals.
        own_probabilities: The same on its own evidence, with no regard to its rivals.
        same_sense: The probability that its name has one meaning in both ontologies.
        by_references: Its probability by shared references alone.
        cosines: Of its labels, where they were encoded.
    """

    own_probabilities: np.ndarray

    def __init__(
        self, nodes: Nodes, anchors: Anchors, schema: SchemaEvidence, encoder: LazyEncoder
    ) -> None:
        self.nodes = nodes
        self.anchors = anchors
        self.references = shared_references(nodes, anchors.partner)
        self.ranker = default_ranker()
        self.pairs = as_pairs(())
        self.probabilities = np.zeros(0)
        self._base = 0.0
        self._schema = schema
        self._thesaurus = AlignmentThesaurus(nodes, anchors.partner)
        self._definitions = DefinitionVectors(nodes)
        self._comparer = NameComparer(nodes, self._thesaurus)
        self.contrasts = PairContrasts(nodes)
        self._modifiers = Modifiers(nodes)
        self._composed: set[NodePair] = set()

        self._add_pairs(self._pairs_by_names())
        self._score()
        self._learn_words()
        self._add_composed_pairs()
        self._add_pairs_by_vectors(encoder)
        self._fit_ranker()
        self._learn_words()
        self.same_sense = np.ones(len(self.pairs))

    def discount_homonyms(self, encoder: LazyEncoder) -> None:
        """Lower each pair that only one word speaks for, since the word may have two senses."""
        features = self.features
        support = features["ancestors"] + features["children"] + features["definitions"]
        support += features["properties"]
        is_supported = (support > _SUPPORTED) | self.roles.certain | (self.by_references > 0)
        is_one_word = (self.nodes.names.lengths[self.comparison.names] == 1).all(axis=1)
        lone = features["same"] & is_one_word & ~is_supported
        lone &= self.own_probabilities > _PLAUSIBLE
        mapped = int(np.sum(self.probabilities > 0.5))
        log_odds = same_sense_log_odds(self.nodes, self.pairs[lone], mapped, encoder)
        self.same_sense[lone] = sigmoid(log_odds)
        self.own_probabilities = self.own_probabilities * self.same_sense
        self.probabilities = self.probabilities * self.same_sense

    def _pairs_by_names(self) -> Iterable[NodePair]:
        nodes, anchors = self.nodes, self.anchors
        # Anchors are searched for too, since their near misses teach the ranker.
        is_query = anchors.is_open.copy()
        is_query[as_pairs(anchors.pairs[:: len(anchors.pairs) // _MAX_ANCHORS_SEARCHED + 1])] = True
        return chain(
            anchors.pairs,
            anchors.accepted,
            anchors.rejected,
            self.references,
            candidates.with_same_words(nodes),
            candidates.nearest(nodes, is_query, anchors.is_open),
            candidates.children_of_anchors(nodes, anchors.partner),
            candidates.acronyms(nodes, anchors.is_open),
            self._schema.candidates(),
        )

    def _add_composed_pairs(self) -> None:
        mapped = self.pairs[self.probabilities > _SURE]
        self._composed = composed_pairs(self.nodes, self.anchors.is_open, mapped)
        if self._composed:
            self._add_pairs(self._composed)
            self._score()

    def _add_pairs_by_vectors(self, lazy_encoder: LazyEncoder) -> None:
        nodes = self.nodes
        best = np.zeros(nodes.count)
        np.maximum.at(best, self.pairs, self.probabilities[:, None])
        chosen = nodes_to_encode(nodes, self.anchors.is_open, best)
        if chosen.any():
            encoder = lazy_encoder.for_labels(chosen.sum())
            self._add_pairs(candidates.nearest(nodes, chosen, chosen, encoder))
            self.cosines, self._cosine_lead = label_cosines(nodes, chosen, encoder, self.pairs)
            self._score()

    def _add_pairs(self, found: Iterable[NodePair]) -> None:
        nodes = self.nodes
        old_codes, old_probabilities = nodes.pair_codes(self.pairs), self.probabilities
        codes = np.union1d(old_codes, nodes.pair_codes(as_pairs(found)))
        self.pairs = np.column_stack(np.divmod(codes, nodes.count))
        self.roles = self.anchors.roles(self.pairs)
        self.probabilities = self.roles.anchor.astype(float)
        self.probabilities[np.searchsorted(codes, old_codes)] = old_probabilities
        self.by_references = np.zeros(len(codes))
        cited = np.searchsorted(codes, nodes.pair_codes(as_pairs(self.references)))
        self.by_references[cited] = [found.probability for found in self.references.values()]
        self.cosines = np.zeros(len(codes))
        self._cosine_lead = np.zeros(len(codes))
        self._fixed_features = {
            **dict.fromkeys(SCHEMA_FEATURES, np.zeros(len(codes))),
            **self._schema.compare(self.pairs),
            **self._definitions.compare(self.pairs),
            **self._modifiers.compare(self.pairs),
            "composed": np.isin(codes, nodes.pair_codes(as_pairs(self._composed))),
        }
        self.comparison = self._comparer.compare(self.pairs)

    def _learn_words(self) -> None:
        edit = self.comparison.edit
        likely = np.flatnonzero(self.probabilities > _PLAUSIBLE).tolist()
        rejected = np.flatnonzero(self.roles.rejected).tolist()
        self.contrasts.learn(self.comparison.names[self.probabilities > _SURE])
        self._thesaurus.learn(
            [(edit(at), self.probabilities[at]) for at in likely], map(edit, rejected)
        )
        self.comparison = self._comparer.compare(self.pairs)
        self._score()

    def _fit_ranker(self) -> None:
        features, roles = self.features, self.roles
        near_misses = roles.half_open & (self.ranker.score(features, WORD_FEATURES) > _NEAR_MISS)
        uncertainty = roles.open * self.probabilities * (1 - self.probabilities)
        ranker = fit_to_anchors(self.ranker, features, roles.anchor, near_misses, uncertainty)
        # A curator knows more than the evidence says. What none of it hints at teaches nothing.
        accepted = roles.accepted & (ranker.score(features) + self._base > _NEAR_MISS)
        self.ranker = fit_to_decisions(ranker, features, accepted, roles.rejected, self._base)

    def _features(self, open_counts: np.ndarray) -> Columns:
        features = {
            **self.comparison.features,
            **structure_features(self.nodes, self.pairs, self.probabilities),
            **self._fixed_features,
        }
        features["composed"] = features["composed"] & ~features["same"]
        features["one_of_several"] = features["one_of_several"] * ~features["same"]
        # The replaced part accounts for the words that differ.
        for name in (
            "unexplained",
            "both_differ",
            "essential",
            "contrast",
            "narrower",
            "one_of_several",
        ):
            features[name] = np.where(features["composed"], 0, features[name])
        # Labels that share words have a high cosine whether or not they mean the same.
        expected_cosine = np.maximum(1 - features["unexplained"], 0) ** 0.75
        features |= {
            "bias": np.ones(len(self.pairs)),
            "paraphrase": np.maximum(self.cosines - expected_cosine, 0),
            "standout": self._cosine_lead * features["unexplained"],
            # Any code fits many names, so it counts only among the children of mapped terms.
            "symbol": features["symbol"] * features["parents"],
            # Among many terms, a modifier that only one side has is mostly a habit of naming.
            # Among a few leftovers nothing shows such a habit, and goat milk is not milk.
            "narrower": features["narrower"] * np.exp(-open_counts.min() / _FEW_OPEN_NODES),
        }
        # A contrast only counts against a pair, so the many hopeless ones need not be read for one.
        unread = dict.fromkeys(("conflict", "subtype"), np.zeros(len(self.pairs)))
        is_hopeful = self.ranker.score(features | unread) > _NEAR_MISS
        is_wanted = (is_hopeful | (self.by_references > 0)) & ~self.roles.anchor
        features |= self.contrasts.features(self.comparison.names, is_wanted)
        return features | {"subtype": np.where(features["composed"], 0, features["subtype"])}

    def _score(self) -> None:
        """Score every pair. Its names or its references speak for it, whichever say more."""
        nodes, pairs, roles = self.nodes, self.pairs, self.roles
        open_counts = np.bincount(nodes.side, self.anchors.is_open)
        self.features = self._features(open_counts)
        by_names = self.ranker.score(self.features) + _CITATION_BONUS * self.by_references
        by_references = logit(self.by_references) + self.ranker.score(
            self.features, (*CONTEXT_FEATURES, "conflict")
        )
        self._estimate_base(by_names, by_references, open_counts)

        anchors_base = base_log_odds(roles.anchor.sum(), *np.bincount(nodes.side))
        base = np.where(roles.anchor, anchors_base, self._base)
        scores = np.maximum(by_names + base, by_references)
        scores[roles.certain] = _CERTAIN
        scores[roles.barred] = -2 * _CERTAIN
        is_settled = roles.anchor | roles.certain
        penalty = rival_penalty(pairs, np.where(is_settled, _CERTAIN, scores))
        self.own_probabilities = sigmoid(scores)
        self.probabilities = sigmoid(scores - penalty * ~is_settled)

    def _estimate_base(
        self, by_names: np.ndarray, by_references: np.ndarray, open_counts: np.ndarray
    ) -> None:
        """Find the base rate of matches among the open nodes, by expectation maximisation."""
        roles = self.roles
        live = roles.open & (np.maximum(by_names + max(self._base, 0), by_references) > _HOPELESS)
        # A pair that only a curator could settle is a sample of the open ones too.
        decided = np.sum(roles.accepted & ~self.features["same"])
        for _ in range(_BASE_RATE_STEPS):
            scores = np.maximum(by_names[live] + self._base, by_references[live])
            matched = sigmoid(scores - rival_penalty(self.pairs[live], scores)).sum()
            self._base = base_log_odds(matched + decided, *(open_counts + decided))
