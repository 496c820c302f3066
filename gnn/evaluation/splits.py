"""Dividing labelled items into a training, a validation and a test part."""

import zlib
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gnn.graph import THREAT, UNKNOWN, Graph
from gnn.support.arrays import Array

SHARES = (0.6, 0.8)  # of the items, up to the end of training and of validation
_LEAST_PER_CLASS = 2


@dataclass(frozen=True)
class Split:
    """Rows of entities or events. The features of every part come from the whole graph."""

    name: ClassVar[str]  # in reports

    train: Array
    validation: Array
    test: Array

    def sizes(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("train", "validation", "test")}

    def has_both_classes(self, label: Array) -> bool:
        parts = (self.train, self.validation, self.test)
        return all(np.bincount(label[p], minlength=2).min() >= _LEAST_PER_CLASS for p in parts)

    def training_graph(self, graph: Graph) -> Graph:
        """Return what the model may see of the graph while it is trained and validated."""
        return graph

    def test_graph(self, graph: Graph) -> Graph:
        return graph


@dataclass(frozen=True)
class RandomSplit(Split):
    name = "random"

    @staticmethod
    def of(
        rows: Array, classes: Array, seed: int, shares: tuple[float, float] = SHARES
    ) -> RandomSplit:
        """Deal the rows so that each class has the same shares."""
        shuffled = np.random.default_rng(seed).permutation(rows)
        groups = [shuffled[classes[shuffled] == value] for value in np.unique(classes[rows])]
        pieces = [
            np.split(group, [round(len(group) * share) for share in shares])
            for group in groups or [rows]
        ]
        return RandomSplit(*(np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True)))


@dataclass(frozen=True)
class TimeSplit(Split):
    name = "time"

    train_end: float  # each part includes its end
    validation_end: float

    @staticmethod
    def of(rows: Array, time: Array, ends: Array) -> TimeSplit:
        period = np.searchsorted(ends, time[rows])
        return TimeSplit(rows[period == 0], rows[period == 1], rows[period == 2], *ends.tolist())


@dataclass(frozen=True)
class BackTest(TimeSplit):
    """Entities by when their labels became known. The graph is cut at the same moments."""

    name = "label time"

    @staticmethod
    def of_labels(label: Array, label_time: Array, start: float, seed: int) -> BackTest | None:
        """Split by when the threats became known. None if that leaves a period without any.

        A label with no date, or one from before `start`, is dealt at random. So are the benign
        labels if their dates do not reach every period: an account is seldom cleared on a date.
        """
        is_dated = (label != UNKNOWN) & (label_time >= start)
        if not (is_dated_threat := is_dated & (label == THREAT)).any():
            return None
        ends = np.quantile(label_time[is_dated_threat], SHARES, method="lower")
        for is_timed in (is_dated, is_dated_threat):
            timed = TimeSplit.of(np.flatnonzero(is_timed), label_time, ends)
            rest = RandomSplit.of(np.flatnonzero((label != UNKNOWN) & ~is_timed), label, seed)
            split = BackTest(
                np.union1d(timed.train, rest.train),
                np.union1d(timed.validation, rest.validation),
                np.union1d(timed.test, rest.test),
                *ends.tolist(),
            )
            if split.has_both_classes(label) and min(timed.sizes().values()):
                return split
        return None

    def training_graph(self, graph: Graph) -> Graph:
        return graph.between(-np.inf, self.train_end)

    def test_graph(self, graph: Graph) -> Graph:
        return graph.between(-np.inf, self.validation_end)


@dataclass(frozen=True)
class Fold(Split):
    """One turn of a cross-validation. Its held-out rows are both `validation` and `test`."""

    name = "cross-validation"

    @staticmethod
    def of_labels(label: Array, count: int, repeats: int, seed: int) -> list[Fold]:
        """Deal the labelled rows to `count` folds with equal shares of threats, several times."""
        from sklearn.model_selection import RepeatedStratifiedKFold  # slow to import

        known = np.flatnonzero(label != UNKNOWN)
        dealer = RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)
        turns = dealer.split(known, label[known])
        return [Fold(known[train], known[held_out], known[held_out]) for train, held_out in turns]


def by_time_or_at_random(label: Array, time: Array | None, seed: int) -> Split:
    """Split by time where each period then holds both classes, otherwise at random."""
    known = np.flatnonzero(label != UNKNOWN)
    if time is not None and not np.isnan(time[known]).any():
        split = TimeSplit.of(known, time, np.quantile(time[known], SHARES))
        if split.has_both_classes(label):
            return split
    return RandomSplit.of(known, label, seed)


def folds(keys: Array, count: int) -> Array:
    """Deal entities by their ids, so that each keeps its fold as the graph grows."""
    if count == 1:
        return np.zeros(len(keys), np.int64)
    return checksums(keys).astype(np.int64) % count


def checksums(keys: Array) -> Array:
    return np.array([zlib.crc32(key.encode()) for key in keys], np.uint32)
