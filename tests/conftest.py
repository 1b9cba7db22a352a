import json
import os
import string
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["ONTOGRAFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def cases():
    """Small model-written inputs, described in CASES.md."""
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A two-layer BERT with random weights, which spells words letter by letter. Do not edit it."""
    import numpy as np
    from safetensors.numpy import save_file
    from tokenizers import BertWordPieceTokenizer

    folder, width = tmp_path_factory.mktemp("tiny-model"), 32
    letters = string.ascii_lowercase + string.digits
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*specials, *string.punctuation, *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = BertWordPieceTokenizer({token: id for id, token in enumerate(tokens)})
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "bert",
        "vocab_size": len(tokens),
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
        "max_position_embeddings": 128,
    }
    (folder / "config.json").write_text(json.dumps(config))

    random, weights = np.random.default_rng(0), {}
    for kind, rows, size in [
        ("word", len(tokens), 1),
        ("position", 128, 0.3),
        ("token_type", 2, 0.1),
    ]:
        weights[f"embeddings.{kind}_embeddings.weight"] = random.normal(0, size, (rows, width))
    shapes = {f"attention.self.{part}": (width, width) for part in ("query", "key", "value")} | {
        "attention.output.dense": (width, width),
        "intermediate.dense": (2 * width, width),
        "output.dense": (width, 2 * width),
    }
    norms = ["embeddings"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        norms += [f"{layer}.attention.output", f"{layer}.output"]
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = random.normal(0, 0.1, shape)
            weights[f"{layer}.{name}.bias"] = random.normal(0, 0.02, shape[0])
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, width)
        weights[f"{name}.LayerNorm.bias"] = random.normal(0, 0.02, width)
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder
