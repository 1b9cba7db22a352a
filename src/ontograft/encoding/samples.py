"""The texts that a faster precision is calibrated on and, apart from those, checked on.

They are the model-written lines of `calibration.txt`, from many fields.
"""

from pathlib import Path

import numpy as np

from ontograft.encoding.source import Source
from ontograft.encoding.tokens import Tokens

_CHECKED = 16
_RANDOM_TEXTS = 100


def checked_tokens(source: Source) -> list[Tokens]:
    return _tokens(source)[-_CHECKED:]


def calibration_ids(source: Source) -> list[list[int]]:
    """The lines, and texts of random tokens, which reach the rare words of any language."""
    texts = [tokens.ids for tokens in _tokens(source)[:-_CHECKED]]
    start, end = texts[0][0], texts[0][-1]
    random = np.random.default_rng(0)
    for number in range(_RANDOM_TEXTS):
        inner = random.integers(source.tokenize.vocabulary_size, size=(5, 9)[number % 2])
        texts.append([start, *inner.tolist(), end])
    return texts


def _tokens(source: Source) -> list[Tokens]:
    lines = Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8").splitlines()
    roles = sorted(source.settings.prompts) or [""]
    limit = max(source.settings.max_tokens, 128)
    return [
        source.tokenize([line], roles[n % len(roles)], limit)[0] for n, line in enumerate(lines)
    ]
