"""The edges that a correction might remove or add, and the named features of each.

An edge is described by how the ontology's own ranker scores it, by the two terms' texts, by the
habits of `patterns`, and by the graph around it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import log, log1p
from typing import NamedTuple

import numpy as np

from ontograft.checking.edges import MIN_LOG_PROBABILITY, EdgeScores
from ontograft.checking.patterns import (
    Analogies,
    AssociationRules,
    ContainedNames,
    Tally,
    Taxonomy,
    word_cues,
)
from ontograft.hierarchy.graph import NO_TERM
from ontograft.hierarchy.indexed_ontology import IndexedOntology
from ontograft.hierarchy.mentions import (
    MENTION_FEATURES,
    STEM_MATCH_WEIGHT,
    PairValues,
    mutual_mentions,
)

# How many new parents each source may offer for a term.
FROM_RANKER = 4
FROM_EACH_PATTERN = 4
MIN_RANKER_PROBABILITY = 0.005

_MANY_PARENTS = 5
_MENTIONS = ("gloss_early", "gloss_is_opening", "gloss_heads_opening", "label_ends", "label_long")
_REVERSE_MENTIONS = ("gloss_early", "label_long")
# A name that opens a definition counts as its genus above this strength, which no mere stem has.
_MIN_GENUS_STRENGTH = 0.95 * STEM_MATCH_WEIGHT

Features = dict[str, float]


class EdgeTable(NamedTuple):
    """Some edges from `terms` to `parents`, with an array for each of their `features`."""

    terms: np.ndarray
    parents: np.ndarray
    features: dict[str, np.ndarray]

    def matrix(self) -> np.ndarray:
        """The features, with a row for each edge."""
        return np.column_stack(list(self.features.values())).astype(np.float32)


class _HeldOut(NamedTuple):
    """What the ranker made of one term, by candidate parent."""

    log_odds: dict[int, float]
    log_probabilities: dict[int, float]


class EdgeFeatures:
    """Finds and describes the candidates for correction in one ontology.

    Attributes:
        genus: For each term whose definition opens with a name, the terms that have that name.
        vectors: The terms' vectors, by field.
    """

    def __init__(self, indexed: IndexedOntology, scores: EdgeScores) -> None:
        taxonomy = self.taxonomy = Taxonomy(indexed.terms, indexed.index.hierarchy)
        self.contained = ContainedNames(taxonomy)
        self.analogies = Analogies(taxonomy)
        self.word_rules = AssociationRules(taxonomy, list(map(word_cues, taxonomy.words)))
        self.parent_rules = AssociationRules(taxonomy, taxonomy.parents)
        self.relation_rules = AssociationRules(taxonomy, [t.restrictions for t in indexed.terms])
        self.vectors = indexed.index.features.vectors
        self._mentions = PairValues(*mutual_mentions(indexed.index.features))
        self.genus = self._find_genus()
        self._genus_rules = AssociationRules(
            taxonomy, [[tuple(self.genus.get(node, ()))] for node in range(len(indexed.terms))]
        )
        self._head_habit = self._find_head_habit()
        self._held_out = _by_term(scores)
        frequency = Counter(word for words in taxonomy.word_sets for word in words)
        self._rarity = {word: 1 - log(n) / log(len(indexed.terms)) for word, n in frequency.items()}

    def _narrows(self, node: int, other: int) -> bool:
        """Whether a label is another's name with more words and the same head, as "green tea"."""
        heads = self.taxonomy.heads
        return other in self.contained.of[node] and heads[node] == heads[other]

    def _find_head_habit(self) -> Tally:
        """How often, in the whole ontology, a term is below one whose name it narrows."""
        above, contained = self.taxonomy.above, self.contained.of
        pairs = ((node, other) for node in self.taxonomy.nodes for other in contained[node])
        is_below = [other in above[node] for node, other in pairs if self._narrows(node, other)]
        return Tally(sum(is_below), len(is_below))

    def _find_genus(self) -> dict[int, list[int]]:
        mentions = self._mentions
        strengths = mentions.values[:, MENTION_FEATURES.index("gloss_is_opening")]
        strongest = mentions.max_by_query(mentions.queries)
        is_genus = strengths >= strongest[:, MENTION_FEATURES.index("gloss_is_opening")]
        is_genus &= strengths > _MIN_GENUS_STRENGTH
        genus = defaultdict(list)
        for node, other in np.column_stack([mentions.queries, mentions.nodes])[is_genus].tolist():
            genus[node].append(other)
        return dict(genus)

    def disagreeing_genus(self, node: int) -> list[int]:
        """The terms that a definition opens with, if the term is below none of them."""
        genus = self.genus.get(node, [])
        return [] if any(self.taxonomy.is_related(node, other) for other in genus) else genus

    def stated_edges(self) -> EdgeTable:
        """The edges that might be wrong. Each also has the means of the edges to its parent."""
        pairs = ((node, p) for node, held_out in self._held_out.items() for p in held_out.log_odds)
        table = self._table(pairs)
        features = table.features

        def family_mean(values: np.ndarray) -> np.ndarray:
            """The edge's own value gives way to the mean of all edges."""
            sums = np.bincount(table.parents, values)[table.parents] - values + values.mean()
            return sums / np.bincount(table.parents)[table.parents]

        features["surprise"] = np.log1p(-features["log_probability"])
        features["family_log_probability"] = family_mean(features["log_probability"])
        features["family_plain_parents"] = family_mean(np.log1p(features["plain_parents"]))
        features["best_analogy"] = np.array(list(map(self._best_analogy, table.terms.tolist())))
        return table

    def _best_analogy(self, node: int) -> float:
        """How strongly analogy points to a parent that the term lacks."""
        new = (p for p in self.analogies.of[node] if not self.taxonomy.is_related(node, p))
        return max((self.analogies.tallies(node, other)[0].share for other in new), default=0)

    def new_edges(self) -> EdgeTable:
        """The edges that might be missing."""
        return self._table((n, p) for n in self.taxonomy.nodes for p in self._new_parents(n))

    def _new_parents(self, node: int) -> list[int]:
        taxonomy = self.taxonomy

        def unrelated(others: Iterable[int]) -> list[int]:
            return [other for other in others if not taxonomy.is_related(node, other)]

        ranked = self._held_out[node].log_probabilities if node in self._held_out else {}
        likely = unrelated(p for p in ranked if ranked[p] > log(MIN_RANKER_PROBABILITY))
        found = sorted(likely, key=lambda other: -ranked[other])[:FROM_RANKER]
        found += self.disagreeing_genus(node)[:FROM_EACH_PATTERN]
        for others, tally in (
            (self.contained.of[node], self.contained.tally),
            (self.analogies.of[node], lambda *pair: self.analogies.tallies(*pair)[0]),
            (self.word_rules.proposals(node), lambda *pair: self.word_rules.best(*pair)[0]),
            (self.parent_rules.proposals(node), lambda *pair: self.parent_rules.best(*pair)[0]),
        ):
            specific = taxonomy.most_specific(unrelated(others))
            shares = {other: tally(node, other).share for other in specific}
            found += sorted(shares, key=shares.__getitem__, reverse=True)[:FROM_EACH_PATTERN]
        return list(dict.fromkeys(found))

    def _table(self, pairs: Iterable[tuple[int, int]]) -> EdgeTable:
        listed = list(pairs)
        terms, parents = np.array(listed, int).reshape(-1, 2).T
        names = list(self._describe(NO_TERM, NO_TERM))
        rows = np.empty((len(listed), len(names)), np.float32)
        for row, pair in enumerate(listed):
            rows[row] = list(self._describe(*pair).values())
        features = dict(zip(names, rows.T, strict=True)) | self._text_features(terms, parents)
        return EdgeTable(terms, parents, features)

    def _text_features(self, terms: np.ndarray, parents: np.ndarray) -> dict[str, np.ndarray]:
        forward, reverse = (
            self._mentions.lookup(parents, terms),
            self._mentions.lookup(terms, parents),
        )
        features = {f"mentions_{r}": forward[:, MENTION_FEATURES.index(r)] for r in _MENTIONS}
        for role in _REVERSE_MENTIONS:
            features[f"mentioned_{role}"] = reverse[:, MENTION_FEATURES.index(role)]
        for field in ("label", "full"):
            vectors = self.vectors[field]
            cosines = (vectors[t] @ vectors[p] for t, p in zip(terms, parents, strict=True))
            features[f"cosine_{field}"] = np.fromiter(cosines, np.float32, len(terms))
        return features

    def _describe(self, node: int, other: int) -> Features:
        rivals = [parent for parent in self.taxonomy.parents[node] if parent != other]
        return {
            **self._ranker_features(node, other, rivals),
            **self._word_features(node, other),
            **self._habit_features(node, other),
            **self._graph_features(node, other, rivals),
        }

    def _ranker_features(self, node: int, other: int, rivals: list[int]) -> Features:
        log_odds, ranked = self._held_out.get(node, _HeldOut({}, {}))
        above = self.taxonomy.above[node]
        own = ranked.get(other, MIN_LOG_PROBABILITY)

        def best(nodes: Iterable[int]) -> float:
            return max((ranked[n] for n in nodes if n in ranked), default=MIN_LOG_PROBABILITY)

        below = self.taxonomy.below[other]
        return {
            "planted_log_odds": log_odds.get(other, max(log_odds.values(), default=0)),
            "log_probability": own,
            "lead_over_parents": own - best(rivals),
            "best_parent": best(rivals),
            "best_unrelated": best(n for n in ranked if n != other and n not in above),
            "best_ancestor": best(self.taxonomy.above[other]),
            "best_descendant": best(n for n in ranked if n in below),
        }

    def _word_features(self, node: int, other: int) -> Features:
        taxonomy = self.taxonomy
        own, theirs = taxonomy.word_sets[node], taxonomy.word_sets[other]
        missing = theirs - own
        is_below = other in taxonomy.above[node]
        family = len(taxonomy.below[other]) - is_below * (1 + len(taxonomy.below[node]))
        family = max(family, 0)
        expected = max((self.word_rules.count_below(word, other) for word in missing), default=0)
        inherited = own.union(
            *(taxonomy.word_sets[p] for p in taxonomy.parents[node] if p != other)
        )
        return {
            "missing_words": len(missing),
            "extra_words": len(own - theirs),
            "share_missing": len(missing) / max(len(theirs), 1),
            "missing_from_parents_too": len(theirs - inherited),
            "rarest_missing": max((self._rarity[word] for word in missing), default=0),
            "rarest_shared": max((self._rarity[word] for word in own & theirs), default=0),
            "family_has_missing_word": min(expected, family) / (family + 1),
            "same_head": taxonomy.heads[node] == taxonomy.heads[other],
            "has_parents_head": taxonomy.heads[other] in own,
            "name_contained": other in self.contained.of[node],
            "name_contains": node in self.contained.of[other],
        }

    def _habit_features(self, node: int, other: int) -> Features:
        linked, siblings = self.analogies.tallies(node, other)
        is_contained = other in self.contained.of[node]
        is_genus = other in self.genus.get(node, ())
        tallies = {
            "contained": self.contained.tally(node, other) if is_contained else Tally(),
            "analogy": linked,
            "word_rule": self.word_rules.best(node, other)[0],
            "parent_rule": self.parent_rules.best(node, other)[0],
            "relation_rule": self.relation_rules.best(node, other)[0],
            "genus_rule": self._genus_rules.best(node, other)[0] if is_genus else Tally(),
        }
        features: Features = {
            "analogy_siblings": siblings.share,
            "head_habit": self._head_habit.share if self._narrows(node, other) else 0,
            "is_genus": is_genus,
            "genus_disagrees": bool(self.disagreeing_genus(node)),
            "has_definition": bool(self.taxonomy.terms[node].definition),
        }
        for name, tally in tallies.items():
            features[f"{name}_share"] = tally.share
            features[f"{name}_exceptions"] = log1p(tally.total - tally.agreeing)
        return features

    def _graph_features(self, node: int, other: int, rivals: list[int]) -> Features:
        taxonomy = self.taxonomy
        own, theirs = taxonomy.above[node], taxonomy.above[other]
        through_rivals = set(rivals).union(*(taxonomy.above[parent] for parent in rivals))
        shared_parents = sum(parent in through_rivals for parent in taxonomy.parents[other])
        is_below = other in own
        # Logical definitions give a term several parents on purpose.
        genera = {id for expression in taxonomy.terms[node].defined_as for id in expression.classes}
        rival_terms = (taxonomy.terms[parent] for parent in rivals)
        plain_parents = [t for t in rival_terms if not t.defined_as and t.id not in genera]
        return {
            "other_parents": min(len(rivals), _MANY_PARENTS),
            "plain_parents": min(len(plain_parents), _MANY_PARENTS),
            "ancestors_only_through_it": len(theirs - through_rivals),
            "its_parents_shared": shared_parents,
            "is_below_a_parent": not theirs.isdisjoint(rivals),
            "is_sibling": not set(taxonomy.parents[other]).isdisjoint(rivals),
            "is_relation_target": other in taxonomy.fillers[node],
            "its_children": log1p(len(taxonomy.children[other]) - is_below),
            "its_descendants": log1p(len(taxonomy.below[other])),
            "its_ancestors": log1p(len(theirs)),
            "descendants": log1p(len(taxonomy.below[node])),
        }


def _by_term(scores: EdgeScores) -> dict[int, _HeldOut]:
    tiny = np.exp(MIN_LOG_PROBABILITY)
    of_shortlist = np.log(np.maximum(scores.probabilities, tiny))

    def by_node(nodes: np.ndarray, values: np.ndarray) -> dict[int, float]:
        is_term = nodes > NO_TERM
        return dict(zip(nodes[is_term].tolist(), values[is_term].tolist(), strict=True))

    return {
        node: _HeldOut(
            by_node(scores.parents[row], scores.log_odds[row]),
            by_node(scores.shortlist[row], of_shortlist[row])
            | by_node(scores.parents[row], scores.log_probabilities[row]),
        )
        for row, node in enumerate(scores.terms.tolist())
    }
