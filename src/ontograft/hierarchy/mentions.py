"""Where one term's name occurs in another's definition or label, as features and as evidence.

Names are found by looking up their hashes among the texts' word n-grams. Each mention gets a
strength for each role that it may play, such as being the genus of a definition.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ontograft.hierarchy.arrays import concatenate_fields
from ontograft.hierarchy.graph import Hierarchy
from ontograft.hierarchy.term_features import (
    MAX_NAMESAKES,
    FieldIndex,
    GappedLabels,
    HashedNames,
    TermFeatures,
)
from ontograft.ontology import Term
from ontograft.text.coordination import conjuncts
from ontograft.text.lexical import expand_ranges, row_entries, run_hashes
from ontograft.text.phrases import gloss
from ontograft.text.tokens import accented_words, fold, humanize, stem, words

FIELDS = ("gloss", "label")
ROLES = ("early", "opens", "is_opening", "heads_opening", "in_opening", "ends", "long")
# The names of a mention's strengths, in order.
MENTION_FEATURES = tuple(f"{field}_{role}" for field in FIELDS for role in ROLES)
MENTION_COLUMNS = len(MENTION_FEATURES)
# "agricultural" is weaker evidence for "agriculture" than the word itself or its plural.
STEM_MATCH_WEIGHT = 0.4
# An ontology writes genus-differentia definitions if this share of their genera are parents.
MIN_DIRECT_GENUS_SHARE = 2 / 3
SIMILAR_IN_MEANING = "similar in meaning"

# A name found in a label with a word left out counts in all the label's roles but the opening ones.
_GAPPED_ROLES = [
    field == "label" and role not in ("opens", "is_opening") for field in FIELDS for role in ROLES
]


class PairValues:
    """A sparse table with a row of values for some (node, query) pairs.

    A pair that is given several times keeps the maximum of each value.
    """

    def __init__(self, nodes: np.ndarray, queries: np.ndarray, values: np.ndarray) -> None:
        keys = _pair_keys(nodes, queries)
        order = np.argsort(keys)
        self._keys, starts = np.unique(keys[order], return_index=True)
        self.nodes = nodes[order[starts]]
        self.queries = queries[order[starts]]
        self.values = np.maximum.reduceat(values[order], starts) if len(keys) else values

    def lookup(self, nodes: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """The values of the given pairs; zeros for those that have none."""
        keys = _pair_keys(nodes, queries)
        found = np.zeros((len(keys), self.values.shape[1]), np.float32)
        if len(self._keys):
            rows = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
            is_present = self._keys[rows] == keys
            found[is_present] = self.values[rows[is_present]]
        return found

    def propagated(self, adjacency: sparse.csr_array) -> "PairValues":
        """The same values, moved from each node to the nodes in its row of an adjacency matrix."""
        pair, nodes = row_entries(adjacency, self.nodes)
        return PairValues(nodes, self.queries[pair], self.values[pair])

    def max_by_query(self, queries: np.ndarray) -> np.ndarray:
        """For each of the queries, the maximum of each value over all nodes."""
        as_one_node = PairValues(np.zeros_like(self.nodes), self.queries, self.values)
        return as_one_node.lookup(np.zeros_like(queries), queries)


def _pair_keys(nodes: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return (queries.astype(np.int64) << 32) | nodes


class MentionPairs(NamedTuple):
    """For each mention: what is mentioned, the term that mentions it, and `MENTION_FEATURES`."""

    mentioned: np.ndarray
    mentioning: np.ndarray
    strengths: np.ndarray


class NameMentions:
    """The mentions of some terms' names in the texts of other terms, or of the same ones.

    A name is looked up once, however many terms have it. The pairs of a term and a mention of it
    can be as many as the square of the terms, so they are made only for the terms asked about.
    """

    def __init__(self, mentioned: TermFeatures, mentioning: TermFeatures) -> None:
        self._distinct = mentioned.distinct_names
        names = self._distinct.names
        found = [
            _find_in_field(names, mentioning.gloss_index, "gloss"),
            _find_in_field(names, mentioning.label_index, "label"),
            _find_in_gapped_labels(names, mentioning.gapped_labels),
        ]
        self._by_name = concatenate_fields(found)

    def pairs(
        self, mentioned: np.ndarray, mentioning: np.ndarray, max_namesakes: float = np.inf
    ) -> MentionPairs:
        """The mentions between some of the terms.

        Args:
            mentioned: A mask of the terms whose names count.
            mentioning: A mask of the terms whose texts count.
            max_namesakes: A name that more of the `mentioned` terms have is left out.
        """
        counts_for_term = mentioned[self._distinct.terms]
        name_ids = self._distinct.name_ids[counts_for_term]
        named_terms = self._distinct.terms[counts_for_term]
        mentions = np.flatnonzero(mentioning[self._by_name.mentioning])

        # Join the mentions to the terms on the name, by binary search.
        mentioned_names = self._by_name.mentioned[mentions]
        starts = np.searchsorted(name_ids, mentioned_names, "left")
        namesakes = np.searchsorted(name_ids, mentioned_names, "right") - starts
        namesakes[namesakes > max_namesakes] = 0
        which_mention, which_term = expand_ranges(starts, namesakes)
        mentions = mentions[which_mention]
        return MentionPairs(
            mentioned=named_terms[which_term],
            mentioning=self._by_name.mentioning[mentions],
            strengths=self._by_name.strengths[mentions],
        )


def _find_in_field(names: HashedNames, index: FieldIndex, field: str) -> MentionPairs:
    """The mentions in glosses or in labels. What is `mentioned` is a name, and not yet a term."""
    name, first_token = index.find(names.hashes)
    text = index.text[first_token]
    start = index.place[first_token]
    name_length = names.lengths[name]
    end = start + name_length
    opening_length = index.opening_lengths[text]
    text_length = index.lengths[text]
    ends_phrase = index.pause_after[first_token + name_length - 1]
    specificity = name_length / (name_length + 1)  # A longer name is less often there by chance.
    roles = {
        "early": specificity / np.sqrt(1 + start),
        "opens": (start == 0) * specificity,
        "is_opening": (start == 0) * ends_phrase * specificity,
        "heads_opening": (end == opening_length) * name_length / np.maximum(opening_length, 1),
        "in_opening": (end <= opening_length) * name_length / np.maximum(opening_length, 1),
        "ends": (end == text_length) * name_length / text_length,
        "long": name_length / text_length if field == "label" else specificity,
    }
    is_exact = run_hashes(index.exact_codes, first_token, name_length) == names.exact_hashes[name]
    weight = names.weights[name] * np.where(is_exact, 1, STEM_MATCH_WEIGHT)
    weighted_roles = np.column_stack([roles[role] for role in ROLES]) * weight[:, None]
    strengths = np.zeros((len(name), len(FIELDS), len(ROLES)), np.float32)
    strengths[:, FIELDS.index(field)] = weighted_roles
    return MentionPairs(name, text, strengths.reshape(len(name), MENTION_COLUMNS))


def _find_in_gapped_labels(names: HashedNames, gapped: GappedLabels) -> MentionPairs:
    """The names that are a label less one word, as "baker's yeast" is of "baker's dried yeast"."""
    name, first_token = gapped.find(names.exact_hashes)
    name_length = names.lengths[name]
    is_whole = name_length == gapped.lengths[first_token]
    strength = (names.weights[name] * name_length / (name_length + 1))[is_whole]
    strengths = np.outer(strength, _GAPPED_ROLES).astype(np.float32)
    return MentionPairs(name[is_whole], gapped.terms[first_token[is_whole]], strengths)


def mutual_mentions(features: TermFeatures) -> MentionPairs:
    """All the mentions among some terms."""
    every_term = np.ones(len(features), bool)
    return NameMentions(features, features).pairs(every_term, every_term, MAX_NAMESAKES)


def genus_by_term(features: TermFeatures, hierarchy: Hierarchy) -> dict[int, int]:
    """For each term whose definition opens with the name of one of its ancestors, that ancestor.

    It is empty unless the ontology usually opens a definition with the direct parent.
    """
    mentioned, mentioning, strengths = mutual_mentions(features)
    strength = strengths[:, MENTION_FEATURES.index("gloss_is_opening")]
    found = np.flatnonzero(strength > STEM_MATCH_WEIGHT * 0.75)
    # Sorted by strength, so that a term's longest name comes last and replaces the others.
    found = found[np.lexsort((mentioned[found], strength[found]))]
    pairs = zip(mentioning[found].tolist(), mentioned[found].tolist(), strict=True)
    genus = {term: other for term, other in pairs if other in hierarchy.ancestors(term) - {term}}
    direct = sum(other in hierarchy.parents[term] for term, other in genus.items())
    return genus if direct >= MIN_DIRECT_GENUS_SHARE * len(genus) else {}


def mention_evidence(term: Term, other: Term) -> str:
    """In words, how a term's definition or label uses a name of another; empty if it does not.

    >>> mention_evidence(Term("", "rye loaf", "A dark bread of rye."), Term("", "breads"))
    'definition mentions "bread"'
    >>> mention_evidence(Term("", "Crêpe flambée"), Term("", "crêpes"))
    'label mentions "crêpe"'
    """
    label = humanize(term.label)
    other_names = (other.label, *(synonym.text for synonym in other.synonyms))
    stemmed = (_stems(humanize(name)) for name in other_names)
    names = sorted(filter(None, stemmed), key=len, reverse=True)
    reasons = []
    for field, text in (("definition", gloss(label, term.definition)), ("label", label)):
        text_words = accented_words(text)
        span = _first_span([stem(fold(word)) for word in text_words], names)
        if span is None:
            continue
        if field == "definition" and span.start == 0:
            verb = "opens with"
        elif field == "label" and span.stop == len(text_words):
            verb = "ends in"
        else:
            verb = "mentions"
        reasons.append(f'{field} {verb} "{" ".join(text_words[span])}"')
    if reasons:
        return "; ".join(reasons)
    if words(other.label) and set(_stems(humanize(other.label))) < set(_stems(label)):
        return f'label has every word of "{other.label}"'
    return ""


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def _first_span(text: list[str], names: Sequence[list[str]]) -> slice | None:
    """The earliest place in a text at which one of the names stands."""
    for start in range(len(text)):
        for name in names:
            if text[start : start + len(name)] == name:
                return slice(start, start + len(name))
    return None


def parent_evidence(
    term: Term,
    parent: Term | None,
    is_mentioned: bool,
    siblings: Sequence[Term],
    otherwise: str = SIMILAR_IN_MEANING,
) -> str:
    """The reasons for a parent, in words that a curator can check."""
    reasons = []
    if parent and is_mentioned:
        reasons.append(mention_evidence(term, parent))
    if siblings:
        reasons.append(f"nearest siblings: {', '.join(sibling.label for sibling in siblings)}")
    return "; ".join(filter(None, reasons)) or otherwise


def conjunct_evidence(term: Term, parent: Term) -> str:
    """The reason for a parent whose coordinated name includes the term's; otherwise empty.

    >>> conjunct_evidence(Term("", "pool vacuum"), Term("", "Pool Sweeps & Vacuums"))
    'one of the names in "Pool Sweeps & Vacuums"'
    """
    readings = conjuncts(humanize(parent.label))
    is_named = readings and _stems(humanize(term.label)) in map(_stems, readings)
    return f'one of the names in "{parent.label}"' if is_named else ""


def child_evidence(term: Term, child: Term) -> str:
    """The reason for moving a child below a term; empty if the child does not mention it."""
    reason = mention_evidence(child, term)
    return f"the child's {reason}" if reason else ""
