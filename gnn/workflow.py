"""A training run (evaluate, refit, score, store and publish), and scoring with a saved model."""

import json
import logging
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from cypher.client import Client, Row
from cypher.dataset import Dataset, count_attached_events, new_id
from cypher.errors import InputError
from cypher.moments import moment
from cypher.text import query
from gnn import compatibility, drift, novelty, publish
from gnn.arrays import release_memory
from gnn.digests import digest
from gnn.graph import UNKNOWN, Graph
from gnn.incident_store import with_incidents
from gnn.model import FORMAT_VERSION, Model, Trained
from gnn.options import REMEMBERED, TrainOptions
from gnn.predictions import Anomalies, EntityScores, EventScores, Links, Predictions
from gnn.pull import Pulled, models_in_use, pull, saved_model

if TYPE_CHECKING:
    import torch

    from gnn.holding import Rival

log = logging.getLogger("graphwarden")

_MANY_EVENTS = 1_000_000
_COPIED = (
    *("seed", "device", "versions", "metrics", "charts", "model"),
    *("figure", "heldOut", "bestBaseline", "scoreShares"),
)


@dataclass(frozen=True)
class Saved:
    """A stored run, with its model and the options that it was trained with."""

    run: Row
    model: Model
    options: TrainOptions


def read(
    client: Client,
    dataset: Dataset,
    tasks: list[str],
    options: TrainOptions,
    *,
    has_gds: bool = False,
    for_scoring: bool = False,
) -> Pulled:
    """Pull what the tasks need. A span of time is for learning only, so this is the whole graph."""
    windowed = _span(dataset, options) is not None
    log.info("Reading the graph ...")
    for_links = tasks == ["links"]
    has_scores = client.read(query("runs/of_events"), dataset=dataset.name)
    pulled = pull(
        client,
        dataset,
        with_columns=not for_links,
        with_stale_features=has_gds,  # the service may have added events since their refresh
        with_event_labels=windowed or tasks != ["nodes"],
        with_arrivals=for_scoring,
        with_event_ids="events" in tasks,
        with_event_scores=bool(has_scores and {"events", "links"} & {*tasks}),
    )
    events = pulled.graph.events
    if events.label is not None and not (
        for_scoring or has_scores or (events.label != UNKNOWN).any()
    ):
        bare = replace(events, label=None, label_name=None, score=None, position=None)
        pulled = replace(pulled, graph=replace(pulled.graph, events=bare), stored_events=None)
    return pulled


def train(
    client: Client, dataset: Dataset, pulled: Pulled, task: str, options: TrainOptions, run_id: str
) -> dict[str, Any]:
    """Evaluate, refit and store a model. Unless it is held back, score the graph and publish."""
    started, device = datetime.now(UTC), _device(options.device)
    from gnn import distributed, holding

    log.info("Training %s on %s ...", task, device)
    if task == "anomalies":
        options = _remembered(client, dataset, options)
    _make_room(pulled)
    learned_from = _within_span(pulled.graph, dataset, options)
    trained: Trained = _task(task).train(learned_from, options, device)
    trained.model.settings["reads"] = compatibility.describe(dataset, task)
    reference, objection = novelty.at_training(pulled, learned_from), None
    del learned_from
    if options.publish and not options.force and task != "anomalies":
        rival = _rival(client, dataset, pulled.graph, task, options, device)
        objection = holding.reason_to_hold(trained, rival)
    processes = distributed.processes()
    distributed.dismiss()
    _make_room(pulled)
    # A held model scores too, for the drift of a later `predict --run`.
    predictions = _task(task).score(trained.model, pulled.graph, options, device)
    if isinstance(predictions, Anomalies):
        trained.metrics.update(predictions.evaluate())
    run = {
        "runId": run_id,
        "dataset": dataset.name,
        "task": task,
        "seed": options.seed,
        "device": str(device),
        "processes": processes,
        "simulated": dataset.simulated,
    }
    versions = {name: version(name) for name in ("graphwarden", "torch", "lightgbm")}
    figure, baselines = trained.metrics["headline"], trained.metrics["baselines"].values()
    record = (
        run
        | reference
        | {
            "figure": figure,
            "heldOut": trained.metrics[figure],
            "bestBaseline": max((other[figure] for other in baselines), default=None),
            "scoreShares": drift.score_shares(predictions),
            "startedAt": started,
            "revision": dataset.revision,
            "options": json.dumps(asdict(options)),
            "versions": json.dumps(versions | {"modelFormat": FORMAT_VERSION}),
            "charts": json.dumps(trained.metrics.pop("charts", {})),
            "metrics": json.dumps(trained.metrics),
            "model": trained.model.to_bytes(),
        }
    )
    if objection:
        publish.store(client, record | {"heldBecause": objection}, "held")
        summary = {"status": "held", "reason": objection}
    else:
        summary = _deliver(client, dataset, record, pulled, predictions, options)
    return run | {"metrics": trained.metrics} | summary


def load(client: Client, run_id: str, dataset: Dataset) -> Saved:
    """Fetch a run's model, and refuse it if it cannot read this dataset."""
    run = saved_model(client, run_id)
    model = Model.from_bytes(run["model"])
    compatibility.check(model, dataset, run["dataset"])
    # A span of time was for learning. Predictions are for the graph as it is now.
    options = json.loads(run["options"]) | {"since": None, "until": None, "publish": True}
    return Saved(run, model, TrainOptions(**options))


