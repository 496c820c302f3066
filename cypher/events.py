"""Finding a dataset's events by the id that its users know them by, and telling its present."""

import re
from typing import Any

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.moments import time_as_number
from cypher.text import query, quote

_CHECKED_ELEMENT_ID = re.compile(r"\d+:[0-9a-f-]{36}:\d+(?=/)")


def id_cypher(dataset: Dataset) -> str:
    """Return Cypher for the id of the relationship `e`: its key, or else its import and row.

    Without either it is the element id. Neo4j gives a deleted relationship's to a new one, so the
    ends, time and amount follow it. The report `top_events` spells the same id.
    """
    keys = _first_of(["eventId", *dataset.key_columns])
    entity_id = quote(f"{dataset.prefix}entityId")
    checks = [f"startNode(e).{entity_id}", f"endNode(e).{entity_id}"]
    checks += [_first_of([dataset.time_property or ""]), _first_of(dataset.roles.get("amount", []))]
    checked = "".join(f" + coalesce('/' + toStringOrNull({check}), '')" for check in checks)
    return f"coalesce(toStringOrNull({keys}), e.importId + ':' + e.row, elementId(e){checked})"


def without_checks(event_id: str) -> str:
    """Return an id as it is, but of a checked element id only that."""
    return found[0] if (found := _CHECKED_ELEMENT_ID.match(event_id)) else event_id


def find(client: Client, dataset: Dataset, event_ids: list[str]) -> dict[str, list[Row]]:
    """Return the events that have each of these ids, by their internal `id` and `time`.

    That of a transaction node comes with its `entityId`, and that of a relationship with None.
    """
    scope: dict[str, Any] = {"dataset": dataset.name, "keys": event_ids}
    rows = []
    if dataset.transaction_kinds:
        text = query("events/find_nodes", dataset.prefix, columns={"time": _time_cypher(dataset)})
        rows += client.read(text, kinds=dataset.transaction_kinds, **scope)
    if dataset.event_types and len({row["key"] for row in rows}) < len(set(event_ids)):
        # The owner of a graph may name a relationship as their own queries do.
        spellings = [id_cypher(dataset), *["elementId(e)"] * dataset.attached]
        columns = {"keys": f"[{', '.join(spellings)}]", "time": _time_cypher(dataset)}
        text = query("events/find", dataset.prefix, types=dataset.event_types, columns=columns)
        rows += client.read(text, **scope)
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(row["key"], []).append(row)
    return found


def only_one(dataset: Dataset, event_id: str, found: list[Row]) -> Row:
    if not found:
        raise InputError(f"Dataset {dataset.name!r} has no event with the id {event_id!r}.")
    if len(found) > 1:
        raise InputError(
            f"{len(found):,} events of dataset {dataset.name!r} have the id {event_id!r}."
        )
    return found[0]


def present(client: Client, dataset: Dataset) -> float | None:
    """Return the time of the latest event, in epoch milliseconds or as a step.

    A label that comes without a time is dated so: every later event sees it, and no stored one.
    """
    latest: float | None = client.read(present_cypher(dataset), **present_scope(dataset))[0]["time"]
    return latest


def present_cypher(dataset: Dataset) -> str:
    if not (dataset.time_kind and dataset.time_property and dataset.event_types):
        return "RETURN null AS time"
    columns = {"time": _time_cypher(dataset)}
    return query("events/present", dataset.prefix, types=dataset.event_types, columns=columns)


def present_scope(dataset: Dataset) -> dict[str, Any]:
    return {"dataset": dataset.name, "kinds": dataset.transaction_kinds, "dated": dataset.is_dated}


def _time_cypher(dataset: Dataset) -> str:
    if not (dataset.time_kind and dataset.time_property):
        return "null"
    return time_as_number(dataset, f"e.{quote(dataset.time_property)}", dataset.time_kind)


def _first_of(names: list[str]) -> str:
    """Return Cypher for the first of these properties that `e` has."""
    return f"coalesce({''.join(f'e.{quote(name)}, ' for name in names if name)}null)"
