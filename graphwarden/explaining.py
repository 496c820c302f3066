"""Explaining a published score, forecast link or event, with a query that shows it in Browser."""

from typing import Any

import numpy as np

from cypher.client import Client
from cypher.dataset import Dataset, no_entity
from cypher.entity_names import entity_id
from cypher.errors import InputError
from cypher.text import inlined, query
from gnn import workflow
from gnn.explain.entity import explain_entity
from gnn.explain.pair import explain_event, explain_link
from gnn.graph import Array, Graph, Room
from gnn.online.live import ROOM, Live
from gnn.pull import models_in_use, pull
from loader.attach.membership import follow_keys_for_reading


def read_live(
    client: Client,
    dataset: Dataset,
    tasks: tuple[str, ...],
    room: Room = ROOM,
    last_rows: dict[str, int] | None = None,
) -> tuple[Live, dict[str, str]]:
    """Return the dataset with these tasks' published models, and their runs."""
    runs = {task: run for task, run in models_in_use(client, dataset.name).items() if task in tasks}
    saved = {task: workflow.load(client, run, dataset) for task, run in runs.items()}
    imports = [] if dataset.attached else client.read(query("load/imports"), dataset=dataset.name)
    unfinished = {own["importId"]: 0 for own in imports if own["status"] == "loading"}
    hidden = unfinished | (last_rows or {})
    graph = pull(client, dataset, with_stale_features=True, last_rows=hidden).graph
    models = {task: own.model for task, own in saved.items()}
    budget = saved["nodes"].options.budget if "nodes" in saved else None
    return Live(dataset, graph, models, budget, room), runs


def explain(client: Client, dataset: Dataset, key: str, target: str | None) -> dict[str, Any]:
    follow_keys_for_reading(client, dataset, [key] if target is None else [key, target])
    key, target = entity_id(client, dataset, key), target and entity_id(client, dataset, target)
    if target is None:
        _run_of(client, dataset, "nodes")
        return of_entity(read_live(client, dataset, ("nodes",), Room(1, 0))[0], key)
    pair = {"source": key, "target": target}
    scope = {"dataset": dataset.name, "undirected": dataset.undirected}
    for link in client.read(query("explain/link", dataset.prefix), **pair, **scope):
        model = workflow.load(client, link["runId"], dataset).model
        graph = pull(client, dataset, with_columns=False).graph
        ends = _rows(dataset, graph, [key, target][:: 1 if link["forward"] else -1])
        found = {"explains": "link", "score": link["score"], "reasons": link["reasons"]}
        found |= explain_link(model, graph, ends, link["score"])
        return _with_query(dataset, pair | found, [key, target])
    return _with_query(dataset, pair | _of_event(client, dataset, key, target), [key, target])


def of_entity(live: Live, key: str) -> dict[str, Any]:
    dataset = live.dataset
    if key not in live.place:
        raise no_entity(dataset, key)
    if not live.scorers:
        raise InputError(f"Dataset {dataset.name!r} has no model of entities. Run `train nodes`.")
    if live.scorer_of(live.place[key]) is None:
        raise InputError(f"{key!r} is of a kind that is not scored. Attach with --score KIND.")
    found = {"explains": "entity"} | explain_entity(live, live.place[key])
    return _with_query(dataset, found, [key])


def _of_event(client: Client, dataset: Dataset, source: str, target: str) -> dict[str, Any]:
    """Of several events between the two, the one with the highest score."""
    graph = pull(client, dataset, with_event_labels=True, with_event_scores=True).graph
    events, (first, second) = graph.events, _rows(dataset, graph, [source, target])
    assert events.score is not None
    between = (events.source == first) & (events.target == second)
    between |= dataset.undirected & (events.source == second) & (events.target == first)
    if not len(rows := np.flatnonzero(between & ~np.isnan(events.score))):
        raise InputError(
            f"There is no PREDICTED_LINK and no scored event from {source!r} to {target!r}. Check "
            "their order, or run `train links` or `train events`."
        )
    row = int(rows[events.score[rows].argmax()])
    model = workflow.load(client, _run_of(client, dataset, "events"), dataset).model
    score = float(events.score[row])
    return {"explains": "event", "threatScore": score} | explain_event(model, graph, row, score)


def _rows(dataset: Dataset, graph: Graph, keys: list[str]) -> Array:
    rows = [np.flatnonzero(graph.entities.keys == key) for key in keys]
    for key, found in zip(keys, rows, strict=True):
        if not len(found):
            raise no_entity(dataset, key)
    return np.concatenate(rows)


def _run_of(client: Client, dataset: Dataset, task: str) -> str:
    if run := models_in_use(client, dataset.name).get(task):
        return run
    raise InputError(f"Dataset {dataset.name!r} has no such model. Run `graphwarden train {task}`.")


def _with_query(dataset: Dataset, found: dict[str, Any], ends: list[str]) -> dict[str, Any]:
    others = [*dict.fromkeys([ends[-1], *(own["entityId"] for own in found["neighbours"])])]
    types = [*dataset.event_types, *[f"{dataset.prefix}PREDICTED_LINK"] * (len(ends) - 1)]
    name = "explain/through" if dataset.transaction_kinds else "explain/subgraph"
    text = query(name, dataset.prefix, types=types or ["NO_EVENTS"])
    values = {"dataset": dataset.name, "ends": ends, "others": others}
    return {"dataset": dataset.name} | found | {"cypher": inlined(text, values)}
