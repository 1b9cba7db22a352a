import numpy as np
import pytest

from ontograft.errors import InputError
from ontograft.ranking.trees import BoostedTrees
from ontograft.ranking.weights import ModelWeights, WeightFile

lightgbm = pytest.importorskip("lightgbm")


def examples(seed, rows=900):
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, 4)).astype(np.float32)
    features[:, 3] = random.integers(0, 3, rows)
    return features, features[:, 0] * features[:, 1] + (features[:, 3] == 1)


@pytest.mark.parametrize("leaves", [2, 7, 16, 17, 32])
def test_scores_equal_lightgbm_s(leaves):
    settings = {"num_leaves": leaves, "min_data_in_leaf": 3, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(*examples(0)), 20)
    unseen, _ = examples(1)
    scores = BoostedTrees.from_lightgbm(booster.dump_model()).score(unseen.reshape(30, 30, 4))
    assert scores.shape == (30, 30)
    assert scores.ravel() == pytest.approx(booster.predict(unseen), abs=1e-5)


def test_trees_are_stored_with_their_features(tmp_path):
    features, targets = examples(0)
    trees = BoostedTrees.fit(features, targets, trees=40, settings={"objective": "regression"})
    assert np.corrcoef(trees.score(features), targets)[0, 1] > 0.9
    models = {"rank": ModelWeights("a score", "fitted", inputs=list("abcd"))}
    WeightFile(tmp_path / "weights.json", None, [], "an encoder", models).save({"rank": trees})
    stored = WeightFile.load(tmp_path / "weights.json")
    assert (stored.trees("rank", list("abcd")).score(features) == trees.score(features)).all()
    assert stored.trees("rank", list("abcd")).score(features[:0]).shape == (0,)
    with pytest.raises(InputError, match="takes 'a' where 'b' is computed"):
        stored.trees("rank", list("bacd"))


def test_what_the_arrays_cannot_hold_is_refused():
    features, targets = examples(0)
    with pytest.raises(ValueError, match="at most 32 leaves"):
        BoostedTrees.fit(
            features, targets, trees=1, settings={"num_leaves": 40, "min_data_in_leaf": 2}
        )
    features[0, 0] = np.nan
    with pytest.raises(ValueError, match="finite"):
        BoostedTrees.fit(features, targets, trees=1, settings={})
