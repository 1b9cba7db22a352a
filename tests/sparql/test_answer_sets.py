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


def test_crowded_sets_and_rare_ones_pair_as_plain_sets_do():
    random = np.random.default_rng(0)
    crowd = [{*range(12), *random.choice(30, 3).tolist()} for _ in range(150)]
    rare = [{*range(n // 2 * 9, n // 2 * 9 + 9), -n} for n in range(8, 200)]
    sets = [*crowd, *rare, *({*rows, -500 - n} for n, rows in enumerate(crowd[:20]))]
    index = AnswerSets(map(answer_set, sets))
    overlaps = (
        (i, j, len(a & b) / len(a | b)) for i, a in enumerate(sets) for j, b in enumerate(sets)
    )
    expected = [(i, j, value) for i, j, value in overlaps if i < j and value >= 0.8]
    assert index.pairs().triples() == expected
    assert index.count_pairs() == len(expected)
    components = index.components()
    assert all(components[i] == components[j] for i, j, _ in expected)
    assert len(set(components[150:342])) == 96
    partners = np.bincount([n for pair in expected for n in pair[:2]])
    assert partners.max() > 100
    assert np.array_equal(np.bincount(index.positives(20, random).first), np.minimum(partners, 20))
