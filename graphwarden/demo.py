"""The demo: the whole pipeline on a simulated office network."""

from collections import Counter
from pathlib import Path
from typing import Any

from cypher import dataset as datasets
from cypher.temporary import temporary_folder
from cypher.text import query
from gnn.options import TrainOptions
from graphwarden.database import Database
from graphwarden.pipeline import writing
from loader.options import LoadOptions
from loader.simulator import simulate

NAME = "demo"


def demo(database: Database, options: TrainOptions) -> dict[str, Any]:
    with writing(database, NAME) as pipeline, temporary_folder() as folder:
        earlier = datasets.find(database.client, NAME)
        if earlier and earlier.simulated:  # `load` refuses to touch a user's own `demo`
            pipeline.drop()
        simulation = simulate(folder, options.seed)
        loaded = pipeline.load([simulation.log], [simulation.hosts], LoadOptions(), simulated=True)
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
