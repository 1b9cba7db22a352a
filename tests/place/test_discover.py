import csv
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ontograft import Encoder, OntograftError, Ontology, Placer, Term, discover, evaluate_discover
from ontograft.discovery import evaluate_nearest_labels, job
from ontograft.discovery.ranker import ROUNDS, WEIGHTS_FILE, ScoringRound, choose_parents
from ontograft.discovery.term_list import TermListFeatures
from ontograft.ontology import Synonym
from ontograft.ranking.weights import WeightFile

LABELS = ["bread", "rye bread", "dark rye bread", "cheese", "goat cheese", "blue cheese"]
EDGES = {
    ("rye bread", "bread"),
    ("dark rye bread", "rye bread"),
    ("goat cheese", "cheese"),
    ("blue cheese", "cheese"),
}


@pytest.fixture(scope="module")
def encoder():
    return Encoder()


def named_edges(ontology):
    terms = ontology.terms
    return {(term.label, terms[id].label) for term in terms.values() for id in term.parents}


def test_a_term_goes_under_the_nearest_name_that_it_narrows(encoder):
    assert named_edges(discover(LABELS, encoder).ontology) == EDGES


def test_a_definition_decides_where_the_label_misleads(encoder):
    terms = [
        Term("", "dog", "A mammal that is kept as a pet."),
        Term("", "sausage", "A food of minced meat in a skin."),
        Term("", "hot dog", "A sausage that is served in a bun."),
    ]
    assert next(iter(discover(terms, encoder).confidence["hot_dog"])) == "sausage"
    assert ("hot dog", "dog") in named_edges(discover([t.label for t in terms], encoder).ontology)


def test_meaning_links_labels_that_share_no_word_and_unrelated_ones_stay_apart(encoder):
    edges = {("dog", "animal"), ("poodle", "dog"), ("car", "vehicle"), ("truck", "vehicle")}
    assert (
        named_edges(discover({name for edge in edges for name in edge}, encoder).ontology) == edges
    )
    unrelated = ["trumpet", "volcano", "receipt", "liver", "hockey"]
    assert named_edges(discover(unrelated, encoder).ontology) == set()


@pytest.mark.parametrize(
    "labels",
    [
        ["cat", "dog", "horse"],
        ["iron", "copper", "zinc", "nickel"],
        ["violin", "cello", "flute", "oboe", "trumpet"],
        ["non-woody stem", "woody stem"],
    ],
)
def test_siblings_get_no_parent(encoder, labels):
    assert named_edges(discover(labels, encoder).ontology) == set()


@pytest.mark.parametrize("numbered", ["omega-3", "7 Up", "E 330"])
def test_a_numbered_term_is_no_parent_of_unrelated_ones(encoder, numbered):
    edges = named_edges(discover([*LABELS, numbered], encoder).ontology)
    assert {edge for edge in edges if edge[0] != numbered} == EDGES


def test_a_numbered_term_is_the_parent_of_those_that_name_it(encoder):
    cobalamin = Term("", "methylcobalamin", "A vitamin B12 that has a methyl group.")
    found = discover([*LABELS, "vitamin B12", cobalamin], encoder)
    assert ("methylcobalamin", "vitamin B12") in named_edges(found.ontology)


def test_columns_that_are_left_out_are_named(tiny_model, tmp_path, caplog):
    (tmp_path / "terms.csv").write_text("label,requester\nbread,Ann\nrye bread,Bo\n")
    discover(tmp_path / "terms.csv", tiny_model)
    assert "left out: requester" in caplog.text


def test_definitions_that_go_round_make_no_cycle(encoder):
    names = ["wug", "dax", "fep"]
    terms = [Term("", name, f"A {names[n - 1]} that is small.") for n, name in enumerate(names)]
    found = discover(terms, encoder, min_confidence=0)
    assert len(found.ontology.roots) == 1
    assert not found.ontology.cycles


