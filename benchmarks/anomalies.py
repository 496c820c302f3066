"""`train anomalies` on public captures and planted attacks, beside Isolation Forest and recipe D.

Labels never reach a detector, so they are loaded, and read here.
"""

import argparse
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import nn

from benchmarks import on_arrays
from benchmarks.planting import planted
from benchmarks.workbench import Workbench, data, workbench
from gnn.anomalies.evaluation import window_labels
from gnn.anomalies.inputs import activity, activity_columns
from gnn.anomalies.options import DETECTORS
from gnn.anomalies.scope import Scope
from gnn.anomalies.scoring import Detected, as_detectors_read
from gnn.anomalies.windows import Windows
from gnn.evaluation.baselines import isolation_forest
from gnn.graph import Categorical, Columns, Entities, Events, Graph
from gnn.options import TrainOptions

CTU = "147.32.0.0/16"
CASES = {
    "CTU-13": ("ctu13", "5m"),
    "Westermo": ("westermo", "1m"),
    "ctu-mixed 008": ("ctu-mixed/008.conn.log.labeled.gz", None),
    "ctu-mixed 010": ("ctu-mixed/010.conn.log.labeled.gz", None),
    "IoT-23": ("iot23-mirai", None),
    "Elliptic": ("elliptic", None),
    "AMLSim": ("amlsim", None),
    "AMLworld": ("formats/HI-Small_Trans_sample.csv.gz", None),
    "eth-phishing": ("eth-phishing", None),
}


def recipe_d(x: np.ndarray) -> np.ndarray:
    """As published: an untrained cell with K=1 and no state, then an autoencoder."""
    torch.manual_seed(0)
    x = torch.as_tensor((x - x.mean(0)) / (x.std(0) + 1e-6))
    gates, coder = (
        nn.Linear(x.shape[1], 400),
        nn.Sequential(nn.Linear(200, 100), nn.ReLU(), nn.Linear(100, 200)),
    )
    with torch.no_grad():
        update, candidate = gates(x).chunk(2, dim=1)
        embeddings = (1 - update.sigmoid()) * candidate.tanh()
    optimiser = torch.optim.Adam(coder.parameters(), 1e-3)
    for _ in range(1000):
        batch = embeddings[torch.randint(len(x), (256,))]
        optimiser.zero_grad()
        (coder(batch) - batch).square().mean().backward()
        optimiser.step()
    with torch.no_grad():
        return (coder(embeddings) - embeddings).square().mean(1).numpy()


def truth(name: str, graph: Graph, windows: Windows, scope: Scope) -> np.ndarray:
    """Return each window's label, or -1 to leave it out."""
    label, names = graph.events.label, graph.events.label_name
    if name == "Westermo":  # misconfigurations and the good SSH are no attacks
        label = label * ~names.isin([n for n in names.values if "MISCONF" in n or "GOOD" in n])
    if name == "CTU-13":  # the protocol counts the background as benign
        label = label.clip(0)
    return window_labels(replace(graph, events=replace(graph.events, label=label)), windows, scope)


def compare(name: str, graph: Graph) -> None:
    scores, scope = {}, Scope.of(graph, [], [])
    for detector in ["network"] if name == "Elliptic" else DETECTORS:
        model, _ = on_arrays.train("anomalies", graph, detector=detector, window=CASES[name][1])
        detected = Detected.of(model, graph, TrainOptions(), "cpu")
        windows, scores[detector] = detected.windows, detected.detection.score
    x, label = activity(graph, windows, activity_columns(graph)), graph.entities.label
    owner = windows.entity  # where only entities have labels, each counts by its highest window
    if graph.events.label is not None:
        label, owner = truth(name, graph, windows, scope), np.arange(len(x))
    scores |= {"Isolation Forest": isolation_forest(x, 0), "recipe D": recipe_d(x)}
    for method, score in scores.items():
        highest = pd.Series(score).groupby(owner).max()[lambda own: label[own.index] >= 0]
        judged = label[highest.index], highest
        ranked = pd.Series(score).groupby(graph.entities.keys[windows.entity]).max().nlargest(3)
        print(
            f"  {method:<17} ROC-AUC {roc_auc_score(*judged):.3f}, AUPRC "
            f"{average_precision_score(*judged):.3f}; highest: {', '.join(ranked.index)}",
            flush=True,
        )


def with_planted(graph: Graph, seeds: range) -> None:
    keys, events, numbers = graph.entities.keys, graph.events, graph.events.columns.numbers
    flows = pd.DataFrame(
        {"source": keys[events.source], "target": keys[events.target], "time": events.time}
        | {"port": events.columns.categories["Dport"].text(), "sent": numbers["SrcBytes"]}
        | {"received": numbers["TotBytes"] - numbers["SrcBytes"]}
        | {"state": events.columns.categories["State"].text()}
    )
    task, places = on_arrays.on_cpu("anomalies", internal=[CTU]), {}
    for seed in seeds:
        extra, hosts = planted(flows, "147.32.", seed)
        rows = pd.concat([flows, extra.assign(state="CON")]).sort_values("time")
        codes, ids = pd.factorize(np.r_[rows.source, rows.target])
        categories = {name: pd.factorize(rows[name]) for name in ("port", "state")}
        columns = Columns(
            {"sent": rows.sent.to_numpy(), "received": rows.received.to_numpy()},
            {name: Categorical(own, tuple(values)) for name, (own, values) in categories.items()},
        )
        own = Events(*codes.reshape(2, -1), rows.time.to_numpy(), columns=columns)
        entities = Entities(np.array(ids, object), np.full(len(ids), -1))
        roles = {
            "port": ["port"],
            "sent": ["sent"],
            "received": ["received"],
            "tcpState": ["state"],
        }
        mixed = Graph(entities, own, dated=True, roles=roles)
        incidents = task.score(task.evaluate(mixed).model, mixed).triage([]).chosen
        for attack, host in hosts.items():
            matches = (
                place
                for place, incident in enumerate(incidents, 1)
                if ids[incident.entity] == host and any(k.startswith(attack) for k in incident.keys)
            )
            places.setdefault(attack, []).append(next(matches, None))
    print("  planted attacks' places among the 20 incidents:", places, flush=True)


def measure(bench: Workbench, name: str) -> None:
    bench.graphwarden("load", data(CASES[name][0]), "--dataset", name)
    flags = ["--dataset", name, "--json", *["--internal", CTU] * (name == "CTU-13")]
    seconds, gigabytes, output = bench.measured("train", "anomalies", *flags)
    incidents = json.loads(output)["top"]
    print(f"{name}: {seconds:.0f} s, {gigabytes:.1f} GB, {len(incidents)} incidents")
    for incident in incidents[:3]:
        print("  {scope} {entityId} {reason}".format(**incident))
    client = bench.client()
    graph = on_arrays.graph_for(client, name, "anomalies")
    client.close()
    compare(name, as_detectors_read(graph))
    if name == "CTU-13":
        with_planted(graph, range(10))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    with workbench() as bench:
        for title in parser.parse_args().only:
            measure(bench, title)
