"""Extremely randomised trees (Geurts and others, 2006): grown by scikit-learn, stored as arrays."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit

from gnn.learning.forest import Forest, Nodes
from gnn.support.arrays import Array
from gnn.support.records import Record

_TREES_PER_BAG = 10
_MOST_LEAVES, _MOST_DEPTH = 400, 20  # bound the stored size, and the time to score
_LEAST_VOTE = 0.01  # keeps the logit of a unanimous vote finite


class BaggedTrees(Record):
    """The fields are those of a `Forest` whose leaves add up to the share of votes for a threat."""

    roots: Array
    depths: Array
    nodes: list[Array]
    offset: float  # undoes the sampling of the classes

    @staticmethod
    def fit(x: Array, truth: Array, bag: Array, trees: int, seed: int) -> BaggedTrees:
        """Grow trees on samples with `bag` examples of each class. `x` has no missing value."""
        from sklearn import config_context, tree  # slow to import

        random = np.random.RandomState(seed)
        classes = [np.flatnonzero(truth == value) for value in (0, 1)]
        sizes, grown = np.minimum(bag, np.bincount(truth)), []
        for _ in range(trees // _TREES_PER_BAG):
            drawn = zip(classes, sizes, strict=True)
            rows = np.concatenate([random.permutation(own)[:size] for own, size in drawn])
            sample = np.asfortranarray(x[rows], np.float32), truth[rows].astype(float)
            # With a hundred examples, the checks of the library's forest outlast the growing.
            with config_context(skip_parameter_validation=True):
                for _ in range(_TREES_PER_BAG):
                    grower = tree.ExtraTreeRegressor(
                        max_features="sqrt",
                        max_leaf_nodes=_MOST_LEAVES,
                        max_depth=_MOST_DEPTH,
                        random_state=random,
                    )
                    grown.append(_flattened(grower.fit(*sample, check_input=False).tree_))
        forest, (benign, threats) = Forest.of(grown), np.bincount(truth) / sizes
        nodes = forest.nodes._replace(value=forest.nodes.value / len(grown))
        return BaggedTrees(
            roots=forest.roots,
            depths=forest.depths,
            nodes=list(nodes),
            offset=np.log(threats / benign),
        )

    def reading(self, columns: Array, raw_values: Callable[[int, Array], Array]) -> BaggedTrees:
        """Return the same trees for another table, so that scoring need not prepare the columns.

        `columns` has the place there of each column that the trees learned from. `raw_values`
        turns thresholds on one of those places into that table's units.
        """
        nodes = Nodes(*self.nodes)
        column, threshold = columns[nodes.column].astype("u4"), nodes.threshold.copy()
        order = column.argsort(kind="stable")
        places, starts = np.unique(column[order], return_index=True)
        for place, rows in zip(places.tolist(), np.split(order, starts[1:]), strict=True):
            threshold[rows] = raw_values(place, threshold[rows])
        nodes = nodes._replace(column=column, threshold=threshold)
        return BaggedTrees(roots=self.roots, depths=self.depths, nodes=[*nodes], offset=self.offset)

    @cached_property
    def _forest(self) -> Forest:
        nodes = Nodes(*self.nodes)
        return Forest(self.roots, self.depths, nodes, 1, int(nodes.column.max()))

    def contributions(self, x: Array) -> Array:
        """Return about how far each cell moved the logit, whose slope at an even vote is 4."""
        return 4 * self._forest.contributions(x)

    def logits(self, x: Array) -> Array:
        """A missing value counts as a 0 did in training."""
        votes = self._forest.raw_scores(x)[:, 0]
        return np.asarray(logit(_LEAST_VOTE + (1 - 2 * _LEAST_VOTE) * votes) + self.offset)


def _flattened(tree: Any) -> tuple[int, Nodes]:
    """Return the depth and the nodes of one of scikit-learn's trees."""
    itself = np.arange(tree.node_count)
    left, right = (
        np.where(child < 0, itself, child) for child in (tree.children_left, tree.children_right)
    )
    missing = np.where(tree.threshold >= 0, left, right)
    return tree.max_depth, Nodes(
        column=tree.feature.clip(min=0).astype("u4"),
        threshold=tree.threshold,
        children=np.stack([left, right, missing, missing], axis=1).ravel(),
        value=tree.value.ravel(),
    )
