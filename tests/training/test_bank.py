from dataclasses import replace

import numpy as np
import pytest
import torch

from ontograft.encoding import Encoder
from ontograft.training import Example, InfoNCE, Margin, Stage, TrainingSettings, Triplet
from ontograft.training.bank import shortlist_batches
from ontograft.training.devices import Devices
from ontograft.training.examples import cut_batches
from ontograft.training.model import TrainableEncoder
from ontograft.training.step import StageOptimizer, embed_batch


@pytest.fixture
def network(tiny_model, monkeypatch):
    monkeypatch.setenv("ONTOGRAFT_PRECISION", "fp32")
    training = TrainingSettings(train_embeddings=True)
    return TrainableEncoder(tiny_model, Encoder(tiny_model).settings, training, Devices())


@pytest.fixture
def batches():
    """A positive shares two of its anchor's three letters, so some negatives are nearer."""
    random = np.random.default_rng(0)

    def text(length):
        return " ".join(random.choice(list("abcdefghijkl"), length))

    examples = [
        Example(f"{stem} m", [f"{stem} n", f"{stem} {text(2)}"], [text(3) for _ in range(30)])
        for stem in (text(2) for _ in range(12))
    ]
    return cut_batches(examples, 4, random)


def loss_and_gradients(network, batches, loss):
    optimizer = StageOptimizer(network, Stage(list, [loss]), Devices())
    value = optimizer.backward(batches, [loss], None)
    return value, torch.cat([weight.grad.flatten() for weight in network.weights.values()])


def negatives(batches):
    return sum(len(example.negatives) for batch in batches for example in batch)


@pytest.mark.parametrize("hard_only", [True, False])
def test_a_fresh_bank_gives_the_plain_loss_and_gradients(network, batches, hard_only):
    cosines = embed_batch(batches[0], network, Devices()).cosines
    loss = Margin(margin=1 - cosines.quantile(0.7).item(), hard_only=hard_only)
    short = shortlist_batches(batches, [loss], network)
    assert negatives(short) < 0.6 * negatives(batches)
    plain, cheap = (loss_and_gradients(network, each, loss) for each in (batches, short))
    assert plain[0] > 0 and cheap[0] == pytest.approx(plain[0], rel=1e-3)
    assert (cheap[1] - plain[1]).norm() < 1e-3 * plain[1].norm()


def test_infonce_without_its_easiest_negatives_has_nearly_the_plain_gradients(network, batches):
    cosines = embed_batch(batches[0], network, Devices()).cosines
    loss = InfoNCE(temperature=cosines.std().item() / 4)
    short = shortlist_batches(batches, [loss], network)
    assert negatives(short) < 0.6 * negatives(batches)
    plain, cheap = (loss_and_gradients(network, each, loss) for each in (batches, short))
    assert 0.9 * plain[0] < cheap[0] < plain[0]
    assert torch.cosine_similarity(cheap[1], plain[1], dim=0) > 0.99


def test_a_text_stays_if_any_loss_needs_it(network, batches):
    short = shortlist_batches(batches, [Margin(hard_only=True), Triplet()], network)
    assert negatives(short) == sum(
        text not in example.known for b in batches for example in b for text in example.negatives
    )


def test_a_batch_with_no_negative_stays_whole(network, batches):
    batch = [replace(example, negatives=[]) for example in batches[0]]
    for loss in (InfoNCE(), Margin()):
        assert shortlist_batches([batch], [loss], network) == [batch]
