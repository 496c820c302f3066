"""Dividing labelled items into training, validation and test."""

import zlib
from dataclasses import dataclass

import numpy as np

from gnn.graph import THREAT, UNKNOWN, Array

SHARES = (0.6, 0.8)
_LEAST_PER_CLASS = 2


@dataclass(frozen=True)
class Split:
    kind: str
    train: Array
    validation: Array
    test: Array
    cuts: tuple[float, ...] = ()  # the moments that part the periods

    def sizes(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("train", "validation", "test")}

    def has_both_classes(self, label: Array) -> bool:
        parts = (self.train, self.validation, self.test)
        return all(np.bincount(label[p], minlength=2).min() >= _LEAST_PER_CLASS for p in parts)


def folds(keys: Array, count: int) -> Array:
    """Deal entities by their ids, so that each keeps its fold as the graph grows."""
    if count == 1:
        return np.zeros(len(keys), np.int64)
    return checksums(keys).astype(np.int64) % count


def checksums(keys: Array) -> Array:
    return np.array([zlib.crc32(key.encode()) for key in keys], np.uint32)


def at_random(
    rows: Array, classes: Array, seed: int, shares: tuple[float, float] = SHARES
) -> Split:
    shuffled = np.random.default_rng(seed).permutation(rows)
    groups = [shuffled[classes[shuffled] == value] for value in np.unique(classes[rows])] or [rows]
    pieces = [np.split(group, [round(len(group) * share) for share in shares]) for group in groups]
    train, validation, test = (np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True))
    return Split("random", train, validation, test)


def by_time(rows: Array, time: Array, cuts: Array) -> Split:
    period = np.searchsorted(cuts, time[rows])
    first, second, third = (rows[period == index] for index in range(3))
    return Split("time", first, second, third, tuple(cuts.tolist()))


def split(label: Array, time: Array | None, seed: int) -> Split:
    """Split by time where each period then holds both classes, otherwise at random."""
    known = np.flatnonzero(label != UNKNOWN)
    if time is not None and not np.isnan(time[known]).any():
        parts = by_time(known, time, np.quantile(time[known], SHARES))
        if parts.has_both_classes(label):
            return parts
    return at_random(known, label, seed)


def by_label_time(label: Array, label_time: Array, start: float, seed: int) -> Split | None:
    """Split by when the threats became known, or return None if that leaves a period without any.

    A label with no date, or one from before the first event, is dealt at random. So are the benign
    labels if their dates do not reach every period: an account is seldom cleared on a date.
    """
    dated = (label != UNKNOWN) & (label_time >= start)
    if not (threats := dated & (label == THREAT)).any():
        return None
    cuts = np.quantile(label_time[threats], SHARES, method="lower")
    for timed in (dated, threats):
        first = by_time(np.flatnonzero(timed), label_time, cuts)
        rest = at_random(np.flatnonzero((label != UNKNOWN) & ~timed), label, seed)
        train, validation, test = (
            np.union1d(getattr(first, name), getattr(rest, name)) for name in first.sizes()
        )
        parts = Split("label time", train, validation, test, first.cuts)
        if parts.has_both_classes(label) and min(first.sizes().values()):
            return parts
    return None
