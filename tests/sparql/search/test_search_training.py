import json
import shutil

import numpy as np
import pytest
from scipy.optimize import check_grad

from ontograft import InputError, OntograftError, QuerySearch, evaluate_sparql, train_sparql
from ontograft.errors import OptionError
from ontograft.sparql.search import fitting
from ontograft.sparql.split_files import read_split, write_split
from ontograft.sparql.square import SquareSettings
from ontograft.sparql.tuning import square_recipe, syntax_labels
from ontograft.training import Budget, Epoch
from ontograft.training.record import TrainingRecord

pytestmark = pytest.mark.usefixtures("few_draws")


def test_training_learns_that_two_predicates_are_inverses(trained, tiny_encoder, labelled):
    queries = read_split(labelled / "test.jsonl").queries

    def confidence(model):
        found = QuerySearch(model).similar(queries, k=47)[0]
        return {match.place: match.confidence for match in found}

    before, after = confidence(tiny_encoder), confidence(trained)
    assert before[2] < 0.5 < after[2]
    assert max(value for place, value in after.items() if place > 2) < 0.5


def test_the_same_run_gives_the_same_folder(trained, labelled, tiny_model, tmp_path):
    options = {"validation": labelled / "valid.jsonl", "model": tiny_model}
    train_sparql(labelled / "train.jsonl", tmp_path / "m", budget=Budget(epochs=2), **options)
    for name in ("search.npz", "ontograft.json", "training.json"):
        assert (tmp_path / "m" / name).read_bytes() == (trained / name).read_bytes()


@pytest.mark.parametrize("recipe", ["default", "square", "syntax"])
def test_each_recipe_trains_from_anchor_files(recipe, labelled, tiny_model, tmp_path):
    for part in ("train", "valid"):
        write_split(read_split(labelled / f"{part}.jsonl"), tmp_path / f"g-{part}.json")
    options = {"recipe": recipe, "model": tiny_model, "budget": Budget(steps=1)}
    assert train_sparql(tmp_path / "g-train.json", tmp_path / "m", **options).steps == 1
    report = json.loads((tmp_path / "m" / "training.json").read_text())
    assert (report["data"]["queries"], report["data"]["validation queries"]) == (120, 60)
    settings = QuerySearch(tmp_path / "m").settings
    assert (settings.residual is None) == (settings.blend == (0, 0, 1)) == (recipe != "default")


def test_squares_settings_reach_the_trainer(labelled, tiny_model, tmp_path):
    settings = SquareSettings(learning_rate=1e-3, temperature=0.1, bank_steps=0)
    options = {"settings": settings, "model": tiny_model, "budget": Budget(steps=1)}
    with pytest.raises(OptionError, match="square and syntax"):
        train_sparql(labelled / "train.jsonl", tmp_path / "m", **options)
    stage, _ = square_recipe(read_split(labelled / "train.jsonl"), settings)
    assert (stage.learning_rate, stage.losses[0].temperature, stage.bank_steps) == (1e-3, 0.1, None)


def test_square_has_four_verified_negatives_and_mines_every_second_epoch(labelled, tiny_encoder):
    split = read_split(labelled / "train.jsonl")
    stage, _ = square_recipe(split)
    overlaps, places = (
        split.against_all(np.arange(120)),
        {q: n for n, q in enumerate(split.queries)},
    )
    mined = []
    for number in range(4):
        epoch = Epoch(number, 0, tiny_encoder, np.random.default_rng(number))
        examples = stage.examples(epoch)
        mined.append(bool(epoch.memory))
        assert len(examples) == 90
        for example in examples:
            own = overlaps[places[example.anchor]]
            assert [own[places[text]] for text in example.negatives] == [0] * 4
            assert [own[places[text]] for text in example.positives] == [1]
            assert {places[text] for text in example.known} == set(np.flatnonzero(own))
    assert mined == [False, True, False, True]


