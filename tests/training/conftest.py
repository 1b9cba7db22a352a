import string

import pytest

from ontograft.training import Example, InfoNCE, Job, Stage

FIRST, SECOND = "abcdefghijkl", "mnopqrstuvwx"


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """A tiny BERT with random weights, which reads letter by letter."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("stand-in")
    letters = string.ascii_lowercase + string.digits + string.punctuation
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 128}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=2, num_attention_heads=2, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def make_job():
    """Makes a job that pairs letters, which a random model cannot do until it has learnt to."""
    anchors = [f"{letter} y" for letter in FIRST]
    matches = [" ".join(letter * (1 + n % 3)) for n, letter in enumerate(SECOND)]

    def score(model):
        cosines = model.encode(anchors) @ model.encode(matches).T
        return cosines.diagonal().mean() - cosines.mean()

    def make(score=score, finish=None, digest="", reserve=0.0, **stage):
        pairs = [
            Example(a, [m], [matches[n - 1]])
            for n, (a, m) in enumerate(zip(anchors, matches, strict=True))
        ]
        stage = {
            "examples": lambda epoch: pairs,
            "losses": [InfoNCE()],
            "batch_size": 4,
            "learning_rate": 3e-3,
        } | stage
        data = {"pairs": len(pairs)}
        return Job("letters", [Stage(**stage)], score, "gap", data, digest, finish, reserve)

    make.anchors, make.matches, make.score = anchors, matches, score
    return make
