"""Column encodings that are fitted once and stored with the model."""

import numpy as np
from scipy.special import ndtri

from gnn.graph import KIND, TYPE, Categorical, Columns
from gnn.support.arrays import Array, thinned
from gnn.support.compiling import compiled, in_threads

Vocabulary = dict[str, list[str]]

_COMMON_VALUES, _COMMON_GROUPS = 8, 32
_LEAST_COUNT = 10  # a rarer value is as good as an id
_LEVELS = np.linspace(0.002, 0.998, 65)  # six halvings find a value among them
_NORMAL_SCORES = ndtri(_LEVELS)
_FITTED_ROWS = 100_000


def fit_vocabulary(columns: Columns, most: int = _COMMON_VALUES) -> Vocabulary:
    """Return the most common values of each category column."""
    return {
        name: _common_values(column, _COMMON_GROUPS if name in (KIND, TYPE) else most)
        for name, column in columns.categories.items()
    }


def _common_values(column: Categorical, most: int) -> list[str]:
    counts = np.bincount(column.codes, minlength=len(column.values))
    frequent = np.flatnonzero(counts >= _LEAST_COUNT)
    ranked = sorted((-counts[code], column.values[code]) for code in frequent)
    return [value for _, value in ranked[:most]]


class EncodedColumns:
    """Columns as a matrix: numbers on a logarithmic scale, and common categories one-hot."""

    def __init__(self, numbers: list[str], vocabulary: Vocabulary, columns: Columns) -> None:
        self._numbers = [columns.numbers[name] for name in numbers]
        self.names = list(numbers)  # of the column behind each output
        self._categories = []
        for name, common in vocabulary.items():
            if column := columns.categories.get(name):
                column = column.compacted()
                # A port has an order as well as a name.
                order = [int(v) if v.isdecimal() and len(v) < 9 else -1 for v in column.values]
                place_of = {
                    value: len(self.names) + 1 + place for place, value in enumerate(common)
                }
                places = np.array([place_of.get(value, -1) for value in column.values], np.int64)
                self._categories.append((len(self.names), column.codes, np.arcsinh(order), places))
            self.names += [name] * (1 + len(common))

    def __call__(self, rows: Array) -> Array:
        x = np.zeros((len(rows), len(self.names) + 1), np.float32)  # the last takes rare values
        for index, values in enumerate(self._numbers):
            # In thousandths, so that short durations stay apart.
            scaled = 1000 * values[rows].clip(-1e30, 1e30).astype(np.float32)
            x[:, index] = np.arcsinh(np.where(np.isnan(scaled), np.float32(-1), scaled))
        for index, codes, order, places in self._categories:
            x[:, index] = order[codes[rows]]
            x[np.arange(len(rows)), places[codes[rows]]] = 1
        return x[:, :-1]


def fit_quantiles(x: Array) -> Array:
    """Return [columns, levels]: each column's quantiles, without its missing values."""
    quantiles = np.zeros((x.shape[1], len(_LEVELS)), np.float32)
    for index, column in enumerate(thinned(x, _FITTED_ROWS).T):
        if len(present := column[~np.isnan(column)]):
            quantiles[index] = np.quantile(present, _LEVELS, method="nearest")
    return quantiles


class NormalScores:
    """Maps each column through its quantiles to a standard normal. Missing values become 0."""

    def __init__(self, quantiles: Array) -> None:
        self._knots = np.array(quantiles, np.float32)
        self._scores = np.empty(quantiles.shape)
        for scores, knots in zip(self._scores, quantiles, strict=True):
            tie = np.unique(knots, return_inverse=True)[1]
            scores[:] = (np.bincount(tie, _NORMAL_SCORES) / np.bincount(tie))[tie]

    def __call__(self, x: Array) -> Array:
        scaled = np.zeros(x.shape, np.float32)
        x = np.ascontiguousarray(x, np.float32)
        in_threads(
            lambda rows: _interpolate(x[rows], self._knots, self._scores, scaled[rows]), len(x)
        )
        return scaled

    def values(self, column: int, scores: Array) -> Array:
        """Return the column's values that have these scores."""
        return np.asarray(np.interp(scores, self._scores[column], self._knots[column]))


@compiled
def _interpolate(x: Array, knots: Array, scores: Array, out: Array) -> None:
    last = knots.shape[1] - 1
    for row in range(len(x)):
        for column in range(len(knots)):
            value, low = x[row, column], 0
            if value >= knots[column, last]:
                out[row, column] = scores[column, last]
            elif value <= knots[column, 0]:
                out[row, column] = scores[column, 0]
            elif value == value:
                for step in (32, 16, 8, 4, 2, 1):
                    low += step * (knots[column, low + step] <= value)
                start, first = np.float64(knots[column, low]), scores[column, low]
                slope = (scores[column, low + 1] - first) / (knots[column, low + 1] - start)
                out[row, column] = first + slope * (value - start)
