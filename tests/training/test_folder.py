import errno
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
from transformers import DistilBertConfig, DistilBertModel

from ontograft import OntograftError, training
from ontograft.encoding import Encoder
from ontograft.training import Budget, TrainingSettings, train

# What a folder holds does not depend on the precision. test_commands.py saves one in each.
pytestmark = [
    pytest.mark.usefixtures("precision"),
    pytest.mark.parametrize("precision", ["fp32"], indirect=True),
]
TEXTS = ["a b c", "d", "e f g h i j k l m n o p"]


@pytest.fixture
def run(tiny_model, make_job, tmp_path):
    def run(job=None, model=tiny_model, **settings):
        options = {"settings": TrainingSettings(**settings), "budget": Budget(epochs=3)}
        return train(job or make_job(), tmp_path / "m", model=model, **options)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def has_same_weights(first, second):
    first, second = (load_file(folder / "model.safetensors") for folder in (first, second))
    return all(np.array_equal(first[name], second[name]) for name in second)


@pytest.mark.parametrize("pooling", ["mean", "cls", "last"])
def test_sentence_transformers_gives_the_same_vectors(run, tmp_path, pooling):
    run(pooling=pooling, prompt={"query": "q ", "default": "z {text}"}, max_tokens=9)
    ours, theirs = Encoder(tmp_path / "m"), SentenceTransformer(str(tmp_path / "m"))
    for role in (None, "query", "document"):
        cosines = ours.encode(TEXTS, role=role) * theirs.encode(TEXTS, prompt_name=role)
        np.testing.assert_allclose(cosines.sum(axis=1), 1, atol=1e-3)


def test_a_base_with_a_dense_head_and_joined_poolings_keeps_them(
    run, make_job, tiny_model, tmp_path
):
    pooling = Pooling(32, ("max", "weightedmean", "mean_sqrt_len_tokens"))
    modules = [Transformer(str(tiny_model)), pooling, Dense(96, 8)]
    SentenceTransformer(modules=modules).save(str(tmp_path / "base"), create_model_card=False)
    result = run(model=tmp_path / "base")
    assert make_job.score(Encoder(tmp_path / "m")) == pytest.approx(result.after, abs=0.01)
    theirs = SentenceTransformer(str(tmp_path / "m"))
    assert make_job.score(theirs) == pytest.approx(result.after, abs=0.01)


def test_a_truncated_base_is_trained_and_saved_so(run, make_job, tiny_model, tmp_path):
    base = SentenceTransformer(str(tiny_model), truncate_dim=8)
    base.save(str(tmp_path / "base"), create_model_card=False)
    result = run(model=tmp_path / "base")
    for model in Encoder(tmp_path / "m"), SentenceTransformer(str(tmp_path / "m")):
        assert model.encode(TEXTS).shape == (3, 8)
    assert make_job.score(Encoder(tmp_path / "m")) == pytest.approx(result.after, abs=0.01)


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_on_windows_no_encoder_locks_a_folder_that_training_replaces(
    run, make_job, tiny_model, tmp_path, windows_files, kind
):
    base, held = shutil.copytree(tiny_model, tmp_path / "base"), []
    if kind == "distilbert":
        config = DistilBertConfig(vocab_size=200, dim=32, hidden_dim=32, n_layers=2, n_heads=2)
        DistilBertModel(config).save_pretrained(base)

    def finish(draft):
        held.append(Encoder(draft.path))
        held[-1].encode(TEXTS, cache=False)
        draft.judge("hits", 0.5, 0.4)  # Which writes the weights again.

    run(make_job(None, finish), model=base)
    held.append(Encoder(tmp_path / "m"))
    expected = held[-1].encode(TEXTS, cache=False)
    assert run(model=tmp_path / "m").improved
    assert np.array_equal(held[-1].encode(TEXTS, cache=False), expected)


