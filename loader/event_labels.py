"""When events' labels become known, and what follows from those that were set in Cypher."""

from datetime import UTC, datetime, timedelta

from cypher import events
from cypher.client import Client
from cypher.dataset import Dataset
from cypher.durations import parse_duration
from cypher.errors import InputError
from cypher.labels import words_for_reports
from cypher.paging import entity_ids, in_parallel, pages
from cypher.text import query
from loader.options import flag

_ENTITIES_PER_PAGE = 2_000


def apply_timing(dataset: Dataset, label_delay: str | None, benign_after: str | None) -> None:
    """Read the two flags into the dataset. `none` takes one back."""
    for option, text in {"label_delay": label_delay, "benign_after": benign_after}.items():
        if text is not None and text.lower() == "none":
            setattr(dataset, option, None)
        elif text is not None and dataset.time_kind is None:
            raise InputError(
                f"{flag(option)} {text}: the events have no time. Name it with --time."
            )
        elif text is not None:
            setattr(dataset, option, parse_duration(flag(option), text, dataset.is_dated))


def arrival_time(client: Client, dataset: Dataset) -> datetime | float | None:
    """Return the `labelTime` of a label that comes now without one. None if a delay says it."""
    latest = events.present(client, dataset) if dataset.label_delay is None else None
    if latest is None or not dataset.is_dated:
        return latest
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=latest)


def date_new_threats(client: Client, dataset: Dataset) -> None:
    """Where labels have times, a threat without one is known from now. Call it under the lock."""
    needs_times = dataset.has_event_label_times and not (dataset.label_delay or dataset.attached)
    if needs_times and (ids := _scan(client, dataset, "undated")):
        present = arrival_time(client, dataset)
        client.note_changed(map(int, ids))
        for page in pages(ids, client.batch_size()):
            client.write(query("label/date"), ids=page, present=present, dataset=dataset.name)


def relabel_entities(client: Client, dataset: Dataset) -> None:
    """Give entities the labels that their events have now. Call it under the lock."""
    if dataset.undirected or not (keys := _scan(client, dataset, "outdated")):
        return
    from loader.identity.updates import settle_entities  # which imports Arrow

    for page in pages(keys, client.batch_size()):
        client.write(query("load/mark_relabel"), keys=page, dataset=dataset.name)
    settle_entities(client, dataset)


def _scan(client: Client, dataset: Dataset, name: str) -> list[int | str]:
    """Return what a query finds among all entities and their events."""
    if not dataset.event_types:
        return []
    text = query(f"label/{name}", types=dataset.event_types)
    found = in_parallel(
        lambda ids: client.read(text, ids=ids, dataset=dataset.name, **words_for_reports())[0],
        pages(entity_ids(client, dataset.name), client.batch_size(_ENTITIES_PER_PAGE)),
    )
    return [item for row in found for items in row.values() for item in items]
