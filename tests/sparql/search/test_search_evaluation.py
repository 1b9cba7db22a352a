import json
from collections import deque

import numpy as np
import pytest
from typer.testing import CliRunner

from ontograft import InputError, QuerySearch, evaluate_sparql
from ontograft.cli.app import app
from ontograft.sparql.answers import QueryPairs
from ontograft.sparql.evaluation import methods, protocol
from ontograft.sparql.evaluation.protocol import THRESHOLDS, CacheCurve, anchor_scores
from ontograft.sparql.evaluation.report import write_report
from ontograft.sparql.split_files import read_split, write_split
from ontograft.sparql.splits import QuerySplit
from ontograft.tables import read_table

pytestmark = pytest.mark.usefixtures("few_draws")


def test_the_simulation_agrees_with_a_plain_cache(monkeypatch):
    monkeypatch.setattr(protocol, "CACHE_SIZE", 4)
    scores, overlaps = np.random.default_rng(1).random((2, 30, 30))
    curve = CacheCurve.simulate(scores, overlaps, seed=3)
    for place in (0, 40, 50):
        random, hits = np.random.default_rng(3), []
        for _ in range(5):
            held = deque(maxlen=4)
            for query in random.permutation(30):
                nearest = max(held, key=scores[query].__getitem__, default=None)
                if held and scores[query, nearest] >= THRESHOLDS[place]:
                    hits.append(overlaps[query, nearest] >= 0.8)
                else:
                    held.append(query)
        assert (curve.hits[place], curve.right[place]) == (len(hits), sum(hits))


def test_each_size_of_cache_agrees_with_its_own_simulation_and_has_an_interval(monkeypatch):
    scores, overlaps = np.random.default_rng(1).random((2, 150, 150))
    found = protocol.cache_intervals(scores, overlaps, {"": 0.99, "never_": 2}, seed=3)
    assert np.isnan(found["never_hit_accuracy"].value)
    for size, suffix in ((128, ""), (32, "_32")):
        monkeypatch.setattr(protocol, "CACHE_SIZE", size)
        for name, value in CacheCurve.simulate(scores, overlaps, seed=3).at(0.99).items():
            interval = found[name + suffix]
            assert interval.low < interval.value == pytest.approx(value) and value < interval.high
    assert found["hit_rate_32"].value < found["hit_rate"].value


def test_the_threshold_serves_most_among_the_safe_ones():
    steps = [THRESHOLDS <= 0.5, THRESHOLDS <= 0.7, THRESHOLDS <= 0.9]
    hits, right = np.select(steps, [200, 100, 50], 2), np.select(steps, [150, 90, 50], 2)
    assert CacheCurve(hits, right, 500).safe_threshold() == 0.7
    assert CacheCurve(hits, np.minimum(right, 2), 500).safe_threshold() is None


def test_a_method_that_knows_nothing_gains_nothing_from_file_order():
    gains = np.zeros((60, 60))
    gains[:30, :30] = 1
    hits = [anchor_scores(0 * gains, gains, np.arange(30), s)["hits1"].mean() for s in range(40)]
    assert 0.3 < np.mean(hits) < 0.7


def test_what_each_baseline_sees():
    queries = [
        "SELECT ?x { ?x :p :a }",
        "select ?y where { ?y :p :a }",
        "SELECT ?x { ?x :q :b }",
        "ASK { ?x :r ?y OPTIONAL { ?y :s ?z } }",
    ]
    found = {n: b(queries)(np.array([0]))[0].round(4) for n, b in methods.BASELINES.items()}
    assert found["normalised_match"].tolist() == [1, 1, 0, 0]
    assert found["algebra"].tolist() == pytest.approx([1, 1, 1 / 3, 0], abs=1e-4)
    assert found["shape"].tolist()[:3] == [1, 1, 1] and found["shape"][3] < 1
    for name in ("tfidf", "bm25"):
        assert 1 == found[name][0] > found[name][1] > found[name][2] > found[name][3]


def test_a_trained_model_beside_the_baselines(trained, labelled):
    found = evaluate_sparql(labelled / "test.jsonl", trained, validation=labelled / "valid.jsonl")
    assert list(found.methods) == ["search", "encoder", "zero_shot", *methods.BASELINES]
    scores, shape = found.scores, found.baselines["shape"]
    assert scores["hits1"] == scores["seen_hits1"] == 1 > shape.scores["hits1"]
    assert scores["hit_accuracy"] >= 0.9 and np.isnan(shape.scores["threshold"])
    assert found.per_anchor["shape_mrr"].mean() == shape.scores["mrr"]
    assert found.gain(shape).low > 0
    assert found.oracle["hit_accuracy"].value == 1
    assert found.oracle["served"].value >= scores["served"] > 0
    assert ["search", "served", round(scores["served"], 4)] in [row[:3] for row in found.rows()]
    assert [step for step, _ in found.checkpoints] == [0, 3, 6]
    assert len(found.leaks) == 4 and not any(found.leaks.values())


