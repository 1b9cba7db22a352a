import logging
import time
from dataclasses import replace

import numpy as np
import pytest

from ontograft import OntograftError
from ontograft.encoding import Encoder
from ontograft.training import (
    DPO,
    Budget,
    Example,
    HardNegatives,
    InfoNCE,
    PoincareTriplet,
    TrainingSettings,
    Triplet,
    train,
)

pytestmark = pytest.mark.usefixtures("precision")


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def scripted(*scores):
    remaining = iter(scores)
    return lambda model: next(remaining)


def interrupted(job, at, error=KeyboardInterrupt):
    """The job, stopped when it is asked for its losses for the `at`th time."""
    calls = iter(range(10**6))
    *earlier, stage = job.stages

    def losses(epoch):
        if next(calls) == at:
            raise error
        return stage.losses_in(epoch)

    return replace(job, stages=[*earlier, replace(stage, losses=losses)])


@pytest.mark.parametrize(
    "losses", [[InfoNCE()], [Triplet(), PoincareTriplet(weight=0.1)], [DPO(beta=5)]], ids=repr
)
def test_it_learns_and_the_saved_model_has_the_best_score(tiny_model, make_job, tmp_path, losses):
    result = train(
        make_job(losses=losses), tmp_path / "m", model=tiny_model, budget=Budget(epochs=12)
    )
    assert result.improved and result.after > result.before + 0.02
    assert result.after == max(score for _, score in result.history)
    assert make_job.score(Encoder(tmp_path / "m")) == pytest.approx(result.after, abs=0.01)
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_it_stops_early_and_keeps_the_best_weights_not_the_last(tiny_model, make_job, tmp_path):
    seen, scores = [], scripted(0, 1, 3, 2, 3, 9)

    def score(model):
        seen.append(model.encode(make_job.anchors))
        return scores(model)

    job = make_job(score, patience=2)
    result = train(job, tmp_path / "m", model=tiny_model, budget=Budget(epochs=9))
    assert (result.steps, result.after) == (12, 3)
    saved = Encoder(tmp_path / "m").encode(make_job.anchors)
    assert np.argmin([abs(vectors - saved).max() for vectors in seen]) == 2


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (TrainingSettings(train_embeddings=True), KeyboardInterrupt),
        (TrainingSettings(top_layers=1), KeyboardInterrupt),
        (TrainingSettings(checkpoint_seconds=0), MemoryError),  # No chance to save, as in a kill.
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(
    tiny_model, make_job, tmp_path, caplog, settings, error
):
    miner, pairs = HardNegatives(count=2, hardest=2, every=3), make_job().stages[0].examples(None)
    pairs = [replace(example, negatives=()) for example in pairs]
    job = make_job(examples=lambda epoch: miner(pairs, epoch, make_job.matches), dropout=True)
    [stage] = job.stages
    stages = [replace(stage, share=0.3, validate=False), replace(stage, bank_steps=2)]
    job = replace(job, stages=stages)
    options = {"model": tiny_model, "settings": settings, "budget": Budget(steps=20)}
    whole = train(job, tmp_path / "whole", **options)
    for stop in (8, 9):
        with pytest.raises(error):
            train(interrupted(job, stop, error), tmp_path / "cut", **options)
    assert not (tmp_path / "cut").exists()
    with caplog.at_level(logging.INFO, "ontograft"):
        resumed = train(job, tmp_path / "cut", **options)
    assert "Resuming from step 12" in caplog.text
    assert whole.improved and resumed.history == whole.history
    for name in ("model.safetensors", "training.json", "README.md"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    "change",
    [{"learning_rate": 1e-3}, {"digest": "other"}, {"examples": lambda _: [Example("a", ["b"])]}],
)
def test_another_runs_checkpoint_is_neither_resumed_nor_lost(
    tiny_model, make_job, tmp_path, caplog, change
):
    options = {"model": tiny_model, "budget": Budget(epochs=2)}
    with pytest.raises(KeyboardInterrupt):
        train(interrupted(make_job(), 5), tmp_path / "m", **options)
    [checkpoint] = (tmp_path / "m.checkpoints").iterdir()
    with caplog.at_level(logging.INFO, "ontograft"):
        train(make_job(**change), tmp_path / "m", **options)
    assert "other settings or data" in caplog.text and "Resuming" not in caplog.text
    assert checkpoint.exists()


