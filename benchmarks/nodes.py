"""Published threat scores on labels hidden before loading, beside XGB-Graph, and what parts add."""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import on_arrays
from benchmarks.simulated_grid import mine_field
from benchmarks.workbench import SEEDS, Workbench, data, spread, workbench
from cypher import dataset as datasets
from gnn.evaluation.intervals import Resamples
from gnn.evaluation.splits import by_time_or_at_random
from gnn.graph import row_normalised
from gnn.learning.devices import CPU
from gnn.learning.trees import Boosting, Trees
from gnn.nodes.features.event_statistics import PARTNERS
from gnn.nodes.features.ties import Ties
from gnn.nodes.inputs import EntityInputs
from gnn.store.pull import pull

SCORES = "MATCH (e:Entity {dataset: $name}) RETURN e.entityId AS id, e.threatScore AS score"
# The arguments that name the events; the node table; its rows to hide; and those to test on.
Case = tuple[list, pd.DataFrame, np.ndarray, np.ndarray]


def amlsim(bench: Workbench, seed: int) -> Case:
    nodes = pd.read_csv(data("amlsim/nodes.csv.gz")).drop(columns="fraudStep")
    nodes = nodes.rename(columns={"nodeid": "id", "isFraud": "label"})
    test = train_test_split(nodes.index, test_size=0.2, stratify=nodes.label, random_state=seed)[1]
    return [data("amlsim/transactions.csv.gz")], nodes, test, test


def eth_phishing(bench: Workbench, seed: int) -> Case:
    nodes = pd.read_csv(data("eth-phishing/nodes_train_test_split.csv.gz"))
    test = np.flatnonzero(nodes.is_test)
    return [data("eth-phishing/edges.csv.gz")], nodes[["id", "label"]], test, test


def tolokers(bench: Workbench, seed: int, *, training_only: bool = False) -> Case:
    arrays, edges = np.load(data("tolokers/tolokers.npz")), bench.folder / "edges.parquet"
    pd.DataFrame(arrays["edges"], columns=["source", "target"]).to_parquet(edges)
    nodes = pd.DataFrame(arrays["node_features"]).add_prefix("x").reset_index(names="id")
    test = arrays["test_masks"][seed]
    hidden = ~arrays["train_masks"][seed] if training_only else test
    nodes["label"] = arrays["node_labels"]
    return [edges, "--undirected"], nodes, np.flatnonzero(hidden), np.flatnonzero(test)


def elliptic(bench: Workbench, seed: int) -> Case:
    nodes = pd.read_csv(data("elliptic/elliptic_txs_classes.csv.gz"), dtype={"class": str})
    nodes = nodes.merge(pd.read_csv(data("elliptic/time_steps.csv.gz")))
    nodes = nodes.set_axis(["id", "label", "time"], axis=1)
    nodes["label"] = nodes.label.map({"1": 1, "2": 0})
    test = np.flatnonzero((nodes.time >= 35) & nodes.label.notna())
    return [data("elliptic/elliptic_txs_edgelist.csv.gz")], nodes, test, test


def grid(bench: Workbench, seed: int) -> Case:
    field, edges = mine_field(100, seed), bench.folder / "edges.parquet"
    entities, events = field.entities, field.events
    ends = {"source": entities.keys[events.source], "target": entities.keys[events.target]}
    pd.DataFrame(ends).to_parquet(edges)
    nodes = pd.DataFrame({"id": entities.keys, "label": entities.label} | entities.columns.numbers)
    test = train_test_split(nodes.index, test_size=0.25, stratify=nodes.label, random_state=seed)[1]
    return [edges, "--undirected"], nodes, test, test


CASES = {
    "AMLSim": (amlsim, SEEDS),
    "eth-phishing": (eth_phishing, SEEDS),
    "Tolokers": (tolokers, SEEDS),
    "Elliptic": (elliptic, SEEDS),
    "grid": (grid, SEEDS),
    "Tolokers-published": (lambda *given: tolokers(*given, training_only=True), range(10)),
}


