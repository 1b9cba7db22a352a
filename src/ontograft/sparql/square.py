"""SQuARE's settings. The defaults are those of its `configs/experiment.yaml`."""

from dataclasses import dataclass

from ontograft.errors import OptionError
from ontograft.runtime.config import require_positive


@dataclass(frozen=True)
class SquareSettings:
    """The settings of the recipes "square" and "syntax".

    Attributes:
        epochs, batch_size, learning_rate: Of AdamW.
        accumulate: Batches in a step.
        temperature: Of the InfoNCE loss.
        negatives: The labelled negatives of an anchor in a batch.
        hardest: How many of an anchor's negatives are mined.
        hard_share: The probability that a negative is a mined one.
        mining_start, mining_every: The first epoch that mines, from 1, and the epochs between two.
        bank_steps: The most steps between refreshes of the bank that leaves out easy negatives.
            With 0 there is none, and every negative is encoded with gradients.

    Raises:
        OptionError: If a value is out of range.

    Examples:
        >>> SquareSettings(learning_rate=1e-4).temperature
        0.05
    """

    epochs: int = 20
    batch_size: int = 4
    accumulate: int = 8
    learning_rate: float = 1e-5
    temperature: float = 0.05
    negatives: int = 4
    hardest: int = 8
    hard_share: float = 0.75
    mining_start: int = 2
    mining_every: int = 2
    bank_steps: int = 64

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "batch_size", "accumulate", "learning_rate", "temperature")
        require_positive(self, "negatives", "hardest", "mining_start", "mining_every")
        if not 0 <= self.hard_share <= 1:
            raise OptionError(f"hard_share must be from 0 to 1, not {self.hard_share}")
        if self.bank_steps < 0:
            raise OptionError(f"bank_steps must be 0 or more, not {self.bank_steps}")
