"""How often a name in a term's definition or label is that term's parent, in this ontology.

The rates are counted by the name, and by the words on either side of it. Where definitions open
with "Neuron" and the curators choose something below it, the name is rarely a parent but always
an ancestor, and the ranker learns to go down from such an opening.
"""

from typing import NamedTuple

import numpy as np

from ontograft.hierarchy.arrays import concatenate_fields, rank_in_group
from ontograft.hierarchy.mentions import FIELDS, PairValues
from ontograft.hierarchy.taxonomy_index import TaxonomyIndex
from ontograft.hierarchy.term_features import MAX_NAMESAKES, FieldIndex, TermFeatures
from ontograft.hierarchy.word_sets import KeyCounts, pair_keys
from ontograft.place.habits.sheet_words import Columns
from ontograft.runtime.index import stored_attributes
from ontograft.text.languages import ENGLISH
from ontograft.text.lexical import HashedTokens, expand_ranges, row_entries, values_at
from ontograft.text.phrases import MAX_WORDS
from ontograft.text.tokens import singular

# A rate starts from that of all mentions in the same role, as if from so many observations.
PRIOR_COUNT = 2
_CUES = ("name", "before", "after")
_RELATIONS = ("parent", "ancestor")


class _Spans(NamedTuple):
    """Names in texts: the node that is named, the row of the text, and the tokens covered."""

    node: np.ndarray
    text: np.ndarray
    first: np.ndarray
    length: np.ndarray
    weight: np.ndarray


class _Mentions(NamedTuple):
    """The mentions of other terms in one field.

    Attributes:
        is_whole: Whether it is not part of a longer name.
        order: How many whole mentions come before it.
        role: A number that says whether it is whole, the first, and the end of a phrase.
        before, after: Hashes of the two words before it and the one after, with its role.
        after_own_name: 1 right after the term's own name, and less with each word between.
        preposition_distance: The words since the last preposition or the like; 0 if none came.
    """

    node: np.ndarray
    text: np.ndarray
    weight: np.ndarray
    is_whole: np.ndarray
    order: np.ndarray
    role: np.ndarray
    before: np.ndarray
    after: np.ndarray
    ends_phrase: np.ndarray
    follows_article: np.ndarray
    after_own_name: np.ndarray
    preposition_distance: np.ndarray

    def keys(self) -> dict[str, np.ndarray]:
        return {
            "role": self.role,
            "name": pair_keys(self.node, self.role),
            "before": self.before,
            "after": self.after,
        }


def _codes(listed: frozenset[str]) -> np.ndarray:
    return HashedTokens([sorted(listed)], singular).codes


def _field_index(features: TermFeatures, field: str) -> FieldIndex:
    return features.gloss_index if field == "gloss" else features.label_index


def _find_spans(named: TermFeatures, index: FieldIndex, first_node: int) -> _Spans:
    distinct = named.distinct_names
    name, first = index.find(distinct.names.hashes)
    starts = np.searchsorted(distinct.name_ids, name, "left")
    namesakes = np.searchsorted(distinct.name_ids, name, "right") - starts
    namesakes[namesakes > MAX_NAMESAKES] = 0
    which, owner = expand_ranges(starts, namesakes)
    name, first = name[which], first[which]
    names = distinct.names
    node = distinct.terms[owner] + first_node
    return _Spans(node, index.text[first], first, names.lengths[name], names.weights[name])


def _read_spans(spans: _Spans, index: FieldIndex, field: str, first_text: int) -> _Mentions:
    """The mentions among some spans. The text in row 0 is that of the node `first_text`."""
    is_own = spans.node == spans.text + first_text
    end = spans.first + spans.length
    tokens = np.arange(len(index.text))
    own_end = np.full(len(tokens) + 1, -MAX_WORDS)
    own_end[end[is_own]] = end[is_own]
    own_end = np.maximum.accumulate(own_end)

    # A name within a restated label is no whole mention, but every name in a label is within it.
    reach = np.zeros(len(tokens) + 1, np.int64)
    covers = ~is_own if field == "label" else np.ones_like(is_own)
    np.maximum.at(reach, spans.first[covers] + 1, end[covers])
    is_whole = (end == reach[spans.first + 1]) & (end > np.maximum.accumulate(reach)[spans.first])

    others = np.flatnonzero(~is_own)
    spans = _Spans(*(values[others] for values in spans))
    first, end, is_whole = spans.first, end[others], is_whole[others]
    starts = np.unique(first[is_whole])
    order = np.zeros(len(tokens), np.int64)
    order[starts] = rank_in_group(index.text[starts])
    order = np.where(is_whole, order[first], MAX_WORDS)
    place = index.place[first]
    is_last = place + spans.length == index.lengths[spans.text]
    ends_phrase = index.pause_after[end - 1]
    role = is_whole + 2 * (order == 0) + 4 * ends_phrase + 8 * (place == 0)

    codes = index.exact_codes
    previous = codes[first - 1] * (place > 0)
    second_previous = codes[np.maximum(first - 2, 0)] * (place > 1)
    following = codes[np.minimum(end, len(codes) - 1)] * ~is_last
    is_break = np.isin(codes, _codes(ENGLISH.phrase_ends))
    since_break = first - np.maximum.accumulate(np.where(is_break, tokens, -MAX_WORDS))[first]
    since_own = first - own_end[first]
    return _Mentions(
        node=spans.node,
        text=spans.text,
        weight=spans.weight,
        is_whole=is_whole,
        order=order,
        role=role,
        before=pair_keys(pair_keys(second_previous, previous), role),
        after=pair_keys(following, role),
        ends_phrase=ends_phrase,
        follows_article=np.isin(previous, _codes(ENGLISH.articles)),
        after_own_name=(since_own < place) / np.sqrt(1 + since_own),
        preposition_distance=since_break * (since_break <= place),
    )


