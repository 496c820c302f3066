"""All of a dataset's entities or events, with their properties and predictions, as rows."""

from collections.abc import Iterator
from typing import Any

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.events import id_cypher
from cypher.paging import entity_ids, in_parallel, pages
from cypher.text import query, quote

_ENTITIES_PER_PAGE, _SOURCES_PER_PAGE = 20_000, 500


def entities(client: Client, dataset: Dataset) -> list[Row]:
    text = query("pull/properties", dataset.prefix)
    return list(_rows(client, dataset, text, _ENTITIES_PER_PAGE))


def events(client: Client, dataset: Dataset) -> list[Row]:
    """Each row begins with `eventId`, `source` and `target`."""
    if not dataset.event_types:
        return []
    key = quote(f"{dataset.prefix}entityId")
    names = {"eventId": id_cypher(dataset), "source": f"source.{key}", "target": f"target.{key}"}
    found = []
    for name in ["events/properties", *["events/transactions"] * bool(dataset.transaction_kinds)]:
        text = query(name, dataset.prefix, types=dataset.event_types, columns=names)
        for leading, properties in _rows(client, dataset, text, _SOURCES_PER_PAGE):
            first = {column: leading[column] for column in names}
            found.append(first | properties | first)
    return found


def _rows(client: Client, dataset: Dataset, text: str, page_size: int) -> Iterator[Any]:
    scope = {
        "dataset": dataset.name,
        "kinds": dataset.transaction_kinds,
        "identifierKinds": dataset.identifier_kinds,
        "types": dataset.event_types,
    }
    id_pages = pages(entity_ids(client, dataset.name, dataset.prefix), client.batch_size(page_size))
    for (row,) in in_parallel(lambda ids: client.read(text, ids=ids, **scope), id_pages):
        yield from row["rows"]
