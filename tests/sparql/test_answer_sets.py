from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ontograft.sparql.answers import AnswerSets, answer_set

SETS = st.lists(st.frozensets(st.integers(0, 7)), max_size=14)


def overlap(a, b):
    return len(a & b) / max(len(a | b), 1)


@given(SETS, st.sampled_from([0.1, 0.5, 0.8, 1.0]))
def test_the_index_finds_the_pairs_that_comparing_all_finds(sets, minimum):
    index = AnswerSets(map(answer_set, sets))
    every = [(i, j, overlap(a, b)) for (i, a), (j, b) in combinations(enumerate(sets), 2)]
    for least in (0.8, minimum):
        expected = [pair for pair in every if pair[2] >= least]
        assert index.pairs(least).triples() == expected
        assert index.count_pairs(least) == len(expected)
    dense = index.against_all(np.arange(len(sets)))
    assert all(dense[i, j] == value for i, j, value in every)


@given(SETS)
def test_drawn_pairs_are_true_distinct_and_within_the_limit(sets):
    index, random = AnswerSets(map(answer_set, sets)), np.random.default_rng(0)
    positives, negatives = index.positives(2, random), index.negatives(2, random)
    for pairs in (positives, negatives):
        assert all(i != j and overlap(sets[i], sets[j]) == v for i, j, v in pairs.triples())
        assert len(set(pairs.triples())) == len(pairs.first)
        assert np.bincount(pairs.first).max(initial=0) <= 2
    assert (positives.jaccard >= 0.8).all() and (negatives.jaccard <= 0.1).all()
    assert set(positives.first) == {*index.pairs().first, *index.pairs().second}


def test_thousands_of_equal_sets_are_counted_without_being_listed():
    index = AnswerSets([answer_set("ab")] * 70_000 + [answer_set("ac")])
    assert index.count_pairs() == 70_000 * 69_999 // 2
    assert np.bincount(index.components()).tolist() == [70_000, 1]
