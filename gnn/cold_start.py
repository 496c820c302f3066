"""Logistic regression on an entity's own profile, for those of whom the graph says too little."""

from dataclasses import dataclass

import numpy as np

from gnn.ensemble import Blend, Unlabelled, simplest_good
from gnn.graph import Array

_LEAST_PER_CLASS = 5  # in a group's validation examples
_MOST_EXAMPLES = 100_000


@dataclass(frozen=True)
class ColdStart:
    young: float  # entities are young below this age, in seconds or steps
    groups: list[str]  # those that validation gave to the regression
    weights: list[float]
    intercept: float

    @staticmethod
    def fit(
        young: float,
        taught: tuple[Array, Array],
        checked: tuple[Array, Array],
        members: dict[str, Array],
        rival: Array,
        unlabelled: Unlabelled | None,
    ) -> ColdStart:
        """`rival` is the blend's chance that each checked example is labelled as a threat."""
        x, truth = checked
        judged = {
            name: own
            for name, own in members.items()
            if np.bincount(truth[own], minlength=2).min() >= _LEAST_PER_CLASS
        }
        if not judged:
            return ColdStart(young, [], [], 0)
        from sklearn.linear_model import LogisticRegression

        drawn = np.random.default_rng(0).permutation(len(taught[1]))[:_MOST_EXAMPLES]
        if len(np.unique(taught[1][drawn])) < 2:
            return ColdStart(young, [], [], 0)
        regression = LogisticRegression(alpha=10, solver="newton-cholesky")
        logits = regression.fit(taught[0][drawn], taught[1][drawn]).decision_function(x)
        scaling = Blend.choose(logits, logits, truth, unlabelled, [0])
        chances = np.stack([rival, scaling.labelled_share * scaling.probability(logits, logits)])
        costs = -np.log(np.where(truth, chances, 1 - chances).clip(min=1e-9))
        costs *= np.where(truth, 1, unlabelled.weight if unlabelled else 1)
        return ColdStart(
            young,
            [name for name, own in judged.items() if simplest_good(list(costs[:, own]))],
            (scaling.slope * regression.coef_[0]).tolist(),
            float(scaling.slope * regression.intercept_[0] + scaling.intercept),
        )

    def takes(self, partners: Array, age: Array) -> Array:
        taken = np.zeros(len(age), bool)
        for name in self.groups:
            taken |= groups(partners, age, self.young)[name]
        return taken

    def logits(self, x: Array) -> Array:
        return np.asarray(x @ np.array(self.weights) + self.intercept)


def groups(partners: Array, age: Array, young: float) -> dict[str, Array]:
    return {"no neighbours": partners == 0, "young": (age < young) & (partners > 0)}
