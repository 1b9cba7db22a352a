"""The settings of `train triplets`: those of the default recipe, and AVA's."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ontograft.errors import OptionError
from ontograft.runtime.config import parse_settings, require_choice, require_positive

if TYPE_CHECKING:
    from ontograft.training import Loss

DEFAULT = "default"
LOSSES = (DEFAULT, "triplet", "hyperbolic", "dpo")
# Where each recipe differs from the fields' defaults. AVA's values are from its training script,
# and from the command in its README.
RECIPES: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    "ava": {
        "loss": "triplet",
        "hyperbolic_c": 0.1,
        "batch_size": 256,
        "learning_rate": 2e-5,
        "warmup_steps": 1000,
        "weight_decay": 0.0,
        "dropout": True,
        "train_embeddings": True,
    },
}
_TEMPERATURE = 0.05
_DEFAULT_KEEP = 10.0


@dataclass(frozen=True)
class TripletSettings:
    """The settings of `train triplets`. Those that AVA has keep AVA's names.

    Attributes:
        loss: "default", or AVA's "triplet", "hyperbolic" or "dpo"; or a mix, as in "triplet+dpo".
        margin: Of the triplet and hyperbolic losses.
        hyperbolic_c: The curvature, on unit vectors. Without it, a vector's length counts too.
        w_hyperbolic: The hyperbolic loss's weight in a mix, beside 1 for the others.
        rl_beta: The DPO loss's beta.
        w_dpo: The DPO loss's weight in a mix.
        keep: The weight of the replay loss; by default 10, or 0 with AVA's losses alone.
        batch_size: The triplets in a step.
        learning_rate: Its peak.
        warmup_steps: The steps to that peak, but at most half of the run; by default 5% of it.
        weight_decay: AdamW's.
        dropout: Whether the trained layers drop out.
        train_embeddings: Train the word embeddings too, unless `top_layers` is given.
        top_layers: Train only this many layers.

    Raises:
        OptionError: If a loss is unknown, or a number is out of range.

    Example:
        >>> TripletSettings(loss="Triplet + dpo").parts
        ['triplet', 'dpo']
    """

    loss: str = DEFAULT
    margin: float = 0.3
    hyperbolic_c: float | None = None
    w_hyperbolic: float = 0.1
    rl_beta: float = 0.1
    w_dpo: float = 0.1
    keep: float | None = None
    batch_size: int = 16
    learning_rate: float = 2e-4
    warmup_steps: int | None = None
    weight_decay: float = 0.01
    dropout: bool = False
    train_embeddings: bool = False
    top_layers: int | None = None

    def __post_init__(self) -> None:
        for name in self.parts:
            require_choice("loss", name, LOSSES)
        names = ("margin", "hyperbolic_c", "w_hyperbolic", "rl_beta", "w_dpo", "batch_size")
        require_positive(self, *names, "learning_rate", "warmup_steps", "top_layers")
        for name, value in (("keep", self.keep_weight), ("weight_decay", self.weight_decay)):
            if not 0 <= value < math.inf:
                raise OptionError(f"{name} must be a number of 0 or more, not {value}")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "TripletSettings":
        """The settings of the `recipe` that `values` names, as changed by its other values.

        >>> settings = TripletSettings.parse({"recipe": "ava", "loss": "dpo"})
        >>> settings.loss, settings.learning_rate
        ('dpo', 2e-05)
        """
        changes = dict(values)
        recipe = str(changes.pop("recipe", DEFAULT)).lower()
        require_choice("recipe", recipe, RECIPES)
        return parse_settings(cls, RECIPES[recipe] | changes)

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(map(str.strip, re.split("[+,]", self.loss.lower()))))

    @property
    def keep_weight(self) -> float:
        """AVA's losses keep nothing, unless they are asked to."""
        if self.keep is not None:
            return self.keep
        return _DEFAULT_KEEP if DEFAULT in self.parts else 0.0

    def losses(self) -> "list[Loss]":
        """The chosen losses, whose weights add up to 1, and then the one that keeps vectors."""
        from ontograft.training import DPO, InfoNCE, Keep, PoincareTriplet, Triplet

        weights = {DEFAULT: 1, "triplet": 1, "hyperbolic": self.w_hyperbolic, "dpo": self.w_dpo}
        total = sum(weights[name] for name in self.parts)
        share = {name: weight / total for name, weight in weights.items()}
        choices = {
            DEFAULT: InfoNCE(weight=share[DEFAULT], temperature=_TEMPERATURE),
            "triplet": Triplet(weight=share["triplet"], margin=self.margin),
            "hyperbolic": PoincareTriplet(
                weight=share["hyperbolic"],
                margin=self.margin,
                curvature=self.hyperbolic_c,
                # AVA's curvatures are meant for unit vectors; longer ones would all lie on the rim.
                unit_vectors=self.hyperbolic_c is not None,
            ),
            "dpo": DPO(weight=share["dpo"], beta=self.rl_beta),
        }
        losses = [choices[name] for name in self.parts]
        return [*losses, Keep(weight=self.keep_weight)] if self.keep_weight else losses
