"""Naming the type of a threat."""

from dataclasses import replace

import numpy as np

from gnn.graph import BENIGN_TYPE, UNKNOWN_TYPE, Categorical
from gnn.learning.trees import Boosting, Trees
from gnn.support.arrays import Array
from gnn.support.records import Record

_LEAST_EXAMPLES, _MOST_EXAMPLES = 5, 40_000  # of each type
_MOST_TYPES = 32
_WEIGHT_EXPONENT = 0.75  # below 1, so that rare types count for somewhat more than their share
# Deep and little regularised, as a type may have only a handful of examples.
_TREES = Boosting(
    rounds=60,
    learning_rate=0.2,
    max_bin=255,
    num_leaves=127,
    min_gain_to_split=0.01,
    max_delta_step=2,
    min_data_in_leaf=3,
    lambda_l2=1,
    feature_fraction=0.5,
)
BENIGN_CODE, UNKNOWN_CODE, _FIRST_TYPE_CODE = range(3)  # places in `ThreatTypes.vocabulary`


class ThreatTypes(Record):
    """Trees over the threats alone. With fewer than two types there is nothing to learn."""

    names: list[str] = []
    trees: Trees | None = None

    @staticmethod
    def fit(x: Array, types: Categorical, seed: int, population: Categorical) -> ThreatTypes:
        """Learn the types. The examples may be a sample of `population` with fewer common ones."""
        rows_by_type = examples_by_type(types, seed)
        names = list(rows_by_type)
        if len(names) < 2:
            return ThreatTypes(names=names)
        sizes = np.array([len(rows) for rows in rows_by_type.values()])
        totals = np.array([population.isin([name]).sum() for name in names])
        y = np.arange(len(names)).repeat(sizes)
        weight = (totals**_WEIGHT_EXPONENT / sizes)[y]
        x = x[np.concatenate(list(rows_by_type.values()))]
        boosting = replace(_TREES, objective="multiclass", num_class=len(names))
        trees = Trees.fit(x, y, seed, boosting, weight=weight / weight.mean())
        return ThreatTypes(names=names, trees=trees)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return (BENIGN_TYPE, UNKNOWN_TYPE, *self.names)

    def codes(self, x: Array) -> Array:
        """Return each row's likeliest type, as its place in `vocabulary`."""
        if self.trees is None or not len(x):
            return np.full(len(x), len(self.vocabulary) - 1)
        return np.asarray(_FIRST_TYPE_CODE + self.trees.logits(x).argmax(1))


def examples_by_type(types: Categorical, seed: int) -> dict[str, Array]:
    """Return rows of each type that is common enough to learn, in the order of the names."""
    names, codes = np.unique(np.array(types.values, str)), types.sorted_codes()
    counts = np.bincount(codes, minlength=len(names))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_TYPES])
    random, rows_by_type = np.random.default_rng(seed), {}
    for code in commonest[counts[commonest] >= _LEAST_EXAMPLES]:
        drawn = random.permutation(np.flatnonzero(codes == code))[:_MOST_EXAMPLES]
        rows_by_type[str(names[code])] = np.sort(drawn)
    return rows_by_type
