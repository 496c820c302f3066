"""One call of `alerts`: find what is new, hand it out, and only then record that."""

from collections.abc import Callable
from typing import Any

from cypher import cache
from cypher import dataset as datasets
from cypher.dataset import Dataset
from cypher.errors import GraphwardenError
from cypher.lock import holding
from cypher.paging import pages
from graphwarden.alerts.destinations import DeliveryError, Destination, understood
from graphwarden.alerts.ecs import Document, Documents
from graphwarden.alerts.findings import Finding, waiting
from graphwarden.alerts.ledger import Ledger
from graphwarden.database import Database
from graphwarden.pipeline import writing
from loader.attach.membership import follow_keys


def send_new(
    database: Database,
    name: str,
    urls: list[str],
    write_out: Callable[[dict[str, Any]], None],
    *,
    dry_run: bool,
) -> dict[str, Any]:
    """Deliver to the URLs and then write out, so that a retry repeats nothing in the output."""
    destinations = understood(urls)
    datasets.require(database.client, name)
    database.require_schema()
    # A lock of its own, so that a slow receiver holds up no load or training.
    with holding(database.client.with_tags(dataset=name), f"alerts of dataset {name}") as locked:
        dataset, findings = _read_between_writes(database, name)
        with cache.following(locked, name) as (counted, _):
            ledger = Ledger(counted, name)
            new = ledger.unfinished(findings)
            describe = Documents(dataset, ledger.finished_marks).of
            documents = {finding.id: describe(finding) for finding in new}
            if new and not dry_run:
                _deliver_to_all(destinations, name, new, documents, ledger)
            result = {"dataset": name, "alerts": list(documents.values())}
            write_out(result)
            if not dry_run:
                ledger.finish(new)
    return result


def _read_between_writes(database: Database, name: str) -> tuple[Dataset, list[Finding]]:
    """Wait for a load or a publish, whose half-written queues would mislead."""
    with writing(database, name) as pipeline:
        dataset = datasets.require(pipeline.client, name)
        follow_keys(pipeline.client, dataset, keys=[])
        return dataset, waiting(pipeline.client, dataset)


def _deliver_to_all(
    destinations: list[Destination],
    dataset: str,
    findings: list[Finding],
    documents: dict[str, Document],
    ledger: Ledger,
) -> None:
    """One destination's failure does not keep the alerts from the others."""
    failures = []
    for destination in destinations:
        fingerprint = destination.fingerprint(dataset)
        due = ledger.undelivered(findings, fingerprint)
        try:
            for batch in pages(due, destination.batch_size or len(findings)):
                destination.send([documents[finding.id] for finding in batch])
                ledger.note_delivery(batch, fingerprint)
        except DeliveryError as error:
            failures.append(f"The alerts were not delivered to {destination.name}: {error}.")
    if failures:
        remedy = "Nothing is lost: the next call sends what is missing."
        raise GraphwardenError("\n".join([*failures, remedy]))
