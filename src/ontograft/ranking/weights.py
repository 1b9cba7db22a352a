"""The weights that ship with the package, in JSON files that say how they were made.

A job keeps its `weights.json` beside the code that computes its features. Each model in it names
the features that it weighs, and loading compares those with the ones that the job computes, so a
feature cannot be renamed, dropped or moved unnoticed. MLPs and trees are in `weights.npz`.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ontograft.errors import InputError
from ontograft.ranking.linear import LinearRanker
from ontograft.ranking.mlp import MLP
from ontograft.ranking.trees import BoostedTrees

VERSION = 1


@dataclass(frozen=True)
class ModelWeights:
    """One model in a file of weights.

    Attributes:
        description: What its score means.
        origin: How its weights were found: fitted, or set directly.
        set_directly: The weights of a fitted model that the fit did not decide alone, each with
            what was done to it.
        weights: A linear model's weights, by feature.
        inputs: The features of an MLP or of boosted trees, in order.
    """

    description: str
    origin: str
    set_directly: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)
    inputs: Sequence[str] = ()


@dataclass(frozen=True)
class WeightFile:
    """A job's shipped models.

    Attributes:
        path: The JSON file.
        command: What fitted them, from the repository's root; None if nothing was fitted.
        data: What they were fitted on, or chosen on.
        encoder: The model whose cosines they weigh.
        models: By name.
    """

    path: Path
    command: str | None
    data: Sequence[str]
    encoder: str
    models: Mapping[str, ModelWeights]

    @classmethod
    def load(cls, path: Path) -> "WeightFile":
        stored = json.loads(path.read_text("utf-8"))
        if (version := stored.pop("version")) != VERSION:
            raise InputError(path, f"the weights have version {version}, and not {VERSION}")
        models = {name: ModelWeights(**model) for name, model in stored.pop("models").items()}
        return cls(path, models=models, **stored)

    def save(self, arrays_of: Mapping[str, MLP | BoostedTrees] | None = None) -> None:
        """Write the file, and beside it the arrays of these models; an MLP's in half precision."""
        stored = {"version": VERSION, **asdict(self)}
        del stored["path"]
        for name, model in stored["models"].items():
            stored["models"][name] = {key: value for key, value in model.items() if value}
        text = json.dumps(stored, indent=2, ensure_ascii=False)
        self.path.write_text(f"{text}\n", "utf-8", newline="\n")
        if arrays_of:
            arrays = {
                key: array.astype(np.float16) if isinstance(model, MLP) else array
                for name, model in arrays_of.items()
                for key, array in model.to_arrays(name).items()
            }
            np.savez_compressed(self.path.with_suffix(".npz"), allow_pickle=False, **arrays)

    def linear(self, name: str, features: Collection[str]) -> LinearRanker:
        """A linear model, which may leave some of the `features` out.

        Raises:
            InputError: It weighs a feature that is not among them.
        """
        weights = self.models[name].weights
        if unknown := [feature for feature in weights if feature not in features]:
            raise self._mismatch(name, f"weighs {unknown[0]!r}, which is not computed")
        return LinearRanker(weights)

    def mlp(self, name: str, features: Sequence[str]) -> MLP:
        """An MLP that takes these `features`, in this order.

        Raises:
            InputError: It was fitted on other features, or on another order of them.
        """
        arrays = self._arrays(name, features)
        mlp = MLP.from_arrays({k: v.astype(np.float32) for k, v in arrays.items()}, name)
        self._check_width(name, mlp.input_size, features)
        return mlp

    def trees(self, name: str, features: Sequence[str]) -> BoostedTrees:
        """Boosted trees that take these `features`, in this order.

        Raises:
            InputError: They were fitted on other features, or on another order of them.
        """
        return BoostedTrees.from_arrays(self._arrays(name, features), name)

    def _arrays(self, name: str, features: Sequence[str]) -> dict[str, np.ndarray]:
        inputs = self.models[name].inputs
        for stored, computed in zip(inputs, features, strict=False):
            if stored != computed:
                raise self._mismatch(name, f"takes {stored!r} where {computed!r} is computed")
        self._check_width(name, len(inputs), features)
        with np.load(self.path.with_suffix(".npz"), allow_pickle=False) as arrays:
            return {key: arrays[key] for key in arrays if key.startswith(f"{name}.")}

    def _check_width(self, name: str, width: int, features: Sequence[str]) -> None:
        if width != len(features):
            raise self._mismatch(name, f"takes {width} features, not {len(features)}")

    def _mismatch(self, name: str, cause: str) -> InputError:
        remedy = f"run `{self.command}`" if self.command else "edit the file"
        return InputError(self.path, f"the model {name!r} {cause}; {remedy}")
