"""Explaining a published score, forecast link or event, with a query that shows it in Browser."""

from dataclasses import replace

import numpy as np

from cypher import events as stored_events
from cypher.client import Client
from cypher.dataset import Dataset, no_entity
from cypher.entity_names import entity_id
from cypher.errors import InputError
from cypher.text import inlined, query
from gnn import workflow
from gnn.events.explain import explain_event
from gnn.events.model import EventModel
from gnn.events.preparation import prepared
from gnn.events.tuning import HISTORY
from gnn.graph import Graph, Spare
from gnn.live import SPARE, Live, LiveModels
from gnn.nodes.model import NodeModel
from gnn.store.pulled import Wanted
from gnn.store.store import Store
from gnn.support.arrays import Array
from gnn.support.records import Json
from loader.attach.membership import follow_keys_for_reading


def read_live(
    client: Client,
    dataset: Dataset,
    tasks: tuple[str, ...],
    spare: Spare = SPARE,
    last_rows: dict[str, int] | None = None,
) -> tuple[Live, dict[str, str]]:
    """Return the dataset with these tasks' published models, and their runs."""
    store = Store(client, dataset)
    runs = {task: run for task, run in store.runs_in_use().items() if task in tasks}
    nodes, events = (
        workflow.load(store, runs[t]) if t in runs else None for t in ("nodes", "events")
    )
    models = LiveModels(
        nodes.model.parse(NodeModel) if nodes else None,
        events.model.parse(EventModel) if events else None,
        nodes.options.budget if nodes else None,
        events.run.alert_level if events else None,
    )
    imports = [] if dataset.attached else client.read(query("load/imports"), dataset=dataset.name)
    unfinished = {row["importId"]: 0 for row in imports if row["status"] == "loading"}
    has_history = bool(models.events and HISTORY in models.events.context)
    wanted = Wanted(
        stale_features=True, event_labels=has_history, last_rows=unfinished | (last_rows or {})
    )
    pulled = store.pull(wanted)
    if dataset.attached:  # so that the service knows every kind of identifier that it may be told
        dataset = replace(dataset, identifier_kinds=list(pulled.graph.entities.identifier_kinds))
    return Live(dataset, pulled.graph, models, spare), runs


def explain(client: Client, dataset: Dataset, key: str, target: str | None) -> Json:
    follow_keys_for_reading(client, dataset, [key] if target is None else [key, target])
    key, store = entity_id(client, dataset, key), Store(client, dataset)
    if target is None:
        by_incidents, runs = _by_incidents(client, dataset, key), store.runs_in_use()
        if "nodes" in runs and not by_incidents["isContext"]:
            by_model = of_entity(read_live(client, dataset, ("nodes",), Spare(1, 0))[0], key)
            return by_model | {"incidents": by_incidents["incidents"]}
        if not (by_incidents["incidents"] or "anomalies" in runs):
            _run_of(store, "nodes")
        return by_incidents
    target = entity_id(client, dataset, target)
    found = _of_link(store, key, target) or _of_highest_event(store, key, target)
    return _with_query(dataset, {"source": key, "target": target} | found, [key, target])


def of_event(client: Client, dataset: Dataset, event_id: str) -> Json:
    follow_keys_for_reading(client, dataset, [])
    found = stored_events.find(client, dataset, [event_id]).get(event_id, [])
    stored, store = stored_events.only_one(dataset, event_id, found), Store(client, dataset)
    model = workflow.load(store, _run_of(store, "events")).model.parse(EventModel)
    pulled = store.pull(Wanted(event_labels=True, event_scores=True))
    assert pulled.stored_events is not None
    if stored["entityId"] is None:
        positions = np.flatnonzero(pulled.stored_events.ids == stored["id"])
    else:
        positions = ~np.flatnonzero(pulled.node_ids == stored["id"])
    graph = prepared(pulled.graph)
    assert graph.events.position is not None and graph.events.score is not None
    rows = np.flatnonzero(np.isin(graph.events.position, positions) & ~np.isnan(graph.events.score))
    if not len(rows):
        raise InputError(f"The event {event_id!r} has no score yet. Run `graphwarden predict`.")
    explanation = explain_event(model, graph, int(rows[0]))
    ends = {"source": explanation.event.source, "target": explanation.event.target}
    named = {"explains": "event", "eventId": event_id} | ends
    return _with_query(dataset, named | explanation.to_json(), list(ends.values()))


