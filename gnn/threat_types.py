"""Naming the type of a threat."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gnn.graph import BENIGN_TYPE, UNKNOWN_TYPE, Array, Categorical
from gnn.trees import Trees

_LEAST_EXAMPLES = 5
_MOST_EXAMPLES, _MOST_TYPES = 40_000, 32
_ROUNDS = 60
_EXEMPLARS, _MARGIN, _LEAST_RADIUS = 24, 1.5, 3.0  # distances are in standard deviations


@dataclass(frozen=True)
class ThreatTypes:
    """Trees over the threats alone. With fewer than two types there is nothing to learn."""

    names: list[str]
    trees: Trees | None

    @staticmethod
    def fit(x: Array, types: Categorical, seed: int, drawn_from: Categorical) -> ThreatTypes:
        """The examples may be a sample of `drawn_from` that keeps fewer of the common types."""
        members = examples_by_type(types, seed)
        if len(members) < 2:
            return ThreatTypes(list(members), None)
        sizes = np.array([len(rows) for rows in members.values()])
        totals = np.array([drawn_from.isin([name]).sum() for name in members])
        weight = totals**0.75 / sizes  # rare types count for somewhat more than their share
        y = np.arange(len(members)).repeat(sizes)
        trees = Trees.fit(
            x[np.concatenate(list(members.values()))],
            y,
            seed,
            rounds=_ROUNDS,
            weight=weight[y] / weight[y].mean(),
            objective="multiclass",
            num_class=len(members),
            learning_rate=0.2,
            max_bin=255,
            num_leaves=127,
            min_gain_to_split=0.01,
            max_delta_step=2,
            min_data_in_leaf=3,
            lambda_l2=1,
            feature_fraction=0.5,
        )
        return ThreatTypes(list(members), trees)

    @staticmethod
    def from_settings(stored: dict[str, Any]) -> ThreatTypes:
        return ThreatTypes(stored["names"], stored["trees"] and Trees(stored["trees"]))

    def to_settings(self) -> dict[str, Any]:
        return {"names": self.names, "trees": self.trees and self.trees.text}

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (BENIGN_TYPE, UNKNOWN_TYPE, *self.names)

    def codes(self, x: Array) -> Array:
        """Return each row's likeliest type, as its place in `vocabulary`."""
        if self.trees is None or not len(x):
            return np.full(len(x), len(self.vocabulary) - 1)
        return np.asarray(2 + self.trees.logits(x).argmax(1))


@dataclass(frozen=True)
class Familiar:
    """Balls around exemplars that cover each trained type, with a margin."""

    exemplars: Array
    radii: Array

    @staticmethod
    def fit(x: Array, types: Categorical, seed: int) -> Familiar:
        exemplars, radii = [x[:0]], [np.zeros(0)]
        for rows in examples_by_type(types, seed).values():
            own, chosen, distance = x[rows], [0], np.full(len(rows), np.inf)
            for _ in range(min(_EXEMPLARS, len(rows) // 3)):  # each the farthest from those before
                distance = np.minimum(distance, np.linalg.norm(own - own[chosen[-1]], axis=1))
                chosen.append(int(distance.argmax()))
            exemplars.append(own[chosen])
            radii.append(np.full(len(chosen), _MARGIN * distance.max() + _LEAST_RADIUS))
        return Familiar(np.concatenate(exemplars), np.concatenate(radii))

    def __call__(self, x: Array) -> Array:
        squares = (x**2).sum(1)[:, None] + (self.exemplars**2).sum(1)
        products = torch.from_numpy(x) @ torch.tensor(self.exemplars).T  # on torch's threads
        return np.asarray((squares - 2 * products.numpy() <= self.radii**2).any(1))


def examples_by_type(types: Categorical, seed: int) -> dict[str, Array]:
    """Return rows of each type that is common enough to learn, in the order of the names."""
    names, code = np.unique(np.array(types.values, str), return_inverse=True)
    codes, random = code[types.codes], np.random.default_rng(seed)
    counts = np.bincount(codes, minlength=len(names))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_TYPES])
    return {
        str(names[own]): np.sort(random.permutation(np.flatnonzero(codes == own))[:_MOST_EXAMPLES])
        for own in commonest
        if counts[own] >= _LEAST_EXAMPLES
    }