def test_the_audit_finds_leaks(trained, labelled, caplog):
    train = read_split(labelled / "train.jsonl")
    test = train.subset(np.arange(8))
    respelt = QuerySplit(
        [query.replace("?x", "?other") for query in test.queries[:4]],
        test.subset(np.arange(4)).answers,
    )
    found = evaluate_sparql(test, trained, train=respelt)
    assert found.leaks == {
        "test_queries_in_train": 4,
        "test_answers_in_train": 4,
        "test_positives_in_train": 4,
        "test_queries_in_model": 8,
    }
    assert "The splits leak" in caplog.text


def test_stored_labels_credit_only_what_is_listed(tiny_encoder, tmp_path):
    queries = ["SELECT ?x { :a :p ?x }", "select ?y { :a :p ?y }", "SELECT ?x { ?x :q '<script>' }"]
    every = QueryPairs.from_triples([(0, 1, 1), (0, 2, 0.9), (1, 2, 0.9)])
    found = evaluate_sparql(
        QuerySplit(queries, listed=QueryPairs.from_triples([(0, 2, 0.9)]), paired=every),
        tiny_encoder,
    )
    assert (found.scores["hits1"], found.scores["stored_mrr"]) == (1, 0.5)
    write_report(found, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<script>") == 1 and "&lt;script&gt;" in page


def test_an_error_names_the_anchor_its_positive_and_what_came_first(tiny_encoder):
    queries = ["SELECT ?x { :a :p ?x }", "select ?y { :a :p ?y }", "ASK { ?x :q :b }"]
    pairs = QueryPairs.from_triples([(0, 2, 1), (2, 0, 1)])
    found = evaluate_sparql(QuerySplit(queries, listed=pairs), tiny_encoder)
    assert (queries[0], queries[2], queries[1]) in [
        (e.text, e.expected, e.found) for e in found.errors
    ]


def test_validation_with_no_positive_leaves_the_models_own_threshold(trained, labelled):
    lone = read_split(labelled / "valid.jsonl").subset(np.arange(1))
    found = evaluate_sparql(labelled / "test.jsonl", trained, validation=lone)
    assert found.scores["threshold"] == QuerySearch(trained).settings.threshold


def test_a_trained_models_report_says_why_a_method_has_no_threshold(trained, labelled, tmp_path):
    def page(validation):
        found = evaluate_sparql(labelled / "test.jsonl", trained, validation=validation)
        write_report(found, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text()

    queries = ["SELECT ?x { :a :p ?x }", "select ?y { :a :p ?y }"]
    small = page(QuerySplit(queries, listed=QueryPairs.from_triples([(0, 1, 1), (1, 0, 1)])))
    assert "too few right hits" in small and "no validation split" not in small
    assert "Encoder, trained" in small
    assert "no validation split" in page(read_split(labelled / "valid.jsonl").subset(np.arange(1)))


def test_no_positives(tiny_encoder):
    with pytest.raises(InputError, match="no two queries"):
        evaluate_sparql(
            QuerySplit(["ASK {}", "ASK { ?s ?p ?o }"], listed=QueryPairs.from_triples([])),
            tiny_encoder,
        )


def test_the_command_reads_the_files_beside_and_repeats_itself(labelled, tiny_model, tmp_path):
    for part in ("train", "valid", "test"):
        split = read_split(labelled / f"{part}.jsonl")
        write_split(split, tmp_path / f"g-{part}.json", pair_file=part != "train")
    outputs = {"-o": "scores.json", "--report": "r.html", "--per-anchor": "anchors.csv"}
    words = ["evaluate", "sparql", str(tmp_path / "g-test.json"), "--model", str(tiny_model)]
    options = [word for option, name in outputs.items() for word in (option, str(tmp_path / name))]
    written = []
    for _ in range(2):
        assert CliRunner().invoke(app, words + options).exit_code == 0
        written.append([(tmp_path / name).read_bytes() for name in outputs.values()])
    assert written[0] == written[1]
    rows = {(row["method"], row["metric"]): row["value"] for row in json.loads(written[0][0])}
    assert (rows["audit", "validation_queries_in_train"], rows["audit", "seen_anchors"]) == (0, 36)
    assert len(read_table(tmp_path / "anchors.csv", expected=["query"]).rows) == 36
    refused = CliRunner().invoke(app, [*words, "-o", str(tmp_path / "g-test-rq3.json")])
    assert "is an input" in str(refused.exception)
