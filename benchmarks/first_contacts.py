"""Does the link model tell an intruder's first contacts from ordinary ones better than counting?

The model learns from the first 70% of the events. Ordinary contacts are the later first ones
between our hosts. As many are planted, between hosts of ours drawn at random.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import on_arrays
from benchmarks.workbench import data, workbench
from gnn.anomalies.scope import Scope
from gnn.graph import Graph
from gnn.learning.devices import CPU
from gnn.links.timeline import link_events
from loader.simulator import simulate

MOST_CONTACTS = 300


def improbability(past: Graph, pairs: np.ndarray) -> list[float]:
    model = on_arrays.train("links", past)[0]
    forecaster = model.forecaster(*link_events(past)[:2], CPU)
    now, scores = forecaster.period, []
    for source, target in pairs:
        (others,), _ = now.history.candidates(now.snapshot, sources := np.array([source]))
        targets = np.r_[target, others[(others != target) & (others >= 0)]][None]
        pair_x = now.history.given(sources, targets)[1]
        ranked, logits = forecaster.best_of(sources, targets, pair_x, targets.shape[1])
        scores.append(-float(logits[ranked == target][0]))
    return scores


def compare(name: str, graph: Graph, internal: list[str]) -> None:
    random, events = np.random.default_rng(0), graph.events
    past = graph.between(-np.inf, float(np.quantile(events.known, 0.7)))
    is_ours = Scope.of(graph, internal, []).is_internal[: len(graph.entities)]
    is_ours &= past.degree > 0
    linked = {*zip(past.events.source.tolist(), past.events.target.tolist(), strict=True)}
    every = {*zip(events.source.tolist(), events.target.tolist(), strict=True)}
    ordinary = [(s, t) for s, t in sorted(every - linked) if is_ours[s] and is_ours[t] and s != t]
    ordinary = random.permutation(ordinary)[:MOST_CONTACTS]
    sources = np.intersect1d(np.flatnonzero(is_ours), past.events.source)
    drawn = zip(
        random.choice(sources, 9_999), random.choice(np.flatnonzero(is_ours), 9_999), strict=True
    )
    planted = [(s, t) for s, t in drawn if s != t and (s, t) not in every][: len(ordinary)]
    pairs = np.concatenate([ordinary, planted])
    among_ours = past.neighbours["out"][:, is_ours].sum(1), past.neighbours["in"][:, is_ours].sum(1)
    counted = -np.log1p(among_ours[0][pairs[:, 0]]) - np.log1p(among_ours[1][pairs[:, 1]])
    truth = np.arange(len(pairs)) >= len(ordinary)
    print(
        f"{name}, {len(ordinary)} contacts: "
        f"ROC-AUC {roc_auc_score(truth, counted):.2f} by counting, "
        f"{roc_auc_score(truth, improbability(past, pairs)):.2f} by the link model",
        flush=True,
    )


if __name__ == "__main__":
    with workbench() as bench:
        for title, logs, networks in (
            ("CTU-13", data("ctu13"), ["147.32.0.0/16"]),
            ("The demo without attacks", simulate(bench.folder, compromised_share=0).log, []),
        ):
            bench.graphwarden("load", logs, "--dataset", title)
            client = bench.client()
            compare(title, on_arrays.graph_for(client, title, "links"), networks)
            client.close()
