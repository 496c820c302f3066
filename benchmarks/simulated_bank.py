"""A bank of any size, with skewed degrees and rings of frauds."""

import numpy as np
import pandas as pd

DAY, START, DAYS = 86_400, 1_767_225_600, 100


def bank_tables(entities: int, event_labels: bool, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Ten transfers an account, then a hundredth more. The largest hub receives about 3% of them.

    One account in a hundred is a fraud, which pays less and more often to its like.
    """
    random, count = np.random.default_rng(seed), 10 * entities + entities // 10
    is_fraud = random.random(entities) < 0.01
    frauds, names = np.flatnonzero(is_fraud), random.permutation(entities)
    source, popular = (entities * random.random((2, count)) ** [[2], [5]]).astype(int)
    near = (source + random.geometric(0.1, count)) % entities
    target = np.where(random.random(count) < 0.5, popular, near)
    hostile = is_fraud[source] & (random.random(count) < 0.4)
    ring = frauds.searchsorted(source[hostile]) + random.integers(1, 4, hostile.sum())
    target[hostile] = frauds[ring % len(frauds)]
    events = pd.DataFrame({"source": names[source], "target": names[target]})
    events["time"] = START + np.linspace(0, DAYS * DAY, count).astype(int)
    events["amount"] = random.lognormal(4 - hostile, 1).round(2)
    if event_labels:
        events["label"] = np.where(
            random.random(count) < 0.05, np.where(hostile, "fraud", "benign"), ""
        )
    label = np.where(random.random(entities) < 0.2, np.where(is_fraud, "fraud", "benign"), "")
    accounts = {"id": names, "label": label, "balance": random.lognormal(7, 1, entities).round()}
    return events, pd.DataFrame(accounts)