def test_a_second_parent_is_kept_unless_it_follows_or_closes_a_cycle():
    shortlists = np.array([[0, 3, 4], [1, 0, 3], [2, 1, 0], [3, 2, 0], [4, 0, 1]])
    chances = np.array([[7, 3, 0], [1, 9, 0], [0, 6, 4], [0, 9, 0], [2, 5, 3]]) / 10
    assert choose_parents(shortlists, chances, 0.15) == [{}, {0: 0.9}, {1: 0.6}, {2: 0.9}, {0: 0.5}]
    chances[:2] = [1, 0, 0]
    assert choose_parents(shortlists, chances, 0.15)[4] == {0: 0.5, 1: 0.3}


def test_ids_order_and_given_parents_change_nothing(food, encoder):
    terms = list(food.terms.values())[:120]
    shuffled = random.Random(0).sample(terms, len(terms))
    renamed = [replace(term, id=f"X:{n}", parents=()) for n, term in enumerate(shuffled)]

    def without_ids(found):
        return [(row[1], row[3], row[4]) for row in found.rows()]

    assert without_ids(discover(terms, encoder)) == without_ids(discover(renamed, encoder))


@settings(max_examples=25)
@given(st.lists(st.text("ab -é水(1", min_size=1).filter(str.strip), min_size=1, max_size=40))
def test_any_labels_give_an_acyclic_hierarchy_of_them_all(tiny_model, labels):
    found = discover(labels, tiny_model, min_confidence=0)
    assert not found.ontology.cycles
    kept = {term.label for term in found.ontology.terms.values()}
    assert kept == {" ".join(label.split()) for label in labels}
    for term in found.ontology.terms.values():
        assert not any(found.ontology.ancestors(id) & {*term.parents} for id in term.parents)
    assert all(0 <= row[4] <= 1 for row in found.rows())


@pytest.mark.parametrize("name", ["found.tsv", "found.xlsx", "found.obo", "found.ttl"])
@pytest.mark.parametrize("new_ids", [None, "EX:01-EX:99"])
def test_every_format_loads_again_with_nothing_lost(encoder, tmp_path, name, new_ids):
    odd = Term("", 'crème "5!"', "A {rich} sauce.", (Synonym("a|b"), Synonym("custard")))
    found = discover(
        [*LABELS, odd],
        encoder,
        min_confidence=0.4,
        new_ids=new_ids,
        decisions=tmp_path / "a.sqlite",
    )
    found.write(tmp_path / name)
    loaded = Ontology.load(tmp_path / name)

    def texts(ontology):
        terms = ontology.terms.values()
        return {(t.label, t.definition, *sorted(s.text for s in t.synonyms)) for t in terms}

    assert named_edges(loaded) == EDGES
    assert texts(loaded) == texts(found.ontology)
    assert loaded.skos == name.endswith(".ttl")


def test_place_takes_what_discover_wrote(encoder, tmp_path):
    discover(LABELS, encoder).write(tmp_path / "found.obo")
    placement = Placer(Ontology.load(tmp_path / "found.obo"), encoder).place("soft goat cheese")
    assert placement.positions[0].parent.label == "goat cheese"


def test_repeats_are_merged_and_homonyms_are_not(encoder, caplog):
    terms = ["Bass", "bass ", Term("EX:1", "bass", "A fish."), Term("", "bass", "A low voice.")]
    found = discover([*terms, "sea bass", "sea-bass"], encoder, min_confidence=0)
    assert sorted(found.ontology.terms) == ["EX:1", "bass", "sea_bass", "sea_bass_2"]
    assert ("bass", "bass") not in named_edges(found.ontology)
    assert "merged: 2" in caplog.text
    assert "kept apart: bass" in caplog.text


