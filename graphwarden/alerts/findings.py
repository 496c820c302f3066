"""What is waiting for an analyst now: incidents, flagged entities and flagged events."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cypher import reporting
from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.events import without_checks
from cypher.text import query

_ALL_ROWS = 2**31 - 1
_MOST_PARTNERS, _SAMPLED_EVENTS = 10, 1_000


@dataclass(frozen=True, slots=True)
class Finding:
    """One item of a queue. It is news for as long as one of its marks has not been sent."""

    kind: Literal["incident", "entity", "event"]
    row: Row
    id: str
    marks: tuple[str, ...]


def waiting(client: Client, dataset: Dataset) -> list[Finding]:
    """Return the three queues, each with its most urgent item first."""
    return [*_incidents(client, dataset), *_entities(client, dataset), *_events(client, dataset)]


def signal_mark(dataset: Dataset, incident_id: str, signal: str) -> str:
    return _mark(dataset, "signal", incident_id, signal)


def _incidents(client: Client, dataset: Dataset) -> Iterator[Finding]:
    """Each signal has a mark of its own, so that gaining one is news and losing one is not."""
    for row in client.read(query("alerts/incidents", dataset.prefix), dataset=dataset.name):
        incident_id, signals = row["incidentId"], sorted(row["signals"])
        marks = [_mark(dataset, "incident", incident_id)]
        marks += [signal_mark(dataset, incident_id, signal) for signal in signals]
        alert_id = _mark(dataset, "incident", incident_id, *signals)
        yield Finding("incident", row, alert_id, tuple(marks))


def _entities(client: Client, dataset: Dataset) -> Iterator[Finding]:
    """`flaggedSince` outlasts retraining, and changes when an entity is flagged again."""
    details = client.read(
        query("alerts/entities", dataset.prefix),
        dataset=dataset.name,
        types=dataset.event_types,
        transactionKinds=dataset.transaction_kinds,
        identifierKinds=dataset.identifier_kinds,
        sampledEvents=_SAMPLED_EVENTS,
        mostPartners=_MOST_PARTNERS,
    )
    flagged = {row["entityId"]: row for row in details}
    for row in _whole_report(client, dataset, "top_threats"):
        # The report also lists transaction nodes and, without a model, whom incidents blame.
        if detail := flagged.get(row["entityId"]):
            mark = _mark(dataset, "entity", row["entityId"], detail["flaggedSince"])
            yield Finding("entity", row | detail, mark, (mark,))


def _events(client: Client, dataset: Dataset) -> Iterator[Finding]:
    """An event is news once, however often it leaves the queue and returns."""
    renamed = client.read(query("alerts/first_event_ids"), dataset=dataset.name)
    first_ids = {row["eventId"]: row["firstId"] for row in renamed}
    for row in _whole_report(client, dataset, "top_events"):
        identity = [first_ids.get(row["eventId"], row["eventId"])]
        if dataset.attached:  # where keys may repeat, and Neo4j reuses element ids
            identity = [without_checks(row["eventId"]), row["source"], row["target"], row["time"]]
        mark = _mark(dataset, "event", *identity)
        yield Finding("event", row, mark, (mark,))


def _whole_report(client: Client, dataset: Dataset, name: str) -> list[Row]:
    text = reporting.require(name).statement(dataset.prefix)
    return client.read(text, dataset=dataset.name, limit=_ALL_ROWS)


def _mark(dataset: Dataset, *identity: object) -> str:
    """Return a short, stable name. Stored marks depend on this, so it must never change."""
    text = json.dumps([dataset.name, *identity], default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
