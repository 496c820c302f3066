"""Logistic regression: fitted by scikit-learn, and stored as its weights."""

import numpy as np

from gnn.support.arrays import Array
from gnn.support.records import Record


class Regression(Record):
    weights: list[float] = []
    intercept: float = 0

    @staticmethod
    def fit(x: Array, truth: Array, penalty: float, weight: Array | None = None) -> Regression:
        from sklearn.linear_model import LogisticRegression  # slow to import

        fitted = LogisticRegression(alpha=penalty, solver="newton-cholesky")
        fitted.fit(x.astype(np.float64), truth, weight)
        return Regression(weights=fitted.coef_[0].tolist(), intercept=fitted.intercept_[0])

    def logits(self, x: Array) -> Array:
        return np.asarray(x @ np.array(self.weights) + self.intercept)
