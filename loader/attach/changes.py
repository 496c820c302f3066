"""Noticing that the owner has changed an attached graph, which does not say so by itself."""

import hashlib
import json

from cypher.client import Client
from cypher.dataset import Dataset, count_attached_events
from cypher.text import query
from loader.attach.census import key_parameters


def has_outdated_ids(client: Client, dataset: Dataset, keys: list[str] | None) -> bool:
    """Whether an entityId would lead to the wrong node, or one of `keys` (None: any) to none."""
    text = query("attach/outdated_ids", dataset.prefix, labels=dataset.entity_kinds)
    (row,) = client.read(text, dataset=dataset.name, keys=keys, **key_parameters(dataset))
    return bool(row["outdated"])


def fingerprint(client: Client, dataset: Dataset) -> str:
    """Return a checksum of the nodes, relationships and properties that the models read."""
    times = [name for name in (dataset.time_property, dataset.label_time_property) if name]
    shared = [*times, *filter(None, [dataset.label_property])]
    on_nodes, on_events = (
        [column.name for column in columns if column.use != "none"] + [*dataset.identifiers]
        for columns in (dataset.entity_columns, dataset.event_columns)
    )
    ours = [dataset.prefix + "verdict", dataset.prefix + "dataset"]
    rows = client.read(
        query("attach/fingerprint", labels=dataset.entity_kinds, types=dataset.event_types),
        nodeProperties=[*shared, *on_nodes, *ours],
        relationshipProperties=[*shared, *on_events, dataset.prefix + "eventVerdict"],
        timeProperties=times,
        labels=[*dataset.entity_kinds, *filter(None, [dataset.threat_label])],
    )
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]


def remember_fingerprint(client: Client, dataset: Dataset) -> None:
    """Store the graph's present fingerprint, which publishing then copies to its run."""
    checksum = fingerprint(client, dataset)
    client.write(query("attach/save_fingerprint"), dataset=dataset.name, fingerprint=checksum)


def stale_tasks(client: Client, dataset: Dataset) -> list[str]:
    """Return the tasks whose published predictions are of the graph as it no longer is."""
    events = count_attached_events(client, dataset)
    outgrown = client.read(query("attach/stale"), dataset=dataset.name, events=events)
    stale = {run["task"] for run in outgrown}
    runs = client.read(query("attach/published"), dataset=dataset.name)
    if unsettled := [run for run in runs if run["task"] not in stale]:  # this takes a full scan
        checksum = fingerprint(client, dataset)
        stale |= {run["task"] for run in unsettled if run["fingerprint"] != checksum}
    return sorted(stale)
