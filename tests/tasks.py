"""The four tasks as tests call them: on the CPU unless told otherwise, with options as keywords."""

from dataclasses import dataclass

from gnn.evaluation.reports import Report
from gnn.options import TrainOptions
from gnn.store.model import Inputs, StoredModel
from gnn.support.records import Record
from gnn.task import create_task, train


@dataclass(frozen=True)
class Trained:
    model: Record
    report: Report

    @property
    def metrics(self):
        return self.report.to_json()


@dataclass(frozen=True)
class Runner:
    name: str

    def task(self, **options):
        return create_task(
            self.name, TrainOptions(**{"limit": 0, "min_score": 0, "device": "cpu"} | options)
        )

    def train(self, graph, **options):
        return Trained(*train(self.task(**options), graph))

    def score(self, model, graph, **options):
        return self.task(**options).score(model, graph)

    def stored(self, model):
        """Return the model as it comes back from the database."""
        blob = StoredModel(self.name, Inputs(events="", columns=[]), model.to_json()).to_bytes()
        return StoredModel.from_bytes(blob).parse(type(model))


EVERY_TASK = nodes, events, links, anomalies = [
    Runner(name) for name in ("nodes", "events", "links", "anomalies")
]