def predict(client: Client, dataset: Dataset, pulled: Pulled, saved: Saved) -> dict[str, Any]:
    task, device = saved.model.task, _device(saved.options.device)
    log.info("Scoring %s on %s ...", task, device)
    _make_room(pulled)
    predictions = _task(task).score(saved.model, pulled.graph, saved.options, device)
    run = {"runId": saved.run["runId"], "dataset": dataset.name, "task": task}
    record: dict[str, Any] = {"options": json.dumps(asdict(saved.options))}
    is_copy = saved.run["dataset"] != dataset.name
    measured, drifted = novelty.measure(saved.run, pulled, predictions, is_copy)
    record |= measured
    if is_copy:
        # The dataset keeps a copy, so that dropping the other does not take its model away.
        run |= {"runId": new_id(), "simulated": dataset.simulated or saved.run["simulated"]}
        record |= {key: saved.run.get(key) for key in _COPIED} | {
            "copiedFrom": saved.run["dataset"]
        }
        record["startedAt"] = datetime.now(UTC)
    summary = _deliver(client, dataset, record | run, pulled, predictions, saved.options)
    origin = {"device": str(device), "trainedOn": saved.run.get("copiedFrom", saved.run["dataset"])}
    return {"simulated": dataset.simulated} | run | origin | summary | drifted


def _span(dataset: Dataset, options: TrainOptions) -> tuple[float, float] | None:
    if options.since is None and options.until is None:
        return None
    return (
        -np.inf if options.since is None else moment(dataset, "--since", options.since),
        np.inf if options.until is None else moment(dataset, "--until", options.until),
    )


def _within_span(graph: Graph, dataset: Dataset, options: TrainOptions) -> Graph:
    if (span := _span(dataset, options)) is None:
        return graph
    if not len((cut := graph.between(*span)).events):
        raise InputError(f"Dataset {dataset.name!r} has no event between --since and --until.")
    return replace(cut, uncut=graph)


def _rival(
    client: Client,
    dataset: Dataset,
    graph: Graph,
    task: str,
    options: TrainOptions,
    device: torch.device,
) -> Rival | None:
    """Return the published model, unless there is none that can still read the dataset."""
    from gnn.holding import Rival

    if not (run_id := models_in_use(client, dataset.name).get(task)):
        return None
    run, module = saved_model(client, run_id), _task(task)
    model = Model.from_bytes(run["model"])
    if not compatibility.can_read(model, dataset):
        return None

    return Rival(
        model,
        json.loads(run["metrics"]),
        unseen=lambda: module.unseen(model, graph),
        train=lambda own: module.train(_within_span(own, dataset, options), options, device).model,
        score=lambda each, own: module.score(each, own, options, device).score,
    )


def _remembered(client: Client, dataset: Dataset, options: TrainOptions) -> TrainOptions:
    if not (run_id := models_in_use(client, dataset.name).get("anomalies")):
        return options
    run = saved_model(client, run_id)
    window = f"{Model.from_bytes(run['model']).settings['window']:f}{'s' * dataset.is_dated}"
    earlier: dict[str, Any] = json.loads(run["options"]) | {"window": window}
    return replace(options, **{k: earlier[k] for k in REMEMBERED if getattr(options, k) is None})


def _make_room(pulled: Pulled) -> None:
    if len(pulled.graph.events) > _MANY_EVENTS:
        release_memory()


def _device(name: str | None) -> torch.device:
    from gnn.training import choose_device  # torch is imported while the graph is read

    return choose_device(name)


def _task(name: str) -> Any:
    """Each task has heavy imports that the others do not need."""
    return import_module(f"gnn.tasks.{name}")


def _deliver(
    client: Client,
    dataset: Dataset,
    record: dict[str, Any],
    pulled: Pulled,
    predictions: Predictions,
    options: TrainOptions,
) -> dict[str, Any]:
    if isinstance(predictions, Anomalies):
        predictions = with_incidents(client, dataset, pulled, predictions, options.budget)
    summary = digest(predictions, pulled)
    if not options.publish:
        publish.store(client, record, "evaluated")
        return {"status": "evaluated"} | summary
    scored: dict[str, Any] = {"scoredRevision": dataset.revision}
    if isinstance(predictions, Anomalies):
        scored["overBudget"] = predictions.over_budget
    if isinstance(predictions, Links):
        scored["horizonStart"], scored["horizonEnd"] = predictions.period or (None, None)
    if dataset.attached:
        scored["scoredEvents"] = count_attached_events(client, dataset)
    publish.publish(client, record | scored, pulled, predictions)
    # The link task comes last, and reads the scores as they now stand.
    if isinstance(predictions, EntityScores):
        assert pulled.graph.entities.score is not None
        is_queued = predictions.excluded.isin([""])
        pulled.graph.entities.score[:] = np.where(is_queued, predictions.score, np.nan)
    elif isinstance(predictions, EventScores):
        events = pulled.graph.events
        assert events.score is not None and events.position is not None
        by_position = np.empty(events.position.max(initial=0) + 1)
        by_position[predictions.events.position] = predictions.score
        events.score[:] = by_position[events.position]
    return {"status": "published"} | summary
