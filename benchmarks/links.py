"""Link forecasts on three public logs, by the protocols of the literature, beside their peers."""

import argparse
import time
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import link_peers, on_arrays
from benchmarks.workbench import SEEDS, Workbench, data, spread, workbench
from gnn.graph import Entities, Events, Graph, adjacency
from gnn.learning.devices import CPU
from gnn.links.evaluation import heuristic_forecasts, source_recalls
from gnn.links.next_event_evaluation import judge_next_events, paired_precision
from gnn.links.ranking import are_linked

# The file, its separator, and the positions of its source, target and time.
LOGS = {
    "UCI": ("uci/CollegeMsg.txt.gz", " ", [0, 1, 2]),
    "Wikipedia": ("wikipedia/ml_wikipedia.txt.gz", " ", [0, 1, 2]),
    "Bitcoin-OTC": ("bitcoin-otc/otc_network.csv.gz", ",", [0, 1, 3]),
}
PUBLISHED = """MATCH (s:Entity {dataset: $name})-[link:PREDICTED_LINK]->(t) WHERE link.rank <= 10
RETURN s.entityId AS source, t.entityId AS target"""


def read(name: str) -> pd.DataFrame:
    path, separator, columns = LOGS[name]
    log = pd.read_csv(
        data(path), sep=separator, header=None, usecols=columns, dtype={0: str, 1: str}
    )
    return log.set_axis(["source", "target", "time"], axis=1).sort_values("time", kind="stable")


def new_links(bench: Workbench, name: str, seeds: list[int]) -> None:
    """Load the first 85%, and look for the later new links among the published top ten."""
    log, client, times = read(name), bench.client(), []
    log[: (cut := round(0.85 * len(log)))].to_csv(bench.folder / "past.csv", index=False)
    bench.graphwarden("load", bench.folder / "past.csv", "--dataset", name)
    graph = on_arrays.graph_for(client, name, "links")
    keys = pd.Index(graph.entities.keys)

    def matrix(pairs):
        ends = np.stack([keys.get_indexer(pairs[end]) for end in ("source", "target")])
        return adjacency(*ends[:, (ends >= 0).all(0)], len(keys))

    linked = matrix(log[:cut])
    new = (matrix(log[cut:]) > linked).tocsr()
    sources = np.flatnonzero(new.sum(1))

    def recall(rows):
        return np.mean(
            new.multiply(matrix(pd.DataFrame(rows))).sum(1)[sources] / new.sum(1)[sources]
        )

    found = []
    for seed in seeds:
        start = time.perf_counter()
        bench.graphwarden(
            "train", "links", "--dataset", name, "--limit", 0, "--min-score", 0, "--seed", seed
        )
        times.append(time.perf_counter() - start)
        found.append(recall(client.read(PUBLISHED, name=name)))
    print(f"{name}: recall@10 {spread(found)}; the command takes {np.median(times):.0f} s")

    forecaster = on_arrays.model_in_use(client, name, "links").forecaster(graph, graph.events, CPU)
    now, exhaustive = forecaster.period, []
    for part in np.array_split(sources, 40):
        everyone = np.tile(now.snapshot.popular, (len(part), 1))
        everyone[are_linked(linked, part, everyone) | (everyone == part[:, None])] = -1
        targets, x = now.history.given(part, everyone)
        exhaustive.append(forecaster.best_of(part, targets, x, 10)[0])
    forecasts = heuristic_forecasts(now, sources)
    forecasts["static GraphSAGE"] = link_peers.static_sage(linked, sources)
    forecasts["the last seed, scoring all pairs"] = np.vstack(exhaustive)
    figures = {
        peer: source_recalls(new[sources], targets).mean() for peer, targets in forecasts.items()
    }
    figures |= {"the last seed": found[-1], "GDS": recall(link_peers.gds_pipeline(client, name))}
    print("  " + ", ".join(f"{peer} {figure:.3f}" for peer, figure in figures.items()), flush=True)
    client.close()


def as_graph(name: str) -> Graph:
    log = read(name)
    keys, ends = np.unique(log[["source", "target"]].to_numpy(str), return_inverse=True)
    time = log.time.to_numpy(float)
    return Graph(Entities(keys, np.full(len(keys), -1)), Events(*ends.T.astype("i4"), time, time))


def edge_bank(events: Events) -> float:
    """As published, it remembers only the batches before. This checks the protocol."""
    start, size = round(0.85 * len(events)), int(events.target.max()) + 1
    false = np.random.default_rng(0).choice(np.unique(events.target), len(events))
    pairs = events.source[:, None].astype(int) * size + np.stack([events.target, false], axis=1)
    seen = [np.isin(pairs[at : at + 200], pairs[:at, 0]) for at in range(start, len(events), 200)]
    return paired_precision(np.vstack(seen))


def next_events(bench: Workbench, name: str, seeds: list[int]) -> None:
    """The run's own back-test, but on every test event and against all targets."""
    graph, whole = as_graph(name), partial(judge_next_events, most_events=10**9, most_pairs=10**9)
    with patch("gnn.links.training.judge_next_events", whole):
        runs = [on_arrays.train("links", graph, seed=s)[1].to_json()["nextEvent"] for s in seeds]
    for model, figures in runs[0].items():
        judged = [figure for figure in figures if figure != "intervals"]
        print(name, model, {f: spread([run[model][f] for run in runs]) for f in judged}, flush=True)
    print(f"{name} EdgeBank by batch: {edge_bank(graph.events):.4f}")


def speed(bench: Workbench, name: str, seeds: list[int]) -> None:
    graph = as_graph(name)
    with patch("gnn.links.training.judge_next_events", lambda *_: {}):
        for _ in "12":  # the first loads the compiled code
            start = time.perf_counter()
            on_arrays.train("links", graph)
    ours = time.perf_counter() - start
    theirs, precision = link_peers.tgn(graph.events, len(graph.entities))
    print(f"{name}: {ours:.1f} s; TGN {theirs:.0f} s ({theirs / ours:.1f}x) for AP {precision:.4f}")


if __name__ == "__main__":
    topics = {topic.__name__: topic for topic in (new_links, next_events, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topics", nargs="+", choices=topics, default=list(topics))
    parser.add_argument("--only", nargs="+", choices=LOGS, default=list(LOGS))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    given = parser.parse_args()
    with workbench(started="new_links" in given.topics) as bench:
        for topic in given.topics:
            for log in given.only:
                topics[topic](bench, log, given.seeds)