def test_a_damaged_checkpoint_is_reported_and_training_starts_afresh(
    tiny_model, make_job, tmp_path, caplog
):
    options = {"model": tiny_model, "budget": Budget(epochs=2)}
    with pytest.raises(KeyboardInterrupt):
        train(interrupted(make_job(), 5), tmp_path / "m", **options)
    [checkpoint] = (tmp_path / "m.checkpoints").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert train(make_job(), tmp_path / "m", **options).steps == 6
    assert "damaged" in caplog.text


def test_a_write_that_fails_leaves_the_last_checkpoint_whole(tiny_model, make_job, tmp_path):
    resource = pytest.importorskip("resource")
    options = {"model": tiny_model, "budget": Budget(epochs=2)}
    with pytest.raises(KeyboardInterrupt):
        train(interrupted(make_job(), 5), tmp_path / "m", **options)
    files = {path: path.read_bytes() for path in (tmp_path / "m.checkpoints").iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OntograftError, match=r"cannot write .*checkpoint: .*too large"):
            train(make_job(), tmp_path / "m", **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files == {path: path.read_bytes() for path in (tmp_path / "m.checkpoints").iterdir()}


def test_the_seed_decides_the_weights(tiny_model, make_job, tmp_path):
    for seed in (0, 1):
        train(
            make_job(None),
            tmp_path / str(seed),
            model=tiny_model,
            budget=Budget(steps=2),
            seed=seed,
        )
    assert weights(tmp_path / "0") != weights(tmp_path / "1")


def test_accumulated_batches_act_as_one(tiny_model, make_job, tmp_path):
    def trained(size, accumulate, examples):
        job = make_job(None, losses=[Triplet()], batch_size=size, accumulate=accumulate)
        result = train(job, tmp_path / "m", model=tiny_model, budget=Budget(steps=3))
        assert result.examples == examples
        return Encoder(tmp_path / "m", precision="fp32").encode(make_job.anchors)

    whole, accumulated, apart = trained(12, 1, 36), trained(5, 3, 36), trained(5, 1, 12)
    assert np.linalg.norm(accumulated - whole) < np.linalg.norm(apart - whole) / 10


@pytest.mark.parametrize(("step", "scoring"), [(10, 2), (10, 40), (30, 10)])
def test_minutes_cover_set_up_validation_and_the_jobs_own_work(
    tiny_model, make_job, tmp_path, monkeypatch, step, scoring
):
    now, shares = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def spend(seconds, answer=None):
        now[0] += seconds
        return answer

    def losses(epoch):
        shares.append(epoch.progress)
        return spend(step * (epoch.number > 0), [InfoNCE()])

    job = make_job(lambda _: spend(scoring, now[0]), lambda _: spend(50), reserve=50, losses=losses)
    result = train(job, tmp_path / "m", model=tiny_model, budget=Budget(minutes=10, started=-150))
    assert 150 + now[0] == pytest.approx(600, rel=0.05)
    assert result.history[-1][0] == result.steps and max(shares) > 0.7
    assert scoring * (len(result.history) - 1) < 0.15 * result.seconds


def test_a_spent_budget_saves_the_base(tiny_model, make_job, tmp_path, caplog):
    result = train(make_job(), tmp_path / "m", model=tiny_model, budget=Budget(minutes=1e-6))
    assert (result.steps, result.improved) == (0, False) and "no time to train" in caplog.text


def test_a_loss_that_is_not_finite_harms_no_model_or_checkpoint(tiny_model, make_job, tmp_path):
    options = {"model": tiny_model, "budget": Budget(epochs=3)}
    train(make_job(), tmp_path / "m", **options)
    job = make_job(losses=lambda epoch: [InfoNCE(temperature=0.05 * (epoch.number < 1))])
    with pytest.raises(KeyboardInterrupt):
        train(interrupted(job, 4), tmp_path / "m", **options)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(OntograftError, match="loss is no longer finite"):
        train(job, tmp_path / "m", **options)
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda make, run: run(make()), "needs a budget"),
        (lambda make, run: run(make(examples=lambda _: [], epochs=1)), "no examples"),
        (lambda make, run: run(make(lambda _: float("nan"), epochs=1)), "gap is nan"),
        (lambda make, run: Budget(minutes=float("nan")), "minutes must be"),
        (lambda make, run: make(batch_size=0), "batch_size must be"),
    ],
)
def test_bad_requests(tiny_model, make_job, tmp_path, attempt, message):
    with pytest.raises(OntograftError, match=message):
        attempt(make_job, lambda job: train(job, tmp_path / "m", model=tiny_model))
    assert not list(tmp_path.iterdir())
