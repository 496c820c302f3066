"""One training run: evaluate, refit, score, store and publish."""

import json
import logging
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from cypher.client import Client
from cypher.dataset import Dataset, new_id
from cypher.errors import InputError
from gnn import publish
from gnn.graph import UNKNOWN, Graph
from gnn.model import FORMAT_VERSION, Trained
from gnn.options import TrainOptions
from gnn.predictions import EntityScores, Links
from gnn.pull import Pulled, pull
from gnn.training import choose_device

log = logging.getLogger("graphwarden")

_SHOWN = 10


def read(client: Client, dataset: Dataset, tasks: list[str], options: TrainOptions) -> Pulled:
    """Pull what the tasks need, within the options' span of time."""
    windowed = options.since is not None or options.until is not None
    since = _moment(dataset, "--since", options.since, -np.inf)
    until = _moment(dataset, "--until", options.until, np.inf)
    log.info("Reading the graph ...")
    for_nodes = "nodes" in tasks
    pulled = pull(client, dataset, with_columns=for_nodes, with_event_labels=for_nodes and windowed)
    if not windowed:
        return pulled
    graph = pulled.graph.between(since, until)
    if not len(graph.events):
        raise InputError(f"Dataset {dataset.name!r} has no event between --since and --until.")
    return replace(pulled, graph=graph)


def train(
    client: Client, dataset: Dataset, pulled: Pulled, task: str, options: TrainOptions
) -> dict[str, Any]:
    started, device = datetime.now(UTC), choose_device(options.device)
    log.info("Training %s on %s ...", task, device)
    trained, predictions = _train_and_score(task, pulled.graph, options, device)
    run = {
        "runId": new_id(),
        "dataset": dataset.name,
        "task": task,
        "seed": options.seed,
        "device": str(device),
        "simulated": dataset.simulated,
    }
    versions = {name: version(name) for name in ("graphwarden", "torch", "lightgbm")}
    record = run | {
        "startedAt": started,
        "revision": dataset.revision,
        "since": options.since,
        "until": options.until,
        "versions": json.dumps(versions | {"modelFormat": FORMAT_VERSION}),
        "metrics": json.dumps(trained.metrics),
        "model": trained.model.to_bytes(),
    }
    if options.publish:
        publish.publish(client, record, pulled, predictions)
    else:
        publish.store(client, record | {"finishedAt": datetime.now(UTC)})
    status = "published" if options.publish else "evaluated"
    return run | {"status": status, "metrics": trained.metrics} | _digest(pulled.graph, predictions)


def _train_and_score(
    task: str, graph: Graph, options: TrainOptions, device: torch.device
) -> tuple[Trained, EntityScores | Links]:
    # Each task has heavy imports that the other does not need.
    if task == "nodes":
        from gnn.tasks import nodes

        trained = nodes.train(graph, options.seed, device)
        return trained, nodes.score(trained.model, graph, device)
    from gnn.tasks import links

    trained = links.train(graph, options.seed, device)
    return trained, links.score(trained.model, graph, device, options.top, options.limit)


def _digest(graph: Graph, predictions: EntityScores | Links) -> dict[str, Any]:
    """Return the counts and the leading predictions, for the summary."""
    keys, best = graph.entities.keys, np.argsort(-predictions.score, kind="stable")
    if isinstance(predictions, Links):
        return {
            "links": len(best),
            "top": [
                {
                    "source": keys[predictions.source[link]],
                    "target": keys[predictions.target[link]],
                    "score": float(predictions.score[link]),
                }
                for link in best[:_SHOWN]
            ],
        }
    best = best[~np.isnan(predictions.score[best])]
    undecided = graph.entities.label == UNKNOWN
    return {
        "scored": len(best),
        "flagged": int(predictions.flagged.sum()),
        "flaggedUndecided": int(predictions.flagged[undecided].sum()),
        "top": [
            {"entityId": keys[entity], "threatScore": float(predictions.score[entity])}
            for entity in best[undecided[best]][:_SHOWN]
        ],
    }


def _moment(dataset: Dataset, flag: str, text: str | None, default: float) -> float:
    if text is None:
        return default
    if dataset.time_kind is None:
        raise InputError(f"{flag}: the events of dataset {dataset.name!r} have no time.")
    try:
        if dataset.time_kind == "number":
            return float(text)
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        form = "a step number" if dataset.time_kind == "number" else "2024-01-31T14:05:00Z"
        raise InputError(f"{flag} {text}: write this dataset's times as {form}.") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