def test_another_architecture_is_saved_with_its_graph(run, make_job, tiny_model, tmp_path):
    shutil.copytree(tiny_model, tmp_path / "base")
    config = DistilBertConfig(vocab_size=200, dim=32, hidden_dim=32, n_layers=2, n_heads=2)
    DistilBertModel(config).save_pretrained(tmp_path / "base")
    result = run(model=tmp_path / "base", top_layers=1)
    assert result.improved and list((tmp_path / "m" / "openvino").glob("*.xml"))
    assert make_job.score(Encoder(tmp_path / "m")) == pytest.approx(result.after, abs=0.005)


def test_an_unknown_model_is_named(run, tmp_path):
    with pytest.raises(OntograftError, match="missing: no such model"):
        run(model=tmp_path / "missing")


def test_sentence_transformers_refuses_mask_pooling(run, tmp_path):
    run(pooling="mask")
    assert Encoder(tmp_path / "m").settings.pooling == "mask"
    with pytest.raises(ValueError, match="mask"):
        SentenceTransformer(str(tmp_path / "m"))


def test_the_job_adds_files_and_metadata_before_the_folder_appears(run, make_job, tmp_path):
    def finish(draft):
        assert not (tmp_path / "m").exists()
        np.save(draft.path / "ranker.npy", Encoder(draft.path).encode(TEXTS))
        draft.job["trained_on"] = ["EX:1"]

    result = run(make_job(finish=finish))
    encoder = Encoder(tmp_path / "m")
    assert encoder.settings.job == {"name": "letters", "trained_on": ["EX:1"]}
    np.testing.assert_array_equal(np.load(tmp_path / "m" / "ranker.npy"), encoder.encode(TEXTS))
    assert json.loads((tmp_path / "m" / "ontograft.json").read_text())["format_version"] == 2
    assert len({path.stat().st_mode for path in contents(tmp_path / "m")}) == 1
    card = (tmp_path / "m" / "README.md").read_text()
    assert f"| gap | {result.before:.4f} | {result.after:.4f} |" in card and "pairs: `12`" in card


def test_no_gain_saves_the_base_and_says_so(run, make_job, tiny_model, tmp_path, caplog):
    assert not run(make_job(lambda model: 0.5)).improved
    assert has_same_weights(tmp_path / "m", tiny_model)
    assert "did not beat" in caplog.text
    assert "did not beat" in (tmp_path / "m" / "README.md").read_text()


@pytest.mark.parametrize("after", [0.4, 0.6])
def test_the_job_may_give_the_verdict(run, make_job, tiny_model, tmp_path, after):
    def finish(draft):
        Encoder(draft.path).encode(TEXTS)  # Cached vectors must not outlive the weights.
        draft.judge("hits", 0.5, after)

    result = run(make_job(None, finish))
    assert (result.metric, result.after, result.improved) == ("hits", after, after > 0.5)
    assert has_same_weights(tmp_path / "m", tiny_model) != result.improved
    vectors = (Encoder(folder).encode(TEXTS) for folder in (tmp_path / "m", tiny_model))
    assert np.allclose(*vectors, atol=1e-4) != result.improved


def test_a_new_model_replaces_the_old_one_and_keeps_the_users_files(run, make_job, tmp_path):
    run(make_job(finish=lambda draft: (draft.path / "ranker.json").touch()))
    (tmp_path / "m" / "notes.txt").write_text("mine")
    run(model=tmp_path / "m")
    assert (tmp_path / "m" / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "m" / "ranker.json").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


@pytest.mark.parametrize("name", ["m", "m/thesis.tex"])
def test_what_is_not_a_model_is_never_replaced(run, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(OntograftError, match="not an ontograft model"):
        run()
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_full_disk_loses_neither_the_old_model_nor_the_training(run, make_job, tmp_path):
    def fill(draft):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(make_job(learning_rate=1e-4))
    old = contents(tmp_path / "m")
    with pytest.raises(OntograftError, match=r"cannot write .*m: No space left"):
        run(make_job(finish=fill))
    assert contents(tmp_path / "m") == old
    assert run(make_job(lambda model: pytest.fail("trained again"))).improved


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setattr(training, "find_spec", lambda name: None)
    with pytest.raises(OntograftError, match=r"pip install '\.\[train\]'"):
        from ontograft.training import train  # noqa: F401
