"""AMLSim with a fifth of the labels hidden: quality and time, beside GDS's own pipeline."""

import time

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import gds_peer
from benchmarks.workbench import SEEDS, Workbench, data, seconds, spread, workbench

FLAGS = [
    *("--source", "sourceNodeId", "--target", "targetNodeId"),
    *("--node-id", "nodeid", "--node-label", "isFraud", "--ignore", "fraudStep"),
]
SCORES = """MATCH (e:Entity {dataset: $dataset})
RETURN e.entityId AS id, e.threatScore AS Graphwarden, e.peerScore AS GDS"""


def one_seed(bench: Workbench, seed: int) -> dict[str, float]:
    accounts = pd.read_csv(data("amlsim/nodes.csv.gz"), dtype={"nodeid": str, "isFraud": "Int64"})
    _, test = train_test_split(
        accounts, test_size=0.2, stratify=accounts.isFraud, random_state=seed
    )
    accounts.loc[test.index, "isFraud"] = pd.NA
    table, name = bench.folder / "accounts.csv", f"aml {seed}"
    accounts.to_csv(table, index=False)

    start = time.perf_counter()
    events = data("amlsim/transactions.csv.gz")
    bench.graphwarden("load", events, "--nodes", table, "--dataset", name, *FLAGS)
    bench.graphwarden("train", "nodes", "--dataset", name, "--seed", seed)
    figures = {"Graphwarden seconds, from the files": time.perf_counter() - start}
    client = bench.client()
    figures["GDS seconds, from the loaded graph"] = seconds(gds_peer.classify, client, name, seed)
    scores = pd.DataFrame(client.read(SCORES, dataset=name)).set_index("id").loc[test.nodeid]
    client.close()
    for model in scores:
        figures[f"{model} AUPRC"] = average_precision_score(test.isFraud.astype(int), scores[model])
        figures[f"{model} ROC-AUC"] = roc_auc_score(test.isFraud.astype(int), scores[model])
    return figures


if __name__ == "__main__":
    with workbench() as bench:
        results = pd.DataFrame([one_seed(bench, seed) for seed in SEEDS])
    for figure in results:
        print(f"{figure}: {spread(list(results[figure]))}", results[figure].round(3).tolist())
