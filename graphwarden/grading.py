"""Grading the published link forecast against the events that have arrived since."""

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.moments import time_as_number
from cypher.text import query, quote


def grade(client: Client, dataset: Dataset) -> Row | None:
    """Count the forecast links that gained an event within the horizon, and record that."""
    if not dataset.event_types:
        return None
    time = "null"
    if dataset.time_kind and dataset.time_property:
        time = time_as_number(dataset, f"e.{quote(dataset.time_property)}", dataset.time_kind)
    rows = client.write(
        query("runs/grade", dataset.prefix, types=dataset.event_types, columns={"time": time}),
        ticksPerUnit=1000.0 if dataset.is_dated else 1.0,
        dataset=dataset.name,
        undirected=dataset.undirected,
        attached=dataset.attached,
        transactionKinds=dataset.transaction_kinds,
    )
    return rows[0] if rows else None