def of_entity(live: Live, key: str) -> Json:
    dataset, row = live.dataset, live.growing.row_of.get(key)
    if kind := live.growing.graph.identifier_nodes.get(key):
        raise InputError(f"{key!r} is a {kind}, which has no score. Explain one of its users.")
    if row is None:
        raise no_entity(dataset, key)
    if not live.scorers:
        raise InputError(f"Dataset {dataset.name!r} has no model of entities. Run `train nodes`.")
    if live.scorer_of(row) is None:
        raise InputError(f"{key!r} is of a kind that is not scored. Attach with --score KIND.")
    return _with_query(dataset, {"explains": "entity"} | live.explain(row).to_json(), [key])


def _by_incidents(client: Client, dataset: Dataset, key: str) -> Json:
    """What the incidents say of an entity, which needs no labels."""
    scope = {"dataset": dataset.name, "entityId": key}
    for found in client.read(query("explain/incidents", dataset.prefix), **scope):
        drawing = inlined(query("explain/incident_graph", dataset.prefix), scope)
        return scope | {"explains": "incidents", "cypher": drawing} | found
    raise no_entity(dataset, key)


def _of_link(store: Store, source: str, target: str) -> Json | None:
    from gnn.links.explain import explain_link
    from gnn.links.model import LinkModel

    dataset = store.dataset
    scope = {"dataset": dataset.name, "undirected": dataset.undirected}
    text = query("explain/link", dataset.prefix)
    for link in store.client.read(text, source=source, target=target, **scope):
        model = workflow.load(store, link["runId"]).model.parse(LinkModel)
        graph = store.pull(Wanted(columns=False)).graph
        ends = _rows(dataset, graph, [source, target] if link["forward"] else [target, source])
        found = {"explains": "link", "score": link["score"], "reasons": link["reasons"]}
        return found | explain_link(model, graph, ends, link["score"]).to_json()
    return None


def _of_highest_event(store: Store, source: str, target: str) -> Json:
    """Of several events between the two, explain the one with the highest score."""
    graph = prepared(store.pull(Wanted(event_labels=True, event_scores=True)).graph)
    events, (first, second) = graph.events, _rows(store.dataset, graph, [source, target])
    assert events.score is not None
    between = (events.source == first) & (events.target == second)
    between |= graph.undirected & (events.source == second) & (events.target == first)
    if not len(rows := np.flatnonzero(between & ~np.isnan(events.score))):
        raise InputError(
            f"There is no PREDICTED_LINK and no scored event from {source!r} to {target!r}. Check "
            "their order, or run `train links` or `train events`."
        )
    model = workflow.load(store, _run_of(store, "events")).model.parse(EventModel)
    row = int(rows[events.score[rows].argmax()])
    return {"explains": "event"} | explain_event(model, graph, row).to_json()


def _rows(dataset: Dataset, graph: Graph, keys: list[str]) -> Array:
    rows = [np.flatnonzero(graph.entities.keys == key) for key in keys]
    for key, found in zip(keys, rows, strict=True):
        if not len(found):
            raise no_entity(dataset, key)
    return np.concatenate(rows)


def _run_of(store: Store, task: str) -> str:
    if run := store.runs_in_use().get(task):
        return run
    name = store.dataset.name
    raise InputError(
        f"Dataset {name!r} has no such published model. Run `graphwarden train {task}`."
    )


def _with_query(dataset: Dataset, found: Json, ends: list[str]) -> Json:
    others = [*dict.fromkeys([ends[-1], *(other["entityId"] for other in found["neighbours"])])]
    types = [*dataset.event_types, *[f"{dataset.prefix}PREDICTED_LINK"] * (len(ends) - 1)]
    name = "explain/through" if dataset.transaction_kinds else "explain/subgraph"
    text = query(name, dataset.prefix, types=types or ["NO_EVENTS"])
    values = {"dataset": dataset.name, "ends": ends, "others": others}
    return {"dataset": dataset.name} | found | {"cypher": inlined(text, values)}