class MentionHabits:
    """For an ontology: how many mentions have each cue, and how many name a parent or ancestor."""

    _counts: dict[tuple[str, str, str], KeyCounts]
    times_named: dict[str, KeyCounts]

    def __init__(self, index: TaxonomyIndex) -> None:
        self.index = index
        stored_attributes(self, index.index_key, self._count_mentions)

    def _count_mentions(self) -> None:
        index = self.index
        self._counts, self.times_named = {}, {}
        for field in FIELDS:
            texts = _field_index(index.features, field)
            spans = _find_spans(index.features, texts, 0)
            is_present = index.is_present[spans.node] & index.is_present[spans.text]
            spans = _Spans(*(values[is_present] for values in spans))
            found = _read_spans(spans, texts, field, 0)
            self.times_named[field] = KeyCounts(found.node[found.is_whole])
            counted = {
                "any": np.ones(len(found.node), bool),
                "parent": values_at(index.parent_matrix, found.text, found.node) > 0,
                "ancestor": values_at(index.ancestor_matrix, found.text, found.node) > 0,
            }
            for cue, keys in found.keys().items():
                for relation, is_counted in counted.items():
                    self._counts[field, cue, relation] = KeyCounts(keys[is_counted])

    def rates(self, field: str, found: _Mentions) -> Columns:
        """For each mention and cue, the smoothed shares that name a parent and an ancestor."""
        keys = found.keys()
        columns = {}
        for relation in _RELATIONS:
            hits, trials = (self._counts[field, "role", of][found.role] for of in (relation, "any"))
            prior = columns[f"{relation}_rate"] = (hits + 0.5) / (trials + 2)
            for cue in _CUES:
                hits, trials = (self._counts[field, cue, of][keys[cue]] for of in (relation, "any"))
                rate = (hits + PRIOR_COUNT * prior) / (trials + PRIOR_COUNT)
                columns[f"{relation}_rate_by_{cue}"] = rate
        return columns


class SheetMentions:
    """The names in a sheet's texts, with their habits. Its rows are numbered after the nodes."""

    def __init__(self, habits: MentionHabits, queries: TermFeatures) -> None:
        self._habits = habits
        index = habits.index
        first_new = len(index.hierarchy)
        self._values: dict[str, tuple[list[str], PairValues]] = {}
        self._times_named: dict[str, KeyCounts] = {}
        for field in FIELDS:
            texts = _field_index(queries, field)
            old = _find_spans(index.features, texts, 0)
            old = _Spans(*(values[index.is_present[old.node]] for values in old))
            spans = concatenate_fields([old, _find_spans(queries, texts, first_new)])
            found = _read_spans(spans, texts, field, first_new)
            self._times_named[field] = KeyCounts(found.node[found.is_whole])
            whole = found.is_whole * found.weight
            columns = {
                "whole": whole,
                "whole_order": whole / (1 + found.order),
                "whole_phrase": whole * found.ends_phrase,
                "whole_after_article": whole * found.follows_article,
                "whole_after_own_name": whole * found.after_own_name,
                "whole_before_preposition": whole * (found.preposition_distance == 0),
                "whole_far_from_preposition": whole * np.log1p(found.preposition_distance),
                **habits.rates(field, found),
            }
            values = np.column_stack(list(columns.values())).astype(np.float32)
            self._values[field] = list(columns), PairValues(found.node, found.text, values)

    def features(self, nodes: np.ndarray, rows: np.ndarray) -> Columns:
        """The features of each node as the parent of the query in the same place of `rows`."""
        index = self._habits.index
        is_old = np.flatnonzero(nodes < len(index.hierarchy))
        pair, ancestors = row_entries(index.ancestor_matrix, nodes[is_old])
        pair = is_old[pair]
        columns: Columns = {}
        for field, (names, values) in self._values.items():
            own = dict(zip(names, values.lookup(nodes, rows).T, strict=True))
            columns |= {f"{field}_{name}": column for name, column in own.items()}
            in_ontology = self._habits.times_named[field][nodes]
            in_sheet = self._times_named[field][nodes] - (own["whole"] > 0)
            columns[f"named_in_ontology_{field}"] = np.log1p(in_ontology) / 2
            columns[f"named_in_sheet_{field}"] = np.log1p(np.maximum(in_sheet, 0)) / 2
            of_ancestors = values.lookup(ancestors, rows[pair])
            named = np.flatnonzero(of_ancestors[:, names.index("ancestor_rate")])
            rate = dict(zip(names, of_ancestors[named].T, strict=True))
            too_general = rate["ancestor_rate_by_name"] - rate["parent_rate_by_name"]
            above = {"first": rate["whole_order"], "too_general": too_general}
            for name, strength in above.items():
                best = columns[f"{field}_ancestor_{name}"] = np.zeros(len(nodes), np.float32)
                np.maximum.at(best, pair[named], strength)
        return columns