def load(bench: Workbench, name: str, case: Case) -> None:
    events, nodes, hidden, _ = case
    table = nodes.astype({"label": "Int64"})
    table.loc[hidden, "label"] = pd.NA
    table.to_csv(bench.folder / "nodes.csv", index=False)
    bench.graphwarden("load", *events, "--nodes", bench.folder / "nodes.csv", "--dataset", name)


def peers(graph, test: np.ndarray, seed: int) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the test scores of XGB-Graph, and of our trees with one more group of inputs each."""
    import xgboost

    label = graph.entities.label
    inputs = EntityInputs.fit(graph, CPU)
    known, parts = (
        np.flatnonzero(label >= 0),
        by_time_or_at_random(label, graph.entities.time, seed),
    )
    mean = row_normalised(graph.partners)
    x = np.hstack([inputs.profile, mean @ inputs.normalised, mean @ (mean @ inputs.normalised)])
    peer = xgboost.XGBClassifier(
        n_estimators=1000, learning_rate=0.05, early_stopping_rounds=30, random_state=seed
    )
    rest = np.setdiff1d(known, parts.validation)
    peer.fit(
        x[rest], label[rest], eval_set=[(x[parts.validation], label[parts.validation])], verbose=0
    )
    peer.set_params(n_estimators=peer.best_iteration + 1, early_stopping_rounds=None)
    yield "XGB-Graph", peer.fit(x[known], label[known]).predict_proba(x[test])[:, 1]

    rows, width = np.r_[known, test], inputs.profile.shape[1]
    x = inputs.with_labels(label).table(rows)
    ties = {*Ties.of(graph).features, PARTNERS}
    plain = np.flatnonzero([own not in ties for own in inputs.encoding.features])
    partners = width * (1 + 3 * len(graph.neighbours))
    for group, columns in {
        "trees on the profile": plain,
        "+ overlap and reach": np.arange(width),
        "+ partners' profiles": np.arange(partners),
        "+ close partners, two hops": np.arange(partners + 2 * width),
    }.items():
        trees = Trees.fit(x[: len(known), columns], label[known], seed, Boosting(rounds=150))
        yield group, trees.logits(x[len(known) :, columns])


def measure(bench: Workbench, title: str) -> None:
    (make, seeds), figures = CASES[title], {}
    for seed in seeds:
        case, name = make(bench, seed), f"{title} {seed}"
        load(bench, name, case)
        bench.graphwarden("train", "nodes", "--dataset", name, "--seed", seed)
        ids, truth = case[1].id[case[3]].astype(str), case[1].label[case[3]].to_numpy(int)
        client = bench.client()
        published = pd.DataFrame(client.read(SCORES, name=name)).set_index("id").score[ids]
        scores = {"Graphwarden": published.to_numpy()}
        if len(seeds) == len(SEEDS):
            graph = pull(client, datasets.require(client, name)).graph
            test = pd.Index(graph.entities.keys).get_indexer(ids)
            trees = on_arrays.without_networks(on_arrays.model_in_use(client, name, "nodes"))
            scores["without its networks"] = on_arrays.threat_scores(trees, graph)[test]
            scores |= peers(graph, test, seed)
        client.close()
        error = Resamples(truth).calibration_error(scores["Graphwarden"])[0]
        figures.setdefault("ECE", []).append(error)
        for model, score in scores.items():
            figures.setdefault(f"AUPRC, {model}", []).append(average_precision_score(truth, score))
            figures.setdefault(f"ROC-AUC, {model}", []).append(roc_auc_score(truth, score))
    for figure, values in sorted(figures.items(), key=lambda item: item[0][:3]):
        print(f"{title}: {figure} {spread(values)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    chosen = parser.parse_args().only
    with workbench() as bench:
        for title in chosen:
            measure(bench, title)
