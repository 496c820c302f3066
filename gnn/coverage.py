"""Which entities the labels cover, where they are no fair sample of the graph."""

from dataclasses import dataclass

import numpy as np

from gnn.graph import Array
from gnn.trees import Trees

SUSPECT_SHARE = 1 / 3  # of the undecided entities. A longer queue says that labels may mislead
SAMPLE = 4_000
_LEAST_ODDS = 0.5
_LEFT_OUT = 0.01  # of the labelled entities


@dataclass(frozen=True)
class Coverage:
    """Trees tell labelled entities from undecided ones. With a fair sample, they find nothing."""

    trees: Trees
    floor: float  # a fair sample's logit or, if less, what nearly all held-out labels reach

    @staticmethod
    def fit(taught: Array, held_out: Array, undecided: Array, seed: int) -> Coverage:
        y = np.repeat([1, 0], [len(taught), len(undecided)])
        x = np.vstack([taught, undecided])
        # Few and blunt, so that they learn a lack of labels, not which entities have one.
        trees = Trees.fit(x, y, seed, rounds=60, num_leaves=8, learning_rate=0.15)
        fair = np.log(len(taught) / len(undecided))
        return Coverage(trees, float(min(np.quantile(trees.logits(held_out), _LEFT_OUT), fair)))

    def odds(self, x: Array) -> Array:
        """Return each entity's odds of having a label, relative to those at the floor, up to 1."""
        return np.asarray(np.exp((self.trees.logits(x) - self.floor).clip(max=0)))

    def covers(self, x: Array) -> Array:
        return self.odds(x) >= _LEAST_ODDS
