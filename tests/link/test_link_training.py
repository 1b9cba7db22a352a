from importlib.resources import files
from itertools import chain, count

import numpy as np
import pytest

from ontograft import Encoder, Linker, OntograftError, Ontology, Term
from ontograft.grounding.examples import LabelledText, Tag, known_names
from ontograft.grounding.holdout import RANKER_BUCKETS, TEST_BUCKETS, is_tuned
from ontograft.grounding.names import hash_bucket
from ontograft.link import evaluate_link
from ontograft.link.train import LinkValidation, TrainingPairs, train_link
from ontograft.ontology import Synonym
from ontograft.training import Budget, Epoch


def test_training_never_sees_the_synonyms_that_fit_and_score_the_ranker():
    terms = [Term(f"X:{n}", f"thing {n}", synonyms=(Synonym(f"item {n}"),)) for n in range(200)]
    ontology = Ontology(terms)
    pairs = TrainingPairs(ontology, known_names(ontology, None, ()), [], set())
    examples = pairs(Epoch(0, 0, None, np.random.default_rng(0)))
    seen = set(chain.from_iterable([e.anchor, *e.positives, *e.known] for e in examples))
    hidden = {
        f"item {n}"
        for n in range(200)
        if hash_bucket(f"item {n}") in (*RANKER_BUCKETS, *TEST_BUCKETS)
    }
    assert len(examples) == 200 - len(hidden) < 200
    assert not hidden & seen


@pytest.mark.parametrize(("size", "is_real_text"), [(200, True), (30, False)])
def test_labelled_texts_alone_decide_if_there_are_enough(size, is_real_text):
    terms = [Term(f"X:{n}", f"thing {n}", synonyms=(Synonym(f"item {n}"),)) for n in range(600)]
    ontology = Ontology(terms)
    records = [LabelledText(f"real text {n}", (Tag(f"X:{n}"),)) for n in range(size)]
    names = known_names(ontology, None, ())
    validation = LinkValidation(ontology, names, records, 0)
    real = {text for text in validation.queries if text.startswith("real")}
    assert real and validation.is_real_text == (real == set(validation.queries)) == is_real_text
    trained = {pair.anchor for pair in TrainingPairs(ontology, names, records, set()).labelled}
    assert not real & trained and len(real) + len(trained) == size


def test_a_trained_folder_links(tmp_path):
    food = Ontology.load(files("ontograft.example") / "food.obo")
    result = train_link(food, tmp_path / "model", budget=Budget(steps=2))
    assert result.steps == 2
    [link] = Linker(food, tmp_path / "model", under="apple").link(["granny smiths"])
    assert link.candidates[0].term_label == "Granny Smith apple"


@pytest.mark.parametrize("gain", [0, 1])
def test_a_folder_that_holds_the_base_links_as_the_base(tiny_model, tmp_path, monkeypatch, gain):
    food = Ontology.load(files("ontograft.example") / "food.obo")
    scores = count(step=gain)
    monkeypatch.setattr(LinkValidation, "__call__", lambda self, model: next(scores))
    result = train_link(food, tmp_path / "model", model=tiny_model, budget=Budget(steps=1))
    assert is_tuned(Encoder(tmp_path / "model")) == result.improved == bool(gain)


def test_too_little_to_go_by(tmp_path, encoder):
    bare = Ontology([Term("X:1", "tea"), Term("X:2", "coffee")])
    with pytest.raises(OntograftError, match="too few"):
        train_link(bare, tmp_path / "model")
    with pytest.raises(OntograftError, match="too few synonyms"):
        evaluate_link(bare, model=encoder)
