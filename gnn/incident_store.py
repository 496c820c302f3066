"""Reading the stored incidents, and the records that are written back."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from cypher.client import Client, Row
from cypher.dataset import Dataset, new_id
from cypher.text import query
from gnn.anomalies.incidents import USUAL_BUDGET, Incident, Triage, reconcile
from gnn.graph import Array
from gnn.predictions import Anomalies
from gnn.pull import Pulled


def with_incidents(
    client: Client, dataset: Dataset, pulled: Pulled, anomalies: Anomalies, budget: int | None
) -> Anomalies:
    (found,) = client.read(query("pull/incidents"), dataset=dataset.name)
    triage = _triage(found, pulled.graph.entities.keys, anomalies, budget)
    return replace(
        anomalies,
        incidents=[_record(incident, pulled, anomalies) for incident in triage.chosen],
        over_budget=[
            _fingerprint(incident, pulled.graph.entities.keys) for incident in triage.over_budget
        ],
        budget_for_all=triage.budget_for_all,
    )


def _triage(found: Row, keys: Array, anomalies: Anomalies, budget: int | None) -> Triage:
    budget = USUAL_BUDGET if budget is None else budget
    if found["overBudget"] is not None:
        left_out = set(found["overBudget"])
        return reconcile(
            anomalies, _stored(found, keys), budget, lambda new: _fingerprint(new, keys) in left_out
        )
    # Older runs stored only the latest time that they saw. A stray time made that useless.
    # If it hides anything although all would fit the budget, that came from a late log.
    triage, seen_until = reconcile(anomalies, _stored(found, keys), budget), found["seenUntil"]
    if seen_until is None or seen_until > anomalies.until:
        return triage
    if found["hasChanged"] and not triage.over_budget:
        return triage
    return reconcile(anomalies, _stored(found, keys), budget, lambda new: new.end <= seen_until)


def _stored(found: Row, keys: Array) -> list[Incident]:
    position = {key: place for place, key in enumerate(keys)} if found["incidents"] else {}
    return [
        Incident(
            position[row["entityId"]],
            row["start"],
            row["end"],
            set(row["signals"]),
            row["incidentId"],
            row["status"],
        )
        for row in found["incidents"]
        if row["entityId"] in position
    ]


def _fingerprint(incident: Incident, keys: Array) -> int:
    """Return a number that changes when the incident gains a signal or its period changes."""
    facts = [keys[incident.entity], sorted(incident.keys), incident.start, incident.end]
    return int.from_bytes(hashlib.sha256(json.dumps(facts).encode()).digest()[:8], signed=True)


def _record(incident: Incident, pulled: Pulled, anomalies: Anomalies) -> dict[str, Any]:
    keys, involved = pulled.graph.entities.keys, incident.involved()
    return {
        "incidentId": incident.id or new_id(),
        "isNew": incident.id is None,
        "start": float(incident.start),
        "end": float(incident.end),
        "ids": pulled.node_ids[involved].tolist(),
        "keys": keys[involved].tolist(),
        "properties": {
            "entityId": keys[incident.entity],
            "scope": "internal" if anomalies.is_internal[incident.entity] else "external",
            "score": incident.score,
            "signals": sorted(incident.keys),
            "reasons": incident.reasons(anomalies.reasons),
        },
    }
