"""The requests that the service's page offers to try. Each is a dry run, so it stores nothing."""

import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cypher.client import Client
from cypher.dataset import LABEL_TIME, Dataset
from cypher.events import id_cypher
from cypher.text import query
from gnn.live import Live


class Examples(NamedTuple):
    event: dict[str, Any]
    label: dict[str, Any]


def _dry_runs(event: dict[str, Any], event_id: str) -> Examples:
    return Examples(
        {"dryRun": True} | event, {"dryRun": True, "eventId": event_id, "verdict": "benign"}
    )


INVENTED = _dry_runs({"source": "A8", "target": "A3", "time": "2026-03-01T10:00:00Z"}, "T002000")


def from_dataset(client: Client, live: Live) -> Examples:
    """Return one stored event as if it happened again now, and a verdict on it."""
    dataset = live.dataset
    if not dataset.event_types:
        return INVENTED
    key = {"eventId": id_cypher(dataset)}
    rows = client.read(
        query("stream/example", dataset.prefix, types=dataset.event_types, columns=key),
        dataset=dataset.name,
        kinds=dataset.transaction_kinds,
        identifierKinds=dataset.identifier_kinds,
    )
    if not rows:
        return INVENTED
    stored, table = rows[0], live.growing.dataset
    event = {"source": stored["source"], "target": stored["target"]}
    if table.time_kind:
        event["time"] = _present(table, live.growing.latest)
    if len(table.event_types) > 1:
        event["eventType"] = stored["type"]
    return _dry_runs(event | _columns(table, stored["properties"]), stored["eventId"])


def _present(dataset: Dataset, latest: float) -> str | int:
    moment = math.ceil(latest) if math.isfinite(latest) else 0
    if dataset.time_kind != "datetime":
        return moment
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _columns(dataset: Dataset, properties: dict[str, Any]) -> dict[str, Any]:
    """Leave out the key and the label, which would change the stored event if sent in earnest."""
    unwanted = {*dataset.key_columns, LABEL_TIME, dataset.label_property, dataset.time_property}
    return {
        column.name: value
        for column in dataset.event_columns
        if column.name not in unwanted and _is_plain(value := properties.get(column.name))
    }


def _is_plain(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, int | float) and math.isfinite(value))
