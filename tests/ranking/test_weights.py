from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ontograft
from ontograft.encoding import DEFAULT_MODEL
from ontograft.errors import InputError
from ontograft.ranking.mlp import MLP
from ontograft.ranking.weights import ModelWeights, WeightFile

PACKAGE = Path(ontograft.__file__).parent
SHIPPED = ["alignment", "checking", "discovery", "grounding", "place/whole_term", "sparql/search"]


@pytest.fixture
def saved(tmp_path):
    models = {
        "line": ModelWeights("A line.", "fitted", {"b": "set after the fit"}, {"a": 1.5, "b": -2}),
        "net": ModelWeights("A net.", "fitted", inputs=["a", "b"]),
    }
    path = tmp_path / "weights.json"
    layers = [np.array([[1], [2], [0.5]], np.float32)]
    WeightFile(path, "python fit.py", ["a corpus"], "an encoder", models).save({"net": MLP(layers)})
    return WeightFile.load(path)


def test_a_saved_file_gives_its_models_back(saved):
    assert saved.models["line"].set_directly == {"b": "set after the fit"}
    assert saved.linear("line", ["b", "unused", "a"]).weights == {"a": 1.5, "b": -2}
    assert saved.mlp("net", ["a", "b"])(np.array([[1, 10]])).tolist() == [21.5]


def test_a_weight_of_a_feature_that_is_gone_is_refused(saved):
    with pytest.raises(InputError, match=r"'line' weighs 'b', which is not .* `python fit\.py`"):
        saved.linear("line", ["a", "renamed"])


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (["b", "a"], "takes 'a' where 'b' is computed"),
        (["a"], "takes 2 features, not 1"),
        (["a", "b", "c"], "takes 2 features, not 3"),
    ],
)
def test_an_mlp_needs_the_same_features_in_the_same_order(saved, features, cause):
    with pytest.raises(InputError, match=cause):
        saved.mlp("net", features)


def test_a_name_added_without_a_refit_is_refused(saved):
    models = {"net": replace(saved.models["net"], inputs=["a", "b", "c"])}
    with pytest.raises(InputError, match="takes 2 features, not 3"):
        replace(saved, models=models).mlp("net", ["a", "b", "c"])


def test_another_version_is_refused(saved):
    saved.path.write_text(saved.path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="version 2"):
        WeightFile.load(saved.path)


@pytest.mark.parametrize("folder", SHIPPED)
def test_shipped_weights_say_how_they_were_made(folder):
    shipped = WeightFile.load(PACKAGE / folder / "weights.json")
    assert shipped.encoder == DEFAULT_MODEL
    assert shipped.data
    is_fitted = any(model.origin.startswith("fitted") for model in shipped.models.values())
    assert is_fitted == bool(shipped.command)
    if is_fitted:
        assert (Path(__file__).parents[2] / shipped.command.split()[1]).exists()
    for model in shipped.models.values():
        assert set(model.set_directly) <= set(model.weights)
