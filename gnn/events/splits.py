"""Splitting labelled events, and saying where the data forced a compromise."""

from dataclasses import replace

import numpy as np

from gnn.evaluation.splits import SHARES, RandomSplit, Split, TimeSplit
from gnn.events import tuning
from gnn.graph import BENIGN, THREAT, UNKNOWN, Events
from gnn.support.arrays import Array

_CLASSES = {BENIGN: "benign event", THREAT: "threat"}


def split_events(events: Events, at_random: bool, seed: int) -> tuple[Split, list[str]]:
    """Return the split, and notes for the user."""
    label, names, known = events.label, events.label_name, events.known
    assert label is not None and names is not None
    rows = np.flatnonzero(label != UNKNOWN)

    def randomly() -> Split:
        return RandomSplit.of(rows, names.sorted_codes(), seed, tuning.RANDOM_SHARES)

    if known is None or at_random:
        return randomly(), []
    split = TimeSplit.of(rows, known, np.quantile(known[rows], SHARES, method="lower"))
    earlier = np.concatenate([split.train, split.validation])
    if _lacking(label[earlier], 2 * tuning.LEAST_PER_PERIOD) or not len(split.test):
        return randomly(), ["The classes do not spread over time, so the split is random."]
    notes = []
    for period, part in (("training", split.train), ("validation", split.validation)):
        if lacking := _lacking(label[part], tuning.LEAST_PER_PERIOD):
            notes.append(
                f"The {period} period holds hardly any {lacking}, so the last quarter of each "
                "class before the test period validates instead."
            )
            classes = [earlier[label[earlier] == value] for value in _CLASSES]
            late = np.sort(np.concatenate([rows[-(len(rows) // 4) :] for rows in classes]))
            split = replace(split, train=np.setdiff1d(earlier, late), validation=late)
            break
    if lacking := _lacking(label[split.test], 1):
        notes.append(f"The test period holds no {lacking}, so some figures are undefined.")
    learned = set(names[split.train].text())
    for period, part in (("validation", split.validation), ("test", split.test)):
        if new := sorted(set(names[part].text()) - learned):
            notes.append(f"The {period} period holds types new to the model: {', '.join(new)}.")
    return split, notes


def _lacking(label: Array, least: int) -> str | None:
    """Name a class with fewer than `least` examples, if there is one."""
    return next((name for value, name in _CLASSES.items() if (label == value).sum() < least), None)
