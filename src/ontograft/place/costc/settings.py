"""CoSTC's settings. The defaults are the paper's, and each of its ablations is a field."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from ontograft.errors import OptionError
from ontograft.runtime.config import (
    parse_assignments,
    parse_settings,
    require_choice,
    require_positive,
)

PAPERS_POSITION = "{parent}\n{child}\n{sibling}"


@dataclass(frozen=True)
class CostcSettings:
    """The settings of `train_costc`. docs/costc.md pairs them with the paper's ablations.

    Attributes:
        prompt: The template around each text; its vector is the state at the mask.
        max_tokens: Replaces the model's limit on a text's length.
        position: The template of a position's text. It may leave out `{sibling}`.
        sibling: Whether a position's text has a random sibling, or always the same one.
        pretraining: Which texts are pre-trained on: queries and positions in "separate" batches
            or "hybrid" ones, one of the two kinds, or "none".
        pretraining_epochs, pretraining_batch_size, pretraining_learning_rate: Of pre-training.
        pretraining_share: Its part of a budget in minutes or steps.
        temperature: Of its InfoNCE loss.
        epochs, batch_size, learning_rate: Of matching.
        negatives: How many are sampled for each query.
        patience: Stop after this many validations without a gain.
        bank_steps: The most steps between refreshes of the bank that picks the pairs which count.
            With 0 there is none, and every pair is encoded with gradients.
        validation_positions: Validate on a fixed sample of this many positions.
        sampling: Without it, negatives are random and there is no hard mining.
        view: Whether negatives are "local" positions, "global" jumps, or both.
        balance: Whether the two kinds come in the share `ratio`, or in their natural shares.
        uniform: Whether local negatives are drawn evenly over their distance from the query.
        hard_mining: Whether only the pairs that are out of order count.
        ratio, ratio_step: The share of local negatives, and its rise in an epoch.
        margin, margin_step: The loss's margin, and its fall in an epoch.

    Raises:
        OptionError: If a value is out of range, or is not among the choices.

    Examples:
        >>> CostcSettings(hard_mining=False).negatives
        40
    """

    prompt: str = 'The meaning of "{text}" is [MASK]'
    max_tokens: int | None = None
    position: str = PAPERS_POSITION
    sibling: Literal["random", "fixed"] = "random"

    pretraining: Literal["separate", "hybrid", "query", "position", "none"] = "separate"
    pretraining_epochs: int = 5
    pretraining_batch_size: int = 64
    pretraining_learning_rate: float = 5e-5
    pretraining_share: float = 0.2
    temperature: float = 0.05

    epochs: int = 50
    batch_size: int = 4
    negatives: int = 40
    learning_rate: float = 5e-5
    patience: int = 10
    bank_steps: int = 512
    validation_positions: int | None = None

    sampling: bool = True
    view: Literal["both", "local", "global"] = "both"
    balance: bool = True
    uniform: bool = True
    hard_mining: bool = True
    ratio: float = 0.25
    ratio_step: float = 0.005
    margin: float = 0.4
    margin_step: float = 0.005

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal:
                require_choice(field.name, str(value), get_args(field.type))
            if field.name in ("ratio", "ratio_step", "margin_step"):
                if not 0 <= value <= 1:
                    raise OptionError(f"{field.name} must be from 0 to 1, not {value}")
            elif field.name == "bank_steps":
                if value < 0:
                    raise OptionError(f"bank_steps must be 0 or more, not {value}")
            elif field.type in (int, float, int | None):
                require_positive(self, field.name)
        if "{parent}" not in self.position or "{child}" not in self.position:
            raise OptionError("position must hold {parent} and {child}")
        if self.pretraining_share >= 1:
            raise OptionError("pretraining_share must be below 1")

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "CostcSettings":
        """Settings from `name=value` texts.

        >>> CostcSettings.parse(["hard-mining=false", "ratio = 0.5"]).ratio
        0.5
        """
        return parse_settings(cls, parse_assignments(texts))

    def curriculum(self, epoch: float) -> tuple[float, float]:
        """The share r of local negatives and the margin m, after this many epochs.

        >>> CostcSettings().curriculum(10)
        (0.3, 0.35)
        """
        ratio = min(1.0, self.ratio + self.ratio_step * epoch)
        margin = max(0.0, self.margin - self.margin_step * epoch)
        return round(ratio, 9), round(margin, 9)
