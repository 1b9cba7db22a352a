"""Gradient-boosted trees, stored as plain arrays and scored in NumPy.

Scoring follows QuickScorer (Lucchese and others, 2015). A tree's leaves are the bits of a word,
from left to right. A row that goes right at a split clears the leaves to the left of that split,
and its leaf is the lowest bit left. So no tree is walked: one look-up for each feature serves all.

Only the scripts that fit the shipped weights need LightGBM, which the `fit` extra installs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

MAX_LEAVES = 32
_ROWS_AT_ONCE = 1024
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "num_threads": 1, "seed": 0}


@dataclass(frozen=True)
class BoostedTrees:
    """A sum of regression trees. The first four arrays have an entry for each split.

    Attributes:
        tree: The tree that the split is in.
        feature: The column that it tests.
        threshold: A greater value goes right.
        left_leaves: The leaves to its left, as bits.
        leaf_values: A row for each tree, with its leaves from left to right.
    """

    tree: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left_leaves: np.ndarray
    leaf_values: np.ndarray

    def score(self, features: np.ndarray) -> np.ndarray:
        """Each row's raw score, which is a logit where the objective was `binary`.

        The last axis holds the features, which must be finite.
        """
        rows = np.asarray(features, np.float32).reshape(-1, features.shape[-1])
        scores = np.empty(len(rows), np.float32)
        first_leaves = np.arange(len(self.leaf_values)) * MAX_LEAVES
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows[start : start + _ROWS_AT_ONCE]
            reachable = self._all_leaves(len(block))
            for column, thresholds, leaves in self._reachable_leaves:
                reachable &= leaves.take(thresholds.searchsorted(block[:, column]), axis=0)
            lowest_bit = np.bitwise_count(~reachable & (reachable - 1))
            values = self.leaf_values.take(first_leaves + lowest_bit)
            scores[start : start + len(block)] = values.sum(axis=1)
        return scores.reshape(features.shape[:-1])

    def _all_leaves(self, rows: int) -> np.ndarray:
        """Rows with a word of set bits for each tree. Small trees get short words, for speed."""
        word = np.uint16 if self.left_leaves.max(initial=0) < 1 << 15 else np.uint32
        return np.full((rows, len(self.leaf_values)), np.iinfo(word).max, word)

    @cached_property
    def _reachable_leaves(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Each column, its sorted thresholds, and each tree's leaves left after passing n."""
        tables = []
        for column in np.unique(self.feature).tolist():
            splits = self.feature == column
            thresholds, rank = np.unique(self.threshold[splits], return_inverse=True)
            leaves = self._all_leaves(len(thresholds) + 1)
            kept = ~self.left_leaves[splits].astype(leaves.dtype)
            np.bitwise_and.at(leaves, (rank + 1, self.tree[splits]), kept)
            tables.append((column, thresholds, np.bitwise_and.accumulate(leaves, 0, leaves.dtype)))
        return tables

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str) -> "BoostedTrees":
        return cls(**{field.name: arrays[f"{name}.{field.name}"] for field in fields(cls)})

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        targets: np.ndarray,
        *,
        trees: int,
        settings: Mapping[str, Any],
        **data: Any,
    ) -> "BoostedTrees":
        """Fit trees with LightGBM, so that the same rows give the same trees.

        Args:
            features: A row of finite numbers for each example.
            targets: What the objective predicts.
            trees: Rounds of boosting.
            settings: LightGBM's parameters, such as `objective` and `monotone_constraints`.
            data: More of `lightgbm.Dataset`'s arguments: `group`, `weight` or `init_score`.
        """
        import lightgbm

        if not np.isfinite(features).all():
            raise ValueError("every feature must be finite")
        examples = lightgbm.Dataset(features.astype(np.float32), targets, **data)
        booster = lightgbm.train({"verbose": -1, **_REPEATABLE, **settings}, examples, trees)
        return cls.from_lightgbm(booster.dump_model())

    @classmethod
    def from_lightgbm(cls, model: Mapping[str, Any]) -> "BoostedTrees":
        """The trees of `Booster.dump_model`, which must have numeric splits and one output."""
        splits: list[tuple[int, int, float, int]] = []
        leaf_values = np.zeros((len(model["tree_info"]), MAX_LEAVES), np.float32)

        def add(tree: int, node: Mapping[str, Any], first_leaf: int) -> int:
            """Add a subtree whose leaves start at `first_leaf`, and give the next free leaf."""
            if "leaf_value" in node:
                leaf_values[tree, first_leaf] = node["leaf_value"]
                return first_leaf + 1
            middle = add(tree, node["left_child"], first_leaf)
            splits.append(
                (tree, node["split_feature"], node["threshold"], 2**middle - 2**first_leaf)
            )
            return add(tree, node["right_child"], middle)

        for tree, info in enumerate(model["tree_info"]):
            if info["num_leaves"] > MAX_LEAVES:
                raise ValueError(f"a tree may have at most {MAX_LEAVES} leaves")
            add(tree, info["tree_structure"], 0)
        columns = np.array(splits, np.float64).reshape(-1, 4).T
        return cls(
            tree=columns[0].astype(np.uint16),
            feature=columns[1].astype(np.uint16),
            threshold=columns[2],
            left_leaves=columns[3].astype(np.uint32),
            leaf_values=leaf_values,
        )
