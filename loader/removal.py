"""Dropping a dataset, and undoing what an interrupted command left."""

import logging
from typing import Any

from cypher import dataset as datasets
from cypher.client import Client
from cypher.dataset import Dataset
from cypher.paging import entity_ids, pages
from cypher.progress import tracked
from cypher.text import query

log = logging.getLogger("graphwarden")


def drop(client: Client, name: str) -> dict[str, int]:
    client.write(query("remove/begin"), dataset=name)
    dataset = datasets.require(client, name)
    if dataset.attached:
        from loader.attach.membership import detach

        removed = {"entities": detach(client, dataset), "attached": True}
    else:
        removed = _remove(client, name)
    everything: dict[str, Any] = {"dataset": name, "importIds": None, "abandoned": []}
    client.run_once(query("take_back/forget"), everything, write=True)
    client.run_once(query("remove/receipts"), {"dataset": name, "before": None}, write=True)
    client.run_once(query("remove/alerts"), {"dataset": name}, write=True)
    if not dataset.attached:
        client.run_once(query("intel/forget"), {"dataset": name, "file": None}, write=True)
    client.write(query("cache/finish"), dataset=name, commandId=None)
    client.write(query("remove/records"), dataset=name)
    return removed


def recover(client: Client, name: str) -> None:
    """Finish an interrupted drop, or remove unfinished imports. Call it under the lock."""
    dataset = datasets.find(client, name)
    if dataset and dataset.dropping:
        log.warning("Finishing the interrupted drop of dataset %r.", name)
        drop(client, name)
        return
    imports = client.read(query("load/imports"), dataset=name)
    unfinished = [record for record in imports if record["status"] != "complete"]
    if dataset and unfinished:
        from loader.take_back import take_back

        files = ", ".join(record["file"] for record in unfinished)
        step = "load" if unfinished[0]["status"] == "loading" else "drop"
        log.warning("Removing what an unfinished %s of %s left.", step, files)
        take_back(client, dataset, [record["importId"] for record in unfinished])


def expire(client: Client, dataset: Dataset, before: float) -> int:
    """Delete the events from before an epoch second or a step, and return their number."""
    from loader.identity import index, journal

    scope = {"dataset": dataset.name, "before": before, "dated": dataset.is_dated}
    of_events = scope | {"context": False}
    deleted = _remove_relationships(client, "remove/expired_ids", of_events, counted=True)[1]
    if dataset.has_context:
        _remove_relationships(client, "remove/expired_ids", scope | {"context": True})
    if dataset.is_dated:
        client.run_once(query("remove/receipts"), scope, write=True)
    if dataset.identifiers:
        from loader.identifiers import follow_columns

        (first, *_) = client.read(query("load/imports"), dataset=dataset.name)
        follow_columns(client, dataset, first["importId"])
    as_stored = before * 1e6 if dataset.is_dated else before
    index.expire(client, dataset, as_stored)
    journal.expire(client, dataset.name, as_stored)
    return deleted


def _remove(client: Client, name: str) -> dict[str, int]:
    """Relationships go first, in pages: detaching a hub in one step takes minutes."""
    scope = {"dataset": name, "importIds": None}
    entities, relationships = _remove_relationships(client, "remove/relationship_ids", scope)
    for page in pages(entities, client.batch_size()):
        client.write(query("remove/entities"), ids=page, **scope)
    return {"entities": len(entities), "relationships": relationships}


def _remove_relationships(
    client: Client, finder: str, scope: dict[str, Any], *, counted: bool = False
) -> tuple[list[int], int]:
    size, entities = client.batch_size(), entity_ids(client, scope["dataset"])
    entity_pages, relationships = pages(entities, size), 0
    for page in tracked(entity_pages, "Deleting", len(entity_pages)):
        (found,) = client.read(query(finder), ids=page, **scope)
        relationships += len(found["ids"])
        for ids in pages(sorted(found["ids"]), size):
            names = ["remove/relationships", *["remove/count_expired"] * counted]
            client.write_together([(query(name), scope | {"ids": ids}) for name in names])
    return entities, relationships
