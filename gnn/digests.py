"""The counts and the leading predictions of a run, for its summary."""

from functools import singledispatch
from typing import Any

import numpy as np

from gnn.graph import BENIGN_TYPE, UNKNOWN
from gnn.predictions import Anomalies, EntityScores, EventScores, Links, Predictions
from gnn.publish import changed_events
from gnn.pull import Pulled

_SHOWN = 10


@singledispatch
def digest(predictions: Predictions, pulled: Pulled) -> dict[str, Any]:
    raise TypeError(predictions)


@digest.register
def _(scores: EntityScores, pulled: Pulled) -> dict[str, Any]:
    keys, top = pulled.graph.entities.keys, scores.queue[:_SHOWN]
    columns: dict[str, Any] = {"entityId": keys[top], "threatScore": scores.score[top]}
    if scores.predicted_type:
        columns["predictedType"] = scores.predicted_type[top].text()
    columns["reason"] = [next(iter(reasons or ()), "") for reasons in scores.reasons[top]]
    kept_out = scores.excluded[scores.excluded.codes > 0].text()
    return {
        "scored": int((~np.isnan(scores.score)).sum()),
        "undecided": scores.undecided,
        "unflagged": {
            reason: int(count)
            for reason, count in zip(*np.unique(kept_out, return_counts=True), strict=True)
        },
        "flagged": int(scores.flagged.sum()),
        "lowestFlagged": float(scores.score[scores.flagged].min())
        if scores.flagged.any()
        else None,
        "embeddings": scores.embedding is not None,
        "top": _rows(columns),
    }


@digest.register
def _(scores: EventScores, pulled: Pulled) -> dict[str, Any]:
    events, types = scores.events, scores.predicted_type
    is_threat = ~types.isin([BENIGN_TYPE])
    found = np.flatnonzero(is_threat & (events.label == UNKNOWN))
    cells = events.source[found].astype(np.int64) * len(types.values) + types.codes[found]
    groups, counts = np.unique(cells, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:_SHOWN]
    source, code = np.divmod(groups[top], len(types.values))
    columns = {
        "source": pulled.graph.entities.keys[source],
        "predictedType": np.array(types.values)[code],
        "events": counts[top],
    }
    return {
        "scored": len(events),
        "written": len(changed_events(scores, pulled)),
        "threats": int(is_threat.sum()),
        "unlabelledThreats": len(found),
        "top": _rows(columns),
    }


@digest.register
def _(links: Links, pulled: Pulled) -> dict[str, Any]:
    urgency = links.score * (1 if links.threat is None else links.threat)
    keys, top = pulled.graph.entities.keys, np.argsort(-urgency, kind="stable")[:_SHOWN]
    columns: dict[str, Any] = {
        "source": keys[links.source[top]],
        "target": keys[links.target[top]],
        "score": links.score[top],
    }
    optional = {"threatScore": links.threat, "type": links.type}
    columns |= {name: values[top] for name, values in optional.items() if values is not None}
    columns["reason"] = [next(iter(reasons), "") for reasons in links.reasons[top]]
    return {
        "links": len(links.score),
        "forecastRisk": links.risk is not None,
        "top": _rows(columns),
    }


@digest.register
def _(anomalies: Anomalies, pulled: Pulled) -> dict[str, Any]:
    new = [incident for incident in anomalies.incidents if incident["isNew"]]
    return anomalies.choices | {
        "scored": int((~np.isnan(anomalies.score)).sum()),
        "newIncidents": len(new),
        "earlierIncidents": len(anomalies.incidents) - len(new),
        "overBudget": len(anomalies.over_budget),
        "budgetForAll": anomalies.budget_for_all,
        "lackingRoles": anomalies.lacking_roles,
        "unusedEvidence": anomalies.has_unused_evidence,
        "top": [
            {"incidentId": incident["incidentId"]}
            | {key: incident["properties"][key] for key in ("scope", "score", "entityId")}
            | {"reason": incident["properties"]["reasons"][0]}
            for incident in new
        ],
    }


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = (np.asarray(values, object).tolist() for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
