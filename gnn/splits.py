"""Dividing labelled items into training, validation and test."""

from dataclasses import dataclass

import numpy as np

from gnn.graph import UNKNOWN, Array

_SHARES = (0.6, 0.8)
_LEAST_PER_CLASS = 2


@dataclass(frozen=True)
class Split:
    kind: str
    train: Array
    validation: Array
    test: Array


def split(label: Array, time: Array | None, seed: int) -> Split:
    """Split 60/20/20 by time where each period then holds both classes, otherwise at random."""
    known = np.flatnonzero(label != UNKNOWN)
    if time is not None and not np.isnan(time[known]).any():
        period = np.searchsorted(np.quantile(time[known], _SHARES), time[known])
        parts = [known[period == index] for index in range(3)]
        if all(np.bincount(label[part], minlength=2).min() >= _LEAST_PER_CLASS for part in parts):
            return Split("time", *parts)
    shuffled = np.random.default_rng(seed).permutation(known)
    classes = [shuffled[label[shuffled] == value] for value in np.unique(label[known])]
    pieces = [np.split(rows, [round(len(rows) * share) for share in _SHARES]) for rows in classes]
    return Split("random", *(np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True)))
