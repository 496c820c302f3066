"""The demo: the whole pipeline on a simulated office network, or on simulated card payments."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cypher import dataset as datasets
from cypher.temporary import temporary_folder
from cypher.text import query
from gnn.options import TrainOptions
from graphwarden.database import Database
from graphwarden.pipeline import Pipeline, writing
from loader import payment_simulator
from loader.options import LoadOptions
from loader.simulator import simulate

NAME, PAYMENTS = "demo", "demo-payments"
_ALERTS_A_DAY = 20


def demo(database: Database, scenario: str, options: TrainOptions) -> dict[str, Any]:
    return _payments(database, options) if scenario == "payments" else _office(database, options)


def _payments(database: Database, options: TrainOptions) -> dict[str, Any]:
    with _replacing(database, PAYMENTS) as pipeline, temporary_folder() as folder:
        path = folder / "payments.csv"
        schemes = payment_simulator.simulate(path, options.seed)
        loaded = pipeline.load([path], [], payment_simulator.LOAD_OPTIONS, simulated=True)
        tasks = pipeline.train(["nodes"], options)
        tasks += pipeline.train(
            ["events"], replace(options, budget=options.budget or _ALERTS_A_DAY)
        )
    loaded["files"][0]["file"] = path.name
    queue = database.report("top_events", PAYMENTS, None, sys.maxsize)
    found = Counter(schemes.get(row["eventId"], "none") for row in queue)
    return {
        "dataset": PAYMENTS,
        "simulated": True,
        "load": loaded,
        "tasks": tasks,
        "awaitedChargebacks": {
            "queued": len(queue),
            "schemes": {
                scheme: {"payments": count, "queued": found[scheme]}
                for scheme, count in sorted(Counter(schemes.values()).items())
            },
        },
        "server": database.landing(PAYMENTS),
    }


@contextmanager
def _replacing(database: Database, name: str) -> Iterator[Pipeline]:
    with writing(database, name) as pipeline:
        earlier = datasets.find(database.client, name)
        if earlier and earlier.simulated:  # `load` refuses to touch a user's own dataset
            pipeline.drop()
        yield pipeline


def _office(database: Database, options: TrainOptions) -> dict[str, Any]:
    with _replacing(database, NAME) as pipeline, temporary_folder() as folder:
        simulation = simulate(folder, options.seed)
        loaded = pipeline.load([simulation.log], [simulation.hosts], LoadOptions(), simulated=True)
        with pipeline.keeping_cache(may_copy=True):
            tasks = pipeline.train_all(options)
        undecided = database.client.read(query("demo/undecided"), dataset=NAME)
        blamed = database.client.read(query("demo/incidents"), dataset=NAME)
    for file in loaded["files"]:
        file["file"] = Path(file["file"]).name
    compromised = [host for host in undecided if host["entityId"] in simulation.attacks]
    found = sum(host["flagged"] for host in compromised)
    return {
        "dataset": NAME,
        "simulated": True,
        "load": loaded,
        "tasks": tasks,
        "unlabelledAttackers": {
            "planted": len(compromised),
            "flagged": found,
            "falseAlarms": sum(host["flagged"] for host in undecided) - found,
        },
        "incidentsByAttack": Counter(
            simulation.attacks.get(row["entityId"], "none") for row in blamed
        ),
        "server": database.landing(NAME),
    }
