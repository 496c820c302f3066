"""Recall@10 of the published links, on the last 15% of events, which are never loaded."""

import time

import numpy as np
import pandas as pd

from benchmarks.workbench import SEEDS, Workbench, data, spread, workbench
from gnn.baselines import link_forecasts
from gnn.graph import adjacency
from gnn.metrics import link_recall

# The file, its separator, and the positions of its source, target and time.
LOGS = {
    "UCI": ("uci/CollegeMsg.txt.gz", " ", [0, 1, 2]),
    "Wikipedia": ("wikipedia/ml_wikipedia.txt.gz", " ", [0, 1, 2]),
    "Bitcoin-OTC": ("bitcoin-otc/otc_network.csv.gz", ",", [0, 1, 3]),
}
PUBLISHED = """MATCH (s:Entity {dataset: $name})-[link:PREDICTED_LINK]->(t) WHERE link.rank <= 10
RETURN s.entityId AS source, t.entityId AS target"""


def pairs(events: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(events.source, events.target, strict=True))


def measure(bench: Workbench, name: str) -> None:
    path, separator, columns = LOGS[name]
    events = pd.read_csv(
        data(path), sep=separator, header=None, usecols=columns, dtype={0: str, 1: str}
    ).set_axis(["source", "target", "time"], axis=1)
    events = events.sort_values("time", kind="stable")
    past, future = events[: (cut := round(0.85 * len(events)))], events[cut:]
    known = {*past.source, *past.target}
    new = [pair for pair in pairs(future) - pairs(past) if len(known & set(pair)) == 2]
    past.to_csv(bench.folder / "past.csv", index=False)
    bench.graphwarden("load", bench.folder / "past.csv", "--dataset", name)
    per_source, pooled, times = [], [], []
    for seed in SEEDS:
        start = time.perf_counter()
        bench.graphwarden("train", "links", "--dataset", name, "--limit", 0, "--seed", seed)
        times.append(time.perf_counter() - start)
        forecast = pairs(
            pd.DataFrame(bench.graphwarden("query", PUBLISHED, "--param", f"name={name}"))
        )
        hits = pd.Series([pair in forecast for pair in new], [source for source, _ in new])
        per_source.append(hits.groupby(level=0).mean().mean())
        pooled.append(hits.mean())
    print(
        f"{name}: recall@10 {spread(per_source)} per source, {spread(pooled)} of all "
        f"{len(new):,} new links; `train links` {sorted(times)[1]:.1f} s"
    )
    peers = heuristics(past, pd.DataFrame(new, columns=["source", "target"]))
    print("  " + ", ".join(f"{peer} {recall:.3f}" for peer, recall in peers.items()), flush=True)


def heuristics(past: pd.DataFrame, new: pd.DataFrame) -> dict[str, float]:
    """Judge the product's baselines on the same frozen graph and the same new links."""
    keys = pd.Index(sorted({*past.source, *past.target}))
    linked, truth = (
        adjacency(keys.get_indexer(part.source), keys.get_indexer(part.target), len(keys))
        for part in (past, new)
    )
    sources = np.flatnonzero(truth.sum(1))
    last_received = past.groupby("target").time.max().reindex(keys).fillna(-np.inf).to_numpy()
    forecasts = link_forecasts(linked, sources, linked.sum(0) > 0, last_received, 10)
    return {name: link_recall(truth[sources], forecast) for name, forecast in forecasts.items()}


if __name__ == "__main__":
    with workbench() as bench:
        for log in LOGS:
            measure(bench, log)
