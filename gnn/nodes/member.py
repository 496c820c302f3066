"""The parts of a model that learned from the same examples, and how its trees are grown."""

from dataclasses import replace
from functools import partial

import numpy as np

from gnn.layers.sage import GraphSAGE
from gnn.learning.bagging import BaggedTrees
from gnn.learning.linear import Regression
from gnn.learning.trees import Boosting, Examples, Trees
from gnn.nodes import tuning
from gnn.nodes.features.layout import Layout
from gnn.nodes.inputs import ProfileEncoding
from gnn.support.arrays import Array
from gnn.support.records import Record, optional


class Member(Record):
    """A part that has no share in the blend may be missing."""

    network: GraphSAGE
    trees: Trees
    isolated_trees: Trees | None = optional()  # for entities with no label in reach
    bagged_trees: BaggedTrees | None = optional()
    regression: Regression | None = optional()
    offset: float = 0  # of all logits, where only a sample of the benign labels was learned from

    def tree_logits(self, table: Array, layout: Layout) -> Array:
        if self.isolated_trees is None:
            return self.trees.logits(table)
        is_isolated = np.isnan(table[:, layout.threat_rates]).all(1)
        logits = np.empty(len(table))
        logits[is_isolated] = self.isolated_trees.logits(table[is_isolated])
        logits[~is_isolated] = self.trees.logits(table[~is_isolated])
        return logits


def boost(
    examples: Examples,
    weight: Array,
    boosting: Boosting,
    validation: Examples | None,
    label_free_columns: int | None,
    seed: int,
) -> tuple[Trees, Trees | None]:
    """Return boosted trees and, with `label_free_columns`, a second set that reads only those."""
    grow = partial(Trees.fit, y=examples.truth, seed=seed, weight=weight)
    if label_free_columns is None:
        return grow(examples.x, boosting=boosting, validation=validation), None
    # Validation cannot say when the trees that read labels should stop, so the others decide.
    columns = slice(label_free_columns)
    validation = validation and Examples(validation.x[:, columns], validation.truth)
    isolated = grow(examples.x[:, columns], boosting=boosting, validation=validation)
    return grow(examples.x, boosting=replace(boosting, rounds=isolated.rounds)), isolated


def bag(
    examples: Examples, encoding: ProfileEncoding, sizes: Array, trees: int, seed: int
) -> BaggedTrees:
    """Grow bagged trees on normal scores, so that long tails do not draw the thresholds."""
    layout = encoding.layout
    own = np.arange(layout.features)
    columns = np.r_[
        own.repeat(tuning.PROFILE_WEIGHT - 1), layout.plain_columns(examples.x.shape[1])
    ]
    x, is_own = np.nan_to_num(examples.x.take(columns, axis=1), copy=False), columns < len(own)
    x[:, is_own] = encoding.normalised_profile(examples.x)[:, columns[is_own]]

    def raw_values(column: int, scores: Array) -> Array:
        return encoding.normal_scores.values(column, scores) if column < len(own) else scores

    grown = BaggedTrees.fit(x, examples.truth, sizes, trees, seed)
    return grown.reading(columns, raw_values)