def test_bad_requests_are_named(encoder, monkeypatch, tmp_path):
    with pytest.raises(OntograftError, match="at least one term"):
        discover([], encoder)
    with pytest.raises(OntograftError, match="has 2 unused ids, and 6 are needed"):
        discover(LABELS, encoder, new_ids="EX:1-EX:2", decisions=tmp_path / "a.sqlite")
    with pytest.raises(OntograftError, match="no output format 'kgcl'"):
        discover(["tea"], encoder).write(tmp_path / "found.kgcl")
    with pytest.raises(OntograftError, match="no edges between terms of EX"):
        evaluate_discover(discover(LABELS, encoder).ontology, encoder, prefixes=["EX"])
    monkeypatch.setattr(job, "MAX_TERMS", 5)
    with pytest.raises(OntograftError, match="up to 5 terms"):
        discover(LABELS, encoder)


def test_scores_count_edges_and_ancestors(encoder):
    parents = dict(EDGES) | {"dark rye bread": "bread", "CL:0000001": "bread"}
    gold = Ontology(
        Term(label, label, parents=(parents[label],) if label in parents else ())
        for label in [*LABELS, "CL:0000001"]
    )
    evaluation = evaluate_discover(gold, encoder)
    names = [row[:2] for row in evaluation.rows()]
    assert names == [["ontograft", "labels"], ["nearest labels", "labels"]]
    assert [error.text for error in evaluation.errors] == ["dark rye bread"]
    own = evaluation.scores
    assert (own["edge_f1"], own["ancestor_precision"], own["ancestor_recall"]) == (0.75, 0.8, 1)


def test_the_baseline_links_nearest_labels_both_ways():
    class OnACircle:
        def encode(self, texts):
            angles = np.array([{"a": 0, "b": 0.1, "c": 1, "d": 1.1}[text] for text in texts])
            return np.column_stack([np.cos(angles), np.sin(angles)])

    parents = {"a": (), "b": ("a",), "c": ("a",), "d": ("c",)}
    gold = Ontology(Term(name, name, parents=above) for name, above in parents.items())
    scores = evaluate_nearest_labels(gold, OnACircle())
    assert (scores["edges"], scores["edge_precision"], scores["edge_recall"]) == (4, 0.5, 2 / 3)


def test_it_beats_the_baseline_on_an_ontology_that_it_never_saw(shared_data, encoder):
    stato = Ontology.load(shared_data / "ontologies/stato-1.3.owl")
    evaluation = evaluate_discover(stato, encoder)
    labels, full = (run.scores["edge_f1"] for run in evaluation.breakdown["reads"].values())
    baseline = evaluation.baselines["nearest labels"].scores["edge_f1"]
    assert full > labels > 2 * baseline


def test_the_commands_take_a_list_and_score_the_result(tmp_path):
    def ontograft(*words, stdin=None):
        program = "import sys; sys.modules['torch'] = None; import ontograft.cli.app as a; a.main()"
        command = [sys.executable, "-c", program, *words]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, list(csv.DictReader(done.stdout.splitlines(), delimiter="\t"))

    text, rows = ontograft("discover", "-", stdin="\n".join(LABELS))
    assert {(row["child_label"], row["parent_label"]) for row in rows if row["parent_id"]} == EDGES
    (tmp_path / "found.tsv").write_text(text)
    _, [own, baseline] = ontograft("evaluate", "discover", "found.tsv")
    assert float(baseline["edge_precision"]) <= 0.5 < float(own["edge_f1"]) == 1


def test_each_column_of_each_round_has_its_own_name():
    terms = TermListFeatures([Term("", label) for label in LABELS], Encoder())
    scoring = ScoringRound(terms)
    for number in range(ROUNDS):
        [features] = scoring.features(np.arange(terms.size))
        names = scoring.feature_names()
        network = WeightFile.load(WEIGHTS_FILE).mlp(f"round{number}", names)
        assert len(set(names)) == features.shape[-1] == network.input_size
        columns = dict(zip(names, np.moveaxis(features, -1, 0), strict=True))
        child = LABELS.index("rye bread")
        narrowed = scoring.shortlists[child, columns["narrows"][child] > 0]
        assert {LABELS[row] for row in narrowed} == {"bread"}
        scoring = scoring.next(network)
