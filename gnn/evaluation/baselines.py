"""The simple learners that runs are printed beside."""

from typing import TYPE_CHECKING

import numpy as np

from gnn.support.arrays import Array

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

_FOREST_TREES, _FOREST_ROWS = 100, 20_000
_ROWS_FOR_THREADS = 2_000


def random_forest(x: Array, y: Array, seed: int) -> RandomForestClassifier:
    from sklearn import config_context
    from sklearn.ensemble import RandomForestClassifier

    rows = _FOREST_ROWS if len(y) > _FOREST_ROWS else None
    jobs = -1 if len(y) > _ROWS_FOR_THREADS else None
    forest = RandomForestClassifier(_FOREST_TREES, max_samples=rows, n_jobs=jobs, random_state=seed)
    with config_context(skip_parameter_validation=True):  # which takes half of a small fit
        return forest.fit(x, y)


def isolation_forest(x: Array, seed: int, rows: Array | slice = slice(None)) -> Array:
    """Fit Isolation Forest to x, and return its anomaly scores of these rows."""
    from sklearn.ensemble import IsolationForest

    return np.asarray(-IsolationForest(random_state=seed).fit(x).score_samples(x[rows]))
