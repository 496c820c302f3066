"""Naming the input columns that give the label away."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from gnn.graph import Array
from gnn.splits import Split

_ALMOST_PERFECT = 0.98
_ROWS = 4_000


def giveaway_columns(x: Array, columns: list[str | None], label: Array, parts: Split) -> list[str]:
    """Return the columns of which a few thresholds alone predict the held-out labels.

    `columns` names the input column, if any, behind each column of `x`.
    """
    train, check = (_balanced(rows, label) for rows in (parts.train, parts.validation))
    found = []
    for column in dict.fromkeys(filter(None, columns)):
        own = np.flatnonzero([name == column for name in columns])
        tree = DecisionTreeClassifier(max_depth=4, class_weight="balanced", random_state=0)
        guess = tree.fit(x[np.ix_(train, own)], label[train]).predict(x[np.ix_(check, own)])
        if balanced_accuracy_score(label[check], guess) >= _ALMOST_PERFECT:
            found.append(column)
    return found


def _balanced(rows: Array, label: Array) -> Array:
    classes = (rows[label[rows] == value] for value in (0, 1))
    return np.concatenate([part[:: 1 + len(part) // _ROWS] for part in classes])
