import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontograft.training import Epoch, Example, HardNegatives
from ontograft.training.examples import cut_batches, pack_batches, unpack_batches

texts = st.lists(st.text(max_size=2), max_size=3)
examples = st.builds(Example, st.text(max_size=2), texts, texts, texts, max_tokens=st.just(9))


@given(st.lists(examples, max_size=9), st.integers(1, 4))
def test_batches_hold_every_example_and_survive_a_checkpoint(some, size):
    batches = cut_batches(some, size, np.random.default_rng(0))
    assert all(0 < len(batch) <= size for batch in batches)
    flat = sorted((e.anchor, e.positives, e.negatives) for batch in batches for e in batch)
    assert flat == sorted((e.anchor, e.positives, e.negatives) for e in some)
    assert unpack_batches(pack_batches(batches)) == batches


def test_a_batch_holds_one_group():
    some = [Example(f"{group}{n}", ["x"], group=group) for group in "ab" for n in range(5)]
    for batch in cut_batches(some, 4, np.random.default_rng(0)):
        assert len({example.anchor[0] for example in batch}) == 1


def test_one_text_in_place_of_a_list_is_refused():
    with pytest.raises(TypeError):
        Example("apple", "fruit")


class Dial:
    """Puts the text "17" at 17 degrees."""

    calls = 0

    def encode(self, texts, *, role=None, max_tokens=None):
        self.calls += 1
        angles = np.radians([float(text) for text in texts])
        return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def test_mining_follows_its_schedule_and_never_picks_a_true_match():
    miner, model, memory = HardNegatives(2, 2, hard_share=1, start=1, every=2), Dial(), {}
    some = [Example("0", ["1"], known=["2"]), Example("0", ["3"])]
    pool, mined_in = [str(n) for n in range(90)], []
    for number in range(4):
        calls = model.calls
        drawn = miner(some, Epoch(number, 0, model, np.random.default_rng(number), memory), pool)
        mined_in += [number] * (model.calls > calls)
        for example in drawn:
            assert len(set(example.negatives) - {"0", "1", "2", "3"}) == 2
            assert (set(example.negatives) == {"4", "5"}) == (number > 0)
    assert mined_in == [1, 3]


def test_listed_negatives_are_the_pool():
    epoch = Epoch(0, 0, Dial(), np.random.default_rng(0))
    [drawn] = HardNegatives(1, 1, 1)([Example("0", ["1"], ["80", "30", "60"])], epoch, ["2"])
    assert drawn.negatives == ["30"]
