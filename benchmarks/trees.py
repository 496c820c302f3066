"""The compiled trees beside LightGBM's own `predict`, on the same model. Needs no database."""

import timeit

import numpy as np

from gnn.learning.trees import Boosting, Trees

COLUMNS, ROUNDS = 400, 200


def best_seconds(work, rows: np.ndarray) -> float:
    calls = max(2000 // len(rows), 1)
    return min(timeit.repeat(lambda: work(rows), number=calls, repeat=5)) / calls


if __name__ == "__main__":
    import lightgbm

    x = np.random.default_rng(0).standard_normal((100_000, COLUMNS), np.float32)
    truth = (x[:, :20] * x[:, 20:40]).sum(1) + x[:, 40:50].sum(1) > 0
    trees = Trees.fit(x[:20_000], truth[:20_000], 0, Boosting(rounds=ROUNDS))
    booster = lightgbm.Booster(model_str=trees.root)
    for rows in (x[:2], x[:1000], x):
        ours = best_seconds(trees.logits, rows)
        theirs = best_seconds(lambda rows: booster.predict(rows, raw_score=True), rows)
        print(f"{len(rows):>7,} rows: {ours * 1e3:.3f} ms; LightGBM takes {theirs / ours:.1f}x")
