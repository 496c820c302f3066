"""Which events are new since a model last scored the graph, and how far they have drifted."""

import json
from typing import Any

import numpy as np

from cypher.client import Row
from gnn import drift
from gnn.graph import Array, Graph
from gnn.predictions import Predictions
from gnn.pull import ROWS_PER_IMPORT, Pulled


def at_training(pulled: Pulled, learned_from: Graph) -> dict[str, Any]:
    """Return the properties of a run that later scorings compare with."""
    return {
        "columnShares": json.dumps(drift.column_shares(learned_from)),
        "measuredUpTo": json.dumps(_extent(pulled)),
    }


def measure(
    run: Row, pulled: Pulled, predictions: Predictions, is_copy: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the run's properties to update, and a summary. To a copied model, all is new."""
    graph = pulled.graph
    is_new = np.ones(len(graph.events), bool) if is_copy else _is_new(run, pulled)
    if stored := run.get("columnShares"):
        reference = json.loads(stored)
    else:  # a run of an earlier release
        reference = drift.column_shares(graph, ~is_new)
    found = drift.of_scores(run.get("scoreShares", []), predictions, graph, is_new)
    found += drift.of_columns(reference, graph, is_new) if run["task"] != "links" else []
    found.sort(key=lambda each: -each.psi)
    properties: dict[str, Any] = {"columnShares": json.dumps(reference)}
    if is_copy or is_new.sum() >= drift.LEAST_ITEMS:
        properties["measuredUpTo"] = json.dumps(_extent(pulled))
    else:
        # Too few to judge: they count as new next time, and the last finding stands meanwhile.
        properties["measuredUpTo"] = json.dumps(_measured_up_to(run, pulled))
        found = [each for each in found if each.psi > run.get("drift", -1)]
    if found:
        properties |= {"drift": found[0].psi, "driftIn": found[0].column or "scores"}
    notable: dict[str | None, drift.Drift] = {}
    for each in found:
        if each.psi > drift.NOTABLE:
            notable.setdefault(each.column, each)
    return properties, {
        "newEvents": int(is_new.sum()),
        "drift": properties.get("drift", run.get("drift")),
        "drifted": [each._asdict() for each in notable.values()],
    }


def _extent(pulled: Pulled) -> dict[str, Any]:
    """Loaded events are known by their import and row. On an attached graph only time tells."""
    if not pulled.attached:
        return {each["importId"]: each["rows"] for each in pulled.imports}
    known = pulled.graph.events.known
    return {"time": float(known[-1])} if known is not None and len(known) else {}


def _measured_up_to(run: Row, pulled: Pulled) -> dict[str, Any]:
    if stored := run.get("measuredUpTo"):
        return dict(json.loads(stored))
    if pulled.attached:
        return _extent(pulled)
    scored_at = run.get("scoredAt", run["startedAt"])
    earlier = (each for each in pulled.imports if each["startedAt"] < scored_at)
    return {each["importId"]: each["rows"] for each in earlier}


def _is_new(run: Row, pulled: Pulled) -> Array:
    events, seen = pulled.graph.events, _measured_up_to(run, pulled)
    if pulled.attached:
        if events.known is None:
            return np.ones(len(events), bool)
        return np.asarray(events.known > seen.get("time", -np.inf))
    assert events.arrival is not None
    # The last place is for events of no finished import, such as those made in Cypher.
    rows_seen = [seen.get(each["importId"], 0) for each in pulled.imports] + [None]
    last_rows = np.array([np.inf if rows is None else rows for rows in rows_seen])
    number, row = np.divmod(np.nan_to_num(events.arrival, nan=-1), ROWS_PER_IMPORT)
    return np.asarray(row > last_rows[number.astype(int)])