def test_the_control_pairs_queries_by_their_algebra(labelled):
    split = read_split(labelled / "train.jsonl")
    pairs = syntax_labels(split, 0).stored
    positives = pairs.where(pairs.jaccard >= 0.8)
    assert len(positives.first) == 180
    assert split.answers.jaccard(positives.first, positives.second).mean() < 0.5


def test_validation_never_teaches(labelled, tiny_model, tmp_path):
    data = labelled / "train.jsonl"
    with pytest.raises(InputError, match="validation queries too"):
        train_sparql(data, tmp_path / "m", validation=data, model=tiny_model)
    with pytest.raises(InputError, match="too few"):
        train_sparql(read_split(data).subset(np.arange(4)), tmp_path / "m", model=tiny_model)
    train_sparql(data, tmp_path / "m", model=tiny_model, budget=Budget(steps=1))
    assert 72 <= len(TrainingRecord.read(tmp_path / "m").queries) <= 102


@pytest.mark.parametrize(("queries", "taught", "calibrated"), [(120, 90, True), (24, 18, False)])
def test_one_shared_answer_is_no_calibration(
    queries, taught, calibrated, labelled, tiny_model, tmp_path
):
    data = read_split(labelled / "train.jsonl").subset(np.arange(queries))
    write_split(read_split(labelled / "valid.jsonl").subset(np.arange(8)), tmp_path / "valid.json")
    options = {"model": tiny_model, "budget": Budget(steps=1)}
    train_sparql(data, tmp_path / "m", validation=tmp_path / "valid.json", **options)
    settings = QuerySearch(tmp_path / "m").settings
    assert len(TrainingRecord.read(tmp_path / "m").queries) == taught
    assert (settings.threshold is not None) == calibrated


def test_an_empty_split_beside_the_others_is_passed_over(labelled, tiny_model, tmp_path, caplog):
    for part in ("train", "test"):
        write_split(read_split(labelled / f"{part}.jsonl"), tmp_path / f"g-{part}.json")
    nothing = read_split(labelled / "valid.jsonl").subset(np.arange(0))
    write_split(nothing, tmp_path / "g-valid.json", pair_file=True)
    options = {"model": tiny_model, "budget": Budget(steps=1)}
    train_sparql(tmp_path / "g-train.json", tmp_path / "m", **options)
    assert "g-valid.json has no queries" in caplog.text
    found = evaluate_sparql(tmp_path / "g-test.json", tmp_path / "m")
    assert found.scores["hits1"] == 1
    assert found.leaks == {"test_queries_in_train": 0, "test_queries_in_model": 0}
    with pytest.raises(InputError, match="the split has no queries"):
        evaluate_sparql(tmp_path / "g-valid.json", tiny_model)


def test_a_model_keeps_its_base_and_knows_what_that_saw(trained, labelled, tmp_path):
    data, options = labelled / "test.jsonl", {"model": trained, "budget": Budget(steps=1)}
    with pytest.raises(OntograftError, match="is an input"):
        train_sparql(data, trained, **options)
    train_sparql(data, tmp_path / "m", **options)
    assert TrainingRecord.read(tmp_path / "m").queries > TrainingRecord.read(trained).queries


def test_a_damaged_or_newer_model_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "m")
    (folder / "search.npz").write_bytes(b"cut")
    with pytest.raises(InputError, match="missing or damaged"):
        QuerySearch(folder)
    settings = json.loads((folder / "ontograft.json").read_text())
    settings["job"]["version"] += 1
    (folder / "ontograft.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match="train it again"):
        QuerySearch(folder)


def test_the_gradient_is_that_of_the_loss():
    overlaps = np.array([[1, 0.9, 0.3, 0], [0, 0.5, 0, 0]])
    error = check_grad(
        lambda scores: fitting._loss(scores.reshape(2, 4), overlaps)[0],
        lambda scores: fitting._gradient(scores.reshape(2, 4), overlaps).ravel(),
        np.random.default_rng(0).normal(size=8),
    )
    assert error < 1e-5
