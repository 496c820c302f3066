"""Each task's training and scoring on the CPU and on the GPU of one machine. Needs no database."""

import argparse
import time
from dataclasses import replace

import numpy as np

from benchmarks.simulated_bank import bank_tables
from gnn.graph import BENIGN, THREAT, UNKNOWN, Categorical, Columns, Entities, Events, Graph
from gnn.options import TASKS, TrainOptions
from gnn.task import create_task, train

LABELS = {"": UNKNOWN, "benign": BENIGN, "fraud": THREAT}


def bank_graph(entities: int) -> Graph:
    transfers, accounts = bank_tables(entities, event_labels=True, seed=0)
    accounts = accounts.sort_values("id")
    times = transfers["time"].to_numpy(float)
    return Graph(
        Entities(
            np.array(accounts["id"].astype(str), object),
            np.array(accounts["label"].map(LABELS)),
            columns=Columns({"balance": np.array(accounts["balance"])}),
        ),
        Events(
            *(transfers[end].to_numpy(np.int32) for end in ("source", "target")),
            times,
            times,
            Columns({"amount": np.array(transfers["amount"])}),
            np.array(transfers["label"].map(LABELS)),
            Categorical.of(transfers["label"].tolist()),
        ),
        dated=True,
        roles={"amount": ["amount"]},
    )


def measure(name: str, entities: int, device: str) -> str:
    graph = bank_graph(entities)  # a new one, as a graph keeps what it has derived
    task = create_task(name, TrainOptions(detector="network", device=device))
    start = time.perf_counter()
    model, report = train(task, graph)
    middle = time.perf_counter()
    task.score(model, replace(graph))  # on a copy, so that nothing of training is reused
    end, figures = time.perf_counter(), report.to_json()
    quality = f"{figures['headline']} {figures[figures['headline']]:.3f}"
    return f"train {middle - start:5.1f} s, score {end - middle:5.1f} s, {quality}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--devices", nargs="+", default=["cpu", "cuda"])
    given = parser.parse_args()
    for name in given.tasks:
        for device in given.devices:
            measure(name, 15_000, device)  # imports and compilation
        for size in given.entities:
            for device in given.devices:
                result = measure(name, size, device)
                print(f"{name:<10}{size:>10,} entities  {device:<5} {result}", flush=True)
