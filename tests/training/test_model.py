import csv

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from ontograft import Ontology, Term
from ontograft.encoding import Encoder
from ontograft.training import Example, InfoNCE, TrainingSettings, model
from ontograft.training.devices import Devices
from ontograft.training.examples import cut_batches
from ontograft.training.packed import drop_out
from ontograft.training.step import embed_batch

pytestmark = pytest.mark.usefixtures("precision")
TEXTS = ["a b c", "d", "e f g", "", "h i j k l m n o p q", "d"]


def load(folder, training=None, **options):
    settings = Encoder(folder, **options).settings
    return model.TrainableEncoder(folder, settings, training or TrainingSettings(), Devices())


def one_batch(examples):
    return cut_batches(examples, 99, np.random.default_rng(0))[0]


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("pooling", ["mean", "cls", "last", "mask"])
def test_training_and_inference_give_the_same_vectors(tiny_model, monkeypatch, pooling, packed):
    if not packed:
        monkeypatch.setattr(model, "can_pack", lambda _: False)
    prompt = {"query": "q {text} [MASK] z", "default": "[MASK] {text}"}
    encoder = Encoder(tiny_model, pooling=pooling, prompt=prompt)
    training = load(tiny_model, TrainingSettings(top_layers=1), pooling=pooling, prompt=prompt)
    for options in ({}, {"role": "query", "max_tokens": 9}):
        cosines = (training.encode(TEXTS, **options) * encoder.encode(TEXTS, **options)).sum(axis=1)
        assert cosines.min() > 0.9995


@pytest.mark.parametrize(("kind", "dropout"), [("bert", False), ("bert", True), ("roberta", False)])
def test_packing_gives_the_gradients_of_the_padded_model(tiny_model, monkeypatch, kind, dropout):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    # Dropout has its own path through attention. At these rates it drops nothing.
    sizes |= {"hidden_dropout_prob": 1e-12, "attention_probs_dropout_prob": 1e-12}
    config = AutoConfig.for_model(kind, num_hidden_layers=2, vocab_size=200, **sizes)
    transformer, gradients = AutoModel.from_config(config).eval(), []
    monkeypatch.setattr(model, "load_transformer", lambda *_: transformer)
    for packed in (True, False):
        monkeypatch.setattr(model, "can_pack", lambda _, packed=packed: packed)
        network = load(tiny_model)
        network.set_dropout(dropout)
        loss = network.embed(network.tokenize(TEXTS))[:, :3].square().sum()
        gradients.append(torch.autograd.grad(loss, list(network.weights.values())))
    torch.testing.assert_close(*gradients, atol=0.02, rtol=0.02)


def test_dropout_cut_from_noise_drops_its_share_and_never_the_same_values():
    ones, module = torch.ones(200, 500), torch.nn.Dropout(0.1)
    torch.manual_seed(0)
    first, second = drop_out(ones, module), drop_out(ones, module)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.002)
    assert torch.equal(drop_out(ones, module.eval()), ones)


def test_a_batch_past_the_memory_allowance_keeps_little_and_has_the_same_gradients(tiny_model):
    examples = one_batch([Example(f"{n} a " * 9, [f"{n} b " * 7]) for n in range(80)])
    gradients, kept = [], []
    for allowance in (1000, 0):
        network = load(tiny_model, TrainingSettings(activation_mb=allowance))
        network.set_dropout(True)
        torch.manual_seed(0)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor, sizes=sizes: sizes.append(tensor.numel()) or tensor, lambda t: t
        ):
            loss = InfoNCE()(embed_batch(examples, network, Devices()))
        gradients.append(torch.autograd.grad(loss, list(network.weights.values())))
        kept.append(sum(sizes))
    torch.testing.assert_close(*gradients)
    assert kept[1] < kept[0] / 20


@pytest.mark.parametrize(("megabytes", "runs"), [(1, 1), (0, 3)])
def test_frozen_layers_run_once_while_their_cache_has_room(tiny_model, megabytes, runs):
    network = load(tiny_model, TrainingSettings(top_layers=1, layer_cache_mb=megabytes))
    calls = []
    network.transformer.encoder.layer[0].intermediate.register_forward_hook(
        lambda *_: calls.append(1)
    )
    for _ in range(3):
        network.encode(TEXTS)
    assert len(calls) == runs
    assert all(name.startswith("encoder.layer.1.") for name in network.weights)


def test_a_text_is_encoded_once_unless_it_is_its_own_dropout_view(tiny_model):
    network = load(tiny_model)
    network.set_dropout(True)
    batch = embed_batch([Example("a", ["b"]), Example("b", ["c"])], network, Devices())
    assert torch.equal(batch.anchors[1], batch.candidates[0])
    batch = embed_batch([Example("a", ["a"])], network, Devices())
    assert not torch.equal(batch.anchors[0], batch.candidates[0])


def test_true_matches_are_no_negatives(tiny_model, cases):
    with (cases / "10-false-negatives.tsv").open() as stream:
        _, *edges = csv.reader(stream, delimiter="\t")
    names = {name for edge in edges for name in edge}
    ontology = Ontology(Term(n, n, parents=tuple(p for c, p in edges if c == n)) for n in names)
    examples = one_batch([Example(c, [p], ["food"], ontology.ancestors(c)) for c, p in edges])
    batch = embed_batch(examples, load(tiny_model), Devices())
    parents = list(dict.fromkeys(example.positives[0] for example in examples))
    rivals = {
        (example.anchor, parent)
        for example, true in zip(examples, batch.true, strict=True)
        for parent, is_true in zip(parents, true, strict=True)
        if not is_true
    }
    expected = {(name, "vegetable") for name in ("apple", "pear", "fruit")}
    assert rivals == expected | {("vegetable", "fruit")}
    assert not batch.negative.any()
