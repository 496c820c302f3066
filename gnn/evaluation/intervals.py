"""How sure a held-out figure is: 90% intervals by the Bayesian bootstrap (Rubin, 1981).

The test examples get random weights, and the figure is worked out again under each set of them.
Twenty threats that were all found would still give no interval at all, so half of the resamples
also hold half an unseen example of each class that is judged wrongly, as in Jeffreys' interval for
a share. The interval spans those of both halves.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field
from pydantic.alias_generators import to_camel
from scipy import sparse

from gnn.evaluation import metrics
from gnn.support.arrays import Array
from gnn.support.records import Record

# A figure as it was measured, and then in each resample. NaN where it is undefined.
type Draws = Array

_RESAMPLES = 800
_ENDS = (0.05, 0.95)
_SURE = 0.975  # the share of the resamples in which one model must lead another
_PRIOR_EXAMPLES = 0.5
_MOST_BLOCKS = 200  # of a class. Events in a burst then share a weight, and count as one
_MOST_THRESHOLDS = 400


class Figures(Record):
    """Held-out figures with their intervals, which go by the figures' names in JSON."""

    intervals: dict[str, tuple[float, float]] = {}
    draws: dict[str, list[float]] = Field(default={}, exclude=True, repr=False)

    @classmethod
    def estimated(cls, figures: Mapping[str, Draws | Mapping[str, Draws]], **rest: Any) -> Self:
        """Make the record from the draws of each field, or of each of a field's keys."""
        values, draws = dict[str, Any](), dict[str, Draws]()
        for name, figure in figures.items():
            if isinstance(figure, Mapping):
                values[name] = {key: own[0] for key, own in figure.items()}
                draws |= {f"{to_camel(name)}.{key}": own for key, own in figure.items()}
            elif np.isnan(figure[0]):
                values[name] = None
            else:
                values[name], draws[to_camel(name)] = figure[0], figure
        return cls(
            **values,
            **rest,
            intervals={name: _interval(own) for name, own in draws.items()},
            draws={name: own.tolist() for name, own in draws.items()},
        )

    def beaten_by(self, others: Mapping[str, Figures], figure: str) -> list[str]:
        """Name the others that are surely better. All must come from the same `Resamples`."""
        if figure not in self.draws:
            return []
        return [
            name
            for name, other in others.items()
            if np.mean(np.greater(other.draws[figure], self.draws[figure])) > _SURE
        ]


