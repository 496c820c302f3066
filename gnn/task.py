"""What `workflow` asks of a task. Each task's folder has a `task` module that provides it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from gnn.evaluation.reports import Report
from gnn.graph import Graph
from gnn.learning.device_choice import device_name
from gnn.options import TrainOptions
from gnn.store.predictions import Predictions
from gnn.support.records import Record

if TYPE_CHECKING:
    import torch

    from gnn.evaluation.holding import Rival

# Imported when needed, as each task has heavy imports that the others do not share.
_CLASSES = {
    "nodes": "NodeTask",
    "events": "EventTask",
    "anomalies": "AnomalyTask",
    "links": "LinkTask",
}


class Evaluated(Protocol):
    """A model that has been judged on held-out data, with whatever its refit needs."""

    @property
    def report(self) -> Report: ...


class Task[Candidate: Evaluated, Model: Record](Protocol):
    """Made from its options and a device. It reads the graph that it is given, and no database."""

    @property
    def model_type(self) -> type[Model]: ...

    @property
    def device(self) -> torch.device | str: ...

    def evaluate(self, graph: Graph) -> Candidate:
        """Fit a model to a part of the data, and judge it on the rest beside the baselines.

        Raises `UnsupportedTaskError` if the data is too little.
        """

    def refit(self, candidate: Candidate) -> Model:
        """Return the model to store, which has also learned from the held-out data."""

    def score(self, model: Model, graph: Graph) -> Predictions: ...

    def reason_to_hold(self, report: Report, rival: Rival[Model] | None) -> str | None:
        """Say why the new model should not replace the published one, if it should not."""


type AnyTask = Task[Any, Any]


def train[Candidate: Evaluated, Model: Record](
    task: Task[Candidate, Model], graph: Graph
) -> tuple[Model, Report]:
    """Evaluate and refit. The candidate's features, which are large, are freed on return."""
    candidate = task.evaluate(graph)
    return task.refit(candidate), candidate.report


def create_task(name: str, options: TrainOptions, events: int | None = None) -> AnyTask:
    """Make a task for a graph of so many events, which decide the default device."""
    task_class = getattr(import_module(f"gnn.{name}.task"), _CLASSES[name])
    device = device_name(options.device, events)
    if name == "anomalies":  # which imports torch only for its network
        return cast(AnyTask, task_class(options, device))
    import torch

    return cast(AnyTask, task_class(options, torch.device(device)))


if TYPE_CHECKING:  # so that mypy holds each task to the protocol
    from gnn.anomalies.task import AnomalyTask
    from gnn.events.task import EventTask
    from gnn.links.task import LinkTask
    from gnn.nodes.task import NodeTask

    _CHECKED: tuple[type[AnyTask], ...] = (NodeTask, EventTask, AnomalyTask, LinkTask)
