import shutil

import pytest

from ontograft import (
    Encoder,
    OntograftError,
    Ontology,
    Placer,
    Term,
    evaluate_place,
    train_link,
    train_place,
)
from ontograft.place import fitting, train
from ontograft.place.adaptation import AdaptationFitter
from ontograft.place.protocol import split_off
from ontograft.training import Budget
from ontograft.training.record import TrainingRecord


@pytest.fixture(scope="module")
def model(food, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    with pytest.MonkeyPatch.context() as patch:
        # On sixty held-out terms the ranker's verdict is a toss-up, and these tests need a gain.
        patch.setattr("ontograft.training.folder.ModelDraft.judge", lambda *_: True)
        result = train_place(food, folder, budget=Budget(epochs=2))
    assert result.after > result.before
    return folder


def trained_ids(model):
    return set(TrainingRecord.read(model).term_ids)


def test_a_moved_model_brings_its_ranker(food, model, tmp_path, monkeypatch):
    moved = shutil.copytree(model, tmp_path / "moved")
    monkeypatch.setenv("ONTOGRAFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delattr(fitting, "fit_ranker")
    sheet = [Term("", "pomelo", "A very large citrus fruit.")]
    [placement] = Placer(food, moved).place_all(sheet, independent=True)
    assert placement.best.parent.label == "citrus fruit"


def test_the_second_pass_learns_only_from_terms_that_training_left_out(food, model, monkeypatch):
    episodes, build = [], fitting.build_examples
    monkeypatch.setattr(
        fitting, "build_examples", lambda some, *rest: episodes.extend(some) or build(some, *rest)
    )
    [placement] = Placer(food, model).place_all(["oolong tea"], independent=True)
    assert placement.best.parent.label == "tea"
    fresh = {query.id for episode in episodes if episode.is_unseen for query in episode.queries}
    assert fresh == food.terms.keys() - trained_ids(model)


def test_a_sheet_weighs_the_tuned_encoder_on_terms_that_training_left_out(food, model, monkeypatch):
    corrected, fit = [], AdaptationFitter._correction
    monkeypatch.setattr(
        AdaptationFitter, "_correction", lambda *args: corrected.append(args[1]) or fit(*args)
    )
    assert Placer(food, model).place("oolong tea").best.parent.label == "tea"
    unseen = [id for id in food.terms.keys() - trained_ids(model) if food.terms[id].parents]
    assert [len(examples.targets) for examples in corrected] == [len(unseen)]


def test_terms_that_the_model_has_seen_are_not_scored_or_learnt_from(food, model):
    seen = sorted(trained_ids(model))
    with pytest.raises(OntograftError, match="was trained on 5 of the queries"):
        evaluate_place(split_off(food, seen[-5:]), model)
    with pytest.raises(OntograftError, match="too few to fit a ranker"):
        Placer(food.with_terms(food.terms[id] for id in seen), model).place("oolong tea")


def test_the_base_runs_in_the_precision_that_was_asked_for(food, model):
    assert Placer(food, Encoder(model, precision="fp32")).engine.encoder.precision == "fp32"


def test_a_trained_model_is_no_base(food, model, tmp_path):
    with pytest.raises(OntograftError, match="start from its base"):
        train_place(food, tmp_path / "again", model=model)


def test_a_model_does_not_replace_the_base_that_it_needs(food, tmp_path):
    train_link(food, base := tmp_path / "base", budget=Budget(steps=1))
    with pytest.raises(OntograftError, match="is an input"):
        train_place(food, base, model=base)


def test_training_for_another_job_does_not_hide_what_was_seen(food, model, tmp_path):
    train_link(food, tmp_path / "both", model=model, budget=Budget(steps=1))
    with pytest.raises(OntograftError, match="was trained on 5 of the queries"):
        evaluate_place(split_off(food, sorted(trained_ids(model))[-5:]), tmp_path / "both")


def test_a_model_that_does_not_help_the_ranker_is_a_plain_one(food, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "_improves_ranker", lambda draft, *_: draft.judge("right", 0.6, 0.5))
    assert not train_place(food, tmp_path / "m", budget=Budget(steps=3)).improved
    assert Placer(food, tmp_path / "m").engine.encoders.tuned is None


def test_too_few_terms(tmp_path):
    tea = Ontology([Term("a", "tea"), Term("b", "oolong", parents=("a",))])
    with pytest.raises(OntograftError, match="at least 150 terms that have a parent"):
        train_place(tea, tmp_path / "m")
    assert not list(tmp_path.iterdir())
