"""Positions, sampling, examples, validation and settings: the parts that need no torch."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft import OntograftError, Ontology, Term
from ontograft.encoding import Settings
from ontograft.place.costc import CostcRanker, CostcSettings, ranker
from ontograft.place.costc.examples import InterViewExamples, IntraViewExamples, NegativeSampler
from ontograft.place.costc.ranker import CandidatePositions, description
from ontograft.place.costc.training import CostcValidation
from ontograft.place.protocol import hold_out
from ontograft.training import Epoch


def taxonomy(parents):
    return Ontology(
        Term(f"T:{n}", f"t{n:03}", parents=tuple(f"T:{p}" for p in above))
        for n, above in enumerate(parents)
    )


TREE = taxonomy([[(n - 1) // 3] if n else [] for n in range(364)])
POSITIONS = CandidatePositions(TREE)
HOPS = dict(zip(POSITIONS.pairs, POSITIONS.hops, strict=True))


def epoch(number=0, progress=0.0):
    return Epoch(number, progress, None, np.random.default_rng(0))


class Hashed:
    """Gives each text a random vector of its own."""

    settings = Settings(pooling="mask")

    def encode(self, texts):
        vectors = np.array([np.random.default_rng(list(t.encode())).normal(size=8) for t in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@given(st.lists(st.sets(st.integers(0, 6), max_size=2), min_size=7, max_size=7))
def test_any_graph_gives_its_positions_and_examples_that_never_show_the_query(parents):
    ontology = taxonomy([above - {n} for n, above in enumerate(parents)])
    positions = CandidatePositions(ontology)
    ids = [positions.ids(pair) for pair in positions.pairs]
    assert len(set(ids)) == len(ids) and {(id, "") for id in ["", *ontology.terms]} <= set(ids)
    if not ontology.cycles:
        below = {(a, id) for id in ontology.terms for a in ["", *ontology.ancestors(id)]}
        assert {pair for pair in ids if pair[1]} == below
    for example in InterViewExamples(positions, CostcSettings(negatives=5), None, 0)(epoch()):
        assert all(example.anchor not in t for t in [*example.positives, *example.negatives])


def test_a_leaf_slot_and_an_edge_never_read_alike():
    texts = [" ".join(POSITIONS.text(pair).split()) for pair in POSITIONS.pairs]
    assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("settings", "ratio", "share"),
    [
        (CostcSettings(), 0.25, 0.25),
        (CostcSettings(), 0.6, 0.6),
        (CostcSettings(view="local"), 0.25, 1),
        (CostcSettings(view="global"), 0.25, 0),
        (CostcSettings(balance=False), 0.1, np.mean(np.array(POSITIONS.hops) <= 2)),
        (CostcSettings(sampling=False), 0.1, np.mean(np.array(POSITIONS.hops) <= 2)),
    ],
)
def test_the_share_of_local_negatives(settings, ratio, share):
    sample, random, local = NegativeSampler(POSITIONS, settings), np.random.default_rng(0), []
    for query in range(100, 140):
        gold = POSITIONS.hierarchy.positions(query, {query})
        negatives = sample(query, gold, ratio, random)
        assert len(set(negatives) - gold) == 40
        local += [HOPS[pair] <= 2 for pair in negatives]
    assert np.mean(local) == pytest.approx(share, abs=0.04)


def test_uniform_sampling_gives_the_few_near_terms_their_share():
    near, leaf = {}, 364
    branch = POSITIONS.hierarchy.descendants(40) | {40}
    for uniform in (True, False):
        sample = NegativeSampler(POSITIONS, CostcSettings(negatives=1, uniform=uniform))
        random = np.random.default_rng(0)
        near[uniform] = np.mean([sample(leaf, (), 1, random)[0][0] in branch for _ in range(400)])
    assert leaf in branch and near[True] > 0.2 and near[False] < 0.06


@pytest.mark.parametrize(
    ("kind", "groups"),
    [
        ("separate", {"query": 364, "position": len(HOPS)}),
        ("hybrid", {"": 364 + len(HOPS)}),
        ("query", {"query": 364}),
        ("position", {"position": len(HOPS)}),
    ],
)
def test_pretraining_variants(kind, groups):
    examples = IntraViewExamples(POSITIONS, CostcSettings(pretraining=kind), False, 0)(epoch())
    assert Counter(example.group for example in examples) == groups


@pytest.mark.parametrize("fixed", [False, True])
def test_a_positions_two_views_differ_in_the_sibling_unless_that_is_fixed(fixed):
    views = CandidatePositions(TREE, fixed).two_views((1, 2), np.random.default_rng(0))
    first, second = (view.split("\n") for view in views)
    assert first[:2] == second[:2] == ["t000", "t001"]
    assert {first[2], second[2]} == ({"t002"} if fixed else {"t002", "t003"})


def test_under_a_time_limit_short_epochs_cover_every_term_and_the_curriculum_follows_the_clock():
    timed = InterViewExamples(POSITIONS, CostcSettings(), 0.5, 0)
    assert timed.passes.epochs_per_pass == 12
    seen = [
        n for number in range(timed.passes.epochs_per_pass) for n in timed.passes(epoch(number))
    ]
    assert sorted(seen) == list(range(364))
    assert timed.curriculum(epoch(3, 0.5)) == (0.375, 0.275)
    assert InterViewExamples(POSITIONS, CostcSettings(), None, 0).curriculum(epoch(2, 0.5)) == (
        0.26,
        0.39,
    )


def test_ranking_in_parts_equals_sorting_every_position(monkeypatch):
    monkeypatch.setattr(ranker, "_POSITIONS_AT_ONCE", 500)
    monkeypatch.setattr(ranker, "_QUERIES_AT_ONCE", 2)
    queries, model = [Term("", label) for label in "xyz"], Hashed()
    vectors = model.encode([POSITIONS.text(pair) for pair in POSITIONS.pairs])
    for query, ranked in zip(queries, CostcRanker(TREE, model).rank(queries, 7), strict=True):
        cosines = vectors @ model.encode([query.label])[0]
        order = np.argsort(-cosines)[:7]
        assert [row[:2] for row in ranked] == [POSITIONS.ids(POSITIONS.pairs[i]) for i in order]
        assert [row[2] for row in ranked] == pytest.approx(cosines[order])


@pytest.mark.parametrize("settings", [Settings(), Settings(pooling="mask", job={"name": "link"})])
def test_another_kind_of_model_is_refused(settings):
    with pytest.raises(OntograftError, match="its own recipe"):
        CostcRanker(TREE, SimpleNamespace(settings=settings))


class Informed(Hashed):
    """Puts each query near one of its gold positions."""

    def __init__(self, split, positions, noise):
        texts = {positions.ids(pair): positions.text(pair) for pair in positions.pairs}
        self._answers = {description(q): texts[min(split.gold[q.id])] for q in split.queries}
        self._noise = noise

    def encode(self, texts):
        vectors = super().encode([self._answers.get(text, text) for text in texts])
        vectors += self._noise * super().encode(texts)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_sample_of_positions_estimates_the_score_and_the_confidence_of_all():
    split = hold_out(TREE, count=100, leaves_only=True)
    positions = CandidatePositions(split.seed)
    model = Informed(split, positions, noise=0.7)
    whole, sample = (CostcValidation(split, positions, limit, 0) for limit in (None, 300))
    assert len(sample.texts) == 300 < len(whole.texts) / 5
    assert 0.3 < whole.score(model) < 0.95
    assert sample.score(model) == pytest.approx(whole.score(model), abs=0.08)
    assert sample.calibrate(model)(0.87) == pytest.approx(whole.calibrate(model)(0.87), rel=0.5)
    assert whole.score(Informed(split, positions, noise=0)) == 1
    collapsed = SimpleNamespace(encode=lambda texts: np.ones((len(texts), 1)))
    assert whole.score(collapsed) < 0.01


def test_settings_from_text():
    parsed = CostcSettings.parse(["Pretraining=None", "hard-mining = off", "max_tokens=64"])
    assert parsed == replace(CostcSettings(), pretraining="none", hard_mining=False, max_tokens=64)


@pytest.mark.parametrize(
    "text", ["ratio", "colour=red", "ratio=2", "margin=nan", "epochs=1.5", "view=near", "uniform=2"]
)
def test_a_bad_setting_is_named(text):
    with pytest.raises(OntograftError, match=text.partition("=")[0]):
        CostcSettings.parse([text])
