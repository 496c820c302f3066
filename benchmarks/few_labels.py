"""Threat scores from 20 threats and 80 benign labels, and whether the printed intervals hold."""

import argparse

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import nodes, on_arrays
from benchmarks.workbench import Workbench, spread, workbench
from gnn.graph import UNKNOWN, Graph, row_normalised
from gnn.learning.devices import CPU
from gnn.nodes.inputs import EntityInputs

CASES = {"AMLSim": nodes.amlsim, "eth-phishing": nodes.eth_phishing, "Tolokers": nodes.tolokers}
THREATS, BENIGN = 20, 80


def fully_labelled(bench: Workbench, title: str) -> Graph:
    events, table, _, _ = CASES[title](bench, 0)
    nodes.load(bench, title, (events, table, np.zeros(0, int), np.zeros(0, int)))
    bench.graphwarden("features", "--dataset", title)
    client = bench.client()
    graph = on_arrays.graph_for(client, title, "nodes")
    client.close()
    return graph


def drawn(truth: np.ndarray, threats: int, benign: int, seed: int) -> np.ndarray:
    """Return the labels with all but so many hidden."""
    random, label = np.random.default_rng(seed), np.full(len(truth), UNKNOWN)
    for value, count in ((1, threats), (0, benign)):
        label[random.permutation(np.flatnonzero(truth == value))[:count]] = value
    return label


def measure(graph: Graph, title: str, draws: int) -> None:
    truth, inputs, figures = graph.entities.label, EntityInputs.fit(graph, CPU), {}
    mean, own = row_normalised(graph.partners), inputs.normalised
    x = np.hstack([own, mean @ own, mean @ (mean @ own)])
    for seed in range(draws):
        label = drawn(truth, THREATS, BENIGN, seed)
        given, test = graph.with_entities(label=label), (truth != UNKNOWN) & (label == UNKNOWN)
        model, report = on_arrays.train("nodes", given, seed=seed)
        score, y = on_arrays.threat_scores(model, given)[test], truth[test]
        trees = on_arrays.threat_scores(on_arrays.without_networks(model), given)[test]
        peer = ExtraTreesClassifier(300, random_state=seed).fit(x[label >= 0], label[label >= 0])
        # The printed figure is for as many threats as there are among the labels.
        weight = np.where(y, THREATS / y.sum(), BENIGN / (len(y) - y.sum()))
        blind = {
            "auprc": average_precision_score(y, score, sample_weight=weight),
            "rocAuc": roc_auc_score(y, score),
        }
        found = {
            "AUPRC": average_precision_score(y, score),
            "AUPRC without the network": average_precision_score(y, trees),
            "AUPRC of extra trees": average_precision_score(y, peer.predict_proba(x[test])[:, 1]),
            "width of AUPRC's interval": np.ptp(report.intervals["auprc"]),
        }
        for figure, value in blind.items():
            low, high = report.intervals[figure]
            found[f"{figure} within its interval"] = low <= value <= high
        for name, value in found.items():
            figures.setdefault(name, []).append(float(value))
    for name, values in figures.items():
        print(f"{title}: {name} {spread(values)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--draws", type=int, default=30)
    arguments = parser.parse_args()
    with workbench() as bench:
        for title in arguments.only:
            measure(fully_labelled(bench, title), title, arguments.draws)
