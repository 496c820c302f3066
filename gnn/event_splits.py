"""Splitting labelled events, and saying where the data forced a compromise."""

from dataclasses import replace

import numpy as np

from gnn import splits
from gnn.graph import BENIGN, THREAT, UNKNOWN, Array, Events
from gnn.splits import Split

_RANDOM_SHARES = (0.56, 0.7)  # papers test on 30%
_LEAST_TO_LEARN = 5
_CLASSES = {BENIGN: "benign event", THREAT: "threat"}


def split_events(events: Events, at_random: bool, seed: int) -> tuple[Split, list[str]]:
    label, names, known = events.label, events.label_name, events.known
    assert label is not None and names is not None
    rows = np.flatnonzero(label != UNKNOWN)
    notes: list[str] = []
    types = names.sorted_codes()
    if known is None or at_random:
        return splits.at_random(rows, types, seed, _RANDOM_SHARES), notes
    parts = splits.by_time(rows, known, np.quantile(known[rows], splits.SHARES, method="lower"))
    earlier = np.concatenate([parts.train, parts.validation])
    if _lacking(label[earlier], 2 * _LEAST_TO_LEARN) or not len(parts.test):
        notes.append("The classes do not spread over time, so the split is random.")
        return splits.at_random(rows, types, seed, _RANDOM_SHARES), notes
    for period, own in (("training", parts.train), ("validation", parts.validation)):
        if lacking := _lacking(label[own], _LEAST_TO_LEARN):
            notes.append(
                f"The {period} period holds hardly any {lacking}, so the last quarter of each "
                "class before the test period validates instead."
            )
            classes = [earlier[label[earlier] == value] for value in _CLASSES]
            late = np.sort(np.concatenate([part[-(len(part) // 4) :] for part in classes]))
            parts = replace(parts, train=np.setdiff1d(earlier, late), validation=late)
            break
    if lacking := _lacking(label[parts.test], 1):
        notes.append(f"The test period holds no {lacking}, so some figures are undefined.")
    learned = set(names[parts.train].text())
    for period, own in (("validation", parts.validation), ("test", parts.test)):
        if new := sorted(set(names[own].text()) - learned):
            notes.append(f"The {period} period holds types new to the model: {', '.join(new)}.")
    return parts, notes


def _lacking(label: Array, least: int) -> str | None:
    return next((name for value, name in _CLASSES.items() if (label == value).sum() < least), None)
