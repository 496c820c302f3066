"""How much data there is, which period it covers, and whether the predictions are up to date."""

from dataclasses import dataclass
from functools import partial

from neo4j.exceptions import ClientError

from cypher.client import Client, Row
from cypher.dataset import Dataset, TimeKind
from cypher.moments import time_as_number
from cypher.text import query, quote
from graphwarden.analysts.page import wording
from graphwarden.database import Database

# No index holds the times, so on a large dataset the period comes from a sample.
MOST_TIMES_READ = 1_000_000


@dataclass(frozen=True)
class Coverage:
    size: str
    period: str
    stale_tasks: list[str]
    unfinished_steps: list[str]


def time_kind_of(dataset: Dataset) -> TimeKind | None:
    """Events without times of their own take their entities'."""
    return dataset.time_kind or dataset.entity_time_kind


def read_coverage(database: Database, dataset: Dataset) -> Coverage:
    (status,) = (own for own in database.status()["datasets"] if own["name"] == dataset.name)
    return Coverage(
        size=_size(database.client, dataset, status),
        period=_period(database.client, dataset),
        stale_tasks=status["stale"],
        unfinished_steps=status["unfinished"],
    )


def _size(client: Client, dataset: Dataset, status: Row) -> str:
    entities, events, noun = status["entities"], status["events"], "event"
    if dataset.transaction_kinds:  # each is a node, with a relationship to each party
        text = query("page/count_transactions", dataset.prefix, kinds=dataset.transaction_kinds)
        (row,) = client.read(text, dataset=dataset.name)
        entities, events, noun = entities - row["total"], row["total"], "transaction"
    elif dataset.attached:  # standing facts count too
        noun = "relationship"
    size = f"The data has {wording.count(entities, 'entity')} and {wording.count(events, noun)}."
    if dataset.identifier_labels:
        size += " Identifiers, such as cards, count among the entities."
    return size


def _period(client: Client, dataset: Dataset) -> str:
    kind = time_kind_of(dataset)
    if kind is None:
        return "It has no times."
    try:
        span = _span(client, dataset, kind)
    except ClientError as error:
        if ".Statement." not in (error.code or ""):
            raise
        return "Its period is unknown, as some of its times cannot be read."
    if span is None:
        return "It has no times."
    is_dated = kind == "datetime"
    first, last = (
        wording.epoch_time(span[end] / 1000 if is_dated else span[end], is_dated)
        for end in ("first", "last")
    )
    period = f"from {first} to {last}{' UTC' if is_dated else ''}"
    if span["seen"] == MOST_TIMES_READ:
        return f"It runs at least {period}, going by a sample of {MOST_TIMES_READ:,} times."
    return f"It runs {period}."


def _span(client: Client, dataset: Dataset, kind: TimeKind) -> Row | None:
    """Read the events' times or, where they have none, the nodes'."""
    stored = f"item.{quote(dataset.time_property or 'time')}"
    time = time_as_number(dataset, stored, kind, any_type=True)
    period_query = partial(query, prefix=dataset.prefix, read={"time": time})
    texts = []
    if dataset.time_kind and dataset.event_types and not dataset.transaction_kinds:
        texts.append(period_query("page/event_period", types=dataset.event_types))
    if dataset.entity_time_kind:
        texts.append(
            period_query("page/node_period", kinds=dataset.transaction_kinds or ["Entity"])
        )
    for text in texts:
        (span,) = client.read(text, dataset=dataset.name, most=MOST_TIMES_READ)
        if span["first"] is not None:
            return span
    return None
