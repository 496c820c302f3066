"""Which entities the labels cover, where they are no fair sample of the graph."""

import numpy as np

from gnn.learning.trees import Trees
from gnn.nodes import tuning
from gnn.support.arrays import Array
from gnn.support.records import Record


class Coverage(Record):
    """Trees tell labelled entities from undecided ones. With a fair sample, they find nothing."""

    trees: Trees
    floor: float  # a fair sample's logit or, if less, what nearly all held-out labels reach

    @staticmethod
    def fit(training: Array, validation: Array, undecided: Array, seed: int) -> Coverage:
        """Learn from the features of labelled entities in two parts, and of undecided ones."""
        is_labelled = np.repeat([1, 0], [len(training), len(undecided)])
        trees = Trees.fit(
            np.vstack([training, undecided]), is_labelled, seed, tuning.COVERAGE_TREES
        )
        fair = np.log(len(training) / len(undecided))
        reached = np.quantile(trees.logits(validation), tuning.UNCOVERED_LABELS)
        return Coverage(trees=trees, floor=min(reached, fair))

    def odds(self, table: Array) -> Array:
        """Return each entity's odds of having a label, relative to those at the floor, up to 1."""
        return np.asarray(np.exp((self.trees.logits(table) - self.floor).clip(max=0)))

    def covers(self, table: Array) -> Array:
        return self.odds(table) >= tuning.LEAST_COVERAGE_ODDS
