"""Boosted trees: grown by LightGBM, stored as its text, and applied by a compiled loop."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch  # before LightGBM, which needs the OpenMP runtime that torch ships

from gnn.compiling import compiled, in_threads
from gnn.graph import Array

_MOST_ROUNDS = 600
_PATIENCE = 30
_THREADS = torch.get_num_threads()
_TILE = 64  # rows that descend a tree together
_FIELD = re.compile(r"^(\w+)=(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Trees:
    text: str

    @staticmethod
    def fit(
        x: Array,
        y: Array,
        seed: int,
        *,
        rounds: int = _MOST_ROUNDS,
        validation: tuple[Array, Array] | None = None,
        weight: Array | None = None,
        **overrides: Any,
    ) -> Trees:
        import lightgbm

        settings = {
            "objective": "binary",
            "learning_rate": 0.06,
            "num_leaves": 24,
            "min_data_in_leaf": min(max(len(y) // 50, 2), 20),
            "feature_fraction": 0.25,
            "lambda_l2": 5,
            "max_bin": 63,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": _THREADS,
            "verbosity": -1,
        }
        stopping = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=1e-4)
        booster = lightgbm.train(
            settings | overrides,
            lightgbm.Dataset(x, y, weight=weight),
            rounds,
            valid_sets=[lightgbm.Dataset(*validation)] if validation else None,
            callbacks=[stopping] if validation else [],
        )
        return Trees(booster.model_to_string())

    @property
    def rounds(self) -> int:
        return len(self._nodes[0]) // self._outputs

    def logits(self, x: Array) -> Array:
        """Equals LightGBM's raw score: [rows], or [rows, classes] for several classes."""
        x, out = np.ascontiguousarray(x, np.float32), np.zeros((len(x), self._outputs))
        if x.shape[1] <= self._last_column:
            raise ValueError("The trees read more columns than they were given.")
        nodes = self._nodes
        in_threads(lambda rows: _apply(nodes, x[rows], out[rows]), len(x))
        return out if self._outputs > 1 else out[:, 0]

    @cached_property
    def _last_column(self) -> int:
        return int(self._nodes[2].max())

    @cached_property
    def _outputs(self) -> int:
        return int(dict(_FIELD.findall(self.text.partition("\nTree=")[0]))["num_class"])

    @cached_property
    def _nodes(self) -> tuple[Array, ...]:
        """Each tree's root and depth, then each node's column, limit, children and value."""
        texts = self.text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [_parsed(dict(_FIELD.findall(text))) for text in texts]
        depths, columns, limits, children, values = zip(*trees, strict=True)
        roots = np.cumsum([0, *map(len, values[:-1])])
        children = tuple(own + root for own, root in zip(children, roots, strict=True))
        joined = [np.concatenate(part) for part in (columns, limits, children, values)]
        return roots, np.array(depths), joined[0], joined[1], joined[2].astype("u4"), joined[3]


def _parsed(tree: dict[str, str]) -> tuple[int, Array, Array, Array, Array]:
    """Leaves follow the splits and lead to themselves. Children: at most, above, missing, none."""

    def field(name: str, kind: type = int) -> Array:
        return np.array(tree[name].split(), kind)

    values, limit, rule = (
        field("leaf_value", float),
        field("threshold", float),
        field("decision_type"),
    )
    splits, leaves = len(limit), len(values)
    left, right = (
        np.where(c < 0, splits + ~c, c) for c in map(field, ("left_child", "right_child"))
    )
    # Where training saw no missing value, one counts as 0.
    missing = np.where(np.where(rule >> 2, rule & 2, limit >= 0), left, right)
    depth = np.zeros(splits + leaves, int)
    for split in range(splits):
        depth[left[split]] = depth[right[split]] = depth[split] + 1
    itself = np.arange(splits, splits + leaves).repeat(4)
    return (
        depth.max(),
        np.pad(field("split_feature"), (0, leaves)).astype("u4"),
        np.pad(limit, (0, leaves)),
        np.concatenate([np.stack([left, right, missing, missing], axis=1).ravel(), itself]),
        np.pad(values, (splits, 0)),
    )


@compiled
def _apply(nodes: tuple[Array, ...], x: Array, out: Array) -> None:
    """No branch depends on the data, so the processor overlaps the rows' steps."""
    roots, depths, column, limit, children, value = nodes
    at = np.empty(_TILE, np.uint32)
    for start in range(0, len(x), _TILE):
        tile = x[start : start + _TILE]
        for tree in range(len(roots)):
            at[: len(tile)] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(tile)):
                    node = at[row]
                    cell = tile[row, column[node]]
                    way = np.uint32(cell > limit[node]) + np.uint32(2) * np.uint32(cell != cell)
                    at[row] = children[np.uint32(4) * node + way]
            output = tree % out.shape[1]
            for row in range(len(tile)):
                out[start + row, output] += value[at[row]]