class Resamples:
    """Random weights for some test examples. Two of the same `classes` have the same weights."""

    def __init__(self, classes: Array, weight: Array | None = None) -> None:
        """`weight` says how many items each example was drawn from."""
        self._classes = classes
        self._weight = np.ones(len(classes)) if weight is None else weight
        self._block, blocks = np.zeros(len(classes), np.int64), 0
        for value in np.unique(classes):
            rows = np.flatnonzero(classes == value)
            count = min(len(rows), _MOST_BLOCKS)
            self._block[rows] = blocks + np.arange(len(rows)) * count // len(rows)
            blocks += count
        self._block_weights = np.random.default_rng(0).exponential(size=(1 + _RESAMPLES, blocks))
        self._block_weights[0] = 1

    @staticmethod
    def alike(count: int) -> Resamples:
        """For examples that have no classes."""
        return Resamples(np.zeros(count, int))

    def totals(self, cell: Array, cells: int, values: Array | float = 1) -> Array:
        """Return [draws, cells]: the weighted sum of the values of the examples in each cell."""
        shape = self._block_weights.shape[1], cells
        by_block = sparse.csr_array((self._weight * values, (self._block, cell)), shape)
        return np.asarray(self._block_weights @ by_block)

    def mean(self, values: Array, among: Array | None = None) -> Draws:
        """Return the mean of values from 0 to 1, over all examples or those `among` them."""
        is_counted = np.ones(len(values)) if among is None else among.astype(float)
        if not is_counted.any():
            return np.full(1 + _RESAMPLES, np.nan)
        high, low = (
            self.totals(np.zeros(len(values), int), 1, is_counted * part)[:, 0]
            for part in (values.astype(float), 1 - values.astype(float))
        )
        unit = self._weight[is_counted > 0].mean()
        high, low = np.stack([high, low]) + unit * _prior(2).T
        return np.asarray(high / (high + low))

    def confusion(self, true_type: Array, predicted_type: Array, types: int) -> Array:
        """Return [draws, true type, predicted type]. Each type present gets half an error."""
        counts = self.totals(true_type * types + predicted_type, types**2).reshape(-1, types, types)
        unit = counts[0].sum(1) / np.bincount(true_type, minlength=types).clip(min=1)
        is_right = np.eye(types)
        right, wrong = _prior(2 * types).reshape(-1, 2, types, 1).swapaxes(0, 1)
        unseen = right * is_right + wrong * (1 - is_right) / max(types - 1, 1)
        return np.asarray(counts + unit[:, None] * unseen)

    def ranking(self, score: Array) -> dict[str, Draws]:
        """Return the AUPRC and the ROC-AUC, where the classes are benign and threat."""
        truth = self._classes.astype(int)
        benign, threats = self._by_falling_score(truth, score)
        found, false = threats.cumsum(1), benign.cumsum(1)
        precision = found / (found + false).clip(min=1e-300)
        below = false[:, -1:] - false + benign / 2
        auprc = (threats * precision).sum(1) / found[:, -1]
        roc_auc = (threats * below).sum(1) / (found[:, -1] * false[:, -1])
        # The ranges of scores are a little coarser than the scores.
        return {
            "auprc": auprc - auprc[0] + metrics.auprc(truth, score, self._weight),
            "roc_auc": roc_auc - roc_auc[0] + metrics.roc_auc(truth, score),
        }

    def recall_at(self, score: Array, false_alarm_rates: Sequence[float]) -> Array:
        """Return [rates, draws]: points of the ROC curve."""
        passed = self._by_falling_score(self._classes.astype(int), score).cumsum(2)
        curves = zip(*passed / passed[..., -1:], strict=True)
        return np.transpose([np.interp(false_alarm_rates, *curve) for curve in curves])

    def calibration_error(self, probability: Array) -> Draws:
        """Return the expected calibration error, over ten equal ranges of probability."""
        tenth = (probability * 10).astype(int).clip(max=9)
        gaps = self.totals(tenth, 10, probability - self._classes)
        return np.asarray(np.abs(gaps).sum(1) / self.totals(tenth, 10).sum(1))

    def _by_falling_score(self, truth: Array, score: Array) -> Array:
        """Return [2, draws, ranges]: each class's weight at the threats' scores, and between."""
        of_threats = np.sort(-score[truth == 1].astype(float))
        edges = np.unique(of_threats[:: 1 + len(of_threats) // _MOST_THRESHOLDS])
        place = sum(edges.searchsorted(-score.astype(float), side) for side in ("left", "right"))
        ranges = 2 * len(edges) + 1
        weights = self.totals(truth * ranges + place, 2 * ranges).reshape(-1, 2, ranges)
        # The unseen half example of each class scores like a random one of the other class.
        random, draws = np.random.default_rng(1), np.arange(1 + _RESAMPLES)
        for value, prior in enumerate(_prior(2).T):
            others = np.sort(np.asarray(place)[truth != value])
            where = others[random.integers(len(others), size=len(draws))]
            weights[draws, value, where] += prior * self._weight[truth == value].mean()
        return weights.swapaxes(0, 1)


def f1_by_type(confusion: Array) -> Array:
    """Return [draws, types] for what `Resamples.confusion` returns."""
    total = confusion.sum(1) + confusion.sum(2)
    return np.asarray(2 * confusion.diagonal(axis1=1, axis2=2) / total.clip(min=1e-300))


def share(part: Draws, rest: Draws) -> Draws:
    return np.asarray(part / np.where(part + rest > 0, part + rest, np.nan))


def _prior(count: int) -> Array:
    """Return [draws, count] weights of unseen examples, which the measured figure does without."""
    weights = np.random.default_rng(2).gamma(_PRIOR_EXAMPLES, size=(1 + _RESAMPLES, count))
    weights[::2] = 0
    return weights


def _interval(draws: Draws) -> tuple[float, float]:
    """The interval holds the measured figure, even where that is 0 or 1."""
    ends = np.r_[draws[0], *(np.nanquantile(draws[half::2], _ENDS) for half in (0, 1))].clip(0, 1)
    return float(ends.min()), float(ends.max())
